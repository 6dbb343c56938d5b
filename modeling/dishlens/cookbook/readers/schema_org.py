"""schema.org Recipe objects, as sites publish them and Nextcloud Cookbook stores them."""

import html
import re
from collections.abc import Iterator
from typing import Any

from dishlens.cookbook.readers.facts import times_in
from dishlens.cookbook.readers.fields import Skipped, labelled, make_recipe
from dishlens.cookbook.readers.files import SourceFile
from dishlens.cookbook.readers.lines import lines_of
from dishlens.cookbook.readers.photos import find_photo
from dishlens.cookbook.readers.values import as_items, first_of, web_address
from dishlens.cookbook.recipe import Recipe

_RECIPE_TYPE = re.compile(r"\s*(https?://schema\.org/|schema:)?Recipe\s*", re.IGNORECASE)
# html.unescape alone would also rewrite the "&copy=1" of an address.
_ENTITY = re.compile(r"&(?:amp;)*#?\w+;")
_LABELLED = {
    "category": "recipeCategory",
    "keywords": "keywords",
    "cooking method": "cookingMethod",
    "diet": "suitableForDiet",
    "tools": "tool",
    "supplies": "supply",
}


def is_json_ld(record: dict[str, Any]) -> bool:
    return "@type" in record or "@graph" in record or "@context" in record


def read_json_ld(record: dict[str, Any], file: SourceFile, where: str, alone: bool) -> Iterator[Recipe | Skipped]:
    """`alone` says that the file holds no other document."""
    recipes = recipes_in(record)
    alone = alone and len(recipes) == 1
    for fields in recipes:
        usual = [file.stem, *([] if file.own_name else ["full"])] if alone else []
        photo = find_photo(file, fields.pop("images"), usual)
        fields["id"] = fields["id"] or (file.own_name if alone else None)
        yield make_recipe(where, **fields, **photo)


def recipes_in(document: Any) -> list[dict[str, Any]]:
    """Every Recipe in a document, however deep, as the arguments of `make_recipe` and its `images`."""
    nodes = list(_objects(_decoded(document)))
    by_id = {node["@id"]: node for node in nodes if isinstance(node.get("@id"), str) and len(node) > 1}
    recipes = [node for node in nodes if any(_RECIPE_TYPE.fullmatch(str(t)) for t in as_items(node.get("@type")))]
    return [_fields(node, by_id) for node in recipes]


def _fields(node: dict[str, Any], by_id: dict[str, Any]) -> dict[str, Any]:
    def values(*keys: str) -> list[Any]:
        found = _resolved(first_of(node, *keys) or [], by_id, {str(node.get("@id"))})
        return found if isinstance(found, list) else [found]

    def first(key: str, *inner: str) -> object:
        return next((_pick(value, *inner) for value in values(key)), None)

    return {
        "id": first("identifier", "value") or node.get("id") or web_address(node.get("@id")),
        "title": first("name") or first("headline"),
        "ingredients": values("recipeIngredient", "recipeIngredients", "ingredients"),
        "instructions": values("recipeInstructions", "step"),
        "other_names": values("alternateName"),
        "description": first("description"),
        "cuisine": values("recipeCuisine"),
        # Sites give ["4", "4 bowls"]; the longer says more.
        "servings": max((line.text for line in lines_of(values("recipeYield", "yield"))), key=len, default=None),
        "author": values("author", "creator"),
        "url": first("url") or first("mainEntityOfPage", "url", "@id") or web_address(node.get("@id")),
        "nutrition": next(iter(values("nutrition")), None),
        "times": times_in(node),
        "notes": [values("notes", "recipeNotes"), labelled({name: values(key) for name, key in _LABELLED.items()})],
        "images": [_pick(image, "contentUrl", "url") for image in values("image", "thumbnailUrl")],
    }


def _resolved(value: Any, by_id: dict[str, Any], seen: set[str]) -> Any:
    """With each {"@id": ...} replaced by the object that it refers to, once, since references can loop."""
    if isinstance(value, list):
        return [_resolved(item, by_id, seen) for item in value]
    if not isinstance(value, dict):
        return value
    if (key := str(value.get("@id"))) in by_id and key not in seen:
        seen.add(key)
        value = by_id[key] | value
    return {
        name: _resolved(inner, by_id, seen) if name in ("itemListElement", "item") else inner
        for name, inner in value.items()
    }


def _pick(value: Any, *keys: str) -> object:
    return first_of(value, *keys) if isinstance(value, dict) else value


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _objects(inner)


def _decoded(value: Any) -> Any:
    """Decode HTML entities, and reduce {"@value": ..., "@language": ...} to its text."""
    if isinstance(value, str):
        return _ENTITY.sub(lambda entity: html.unescape(html.unescape(entity[0])), value)
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if isinstance(value, dict):
        return _decoded(value["@value"]) if "@value" in value else {key: _decoded(item) for key, item in value.items()}
    return value
