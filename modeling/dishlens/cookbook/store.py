"""The index on disk: `index.json`, `recipes.parquet` and `vectors.safetensors`. docs/cookbooks.md has the format."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from ..ingredients.words import phrase
from ..runtime.keys import file_digest
from . import layout
from .recipe import Recipe

FORMAT_VERSION = 2
MANIFEST, RECIPES, VECTORS = FILES = layout.FILES
ROW_GROUP = 128  # Small, since a card reads one recipe at a time.

_LISTS = ("ingredients", "instructions", "other_names", "ingredient_groups", "instruction_groups", "notes")
_MAPPINGS = ("nutrition", "times")  # Stored as JSON.
_TYPES = {**dict.fromkeys(_LISTS, pa.list_(pa.string())), "photo": pa.binary()}
SCHEMA = pa.schema([(field.name, _TYPES.get(field.name, pa.string())) for field in fields(Recipe)])


def checksums(folder: Path) -> dict[str, str]:
    """What ties the files to one manifest. The recipes' pages carry their own, so only that file's end is read."""
    with (folder / RECIPES).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 65_536))
        return {RECIPES: xxhash.xxh3_128_hexdigest(file.read()), VECTORS: file_digest(folder / VECTORS)}


def storable(recipe: Recipe) -> Recipe:
    """With "?" for half an emoji, which no UTF-8 file can hold."""
    changed = {}
    for name in SCHEMA.names:
        value = getattr(recipe, name)
        if (
            value
            and name != "photo"
            and not "".join([*value, *value.values()] if name in _MAPPINGS else value).isascii()
        ):
            changed[name] = _encodable(value)
    return replace(recipe, **changed) if changed else recipe


def _encodable(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return dict(map(_encodable, value.items())) if isinstance(value, dict) else tuple(map(_encodable, value))


def recipe_text(recipe: Recipe) -> str:
    """What the text tower reads. Ingredients reach the match apart, which is both faster and more accurate."""
    return " ".join(", ".join([recipe.title, *recipe.other_names]).split())


def name_key(name: str) -> int:
    """The same number for two spellings of a title that differ only in case, accents, plurals or punctuation."""
    return text_key(" ".join([*(word for word in phrase(name) if word[0].isalpha()), *re.findall(r"\d+", name)]))


def text_key(text: str) -> int:
    return bytes_key(text.encode(errors="replace"))


def bytes_key(data: bytes) -> int:
    return xxhash.xxh3_64_intdigest(data) >> 1


def to_table(recipes: Iterable[Recipe]) -> pa.Table:
    recipes = list(recipes)
    columns = {name: [getattr(recipe, name) for recipe in recipes] for name in SCHEMA.names}
    for name in _MAPPINGS:
        columns[name] = [json.dumps(mapping, ensure_ascii=False) if mapping else None for mapping in columns[name]]
    return pa.table(columns, schema=SCHEMA)


def from_row(row: dict[str, Any]) -> Recipe:
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in row.items()}
    return Recipe(**values | {name: json.loads(row[name] or "{}") for name in _MAPPINGS})  # type: ignore[arg-type]


def migrated(table: pa.Table, rows: int, columns: Sequence[str] | None) -> pa.Table:
    """The `columns` (by default all) of a table that was read. Those that format 1 lacks are empty."""
    names = columns or SCHEMA.names
    if set(names) <= set(table.column_names):
        return table

    def empty(name: str) -> pa.Array:
        return pa.array([[] if name in _LISTS else None] * rows, SCHEMA.field(name).type)

    return pa.table({name: table[name] if name in table.column_names else empty(name) for name in names})


def open_writer(folder: Path) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        folder / RECIPES,
        SCHEMA,
        compression="zstd",
        write_statistics=False,
        use_dictionary=False,
        write_page_checksum=True,
    )
