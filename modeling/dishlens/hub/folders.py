"""The folders that `publish` uploads. Each is built from named files, so nothing else can go up with them."""

import json
import re
import shutil
from pathlib import Path

from huggingface_hub import SpaceCard

from ..cookbook import store
from ..cookbook.book import Cookbook
from ..errors import DishLensError
from ..ownership import new_edition
from ..runtime.backbone import read_json
from ..runtime.checkpoint import BUILT_IN_MODELS, RECORD, Checkpoint
from .card import CARD, HERE, LICENCE, write_card, write_cookbook_card
from .examples import Example, open_examples, write_examples
from .package import PACKAGE, TOP
from .space_settings import EXAMPLES, SETTINGS

SPACE_PACKAGE = "modeling/dishlens"
_PACKAGE_FILES = ("**/*.py", "demo/**/*.*", "assets/**/*.*")


def write_model(checkpoint: Checkpoint, folder: Path, repo: str) -> None:
    """The weights, this package's code for them, the training record without its log, and the card."""
    assert checkpoint.folder is not None
    checkpoint.save(folder)
    if (checkpoint.folder / RECORD).exists():
        record = {key: value for key, value in read_json(checkpoint.folder / RECORD).items() if key != "history"}
        (folder / RECORD).write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
    write_card(folder)
    if checkpoint.source and Path(checkpoint.source).expanduser().is_dir():
        _take_owners_edits(checkpoint.folder, folder)
    (folder / CARD).write_bytes((folder / CARD).read_bytes().replace(HERE.encode(), repo.encode()))


def _take_owners_edits(source: Path, folder: Path) -> None:
    for name in (CARD, LICENCE):
        if (source / new_edition(name)).exists():
            raise DishLensError(
                f"{source / name} has your changes, but describes an earlier model. Bring it up to date from "
                f"{new_edition(name)} beside it, delete that file, and publish again."
            )
    if (source / CARD).exists():
        shutil.copyfile(source / CARD, folder / CARD)
    if (source / LICENCE).exists() and (source / LICENCE).read_bytes() != (folder / LICENCE).read_bytes():
        shutil.copyfile(source / LICENCE, folder / LICENCE)
    elif not re.search(rb"(?m)^license:\W*other\b", (folder / CARD).read_bytes()):
        (folder / LICENCE).unlink()  # The owner has chosen a licence, which this file would contradict.


def write_cookbook(book: Cookbook, folder: Path, repo: str) -> None:
    copy_index(book.folder, folder)
    write_cookbook_card(folder, book, repo)


def copy_index(source: Path, target: Path) -> None:
    """Without the other files that lie beside it."""
    target.mkdir()
    for name in store.FILES:
        shutil.copyfile(source / name, target / name)


def write_space(folder: Path, repo: str, settings: dict[str, str | None], examples: list[Example] | None) -> None:
    """`settings` names the `model` and the `cookbook`. Without `examples`, the openly licensed ones are fetched."""
    folder.mkdir()
    write_examples(open_examples() if examples is None else examples, folder / EXAMPLES)
    shutil.copyfile(TOP / "app.py", folder / "app.py")
    shutil.copyfile(TOP / "LICENSE", folder / "LICENSE")
    shutil.copyfile(TOP / "space_config" / "requirements.txt", folder / "requirements.txt")
    (folder / SETTINGS).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    card = SpaceCard((TOP / "space_config" / CARD).read_text(encoding="utf-8"))
    card.data["title"], card.data["models"] = repo.partition("/")[2], [settings["model"]]
    card.data["datasets"] = [settings["cookbook"]] if settings["cookbook"] else None
    card.save(folder / CARD)
    for file in {file for pattern in _PACKAGE_FILES for file in PACKAGE.glob(pattern)}:
        inside = file.relative_to(PACKAGE)
        is_litter = any(part.startswith((".", "__pycache__")) for part in inside.parts)
        if (
            file.is_file()
            and not is_litter
            and not any(map(file.is_relative_to, (BUILT_IN_MODELS, PACKAGE / "hub" / "top")))
        ):
            (folder / SPACE_PACKAGE / inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / SPACE_PACKAGE / inside)
