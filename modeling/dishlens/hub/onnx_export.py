"""The model as one ONNX graph, from `pixel_values` to its named outputs."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from ..errors import DishLensError
from ..runtime.checkpoint import Checkpoint

log = logging.getLogger(__name__)

ONNX = "model.onnx"
OPSET = 18  # The first in which a scatter can take a maximum, as merging fine labels does.
MAX_WEIGHT_BYTES = 2_000_000_000  # One ONNX file holds 2 GiB.
TOLERANCE = 0.005  # Between the two runtimes, as a share of a value that is above 1.


def check_installed() -> None:
    if missing := [name for name in ("onnx", "onnxscript", "onnxruntime") if find_spec(name) is None]:
        raise DishLensError(f"exporting to ONNX needs more packages: pip install {' '.join(missing)}")


def write_onnx(checkpoint: Checkpoint, path: Path) -> None:
    """Write the graph, for any batch size, and fail unless onnxruntime then answers as PyTorch does."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read when onnxruntime loads, which the exporter may cause.
    from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass

    model, pixels = checkpoint.model(), checkpoint.backbone.pixels
    if (size := sum(tensor.nbytes for tensor in model.state_dict().values())) > MAX_WEIGHT_BYTES:
        raise DishLensError(f"the model has {size / 1e9:.1f} GB of weights, and an ONNX file holds at most 2 GB")
    images = np.random.default_rng(0).integers(0, 256, (3, pixels.image_size, pixels.image_size, 3), np.uint8)
    pixel_values = pixels.normalise(torch.from_numpy(images)).contiguous()
    log.info("Converting to ONNX.")
    with torch.no_grad(), _quiet_exporter():
        expected = {name: value.numpy() for name, value in model(pixel_values).items()}
        program = torch.onnx.export(
            model,
            (pixel_values[:2].clone(),),  # Another batch size than the check's.
            input_names=["pixel_values"],
            output_names=list(expected),
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # Each node has a stack trace, with the paths of this machine.
    program.save(path, external_data=False)
    del model, program
    _check(path, pixel_values.numpy(), expected)


def _check(path: Path, pixel_values: np.ndarray, expected: dict[str, np.ndarray]) -> None:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Its Windows build ignores the environment variable.
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for name, found in zip(expected, session.run(list(expected), {"pixel_values": pixel_values}), strict=True):
        difference = (abs(found - expected[name]) / np.maximum(abs(expected[name]), 1)).max()
        if not difference <= TOLERANCE:
            raise DishLensError(
                f"the ONNX model was not saved, since its {name} differs from PyTorch's by {difference:.2g}"
            )


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It warns of its own deprecations, and of operators that this model does not use."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
