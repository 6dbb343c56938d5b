import csv
import random
from functools import cache
from pathlib import Path

import pytest

from dishlens.cookbook.book import STARTER, Cookbook
from dishlens.cookbook.filters import Filters, RecipeFilter, terms
from dishlens.cookbook.recipe import Recipe
from dishlens.cookbook.scanning import scan
from dishlens.errors import DishLensError
from dishlens.ingredients import Vocabulary
from dishlens.ingredients.words import word_set
from dishlens.runtime.checkpoint import ASSETS

PEANUT_LINES = (
    *("2 tbsp peanut butter", "groundnut oil", "1 cup PEANUTS", "50g花生米", "花生酱", "ｐｅａｎｕｔ", "péanuts"),
    *("oil (such as peanut)", "peanut or canola oil", "zzyzx, rolled in peanuts", "peanut-crusted tofu", "pea\xadnuts"),
    *("100 g Erdnüsse", "2 EL Erdnussbutter", "huile d'arachide", "cacahuètes", "maní", "mixed nuts", "2 Snickers"),
)
PEANUTS = [
    *(Recipe(f"line {at}", "Supper", ("rice", line)) for at, line in enumerate(PEANUT_LINES)),
    Recipe("title", "Peanut noodles", ("noodles", "the sauce from page 3")),
    Recipe("name", "Supper", ("rice",), other_names=("groundnut stew",)),
    Recipe("step", "Supper", ("rice",), ("Boil.", "Scatter peanuts on top.")),
    Recipe("note", "Supper", ("rice",), notes=("Topping: chopped peanuts",)),
    Recipe("description", "Supper", ("rice",), description="Grandma's, with peanuts."),
    Recipe("group", "Supper", ("rice",), ingredient_groups=("Peanut sauce",)),
    Recipe("no ingredients", "Supper", (), ("Boil.",)),
    Recipe("steps only", "Supper", (), ("Fry in groundnut oil.",)),
]
OTHERS = [
    Recipe("peas", "Pea soup no. 7", ("peas", "butternut squash", "nutmeg"), cuisine="British"),
    Recipe("curry", "Green Curries 17", ("coconut milk", "eggplant", "2 zzyzx pods"), cuisine="Thai, Lao"),
    Recipe("eggs", "Crème of eggs", ("2 boiled eggs", "half and half"), cuisine="French"),
    Recipe("番茄", "番茄炒蛋", ("鸡蛋", "西红柿"), cuisine="中餐"),
]


@pytest.fixture(scope="module")
def kept(make_book):
    book = make_book(PEANUTS + OTHERS)
    recipe_filter, ids = RecipeFilter(book), [recipe.id for recipe in book]
    return lambda **filters: [ids[row] for row in recipe_filter.allowed(Filters(**filters)).nonzero()[0]]


@pytest.mark.parametrize(
    "term",
    [
        *("peanut", ["Peanuts"], " groundnut ", "花生", "peanut and shrimp", "crab/peanut", "crab；peanut"),
        *("no peanuts", "Peanut-free", "peanut allergy", "Erdnüsse", "sans arachide", "peanut- and crab-free"),
    ],
)
def test_without_peanut_drops_every_recipe_that_names_it_anywhere(kept, term):
    assert kept(without=term) == [recipe.id for recipe in OTHERS]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"without": "peanut, egg"}, ["peas", "curry"]),
        ({"without": "peanut, milk"}, ["peas", "curry", "番茄"]),
        ({"without": "peanut, zzyzx pod, qwxv"}, ["peas", "eggs", "番茄"]),
        ({"containing": "egg"}, ["eggs", "番茄"]),
        ({"containing": "eggs and tomatoes"}, ["番茄"]),
        ({"containing": "boiled egg"}, ["eggs"]),
        ({"containing": "half and half"}, ["eggs"]),
        ({"containing": ["aubergine", "zzyzx"]}, ["curry"]),
        ({"containing": "qwxv"}, []),
        ({"cuisine": " lao"}, ["curry"]),
        ({"cuisine": "Thai, Lao"}, ["curry"]),
        ({"cuisine": "中餐"}, ["番茄"]),
        ({"title": "curry green"}, ["curry"]),
        ({"title": "creme"}, ["eggs"]),
        ({"title": "pea"}, ["peas"]),
        ({"title": "7"}, ["peas"]),
        ({"title": "炒蛋"}, ["番茄"]),
        ({"title": "egg", "cuisine": "british"}, []),
    ],
)
def test_each_filter(kept, filters, expected):
    assert kept(**filters) == expected


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"without": "peanutt"}, "Did you mean 'peanut'"),
        ({"without": "diary"}, "Did you mean 'dairy'"),
        ({"without": "glutten free"}, "Did you mean 'gluten'"),
        ({"containing": "non-vegetarian"}, "a diet or its opposite"),
        ({"without": "peanut shrimp"}, "Separate several with commas"),
        ({"without": ".*"}, "no letters"),
        ({"without": ["egg"] * 51}, "at most 50"),
        ({"cuisine": "Martian"}, "British, French"),
        ({"title": "(?"}, "expected words"),
    ],
)
def test_a_filter_that_would_silently_do_nothing_is_refused(kept, filters, message):
    with pytest.raises(DishLensError, match=message):
        kept(**filters)


def test_blank_filters_allow_everything():
    assert terms(" ,；\n") == []
    assert RecipeFilter(Cookbook(STARTER)).allowed(Filters(" ", [""], " ", "")) is None


@pytest.mark.parametrize("term", ["peanut", "vegan", "wheat", "chilies", "oil", "bell peppers", "豆腐", "golden"])
def test_without_agrees_with_testing_every_line_of_the_starter(term):
    book = Cookbook(STARTER)
    names = book.vocabulary.mentions(term)
    expected = [
        not any(map(names, r.ingredients)) and not any(names.in_text(text, r.title, r.ingredients) for text in prose(r))
        for r in book
    ]
    assert RecipeFilter(book).allowed(Filters(without=term)).tolist() == expected != [True] * len(book)


def prose(recipe):
    texts = (recipe.title, recipe.dish, recipe.description, recipe.servings, *recipe.other_names, *recipe.instructions)
    return filter(None, texts)


MENU = [
    Recipe(
        "free cake", "Gluten-free cake", ("rice flour", "2 eggs"), ("Sift the flour. Bake the cake in a cake tin.",)
    ),
    Recipe("cake", "Cake", ("200 g flour", "butter", "honey")),
    Recipe("mussels", "Moules", ("1 kg mussels", "white wine")),
    Recipe("prawns", "Prawns", ("prawns", "cashews")),
    Recipe("stew", "Stew", ("beef", "celery", "Dijon mustard")),
    Recipe("tofu", "Tofu", ("tofu", "tahini", "peanuts", "lupini beans")),
    Recipe("Pfannkuchen", "Pfannkuchen", ("3 Eier", "200 g Weizenmehl", "250 ml Vollmilch")),
    Recipe("dressing", "Dressing", ("1 tbsp Worcester sauce", "garlic, 2 cloves")),
]


@pytest.fixture(scope="module")
def menu_filter(make_book):
    return RecipeFilter(make_book(MENU))


def left_out(recipe_filter, **filters):
    allowed = recipe_filter.allowed(Filters(**filters))
    return [recipe.id for recipe, is_kept in zip(recipe_filter.book, allowed, strict=True) if not is_kept]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            "gluten|gluten free|celiac|Coeliac|glutenfrei|sin gluten|cereals containing gluten",
            "cake|Pfannkuchen|dressing",
        ),
        ("wheat", "cake|Pfannkuchen"),
        ("dairy|milk|lactose|lactose intolerant|non-dairy|Milch", "cake|Pfannkuchen"),
        ("eggs|eggless|œufs", "free cake|Pfannkuchen"),
        ("molluscs|mollusks|Weichtiere", "mussels"),
        ("crustaceans|crustacean shellfish", "prawns"),
        ("shellfish", "mussels|prawns"),
        ("fish", "dressing"),
        ("tree nuts|fruits à coque", "prawns"),
        ("nuts", "prawns|tofu"),
        ("peanuts|soy|soya|soybeans|sesame|lupin", "tofu"),
        ("celery|mustard|meat|pescatarian|red meat", "stew"),
        ("sulphites|sulfites|sulphur dioxide", "mussels|stew"),
        ("vegetarian|végétarien|vegetarian diet", "mussels|prawns|stew|dressing"),
        ("vegan|plant-based", "free cake|cake|mussels|prawns|stew|Pfannkuchen|dressing"),
        ("cloves", ""),
    ],
)
def test_allergen_groups_and_diets_go_by_their_usual_names(menu_filter, names, expected):
    for name in names.split("|"):
        assert "|".join(left_out(menu_filter, without=name)) == expected, name


@pytest.mark.parametrize(("term", "lacks"), [("gluten-free", "gluten"), ("no eggs", "egg"), ("vegan", "vegan")])
def test_containing_a_lack_or_a_diet_means_without(menu_filter, term, lacks):
    assert left_out(menu_filter, containing=term) == left_out(menu_filter, without=lacks)


def test_every_term_gets_an_account(menu_filter):
    filters = Filters(containing="molluscs, tofo", without="lactose and qwxv", title="cake")
    found = [(a.filter, a.term, a.meaning is not None, a.left_out) for a in menu_filter.accounts(filters)]
    assert found == [
        ("containing", "molluscs", True, 7),
        ("containing", "tofo", False, 8),
        ("without", "lactose", True, 2),
        ("without", "qwxv", False, 0),
        ("title", "cake", True, 6),
    ]
    _, typo, lactose, unknown, _ = menu_filter.accounts(filters)
    assert typo.suggestions == ["tofu"] and "Did you mean 'tofu'?" in typo.message
    assert "without dairy" in lactose.message and "2 of 8" in lactose.message and lactose.warning is None
    assert "no known ingredient" in unknown.message


def test_a_filter_says_what_it_cannot_vouch_for(make_book):
    unread = Recipe("ru", "Салат", ("арахис", "огурцы"))
    for recipes, said in (([unread, *MENU[:2]], "29% of"), ([unread, *MENU * 2], "some of")):
        (account,) = RecipeFilter(make_book([*recipes, Recipe("bare", "Toast", ())])).accounts(
            Filters(without="peanut")
        )
        assert f"cannot vouch for {said}" in account.warning and account.warning in account.message
        assert "1 for listing no ingredients" in account.message


def test_matches_stored_by_an_older_vocabulary_are_not_trusted(make_book, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Vocabulary, "match", lambda self, line: ("clove",))
        recipe_filter = RecipeFilter(make_book(MENU))
    assert left_out(recipe_filter, without="egg") == ["free cake", "Pfannkuchen"]
    assert len(left_out(recipe_filter, containing="egg")) == len(MENU) - 2
    assert len(left_out(recipe_filter, containing="clove")) == len(MENU)


def test_an_index_of_format_1_is_filtered():
    book = Cookbook(Path(__file__).parents[1] / "fixtures" / "format-1" / "index")
    name = book.ingredient_names[0]
    listing = [recipe.id for recipe in book if name in book.vocabulary.match_all(recipe.ingredients)]
    assert listing and set(listing) <= set(left_out(RecipeFilter(book), without=name))
    assert set(listing).isdisjoint(left_out(RecipeFilter(book), containing=name))


def test_sifting_loses_no_translation(make_book):
    draw, vocabulary = random.Random(0), Vocabulary.default()
    with (ASSETS / "translations.csv").open(encoding="utf-8") as file:
        texts = [text for row in list(csv.reader(file))[1:] for cell in row[1:] for text in cell.split("|") if text]
    lines = [
        draw.choice(["{}", "100 g {}", "Bio{}", "{}stücke", "d'{}"]).format(text) for text in draw.sample(texts, 600)
    ]
    recipe_filter = RecipeFilter(make_book(Recipe(str(at), "x", (line,)) for at, line in enumerate(lines)))
    for term in ("vegan", "gluten", "nut", "onion"):
        mentions = vocabulary.mentions(term)
        assert recipe_filter.allowed(Filters(without=term)).tolist() == [not mentions(line) for line in lines]


PIECES = [
    *"ßẞςΣİıſKÅéﬁ™½'’`\xad\u0301\u0345 -2&+/或花がน้ํ(ｅ\0\n",
    "leaves",
    "Chillies",
    "berry",
    "ie",
    "es",
    "s",
    "y",
    "oat",
]


@pytest.mark.parametrize("seed", range(4))
def test_sifting_lines_loses_none_that_holds_a_word(make_book, seed):
    draw = random.Random(seed)
    lines = ["".join(draw.choices(PIECES, k=draw.randint(1, 5))) for _ in range(150)]
    book, split = make_book(Recipe(str(at), "x", (line,)) for at, line in enumerate(lines)), cache(word_set)
    for word in sorted({word for line in lines for word in split(line) if word[0].isalpha()}):
        found = scan(book, ["ingredients"], lambda line, word=word: word in split(line), [word])
        assert found.tolist() == [word in split(line) for line in lines], word
