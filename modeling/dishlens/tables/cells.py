"""One cell's value as text, or as a list of texts."""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping
from typing import Any

from dishlens.errors import DishLensError

_NO_LIST = frozenset({"character(0)", "NA", "N/A", "#N/A", "n/a", "NULL", "null", "None", "nan", "NaN", "c()"})
_R_ITEM = r'"((?:[^"\\]|\\.)*)"|NA'
_R_VECTOR = re.compile(rf"c\(\s*(?:{_R_ITEM})(?:\s*,\s*(?:{_R_ITEM}))*\s*\)", re.DOTALL)
_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(\s*[,:])?""")
_LITERAL_START = re.compile(r"""\[\s*(?:u?["'{\[\]]|null|None)|\(\s*["']""")
# What follows the comma in one recipe line: "onion, finely chopped", "salt, to taste".
_REMARK = re.compile(
    r"(?:to|for|at|as|if|or|plus|about|such|cut|preferably) .*"
    r"|(?:\w+ly )?(?:\w{3,}(?<!e)ed|beaten|ground|torn|frozen|fresh|optional|cold|warm|room temperature)"
    r"(?: (?:and|or|in|into|\w+ly)\b.*)?",
    re.IGNORECASE,
)


def as_text(cell: Any) -> str | None:
    """Trimmed text with plain spaces, or None for an empty cell. A whole number has no ".0"."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return None
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return str(cell).replace("\xa0", " ").strip() or None


def as_list(cell: Any, *, prose: bool = False) -> list[str]:
    """Read a list cell: a real list, JSON, a Python literal, an R vector, or one item a line.

    A single line is split on ";" or "|", or on commas between bare names. With `prose` it stays whole.
    """
    if isinstance(cell, list | tuple | Mapping):
        return _items(cell)
    text = as_text(cell)
    if text is None or text in _NO_LIST:
        return []
    if _R_VECTOR.fullmatch(text):
        return _items([re.sub(r"\\(.)", _unescape, item) for item in re.findall(_R_ITEM, text, re.DOTALL)])
    if (literal := as_literal(text)) is not None:
        return _items(literal)
    if len(lines := text.splitlines()) > 1 or prose:
        return _items(lines)
    if text[0] == "[" and text[-1] == "]" and text.count("[") == 1:
        text = text[1:-1]
    for marks in ("|", ";；"):
        if len(parts := _split(text, marks)) > 1:
            return _items(parts)
    names = _items(_split(text, ",，、"))
    return names if all(map(_is_bare_name, names)) else [text]


def _items(value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [text for item in value for text in _items(item)]
    if isinstance(value, Mapping):
        for key in ("text", "itemListElement", "name"):
            if value.get(key) is not None:
                return _items(value[key])
        if any(value.values()):
            raise DishLensError(f'Expected list items to be text or {{"text": ...}}, found the keys {list(value)}.')
        return []
    return [text] if (text := as_text(value)) else []


def _unescape(match: re.Match[str]) -> str:
    return {"n": "\n", "r": "\r", "t": "\t"}.get(match[1], match[1])


def as_literal(text: str) -> Any:
    """The list that a cell spells in JSON or Python, or None if it is other text."""
    if not _LITERAL_START.match(text):
        return None
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns about a stray backslash.
            # NumPy prints a list without commas, and Python would join such neighbours into one string.
            return ast.literal_eval(_QUOTED.sub(lambda found: found[1] + (found[2] or ","), text))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        if text.startswith("("):
            return None
        raise DishLensError(
            f"A list is cut short or badly quoted: {text[:60]!r}. Write it as JSON, or one item a line."
        ) from None


def _split(text: str, marks: str) -> list[str]:
    """Split on any of the marks, except inside brackets."""
    parts, start, depth = [], 0, 0
    for index, char in enumerate(text):
        depth = max(0, depth + (char in "(（") - (char in ")）"))
        if char in marks and not depth:
            parts.append(text[start:index])
            start = index + 1
    return [*parts, text[start:]]


def _is_bare_name(text: str) -> bool:
    return len(text.split()) <= 5 and not re.match(r"[\d¼-¾⅐-⅞]", text) and not _REMARK.fullmatch(text)
