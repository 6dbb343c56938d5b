"""Recipes whose steps alone tell the colour of their photo."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge
from transformers import AutoModel

import tiny
from dishlens import DishLens, train
from dishlens.cookbook import build
from dishlens.cookbook.bags import BagBuilder
from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.build import build_index
from dishlens.cookbook.recipe import Recipe
from dishlens.cookbook.search import Search
from dishlens.model.answer import Prediction
from dishlens.runtime.checkpoint import Checkpoint
from dishlens.runtime.tower import Runtime
from dishlens.training import projection

STEPS = {"Roast it until red.": (200, 40, 30), "Blanch it until green.": (60, 180, 60), "Chill it.": (50, 70, 210)}
CHINESE = {"烤至金黄。": (230, 210, 40), "炖成紫色。": (150, 40, 170)}


def write_set(folder, steps, each):
    folder.mkdir()
    rows = [("image", "title", "ingredients", "instructions", "split")]
    for number, (step, colour) in enumerate(steps.items()):
        for copy in range(each + 12):
            tiny.draw(colour, (number, copy)).save(folder / f"{number}-{copy}.png")
            line = ("rice", "egg", "onion")[copy % 3]
            rows.append((f"{number}-{copy}.png", "Supper", line, step, "train" if copy < each else "validation"))
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory, tiny_backbone):
    folder = tmp_path_factory.mktemp("projection")
    data = write_set(folder / "data", STEPS, 100)
    train(data, folder / "model", backbone=str(tiny_backbone), width=16, ingredient_width=16, epochs=2)
    return folder / "model"


def suppers(steps):
    return [Recipe(step, "Supper", ("rice",), (step,)) for step in steps]


def search_of(checkpoint, recipes, folder):
    build_index(recipes, folder, checkpoint, Runtime(), overwrite=True)
    return Search(Cookbook(folder), checkpoint.heads)


def similarity(model, steps):
    checkpoint = Checkpoint.load(model)
    heads, backbone = checkpoint.heads, checkpoint.backbone
    photos = np.stack([backbone.pixels.read(tiny.draw(colour, 999)) for colour in steps.values()])
    inputs = heads.standardise(backbone.tower(Runtime())(photos))[1]
    fitted = heads.ranker.projection
    titles = fitted.title_mean.expand(len(steps), -1)
    return fitted.image(inputs) @ fitted.predicted_photos(titles, BagBuilder(suppers(steps)).bags()).T


def test_the_steps_decide_between_recipes_that_title_and_ingredients_hardly_tell_apart(model, tmp_path):
    recipes = [replace(recipe, title="Supper" + "." * at) for at, recipe in enumerate(suppers(STEPS))]
    build_index(recipes, tmp_path / "book", Checkpoint.load(model), Runtime())
    lens = DishLens.from_pretrained(model, tmp_path / "book")
    for method in ("default", "text"):
        found = [lens(tiny.draw(colour, 999), assume_food=True, method=method).recipes[0] for colour in STEPS.values()]
        assert [match.id for match in found] == list(STEPS)


def test_a_recipe_in_another_language_is_judged_by_its_title(model, tmp_path):
    recipes = [Recipe(str(at), "晚饭", (), steps) for at, steps in enumerate([(), *zip(CHINESE)])]
    checkpoint = Checkpoint.load(model)
    checkpoint.heads.ranker.projection.title_weight.fill_(1)  # All its training titles were the same.
    predicted = search_of(checkpoint, recipes, tmp_path / "book").recipes.predicted_photos
    assert (predicted == predicted[0]).all() and predicted[0].float().norm() == pytest.approx(1, abs=1e-2)


def test_a_large_index_holds_the_predicted_photos_for_its_own_model_alone(model, tmp_path, monkeypatch):
    checkpoint, other = Checkpoint.load(model), Checkpoint.load(model)
    other.heads.ranker.projection.word_weight.neg_()
    small = search_of(checkpoint, suppers(STEPS), tmp_path / "small")
    monkeypatch.setattr(build, "ENOUGH_TO_PROJECT", 3)
    large = search_of(checkpoint, suppers(STEPS), tmp_path / "large")
    assert large.recipes.predicted_photos is large.book.tensors["predicted_photos"]
    for heads in (checkpoint.heads, other.heads):
        assert torch.equal(*(Search(one.book, heads).recipes.predicted_photos for one in (small, large)))


def test_fine_tuning_adds_a_language_and_keeps_the_first(model, tmp_path):
    assert torch.equal(*similarity(model, CHINESE).T)
    train(write_set(tmp_path / "data", CHINESE, 30), tmp_path / "more", model=str(model), epochs=1)
    assert similarity(tmp_path / "more", STEPS | CHINESE).argmax(1).tolist() == [0, 1, 2, 3, 4]


def test_fine_tuning_without_recipes_leaves_it_as_it_was(model, tmp_path):
    tiny.write_folders(tmp_path / "data", 4)
    train(tmp_path / "data", tmp_path / "more", model=str(model), epochs=1)
    assert torch.equal(similarity(tmp_path / "more", STEPS), similarity(model, STEPS))


def test_transformers_loads_it_whole(model):
    ours, theirs = (
        one.heads.ranker.projection.state_dict() for one in (Checkpoint.load(model), AutoModel.from_pretrained(model))
    )
    assert all(torch.equal(tensor, theirs[name]) for name, tensor in ours.items())
    assert len(ours["words"]) == json.loads((model / "config.json").read_text())["heads"]["recipe_words"] > 0


def test_a_few_recipes_are_too_few_to_learn_from(lens):
    assert lens.heads.ranker.projection is None


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text("ab 油(é1", max_size=12), min_size=1, max_size=6), st.data())
def test_a_part_of_some_bags_is_those_recipes_bags(texts, data):
    start = data.draw(st.integers(0, len(texts) - 1))
    end, recipes = data.draw(st.integers(start + 1, len(texts) + 2)), [Recipe("", text, ()) for text in texts]
    assert all(map(np.array_equal, BagBuilder(recipes).bags().part(start, end), BagBuilder(recipes[start:end]).bags()))


@pytest.mark.parametrize("step", ["", "1, 2; (3)", "red " * 1000])
def test_a_recipe_of_no_words_or_of_very_many_gives_no_wild_score(model, tmp_path, step):
    search = search_of(Checkpoint.load(model), [Recipe("1", "?", (), (step,))], tmp_path / "book")
    assert np.isfinite(search.scores(Prediction.of(search.heads, torch.ones(32)))).all()


def test_the_regression_is_scikit_learns_ridge():
    random = np.random.default_rng(0)
    titles, targets = (torch.from_numpy(random.normal(size=(80, width)).astype(np.float32)) for width in (5, 3))
    worded = sparse.random_array((80, 700), density=0.05, format="csr", dtype=np.float32, rng=random)
    expected = Ridge(projection.RIDGE, fit_intercept=False).fit(np.hstack([titles, worded.toarray()]), targets).coef_.T
    assert projection._ridge(titles, worded, targets).numpy() == pytest.approx(expected, abs=1e-4)
