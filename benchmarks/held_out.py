"""The photos that a model did not train on: validation for choosing, test for reporting."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow.parquet as pq
import torch

from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.joining import starter_folder
from dishlens.cookbook.recipe_table import recipe_table
from dishlens.data import load_photos
from dishlens.data.examples import Examples
from dishlens.evaluation.items import backbone_outputs
from dishlens.evaluation.scoring import right_answers
from dishlens.runtime.checkpoint import Checkpoint
from dishlens.runtime.keys import digest
from dishlens.runtime.text import TextEncoder
from dishlens.runtime.tower import Runtime
from dishlens.training.ranking import RankingTask
from dishlens.training.targets import Split

DISH_SETS = ("everyday", "recipes5k", "chinese20")
RECIPE_SETS = ("recipes5k", "epicurious")
# These have no splits. Their even photos stand for validation, and their odd ones for test.
OTHER_COOKBOOKS = ("wikibooks", "howtocook-zh", "public-domain-recipes")
GARNISH, SAUCES = ("chili", "cilantro"), ("fish sauce dip", "soy sauce")  # Among the labels of trays.
WORK = Path(__file__).parent / "work"
ACCEPTED = tomllib.loads((Path(__file__).parent / "accepted_names.toml").read_text(encoding="utf-8"))


@cache
def examples_of(data: Path, name: str, part: str) -> Examples:
    halved = name in OTHER_COOKBOOKS
    split = "train" if halved else part
    dataset = load_photos([str(data / name)], splits=[split], make_validation=False).splits[split]
    return Examples.read(dataset.select(range(part == "test", len(dataset), 2)) if halved else dataset)


@cache
def whole_photos(data: Path, name: str, part: str) -> Examples:
    """One row a photo, however many boxes it has."""
    return Examples.read(load_photos([str(data / name)], splits=[part], make_validation=False, crop=False).splits[part])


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
        self.outputs = cache(self._outputs)

    def _outputs(self, name: str, dishes: tuple[str, ...] = ()) -> list[list[torch.Tensor]]:
        """The vector and the patches of each whole photo, or of each of these dishes. They are kept in `WORK`."""
        tower, which = self.checkpoint.backbone.tower(Runtime()), f"-{digest(dishes)[:8]}" if dishes else ""
        path = WORK / f"patches-{tower.output_key}-{name}-{self.part}{which}.pt"
        if not path.exists():
            WORK.mkdir(exist_ok=True)
            photos = whole_photos(self.data, name, self.part).dataset
            some = photos.filter(lambda dish: dish in dishes, input_columns="category", keep_in_memory=True)
            found = backbone_outputs(self.checkpoint, some if dishes else photos, Runtime())
            torch.save([[features.clone(), patches.half()] for features, patches in found], path)
        return torch.load(path, weights_only=True)

    def starter_task(self, name: str) -> RankingTask:
        """Each photo looks for its dish's recipe in the starter cookbook, if that has one."""
        table = recipe_table(Cookbook(starter_folder(self.checkpoint)), self.checkpoint.heads)
        right = table.by_dish(self.right(name).float()) > 0
        return RankingTask(self.split(name).features[right.any(1)], table, right[right.any(1)])

    def sources(self, name: str) -> list[str]:
        """Where each photo comes from, by the set's own column."""
        files = sorted((self.data / name).rglob(f"*{self.part}*.parquet"))
        return [source for file in files for source in pq.read_table(file, columns=["source"])["source"].to_pylist()]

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
