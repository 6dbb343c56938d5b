import pytest

from dishlens.ingredients import Vocabulary
from dishlens.ingredients.groups import groups, usually_in

VOCABULARY = Vocabulary.default()


def cases(table):
    return [(term, line) for term, lines in table.items() for line in lines.split("|")]


HOLDS = {
    "peanut": "mixed nuts|honey-roasted nuts|chicken satay|Reese's cups|No. 1 peanuts|Erdnüsse for the topping",
    "tree nuts": "mole|pesto|nuts|marzipan|100 g Haselnusskrokant|peanut-free almonds",
    "gluten": "8 tortillas|sage stuffing|fish fingers|rolled oats|no. 00 flour|wheat-free pasta|cinnamon rolls|"
    "regular or gluten-free buns|flour (or gluten-free flour)|pasta (gluten-free if needed)|"
    "gluten-free pasta and bread",
    "dairy": "chocolate chips|casein|Wensleydale|lactose-free milk|butter and dairy-free milk|gluten-free butter|"
    "vegan or regular butter|non-vegan cheese|vegetarian parmesan|Süßrahmbutter|Kräuterbutter",
    "egg": "eggs free range|2 eggwhites|vegetarian-fed eggs|dairy-free mayonnaise|200 g d'œufs|Eiersalat",
    "soy": "gluten-free soy sauce",
    "pasta": "gluten-free pasta|gluten-free penne",
    "vegan": "dairy-free mayonnaise|gelatine|honey",
    "meat": "2 racks of ribs|pepper steak|1 l stock|chicken skewers",
    "molluscs": "mixed seafood|oyster sauce",
}
LACKS = {
    "peanut": "macadamia nuts|pine nuts|almonds|peanut-free chocolate|coconut|Muskatnuss|many limpets",
    "tree nuts": "peanuts|peanut butter|nutmeg|noix de coco|noce moscata",
    "gluten": "corn tortillas|gluten-free pasta|pasta (gluten-free)|pâtes sans gluten|glutenfreie Nudeln|a cake pan|"
    "gluten- and dairy-free oats|Buchweizenmehl|farine de riz|rice wine vinegar|a 9-inch pan",
    "dairy": "vegan butter|non-dairy yogurt|dairy-free chocolate chips|Kokosmilch|lait de coco|2 burro bananas|"
    "romano beans|butterflied shrimp|Erdnussbutter",
    "egg": "vegan mayonnaise|egg-free pasta|Eiertomaten",
    "meat": "2 ribs celery|crab meat|tuna steaks|vegetable stock|vegetarian sausages|kidney beans|goat's milk",
    "molluscs": "prawns|oyster mushrooms",
    "crustaceans": "mussels",
    "fish": "## Fish-style marinade",
}


@pytest.mark.parametrize(("term", "line"), cases(HOLDS))
def test_a_line_holds(term, line):
    assert VOCABULARY.mentions(term)(line)


@pytest.mark.parametrize(("term", "line"), cases(LACKS))
def test_a_line_lacks(term, line):
    assert not VOCABULARY.mentions(term)(line)


@pytest.mark.parametrize(
    ("term", "title", "listed", "text", "adds"),
    [
        ("gluten", "Gluten-free cake", "rice flour", "Gluten-free cake", False),
        ("gluten", "Almond cake", "almond flour", "Fold in the flour, and spread jam on the cake.", False),
        ("gluten", "Salad", "walnuts", "Toast the nuts, and roll them in salt.", False),
        ("gluten", "Crumble", "rice flour", "Rub until it resembles breadcrumbs.", False),
        ("gluten", "Gluten-free pasta", "rice flour", "Boil the pasta.", False),
        ("gluten", "Tomato pasta", "tomatoes", "Boil the pasta.", True),
        ("gluten", "Mushrooms", "mushrooms", "Serve on toast.", True),
        ("gluten", "Mushrooms", "mushrooms", "2 slices toast", True),
        ("gluten", "Soup", "leeks", "Use a gluten-free one. Flour thickens it.", True),
        ("gluten", "Soup", "leeks", "Heat the pan, which is a pain, and add the queso.", False),
        ("dairy", "Curry", "coconut milk", "Add the milk.", False),
        ("dairy", "Buns", "coconut milk", "Brush with milk.", True),
        ("dairy", "Suppe", "2 Zwiebeln", "Mit Sahne servieren.", True),
        ("peanut", "Salad", "walnuts", "Top with nuts.", False),
        ("peanut", "Salad", "lettuce", "Add the nuts.", True),
        ("peanut", "Cake", "flour", "Add the peanuts. Free the edges with a knife.", True),
        ("peanut", "Cake", "flour", "Serve with or without peanuts.", True),
        ("peanut", "Cake", "flour", "It has no peanuts.", False),
        ("peanut", "Peanut-free satay", "chicken", "Scatter peanuts.", True),
        ("meat", "Cauliflower steaks", "cauliflower", "Put the steaks under the broiler.", False),
    ],
)
def test_whether_other_text_adds_it(term, title, listed, text, adds):
    assert VOCABULARY.mentions(term).in_text(text, title, [listed]) == adds


def test_groups_and_holders_are_about_known_ingredients():
    names = {name for group in groups().values() for name in (*group.ingredients, *group.exceptions)}
    assert {name for name in (*names, *usually_in()) if name not in VOCABULARY} == {"sulphite"}


def test_every_holder_is_a_mention():
    for name, holders in usually_in().items():
        mentions = VOCABULARY.mentions(name)
        assert [text for text in holders if not mentions(text)] == [], name
