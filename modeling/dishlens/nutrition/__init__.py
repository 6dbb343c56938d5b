"""A recipe's nutrition, worked out from its ingredient lines and USDA's figures."""

from .estimate import DISCLAIMER, Estimator, nutrition_of
from .plain import plain_food
from .published import servings_of
from .results import NUTRIENTS, Line, Nutrients, Nutrition, PlainFood, Serving, Working
from .scaling import scale

__all__ = [
    "DISCLAIMER",
    "NUTRIENTS",
    "Estimator",
    "Line",
    "Nutrients",
    "Nutrition",
    "PlainFood",
    "Serving",
    "Working",
    "nutrition_of",
    "plain_food",
    "scale",
    "servings_of",
]
