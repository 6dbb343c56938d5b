"""The shipped model, on the real backbone."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image, ImageDraw

from dishlens.cookbook.starter import starter_dishes
from dishlens.cookbook.store import recipe_text
from dishlens.ingredients import Vocabulary
from dishlens.runtime.checkpoint import BUILT_IN
from dishlens.runtime.text import TextEncoder
from dishlens.runtime.tower import Runtime
from dishlens.training.labels import choose_dishes
from dishlens.training.names import Names, scene_prompts

REBUILD = "out of date: run benchmarks/rebuild_assets.py"


def sample(folder, split, step):
    return pq.read_table(next(folder.glob(f"{split}-*.parquet"))).to_pylist()[::step]


def test_the_heads_are_small_and_have_every_label(real_lens):
    assert all(name in Vocabulary.default() for name in real_lens.heads.spec.ingredients)
    assert sum(file.stat().st_size for file in BUILT_IN.iterdir()) < 25e6
    assert set(real_lens.spec.categories) == set(starter_dishes()), REBUILD
    assert set(real_lens.spec.ingredients) >= set(Vocabulary.default()), REBUILD
    assert [real_lens.spec.food_scenes, real_lens.spec.other_scenes] == list(map(len, scene_prompts())), REBUILD


def test_the_shipped_embeddings_are_current(real_lens):
    encode = TextEncoder(real_lens.checkpoint.text, Runtime(fast=False))
    fresh, shipped = Names(encode), Names.held_by(real_lens.heads, encode)
    dishes, ingredients = choose_dishes([], real_lens.spec.dishes[::220], starter_dishes())[1], ["tofu", "miso"]
    food, other = scene_prompts()
    for now, before in (
        (fresh.of_dishes(dishes), shipped.of_dishes(dishes)),
        (fresh.of_ingredients(ingredients), shipped.of_ingredients(ingredients)),
        (encode([food[-1], other[-1]]), shipped.of_scenes()[0][[len(food) - 1, -1]]),
        (encode([recipe_text(real_lens.cookbook[300])]), real_lens.cookbook.tensors["text"][300:301]),
    ):
        assert torch.cosine_similarity(now.float(), before.float()).min() > 0.98, REBUILD


def test_pictures_of_other_things_are_turned_away(real_lens):
    page = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(page).multiline_text((10, 10), "Dear Sam,\n\nThe meeting has moved to Tuesday.\n" * 4, "black")
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype=np.uint8))
    others = [page, noise, Image.new("RGB", (300, 200)), Image.new("RGB", (1, 500), "blue")]
    assert [analysis.is_food for analysis in real_lens(others)] == [False] * 4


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
    rows = sample(shared_data / "chinese20", "validation", 10)
    found = real_lens([row["image"]["bytes"] for row in rows])
    labels = [next(k for k, v in starter_dishes().items() if row["name_zh"] in v.other_names) for row in rows]
    assert all(analysis.is_food for analysis in found)
    assert sum(label in [c.label for c in one.categories] for label, one in zip(labels, found, strict=True)) >= 17
    mapo = found[0]
    assert mapo.recipes[0].title == "Mapo Tofu" and mapo.ingredients[0].label == "tofu"
    crf, logits = real_lens.heads.crf, real_lens.search.query(torch.from_numpy(mapo.features)).merged_logits[None]
    assert torch.allclose(crf(logits), crf(logits, likely=logits.shape[1]), atol=0.005)
    assert real_lens.explain(rows[0]["image"]["bytes"], samples=16).weights.max() > 0
