"""Paprika's export: a .paprikarecipes ZIP of .paprikarecipe files, each gzipped JSON with its photo inside."""

import gzip
import io
import json
from collections.abc import Iterator
from typing import Any

from dishlens.cookbook.readers.archive import Archive
from dishlens.cookbook.readers.facts import times_in
from dishlens.cookbook.readers.fields import Skipped, labelled, make_recipe
from dishlens.cookbook.readers.files import MAX_DOCUMENT_BYTES, SourceFile
from dishlens.cookbook.readers.photos import find_photo
from dishlens.cookbook.readers.values import as_items, web_address
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError


def read_paprika_file(file: SourceFile) -> Iterator[Recipe | Skipped]:
    with gzip.open(io.BytesIO(file.read())) as stream:
        data = stream.read(MAX_DOCUMENT_BYTES + 1)
    if isinstance(file.tree, Archive):
        file.tree.allowance.spend(size=len(data))
    if len(data) > MAX_DOCUMENT_BYTES:
        raise DishLensError(f"the recipe unpacks to over {MAX_DOCUMENT_BYTES // 10**6} MB")
    record = json.loads(data)
    if not isinstance(record, dict):
        raise DishLensError(f"expected one Paprika recipe as a JSON object, found a {type(record).__name__}")
    yield from read_paprika(record, file, file.where, alone=True)


def is_paprika(record: dict[str, Any]) -> bool:
    return "directions" in record and ("photo_data" in record or ("uid" in record and "nutritional_info" in record))


def read_paprika(record: dict[str, Any], file: SourceFile, where: str, alone: bool) -> Iterator[Recipe | Skipped]:
    # "photo_data" is the recipe's main photo; "photos" are the further ones of Paprika 3.
    further = [photo.get("data") for photo in as_items(record.get("photos")) if isinstance(photo, dict)]
    embedded = [f"data:;base64,{data}" for data in (record.get("photo_data"), *further) if data]
    yield make_recipe(
        where,
        id=record.get("uid") or (file.own_name if alone else None),
        title=record.get("name"),
        ingredients=as_items(record.get("ingredients")),
        instructions=as_items(record.get("directions")),
        description=record.get("description"),
        servings=record.get("servings"),
        author=record.get("source"),
        url=record.get("source_url"),
        nutrition=record.get("nutritional_info"),
        times=times_in(record),
        notes=[record.get("notes"), labelled({key: record.get(key) for key in ("categories", "difficulty")})],
        **find_photo(file, [*embedded, web_address(record.get("image_url"))]),
    )
