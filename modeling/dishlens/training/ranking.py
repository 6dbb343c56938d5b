"""After the loop: the ranker's weights."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from ..model.heads import Heads
from ..model.losses import UNKNOWN
from ..model.ranker import RecipeTable
from .scalars import fit_scalars
from .targets import Split, evenly

ENOUGH = 20  # Photos, for a task to count.
MOST_PHOTOS, MOST_RECIPES, CANDIDATES = 600, 2000, 200
FITTED = (
    *("title_weight", "dish_weight", "ingredient_name_weight", "ingredient_weight"),
    *("projection_weight", "photo_weight"),
)


class RankingTask(NamedTuple):
    features: torch.Tensor  # (photos, feature_size)
    recipes: RecipeTable
    right: torch.Tensor  # (photos, recipes)


def ranking_loss(scores: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """(photos): the negative log-probability that a softmax over the recipes picks a right one."""
    return scores.logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1)


def own_recipe_task(split: Split) -> RankingTask:
    """Each photo looks for its own recipe among the split's, by their text."""
    which = evenly(len(split.recipes), MOST_PHOTOS)
    return RankingTask(split.features[split.recipes[which]], split.table(which), torch.eye(len(which)) > 0)


def same_dish_task(queries: Split, train: Split) -> RankingTask:
    """Each photo looks for any training recipe of its dish. Those have their photos."""
    photos, which = evenly(len(queries), MOST_PHOTOS), evenly(len(train.recipes), MOST_RECIPES)
    dish = queries.dish[photos, None]
    right = (dish == train.dish[train.recipes[which]]) & (dish != UNKNOWN)
    return RankingTask(queries.features[photos[right.any(1)]], train.table(which, photos=True), right[right.any(1)])


def fit_ranker(heads: Heads, tasks: Sequence[RankingTask], names: Sequence[str] = FITTED) -> None:
    if not (tasks := [task for task in tasks if len(task.features) >= ENOUGH]):
        return
    ranker, weights = heads.ranker, [heads.ranker.get_buffer(name) for name in names]
    parts = [_features(heads, task, weights) for task in tasks]

    def scores(features: torch.Tensor) -> torch.Tensor:
        return features[..., 0] + features[..., 1:] @ torch.stack(weights)

    fit_scalars(weights, lambda: torch.cat([ranking_loss(scores(features), right) for features, right in parts]).sum())
    features, right = parts[0]
    ranker.score_midpoint.copy_(scores(features)[right].median() - ranker.score_scale)


def _features(heads: Heads, task: RankingTask, weights: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """(photos, candidates, 1 + fitted weights): the score without those weights, and what each of them multiplies.

    The candidates are the right recipes and the leading others. The second result marks the right ones.
    """
    ranker, recipes = heads.ranker, task.recipes
    refined = heads.refine(out := heads(task.features))
    images = ranker.image_features(heads.recipe_query(out, refined), recipes, torch.arange(len(recipes)))
    present = torch.stack(weights)

    def scores(values: torch.Tensor) -> torch.Tensor:
        for weight, value in zip(weights, values, strict=True):
            weight.copy_(value)
        return ranker.rerank(ranker(heads.recipe_query(out, refined), recipes), images)

    base, *each = (scores(values) for values in torch.eye(len(weights) + 1)[:, 1:])
    candidates = (scores(present) + 1e4 * task.right).topk(min(CANDIDATES, len(recipes))).indices
    features = [part.gather(1, candidates) for part in (base, *(one - base for one in each))]
    return torch.stack(features, 2), task.right.gather(1, candidates)
