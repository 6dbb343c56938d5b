"""Estimated nutrition against recipes' published figures, which the estimate never sees.

python benchmarks/nutrition.py DATA_FOLDER [--split test]    # validation by default
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from dishlens.cookbook.recipe import Recipe
from dishlens.nutrition import nutrition_of

COLUMNS = {"kcal": "kcal_per_serving", "protein_g": "protein_g", "fat_g": "fat_g", "carbohydrate_g": "carbohydrate_g"}


def figures(data: Path, split: str) -> dict[str, object]:
    rows = [row for path in sorted(data.glob(f"calories/{split}-*.parquet")) for row in pq.read_table(path).to_pylist()]
    recipes = (Recipe("", row["title"], tuple(row["ingredients"]), servings=str(row["servings"])) for row in rows)
    start = time.process_time()
    pairs = [
        (row, found) for row, recipe in zip(rows, recipes, strict=True) if (found := nutrition_of(recipe).per_serving)
    ]
    result: dict[str, object] = {"recipes": len(rows), "estimated": round(len(pairs) / len(rows), 3)}
    result["recipes_a_second"] = round(len(rows) / (time.process_time() - start))
    for name, column in COLUMNS.items():
        # A published 0 has no relative error.
        errors = np.array([getattr(found, name) / row[column] - 1 for row, found in pairs if (row[column] or 0) > 0])
        result[name] = {
            "recipes": len(errors),
            "median_error": round(float(np.median(abs(errors))), 3),
            "within_a_quarter": round(float(np.mean(abs(errors) <= 0.25)), 3),
            "median_bias": round(float(np.median(errors)), 3),
        }
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["validation", "test"], default="validation")
    arguments = parser.parse_args()
    print(json.dumps(figures(arguments.data, arguments.split)))
