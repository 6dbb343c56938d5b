"""One entry of the vocabulary, and how table rows become entries."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dishlens.errors import DishLensError

_MOST_IN_100_G = {
    "kcal": 950,
    **dict.fromkeys(["protein_g", "fat_g", "carbohydrate_g", "fiber_g", "sugar_g"], 100),
    "sodium_mg": 50_000,
}
_MOST = _MOST_IN_100_G | {"grams_each": 100_000, "grams_per_cup": 1000}
_COLUMNS = ("name", "parents", "form", "staple", "aliases", *_MOST)
_FLAGS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}


@dataclass(frozen=True)
class Ingredient:
    """An ingredient at the level a cook thinks of it."""

    name: str
    parents: tuple[str, ...] = ()
    """What it is a kind of, or made from."""
    form: bool = False
    """Whether it is only a visible form of its first parent, as a boiled egg is of an egg."""
    staple: bool = False
    """Whether every kitchen has it, so that it says little about a dish."""
    aliases: tuple[str, ...] = ()
    figures: dict[str, float] = field(default_factory=dict, hash=False)
    """A user's nutrients in 100 g, and what one or a cup of it weighs, by column."""


def ingredients_from_rows(rows: Iterable[Mapping[str, Any]]) -> list[Ingredient]:
    """Read table rows. Only `name` is required; `parents` and `aliases` are lists, or text joined by `|`."""
    return [_from_row(row, f"Ingredient row {number}") for number, row in enumerate(rows, 1)]


def _from_row(row: Mapping[str, Any], where: str) -> Ingredient:
    for column in row:
        if column is None:
            raise DishLensError(f"{where} has more cells than the header. Join aliases and parents with |, not commas.")
        if column not in _COLUMNS:
            raise DishLensError(f"{where}: expected columns among {', '.join(_COLUMNS)}, found {column!r}. Rename it.")
    name = row.get("name")
    if not isinstance(name, str) or not name.strip():
        raise DishLensError(f"{where}: expected text under 'name', found {name!r}. Give every row a name.")
    return Ingredient(
        name=_tidy(name),
        parents=_items(row, "parents", where),
        form=_flag(row, "form", where),
        staple=_flag(row, "staple", where),
        aliases=_items(row, "aliases", where),
        figures=_figures(row, where),
    )


def _tidy(text: str) -> str:
    return " ".join(text.lower().split())


def _items(row: Mapping[str, Any], column: str, where: str) -> tuple[str, ...]:
    cell = row.get(column)
    if cell is None or cell == "":
        return ()
    items = cell.split("|") if isinstance(cell, str) else cell
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise DishLensError(f"{where}: expected names joined by | under {column!r}, found {cell!r}.")
    return tuple(filter(None, map(_tidy, items)))


def _figures(row: Mapping[str, Any], where: str) -> dict[str, float]:
    figures = {}
    for column, most in _MOST.items():
        if text := "" if row.get(column) is None else str(row[column]).strip():
            # "1,200" could be a thousand times either of its readings.
            if not re.fullmatch(r"\d*\.\d+|\d+(,\d\d?)?", text) or float(text.replace(",", ".")) > most:
                raise DishLensError(f"{where}: expected a plain number up to {most} under {column!r}, found {text!r}.")
            figures[column] = float(text.replace(",", "."))
    if "kcal" not in figures and not figures.keys().isdisjoint(_MOST_IN_100_G):
        raise DishLensError(f"{where} gives nutrients but no 'kcal'. Add the calories in 100 g.")
    return figures


def _flag(row: Mapping[str, Any], column: str, where: str) -> bool:
    cell = row.get(column)
    flag = _FLAGS.get("" if cell is None else str(cell).strip().lower())
    if flag is None:
        raise DishLensError(f"{where}: expected yes, no or an empty cell under {column!r}, found {cell!r}.")
    return flag
