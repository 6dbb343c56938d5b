"""What `--cookbook` names, as one `Cookbook`: an index, the starter one, the user's own part, or several of these."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import DishLensError
from ..runtime.backbone import SMALL
from ..runtime.checkpoint import BUILT_IN_SMALL, COOKBOOK, Checkpoint
from ..runtime.keys import digest, file_digest
from ..runtime.tower import Runtime
from ..storage import cache_folder, locked
from . import store
from .book import STARTER, STARTERS, Cookbook
from .layout import is_index

STARTER_NAME, OWN_NAME = "starter", "own"

Source = str | os.PathLike[str]


def starter_folder(checkpoint: Checkpoint | None = None) -> Path:
    """The shipped starter index that suits a model best."""
    text = checkpoint and checkpoint.text
    return STARTERS / BUILT_IN_SMALL if text and text.name == SMALL else STARTER


def saved_cookbook(model_folder: Path | None) -> Path | None:
    return model_folder / COOKBOOK if model_folder and (model_folder / COOKBOOK).is_dir() else None


def model_cookbook(checkpoint: Checkpoint) -> Path:
    """What a model serves by default."""
    return saved_cookbook(checkpoint.folder) or starter_folder(checkpoint)


def is_starter(source: Source) -> bool:
    """An index of the user's own with that name comes first."""
    return source == STARTER_NAME and not is_index(STARTER_NAME)


def is_own(source: Source) -> bool:
    return source == OWN_NAME and not is_index(OWN_NAME)


def own_part(book: Cookbook, checkpoint: Checkpoint, runtime: Runtime) -> Cookbook | None:
    """Without the starter's recipes. None if it has no others."""
    if book.own_rows.all():
        return book
    return _joined([book], checkpoint, runtime, own_only=True) if book.own_rows.any() else None


def as_sources(given: Source | Sequence[Source] | None) -> list[str | Path]:
    sources = [] if given is None else [given] if isinstance(given, str | os.PathLike) else given
    return list(dict.fromkeys(source if isinstance(source, str) else Path(source) for source in sources))


def open_cookbook(given: Source | Sequence[Source], checkpoint: Checkpoint, runtime: Runtime, **hub: Any) -> Cookbook:
    """One cookbook with the recipes of every source, in their order. Several are joined once, in the cache folder."""
    sources = as_sources(given)
    if not sources:
        raise DishLensError("expected at least one cookbook, found an empty list")
    books = [_open(source, checkpoint, runtime, hub) for source in sources]
    is_shipped = books[0].folder == starter_folder(checkpoint)
    needs_embedding = is_shipped and checkpoint.text and checkpoint.text.key != books[0].manifest["text_key"]
    return _joined(books, checkpoint, runtime) if len(books) > 1 or needs_embedding else books[0]


def _open(source: str | Path, checkpoint: Checkpoint, runtime: Runtime, hub: dict[str, Any]) -> Cookbook:
    if not is_own(source):
        return Cookbook(starter_folder(checkpoint)) if is_starter(source) else Cookbook.load(source, **hub)
    if (folder := saved_cookbook(checkpoint.folder)) and (book := own_part(Cookbook(folder), checkpoint, runtime)):
        return book
    raise DishLensError(
        "--cookbook own serves the recipes of yours that were saved with the model, and this model has none. "
        "To add some: dishlens index RECIPES --output MODEL/cookbook"
    )


def _joined(books: list[Cookbook], checkpoint: Checkpoint, runtime: Runtime, own_only: bool = False) -> Cookbook:
    towers = checkpoint.text and checkpoint.text.key, any(len(b.photo_rows) for b in books) and checkpoint.backbone.key
    contents = [(file_digest(book.folder / store.MANIFEST), store.checksums(book.folder)) for book in books]
    key = digest(store.FORMAT_VERSION, towers, contents, checkpoint.spec.recipe_ingredients, own_only)
    with locked(folder := cache_folder() / "cookbooks" / key):
        try:
            return Cookbook(folder)
        except DishLensError:
            from .indexing import join

            shutil.rmtree(folder, ignore_errors=True)
            join(books, folder, checkpoint, runtime, own_only=own_only)
            return Cookbook(folder)
