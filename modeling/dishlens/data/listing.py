"""What every reader produces: a source's photos and their labels, before any photo is opened."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import datasets

SPLITS = ("train", "validation", "test")
LABEL_FIELDS = ("category", "ingredients", "ingredient_labels", "title", "instructions")


@dataclass(slots=True)
class Photo:
    """One example. Its picture is the file at `path`, or row `stored[1]` of its listing's `stores[stored[0]]`."""

    name: str
    split: str = "train"
    path: Path | None = None
    stored: tuple[int, int] | None = None
    source: str = ""
    id: str | None = None
    digest: str = ""
    box: list[int] | None = None
    # All the dishes of the whole photo, and the corners of each (x0, y0, x1, y1, from 0 to 1).
    labels: list[str] | None = None
    boxes: list[list[float]] | None = None
    aspect: float | None = None  # Width over height of the picture that the boxes were drawn on, where that is stated.
    category: str | None = None
    other_names: list[str] = field(default_factory=list)
    ingredients: list[str] | None = None
    ingredient_labels: list[str] | None = None
    title: str | None = None
    instructions: list[str] | None = None
    url: str | None = None
    author: str | None = None
    # Equal for all copies and crops of one photo. A reader may set it; checking turns it into a hash of the file.
    original: str = ""
    # For finding near copies: of what the example shows, and of the whole photo. Empty where it was not decoded.
    fingerprint: bytes = b""
    whole_fingerprint: bytes = b""


@dataclass(eq=False)
class Listing:
    """One source. Each of `stores` is a memory-mapped data set with only an `image` column."""

    name: str
    photos: list[Photo] = field(default_factory=list)
    stores: list[datasets.Dataset] = field(default_factory=list)
    unreadable: list[tuple[Photo, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str, names: Sequence[str] | None = None) -> None:
        """Record a remark. One about `names` is recorded only if there are any."""
        if names is None:
            self.notes.append(f"{self.name}: {text}.")
        elif names:
            self.notes.append(f"{self.name}: {text} ({len(names):,}): {some(names)}.")


def some(names: Sequence[str], limit: int = 10) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def dish_name(text: str | None) -> str | None:
    return " ".join(unicodedata.normalize("NFC", text or "").replace("_", " ").split()) or None
