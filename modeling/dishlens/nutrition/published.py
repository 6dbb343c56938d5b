"""What a recipe itself says: its servings, and its own figures."""

import re
from collections.abc import Mapping
from dataclasses import replace

from .amounts import INCHES, measures
from .results import Serving

_PEOPLE_AFTER = re.compile(r" ?(?:serving|portion|people|person|porcion|porzion|parts?\b|[人份])", re.IGNORECASE).match
_PEOPLE_BEFORE = re.compile(r"(?:serves|servings?|feeds|for|für|pour|para)\W*(?:about )?$", re.IGNORECASE).search
_LONGEST_SERVINGS = 200
_FEWEST_PIECES = 4  # "12 muffins" are twelve servings, but "2 loaves" are not two.
_NAMES = {
    "kcal": "(?:total )?(?:calories?|kcal|energy|kalorien|energie|热量|能量)",
    "protein_g": "proteins?|eiweiß|蛋白质",
    "fat_g": "(?:total )?fats?|fett|脂肪",
    "carbohydrate_g": "(?:total )?carb(?:ohydrate)?s?|kohlenhydrate|碳水化合物",
    "fiber_g": "(?:dietary )?fib(?:er|re)s?|ballaststoffe|膳食纤维",
    "sugar_g": "(?:total )?sugars?|zucker|糖",
    "sodium_mg": "sodium|natrium|钠",
    "salt_g": "salt|salz",
}
_KEY_SUFFIX = r"(?: per serving)?(?: \(?(?P<unit>g|mg|kcal|kj)\)?)?(?: per serving)?(?: \(\d\))?"
_NOT_A_SERVING = re.compile(r"(?:per|pro|/|每) ?100 ?(?:g|ml|克)|(?:whole|entire|per) recipe", re.IGNORECASE).search
_KJ_A_KCAL = 4.184
_SODIUM_MG_A_GRAM_OF_SALT = 400


def servings_of(text: str | None) -> float | None:
    """The number of servings in a text such as "Serves 4-6", or None for "1 loaf" and "2 cups"."""
    if not text or len(text) > _LONGEST_SERVINGS:
        return None
    found = [one for one in measures(text) if one.value > 0 and not one.is_exact and one.unit not in INCHES]
    for one in found:
        if _PEOPLE_AFTER(text, one.end) or (_PEOPLE_BEFORE(text[: one.start]) and not text[one.end :][:1].isalpha()):
            return one.value
    for one in found:
        if one.value >= _FEWEST_PIECES or (one.unit is None and not text[one.end :].strip(" .")):
            return one.value
    return None


def published(facts: Mapping[str, str]) -> Serving | None:
    """A recipe's own figures, if they give the calories of a serving."""
    if _NOT_A_SERVING(f"{facts.get('notes', '')} per {facts.get('serving size', '')}"):
        return None
    figures: dict[str, float] = {}
    for key, text in facts.items():
        for name, pattern in _NAMES.items():
            named = re.fullmatch(f"(?:{pattern}){_KEY_SUFFIX}", key.replace("_", " "), re.IGNORECASE)
            if named and not _NOT_A_SERVING(text) and (value := _figure(name, text, named["unit"])) is not None:
                figures.setdefault(name, value)
    if (salt := figures.pop("salt_g", None)) is not None:
        figures.setdefault("sodium_mg", salt * _SODIUM_MG_A_GRAM_OF_SALT)
    return replace(Serving.rounded(figures), source="recipe") if figures.get("kcal") else None


def _figure(name: str, text: str, unit: str | None) -> float | None:
    found = measures(text)
    if not found:
        return None
    if name == "kcal":
        is_kj = [(text[one.end : one.end + 2].strip() or unit or "").lower() in ("kj", "千焦") for one in found]
        return found[is_kj.index(False)].value if False in is_kj else found[0].value / _KJ_A_KCAL
    wanted = name.rpartition("_")[2]
    given = found[0].unit or (unit or wanted).lower()
    return found[0].value * {("g", "mg"): 1000, ("mg", "g"): 0.001}.get((given, wanted), 1)
