"""The table of foods: which row an ingredient line means, and what an amount of it weighs."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from ..ingredients import Ingredient, Vocabulary
from ..ingredients.words import word_set
from .amounts import GRAMS, INCHES, MILLILITRES, Amount
from .results import NUTRIENTS

FILE = Path(__file__).parent.parent / "assets" / "nutrition.csv"

# Model-estimated grams, for a food that has no such portion of its own.
_USUAL_GRAMS = {"can": 400, "jar": 350, "bunch": 100, "sprig": 1, "leaf": 1, "slice": 20, "knob": 15, "cube": 5}
_USUAL_GRAMS_A_CUP = 200
_OWN_PORTIONS = {"grams_each": "each", "grams_per_cup": "cup"}
_SOUPS_AND_DRINKS, _SWEETS = ("06", "14"), "19"
_SIZES = {"thin": 0.7, "small": 0.7, "小": 0.7, "large": 1.3, "big": 1.3, "大": 1.3, "extra large": 1.5, "jumbo": 1.5}
_SPOON_SIZES = {"heaped": 1.5, "heaping": 1.5, "rounded": 1.25}
_SYNONYMS = {
    word: meaning
    for meaning, words in {
        "canned": "can tin tinned jar jarred 罐",
        "cooked": "boiled steamed leftover rotisserie precooked prepared poached grilled 熟",
        "dried": "dry 干",
        "boneless": "fillet filet filleted deboned boned meat",
    }.items()
    for word in word_set(words)
}
# "Pasta, cooked and drained" is weighed dry, and what follows "(or" is another food.
_AFTERTHOUGHT = re.compile(
    r"[,(] ?(?:or|see|from|\w+ed (?:in|with|until)|patted|\w+ed dry|cut)\b.*"
    r"|[,(] ?(?:\w+ed and )?(?:cooked|boiled|steamed)(?:$|[,)]| (?:and|al|as|according|for|per|to)\b).*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Food:
    """One row of the table."""

    description: str
    ndb_no: str | None
    per_100_g: Mapping[str, float]
    portions: Mapping[str, float]  # Grams, by unit or size.
    role: str = ""  # A "seasoning" is too slight to matter without an amount, and a "fat" may be fried in.
    refuse: float = 0  # The share of its weight as bought that is bone or shell.
    when: tuple[frozenset[str], ...] = field(default=(), repr=False)

    @property
    def is_solid(self) -> bool:
        """Whether it is part of what gets fried or cured. USDA's numbers start with the food group."""
        return self.role not in ("fat", "seasoning") and not (self.ndb_no or "").startswith(_SOUPS_AND_DRINKS)

    @property
    def dissolves(self) -> bool:
        """Whether it is part of a brine or a poaching liquid, and not what is put into one."""
        return not self.is_solid or (self.ndb_no or "").startswith(_SWEETS)

    def grams(self, amount: Amount) -> float | None:
        """The weight of an amount as bought, or None if there is no telling."""
        unit, portions = amount.unit, self.portions
        if unit in GRAMS:
            return amount.value * GRAMS[unit]  # type: ignore[index]
        if unit in MILLILITRES:
            cups = amount.value * MILLILITRES[unit] / MILLILITRES["cup"]  # type: ignore[index]
            return cups * portions.get("cup", _USUAL_GRAMS_A_CUP) * _SPOON_SIZES.get(amount.size or "", 1)
        if unit in INCHES and "inch" in portions:
            return amount.value * INCHES[unit] * portions["inch"]  # type: ignore[index]
        if amount.inches and unit is None and "diameter" in portions:
            return amount.value * portions["each"] * (amount.inches / portions["diameter"]) ** 2
        if unit in (None, "each") and amount.size in portions:
            return amount.value * portions[amount.size]  # type: ignore[index]
        one = portions.get(unit or "each") or _USUAL_GRAMS.get(unit or "")
        if one is None and unit != "package":
            one = portions.get("each")
        elif one and unit not in portions:  # A slice of garlic is no heavier than the clove.
            one = one if unit in ("can", "jar", "bunch") else min(one, portions.get("each", one))
        return one and amount.value * one * _SIZES.get((amount.size or "").replace("-", " "), 1)


def _portions(cell: str) -> dict[str, float]:
    return {unit: float(grams) for unit, _, grams in (item.partition("=") for item in cell.split("|") if item)}


def _overlaid(base: Mapping[str, float], own: Mapping[str, float]) -> dict[str, float]:
    """Both sets of portions. Where `own` says what one weighs, the other's small and large no longer hold."""
    stale = ("small", "medium", "large", "diameter") if "each" in own else ()
    return {unit: grams for unit, grams in base.items() if unit not in stale} | dict(own)


@cache
def rows() -> dict[str, list[Food]]:
    """Each ingredient's rows. The last is the general one, and lends the others the portions that they lack."""
    found: dict[str, list[Food]] = {}
    with FILE.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            portions = _overlaid(_portions(row["usda_portions"]), _portions(row["estimated"]))
            refuse = portions.pop("refuse", float(row["refuse_pct"] or 0)) / 100
            figures = {name: float(row[name]) for name in NUTRIENTS if row[name]}
            if soaked_out := portions.pop("soaked", 0):
                figures["sodium_mg"] *= 1 - soaked_out / 100
            when = tuple(word_set(text) for text in row["when"].split("|") if text)
            food = Food(row["usda_food"], row["ndb_no"] or None, figures, portions, row["role"], refuse, when)
            found.setdefault(row["ingredient"], []).append(food)
    return {
        name: [replace(one, portions=_overlaid(own[-1].portions, one.portions)) for one in own]
        for name, own in found.items()
    }


def food_for(name: str, text: str, vocabulary: Vocabulary) -> Food | None:
    """The row for an ingredient as `text` describes it, under a user's own figures.

    An ingredient that has no row takes that of its first parent.
    """
    entry = vocabulary[name] if name in vocabulary else Ingredient(name)
    if name in rows():
        food: Food | None = _chosen(rows()[name], text)
    else:
        food = food_for(entry.parents[0], text, vocabulary) if entry.parents else None
    if not entry.figures:
        return food
    own = {unit: entry.figures[column] for column, unit in _OWN_PORTIONS.items() if column in entry.figures}
    portions = _overlaid(food.portions if food else {}, own)
    if "kcal" in entry.figures:
        figures = {nutrient: entry.figures[nutrient] for nutrient in NUTRIENTS if nutrient in entry.figures}
        return Food(f"{name} (the cookbook's own figures)", None, figures, portions, food.role if food else "")
    return food and replace(food, portions=portions)


def _chosen(foods: list[Food], text: str) -> Food:
    if len(foods) == 1:
        return foods[0]
    words = word_set(_AFTERTHOUGHT.sub("", text))
    words |= {_SYNONYMS[word] for word in words if word in _SYNONYMS}
    return next((food for food in foods if any(needed <= words for needed in food.when)), foods[-1])
