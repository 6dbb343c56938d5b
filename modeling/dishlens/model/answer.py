"""One photo's tensors as labelled scores. The pipeline and `DishLens` both answer through this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch

from .crf import UNCORRECTED, Corrections, Marginals
from .families import candidates
from .heads import HeadOutput, Heads
from .regions import Box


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


class Part(NamedTuple):
    """A food that is only a part of the photo."""

    label: str
    score: float
    embeds: torch.Tensor  # (feature_size)
    dishes: torch.Tensor  # (dishes) log-probabilities.
    ingredients: torch.Tensor  # (2, ingredients): before the CRF and after it, times the chance that this is an item.


class Place(NamedTuple):
    """Where an item is. Without a `part`, the item is the whole photo's dish."""

    box: Box
    part: Part | None = None


def ingredient_probabilities(
    heads: Heads, prediction: Prediction, items: Sequence[Place] = ()
) -> tuple[torch.Tensor, list[str | None]]:
    """(2, ingredients), before the CRF and after it, and for each the item that it is listed for, if any.

    An ingredient is as likely as in the food that is likeliest to have it. A correction holds for the whole meal.
    """
    assert prediction.out.ingredient_logits is not None
    own = torch.cat([heads.merge(prediction.out.ingredient_logits).float().sigmoid(), prediction.refined.ingredients])
    parts, clamped = [item.part for item in items if item.part], prediction.corrections.ingredients
    if not parts:
        return own, [None] * own.shape[1]
    best, source = torch.stack([own, *(part.ingredients for part in parts)]).max(0)
    is_own = own[1] >= heads.label_thresholds()[1]
    if clamped is not None:
        best[1], is_own = best[1].where(clamped == 0, own[1]), is_own | (clamped != 0)
    labels = [None, *(part.label for part in parts)]
    return best, [labels[at] for at in source[1].masked_fill(is_own, 0).tolist()]


def describe(
    heads: Heads,
    prediction: Prediction,
    items: Sequence[Place] = (),
    *,
    top_categories: int = 5,
    top_ingredients: int = 15,
    assume_food: bool = False,
) -> dict[str, Any]:
    """`is_food`, `confident`, `off_menu`, and the lists `categories`, `items`, `ingredients` and `refined`."""
    out = prediction.out
    is_food = None if out.food_logit is None else bool(out.food_logit > 0)
    answer: dict[str, Any] = {"is_food": is_food, "confident": False, "off_menu": None}
    answer |= {"categories": [], "items": [], "ingredients": [], "refined": []}
    if is_food is False and not assume_food:
        return answer
    if prediction.refined.dishes is not None and heads.spec.num_categories:
        answer |= describe_dishes(heads, prediction.refined.dishes, max(top_categories, 1))
        answer["confident"] &= is_food is not False
        answer["items"] = _items(items, answer["off_menu"] or answer["categories"][0])
        del answer["categories"][top_categories:]
    if out.ingredient_logits is not None:
        answer |= _ingredients(heads, *ingredient_probabilities(heads, prediction, items), top_ingredients)
    return answer


def _items(items: Sequence[Place], dish: dict[str, Any]) -> list[dict[str, Any]]:
    distinct: dict[str, dict[str, Any]] = {}
    for box, part in items:
        label, score = (part.label, part.score) if part else (dish["label"], dish["score"])
        distinct.setdefault(label, {"label": label, "score": score, "box": list(box)})
    return list(distinct.values())


def describe_dishes(heads: Heads, log_probabilities: torch.Tensor, count: int) -> dict[str, Any]:
    """`confident`, `off_menu` and `categories`, from the CRF's (1, dishes)."""
    spec, on_menu = heads.spec, bool(heads.on_menu(log_probabilities))

    def named(probabilities: torch.Tensor, count: int) -> list[dict[str, Any]]:
        best = candidates(spec, probabilities, count, float(heads.kind_share))
        return [{"label": label, "score": round(score, 4), "family": spec.families.get(label)} for label, score in best]

    among_categories = log_probabilities[0, : spec.num_categories].softmax(0).nan_to_num()
    categories = named(among_categories, count)
    elsewhere = (
        log_probabilities[0].exp().index_fill(0, torch.arange(spec.num_categories).to(among_categories.device), 0)
    )
    return {
        "confident": on_menu and categories[0]["score"] >= float(heads.confidence_threshold),
        "off_menu": None if on_menu else named(elsewhere, 1)[0],
        "categories": categories,
    }


def _ingredients(heads: Heads, probabilities: torch.Tensor, sources: list[str | None], count: int) -> dict[str, Any]:
    def entry(at: int, score: float) -> dict[str, Any]:
        label = heads.spec.recipe_ingredients[at]
        return {"label": label, "score": score, "staple": label in heads.spec.staples}

    (before, after), (threshold, refined_threshold) = probabilities, heads.label_thresholds()
    was, now, refined = before >= threshold, after >= refined_threshold, []
    for at, score in _best(after.masked_fill(~(was | now), -1), int((was | now).sum())):
        change = "removed" if not now[at] else "kept" if was[at] else "added"
        numbers = {"before": round(float(before[at]), 4), "threshold": round(float(refined_threshold[at]), 4)}
        refined.append({**entry(at, score), **numbers, "change": change, "item": sources[at]})
    return {"ingredients": [entry(at, score) for at, score in _best(before, count)], "refined": refined}


def _best(scores: torch.Tensor, count: int) -> list[tuple[int, float]]:
    values, positions = scores.topk(min(count, len(scores)))
    return [(at, round(value, 4)) for at, value in zip(positions.tolist(), values.tolist(), strict=True)]
