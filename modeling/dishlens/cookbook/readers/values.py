"""Loose values, as JSON, YAML and tables give them, as text."""

import math
import re
from collections.abc import Iterable
from typing import Any

from dishlens import tables

_ADDRESS = re.compile(r"https?://\S", re.IGNORECASE)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


def as_text(value: object) -> str | None:
    """A string or number as trimmed text, an object's name, or a list of these joined by commas. Else None."""
    if value is None:
        return None
    if isinstance(value, str):
        # JSON can hold half an emoji, which no UTF-8 file can store.
        return (
            value if value.isascii() else value.encode(errors="replace").decode().replace("\xa0", " ")
        ).strip() or None
    if isinstance(value, dict):
        return as_text(name) if isinstance(name := value.get("name"), str) else None
    if isinstance(value, list | tuple):
        return ", ".join(as_texts(item for item in value if not isinstance(item, list | tuple))) or None
    return None if isinstance(value, bool | bytes) else tables.as_text(value)


def as_items(value: Any) -> list[Any]:
    """A list as it is, text as its lines, and anything else as a list of one."""
    if isinstance(value, str):
        return value.splitlines()
    return value if isinstance(value, list) else [] if value is None else [value]


def as_amount(value: object) -> str | None:
    """A stored number as a cook would write it: 0.3333333 is 0.333, and 0 is no amount."""
    try:
        number = round(float(str(value)), 3)
    except ValueError:
        return as_text(value)
    return as_text(number) if number and math.isfinite(number) else None


def join_words(*parts: object) -> str:
    return " ".join(as_texts(parts))


def ingredient_line(amount: object, unit: object, food: object, note: object = None) -> str:
    """The line for an ingredient that was stored in parts, such as "2 tbsp butter, melted"."""
    return ", ".join(as_texts((join_words(amount, unit, food), note)))


def web_address(value: object) -> str | None:
    text = as_text(value)
    return text if text and _ADDRESS.match(text) else None


def as_texts(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(filter(None, map(as_text, values)))


def key_words(key: str) -> str:
    """A key as lower-case words: "saturatedFat" and "saturated_fat" are "saturated fat"."""
    return _WORD_START.sub(" ", key).lower()


def first_of(record: dict[str, Any], *keys: str) -> Any:
    return next(filter(None, map(record.get, keys)), None)
