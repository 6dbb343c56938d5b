"""A folder of photos: what its sub-folders say, and which file a table's cell means."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from dishlens.data.listing import Listing, Photo, dish_name
from dishlens.data.split_folders import splits_among
from dishlens.model.photos import PHOTO_SUFFIXES
from dishlens.storage import written_among
from dishlens.tables import visible_files

_NOT_A_DISH = frozenset({"images", "image", "imgs", "img", "photos", "pictures", "data", "dataset"})


def _fold(path: str) -> str:
    """Windows ignores case, and macOS spells accents differently in file names than in text."""
    return unicodedata.normalize("NFKC", path).casefold()


class Folder:
    """The visible files under `root`, and a record of those that a reader has used."""

    def __init__(self, root: Path, listing: Listing) -> None:
        self.root = root
        self.listing = listing
        start = len(root.parts)
        outputs: list[Path] = []
        files = visible_files(root, outputs.append)
        maps = written_among(files)
        left_out = ["/".join(path.parts[start:]) for path in (*outputs, *sorted(maps))]
        listing.note("dishlens's own outputs, left out unless you name them", left_out)
        self.files = {"/".join(file.parts[start:]): file for file in files if file not in maps}
        self.photos = [name for name, file in self.files.items() if file.suffix.lower() in PHOTO_SUFFIXES]
        self.used: set[str] = set()

    def place(self, name: str) -> tuple[str | None, str | None]:
        """The split and the dish that a file's folders name."""
        parts = self.telling_folders(name)
        split = next(filter(None, map(self.splits.get, parts[:2])), None)
        return split, dish_name(next((part for part in parts if part not in self.splits), None))

    def telling_folders(self, name: str) -> list[str]:
        """A file's folders, without those that name neither a split nor a dish."""
        return [part for part in name.removeprefix(self._wrapper).split("/")[:-1] if part.lower() not in _NOT_A_DISH]

    @cached_property
    def sub_folders(self) -> set[str]:
        holding = {posixpath.dirname(name) for name in self.files}
        return {str(above) for name in holding for above in PurePosixPath(name, "file").parents[:-1]}

    @cached_property
    def splits(self) -> dict[str, str]:
        """The folder names that mean a split."""
        return splits_among(map(posixpath.basename, self.sub_folders))

    @cached_property
    def _wrapper(self) -> str:
        """The extra top folder that unzipping leaves, if there is one."""
        paths = [name.split("/") for name in self.photos]
        if len(tops := {parts[0] for parts in paths}) != 1 or (top := tops.pop()) in self.splits:
            return ""
        holds_splits = all(len(parts) > 3 and parts[1] in self.splits for parts in paths)
        return f"{top}/" if holds_splits or (top == self.root.name and all(len(p) > 2 for p in paths)) else ""

    def add(self, photo: Photo, cell: str, beside: str = "") -> str | None:
        """List the photo with the file that `cell` names, and return the file's name; or list it as unreadable.

        `beside` is the sub-folder of the table that holds the cell. Only files under the root can be named.
        """
        path = cell.replace("\\", "/")
        path = os.path.relpath(path, self.root) if path.startswith(f"{self.root}/") else path
        near, plain = (posixpath.normpath(posixpath.join(base, path)) for base in (beside, ""))
        if re.match(r"https?://", path, re.IGNORECASE):
            cause = "addresses are not fetched: download the photo and name the file"
        elif re.match(r"/|\.\./|[A-Za-z]:/", near):
            cause = "the path leads out of the data's folder: write it relative to the table"
        elif len(matches := self._matches(near, plain)) == 1:
            photo.name, photo.path = f"{self.listing.name}/{matches[0]}", self.files[matches[0]]
            self.listing.photos.append(photo)
            self.used.add(matches[0])
            return matches[0]
        else:
            cause = f"it could be {matches[0]} or {matches[1]}: write the whole path" if matches else "no such file"
        photo.name = f"{cell} ({photo.name})"
        self.listing.unreadable.append((photo, cause))
        return None

    def _matches(self, near: str, plain: str) -> list[str]:
        """The exact file; else those whose path ends the same way, in any case and with or without the suffix."""
        if exact := [name for name in (near, plain) if name in self.files]:
            return exact[:1]
        loose = self._by_ending.get(_fold(plain), [])
        return [name for name in loose if _fold(name).startswith(_fold(near))] or loose

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.photos:
            parts = _fold(name).split("/")
            for start in range(len(parts)):
                ending = "/".join(parts[start:])
                index[ending].append(name)
                index[posixpath.splitext(ending)[0]].append(name)
        return index

    def note_unused(self, reason: str) -> None:
        self.listing.note(f"photos left out because {reason}", [name for name in self.photos if name not in self.used])
