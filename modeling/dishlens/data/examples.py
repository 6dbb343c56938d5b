"""A split's labels in the vocabulary's terms, and its photos as a backbone's vectors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import datasets
import numpy as np
import torch

from ..cookbook.recipe import Recipe
from ..ingredients import Vocabulary
from ..model.pixels import PixelSpec
from ..runtime.feature_cache import cached_features
from ..runtime.tower import Tower
from .checking import open_photo

_BARE_NAME = re.compile(r"[^\W\d_]+(?:[ '-][^\W\d_]+){0,3}")


@dataclass
class Examples:
    """One entry a photo, None where unknown.

    `ingredients` are label names. `unlisted` are bare names that the vocabulary lacks, which may become labels.
    """

    dataset: datasets.Dataset
    rows: list[dict[str, Any]]
    ingredients: list[list[str] | None]
    unlisted: list[list[str]]

    @classmethod
    def read(cls, dataset: datasets.Dataset, vocabulary: Vocabulary | None = None) -> Self:
        vocabulary = vocabulary or Vocabulary.default()
        columns = dataset.remove_columns("image")[:]
        rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        labels: list[list[str] | None] = []
        unlisted: list[list[str]] = []
        for row in rows:
            lines = [] if row["ingredient_labels"] else row["ingredients"] or []
            names = vocabulary.match_all(lines)
            labels.append(
                row["ingredient_labels"] or list(dict.fromkeys([*names, *map(vocabulary.merged, names)])) or None
            )
            bare = (line.strip().lower() for line in lines if _BARE_NAME.fullmatch(line.strip()))
            unlisted.append([name for name in dict.fromkeys(bare) if vocabulary.could_be_new(name)])
        return cls(dataset, rows, labels, unlisted)

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> list[Any]:
        return [row[name] for row in self.rows]

    def ingredient_columns(self, labels: Sequence[str], merged: dict[str, str] | None = None) -> list[list[int] | None]:
        """Each photo's ingredients as positions in `labels`, after merging. Other names are left out."""
        position, merged = {name: at for at, name in enumerate(labels)}, merged or {}
        found = (
            sorted({position[name] for own in (*(names or ()), *more) if (name := merged.get(own, own)) in position})
            for names, more in zip(self.ingredients, self.unlisted, strict=True)
        )
        return [columns if columns or names else None for columns, names in zip(found, self.ingredients, strict=True)]

    def recipe(self, at: int) -> Recipe | None:
        """The photo's recipe. A dish's name over a list of ingredients is a label, not a recipe."""
        row = self.rows[at]
        title, lines = (
            row["title"] or (row["instructions"] and row["category"]),
            row["ingredients"] or row["ingredient_labels"],
        )
        if not title or not (lines or row["instructions"]):
            return None
        steps = tuple(row["instructions"] or ())
        return Recipe(
            row["id"] or row["digest"][:12], title, tuple(lines or ()), steps, author=row["author"], url=row["url"]
        )

    def features(self, tower: Tower, pixels: PixelSpec, width: int, part: slice = slice(None)) -> torch.Tensor:
        positions = range(len(self))[part]

        def read(some: list[int]) -> np.ndarray:
            rows = (self.dataset[positions[at]] for at in some)
            return np.stack([pixels.resize(open_photo(row, pixels.min_side)) for row in rows])

        return cached_features(tower, self.column("digest")[part], read, width, "photos")


def dense(columns: Sequence[Sequence[int] | None], width: int) -> torch.Tensor:
    """Lists of positions as rows of 0 and 1. An unknown list is a row of NaN."""
    rows = np.zeros((len(columns), width), np.float32)
    for row, own in zip(rows, columns, strict=True):
        if own is None:
            row[:] = np.nan
        else:
            row[own] = 1
    return torch.from_numpy(rows)
