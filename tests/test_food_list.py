import json
import tomllib
from collections import Counter

import pyarrow.parquet as pq
import pytest

import food_checks
from conftest import ROOT
from dishlens.foods import FOOD_FILES, food_list, starter_recipes
from dishlens.ingredients import Vocabulary

# The dishes of Table 6 in Chen and Ngo.
UNSEEN = """assorted corn; braised noodles with lentil; braised chicken and potato; cucumber and fungus with eggs;
carrot and kelp; cabbage and vermicelli; corn, carrot and ribs soup; dried tofu and pepper; griddle cooked chicken;
loofah egg soup; mustard pork noodles; noodles with peas and meat; pepper and bitter gourd; ribs claypot;
sichuan cold noodles; soybeans and pork leg soup; sausage claypot; spicy crab; shredded chicken and pea sprouts;
tomato and egg noodles"""


@pytest.fixture(scope="module")
def entries():
    return [food for path in FOOD_FILES.glob("*.toml") for food in tomllib.loads(path.read_text("utf-8"))["food"]]


@pytest.mark.parametrize("check", ["fields", "families", "names", "near_copies"])
def test_the_entries_are_whole_and_distinct(entries, check):
    assert list(getattr(food_checks, check)(entries)) == []


@pytest.mark.parametrize("check", ["ingredients", "steps_use_what_is_listed"])
def test_the_recipes_agree_with_the_vocabulary(entries, check):
    assert list(getattr(food_checks, check)(entries, Vocabulary.default())) == []


def test_the_list_is_broad(entries):
    foods, recipes = food_list().values(), starter_recipes()
    assert len(foods) == len(entries) >= 2000 and sum(bool(food.ingredient) for food in foods) >= 300
    assert len({recipe.id for recipe in recipes}) == len(recipes) >= 1600
    assert len({recipe.cuisine for recipe in recipes}) >= 70 and all(recipe.cuisine for recipe in recipes)
    assert sum(kinds >= 3 for kinds in Counter(food.family for food in foods if food.family).values()) >= 100


def test_the_first_releases_labels_and_recipe_ids_stay_valid():
    released = (ROOT / "tests" / "fixtures" / "released-dishes.txt").read_text("utf-8").splitlines()
    assert len(released) == 656
    assert [line for line in released if food_list()[line.split("\t")[0]].recipe.id != line.split("\t")[1]] == []


def test_the_papers_unseen_dishes_are_there():
    assert {name.strip() for name in UNSEEN.split(";")} <= food_list().keys()


def test_the_dishes_of_the_training_sets_are_there(shared_data):
    def names(folder, column):
        schema = pq.read_schema(next((shared_data / folder).glob("test-*")))
        return json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["names"]

    western, chinese = names("recipes5k", "category"), names("chinese20", "label")
    assert (len(set(western)), len(chinese)) == (101, 20)
    assert {name.replace("_", " ").lower() for name in (*western, *chinese)} <= food_list().keys()
