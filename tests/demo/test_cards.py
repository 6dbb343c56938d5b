"""A recipe on its card, and as it is taken away."""

import json
from types import SimpleNamespace

from recipe_scrapers import scrape_html

from dishlens.analysis import RecipeMatch
from dishlens.cookbook.readers.fields import make_recipe
from dishlens.cookbook.readers.schema_org import recipes_in
from dishlens.cookbook.recipe import Recipe
from dishlens.demo import views
from dishlens.demo.cards import card
from dishlens.demo.visit import Visit
from dishlens.ingredients import Vocabulary
from dishlens.nutrition import DISCLAIMER

PIE = Recipe(
    "1",
    "Fig pie",
    ("200 g flour", "100 g butter", "300 g figs"),
    ("Rub the butter in.", "Fill it, and bake </script> it."),
    servings="4",
    author="Zoë",
    ingredient_groups=("Pastry", "Pastry", "Filling"),
    instruction_groups=("Pastry", "Baking"),
    times={"prep": "1 h 10 min", "cook": "40-50 min", "rest": "overnight"},
    notes=("Cover <it>.",),
)


class Book(list):
    vocabulary, model_written = Vocabulary.default(), False


def card_of(recipe, servings=None, relation="same", model_written=False):
    (book := Book([recipe])).model_written = model_written
    return card(book, RecipeMatch("1", recipe.title, 1.0, [], [], None, relation, 0), servings)


def html_of(*cards):
    spec = SimpleNamespace(single_ingredient={}, staples=[], ingredients=["fig"])
    analysis = SimpleNamespace(plain_food=None, filters=[])
    return views.render("cards", cards=cards, analysis=analysis, dish="pie", spec=spec, visit=Visit(photo=0))


def in_order(text, *parts):
    for part in parts:
        text = text[text.index(part) + len(part) :] if part in text else None
        if text is None:
            return False
    return True


def test_a_card_shows_groups_times_and_notes_as_text():
    parts = ("<b>1 h 10 min</b>", ">Pastry<", ">200 g flour<", ">Filling<", ">Baking<", ">Cover &lt;it&gt;.<")
    assert in_order(html_of(card_of(PIE)), *parts)


def test_recipes_for_the_dish_stand_apart():
    cards = [card_of(Recipe("1", f"Is {name}", ()), relation=name) for name in ("other", "related", "same")]
    assert in_order(html_of(*cards), "For pie", "Is same", "Similar dishes", "Is related", "not a match", "Is other")
    assert "No recipe for pie" in html_of(*cards[:2]) and "For pie" not in html_of(*cards[:2])


def test_a_card_says_why_it_has_no_figure_for_a_serving():
    unscalable = html_of(card_of(Recipe("1", "Bread", ("500 g flour", "salt to taste"), servings="1 loaf")))
    for text in ("does not say how many it serves", "The whole recipe", "left out", DISCLAIMER, "· 1 loaf"):
        assert text in unscalable
    assert "kcal</b> a serving" not in unscalable and "<input" not in unscalable
    unreadable = html_of(card_of(Recipe("1", "Bread", ("<i>flour",), servings="4 to 6")))
    assert "No estimate" in unreadable and "serves 4 to 6" in unreadable and "<i>" not in unreadable


def test_the_text_has_the_whole_recipe_as_scaled():
    text = card_of(PIE, servings=8, model_written=True).text
    parts = ("Fig pie", "serves 8", "rest: overnight", "Pastry\n- 400 g flour", "Baking\n1. Fill it", "Cover <it>.")
    assert in_order(text, *parts, "(estimated): calories", "By Zoë", "not scaled", "model-written")


def test_the_json_is_read_by_the_library_that_mealie_imports_with():
    pie = card_of(PIE)
    page = f'<html><head><script type="application/ld+json">{pie.json_ld}</script></head></html>'
    read = scrape_html(page, "https://recipes.example", supported_only=False)
    assert (read.title(), read.author(), read.yields(), read.prep_time()) == ("Fig pie", "Zoë", "4 servings", 70)
    assert read.ingredients() == ["Pastry:", "200 g flour", "100 g butter", "Filling:", "300 g figs"]
    assert read.instructions_list()[:3] == ["Pastry", "Rub the butter in.", "Baking"]
    assert read.nutrients()["calories"] == f"{pie.nutrition.per_serving.kcal} kcal"
    assert in_order(read.description(), "cook: 40-50 min", "rest: overnight", "Cover", "estimate")


def test_the_json_is_read_back_by_dishlens():
    [fields] = recipes_in(json.loads(card_of(PIE).json_ld))
    read = make_recipe("pie.json", **{name: value for name, value in fields.items() if name != "images"})
    assert read.grouped_ingredients() == PIE.grouped_ingredients()
    assert (read.instruction_groups, read.times["prep"]) == (PIE.instruction_groups, "1 h 10 min")
