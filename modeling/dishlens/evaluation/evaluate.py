"""`dishlens evaluate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from ..cookbook.book import Cookbook
from ..cookbook.build import build_index
from ..cookbook.search import Search
from ..data import load_photos
from ..data.examples import Examples
from ..errors import DishLensError
from ..model.answer import Prediction
from ..runtime.checkpoint import Checkpoint
from ..runtime.tower import Runtime
from . import metrics
from .items import backbone_outputs, find_items, score_items
from .scoring import Scores, score


def evaluate(
    data: Sequence[str],
    model: str | None = None,
    *,
    split: str | None = None,
    against: str | None = None,
    columns: Mapping[str, str] | None = None,
    device: str | None = None,
    fast: bool = True,
) -> dict[str, Any]:
    """A model's figures. `split` defaults to test, or to all photos where the data has no splits.

    `against` names a second model, or "built-in", for the randomisation test.
    """
    runtime, checkpoint = Runtime(device, fast), Checkpoint.load(model)
    photos = load_photos(data, columns=columns, make_validation=False, splits=[split or "test"])
    if not photos.splits and split is None:
        photos = load_photos(data, columns=columns, make_validation=False)
    if len(photos.splits) != 1:
        found = " and ".join(photos.splits) or "none"
        raise DishLensError(f"expected photos in the {split or 'test'} split, found {found}. Choose one with --split.")
    ((name, dataset),) = photos.splits.items()
    if split is None and name == "train":  # Photos that state no split are listed as that.
        name = "all"
    examples = Examples.read(dataset)
    scores = score_model(checkpoint, examples, runtime)
    result = {"split": name, **scores.figures, "unreadable": dict(photos.unreadable), "notes": photos.notes}
    if checkpoint.spec.num_categories and any(examples.column("boxes")):
        whole = load_photos(data, columns=columns, make_validation=False, splits=list(photos.splits), crop=False)
        meals = Examples.read(
            next(iter(whole.splits.values())).filter(bool, input_columns="boxes", keep_in_memory=True)
        )
        items = find_items(checkpoint, backbone_outputs(checkpoint, meals.dataset, runtime))
        result["items"] = score_items(checkpoint.spec, meals.rows, items)
    if against is not None:
        other = score_model(Checkpoint.load(against), examples, runtime)
        result["randomisation"] = compare(scores, other)
    return result


def compare(first: Scores, second: Scores) -> dict[str, dict[str, float]]:
    shared = [name for name in first.counts if name in second.counts]
    return {name: metrics.randomisation_test(first.counts[name], second.counts[name], metrics.ratio) for name in shared}


def score_model(checkpoint: Checkpoint, examples: Examples, runtime: Runtime) -> Scores:
    backbone = checkpoint.backbone
    features = examples.features(backbone.tower(runtime), backbone.pixels, checkpoint.spec.feature_size)
    scores = score(checkpoint.heads, examples, features)
    if found := retrieval(checkpoint, examples, features, runtime):
        scores.figures["retrieval"] = found
    return scores


@torch.no_grad()
def retrieval(checkpoint: Checkpoint, examples: Examples, features: torch.Tensor, runtime: Runtime) -> dict[str, Any]:
    """Each photo searches the text of the split's recipes. Recall finds its own; a hit is any of its dish's."""
    recipes = {at: recipe for at in range(len(examples)) if (recipe := examples.recipe(at))}
    distinct = {(recipe.title, recipe.ingredients): at for at, recipe in recipes.items()}
    if len(distinct) < 2:
        return {}
    row_of = {key: row for row, key in enumerate(distinct)}
    dishes = np.array([examples.rows[at]["category"] or "" for at in distinct.values()])
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        build_index([recipes[at] for at in distinct.values()], Path(folder) / "book", checkpoint, runtime)
        search = Search(Cookbook(Path(folder) / "book"), checkpoint.heads)
        own, of_dish = [], []
        for at, recipe in recipes.items():
            found = torch.from_numpy(search.scores(Prediction.of(search.heads, features[at])))[None]
            own.append(
                metrics.ranks(found, torch.arange(len(distinct))[None] == row_of[recipe.title, recipe.ingredients])
            )
            if dish := examples.rows[at]["category"]:
                of_dish.append(metrics.ranks(found, torch.from_numpy(dishes == dish)[None]))
    recall = {f"recall@{k}": float((torch.cat(own) < k).float().mean()) for k in (1, 5, 10)}
    hits = {"hit_rate@10": float((torch.cat(of_dish) < 10).float().mean())} if of_dish else {}
    return {"photos": len(recipes), "photos_with_dish": len(of_dish), "recipes": len(distinct), **recall, **hits}
