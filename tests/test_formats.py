"""What an earlier version saved still opens. These fixtures are never made again."""

import json
from pathlib import Path

import pytest
from transformers import AutoImageProcessor, AutoModel

from dishlens import DishLens
from dishlens.cookbook.book import Cookbook

FORMATS = sorted((Path(__file__).parent / "fixtures").glob("format-*"))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_saved_checkpoint_and_index_give_their_answer(folder):
    expected, photo = json.loads((folder / "expected.json").read_text()), folder / "drawing.png"
    lens = DishLens.from_pretrained(folder / "model", folder / "index")
    found = lens(photo, top_ingredients=6, top_recipes=4).to_dict()
    assert [one["label"] for one in found["categories"]] == [one["label"] for one in expected["categories"]]
    assert found["categories"][0]["score"] == pytest.approx(expected["categories"][0]["score"], abs=5e-3)
    assert {one["label"] for one in found["refined"]} == {one["label"] for one in expected["refined"]}
    assert {one["id"] for one in found["recipes"]} == {one["id"] for one in expected["recipes"]}
    saved = json.loads((folder / "model" / "config.json").read_text())["heads"]
    assert (lens.spec.dishes, lens.spec.ingredients) == (saved["dishes"], saved["ingredients"])
    assert all(recipe.photo and recipe.instructions for recipe in lens.cookbook)

    model = AutoModel.from_pretrained(folder / "model")
    scores = model(**AutoImageProcessor.from_pretrained(folder / "model")(photo)).logits[0].softmax(0)
    assert scores.max().item() == pytest.approx(expected["categories"][0]["score"], abs=5e-3)


def test_the_columns_that_format_1_lacks_are_empty():
    book = Cookbook(FORMATS[0] / "index")
    assert book.columns("notes", "times").to_pylist() == [{"notes": [], "times": None}] * len(book)
    assert [table.column_names for _, table in book.parts("notes", "title")] == [["notes", "title"]]
    assert book[0].grouped_ingredients() == [("", list(book[0].ingredients))]
