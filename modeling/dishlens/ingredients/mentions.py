"""The generous test behind "without X": does a text name X, or what usually holds it, anywhere?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from dishlens.ingredients.index import PhraseIndex, Span
from dishlens.ingredients.matcher import NOTHING, Matcher, is_disqualifier, is_utensil
from dishlens.ingredients.phrases import (
    CUTS,
    DISHES,
    HAVE_CUTS,
    LOOK_ALIKES,
    NOT_USED,
    OFTEN_BOUGHT,
    SERVING_WORDS,
    VAGUE_IN_STEPS,
)
from dishlens.ingredients.qualifiers import qualifiers, ruled_out, spelled_out
from dishlens.ingredients.words import Phrase, is_unspaced, phrase, words

Key = TypeVar("Key")
Sources = dict[Key, set[str]]
"""Which of a term's ingredients each name or spelling holds. For "vegan", mayonnaise holds egg."""

_ALSO_UNITS = (["rib"], ["clove"])  # Of celery and garlic. The matcher tells which is meant.
_AMOUNT = re.compile(r"\s*[\d¼½¾]+(?![\d.):-])").match  # A stray ingredient line, and no numbered step.
_SENTENCE_END = re.compile(r"\.(?<=\w{3}\.)(?=\s)|[-–](?<=\s.)(?=\s)|\n")


class Mentions:
    """Call it with an ingredient line. `in_text` is for a recipe's title, steps and notes.

    `certain` are the spellings of the term's family, and `likely` those of what usually holds it. A `literal` phrase
    counts inside longer names too.
    """

    def __init__(
        self,
        matcher: Matcher,
        certain: Sources[Phrase] | None = None,
        likely: Sources[Phrase] | None = None,
        literal: Phrase = (),
    ) -> None:
        self._matcher, self._certain, self._literal = matcher, certain or {}, literal
        self._sources = {
            spelling: self._certain.get(spelling, set()) | (likely or {}).get(spelling, set())
            for spelling in (*self._certain, *(likely or ()))
        }
        self._spellings = {*self._sources, *([literal] if literal else [])}
        self._index = PhraseIndex(dict.fromkeys(self._spellings, ""))
        self._have_cuts = frozenset().union(*map(matcher.family, HAVE_CUTS))

    def __call__(self, line: str) -> bool:
        tokens = self._english(line)
        if any(tokens[start:end] not in _ALSO_UNITS or self._asks_for_it(line) for start, end in self._found(tokens)):
            return True
        # Brackets and shared words can split a spelling: "soy (or fish) sauce", "oyster or fish sauce".
        is_split = "or" in tokens or "(" in tokens
        return is_split and self._asks_for_it(line) and not any(qualifiers(tokens, self._matcher.index))

    def in_text(self, text: str, title: str, ingredients: Sequence[str]) -> bool:
        """Whether the text adds the thing to a recipe whose ingredient lines do not name it.

        "The flour" may be the rice flour that is listed, and "the cake" is what the recipe makes.
        """
        tokens, has_amount = self._english(text), bool(_AMOUNT(text))
        made: set[Phrase] | None = None
        for start, end in self._found(tokens):
            spelling, before = tuple(tokens[start:end]), tuple(tokens[max(start - 2, 0) : start])
            if before in NOT_USED or (before[-1:] in NOT_USED and before[0] != "or"):
                continue
            if spelling == self._literal:
                return True
            is_added = has_amount or (not SERVING_WORDS.isdisjoint(before[-1:]) and spelling != ("nut",))
            if not is_added and " ".join(spelling) in VAGUE_IN_STEPS:
                continue
            if made is None:
                made = self._dishes(title)
            if spelling not in made and (is_added or not self._refers_to(spelling, ingredients)):
                return True
        return False

    def sifting_words(self, frequency: Counter[str]) -> tuple[set[str], set[str]]:
        """Words, and parts of words, of which a line that passes must hold one. Rare ones sift out the most lines."""

        def rarest(spelling: Phrase) -> str:
            return min((word for word in spelling if word[0].isalpha()), key=lambda word: (frequency[word], -len(word)))

        by_word: dict[str, list[Phrase]] = {}
        for spelling in self._spellings:
            shortest = min((spelling[start:end] for start, end, _ in self._index.every(list(spelling))), key=len)
            by_word.setdefault(rarest(shortest), []).append(spelling)
        needed, fragments = set(by_word), set()
        for language, foreign in self._matcher.translator.sources(by_word) if self._sources else ():
            whole, parts = language.forms(rarest(foreign))
            needed.update(whole)
            fragments.update(parts)
        return needed, fragments

    def _english(self, text: str) -> list[str]:
        tokens = words(_SENTENCE_END.sub(" ; ", spelled_out(text)))
        if not self._sources:
            return tokens
        return self._matcher.translator.english(tokens, stray=True)

    def _found(self, tokens: list[str]) -> Iterator[tuple[int, int]]:
        """Where the term's spellings start and end, but for those that mean something else here."""
        spans = list(self._index.every(tokens))
        if not spans:
            return
        covering = {at: span for span in self._matcher.index.longest(tokens) for at in range(span[0], span[1])}
        said = list(qualifiers(tokens, self._matcher.index))
        for start, end, _ in spans:
            if any(one.start <= start and end <= one.end and tokens[one.start] != "without" for one in said):
                continue
            if end < len(tokens) and tokens[end] == "free" and is_disqualifier(tokens, end):
                continue
            spelling = tuple(tokens[start:end])
            if spelling == self._literal:
                yield start, end
            elif not self._is_something_else(tokens, start, end, covering):
                lacks = ruled_out(tokens, said, start, covering.get(end - 1, (0, end))[1])
                is_lacked = any(one.start < start and end <= one.end for one in said)
                if not is_lacked and not self._sources[spelling] <= lacks:
                    yield start, end

    def _is_something_else(self, tokens: list[str], start: int, end: int, covering: dict[int, Span]) -> bool:
        """True of "coconut milk" and "butter bean" for dairy, "cake pan" for gluten, and "crab meat" for meat."""
        spelling = tuple(tokens[start:end])
        if tokens[end : end + 1] == ["style"] and spelling in self._certain:  # "Fish-style", not "satay-style"
            return True
        is_dish = _is_dish(spelling) or spelling[-1] in VAGUE_IN_STEPS
        if is_dish and end < len(tokens) and is_utensil(tokens, end) and tokens[end] not in ("skewer", "wrap"):
            return True
        first, last, name = covering.get(start, (start, end, ""))
        if first <= start and end <= last and last - first > end - start:
            if name == NOTHING:
                return is_dish or is_unspaced(tokens[first]) or is_utensil(tokens, last - 1)
            if tuple(tokens[first:last]) in self._sources:
                return True  # The longer spelling is judged in its own right.
            return (
                spelling not in self._certain
                or (first < start and end == last)
                or tuple(tokens[first:last]) in LOOK_ALIKES
            )
        follows = covering.get(start - 1, (0, 0, ""))[2]
        return end - start == 1 and tokens[start] in CUTS and follows in self._have_cuts

    def _asks_for_it(self, line: str) -> bool:
        return any(phrase(name) in self._certain for name in self._matcher.match(line))

    def _names(self, text: str) -> Iterator[tuple[Phrase, str]]:
        tokens = self._english(text)
        return ((tuple(tokens[start:end]), name) for start, end, name in self._matcher.index.longest(tokens))

    def _dishes(self, title: str) -> set[Phrase]:
        """The spellings by which a recipe calls what it makes: "pie crust" and "crust"."""
        tokens = self._english(title)
        bought = {tuple(tokens[start:end]) for start, end in self._found(tokens) if tokens[end - 1] in OFTEN_BOUGHT}
        named = (tuple(tokens[start:end]) for start, end, _ in self._index.every(tokens))
        return set(filter(_is_dish, named)) - bought

    def _refers_to(self, spelling: Phrase, ingredients: Sequence[str]) -> bool:
        """Whether the words are short for a listed ingredient: "milk" for coconut milk, "nuts" for walnuts."""
        is_general = spelling == ("nut",)
        return any(
            listed[-len(spelling) :] == spelling or (is_general and name in self._matcher.family("nut"))
            for line in ingredients
            for listed, name in self._names(line)
        )


def _is_dish(spelling: Phrase) -> bool:
    return spelling[-1] in DISHES or " ".join(spelling[-2:]) in DISHES
