"""The loaded photos, and the account of them that the user reads before training."""

from dataclasses import dataclass, field
from typing import Any

import datasets

from dishlens.data.listing import LABEL_FIELDS, some
from dishlens.errors import DishLensError


@dataclass
class PhotoData:
    """`splits` holds only the splits that have photos. `unreadable` holds (name, cause), `sources` short names."""

    splits: dict[str, datasets.Dataset]
    unreadable: list[tuple[str, str]]
    notes: list[str]
    sources: list[str]
    own_validation: bool = True  # False where all of the validation split was set aside from the training photos.
    fingerprints: dict[str, bytes] = field(default_factory=dict, repr=False)  # By digest, for `near_copies`.

    def summary(self) -> str:
        sizes = ", ".join(f"{len(dataset):,} {split}" for split, dataset in self.splits.items())
        parts = list(self.splits.values())
        dishes = sorted(set(filter(None, _cells(parts, "category"))))
        have = {name: [cell is not None for cell in _cells(parts, name)] for name in LABEL_FIELDS}
        ingredients = list(map(any, zip(have["ingredients"], have["ingredient_labels"], strict=True)))
        recipes = sum(map(all, zip(ingredients, have["instructions"], strict=True)))
        lines = [
            f"Photos: {sizes or 'none'}, from {', '.join(self.sources)}",
            f"Dishes: {len(dishes):,}" + (f" ({some(dishes)})" if dishes else ""),
            f"Photos with a dish: {sum(have['category']):,}; with ingredients: {sum(ingredients):,}; "
            f"with a title: {sum(have['title']):,}; with a whole recipe: {recipes:,}",
        ]
        if self.unreadable:
            lines.append(f"Unreadable and left out: {len(self.unreadable):,}")
            lines += [f"  {name}: {cause}" for name, cause in self.unreadable]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


def require_labels(data: PhotoData) -> None:
    """Refuse data from which nothing can be learned."""
    if "train" not in data.splits:
        raise DishLensError(f"Expected training photos, found none.\n{data.summary()}")
    train = [data.splits["train"]]
    dishes = set(filter(None, _cells(train, "category")))
    if len(dishes) > 1 or any(any(_cells(train, name)) for name in LABEL_FIELDS if name != "category"):
        return
    found = f"only one dish, '{dishes.pop()}'" if dishes else "no labels"
    raise DishLensError(
        f"Expected photos of at least two dishes, or with ingredients or recipes, but found {found}. "
        "Put each dish's photos in a folder named after it and pass the folder above those, or add a CSV with the "
        f"columns image and category (--column category=NAME chooses another).\n{data.summary()}"
    )


def _cells(parts: list[datasets.Dataset], column: str) -> list[Any]:
    return [cell for part in parts for cell in part.select_columns([column])[:][column]]
