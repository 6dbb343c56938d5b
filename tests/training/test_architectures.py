"""Every architecture learns, saves, and gives the same outputs in a new process."""

import json

import numpy as np
import pytest
import torch

import tiny
from dishlens import DishLens, DishLensError, train
from dishlens.evaluation.evaluate import evaluate
from dishlens.training.instructions import word_average

CASES = {
    "single category": {"architecture": "single", "task": "category"},
    "single ingredients": {"architecture": "single", "task": "ingredients"},
    **{name: {"architecture": name} for name in ("a1", "a2", "b", "c", "d")},
    "d with instructions": {"architecture": "d", "instructions": "vec"},
    "thesis": {"architecture": "thesis", "instructions": "vec"},
    "ixml": {"architecture": "thesis", "ixml": 8},
    "ixml with instructions": {"architecture": "thesis", "ixml": 8, "instructions": "vec"},
    **{f"{name} with names": {"architecture": name, "plain": False} for name in ("a1", "a2", "thesis")},
    "last block": {"tune": "1", "plain": False, "epochs": 6, "backbone_learning_rate": 1e-3},
    "whole network": {"tune": "all", "epochs": 12, "backbone_learning_rate": 1e-3, "accumulate": 2, "batch_size": 8},
    "dinov2": {"backbone": "dinov2", "plain": False},
}
RELOAD = """
import json, sys, torch
from transformers import AutoImageProcessor, AutoModel
found = {}
for folder in sys.argv[2:]:
    model = AutoModel.from_pretrained(folder, trust_remote_code=True)
    out = model(**AutoImageProcessor.from_pretrained(folder, trust_remote_code=True)(sys.argv[1]))
    found[folder] = {name: value[0].tolist() for name, value in out.items()}
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny_backbone, menu):
    from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp("architectures")
    words = sorted({word for _, _, steps in tiny.MENU.values() for word in steps.lower().rstrip(".").split()})
    vectors = np.random.default_rng(0).normal(size=(len(words), 6)).round(3)
    lines = [
        f"{len(words)} 6",
        *(f"{word} {' '.join(map(str, row))}" for word, row in zip(words, vectors, strict=True)),
    ]
    (folder / "words.vec").write_text("\n".join(lines))
    torch.manual_seed(0)
    config = Dinov2Config(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, image_size=56, initializer_range=0.1
    )
    Dinov2Model(config).save_pretrained(folder / "dinov2")
    BitImageProcessor(crop_size={"height": 56, "width": 56}).save_pretrained(folder / "dinov2")
    paths = {"vec": str(folder / "words.vec"), "dinov2": str(folder / "dinov2")}
    usual = {"backbone": str(tiny_backbone), "plain": True, "width": 32, "ingredient_width": 32, "dropout": 0.0}
    records = {}
    for number, (name, case) in enumerate(CASES.items()):
        choices = {"epochs": 25, "learning_rate": 2e-2, **usual, **{k: paths.get(v, v) for k, v in case.items()}}
        records[name] = folder / f"model{number}", train(menu, folder / f"model{number}", **choices)
    return records


@pytest.fixture(scope="module")
def reloaded(trained, photo, run_python):
    return json.loads(run_python("-c", RELOAD, photo, *(folder for folder, _ in trained.values())).stdout)


@pytest.mark.parametrize("name", CASES)
def test_it_learns_saves_and_reloads(name, trained, reloaded, menu, photo):
    (folder, record), case = trained[name], CASES[name]
    has_dishes = case.get("task") != "ingredients" and case.get("architecture") != "thesis"
    has_ingredients = case.get("task") != "category"
    assert record["history"][record["best_epoch"]]["validation_loss"] < 0.7 * record["history"][0]["validation_loss"]
    figures = evaluate([str(menu)], str(folder))
    assert figures["category"]["top1"] > 0.9 if has_dishes else "category" not in figures
    assert figures["ingredients"]["with_crf"]["micro_f1"] > 0.7 if has_ingredients else "ingredients" not in figures

    lens = DishLens.from_pretrained(folder)
    analysis, elsewhere = lens(photo), reloaded[str(folder)]
    assert (bool(analysis.categories), bool(analysis.ingredients)) == (has_dishes, has_ingredients)
    assert (analysis.is_food is None) == (case.get("plain", True) or name == "dinov2")
    assert analysis.recipes[0].title.startswith("mapo tofu") and lens.explain(photo).weights.any()
    assert ("instruction_embeds" in elsewhere) == ("instructions" in case)
    here = lens.heads(torch.from_numpy(analysis.features)[None])
    for part in set(elsewhere) - {"pooler_output", "refined_probabilities"}:
        assert getattr(here.network if part == "instruction_embeds" else here, part)[0].tolist() == pytest.approx(
            elsewhere[part], abs=2e-3
        )


def test_ixml_weights_are_not_negative_and_only_the_last_block_moves(trained, tiny_backbone):
    from dishlens.runtime.backbone import Backbone

    heads = DishLens.from_pretrained(trained["ixml"][0]).heads
    code = heads.network.autoencoder
    assert code.encoder.min() >= 0 and code.decoder.min() >= 0 and code.decoder.max() > 0.5
    before = Backbone.pretrained(str(tiny_backbone)).module().state_dict()
    after = DishLens.from_pretrained(trained["last block"][0]).model.backbone.state_dict()
    moved = {
        name.split(".")[2] if "layers" in name else name.split(".")[0]
        for name in before
        if not torch.equal(before[name], after[name])
    }
    assert moved == {"1", "post_layernorm", "head"}


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"architecture": "a1"}, "needs ingredients"),
        ({"instructions": "words.vec"}, "needs cooking instructions"),
        ({"plain": True, "keep_dishes": True}, "start from their names"),
        ({"tune": "some"}, "frozen, all or a number"),
        ({"preset": "other"}, "unknown preset"),
    ],
)
def test_a_shape_that_the_data_cannot_train_is_refused(choices, words, tiny_backbone, tmp_path):
    tiny.write_folders(tmp_path / "data", 3)
    with pytest.raises(DishLensError, match=words):
        train(tmp_path / "data", tmp_path / "out", backbone=str(tiny_backbone), **choices)
    assert not (tmp_path / "out").exists()


def test_a_fasttext_bin_file_gives_the_mean_of_its_word_vectors(tmp_path):
    from gensim.models import fasttext

    model = fasttext.FastText([["boil", "the", "eggs"]], vector_size=4, min_count=1, bucket=50, workers=1, seed=0)
    fasttext.save_facebook_model(model, str(tmp_path / "words.bin"))
    found = word_average(tmp_path / "words.bin")(["Boil the noodles!"])[0]
    assert np.allclose(found, model.wv[["boil", "the", "noodles"]].mean(0), atol=1e-6)
