"""A recipe with all that its card shows."""

from dataclasses import dataclass

from ..analysis import RecipeMatch
from ..cookbook.book import Cookbook
from ..cookbook.recipe import Recipe
from ..errors import DishLensError
from ..nutrition import Nutrition, nutrition_of, scale
from . import recipe_export
from .messages import sentence

_SCALED = "Amounts and times in the method are not scaled."
_MODEL_WRITTEN = "From a cookbook whose starter recipes are model-written and not kitchen-tested."


@dataclass(frozen=True)
class Card:
    match: RecipeMatch
    recipe: Recipe  # With its amounts for the servings that were typed.
    nutrition: Nutrition  # Of the recipe as written.
    servings: float | None
    problem: str | None  # Why the recipe could not be scaled to them.
    caveats: list[str]  # They go with the recipe wherever it is taken.

    @property
    def text(self) -> str:
        return recipe_export.as_text(self.recipe, self.nutrition.per_serving, self.caveats)

    @property
    def json_ld(self) -> str:
        return recipe_export.as_json_ld(self.recipe, self.nutrition.per_serving, self.caveats)


def card(book: Cookbook, match: RecipeMatch, servings: float | None = None) -> Card:
    recipe = written = book[match.row]
    problem = None
    try:
        recipe = written if servings is None else scale(written, servings)
    except DishLensError as error:
        problem = sentence(error)
    caveats = [text for text, holds in ((_SCALED, recipe != written), (_MODEL_WRITTEN, book.model_written)) if holds]
    return Card(match, recipe, nutrition_of(written, book.vocabulary), servings, problem, caveats)
