import pytest

from dishlens.dish_names import DishNames

NAMES = DishNames(
    ["pancakes", "phở", "sinh tố dứa", "sinh tố dừa", "ข้าว", "パン", "A1", "pad thai", "peach", "noodles"],
    {"pad thai": ["ผัดไทย", "noodles"]},
)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        *(("Pancake", "pancakes"), ("peaches", "peach"), ("PHO", "phở"), ("Pad_Thai", "pad thai")),
        *(("ผัดไทย", "pad thai"), ("noodles", "noodles"), ("Sinh tố dừa", "sinh tố dừa")),
        *((text, None) for text in ("sinh to dua", "phố", "ขาว", "バン", "1A", "")),
    ],
)
def test_a_name_finds_its_dish_and_marks_tell_dishes_apart(text, label):
    assert NAMES.find(text) == label
