"""A checkpoint works in a new process, with or without dishlens."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from transformers import pipeline

import tiny
from dishlens import DishLens, DishLensConfig, DishLensImageProcessor
from dishlens.model import modeling
from dishlens.model.backbones import build_backbone, embed

CODE = {f"{name}.py" for name in modeling.CODE_FILES}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("standalone")


@pytest.fixture(scope="module")
def photos(scratch):
    for dish, (colour, *_) in tiny.MENU.items():
        tiny.draw(colour, 500).save(scratch / f"{dish}.png")
    return [scratch / f"{dish}.png" for dish in tiny.MENU]


@pytest.fixture(scope="module")
def bare(tiny_model, scratch, photos):
    def run(mode):
        command = [sys.executable, Path(__file__).with_name("without_dishlens.py"), mode, tiny_model, scratch, *photos]
        environment = {**os.environ, "HF_HUB_OFFLINE": "1"}
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=environment)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="module")
def used(bare):
    return bare("use")


@pytest.fixture(scope="module")
def exact(tiny_model):
    return DishLens.from_pretrained(tiny_model, fast=False, device="cpu")


def assert_same(entries, expected):
    assert [entry["label"] for entry in entries] == [entry["label"] for entry in expected]
    assert [entry["score"] for entry in entries] == pytest.approx([entry["score"] for entry in expected], abs=1e-3)


def test_the_auto_classes_give_the_packages_outputs(used, exact, tiny_model, photos):
    assert used["module"].startswith("transformers_modules.")
    assert used["labels"] == exact.spec.categories
    with torch.no_grad():
        expected = exact.model(**DishLensImageProcessor.from_pretrained(tiny_model)(photos))
    assert {"logits", "ingredient_logits", "refined_probabilities"} <= set(used["outputs"]) == set(expected)
    assert "loss" not in expected
    for name, value in expected.items():
        np.testing.assert_allclose(used["outputs"][name], value, atol=1e-4)


def test_both_pipelines_answer_as_the_package_does(used, exact, photos):
    expected = [analysis.to_dict() for analysis in exact(photos, assume_food=True)]
    for answer, analysis in zip([*used["answers"], *used["singly"]], [*expected, *expected[:2]], strict=True):
        for part in ("categories", "ingredients", "refined"):
            assert answer[part]
            assert_same(answer[part], analysis[part])
    for classes, analysis in zip(used["classified"], expected, strict=True):
        assert_same(classes, analysis["categories"])


def test_the_feature_extraction_pipeline_gives_the_backbones_vector(used, exact, photos):
    np.testing.assert_allclose(np.squeeze(used["features"], 1), exact.embed(photos), atol=1e-4)


def test_new_labels_need_no_package(used, scratch):
    assert np.shape(used["relabelled"]) == (3, 2)
    assert {file.name for file in (scratch / "relabelled").glob("*.py")} == CODE


def test_labels_give_a_loss_that_reaches_both_parts(used):
    assert 0 <= used["losses"][0] < used["losses"][1]
    assert used["learning"] == ["backbone", "heads"]


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_half_precision_is_close(used, precision):
    half, full = used["half"][precision], used["outputs"]
    assert half["logits"] != full["logits"]
    assert np.argmax(half["logits"], -1).tolist() == np.argmax(full["logits"], -1).tolist()
    np.testing.assert_allclose(half["refined_probabilities"], full["refined_probabilities"], atol=0.05)


def test_a_saved_copy_keeps_its_code_and_outputs(used, bare, scratch, exact):
    assert bare("reload") == [{"outputs": used["outputs"], "answers": used["answers"]}] * 2
    for copy in ("by-model", "by-pipeline"):
        assert {file.name for file in (scratch / copy).glob("*.py")} == CODE
        assert DishLens.from_pretrained(scratch / copy, exact.cookbook.folder, fast=False).spec == exact.spec


def test_every_file_of_the_model_package_travels():
    assert {file.name for file in Path(modeling.__file__).parent.glob("*.py")} == {*CODE, "__init__.py", "auto.py"}


def test_no_text_tower_and_no_path_is_saved(used, tiny_model, scratch, tmp_path_factory):
    with safe_open(tiny_model / "model.safetensors", "pt") as weights:
        assert not [name for name in weights.keys() if "text_model" in name]  # noqa: SIM118
    paths = [os.fsencode(path) for path in (tmp_path_factory.getbasetemp(), Path(modeling.__file__).parent, sys.prefix)]
    for file in filter(Path.is_file, (*tiny_model.rglob("*"), *scratch.glob("by-*/*"))):
        assert not any(path in file.read_bytes() for path in paths), file


@pytest.mark.parametrize(
    "imports",
    [
        "import dishlens; assert not {'transformers', 'torch'} & set(sys.modules); import transformers",
        "import transformers, dishlens",
    ],
)
def test_with_dishlens_imported_no_remote_code_is_needed(run_python, tiny_model, photo, imports):
    script = f"""import sys
{imports}
from transformers import AutoConfig, AutoImageProcessor, AutoModel, pipeline
loaded = [auto.from_pretrained(sys.argv[1]) for auto in (AutoConfig, AutoImageProcessor, AutoModel)]
print(*(type(part).__module__ for part in loaded))
print(pipeline("image-classification", model=sys.argv[1], trust_remote_code=False)(sys.argv[2])[0]["label"])
"""
    printed = run_python("-c", script, tiny_model, photo, stdin=subprocess.DEVNULL).stdout.splitlines()
    assert printed == ["dishlens.model.configuration dishlens.model.processing dishlens.model.modeling", "mapo tofu"]


@pytest.mark.parametrize(
    "backbone",
    [
        {"model_type": "timm", "architecture": "test_resnet"},
        {"model_type": "dinov2", "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2},
    ],
)
def test_other_backbones_and_a_missing_head_survive_saving(backbone, photos, tmp_path):
    processor = DishLensImageProcessor(image_size=56)
    size = embed(build_backbone(backbone), processor(photos)["pixel_values"]).shape[1]
    heads = {"feature_size": size, "architecture": "thesis", "ingredients": ["egg", "rice"], "plain": True, "width": 8}
    model = modeling.DishLensModel(DishLensConfig(backbone_settings=backbone, heads=heads)).eval()
    for part in (model, processor):
        part.save_pretrained(tmp_path)
    analyse = pipeline("dish-analysis", model=str(tmp_path), trust_remote_code=True, device="cpu")
    with torch.no_grad():
        before, after = (one(**processor(photos)) for one in (model, analyse.model))
    torch.testing.assert_close(dict(after), dict(before))
    for answer in analyse(photos, batch_size=2):
        assert (answer["is_food"], answer["categories"], len(answer["ingredients"])) == (None, [], 2)
