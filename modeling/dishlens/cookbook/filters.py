"""Which recipes a search may return, and an account of each term."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Real

import numpy as np
import pyarrow.compute as pc

from ..analysis import FilterAccount
from ..errors import DishLensError
from ..ingredients.groups import Group
from ..ingredients.words import phrase, word_set, words
from . import store
from .book import Cookbook
from .calories import calories
from .scanning import scan

MAX_TERMS = 50
MANY_UNMATCHED = 0.1  # The share of ingredient lines from which a filter says that it cannot vouch for a cookbook.
SAMPLED_GROUPS = 16  # That share is taken over at most this many row groups, evenly spaced.
RECENT_LINES = 50_000  # A large cookbook says "2 eggs" many times.
_NOT_ABOUT_THE_FOOD = ("id", "url", "author", "cuisine", "nutrition", "photo", "photo_url")
OTHER_TEXT = [name for name in store.SCHEMA.names if name not in ("ingredients", *_NOT_ABOUT_THE_FOOD)]

_AND = r"\s(?:and|&|\+)\s"
_AND_OR = r"\s(?:and|or|nor|&|\+)\s|/"
_LACKING = re.compile(
    r"(?:(?:no|not|non|without|free from|free of|allergic to|ohne|keine?|sans|sin|senza)[\s-]+|无|不含)(.+)"
    r"|(.+?)[\s-]*(?:free|frei|allergy|allergies|intolerance|intolerant)(?: diet)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Filters:
    """Recipes must have all of `containing`, none of `without`, that `cuisine`, and all the words of `title`.

    A serving must be known to have at most `max_calories`.
    """

    containing: Sequence[str] = ()
    without: Sequence[str] = ()
    cuisine: str | None = None
    title: str | None = None
    max_calories: float | None = None


def terms(given: str | Sequence[str] | None) -> list[str]:
    """Ingredient names from a list, or from text that separates them with commas."""
    text = given if isinstance(given, str) else ",".join(given or ())
    found = [
        term for part in text.translate(dict.fromkeys(map(ord, ";，、；\n"), ",")).split(",") if (term := part.strip())
    ]
    if len(found) > MAX_TERMS:
        raise DishLensError(f"expected at most {MAX_TERMS} ingredients, found {len(found)}")
    return found


@dataclass(frozen=True)
class _Outcome:
    """The recipes that one term keeps, and what it was taken to mean."""

    kept: np.ndarray
    meaning: str | None
    suggestions: list[str] = field(default_factory=list)
    warning: str | None = None
    unknown: int = 0  # How many were left out only for what they lack.
    lack: str = "listing no ingredients"


class RecipeFilter:
    """Applies `Filters` to one cookbook, and remembers the recent terms.

    It reads the recipes' text, never the index's stored matches, which may come from an older vocabulary.
    """

    def __init__(self, book: Cookbook) -> None:
        self.book = book
        self._apply = lru_cache(256)(self._applied)

    def allowed(self, filters: Filters) -> np.ndarray | None:
        """A mask over the recipes, or None if all may be returned."""
        masks = [self._apply(*term)[0] for term in self._terms(filters)]
        return np.logical_and.reduce(masks) if masks else None

    def accounts(self, filters: Filters) -> list[FilterAccount]:
        """For each term, what it was taken to mean and how many of the cookbook's recipes it leaves out."""
        return [self._apply(*term)[1] for term in self._terms(filters)]

    def _terms(self, filters: Filters) -> Iterator[tuple[str, str]]:
        for kind, given, joiners in (("containing", filters.containing, _AND), ("without", filters.without, _AND_OR)):
            yield from (
                (kind, term) for term in terms([part for one in terms(given) for part in self._apart(one, joiners)])
            )
        for kind, text in (("cuisine", filters.cuisine), ("title", filters.title)):
            if text and text.strip():
                yield kind, text.strip()
        if (most := filters.max_calories) is not None:
            if isinstance(most, bool) or not isinstance(most, Real) or not 0 < float(most) < np.inf:
                raise DishLensError(f"expected max_calories to be a number above 0, found {most!r}")
            yield "max_calories", f"{float(most):g}"

    def _apart(self, term: str, joiners: str) -> list[str]:
        """Two terms for "egg and milk", but one for "half and half". In "egg and dairy free", both lack."""
        if not re.search(_AND_OR, term, re.IGNORECASE) or self.book.vocabulary.meaning(term):
            return [term]
        if not _LACKING.fullmatch(term):
            return re.split(joiners, term, flags=re.IGNORECASE)
        parts = [part.strip(" -") for part in re.split(_AND_OR, term, flags=re.IGNORECASE)]
        return [part if _LACKING.fullmatch(part) else f"no {part}" for part in parts if part]

    def _applied(self, kind: str, term: str) -> tuple[np.ndarray, FilterAccount]:
        if kind == "cuisine":
            outcome = _Outcome(self._of_cuisine(term), "of that cuisine")
        elif kind == "title":
            outcome = _Outcome(self._titled(term), "with those words in the title")
        elif kind == "max_calories":
            unknown = int(np.isnan(self._calories).sum())
            meaning = "with at most that many calories a serving"
            outcome = _Outcome(self._calories <= float(term), meaning, unknown=unknown, lack="having no figure")
        else:
            text, is_lacking = self._read(term)
            outcome = self._without(text) if is_lacking or kind == "without" else self._containing(text)
        return outcome.kept, _account(kind, term, outcome)

    def _read(self, term: str) -> tuple[str, bool]:
        """The thing that a term names, and whether it asks for the lack of it: "no nuts", "egg-free", "vegan"."""
        meaning = self.book.vocabulary.meaning
        if group := meaning(term):
            return term, group.diet
        if found := _LACKING.fullmatch(term):
            text = found[1] or found[2]
            if (group := meaning(text)) and group.diet and not term.lower().startswith(("no ", "without ")):
                raise DishLensError(
                    f"{term[:100]!r} could mean a diet or its opposite. Write {group.name!r}, or name foods."
                )
            return text, True
        if (found := re.fullmatch(r"(\w+?)(?:less| diet| friendly)", term, re.IGNORECASE)) and meaning(found[1]):
            return found[1], True
        return term, False

    def _without(self, text: str) -> _Outcome:
        """Generous, since leaving out too much is the safer mistake: all of a recipe's text counts."""
        vocabulary = self.book.vocabulary
        group, mentions = vocabulary.meaning(text), vocabulary.mentions(text)
        needed = mentions.sifting_words(self._frequency)
        found = scan(self.book, ["ingredients"], lru_cache(RECENT_LINES)(mentions), *needed)
        found = scan(self.book, OTHER_TEXT, mentions.in_text, *needed, known=found, context=["title", "ingredients"])
        suggestions = [] if group else vocabulary.similar(text)
        if suggestions and not found.any():
            raise DishLensError(
                f"{text[:100]!r} is no known ingredient and no recipe names it, so nothing would be left out. "
                f"{_did_you_mean(suggestions)} Separate several with commas."
            )
        unlisted = self._without_ingredients & ~found
        meaning = f"without {group.meaning}" if group else None
        return _Outcome(~(found | unlisted), meaning, suggestions, self._warning, int(unlisted.sum()))

    def _containing(self, text: str) -> _Outcome:
        vocabulary = self.book.vocabulary
        group, mentions = vocabulary.meaning(text), vocabulary.mentions(text, usual=False)
        names = self._names(group)

        @lru_cache(RECENT_LINES)
        def lists(line: str) -> bool:
            return mentions(line) and (not names or not names.isdisjoint(vocabulary.match(line)))

        found = scan(self.book, ["ingredients"], lists, *mentions.sifting_words(self._frequency))
        if group is None:
            return _Outcome(found, None, vocabulary.similar(text), self._warning)
        return _Outcome(found, f"with {group.meaning}", warning=self._warning)

    def _names(self, group: Group | None) -> set[str]:
        vocabulary = self.book.vocabulary
        families = vocabulary.members(group).values() if group else ()
        return {name for family in families for name in family if name in vocabulary}

    @cached_property
    def _frequency(self) -> Counter[str]:
        """How often the first recipes use each word."""
        columns = self.book.group(0, ["ingredients", "instructions"]).columns
        return Counter(words(" ".join(line for column in columns for lines in column.to_pylist() for line in lines)))

    @cached_property
    def _calories(self) -> np.ndarray:
        return calories(self.book)

    @cached_property
    def _without_ingredients(self) -> np.ndarray:
        """Such a recipe is never shown as free of something."""
        parts = (table["ingredients"].chunk(0) for _, table in self.book.parts("ingredients"))
        return np.concatenate([np.from_dlpack(pc.list_value_length(part)) == 0 for part in parts])

    @cached_property
    def _warning(self) -> str | None:
        """What a filter says of a cookbook with many lines, or whole recipes, that it cannot read."""
        groups = -(-len(self.book) // store.ROW_GROUP)
        numbers = range(0, groups, -(-groups // SAMPLED_GROUPS))
        recipes = [lines for at in numbers for lines in self.book.group(at, ["ingredients"])["ingredients"].to_pylist()]
        unmatched = [[not self.book.vocabulary.match(line) for line in lines] for lines in recipes]
        share = sum(map(sum, unmatched)) / max(sum(map(len, unmatched)), 1)
        if share >= MANY_UNMATCHED:
            return f"The filter cannot vouch for {share:.0%} of the ingredient lines, which name nothing it knows."
        if any(len(lines) > 1 and all(lines) for lines in unmatched):
            return "The filter cannot vouch for some of the recipes, whose lines name nothing it knows."
        return None

    def _of_cuisine(self, cuisine: str) -> np.ndarray:
        wanted = phrase(cuisine)
        same = [own for own in self.book.cuisines if wanted in map(phrase, [own, *own.split(",")])]
        if not same:
            known = ", ".join(self.book.cuisines[:80]) or "none"
            raise DishLensError(f"no recipe has the cuisine {cuisine[:100]!r}. This cookbook's cuisines: {known}.")
        return np.fromiter(map(set(same).__contains__, self.book.headings["cuisine"].to_pylist()), bool)

    def _titled(self, text: str) -> np.ndarray:
        if not (wanted := _title_words(text)):
            raise DishLensError(f"expected words to look for in titles, found {text[:100]!r}")
        return scan(self.book, ["title"], lambda title: wanted <= _title_words(title), [max(wanted, key=len)])


def _account(kind: str, term: str, outcome: _Outcome) -> FilterAccount:
    total, left_out = len(outcome.kept), int((~outcome.kept).sum())
    taken = (
        f"keeps recipes {outcome.meaning}"
        if outcome.meaning
        else "is no known ingredient, and was looked for as written"
    )
    unlisted = f", {outcome.unknown:,} for {outcome.lack}" if outcome.unknown else ""
    sentences = [f"{term[:100]!r} {taken}.", f"It left out {left_out:,} of {total:,}{unlisted}."]
    sentences += filter(None, [_did_you_mean(outcome.suggestions) if outcome.suggestions else None, outcome.warning])
    return FilterAccount(
        kind, term, outcome.meaning, left_out, outcome.suggestions, outcome.warning, " ".join(sentences)
    )


def _did_you_mean(suggestions: list[str]) -> str:
    return f"Did you mean {' or '.join(map(repr, suggestions))}?"


def _title_words(text: str) -> set[str]:
    return {word for word in word_set(text) if word[0].isalpha()} | set(re.findall("[0-9]+", text))
