import json

import pytest
import torch

from dishlens.cookbook import store
from dishlens.cookbook.book import STARTERS, Cookbook
from dishlens.cookbook.fit import model_for
from dishlens.cookbook.joining import open_cookbook
from dishlens.foods import starter_recipes
from dishlens.ingredients import Vocabulary
from dishlens.runtime.checkpoint import BUILT_IN_MODELS
from dishlens.runtime.tower import Runtime

REBUILD = "run benchmarks/rebuild_assets.py"
each_model = pytest.mark.parametrize("model", ["built-in", "built-in-small"])


@each_model
def test_an_index_alone_gets_the_built_in_model_that_it_was_made_for(model):
    assert model_for(STARTERS / model) == model_for([str(STARTERS / model)]) == model
    assert model_for(None) == model_for("starter") == "built-in"


@each_model
def test_the_shipped_index_is_current(model):
    book, recipes, vocabulary = Cookbook(STARTERS / model), starter_recipes(), Vocabulary.default()
    assert list(book) == recipes, REBUILD
    names = set(zip(book.tensors["name_keys"].tolist(), book.tensors["name_rows"].tolist(), strict=True))
    for row, recipe in enumerate(recipes):
        matched = {vocabulary.merged(name) for name in vocabulary.match_all(recipe.ingredients)}
        assert {book.ingredient_names[at] for at in book.members(row)} == matched != set(), REBUILD
        assert {(store.name_key(name), row) for name in (recipe.title, *recipe.other_names)} <= names, REBUILD
    assert book.tensors["text_keys"].tolist() == [store.text_key(store.recipe_text(r)) for r in recipes], REBUILD
    assert (
        book.manifest["text_key"]
        == json.loads((BUILT_IN_MODELS / model / "config.json").read_bytes())["text_tower"]["key"]
    )
    assert torch.allclose(book.tensors["text"].float().norm(dim=1), torch.tensor(1.0), atol=0.01)
    assert book.model_written


def test_another_text_tower_embeds_the_starter_once_and_again_after_damage(checkpoint, embedded):
    book = open_cookbook("starter", checkpoint, Runtime())
    written = (book.folder / store.VECTORS).stat().st_mtime_ns
    assert (open_cookbook("starter", checkpoint, Runtime()).folder / store.VECTORS).stat().st_mtime_ns == written
    (book.folder / store.MANIFEST).write_text("{")
    again = open_cookbook("starter", checkpoint, Runtime())
    assert (len(again), again.manifest["text_key"]) == (len(starter_recipes()), checkpoint.text.key)
    assert embedded() == (len(again), 0)
