"""What the package returns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Literal, Self

from ..analysis import _Fields


@dataclass(frozen=True)
class Nutrients(_Fields):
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
class Serving(Nutrients):
    """One serving's figures: the recipe's own, or estimated from its ingredients."""

    source: Literal["recipe", "estimated"] = "estimated"


@dataclass(frozen=True)
class Line(_Fields):
    """The working for one ingredient line, for the whole recipe. `grams` is None for a line that is left out."""

    text: str
    grams: float | None = None  # What is eaten of it.
    kcal: float | None = None
    food: str | None = None  # The description of the food whose figures were used.
    ndb_no: str | None = None  # That food's USDA number.
    note: str | None = None  # Why it is left out, or only partly counted.


@dataclass(frozen=True)
class Working(_Fields):
    """How a serving's figures came about or, in `note`, why there are none."""

    note: str
    servings: float | None
    whole_recipe: Nutrients | None  # An estimate has this even where the servings are unknown.
    lines: list[Line]


@dataclass(frozen=True)
class Nutrition:
    per_serving: Serving | None
    working: Working


@dataclass(frozen=True)
class PlainFood(_Fields):
    """A food that has no recipe, such as a banana. Weights are of the part that is eaten."""

    label: str
    per_100_g: Nutrients
    per_portion: Nutrients
    portion_g: float
    food: str
    ndb_no: str | None
