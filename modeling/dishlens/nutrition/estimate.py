"""From a recipe's lines to the figures for one serving."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest

from ..cookbook.recipe import Recipe
from ..ingredients import Vocabulary
from ..ingredients.phrases import UTENSILS
from ..ingredients.words import phrase
from .amounts import parts, read_amount
from .published import published, servings_of
from .results import NUTRIENTS, Line, Nutrients, Nutrition, Serving, Working
from .table import Food, food_for

DISCLAIMER = "An estimate for the recipe, not a measurement of the plate in the photo."

FAT_UPTAKE = 0.08  # Of the weight of what is fried.
SALT_UPTAKE = 0.01  # Of the weight of what is cured, brined or boiled.
STEEPED_SHARE = 0.1  # What is eaten of a brine, a poaching liquid or bones.
SHALLOW_FAT_G = 45  # Up to this, all the fat in the pan is eaten.
DEEP_FAT_G = 200  # From this, a recipe that fries is taken to fry in it.
USUAL_DEEP_FAT_G = 900  # For "oil for deep-frying", with no amount.
MOST_OF_THE_PAN = 0.15  # Often only part of a dish is fried, and a small pan of fat shows it.
MOST_SALT = 0.03  # Salt beyond this share of a dish is not eaten, if the recipe rinses or drains anything.
UNKNOWN_SHARE = 0.05  # An unknown food matters from this share of the recipe's weight.
LONGEST_LINE = 500

_UNKNOWN = Food("", None, {}, {"cup": 240})

_EXTRA = re.compile(
    r"to taste|optional|garnish|serv(?:e|ing)|accompaniment|as (?:needed|desired|required)|if (?:needed|desired)|"
    r"\b(?:for|to) (?:the )?(?:greas|dust|sprinkl|drizzl|brush|top|decorat|roll|dip|coat|pan|grill|bowl|oil)|a little|"
    r"^(?:additional|extra|more) (?!virgin)|spray|"
    r"适量|少许|可选|nach (?:geschmack|belieben)|al gusto|q\.b\.",
    re.IGNORECASE,
).search
_NOT_EATEN = re.compile(r"(?<!mostly )not eaten", re.IGNORECASE).search
_MOSTLY_NOT_EATEN = re.compile(
    r"mostly not eaten|^(?:(?!\b(?:with|without|no|skin)\b)[^,(])*\b(?:bones|carcass(?:es)?)\b(?! removed)",
    re.IGNORECASE,
).search
_POURED_AWAY = re.compile(r"for (?:the )?(?:soaking|boiling|blanching|rinsing|washing)", re.IGNORECASE).search
_STEEPED = re.compile(
    r"(?:^|for )(?:the )?(?:brine|brining|cure|curing|poaching|pickling)(?: liquid)?(?:$|[,)])", re.IGNORECASE
).search
_REMARK = re.compile(r"(?:(?:special )?equipment|ingredient info|notes?|tips?) ?:", re.IGNORECASE).match
_FOR_FRYING = re.compile(
    r"\b(?:for|to) (?:\w+[ -])?fry|frying|frittieren|friture|freír|friggere|炸", re.IGNORECASE
).search
_FRIES = re.compile(r"(?<!stir.)\bfr(?:y|ied|ies|ying|itters?)\b|confit|炸", re.IGNORECASE).search
_DRAINS = re.compile(
    r"brine|cur(?:e|ing)\b|crust|rins|drain|soak|boil|wash|squeez|discard|brush off|焯|洗", re.IGNORECASE
).search


@dataclass(frozen=True, slots=True)
class _Reading:
    """One line. `grams` is None where it cannot be counted, and `matters` if the recipe then has no estimate."""

    text: str
    name: str | None = None
    food: Food | None = None
    grams: float | None = None
    note: str | None = None
    matters: bool = False
    unknown_grams: float = 0


class Estimator:
    """Works out recipes with one vocabulary, and remembers the recent lines."""

    def __init__(self, vocabulary: Vocabulary | None = None) -> None:
        self.vocabulary = vocabulary or Vocabulary.default()
        self._read = lru_cache(50_000)(self._readings)

    def __call__(self, recipe: Recipe) -> Nutrition:
        servings = servings_of(recipe.servings)
        if own := published(recipe.nutrition):
            return Nutrition(own, Working("The recipe's own figures.", servings, None, []))
        readings = self._eaten(recipe)
        lines = list(map(_line, readings))
        if problem := _problem(readings):
            return Nutrition(None, Working(f"No estimate: {problem}.", servings, None, lines))
        # USDA's few gaps, in sugar and fibre, count as none. A gap in a user's own figures could be anything.
        own_foods = [one.food.per_100_g for one in readings if one.grams and one.food and not one.food.ndb_no]
        totals = {name: _total(readings, name) for name in NUTRIENTS if all(name in food for food in own_foods)}
        if servings is None:
            note = "No figure for a serving: the recipe does not say how many it serves."
            return Nutrition(None, Working(note, None, Nutrients.rounded(totals), lines))
        working = Working(DISCLAIMER, servings, Nutrients.rounded(totals), lines)
        return Nutrition(Serving.rounded(totals, 1 / servings), working)

    def kcal(self, recipe: Recipe) -> float | None:
        """The calories of a serving alone, which is quicker."""
        if own := published(recipe.nutrition):
            return own.kcal
        if (servings := servings_of(recipe.servings)) is None:
            return None
        readings = self._eaten(recipe)
        return None if _problem(readings) else round(_total(readings, "kcal") * (1 / servings))

    def _readings(self, text: str, group: str) -> list[_Reading]:
        if len(text) > LONGEST_LINE:
            return [_Reading(text, note="too long to read", matters=True)]
        return [self._reading(part, group) for part in parts(text, self.vocabulary)]

    def _reading(self, text: str, group: str) -> _Reading:
        amount, names = read_amount(text), self.vocabulary.match(text)
        name = names[0] if names else None
        food = food_for(name, text, self.vocabulary) if name else None
        if _REMARK(text) or (not names and _is_no_food(text, amount is not None, self.vocabulary)):
            return _Reading(text, note="not a food")
        if _NOT_EATEN(text) or (food and (not food.per_100_g or (food.dissolves and _POURED_AWAY(text)))):
            return _Reading(text, note="not eaten")
        grams = (food or _UNKNOWN).grams(amount) if amount else None
        if food is None:
            matters = grams is None and not _EXTRA(text)
            return _Reading(text, note="an unknown food", matters=matters, unknown_grams=grams or 0)
        if grams is None:
            matters = food.role != "seasoning" and not _EXTRA(text) and not _FOR_FRYING(text)
            return _Reading(text, name, food, None, "its weight is unknown" if amount else "no amount", matters)
        if _MOSTLY_NOT_EATEN(text) or (food.dissolves and (_STEEPED(text) or _STEEPED(group))):
            return _Reading(text, name, food, grams * STEEPED_SHARE, "mostly not eaten")
        note = f"less {food.refuse:.0%} that is not eaten" if food.refuse else None
        if len(names) > 1 and " and " in text.partition(",")[0] and not _EXTRA(text):
            note = f"all counted as {name}"
        return _Reading(text, name, food, grams * (1 - food.refuse), note)

    def _eaten(self, recipe: Recipe) -> list[_Reading]:
        """The lines, with frying fat and curing salt cut to what the food takes up."""
        pairs = zip_longest(recipe.ingredients, recipe.ingredient_groups[: len(recipe.ingredients)], fillvalue="")
        readings = [one for pair in pairs for one in self._read(*pair)]
        food_g = sum(one.grams or 0 for one in readings if one.food and one.food.is_solid)
        method = " ".join([recipe.title, *recipe.instructions])
        uptake = max(FAT_UPTAKE * food_g, SHALLOW_FAT_G)
        for at, one in enumerate(readings):
            if one.food and one.food.role == "fat" and _is_frying_fat(one, method):
                given = one.grams or (USUAL_DEEP_FAT_G if "deep" in one.text.lower() else SHALLOW_FAT_G / 2)
                eaten = min(uptake, given, max(SHALLOW_FAT_G, MOST_OF_THE_PAN * given))
                readings[at] = replace(one, grams=eaten, note=None if eaten == one.grams else "what the food takes up")
                uptake = max(uptake - eaten, 0)
            elif one.name == "salt" and (one.grams or 0) > max(MOST_SALT * food_g, 15) and _DRAINS(method):
                readings[at] = replace(one, grams=SALT_UPTAKE * food_g, note="what the food takes up")
        return readings


def _is_no_food(text: str, has_amount: bool, vocabulary: Vocabulary) -> bool:
    """Whether a line that names no known ingredient is a heading, a remark or a tool."""
    head = re.sub(r"\([^)]*\)|,.*", "", text)
    return phrase(head)[-1:] in UTENSILS or not (has_amount or vocabulary.could_be_new(head))


def _is_frying_fat(fat: _Reading, method: str) -> bool:
    return bool(
        _FOR_FRYING(fat.text) or ((fat.grams or 0) >= DEEP_FAT_G and (_FRIES(method) or "as needed" in fat.text))
    )


def _total(readings: list[_Reading], nutrient: str) -> float:
    return sum(one.grams * one.food.per_100_g.get(nutrient, 0) for one in readings if one.food and one.grams) / 100


def _problem(readings: list[_Reading]) -> str | None:
    """Why the counted lines do not stand for the recipe."""
    counted = sum(one.grams or 0 for one in readings if one.name != "water")
    too_much_unknown = sum(one.unknown_grams for one in readings) > UNKNOWN_SHARE * counted
    missed = [one for one in readings if one.matters or (too_much_unknown and one.unknown_grams)]
    if missed:
        more = f", nor {len(missed) - 1} more" if len(missed) > 1 else ""
        return f"the line {missed[0].text[:100]!r} cannot be counted ({missed[0].note}){more}"
    # Seasonings alone are no dish, where a main food was listed "as needed".
    is_dish = any(one.grams and one.food and one.food.role != "seasoning" for one in readings)
    lacks_food = any(one.grams is None and one.food and one.food.role != "seasoning" for one in readings)
    return None if is_dish or (any(one.grams for one in readings) and not lacks_food) else "the recipe gives no amounts"


def _line(one: _Reading) -> Line:
    if one.food is None or one.grams is None:
        return Line(one.text, note=one.note)
    kcal = round(one.grams * one.food.per_100_g["kcal"] / 100)
    return Line(one.text, round(one.grams, 1), kcal, one.food.description, one.food.ndb_no, one.note)


_estimator = lru_cache(4)(Estimator)


def nutrition_of(recipe: Recipe, vocabulary: Vocabulary | None = None) -> Nutrition:
    """One serving's figures: the recipe's own, or else an estimate. Give a cookbook's `vocabulary` for its recipes."""
    return _estimator(vocabulary)(recipe)
