"""LIME over a photo's regions: hide some, ask the real model, and fit a local linear model."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
import xxhash
from lime.lime_image import LimeImageExplainer
from PIL import Image
from scipy.special import expit
from sklearn.metrics import pairwise_distances

from ..errors import DishLensError
from ..model.families import candidates
from ..model.heads import Heads
from ..model.photos import PhotoSource, load_photo
from ..model.pixels import PixelSpec
from ..runtime.tower import Tower
from .picture import Explanation
from .sampling import blank_out, design, segment

SAMPLES, STOCK_SAMPLES, MAX_SAMPLES = 80, 1000, 10_000
EARLY_SAMPLES = (24, 32, 64)
PICTURE_SIDE = 1024
MOST_LOG_ODDS = 6.0
REMEMBERED = 16  # Photos whose samples are kept, so that a map for another label needs no backbone.

Progress = Callable[[int, int], None]


@dataclass
class Samples:
    """Which regions each sample shows, and the backbone's vectors so far. The first is the whole photo."""

    regions: np.ndarray
    shown: np.ndarray
    features: torch.Tensor


class Explainer:
    def __init__(self, tower: Tower, heads: Heads, pixels: PixelSpec) -> None:
        self.tower, self.heads, self.pixels = tower, heads, pixels
        self._recent: OrderedDict[tuple[int, int, bool, int], Samples] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(
        self,
        source: PhotoSource,
        target: tuple[str, str] | None,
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
        photo = load_photo(source, self.pixels.min_side)
        drawn, size = self._samples(image := self.pixels.resize(photo), count, stock, seed), photo.info["whole_size"]
        if size != photo.size:
            photo = load_photo(source, PICTURE_SIDE * 2 // 3)
        photo.thumbnail((PICTURE_SIDE, PICTURE_SIDE), Image.Resampling.BILINEAR)
        if target is None:
            target = self._likeliest(self._features(image, drawn, 1, None))
        kind, label = target
        early = [stage for stage in EARLY_SAMPLES if early_maps and len(drawn.features) <= stage < count]
        for stage in (*early, count):
            log_odds = self.log_odds(self._features(image, drawn, stage, progress), kind, label)
            yield Explanation(label, kind, fit(drawn.shown[:stage], log_odds, stock, seed), photo, drawn.regions, size)

    def _samples(self, image: np.ndarray, count: int, stock: bool, seed: int) -> Samples:
        key = (xxhash.xxh3_128_intdigest(image.tobytes()), count, stock, seed)
        with self._lock:
            if key in self._recent:
                self._recent.move_to_end(key)
                return self._recent[key]
        regions = segment(image)
        shown = design(count, int(regions.max()) + 1, stock, seed)
        with self._lock:
            drawn = self._recent.setdefault(key, Samples(regions, shown, torch.zeros(0, self.heads.spec.feature_size)))
            if len(self._recent) > REMEMBERED:
                self._recent.popitem(last=False)
        return drawn

    def _features(self, image: np.ndarray, drawn: Samples, count: int, progress: Progress | None) -> torch.Tensor:
        """Those of the first `count` samples. Only the ones that no earlier map has used are computed."""
        known, total = drawn.features, len(drawn.shown)
        if (done := len(known)) < count:
            report = progress and (lambda more, _: progress(done + more, total))
            known = torch.cat([known, self.ask(image, drawn.regions, drawn.shown[done:count], report)])
            drawn.features = max(known, drawn.features, key=len)
        return known[:count]

    def ask(
        self, image: np.ndarray, regions: np.ndarray, shown: np.ndarray, progress: Progress | None = None
    ) -> torch.Tensor:
        """The backbone's vector for the photo with only some regions shown, for each row of `shown`."""
        hidden, step, features = blank_out(image, regions), self.tower.batch_size, []
        both, everywhere = np.stack([hidden, image]).reshape(-1, 3), np.arange(regions.size)
        for start in range(0, len(shown), step):
            picks = shown[start : start + step][:, regions.ravel()] * regions.size + everywhere
            features.append(self.tower(both.take(picks, axis=0).reshape(-1, *image.shape), patient=True))
            if progress:
                progress(min(start + step, len(shown)), len(shown))
        return torch.cat(features)

    @torch.no_grad()
    def log_odds(self, features: torch.Tensor, kind: str, label: str) -> np.ndarray:
        out, spec = self.heads(features), self.heads.spec
        if kind == "dish":
            own = torch.tensor([label in (name, spec.voting_families.get(name)) for name in spec.categories])
            return (out.logits[:, own].logsumexp(1) - out.logits.masked_fill(own, -1e4).logsumexp(1)).numpy()
        if label in spec.recipe_ingredients:
            return self.heads.merge(out.ingredient_logits)[:, spec.recipe_ingredients.index(label)].numpy()
        return out.ingredient_logits[:, spec.ingredients.index(label)].numpy()

    @torch.no_grad()
    def _likeliest(self, features: torch.Tensor) -> tuple[str, str]:
        out, spec = self.heads(features), self.heads.spec
        if out.food_logit is not None and out.food_logit <= 0:
            raise DishLensError("this does not look like food. Name a dish or an ingredient to explain it anyway.")
        if out.logits is not None:
            return "dish", candidates(spec, out.logits[0].softmax(0), 1, float(self.heads.kind_share))[0].label
        staples = torch.tensor([name in spec.staples for name in spec.recipe_ingredients])
        return "ingredient", spec.recipe_ingredients[
            int((self.heads.merge(out.ingredient_logits) - 1e4 * staples).argmax())
        ]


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
