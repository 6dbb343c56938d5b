import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dishlens
from dishlens.ingredients import Vocabulary

VOCABULARY = Vocabulary.default()
COOKBOOK = Path(dishlens.__file__).parent / "assets" / "foods"

CASES = {
    "whole words and the longest match": [
        ("a thumb of ginger", "ginger"),
        ("2 eggplants", "eggplant"),
        ("400 ml coconut milk", "coconut milk"),
        ("3 garlic cloves", "garlic"),
        ("3 cloves of garlic", "garlic"),
        ("3 cloves", "clove"),
        ("garlic, 2 cloves", "garlic"),
        ("garlic and cloves", "garlic|clove"),
        ("2 eggwhites", "egg white"),
        ("4 eggs free range", "egg"),
        ("1 tbsp Worcester sauce", "worcestershire sauce"),
        ("#10 can tomatoes", "tomato"),
        ("9 graham crackers", "graham cracker"),
    ],
    "folding": [
        ("2 JALAPEÑOS", "jalapeno"),
        ("Ｔｏｆｕ，２００ｇ", "tofu"),
        ("sun dried tomatoes", "sun-dried tomato"),
        ("bay leaves", "bay leaf"),
        ("6 anchovies", "anchovy"),
        ("green chillies", "green chili"),
        ("confectioners’ sugar", "powdered sugar"),
        ("200g courgettes", "zucchini"),
    ],
    "descriptions": [
        ("walnut bread", "bread"),
        ("cheddar cheese", "cheddar"),
        ("whole-milk Greek-style yogurt", "yogurt"),
        ("2 tuna steaks", "tuna"),
        ("2 celery ribs", "celery"),
        ("thick wheat noodles", "noodle"),
        ("1 red bell pepper, seeded", "bell pepper"),
        ("2 peppers", "bell pepper"),
        ("2 serrano peppers", "serrano"),
        ("low-salt chicken broth", "chicken stock"),
    ],
    "notes": [
        ("peanut butter (not natural)", "peanut butter"),
        ("wine (not sherry)", "wine"),
        ("cheese, such as feta", "cheese"),
        ("gluten-free pasta", "pasta"),
        ("sugar-free jam", "jam"),
        ("tuna packed in oil", "tuna"),
        ("oil-packed anchovies", "anchovy"),
        ("flour, for dusting the chicken", "flour"),
        ("4 slices bread, crusts removed", "bread"),
        ("1 chicken, meat shredded", "chicken"),
        ("For the chicken: 1 tsp cumin", "cumin"),
        ("1 can (400 g tomatoes)", "tomato"),
    ],
    "lists": [
        ("salt and pepper", "salt|black pepper"),
        ("chicken or vegetable stock", "chicken stock|vegetable stock"),
        ("chicken, beef, or fish stock", "chicken stock|beef stock|fish stock"),
        ("chicken stock or broth", "chicken stock"),
        ("butter or olive oil", "butter|olive oil"),
        ("1 onion or 2 to 3 shallots", "onion|shallot"),
        ("lime, mint and lime", "lime|mint"),
    ],
    "Chinese": [
        ("葱姜蒜", "green onion|ginger|garlic"),
        ("猪五花肉500克", "pork belly"),
        ("生抽（或老抽）", "soy sauce"),
        ("花生油", "peanut oil"),
        ("无盐黄油", "butter"),
        ("牛油果", "avocado"),
        ("白糖、食用盐", "sugar|salt"),
    ],
    "Food-172 labels": [
        ("Minced green onion", "green onion"),
        ("Sliced pork", "pork"),
        ("Black fungus", "wood ear"),
        ("Crushed garlic", "garlic"),
        ("Streaky pork slices", "pork belly"),
        ("Hob blocks of potato", "potato"),
        ("Crushed hot and dry chili", "dried chili"),
    ],
}


@pytest.mark.parametrize(("line", "names"), [case for cases in CASES.values() for case in cases])
def test_line(line, names):
    assert VOCABULARY.match(line) == tuple(names.split("|"))


@pytest.mark.parametrize(
    "line",
    [
        "",
        " 12 ",
        "量杯",
        "油纸",
        "面包机",
        "烤箱（烤鸡用）",
        "pastry bag",
        "an ice cream maker",
        "For the fish:",
        "Pork:",
        "## Fish-style marinade",
        "## Chicken seasoning",
    ],
)
def test_utensils_and_headings_match_nothing(line):
    assert VOCABULARY.match(line) == ()


def test_every_name_and_alias_matches_exactly_its_ingredient():
    for name in VOCABULARY.names:
        for text in (name, *VOCABULARY[name].aliases):
            assert VOCABULARY.match(text) == (name,), text


def test_match_all_is_an_ordered_union():
    assert VOCABULARY.match_all(["2 eggs", "salt", "1 egg", "foil"]) == ("egg", "salt")


def test_every_starter_cookbook_line_matches():
    dishes = [dish for file in COOKBOOK.glob("*.toml") for dish in tomllib.loads(file.read_text("utf-8"))["food"]]
    assert dishes
    assert [line for dish in dishes for line in dish.get("ingredients", ()) if not VOCABULARY.match(line)] == []


PIECES = st.sampled_from([*VOCABULARY.names[::20], "or", "and", "for", "not", "free", "葱", "油", *"(),:;/"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(PIECES | st.text(max_size=4), max_size=10).map(" ".join))
def test_any_text_gives_known_names_once_and_the_filter_sees_them(line):
    names = VOCABULARY.match(line)
    assert len(set(names)) == len(names)
    assert all(name in VOCABULARY and VOCABULARY.mentions(name)(line) for name in names)
