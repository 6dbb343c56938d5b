"""Which of an index's recipes are earlier editions of those being read, and which are gone from their source."""

import os
import re
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from . import store
from .entries import Entry, remembered_path

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_MAX_TRIED = 100  # Of the recipes that share a title or an id.


@dataclass(frozen=True, slots=True)
class Edition:
    """What is compared of a recipe, small enough to keep for a million. The numbers are hashes."""

    id: str
    title: str
    origin: int
    file: int
    body: int  # Its ingredients and steps.
    whole: int  # Everything but its id.
    lines: "array[int]"

    @classmethod
    def of(cls, entry: Entry) -> "Edition":
        recipe = entry.recipe
        body = store.text_key("\0".join((*recipe.ingredients, "", *recipe.instructions)))
        whole = store.text_key(f"{replace(recipe, id='')!r}{store.bytes_key(recipe.photo or b'')}")
        lines = array("I", {zlib.crc32(line.encode()) for line in (*recipe.ingredients, *recipe.instructions)})
        return cls(recipe.id, recipe.title, entry.origin, entry.file, body, whole, lines)

    def resembles(self, other: "Edition") -> bool:
        """Whether they share at least half of their lines."""
        return 4 * len(set(self.lines).intersection(other.lines)) >= len(self.lines) + len(other.lines)


class Comparison:
    """`successors` maps an old recipe's place to its new edition's. `gone` holds the places of those that have none,
    though their source was read again. docs/cookbooks.md states the rules.
    """

    def __init__(self, old: Sequence[Edition], new: Sequence[Edition], unread: Collection[int]) -> None:
        self.old, self.new = old, new
        self.successors: dict[int, int] = {}
        self._path = cache(remembered_path)
        self._origins, self._files = {one.origin for one in new}, {one.file for one in new} - {0}
        paths = {origin: self._path(origin) for origin in {one.origin for one in old}}
        self._moved = {origin for origin, path in paths.items() if path and not os.path.exists(path)}  # noqa: PTH110
        self._covered = self._sources_read_again()
        self._pair(lambda one: (one.id, one.title, one.body))
        self._pair(lambda one: one.id if _UUID.fullmatch(one.id) else None)
        self._pair(lambda one: (one.title, one.body), self._is_same_source)
        self._pair(lambda one: (one.file or one.origin, one.id, one.title))
        self._pair(lambda one: (one.id, one.title), self._is_same_source)
        self._pair(lambda one: one.title, lambda old, new: self._may_be_moved(old, new) and old.resembles(new))
        self._pair(lambda one: one.title, self._is_same_source)
        self._pair(lambda one: one.body, self._is_same_source)
        self._pair(lambda one: one.id, lambda old, new: self._is_same_source(old, new) and old.resembles(new))
        self.gone = {
            at
            for at, one in enumerate(old)
            if at not in self.successors
            and (one.file in self._files or self._covered.get(one.origin))
            and one.file not in unread
        }

    def origin_now(self, origin: int) -> int:
        """The name by which an old source was read this time, if it was."""
        names = self._covered.get(origin, ())
        return min(names) if names and origin not in names else origin

    def _pair(self, key: Callable[[Edition], Hashable], fits: Callable[[Edition, Edition], bool] | None = None) -> None:
        """Gives each old recipe that has no successor yet the first free new one of the same key that fits it."""
        taken, free = set(self.successors.values()), defaultdict(list)
        for at in reversed(range(len(self.new))):
            if at not in taken and (value := key(self.new[at])) is not None:
                free[value].append(at)
        for at, one in enumerate(self.old if free else ()):
            if at not in self.successors and (candidates := free.get(key(one))):
                places = range(len(candidates))[: -_MAX_TRIED - 1 : -1]
                place = next((p for p in places if not fits or fits(one, self.new[candidates[p]])), None)
                if place is not None:
                    self.successors[at] = candidates.pop(place)

    def _is_same_source(self, old: Edition, new: Edition) -> bool:
        return (old.file == new.file != 0) or new.origin in self._covered.get(old.origin, ())

    def _may_be_moved(self, old: Edition, new: Edition) -> bool:
        return old.origin in self._moved or self._is_same_source(old, new)

    def _sources_read_again(self) -> dict[int, set[int]]:
        """For each old origin, the new ones that are it, hold it, or are it under another name."""
        titled = defaultdict(list)
        for one in self.new:
            titled[one.title].append(one)
        alike: Counter[tuple[int, int]] = Counter()
        identical = set()
        for one in (one for one in self.old if one.origin not in self._origins):
            others = [other for other in titled.get(one.title, [])[:_MAX_TRIED] if one.resembles(other)]
            alike.update({(one.origin, other.origin) for other in others})
            identical |= {(one.origin, other.origin) for other in others if other.body == one.body}
        sizes = Counter(one.origin for one in self.old)
        old_files = {one.file for one in self.old}  # A file cannot be a whole folder under another name.
        covered = {origin: {origin} & self._origins for origin in sizes if origin}
        for (old, new), count in alike.items():
            is_renamed = old in self._moved and 2 * count >= sizes[old]
            is_copied = (old, new) in identical and 2 * count > sizes[old]
            if old and new and (is_renamed or is_copied) and (new not in self._files or old in old_files):
                covered[old].add(new)
        folders = {path: origin for origin in self._origins if (path := self._path(origin))}
        for origin, found in covered.items():
            found.update(folders[above] for above in getattr(self._path(origin), "parents", ()) if above in folders)
        return covered
