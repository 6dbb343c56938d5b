"""Foods that have no recipe."""

from ..ingredients import Vocabulary
from .results import Nutrients, PlainFood
from .table import food_for


def plain_food(name: str, ingredient: str | None = None, vocabulary: Vocabulary | None = None) -> PlainFood | None:
    """The figures for 100 g and a usual portion, or None where the table has none.

    The name chooses among the ingredient's rows: "pomelo" is not the usual "grapefruit". Without `ingredient`, the name
    must be one itself.
    """
    vocabulary = vocabulary or Vocabulary.default()
    ingredient = ingredient or vocabulary.lookup(name)
    food = food_for(ingredient, name, vocabulary) if ingredient else None
    if food is None or not food.per_100_g:
        return None
    grams = food.portions.get("serving", 100)
    per_100_g, per_portion = Nutrients.rounded(food.per_100_g), Nutrients.rounded(food.per_100_g, grams / 100)
    return PlainFood(name, per_100_g, per_portion, grams, food.description, food.ndb_no)
