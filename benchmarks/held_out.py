"""The photos that a model did not train on: validation for choosing, test for reporting."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from dishlens.data import load_photos
from dishlens.data.examples import Examples
from dishlens.evaluation.scoring import right_answers
from dishlens.runtime.checkpoint import Checkpoint
from dishlens.runtime.text import TextEncoder
from dishlens.runtime.tower import Runtime
from dishlens.training.targets import Split

DISH_SETS = ("everyday", "recipes5k", "chinese20")
RECIPE_SETS = ("recipes5k", "epicurious")
# These have no splits. Their even photos stand for validation, and their odd ones for test.
OTHER_COOKBOOKS = ("wikibooks", "howtocook-zh", "public-domain-recipes")
ACCEPTED = tomllib.loads((Path(__file__).parent / "accepted_names.toml").read_text(encoding="utf-8"))


@cache
def examples_of(data: Path, name: str, part: str) -> Examples:
    halved = name in OTHER_COOKBOOKS
    split = "train" if halved else part
    dataset = load_photos([str(data / name)], splits=[split], make_validation=False).splits[split]
    return Examples.read(dataset.select(range(part == "test", len(dataset), 2)) if halved else dataset)


def accepted_for(name: str) -> dict[str, list[str]]:
    return ACCEPTED if name == "everyday" else {}


@dataclass(eq=False)
class HeldOut:
    """One model's view of one part, "validation" or "test", of each set in `data`."""

    data: Path
    checkpoint: Checkpoint
    part: str

    def __post_init__(self) -> None:
        self.split, self.right = cache(self._split), cache(self._right)

    def _split(self, name: str) -> Split:
        examples, backbone, spec = (
            examples_of(self.data, name, self.part),
            self.checkpoint.backbone,
            self.checkpoint.spec,
        )
        features = examples.features(backbone.tower(Runtime()), backbone.pixels, spec.feature_size)
        return Split.of(examples, spec, features, TextEncoder(self.checkpoint.text, Runtime()), None)

    def _right(self, name: str) -> torch.Tensor:
        """(photos, dishes): the right answers for each photo."""
        spec, labels = self.checkpoint.spec, self.split(name).examples.column("category")
        answers, right = (
            right_answers(spec, set(labels), accepted_for(name)),
            torch.zeros(len(labels), len(spec.dishes)),
        )
        for row, label in zip(right, labels, strict=True):
            row[[spec.dish_index[dish] for dish in answers[label]]] = 1
        return right > 0
