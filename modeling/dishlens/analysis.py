"""What dishlens says about a photo."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .model.meal import Meal
    from .nutrition import PlainFood, Serving, Working


class _Fields:
    """Fields read as attributes or, like the JSON's, by name."""

    def __getitem__(self, name: str) -> Any:
        if name not in self.to_dict():
            raise KeyError(name)
        return getattr(self, name)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.repr}  # type: ignore[arg-type]
        return {name: [_plain(item) for item in v] if isinstance(v, list) else _plain(v) for name, v in values.items()}


def _plain(item: Any) -> Any:
    return item.to_dict() if isinstance(item, _Fields) else item


@dataclass(frozen=True)
class Category(_Fields):
    """`family` is the food that this is a kind of, if any. A family's `score` includes its kinds'."""

    label: str
    score: float
    family: str | None


@dataclass(frozen=True)
class Item(_Fields):
    """One food of the photo. `box` is x0, y0, x1, y1, from 0 to 1 over the upright photo."""

    label: str
    score: float
    box: list[float]


@dataclass(frozen=True)
class IngredientScore(_Fields):
    """`staple` marks what every kitchen has, such as salt."""

    label: str
    score: float
    staple: bool


@dataclass(frozen=True)
class Refined(_Fields):
    """An ingredient that passed the threshold before the CRF or after it. `change` is kept, added or removed.

    `threshold` is the score that it needs after the CRF. `item` names the food beside the dish that it is listed for.
    """

    label: str
    score: float
    change: str
    before: float
    staple: bool
    threshold: float
    item: str | None = None


@dataclass(frozen=True)
class IngredientState(_Fields):
    """Any ingredient's probability before the CRF and after it. `correction` is 1 for present, -1 for absent, or 0."""

    label: str
    before: float
    after: float
    threshold: float
    staple: bool
    correction: int
    item: str | None = None


@dataclass(frozen=True)
class RecipeMatch(_Fields):
    """`relation` to the dish is same, related or other. `missing` is what else the recipe needs.

    `lens.cookbook[match.row]` is the whole recipe.
    """

    id: str
    title: str
    score: float
    matched: list[str]
    missing: list[str]
    url: str | None
    relation: str
    row: int = field(repr=False)


@dataclass(frozen=True)
class FullRecipeMatch(RecipeMatch):
    """A match with the recipe itself, as `full=True` gives it."""

    ingredients: list[str]
    instructions: list[str]
    nutrition: "Serving | None"
    working: "Working"


@dataclass(frozen=True)
class FilterAccount(_Fields):
    """What one filter term did. `meaning` is None for an unknown term, and `message` says it all in words."""

    filter: str
    term: str
    meaning: str | None
    left_out: int
    suggestions: list[str]
    warning: str | None
    message: str


@dataclass(frozen=True)
class Analysis(_Fields):
    """Each list is best first. `is_food` is None for a model that cannot tell, and `image` for a photo with no path.

    `off_menu` is what the food list takes the photo for, where it is probably none of a fine-tuned model's dishes.
    `items` are the whole photo's foods, the main one first, whatever part of it the rest is about.
    `plain_food` holds the nutrition of the likeliest food, where that is one without a recipe.
    """

    image: str | None
    is_food: bool | None
    confident: bool
    off_menu: Category | None
    categories: list[Category]
    items: list[Item]
    ingredients: list[IngredientScore]
    refined: list[Refined]
    recipes: list[RecipeMatch]
    features: np.ndarray = field(repr=False, compare=False)
    filters: list[FilterAccount] = field(default_factory=list)
    plain_food: "PlainFood | None" = None
    meal: "Meal | None" = field(default=None, repr=False, compare=False)
