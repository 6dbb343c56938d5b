"""Tandoor's default export: a ZIP of ZIPs, each with a recipe.json and an image."""

import re
from collections.abc import Iterator
from typing import Any

from dishlens.cookbook.readers.facts import times_in
from dishlens.cookbook.readers.fields import Skipped, labelled, make_recipe
from dishlens.cookbook.readers.files import SourceFile
from dishlens.cookbook.readers.lines import Line, lines_of, nested
from dishlens.cookbook.readers.photos import find_photo
from dishlens.cookbook.readers.values import as_amount, as_items, as_text, ingredient_line, join_words
from dishlens.cookbook.recipe import Recipe

_NUTRIENTS = {"calories": "calories", "carbohydrates": "carbohydrate", "fats": "fat", "proteins": "protein"}
_TEMPLATE = re.compile(r"\{\{ *(?:ingredients\[(\d{1,4})](?:\.(\w+))?|scale\( *([\d.]+) *\)) *}}|\{#[^#]*#}")


def is_tandoor(record: dict[str, Any]) -> bool:
    return "ingredients" not in record and (
        ("working_time" in record and "steps" in record)
        or any("instruction" in step and "ingredients" in step for step in _objects(record.get("steps")))
    )


def read_tandoor(record: dict[str, Any], file: SourceFile, where: str, alone: bool) -> Iterator[Recipe | Skipped]:
    steps = list(_steps(record, ""))
    nutrition = next(iter(_objects(record.get("nutrition"))), {})
    yield make_recipe(
        where,
        id=record.get("id") or (file.own_name if alone else None),
        title=record.get("name"),
        ingredients=[_ingredients(step, group) for step, group in steps],
        instructions=[lines_of(_instruction(step), group) for step, group in steps],
        description=record.get("description"),
        servings=join_words(record.get("servings"), record.get("servings_text")),
        url=record.get("source_url"),
        nutrition={name: as_amount(nutrition.get(key) or 0) for key, name in _NUTRIENTS.items()},
        times=times_in(record, "min"),
        notes=labelled({"keywords": as_text(record.get("keywords"))}),
        **find_photo(file, [record.get("image")], ["image", file.stem] if alone else []),
    )


def _steps(record: dict[str, Any], group: str) -> Iterator[tuple[dict[str, Any], str]]:
    """Each step with its group's name. A step can be a whole other recipe."""
    for step in _objects(record.get("steps")):
        for inner in _objects(step.get("step_recipe_data")):
            yield from _steps(inner, nested(group, as_text(inner.get("name"))))
        yield step, nested(group, as_text(step.get("name")))


def _ingredients(step: dict[str, Any], group: str) -> Iterator[Line]:
    header = None
    for item in _objects(step.get("ingredients")):
        if item.get("is_header"):
            header = as_text(item.get("note")) or as_text(item.get("food"))
        else:
            line = ingredient_line(*_parts(item).values()) or item.get("original_text")
            yield from lines_of(line, nested(group, header))


def _parts(item: dict[str, Any]) -> dict[str, Any]:
    amount, unit = (None, None) if item.get("no_amount") else (as_amount(item.get("amount") or 0), item.get("unit"))
    return {"amount": amount, "unit": unit, "food": item.get("food"), "note": item.get("note")}


def _instruction(step: dict[str, Any]) -> str:
    """With its templates, such as {{ ingredients[0].food }}, filled in. They are never run."""
    items = _objects(step.get("ingredients"))

    def filled(found: re.Match[str]) -> str:
        place, part, scaled = found.groups()
        if place is None or int(place) >= len(items):
            return scaled or ""
        parts = _parts(items[int(place)])
        names = [part.removeprefix("numeric_")] if part else ["amount", "unit", "food"]
        return join_words(*map(parts.get, names))

    return _TEMPLATE.sub(filled, as_text(step.get("instruction")) or "")


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in as_items(value) if isinstance(item, dict)]
