"""Whether a cookbook's vectors suit a model, and which built-in model they suit."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import DishLensError
from ..runtime.backbone import read_json
from ..runtime.checkpoint import BUILT_IN, BUILT_IN_MODELS, BUILT_IN_SMALL, Checkpoint
from .book import Cookbook, index_command
from .joining import Source, as_sources
from .layout import is_index

log = logging.getLogger(__name__)


def check_fit(book: Cookbook, checkpoint: Checkpoint) -> None:
    stale = []
    if checkpoint.text and book.manifest["text_key"] != checkpoint.text.key:
        stale.append("its recipes were embedded by another text tower, or by none")
    if len(book.photo_rows) and book.manifest["backbone_key"] != checkpoint.backbone.key:
        stale.append("its photos were embedded by another backbone")
    if stale:
        command = _rebuild_command(book, checkpoint.source)
        raise DishLensError(f"the cookbook does not fit this model: {' and '.join(stale)}. To rebuild it: {command}")


def model_for(cookbook: Source | Sequence[Source] | None, **hub: Any) -> str:
    """The built-in model to use where none is named: the small one for an index that was made with it."""
    sources = as_sources(cookbook)
    if len(sources) != 1 or not (is_index(sources[0]) or "/" in str(sources[0])):  # Such as "starter".
        return BUILT_IN
    book = Cookbook.load(sources[0], **hub)
    if book.manifest["text_key"] != read_json(BUILT_IN_MODELS / BUILT_IN_SMALL / "config.json")["text_tower"]["key"]:
        return BUILT_IN
    log.info(
        "Using built-in-small, which this cookbook was indexed for. For the default: %s", _rebuild_command(book, None)
    )
    return BUILT_IN_SMALL


def _rebuild_command(book: Cookbook, model: str | None) -> str:
    return index_command(book.source, f"{Path(book.source).absolute().name}-rebuilt", model)
