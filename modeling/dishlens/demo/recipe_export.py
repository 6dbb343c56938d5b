"""A recipe to take away: as plain text, and as schema.org JSON-LD."""

import json
import re
from collections.abc import Sequence
from typing import Any

from ..cookbook.recipe import Recipe
from ..nutrition import Serving

# Each nutrient's name, unit and schema.org property.
NUTRIENTS = {
    "kcal": ("Calories", "kcal", "calories"),
    "protein_g": ("Protein", "g", "proteinContent"),
    "fat_g": ("Fat", "g", "fatContent"),
    "carbohydrate_g": ("Carbohydrate", "g", "carbohydrateContent"),
    "fiber_g": ("Fibre", "g", "fiberContent"),
    "sugar_g": ("Sugar", "g", "sugarContent"),
    "sodium_mg": ("Sodium", "mg", "sodiumContent"),
}
_TIMES = {"prep": "prepTime", "cook": "cookTime", "total": "totalTime"}
_DURATION = re.compile(r"(?:(\d+) ?h(?:(?:ou)?rs?)?\.?)? ?(?:(\d+) ?m(?:in(?:ute)?s?)?\.?)?", re.IGNORECASE)
_NUMBER_OR_RANGE = re.compile(r"[\d.]+(?: ?(?:[-–—~]|to|or) ?[\d.]+)?")


def yield_of(recipe: Recipe) -> str:
    """Such as "serves 4-6" or "1 loaf"."""
    servings = recipe.servings or ""
    return f"serves {servings}" if _NUMBER_OR_RANGE.fullmatch(servings) else servings


def as_text(recipe: Recipe, serving: Serving | None, caveats: Sequence[str] = ()) -> str:
    facts = [yield_of(recipe), *(f"{name}: {time}" for name, time in recipe.times.items())]
    paragraphs = [[recipe.title, recipe.description, " · ".join(filter(None, facts))]]
    for group, lines in recipe.grouped_ingredients():
        paragraphs.append([group or "Ingredients", *(f"- {line}" for line in lines)])
    for group, steps in recipe.grouped_instructions():
        paragraphs.append([group or "Method", *(f"{number}. {step}" for number, step in enumerate(steps, 1))])
    if recipe.notes:
        paragraphs.append(["Notes", *recipe.notes])
    if serving:
        figures = ", ".join(f"{NUTRIENTS[field][0].lower()} {amount}" for field, amount in _amounts(serving).items())
        paragraphs.append([f"A serving{' (estimated)' if serving.source == 'estimated' else ''}: {figures}"])
    paragraphs.append([recipe.author and f"By {recipe.author}", recipe.url, *caveats])
    return "\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs if any(lines)) + "\n"


def as_json_ld(recipe: Recipe, serving: Serving | None, caveats: Sequence[str] = ()) -> str:
    """What schema.org has no property for, such as notes, goes into the description, which every importer keeps."""
    durations = {name: _iso_duration(time) for name, time in recipe.times.items() if name in _TIMES}
    other_times = [f"{name}: {time}" for name, time in recipe.times.items() if not durations.get(name)]
    estimated = ["The nutrition is an estimate."] if serving and serving.source == "estimated" else []
    fields = {
        "@context": "https://schema.org",
        "@type": "Recipe",
        "name": recipe.title,
        "alternateName": recipe.other_names,
        "description": "\n\n".join(
            filter(None, [recipe.description, *other_times, *recipe.notes, *estimated, *caveats])
        ),
        "author": recipe.author and {"@type": "Person", "name": recipe.author},
        "url": recipe.url,
        "image": recipe.photo_url,
        "recipeCuisine": recipe.cuisine,
        "recipeYield": recipe.servings,
        **{_TIMES[name]: duration for name, duration in durations.items()},
        "recipeIngredient": [
            line
            for group, lines in recipe.grouped_ingredients()
            for line in ([f"{group}:", *lines] if group else lines)
        ],
        "recipeInstructions": [item for group in recipe.grouped_instructions() for item in _steps(*group)],
        "nutrition": serving and _nutrition(serving),
    }
    text = json.dumps({name: value for name, value in fields.items() if value}, ensure_ascii=False, indent=2)
    return text.replace("<", "\\u003c") + "\n"  # Importers paste it into a script element.


def _steps(group: str, texts: list[str]) -> list[dict[str, Any]]:
    steps = [{"@type": "HowToStep", "text": text} for text in texts]
    return [{"@type": "HowToSection", "name": group, "itemListElement": steps}] if group else steps


def _nutrition(serving: Serving) -> dict[str, str]:
    amounts = {NUTRIENTS[field][2]: amount for field, amount in _amounts(serving).items()}
    return {"@type": "NutritionInformation", **amounts}


def _amounts(serving: Serving) -> dict[str, str]:
    known = (field for field in NUTRIENTS if getattr(serving, field) is not None)
    return {field: f"{getattr(serving, field):g} {NUTRIENTS[field][1]}" for field in known}


def _iso_duration(time: str) -> str | None:
    found = _DURATION.fullmatch(time)
    return f"PT{int(found[1] or 0)}H{int(found[2] or 0)}M" if found and any(found.groups()) else None
