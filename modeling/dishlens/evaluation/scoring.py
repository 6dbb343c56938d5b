"""A model's figures on one labelled split."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from ..cookbook.store import name_key
from ..data.examples import Examples, dense
from ..ingredients import Vocabulary
from ..model.heads import Heads
from . import metrics

FREQUENCY_BANDS = {"rare": (0, 0.01), "occasional": (0.01, 0.1), "common": (0.1, 1.0)}  # Shares of the photos.


@dataclass
class Scores:
    """`figures` is plain data. `counts` holds each photo's part in a measure, for the randomisation test."""

    figures: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, np.ndarray] = field(default_factory=dict)


@torch.no_grad()
def score(heads: Heads, examples: Examples, features: torch.Tensor) -> Scores:
    """A true label that the model lacks counts as a miss."""
    scores = Scores({"photos": len(examples)})
    kept: dict[str, list[torch.Tensor]] = {"logits": [], "ingredient_logits": [], "food_logit": []}
    for part in features.split(1024):
        out = heads(part)
        for name, parts in kept.items():
            parts += [] if getattr(out, name) is None else [getattr(out, name)]
    if kept["food_logit"]:
        scores.figures["accepted_as_food"] = float((torch.cat(kept["food_logit"]) > 0).float().mean())
    if kept["logits"] and any(examples.column("category")):
        _categories(scores, heads.spec.categories, torch.cat(kept["logits"]), examples.column("category"))
    if kept["ingredient_logits"] and any(examples.ingredients):
        _ingredients(scores, heads, torch.cat(kept["ingredient_logits"]), examples)
    return scores


def _categories(scores: Scores, labels: list[str], logits: torch.Tensor, names: list[str | None]) -> None:
    at, truth = [i for i, name in enumerate(names) if name], [name for name in names if name]
    position = {name_key(label): i for i, label in enumerate(labels)}
    exact = {label: i for i, label in enumerate(labels)}
    right = torch.tensor([exact.get(n, position.get(name_key(n), -1)) for n in truth])[:, None] == torch.arange(
        len(labels)
    )
    rank, (confidence, answer) = metrics.ranks(logits[at], right), logits[at].softmax(1).max(1)
    hit = (rank == 0).tolist()
    photos, hits = Counter(truth), Counter(name for name, good in zip(truth, hit, strict=True) if good)
    confused = Counter((name, labels[a]) for name, a, good in zip(truth, answer.tolist(), hit, strict=True) if not good)
    scores.counts["top1"] = np.stack([hit, np.ones(len(hit))], 1)
    scores.figures["category"] = {
        "photos": len(at),
        "choices": len(labels),
        "top1": float((rank < 1).float().mean()),
        "top5": float((rank < 5).float().mean()),
        "calibration_error": metrics.calibration_error(confidence, rank == 0),
        "unknown_dishes": sorted({name for name, known in zip(truth, right.any(1), strict=True) if not known}),
        "per_dish": {name: {"photos": count, "top1": hits[name] / count} for name, count in sorted(photos.items())},
        "confused": [{"dish": a, "taken_for": b, "photos": count} for (a, b), count in confused.most_common(10)],
    }


def _ingredients(scores: Scores, heads: Heads, logits: torch.Tensor, examples: Examples) -> None:
    spec, at = heads.spec, [i for i, names in enumerate(examples.ingredients) if names]
    lacking = sorted({name for names in examples.ingredients for name in names or ()} - set(spec.ingredients))
    merged_names = {name: Vocabulary.default().merged(name) for name in lacking} | spec.merged

    def level(labels: list[str], merging: dict[str, str]) -> torch.Tensor:
        labels = list(dict.fromkeys([*labels, *(merging.get(name, name) for name in lacking)]))
        columns = examples.ingredient_columns(labels, merging)
        return dense([columns[i] for i in at], len(labels))

    def padded(values: torch.Tensor, truth: torch.Tensor, value: float = 0) -> torch.Tensor:
        return torch.nn.functional.pad(values, (0, truth.shape[1] - values.shape[-1]), value=value)

    truth, merged = level(spec.recipe_ingredients, merged_names), heads.merge(logits[at])
    before, after = padded(merged.sigmoid(), truth), padded(torch.cat([heads.crf(p) for p in merged.split(512)]), truth)
    bars, refined_bars = heads.bars()
    chosen, share, shown = after >= padded(refined_bars, truth, 1), truth.mean(0), before.topk(min(15, before.shape[1]))
    bands = {name: (share > low) & (share <= high) for name, (low, high) in FREQUENCY_BANDS.items()}
    scores.counts["micro_f1"] = metrics.f1_counts(chosen.float(), truth)
    figures = scores.figures["ingredients"] = {
        "photos": len(at),
        "without_crf": metrics.f1(before >= padded(bars, truth, 1), truth),
        "with_crf": metrics.f1(chosen, truth),
        "without_crf_at_half": metrics.f1(before >= 0.5, truth),
        "with_crf_at_half": metrics.f1(after >= 0.5, truth),
        "ranking": metrics.at_k(before, truth),
        "calibration_error": metrics.calibration_error(
            shown.values.flatten(), truth.gather(1, shown.indices).flatten()
        ),
        "by_frequency": {
            name: {"labels": int(band.sum()), **metrics.f1(chosen[:, band], truth[:, band])}
            for name, band in bands.items()
            if band.any()
        },
    }
    if any(examples.column("ingredient_labels")):  # A benchmark's own labels, before any are merged.
        fine = level(spec.ingredients, {})
        figures["as_labelled"] = metrics.f1(padded(logits[at].sigmoid() >= heads.bars(fine=True)[0], fine), fine)
