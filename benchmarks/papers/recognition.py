"""Tables 1 and 2 of Chen and Ngo on recipes5k, with the sweep of lambda and the randomisation test."""

from functools import cache, partial
from statistics import harmonic_mean
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize, one_hot

from dishlens.evaluation import metrics
from dishlens.evaluation.scoring import score
from dishlens.model.heads import Heads
from dishlens.model.losses import INGREDIENT_WEIGHT
from dishlens.training.start import Origin

from . import descriptors, svm
from .backbones import NAMES, SIGLIP, VGG16, backbone
from .bench import RUNTIME, SEEDS, Bench, climb, features
from .networks import NARROW, RATES, prepare, train_default, train_plain
from .truth import Truth, by_seed

SINGLE, ARCH_D = "Single-task", "Arch-D"
# The architecture and the task of each of a method's networks.
SHAPES: dict[str, list[tuple[str, str | None]]] = {
    SINGLE: [("single", "category"), ("single", "ingredients")],
    **{f"Arch-{shape.upper()}": [(shape, None)] for shape in ("a1", "a2", "b", "c", "d")},
}
# An output that reads the other task's scores learns slowly (A1), or needs weights that decay would not allow (A2).
STACKED: dict[str, dict[str, Any]] = {"a1": {"epochs": 30}, "a2": {"weight_decay": 0.1}}
LAMBDAS = (0.05, 0.1, 0.2, 0.5, 1.0)
# Scores for the validation photos and then the test photos, by task.
Answers = dict[str, Any]


class Recognition:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.splits = bench, bench.splits("recipes5k", official=True)
        self.train = prepare(SIGLIP, self.splits.train, NARROW)[2]
        self.spec = self.train.spec
        self.validation, self.test = (Truth.of(s, self.spec.dishes, self.spec.ingredients) for s in self.splits[1:])
        self.rate = cache(self._best_rate)

    def parts(self, scores: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return scores.float().split([len(self.splits.validation), len(self.splits.test)])

    def network(self, name: str, method: str, seed: int, weight: float = INGREDIENT_WEIGHT) -> Answers:
        """A method's answers at the learning rate that validation chose. Single-task is one network a task."""
        runs = (self._run(name, *shape, self.rate(name, *shape), seed, weight) for shape in SHAPES[method])
        return {task: scores for run in runs for task, scores in run.items()}

    def _best_rate(self, name: str, architecture: str, task: str | None) -> float:
        return climb(
            RATES, 3e-3, lambda rate: self.merit(self._run(name, architecture, task, rate, 0, INGREDIENT_WEIGHT))
        )

    def _run(self, name: str, architecture: str, task: str | None, rate: float, seed: int, weight: float) -> Answers:
        choices = {"architecture": architecture, "task": task, "learning_rate": rate, "ingredient_weight": weight}
        choices |= STACKED.get(architecture, {})
        return self.bench.once(
            ("recipes5k", name, choices, seed),
            lambda: self._answers(train_plain(name, self.splits.train, seed=seed, **choices), name),
        )

    @torch.no_grad()
    def _answers(self, heads: Heads, name: str) -> Answers:
        out = heads(torch.cat([features(split, name) for split in self.splits[1:]]))
        found = {"dish": out.logits, "ingredients": out.ingredient_logits}
        return {task: logits for task, logits in found.items() if logits is not None}

    def default(self, seed: int) -> Answers:
        """dishlens's own heads, with their thresholds and the figures that `dishlens evaluate` prints."""

        def compute() -> Answers:
            heads = train_default(Origin.bare(backbone(SIGLIP), RUNTIME), self.splits, seed)
            assert (heads.spec.categories, heads.spec.ingredients) == (self.spec.dishes, self.spec.ingredients)
            figures = score(heads, self.splits.test, features(self.splits.test, SIGLIP)).figures["ingredients"]
            own = {
                "thresholds": heads.label_thresholds(fine=True)[0],
                "strength": float(heads.crf.coupling_weight),
                "figures": figures,
            }
            return self._answers(heads, SIGLIP) | own

        return self.bench.once(("recipes5k", "dishlens", seed), compute)

    def machines(self, kind: str) -> Answers:
        return self.bench.once(("recipes5k", "SVM", kind), partial(self._machines, kind))

    def _machines(self, kind: str) -> Answers:
        if kind in NAMES:
            deep = (descriptors.fc7(s) if kind == VGG16 else features(s, kind).float() for s in self.splits)
            vectors = [normalize(part, dim=1) for part in deep]
        else:
            vectors = [descriptors.hand_crafted(self.bench, split)[kind] for split in self.splits]
            vectors = [descriptors.standardised(part, vectors[0]) for part in vectors]
        machines = svm.Machines(vectors[0], torch.cat(vectors[1:]))
        listed = self.train.targets(torch.arange(len(self.train))).ingredients
        assert listed is not None
        dishes = cache(partial(machines.margins, one_hot(self.train.dish)))
        dish_cost = climb(svm.COSTS, 3.0, lambda cost: self.merit({"dish": dishes(cost)}))
        # The cost is chosen on every eighth label by frequency, since a thousand machines for each would be slow.
        some = listed.sum(0).argsort(descending=True, stable=True)[4::8]
        sample = Truth(self.validation.dish, self.validation.listed[:, some])
        cost = climb(
            svm.COSTS,
            1.0,
            lambda cost: sample.threshold(self.parts(machines.margins(listed[:, some], cost))[0].sigmoid())[1],
        )
        # Scaled, so that thresholds in steps of 0.01 are fine enough. A margin of 0 stays a probability of 0.5.
        return {
            "dish": dishes(dish_cost),
            "ingredients": 3 * machines.margins(listed, cost),
            "costs": [dish_cost, cost],
        }

    def on_validation(self, answers: Answers) -> dict[str, float]:
        found = {}
        if "dish" in answers:
            found["top1"] = self.validation.top(self.parts(answers["dish"])[0])["top1"]
        if "ingredients" in answers:
            found["micro_f1"] = self.validation.threshold(self.parts(answers["ingredients"])[0].sigmoid())[1]
        return found

    def merit(self, answers: Answers) -> float:
        """The paper's way to weigh the two tasks."""
        return harmonic_mean(list(self.on_validation(answers).values()))

    def on_test(self, answers: Answers) -> dict[str, float]:
        probabilities, threshold = self._thresholded(answers)
        tuned, at_half = self.test.f1(probabilities >= threshold, 0.5), self.test.f1(probabilities, 0.5, "_at_half")
        return self.test.top(self.parts(answers["dish"])[1]) | tuned | at_half

    def _thresholded(self, answers: Answers) -> tuple[torch.Tensor, torch.Tensor | float]:
        validation, test = self.parts(answers["ingredients"].sigmoid())
        return test, answers["thresholds"] if "thresholds" in answers else self.validation.threshold(validation)[0]

    def randomisation(self, name: str) -> dict[str, dict[str, float]]:
        """Arch-D against single-task. A photo's counts are summed over the seeds, and swap together."""
        present = self.test.listed.sum(0) > 0

        def counts(answers: Answers) -> list[np.ndarray]:
            probabilities, threshold = self._thresholded(answers)
            chosen, truth = (self.test.widened(probabilities) >= threshold).float(), self.test.listed
            hit = (self.test.ranks(self.parts(answers["dish"])[1]) == 0).numpy()
            by_label = torch.stack([2 * chosen * truth, chosen + truth], 2)[:, present].flatten(1).numpy()
            return [np.stack([hit, np.ones(len(hit))], 1), metrics.f1_counts(chosen, truth), by_label]

        def macro(sums: np.ndarray) -> np.ndarray:
            return metrics.ratio(sums.reshape(*sums.shape[:-1], -1, 2)).mean(-1)

        def compute() -> dict[str, dict[str, float]]:
            first, second = (
                map(
                    partial(np.sum, axis=0),
                    zip(*(counts(self.network(name, method, seed)) for seed in SEEDS), strict=True),
                )
                for method in (ARCH_D, SINGLE)
            )
            measures = {"top1": metrics.ratio, "micro_f1": metrics.ratio, "macro_f1": macro}
            return dict(zip(measures, map(metrics.randomisation_test, first, second, measures.values()), strict=True))

        return self.bench.once(("recipes5k", "randomisation", name), compute)


def own_rows(task: Recognition) -> list[dict[str, Any]]:
    return [{"features": SIGLIP, "method": "dishlens", **by_seed([task.on_test(task.default(s)) for s in SEEDS])}]


def run(task: Recognition) -> dict[str, Any]:
    rows: list[dict[str, Any]] = []
    for kind in (descriptors.GIST, descriptors.MOMENTS, *NAMES):
        answers = task.machines(kind)
        rows.append({"features": kind, "method": "SVM", "chosen": answers["costs"], **by_seed([task.on_test(answers)])})
    for name in NAMES:
        for method, shapes in SHAPES.items():
            figures = by_seed([task.on_test(task.network(name, method, seed)) for seed in SEEDS])
            rates = [task.rate(name, *shape) for shape in shapes]
            rows.append({"features": name, "method": method, "chosen": rates, **figures})
    sweep = {
        name: [
            {
                "lambda": weight,
                **by_seed([task.on_validation(task.network(name, ARCH_D, seed, weight)) for seed in SEEDS]),
            }
            for weight in LAMBDAS
        ]
        for name in NAMES
    }
    tests = {name: task.randomisation(name) for name in NAMES}
    rows += own_rows(task)
    sizes = {"photos": [len(split) for split in task.splits], "labels": len(task.spec.ingredients)}
    return {**sizes, "rows": rows, "lambda": sweep, "randomisation": tests}
