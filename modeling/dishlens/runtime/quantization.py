"""Calibrated 8-bit activations, which speed up a SigLIP tower on a CPU.

They are used for the towers whose activation ranges ship in `assets/calibration/`, each under the hash of its weights.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import linear

from ..storage import ASSETS

CALIBRATIONS = ASSETS / "calibration"
# The share of a channel's range that SmoothQuant moves from the activations into the weights.
MIGRATION_STRENGTH = 0.7
# The layers whose inputs get a fixed scale. The inputs of `mlp.fc2` are too heavy-tailed, and are scaled on the fly.
_CALIBRATED = ("self_attn.q_proj", "self_attn.out_proj", "mlp.fc1")


def calibration_path(weights_key: str) -> Path:
    return CALIBRATIONS / f"{weights_key}.safetensors"


def usable_calibration(weights_key: str) -> Path | None:
    """A tower's ranges, unless this is an x86 CPU without VNNI. There 8-bit products saturate, and can be slower."""
    cpu: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # Older versions cannot tell.
    lacks_vnni = "avx512_vnni" in cpu and not (cpu["avx512_vnni"] or cpu["avx_vnni"])
    path = calibration_path(weights_key)
    return path if path.exists() and not lacks_vnni else None


@torch.no_grad()
def calibrate(network: Any, batches: Iterable[torch.Tensor]) -> dict[str, torch.Tensor]:
    """For each calibrated layer, (2, channels): its input's mean, and the largest distance from that."""
    seen: dict[str, list[torch.Tensor]] = {}

    def observe(name: str, module: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        values = inputs[0].flatten(0, 1).float()
        seen.setdefault(name, []).append(torch.stack([values.mean(0), values.amin(0), values.amax(0)]))

    modules = [(name, module) for name, module in network.encoder.layers.named_modules() if name.endswith(_CALIBRATED)]
    hooks = [module.register_forward_pre_hook(partial(observe, name)) for name, module in modules]
    for batch in batches:
        network(batch)
    for hook in hooks:
        hook.remove()
    ranges = {}
    for name, rows in seen.items():
        means, lows, highs = torch.stack(rows, 1)
        mean = means.mean(0)
        ranges[name] = torch.stack([mean, torch.maximum(highs.amax(0) - mean, mean - lows.amin(0))])
    return ranges


class Int8Linear(nn.Module):
    """A linear layer with 8-bit weights, for inputs from which `shift` was taken and that were divided by `scale`."""

    weight: torch.Tensor
    weight_scale: torch.Tensor
    bias: torch.Tensor

    def __init__(self, layer: nn.Linear, shift: torch.Tensor, scale: torch.Tensor) -> None:
        super().__init__()
        weight = layer.weight * scale
        self.register_buffer("weight_scale", weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127)
        self.register_buffer("weight", (weight / self.weight_scale).round().to(torch.int8))
        self.register_buffer("bias", layer.bias + layer.weight @ shift)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return linear(inputs, self.weight.float() * self.weight_scale, self.bias)


class Quantize(nn.Module):
    """Rounds each channel to 8 bits, with a scale that suits the `layers` that read it."""

    shift: torch.Tensor
    scale: torch.Tensor

    def __init__(self, ranges: torch.Tensor, layers: list[nn.Linear]) -> None:
        super().__init__()
        radius = ranges[1].clamp(min=1e-3)
        weight_size = torch.cat([layer.weight for layer in layers]).square().mean(0).sqrt()
        scale = radius**MIGRATION_STRENGTH / weight_size ** (1 - MIGRATION_STRENGTH)
        self.register_buffer("shift", ranges[0].clone())
        self.register_buffer("scale", scale * (radius / scale).max() / 127)

    def reader(self, layer: nn.Linear) -> Int8Linear:
        return Int8Linear(layer, self.shift, self.scale)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scaled = inputs * (1 / self.scale) + (-self.shift / self.scale)
        return torch.fake_quantize_per_tensor_affine(scaled, 1.0, 128, 0, 255)


@torch.no_grad()
def quantize(network: Any, calibration: Path) -> Any:
    """Rewrite a SigLIP tower's blocks in place, into the form that OpenVINO runs in integers."""
    ranges = load_file(calibration)
    for number, block in enumerate(network.encoder.layers):
        attention, mlp = block.self_attn, block.mlp
        projections = [attention.q_proj, attention.k_proj, attention.v_proj]
        before_attention, before_output, before_mlp = (
            Quantize(ranges[f"{number}.{name}"], layers)
            for name, layers in zip(_CALIBRATED, (projections, [attention.out_proj], [mlp.fc1]), strict=True)
        )
        block.layer_norm1 = nn.Sequential(block.layer_norm1, before_attention)
        attention.q_proj, attention.k_proj, attention.v_proj = map(before_attention.reader, projections)
        attention.out_proj = nn.Sequential(before_output, before_output.reader(attention.out_proj))
        mlp.fc1 = nn.Sequential(before_mlp, before_mlp.reader(mlp.fc1))
        mlp.fc2 = Int8Linear(mlp.fc2, torch.zeros(mlp.fc2.in_features), torch.ones(()))
    return network
