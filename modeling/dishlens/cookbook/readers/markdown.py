"""Recipes written in Markdown or plain text."""

import re
from collections.abc import Iterator
from typing import Any

from dishlens.cookbook.readers.blocks import LABEL_LEVEL, Block, read_blocks
from dishlens.cookbook.readers.components import Written, read_written
from dishlens.cookbook.readers.cooklang import parse_cooklang
from dishlens.cookbook.readers.fields import Skipped, make_recipe
from dishlens.cookbook.readers.files import SourceFile
from dishlens.cookbook.readers.front_matter import metadata_fields, metadata_photos, split_front_matter, with_metadata
from dishlens.cookbook.readers.lines import has_amount, lines_of
from dishlens.cookbook.readers.outline import read_outline
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError

_COOKLANG = re.compile(r"(?<!\w)@[^\W\d][^@{}\n]{0,60}\{[^{}\n]*}")
_MAX_TITLE = 100


def read_document(file: SourceFile) -> Iterator[Recipe | Skipped]:
    """Markdown, plain text or Cooklang, whose recipes may be made from each other."""
    return read_written(file, _parse)


def _parse(file: SourceFile) -> list[Written]:
    metadata, body = split_front_matter(file.text())
    if file.name.lower().endswith((".cook", ".cook.md")):
        return [parse_cooklang(file, metadata, body)]
    blocks = read_blocks(body)
    if _COOKLANG.search(body) and not any(block.lists_ingredients for block in blocks):
        return [parse_cooklang(file, metadata, body)]
    if file.suffix == ".txt":
        _mark_title(blocks)
    titles = [block.level for block in blocks if 0 < block.level < LABEL_LEVEL and not block.heading.section]
    top = 1 if metadata.get("title") else min(titles, default=None)
    chapters: list[list[Block]] = [[]]
    for block in blocks:
        if block.level == top and not block.heading.section:
            chapters.append([])
        chapters[-1].append(block)
    listing = [any(block.lists_ingredients for block in chapter) for chapter in chapters]
    if sum(listing) < 2 or listing[0]:
        return [_recipe(blocks, metadata, file, alone=True)]
    recipes: list[list[Block]] = [chapters[0]]
    for chapter, lists in zip(chapters[1:], listing[1:], strict=True):
        if lists or any(block.heading.section == "instructions" for block in chapter):
            recipes.append([])
        recipes[-1] += chapter
    if any(block.lines and not block.level for block in recipes.pop(0)):
        file.tree.omissions.introductions.add(file.where)
    shared = {key: value for key, value in metadata.items() if key in ("author", "cuisine")}
    return [_recipe(chapter, shared, file, alone=False) for chapter in recipes]


def _mark_title(blocks: list[Block]) -> None:
    """Plain text's title is its first line."""
    if blocks and blocks[0].kind == "paragraph":
        line = blocks[0].lines[0]
        if len(line) <= _MAX_TITLE and not line.endswith(".") and not (has_amount(line) and blocks[0].lines[1:]):
            blocks[:1] = [Block("heading", [line], 1), Block("paragraph", blocks[0].lines[1:])]


def _recipe(blocks: list[Block], metadata: dict[str, Any], file: SourceFile, alone: bool) -> Written:
    given = metadata_fields(metadata)
    heading = _title(blocks, alone)
    components = [line.text for line in lines_of(metadata.get("components"))]
    rest = [block for block in blocks if block is not heading]
    outline = read_outline(rest, "ingredients" in given or bool(components), "instructions" in given)
    if not outline.is_recipe:
        raise DishLensError(
            'found no ingredients: expected a heading such as "Ingredients" or "食材", or a list with amounts'
        )
    title = heading.lines[0] if heading else None
    fields = with_metadata({"id": file.own_name if alone else None, "title": title, **outline.fields}, given)
    fields["title"] = fields["title"] or file.own_name
    fields["ingredients"] = [fields["ingredients"], components]
    images = [*metadata_photos(metadata), *(block.lines[0] for block in blocks if block.kind == "image")]
    return Written(make_recipe(file.where, **fields), images, [file.stem] if alone else [], outline.links, components)


def _title(blocks: list[Block], alone: bool) -> Block | None:
    """The first heading, if it is of the first level, or above all the others."""
    headings = [block for block in blocks if 0 < block.level < LABEL_LEVEL]
    if not headings or headings[0].heading.section:
        return None
    first, *others = headings
    is_top = first.level == 1 or not alone or all(other.level > first.level for other in others)
    before = next(blocks[:at] for at, block in enumerate(blocks) if block is first)
    return first if is_top and not any(block.lists_ingredients for block in before) else None
