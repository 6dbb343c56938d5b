import base64
import json

import pytest

from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError

PLAIN = {"@type": "Recipe", "name": "Tea", "recipeIngredient": ["tea"], "recipeInstructions": "Boil.\nSteep."}


def test_a_graph_with_sections_references_and_entities(write, read):
    steps = [
        {"@type": "HowToSection", "name": "Base", "itemListElement": [{"@type": "HowToStep", "text": "Boil <5 min."}]},
        {"@type": "HowToSection", "name": "Top", "itemListElement": {"@type": "HowToStep", "name": "Grate."}},
        "Bake at 200&deg;C.",
    ]
    graph = [
        {"@type": "Person", "@id": "#me", "name": "Ada O&amp;#039;Neil"},
        {"@type": "ImageObject", "@id": "#pic", "url": "https://example.org/a.jpg?w=1&copy=2"},
        {
            "@type": ["Recipe", "NewsArticle"],
            "@id": "#recipe",
            "name": {"@value": "Mac &amp; cheese", "@language": "en"},
            "author": {"@id": "#me"},
            "image": [{"@id": "#pic"}],
            "mainEntityOfPage": {"@id": "https://example.org/mac"},
            "recipeIngredient": ["200 g macaroni", {"@type": "PropertyValue", "value": 2, "name": "eggs"}],
            "recipeInstructions": steps,
            "cookTime": "PT1H30M",
            "prepTime": "PT0M",
            "recipeYield": [4, "4 bowls"],
            "recipeCuisine": ["American"],
            "nutrition": {"@type": "NutritionInformation", "calories": "500 kcal", "saturatedFatContent": "9 g"},
        },
    ]
    assert read(write("mac.jsonld", {"@context": "https://schema.org", "@graph": graph})) == [
        Recipe(
            "mac",
            "Mac & cheese",
            ("200 g macaroni", "2 eggs"),
            ("Boil <5 min.", "Grate.", "Bake at 200°C."),
            instruction_groups=("Base", "Top", ""),
            times={"cook": "1 h 30 min"},
            cuisine="American",
            servings="4 bowls",
            author="Ada O'Neil",
            url="https://example.org/mac",
            nutrition={"calories": "500 kcal", "saturated fat": "9 g"},
            photo_url="https://example.org/a.jpg?w=1&copy=2",
        )
    ]


def test_several_recipes_in_a_list_or_one_a_line(write, read):
    records = [PLAIN, {**PLAIN, "@type": "recipe ", "name": "Chai"}, {**PLAIN, "identifier": 7}]
    listed = read(write("all.json", records))
    assert len({recipe.id for recipe in listed}) == 3
    assert (listed[2].id, listed[2].instructions) == ("7", ("Boil.", "Steep."))
    *lines, bad = read(write("all.jsonl", "\n".join([*map(json.dumps, records), "{"])))
    assert lines == listed
    assert bad.where.endswith("line 4")


def test_embedded_and_nextcloud_photos(write, read, photo):
    embedded = "data:image/jpeg;base64," + base64.b64encode(photo).decode()
    assert read(write("tea.json", {**PLAIN, "image": embedded}))[0].photo == photo
    write("Tea/full.jpg", photo)
    assert read(write("Tea/recipe.json", PLAIN))[0].photo == photo


def test_json_ld_of_something_else(write, read):
    with pytest.raises(DishLensError, match='"@type" is "Recipe"'):
        read(write("news.json", {"@type": "NewsArticle", "name": "Rain"}))


def test_references_that_loop(write, read):
    section = {"@id": "#a", "name": "Base", "itemListElement": [{"text": "Boil."}, {"@id": "#a"}]}
    [recipe] = read(write("tea.json", {"@graph": [{**PLAIN, "recipeInstructions": {"@id": "#a"}}, section]}))
    assert recipe.grouped_instructions() == [("Base", ["Boil."])]
