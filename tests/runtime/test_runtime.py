import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
import torch

from dishlens.runtime import keys, openvino_backend, tower
from dishlens.runtime.backbone import Backbone
from dishlens.runtime.checkpoint import Checkpoint
from dishlens.runtime.feature_cache import cached_features
from dishlens.runtime.tower import Runtime, Tower

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 64, 64, 3), dtype=np.uint8)
needs_openvino = pytest.mark.skipif(not openvino_backend.available(), reason="no OpenVINO for this platform")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch, tiny_model):
    monkeypatch.setenv("DISHLENS_CACHE", str(tmp_path))
    monkeypatch.setattr(tower, "WORTH_CONVERTING", 0)
    return tmp_path


def embed(model, fast=True):
    own = Checkpoint.load(model).backbone.tower(Runtime("cpu", fast))
    return own.backend, own(PIXELS)


def close(first, second):
    return bool((torch.cosine_similarity(first, second) > 0.995).all())


@needs_openvino
def test_the_fast_path_is_converted_once_and_again_when_damaged(tiny_model, cache, monkeypatch, caplog):
    (backend, fast), (slow_backend, slow) = embed(tiny_model), embed(tiny_model, fast=False)
    assert (backend, slow_backend) == ("openvino", "float32") and close(fast, slow) and not torch.equal(fast, slow)
    with monkeypatch.context() as patch:
        patch.setattr(Backbone, "module", None)
        assert torch.equal(embed(tiny_model)[1], fast)
    (weights,) = cache.glob("openvino/*/tower.bin")
    weights.write_bytes(bytes(weights.stat().st_size))
    assert torch.equal(embed(tiny_model)[1], fast)


@needs_openvino
def test_a_killed_conversion_and_two_at_once_recover(tiny_model, cache):
    script = """
import os, signal, sys
from dishlens.runtime import openvino_backend, tower
from dishlens.runtime.checkpoint import Checkpoint
tower.WORTH_CONVERTING = 0
def convert(module, example, folder, compress):
    (folder / "tower.bin").write_bytes(b"half")
    os.kill(os.getpid(), signal.SIGKILL)
openvino_backend._convert = convert
Checkpoint.load(sys.argv[1]).backbone.tower(tower.Runtime("cpu")).load()
"""
    assert subprocess.run([sys.executable, "-c", script, tiny_model], env=os.environ).returncode == -signal.SIGKILL
    results = []
    threads = [threading.Thread(target=lambda: results.append(embed(tiny_model)[1])) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert torch.equal(*results) and close(results[0], embed(tiny_model, fast=False)[1])
    assert len(list(cache.glob("openvino/*/tower.bin"))) == 1


def test_pytorch_serves_where_the_runtime_is_missing_or_the_disk_is_full(tiny_model, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    expected = embed(tiny_model, fast=False)[1]
    monkeypatch.setattr(openvino_backend, "load", full)
    assert torch.equal(embed(tiny_model)[1], expected)
    monkeypatch.setattr(openvino_backend, "available", lambda: False)
    assert embed(tiny_model)[0] == "float32"


@needs_openvino
def test_a_fallback_restores_the_threads_and_keeps_its_vectors_apart(tiny_model, cache, monkeypatch):
    threads = [4]
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads[-1])
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    monkeypatch.setattr(openvino_backend, "load", lambda *arguments: 1 / 0)
    own, slow = (Checkpoint.load(tiny_model).backbone.tower(Runtime("cpu", fast)) for fast in (True, False))
    fast_key = own.output_key
    own.spare_torch_threads()
    cached_features(own, ["a"], lambda at: PIXELS[at], 32, "x")
    assert (own.backend, threads) == ("float32", [4, 1, 4])
    for key, count in ((fast_key, 0), (slow.output_key, 1)):
        with closing(sqlite3.connect(cache / "features" / f"{key}.sqlite")) as db:
            assert db.execute("select count(*) from features").fetchone() == (count,)


@needs_openvino
@pytest.mark.parametrize("weight", [-1.0, float("nan")])
def test_a_conversion_that_disagrees_with_pytorch_is_not_used_nor_repeated(cache, monkeypatch, weight):
    def load():
        calibrated = tower.Calibrated(cache / "ranges", lambda: torch.nn.PReLU(init=weight))
        own = Tower("k", 1, torch.nn.Identity, -np.ones((2, 3), np.float32), Runtime("cpu"), calibrated)
        return own(-np.ones((1, 3), np.float32)).tolist(), own.backend

    (cache / "ranges").touch()
    assert load() == ([[-1, -1, -1]], "float32") and len(list(cache.glob("openvino/*/cosine-*"))) == 1
    converted = []
    monkeypatch.setattr(openvino_backend, "_convert", lambda *arguments: converted.append(arguments))
    assert load() == ([[-1, -1, -1]], "float32") and not converted


@needs_openvino
def test_openvino_keeps_to_the_quota(monkeypatch):
    monkeypatch.setenv("OPENVINO_TELEMETRY_OPTOUT", "1")
    import openvino

    models, compile_model = [], openvino.Core.compile_model
    monkeypatch.setattr(openvino.Core, "compile_model", lambda *a: models.append(compile_model(*a)) or models[-1])
    monkeypatch.setattr(openvino_backend, "core_quota", lambda: 1)
    Tower("k", 1, torch.nn.ReLU, np.ones((2, 3), np.float32), Runtime("cpu")).load()
    assert models[0].get_property("INFERENCE_NUM_THREADS") == 1


def test_a_frozen_checkpoint_shares_its_backbones_key(tiny_backbone, tiny_model):
    assert Backbone.pretrained(str(tiny_backbone)).key == Checkpoint.load(tiny_model).backbone.key


def test_weights_are_hashed_again_only_when_their_file_may_have_changed(tiny_backbone, cache, monkeypatch):
    path, hashed, hash_tensors = cache / "model.safetensors", [], keys._hash_tensors
    shutil.copyfile(tiny_backbone / path.name, path)
    monkeypatch.setattr(keys, "_hash_tensors", lambda *arguments: hashed.append(1) or hash_tensors(*arguments))
    monkeypatch.setattr(keys, "SETTLED_NS", 10**15)
    first = keys.weights_key(path, "")
    assert keys.weights_key(path, "") == first and len(hashed) == 2  # Too young for its times to be trusted.
    monkeypatch.setattr(keys, "SETTLED_NS", -1)
    assert keys.weights_key(path, "") == keys.weights_key(path, "") == first and len(hashed) == 3
    (note,) = cache.glob("keys/*")
    note.write_text(note.read_text().replace(first[0], first[0][::-1]))
    assert keys.weights_key(path, "") == first != keys.weights_key(path, "text_model.")
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(path.read_bytes()[:-4] + b"oops")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # As `cp -p` does.
    assert keys.weights_key(path, "")[0] != first[0]


def test_features_are_computed_once_and_survive_damage(cache):
    doubling, asked = Tower("k", 0, lambda: torch.nn.ReLU(), np.zeros((1, 2)), Runtime("cpu", fast=False)), []

    def features(numbers):
        def inputs(positions):
            asked.extend(numbers[at] for at in positions)
            return np.array([[numbers[at], -1] for at in positions], np.float32)

        asked.clear()
        assert cached_features(doubling, list(map(str, numbers)), inputs, 2, "x").tolist() == [[n, 0] for n in numbers]
        return asked

    assert features([1, 2, 1]) == [1, 2] and features([3, 2, 1]) == [3]
    (path,) = cache.glob("features/*.sqlite")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("update features set data = ? where key = '2'", (b"oops",))
    assert features([1, 2]) == [2]
    path.write_bytes(b"not a database" * 100)
    assert features([1, 2]) == [1, 2]


def test_an_answer_goes_before_a_waiting_map():
    order, inside, release = [], threading.Event(), threading.Event()

    class Slow(torch.nn.Module):
        def forward(self, batch):
            order.append(int(batch[0, 0]))
            inside.set()
            release.wait()
            return batch

    shared = Tower("k", 0, Slow, np.zeros((1, 1)), Runtime("cpu", fast=False))
    patient = threading.Thread(target=lambda: shared(np.zeros((3 * shared.batch_size, 1)), patient=True))
    urgent = threading.Thread(target=lambda: shared(np.ones((1, 1))))
    patient.start()
    inside.wait()
    urgent.start()
    while not shared._urgent:
        urgent.join(0.001)
    release.set()
    patient.join()
    urgent.join()
    assert order == [0, 1, 0, 0]
