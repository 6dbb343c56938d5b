"""Ingredients, steps or notes in any nesting, as lines that know their group."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from dishlens.cookbook.readers.values import as_text, as_texts, first_of, ingredient_line, key_words

_NUMBER = r"(?:\d{1,4}(?:[.,/⁄]\d+)?|[¼-¾⅐-⅞])"
_AMOUNT = re.compile(rf"(?:~|about |ca\. )?{_NUMBER}(?: ?(?:[-–]|to)? ?{_NUMBER})?(?: +\S|[^\W\d])", re.IGNORECASE)
_MARKED_HEADING = re.compile(r"#+ +(.+?)[\s#]*|\*\*([^*]+)\*\*:?|={2,} *(.+?) *=*|-{2,} *(\w.*?) *-{2,}")
_MAX_LABEL_WORDS, _MAX_LABEL_LENGTH = 6, 60
_STEP_NUMBER = re.compile(r"(?:step)?[\W\d]*", re.IGNORECASE)

_NAME = ("name", "title", "food", "ingredient", "item", "group", "section", "heading", "label", "purpose")
_TEXT = ("text", "original", "original text", "raw", "display", "instruction", "direction", "step", "description")
_AMOUNTS = ("amount", "quantity", "qty", "value", "measure", "required quantity", "amount of this good")
_UNITS = ("unit", "units", "unit text")
_LISTS = ("item list element", "item", "items", "ingredients", "steps", "instructions", "directions", "list", "lines")
_BOOKKEEPING = ("id", "url", "image", "video", "position", "number", "order", "index", "number of items", "unit code")


class Line(NamedTuple):
    text: str
    group: str = ""


def has_amount(text: str) -> bool:
    """Whether it starts as "2 leeks" or "200g flour" does."""
    return bool(_AMOUNT.match(text))


def is_label(text: str) -> bool:
    """Whether it is short enough to name a group, and is not an ingredient with its amount."""
    return len(text) <= _MAX_LABEL_LENGTH and len(text.split()) <= _MAX_LABEL_WORDS and not has_amount(text)


def nested(*groups: str | None) -> str:
    """The name of a group within a group."""
    return " / ".join(filter(None, groups))


def lines_of(value: Any, group: str = "") -> list[Line]:
    """Every line in text, lists and objects. An object that holds a list is a group, and any other is one line."""
    lines = []
    for item in value if type(value) in (list, tuple) or isinstance(value, Iterator) else [value]:
        if isinstance(item, Line):
            lines.append(item)
        elif type(item) is str and item.isprintable():  # By far the commonest, and one line.
            lines += [Line(text, group)] if (text := item.strip()) else []
        elif isinstance(item, dict):
            lines += _object_lines(item, group)
        elif isinstance(item, list | tuple | Iterator):
            lines += lines_of(item, group)
        elif item is not None:
            lines += [Line(text, group) for text in as_texts((as_text(item) or "").splitlines())]
    return lines


def _object_lines(value: dict[str, Any], group: str) -> Iterator[Line]:
    """Knows schema.org's HowToSection, HowToStep, ListItem and PropertyValue, and the usual home-made objects."""
    keys = {key_words(str(key)): str(key) for key in value if not str(key).startswith("@")}
    parts = {word: value[key] for word, key in keys.items() if word not in _BOOKKEEPING and value.get(key)}

    def take(names: Iterable[str]) -> str | None:
        return next((as_text(parts.pop(name)) for name in names if _is_single(parts.get(name))), None)

    name, amount, unit, text = take(_NAME), take(_AMOUNTS), take(_UNITS), take(_TEXT)
    lists = {word: parts.pop(word) for word in list(parts) if isinstance(parts[word], list | dict)}
    remarks = as_texts(parts.values())
    if lists:
        yield from lines_of(text, group := nested(group, name))
        for word, inner in lists.items():
            yield from lines_of(inner, group if word in _LISTS else nested(group, keys[word]))
        yield from lines_of(remarks, group)
    elif text and (amount is None or ((name or "").casefold() in text.casefold() and has_amount(text))):
        # Sites repeat a step's first words, or its number, as its name.
        is_repeat = not name or name.rstrip(".…").casefold() in text.casefold() or _STEP_NUMBER.fullmatch(name)
        yield from lines_of(", ".join([text, *remarks]), group if is_repeat else nested(group, name))
    elif name or amount or text:
        yield from lines_of(ingredient_line(amount, unit, name or text, [name and text, *remarks]), group)
    else:  # YAML reads "flour: 200 g" as an object.
        yield from lines_of([f"{keys[word]}: {part}" for word, part in parts.items()], group)


def _is_single(value: object) -> bool:
    """Text, a number, or an object that only names something, as {"name": "gram"} does."""
    if isinstance(value, dict):
        return isinstance(value.get("name"), str) and not first_of(value, "text", "description", "itemListElement")
    return value is not None and not isinstance(value, list)


def grouped(value: Any, colon_ends_heading: bool) -> tuple[list[Line], list[str]]:
    """`lines_of`, in which a line such as "## Sauce" names the group of those after it.

    Also gives the headings that have no line under them.
    """
    lines: list[Line] = []
    unused: list[str] = []
    outer, heading, waiting = "", "", False
    for line in lines_of(value):
        name = _heading(line.text, colon_ends_heading)
        if name or line.group != outer:
            unused += [nested(outer, heading)] if waiting else []
            outer, heading, waiting = line.group, name or "", bool(name)
        if not name:
            lines.append(Line(line.text, nested(outer, heading)) if heading else line)
            waiting = False
    return lines, [*unused, nested(outer, heading)] if waiting else unused


def _heading(text: str, colon_ends_heading: bool) -> str | None:
    if text[0] in "#*=-" and len(text) < 200 and (marked := _MARKED_HEADING.fullmatch(text)):
        text = next(filter(None, marked.groups()))
    elif text[-1] not in ":：" or not (colon_ends_heading or text.lower().startswith("for the ")):
        return None
    return text.strip(":： ") if is_label(text) else None
