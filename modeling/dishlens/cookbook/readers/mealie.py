"""Mealie's recipe JSON: snake_case in its exports, camelCase from its API."""

from collections.abc import Callable, Iterator
from typing import Any

from dishlens.cookbook.readers.facts import times_in
from dishlens.cookbook.readers.fields import Skipped, labelled, make_recipe, with_components
from dishlens.cookbook.readers.files import SourceFile
from dishlens.cookbook.readers.lines import Line, lines_of, nested
from dishlens.cookbook.readers.photos import find_photo
from dishlens.cookbook.readers.values import as_amount, as_items, as_text, ingredient_line, join_words, web_address
from dishlens.cookbook.recipe import Recipe

_LABELLED = {"category": "recipecategory", "tags": "tags", "tools": "tools"}


def is_mealie(record: dict[str, Any]) -> bool:
    return "slug" in record and "@type" not in record and "recipeingredient" in _plain_keys(record)


def read_mealie(record: dict[str, Any], file: SourceFile, where: str, alone: bool) -> Iterator[Recipe | Skipped]:
    # Its "image" is usually a cache key. A bulk export has images/original.webp, a single one original.webp.
    usual = ["images/original", "original", file.stem] if alone else []
    yield _recipe(record, where, find_photo(file, [web_address(record.get("image"))], usual))


def _recipe(record: dict[str, Any], where: str, photo: dict[str, Any]) -> Recipe | Skipped:
    fields = _plain_keys(record)
    yields = join_words(as_amount(fields.get("recipeyieldquantity") or 0), fields.get("recipeyield"))
    items = as_items(fields.get("recipeingredient"))
    recipe = make_recipe(
        where,
        id=fields.get("slug") or fields.get("id"),
        title=fields.get("name"),
        ingredients=_in_sections(items, _ingredient),
        instructions=_in_sections(as_items(fields.get("recipeinstructions")), _step),
        description=fields.get("description"),
        servings=as_amount(fields.get("recipeservings") or 0) or yields,
        url=fields.get("orgurl"),
        nutrition=fields.get("nutrition"),
        times=times_in(record),
        notes=[fields.get("notes"), labelled({name: as_text(fields.get(key)) for name, key in _LABELLED.items()})],
        **photo,
    )
    linked = [_plain_keys(item).get("referencedrecipe") for item in items if isinstance(item, dict)]
    return with_components(recipe, [_recipe(other, where, {}) for other in linked if isinstance(other, dict)])


def _in_sections(items: list[Any], read: Callable[[dict[str, Any], str], list[Line]]) -> Iterator[Line]:
    """An item with a title starts a section."""
    section = ""
    for item in items:
        if isinstance(item, dict):
            section = as_text(item.get("title")) or section
            yield from read(_plain_keys(item), section)
        else:
            yield from lines_of(item, section)


def _step(fields: dict[str, Any], section: str) -> list[Line]:
    return lines_of(fields.get("text"), nested(section, as_text(fields.get("summary"))))


def _ingredient(fields: dict[str, Any], section: str) -> list[Line]:
    if food := fields.get("food") or fields.get("referencedrecipe"):
        line = ingredient_line(as_amount(fields.get("quantity") or 0), fields.get("unit"), food, fields.get("note"))
    else:  # An unparsed line is all in the note, beside a meaningless quantity of 1.
        line = fields.get("note") or fields.get("originaltext") or ""
    return lines_of(as_text(fields.get("display")) or line, section)


def _plain_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("_", "").lower(): value for key, value in record.items()}
