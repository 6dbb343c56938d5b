"""The food list in `assets/foods/`. It is model-written, and its recipes are not kitchen-tested."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

from .cookbook.recipe import Recipe
from .storage import ASSETS

FOOD_FILES = ASSETS / "foods"


@dataclass(frozen=True)
class Food:
    """A prepared dish has a `recipe`, and a plain food an `ingredient`. `commonness` runs from 0 to 3."""

    name: str
    other_names: tuple[str, ...] = ()
    looks: str | None = None
    family: str | None = None
    commonness: int = 0
    recipe: Recipe | None = None
    ingredient: str | None = None


@cache
def food_list() -> dict[str, Food]:
    foods = {}
    for path in sorted(FOOD_FILES.glob("*.toml")):
        page = tomllib.loads(path.read_text(encoding="utf-8"))
        for entry in page["food"]:
            foods[entry["name"]] = Food(
                name=entry["name"],
                other_names=tuple(entry["other_names"]),
                looks=entry["looks"],
                family=entry.get("family"),
                commonness=entry["commonness"],
                recipe=_recipe(entry, entry.get("cuisine", page.get("cuisine"))) if "steps" in entry else None,
                ingredient=entry.get("ingredient"),
            )
    return foods


def starter_recipes() -> list[Recipe]:
    return [food.recipe for food in food_list().values() if food.recipe]


def _recipe(entry: dict[str, Any], cuisine: str | None) -> Recipe:
    label = [entry["name"]] if entry["name"] != entry["title"].lower() else []
    return Recipe(
        id="-".join("".join(c if c.isalnum() else " " for c in entry["name"]).split()),
        title=entry["title"],
        ingredients=tuple(entry["ingredients"]),
        instructions=tuple(entry["steps"]),
        other_names=tuple(dict.fromkeys([*entry["other_names"], *label])),
        description=entry["looks"],
        cuisine=cuisine,
        servings=str(entry["servings"]),
    )
