"""Allergen groups and diets, and what usually holds an allergen, from `assets/allergens.toml`."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dishlens.ingredients.words import Phrase, phrase

_FILE = Path(__file__).parent.parent / "assets" / "allergens.toml"


@dataclass(frozen=True)
class Group:
    """What a filter term stands for: one or more ingredients, each with its family."""

    name: str
    ingredients: tuple[str, ...]
    meaning: str
    """The group in words, as a user is told it."""
    names: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = ()
    """Children of its ingredients that do not belong: the peanut is no tree nut."""
    diet: bool = False
    """Whether its name stands for the lack of the ingredients, as "vegan" does."""


@cache
def groups() -> dict[Phrase, Group]:
    """The groups under each of their names."""
    found = [
        Group(
            name,
            _items(row["ingredients"]),
            row["meaning"],
            names=_items(row.get("names", "")),
            exceptions=_items(row.get("except", "")),
            diet=row.get("diet", False),
        )
        for name, row in _tables()["groups"].items()
    ]
    return {phrase(text): group for group in found for text in (group.name, *group.names)}


@cache
def usually_in() -> dict[str, tuple[str, ...]]:
    """For an ingredient, the names and other phrases of what often holds it."""
    found: dict[str, tuple[str, ...]] = {}
    for names, holders in _tables()["usually_in"].items():
        for name in _items(names):
            found[name] = found.get(name, ()) + _items(holders)
    return found


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(_FILE.read_text(encoding="utf-8"))


def _items(text: str) -> tuple[str, ...]:
    return tuple(item for part in text.split("|") if (item := part.strip()))
