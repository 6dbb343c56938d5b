"""Where a recipe came from. An index holds only hashes of paths, since it may be published."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..foods import starter_recipes
from ..storage import cache_folder
from . import store
from .book import STARTER_ORIGIN, Cookbook
from .recipe import Recipe


@dataclass(frozen=True, slots=True)
class Entry:
    """`origin` is a hash of the source's name and `file` of its file's, or 0 where that is unknown.

    An `indexed` photo is already small.
    """

    recipe: Recipe
    origin: int = 0
    file: int = 0
    indexed: bool = False


@dataclass(frozen=True, slots=True)
class Unread:
    """Says that a file could not be read to its end, so that its recipes are not taken to be gone."""

    file: int


def entries_of(book: Cookbook, origin: int = 0) -> Iterator[Entry]:
    """An index's recipes. `origin` stands in for those that it does not know."""
    origins = book.tensors["origins"].tolist() if "origins" in book.tensors else [0] * len(book)
    files = book.tensors["files"].tolist() if "files" in book.tensors else origins
    for recipe, own, file in zip(book, origins, files, strict=True):
        yield Entry(recipe, own or origin, file, indexed=True)


def starter_entries() -> list[Entry]:
    """What the shipped starter index is built from."""
    return [Entry(recipe, STARTER_ORIGIN) for recipe in starter_recipes()]


def place_key(source: str) -> int:
    """The same for every path to a file or folder, and for every revision of a Hub data set."""
    path = os.path.expanduser(source)  # noqa: PTH111 (Path.expanduser raises on a name like "~$menu.csv")
    return store.text_key(os.path.realpath(path) if os.path.exists(path) else source.partition("@")[0])  # noqa: PTH110


def remember_path(path: str) -> None:
    """Keeps a source's path on this machine, to tell later whether it has been moved."""
    with suppress(OSError):  # Without it, a moved source is known by its recipes alone.
        _note(place_key(path)).parent.mkdir(exist_ok=True)
        _note(place_key(path)).write_bytes(os.fsencode(os.path.realpath(path)))


def remembered_path(origin: int) -> Path | None:
    with suppress(OSError):
        return Path(path) if (path := os.fsdecode(_note(origin).read_bytes())) else None
    return None


def _note(origin: int) -> Path:
    return cache_folder() / "sources" / f"{origin:016x}"
