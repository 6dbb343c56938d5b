from types import SimpleNamespace

import pytest

from dishlens.demo import choices, views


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


def test_one_of_a_thing_is_singular():
    header = views.text("masthead", spec=SimpleNamespace(categories=["pho"]), book=["pho"])
    assert "1 dish · 1 recipe <" in " ".join(header.split())


def test_model_written_recipes_are_called_that():
    for model_written in (True, False):
        heading = views.text("recipes_heading", book=SimpleNamespace(model_written=model_written))
        assert ("model-written and not kitchen-tested" in heading) == model_written


def test_a_cuisine_is_offered_once_however_it_is_spelt():
    book = SimpleNamespace(cuisines=["FRENCH", "French", "French, Thai", "french", "greek"])
    assert [name for name, _ in choices.cuisines(book)] == ["Any", "French", "greek", "Thai"]


def test_the_search_offers_each_dish_once_and_the_nearest_first():
    names = {"alphonso mango": "alphonso mango", "pho ga": "pho ga", "pho bo": "pho", "pho": "pho", "phoran dal": "dal"}
    shown = ["pho", "pho ga", "phoran dal (dal)", "alphonso mango"]
    assert choices.DishSearch(names)(" Phở") == list(
        zip(shown, ["pho", "pho ga", "dal", "alphonso mango"], strict=True)
    )
    assert choices.DishSearch(names)("") == []
