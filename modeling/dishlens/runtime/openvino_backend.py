"""A PyTorch module converted once to OpenVINO with 8-bit weights, and kept under its key."""

import gc
import logging
import os
import warnings
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from ..storage import cache_folder, locked, staged
from .keys import digest, file_digest

log = logging.getLogger(__name__)

# Activations are quantised on the fly in groups. Transformers have outlying channels that ruin a per-tensor scale.
SETTINGS = {"DYNAMIC_QUANTIZATION_GROUP_SIZE": 128, "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
FILES = ("tower.xml", "tower.bin")


def available() -> bool:
    return all(find_spec(name) for name in ("openvino", "nncf"))


def load(
    key: str, build: Callable[[], torch.nn.Module], example: np.ndarray, compress: bool = True
) -> Callable[[np.ndarray], np.ndarray]:
    """The fast twin of `build()`, for inputs shaped like `example` but for the batch. Not for two threads at once."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    os.environ["NNCF_CI"] = "1"  # NNCF's switch for its own usage reports.
    import openvino

    folder = cache_folder() / "openvino" / digest(key, version("openvino"))
    with locked(folder):
        if not _is_whole(folder):
            log.info("Converting the network for this CPU. This happens once.")
            with staged(folder) as new:
                _convert(build(), example, new, compress)
            gc.collect()
    request = openvino.Core().compile_model(folder / FILES[0], "CPU", SETTINGS).create_infer_request()
    return lambda batch: request.infer([batch])[0]


def _checksum(folder: Path) -> bytes:
    return digest([file_digest(folder / name) for name in FILES]).encode()


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / "checksum").read_bytes() == _checksum(folder)
    except OSError:
        return False


def _convert(module: torch.nn.Module, example: np.ndarray, folder: Path, compress: bool) -> None:
    import openvino

    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.inference_mode(False), torch.no_grad():
        import nncf
        import rich

        nncf.disable_logging()
        graph = openvino.convert_model(
            module.eval(), example_input=torch.from_numpy(example), input=[-1, *example.shape[1:]]
        )
        with rich.get_console().capture():  # NNCF draws its progress on standard output, where the JSON goes.
            graph = nncf.compress_weights(graph, mode=nncf.CompressWeightsMode.INT8_ASYM) if compress else graph
    openvino.save_model(graph, folder / FILES[0], compress_to_fp16=False)
    (folder / "checksum").write_bytes(_checksum(folder))
