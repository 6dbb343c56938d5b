"""A PyTorch module converted once to OpenVINO with 8-bit weights, and kept under its key."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ..cores import core_quota
from ..storage import cache_folder, locked, staged
from .keys import digest, file_digest
from .memory import without_fragmentation

log = logging.getLogger(__name__)

# Activations are quantised on the fly in groups. Transformers have outlying channels that ruin a per-tensor scale.
SETTINGS = {"DYNAMIC_QUANTIZATION_GROUP_SIZE": 128, "PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
GRAPH_VERSION = 2  # Raise it when a network gains or loses an output.
FILES = ("tower.xml", "tower.bin")
MIN_COSINE = 0.95  # To full-precision PyTorch. Rounding to 8 bits leaves about 0.99.

Run = Callable[[np.ndarray], tuple[np.ndarray, ...]]


class Network(NamedTuple):
    """What a conversion needs. Without `build_quantized`, the weights of `build()` are compressed."""

    build: Callable[[], torch.nn.Module]
    build_quantized: Callable[[], torch.nn.Module] | None
    example: np.ndarray
    probe: Callable[[], np.ndarray]


def as_outputs(returned: torch.Tensor | tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return returned if isinstance(returned, tuple) else (returned,)


def available() -> bool:
    return all(find_spec(name) for name in ("openvino", "nncf"))


def load(key: str, network: Network) -> Run:
    """The network's fast twin, for inputs shaped like its example but for the batch. Not for two threads at once."""
    if "spaces" in sys.modules:  # ZeroGPU puts a dispatch mode on the main thread, under which tracing fails.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(_load, key, network).result()
    return _load(key, network)


def _load(key: str, network: Network) -> Run:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    os.environ["NNCF_CI"] = "1"  # NNCF's switch for its own usage reports.
    import openvino

    folder = cache_folder() / "openvino" / digest(key, GRAPH_VERSION, version("openvino"))
    with locked(folder):
        if not _is_whole(folder):
            log.info("Converting the network for this CPU. This happens once.")
            with staged(folder) as new, without_fragmentation():
                _convert(
                    (network.build_quantized or network.build)(), network.example, new, not network.build_quantized
                )
            gc.collect()
        core = openvino.Core()
        settings = SETTINGS | ({"INFERENCE_NUM_THREADS": quota} if (quota := core_quota()) else {})
        request = core.compile_model(folder / FILES[0], "CPU", settings).create_infer_request()

        def run(batch: np.ndarray) -> tuple[np.ndarray, ...]:
            return request.infer([batch]).to_tuple()

        # The precision that OpenVINO computes in depends on the CPU, and a cache can move between machines.
        cpu = [str(core.get_property("CPU", name)) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        cosine = _agreement(network, run, folder / f"cosine-{digest(cpu)}")
    if not cosine >= MIN_COSINE:  # An overflow gives NaN.
        raise ArithmeticError(f"on this CPU its vectors have a cosine of only {cosine:.3f} to PyTorch's")
    return run


def _agreement(network: Network, run: Run, note: Path) -> float:
    """The lowest cosine between `run` and full precision on the probe. It is measured once, and kept in `note`."""
    with suppress(OSError, ValueError):
        return float(note.read_text(encoding="utf-8"))
    inputs = network.probe()
    with torch.no_grad(), without_fragmentation():
        expected = as_outputs(network.build().eval()(torch.from_numpy(inputs)))[0].flatten(1)
    gc.collect()
    cosine = float(torch.cosine_similarity(torch.from_numpy(run(inputs)[0]).flatten(1), expected).min())
    note.write_text(str(cosine), encoding="utf-8")
    return cosine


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
