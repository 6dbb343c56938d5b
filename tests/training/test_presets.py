"""Both presets, on a randomly filled VGG-11 that reads 32 pixels."""

import json

import pytest
import timm
import torch
from gradio_client import Client, handle_file
from safetensors.torch import save_file
from transformers import BertConfig, BertModel, BertTokenizer

import tiny
from dishlens import DishLens, train
from dishlens.demo import Page


@pytest.fixture(scope="module")
def vgg(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vgg")
    torch.manual_seed(0)
    with torch.device("meta"):
        shapes = {name: tensor.shape for name, tensor in timm.create_model("vgg11").features.state_dict().items()}
    shapes = {f"features.{name}": shape for name, shape in shapes.items()}
    for number, inputs in ((1, 512), (2, 4096)):
        shapes |= {f"pre_logits.fc{number}.weight": (4096, inputs, 1, 1), f"pre_logits.fc{number}.bias": (4096,)}
    weights = {name: torch.zeros(shape) for name, shape in shapes.items()}
    for tensor in (tensor for tensor in weights.values() if tensor.ndim > 1):
        torch.nn.init.kaiming_normal_(tensor)
    save_file(weights, folder / "model.safetensors")
    settings = {"input_size": [3, 32, 32], "mean": [0.5] * 3, "std": [0.25] * 3}
    (folder / "config.json").write_text(json.dumps({"architecture": "vgg11", "pretrained_cfg": settings}))
    return folder, weights


@pytest.fixture(scope="module")
def sentence_encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    words = {word for _, _, steps in tiny.MENU.values() for word in steps.lower().rstrip(".").split()}
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("preset", ["chen-ngo", "thesis"])
def test_a_preset_trains_answers_explains_and_serves(preset, vgg, sentence_encoder, menu, photo, tmp_path):
    choices = {"instructions": str(sentence_encoder), "tune": "1"} if preset == "thesis" else {}
    train(menu, tmp_path / "out", preset=preset, backbone=str(vgg[0]), epochs=3, fast=False, **choices)
    lens = DishLens.from_pretrained(tmp_path / "out", fast=False)
    analysis = lens(photo)
    assert analysis.is_food is None and analysis.recipes[0].title.startswith("mapo tofu")
    assert "tofu" in [one.label for one in analysis.ingredients[:5]] and lens.explain(photo).weights.any()
    if preset == "thesis":
        assert lens.spec.layers == ([1024], [], []) and lens.spec.instruction_size == 8 and not analysis.categories
    else:
        assert lens.spec.layers == ([4096], [4096], [1024]) and analysis.categories[0].label == "mapo tofu"
        for stack, name in ((lens.heads.network.shared, "fc1"), (lens.heads.network.category, "fc2")):
            assert torch.allclose(stack[0][0].weight, vgg[1][f"pre_logits.{name}.weight"].flatten(1), atol=0.01)
    with Page(lens) as page:
        answer = Client(page.url, verbose=False).predict(handle_file(photo), api_name="/analyze")
    assert answer["ingredients"] == analysis.to_dict()["ingredients"]
