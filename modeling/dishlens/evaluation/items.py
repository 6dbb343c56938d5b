"""The foods that a model finds in photos, against the boxes that the data has."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import datasets
import numpy as np
import torch
from tqdm import tqdm

from ..data.checking import open_photo
from ..model.answer import Prediction, describe
from ..model.meal import Meal, MealReader
from ..model.spec import HeadSpec
from ..runtime.checkpoint import Checkpoint
from ..runtime.feature_cache import batched
from ..runtime.tower import Runtime
from .scoring import right_answers

Found = list[dict[str, Any]]  # One photo's `items`.


def backbone_outputs(
    checkpoint: Checkpoint, photos: datasets.Dataset, runtime: Runtime
) -> Iterator[Sequence[torch.Tensor]]:
    """Each photo's vector, and its patches if there are any. Those are too large for the feature cache."""
    tower, pixels = checkpoint.backbone.tower(runtime), checkpoint.backbone.pixels
    for rows in batched(tqdm(photos, "Finding the foods", disable=None, delay=1), tower.batch_size):
        images = np.stack([pixels.resize(open_photo(row, pixels.min_side)) for row in rows])
        yield from zip(*tower.outputs(images), strict=True)


def find_items(checkpoint: Checkpoint, outputs: Iterable[Sequence[torch.Tensor]]) -> Iterator[Found]:
    heads = checkpoint.heads
    reader = MealReader.of(heads, checkpoint.backbone.settings)
    for features, *patches in outputs:
        meal = reader.read(features, patches[0]) if reader else Meal()
        yield describe(heads, Prediction.of(heads, features), meal.items)["items"]


def holds_centre(box: Sequence[float], other: Sequence[float]) -> bool:
    return box[0] <= (other[0] + other[2]) / 2 <= box[2] and box[1] <= (other[1] + other[3]) / 2 <= box[3]


def score_items(
    spec: HeadSpec,
    rows: Sequence[Mapping[str, Any]],
    found: Iterable[Found],
    accepted: Mapping[str, Sequence[str]] | None = None,
    not_to_name: Collection[str] = (),
) -> dict[str, Any]:
    """`rows` have `labels` and `boxes`. A box is `named` if any item of its photo has a right name, wherever it is."""
    right = right_answers(spec, {label for row in rows for label in row["labels"]}, accepted or {})
    named, located, in_a_box = [], [], []
    for row, items in zip(rows, found, strict=True):
        labels = {item["label"] for item in items}
        named += [bool(labels & right[label]) for label in row["labels"] if label not in not_to_name]
        located += [any(holds_centre(box, item["box"]) for item in items) for box in row["boxes"]]
        in_a_box += [any(holds_centre(box, item["box"]) for box in row["boxes"]) for item in items]
    shares = {"named": named, "located": located, "in_a_box": in_a_box}
    counts = {"photos": len(rows), "boxes": len(located), "per_photo": len(in_a_box) / len(rows)}
    return counts | {name: sum(hits) / max(len(hits), 1) for name, hits in shares.items()}
