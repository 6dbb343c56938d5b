"""Recipes as bags of words, which is how the search reads their lines and steps."""

from array import array
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import xxhash

from ..ingredients.words import words
from ..model.projection import Bags
from .recipe import Recipe

TENSORS = ("word_offsets", "word_keys", "word_counts")  # The fields of `Bags`, as an index names them.
MARKS = "(),;:"


@lru_cache(200_000)
def _key(word: str) -> int:
    return xxhash.xxh32_intdigest(word.encode(errors="replace")) >> 1


class BagBuilder:
    """Holds five bytes for each distinct word of each recipe."""

    def __init__(self, recipes: Iterable[Recipe] = ()) -> None:
        self._offsets, self._keys, self._counts = array("q", [0]), array("i"), array("B")
        for recipe in recipes:
            self.add(recipe)

    def add(self, recipe: Recipe) -> None:
        counts = Counter(words(" ".join((recipe.title, *recipe.ingredients, *recipe.instructions))))
        for mark in MARKS:
            counts.pop(mark, None)
        self._keys.extend(map(_key, counts))
        self._counts.extend([count if count < 255 else 255 for count in counts.values()])
        self._offsets.append(len(self._keys))

    def bags(self) -> Bags:
        return Bags(*map(np.asarray, (self._offsets, self._keys, self._counts)))
