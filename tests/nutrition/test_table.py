"""The shipped table."""

import runpy

from conftest import ROOT
from dishlens.foods import food_list, starter_recipes
from dishlens.ingredients import Vocabulary
from dishlens.nutrition import nutrition_of, plain_food
from dishlens.nutrition.table import FILE, food_for, rows


def test_every_ingredient_has_a_row_or_a_parent_with_one():
    vocabulary = Vocabulary.default()
    assert [name for name in vocabulary if food_for(name, name, vocabulary) is None] == []


def test_each_ingredient_ends_with_its_one_general_row():
    for name, (*finer, general) in rows().items():
        assert not general.when and all(food.when and all(food.when) for food in finer), name


def test_every_starter_recipe_has_a_believable_estimate():
    servings = {recipe.id: nutrition_of(recipe).per_serving for recipe in starter_recipes()}
    assert [name for name, one in servings.items() if not (one and 5 < one.kcal < 1700 and one.sodium_mg < 5000)] == []


def test_every_plain_food_that_is_eaten_has_figures():
    plain = {food.name: plain_food(food.name, food.ingredient) for food in food_list().values() if food.ingredient}
    assert [name for name, one in plain.items() if not (one and one.per_portion.kcal < 600)] == ["tea leaves"]


def test_the_figures_are_usdas(shared_data):
    script = runpy.run_path(str(ROOT / "benchmarks" / "nutrition_table.py"))
    assert script["filled"](shared_data / "usda") == script["read"](FILE)
