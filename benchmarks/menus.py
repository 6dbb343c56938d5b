"""What a restaurant does after its first run: few photos, a menu that grows, dishes off it, and misfiled photos.

    python benchmarks/menus.py DATA_FOLDER [PART...] [--validation]

The parts are chinese20, everyday and memory; by default all. `--validation` leaves the test splits alone and records
nothing, for choosing constants. A first run embeds the photos. After that each part takes a minute or a few.
"""

import csv
import os
import random
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from common import record

from dishlens import quiet

quiet.set_up()

import numpy as np  # noqa: E402
from PIL import Image  # noqa: E402

from dishlens.data import PhotoData, load_photos  # noqa: E402
from dishlens.data.examples import Examples  # noqa: E402
from dishlens.data.listing import Photo  # noqa: E402
from dishlens.data.splitting import hold_out  # noqa: E402
from dishlens.evaluation.scoring import score  # noqa: E402
from dishlens.ingredients import Vocabulary  # noqa: E402
from dishlens.model.heads import Heads  # noqa: E402
from dishlens.runtime.tower import Runtime  # noqa: E402
from dishlens.training.audit import find_suspects  # noqa: E402
from dishlens.training.discriminant import ENOUGH_FOR_NETWORK  # noqa: E402
from dishlens.training.fit import fit  # noqa: E402
from dishlens.training.run import make_accelerator  # noqa: E402
from dishlens.training.settings import Settings  # noqa: E402
from dishlens.training.start import Origin  # noqa: E402

SEEDS, SWAPPED_SHARE = range(3), 0.05
# Ingredients move a dish only through a correction, so leaving them out changes no figure here, and saves the time.
SETTINGS = Settings(from_backbone=True, task="category")
Menu = Mapping[str, list[int]]  # The rows of each dish's photos.


@dataclass
class Kitchen:
    """Photos to train on, and others to measure on."""

    origin: Origin
    photos: PhotoData  # With the one split to train on.
    test: Examples

    @classmethod
    def of(cls, origin: Origin, source: Path, to_train: str, to_measure: str) -> Self:
        """One split in both roles is halved."""
        photos = load_photos([str(source)], splits=[to_train, to_measure], make_validation=False)
        train, test = photos.splits[to_train], photos.splits[to_measure]
        if to_train == to_measure:
            order = np.argsort(train["category"][:], kind="stable")
            train, test = train.select(order[::2]), train.select(order[1::2])
        return cls(origin, replace(photos, splits={"train": train}), Examples.read(test))

    def menu(self, seed: int) -> dict[str, list[int]]:
        """All dishes and their rows, both in a random order."""
        rows = list(enumerate(self.photos.splits["train"]["category"][:]))
        menu: dict[str, list[int]] = {}
        for row, dish in random.Random(seed).sample(rows, len(rows)):
            menu.setdefault(dish, []).append(row)
        return menu

    def train(self, menu: Menu, earlier: Heads | None = None) -> Heads:
        """As `dishlens train --from-backbone` does on these photos, or `--keep-dishes` after an `earlier` run."""
        data = self.photos.splits["train"]
        digests = data["digest"][:]
        photos = {at: Photo("", category=dish, original=digests[at]) for dish, rows in menu.items() for at in rows}
        hold_out(list(photos.values()), [""], SETTINGS.seed)
        parts = ([at for at, photo in photos.items() if photo.split == split] for split in ("train", "validation"))
        splits = [Examples.read(data.select(rows)) for rows in parts if rows]
        # With few validation photos the network's dish output gets no weight, so its epochs change nothing.
        epochs = None if len(splits[-1]) >= ENOUGH_FOR_NETWORK else 1
        settings = replace(SETTINGS, keep_dishes=earlier is not None, epochs=epochs)
        fitted = fit(replace(self.origin, heads=earlier), splits, settings, make_accelerator(settings), Runtime())
        fitted.learn_validation()
        return fitted.checkpoint.heads

    def measure(self, heads: Heads, dishes: Iterable[str]) -> dict[str, Any]:
        """The dish figures on the test photos of these dishes. A kind of a dish is not a right answer."""
        wanted = set(dishes)
        rows = [at for at, dish in enumerate(self.test.column("category")) if dish in wanted]
        examples = Examples.read(self.test.dataset.select(rows))
        return dict(score(heads, examples, self.origin.features(examples, Runtime())).figures["category"])


def first(menu: Menu, count: int, dishes: Iterable[str] | None = None) -> dict[str, list[int]]:
    return {dish: menu[dish][:count] for dish in dishes or menu}


def pooled(figures: list[dict[str, Any]], measure: str) -> float:
    return float(np.average([one[measure] for one in figures], weights=[one["photos"] for one in figures]))


def one_draw(kitchen: Kitchen, seed: int) -> dict[str, float]:
    menu = kitchen.menu(seed)
    dishes = sorted(menu)
    random.Random(seed).shuffle(dishes)
    halves, grown = [(dishes[::2], dishes[1::2]), (dishes[1::2], dishes[::2])], None
    for step in range(3):
        grown = kitchen.train(first(menu, 10, dishes[step::3]), grown)
    assert grown is not None
    uneven = [kitchen.measure(kitchen.train(first(menu, 1, a) | first(menu, 10, b)), a) for a, b in halves]
    short = [(kitchen.train(first(menu, 10, on)), on, off) for on, off in halves]
    return {
        "ten_a_dish": kitchen.measure(kitchen.train(first(menu, 10)), dishes)["top1"],
        "in_three_steps": kitchen.measure(grown, dishes)["top1"],
        "one_beside_one": kitchen.measure(kitchen.train(first(menu, 1)), dishes)["top1"],
        "one_beside_ten": pooled(uneven, "top1"),
        "confident_on_menu": pooled([kitchen.measure(heads, on) for heads, on, _ in short], "confident"),
        "confident_off_menu": pooled([kitchen.measure(heads, off) for heads, _, off in short], "confident"),
        **swapped_labels(kitchen, dishes, seed),
    }


def swapped_labels(kitchen: Kitchen, dishes: list[str], seed: int) -> dict[str, float]:
    """Some training photos get another dish's label, and the audit looks for them."""
    examples, draw = Examples.read(kitchen.photos.splits["train"]), random.Random(seed)
    swapped = set(draw.sample(range(len(examples)), round(SWAPPED_SHARE * len(examples))))
    for row in (examples.rows[at] for at in sorted(swapped)):
        row["category"], row["other_names"] = draw.choice([dish for dish in dishes if dish != row["category"]]), None
    features = kitchen.origin.features(examples, Runtime())
    found = [one.row in swapped for one in find_suspects(kitchen.origin, kitchen.photos, [examples], [features])]
    return {
        "swapped_leading": sum(found[: len(swapped)]) / len(swapped),
        "swapped_listed": sum(found) / len(swapped),
        "others_listed": found.count(False) / (len(examples) - len(swapped)),
    }


def figures_of(kitchen: Kitchen) -> dict[str, Any]:
    menu, draws = kitchen.menu(0), [one_draw(kitchen, seed) for seed in SEEDS]
    return {
        "dishes": len(menu),
        "train_photos": sum(map(len, menu.values())),
        "test_photos": len(kitchen.test),
        "all_photos": [kitchen.measure(kitchen.train(menu), menu)["top1"]],
        **{name: [draw[name] for draw in draws] for name in draws[0]},
    }


def memory(scratch: Path, photos: int = 100_000, dishes: int = 500) -> dict[str, float]:
    """`dishlens train` for one epoch, on the tests' tiny backbone and random photos with a dish and ingredients."""
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from tiny import write_siglip

    generator, names = np.random.default_rng(0), list(Vocabulary.default().names)
    (scratch / "data").mkdir()
    with (scratch / "data" / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        (table := csv.writer(file)).writerow(["image", "category", "ingredients"])
        for number in range(photos):
            Image.fromarray(generator.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(
                scratch / "data" / f"{number}.png"
            )
            listed = "\n".join(names[at] for at in generator.integers(len(names), size=5))
            table.writerow([f"{number}.png", f"dish {number % dishes}", listed])
    options = ["--backbone", write_siglip(scratch / "tiny"), "--epochs", "1", "--output", scratch / "out"]
    command = [sys.executable, "-m", "dishlens", "train", scratch / "data", *options]
    process = subprocess.Popen(command, env={**os.environ, "DISHLENS_CACHE": str(scratch / "cache")})
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    seconds = used.ru_utime + used.ru_stime
    return {"photos": photos, "dishes": dishes, "peak_mb": used.ru_maxrss / 1024, "cpu_seconds": seconds}


def main(data: str, *words: str) -> None:
    choosing = "--validation" in words
    parts = [word for word in words if word != "--validation"] or ["memory", "chinese20", "everyday"]
    if "memory" in parts and not choosing:  # First, since a child's peak memory is never below this process's.
        with TemporaryDirectory() as scratch:
            record("menus", "memory", memory(Path(scratch)))
    for name, to_train in (("chinese20", "train"), ("everyday", "validation")):
        if name in parts:
            origin = Origin.of(SETTINGS, Runtime())
            figures = figures_of(Kitchen.of(origin, Path(data) / name, to_train, "validation" if choosing else "test"))
            if choosing:
                print(name, {measure: round(float(np.mean(values)), 4) for measure, values in figures.items()})
            else:
                record("menus", name, figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
