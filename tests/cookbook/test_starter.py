import json
import tomllib

import pyarrow.parquet as pq
import torch
from dishlens.cookbook.starter import starter_dishes

from dishlens.cookbook import store
from dishlens.cookbook.book import STARTER, Cookbook
from dishlens.cookbook.joining import open_cookbook
from dishlens.ingredients import Vocabulary
from dishlens.runtime.checkpoint import ASSETS, BUILT_IN
from dishlens.runtime.tower import Runtime

REBUILD = "run benchmarks/rebuild_assets.py"
# The dishes of Table 6 in Chen and Ngo.
UNSEEN = """assorted corn; braised noodles with lentil; braised chicken and potato; cucumber and fungus with eggs;
carrot and kelp; cabbage and vermicelli; corn, carrot and ribs soup; dried tofu and pepper; griddle cooked chicken;
loofah egg soup; mustard pork noodles; noodles with peas and meat; pepper and bitter gourd; ribs claypot;
sichuan cold noodles; soybeans and pork leg soup; sausage claypot; spicy crab; shredded chicken and pea sprouts;
tomato and egg noodles"""


def test_there_are_600_distinct_dishes_from_25_cuisines():
    recipes = list(starter_dishes().values())
    pages = [tomllib.loads(path.read_text(encoding="utf-8")) for path in (ASSETS / "cookbook").glob("*.toml")]
    assert len(recipes) == sum(len(page["dish"]) for page in pages) >= 600
    assert len({recipe.cuisine for recipe in recipes}) >= 25
    assert len({store.name_key(recipe.title) for recipe in recipes}) == len(recipes)
    for field in ("id", "ingredients", "instructions", "description"):
        assert len({getattr(recipe, field) for recipe in recipes}) == len(recipes), field


def test_every_dish_has_every_field():
    for name, recipe in starter_dishes().items():
        texts = (recipe.id, recipe.title, recipe.description, recipe.cuisine)
        assert all(text.strip() for text in (*texts, *recipe.other_names, *recipe.ingredients, *recipe.instructions))
        assert recipe.other_names and recipe.ingredients and recipe.instructions, name
        assert int(recipe.servings) > 0, name
        assert any(character.isnumeric() for line in recipe.ingredients for character in line), name


def test_the_papers_unseen_dishes_are_there():
    assert {name.strip() for name in UNSEEN.split(";")} <= starter_dishes().keys()


def test_the_dishes_of_the_training_sets_are_there(shared_data):
    def names(folder, column):
        schema = pq.read_schema(next((shared_data / folder).glob("test-*")))
        return json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["names"]

    western, chinese = names("recipes5k", "category"), names("chinese20", "label")
    assert (len(set(western)), len(chinese)) == (101, 20)
    assert {name.replace("_", " ").lower() for name in (*western, *chinese)} <= starter_dishes().keys()


def test_the_shipped_index_is_current():
    book, recipes, vocabulary = Cookbook(STARTER), list(starter_dishes().values()), Vocabulary.default()
    assert list(book) == recipes, REBUILD
    names = set(zip(book.tensors["name_keys"].tolist(), book.tensors["name_rows"].tolist(), strict=True))
    for row, recipe in enumerate(recipes):
        matched = {vocabulary.merged(name) for name in vocabulary.match_all(recipe.ingredients)}
        assert {book.ingredient_names[at] for at in book.members(row)} == matched != set(), REBUILD
        assert {(store.name_key(name), row) for name in (recipe.title, *recipe.other_names)} <= names, REBUILD
    assert book.tensors["text_keys"].tolist() == [store.text_key(store.recipe_text(r)) for r in recipes], REBUILD
    assert book.manifest["text_key"] == json.loads((BUILT_IN / "config.json").read_bytes())["text_tower"]["key"]
    assert torch.allclose(book.tensors["text"].float().norm(dim=1), torch.tensor(1.0), atol=0.01)
    assert book.model_written


def test_another_text_tower_embeds_the_starter_once_and_again_after_damage(checkpoint, embedded):
    book = open_cookbook("starter", checkpoint, Runtime())
    written = (book.folder / store.VECTORS).stat().st_mtime_ns
    assert (open_cookbook("starter", checkpoint, Runtime()).folder / store.VECTORS).stat().st_mtime_ns == written
    (book.folder / store.MANIFEST).write_text("{")
    again = open_cookbook("starter", checkpoint, Runtime())
    assert (len(again), again.manifest["text_key"]) == (len(starter_dishes()), checkpoint.text.key)
    assert embedded() == (len(again), 0)
