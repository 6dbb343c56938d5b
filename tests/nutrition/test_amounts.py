"""Amounts as people write them."""

import random

import pytest

from dishlens.nutrition import servings_of
from dishlens.nutrition.amounts import read_amount


@pytest.mark.parametrize(
    ("line", "value", "unit"),
    [
        ("1½ cups flour", 1.5, "cup"),
        ("1 ½ cups flour", 1.5, "cup"),
        ("1-1/2 c. flour", 1.5, "cup"),
        ("1 1⁄2 Tbsp. oil", 1.5, "tbsp"),
        ("one and a half cups of milk", 1.5, "cup"),
        ("half a cup of milk", 0.5, "cup"),
        ("half an onion", 0.5, None),
        ("a dozen eggs", 12, None),
        ("2 T butter", 2, "tbsp"),
        ("2 t salt", 2, "tsp"),
        ("2 thin tortillas", 2, None),
        ("2-3 tbsp honey", 2.5, "tbsp"),
        ("2 to 4 carrots", 3, None),
        ("1,5 l water", 1.5, "l"),
        ("1,000 g flour", 1000, "g"),
        (".5kg beef", 0.5, "kg"),
        ("- 8 fl oz milk", 8, "fl oz"),
        ("2 (14 oz) cans tomatoes", 28, "oz"),
        ("2 14-ounce cans tomatoes", 28, "oz"),
        ("2 x 400g tins tomatoes", 800, "g"),
        ("2 cans (14 oz) tomatoes", 28, "oz"),
        ("2 cans tomatoes (28 oz total)", 28, "oz"),
        ("1 (2 to 3 pound) chicken", 2.5, "lb"),
        ("4 salmon fillets (600 g)", 600, "g"),
        ("4 salmon fillets, 150 g each", 600, "g"),
        ("1 duck, about 2 kg", 2, "kg"),
        ("1 lb 4 oz beef", 1.25, "lb"),
        ("1 cup plus 2 tbsp sugar", 1.125, "cup"),
        ("1 cup (120 g) flour", 120, "g"),
        ("1 cup 2% milk", 1, "cup"),
        ("2 potatoes, cut into 2 cm cubes", 2, None),
        ("1 (2 inch) piece ginger", 2, "inch"),
        ("4 lettuce leaves", 4, "leaf"),
        ("4 cube steaks", 4, None),
        ("Juice of 2 lemons", 2, None),
        ("Pinch of salt", 1, "pinch"),
        ("flour: 200 g", 200, "g"),
        ("猪肉（250克，肥瘦 3:7）", 250, "g"),
        ("牛奶２００毫升", 200, "ml"),
        ("排骨半斤", 0.5, "斤"),
        ("两个鸡蛋", 2, "each"),
        ("2 EL Öl", 2, "tbsp"),
    ],
)
def test_an_amount_is_read(line, value, unit):
    amount = read_amount(line)
    assert (amount.value, amount.unit) == (pytest.approx(value), unit)


@pytest.mark.parametrize(
    "line", ["salt to taste", "five-spice powder", "half-and-half", "五花肉", "beef, in 2 cm cubes", "a little oil", ""]
)
def test_other_numbers_are_no_amounts(line):
    assert read_amount(line) is None


def test_any_text_gives_an_amount_or_none():
    rng = random.Random(0)
    pieces = [*"01/⁄½.,-()xgT十两半克aİſıK٣²   ", "12", "cup", "half", "and", "to", "dozen", "ſix"]
    for _ in range(5000):
        amount = read_amount("".join(rng.choices(pieces, k=rng.randrange(9))))
        assert amount is None or amount.value >= 0


@pytest.mark.parametrize(
    ("text", "servings"),
    [
        ("4", 4),
        ("6.0", 6),
        ("Serves 4-6", 5),
        ("serves two", 2),
        ("2 servings", 2),
        ("Makes 24 cookies", 24),
        ("2 dozen", 24),
        ("1 loaf (12 slices)", 12),
        ("8 pancakes (serves 2)", 2),
        ("2人份", 2),
        ("1 loaf", None),
        ("2 loaves", None),
        ("6 cups", None),
        ("one 9-inch pie", None),
        ("0", None),
        (None, None),
    ],
)
def test_servings_are_read(text, servings):
    assert servings_of(text) == servings
