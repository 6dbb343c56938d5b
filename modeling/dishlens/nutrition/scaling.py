"""A recipe for another number of servings."""

from dataclasses import replace

from ..cookbook.recipe import Recipe
from ..errors import DishLensError
from ..ingredients import Vocabulary
from .amounts import parts, read_amount
from .estimate import LONGEST_LINE
from .published import servings_of

MAX_SERVINGS = 1000
_METRIC = frozenset(["g", "kg", "mg", "ml", "cl", "dl", "l", "斤", "两"])
_FRACTIONS = {0: "", 1 / 8: "⅛", 1 / 4: "¼", 1 / 3: "⅓", 3 / 8: "⅜", 1 / 2: "½", 2 / 3: "⅔", 3 / 4: "¾", 1: ""}
_FRACTION_TOLERANCE = 0.03


def scale(recipe: Recipe, servings: float) -> Recipe:
    """The recipe with its ingredients' amounts for `servings`. Its steps and times stay as written."""
    if isinstance(servings, bool) or not isinstance(servings, int | float) or not 0 < servings <= MAX_SERVINGS:
        raise DishLensError(f"expected a number of servings above 0 and at most {MAX_SERVINGS:,}, found {servings!r}")
    own = servings_of(recipe.servings)
    if own is None:
        raise DishLensError(f"{recipe.title!r} does not say how many it serves, so it cannot be scaled.")
    if servings == own:
        return recipe
    lines = tuple(_scaled_line(line, servings / own) for line in recipe.ingredients)
    return replace(recipe, ingredients=lines, servings=f"{servings:g}")


def _scaled_line(line: str, factor: float) -> str:
    if len(line) > LONGEST_LINE:
        return f"{_written(factor, None)} × {line}"
    return "".join(_scaled(part, factor) for part in parts(line, Vocabulary.default()))


def _scaled(line: str, factor: float) -> str:
    amount = read_amount(line)
    if amount is None:
        return line
    if not amount.scaled:  # "Pinch of salt" has no number to change.
        return f"{_written(factor, None)} × {line}"
    for measure in reversed(amount.scaled):
        for value, start, end in reversed(measure.numbers):
            line = line[:start] + _written(value * factor, measure.unit) + line[end:]
    return line


def _written(value: float, unit: str | None) -> str:
    """Decimals for metric units, and a cook's fractions for the rest where one is near."""
    whole, part = divmod(value, 1)
    nearest = min(_FRACTIONS, key=lambda fraction: abs(fraction - part))
    if value >= 20:
        return str(round(value))
    if unit in _METRIC or abs(nearest - part) > _FRACTION_TOLERANCE * value:
        return f"{float(f'{value:.3g}'):f}".rstrip("0").rstrip(".")
    return f"{int(whole) + int(nearest) or ''}{_FRACTIONS[nearest]}"
