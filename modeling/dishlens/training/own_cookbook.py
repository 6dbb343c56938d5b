"""The cookbook that is saved beside a trained checkpoint: the user's recipes, joined to those that the model had."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
import torch

from ..cookbook import store
from ..cookbook.book import Cookbook
from ..cookbook.build import build_index
from ..cookbook.entries import Entry
from ..cookbook.indexing import Item, join, read_entries
from ..cookbook.joining import is_own, is_starter, model_cookbook, own_part, saved_cookbook, starter_folder
from ..cookbook.layout import is_index
from ..cookbook.readers import Skipped
from ..cookbook.readers.omissions import Omissions
from ..cookbook.recipe import Recipe
from ..data.examples import Examples
from ..errors import DishLensError
from ..model.spec import HeadSpec
from ..runtime.checkpoint import COOKBOOK, Checkpoint
from ..runtime.tower import Runtime
from .settings import Settings
from .start import Origin
from .targets import Split

log = logging.getLogger(__name__)


@dataclass
class Given:
    """What the `--cookbook` options name. `with_starter` is None unless one of them is `starter` or `own`."""

    parts: list[Cookbook | list[Item]]
    with_starter: bool | None

    @classmethod
    def open(cls, sources: Sequence[str]) -> Self:
        names = [one for one in sources if (is_starter(one) or is_own(one)) and not Path(one).exists()]
        parts = [_open(source) for source in sources if source not in names]
        return cls(parts, any(map(is_starter, names)) if names else None)

    def recipes(self) -> Iterator[Recipe]:
        """The user's own among them."""
        for part in self.parts:
            if isinstance(part, Cookbook):
                yield from compress(part, part.own_rows)
            else:
                yield from (item.recipe for item in part if isinstance(item, Entry))


def _open(source: str) -> Cookbook | list[Item]:
    """An index here or on the Hub, or recipes in any format that `index` reads."""
    if is_index(source) or not Path(source).expanduser().exists():
        return Cookbook.load(source)
    omissions = Omissions()
    found = list(read_entries(source, {}, False, omissions))
    skipped = [f"Skipped {item.where}: {item.reason}" for item in found if isinstance(item, Skipped)]
    for line in (*skipped, *omissions.lines()):
        log.warning("%s", line)
    if not any(isinstance(item, Entry) for item in found):
        raise DishLensError(f"expected recipes in {source}, found none")
    return found


@dataclass
class CookbookPlan:
    """`earlier` is the starting model's cookbook. `base_is_starter` puts the starter in its place."""

    given: Given
    earlier: Cookbook | None
    base_is_starter: bool

    @classmethod
    def of(cls, given: Given, origin: Origin, settings: Settings, splits: Sequence[Examples]) -> Self:
        folder = None if settings.from_backbone else saved_cookbook(origin.folder)
        earlier = Cookbook(folder) if folder else None
        data_has_recipes = any(split.recipe(at) for split in splits for at in range(len(split)))
        is_new = data_has_recipes or bool(given.parts)
        if given.with_starter is False and not is_new and not (earlier and earlier.own_rows.any()):
            raise DishLensError("--cookbook own needs recipes of yours: in the data, the model, or another --cookbook")
        # A model that is built from a backbone on photos with recipes has had no cookbook before theirs.
        starts_bare = (settings.backbone or settings.from_backbone) and not settings.keep_dishes and data_has_recipes
        return cls(given, earlier, is_new and not earlier and not starts_bare and given.with_starter is None)

    def save(self, checkpoint: Checkpoint, splits: Sequence[Split], runtime: Runtime) -> Cookbook:
        """Write into the saved `checkpoint`, unless the starter alone is to serve. Returns the cookbook it will use."""
        assert checkpoint.folder is not None
        folder, starter = checkpoint.folder / COOKBOOK, Cookbook(starter_folder(checkpoint))
        base = starter if self.base_is_starter else self.earlier
        if base and self.given.with_starter is False:
            base = own_part(base, checkpoint, runtime)
        _save_training_recipes(splits, folder, base, checkpoint, runtime)
        parts = [*self.given.parts, *([starter] if self.given.with_starter else [])]
        if parts or (base and not folder.exists()):
            join(parts, folder, checkpoint, runtime, base=base)
        return Cookbook(model_cookbook(checkpoint))

    def close(self) -> None:
        """They may lie in the folder that the run replaces."""
        for part in (self.earlier, *self.given.parts):
            if isinstance(part, Cookbook):
                part.close()


def _save_training_recipes(
    splits: Sequence[Split], folder: Path, base: Cookbook | None, checkpoint: Checkpoint, runtime: Runtime
) -> None:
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
        vectors, about = torch.stack([split.features[at] for split, at, _ in first.values()]), {"from_training": True}
        build_index(recipes(), folder, checkpoint, runtime, base=base, about=about, photo_vectors=vectors)


def without_recipe(spec: HeadSpec, book: Cookbook) -> list[str]:
    """The dishes that were taught by photos, and that no recipe is named after. A plain food needs none."""
    dishes = [dish for dish in spec.taught if dish not in spec.single_ingredient]
    names = [(dish, name) for dish in dishes for name in (dish, *spec.other_names.get(dish, ()))]
    found = np.isin([store.name_key(name) for _, name in names], book.tensors["name_keys"].numpy())
    with_recipe = {dish for dish, _ in compress(names, found)}
    return [dish for dish in dishes if dish not in with_recipe]
