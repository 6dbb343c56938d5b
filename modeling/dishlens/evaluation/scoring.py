"""A model's figures on one labelled split."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from ..data.examples import Examples
from ..dish_names import DishNames
from ..model.answer import describe_dishes
from ..model.heads import Heads
from ..model.spec import HeadSpec
from . import metrics
from .ingredient_tally import IngredientTally

_BATCH = 512


@dataclass
class Scores:
    """`figures` is plain data. `counts` holds each photo's part in a measure, for the randomisation test."""

    figures: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, np.ndarray] = field(default_factory=dict)


@torch.no_grad()
def score(
    heads: Heads, examples: Examples, features: torch.Tensor, accepted: Mapping[str, Sequence[str]] | None = None
) -> Scores:
    """A true label that the model lacks counts as a miss. `accepted` lists the right answers for some labels."""
    scores, spec = Scores({"photos": len(examples)}), heads.spec
    food: list[bool] = []
    dishes = []
    tally = IngredientTally(heads, examples) if spec.ingredients and any(examples.ingredients) else None
    for start in range(0, len(features), _BATCH):
        out = heads(features[start : start + _BATCH])
        refined = heads.refine(out)
        food += [] if out.food_logit is None else (out.food_logit > 0).tolist()
        if refined.dishes is not None and spec.num_categories:
            dishes += [describe_dishes(heads, row[None], 5) for row in refined.dishes]
        if tally:
            tally.add(start, out.ingredient_logits, refined.ingredients)
    if food:
        scores.figures["accepted_as_food"] = float(np.mean(food))
    if dishes and any(names := examples.column("category")):
        _categories(scores, spec, [(n, one) for n, one in zip(names, dishes, strict=True) if n], accepted or {})
    if tally:
        scores.figures["ingredients"], scores.counts["micro_f1"] = tally.figures(), np.concatenate(tally.f1_counts)
    return scores


def right_answers(spec: HeadSpec, labels: set[str], accepted: Mapping[str, Sequence[str]]) -> dict[str, set[str]]:
    """For each of the data's labels: the dish that it names, and that dish's kinds unless the data labels those too."""
    names = DishNames(spec.categories, spec.other_names)
    named = {label: set(filter(None, map(names.find, accepted.get(label, [label])))) for label in labels}
    taken = {dish for label in labels - set(accepted) for dish in named[label]}
    kinds = [(kind, family) for kind, family in spec.voting_families.items() if kind not in taken]
    return {label: own | {kind for kind, family in kinds if family in own} for label, own in named.items()}


def _categories(
    scores: Scores, spec: HeadSpec, answers: list[tuple[str, dict[str, Any]]], accepted: Mapping[str, Sequence[str]]
) -> None:
    truth = [name for name, _ in answers]
    right = right_answers(spec, set(truth), accepted)
    hits_in_five = [[one["label"] in right[name] for one in answer["categories"]] for name, answer in answers]
    first, hit = [answer["categories"][0] for _, answer in answers], [own[0] for own in hits_in_five]
    confident = [good for good, (_, answer) in zip(hit, answers, strict=True) if answer["confident"]]
    photos, hits = Counter(truth), Counter(name for name, good in zip(truth, hit, strict=True) if good)
    confused = Counter((name, one["label"]) for name, one, good in zip(truth, first, hit, strict=True) if not good)
    scores.counts["top1"] = np.stack([hit, np.ones(len(hit))], 1)
    scores.figures["category"] = {
        "photos": len(truth),
        "choices": spec.num_categories,
        "top1": float(np.mean(hit)),
        "top5": float(np.mean([any(own) for own in hits_in_five])),
        "confident": len(confident) / len(truth),
        "right_when_confident": float(np.mean(confident)) if confident else None,
        "calibration_error": metrics.calibration_error(
            torch.tensor([one["score"] for one in first]), torch.tensor(hit)
        ),
        "unknown_dishes": sorted(name for name, own in right.items() if not own),
        "per_dish": {name: {"photos": count, "top1": hits[name] / count} for name, count in sorted(photos.items())},
        "confused": [{"dish": a, "taken_for": b, "photos": count} for (a, b), count in confused.most_common(10)],
    }
