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
MOST_PHOTOS, MOST_RECIPES = 1000, 2000
FITTED = (
    *("title_weight", "dish_title_weight", "dish_weight", "ingredient_name_weight", "ingredient_weight"),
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


def fit_ranker(heads: Heads, tasks: Sequence[RankingTask]) -> None:
    if not (tasks := [task for task in tasks if len(task.features) >= ENOUGH]):
        return
    ranker, prepared = heads.ranker, []
    for features, recipes, right in tasks:
        refined = heads.refine(out := heads(features))
        images = ranker.image_features(heads.recipe_query(out, refined), recipes, torch.arange(len(recipes)))
        prepared.append((out, refined, recipes, images, right))

    def scores() -> list[tuple[torch.Tensor, torch.Tensor]]:
        return [
            (ranker.rerank(ranker(heads.recipe_query(out, refined), recipes), images), right)
            for out, refined, recipes, images, right in prepared
        ]

    fit_scalars(
        [getattr(ranker, name) for name in FITTED], lambda: torch.cat([ranking_loss(*one) for one in scores()]).sum()
    )
    found, right = scores()[0]
    ranker.score_midpoint.copy_(found[right].median() - ranker.score_scale)
