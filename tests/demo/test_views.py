from dataclasses import replace

import pytest

from dishlens import DishLens, train
from dishlens.analysis import RecipeMatch
from dishlens.cookbook.recipe import Recipe
from dishlens.demo import views
from dishlens.nutrition import DISCLAIMER, nutrition_of, plain_food

EVENTS = {"answer": 0, "map": 1, "scale": 2}


def card(recipe):
    match = RecipeMatch("1", recipe.title, 1.0, [], [], None, "same", 0)
    return str(views._parts().recipes([(match, recipe, nutrition_of(recipe))], [], True))


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("https://www.recipes.example/soup?a=1", "recipes.example"),
        ("HTTP://recipes.example", "recipes.example"),
        ("https://trusted.example@other.example/", "other.example"),
        ("javascript:alert('https://recipes.example')", None),
        ("data:text/html,soup", None),
        ("//recipes.example", None),
        (None, None),
    ],
)
def test_only_web_addresses_become_links(address, host):
    assert views.link_host(address) == host


def test_the_histogram_agrees_with_the_analysis(lens, photo):
    options = {"present": ["avocado"], "absent": ["tofu"]}
    analysis = lens(photo, **options)
    bars = {bar.label: bar for bar in views._bars(lens, analysis, options)}
    assert (bars["avocado"].change, bars["tofu"].change) == ("added", "removed") and bars["salt"].staple
    for one in analysis.refined:
        assert (bars[one.label].before, bars[one.label].after) == pytest.approx((one.before, one.score), abs=1e-4)


def test_model_written_recipes_are_called_that(page_lens, monkeypatch):
    assert "kitchen-tested" not in views.shell(page_lens, [], EVENTS)
    monkeypatch.setitem(page_lens.cookbook.manifest, "model_written", True)
    assert "model-written and not kitchen-tested" in views.shell(page_lens, [], EVENTS)


@pytest.mark.parametrize("task", ["category", "ingredients"])
def test_a_part_that_the_model_lacks_is_left_out(tiny_backbone, menu, photo, tmp_path, task):
    train(menu, tmp_path / "model", backbone=str(tiny_backbone), architecture="single", task=task, width=8, epochs=1)
    lens, names_dishes = DishLens.from_pretrained(tmp_path / "model"), task == "category"
    shell = views.shell(lens, [], EVENTS)
    results = views.results(lens, lens(photo, assume_food=True), {})
    assert ("ingredients-panel" in shell) == ('value="ingredients"' in shell) == (not names_dishes)
    assert bool(results["panels"]["dish"].strip()) == bool(results["targets"]["dish"]) == names_dishes
    assert bool(results["targets"]["ingredient"]) != names_dishes and "<details" in results["panels"]["recipes"]


def test_a_card_shows_groups_times_and_notes_as_text():
    more = {"ingredient_groups": ("Pastry", "<b>Filling"), "times": {"prep": "9 min"}, "notes": ("Cover <it>.",)}
    html = card(Recipe("1", "Pie", ("flour", "figs"), **more))
    places = [
        html.index(text) for text in ("Pastry", "flour", "&lt;b&gt;Filling", "figs", "9 min", "Cover &lt;it&gt;.")
    ]
    assert places == sorted(places)


def test_a_card_says_why_it_has_no_figure_for_a_serving():
    unscalable = card(Recipe("1", "Bread", ("500 g flour", "salt to taste"), servings="1 loaf"))
    for text in ("does not say how many it serves", "The whole recipe", "left out", DISCLAIMER, "· 1 loaf"):
        assert text in unscalable
    assert "kcal</b> a serving" not in unscalable and "<input" not in unscalable
    unreadable = card(Recipe("1", "Bread", ("<i>flour",), servings="4 to 6"))
    assert "No estimate" in unreadable and "serves 4 to 6" in unreadable and "<i>" not in unreadable


def test_a_plain_food_shows_its_figures(lens, photo):
    html = views.results(lens, replace(lens(photo), plain_food=plain_food("banana")), {})["panels"]["recipes"]
    assert all(text in html for text in ("Nutrition of banana", "89 kcal", "118 g", "105 kcal"))
