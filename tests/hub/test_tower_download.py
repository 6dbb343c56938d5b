"""Downloading one tower of a pinned backbone, with the tiny SigLIP in the place of the built-in ones."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
import torch
from huggingface_hub import constants, snapshot_download

from dishlens import DishLens, DishLensError
from dishlens.runtime import tower_download
from dishlens.runtime.backbone import Backbone
from dishlens.runtime.fetch import WEIGHTS
from dishlens.runtime.keys import weights_key
from dishlens.runtime.text import TextEncoder
from dishlens.runtime.tower import Runtime
from dishlens.runtime.tower_download import TEXT, VISION, Pin, tower_header

NAME, CPU = "cook/eyes", Runtime("cpu")


@pytest.fixture
def repo(hub, tiny_backbone, monkeypatch):
    repo = hub.add(NAME, {file.name: file.read_bytes() for file in tiny_backbone.iterdir()}, private=True)
    data = repo.files[WEIGHTS]
    monkeypatch.setitem(tower_download.REVISIONS, NAME, repo.head)
    for prefix in (VISION, TEXT):
        header, span = tower_header(data[8 : 8 + int.from_bytes(data[:8], "little")], prefix)
        sha256 = hashlib.sha256(header + data[span.start : span.stop]).hexdigest()
        key = weights_key(tiny_backbone / WEIGHTS, prefix)[0]
        monkeypatch.setitem(tower_download.PINS, (NAME, prefix), Pin(key, sha256))
    return repo


@pytest.fixture
def sizes(tiny_backbone):
    """The bytes of each tower, and of the header that a download reads first."""
    towers = {prefix: weights_key(tiny_backbone / WEIGHTS, prefix)[1] for prefix in (VISION, TEXT)}
    return towers | {"header": 8 + int.from_bytes((tiny_backbone / WEIGHTS).read_bytes()[:8], "little")}


def test_each_tower_comes_alone_once_and_equals_the_whole_files(hub, repo, sizes, tiny_backbone, said):
    whole, backbone = Backbone.pretrained(str(tiny_backbone)), Backbone.pretrained(NAME)
    pixels = np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), dtype=np.uint8)
    assert (backbone.key, backbone.name, backbone.revision) == (whole.key, NAME, repo.head)
    assert torch.equal(backbone.tower(CPU)(pixels), whole.tower(CPU)(pixels))
    encoder, expected = TextEncoder(backbone.text_source(), CPU), TextEncoder(whole.text_source(), CPU)
    assert encoder.source.key == expected.source.key
    assert (hub.sent[WEIGHTS], hub.sent["tokenizer.json"]) == (sizes["header"] + sizes[VISION], 0)
    assert f"Downloading the vision tower of {NAME}" in said.text
    assert torch.equal(encoder.tower(encoder.tokenize(["pho"])), expected.tower(expected.tokenize(["pho"])))
    assert hub.sent[WEIGHTS] == 2 * sizes["header"] + sizes[VISION] + sizes[TEXT]
    hub.requests.clear()
    assert Backbone.pretrained(NAME, local_files_only=True).text_source().locate() == encoder.source.locate()
    assert not hub.requests


def test_an_interrupted_download_resumes(hub, repo, sizes, tiny_backbone):
    hub.allowance[WEIGHTS] = sizes["header"] + sizes[VISION] // 2
    with pytest.raises(DishLensError, match=r"\Athe vision tower .* the download resumes.\Z"):
        Backbone.pretrained(NAME)
    hub.allowance.clear()
    assert Backbone.pretrained(NAME).key == Backbone.pretrained(str(tiny_backbone)).key
    assert hub.sent[WEIGHTS] == 2 * sizes["header"] + sizes[VISION]


def test_two_at_once_download_once(hub, repo, sizes):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(Backbone.pretrained, [NAME, NAME])
    assert first == second and hub.sent[WEIGHTS] == sizes["header"] + sizes[VISION]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda data: data.replace(b"q_proj", b"x_proj")]
)
def test_a_damaged_download_is_discarded(repo, damage):
    intact = repo.files[WEIGHTS]
    repo.files[WEIGHTS] = damage(intact)
    with pytest.raises(DishLensError, match="SHA-256 is wrong"):
        Backbone.pretrained(NAME)
    repo.files[WEIGHTS] = intact
    path = Backbone.pretrained(NAME).folder / WEIGHTS
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(DishLensError, match=f"damaged. Delete {path}"):
        Backbone.pretrained(NAME)
    path.unlink()
    assert Backbone.pretrained(NAME).folder == path.parent


def test_a_whole_file_in_the_cache_is_used(hub, repo):
    snapshot = snapshot_download(NAME)
    hub.requests.clear()
    backbone = Backbone.pretrained(NAME)
    assert (str(backbone.folder), str(backbone.text_source().locate()), hub.requests) == (snapshot, snapshot, [])


def test_a_server_without_ranges_gives_the_whole_file(hub, repo):
    hub.ranges = False
    assert (Backbone.pretrained(NAME).folder / WEIGHTS).read_bytes() == repo.files[WEIGHTS]


@pytest.mark.parametrize("pinned", [True, False])
def test_the_token_and_local_files_only_hold_for_the_text_tower(hub, repo, tiny_model, tmp_path, monkeypatch, pinned):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    config = json.loads((folder / "config.json").read_bytes())
    config["text_tower"] |= {"name": NAME, "revision": repo.head}
    (folder / "config.json").write_text(json.dumps(config))
    monkeypatch.delenv("HF_TOKEN")
    if not pinned:
        monkeypatch.delitem(tower_download.REVISIONS, NAME)
    with pytest.raises(DishLensError, match=NAME):
        DishLens.from_pretrained(folder, token="read-token", local_files_only=True).checkpoint.text.locate()
    assert not hub.requests
    with pytest.raises(DishLensError, match="hf auth login"):
        DishLens.from_pretrained(folder).checkpoint.text.locate()
    checkpoint = DishLens.from_pretrained(folder, token="read-token").checkpoint
    assert (checkpoint.text.locate() / "tokenizer.json").exists()
    assert "read-token" not in f"{checkpoint} {asdict(checkpoint.text)} {checkpoint.config()}"


def test_a_backbone_hands_its_options_to_its_text_tower(hub, repo, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    backbone = Backbone.pretrained(NAME, token="read-token")
    with pytest.raises(DishLensError, match=r"text tower .* local_files_only is set"):
        Backbone.pretrained(NAME, local_files_only=True).text_source().locate()
    with monkeypatch.context() as patch, pytest.raises(DishLensError, match="HF_HUB_OFFLINE is set"):
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        backbone.text_source().locate()
    assert (backbone.text_source().locate() / WEIGHTS).exists() and "read-token" not in repr(backbone)
