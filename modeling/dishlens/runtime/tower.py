"""One way to call a frozen network, on whatever runs it fastest here."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ..cores import usable_cores
from ..errors import DishLensError
from . import openvino_backend
from .devices import choose_device
from .keys import digest, file_digest
from .openvino_backend import Run, as_outputs

log = logging.getLogger(__name__)

WORTH_CONVERTING = 10_000_000  # Bytes of weights. A smaller network answers sooner than it converts.


@dataclass(frozen=True)
class Runtime:
    """Where towers run. `fast` means 8-bit OpenVINO on a CPU and half precision on a GPU."""

    device: str | None = None
    fast: bool = True

    @property
    def torch_device(self) -> torch.device:
        return choose_device(self.device)


class Calibrated(NamedTuple):
    """A network that is built in 8 bits already, with the activation ranges in the file `ranges`."""

    ranges: Path
    build: Callable[[], torch.nn.Module]


class Tower:
    """Maps a batch of arrays to a batch of vectors. It loads on first use, and threads may share it."""

    def __init__(
        self,
        key: str,
        size: int,
        build: Callable[[], torch.nn.Module],
        example: np.ndarray,
        runtime: Runtime,
        calibrated: Calibrated | None = None,
        probe: Callable[[], np.ndarray] | None = None,
    ) -> None:
        """`size` is that of the weights, in bytes. `calibrated` takes the place of `build` on the fast CPU runtime.

        A conversion is traced on `example`, and compared with PyTorch on the inputs that `probe` makes.
        """
        self.key, self._build, self._example, self._calibrated = key, build, example, calibrated
        self._probe = probe or (lambda: example)
        self.device = runtime.torch_device
        on_cpu = self.device.type == "cpu"
        self.backend = "float32"
        if runtime.fast and not on_cpu:
            self.backend = "float16"
        elif runtime.fast and size >= WORTH_CONVERTING and openvino_backend.available():
            self.backend = "openvino"
        self.batch_size = (4 if example.ndim > 2 else 16) if on_cpu else 128
        self.readers = 1 if on_cpu else min(8, usable_cores())
        self._run: Run | None = None
        self._turn = threading.Condition()
        self._busy = False
        self._urgent = 0
        self._spared_threads: int | None = None

    @property
    def output_key(self) -> str:
        """Names the vectors that it gives. Loading changes it if the fast runtime fails."""
        if self._calibrated and self.backend == "openvino":
            return digest(self.key, self.backend, file_digest(self._calibrated.ranges))
        return digest(self.key, self.backend)

    def spare_torch_threads(self) -> None:
        """Hold this process's PyTorch to one thread, for as long as OpenVINO does the tower's work."""
        if self.backend == "openvino" and self._spared_threads is None:
            self._spared_threads = torch.get_num_threads()
            torch.set_num_threads(1)

    def load(self) -> None:
        with self._slot(patient=False):
            self._loaded()

    def __call__(self, inputs: np.ndarray, *, patient: bool = False) -> torch.Tensor:
        """The vectors. A `patient` call lets every other call go first, between its batches."""
        return torch.from_numpy(np.concatenate([outputs[0] for outputs in self._batches(inputs, patient)]))

    def outputs(self, inputs: np.ndarray, *, patient: bool = False) -> list[torch.Tensor]:
        """The vectors, and whatever else the network gives."""
        return [torch.from_numpy(np.concatenate(one)) for one in zip(*self._batches(inputs, patient), strict=True)]

    def _batches(self, inputs: np.ndarray, patient: bool) -> Iterator[tuple[np.ndarray, ...]]:
        for start in range(0, len(inputs), self.batch_size):
            with self._slot(patient):
                outputs = self._loaded()(inputs[start : start + self.batch_size])
            yield outputs

    @contextmanager
    def _slot(self, patient: bool) -> Iterator[None]:
        with self._turn:
            self._urgent += not patient
            try:
                self._turn.wait_for(lambda: not self._busy and not (patient and self._urgent))
            finally:
                self._urgent -= not patient
            self._busy = True
        try:
            yield
        finally:
            with self._turn:
                self._busy = False
                self._turn.notify_all()

    def _loaded(self) -> Run:
        if self._run is None and self.backend == "openvino":
            try:
                network = openvino_backend.Network(
                    self._build, self._calibrated.build if self._calibrated else None, self._example, self._probe
                )
                self._run = openvino_backend.load(self.output_key, network)
            except DishLensError:
                raise
            except Exception as error:  # A full disk, an operation that OpenVINO lacks, or wrong results.
                cause = str(error).strip().rpartition("\n")[2]
                log.warning("Using PyTorch, since the fast runtime failed: %s", cause)
                self.backend = "float32"
                if self._spared_threads:
                    torch.set_num_threads(self._spared_threads)
        if self._run is None:
            self._run = self._with_torch()
        return self._run

    def _with_torch(self) -> Run:
        module = self._build().to(self.device).eval()

        def run(batch: np.ndarray) -> tuple[np.ndarray, ...]:
            half = torch.autocast(self.device.type, torch.float16, enabled=self.backend == "float16")
            with torch.no_grad(), half:
                outputs = as_outputs(module(torch.from_numpy(batch).to(self.device)))
            return tuple(output.float().cpu().numpy() for output in outputs)

        return run
