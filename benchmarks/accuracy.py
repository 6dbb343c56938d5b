"""The built-in model on the test splits, and what fine-tuning gains and keeps.

    python benchmarks/accuracy.py DATA_FOLDER [PART...]

The parts are built_in, held_out, fine_tuning, last_blocks, fast_path and backbones; by default all.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import photos, record, seconds

from dishlens import quiet

quiet.set_up()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from papers.bench import Bench  # noqa: E402
from papers.protocol import Protocol  # noqa: E402
from papers.unseen import default_rates  # noqa: E402
from rebuild_assets import SETS, SETTINGS  # noqa: E402

from dishlens import DishLens, train  # noqa: E402
from dishlens.data import load_photos  # noqa: E402
from dishlens.data.examples import Examples  # noqa: E402
from dishlens.evaluation.evaluate import evaluate, score_model  # noqa: E402
from dishlens.evaluation.scoring import score  # noqa: E402
from dishlens.runtime.backbone import SMALL, Backbone  # noqa: E402
from dishlens.runtime.checkpoint import Checkpoint  # noqa: E402
from dishlens.runtime.tower import Runtime  # noqa: E402
from dishlens.storage import cache_folder  # noqa: E402
from dishlens.training.fit import fit  # noqa: E402
from dishlens.training.name_shift import sharpening  # noqa: E402
from dishlens.training.run import make_accelerator  # noqa: E402
from dishlens.training.settings import Settings  # noqa: E402
from dishlens.training.start import Origin  # noqa: E402

LARGE = "google/siglip2-large-patch16-256"


def brief(figures: Any) -> Any:
    """Figures without the long lists."""
    long = ("per_dish", "confused", "notes", "unreadable", "unknown_dishes")
    return {k: brief(v) for k, v in figures.items() if k not in long} if isinstance(figures, dict) else figures


def split_of(data: Path, names: list[str], split: str) -> Any:
    return load_photos([str(data / name) for name in names], splits=[split], make_validation=False).splits[split]


def turned_away(lens: DishLens, data: Path) -> float:
    return float(np.mean([not one.is_food for one in lens(photos(data, "nonfood", "train"))]))


def write_folders(data: Path, folder: Path, each: int) -> Path:
    """The first training photos of each chinese20 dish, as a user would keep them."""
    for row in split_of(data, ["chinese20"], "train"):
        (own := folder / row["category"]).mkdir(parents=True, exist_ok=True)
        if len(list(own.iterdir())) < each:
            (own / f"{row['digest']}.webp").write_bytes(row["image"]["bytes"])
    return folder


def built_in(data: Path, scratch: Path) -> dict[str, Any]:
    found = {name: brief(evaluate([str(data / name)])) for name in ("recipes5k", "epicurious", "chinese20")}
    return {**found, "nonfood_turned_away": turned_away(DishLens.from_pretrained(), data)}


def held_out(data: Path, scratch: Path) -> dict[str, Any]:
    """The built-in model's training without every fifth recipes5k dish and without chinese20."""
    parts = [split_of(data, ["recipes5k", "epicurious"], split) for split in ("train", "validation")]
    left_out = set(sorted(set(filter(None, parts[0]["category"])))[::5])

    def only(part: Any, inside: bool) -> Examples:
        return Examples.read(
            part.select([at for at, dish in enumerate(part["category"]) if (dish in left_out) == inside])
        )

    settings, runtime = replace(Settings(**SETTINGS), backbone=None, from_backbone=True), Runtime()
    splits = [only(part, False) for part in parts]
    trained = fit(Origin.of(settings, runtime), splits, settings, make_accelerator(settings), runtime).checkpoint
    test, backbone, dishes = split_of(data, ["recipes5k"], "test"), trained.backbone, trained.heads.dishes
    sets = {"left_out": only(test, True), "chinese20": Examples.read(split_of(data, ["chinese20"], "test"))}
    sets["trained"] = only(test, False)
    found: dict[str, Any] = {name: {} for name in sets}
    for stage in ("after", "before"):
        for name, examples in sets.items():
            features = examples.features(backbone.tower(runtime), backbone.pixels, trained.spec.feature_size)
            found[name][stage] = brief(score(trained.heads, examples, features).figures["category"])
        dishes.group.zero_()  # What is left is the model before training: names alone.
        dishes.shift[:] = sharpening(dishes.names)
    return found


def fine_tuning(data: Path, scratch: Path) -> dict[str, Any]:
    """`dishlens train --from-backbone` on chinese20, with no features cached."""
    shutil.copytree(cache_folder() / "openvino", scratch / "cache" / "openvino")
    environment, found = {**os.environ, "DISHLENS_CACHE": str(scratch / "cache")}, {}

    def run(source: Path, name: str) -> dict[str, float]:
        shutil.rmtree(scratch / "cache" / "features", ignore_errors=True)
        command = [sys.executable, "-m", "dishlens", "train", source, "--from-backbone", "--output", scratch / name]
        process, used = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL), []
        took = seconds(lambda: used.append(os.wait4(process.pid, 0)[2]))
        count = sum(json.loads((scratch / name / "training.json").read_bytes())["photos"].values())
        return {"photos": count, "seconds": took, "peak_mb": used[0].ru_maxrss / 1024}

    for name, each in (("two_a_dish", 2), ("ten_a_dish", 10), ("all", 0)):
        found[name] = run(write_folders(data, scratch / f"{name}-photos", each) if each else data / "chinese20", name)
        found[name]["top1"] = evaluate([str(data / "chinese20")], str(scratch / name))["category"]["top1"]
    backbone = Checkpoint.load().backbone
    images = np.stack([backbone.pixels.read(file) for file in photos(data, "chinese20", "test")[:100]])
    return {**found, "backbone_seconds_a_photo": seconds(lambda: backbone.tower(Runtime())(images), 3) / len(images)}


def last_blocks(data: Path, scratch: Path) -> dict[str, Any]:
    """Ten photos of each chinese20 dish, with the last two blocks tuned, measured on what rests on the text match."""
    folder, found = write_folders(data, scratch / "ten", 10), {}
    names = Examples.read(split_of(data, ["recipes5k"], "test").select(range(0, 783, 3)))
    recipes = Examples.read(split_of(data, ["epicurious"], "test").select(range(200)))
    for name, choices in (("frozen", {}), ("tuned", {"tune": "2", "epochs": 3})):
        kept = train(folder, scratch / name, from_backbone=True, keep_dishes=True, **choices)["best_epoch"]
        lens = DishLens.from_pretrained(scratch / name)
        by_name, search = (score_model(lens.checkpoint, own, Runtime()).figures for own in (names, recipes))
        found[name] = {
            "epoch_kept": kept,
            "name_only_top1": by_name["category"]["top1"],
            "accepted_as_food": by_name["accepted_as_food"],
            "nonfood_turned_away": turned_away(lens, data),
            "recall@1": search["retrieval"]["recall@1"],
            "recall@10": search["retrieval"]["recall@10"],
        }
    return found


def fast_path(data: Path, scratch: Path) -> dict[str, Any]:
    """The built-in model on the recipes5k test photos, through each runtime."""
    checkpoint, examples, found = Checkpoint.load(), Examples.read(split_of(data, ["recipes5k"], "test")), {}
    backbone, vectors = checkpoint.backbone, []
    for name, fast in (("fast", True), ("pytorch", False)):
        vectors.append(examples.features(backbone.tower(Runtime(fast=fast)), backbone.pixels, 768).float())
        figures = score(checkpoint.heads, examples, vectors[-1]).figures
        found[name] = {"top1": figures["category"]["top1"], "micro_f1": figures["ingredients"]["with_crf"]["micro_f1"]}
    return {**found, "cosine": float(torch.cosine_similarity(*vectors).mean())}


def backbones(data: Path, scratch: Path) -> dict[str, Any]:
    """For each backbone, a model of recipes5k's own labels, one trained as the built-in model is, and unseen dishes."""
    official, found = {"columns": {"ingredient_labels": "official_labels"}}, {}
    for name in (SMALL, LARGE):
        train(data / "recipes5k", scratch / "model", backbone=name, overwrite=True, **official)
        own = {"official": brief(evaluate([str(data / "recipes5k")], str(scratch / "model"), **official))}
        train([data / one for one in SETS], scratch / "model", overwrite=True, **SETTINGS | {"backbone": name})
        own |= {one: brief(evaluate([str(data / one)], str(scratch / "model"))) for one in SETS}
        lens, some = DishLens.from_pretrained(scratch / "model"), photos(data, "recipes5k", "test")[:21]
        bench = Bench(data, scratch / name)
        rates = default_rates(bench, Protocol.of(bench), Backbone.pretrained(name), seed=0)
        own["unseen"] = {search: by_dish["all"] for search, by_dish in rates.items()}
        own["nonfood_turned_away"] = turned_away(lens, data)
        found[name] = own | {"answer_seconds": float(np.median([seconds(partial(lens, one)) for one in some]))}
    return found


if __name__ == "__main__":
    # Fine-tuning goes first, since a child's peak memory is never below this process's.
    for part in (fine_tuning, built_in, held_out, last_blocks, fast_path, backbones):
        if len(sys.argv) < 3 or part.__name__ in sys.argv[2:]:
            with TemporaryDirectory() as temporary:
                record("accuracy", part.__name__, part(Path(sys.argv[1]), Path(temporary)))
