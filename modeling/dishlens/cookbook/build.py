"""Writing a cookbook index."""

import io
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import torch
from filelock import Timeout
from safetensors import SafetensorError
from safetensors.torch import save_file
from tqdm import tqdm

from ..errors import DishLensError
from ..ingredients import Ingredient, Vocabulary
from ..ingredients.words import phrase
from ..model.photos import PhotoError, load_photo
from ..runtime.checkpoint import Checkpoint
from ..runtime.feature_cache import batched, cached_features
from ..runtime.text import TextEncoder
from ..runtime.tower import Runtime
from ..storage import is_occupied, locked, recover, staged
from . import bags, store
from .book import Cookbook
from .calories import CalorieBuilder
from .couplings import fit_couplings, incidence
from .editions import Comparison, Edition
from .entries import Entry, Unread, entries_of
from .layout import is_index
from .readers import Skipped
from .recipe import Recipe
from .recipe_table import projection_key
from .report import IndexReport

log = logging.getLogger(__name__)

PHOTO_SIDE = 448
ENOUGH_FOR_CRF = 10_000  # Recipes. The built-in couplings were fitted to about as many.
ENOUGH_TO_PROJECT = 10_000  # Recipes. The photos of fewer are predicted in a moment whenever the index is opened.


def build_index(
    recipes: Iterable[Recipe | Entry | Skipped | Unread],
    output: Path,
    checkpoint: Checkpoint,
    runtime: Runtime,
    *,
    ingredients: Sequence[Ingredient] = (),
    base: Cookbook | None = None,
    overwrite: bool = False,
    prune: bool = False,
    about: dict[str, Any] | None = None,
    photo_vectors: torch.Tensor | None = None,
    reuse: Sequence[Cookbook] = (),
) -> IndexReport:
    """Index `recipes` into `output`. An index already there keeps its recipes, unless `overwrite`.

    A new edition of a recipe takes the earlier one's place, and `prune` removes those that are gone from their source.
    A new index starts with the recipes of `base`. `about` is added to the manifest.
    `photo_vectors` spares the backbone where the caller has already embedded every recipe's photo, and the indexes
    in `reuse` lend the vectors that they hold.
    """
    with _writing(output):
        recover(output)
        if is_occupied(output) and not is_index(output):
            raise DishLensError(f"{output} exists and is not a cookbook index. Choose a new folder for --output.")
        old = Cookbook(output) if is_occupied(output) and not overwrite else base
        lenders = [old, *reuse] if old else list(reuse)
        own = _own_ingredients([*(book.own_ingredients for book in lenders), list(ingredients)], checkpoint)
        with staged(output, own=store.FILES) as folder:
            builder = _Builder(Vocabulary.default().extended(own))
            # Beside a text tower this takes little time. Without one it would, so it waits for the filter's first use.
            calories = CalorieBuilder(own, lenders) if checkpoint.text else None
            with store.open_writer(folder) as writer:
                for batch in batched(builder.stream(recipes, old, prune), store.ROW_GROUP):
                    writer.write_table(store.to_table(batch))
                    if calories:
                        calories.add(batch)
            if not builder.texts:
                raise DishLensError(f"expected recipes, found none.\n{builder.report.summary()}")
            tensors = builder.tensors() | (calories.tensors() if calories else {})
            if checkpoint.text:
                tensors |= _embed_texts(builder.texts, lenders, TextEncoder(checkpoint.text, runtime))
            tensors |= _embed_photos(builder, folder / store.RECIPES, lenders, checkpoint, runtime, photo_vectors)
            projection = checkpoint.heads.ranker.projection if len(builder.texts) >= ENOUGH_TO_PROJECT else None
            if projection:
                tensors["predicted_photos"] = projection.predicted_photos(tensors["text"], builder.words.bags())
            save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, folder / store.VECTORS)
            manifest = {
                **(old.manifest if old else {}),
                **(about or {}),
                "format_version": store.FORMAT_VERSION,
                "recipes": len(builder.texts),
                "text_key": checkpoint.text.key if checkpoint.text else None,
                "backbone_key": checkpoint.backbone.key if builder.photo_rows else None,
                "projection_key": projection_key(projection) if projection else None,
                "kcal_key": calories.key if calories else None,
                "checksums": store.checksums(folder),
                "own_ingredients": [asdict(ingredient) for ingredient in own],
                "ingredients": list(builder.columns),
            }
            (folder / store.MANIFEST).write_text(json.dumps(manifest, ensure_ascii=False), encoding="utf-8")
            for book in [book for book in lenders if book.folder.resolve().is_relative_to(output.resolve())]:
                book.close()
    return builder.report


@contextmanager
def _writing(output: Path) -> Iterator[None]:
    try:
        lock = locked(output)
        try:
            held = lock.acquire(timeout=0)
        except Timeout:
            log.info("Waiting for another run that is writing %s.", output)
            held = lock.acquire()
        with held:
            yield
    except (OSError, SafetensorError) as error:
        raise DishLensError(
            f"could not write the cookbook {output} ({error}). Check the free space and the permissions, and run "
            "the command again: nothing that was there is lost."
        ) from error


def _own_ingredients(tables: list[list[Ingredient]], checkpoint: Checkpoint) -> list[Ingredient]:
    """The user's additions, and the model's labels that the vocabulary lacks, so that recipes can match those too.

    A later table corrects an earlier one: its rows replace those of the same name, and its aliases win.
    """
    given: list[Ingredient] = []
    for table in tables:
        claimed = {phrase(text) for row in table for text in (row.name, *row.aliases)}
        given = [
            replace(row, aliases=tuple(alias for alias in row.aliases if phrase(alias) not in claimed))
            for row in given
            if phrase(row.name) not in claimed
        ] + list(dict.fromkeys(table))
    known = Vocabulary.default().extended(given)
    labels = {store.name_key(name): name for name in checkpoint.spec.recipe_ingredients if re.match(r"[^\W\d_]", name)}
    return [*given, *(Ingredient(name) for name in labels.values() if not known.match(name))]


class _Builder:
    """Gathers what the search needs of each recipe while the recipes stream to disk."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.report = IndexReport()
        self.columns: dict[str, int] = {}
        self.lists: list[list[int]] = []
        self.texts: list[str] = []
        self.words = bags.BagBuilder()
        self.names: list[tuple[int, int]] = []
        self.origins: list[int] = []
        self.files: list[int] = []
        self.photo_rows: list[int] = []
        self.photo_keys: list[int] = []

    def stream(
        self, items: Iterable[Recipe | Entry | Skipped | Unread], old: Cookbook | None, prune: bool
    ) -> Iterator[Recipe]:
        new: list[Edition] = []
        unread: set[int] = set()
        for item in tqdm(items, desc="Reading recipes", unit=" recipes", disable=None, delay=1):
            if isinstance(item, Skipped):
                self.report.skipped.append(item)
            elif isinstance(item, Unread):
                unread.add(item.file)
            else:
                entry = item if isinstance(item, Entry) else Entry(store.storable(item))
                entry = entry if entry.indexed else replace(entry, recipe=self._with_small_photo(entry.recipe))
                self.report.count(entry.recipe)
                new += [Edition.of(entry)] if old else []
                yield self._add(entry)
        if old:
            comparison = Comparison(list(map(Edition.of, entries_of(old))), new, unread)
            self.report.count_changes(comparison, prune)
            for before, now in comparison.successors.items():
                if new[now].origin == new[now].file == comparison.old[before].file:
                    self.origins[now] = comparison.old[before].origin  # A file that is read alone stays its folder's.
            for at, entry in enumerate(entries_of(old)):
                if at not in comparison.successors and not (prune and at in comparison.gone):
                    yield self._add(replace(entry, origin=comparison.origin_now(entry.origin)))

    def _with_small_photo(self, recipe: Recipe) -> Recipe:
        if recipe.photo is None:
            if recipe.photo_url:
                self.report.bad_photos.append(f"{recipe.title}: it is online, and --fetch-photos tries to get it")
            return recipe
        try:
            photo = load_photo(recipe.photo, PHOTO_SIDE)
        except PhotoError as error:
            self.report.bad_photos.append(f"{recipe.title}: {error}")
            return replace(recipe, photo=None)
        photo.thumbnail((PHOTO_SIDE, PHOTO_SIDE))
        photo.save(file := io.BytesIO(), "JPEG", quality=90)
        return replace(recipe, photo=file.getvalue())

    def _add(self, entry: Entry) -> Recipe:
        self.origins.append(entry.origin)
        self.files.append(entry.file)
        recipe, row, found = entry.recipe, len(self.texts), {}
        for line in recipe.ingredients:
            names = self.vocabulary.match(line)
            found.update(dict.fromkeys(map(self.vocabulary.merged, names)))
            if not names:
                self.report.unmatched[line.strip().lower()] += 1
        self.report.lines += len(recipe.ingredients)
        self.lists.append([self.columns.setdefault(name, len(self.columns)) for name in found])
        self.texts.append(store.recipe_text(recipe))
        self.words.add(recipe)
        spellings = (recipe.title, recipe.dish or recipe.title, *recipe.other_names)
        self.names += [(key, row) for key in set(map(store.name_key, set(spellings)))]
        if recipe.photo:
            self.photo_rows.append(row)
            self.photo_keys.append(store.bytes_key(recipe.photo))
        self.report.total, self.report.photos = row + 1, len(self.photo_rows)
        return recipe

    def tensors(self) -> dict[str, torch.Tensor]:
        matrix = incidence(self.lists, len(self.columns))
        names = torch.tensor(sorted(self.names))
        tensors = {
            "offsets": torch.from_numpy(matrix.indptr).int(),
            "members": torch.from_numpy(matrix.indices).int(),
            "name_keys": names[:, 0].clone(),
            "name_rows": names[:, 1].clone(),
            "photo_rows": torch.tensor(self.photo_rows, dtype=torch.int64),
            **dict(zip(bags.TENSORS, map(torch.from_numpy, self.words.bags()), strict=True)),
        }
        if any(self.origins):
            tensors["origins"] = torch.tensor(self.origins, dtype=torch.int64)
            tensors["files"] = torch.tensor(self.files, dtype=torch.int64)
        if sum(len(one) > 1 for one in self.lists) >= ENOUGH_FOR_CRF:
            tensors["couplings"], tensors["base_rates"] = fit_couplings(matrix)
            self.report.refitted_crf = True
        return tensors


def _reusing(
    keys: list[int], name: str, lenders: list[Cookbook], width: int, embed: Callable[[list[int]], torch.Tensor]
) -> dict[str, torch.Tensor]:
    """A vector for each key: a lender's where one has it, and else from `embed(positions)`."""
    vectors, new = torch.empty(len(keys), width, dtype=torch.float16), list(range(len(keys)))
    for book in lenders:
        known = {key: row for row, key in enumerate(book.tensors[f"{name}_keys"].tolist())}
        for kept in batched((at for at in new if keys[at] in known), 4096):
            vectors[kept] = book.tensors[name][[known[keys[at]] for at in kept]].half()
        new = [at for at in new if keys[at] not in known]
    if len(new) == len(keys) > 0:
        vectors = embed(new).half()
    elif new:
        vectors[new] = embed(new).half()
    return {name: vectors, f"{name}_keys": torch.tensor(keys, dtype=torch.int64)}


def _embed_texts(texts: list[str], lenders: list[Cookbook], encoder: TextEncoder) -> dict[str, torch.Tensor]:
    fitting = [book for book in lenders if book.manifest["text_key"] == encoder.source.key]
    keys = [store.text_key(text) for text in texts]
    return _reusing(
        keys, "text", fitting, encoder.source.size, lambda new: encoder([texts[at] for at in new], "recipes")
    )


def _embed_photos(
    builder: _Builder,
    path: Path,
    lenders: list[Cookbook],
    checkpoint: Checkpoint,
    runtime: Runtime,
    given: torch.Tensor | None,
) -> dict[str, torch.Tensor]:
    backbone, width, metadata = checkpoint.backbone, checkpoint.spec.feature_size, pq.read_metadata(path)

    def pixels(rows: list[int]) -> np.ndarray:
        places = [divmod(row, store.ROW_GROUP) for row in rows]
        with pq.ParquetFile(path, metadata=metadata) as file:
            groups = {group: file.read_row_group(group, ["photo"])[0] for group in {group for group, _ in places}}
        return np.stack([backbone.pixels.read(groups[group][row].as_py()) for group, row in places])

    def embed(new: list[int]) -> torch.Tensor:
        keys, rows = [f"recipe-{builder.photo_keys[at]}" for at in new], [builder.photo_rows[at] for at in new]
        if given is not None and rows[-1] < len(given):
            return given[rows]
        tower = backbone.tower(runtime)
        return cached_features(tower, keys, lambda some: pixels([rows[at] for at in some]), width, "recipe photos")

    fitting = [book for book in lenders if book.manifest["backbone_key"] == backbone.key]
    return _reusing(builder.photo_keys, "photos", fitting, width, embed)
