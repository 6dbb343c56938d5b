"""Table 4 of Chen and Ngo: recipe-level ingredients with and without the CRF, and copied from a retrieved recipe."""

from functools import partial
from typing import Any

import torch

from dishlens.ingredients import Vocabulary
from dishlens.model.crf import DishIngredientCRF
from dishlens.model.heads import build_heads
from dishlens.training.calibration import COUPLING_WEIGHTS
from dishlens.training.links import fit_ingredient_links

from . import copying
from .backbones import NAMES, SIGLIP
from .bench import SEEDS
from .recognition import ARCH_D, SINGLE, Recognition
from .truth import Truth, by_seed


def refinements(crf: DishIngredientCRF, logits: torch.Tensor) -> dict[float, torch.Tensor]:
    """The CRF's answer at each strength above 0. A model may switch its CRF off, but a row "with the CRF" may not."""
    found = {}
    for strength in filter(None, COUPLING_WEIGHTS):
        crf.coupling_weight.fill_(strength)
        found[strength] = crf(None, logits).ingredients
    return found


def run(task: Recognition) -> dict[str, Any]:
    spec, heads = task.spec, build_heads(task.spec)  # Only its merging and its CRF are used.
    names = {name for split in task.splits for own in split.ingredients for name in own or ()}
    merged = {name: Vocabulary.default().merged(name) for name in names - set(spec.ingredients)} | spec.merged
    validation, test = (Truth.of(split, spec.dishes, spec.recipe_ingredients, merged) for split in task.splits[1:])
    recipes = task.train.listed(list(range(len(task.train))))

    def fitted() -> dict[str, torch.Tensor]:
        fit_ingredient_links(heads, [own for own in task.train.merged if own], seed=0)
        return heads.crf.state_dict()

    heads.crf.load_state_dict(task.bench.once(("recipes5k", "CRF"), fitted))

    def with_and_without(name: str, method: str, seed: int) -> dict[str, float]:
        held_out, logits = task.parts(heads.merge(task.network(name, method, seed)["ingredients"]))
        tried = refinements(heads.crf, held_out)
        for_half = max(tried, key=lambda strength: validation.f1(tried[strength], 0.5)["micro_f1"])
        strength = max(tried, key=lambda strength: validation.threshold(tried[strength])[1])
        refined = refinements(heads.crf, logits)
        return {
            **test.f1(logits.sigmoid(), 0.5, "_at_half"),
            **test.f1(logits.sigmoid(), validation.threshold(held_out.sigmoid())[0]),
            **test.f1(refined[for_half], 0.5, "_at_half_crf"),
            **test.f1(refined[strength], validation.threshold(tried[strength])[0], "_crf"),
            "strength": strength,
        }

    def copies(name: str, seed: int) -> dict[str, dict[str, float]]:
        answers = task.network(name, SINGLE, seed)
        dish, truth = task.parts(answers["dish"])[1].argmax(1), test.listed[:, : recipes.shape[1]]
        chosen = {
            "dish": copying.by_dish(dish, recipes, task.train.dish),
            "hindsight": copying.by_dish_with_hindsight(dish, recipes, task.train.dish, truth),
            "ingredients": copying.by_ingredients(
                task.parts(heads.merge(answers["ingredients"]))[1].sigmoid(), recipes
            ),
        }
        return {kind: test.f1(lists, 0.5) for kind, lists in chosen.items()}

    rows, copied = [], []
    for name in NAMES:
        for method in (SINGLE, ARCH_D):
            runs = [
                task.bench.once(("CRF", name, method, s), partial(with_and_without, name, method, s)) for s in SEEDS
            ]
            rows.append({"features": name, "method": method, **by_seed(runs)})
        for kind, found in by_seed([copies(name, seed) for seed in SEEDS]).items():
            copied.append({"features": name, "method": kind, **by_seed(found)})
    rows += own_rows(task)
    return {"labels": len(spec.recipe_ingredients), "rows": rows, "copied": copied}


def own_rows(task: Recognition) -> list[dict[str, Any]]:
    return [{"features": SIGLIP, "method": "dishlens", **by_seed([_own(task.default(seed)) for seed in SEEDS])}]


def _own(answers: dict[str, Any]) -> dict[str, float]:
    """The figures of `dishlens evaluate`, under this table's names."""
    suffixes = {
        "without_crf_at_half": "_at_half",
        "without_crf": "",
        "with_crf_at_half": "_at_half_crf",
        "with_crf": "_crf",
    }
    found = {
        name + suffix: value for kind, suffix in suffixes.items() for name, value in answers["figures"][kind].items()
    }
    return found | {"strength": answers["strength"]}
