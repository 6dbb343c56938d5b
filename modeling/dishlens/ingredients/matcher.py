"""Reading a recipe line: which of the phrases found in it are what the line asks for."""

import re
from collections.abc import Callable, Mapping

from dishlens.ingredients.index import PhraseIndex, Span
from dishlens.ingredients.phrases import (
    BREAKS,
    DISQUALIFIERS,
    FREE_OTHERWISE,
    JOINERS,
    LEFTOVERS,
    NEGATIONS,
    NOT_INGREDIENTS,
    NOTE_CLOSERS,
    NOTE_OPENERS,
    REMARK_STARTS,
    TOOL_HEADINGS,
    UTENSILS,
    VAGUE,
    WEAK_HEADS,
)
from dishlens.ingredients.translation import Translator
from dishlens.ingredients.words import Phrase, is_unspaced, words

NOTHING = "-"
"""The index's value for a phrase that is known not to be an ingredient. No name can equal it."""

_UTENSIL_STARTS = frozenset(utensil[0] for utensil in UTENSILS)
_MARKDOWN_HEADING = re.compile(r"\s*#+\s+\D").match
_LONGEST_LIST = 8
_LONGEST_GAP = 2  # Unknown words allowed inside one description: "whole-milk Greek-style yogurt".


class Matcher:
    """Turns lines into names, given every spelling and a way to list a name's descendants."""

    def __init__(self, spellings: Mapping[Phrase, str], family: Callable[[str], frozenset[str]]) -> None:
        self._spellings = spellings
        self.family = family
        self.index = PhraseIndex({**dict.fromkeys(NOT_INGREDIENTS, NOTHING), **spellings})
        self.translator = Translator(self.index)

    def match(self, line: str) -> tuple[str, ...]:
        """The names that a line asks for, in order."""
        tokens = self.translator.english(words(line))
        if not tokens or ("#" in line and _MARKDOWN_HEADING(line)):
            return ()
        if ":" in tokens or tokens[0] == "for":
            tokens = _without_heading(tokens, line)
        if "(" not in tokens:
            return self._read(tokens)
        outside, inside = _split_brackets(tokens)
        # "1 can (14 oz tomatoes)" names its ingredient only in the brackets; "烤箱（烤鸡用）" names none.
        return self._read(outside) or (() if _names_utensil(outside) else self._read(inside))

    def could_be_new(self, line: str) -> bool:
        """Whether a line may be an ingredient that has no name yet, and not a tool, a remark or a vague word."""
        tokens = words(line)
        if not tokens or self.match(line) or _MARKDOWN_HEADING(line):
            return False
        if tokens[0] in REMARK_STARTS or tuple(tokens) in TOOL_HEADINGS:
            return False
        is_preparation = tokens[-1].endswith("ed") and not tokens[-1].endswith("eed")
        is_ruled_out = any(name == NOTHING for _, _, name in self.index.longest(tokens))
        return not (is_preparation or is_ruled_out or VAGUE.issuperset(tokens) or _names_utensil(tokens))

    def _read(self, tokens: list[str]) -> tuple[str, ...]:
        spans = self.index.longest(tokens)
        if len(spans) == 1:
            return (spans[0][2],) if _is_wanted(tokens, spans[0]) else ()
        kept: list[Span] = []
        seen = 0
        in_note = False
        for span in self._heads(tokens, spans):
            gap, seen = tokens[seen : span[0]], span[1]
            if kept:
                in_note = _is_in_note(gap, in_note)
                if in_note or self._is_part(tokens, span, gap, kept[0][2]):
                    continue
            kept.append(span)
        if len(kept) == 2 and self._is_inverted(tokens, *kept):
            kept.pop()
        if len(kept) > 1 and "or" in tokens:
            self._share_words(tokens, kept)
        return tuple(dict.fromkeys([name for _, _, name in kept]))

    def _heads(self, tokens: list[str], spans: list[Span]) -> list[Span]:
        """Reduce each description to one name: "walnut bread" is bread, but "cheddar cheese" is cheddar.

        Chinese lists names without marks ("葱姜蒜"), so there a run loses only the broader of two related names.
        """
        heads: list[Span] = []
        for span in spans:
            start, end, name = span
            unspaced = is_unspaced(tokens[start])
            gap = tokens[heads[-1][1] : start] if heads else None
            if gap is not None and len(gap) <= (0 if unspaced else _LONGEST_GAP) and BREAKS.isdisjoint(gap):
                first, last, before = heads[-1]
                if name == NOTHING or not NEGATIONS.isdisjoint(gap):
                    continue
                if before in self.family(name) or _is_weak(tokens, span):
                    span = heads.pop()[0], last if gap else end, before
                elif not unspaced or name in self.family(before):
                    heads.pop()
                    span = start if gap else first, end, name
            if _is_wanted(tokens, span):
                heads.append(span)
        return heads

    def _is_part(self, tokens: list[str], span: Span, gap: list[str], main: str) -> bool:
        """Whether a later name only says how to prepare the main one: "1 chicken, meat shredded"."""
        _, end, name = span
        if end < len(tokens) and tokens[end] in LEFTOVERS and "or" not in gap:
            return True
        is_described = end < len(tokens) and tokens[end] not in JOINERS
        return is_described and "or" not in gap and (_is_weak(tokens, span) or main in self.family(name))

    def _is_inverted(self, tokens: list[str], main: Span, later: Span) -> bool:
        """Whether two names are one spelling, with the amount in the middle: "garlic, 2 cloves"."""
        if not _is_weak(tokens, later) or not {"and", "or"}.isdisjoint(tokens[main[1] : later[0]]):
            return False
        return self._spellings.get((*tokens[main[0] : main[1]], tokens[later[0]])) == main[2]

    def _share_words(self, tokens: list[str], spans: list[Span]) -> None:
        """Complete alternatives that share a word: "chicken or beef stock", "chicken stock or broth"."""
        for at in range(1, len(spans)):
            start, end, _ = spans[at]
            first, last, before = spans[at - 1]
            if "or" not in tokens[last:start]:
                continue
            if self._spellings.get((*tokens[first : last - 1], *tokens[start:end])) == before:
                spans[at] = (start, end, before)
            for earlier in range(at - 1, max(at - _LONGEST_LIST, -1), -1):
                first, last, _ = spans[earlier]
                endings = (tokens[cut:end] for cut in range(max(start + 1, end - 2), end))
                names = (self._spellings.get((*tokens[first:last], *ending)) for ending in endings)
                name = next(filter(None, names), None)
                if name is None or tokens[last] not in JOINERS:
                    break
                spans[earlier] = (first, last, name)


def _without_heading(tokens: list[str], line: str) -> list[str]:
    """Drop "For the sauce:", and the whole of a line that is a heading or lists equipment."""
    if ":" not in tokens:
        return tokens[tokens.index(",") :] if "," in tokens else []
    colon = tokens.index(":")
    if tuple(tokens[:colon]) in TOOL_HEADINGS or (line.rstrip().endswith((":", "：")) and not line[0].isdigit()):
        return []
    return tokens[colon + 1 :] if tokens[0] == "for" else tokens


def _split_brackets(tokens: list[str]) -> tuple[list[str], list[str]]:
    outside: list[str] = []
    inside: list[str] = []
    depth = 0
    for token in tokens:
        if token == "(":
            depth += 1
        elif token == ")" and depth:
            depth -= 1
            inside.append(";")
        else:
            (inside if depth else outside).append(token)
    return outside, inside


def is_utensil(tokens: list[str], at: int) -> bool:
    return (tokens[at],) in UTENSILS or tuple(tokens[at : at + 2]) in UTENSILS


def _names_utensil(tokens: list[str]) -> bool:
    return any(is_utensil(tokens, at) for at in range(len(tokens)))


def _is_weak(tokens: list[str], span: Span) -> bool:
    return span[1] - span[0] == 1 and tokens[span[0]] in WEAK_HEADS


def _is_wanted(tokens: list[str], span: Span) -> bool:
    """False for "sugar-free", "no salt" and "pastry bag"."""
    start, end, name = span
    if name == NOTHING or (start and tokens[start - 1] in NEGATIONS):
        return False
    if end == len(tokens):
        return True
    return not is_disqualifier(tokens, end) and not (tokens[end] in _UTENSIL_STARTS and is_utensil(tokens, end))


def is_disqualifier(tokens: list[str], at: int) -> bool:
    """True of the "free" in "egg-free", but not of that in "eggs free range"."""
    return tokens[at] in DISQUALIFIERS and tuple(tokens[at : at + 2]) not in FREE_OTHERWISE


def _is_in_note(gap: list[str], in_note: bool) -> bool:
    """Whether the words between two names leave the second in a remark on the first."""
    if gap[:2] in (["or", "to"], ["or", "about"]):  # The digits are gone from "or 2 to 3 shallots".
        gap = gap[2:]
    for token in gap:
        if token in NOTE_OPENERS or token in NEGATIONS:
            in_note = True
        elif token in NOTE_CLOSERS:
            in_note = False
    return in_note
