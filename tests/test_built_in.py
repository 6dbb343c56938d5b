"""The shipped models. The floors lie a little under what they reach, and a broken step falls far below them."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import skimage.data
import torch
from PIL import Image, ImageDraw

from dishlens import DishLens
from dishlens.cookbook.store import recipe_text
from dishlens.foods import food_list
from dishlens.ingredients import Vocabulary
from dishlens.model.answer import Prediction
from dishlens.runtime.checkpoint import BUILT_IN_MODELS
from dishlens.runtime.text import TextEncoder
from dishlens.runtime.tower import Runtime
from dishlens.training.names import Names, scene_prompts
from mean_photos import mean_photos

FOOD, OTHER = scene_prompts("food"), scene_prompts("things") + scene_prompts("pictures")
REBUILD = "out of date: run benchmarks/rebuild_assets.py"


@pytest.fixture(scope="module", params=["built-in", "built-in-small"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def shipped(name, real_lens):
    return real_lens if name == "built-in" else DishLens.from_pretrained(name)


def test_the_heads_are_small_and_have_every_label(name, shipped):
    spec, foods = shipped.spec, food_list()
    assert all(label in Vocabulary.default() for label in spec.ingredients)
    assert sum(file.stat().st_size for file in (BUILT_IN_MODELS / name).iterdir()) < 25e6
    assert set(spec.categories) == set(foods) and set(spec.ingredients) >= set(Vocabulary.default()), REBUILD
    assert spec.families == {food.name: food.family for food in foods.values() if food.family}, REBUILD
    assert shipped.heads.dishes.commonness.tolist() == [foods[label].commonness for label in spec.dishes], REBUILD
    assert [spec.food_scenes, spec.other_scenes] == [len(FOOD), len(OTHER)], REBUILD


def test_the_shipped_embeddings_are_current(shipped):
    encode = TextEncoder(shipped.checkpoint.text, Runtime(fast=False))
    fresh, held = Names(encode), Names.held_by(shipped.heads, encode)
    dishes, ingredients = [food_list()[label] for label in shipped.spec.dishes[::1300]], ["tofu", "miso"]
    known_as = {dish.name: dish.name for dish in dishes}
    for now, before in (
        (fresh.of_dishes(dishes, known_as), held.of_dishes(dishes, known_as)),
        (fresh.of_ingredients(ingredients), held.of_ingredients(ingredients)),
        (encode([FOOD[-1], OTHER[-1]]), held.of_scenes()[0][[len(FOOD) - 1, -1]]),
        (encode([recipe_text(shipped.cookbook[300])]), shipped.cookbook.tensors["text"][300:301]),
    ):
        assert torch.cosine_similarity(now.float(), before.float()).min() > 0.98, REBUILD


def test_dishes_ingredients_and_recipes_reach_their_floors(name, shipped):
    named, own_recipe, belonging, gains = [], [], [], []
    vocabulary = Vocabulary.default()
    for label, (photo, right) in mean_photos(name).items():
        analysis = shipped.revise(photo)
        named.append(analysis.categories[0].label in right)
        if label in food_list() and (recipe := food_list()[label].recipe):
            own_recipe.append(recipe.id in [match.id for match in analysis.recipes])
            belonging.append(sum(match.relation != "other" for match in analysis.recipes[:5]))
            listed = set(map(vocabulary.merged, vocabulary.match_all(recipe.ingredients)))
            before = {one.label for one in analysis.refined if one.change != "added"}
            after = {one.label for one in analysis.refined if one.change != "removed"}
            gains.append([2 * len(listed & found) / (len(listed) + len(found)) for found in (before, after)])
    network_f1, refined_f1 = np.mean(gains, 0)
    assert np.mean(named) > 0.84 and np.mean(own_recipe) > 0.96 and np.mean(belonging) > 4
    assert network_f1 > 0.56 and refined_f1 > network_f1 + 0.025


def test_corrections_move_the_dish_and_the_recipes(real_lens):
    curry = mean_photos("built-in")["chicken curry"][0]
    assert "chicken" in real_lens.revise(curry).recipes[0].matched
    corrected = real_lens.revise(curry, absent="chicken", present="paneer")
    assert "paneer" in corrected.categories[0].label and "paneer" in corrected.recipes[0].matched
    assert not any("chicken" in match.matched + match.missing for match in corrected.recipes[:5])
    named = real_lens.revise(curry, dish="麻婆豆腐")
    assert named.categories[0].label == "mapo tofu" and named.recipes[0].title == "Mapo Tofu"
    assert "tofu" in [one.label for one in named.refined if one.change == "added"]


def test_a_plain_food_is_its_own_ingredient_and_gets_recipes_that_use_it(real_lens):
    analysis = real_lens.revise(mean_photos("built-in")["banana"][0])
    assert analysis.categories[0].label == "banana" and analysis.confident
    assert [one.label for one in analysis.refined if one.change != "removed"] == ["banana"]
    assert all("banana" in match.matched and match.relation == "related" for match in analysis.recipes[:5])


def test_messages_among_the_likely_ingredients_give_the_dense_result(real_lens):
    heads = real_lens.heads
    linked = Prediction.of(heads, torch.from_numpy(mean_photos("built-in")["pad thai"][0].features)).refined.ingredients
    crf = type(heads.crf)(0, linked.shape[1])
    crf.couplings, crf.base_rates, crf.coupling_weight = heads.crf.couplings, heads.crf.base_rates, torch.tensor(0.05)
    dense = crf.through_couplings(linked, active_labels=linked.shape[1])
    assert (dense - linked).abs().max() > 0.03 and torch.allclose(crf.through_couplings(linked), dense, atol=0.005)


def test_a_real_photo_through_the_whole_path(shipped):
    """scikit-image ships a photo of a cup of coffee, and some of other things."""
    analysis = shipped(Image.fromarray(skimage.data.coffee()))
    assert "coffee" in (analysis.categories[0].label, analysis.categories[0].family)
    assert analysis.refined[0].label == "coffee"


def test_pictures_of_other_things_are_turned_away(shipped):
    page = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(page).multiline_text((10, 10), "Dear Sam,\n\nThe meeting has moved to Tuesday.\n" * 4, "black")
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype=np.uint8))
    others = [page, noise, Image.new("RGB", (1, 500), "blue")]
    others += [Image.new("RGB", (300, 200), colour) for colour in ("black", "white")]
    others += map(Image.fromarray, (skimage.data.chelsea(), skimage.data.astronaut()))
    assert [analysis.is_food for analysis in shipped(others)] == [False] * 7


def test_the_command_is_quiet_offline_and_does_not_import_transformers(real_lens, photo, run_python):
    if real_lens.tower.backend != "openvino":
        pytest.skip("needs the fast CPU runtime")
    real_lens.tower.load()
    script = """
import sys
sys.addaudithook(lambda event, _: sys.exit(event) if event in ("socket.connect", "socket.getaddrinfo") else None)
from dishlens.cli import main
main(["predict", sys.argv[1], "--json", "--assume-food"])
assert "transformers" not in sys.modules
"""
    done = run_python("-c", script, photo)
    assert done.stderr == "" and len(json.loads(done.stdout)["recipes"]) == 10


def test_real_dishes(real_lens, shared_data):
    rows = pq.read_table(next((shared_data / "chinese20").glob("validation-*.parquet"))).to_pylist()[::10]
    found, names = real_lens([row["image"]["bytes"] for row in rows]), real_lens.dish_names()
    assert all(analysis.is_food for analysis in found)
    assert (
        sum(names[row["name_zh"]] in [c.label for c in one.categories] for row, one in zip(rows, found, strict=True))
        >= 18
    )
    assert found[0].recipes[0].title == "Mapo Tofu" and found[0].refined[0].label == "tofu"
    assert real_lens.explain(rows[0]["image"]["bytes"], samples=16).weights.max() > 0
