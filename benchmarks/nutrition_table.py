"""Fills the USDA columns of assets/nutrition.csv from each row's `ndb_no`.

python benchmarks/nutrition_table.py USDA_FOLDER    # holds Standard Reference 28 as foods.csv and portions.csv
"""

import argparse
import csv
import re
from collections import defaultdict
from pathlib import Path

from dishlens.nutrition import NUTRIENTS
from dishlens.nutrition.table import FILE

CHOSEN = ("ingredient", "when", "ndb_no", "role", "estimated")
CUPS = {"cup": 1, "tbsp": 16, "tablespoon": 16, "tsp": 48, "teaspoon": 48, "fl": 8}
SIZES = ("small", "medium", "large")
NAMED = "slice stick stalk head bulb bunch sprig leaf sheet strip link fillet ear clove cube square bar package".split()  # noqa: SIM905
NOT_ONE = re.compile(
    r"(oz|lb|serving|nlea|cubic|quart|pint|package|can|container|jar|bottle|box|bag|packet|envelope|unit|dash|portion|"
    r"recipe|roast|bunch|slice|wedge|pat|stick|cup|tbsp|tsp|tablespoon|teaspoon|fl|ml|liter|drink|scoop|ring|strip|grams?)\b"
)
# A usual portion is one of the food, if it weighs within these grams, or else the last figure. These are model-chosen.
PORTIONS = {
    "Fruits": (40, 300, 140), "Vegetables": (40, 220, 85), "Spices": (0, 0, 2), "Fats": (0, 0, 14), "Nut": (0, 0, 28),
    "Snacks": (15, 60, 28), "Sweets": (15, 60, 30), "Baked": (20, 110, 30), "Breakfast": (0, 0, 40),
    "Cereal": (0, 0, 50), "Legumes": (0, 0, 50), "Beverages": (0, 0, 240), "Sausages": (40, 120, 55),
    "Dairy": (40, 80, 30), "Soups,": (0, 0, 15),
}  # fmt: skip
PORTIONS_BY_NAME = {
    r"juice\b(?! pack)|nectar\b|^milk, (?!canned|dry)|soymilk|coconut water|water, tap|brewed|club soda": 240,
    r"^yogurt|cottage|tofu|tempeh|mature seeds, cooked": 150,
    r"^(?!nuts|seeds|spices|snacks).*\bdried|^raisins|^dates|^tamarinds": 40,
}
SEASONING_G = 10


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def portions(measures: list[dict[str, str]]) -> dict[str, float]:
    """Grams by unit. Of several measures in one unit, a medium or chopped one is taken, or else the first."""
    found: dict[str, float] = {}
    for row in sorted(
        measures, key=lambda row: not re.search("medium|chopped|regular|unsifted|^cup packed", row["measure"])
    ):
        measure, grams = row["measure"].lower(), float(row["grams"]) / (float(row["amount"]) or 1)
        word = re.split(r"[ ,(]", measure)[0]
        unit = {"leaves": "leaf"}.get(word, word.removesuffix("s"))
        if unit in CUPS and not re.search("whipped|in shell|with pits|with hulls", measure):
            found.setdefault("cup", grams * CUPS[unit])
        elif unit in NAMED:
            found.setdefault(unit, grams)
        if not NOT_ONE.match(unit):
            found.setdefault("each", grams)
            if size := next((size for size in SIZES if re.match(rf"(\w+,? )?(?<!extra ){size}", measure)), None):
                found.setdefault(size, grams)
    return found


def serving(row: dict[str, str], food: dict[str, str], grams: dict[str, float]) -> float:
    lightest, heaviest, usual = PORTIONS.get(food["group"].split()[0], (0, 0, 110))
    for pattern, weight in PORTIONS_BY_NAME.items():
        if re.search(pattern, food["description"], re.IGNORECASE):
            return min(weight, SEASONING_G) if row["role"] == "seasoning" and weight < 240 else weight
    own = re.search(r"each=([\d.]+)", row["estimated"])
    one = float(own[1]) if own else grams.get("each", grams.get("slice", -1))
    if lightest <= one <= heaviest:
        return one
    return min(usual, SEASONING_G) if row["role"] == "seasoning" else usual


def filled(usda: Path) -> list[dict[str, str]]:
    foods = {row["ndb_no"]: row for row in read(usda / "foods.csv")}
    measures = defaultdict(list)
    for row in read(usda / "portions.csv"):
        measures[row["ndb_no"]].append(row)
    table = []
    for row in read(FILE):
        food = foods[row["ndb_no"]] if row["ndb_no"] else {}
        grams = portions(measures[row["ndb_no"]])
        grams |= {"serving": serving(row, food, grams)} if food else {}
        table.append(
            {name: row[name] for name in CHOSEN}
            | {"usda_food": food.get("description", "")}
            | {name: food.get(name, "") for name in NUTRIENTS}
            | {"refuse_pct": food["refuse_pct"] if row["role"] == "whole" else ""}
            | {"usda_portions": "|".join(f"{unit}={round(weight, 2):g}" for unit, weight in grams.items())}
        )
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("usda", type=Path)
    table = filled(parser.parse_args().usda)
    with FILE.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)
