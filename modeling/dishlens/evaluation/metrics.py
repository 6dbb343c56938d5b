"""The papers' measures. Scores are photos by labels, and every result is a fraction."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from sklearn.metrics import f1_score, ndcg_score

DRAWS = 100_000


def ranks(scores: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """How many wrong answers score at least as high as each row's best right one. `right` is a mask."""
    best = scores.masked_fill(~right, -torch.inf).amax(1, keepdim=True)
    return ((scores >= best) & ~right).sum(1).masked_fill(~right.any(1), 2**31)


def f1(chosen: torch.Tensor | sparse.csr_array, truth: torch.Tensor | sparse.csr_array) -> dict[str, float]:
    """Macro-F1 averages over the labels that some photo here has."""
    both = [sparse.csr_array(m.numpy() if isinstance(m, torch.Tensor) else m, dtype=np.int8) for m in (truth, chosen)]
    for matrix in both:
        matrix.resize((truth.shape[0], truth.shape[1] + 2))  # scikit-learn takes a lone column for one of classes.
    present = np.flatnonzero(truth.sum(0))
    return {
        "micro_f1": float(f1_score(*both, average="micro", zero_division=0)),
        "macro_f1": float(f1_score(*both, labels=present, average="macro", zero_division=0)) if len(present) else 0.0,
    }


def best_threshold(probabilities: torch.Tensor, truth: torch.Tensor) -> tuple[float, float]:
    """The one threshold, in steps of 0.01, with the highest micro-F1, and that F1. Ties go to the nearest to 0.4."""
    steps, outcomes = (probabilities.flatten() * 100).long().clamp(0, 99), truth.flatten() > 0
    chosen, right = (part.bincount(minlength=100).flip(0).cumsum(0).flip(0)[1:] for part in (steps, steps[outcomes]))
    scores = 2 * right.double() / (chosen + outcomes.sum()).clamp(min=1)
    best = (scores == scores.max()).nonzero()[:, 0] + 1
    return int(best[(best - 40).abs().argmin()]) / 100, float(scores.max())


def at_k(scores: torch.Tensor, truth: torch.Tensor) -> dict[str, float]:
    """P@k and nDCG@k for k = 1, 3 and 5."""
    found = {}
    for k in (k for k in (1, 3, 5) if k < scores.shape[1]):
        found[f"p@{k}"] = float(truth.gather(1, scores.topk(k).indices).mean())
        found[f"ndcg@{k}"] = float(ndcg_score(truth.numpy(), scores.numpy(), k=k, ignore_ties=True))
    return found


def average_precision(scores: torch.Tensor, truth: torch.Tensor) -> float:
    """The precision at the rank of each of a photo's true labels, averaged over those and then over the photos."""
    ranked = truth.gather(1, scores.argsort(dim=1, descending=True))
    precision = ranked.cumsum(1) / torch.arange(1, ranked.shape[1] + 1)
    return float(((precision * ranked).sum(1) / ranked.sum(1).clamp(min=1)).mean())


def calibration_error(confidence: torch.Tensor, right: torch.Tensor, bins: int = 15) -> float:
    """The expected gap between a score and how often it is right, over equal-width bins."""
    place = (confidence * bins).long().clamp(max=bins - 1)
    return float(torch.zeros(bins).index_add(0, place, confidence - right.float()).abs().sum() / len(confidence))


def randomisation_test(
    first: np.ndarray,
    second: np.ndarray,
    measure: Callable[[np.ndarray], np.ndarray],
    draws: int = DRAWS,
    seed: int = 0,
) -> dict[str, float]:
    """The paired, two-sided test: how often swapping two models' results photo by photo gives a gap as wide.

    `first` and `second` hold counts, photos by kinds. `measure` maps their sums over the photos to a score.
    """
    totals, change = (first.sum(0), second.sum(0)), (second - first).astype(np.float32)
    change = change[change.any(1)]
    gap, generator, as_wide = float(measure(totals[0]) - measure(totals[1])), np.random.default_rng(seed), 0
    for start in range(0, draws, 2000):
        moved = (
            generator.integers(2, size=(min(2000, draws - start), len(change)), dtype=bool).astype(np.float32) @ change
        )
        as_wide += int((np.abs(measure(totals[0] + moved) - measure(totals[1] - moved)) >= abs(gap) - 1e-9).sum())
    return {"difference": gap, "p_value": (as_wide + 1) / (draws + 1)}


def f1_counts(chosen: torch.Tensor, truth: torch.Tensor) -> np.ndarray:
    """For each photo, the numerator and the denominator of micro-F1."""
    return torch.stack([2 * (chosen * truth).sum(1), chosen.sum(1) + truth.sum(1)], 1).double().numpy()


def ratio(sums: np.ndarray) -> np.ndarray:
    """The measure for counts that are a numerator and a denominator."""
    return np.asarray(sums[..., 0] / np.maximum(sums[..., 1], 1))
