"""ZIP archives, read member by member in memory. Nothing is ever extracted."""

import posixpath
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

from dishlens.cookbook.readers.files import Tree
from dishlens.errors import DishLensError

MAX_DEPTH = 3
MAX_MEMBERS = 200_000
MAX_UNPACKED_BYTES = 10_000_000_000
MAX_MEMBER_BYTES = 500_000_000
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800


@dataclass
class Allowance:
    """What an archive and all the archives inside it have unpacked to so far."""

    members: int = 0
    size: int = 0

    def spend(self, members: int = 0, size: int = 0) -> None:
        self.members += members
        self.size += size
        if self.members > MAX_MEMBERS:
            raise DishLensError(f"the archive holds over {MAX_MEMBERS:,} files; unpack it and give the folder")
        if self.size > MAX_UNPACKED_BYTES:
            raise DishLensError(
                f"the archive unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB; unpack it and give the folder"
            )


class Archive(Tree):
    def __init__(self, stream: IO[bytes], where: str, parent: Tree) -> None:
        super().__init__(parent.omissions)
        self.depth: int = parent.depth + 1 if isinstance(parent, Archive) else 1
        self.allowance: Allowance = parent.allowance if isinstance(parent, Archive) else Allowance()
        if self.depth > MAX_DEPTH:
            raise DishLensError(f"archives are nested over {MAX_DEPTH} deep; unpack the outer ones")
        self._where = where
        self._zip = zipfile.ZipFile(stream)
        members = self._zip.infolist()
        self.allowance.spend(len(members), sum(member.file_size for member in members))
        self._members: dict[str, zipfile.ZipInfo] = {}
        copies: Counter[str] = Counter()
        for member in (member for member in members if not member.filename.endswith(("/", "\\"))):
            name = stated = _name(member)
            while name in self._members:  # An export names its files by title, which two recipes can share.
                copies[stated] += 1
                stem, suffix = posixpath.splitext(stated)
                name = f"{stem} ({copies[stated] + 1}){suffix}"
            self._members[name] = member
        self._folders: dict[str, list[str]] = defaultdict(list)
        for name in self._members:
            self._folders[posixpath.dirname(name)].append(posixpath.basename(name))

    def names(self) -> list[str]:
        return [
            name
            for name in sorted(self._members, key=posixpath.splitext)
            if not any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in name.split("/"))
        ]

    def where(self, name: str) -> str:
        return f"{self._where}/{name}"

    def size(self, name: str) -> int:
        return self._members[name].file_size

    def open(self, name: str) -> IO[bytes]:
        self.allowance.spend()  # Once it is overdrawn, nothing more is unpacked.
        member = self._members[name]
        if member.flag_bits & _ENCRYPTED:
            raise DishLensError("the file is protected by a password; unpack the archive and give the folder")
        # zipfile can bound its output for these two methods only.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DishLensError("expected ZIP's usual compression (deflate); unpack the archive and give the folder")
        return self._zip.open(member)

    def _files_in(self, folder: str) -> Iterable[str]:
        return self._folders.get(folder, ())


def _name(member: zipfile.ZipInfo) -> str:
    name = member.orig_filename.replace("\\", "/")
    if not member.flag_bits & _UTF8_NAME:  # macOS and Info-ZIP write UTF-8 without saying so.
        name = name.encode("cp437").decode(errors="backslashreplace")
    return posixpath.normpath(name).lstrip("/")
