"""What the server makes of a visit and its actions."""

import random
import threading
from dataclasses import replace

import pytest

from dishlens import DishLens, DishLensError, train
from dishlens.analysis import Category, IngredientState, Item
from dishlens.demo import build, histogram
from dishlens.demo.answers import Answers
from dishlens.demo.editor import Editor
from dishlens.demo.examples import Example
from dishlens.demo.maps import Maps
from dishlens.demo.uploads import Uploads
from dishlens.demo.views import render
from dishlens.demo.visit import Action, FilterValues, Question, Visit
from dishlens.nutrition import plain_food


def asker(lens, photo):
    answers = Answers(lens, [Example("", "", photo, "")], Uploads())

    def ask(*actions, visit=None, **filters):
        done = [Action(kind=kind, text=text) for kind, text in actions]
        return answers(Question(visit=visit or Visit(photo=0), actions=done), FilterValues(**filters))

    return ask


@pytest.fixture(scope="module")
def ask(page_lens, photos):
    return asker(page_lens, photos["grandma's special"])


@pytest.mark.parametrize("again", [("tick", "egg"), ("add", "Egg"), ("add", "eggs"), ("forget", "egg"), ("undo", "")])
def test_an_ingredient_that_is_ticked_again_has_its_first_score(ask, again):
    first, unticked = ask(), ask(("untick", "egg"))
    assert unticked.visit.corrections == {"egg": False} and unticked.panels != first.panels
    assert ask(again, visit=unticked.visit).panels == first.panels


def test_whatever_came_before_an_ingredient_ends_up_as_the_visitor_left_it(ask, page_lens, photos):
    rng, visit = random.Random(0), None
    for _ in range(10):
        kind, name = rng.choice(["tick", "untick"]), rng.choice(["egg", "tofu", "salt"])
        visit = ask((kind, name), visit=visit).visit
        refined = page_lens(photos["grandma's special"], **visit.options, top_recipes=0).refined
        assert (name in {one.label for one in refined if one.change != "removed"}) == (kind == "tick")


def test_a_dish_is_chosen_by_a_part_of_its_name(ask):
    assert ask(("dish", "Guaca")).visit.dish == "guacamole"
    with pytest.raises(DishLensError, match="Did you mean 'guacamole'"):
        ask(("dish", "guakamole"))


def test_known_ingredients_are_added_beside_unknown_ones(ask):
    answer = ask(("add", "tofu, avocadoo; zzz"))
    assert (answer.visit.corrections, answer.visit.unknown) == ({"tofu": True}, ["avocadoo", "zzz"])
    assert ask(visit=answer.visit).panels["corrections"] == answer.panels["corrections"]
    assert ">avocado</button>" in answer.panels["corrections"] and "zzz" in answer.panels["corrections"]


@pytest.mark.parametrize(("name", "typed"), [("cuisine", "Lunar"), ("max_calories", "few"), ("max_calories", "0")])
def test_a_faulty_filter_costs_only_the_recipes(ask, name, typed):
    panels = ask(**{name: typed}).panels
    assert typed in panels["accounts"] and "special" in panels["dish"] and not panels["cards"]


def test_a_tap_chooses_the_smallest_food_and_then_the_spot(lens, photo):
    items = [Item("curry", 0.9, [0, 0, 1, 0.8]), Item("rice", 0.5, [0.1, 0.1, 0.5, 0.5])]
    visit = Visit(photo=0, dish="guacamole", corrections={"salt": False})
    editor, boxes = Editor(lens, None, None, replace(lens(photo), items=items), visit), []
    for spot in ((0.3, 0.3), (0.3, 0.3), (0.9, 0.5), (1, 1)):
        editor.apply(Action(kind="tap", spot=spot))
        boxes.append(visit.box)
    assert boxes == [(0.1, 0.1, 0.5, 0.5), (0.15, 0.15, 0.45, 0.45), (0, 0, 1, 0.8), (0.7, 0.7, 1, 1)]
    assert (visit.dish, visit.corrections) == (None, {})


def test_doubt_looks_different_from_confidence(lens, photo):
    def dish(**changes):
        return render("dish", guess=replace(lens(photo), **changes), visit=Visit(photo=0), is_food=True)

    assert 'class="sure"' in dish(confident=True) and "Perhaps" not in dish(confident=True)
    assert all(text in dish(confident=False) for text in ('class="unsure"', "Not sure", "Perhaps"))
    off_menu = dish(confident=False, off_menu=Category("bibimbap", 0.9, None))
    assert all(text in off_menu for text in ('class="off-menu"', "Not on this menu", "bibimbap"))


def test_the_histogram_agrees_with_the_analysis(lens, photo):
    options = {"present": ["avocado"], "absent": ["tofu"]}
    analysis = lens(photo, **options)
    bars = {bar.state.label: bar for bar in histogram.bars(analysis, lens.ingredient_scores(analysis, **options))}
    assert bars["avocado"].reason == bars["tofu"].reason == "yours" and bars["salt"].state.staple
    ticked = {one.label for one in analysis.refined if one.change != "removed"}
    assert {name for name, bar in bars.items() if bar.is_ticked} == ticked


def test_of_another_food_only_what_it_holds_is_shown(lens, photo):
    states = [IngredientState(name, 0.5, 0.4, 0.3, False, 0, "side salad") for name in ("tofu", "avocado")]
    assert [(bar.state.label, bar.reason) for bar in histogram.bars(lens(photo), states)] == [("tofu", "item")]


def test_the_histogram_says_why():
    def bar(label, after, threshold, reason=None, item=None):
        state = IngredientState(label, 0.5, after, threshold, False, 0, item)
        return histogram.Bar(state, after >= threshold or bool(item), reason)

    bars = [bar("saffron", 0.27, 0.2), bar("onion", 0.28, 0.3, "removed"), bar("stock", 0.6, 0.3, "added")]
    bars.append(bar("rice", 0.1, 0.3, "item", "steamed rice"))
    html = render("histogram", bars=bars, surprise=histogram.surprise(bars))
    assert "saffron is ticked at 27%, and onion is not at 28%" in html and "In the steamed rice" in html
    assert 'added <b class="added">stock</b>' in html and 'took off <b class="removed">onion</b>' in html
    assert histogram.surprise(bars[1:]) is None


def test_a_plain_food_shows_its_figures(lens, photo):
    analysis = replace(lens(photo), plain_food=plain_food("banana"))
    html = render("cards", cards=[], analysis=analysis, dish="banana", spec=lens.spec, visit=Visit(photo=0))
    assert all(text in html for text in ("Nutrition of banana", "89 kcal", "118 g", "105 kcal"))


def test_a_map_stops_when_its_own_visitor_moves_on(lens, photo):
    maps, visit = Maps(lens, threading.Event()), Visit(photo=0, target="dish:mapo tofu")
    maps.want("Ada", visit.model_copy(update={"number": 1}))
    assert list(maps.draw("Ada", visit, photo, print)) == []
    assert "data-final" in list(maps.draw("Mai", visit, photo, lambda *_: None))[-1]
    maps.closing.set()
    assert list(maps.draw("Mai", visit, photo, print)) == []


def test_a_map_of_an_inferred_ingredient_says_so(lens, photo):
    why = lens.explain(photo, "salt", samples=8)
    for inferred in (True, False):
        html = render("map", why=replace(why, inferred=inferred), picture=why.image, key="", is_final=True)
        assert ("does not see salt" in html) == inferred


@pytest.mark.parametrize("task", ["category", "ingredients"])
def test_a_part_that_the_model_lacks_is_left_out(tiny_backbone, menu, photo, tmp_path, task):
    train(menu, tmp_path / "model", backbone=str(tiny_backbone), architecture="single", task=task, width=8, epochs=1)
    lens, names_dishes = DishLens.from_pretrained(tmp_path / "model"), task == "category"
    shown = {one["props"].get("elem_id") for one in build(lens).config["components"] if one["props"].get("visible")}
    assert ("dish-search" in shown, "ingredients" in shown) == (names_dishes, not names_dishes)
    answer = asker(lens, photo)(("anyway", ""))
    assert ("dish-name" in answer.panels["dish"]) == answer.visit.target.startswith("dish:") == names_dishes
    assert 'class="card"' in answer.panels["cards"]
