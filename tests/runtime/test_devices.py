import pytest
import torch

from dishlens import DishLensError, train
from dishlens.cli import main
from dishlens.runtime import devices
from dishlens.runtime.devices import choose_device

BUILDS = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def machine(monkeypatch):
    def pretend(card=None, builds=BUILDS, mps=False):
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: card is not None)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int(card is not None))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: builds)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: card)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "Old Card")

    return pretend


@pytest.mark.parametrize(
    ("hardware", "expected"),
    [
        ({}, "cpu"),
        ({"mps": True}, "mps"),
        ({"card": (6, 1)}, "cpu"),
        ({"card": (7, 0)}, "cpu"),
        ({"card": (11, 0)}, "cpu"),
        ({"card": (7, 5)}, "cuda"),
        ({"card": (8, 9)}, "cuda"),
        ({"card": (13, 0)}, "cuda"),
        ({"card": (9, 0), "builds": ["gfx90a"]}, "cuda"),
    ],
)
def test_the_default_is_a_gpu_that_works(machine, hardware, expected):
    machine(**hardware)
    assert choose_device().type == expected


def test_an_old_card_is_mentioned_once(machine, monkeypatch):
    machine((6, 1))
    said = []
    devices._warn_once.cache_clear()
    monkeypatch.setattr(devices.log, "warning", lambda _, line: said.append(line))
    assert choose_device() == choose_device()
    assert said == [f"Using the CPU, since PyTorch {torch.__version__} has no kernels for the Old Card."]


@pytest.mark.parametrize(
    ("card", "name", "message"),
    [
        (None, "gpu", "unknown device 'gpu'"),
        (None, "mps", "no Apple GPU"),
        (None, "cuda", "no GPU"),
        ((6, 1), "cuda", "no kernels for the Old Card"),
        ((8, 0), "cuda:1", "last GPU .* cuda:0"),
    ],
)
def test_a_device_that_cannot_be_had_is_explained(machine, card, name, message):
    machine(card)
    with pytest.raises(DishLensError, match=message):
        choose_device(name)


def test_train_takes_a_device(machine, menu, tiny_model, tmp_path, capsys):
    machine()
    assert main(["train", str(menu), "--output", str(tmp_path / "out"), "--device", "mps"]) == 1
    assert "no Apple GPU" in capsys.readouterr().err
    machine(mps=True)
    assert train(menu, tmp_path / "out", model=str(tiny_model), epochs=1, device="cpu")["history"]
