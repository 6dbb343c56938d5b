"""The unseen-dish protocol: section 6.3 of Chen and Ngo, on recipes5k among about 62,000 other recipes."""

import copy
import random
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch

from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.build import build_index
from dishlens.cookbook.readers import read_recipes
from dishlens.cookbook.recipe import Recipe
from dishlens.data.examples import Examples
from dishlens.runtime.checkpoint import Checkpoint
from dishlens.runtime.keys import digest

from .bench import RUNTIME, Bench, subset

UNSEEN = (
    *("bread pudding", "breakfast burrito", "caesar salad", "ceviche", "cheese plate", "chicken curry", "clam chowder"),
    *("croque madame", "deviled eggs", "escargots", "falafel", "foie gras", "french toast", "hot dog", "lasagna"),
    *("lobster roll sandwich", "oysters", "sashimi", "shrimp and grits", "steak"),
)
TARGETS = 10


def names_any(title: str, dishes: Iterable[str]) -> bool:
    """Such a recipe would be a right answer counted as wrong."""
    return any(dish.removesuffix("s") in title.lower() for dish in dishes)


class Protocol:
    """Photos are numbered through `photographed`. `answers` has the dish of each target recipe, and "" for the rest."""

    def __init__(
        self, dishes: Sequence[Examples], others: Sequence[Examples], texts: Iterable[Recipe], unseen: Sequence[str]
    ) -> None:
        """`dishes` are the splits of the set that has the unseen dishes, training first."""
        self.unseen, self.photographed = unseen, [*dishes, *others]
        self.seen = [
            subset(split, [at for at, dish in enumerate(split.column("category")) if dish not in unseen])
            for split in dishes[:2]
        ]
        self.queries: list[int] = []
        self.query_dishes: list[str] = []
        entries: list[tuple[Recipe, int | None, str]] = []
        wanted = dict.fromkeys(unseen, TARGETS)
        photos = ((part, at) for part, split in enumerate(self.photographed) for at in range(len(split)))
        for number, (part, at) in enumerate(photos):
            dish, recipe = self.photographed[part].rows[at]["category"], self.photographed[part].recipe(at)
            if dish in unseen and part == 0 and wanted[dish] and recipe:
                wanted[dish] -= 1
                entries.append((recipe, number, dish))
            elif dish in unseen:
                self.queries.append(number)
                self.query_dishes.append(dish)
            elif recipe and (part == 0 or part >= len(dishes)):
                entries.append((recipe, number, ""))
        entries += [(recipe, None, "") for recipe in texts]
        entries = [entry for entry in entries if entry[2] or not names_any(entry[0].title, unseen)]
        random.Random(0).shuffle(entries)  # Equation 7 gives many ties, and the earlier row wins one.
        self.recipes = [recipe for recipe, _, _ in entries]
        self.answers = np.array([dish for _, _, dish in entries])
        self.photo_rows = [row for row, (_, photo, _) in enumerate(entries) if photo is not None]
        self.photos = [photo for _, photo, _ in entries if photo is not None]

    @classmethod
    def of(cls, bench: Bench, unseen: Sequence[str] = UNSEEN) -> "Protocol":
        texts = (item for item in read_recipes([str(bench.data / "recipe-archive")]) if isinstance(item, Recipe))
        return cls(bench.splits("recipes5k"), bench.splits("epicurious"), texts, unseen)

    def vectors(self, describe: Callable[[Examples], torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Those of the queries, and those of the recipes' photos."""
        vectors = torch.cat([describe(split) for split in self.photographed])
        return vectors[self.queries], vectors[self.photos]

    def cookbook(self, bench: Bench, checkpoint: Checkpoint) -> Cookbook:
        """The recipes' text, indexed once for every model that is trained on `seen`."""
        folder = bench.work / f"cookbook-{digest(self.unseen)[:8]}"
        if not folder.exists():
            build_index(self.recipes, folder, checkpoint, RUNTIME)
        return Cookbook(folder)

    def with_photos(self, book: Cookbook, checkpoint: Checkpoint, photos: torch.Tensor) -> Cookbook:
        """`book` as if it had been indexed with the recipes' photos, whose vectors are `photos`."""
        book = copy.copy(book)
        book.tensors = book.tensors | {"photos": photos, "photo_rows": torch.tensor(self.photo_rows)}
        book.manifest = book.manifest | {"backbone_key": checkpoint.backbone.key}
        return book

    def hit_rates(self, found: Iterable[Sequence[int]]) -> dict[str, float]:
        """By dish, and over "all" queries. `found` has the rows that each query retrieved."""
        dishes = np.array(self.query_dishes)
        hits = np.array([dish in self.answers[list(rows)] for dish, rows in zip(dishes, found, strict=True)])
        return {"all": float(hits.mean())} | {dish: float(hits[dishes == dish].mean()) for dish in self.unseen}
