"""A tower's outputs, computed once and kept on disk. This is also what lets a long job resume."""

import logging
import sqlite3
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from tqdm import tqdm

from ..errors import DishLensError
from ..storage import cache_folder
from .tower import Tower

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def read_ahead(function: Callable[[T], R], items: Iterable[T], workers: int = 2) -> Iterator[R]:
    """`map` in threads, in order, and never more than a few results ahead of the reader."""
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def cached_features(
    tower: Tower, keys: Sequence[str], inputs: Callable[[list[int]], np.ndarray], width: int, what: str
) -> torch.Tensor:
    """One half-precision row for each key. `inputs(positions)` makes the tower's input for those not yet kept."""
    path = _path(tower)
    path.parent.mkdir(exist_ok=True)
    try:
        try:
            return _features(path, tower, keys, inputs, width, what)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
            log.warning("The cache %s was damaged, and is being made again.", path)
            path.unlink(missing_ok=True)
            return _features(path, tower, keys, inputs, width, what)
    except sqlite3.Error as error:
        raise DishLensError(
            f"cannot use the cache {path} ({error}). Free some space, delete it, or move it with DISHLENS_CACHE."
        ) from error


def _path(tower: Tower) -> Path:
    return cache_folder() / "features" / f"{tower.output_key}.sqlite"


def _features(
    path: Path, tower: Tower, keys: Sequence[str], inputs: Callable[[list[int]], np.ndarray], width: int, what: str
) -> torch.Tensor:
    rows = np.empty((len(keys), width), np.float16)
    missing: dict[str, list[int]] = {}
    with closing(sqlite3.connect(path, timeout=120)) as db:
        db.execute("pragma synchronous = off")  # Each row carries its own checksum.
        db.execute("create table if not exists features (key text primary key, crc integer, data blob)")
        for position, key in enumerate(keys):
            found = db.execute("select crc, data from features where key = ?", (key,)).fetchone()
            if found and len(found[1]) == 2 * width and zlib.crc32(found[1]) == found[0]:
                rows[position] = np.frombuffer(found[1], np.float16)
            else:
                missing.setdefault(key, []).append(position)
        if not missing:
            return torch.from_numpy(rows)
        tower.load()
        if _path(tower) != path:  # It fell back to PyTorch, whose vectors are kept apart from the 8-bit ones.
            return cached_features(tower, keys, inputs, width, what)
        batches = list(batched(missing, 4 * tower.batch_size))
        arrays = read_ahead(lambda batch: inputs([missing[key][0] for key in batch]), batches, tower.readers)
        with tqdm(total=len(missing), desc=f"Embedding {what}", disable=None, delay=1) as bar:
            for batch, array in zip(batches, arrays, strict=True):
                outputs = tower(array).half().numpy()
                with db:
                    for key, row in zip(batch, outputs, strict=True):
                        rows[missing[key]] = row
                        db.execute("replace into features values (?, ?, ?)", (key, zlib.crc32(row), row.tobytes()))
                bar.update(len(batch))
    return torch.from_numpy(rows)
