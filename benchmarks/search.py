"""How fast a cookbook is indexed and searched, at the paper's scale or larger.

    python benchmarks/search.py DATA_FOLDER

DATA_FOLDER holds the sets in SETS, whose photos are left out. The figures go to results/search.json. The first run
also embeds every title, and so takes far longer. Linux only, for the measure of memory.
"""

import argparse
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from common import RESULTS, hardware, seconds

from dishlens import DishLens, index, quiet
from dishlens.cookbook import store
from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.build import build_index
from dishlens.cookbook.entries import Entry
from dishlens.cookbook.filters import Filters
from dishlens.cookbook.readers import read_recipes
from dishlens.cookbook.recipe import Recipe
from dishlens.model.answer import Prediction
from dishlens.runtime.checkpoint import Checkpoint
from dishlens.runtime.text import TextEncoder
from dishlens.runtime.tower import Runtime
from dishlens.storage import cache_folder

SETS = ("epicurious", "howtocook-zh", "public-domain-recipes", "wikibooks")
PHOTOS = 20


def apart(work: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
    """In a new process, so that memory and first uses are its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def megabytes(kind: str) -> float:
    """This process's resident memory (VmRSS), or the most that it has had (VmHWM). Mapped files count."""
    return int(re.findall(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def copies(book: Cookbook, count: int) -> Iterator[Entry]:
    """Each copy gives a title the text of another recipe, so that few of the results are near copies."""
    titles = [(recipe.title, recipe.other_names) for recipe in book]
    for copy in range(count):
        for row, recipe in enumerate(book):
            title, names = titles[row - copy]
            yield Entry(replace(recipe, id=f"{copy}-{row}", title=title, other_names=names))


def measure_build(source: Path, count: int, output: Path) -> dict[str, float]:
    """All of indexing but the text tower: the vectors come from `source`."""
    book, checkpoint = Cookbook(source), Checkpoint.load()
    _ = checkpoint.backbone.key  # Reads all the weights, which would be the peak at either size.
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = megabytes("VmRSS")
    took = seconds(lambda: build_index(copies(book, count), output, checkpoint, Runtime(), reuse=[book]))
    return {
        "build_s": took,
        "build_extra_mb": megabytes("VmHWM") - before,
        "disk_mb": sum(path.stat().st_size for path in output.iterdir()) / 1e6,
    }


def measure_search(folder: Path, data: Path) -> dict[str, float]:
    """Passes and searches take turns, as they do in use, so that neither finds its weights in the CPU's cache."""
    with pq.ParquetFile(next((data / "epicurious").glob("validation-*"))) as file:
        photos = next(file.iter_batches(PHOTOS, columns=["image"]))[0].to_pylist()
    starter = DishLens.from_pretrained()
    pixels = [np.stack([starter.checkpoint.backbone.pixels.read(photo["bytes"])]) for photo in photos]
    queries = [Prediction.of(starter.heads, starter.tower(one)[0]) for one in pixels]

    before, start = megabytes("VmRSS"), time.perf_counter()
    lens = DishLens(starter.checkpoint, Cookbook(folder), Runtime())
    lens.search.best(queries[0], 10, "default", Filters())
    opening = time.perf_counter() - start
    passes, searches = [], []
    for one, query in zip(pixels * 2, queries * 2, strict=True):
        passes.append(seconds(partial(lens.tower, one)))
        searches.append(seconds(partial(lens.search.best, query, 10, "default", Filters())))
    memory = megabytes("VmRSS") - before
    without = [seconds(partial(lens.search.best, one, 10, "default", Filters(without=["peanut"]))) for one in queries]
    return {
        "recipes": len(lens.cookbook),
        "open_and_first_search_s": opening,
        "backbone_ms": 1000 * median(passes),
        "search_ms": 1000 * median(searches),
        "search_in_backbone_passes": median(searches) / median(passes),
        "search_extra_mb": memory,
        "first_without_peanut_ms": 1000 * without[0],
        "later_without_peanut_ms": 1000 * median(without[1:]),
    }


def measure_indexing(source: Path, scratch: Path) -> dict[str, float]:
    """From a parquet file to a finished index, with the loading of the tower, and with an empty feature cache."""
    kept = [path for path in cache_folder().iterdir() if path.is_dir() and path.name != "features"]
    os.environ["DISHLENS_CACHE"] = str(scratch / "cache")
    for path in kept:
        (cache_folder() / path.name).symlink_to(path)
    took = seconds(lambda: index(source, scratch / "sample"))

    texts = [store.recipe_text(recipe) for recipe in Cookbook(scratch / "sample")]
    text = Checkpoint.load().text
    assert text is not None
    plain, fast = (TextEncoder(text, Runtime("cpu", fast)) for fast in (False, True))
    tokens = plain.tokenize(texts[: max(16, len(texts) // 10)])
    for encoder in (plain, fast):
        encoder.tower(tokens[:2])
    plain_rate, fast_rate = (len(tokens) / seconds(partial(encoder.tower, tokens)) for encoder in (plain, fast))
    return {
        "recipes": len(texts),
        "recipes_per_s": len(texts) / took,
        "tower_sample": len(tokens),
        "plain_tower_titles_per_s": plain_rate,
        "fast_tower_titles_per_s": fast_rate,
        "times_as_fast": len(texts) / took / plain_rate,
    }


def spread(recipes: Iterable[Recipe], count: int) -> list[Recipe]:
    recipes = list(recipes)
    return recipes[:: max(1, len(recipes) // count)][:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--recipes", type=int, default=100_000, help="use at most this many")
    parser.add_argument("--copies", type=int, nargs="+", default=[8], help="of them, in each cookbook")
    parser.add_argument("--sample", type=int, default=300, help="how many go through the text tower")
    parser.add_argument("--output", type=Path, default=RESULTS / "search.json")
    options = parser.parse_args()
    quiet.set_up()  # The measuring processes inherit the settings of `dishlens predict`.

    found = read_recipes([str(options.data / name) for name in SETS], columns={"image": ""})
    recipes = spread((item for item in found if isinstance(item, Recipe)), options.recipes)
    results: dict[str, Any] = {"sizes": []}
    with TemporaryDirectory() as name:
        scratch, checkpoint = Path(name), Checkpoint.load()
        build_index(recipes, scratch / "base", checkpoint, Runtime())
        assert checkpoint.text is not None
        TextEncoder(checkpoint.text, Runtime()).tower.load()  # Converts it, if no earlier run has.
        # Distinct titles, so that the feature cache spares the tower none of them.
        sample = spread({store.recipe_text(recipe).lower(): recipe for recipe in recipes}.values(), options.sample)
        pq.write_table(store.to_table(sample).drop_columns("photo"), scratch / "sample.parquet")
        results["indexing"] = apart(measure_indexing, scratch / "sample.parquet", scratch)
        for count in options.copies:
            built = apart(measure_build, scratch / "base", count, scratch / "copies")
            results["sizes"].append(apart(measure_search, scratch / "copies", options.data) | built)
            shutil.rmtree(scratch / "copies")

    rounded = json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 3))
    text = json.dumps({"machine": hardware(), **rounded}, indent=1)
    options.output.write_text(text + "\n", encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
