"""The formulas by which a recipe is scored against a photo."""

import numpy as np
import torch

from ..model.spec import HeadSpec

QUERY_INGREDIENTS = 10
STAPLE_WEIGHT = 0.1


def staple_weights(spec: HeadSpec) -> torch.Tensor:
    """Salt and oil say little about a dish, and must not crowd the rest out of the query."""
    return torch.tensor([STAPLE_WEIGHT if name in spec.staples else 1.0 for name in spec.recipe_ingredients])


def top_ingredients(probabilities: torch.Tensor) -> torch.Tensor:
    """The query of equation 7: the ten likeliest ingredients keep their probability, and the others get none."""
    best = probabilities.topk(min(QUERY_INGREDIENTS, probabilities.shape[-1]))
    return torch.zeros_like(probabilities).scatter(-1, best.indices, best.values)


def late_fusion(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Chen and Ngo's joint probability of two min-max scaled scores. A missing score (NaN) adds nothing."""
    return 1 - (1 - _min_max(first)) * (1 - _min_max(second))


def _min_max(scores: np.ndarray) -> np.ndarray:
    if np.isnan(scores).all():
        return np.zeros_like(scores)
    low, high = np.nanmin(scores), np.nanmax(scores)
    return np.nan_to_num((scores - low) / max(high - low, 1e-12))


def list_weights(lengths: np.ndarray) -> np.ndarray:
    """What one ingredient counts for in each recipe's learned match, so that a long list gains nothing by length."""
    return np.maximum(lengths, 1).astype(np.float32) ** -0.5


def crowding(recipes: int) -> float:
    """From 0 in a cookbook of up to 1,000 recipes, to 1 from about 70,000.

    A large cookbook has enough vague titles, and enough versions of one wrong dish, to fill the top ten. In a small
    one, marking those down would only add noise.
    """
    return float(np.clip(0.54 * np.log10(recipes / 1000), 0, 1))


def trade(scores: np.ndarray, bonus: np.ndarray, depth: int = 200) -> np.ndarray:
    """Let some recipes trade scores among themselves, into the order that they would have with `bonus`.

    All other recipes keep their ranks, so having a photo, or words that the model knows, is no advantage in itself.
    """
    together = scores + bonus
    leading = np.union1d(
        *(np.argpartition(-values, min(depth, len(values)) - 1)[:depth] for values in (scores, together))
    )
    traded = scores.copy()
    traded[leading[together[leading].argsort()]] = np.sort(scores[leading])
    return traded
