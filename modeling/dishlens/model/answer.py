"""One photo's tensors as labelled scores. The pipeline and `DishLens` both answer through this."""

from dataclasses import dataclass
from typing import Any, Self

import torch

from .crf import UNCORRECTED, Corrections, Marginals
from .families import candidates
from .heads import HeadOutput, Heads


@dataclass(frozen=True)
class Prediction:
    """One photo through the heads and the CRF, as a batch of one."""

    out: HeadOutput
    refined: Marginals
    corrections: Corrections

    @classmethod
    def of(cls, heads: Heads, features: torch.Tensor, corrections: Corrections = UNCORRECTED) -> Self:
        with torch.no_grad():
            out = heads(features[None])
            return cls(out, heads.refine(out, corrections), corrections)


def describe(
    heads: Heads,
    prediction: Prediction,
    *,
    top_categories: int = 5,
    top_ingredients: int = 15,
    assume_food: bool = False,
) -> dict[str, Any]:
    """`is_food`, `confident`, `off_menu`, and the lists `categories`, `ingredients` and `refined`, best first."""
    out = prediction.out
    is_food = None if out.food_logit is None else bool(out.food_logit > 0)
    answer: dict[str, Any] = {"is_food": is_food, "confident": False, "off_menu": None}
    answer |= {"categories": [], "ingredients": [], "refined": []}
    if is_food is False and not assume_food:
        return answer
    if prediction.refined.dishes is not None and heads.spec.num_categories:
        answer |= describe_dishes(heads, prediction.refined.dishes, top_categories)
        answer["confident"] &= is_food is not False
    if out.ingredient_logits is not None:
        before = heads.merge(out.ingredient_logits)[0].float().sigmoid()
        answer |= _ingredients(heads, before, prediction.refined.ingredients[0], top_ingredients)
    return answer


def describe_dishes(heads: Heads, log_probabilities: torch.Tensor, count: int) -> dict[str, Any]:
    """`confident`, `off_menu` and `categories`, from the CRF's (1, dishes)."""
    spec, on_menu = heads.spec, bool(heads.on_menu(log_probabilities))

    def named(probabilities: torch.Tensor, count: int) -> list[dict[str, Any]]:
        best = candidates(spec, probabilities, count, float(heads.kind_share))
        return [{"label": label, "score": round(score, 4), "family": spec.families.get(label)} for label, score in best]

    among_categories = log_probabilities[0, : spec.num_categories].softmax(0).nan_to_num()
    categories = named(among_categories, max(count, 1))
    elsewhere = (
        log_probabilities[0].exp().index_fill(0, torch.arange(spec.num_categories).to(among_categories.device), 0)
    )
    return {
        "confident": on_menu and categories[0]["score"] >= float(heads.confidence_threshold),
        "off_menu": None if on_menu else named(elsewhere, 1)[0],
        "categories": categories[:count],
    }


def _ingredients(heads: Heads, before: torch.Tensor, after: torch.Tensor, count: int) -> dict[str, Any]:
    def entry(at: int, score: float) -> dict[str, Any]:
        label = heads.spec.recipe_ingredients[at]
        return {"label": label, "score": score, "staple": label in heads.spec.staples}

    threshold, refined_threshold = heads.label_thresholds()
    was, now, refined = before >= threshold, after >= refined_threshold, []
    for at, score in _best(after.masked_fill(~(was | now), -1), int((was | now).sum())):
        change = "removed" if not now[at] else "kept" if was[at] else "added"
        numbers = {"before": round(float(before[at]), 4), "threshold": round(float(refined_threshold[at]), 4)}
        refined.append({**entry(at, score), **numbers, "change": change})
    return {"ingredients": [entry(at, score) for at, score in _best(before, count)], "refined": refined}


def _best(scores: torch.Tensor, count: int) -> list[tuple[int, float]]:
    values, positions = scores.topk(min(count, len(scores)))
    return [(at, round(value, 4)) for at, value in zip(positions.tolist(), values.tolist(), strict=True)]
