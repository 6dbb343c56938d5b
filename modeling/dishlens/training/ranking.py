"""After the loop: the ranker's weights."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from ..model.heads import Heads
from ..model.losses import UNKNOWN
from ..model.ranker import FEATURES, RecipeTable
from .scalars import fit_scalars
from .targets import Split, evenly

ENOUGH = 20  # Photos, for a task to count.
MOST_PHOTOS, MOST_RECIPES, CANDIDATES = 600, 2000, 200
# Validation has no corrections, and only taught dishes. Recipes' photos help with the others.
FITTED = [name for name in FEATURES if name not in ("known_dish", "known_ingredient", "photo")]


class RankingTask(NamedTuple):
    features: torch.Tensor  # (photos, feature_size)
    recipes: RecipeTable
    right: torch.Tensor  # (photos, recipes)


def ranking_loss(scores: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """(photos): the negative log-probability that a softmax over the recipes picks a right one."""
    return scores.logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1)


def own_recipe_task(heads: Heads, split: Split) -> RankingTask:
    """Each photo looks for its own recipe among the split's, by their text."""
    which = evenly(len(split.recipes), MOST_PHOTOS)
    return RankingTask(split.features[split.recipes[which]], split.table(which, heads), torch.eye(len(which)) > 0)


def same_dish_task(heads: Heads, queries: Split, train: Split) -> RankingTask:
    """Each photo looks for any training recipe of its dish. Those have their photos."""
    photos, which = evenly(len(queries), MOST_PHOTOS), evenly(len(train.recipes), MOST_RECIPES)
    dish = queries.dish[photos, None]
    right = (dish == train.dish[train.recipes[which]]) & (dish != UNKNOWN)
    recipes = train.table(which, heads, photos=True)
    return RankingTask(queries.features[photos[right.any(1)]], recipes, right[right.any(1)])


def fit_ranker(heads: Heads, tasks: Sequence[RankingTask]) -> None:
    if not (tasks := [task for task in tasks if len(task.features) >= ENOUGH]):
        return
    ranker, parts = heads.ranker, [_candidates(heads, task) for task in tasks]

    def scores(values: dict[str, torch.Tensor]) -> torch.Tensor:
        return torch.stack([ranker.weight(name) * value for name, value in values.items()]).sum(0)

    fit_scalars(
        [ranker.weight(name) for name in FITTED],
        lambda: torch.cat([ranking_loss(scores(values), right) for values, right in parts]).sum(),
    )
    values, right = parts[0]
    ranker.score_midpoint.copy_(scores(values)[right].median() - ranker.score_scale)


def _candidates(heads: Heads, task: RankingTask) -> tuple[dict[str, torch.Tensor], torch.Tensor]:
    """Each feature's (photos, candidates) values for the right recipes and the leading others, and which are right."""
    query, recipes = heads.recipe_query(out := heads(task.features), heads.refine(out)), task.recipes
    leading = (heads.ranker(query, recipes) + 1e4 * task.right).topk(min(CANDIDATES, len(recipes))).indices
    values = {name: getattr(recipes, FEATURES[name].part)(vector).gather(1, leading) for name, vector in query.items()}
    return values, task.right.gather(1, leading)
