"""German, French, Spanish and Italian lines as English words, so that one matcher reads them all.

Each line's language is judged from its own words, since "pain", "sale" and "pan" mean something else in English.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path

from dishlens.ingredients.index import PhraseIndex
from dishlens.ingredients.phrases import BORROWED, ENGLISH
from dishlens.ingredients.words import Memo, Phrase, phrase, word_set

_FILE = Path(__file__).parent.parent / "assets" / "translations.csv"
_FILLER = "-"  # Stands for a unit or an adjective, which only shows the language.
_MARKS = frozenset("(),;:")
_ELISIONS = {"fr": ("d", "l"), "it": ("d", "l", "all", "dell", "sott", "un")}
_LINKS = frozenset(["", "e", "n", "s", "en", "er", "es"])  # Between and after the parts of a German compound.
_TYPED = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_SHORTEST_PART = 4  # Of a compound whose other parts are unknown. "Ei" is in too many words.
_SHORT_BUT_TELLING = word_set("käse mehl nuss brot lachs eier rahm senf soja")  # Others also occur by chance.
_LONGEST_WORD = 50


class Language:
    """One column of the table of translations."""

    def __init__(self, code: str, translations: Mapping[Phrase, str]) -> None:
        self.translations = translations
        self.words = frozenset(chain.from_iterable(translations))
        self._shared = ENGLISH | {words[0] for words, english in translations.items() if words == (english,)}
        self._index = PhraseIndex(translations)
        self._elisions = _ELISIONS.get(code, ())
        self._parts = frozenset(word for word, *more in translations if not more and code == "de" and len(word) > 1)
        self._parts -= {word for word in self._parts if len(word) < _SHORTEST_PART} - {"ei", "ol", "rei", "eis"}

    def knows(self, word: str) -> bool:
        """Whether a word may be of this language. A part that is also English shows nothing: "butterfly"."""
        parts = self.split(word)
        if word in self.words or (parts[-1:] == ("butter",) and word.endswith("butter")):
            return True
        if word.endswith("ed") or (word.endswith("ering") and len(parts) == 1):  # "Speckled", "gathering"
            return False
        is_whole = len(parts) > 1 or (parts and word.removeprefix(parts[0]) in _LINKS)
        return any(
            part not in self._shared and (is_whole or len(part) > _SHORTEST_PART or part in _SHORT_BUT_TELLING)
            for part in parts
        )

    def owns(self, word: str) -> bool:
        """Whether a word is of this language, and not English as well."""
        return word not in self._shared and self.knows(word)

    def forms(self, word: str) -> tuple[list[str], list[str]]:
        """The words, and the parts of words, that `split` may find this one in."""
        if word in self._parts:
            return [], [word]
        return [word, *(prefix + word for prefix in self._elisions)], []

    def foods(self, tokens: list[str]) -> int:
        """How many of the words are more than fillers. It breaks ties: "sale" is Italian salt, or French "salé"."""
        return sum(self.translations.get((token,), _FILLER) != _FILLER for token in tokens)

    def split(self, word: str) -> Phrase:
        """The known words in one word: "d'ail" holds two, as does "Erdnussöl". Empty if there are none."""
        if word in self.words:
            return (word,)
        if word in ENGLISH:
            return ()
        for prefix in self._elisions:
            if word.startswith(prefix) and (rest := word[len(prefix) :]) in self.words and rest[0] in "aeiouhœ":
                return (prefix, rest) if len(rest) > 2 else ()
        return self._split_compound(word) if self._parts and len(word) <= _LONGEST_WORD else ()

    def _split_compound(self, word: str) -> Phrase:
        parts, gaps, at = [], [""], 0
        while at < len(word):
            ends = (end for end in range(len(word), at + 1, -1) if word[at:end] in self._parts)
            if end := next(ends, 0):
                parts.append(word[at:end])
                gaps.append("")
            else:
                gaps[-1] += word[at]
            at = end or at + 1
        if not gaps[0] and _LINKS.issuperset(gaps):
            return tuple(parts)
        edges = (word[:_SHORTEST_PART], word[-_SHORTEST_PART:]) if len(word) > _SHORTEST_PART + 2 else ()
        return tuple(part for part in parts if len(part) > _SHORTEST_PART or part in edges)

    def translate(self, tokens: Iterable[str]) -> list[str]:
        """Word for word. What is unknown stays, as it may be the same in English."""
        source = [part for token in tokens for part in self.split(token) or [token]]
        found: list[str] = []
        at = 0
        for start, end, english in self._index.longest(source):
            found += [*source[at:start], *(phrase(english) or [_FILLER])]
            at = end
        return found + source[at:]


class Translator:
    """Chooses a line's language, and translates it. `index` holds the English spellings."""

    def __init__(self, index: PhraseIndex) -> None:
        self._index, self._languages = index, languages()
        self._known_in = Memo(lambda word: [one for one in self._languages if one.knows(word)]).__getitem__
        self._may_be_foreign = Memo(self._is_not_english).__getitem__

    def _is_not_english(self, word: str) -> bool:
        return not self._index.longest([word]) and any(one.owns(word) for one in self._known_in(word))

    def _is_foreign(self, word: str) -> bool:
        return word not in BORROWED and self._may_be_foreign(word)

    def _may_be_homograph(self, tokens: list[str]) -> bool:
        """Whether English words may be foreign ones all the same: "500 g Rind", or "pan" or "maní" alone."""
        return tokens in (["pan"], ["mani"]) or (tokens[:1] in (["g"], ["kg"]) and all(map(self._known_in, tokens)))

    def english(self, tokens: list[str], *, stray: bool = False) -> list[str]:
        """A line in English words.

        An English line comes back as it is, unless `stray` asks for the foreign words in it to be translated too.
        """
        if not any(map(self._may_be_foreign, tokens)) and not self._may_be_homograph(tokens):
            return tokens
        spans = self._index.longest(tokens)
        named = {at for start, end, _ in spans for at in range(start, end)}
        english = [at in named or token in ENGLISH for at, token in enumerate(tokens)]
        if spans and all(english[at] or not self._is_foreign(token) for at, token in enumerate(tokens)):
            return tokens
        known = [self._known_in(token) for token in tokens]
        votes = {language: sum(language in some for some in known) for language in self._languages}
        language = max(votes, key=lambda one: (votes[one], one.foods(tokens)))
        is_all_known = votes[language] == sum(token not in _MARKS for token in tokens)
        if votes[language] > sum(english) or is_all_known:
            return _head_last(language.translate(tokens), self._index)
        if not stray:
            return tokens
        return [
            word
            for token, is_english, some in zip(tokens, english, known, strict=True)
            for word in ([token] if is_english or not self._is_foreign(token) else some[0].translate([token]))
        ]

    def readings(self, term: Phrase) -> Iterator[Phrase]:
        """A term in English, by each language that knows all its words: "lait de coco" and then "coconut milk"."""
        for language in self._languages:
            if all(language in self._known_in(word) for word in term):
                found = [word for word in language.translate(term) if word != _FILLER]
                yield tuple(found)
                if "of" in found:
                    at = found.index("of")
                    yield (*found[at + 1 :], *found[:at])

    def sources(self, spellings: Mapping[str, list[Phrase]]) -> Iterator[tuple[Language, Phrase]]:
        """The foreign phrases that can supply a word to one of the English spellings that are listed under it."""
        for language in self._languages:
            for foreign, english in language.translations.items():
                own = phrase(english)
                near = (spelling for word in own for spelling in spellings.get(word, ()))
                if any(set(own) <= set(spelling) or set(spelling) <= set(own) for spelling in near):
                    yield language, foreign


def _head_last(tokens: list[str], index: PhraseIndex) -> list[str]:
    """Turn "milk of coconut" into "coconut milk", wherever that gives an English spelling."""
    for at in range(len(tokens) - 2, 0, -1):
        if tokens[at] == "of":
            for end in range(min(at + 4, len(tokens)), at + 1, -1):
                turned = [*tokens[at + 1 : end], tokens[at - 1]]
                if [span[:2] for span in index.longest(turned)] == [(0, len(turned))]:
                    tokens[at - 1 : end] = [*turned, _FILLER]
                    break
    return tokens


@cache
def languages() -> list[Language]:
    """The built-in translations."""
    with _FILE.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [Language(code, dict(_translations(rows, code))) for code in rows[0] if code != "english"]


def _translations(rows: list[dict[str, str]], code: str) -> Iterator[tuple[Phrase, str]]:
    for row in rows:
        for text in filter(None, row[code].replace("'", " ").split("|")):
            french = (text.replace("oe", "œ"), f"{text}s" if text.endswith("e") else text) if code == "fr" else ()
            for spelling in (text, text.translate(_TYPED), *french):
                yield phrase(spelling), row["english"]
            if code == "de" and re.fullmatch(r"\w+(s|ie)", text) and not text.endswith("ss"):
                yield (phrase(f"{text}q")[0][:-1],), row["english"]  # Inside a compound the word keeps its ending.
