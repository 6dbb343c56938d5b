"""Which device PyTorch can really use here."""

import logging
import re
import warnings
from functools import cache

import torch

from ..errors import DishLensError

log = logging.getLogger(__name__)


def choose_device(name: str | None = None) -> torch.device:
    """The device of that name, or an error that says why not. By default a GPU that works, else the CPU."""
    if not name:
        if not torch.cuda.is_available():
            return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
        if problem := _missing_kernels(0):
            _warn_once(f"Using the CPU, since {problem}.")
        return torch.device("cpu" if problem else "cuda")
    if not re.fullmatch(r"(cpu|cuda|mps)(:(0|[1-9][0-9]?))?", str(name)):
        raise DishLensError(f"unknown device {name!r}: expected cpu, cuda, cuda:N or mps")
    device = torch.device(name)
    if problem := _why_unusable(device):
        raise DishLensError(f"the device {name} was asked for, but {problem}")
    return device


def _why_unusable(device: torch.device) -> str | None:
    if device.type == "mps" and not torch.backends.mps.is_available():
        return "PyTorch sees no Apple GPU"
    if device.type != "cuda":
        return None
    if not torch.cuda.is_available():
        return "PyTorch sees no GPU"
    if (device.index or 0) >= torch.cuda.device_count():
        return f"the last GPU that PyTorch sees is cuda:{torch.cuda.device_count() - 1}"
    return _missing_kernels(device.index or 0)


def _missing_kernels(index: int) -> str | None:
    """`cuda.is_available()` is also true of a card that this build of PyTorch cannot run on."""
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))  # ROCm lists none such.
    if not builds:
        return None
    with warnings.catch_warnings(action="ignore"):  # PyTorch says the same at length, and then goes on.
        card = torch.cuda.get_device_capability(index)
    # Machine code runs on later cards of its major version, and PTX on every later card.
    if any(
        (int(major), int(minor)) <= card and (kind != "sm" or int(major) == card[0]) for kind, major, minor in builds
    ):
        return None
    return f"PyTorch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)}"


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
