"""A table's row as a labelled photo."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from dishlens.data.listing import Listing, Photo, dish_name
from dishlens.errors import DishLensError
from dishlens.tables import USUAL_COLUMNS, as_list, as_text, column_key, pick_columns, split_name

FIELDS: Mapping[str, Sequence[str]] = {
    "image": USUAL_COLUMNS["image"],
    "category": (
        *("category_name", "label_name", "class_name"),  # These stand beside a column of numbers.
        *("category", "label", "class", "dish", "dish_name", "food", "food_name", "labels"),
    ),
    **{field: USUAL_COLUMNS[field] for field in ("ingredients", "title", "instructions", "url", "author")},
    "id": (*USUAL_COLUMNS["id"], "image_id", "photo_id"),
    "ingredient_labels": ("ingredient_labels",),
    "other_names": ("other_names", "aliases", "synonyms"),
    "boxes": ("boxes",),
    "split": ("split", "subset", "partition"),
}
_TRANSLATED_NAME = re.compile(
    r"(?:name|dish|dish_name|label|category)_(?!id|no|nr)[a-z]{2}(?:_[a-z]{2,4})?"
    r"|(?:english|chinese|japanese|korean|thai|hindi|arabic|french|german|spanish|italian|local|native)_name"
)


class Columns:
    """The user's choice of columns, over several sources: each choice applies wherever its column exists."""

    def __init__(self, overrides: Mapping[str, str]) -> None:
        pick_columns([], FIELDS, dict.fromkeys(overrides, ""))  # Refuses an unknown field before anything is read.
        self.overrides = overrides
        self.off = {field for field, column in overrides.items() if not column}
        self.known = {name for names in FIELDS.values() for name in names} | set(map(column_key, overrides.values()))
        self._seen: dict[str, None] = {}

    def pick(self, found: Collection[str]) -> dict[str, str]:
        self._seen.update(dict.fromkeys(found))
        present = {
            field: column
            for field, column in self.overrides.items()
            if not column or pick_columns(found, {field: [column]}, {})
        }
        picked = pick_columns(found, FIELDS, present)
        only_a_name = column_key(picked.get("title")) == "name" and not {"title", "category"} & set(present)
        if only_a_name and not {"category", "ingredients", "instructions"} & set(picked):
            picked["category"] = picked.pop("title")
        return picked

    def translations(self, found: Collection[str], picked: Mapping[str, str]) -> list[str]:
        """The columns, such as `name_zh`, that name the dish in another language."""
        if "other_names" in self.overrides:
            return []
        return [name for name in found if _TRANSLATED_NAME.fullmatch(column_key(name)) and name not in picked.values()]

    def require_all_found(self) -> None:
        """Refuse a chosen column that no source has."""
        pick_columns(self._seen or ["(none: no source has a table)"], FIELDS, self.overrides)


def note_columns(listing: Listing, found: Collection[str], picked: Mapping[str, str], also: Sequence[str]) -> None:
    """Say how the columns were understood, so that a wrong guess is seen before training."""
    pairs = [*picked.items(), *(("other_names", column) for column in also)]
    used = ", ".join(field if field == column else f"{field}={column}" for field, column in pairs)
    unused = ", ".join(column for column in found if column not in {*picked.values(), *also})
    listing.note(f"columns read: {used}" + (f"; not read: {unused}" if unused else ""))


def labelled_photo(
    name: str, split: str, row: Mapping[str, Any], picked: Mapping[str, str], translations: Sequence[str]
) -> Photo:
    """The row's labels. `split` holds unless the row states its own."""
    cell = {field: row.get(column) for field, column in picked.items()}.get
    try:
        other_names = [*as_list(cell("other_names")), *(as_text(row.get(column)) for column in translations)]
        labels, boxes = _boxed_dishes(cell("category"), cell("boxes"))
        return Photo(
            name=name,
            split=_stated_split(cell("split")) or split,
            id=as_text(cell("id")),
            labels=labels,
            boxes=boxes,
            category=dish_name(_one_dish(cell("category"))) if boxes is None else None,
            other_names=list(dict.fromkeys(filter(None, map(dish_name, other_names)))),
            ingredients=as_list(cell("ingredients")) or None,
            ingredient_labels=as_list(cell("ingredient_labels")) or None,
            title=as_text(cell("title")),
            instructions=as_list(cell("instructions"), prose=True) or None,
            url=as_text(cell("url")),
            author=", ".join(as_list([cell("author")])) or None,
        )
    except DishLensError as error:
        raise DishLensError(f"{name}: {error}") from None


def _stated_split(cell: Any) -> str | None:
    if (text := as_text(cell)) is None:
        return None
    if split := split_name(text):
        return split
    raise DishLensError(
        f"expected the split to be train, validation or test, found '{text}'. Pass --column split= to ignore it."
    )


def _boxed_dishes(labels: Any, boxes: Any) -> tuple[list[str], list[list[float]]] | tuple[None, None]:
    if boxes is None:
        return None, None
    try:
        corners = [[float(value) for value in box] for box in (json.loads(boxes) if isinstance(boxes, str) else boxes)]
    except (ValueError, TypeError):
        corners = [[]]
    names = [dish_name(name) or name for name in as_list(labels)]
    if len(names) != len(corners) or not all(len(box) == 4 and all(-0.5 <= v <= 1.5 for v in box) for box in corners):
        raise DishLensError(
            f"expected a box [x0, y0, x1, y1], from 0 to 1, for each of the dishes {names[:5]}, found "
            f"{str(boxes)[:60]}. Pass --column boxes= to ignore them."
        )
    return names, corners


def _one_dish(cell: Any) -> str | None:
    names = as_list([cell])
    if len(names) > 1:
        raise DishLensError(
            f"expected one dish a photo, found {names[:5]}. Choose another with --column category=NAME."
        )
    return names[0] if names and names[0] not in ("NA", "N/A", "#N/A", "NULL") else None
