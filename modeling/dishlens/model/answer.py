"""One photo's tensors as labelled scores. The pipeline and `DishLens` both answer through this."""

from typing import Any

import torch

from .heads import Heads


def describe(
    heads: Heads,
    logits: torch.Tensor | None,
    food_logit: torch.Tensor | None,
    merged_logits: torch.Tensor | None,
    refined: torch.Tensor | None,
    *,
    top_categories: int = 5,
    top_ingredients: int = 15,
    assume_food: bool = False,
) -> dict[str, Any]:
    """`is_food`, `categories`, `ingredients` and `refined`, each list best first."""
    is_food = None if food_logit is None else bool(food_logit > 0)
    answer: dict[str, Any] = {"is_food": is_food, "categories": [], "ingredients": [], "refined": []}
    if is_food is False and not assume_food:
        return answer
    if logits is not None:
        best = _best(logits.float().softmax(-1), top_categories)
        answer["categories"] = [{"label": heads.spec.dishes[at], "score": score} for at, score in best]
    if merged_logits is None or refined is None:
        return answer

    def entry(at: int, score: float) -> dict[str, Any]:
        label = heads.spec.recipe_ingredients[at]
        return {"label": label, "score": score, "staple": label in heads.spec.staples}

    before = merged_logits.float().sigmoid()
    answer["ingredients"] = [entry(at, score) for at, score in _best(before, top_ingredients)]
    threshold, refined_threshold = heads.bars().to(before.device)
    was, now = before >= threshold, refined >= refined_threshold
    for at, score in _best(refined.masked_fill(~(was | now), -1), int((was | now).sum())):
        change = "removed" if not now[at] else "kept" if was[at] else "added"
        answer["refined"].append({**entry(at, score), "before": round(float(before[at]), 4), "change": change})
    return answer


def _best(scores: torch.Tensor, count: int) -> list[tuple[int, float]]:
    values, positions = scores.topk(min(count, len(scores)))
    return [(at, round(value, 4)) for at, value in zip(positions.tolist(), values.tolist(), strict=True)]
