"""Measure both papers' comparisons, and write benchmarks/results/papers.json and docs/plots/.

    python -m benchmarks.papers DATA_FOLDER [--own-rows]

DATA_FOLDER holds recipes5k, epicurious and recipe-archive. Every finished run is kept in benchmarks/work/papers, so
the command goes on from where it stopped. Delete that folder after changing the code or the data. `--own-rows` measures
only the rows of dishlens's own heads and search, whose runs are in its dishlens/, and keeps the others.
"""

import argparse
import gc
import json
import os
import platform
from pathlib import Path

from dishlens import quiet

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "benchmarks" / "results" / "papers.json"
SETS = ("recipes5k", "epicurious", "recipe-archive")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--own-rows", action="store_true")
    data = (options := parser.parse_args()).data
    if missing := [name for name in SETS if not (data / name).is_dir()]:
        parser.error(f"expected {data} to hold {', '.join(SETS)}; it lacks {', '.join(missing)}")
    quiet.set_up()
    from . import context, plots, recognition, thesis, unseen
    from .bench import SEEDS, Bench

    bench = Bench(data, ROOT / "benchmarks" / "work" / "papers")
    task = recognition.Recognition(bench)
    gc.freeze()  # Accelerate collects garbage after each run, and would walk through all of the data each time.
    tables = {"recognition": recognition, "crf": context, "unseen": unseen}
    if options.own_rows:
        results = json.loads(RESULTS.read_bytes())
        for name, part in tables.items():
            others = [row for row in results[name]["rows"] if row["method"] != "dishlens"]
            results[name]["rows"] = others + part.own_rows(task)
    else:
        results = {"machine": f"{os.cpu_count()} {platform.machine()} CPU cores", "seeds": SEEDS}
        results |= {name: part.run(task) for name, part in tables.items()} | {"thesis": thesis.run(bench)}
    results = json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 5))
    RESULTS.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    plots.draw(results, ROOT / "docs" / "plots")


if __name__ == "__main__":
    main()
