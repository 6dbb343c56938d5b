"""From a photo's outputs to the best recipes of a cookbook."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch.nn.functional import normalize

from ..errors import DishLensError
from ..model.crf import IngredientCRF
from ..model.dishes import NAME_SCALE
from ..model.heads import HeadOutput
from ..runtime.checkpoint import Checkpoint
from . import METHODS, scoring, store
from .book import Cookbook, index_command
from .filters import Filters, RecipeFilter

CORRECTION_WEIGHT = 2.5  # Logits for a recipe that lists a confirmed ingredient, and against one with a denied one.
SCORE_SPREAD = 2.0
SHORTLIST = 60  # The leading recipes, whose words are read.
VAGUENESS = 0.7  # The share of a title's match with the usual photo that is taken off, in a crowded cookbook.
SAMENESS = 4.0  # The logits that a recipe loses there for bearing the same title as a better one.


@dataclass(frozen=True)
class Query:
    """One photo: the heads' output for a batch of one, its refined ingredients, and the user's corrections."""

    out: HeadOutput
    refined: torch.Tensor | None
    evidence: torch.Tensor | None = None
    merged_logits: torch.Tensor | None = None


class Search:
    """Scores every recipe of one cookbook for one model."""

    def __init__(self, book: Cookbook, checkpoint: Checkpoint) -> None:
        _check_fit(book, checkpoint)
        self.book, self.heads, self.filter = book, checkpoint.heads, RecipeFilter(book)
        labels = self.heads.spec.recipe_ingredients
        columns = {name: at for at, name in enumerate(book.ingredient_names)}
        # A model's own label, such as "minced green onion", may go by another name in recipes.
        found = [columns.get(name, columns.get(self.recipe_name(name), -1)) for name in labels]
        self.column_of = np.array(found, np.int64)
        self.staple_weights = scoring.staple_weights(self.heads.spec)
        self.crowding = scoring.crowding(len(book))
        self.vagueness = NAME_SCALE * VAGUENESS * self.crowding * self.heads.usual_photo
        self.list_weights = scoring.list_weights(np.diff(book.ingredients.indptr))
        self.crf = self._crf()

    def recipe_name(self, label: str) -> str:
        vocabulary = self.book.vocabulary
        names = (label,) if label in vocabulary else vocabulary.match(label)
        return vocabulary.merged(names[0]) if names else label

    def _crf(self) -> IngredientCRF:
        """The model's CRF, with a large cookbook's own couplings between the ingredients that it uses."""
        if "couplings" not in self.book.tensors:
            return self.heads.crf
        crf = copy.deepcopy(self.heads.crf)
        used = np.flatnonzero(self.column_of >= 0)
        columns = self.column_of[used]
        crf.couplings[np.ix_(used, used)] = self.book.tensors["couplings"][np.ix_(columns, columns)]
        return crf

    @torch.no_grad()
    def query(self, features: torch.Tensor, evidence: torch.Tensor | None = None) -> Query:
        """What the search is asked, for one backbone vector."""
        out = self.heads(features[None])
        if out.ingredient_logits is None:
            return Query(out, None)
        merged = self.heads.merge(out.ingredient_logits)
        return Query(out, self.crf(merged, None if evidence is None else evidence[None])[0], evidence, merged[0])

    def best(self, query: Query, count: int, method: str, filters: Filters) -> list[tuple[int, float]]:
        """Rows and scores, best first. The paper's methods are left as published; ours seek variety."""
        allowed = self.filter.allowed(filters)
        scores = self.scores(query, method)
        if not count:
            return []
        if allowed is not None or np.isnan(scores).any():
            scores = np.where(~np.isnan(scores) & (True if allowed is None else allowed), scores, -np.inf)
        if method not in ("default", "text"):
            return [(row, float(scores[row])) for row in _leading(scores, count)]
        depth = max(SHORTLIST, 4 * count)
        while len(chosen := self._varied(ranked := _leading(scores, depth), scores, count)) < count:
            if len(ranked) < depth:
                break
            depth *= 8
        half = float(self.heads.fusion[3])
        return [(row, 0.5 + 0.5 * math.tanh((score - half) / (2 * SCORE_SPREAD))) for row, score in chosen]

    def scores(self, query: Query, method: str = "default") -> np.ndarray:
        """A score for every recipe, or NaN where the method has nothing to go on."""
        if method == "default":
            return self._default(query)
        if method == "text":
            return self._pictured(query, self._text(query))
        if method == "ingredients":
            return self._ingredient_match(query)
        if method == "photo":
            return self._photo_match(query)
        if method == "fusion":
            return scoring.late_fusion(self._ingredient_match(query), self._photo_match(query))
        raise DishLensError(f"unknown search method {method!r}: expected one of {', '.join(METHODS)}")

    def _terms(self, query: Query) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What the default search adds up, besides pictures: the text match, equation 7, and the dish's name."""
        zeros = np.zeros(len(self.book), np.float32)
        text = zeros if query.out.title_query is None else self._text(query)
        listed = zeros
        if query.refined is not None:
            listed = self._listed(scoring.top_ingredients(query.refined * self.staple_weights))
        return text, listed, self._named_dishes(query.out)

    def _default(self, query: Query) -> np.ndarray:
        text, listed, dish = self._terms(query)
        for_ingredients, for_dish, for_photo, _ = self.heads.fusion.tolist()
        scores = text + for_ingredients * listed + for_dish * dish
        if query.evidence is not None:
            scores += CORRECTION_WEIGHT * self._listed(query.evidence)
        scores = self._pictured(query, scores)
        if len(rows := self.book.photo_rows):
            likeness = self.likeness(query)
            if query.out.title_query is None:  # Scores are coarse without text, and photos must break their ties.
                scores[rows] += 1e-3 * likeness
            scores[rows] = scoring.trade(scores[rows], for_photo * likeness)
        if query.out.title_query is None and query.refined is None:
            scores[scores == 0] = np.nan
        return scores

    def likeness(self, query: Query) -> np.ndarray:
        """The cosine between the photo and each recipe photo, in the backbone's space."""
        return (self._photo_embeds @ query.out.embeds[0].half()).float().numpy()

    def _text(self, query: Query) -> np.ndarray:
        """The photo's match with each title, and with the names of each recipe's ingredients."""
        if query.out.title_query is None or query.out.ingredient_query is None:
            raise DishLensError("this model has no text tower, so it cannot search by text. Use another method.")
        titles = (self.book.tensors["text"] @ (query.out.title_query[0] - self.vagueness).half()).float().numpy()
        return titles + self._listed(query.out.ingredient_query[0]) * self.list_weights

    def _pictured(self, query: Query, scores: np.ndarray) -> np.ndarray:
        """Reorder the leading recipes by what their words say that they look like."""
        if (picturing := self.heads.picturing) is not None and (leading := _leading(scores, SHORTLIST)):
            rows = np.array(leading)
            found = picturing.agreement(query.out.inputs, self._titles(rows), self.book.words.take(rows))
            bonus = float(picturing.weight) * found.numpy()[0]
            if len(readable := rows[~np.isnan(bonus)]):
                scores[readable] = scoring.trade(scores[readable], bonus[~np.isnan(bonus)])
        return scores

    def _ingredient_match(self, query: Query) -> np.ndarray:
        if query.refined is None:
            raise DishLensError("this model does not recognise ingredients, so it cannot search by them")
        return self._listed(scoring.top_ingredients(query.refined))

    def _photo_match(self, query: Query) -> np.ndarray:
        if not len(self.book.photo_rows):
            raise DishLensError("no recipe in this cookbook has a photo, so it cannot be searched by photo")
        scores = np.full(len(self.book), np.nan, np.float32)
        scores[self.book.photo_rows] = self._photo_privates @ normalize(query.out.private[0], dim=0)
        return scores

    def _listed(self, weights: torch.Tensor) -> np.ndarray:
        """For each recipe, the sum of `weights` over the ingredients that it lists."""
        columns = np.bincount(self.column_of + 1, weights.numpy(), len(self.book.ingredient_names) + 1)[1:]
        used = np.flatnonzero(columns)
        if len(self.book) > 5000 and 4 * len(used) < len(columns):  # Only those ingredients' recipes are visited.
            scores, lists = np.zeros(len(self.book), np.float32), self._by_ingredient
            for column, weight in zip(used, columns[used].astype(np.float32), strict=True):
                np.add.at(scores, lists.indices[lists.indptr[column] : lists.indptr[column + 1]], weight)
            return scores
        return np.asarray(self.book.ingredients @ columns.astype(np.float32))

    @cached_property
    def _by_ingredient(self) -> sparse.csc_array:
        return self.book.ingredients.tocsc()

    def _named_dishes(self, out: HeadOutput) -> np.ndarray:
        """For a recipe that bears a dish's name, the probability of that dish."""
        scores = np.zeros(len(self.book), np.float32)
        if out.dish_logits is None:
            return scores
        chances = out.dish_logits[0].softmax(0).numpy()
        if out.logits is not None:  # Half by all the dishes that the model knows, half by those it answers with.
            chances /= 2
            chances[: out.logits.shape[1]] += out.logits[0].softmax(0).numpy() / 2
        keys, rows = self.book.tensors["name_keys"].numpy(), self.book.tensors["name_rows"].numpy()
        for dish in np.flatnonzero(chances > 0.02):
            key = store.name_key(self.heads.spec.dishes[dish])
            scores[rows[keys.searchsorted(key) : keys.searchsorted(key, "right")]] += float(chances[dish])
        return scores

    @cached_property
    def _photo_embeds(self) -> torch.Tensor:
        return torch.cat([normalize(part.float(), dim=1).half() for part in self.book.tensors["photos"].split(1024)])

    @cached_property
    def _photo_privates(self) -> torch.Tensor:
        parts = self.book.tensors["photos"].split(1024)
        return torch.cat([normalize(self.heads(part, raw=True).private, dim=1) for part in parts])

    def _varied(self, rows: list[int], scores: np.ndarray, count: int) -> list[tuple[int, float]]:
        """The best of `rows` but for near copies. In a crowded book, likeness to a better title marks one down."""
        chosen: dict[int, float] = {}
        kept: list[tuple[int, int, set[int]]] = []
        titles, own = self.book.headings["title"], scores[rows]
        left, directions = own.copy(), self._directions(rows)
        while len(chosen) < count and left.max(initial=-np.inf) > -np.inf:
            row = rows[at := int(left.argmax())]
            score, left[at] = float(left[at]), -np.inf
            candidate = (row, store.name_key(titles[row].as_py()), set(self.book.members(row).tolist()))
            if not any(self._near_copies(candidate, other) for other in kept):
                chosen[row] = score
                kept.append(candidate)
                left = np.minimum(left, own - SAMENESS * self.crowding * np.einsum("rd,d", directions, directions[at]))
        return list(chosen.items())

    def _directions(self, rows: list[int]) -> np.ndarray:
        """What sets these titles apart from the cookbook's usual one, where that matters."""
        if not self.crowding or "text" not in self.book.tensors:
            return np.zeros((len(rows), 1), np.float32)
        return normalize(self._titles(rows) - self._usual_title, dim=1).numpy()

    def _titles(self, rows: np.ndarray | list[int]) -> torch.Tensor:
        return torch.from_numpy(self.book.tensors["text"].numpy()[rows]).float()

    @cached_property
    def _usual_title(self) -> torch.Tensor:
        return self.book.tensors["text"][:: len(self.book) // 2000 + 1].float().mean(0)

    def _near_copies(self, one: tuple[int, int, set[int]], other: tuple[int, int, set[int]]) -> bool:
        """The same title over mostly the same ingredients, or a similar title over nearly all the same."""
        either = len(one[2] | other[2])
        overlap = len(one[2] & other[2]) / either if either else 1.0
        if one[1] == other[1]:
            return overlap >= 0.7
        if overlap < 0.85 or either < 3:
            return False
        titles = self.book.tensors.get("text")
        return either >= 6 if titles is None else float(titles[one[0]].float() @ titles[other[0]].float()) > 0.85


def _check_fit(book: Cookbook, checkpoint: Checkpoint) -> None:
    stale = []
    if checkpoint.text and book.manifest["text_key"] != checkpoint.text.key:
        stale.append("its recipes were embedded by another text tower, or by none")
    if len(book.photo_rows) and book.manifest["backbone_key"] != checkpoint.backbone.key:
        stale.append("its photos were embedded by another backbone")
    if stale:
        command = index_command(book.source, f"{Path(book.source).absolute().name}-rebuilt", checkpoint.source)
        raise DishLensError(f"the cookbook does not fit this model: {' and '.join(stale)}. To rebuild it: {command}")


def _leading(scores: np.ndarray, depth: int) -> list[int]:
    """The rows of the highest scores above minus infinity. Of equal ones the earlier row comes first."""
    place = max(len(scores) - depth, 0)
    lowest = np.partition(scores, place)[place]
    rows = np.flatnonzero(scores >= lowest if lowest > -np.inf else scores > lowest)
    return rows[np.argsort(-scores[rows], kind="stable")[:depth]].tolist()
