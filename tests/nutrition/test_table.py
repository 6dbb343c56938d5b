"""The shipped table."""

import runpy

import pytest

from conftest import ROOT
from dishlens.ingredients import Vocabulary
from dishlens.nutrition.table import FILE, food_for, rows

USDA = ROOT.parent / "shared" / "data" / "usda"


def test_every_ingredient_has_a_row_or_a_parent_with_one():
    vocabulary = Vocabulary.default()
    assert [name for name in vocabulary if food_for(name, name, vocabulary) is None] == []


def test_each_ingredient_ends_with_its_one_general_row():
    for name, (*finer, general) in rows().items():
        assert not general.when and all(food.when and all(food.when) for food in finer), name


@pytest.mark.skipif(not USDA.exists(), reason="needs the USDA data")
def test_the_figures_are_usdas():
    script = runpy.run_path(str(ROOT / "benchmarks" / "nutrition_table.py"))
    assert script["filled"](USDA) == script["read"](FILE)
