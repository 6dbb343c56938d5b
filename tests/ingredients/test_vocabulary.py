import pytest

from dishlens.errors import DishLensError
from dishlens.ingredients import Ingredient, Vocabulary, ingredients_from_rows

VOCABULARY = Vocabulary.default()


def test_default_is_large_and_loaded_once():
    assert len(VOCABULARY.names) >= 850
    assert Vocabulary.default() is VOCABULARY


def test_staples_are_few():
    staples = {name for name in VOCABULARY.names if VOCABULARY[name].staple}
    assert {"salt", "water", "olive oil"} <= staples
    assert len(staples) < 15


@pytest.mark.parametrize(
    ("name", "merged"),
    [("boiled egg", "egg"), ("lemon zest", "lemon"), ("peanut butter", "peanut butter"), ("moon rock", "moon rock")],
)
def test_merged(name, merged):
    assert VOCABULARY.merged(name) == merged


def test_lookup_is_exact_but_folded():
    assert VOCABULARY.lookup("Spring-Onions") == VOCABULARY.lookup("小葱") == "green onion"
    assert VOCABULARY.lookup("chopped onion") is None


@pytest.mark.parametrize(
    ("ancestor", "name"),
    [("milk", "parmesan"), ("gluten", "soy sauce"), ("meat", "bacon"), ("egg", "aioli"), ("fish", "caesar dressing")],
)
def test_family_reaches_all_descendants(ancestor, name):
    assert {ancestor, name} <= VOCABULARY.family(ancestor)
    assert ancestor not in VOCABULARY.family(name)


def test_spellings_cover_the_family():
    assert {"peanut", "peanut butter", "groundnut oil", "花生"} <= set(VOCABULARY.spellings("peanut"))


@pytest.mark.parametrize(
    ("term", "line"),
    [
        ("peanut", "groundnut oil"),
        ("peanut", "花生碎"),
        ("peanut", "oil (such as peanut)"),
        ("peanut", "peanut brittle ice cream"),
        ("Peanuts", "satay sauce"),
        ("dairy", "grated Parmesan"),
        ("wheat", "oyster or fish sauce"),
        ("sugar", "brown sugar"),
        ("oil", "sesame oil"),
        ("almond", "almond milk"),
        ("zorp root", "2 Zorp-roots, peeled"),
    ],
)
def test_mentions(term, line):
    assert VOCABULARY.mentions(term)(line)


@pytest.mark.parametrize(
    ("term", "line"),
    [
        ("egg", "eggplant"),
        ("milk", "coconut milk"),
        ("milk", "peanut butter"),
        ("milk", "butter beans"),
        ("nut", "nutmeg and water chestnuts"),
        ("shellfish", "oyster mushrooms"),
        ("wheat", "rice flour"),
        ("chicken", "鸡蛋"),
        ("zorp", "zorpal"),
    ],
)
def test_does_not_mention(term, line):
    assert not VOCABULARY.mentions(term)(line)


def test_a_term_needs_letters():
    with pytest.raises(DishLensError, match="no letters"):
        VOCABULARY.mentions(" 12, ")


def test_extended_adds_and_leaves_the_original_alone():
    rows = [{"name": "Kuli Kuli", "parents": "groundnuts", "aliases": "kulikuli"}, {"name": "eggs", "aliases": "oeuf"}]
    mine = VOCABULARY.extended(ingredients_from_rows(rows))
    assert mine.names == (*VOCABULARY.names, "kuli kuli")
    assert mine.match("2 oeufs and kulikuli") == ("egg", "kuli kuli")
    assert mine.mentions("peanut")("kulikuli")
    assert VOCABULARY.match("kulikuli") == ()


def test_a_users_alias_wins():
    mine = VOCABULARY.extended([Ingredient("cornmeal", aliases=("corn flour",))])
    assert mine.match("corn flour") == ("cornmeal",)
    assert mine["cornmeal"].parents == ("corn",)


def test_an_alias_made_a_name_stays_in_its_family():
    mine = VOCABULARY.extended([Ingredient("tamari")])
    assert mine.match("tamari") == ("tamari",)
    assert mine.mentions("soybean")("tamari")


@pytest.mark.parametrize(
    ("ingredient", "message"),
    [
        (Ingredient("zorp", parents=("blip",)), "not an ingredient"),
        (Ingredient("milk", parents=("cheese",)), "circle"),
        (Ingredient("zorp", form=True), "no parent"),
        (Ingredient("zorp", aliases=("egg",)), "stands for both"),
        (Ingredient("123"), "no letters"),
    ],
)
def test_bad_extensions_are_refused(ingredient, message):
    with pytest.raises(DishLensError, match=message):
        VOCABULARY.extended([ingredient])


def test_a_name_listed_twice_is_refused():
    with pytest.raises(DishLensError, match="twice"):
        Vocabulary([Ingredient("egg"), Ingredient("egg")])


@pytest.mark.parametrize("line", ["zorp root", "piping gel", "kadi sauce", "duckweed", "玉竹"])
def test_an_unknown_name_could_be_a_new_ingredient(line):
    assert Vocabulary.default().could_be_new(line)


@pytest.mark.parametrize(
    "line",
    ["", "tofu", "a deep-fry thermometer", "for serving", "thinly sliced", "dipping sauce", "baking sheet", "烤箱"],
)
def test_a_known_name_a_tool_a_remark_or_a_vague_word_could_not(line):
    assert not Vocabulary.default().could_be_new(line)
