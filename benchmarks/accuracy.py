"""The built-in models on held-out photos.

    python benchmarks/accuracy.py DATA_FOLDER [PART...]

The parts are built_in, built_in_small, crf, corrections, relations, ablations and fast_path; by default all.
"""

import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from common import photos, record

from dishlens import quiet

quiet.set_up()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from held_out import DISH_SETS, OTHER_COOKBOOKS, RECIPE_SETS, HeldOut, accepted_for  # noqa: E402

from dishlens import DishLens  # noqa: E402
from dishlens.analysis import Analysis  # noqa: E402
from dishlens.cookbook.book import Cookbook  # noqa: E402
from dishlens.cookbook.joining import model_cookbook  # noqa: E402
from dishlens.evaluation import metrics  # noqa: E402
from dishlens.evaluation.evaluate import retrieval  # noqa: E402
from dishlens.evaluation.scoring import score  # noqa: E402
from dishlens.model.answer import describe_dishes  # noqa: E402
from dishlens.model.crf import Corrections  # noqa: E402
from dishlens.model.spec import HeadSpec  # noqa: E402
from dishlens.runtime.checkpoint import BUILT_IN, BUILT_IN_SMALL, Checkpoint  # noqa: E402
from dishlens.runtime.feature_cache import cached_features  # noqa: E402
from dishlens.runtime.tower import Runtime  # noqa: E402
from dishlens.training.ranking import FITTED, own_recipe_task  # noqa: E402

DRAWS = 3


@cache
def held_out(data: Path, part: str, model: str = BUILT_IN) -> HeldOut:
    return HeldOut(data, checkpoint(model), part)


checkpoint = cache(Checkpoint.load)


def brief(figures: Any) -> Any:
    """Figures without the long lists."""
    long = ("per_dish", "confused", "by_frequency")
    return {k: brief(v) for k, v in figures.items() if k not in long} if isinstance(figures, dict) else figures


def figures(own: HeldOut, name: str) -> dict[str, Any]:
    split = own.split(name)
    return brief(score(own.checkpoint.heads, split.examples, split.features, accepted_for(name)).figures)


@contextmanager
def replaced(heads: torch.nn.Module, values: dict[str, float]):
    before = {name: heads.get_buffer(name).clone() for name in values}
    for name, value in values.items():
        heads.get_buffer(name).fill_(value)
    yield
    for name, value in before.items():
        heads.get_buffer(name).copy_(value)


def built_in(data: Path, model: str = BUILT_IN) -> dict[str, Any]:
    test = held_out(data, "test", model)
    found = {name: figures(test, name) for name in (*DISH_SETS, "epicurious")}
    for name in RECIPE_SETS:
        split = test.split(name)
        found[name]["retrieval"] = retrieval(test.checkpoint, split.examples, split.features, Runtime())
    backbone, files = test.checkpoint.backbone, photos(data, "nonfood", "train")
    features = cached_features(
        backbone.tower(Runtime()),
        [f"nonfood-{at}" for at in range(len(files))],
        lambda some: np.stack([backbone.pixels.read(files[at]) for at in some]),
        test.checkpoint.spec.feature_size,
        "photos",
    )
    return {**found, "nonfood_turned_away": float((test.checkpoint.heads(features).food_logit <= 0).float().mean())}


def built_in_small(data: Path) -> dict[str, Any]:
    return built_in(data, BUILT_IN_SMALL)


def crf(data: Path) -> dict[str, Any]:
    """Micro-F1 of the network, with the dish links, and with the couplings too. Each has its own tuned threshold."""
    heads, found = checkpoint(BUILT_IN).heads, {}

    def stages(part: str, name: str) -> tuple[list[torch.Tensor], torch.Tensor]:
        split = held_out(data, part).split(name)
        dishes, logits = heads.crf_inputs(heads(split.features[split.with_ingredients]))
        linked = heads.crf.through_dish_links(dishes, logits).ingredients
        relative = heads.threshold / heads.label_thresholds()[0]
        scores = [relative * one for one in (logits.sigmoid(), linked, heads.crf.through_couplings(linked))]
        return scores, split.listed(split.with_ingredients)

    for name in (*RECIPE_SETS, *OTHER_COOKBOOKS):
        (choosing, chosen_truth), (scored, truth) = stages("validation", name), stages("test", name)
        thresholds = [metrics.best_threshold(one, chosen_truth)[0] for one in choosing]
        values = [metrics.f1(one >= at, truth)["micro_f1"] for one, at in zip(scored, thresholds, strict=True)]
        found[name] = {"photos": len(truth), **dict(zip(("network", "dish_links", "couplings"), values, strict=True))}
    return found


def some_ingredients(spec: HeadSpec, truth: torch.Tensor, count: int, seed: int = 0) -> torch.Tensor:
    """(photos, ingredients): 1 for `count` of each photo's true ingredients that are no staples, drawn at random."""
    is_choice = truth * torch.tensor([name not in spec.staples for name in spec.recipe_ingredients])
    drawn = (is_choice * torch.rand(truth.shape, generator=torch.Generator().manual_seed(seed))).topk(count).indices
    return torch.zeros_like(truth).scatter(1, drawn, 1) * is_choice


def corrections(data: Path, part: str = "test", model: str = BUILT_IN) -> dict[str, float]:
    """On recipes5k: two of the photo's ingredients are given, in each of `DRAWS`, and apart from that its dish."""
    own, counts = held_out(data, part, model), Counter()
    heads, split, right = own.checkpoint.heads, own.split("recipes5k"), own.right("recipes5k")
    spec, thresholds, lists = heads.spec, heads.label_thresholds()[1], split.listed(split.with_ingredients)
    given = torch.cat([some_ingredients(spec, lists, 2, seed) for seed in range(DRAWS)])
    for at, truth, clamped in zip(split.with_ingredients * DRAWS, lists.repeat(DRAWS, 1) > 0, given, strict=True):
        out = heads(split.features[at, None])
        asked = {"alone": Corrections(), "given": Corrections(None, clamped), "named": Corrections(right[at])}
        was_wrong = False
        for name, correction in asked.items():
            refined = heads.refine(out, correction)
            label, chosen = (
                describe_dishes(heads, refined.dishes, 1)["categories"][0]["label"],
                refined.ingredients[0] >= thresholds,
            )
            counts[name, "errors"] += not (is_right := bool(right[at, spec.dish_index[label]]))
            was_wrong |= name == "alone" and not is_right
            for group, among in (("wrong", was_wrong & torch.ones_like(truth)), ("rest", clamped == 0)):
                counts[name, group, "hits"] += 2 * int((chosen & truth & among).sum())
                counts[name, group, "all"] += int((chosen & among).sum() + (truth & among).sum())

    def f1(name: str, group: str) -> float:
        return counts[name, group, "hits"] / counts[name, group, "all"]

    return {
        "photos": len(split.with_ingredients),
        "dish_errors": counts["alone", "errors"] / DRAWS,
        "dish_errors_with_two_ingredients": counts["given", "errors"] / DRAWS,
        "other_ingredients_f1": f1("alone", "rest"),
        "other_ingredients_f1_with_two": f1("given", "rest"),
        "f1_where_wrong": f1("alone", "wrong"),
        "f1_where_wrong_with_the_dish": f1("named", "wrong"),
    }


def answers(own: HeldOut, name: str) -> tuple[DishLens, list[Analysis]]:
    """For a set's photos, from the starter cookbook."""
    lens = DishLens(own.checkpoint, Cookbook(model_cookbook(own.checkpoint)), Runtime())
    first = lens(photos(own.data, name, own.part)[0])
    return lens, [lens.revise(replace(first, features=row.float().numpy())) for row in own.split(name).features]


def leading_relations(found: list[Analysis]) -> dict[str, float]:
    """How many of the first five recipes have each relation."""
    counts = Counter(match.relation for answer in found for match in answer.recipes[:5])
    return {relation: counts[relation] / len(found) for relation in ("same", "related", "other")}


def relations(data: Path) -> dict[str, float]:
    return leading_relations(answers(held_out(data, "test"), "recipes5k")[1])


def ablations(data: Path) -> dict[str, Any]:
    """On validation photos, with one step switched off at a time and nothing fitted again."""
    own = held_out(data, "validation", BUILT_IN_SMALL)
    heads = own.checkpoint.heads

    def top1() -> dict[str, float]:
        found = {}
        for name in DISH_SETS:
            first = [
                describe_dishes(heads, row[None], 1)["categories"][0]
                for row in heads(own.split(name).features).dish_logits
            ]
            places = torch.tensor([heads.spec.dish_index[one["label"]] for one in first])
            found[name] = float(own.right(name).gather(1, places[:, None]).float().mean())
        return found

    def micro_f1(given: int = 0) -> dict[str, float]:
        found = {}
        for name, sets in (*((one, [one]) for one in RECIPE_SETS), ("others", OTHER_COOKBOOKS)):
            splits = [own.split(one) for one in sets]
            dishes, logits = heads.crf_inputs(heads(torch.cat([s.features[s.with_ingredients] for s in splits])))
            truth = torch.cat([s.listed(s.with_ingredients) for s in splits])
            clamped = some_ingredients(heads.spec, truth, given)
            rows = zip(dishes.split(1), logits.split(1), clamped, strict=True)
            refined = torch.cat([heads.crf(d, i, Corrections(None, c)).ingredients for d, i, c in rows])
            found[name] = metrics.best_threshold(refined * (1 - clamped), truth - clamped)[1]
        return found

    def corrected_micro_f1() -> dict[str, float]:
        return micro_f1(given=2)

    tasks = {name: own_recipe_task(heads, own.split(name)) for name in (*RECIPE_SETS, *OTHER_COOKBOOKS)}
    tasks |= {f"starter {name}": own.starter_task(name) for name in DISH_SETS}

    def reciprocal_rank() -> dict[str, float]:
        found = {}
        for name, (features, recipes, right) in tasks.items():
            scores = heads.ranker(heads.recipe_query(out := heads(features), heads.refine(out)), recipes)
            found[name] = float((1 / (1 + metrics.ranks(scores, right))).mean())
        groups = {"others": OTHER_COOKBOOKS, "starter": [f"starter {name}" for name in DISH_SETS]}
        means = {group: float(np.mean([found[name] for name in names])) for group, names in groups.items()}
        return {name: found[name] for name in RECIPE_SETS} | means

    def corrected() -> dict[str, float]:
        found = corrections(data, "validation", BUILT_IN_SMALL)
        return {
            "top-1 with two ingredients": 1 - found["dish_errors_with_two_ingredients"] / found["photos"],
            "micro-F1 with a wrong dish put right": found["f1_where_wrong_with_the_dish"],
        }

    lens, everyday = answers(own, "everyday")
    put_right = [
        (answer, heads.spec.dishes[int(right.int().argmax())])
        for answer, right in zip(everyday, own.right("everyday"), strict=True)
        if right.any() and not right[heads.spec.dish_index[answer.categories[0].label]]
    ]

    def belonging() -> dict[str, float]:
        asked = {"everyday": [(answer, None) for answer in everyday], "with a wrong dish put right": put_right}
        return {
            name: 1 - leading_relations([lens.revise(answer, dish=dish) for answer, dish in pairs])["other"] / 5
            for name, pairs in asked.items()
        }

    steps = {
        top1: {
            "commonness": {"dishes.commonness_weight": 0},
            "hubness penalty": {"dishes.hubness_penalty": 0, "dishes.mean_name_weight": 0},
            "mean name": {"dishes.mean_name_weight": 0},
            "photo statistics": {"dishes.counts": 0},
            "likeness to the taught dishes' photos": {"dishes.familiarity_weight": 0},
            "bound on the names' odds": {"dishes.name_noise_logit": -30},
            "network's dish output": {"dishes.network_weight": 0},
        },
        micro_f1: {
            "ingredients' names": {"ingredient_name_scale": 0},
            "dish links": dict.fromkeys((f"crf.{one}_link_logit" for one in ("recipe", "photo", "stated")), -30),
            "flattening of the dishes": {"crf.link_sharpness": 1},
        },
        corrected_micro_f1: {"couplings": {"crf.clamped_coupling_weight": 0}},
        corrected: {
            "dish links": {"crf.clamped_link_weight": 0},
            "doubt about a single recipe": {"crf.recipe_agreement": 1},
            "rise in the recipes' share": {"crf.moved_dish_weight": 0},
        },
        reciprocal_rank: {name.replace("_", " "): {f"ranker.{name}_weight": 0} for name in FITTED},
        belonging: {
            name.replace("_", " "): {f"ranker.{name}_weight": 0}
            for name in ("dish_title", "known_dish", "known_ingredient")
        },
    }
    found: dict[str, Any] = {}
    for measure, switches in steps.items():
        for step, values in {"": {}, **switches}.items():
            with replaced(heads, values):
                found.setdefault(measure.__name__, {})[step] = measure()
    return found


def fast_path(data: Path, count: int = 100) -> dict[str, Any]:
    """Some recipes5k test photos through the fast runtime and through full-precision PyTorch."""
    own = held_out(data, "test")
    split, backbone, heads = own.split("recipes5k"), own.checkpoint.backbone, own.checkpoint.heads
    some = slice(None, None, len(split) // count + 1)
    exact = split.examples.features(backbone.tower(Runtime(fast=False)), backbone.pixels, heads.spec.feature_size, some)
    found = {
        "photos": len(exact),
        "cosine": float(torch.cosine_similarity(exact.float(), split.features[some].float()).mean()),
    }
    for name, features in (("fast", split.features[some]), ("pytorch", exact)):
        probabilities, right = heads(features).dish_logits.exp(), own.right("recipes5k")[some]
        top1 = right.gather(1, probabilities.argmax(1, keepdim=True)).float().mean()
        found[name] = {"top1": float(top1), "right_probability": float((probabilities * right).sum(1).mean())}
    return found


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for part in (built_in, built_in_small, crf, corrections, relations, ablations, fast_path):
        if len(sys.argv) < 3 or part.__name__ in sys.argv[2:]:
            record("accuracy", part.__name__, part(Path(sys.argv[1])))
