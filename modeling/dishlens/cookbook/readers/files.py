"""A file in a folder or an archive, and the files around it that a recipe may refer to."""

import posixpath
import unicodedata
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from dishlens.cookbook.readers.omissions import Omissions
from dishlens.errors import DishLensError

MAX_TEXT_BYTES = 5_000_000
MAX_DOCUMENT_BYTES = 100_000_000
BAD_FILE = (ValueError, OSError, EOFError, RecursionError, NotImplementedError, zipfile.BadZipFile, zlib.error)
_GENERIC_STEMS = frozenset({"recipe", "index", "_index", "readme"})


class Tree(ABC):
    """Files by relative name, with forward slashes. Nothing outside the tree can be looked up."""

    def __init__(self, omissions: Omissions) -> None:
        self._listings: dict[str, dict[str, str]] = {}
        self.omissions = omissions
        self.titles: dict[str, str] | None = None  # Each written recipe's file, once a component is sought by title.

    @abstractmethod
    def names(self) -> Sequence[str]:
        """The files that a person would say are in it."""

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        """The files by the `name_key` of their last part."""
        found: dict[str, list[str]] = {}
        for name in self.names():
            found.setdefault(name_key(posixpath.basename(name)), []).append(name)
        return found

    @abstractmethod
    def where(self, name: str) -> str:
        """How messages refer to a file."""

    @abstractmethod
    def size(self, name: str) -> int: ...

    @abstractmethod
    def open(self, name: str) -> IO[bytes]: ...

    @abstractmethod
    def _files_in(self, folder: str) -> Iterable[str]: ...

    def relative(self, path: str) -> str:
        """The name that an absolute path stands for. Static sites mean their own root by "/"."""
        return path.lstrip("/")

    def find(self, name: str) -> str | None:
        """The file of that name, whatever the case or Unicode form of its last part."""
        folder, base = posixpath.split(posixpath.normpath(name))
        if folder not in self._listings:
            names = sorted(self._files_in(folder))
            self._listings[folder] = {_fold(found): found for found in names} | {found: found for found in names}
        listing = self._listings[folder]
        found = listing.get(base) or listing.get(_fold(base))
        return posixpath.join(folder, found) if found else None


class Folder(Tree):
    """Without `names`, it is the folder of a file that was given alone, and only its top is listed."""

    def __init__(self, root: Path, omissions: Omissions, names: Sequence[str] | None = None) -> None:
        super().__init__(omissions)
        self.root, self._names = root, names
        self._real_root = root.resolve()

    def names(self) -> Sequence[str]:
        return sorted(filter(self.find, self._files_in(""))) if self._names is None else self._names

    def where(self, name: str) -> str:
        return str(self.root / name)

    def size(self, name: str) -> int:
        return (self.root / name).stat().st_size

    def open(self, name: str) -> IO[bytes]:
        return (self.root / name).open("rb")

    def relative(self, path: str) -> str:
        for root in (self.root.absolute(), self._real_root):
            if Path(path).is_relative_to(root):
                return Path(path).relative_to(root).as_posix()
        return super().relative(path)

    def find(self, name: str) -> str | None:
        found = super().find(name)
        return found if found and self._holds(self.root / found) and (self.root / found).is_file() else None

    def _files_in(self, folder: str) -> Iterable[str]:
        try:
            return [path.name for path in (self.root / folder).iterdir()] if self._holds(self.root / folder) else []
        except OSError:
            return []

    def _holds(self, path: Path) -> bool:
        try:
            return path.resolve().is_relative_to(self._real_root)
        except (OSError, RuntimeError, ValueError):  # A loop of links, or a name that no file can have.
            return False


@dataclass(frozen=True, slots=True)
class SourceFile:
    tree: Tree
    name: str

    @property
    def where(self) -> str:
        return self.tree.where(self.name)

    @property
    def stem(self) -> str:
        return unicodedata.normalize("NFC", posixpath.splitext(posixpath.basename(self.name))[0])

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    @property
    def own_name(self) -> str | None:
        """The stem, unless it is one that every recipe of an export or a site shares."""
        return None if self.stem.lower() in _GENERIC_STEMS else self.stem

    def read(self, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
        size = self.tree.size(self.name)
        if size > limit:
            raise DishLensError(f"the file has {size / 1e6:.0f} MB, over the limit of {limit // 10**6} MB")
        with self.tree.open(self.name) as stream:
            return stream.read(size + 1)  # A count, so that an archive which understates a size cannot fill memory.

    def text(self, limit: int = MAX_TEXT_BYTES) -> str:
        return self.read(limit).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")

    def beside(self, reference: str) -> "SourceFile | None":
        """The file that a path in this one refers to, if it lies within the same folder or archive."""
        path = reference.replace("\\", "/")
        if path.startswith("/") or Path(path).is_absolute():
            name = self.tree.relative(path)
        else:
            name = posixpath.join(posixpath.dirname(self.name), path)
        found = self.tree.find(name)
        return SourceFile(self.tree, found) if found else None

    def anywhere(self, reference: str) -> "SourceFile | None":
        """The nearest file of the source with that name, as Obsidian finds a link's target."""
        *folders, base = reference.casefold().split("/")
        ending = [folder for folder in folders if folder.strip(".")]
        names = [
            name
            for name in self.tree.by_name.get(name_key(base), ())
            if name.casefold().split("/")[-1 - len(ending) : -1] == ending and self.tree.find(name)
        ]
        nearest = max(names, key=lambda name: (len(posixpath.commonpath([name, self.name])), -len(name)), default=None)
        return SourceFile(self.tree, nearest) if nearest else None


def name_key(name: str) -> str:
    """The same for "Almond base" and "almond-base"."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN") or folded


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
