"""How faithful the default LIME map is, beside lime's own 1,000 samples.

    python benchmarks/lime_quality.py DATA_FOLDER [validation|test] [PHOTOS]

For each photo it explains the likeliest dish, and the likeliest ingredient that is no staple. Faithfulness is the area
under the explained score's probability as regions are shown, best first, less the area as they are hidden. The model
that judges is the one that is explained, on the fast runtime. A photo takes about 1,200 passes of the backbone.
"""

import sys
from pathlib import Path

import numpy as np
from common import photos, record

from dishlens import quiet

quiet.set_up()

import torch  # noqa: E402
from scipy.special import expit  # noqa: E402

from dishlens import DishLens  # noqa: E402
from dishlens.explain.explainer import EARLY_SAMPLES, SAMPLES, STOCK_SAMPLES, Explainer, fit  # noqa: E402
from dishlens.explain.focus import Focus, Scene, Target  # noqa: E402
from dishlens.explain.sampling import design, segment  # noqa: E402
from dishlens.model.meal import MealReader  # noqa: E402

POINTS = 5  # On each curve, between showing nothing and showing all.
COUNTS = {"first": EARLY_SAMPLES[0], "ours": SAMPLES}


class Photo:
    def __init__(self, lens: DishLens, file: bytes) -> None:
        pixels, reader = lens.checkpoint.backbone.pixels, MealReader.of(lens.heads, lens.checkpoint.backbone.settings)
        self.explainer, self.image = Explainer(lens.tower, lens.heads, reader, pixels), pixels.read(file)
        self.regions, self.outputs = segment(self.image), {}
        self.count = int(self.regions.max()) + 1
        analysis = lens(file, assume_food=True)
        ingredient = next(one.label for one in analysis.ingredients if not one.staple)
        scene = Scene.of(reader, *(one[0] for one in lens.tower.outputs(self.image[None])))
        targets = Target("dish", analysis.categories[0].label), Target("ingredient", ingredient)
        self.focus = {target.kind: Focus.of(lens.heads, reader, scene, target, None) for target in targets}

    def log_odds(self, shown: np.ndarray, kind: str) -> np.ndarray:
        for row in shown:
            if row.tobytes() not in self.outputs:
                self.outputs[row.tobytes()] = self.explainer.ask(self.image, self.regions, row[None])
        outputs = zip(*(self.outputs[row.tobytes()] for row in shown), strict=True)
        return self.focus[kind].log_odds(*map(torch.cat, outputs)).numpy()

    def faithfulness(self, kind: str, samples: int, stock: bool = False) -> float:
        shown = design(samples, self.count, stock, seed=0)
        weights = fit(shown, self.log_odds(shown, kind), stock, seed=0)
        place, sizes = np.argsort(np.argsort(-weights)), np.linspace(0, self.count, POINTS + 2).round()
        inserted = (place < sizes[:, None]).astype(np.int64)
        curves = [expit(self.log_odds(shown, kind)) for shown in (inserted, 1 - inserted)]
        return float(np.trapezoid(curves[0] - curves[1], sizes / self.count))


def main(data: Path, split: str = "test", count: str = "30") -> None:
    lens, found = DishLens.from_pretrained(), {"dish": [], "ingredient": []}
    sets = [photos(data, name, split) for name in ("everyday", "recipes5k", "epicurious")]
    for number, place in enumerate(np.random.default_rng(0).random(int(count))):
        photo = Photo(lens, (own := sets[number % len(sets)])[int(place * len(own))])
        for kind, rows in found.items():
            row = {name: photo.faithfulness(kind, samples) for name, samples in COUNTS.items()}
            rows.append({"regions": photo.count, **row, "stock": photo.faithfulness(kind, STOCK_SAMPLES, stock=True)})
            print(kind, rows[-1], flush=True)
        means = {kind: {name: np.mean([row[name] for row in rows]) for name in rows[0]} for kind, rows in found.items()}
        record("speed", "faithfulness", {"photos": number + 1, "split": split, "samples": COUNTS, **means})


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
