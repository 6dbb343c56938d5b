"""Words that say what a food lacks: "gluten-free pasta", "vegan butter", "pâtes sans gluten"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from dishlens.ingredients.groups import groups
from dishlens.ingredients.index import PhraseIndex
from dishlens.ingredients.matcher import is_disqualifier
from dishlens.ingredients.phrases import BREAKS, NEGATIONS
from dishlens.ingredients.words import Phrase, word_set

_REACH = 3  # Words between a qualifier and its food: "gluten-free quick-cooking rolled oats".
_ENDS_REACH = BREAKS | word_set("( ) fed the use add")
_LACKING = {"nondairi": "milk", "meatless": "meat", "eggless": "egg", "gf": "gluten"}
_SHARED_FREE = re.compile(
    r"\b(\w{1,20}-|gluten|dairy)(?:,| and| or| &|, and) (?=(?:\w{1,20}-,? ){0,5}(?:and |or )?\w{1,20}[- ]free\b)", re.I
)


@dataclass(frozen=True)
class Qualifier:
    """Its place among a line's words, and the ingredients that it rules out."""

    start: int
    end: int
    lacks: frozenset[str]


def spelled_out(line: str) -> str:
    """Write "gluten- and dairy-free" as "gluten-free dairy-free"."""
    return _SHARED_FREE.sub(r"\1 free ", line) if "free" in line.lower() else line


def qualifiers(tokens: list[str], index: PhraseIndex) -> Iterator[Qualifier]:
    """The qualifiers among the words of a line."""
    if _triggers().isdisjoint(tokens):
        return
    for start, end, name in index.longest(tokens):
        lacks = _lacked(tuple(tokens[start:end]), name)
        if end < len(tokens) and tokens[end] == "free" and is_disqualifier(tokens, end):
            if not _is_negated(tokens, start):
                yield Qualifier(start, end + 1, lacks)
        elif start and tokens[start - 1] in ("without", "non") and tokens[max(start - 2, 0)] != "or":
            yield Qualifier(start - 1, end, lacks)
    for at, word in enumerate(tokens):
        if word in _LACKING:
            yield Qualifier(at, at + 1, _lacked((_LACKING[word],), _LACKING[word]))
        for end in (at + 1, at + 2):
            group = groups().get(tuple(tokens[at:end]))
            if group and group.diet and end <= len(tokens) and not _is_negated(tokens, at):
                yield Qualifier(at, end, frozenset(group.ingredients))


def ruled_out(tokens: list[str], found: list[Qualifier], start: int, end: int) -> set[str]:
    """What the food between `start` and `end` is said to lack."""
    lacks: set[str] = set()
    inside = {at for qualifier in found for at in range(qualifier.start, qualifier.end)}
    for qualifier in found:
        if qualifier.start and tokens[qualifier.start - 1] == "or":  # "Regular or gluten-free buns"
            continue
        if start <= qualifier.start and qualifier.end <= end:
            applies = True
        elif qualifier.end <= start:
            between = [tokens[at] for at in range(qualifier.end, min(start, qualifier.end + 20)) if at not in inside]
            is_without = tokens[qualifier.start] == "without"
            applies = not is_without and len(between) <= _REACH and _ENDS_REACH.isdisjoint(between)
        else:  # "Pasta (gluten-free)", but not "pasta (gluten-free if needed)".
            is_last = tokens[qualifier.end : qualifier.end + 2] in ([], [")"])
            applies = is_last and qualifier.start >= end and tokens[end : qualifier.start] in ([], [","], ["("])
        if applies:
            lacks |= qualifier.lacks
    return lacks


@cache
def _triggers() -> frozenset[str]:
    """Every qualifier holds one of these words."""
    return frozenset(
        ["free", "without", "non", *_LACKING, *(name[0] for name, group in groups().items() if group.diet)]
    )


def _lacked(spelling: Phrase, name: str) -> frozenset[str]:
    if spelling == ("lactose",):  # Lactose-free milk is still milk.
        return frozenset()
    group = groups().get(spelling)
    return frozenset(group.ingredients if group and not group.exceptions else [name])


def _is_negated(tokens: list[str], at: int) -> bool:
    return at > 0 and tokens[at - 1] in NEGATIONS
