"""Cooklang (.cook), through the bindings to its official parser."""

from typing import Any

from dishlens.cookbook.readers.components import Written
from dishlens.cookbook.readers.fields import make_recipe
from dishlens.cookbook.readers.files import SourceFile
from dishlens.cookbook.readers.front_matter import metadata_fields, metadata_photos, with_metadata
from dishlens.cookbook.readers.lines import Line
from dishlens.cookbook.readers.values import ingredient_line
from dishlens.errors import DishLensError


def parse_cooklang(file: SourceFile, front_matter: dict[str, Any], body: str) -> Written:
    try:
        import cooklang
    except ImportError as error:
        raise DishLensError(
            'Cooklang files need cooklang-bindings: run `pip install ".[cooklang]"` in the dishlens folder'
        ) from error

    # The bindings drop metadata that is a list or a mapping, so they are left only the older ">> key: value" lines.
    parsed = cooklang.parse(body)
    metadata = {key.lower(): value for key, value in parsed.metadata.items()} | front_matter
    blocks = [(section.name or "", block) for section in parsed.sections for block in section.blocks]
    steps = [(group, block) for group, block in blocks if isinstance(block, cooklang.Step)]
    notes = [block.text for _, block in blocks if not isinstance(block, cooklang.Step)]
    stem = file.stem.removesuffix(".cook")
    fields: dict[str, Any] = {
        "id": file.own_name and stem,
        "description": notes.pop(0) if notes and not isinstance(blocks[0][1], cooklang.Step) else None,
        "ingredients": [
            Line(ingredient_line(item.quantity and item.quantity.text, None, item.name, item.note), group)
            for group, step in steps
            for item in step.ingredients
            if not item.name.startswith("&")  # A second mention of an ingredient that is already listed.
        ],
        # A comment leaves two spaces behind.
        "instructions": [Line(text, group) for group, step in steps if (text := " ".join(step.text.split()))],
        "notes": notes,
    }
    fields = with_metadata(fields, metadata_fields(metadata))
    fields.setdefault("title", stem)
    recipe = make_recipe(file.where, **fields)
    components = [item.recipe_reference for item in parsed.ingredients if item.recipe_reference]
    return Written(recipe, metadata_photos(metadata), [stem], components=components)
