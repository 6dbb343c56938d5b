"""What an earlier version saved still opens. These fixtures are never made again."""

import json
import logging
import shutil
import warnings
from pathlib import Path

import pytest
import torch
from transformers import AutoImageProcessor, AutoModel, AutoModelForImageClassification, pipeline

from dishlens import DishLens
from dishlens.cookbook.book import Cookbook
from dishlens.model.modeling import CODE_FILES
from dishlens.model.spec import FORMAT_VERSION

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


@pytest.mark.parametrize("auto", [AutoModel, AutoModelForImageClassification])
def test_transformers_loads_format_1_quietly_and_saves_todays_format(auto, tmp_path, caplog, monkeypatch):
    old, index, photo = (FORMATS[0] / name for name in ("model", "index", "drawing.png"))
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    with warnings.catch_warnings(action="error"), caplog.at_level("WARNING", "transformers"):
        model, report = auto.from_pretrained(old, output_loading_info=True)
        processor = AutoImageProcessor.from_pretrained(old)
        for part in (model, processor):
            part.save_pretrained(tmp_path)
        again, second_report = auto.from_pretrained(tmp_path, output_loading_info=True)
    assert not caplog.text and not any(report.values()) and not any(second_report.values())
    config = json.loads((tmp_path / "config.json").read_text())
    assert config["format_version"] == FORMAT_VERSION and "dish-analysis" in config["custom_pipelines"]
    assert sorted(file.stem for file in tmp_path.glob("*.py")) == CODE_FILES
    torch.testing.assert_close(dict(again(**processor(photo))), dict(model(**processor(photo))))
    assert DishLens.from_pretrained(tmp_path, index)(photo) == DishLens.from_pretrained(old, index)(photo)


def test_with_dishlens_imported_format_1_does_not_run_its_own_pipeline_on_todays_model(tmp_path):
    folder, photo = shutil.copytree(FORMATS[0] / "model", tmp_path / "model"), FORMATS[0] / "drawing.png"
    (folder / "pipeline.py").write_text("raise RuntimeError('written for format 1')")
    answer = pipeline("dish-analysis", model=str(folder), trust_remote_code=True, device="cpu")(str(photo))
    assert answer["categories"] == DishLens.from_pretrained(folder, FORMATS[0] / "index")(photo).to_dict()["categories"]


def test_the_columns_that_format_1_lacks_are_empty():
    book = Cookbook(FORMATS[0] / "index")
    assert book.columns("notes", "times").to_pylist() == [{"notes": [], "times": None}] * len(book)
    assert [table.column_names for _, table in book.parts("notes", "title")] == [["notes", "title"]]
    assert book[0].grouped_ingredients() == [("", list(book[0].ingredients))]
