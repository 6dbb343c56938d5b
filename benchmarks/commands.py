"""Each command from start to end, on a small and a large input, with both built-in models.

    python benchmarks/commands.py DATA_FOLDER [COMMAND...]

The towers are converted beforehand, and every run starts with no vectors in the cache. Keep the machine otherwise idle.
"""

import csv
import os
import subprocess
import sys
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
from common import record, seconds

from dishlens.storage import cache_folder

MODELS = ("built-in", "built-in-small")
PHOTOS, RECIPES = (12, 120), (12, 400)
PIPELINE = """
import sys, pathlib, transformers
photos = sorted(map(str, pathlib.Path(sys.argv[2]).rglob("*.webp")))
transformers.pipeline("dish-analysis", model=sys.argv[1], trust_remote_code=True)(photos, batch_size=4)
"""


def write_photos(data: Path, folder: Path, count: int) -> Path:
    """Six dishes of chinese20, a folder each."""
    rows = pq.read_table(next((data / "chinese20").glob("test-*.parquet"))).to_pylist()
    for name in sorted({row["name_zh"] for row in rows})[:6]:
        (folder / name).mkdir(parents=True)
        for number, row in enumerate(islice((row for row in rows if row["name_zh"] == name), count // 6)):
            (folder / name / f"{number}.webp").write_bytes(row["image"]["bytes"])
    return folder


def write_recipes(data: Path, path: Path, count: int) -> Path:
    columns = ["title", "ingredients", "instructions"]
    rows = pq.read_table(next((data / "epicurious").glob("test-*.parquet")), columns=columns).to_pylist()[:count]
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = ([row["title"], *("\n".join(row[name]) for name in columns[1:])] for row in rows)
        csv.writer(file).writerows([columns, *lines])
    return path


def run(*arguments: object) -> None:
    with TemporaryDirectory() as scratch:
        (cache := Path(scratch) / "cache").mkdir()
        for kept in ("openvino", "keys"):
            (cache / kept).symlink_to(cache_folder() / kept)
        settings = os.environ | {"DISHLENS_CACHE": str(cache)}
        subprocess.run(
            [sys.executable, *map(str, arguments)], cwd=scratch, env=settings, check=True, capture_output=True
        )


def main(data: Path, wanted: list[str], work: Path) -> None:
    photos = {count: write_photos(data, work / f"photos-{count}", count) for count in PHOTOS}
    recipes = {count: write_recipes(data, work / f"recipes-{count}.csv", count) for count in RECIPES}

    def times(command: str, model: str) -> dict[int, float]:
        if command == "pipeline":
            run("-m", "dishlens", "export", work / model, "--model", model)
            return {n: seconds(partial(run, "-c", PIPELINE, work / model, path)) for n, path in photos.items()}
        options = ["--model", model, *(["--output", "out"] if command in ("train", "index") else [])]
        inputs = recipes if command == "index" else photos
        return {n: seconds(partial(run, "-m", "dishlens", command, path, *options)) for n, path in inputs.items()}

    for command in wanted or ("predict", "audit", "train", "index", "pipeline"):
        record("commands", command, {model: times(command, model) for model in MODELS})


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), sys.argv[2:], Path(folder))
