"""From a recipe to one serving's figures."""

import subprocess
import sys
from dataclasses import replace

import pytest

from conftest import ROOT
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError
from dishlens.ingredients import Vocabulary, ingredients_from_rows
from dishlens.nutrition import Estimator, Serving, nutrition_of, plain_food, scale


def recipe(*lines, servings="1", **fields):
    return Recipe("id", "Supper", lines, servings=servings, **fields)


def line(text, *others, **fields):
    return nutrition_of(recipe(text, *others, **fields)).working.lines[0]


def test_a_serving_is_the_lines_sum_over_the_servings():
    supper = recipe("200 g flour", "100 g butter", "salt to taste", servings="Serves 4")
    found = nutrition_of(supper)
    assert [(one.grams, one.kcal, one.ndb_no, one.note) for one in found.working.lines] == [
        (200, 728, "20081", None),
        (100, 717, "01001", None),
        (None, None, None, "no amount"),
    ]
    assert found.per_serving == Serving(361, 5.4, 20.8, 38.2, 1.4, 0.1, 162)
    assert (found.per_serving.source, found.working.whole_recipe.kcal, Estimator().kcal(supper)) == (
        "estimated",
        1445,
        361,
    )


@pytest.mark.parametrize(
    ("text", "grams", "food"),
    [
        ("1 cup rice", 185, "regular, raw"),
        ("1 cup cooked rice", 158, "cooked"),
        ("200克米饭", 200, "cooked"),
        ("100 g spaghetti, cooked and drained", 100, "dry"),
        ("100 g dried chickpeas", 100, "raw"),
        ("1 tin chickpeas", 400, "canned"),
        ("1 cup milk (or skim)", 244, "whole"),
        ("1 cup skim milk", 245, "nonfat"),
        ("100 g ground beef", 100, "80%"),
        ("2 large eggs", 100, "Egg"),
        ("1 small onion", 70, "Onions"),
        ("2 cloves garlic", 6, "Garlic"),
        ("1 cup packed brown sugar", 220, "brown"),
        ("1 kg chicken", 680, "meat and skin"),
        ("1 kg boneless chicken", 1000, "meat only"),
        ("1 kg beef bones", 100, "Beef"),
        ("9 (3 inch) tart shells", 200, "Pie crust"),
        ("2 thin pork loin cutlets", 210, "Pork"),
    ],
)
def test_a_line_means_the_food_in_its_state(text, grams, food):
    found = line(text)
    assert found.grams == pytest.approx(grams, rel=0.01)
    assert food in found.food


def test_two_foods_on_one_line_both_count():
    assert [one.grams for one in nutrition_of(recipe("1 egg plus 2 yolks")).working.lines] == [50, 34]


def test_frying_oil_counts_as_far_as_it_is_taken_up():
    potatoes = "1 kg potatoes"
    assert line("1 l oil, for frying", potatoes).grams == 80
    assert line("oil for deep-frying", potatoes).grams == 80
    assert line("1 l oil", potatoes, instructions=("Fry until golden.",)).grams == 80
    assert line("2 tbsp oil, for frying", potatoes).grams == 28
    assert line("1 cup oil", "500 g flour", instructions=("Bake at 180 °C.",)).grams == 224


def test_brine_and_boiling_water_are_not_all_eaten():
    assert line("2 tbsp salt, for the boiling water", "500 g pasta").note == "not eaten"
    assert line("1 kg salt", "1 kg cod", instructions=("Bake in the salt crust.",)).grams == 10
    assert line("200 g sugar", "1 kg pork", ingredient_groups=("For the brine", "")).grams == 20
    assert line("100 g feta in brine").grams == 100
    assert line("4 eggs, for poaching").grams == line("200 g potatoes for boiling").grams == 200
    assert line("200 g salmon with bones").grams == line("200 g salmon bones removed").grams == 200


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["chicken thighs", "100 g rice"], "'chicken thighs' cannot be counted (no amount)"),
        (["300 g zorblat", "100 g rice"], "'300 g zorblat' cannot be counted (an unknown food)"),
        (["2 zorblats, chopped", "100 g rice"], "'2 zorblats, chopped'"),
        (["1 tsp salt", "flour, as needed"], "no amounts"),
        (["1 g rice " * 100], "too long"),
        ([], "no amounts"),
    ],
)
def test_a_line_that_matters_leaves_no_figure(lines, reason):
    found = nutrition_of(recipe(*lines))
    assert (found.per_serving, found.working.whole_recipe, Estimator().kcal(recipe(*lines))) == (None, None, None)
    assert reason in found.working.note


def test_slight_lines_are_only_left_out():
    found = nutrition_of(
        recipe("500 g rice", "1 tsp zorblat", "pepper", "peanuts, to serve", "1 (2 quart) baking dish")
    )
    assert found.per_serving.kcal == 1825
    assert [one.note for one in found.working.lines] == [
        None,
        "an unknown food",
        "no amount",
        "no amount",
        "not a food",
    ]


def test_unknown_servings_give_only_the_whole_recipe():
    found = nutrition_of(recipe("100 g flour", servings="1 loaf"))
    assert (found.per_serving, found.working.whole_recipe.kcal) == (None, 364)
    assert "how many it serves" in found.working.note


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"calories": "1,250 kcal", "fat": "9,5 g", "saturated fat": "3 g"}, Serving(1250, fat_g=9.5)),
        ({"energy": "1674 kJ", "salt": "1.5g"}, Serving(400, sodium_mg=600)),
        ({"energy": "1674 kJ / 401 kcal", "sodium": "0.3 g"}, Serving(401, sodium_mg=300)),
        ({"calories": "300", "carbs": "12", "fibre": "2 grams"}, Serving(300, carbohydrate_g=12, fiber_g=2)),
    ],
)
def test_a_recipes_own_figures_win(facts, expected):
    found = nutrition_of(recipe("100 g flour", servings=None, nutrition=facts))
    assert found.per_serving == replace(expected, source="recipe")


@pytest.mark.parametrize(
    "facts",
    [{"calories": "0"}, {"protein": "3 g"}, {"calories": "90 per 100 g"}, {"calories": "90", "serving size": "100 g"}],
)
def test_own_figures_without_a_servings_calories_give_way(facts):
    assert nutrition_of(recipe("100 g flour", nutrition=facts)).per_serving.source == "estimated"


def test_a_plain_food_has_a_usual_portion():
    banana = plain_food("banana")
    assert (banana.per_100_g.kcal, banana.portion_g, banana.per_portion.kcal) == (89, 118, 105)
    assert plain_food("pomelo", "grapefruit").food == "Pummelo, raw"
    assert (plain_food("espresso", "coffee").portion_g, plain_food("coffee").portion_g) == (30, 240)
    assert plain_food("zorblat") is None


SCALED = {
    "1½ cups flour": "3 cups flour",
    "⅓ cup (80 ml) milk": "⅔ cup (160 ml) milk",
    "2-3 carrots, in 2 cm pieces": "4-6 carrots, in 2 cm pieces",
    "1 (14 oz) can tomatoes": "2 (14 oz) can tomatoes",
    "2 cod fillets, 150 g each": "4 cod fillets, 150 g each",
    "2 cod fillets (300 g)": "4 cod fillets (600 g)",
    "1 egg plus 2 yolks": "2 egg plus 4 yolks",
    "0.75 l stock": "1.5 l stock",
    "half a cup of rice": "1 cup of rice",
    "猪肉250克": "猪肉500克",
    "Pinch of salt": "2 × Pinch of salt",
    "pepper to taste": "pepper to taste",
}


def test_scaling_changes_only_the_amounts():
    doubled = scale(recipe(*SCALED, servings="Serves 2"), 4)
    assert (doubled.ingredients, doubled.servings) == (tuple(SCALED.values()), "4")


@pytest.mark.parametrize("servings", [1, 3, 7, 50])
def test_scaling_keeps_a_servings_figures(servings):
    supper = recipe(*SCALED, servings="4")
    assert nutrition_of(scale(supper, servings)).per_serving.kcal == pytest.approx(Estimator().kcal(supper), rel=0.03)


def test_scaling_refuses_what_it_cannot_do():
    with pytest.raises(DishLensError, match="does not say how many"):
        scale(replace(recipe("1 egg"), servings=None), 2)
    for servings in (0, -1, float("nan"), 1001, "2"):
        with pytest.raises(DishLensError, match="expected a number of servings"):
            scale(recipe("1 egg"), servings)


def test_it_needs_no_torch():
    code = "import sys, dishlens.nutrition as n; n.plain_food('egg'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT / "modeling").returncode == 0


def with_own(**row):
    return Vocabulary.default().extended(ingredients_from_rows([{"name": "zorblat", **row}]))


def test_own_ingredients_bring_figures_or_take_their_parents():
    snack = recipe("2 zorblats", "100 g flour")
    found = nutrition_of(snack, with_own(kcal="500", fat_g="12,5", grams_each=20))
    assert found.per_serving == Serving(564, fat_g=6.0)  # The other nutrients are unknown, not nought.
    assert nutrition_of(snack, with_own(parents="peanut", grams_each=50)).per_serving.kcal == 567 + 364
    assert nutrition_of(recipe("100 g flour"), with_own(name="flour", kcal=300)).per_serving.kcal == 300


@pytest.mark.parametrize("row", [{"kcal": "lots"}, {"kcal": 2000}, {"kcal": 1, "sodium_mg": "1,200"}, {"fat_g": 3}])
def test_own_figures_are_checked(row):
    with pytest.raises(DishLensError, match="Ingredient row 1"):
        with_own(**row)
