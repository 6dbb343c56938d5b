"""Times and servings, from keys such as `prepTime` and from lines such as "Prep 30 min, serves 4"."""

import re
from collections.abc import Mapping
from typing import Any

from dishlens.cookbook.readers.values import as_amount, as_text, key_words, web_address

_STAGES = (
    r"prep(?:aration)?|cook(?:ing)?|bak(?:e|ing)|total|rest(?:ing)?|chill(?:ing)?|wait(?:ing)?|work(?:ing)?|perform"
    r"|(?:in)?active|additional|marinat(?:e|ing)|ris(?:e|ing)|proof(?:ing)?|cool(?:ing)?|soak(?:ing)?|ready in"
)
_TIME_KEY = re.compile(
    rf"(?:time )?(?:(?P<stage>{_STAGES}) ?)?(?P<word>time|duration)?(?: required)?"
    r" ?(?:in )?(?P<unit>min(?:ute)?s?|hours)?"
)
_SHORT = {"preparation": "prep", "cooking": "cook", "baking": "bake", "ready in": "total", "perform": "cook"}
_ISO = re.compile(r"P(?:0+Y)?(?:0+M)?(?:(\d+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?")

_SPAN = (
    r"[\d¼-¾][\d¼-¾.,/]*(?: ?(?:[-–]|to) ?[\d.,]+)? ?"
    r"(?:(?:min\w*|h(?:ou)?rs?|h|m|days?|sec\w*|std|stunden?|heures?|horas?|ore)\b\.?|分钟|分鐘|小时|小時|分)"
)
_TIME = re.compile(
    rf"(?P<name>(?:{_STAGES})(?: ?time)?|time|\w+zeit|(?:temps de|tiempo de|tempo di) \w+|\w*(?:时间|時間))[:： ]*"
    rf"(?P<time>(?:about |approx\. |ca\. |~ ?|约 ?)?{_SPAN}(?:(?: and)? ?{_SPAN})*)",
    re.IGNORECASE,
)
_SERVINGS = re.compile(
    r"(?:serves|servings?|yields?|makes|portions|portionen|porciones|porzioni)[:： ]+(\d[\w\-–]*(?: [\w\-–]+){0,3})"
    r"|(?:for |für |pour |para |per )?(\d[\d\-–]* ?(?:servings?|portions?|portionen|people|person\w*|人份))",
    re.IGNORECASE,
)
_CREDIT = re.compile(r"\W*(author|source|cuisine)[:：]+ *(\S.*)", re.IGNORECASE)
_MAX_LINE = 200


def time_name(key: str) -> str | None:
    """The time that a key such as "prepTime", "cook minutes" or "time" names, if any."""
    found = _TIME_KEY.fullmatch(" ".join(key_words(key).replace(".", " ").replace("-", " ").split()))
    if not found or not (found["word"] or found["unit"] or found["stage"] in ("prep", "cook", "bake", "ready in")):
        return None
    return _SHORT.get(found["stage"], found["stage"] or "total")


def times_in(record: Mapping[str, Any], unit: str | None = None) -> dict[str, str]:
    """The times among a record's values. A bare number is in the unit that its key names, or else in `unit`."""
    times: dict[str, str] = {}
    for key, value in record.items():
        if not (name := time_name(key)):
            continue
        if isinstance(value, dict):
            times |= times_in({f"{inner} time": time for inner, time in value.items()}, unit)
        elif time := _duration(value, "h" if "hours" in key.lower() else "min" if "min" in key.lower() else unit):
            times[name] = time
    return times


def _duration(value: object, unit: str | None) -> str | None:
    text = as_amount(value) if value is not None else None
    if text and (iso := _ISO.fullmatch(text)):
        parts = zip(map(as_amount, iso.groups("0")), ("d", "h", "min", "s"), strict=True)
        return " ".join(f"{number} {name}" for number, name in parts if number) or None
    return f"{text} {unit}" if text and unit and re.fullmatch(r"[\d.]+", text) else text


def facts_in(line: str) -> dict[str, Any]:
    """The recipe's fields that a line states, if it says nothing else."""
    if len(line) > _MAX_LINE:
        return {}
    if credit := _CREDIT.fullmatch(line):
        if credit[1].lower() != "source":
            return {credit[1].lower(): credit[2]}
        return {"url": credit[2]} if web_address(credit[2]) and " " not in credit[2] else {}
    times = {
        time_name(found["name"]) or found["name"].lower(): found["time"].rstrip(".") for found in _TIME.finditer(line)
    }
    rest = _TIME.sub("|", line)
    servings = _SERVINGS.search(rest)
    if re.search(r"\w", _SERVINGS.sub("", rest, count=1)):
        return {}
    facts = {"times": times, "servings": servings and as_text(servings[1] or servings[2])}
    return {field: value for field, value in facts.items() if value}
