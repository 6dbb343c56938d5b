"""Whether a recipe is for a dish, is related to it, or only fills the list."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch.nn.functional import normalize

from ..analysis import Category
from ..ingredients.words import Phrase, phrase
from ..model.heads import NamedHeads
from .search import Search

LIKELY = 0.15
# What follows one of these only describes the dish: "pancakes with syrup", "pho (beef noodle soup)".
_AFTER_THE_DISH = {"with", "in", "on", "for", "from", "recipe", "(", ",", ":", ";"}
MOST_AHEAD = 5  # Of the user's recipes for the dish. The rest of the list allows for its being another dish.


class _Name(NamedTuple):
    words: Phrase
    numbers: frozenset[str]  # They tell chicken 65 from chicken, and one set menu from the next.

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(phrase(text), frozenset(re.findall(r"\d+", text)))


class Relations:
    def __init__(self, search: Search) -> None:
        self.search, self.spec = search, search.heads.spec

    def __call__(self, candidates: Sequence[Category], rows: Sequence[int]) -> list[str]:
        """For each recipe: "same" if it is for the first candidate or a kind of it, else "related" or "other".

        Related are the recipes of its family, of the other likely candidates, and of a similar name.
        """
        if not candidates:
            return ["other"] * len(rows)
        dish = candidates[0].label
        own = [dish, *self._kinds.get(dish, ())]
        likely = [dish, *(one.label for one in candidates if one.score >= LIKELY)]
        families = {self.spec.families.get(label, label) for label in likely}
        relatives = families | {kind for family in families for kind in self._kinds.get(family, ())}
        names = {_Name.of(name) for label in own for name in (label, *self.spec.other_names.get(label, ()))}
        return [
            self._relation(dish, row, set(own), relatives, names, is_similar)
            for row, is_similar in zip(rows, self._similar(dish, rows), strict=True)
        ]

    def own_recipes(self, candidates: Sequence[Category], rows: np.ndarray) -> list[int]:
        """The first few of `rows` that are for the first candidate. One that is named after a plain food counts."""
        named, place = self.search.recipes.dishes, self.spec.dish_index[candidates[0].label] if candidates else None
        pairs = zip(rows.tolist(), self(candidates, rows.tolist()), strict=True)
        return [row for row, relation in pairs if relation == "same" or place in named.row(row)][:MOST_AHEAD]

    def _relation(
        self, dish: str, row: int, own: set[str], relatives: set[str], names: set[_Name], is_similar: bool
    ) -> str:
        recipes = self.search.recipes
        if ingredient := self.spec.single_ingredient.get(dish):
            uses = self.spec.ingredient_index[ingredient] in recipes.ingredients.row(row)
            return "related" if uses else "other"
        named_after = {self.spec.dishes[at] for at in recipes.dishes.row(row)}
        title, numbers = _Name.of(self.search.book.headings["title"][row].as_py())
        fitting = [name.words for name in names if name.words and name.numbers <= numbers]
        ends = [at + len(name) for name in fitting for at in range(len(title)) if title[at : at + len(name)] == name]
        head_end = next((at for at, word in enumerate(title) if at and word in _AFTER_THE_DISH), len(title))
        if named_after & own or (head_end in ends and not named_after):
            return "same"
        return "related" if ends or is_similar or named_after & relatives else "other"

    def _similar(self, dish: str, rows: Sequence[int]) -> list[bool]:
        heads, titles = self.search.heads, self.search.recipes.titles
        if not isinstance(heads, NamedHeads):
            return [False] * len(rows)
        embedded = torch.from_numpy(titles.numpy()[list(rows)]).float()
        name = heads.dishes.names[self.spec.dish_index[dish]]
        similarity = normalize(embedded - heads.dishes.mean_name, dim=1) @ normalize(
            name - heads.dishes.mean_name, dim=0
        )
        return (similarity >= heads.ranker.related_similarity).tolist()

    @cached_property
    def _kinds(self) -> dict[str, list[str]]:
        kinds: dict[str, list[str]] = {}
        for kind, family in self.spec.families.items():
            kinds.setdefault(family, []).append(kind)
        return kinds
