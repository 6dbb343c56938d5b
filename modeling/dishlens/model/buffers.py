"""Modules whose every number is saved under a name."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import torch
from torch import nn


class WithBuffers(nn.Module):
    def save_buffers(self, **values: float | torch.Tensor) -> None:
        for name, value in values.items():
            self.register_buffer(name, value if isinstance(value, torch.Tensor) else torch.tensor(float(value)))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> torch.Tensor: ...


def positions(values: Iterable[int]) -> torch.Tensor:
    """An index that may be cached: it is an ordinary tensor even if it is first asked for in inference mode."""
    with torch.inference_mode(False):
        return torch.tensor(list(values), dtype=torch.int64, device="cpu")
