"""Text as a list of words, with case, accents, plurals, hyphens and character width folded away."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

Phrase = tuple[str, ...]

# Scripts that are written without spaces, in which each character counts as a word: Thai, kana and Han.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_MARKS = {"(": "([{【<", ")": ")]}】>", ",": ",、", ";": ";。!?—", ":": ":", "or": "/", "and": "&+"}
_SPACED_MARKS = {character: f" {mark} " for mark, characters in _MARKS.items() for character in characters}
_DROPPED = re.compile("['’`\u00ad\u0300-\u036f]")
_PIECE = re.compile(f"[{_UNSPACED}]|[^{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match

IRREGULAR = {
    **dict.fromkeys(["chile", "chiles", "chilli", "chillis", "chillies", "chilies", "chilis", "chilly"], "chili"),
    **{"leaves": "leaf", "loaves": "loaf", "halves": "half", "calves": "calf", "feet": "foot", "geese": "goose"},
    **{"octopuses": "octopus", "octopi": "octopus", "quiches": "quiche", "brioches": "brioche", "或": "or"},
    # These mean something else in the singular.
    **{word: word for word in ["bitters", "greens", "peppers", "preserves", "sprinkles", "fries"]},
}
_CACHE_LIMIT = 200_000


class Memo(dict):
    """A function's results as a dict, which `map` and `chain` read far faster than they can call a cache."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    def __missing__(self, key: str) -> Any:
        if len(self) >= _CACHE_LIMIT:
            self.clear()
        value = self[key] = self._function(key)
        return value


def _stem(word: str) -> str:
    """A spelling that a word shares with its plural. It need not be a word: "berry" and "berries" give "berri"."""
    if word in IRREGULAR:
        return IRREGULAR[word]
    if len(word) > 4 and word.endswith(("oes", "ches", "shes", "sses", "xes")):
        return word[:-2]
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if len(word) > 3 and word.endswith(("ie", "y")):
        return word.removesuffix("y").removesuffix("ie") + "i"
    return word


def _fold(chunk: str) -> Phrase:
    if not (chunk.isascii() and chunk.isalpha()):
        plain = _DROPPED.sub("", unicodedata.normalize("NFKD", chunk.replace("™", " ")).casefold())
        plain = re.sub(r"(?<=\d)/", " ", plain)
        spaced = "".join(c if unicodedata.category(c)[0] in "LM" else _SPACED_MARKS.get(c, " ") for c in plain)
        return tuple(_stem(piece) for word in spaced.split() for piece in _PIECE.findall(word))
    return (_stem(chunk.lower()),)


_folded = Memo(_fold).__getitem__


def words(text: str) -> list[str]:
    """The folded words of a text, and the marks `( ) , ; :`. Digits and other symbols only separate words."""
    found: list[str] = []
    for chunk in text.split():
        found += _folded(chunk)
    return found


def phrase(text: str) -> Phrase:
    """The form in which names and aliases are compared."""
    return tuple(words(text))


def word_set(text: str) -> frozenset[str]:
    """The folded words of a text, in no order."""
    return frozenset(words(text))


def is_unspaced(word: str) -> bool:
    """Whether a word is one character of a script such as Chinese."""
    return _IS_UNSPACED(word) is not None
