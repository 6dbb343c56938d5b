"""What the package returns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Literal, Self


@dataclass(frozen=True)
class Nutrients:
    """A figure is None where its source does not give it."""

    kcal: float
    protein_g: float | None = None
    fat_g: float | None = None
    carbohydrate_g: float | None = None
    fiber_g: float | None = None
    sugar_g: float | None = None
    sodium_mg: float | None = None

    @classmethod
    def rounded(cls, figures: Mapping[str, float], factor: float = 1) -> Self:
        """The figures times `factor`, with grams to a tenth and the rest whole."""
        return cls(**{name: round(value * factor, 1 if name[-2:] == "_g" else None) for name, value in figures.items()})


NUTRIENTS = tuple(field.name for field in fields(Nutrients))


@dataclass(frozen=True)
class Line:
    """The working for one ingredient line, for the whole recipe. `grams` is None for a line that is left out."""

    text: str
    grams: float | None = None  # What is eaten of it.
    kcal: float | None = None
    food: str | None = None  # The description of the food whose figures were used.
    ndb_no: str | None = None  # That food's USDA number.
    note: str | None = None  # Why it is left out, or only partly counted.


@dataclass(frozen=True)
class Nutrition:
    """One serving of a recipe. Where `per_serving` is None, `note` says why."""

    per_serving: Nutrients | None
    source: Literal["recipe", "estimated"] | None
    note: str
    servings: float | None = None
    whole_recipe: Nutrients | None = None  # An estimate has this even where the servings are unknown.
    lines: tuple[Line, ...] = ()


@dataclass(frozen=True)
class PlainFood:
    """A food that has no recipe, such as a banana. Weights are of the part that is eaten."""

    per_100_g: Nutrients
    per_portion: Nutrients
    portion_g: float
    food: str
    ndb_no: str | None
