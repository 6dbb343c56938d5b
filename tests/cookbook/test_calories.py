"""Filtering by calories, with figures from the index or the cache."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.calories import calories
from dishlens.cookbook.filters import Filters, RecipeFilter
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError
from dishlens.ingredients import ingredients_from_rows
from dishlens.nutrition import Estimator

RECIPES = [
    Recipe("light", "Flatbread", ("200 g flour",), servings="2"),
    Recipe("rich", "Shortbread", ("200 g flour", "100 g butter"), servings="2"),
    Recipe("own", "Cake", ("1 kg butter",), servings="2", nutrition={"calories": "100 kcal"}),
    Recipe("no servings", "Loaf", ("10 g flour",)),
    Recipe("unknown food", "Snack", ("2 kuli kuli",), servings="1"),
]


@pytest.fixture
def estimated(monkeypatch):
    """The recipes that are worked out from now on."""
    ids, kcal = [], Estimator.kcal
    monkeypatch.setattr(Estimator, "kcal", lambda self, recipe: ids.append(recipe.id) or kcal(self, recipe))
    return ids


def test_only_recipes_known_to_be_light_enough_are_kept(make_book):
    recipe_filter = RecipeFilter(make_book(RECIPES))
    assert recipe_filter.allowed(Filters(max_calories=364)).tolist() == [True, False, True, False, False]
    assert recipe_filter.allowed(Filters(max_calories=363, title="cake")).tolist() == [False, False, True, False, False]
    (account,) = recipe_filter.accounts(Filters(max_calories=400))
    assert (account.filter, account.term, account.left_out) == ("max_calories", "400", 3)
    assert "3 of 5, 2 for having no figure" in account.message
    for most in (0, -5, float("nan"), float("inf"), "400", True):
        with pytest.raises(DishLensError, match="expected max_calories"):
            recipe_filter.allowed(Filters(max_calories=most))


def test_a_cookbooks_own_ingredients_bring_their_figures(make_book):
    own = ingredients_from_rows([{"name": "kuli kuli", "kcal": "500", "grams_each": "15"}])
    assert calories(make_book(RECIPES, ingredients=own))[-1] == 150


def test_an_index_without_figures_is_worked_out_once(make_book, estimated, monkeypatch, tmp_path):
    book = make_book(RECIPES)
    book.manifest.pop("kcal_key", None)
    estimated.clear()
    monkeypatch.setenv("DISHLENS_CACHE", str(tmp_path))
    for _ in range(2):
        np.testing.assert_array_equal(calories(book), [364, 722, 100, np.nan, np.nan])
    assert len(estimated) == len(book)
    next((tmp_path / "calories").iterdir()).write_bytes(b"damaged")
    assert len(calories(book)) == len(book)


def test_a_format_1_index_can_be_filtered():
    book = Cookbook(Path(__file__).parents[1] / "fixtures" / "format-1" / "index")
    (account,) = RecipeFilter(book).accounts(Filters(max_calories=500))
    assert f"{len(book)} for having no figure" in account.message  # Its recipes give no servings.


def test_an_index_holds_its_figures_and_lends_them(make_book, estimated):
    book = make_book(RECIPES)
    estimated.clear()
    changed = make_book([replace(RECIPES[0], servings="4"), *RECIPES[1:]], reuse=[book])
    np.testing.assert_array_equal(calories(changed), [182, 722, 100, np.nan, np.nan])
    assert estimated == ["light"]
