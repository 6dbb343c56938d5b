"""Rebuild what ships in assets/: for each built-in model, the starter cookbook's index and the heads.

    python benchmarks/rebuild_assets.py [DATA_FOLDER] [--model NAME] [--calibrate]

Without DATA_FOLDER the heads are kept as they are. They learn from the training splits of recipes5k, epicurious and
chinese20. Their few scalar weights are then chosen on the validation photos of those and of the other sets.
`--calibrate` first measures the towers' activation ranges again, after which every vector is computed anew.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from dishlens import quiet

quiet.set_up()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from common import photos  # noqa: E402
from held_out import ACCEPTED, DISH_SETS, OTHER_COOKBOOKS, RECIPE_SETS, HeldOut  # noqa: E402
from item_weights import choose_item_weights  # noqa: E402
from safetensors.torch import save_file  # noqa: E402

from dishlens.cookbook.book import STARTERS  # noqa: E402
from dishlens.cookbook.build import build_index  # noqa: E402
from dishlens.cookbook.entries import starter_entries  # noqa: E402
from dishlens.data import load_photos  # noqa: E402
from dishlens.data.examples import Examples  # noqa: E402
from dishlens.evaluation.scoring import right_answers, score  # noqa: E402
from dishlens.foods import food_list  # noqa: E402
from dishlens.model.answer import describe_dishes  # noqa: E402
from dishlens.model.heads import build_heads  # noqa: E402
from dishlens.model.spec import FORMAT_VERSION, HeadSpec  # noqa: E402
from dishlens.runtime import quantization  # noqa: E402
from dishlens.runtime.backbone import LARGE, SMALL, WEIGHTS, Backbone  # noqa: E402
from dishlens.runtime.checkpoint import BUILT_IN, BUILT_IN_MODELS, BUILT_IN_SMALL, HEADS_ONLY, RECORD, Checkpoint  # noqa: E402
from dishlens.runtime.keys import weights_key  # noqa: E402
from dishlens.runtime.text import TextEncoder  # noqa: E402
from dishlens.runtime.tower import Runtime  # noqa: E402
from dishlens.storage import staged  # noqa: E402
from dishlens.training import calibration, ranking  # noqa: E402
from dishlens.training.fit import fit  # noqa: E402
from dishlens.training.names import dish_prompts  # noqa: E402
from dishlens.training.run import make_accelerator, training_record  # noqa: E402
from dishlens.training.scalars import fit_scalars  # noqa: E402
from dishlens.training.settings import Settings  # noqa: E402
from dishlens.training.start import Origin  # noqa: E402

BACKBONES = {BUILT_IN: LARGE, BUILT_IN_SMALL: SMALL}
SETS = ("recipes5k", "epicurious", "chinese20")
# What a photo of each set counts for in the dishes' weights. Visitors' photos are like those of everyday.
DISH_SET_WEIGHTS = {"everyday": 1.0, "recipes5k": 0.5, "chinese20": 0.5}
OTHER_COOKBOOK_REPEATS = 3  # They are small, and stand for every cuisine that the network did not train on.
RIGHT_WHEN_CONFIDENT = 0.905
MEAN_PHOTOS, FEWEST_FOR_A_MEAN = Path(__file__).parent.parent / "tests" / "fixtures" / "mean-photos.safetensors", 5


def calibrate_towers(name: str, data: Path) -> None:
    """The activation ranges: of a vision tower from 32 training photos, and of the large text tower from prompts."""
    backbone = Backbone.pretrained(BACKBONES[name])
    files = [
        file for one in (*SETS, "nonfood") for own in [photos(data, one, "train")] for file in own[:: len(own) // 8][:8]
    ]
    images = backbone.pixels.normalise(torch.from_numpy(np.stack([backbone.pixels.read(file) for file in files])))
    towers = [(weights_key(backbone.folder / WEIGHTS, backbone.prefix)[0], backbone.module(), images)]
    if name == BUILT_IN:
        encoder = TextEncoder(backbone.text_source(), Runtime())
        prompts = [text for food in list(food_list().values())[::200] for text in dict.fromkeys(dish_prompts(food))]
        towers.append((encoder.source.key, encoder.network(), torch.from_numpy(encoder.tokenize(prompts))))
    for key, network, inputs in towers:
        save_file(quantization.calibrate(network, inputs.split(4)), quantization.calibration_path(key))


def rebuild_starter(name: str) -> None:
    backbone = Backbone.pretrained(BACKBONES[name])
    text = backbone.text_source()
    towers = Checkpoint(build_heads(HeadSpec(text.size)), backbone, text)
    entries = starter_entries()
    report = build_index(entries, STARTERS / name, towers, Runtime(), overwrite=True, about={"model_written": True})
    (STARTERS / name / ".dishlens.json").unlink()  # The record of what was written, which a package does not need.
    print(report.summary())


def train_heads(name: str, data: Path) -> tuple[Checkpoint, dict]:
    """What `dishlens train --backbone ... --keep-dishes` makes, without saving the backbone and the recipes."""
    settings, runtime = Settings(backbone=BACKBONES[name], keep_dishes=True), Runtime()
    found = load_photos([str(data / one) for one in SETS], splits=("train", "validation"))
    splits = [Examples.read(found.splits[split]) for split in ("train", "validation")]
    settings = settings.for_run(len(splits[0]), on_gpu=False, processes=1, new_heads=True)
    fitted = fit(Origin.of(settings, runtime), splits, settings, make_accelerator(settings), runtime)
    return fitted.checkpoint, training_record(
        fitted, found, settings, "python benchmarks/rebuild_assets.py DATA_FOLDER"
    )


def choose_dish_weights(held_out: HeldOut) -> None:
    heads = held_out.checkpoint.heads
    dishes, parts = heads.dishes, []
    slope, bias = torch.tensor(10.0), torch.tensor(3.0)  # One pair for all dishes.
    for name, weight in DISH_SET_WEIGHTS.items():
        right = held_out.right(name)
        out = heads(held_out.split(name).features[right.any(1)])
        parts.append((weight, out.embeds, heads.network_residual(out), right[right.any(1)]))

    def loss() -> torch.Tensor:
        dishes.familiarity_weight, dishes.familiarity_bias = (one.repeat(len(dishes.counts)) for one in (slope, bias))
        return sum(
            weight * ranking.ranking_loss(dishes(embeds, dishes.match_names(embeds).logits, by_network), right).sum()
            for weight, embeds, by_network, right in parts
        )

    names = ("name_scale", "commonness_weight", "hubness_penalty", "mean_name_weight", "taught_scale", "network_weight")
    fit_scalars([slope, bias, dishes.name_noise_logit, *(getattr(dishes, name) for name in names)], loss)
    loss()


def choose_confidence(held_out: HeldOut) -> None:
    """The lowest score from which everyday photos are named rightly often enough."""
    heads, split = held_out.checkpoint.heads, held_out.split("everyday")
    labels = split.examples.column("category")
    right = right_answers(heads.spec, set(labels), ACCEPTED)
    first = [describe_dishes(heads, row[None], 1)["categories"][0] for row in heads(split.features).dish_logits]
    ranked = sorted(((one["score"], one["label"] in right[label]) for one, label in zip(first, labels, strict=True)))
    scores, hits = torch.tensor(ranked[::-1]).T
    precision = hits.cumsum(0) / torch.arange(1, len(hits) + 1)
    heads.confidence_threshold.fill_(scores[precision >= RIGHT_WHEN_CONFIDENT].min())


def choose_ranker(held_out: HeldOut) -> None:
    """Photos look for their own recipe in five cookbooks, and for their dish's in the starter, as most searches do."""
    heads = held_out.checkpoint.heads
    tasks = [ranking.own_recipe_task(heads, held_out.split(name)) for name in (*RECIPE_SETS, *OTHER_COOKBOOKS)]
    ranking.fit_ranker(heads, tasks + 2 * [held_out.starter_task(name) for name in DISH_SETS])


@torch.no_grad()
def choose_weights(checkpoint: Checkpoint, data: Path) -> None:
    held_out, heads = HeldOut(data, checkpoint, "validation"), checkpoint.heads
    choose_dish_weights(held_out)
    choose_confidence(held_out)
    heads.food_bias.zero_()
    calibration.fit_food_bias(heads, torch.cat([held_out.split(one).features for one in (*DISH_SETS, "epicurious")]))
    with_lists = (*RECIPE_SETS, *OTHER_COOKBOOKS * OTHER_COOKBOOK_REPEATS)
    calibration.fit_ingredients(heads, [held_out.split(one) for one in with_lists])
    choose_item_weights(held_out)
    choose_ranker(held_out)


def save_heads(name: str, checkpoint: Checkpoint, record: dict) -> None:
    """Matrices in half precision, and the dishes' ingredient frequencies in 8 bits, to stay under 25 MB."""
    tensors = checkpoint.heads.state_dict()
    tensors = {key: t.half() if t.is_floating_point() and t.ndim > 1 else t for key, t in tensors.items()}
    tensors["crf.frequencies"] = tensors["crf.frequencies"].to(torch.float8_e4m3fn)
    config = {key: value for key, value in checkpoint.config().to_dict().items() if key.startswith(("base_", "text_"))}
    config = {"model_type": "dishlens", "format_version": FORMAT_VERSION, **config, "heads": asdict(checkpoint.spec)}
    with staged(BUILT_IN_MODELS / name) as folder:
        save_file({key: tensor.contiguous() for key, tensor in tensors.items()}, folder / HEADS_ONLY)
        for file, value in (("config.json", config), (RECORD, record)):
            (folder / file).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def rebuild_heads(name: str, data: Path) -> None:
    checkpoint, record = train_heads(name, data)
    choose_weights(checkpoint, data)
    found = load_photos([str(data / one) for one in SETS], splits=["validation"], make_validation=False)
    examples, backbone = Examples.read(found.splits["validation"]), checkpoint.backbone
    features = examples.features(backbone.tower(Runtime()), backbone.pixels, checkpoint.spec.feature_size)
    save_heads(name, checkpoint, record | {"validation": score(checkpoint.heads, examples, features).figures})


def save_mean_photos(data: Path) -> None:
    """The tests' stand-ins for real photos: each dish's mean vector over its validation photos."""
    tensors, right = {}, {}
    for name in BACKBONES:
        held_out, rows = HeldOut(data, Checkpoint.load(name), "validation"), {}
        for one in ("everyday", "recipes5k"):
            split, dishes = held_out.split(one), np.array(held_out.checkpoint.spec.dishes)
            labels = np.array(split.examples.column("category"))
            for label in np.unique(labels).tolist():
                if (own := labels == label).sum() >= FEWEST_FOR_A_MEAN:
                    rows[label] = split.features[own].float().mean(0)
                    right[label] = dishes[held_out.right(one)[own.argmax()]].tolist()
        tensors[name] = torch.stack([rows[label] for label in right]).half()
    save_file(tensors, MEAN_PHOTOS, {"right": json.dumps(right)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--model", choices=BACKBONES, help="default: both")
    parser.add_argument("--calibrate", action="store_true")
    options = parser.parse_args()
    for name in [options.model] if options.model else BACKBONES:
        if options.calibrate:
            calibrate_towers(name, options.data or parser.error("--calibrate needs DATA_FOLDER"))
        rebuild_starter(name)
        if options.data:
            rebuild_heads(name, options.data)
    if options.data and not options.model:
        save_mean_photos(options.data)


if __name__ == "__main__":
    main()
