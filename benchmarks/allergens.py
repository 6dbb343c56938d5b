"""How often `without` misses an allergen, and how often it leaves out a recipe that lacks it.

    python benchmarks/allergens.py DATA_FOLDER [--show]    # writes results/allergens.json; --show lists the errors

allergen_labels.csv has model-labelled ids of 300 recipes, drawn at random from the `epicurious` test split. They were
labelled from titles and ingredient lines, before the filter was run on them. A recipe holds a group if the usual form
of anything that it lists does, options and accompaniments included. Oats count as gluten, and gelatin as meat.
"""

import argparse
import csv
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from common import record

from dishlens.ingredients import Vocabulary
from dishlens.ingredients.mentions import Mentions

LABELS = Path(__file__).parent / "allergen_labels.csv"
GROUPS = ("peanut", "tree nuts", "dairy", "egg", "gluten", "shellfish", "meat")


def evidence(mentions: Mentions, recipe: dict[str, Any]) -> str | None:
    """The first text for which `without` leaves the recipe out."""
    title, lines = recipe["title"], recipe["ingredients"]
    other = (text for text in (title, *recipe["instructions"]) if mentions.in_text(text, title, lines))
    return next(filter(mentions, lines), None) or next(other, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--show", action="store_true", help="print each miss and over-exclusion")
    arguments = parser.parse_args()

    with LABELS.open(encoding="utf-8", newline="") as file:
        labels = {row["id"]: row["holds"].split("|") for row in csv.DictReader(file)}
    files = sorted((arguments.data / "epicurious").glob("test-*.parquet"))
    rows = pq.read_table(files, columns=["id", "title", "ingredients", "instructions"]).to_pylist()
    recipes = {row["id"]: row for row in rows}
    for group in GROUPS:
        mentions = Vocabulary.default().mentions(group)
        found = {key: evidence(mentions, recipes[key]) for key in labels}
        holding = {key for key, holds in labels.items() if group in holds}
        missed = [key for key in labels if key in holding and not found[key]]
        extra = [key for key in labels if key not in holding and found[key]]
        counts = {"holding": len(holding), "missed": len(missed), "lacking": len(labels) - len(holding)}
        record("allergens", group, counts | {"over_excluded": len(extra)})
        for key in (*missed, *extra) if arguments.show else ():
            print(f"  {key}: {found[key] or 'MISSED'}"[:200])


if __name__ == "__main__":
    main()
