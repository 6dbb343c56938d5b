"""The cookbook that is saved beside a trained checkpoint."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ..cookbook import store
from ..cookbook.book import Cookbook
from ..cookbook.build import build_index
from ..cookbook.indexing import is_index, join
from ..cookbook.joining import is_starter, starter_folder
from ..cookbook.readers import read_recipes
from ..cookbook.recipe import Recipe
from ..errors import DishLensError
from ..runtime.checkpoint import COOKBOOK, Checkpoint
from ..runtime.tower import Runtime
from .targets import Split

log = logging.getLogger(__name__)


def open_given(source: str) -> Cookbook | list[Recipe]:
    """A `--cookbook`: the starter, an index here or on the Hub, or recipes in any format that `index` reads."""
    if is_starter(source) and not Path(source).exists():
        return Cookbook(starter_folder())
    if is_index(source) or not Path(source).expanduser().exists():
        return Cookbook.load(source)
    found = list(read_recipes([source]))
    for skipped in (item for item in found if not isinstance(item, Recipe)):
        log.warning("Skipped %s: %s", skipped.where, skipped.reason)
    if not (recipes := [item for item in found if isinstance(item, Recipe)]):
        raise DishLensError(f"expected recipes in {source}, found none")
    return recipes


def save_cookbook(
    checkpoint: Checkpoint, given: Sequence[Cookbook | list[Recipe]], splits: list[Split], runtime: Runtime
) -> Cookbook:
    """Write the given recipes and the training data's into the saved `checkpoint`. Returns the cookbook it will use."""
    assert checkpoint.folder is not None
    folder = checkpoint.folder / COOKBOOK
    if given:
        join(given, folder, checkpoint, runtime)

    first: dict[tuple[str, tuple[str, ...]], tuple[Split, int, Recipe]] = {}
    for split in splits:
        for at in split.recipes.tolist():
            if recipe := split.examples.recipe(at):
                first.setdefault((recipe.title, recipe.ingredients), (split, at, recipe))

    def recipes() -> Iterator[Recipe]:
        for split, at, recipe in first.values():
            row = split.examples.dataset[at]
            photo = row["image"]["bytes"] or Path(row["image"]["path"]).read_bytes()
            yield replace(recipe, photo=photo, dish=row["category"])

    if first:
        vectors = torch.stack([split.features[at] for split, at, _ in first.values()])
        build_index(recipes(), folder, checkpoint, runtime, about={"from_training": True}, photo_vectors=vectors)
    return Cookbook(folder if folder.exists() else starter_folder(checkpoint))


def without_recipe(dishes: list[str], book: Cookbook) -> list[str]:
    has = np.isin([store.name_key(dish) for dish in dishes], book.tensors["name_keys"].numpy())
    return [dish for dish, found in zip(dishes, has, strict=True) if not found]
