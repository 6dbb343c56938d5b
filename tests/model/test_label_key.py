import unicodedata

import pytest

from dishlens.model.labels import label_key


@pytest.mark.parametrize(
    "spellings",
    [
        ["pad thai", "Pad_Thai", "pad-thai", " PAD  THAI ", "pad thai.", "ｐａｄ　ｔｈａｉ"],
        ["sinh tố dứa", unicodedata.normalize("NFD", "Sinh Tố Dứa")],
        ["パン", "ﾊﾟﾝ"],
    ],
)
def test_spellings_of_one_label_share_a_key(spellings):
    assert {label_key(spelling) for spelling in spellings} == {spellings[0]}


@pytest.mark.parametrize(
    ("one", "other"),
    [("sinh tố dứa", "sinh tố dừa"), ("ข้าว", "ขาว"), ("パン", "バン"), ("A1", "1A"), ("A+", "A"), ("?", "!")],
)
def test_marks_and_order_tell_labels_apart(one, other):
    assert label_key(one) != label_key(other)
