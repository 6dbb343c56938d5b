"""Which column of a recipe table holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dishlens.cookbook.readers.facts import time_name
from dishlens.errors import DishLensError
from dishlens.tables import USUAL_COLUMNS, pick_columns

COLUMNS: Mapping[str, Sequence[str]] = {
    **USUAL_COLUMNS,
    "instructions": (*USUAL_COLUMNS["instructions"], "step"),
    "image": (*USUAL_COLUMNS["image"], "images", "photos"),
    "photo_url": ("photo_url", "image_url", "picture_url", "picture_link", "img_src", "thumbnail"),
    "quantities": ("recipe_ingredient_quantities", "ingredient_quantities", "quantities", "quantity", "qty", "amount"),
    "units": ("units", "unit"),
    "group": ("ingredient_group", "component", "part"),
    "other_names": ("other_names", "alternate_name", "aliases"),
    "description": ("description", "summary", "desc"),
    "servings": ("servings", "recipe_servings", "serves", "portions", "yield", "yields", "recipe_yield"),
    "nutrition": ("nutrition", "nutrients", "nutritional_info"),
    "notes": ("notes", "note", "tips", "remarks"),
}
_NUTRIENTS = {
    name: (name, f"{name}_content")
    for name in (
        "calories",
        "fat",
        "saturated_fat",
        "cholesterol",
        "sodium",
        "carbohydrate",
        "fiber",
        "sugar",
        "protein",
    )
}
KNOWN = [name for names in COLUMNS.values() for name in names]

_WORDS = {
    "ingredients": "ingredients?",
    "instructions": "instructions?|directions?|steps?|method",
    "quantities": "quantity|qty|amount|measure",
    "units": "unit",
}
# "ingredient_2", "strMeasure2" and "ingredient_2_amount".
_NUMBERED = {
    field: re.compile(rf"(?:str)?(?:{words})_?(\d+)|ingredient_?(\d+)_(?:{words}{'|name' * (field == 'ingredients')})")
    for field, words in _WORDS.items()
}
_OF_A_PART = re.compile(
    r"(?:(?P<before>\w+)_)?(?:(?P<ingredients>ingredients)|instructions|directions|steps|method)(?:_(?P<after>\w+))?"
)
# With these, such a column counts or repeats the ingredients, and is no part of the dish.
_NOT_A_PART = re.compile(r"n|no|num\w*|count|total|ids?|raw|clean\w*|pars\w*|normal\w*|token\w*|cooking|[a-z]{2}")


@dataclass(frozen=True)
class Layout:
    """Each of these maps to columns."""

    fields: dict[str, str]
    nutrients: dict[str, str]
    times: list[str]
    numbered: dict[str, dict[int, str]]  # By field and number, where each line has a column of its own.
    parts: dict[str, dict[str, str]]  # By field and group, as for "sauce_ingredients".
    unused: list[str]

    def check(self, found: Sequence[str]) -> None:
        given = {*self.fields, *self.numbered, *self.parts}
        for needed in (["title"], ["ingredients", "instructions"]):
            if given.isdisjoint(needed):
                raise DishLensError(
                    f"expected a column for the {' or '.join(needed)}, found the columns {', '.join(found[:30])}; "
                    f"name it with --column {needed[0]}=NAME"
                )


def find_layout(found: Sequence[str], overrides: Mapping[str, str]) -> Layout:
    fields = pick_columns(found, COLUMNS, overrides)
    if "ner" in found and found[0] in ("column_1", "unnamed_0") and "id" not in overrides:
        fields.setdefault("id", found[0])  # RecipeNLG leaves its id column unnamed.
    layout = Layout(fields, pick_columns(found, _NUTRIENTS, {}), [], {}, {}, [])
    off = {field for field, column in overrides.items() if not column}
    for column in dict.fromkeys(found):
        if column not in (*fields.values(), *layout.nutrients.values()):
            _place(column, layout, off)
    return layout


def _place(column: str, layout: Layout, off: set[str]) -> None:
    for field, pattern in _NUMBERED.items():
        if field not in off and (numbered := pattern.fullmatch(column)):
            number = int(numbered[1] or numbered[2])
            if layout.numbered.setdefault(field, {}).setdefault(number, column) == column:
                return
    part = _OF_A_PART.fullmatch(column)
    name = "_".join(filter(None, part.group("before", "after"))) if part else ""
    field = "ingredients" if part and part["ingredients"] else "instructions"
    if name and field not in off and not any(map(_NOT_A_PART.fullmatch, name.split("_"))):
        layout.parts.setdefault(field, {})[name.replace("_", " ").capitalize()] = column
    else:
        (layout.times if time_name(column) else layout.unused).append(column)
