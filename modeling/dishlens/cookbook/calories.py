"""The calories of a serving of every recipe in a cookbook, for filtering."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ..errors import DishLensError
from ..hashing import digest, file_digest
from ..ingredients import Ingredient, Vocabulary
from ..nutrition import Estimator
from ..storage import cache_folder, staged_file
from . import store
from .book import Cookbook
from .recipe import Recipe

_PACKAGE = Path(__file__).parent.parent
_METHOD = ("nutrition/*.py", "ingredients/*.py", "assets/*.csv")  # Everything that an estimate depends on.


@cache
def _method_digest() -> str:
    return digest([file_digest(path) for pattern in _METHOD for path in sorted(_PACKAGE.glob(pattern))])


def method_key(own_ingredients: Sequence[Ingredient]) -> str:
    """Stored figures are used only under the same key, so that the filter always agrees with the card."""
    return digest(_method_digest(), [asdict(ingredient) for ingredient in own_ingredients])


class CalorieBuilder:
    """Gathers the figures for a new index. A recipe that one of `lenders` holds is not worked out again."""

    def __init__(self, own_ingredients: Sequence[Ingredient], lenders: Iterable[Cookbook]) -> None:
        self.key, self._estimator = (
            method_key(own_ingredients),
            Estimator(Vocabulary.default().extended(own_ingredients)),
        )
        self._known: dict[int, float] = {}
        for book in lenders:
            if book.manifest.get("kcal_key") == self.key:
                self._known |= zip(book.tensors["kcal_keys"].tolist(), book.tensors["kcal"].tolist(), strict=True)
        self._keys: list[int] = []

    def add(self, recipes: Iterable[Recipe]) -> None:
        for recipe in recipes:
            lines = (recipe.ingredients, recipe.ingredient_groups, recipe.instructions)
            key = store.text_key(repr((recipe.title, recipe.servings, recipe.nutrition, lines)))
            if key not in self._known:
                self._known[key] = _kcal(self._estimator, recipe)
            self._keys.append(key)

    def tensors(self) -> dict[str, torch.Tensor]:
        kcal = torch.tensor([self._known[key] for key in self._keys], dtype=torch.float32)
        return {"kcal": kcal, "kcal_keys": torch.tensor(self._keys, dtype=torch.int64)}


def calories(book: Cookbook) -> np.ndarray:
    """A figure for each recipe, or NaN. Those that the index does not hold are worked out once, and cached."""
    key = method_key(book.own_ingredients)
    if book.manifest.get("kcal_key") == key:
        return book.tensors["kcal"].numpy()
    name = f"{digest(key, book.manifest.get('checksums'), file_digest(book.folder / store.RECIPES))}.npy"
    with suppress(OSError, ValueError, EOFError):
        if (cached := np.load(cache_folder() / "calories" / name)).shape == (len(book),):
            return cached
    estimator = Estimator(book.vocabulary)
    recipes = tqdm(book, "Working out calories", len(book), unit=" recipes", disable=None, delay=1)
    kcal = np.array([_kcal(estimator, recipe) for recipe in recipes], np.float32)
    with suppress(OSError, DishLensError), staged_file(cache_folder() / "calories" / name, overwrite=True) as path:
        np.save(path, kcal)
    return kcal


def _kcal(estimator: Estimator, recipe: Recipe) -> float:
    return np.nan if (kcal := estimator.kcal(recipe)) is None else kcal
