"""The foods on a plate, on the test photos of trays and everyday.

    python benchmarks/meals.py DATA_FOLDER [PART...]

The parts are items, small_items and maps; by default all.
"""

import sys
from pathlib import Path
from typing import Any

from common import record

from dishlens import quiet

quiet.set_up()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from held_out import ACCEPTED, GARNISH, SAUCES, HeldOut, whole_photos  # noqa: E402

from dishlens import DishLens  # noqa: E402
from dishlens.data.checking import open_photo  # noqa: E402
from dishlens.evaluation.items import find_items, holds_centre, score_items  # noqa: E402
from dishlens.model.regions import box_mask  # noqa: E402
from dishlens.runtime.checkpoint import BUILT_IN, BUILT_IN_SMALL, Checkpoint  # noqa: E402

MAPPED_PHOTOS = 16


def items(data: Path, model: str = BUILT_IN) -> dict[str, Any]:
    test = HeldOut(data, checkpoint := Checkpoint.load(model), "test")
    rows, found = whole_photos(data, "trays", "test").rows, list(find_items(checkpoint, test.outputs("trays")))
    vietnamese = [at for at, source in enumerate(test.sources("trays")) if source == "vietnamese"]
    some_rows, some_found = ([whole[at] for at in vietnamese] for whole in (rows, found))
    return {
        "all": score_items(checkpoint.spec, rows, found),
        "vietnamese": score_items(checkpoint.spec, some_rows, some_found, ACCEPTED, GARNISH + SAUCES),
        "distinct_boxes": sum(len(set(row["labels"])) for row in rows) / sum(len(row["labels"]) for row in rows),
        "second_items": float(np.mean([len(own) > 1 for own in find_items(checkpoint, test.outputs("everyday"))])),
    }


def small_items(data: Path) -> dict[str, Any]:
    return items(data, BUILT_IN_SMALL)


def maps(data: Path, part: str = "test") -> dict[str, float]:
    """A map for each boxed food that the list has, on Vietnamese photos of several, under its first accepted name."""
    lens, trays, hits, chance = DishLens.from_pretrained(), whole_photos(data, "trays", part), [], []
    sources, names = HeldOut(data, lens.checkpoint, part).sources("trays"), lens.dish_names()
    foods = [set(row["labels"]) - {*GARNISH, *SAUCES} for row in trays.rows]
    meals = [at for at, source in enumerate(sources) if source == "vietnamese" and len(foods[at]) > 1]
    for at in np.array(meals)[np.linspace(0, len(meals) - 1, MAPPED_PHOTOS).astype(int)].tolist():
        row = trays.dataset[at]
        for label in sorted(foods[at]):
            if name := next((name for name in ACCEPTED.get(label, [label]) if name in names), None):
                why = lens.explain(open_photo(row, None), f"dish:{name}")
                y, x = (np.argwhere(why.regions == why.weights.argmax()).mean(0) + 0.5) / why.regions.shape
                boxes = [box for own, box in zip(row["labels"], row["boxes"], strict=True) if own == label]
                hits.append(any(holds_centre(box, (x, y, x, y)) for box in boxes))
                chance.append(float(torch.stack([box_mask(box, 64) for box in boxes]).amax(0).mean()))
    return {
        "photos": MAPPED_PHOTOS,
        "maps": len(hits),
        "in_box": float(np.mean(hits)),
        "by_chance": float(np.mean(chance)),
    }


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for part in (items, small_items, maps):
        if len(sys.argv) < 3 or part.__name__ in sys.argv[2:]:
            record("meals", part.__name__, part(Path(sys.argv[1])))
