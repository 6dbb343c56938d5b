"""`dishlens index`: from recipe sources to an index."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import compress
from pathlib import Path
from typing import Any

from ..errors import DishLensError
from ..ingredients import Ingredient, ingredients_from_rows
from ..ownership import is_checkpoint
from ..runtime.checkpoint import COOKBOOK, Checkpoint
from ..runtime.fetch import fetch
from ..runtime.tower import Runtime
from ..storage import recover
from ..tables import TABLE_SUFFIXES, as_list, read_rows
from . import store
from .book import STARTER_ORIGIN, Cookbook
from .build import build_index
from .entries import Entry, Unread, entries_of, place_key, remember_path
from .joining import as_sources, is_starter, starter_folder
from .layout import is_index
from .readers import Skipped
from .readers.omissions import Omissions
from .readers.sources import read_source
from .recipe import Recipe
from .report import IndexReport

Item = Entry | Skipped | Unread


def index(
    sources: Sequence[str | Path],
    output: str | Path,
    *,
    model: str | Path | None = None,
    ingredients: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    fetch_photos: bool = False,
    overwrite: bool = False,
    prune: bool = False,
    device: str | None = None,
    fast: bool = True,
) -> IndexReport:
    """Index recipe files, folders, Hub data sets or other indexes. `ingredients` is a table of the user's own.

    `prune` removes the recipes that these sources had when they were last indexed, and have no more. A model's own
    `MODEL/cookbook` is embedded by that model, and starts from the starter cookbook, which it replaces as the default.
    """
    folder = Path(output).expanduser()
    is_models = folder.resolve().name == COOKBOOK and is_checkpoint(folder.resolve().parent)
    model = folder.resolve().parent if is_models and model is None else model
    books: list[Cookbook] = []
    streams: list[Iterable[Item]] = []
    omissions, checkpoint = Omissions(), cache(lambda: Checkpoint.load(model))  # A mistyped source is refused first.
    for source in map(str, as_sources(sources)):
        path = os.path.expanduser(source)  # noqa: PTH111 (Path.expanduser raises on a name like "~$menu.csv")
        recover(Path(path))
        is_local = os.path.exists(path)  # noqa: PTH110 (Path.exists raises on an overlong name)
        if is_starter(source) and not is_local:
            books.append(Cookbook(starter_folder(checkpoint())))
            streams.append(entries_of(books[-1], STARTER_ORIGIN))
        elif source and (is_index(path) if is_local else _is_index_on_the_hub(source)):
            books.append(Cookbook.load(source))
            streams.append(entries_of(books[-1], place_key(source)))
        else:
            streams.append(read_entries(source, columns or {}, fetch_photos, omissions))
    own = [] if ingredients is None else _read_ingredients(Path(ingredients).expanduser())
    options: dict[str, Any] = {"ingredients": own, "overwrite": overwrite, "prune": prune, "reuse": books}
    options["base"] = Cookbook(starter_folder(checkpoint())) if is_models else None
    report = build_index(_once(streams), folder, checkpoint(), Runtime(device, fast), about=_about(books), **options)
    report.omissions = omissions
    return report


def join(
    parts: Sequence[Cookbook | list[Item]],
    output: Path,
    checkpoint: Checkpoint,
    runtime: Runtime,
    *,
    base: Cookbook | None = None,
    own_only: bool = False,
) -> None:
    """Write an index of the recipes of all the parts, in their order. Only what lacks a fitting vector is embedded.

    `base` is as in `build_index`. `own_only` leaves out the starter's recipes among the parts.
    """
    books = [part for part in parts if isinstance(part, Cookbook)]

    def entries(book: Cookbook) -> Iterator[Entry]:
        return compress(entries_of(book), book.own_rows) if own_only else entries_of(book)

    streams = [entries(part) if isinstance(part, Cookbook) else part for part in parts]
    about = _about(books) | ({"model_written": False} if own_only else {})
    build_index(_once(streams), output, checkpoint, runtime, base=base, about=about, reuse=books)


def _about(books: Sequence[Cookbook]) -> dict[str, bool]:
    """What must still be said of recipes once they are in another index."""
    return {key: True for key in ("model_written", "from_training") if any(book.manifest.get(key) for book in books)}


def _is_index_on_the_hub(source: str) -> bool:
    if Path(source).suffix.lower() in TABLE_SUFFIXES:
        return False
    try:
        return is_index(fetch(source, [store.MANIFEST], repo_type="dataset"))
    except DishLensError:  # The reader of data sets reports the cause.
        return False


def read_entries(source: str, columns: Mapping[str, str], fetch_photos: bool, omissions: Omissions) -> Iterator[Item]:
    """A source's recipes with their origins. One that is missing is refused at once, and the rest read as needed."""
    items, key = read_source(source, columns, fetch_photos, omissions), lru_cache(1)(place_key)
    if os.path.exists(local := os.path.expanduser(source)):  # noqa: PTH110, PTH111 (as in `index`)
        remember_path(local)

    def entries(origin: int) -> Iterator[Item]:
        for path, item in items:
            if isinstance(item, Recipe):
                yield Entry(item, origin, key(path))
            else:
                yield from (item, Unread(key(path))) if item.where == path else (item,)

    return entries(place_key(source))


def _once(streams: Sequence[Iterable[Item]]) -> Iterator[Item]:
    """Without exact repeats, which a file gives when it is named both alone and through its folder."""
    seen = set()
    for item in (item for stream in streams for item in stream):
        if isinstance(item, Entry):
            recipe = item.recipe
            key = store.text_key(f"{recipe!r}{store.bytes_key(recipe.photo or b'')}")
            if key in seen:
                item = Skipped(recipe.title, "an exact repeat")
            seen.add(key)
        yield item


def _read_ingredients(path: Path) -> list[Ingredient]:
    rows = list(read_rows(path, ("name", "aliases", "parents")))
    if not rows:
        raise DishLensError(f"{path}: expected a header with `name`, and under it a row for each ingredient")
    try:
        return ingredients_from_rows(
            {
                key: as_list(cell) if key in ("aliases", "parents") else cell
                for key, cell in row.items()
                if cell is not None
            }
            for row in rows
        )
    except DishLensError as error:
        raise DishLensError(f"{path}: {error}") from None
