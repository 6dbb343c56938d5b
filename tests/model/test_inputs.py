"""Photos as Python programs hold them."""

import io

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

import tiny
from dishlens import DishLensImageProcessor, PhotoError
from dishlens.model.photos import load_photo


def written(path):
    """A buffer that has not been rewound."""
    Image.open(path).save(buffer := io.BytesIO(), "PNG")
    return buffer


def array(path):
    return np.array(Image.open(path))


def table(paths, decode=True):
    return datasets.Dataset.from_dict({"image": paths}).cast_column("image", datasets.Image(decode=decode))


ONE = {
    "buffer": written,
    "bytearray": lambda path: bytearray(path.read_bytes()),
    "array": array,
    "integers": lambda path: array(path).astype(int),
    "floats to 1": lambda path: array(path) / 255,
    "floats to 255": lambda path: array(path).astype(np.float32),
    "16 bits": lambda path: array(path).astype(np.uint16) * 257,
    "RGBA": lambda path: np.array(Image.open(path).convert("RGBA")),
    "tensor": lambda path: torch.from_numpy(array(path)).permute(2, 0, 1),
    "undecoded": lambda path: {"bytes": path.read_bytes(), "path": "elsewhere.png"},
}
SEVERAL = {
    "column": lambda paths: table(paths)["image"],
    "undecoded column": lambda paths: table(paths, decode=False)["image"],
    "streamed column": lambda paths: table(paths).to_iterable_dataset()["image"],
    "series": lambda paths: pd.Series(paths, index=[7, 3, 5], name="image"),
    "array of paths": np.array,
    "array of photos": lambda paths: np.stack([array(path) for path in paths]),
    "tuple": tuple,
    "iterator": iter,
}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return [str(path) for path, _ in tiny.write_folders(tmp_path_factory.mktemp("inputs"), 1, seed=9)]


@pytest.fixture(scope="module")
def analyse(tiny_model):
    return pipeline("dish-analysis", model=str(tiny_model), trust_remote_code=True, device="cpu")


@pytest.mark.parametrize("form", ONE)
def test_one_photo_in_any_form_gives_its_files_answer(form, lens, analyse, photo):
    assert load_photo(ONE[form](photo)).tobytes() == load_photo(photo).tobytes()
    assert lens(ONE[form](photo)).categories == lens(photo).categories
    assert analyse(ONE[form](photo)) == analyse(photo)


def test_the_pipeline_answers_alike_in_bfloat16(analyse, photo, monkeypatch):
    exact = analyse(photo)
    monkeypatch.setattr(type(analyse), "_gains_from_bfloat16", True)
    rounded = analyse(photo)
    assert rounded != exact and rounded["items"][0]["label"] == exact["items"][0]["label"]
    assert rounded["categories"][0]["score"] == pytest.approx(exact["categories"][0]["score"], abs=0.02)


def test_an_open_file_keeps_its_name_and_can_be_used_again(lens, analyse, photo):
    with photo.open("rb") as file:
        assert lens(file) == lens(photo) and analyse(file) == analyse(photo)
        assert lens.explain(file, samples=20).label == "mapo tofu"
    with pytest.raises(PhotoError, match=r"dinner\.png: the file has been closed"):
        lens(file)
    with photo.open() as file, pytest.raises(PhotoError, match='open it with "rb"'):
        lens(file)


@pytest.mark.parametrize("form", SEVERAL)
def test_several_photos_in_any_form_give_a_list_in_order(form, lens, analyse, paths):
    assert [one.categories[0].label for one in lens(SEVERAL[form](paths))] == list(tiny.MENU)
    answers = analyse(SEVERAL[form](paths), batch_size=2)
    assert isinstance(answers, list) and [one["categories"][0]["label"] for one in answers] == list(tiny.MENU)
    processor = DishLensImageProcessor()
    assert processor(SEVERAL[form](paths))["pixel_values"].equal(processor(paths)["pixel_values"])


def test_the_pipeline_streams_what_transformers_streams(analyse, paths):
    for photos in ((path for path in paths), KeyDataset(table(paths), "image")):
        assert next(iter(answers := analyse(photos))) == analyse(paths[0]) and not isinstance(answers, list)
    assert analyse([]) == []


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.linspace(-1, 1, 192).reshape(8, 8, 3), "not normalised"),
        (np.full((8, 8, 3), np.nan), "found nan"),
        (np.zeros((8, 8, 7), np.uint8), r"shape \(8, 8, 7\)"),
        (np.zeros((0, 8, 3)), r"shape \(0, 8, 3\)"),
        (pd.DataFrame({"image": ["a.jpg"]}), "pass the column"),
        ([{"image": "a.jpg"}], "index 0: .*pass the column"),
        (pd.Series([None], dtype=object), "found NoneType"),
    ],
)
def test_what_is_no_photo_is_refused_with_the_cause(lens, given, cause):
    with pytest.raises(PhotoError, match=cause):
        lens(given)


def test_an_open_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("dishlens.model.photos.MAX_BYTES", 10**6)
    with pytest.raises(PhotoError, match="over the limit of 1 MB"):
        load_photo(io.BytesIO(bytes(10**6 + 1)))


def test_the_pipeline_ignores_no_option(analyse, tiny_model, photo):
    assert len(analyse(photo, top_categories=2)["categories"]) == 2
    with pytest.raises(ValueError, match=r"no option top_recipes.*need the dishlens package"):
        analyse(photo, top_recipes=3)
    options = {"model": str(tiny_model), "trust_remote_code": True, "local_files_only": True, "dtype": "float32"}
    assert len(pipeline("dish-analysis", top_ingredients=2, **options)(photo)["ingredients"]) == 2
    with pytest.raises(ValueError, match="no option top_recipes"):
        pipeline("dish-analysis", top_recipes=3, **options)
