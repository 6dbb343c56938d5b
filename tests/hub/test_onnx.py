"""`torch.export`, and `dishlens export --onnx`."""

import os
import shutil
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from transformers import AutoModel

import tiny
from conftest import ROOT
from dishlens import DishLensError, DishLensImageProcessor
from dishlens.cli import main
from dishlens.hub import onnx_export
from dishlens.hub.export import export
from dishlens.ownership import WRITTEN, files_in


@pytest.fixture(scope="module")
def pixel_values(tiny_model):
    photos = [tiny.draw(colour, seed) for colour, *_ in tiny.MENU.values() for seed in (600, 601)]
    return DishLensImageProcessor.from_pretrained(tiny_model)(photos)["pixel_values"]


@pytest.fixture(scope="module")
def exported(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx") / "copy"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dishlens.quiet.set_up", lambda: None)
        assert main(["export", str(folder), "--model", str(tiny_model), "--onnx"]) == 0
    return folder


@pytest.fixture
def quick(monkeypatch):
    """The tests of where the file goes need no real conversion."""
    monkeypatch.setattr("dishlens.hub.export.write_onnx", lambda model, path: path.write_text(model.folder.name))


@pytest.mark.parametrize("strict", [False, True])
def test_torch_export_takes_any_batch_and_leaves_the_model_usable(tiny_model, pixel_values, strict):
    model, batch = AutoModel.from_pretrained(tiny_model), {0: torch.export.Dim("batch", max=1024)}
    program = torch.export.export(model, (pixel_values[:2].clone(),), dynamic_shapes=(batch,), strict=strict)
    expected = dict(AutoModel.from_pretrained(tiny_model)(pixel_values))
    for run in (program.module(), model):
        torch.testing.assert_close(dict(run(pixel_values)), expected)


@pytest.mark.parametrize("count", [1, 6])
def test_onnxruntime_gives_the_models_named_outputs(exported, pixel_values, count):
    session = onnxruntime.InferenceSession(exported / "model.onnx")
    with torch.no_grad():
        expected = AutoModel.from_pretrained(exported)(pixel_values[:count])
    names = [output.name for output in session.get_outputs()]
    assert names == ["logits", "ingredient_logits", "refined_probabilities", "food_logit", "pooler_output"]
    for name, found in zip(names, session.run(None, {"pixel_values": pixel_values[:count].numpy()}), strict=True):
        np.testing.assert_allclose(found, expected[name], atol=1e-3, rtol=1e-4)


def test_the_file_holds_no_path(exported):
    content = (exported / "model.onnx").read_bytes()
    assert not any(os.fsencode(path) in content for path in (ROOT, sys.prefix, exported.parent))


def test_a_graph_that_answers_otherwise_is_refused(exported, pixel_values):
    with torch.no_grad():
        wrong = {"food_logit": 1.1 * AutoModel.from_pretrained(exported)(pixel_values).food_logit.numpy() + 0.1}
    with pytest.raises(DishLensError, match="food_logit differs from PyTorch's"):
        onnx_export._check(exported / "model.onnx", pixel_values.numpy(), wrong)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_model_in_the_folder_only_gains_the_file_which_goes_with_it(tiny_model, tmp_path, quick, overwrite):
    folder = shutil.copytree(tiny_model, tmp_path / "out")
    before = {name: file.read_bytes() for name, file in files_in(folder).items() if name != WRITTEN}
    for model in (None, str(folder)):
        export(folder, model, onnx=True, overwrite=overwrite)
    after = {name: file.read_bytes() for name, file in files_in(folder).items() if name != WRITTEN}
    assert after == {**before, "model.onnx": b"out"}
    export(folder, ROOT / "tests/fixtures/format-1/model", overwrite=True)
    assert not list(folder.rglob("*.onnx"))


def test_missing_packages_are_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(DishLensError, match=r"pip install onnxscript$"):
        export(tmp_path / "copy", onnx=True)
    assert not list(tmp_path.iterdir())
