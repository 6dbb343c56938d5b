"""One recipe, whatever format it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest


@dataclass(frozen=True, slots=True)
class Recipe:
    """A recipe as its source wrote it. All fields are plain text, never markup.

    `ingredient_groups` and `instruction_groups` name the part of the recipe, such as "Pastry", that each line belongs
    to, with "" for a line in none. They are empty where the recipe has no parts.
    """

    id: str
    title: str
    ingredients: tuple[str, ...]
    instructions: tuple[str, ...] = ()
    other_names: tuple[str, ...] = ()
    dish: str | None = None  # The label of the dish that it is a recipe for, where training data says so.
    description: str | None = None
    cuisine: str | None = None
    servings: str | None = None
    author: str | None = None
    url: str | None = None
    nutrition: dict[str, str] = field(default_factory=dict)
    photo: bytes | None = field(default=None, repr=False)
    photo_url: str | None = None
    ingredient_groups: tuple[str, ...] = ()
    instruction_groups: tuple[str, ...] = ()
    times: dict[str, str] = field(default_factory=dict)  # Such as {"prep": "30 min"}.
    notes: tuple[str, ...] = ()  # Whatever else the source says.

    def grouped_ingredients(self) -> list[tuple[str, list[str]]]:
        """Each group's name with its lines, in the recipe's order."""
        return _grouped(self.ingredients, self.ingredient_groups)

    def grouped_instructions(self) -> list[tuple[str, list[str]]]:
        return _grouped(self.instructions, self.instruction_groups)


def _grouped(lines: Sequence[str], groups: Sequence[str]) -> list[tuple[str, list[str]]]:
    pairs = zip_longest(groups[: len(lines)], lines, fillvalue="")
    return [(name, [line for _, line in run]) for name, run in groupby(pairs, key=lambda pair: pair[0])]
