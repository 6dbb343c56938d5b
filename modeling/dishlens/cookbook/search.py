"""From a photo's prediction to the best recipes of a cookbook."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from scipy.special import expit
from torch.nn.functional import normalize

from ..errors import DishLensError
from ..model.answer import Prediction
from ..model.heads import Heads, NamedHeads
from . import METHODS, store
from .book import Cookbook
from .filters import Filters, RecipeFilter
from .paper_search import PaperSearch
from .recipe_table import ingredient_columns, recipe_table

SHORTLIST = 60  # The recipes among which variety is sought, unless too few of them are distinct.
_AHEAD = 1000.0  # More than any two scores differ by.


def crowding(recipes: int) -> float:
    """From 0 in a cookbook of up to 1,000 recipes, to 1 from about 70,000.

    A large cookbook has enough vague titles, and enough versions of one wrong dish, to fill the top ten. In a small
    one, marking those down would only add noise.
    """
    return float(np.clip(0.54 * np.log10(recipes / 1000), 0, 1))


class Search:
    """Scores every recipe of one cookbook for one model. `heads` take a large cookbook's couplings."""

    def __init__(self, book: Cookbook, heads: Heads) -> None:
        self.book, self.heads, self.filter = book, _with_couplings(heads, book), RecipeFilter(book)
        self.ranker, self.recipes = self.heads.ranker, recipe_table(book, heads)
        self.paper = PaperSearch(self.heads, self.recipes, book.tensors.get("photos"))
        self.crowding = crowding(len(book))
        self._mean_title = self.recipes.titles[:: len(book) // 2000 + 1].float().mean(0)

    def best(
        self,
        prediction: Prediction,
        count: int,
        method: str,
        filters: Filters,
        first: Callable[[np.ndarray], list[int]] | None = None,
        dish_is_given: bool = False,
    ) -> list[tuple[int, float]]:
        """Rows and scores, best first. The paper's methods are left as published; ours seek variety.

        Of some good rows, `first` picks those that are for the dish. They lead if the dish is given, and so do the
        user's own where they stand among the starter's.
        """
        scores = self.scores(prediction, method, self.filter.allowed(filters))
        if not count:
            return []
        if method not in ("default", "text"):
            return [(row, float(scores[row])) for row in _leading(scores, count).tolist()]
        depth, own = max(SHORTLIST, 4 * count), self.book.own_rows
        ahead: list[int] = []
        if first and own.any() and not own.all():
            ahead += first(_leading(_only(scores, own), SHORTLIST))
        if first and dish_is_given:
            ahead += first(_leading(scores, SHORTLIST))
        for row in ahead:
            scores[row] += _AHEAD
        while len(chosen := self._varied(ranked := _leading(scores, depth), scores, count)) < count:
            if len(ranked) < depth:
                break
            depth *= 8
        midpoint, scale = float(self.ranker.score_midpoint), float(self.ranker.score_scale)
        values = [score - _AHEAD * ahead.count(row) for row, score in chosen.items()]
        descending = np.maximum.accumulate(values[::-1])[::-1]  # A recipe shows no less than those that it has passed.
        return list(zip(chosen, expit((descending - midpoint) / scale).tolist(), strict=True))

    @torch.no_grad()
    def scores(self, prediction: Prediction, method: str = "default", allowed: np.ndarray | None = None) -> np.ndarray:
        """A score for every recipe: minus infinity if it is not `allowed`, or if the method has nothing to go on."""
        if method not in METHODS:
            raise DishLensError(f"unknown search method {method!r}: expected one of {', '.join(METHODS)}")
        if method not in ("default", "text"):
            return _only(np.nan_to_num(getattr(self.paper, method)(prediction), nan=-np.inf), allowed)
        query = self.heads.recipe_query(prediction.out, prediction.refined, prediction.corrections)
        if "title" in query and isinstance(self.heads, NamedHeads):
            query["title"] = query["title"] - self.crowding * self.ranker.hubness_penalty * self.heads.dishes.mean_photo
        if method == "text":
            if "title" not in query:
                raise DishLensError("this model has no text tower, so it cannot search by text. Use another method.")
            query = {name: vector for name, vector in query.items() if name not in ("dish", "photo")}
        return _only(self.ranker(query, self.recipes)[0].numpy(), allowed)

    def _varied(self, rows: np.ndarray, scores: np.ndarray, count: int) -> dict[int, float]:
        """Maximal marginal relevance: each pick marks down titles like its own, and rules out its copies."""
        chosen: dict[int, float] = {}
        relevance, directions = scores[rows], self._title_directions(rows)
        left, weight = relevance.copy(), self.crowding * float(self.ranker.mmr_weight)
        while len(chosen) < count and left.max(initial=-np.inf) > -np.inf:
            row = int(rows[at := int(left.argmax())])
            score, left[at] = float(left[at]), -np.inf
            if not any(self._are_copies(row, other) for other in chosen):
                chosen[row] = score
                left = np.minimum(left, relevance - weight * np.einsum("rd,d", directions, directions[at]))
        return chosen

    def _title_directions(self, rows: np.ndarray) -> np.ndarray:
        """(rows, text_size): what sets each title apart from the cookbook's usual one, at unit length."""
        return normalize(self.recipes.titles[torch.from_numpy(rows)].float() - self._mean_title, dim=1).numpy()

    def _are_copies(self, row: int, other: int) -> bool:
        """The same title, or nearly, over mostly the same ingredients."""
        own, others = (set(self.book.members(one).tolist()) for one in (row, other))
        if len(own & others) < float(self.ranker.duplicate_overlap) * len(own | others):
            return False
        titles, embedded = self.book.headings["title"], self.recipes.titles
        if store.name_key(titles[row].as_py()) == store.name_key(titles[other].as_py()):
            return True
        similarity = embedded[row].float() @ embedded[other].float()
        return len(own | others) >= 3 and bool(similarity > self.ranker.duplicate_similarity)


def _with_couplings(heads: Heads, book: Cookbook) -> Heads:
    """`heads`, or a copy with a large cookbook's own couplings between the ingredients that it uses."""
    if "couplings" not in book.tensors:
        return heads
    heads, columns = copy.deepcopy(heads), ingredient_columns(book, heads.spec)
    used = np.flatnonzero(columns >= 0)
    heads.crf.couplings[np.ix_(used, used)] = book.tensors["couplings"][np.ix_(columns[used], columns[used])]
    return heads


def _only(scores: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
    return scores if allowed is None else np.where(allowed, scores, -np.inf)


def _leading(scores: np.ndarray, depth: int) -> np.ndarray:
    """The rows of the highest scores above minus infinity. Of equal ones the earlier row comes first."""
    place = max(len(scores) - depth, 0)
    lowest = np.partition(scores, place)[place]
    rows = np.flatnonzero(scores >= lowest if lowest > -np.inf else scores > lowest)
    return rows[np.argsort(-scores[rows], kind="stable")[:depth]]
