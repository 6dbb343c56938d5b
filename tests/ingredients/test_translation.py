import csv
from pathlib import Path

import pytest

import dishlens
from dishlens.ingredients import Vocabulary

VOCABULARY = Vocabulary.default()
with (Path(dishlens.__file__).parent / "assets" / "translations.csv").open(encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("3 Eier", "egg"),
        ("200 g Mehl", "flour"),
        ("1 Paprika, rot", "bell pepper"),
        ("1 TL Paprika", "paprika"),
        ("2 Zwiebeln", "onion"),
        ("100 g Erdnuesse", "peanut"),
        ("400 g Hähnchenbrustfilet", "chicken breast"),
        ("150 g Bergkäse, gerieben", "cheese"),
        ("Saft einer Zitrone", "lemon juice"),
        ("Salz und Pfeffer", "salt|black pepper"),
        ("Für den Fisch:", ""),
        ("2 gousses d’ail", "garlic"),
        ("3 œufs", "egg"),
        ("20 cl de lait de coco", "coconut milk"),
        ("1 c. à soupe d'huile d'olive", "olive oil"),
        ("4 tranches de pain", "bread"),
        ("beurre salé", "butter"),
        ("200 g de pan", "bread"),
        ("vinagre de vino tinto", "red wine vinegar"),
        ("50 g di burro", "butter"),
        ("sale", "salt"),
        ("olio extravergine d'oliva", "olive oil"),
        ("pan de molde", "bread"),
        ("pane raffermo", "bread"),
        ("500 g Rind", "beef"),
        ("a pan", ""),
        ("the sauce", ""),
        ("rinds", ""),
        ("10 more", ""),
        ("Bundt pan", ""),
        ("rind removed", ""),
        ("1 tarte tatin pan", ""),
        ("apples, if on sale", "apple"),
        ("2 burro bananas", "banana"),
        ("2 liters broth", "stock"),
        ("raisins", "raisin"),
        ("dulce de leche", "dulce de leche"),
        ("picadillo", ""),
        ("shrimp, butterflied", "shrimp"),
    ],
)
def test_line(line, names):
    assert "|".join(VOCABULARY.match(line)) == names


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("lime juice", "Limettensaft|jus de citron vert|zumo de lima|succo di lime"),
        ("orange zest", "Orangenschale|zeste d'orange|ralladura de naranja|scorza d'arancia"),
        ("red wine vinegar", "Rotweinessig|vinaigre de vin rouge|vinagre de vino tinto|aceto di vino rosso"),
        ("peanut oil", "Erdnussöl|huile d'arachide|aceite de cacahuete|olio di arachidi"),
        ("fish sauce", "Fischsauce|sauce de poisson|salsa de pescado|salsa di pesce"),
        ("corn syrup", "Maissirup|sirop de maïs|jarabe de maíz|sciroppo di mais"),
        ("orange liqueur", "Orangenlikör|liqueur d'orange|licor de naranja|liquore di arancia"),
        ("mozzarella", "1 Kugel Mozzarella|125 g de mozzarella|queso mozzarella rallado|125 g di mozzarella"),
    ],
)
def test_names_are_put_together_from_their_words(name, lines):
    assert [VOCABULARY.match(line) for line in lines.split("|")] == [(name,)] * 4


@pytest.mark.parametrize(
    ("code", "amount"), [("de", "1 Dose"), ("fr", "1 boîte de"), ("es", "1 taza de"), ("it", "1 tazza di")]
)
def test_every_translation_matches_its_ingredient(code, amount):
    pairs = [(text, VOCABULARY.lookup(row["english"])) for row in ROWS for text in row[code].split("|") if text]
    wrong = [(text, name) for text, name in pairs if name and VOCABULARY.match(f"{amount} {text}") != (name,)]
    assert wrong == []
    assert len({name for _, name in pairs}) > 290
