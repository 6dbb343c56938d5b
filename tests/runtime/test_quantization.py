import pytest
import torch
from safetensors.torch import save_file

from dishlens.runtime import quantization
from dishlens.runtime.backbone import Backbone


def test_calibrated_blocks_hold_integers_and_give_nearly_the_same_vectors(tiny_backbone, tmp_path):
    network = Backbone.pretrained(str(tiny_backbone)).module().eval()
    seen, unseen = torch.rand(2, 16, 3, 64, 64, generator=torch.Generator().manual_seed(0)) * 2 - 1
    save_file(quantization.calibrate(network, seen.split(4)), tmp_path / "ranges")
    with torch.no_grad():
        exact = network(unseen).last_hidden_state
        rounded = quantization.quantize(network, tmp_path / "ranges")(unseen).last_hidden_state
    assert {tensor.dtype for name, tensor in network.encoder.state_dict().items() if name.endswith("proj.weight")} == {
        torch.int8
    }
    assert torch.cosine_similarity(exact, rounded, dim=-1).mean() > 0.999 and not torch.equal(exact, rounded)


@pytest.mark.parametrize(
    ("cpu", "is_used"),
    [
        ({"avx512_vnni": True, "avx_vnni": False}, True),
        ({"avx512_vnni": False, "avx_vnni": True}, True),
        ({"avx512_vnni": False, "avx_vnni": False}, False),
        ({"architecture": "arm64"}, True),
    ],
)
def test_activations_keep_their_precision_on_x86_without_vnni(monkeypatch, cpu, is_used):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: cpu, raising=False)
    shipped = next(quantization.CALIBRATIONS.iterdir())
    assert quantization.usable_calibration(shipped.stem) == (shipped if is_used else None)
    assert quantization.usable_calibration("another tower") is None
