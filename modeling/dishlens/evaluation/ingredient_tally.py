"""The ingredient figures, gathered batch by batch, so that no dense matrix of all photos by all labels is held."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from scipy import sparse

from ..data.examples import Examples, dense
from ..ingredients import Vocabulary
from ..model.heads import Heads
from . import metrics

FREQUENCY_BANDS = {"rare": (0, 0.01), "occasional": (0.01, 0.1), "common": (0.1, 1.0)}  # Shares of the photos.
SHOWN = 15  # The histogram's labels, over which calibration is measured.
_CHOICES = ("without_crf", "with_crf", "without_crf_at_half", "with_crf_at_half")
_RANKINGS = ("ranking_without_crf", "ranking")


class IngredientTally:
    """A true label that the model lacks gets a column too, in which it always misses."""

    def __init__(self, heads: Heads, examples: Examples) -> None:
        self.heads, self.examples, spec = heads, examples, heads.spec
        lacking = sorted({name for names in examples.ingredients for name in names or ()} - set(spec.ingredients))

        def level(labels: list[str], merging: dict[str, str]) -> tuple[list[list[int] | None], int]:
            labels = list(dict.fromkeys([*labels, *(merging.get(name, name) for name in lacking)]))
            return examples.ingredient_columns(labels, merging), len(labels)

        merged = {name: Vocabulary.default().merged(name) for name in lacking} | spec.merged
        self._levels = [level(spec.recipe_ingredients, merged)]
        if any(examples.column("ingredient_labels")):  # A benchmark's own labels, before any are merged.
            self._levels.append(level(spec.ingredients, {}))
        self._masks: dict[str, list[sparse.csr_array]] = defaultdict(list)
        self._ranking: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._shown: list[torch.Tensor] = []
        self.f1_counts: list[np.ndarray] = []

    def add(self, start: int, logits: torch.Tensor, refined: torch.Tensor) -> None:
        """The network's logits and the CRF's probabilities for the photos from `start` on."""
        if not (at := [row for row in range(len(logits)) if self.examples.ingredients[start + row]]):
            return
        truth, *fine = (dense([columns[start + row] for row in at], width) for columns, width in self._levels)
        before, after = _padded(self.heads.merge(logits[at]).sigmoid(), truth), _padded(refined[at], truth)
        thresholds = _padded(self.heads.label_thresholds(), truth, 1)
        chosen = (before >= thresholds[0], after >= thresholds[1], before >= 0.5, after >= 0.5)
        masks = {"truth": truth, **dict(zip(_CHOICES, chosen, strict=True))}
        if fine:
            named = logits[at].sigmoid() >= self.heads.label_thresholds(fine=True)[0]
            masks |= {"fine_truth": fine[0], "as_labelled": _padded(named, fine[0])}
        for name, mask in masks.items():
            self._masks[name].append(sparse.csr_array(mask.numpy().astype(bool)))
        for name, scores in zip(_RANKINGS, (before, after), strict=True):
            for measure, mean in metrics.at_k(scores, truth).items():
                self._ranking[name][measure] += mean * len(at)
        shown = before.topk(min(SHOWN, before.shape[1]))
        self._shown.append(torch.stack([shown.values.flatten(), truth.gather(1, shown.indices).flatten()]))
        self.f1_counts.append(metrics.f1_counts(masks["with_crf"].float(), truth))

    def figures(self) -> dict[str, Any]:
        masks = {name: sparse.vstack(parts, format="csr") for name, parts in self._masks.items()}
        truth, photos = masks["truth"], masks["truth"].shape[0]
        share = truth.sum(0) / photos
        bands = {name: np.flatnonzero((share > low) & (share <= high)) for name, (low, high) in FREQUENCY_BANDS.items()}
        figures = {
            "photos": photos,
            **{name: metrics.f1(masks[name], truth) for name in _CHOICES},
            **{name: {k: total / photos for k, total in self._ranking[name].items()} for name in _RANKINGS},
            "calibration_error": metrics.calibration_error(*torch.cat(self._shown, 1)),
            "by_frequency": {
                name: {"labels": len(band), **metrics.f1(masks["with_crf"][:, band], truth[:, band])}
                for name, band in bands.items()
                if len(band)
            },
        }
        if "as_labelled" in masks:
            figures["as_labelled"] = metrics.f1(masks["as_labelled"], masks["fine_truth"])
        return figures


def _padded(values: torch.Tensor, truth: torch.Tensor, value: float = 0) -> torch.Tensor:
    return torch.nn.functional.pad(values, (0, truth.shape[1] - values.shape[-1]), value=value)
