"""LIME over a photo's regions: hide some, ask the real model, and fit a local linear model."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
import xxhash
from lime.lime_image import LimeImageExplainer
from scipy.special import expit
from sklearn.metrics import pairwise_distances

from ..errors import DishLensError
from ..model.heads import Heads
from ..model.meal import MealReader
from ..model.photos import PhotoSource
from ..model.pixels import PixelSpec
from ..model.regions import Box, coarsened
from ..runtime.tower import Tower
from .focus import Focus, Scene, Target
from .picture import Explanation, load_picture
from .sampling import blank_out, design, segment

SAMPLES, STOCK_SAMPLES, MAX_SAMPLES = 80, 1000, 10_000
EARLY_SAMPLES = (24, 32, 64)
MOST_LOG_ODDS = 6.0
REMEMBERED = 8 * SAMPLES  # Samples that are kept, at 0.13 MB each, so that another label's map needs no backbone.

Progress = Callable[[int, int], None]


@dataclass
class Samples:
    """Which regions each sample shows, and the backbone's outputs so far. The first sample is the whole photo."""

    regions: np.ndarray
    shown: np.ndarray
    scene: Scene
    outputs: list[torch.Tensor]  # The vectors, and the coarsened patches if there are any.


class Explainer:
    def __init__(self, tower: Tower, heads: Heads, reader: MealReader | None, pixels: PixelSpec) -> None:
        self.tower, self.heads, self.reader, self.pixels = tower, heads, reader, pixels
        self._recent: OrderedDict[tuple[int, int, bool, int], Samples] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(
        self,
        source: PhotoSource,
        target: tuple[str, str] | None,
        box: Box | None = None,
        *,
        samples: int | None = None,
        stock: bool = False,
        seed: int = 0,
        progress: Progress | None = None,
        early_maps: bool = False,
    ) -> Iterator[Explanation]:
        """The map, after rougher ones from the samples so far if `early_maps` are asked for."""
        count = samples if samples is not None else STOCK_SAMPLES if stock else SAMPLES
        if not 8 <= count <= MAX_SAMPLES:
            raise DishLensError(f"expected between 8 and {MAX_SAMPLES:,} samples, found {count}")
        photo = self.pixels.load(source)
        drawn, size = self._samples(image := self.pixels.resize(photo), count, stock, seed), photo.info["whole_size"]
        photo = load_picture(photo if size == photo.size else source)
        focus = Focus.of(self.heads, self.reader, drawn.scene, Target(*target) if target else None, box)
        early = [stage for stage in EARLY_SAMPLES if early_maps and len(drawn.outputs[0]) <= stage < count]
        for stage in (*early, count):
            log_odds = focus.log_odds(*self._outputs(image, drawn, stage, progress)).numpy()
            weights, (kind, label) = fit(drawn.shown[:stage], log_odds, stock, seed), focus.target
            yield Explanation(label, kind, weights, photo, drawn.regions, size, focus.inferred)

    def _samples(self, image: np.ndarray, count: int, stock: bool, seed: int) -> Samples:
        key = (xxhash.xxh3_128_intdigest(image.tobytes()), count, stock, seed)
        with self._lock:
            if key in self._recent:
                self._recent.move_to_end(key)
                return self._recent[key]
        regions, outputs = segment(image), self.tower.outputs(image[None], patient=True)
        shown = design(count, int(regions.max()) + 1, stock, seed)
        drawn = Samples(regions, shown, Scene.of(self.reader, *(one[0] for one in outputs)), self._kept(outputs))
        with self._lock:
            drawn = self._recent.setdefault(key, drawn)
            while len(self._recent) > 1 and sum(len(one.shown) for one in self._recent.values()) > REMEMBERED:
                self._recent.popitem(last=False)
        return drawn

    def _kept(self, outputs: list[torch.Tensor]) -> list[torch.Tensor]:
        return [outputs[0], coarsened(outputs[1])] if self.reader else outputs[:1]

    def _outputs(self, image: np.ndarray, drawn: Samples, count: int, progress: Progress | None) -> list[torch.Tensor]:
        """Those of the first `count` samples. Only the ones that no earlier map has used are computed."""
        known, total = drawn.outputs, len(drawn.shown)
        batches, done, step = [known], len(known[0]), self.tower.batch_size
        while done < count:
            # A batch's size moves the last digits, so batches end at the same samples however the map is asked for.
            end = min(done - done % step + step, count, *(stage for stage in EARLY_SAMPLES if stage > done))
            batches.append(self.ask(image, drawn.regions, drawn.shown[done:end]))
            done = end
            if progress:
                progress(done, total)
        if len(batches) > 1:
            known = [torch.cat(parts) for parts in zip(*batches, strict=True)]
            drawn.outputs = max(known, drawn.outputs, key=lambda outputs: len(outputs[0]))
        return [one[:count] for one in known]

    def ask(self, image: np.ndarray, regions: np.ndarray, shown: np.ndarray) -> list[torch.Tensor]:
        """The backbone's outputs for the photo with only some regions shown, for each row of `shown`."""
        images = np.where(shown[:, regions, None] > 0, image, blank_out(image, regions))
        return self._kept(self.tower.outputs(images, patient=True))


def fit(shown: np.ndarray, log_odds: np.ndarray, stock: bool, seed: int) -> np.ndarray:
    """Each region's weight in lime's locally weighted linear model.

    lime fits the probability, which many samples leave near zero. Its square root gets more from few samples,
    without the weight that log-odds would give to differences among hopeless ones. A label so certain that no
    sample would move it is tempered first.
    """
    temperature = 1 if stock else max(1, log_odds[0] / MOST_LOG_ODDS)
    values = expit(log_odds.astype(np.float64) / temperature) ** (1 if stock else 0.5)
    distances = pairwise_distances(shown, shown[:1], metric="cosine").ravel()
    base = LimeImageExplainer(random_state=seed).base
    _, pairs, _, _ = base.explain_instance_with_data(shown, values[:, None], distances, 0, shown.shape[1], "none")
    return np.array([weight for _, weight in sorted(pairs)])
