"""An open cookbook index."""

import shlex
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from ..errors import DishLensError
from ..ingredients import Ingredient, Vocabulary
from ..model.projection import Bags
from ..model.spec import check_format
from ..runtime.backbone import read_json, read_tensors
from ..runtime.checkpoint import ASSETS, BUILT_IN
from ..runtime.fetch import fetch
from ..storage import recover
from . import bags, store
from .layout import is_index
from .recipe import Recipe

STARTERS = ASSETS / "starter"  # An index for each built-in model.
STARTER = STARTERS / BUILT_IN
STARTER_ORIGIN = store.text_key("starter")  # It tells the starter's recipes in any index that they have joined.


class Cookbook:
    """Recipes with their matched ingredients and embeddings, memory-mapped. `book[row]` is a whole `Recipe`."""

    def __init__(self, folder: Path, source: str | None = None) -> None:
        self.folder, self.source = folder, source or str(folder)
        self._reading = threading.Lock()
        try:
            self._open()
        except DishLensError:  # A writer may have replaced the files meanwhile.
            recover(folder)
            self._open()

    def _open(self) -> None:
        if not is_index(self.folder) and not (self.folder / store.MANIFEST).is_file():
            raise self._not_an_index()
        try:
            self.manifest = read_json(self.folder / store.MANIFEST)
            version = self.manifest["format_version"]
        except (DishLensError, KeyError) as error:
            raise (self._damaged(error) if is_index(self.folder) else self._not_an_index()) from error
        try:
            check_format(version, f"the cookbook {self.source}", store.FORMAT_VERSION)
        except ValueError as error:
            raise DishLensError(str(error)) from None
        try:
            self.tensors = read_tensors(self.folder / store.VECTORS)
            self._file = pq.ParquetFile(self.folder / store.RECIPES, memory_map=True, page_checksum_verification=True)
            self.ingredient_names: list[str] = self.manifest["ingredients"]
            offsets, members = self.tensors["offsets"].numpy(), self.tensors["members"].numpy()
            shape = (self._file.metadata.num_rows, len(self.ingredient_names))
            self.ingredients = sparse.csr_array((np.ones(len(members), np.float32), members, offsets), shape=shape)
            self.ingredients.check_format()
            self.words = Bags(*(self.tensors[name].numpy() for name in bags.TENSORS))
            self._check()
        except (DishLensError, OSError, ValueError, KeyError, TypeError, AttributeError, pa.ArrowException) as error:
            raise self._damaged(error) from error

    def _check(self) -> None:
        lengths = {"name_rows": len(self.tensors["name_keys"]), "word_offsets": len(self) + 1}
        lengths |= dict.fromkeys(("word_keys", "word_counts"), int(self.words.offsets[-1:].sum()))
        if self.manifest.get("kcal_key"):
            lengths |= dict.fromkeys(("kcal", "kcal_keys"), len(self))
        if self.manifest.get("projection_key"):
            lengths["predicted_photos"] = len(self)
        if self.manifest["text_key"]:
            lengths |= dict.fromkeys(("text", "text_keys"), len(self))
        if self.manifest["backbone_key"] or len(self.photo_rows):
            lengths |= dict.fromkeys(("photos", "photos_keys"), len(self.photo_rows))
        lengths |= {name: len(self) for name in ("origins", "files") if name in self.tensors}
        if "couplings" in self.tensors:
            lengths["couplings"] = len(self.ingredient_names)
        if any(len(self.tensors[name]) != length for name, length in lengths.items()):
            raise ValueError("its tables differ in length")
        if "checksums" in self.manifest and self.manifest["checksums"] != store.checksums(self.folder):
            raise ValueError("a file is not the one that was written")
        _ = self.own_ingredients

    @classmethod
    def load(cls, source: str | Path, **hub: Any) -> Self:
        """A folder written by `dishlens index`, or the id of a Hub data set that holds one."""
        if Path(source).is_file():
            raise DishLensError(f"{source} is a file. Index it first: {index_command(source, 'my-cookbook')}")
        is_local = Path(source).expanduser().exists()
        folder = fetch(source, store.FILES, kind="cookbook", repo_type="dataset", **hub)
        return cls(folder, None if is_local else str(source))

    def close(self) -> None:
        """Let go of its files, whose folder Windows could not otherwise rename. It cannot be used afterwards."""
        self._file.close()
        vars(self).clear()

    def __len__(self) -> int:
        return self.ingredients.shape[0]

    def __getitem__(self, row: int) -> Recipe:
        row = range(len(self))[row]
        return store.from_row(self.group(row // store.ROW_GROUP).slice(row % store.ROW_GROUP, 1).to_pylist()[0])

    def __iter__(self) -> Iterator[Recipe]:
        for group in range(self._file.num_row_groups):
            yield from map(store.from_row, self.group(group).to_pylist())

    def group(self, number: int, columns: list[str] | None = None) -> pa.Table:
        return self._read([number], columns)

    def columns(self, *names: str) -> pa.Table:
        return self._read(range(self._file.num_row_groups), list(names))

    def parts(self, *names: str) -> Iterator[tuple[int, pa.Table]]:
        """The same a few thousand recipes at a time, each part with the row of its first."""
        groups = range(self._file.num_row_groups)
        for first in groups[::64]:
            yield first * store.ROW_GROUP, self._read(groups[first : first + 64], list(names))

    def _read(self, groups: Sequence[int], columns: list[str] | None) -> pa.Table:
        with self._reading:
            try:
                table = self._file.read_row_groups(groups, columns, use_threads=len(groups) > 1)
                rows = sum(self._file.metadata.row_group(group).num_rows for group in groups)
                return store.migrated(table.combine_chunks(), rows, columns)
            except (OSError, ValueError, pa.ArrowException) as error:
                raise self._damaged(error) from error

    @cached_property
    def headings(self) -> pa.Table:
        """What a result shows of every recipe."""
        return self.columns("id", "title", "url", "cuisine")

    @cached_property
    def cuisines(self) -> list[str]:
        return sorted(filter(None, self.headings["cuisine"].unique().to_pylist()))

    @property
    def model_written(self) -> bool:
        """Whether it holds the starter recipes, which a model wrote and no kitchen tested."""
        return bool(self.manifest.get("model_written"))

    @cached_property
    def own_rows(self) -> np.ndarray:
        """A mask of the recipes that are not the starter's."""
        origins = self.tensors.get("origins")
        return np.ones(len(self), bool) if origins is None else origins.numpy() != STARTER_ORIGIN

    @property
    def photo_rows(self) -> np.ndarray:
        return self.tensors["photo_rows"].numpy()

    @property
    def own_ingredients(self) -> list[Ingredient]:
        """What its maker added to the built-in vocabulary."""
        rows = self.manifest.get("own_ingredients", [])
        return [Ingredient(**{k: tuple(v) if isinstance(v, list) else v for k, v in row.items()}) for row in rows]  # type: ignore[arg-type]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.default().extended(self.own_ingredients) if self.own_ingredients else Vocabulary.default()

    def members(self, row: int) -> np.ndarray:
        return self.ingredients.indices[self.ingredients.indptr[row] : self.ingredients.indptr[row + 1]]

    def _damaged(self, error: Exception) -> DishLensError:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        return DishLensError(
            f"the cookbook {self.source} is damaged ({cause}). Get it again, or index its sources with --overwrite."
        )

    def _not_an_index(self) -> DishLensError:
        return DishLensError(
            f"{self.source} is not a cookbook index. To make one from it: {index_command(self.source, 'my-cookbook')}"
        )


def index_command(source: str | Path, output: str, model: str | None = None) -> str:
    return shlex.join(["dishlens", "index", str(source), "--output", output, *(["--model", model] if model else [])])
