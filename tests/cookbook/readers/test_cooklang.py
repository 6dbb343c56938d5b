import sys

import pytest

from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError

TEXT = """---
title: 1984
serves: 2
source:
  author: Ada
  url: https://example.org/eggs
images: [https://example.org/eggs.jpg]
---
> Quick.

== Eggs ==
Beat @eggs{3} with @sea salt{1/2%tsp} -- not more
in a #small bowl{}.

Fry @onion{1}(sliced) in @butter for ~{5%minutes}.
"""


def test_a_recipe_with_its_picture(write, read, photo):
    pytest.importorskip("cooklang")
    write("Fried Eggs.jpg", photo)
    [recipe] = read(write("Fried Eggs.cook", "\ufeff" + TEXT.replace("\n", "\r\n")))
    assert recipe == Recipe(
        "Fried Eggs",
        "1984",
        ("3 eggs", "1/2 tsp sea salt", "1 onion, sliced", "butter"),
        ("Beat eggs with sea salt in a small bowl.", "Fry onion in butter for 5 minutes."),
        description="Quick.",
        ingredient_groups=("Eggs",) * 4,
        instruction_groups=("Eggs",) * 2,
        servings="2",
        author="Ada",
        url="https://example.org/eggs",
        photo=photo,
        photo_url="https://example.org/eggs.jpg",
    )


def test_older_metadata_and_bad_markup(write, read):
    pytest.importorskip("cooklang")
    write("b.cook", "Add @{1%g}.")
    recipe, skipped = read(write("Tea.cook", ">> cuisine: Thai\nSteep @tea.").parent)
    assert (recipe.title, recipe.cuisine, recipe.ingredients) == ("Tea", "Thai", ("tea",))
    assert "ingredient name" in skipped.reason


def test_the_missing_extra_is_named(monkeypatch, write, read):
    monkeypatch.setitem(sys.modules, "cooklang", None)
    with pytest.raises(DishLensError, match=r'pip install "\.\[cooklang\]"'):
        read(write("Tea.cook", "Steep @tea."))


def test_a_referenced_recipe_brings_its_ingredients(write, read):
    pytest.importorskip("cooklang")
    write("sauces/Pesto.cook", "Pound @pine nuts{50%g}.")
    [recipe] = read(write("Pasta.cook", ">> time: 9 min\nToss with @./sauces/Pesto{2%tbsp}.\n\n> Eat at once."))
    assert recipe.grouped_ingredients() == [("", ["2 tbsp Pesto"]), ("Pesto", ["50 g pine nuts"])]
    assert (recipe.times, recipe.notes) == ({"total": "9 min"}, ("Eat at once.",))
