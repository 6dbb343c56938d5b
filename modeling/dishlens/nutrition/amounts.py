"""Amounts as people write them: "1½ cups", "2-3 tbsp", "2 (14 oz) cans", "250克"."""

import re
import unicodedata
from dataclasses import dataclass

from ..ingredients import Vocabulary

_OUNCE, _CUP = 28.3495, 236.588


def _table(text: str) -> dict[str, str]:
    return {spelling: entry.split("|")[0] for entry in text.split(", ") for spelling in entry.split("|")}


GRAMS = {"g": 1, "kg": 1000, "mg": 0.001, "oz": _OUNCE, "lb": 16 * _OUNCE, "斤": 500, "两": 50}
MILLILITRES = {
    **{"ml": 1, "cl": 10, "dl": 100, "l": 1000, "tsp": _CUP / 48, "dessertspoon": 10, "tbsp": _CUP / 16},
    **{"fl oz": _CUP / 8, "cup": _CUP, "pint": 2 * _CUP, "quart": 4 * _CUP, "gallon": 16 * _CUP, "gill": _CUP / 2},
    **{"peck": 8810, "glass": 200, "bowl": 300, "jigger": 44, "handful": _CUP / 2},
    **{"splash": 10, "dash": 0.6, "pinch": 0.3, "drop": 0.05},
}
INCHES = {"inch": 1, "cm": 1 / 2.54, "mm": 1 / 25.4}
CONTAINERS = frozenset(["can", "jar", "package", "bottle"])
_UNITS = _table(
    "g|gr|gm|gram|gramme|gramm|grammi|gramo|克|公克, kg|kilo|kilogram|千克|公斤, mg|milligram|毫克, oz|ounce, "
    "lb|pound|磅, 斤, 两, ml|cc|milliliter|millilitre|毫升, cl, dl, l|liter|litre|litro|升, "
    "tsp|teaspoon|teaspoonful|tl|c. à café|c. à c|cuillère à café|cuillères à café|cucharadita|"
    "cucchiaino|cucchiaini|小勺|茶匙|小匙, dessertspoon|dessertspoonful, "
    "tbsp|tbs|tbl|tblsp|tablespoon|tablespoonful|spoon|spoonful|el|c. à soupe|c. à s|cuillère à soupe|"
    "cuillères à soupe|cucharada|cucchiaio|cucchiai|大勺|汤匙|湯匙|大匙|勺|匙, "
    "fl oz|fl. oz|fluid ounce|fluid oz, cup|c|cupful|teacup|tasse|taza|杯, pint|pt, quart|qt, gallon|gal, gill, peck, "
    "glass, bowl|碗, jigger|shot, handful|把, splash|drizzle|squeeze, dash, "
    "pinch|saltspoon|prise|pincée|pizca|pizzico|撮, "
    'drop|滴, inch|in.|"|″, cm|厘米, mm, can|tin|dose|boîte|lata|罐, jar, bottle|瓶, '
    "package|pkg|pack|packet|envelope|sachet|bag|box|carton|container|tub|päckchen|包|袋|盒, "
    "clove|zehe|gousse|diente|spicchio|spicchi|瓣, slice|rasher|scheibe|tranche|片, stick, stalk|rib, head|头, bulb, "
    "bunch|bund, sprig|stem, leaf|leaves, sheet|张, strip, link, fillet|filet, ear, loaf|loaves, cube, square, block, "
    "ball, bar, rack, wedge, knob|pat, scoop, patty|patties, piece|块, each|个|個|只|根|颗|条|枚|粒|朵|棵"
)
_WORDS: dict[str, float] = dict(
    zip(re.split(" ", "one two three four five six seven eight nine ten eleven twelve"), range(1, 13), strict=True)
)
_WORDS |= {"a": 1, "an": 1, "half": 0.5, "half a": 0.5, "half an": 0.5, "a half": 0.5, "a quarter": 0.25}
_WORDS |= {"one half": 0.5, "one third": 1 / 3, "two thirds": 2 / 3, "one quarter": 0.25, "one fourth": 0.25}
_WORDS |= {"three quarters": 0.75, "three fourths": 0.75, "a couple": 2, "a few": 3, "several": 4}
_CHINESE = dict(zip("一二三四五六七八九十", range(1, 11), strict=True)) | {"两": 2, "半": 0.5}
_VULGAR = "¼½¾⅐-⅞"


def _any(spellings: list[str]) -> str:
    return "|".join(re.escape(text).replace(r"\ ", "[ -]") for text in sorted(spellings, key=len, reverse=True))


_FRACTION = rf"(?:\d{{1,2}} ?[/⁄] ?[1-9]\d?(?!\d)|[{_VULGAR}])"
_MIXED = rf"(?:\d{{1,3}}(?:[ -]| and | ?(?=[{_VULGAR}])))?{_FRACTION}"
_DIGITS = rf"{_MIXED}|\d{{1,3}}(?:,\d{{3}})+|\d{{0,6}}[.,]\d{{1,6}}|\d{{1,6}}"
_UNIT = _any(list(_UNITS))
_UNIT_END = "(?![a-zà-ÿ]| steak| loin|.eye)"  # "Cube steak" and "rib eye" hold no unit.
_HAN_UNIT = _any([unit for unit in _UNITS if unit > "\u3400"])
_NUMBER = (
    rf"(?:{_DIGITS})(?!\d)|\b(?:{_any(list(_WORDS))})(?: and (?:a|one)[ -]half)?\b"
    rf"|(?:[二三四五六七八九]?十[一二三四五六七八九]?|[{''.join(_CHINESE)}])(?= ?[大小]?(?:{_HAN_UNIT}))"
)
_SIZE = (
    r"extra[ -]large|jumbo|large|big|medium|small|thin|thick|heap(?:ed|ing)|level|scant|rounded|generous|packed|大|小"
)
_AMOUNT = re.compile(
    rf"(?=[\d.,{_VULGAR}{''.join(_CHINESE)}]|\b[aefhnost])"  # Only for speed.
    rf"(?<![\d.])(?P<low>{_NUMBER})(?:(?: ?[-–—~至到] ?|-? to | or | à | bis )(?P<high>{_NUMBER}))?(?! ?[%°])"
    rf"(?P<dozen> dozen)?(?: of an?|\)(?= (?:pound|ounce)))?[ -]?(?:(?P<size>{_SIZE})(?:[ -]sized?)? ?)??"
    rf"(?:(?P<unit>{_UNIT}|t)(?:e?s|\(s\))?{_UNIT_END}\.?|(?!{_SIZE}))",
    re.IGNORECASE,
)
_BARE_UNIT = re.compile(rf"\W*(?:(?P<size>{_SIZE}) )?(?P<unit>{_UNIT})(?:e?s)?{_UNIT_END}", re.IGNORECASE)
_LAST_UNIT = re.compile(  # "4 lettuce leaves"
    rf"(?:(?P<size>{_SIZE}) )?[^,]*? (?P<unit>leaf|leaves|slice|sprig|piece|wedge|stalk|strip|head)s?(?:,|$)",
    re.IGNORECASE,
)
_NEXT_FOOD = re.compile(
    rf"(?:(?<= and )|(?<= plus )|(?<=[,;+] ))(?=[\d{_VULGAR}])(?![^(]*\))|(?<=[、，；])(?![^（]*）)"
)
_NO_NUMBER = re.compile(
    r"(?:five|seven|5|7)[ -]spice|half[ -](?:and|&)[ -]half|\b00\b|\ba (?:little|bit)", re.IGNORECASE
)
_ADDED = re.compile(r",? ?(?:plus|and|\+)? ?", re.IGNORECASE).fullmatch
_TIMES = re.compile(r" ?[x×*]? ?[(\[]? ?(?:about |approx\.? |[a-z]+ed )?", re.IGNORECASE).fullmatch
_RESTATED = re.compile(
    r"(?:[(\[/]|\b(?:about|approx\.?|approximately|around|weighing|each|total)|约) ?$", re.IGNORECASE
)
_ANOTHER_FOOD = re.compile(r"\b(?:or|plus|in|with|into|from)\b", re.IGNORECASE).search
_EACH = re.compile(r"\b(?:each|apiece)\b|每", re.IGNORECASE).search
_SAME_WIDTH = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | dict.fromkeys("\xa0\u2009\u202f\u3000", " ")
)


@dataclass(frozen=True, slots=True)
class Measure:
    """A number or range in a text, with its unit. `numbers` holds each number's value, start and end."""

    value: float  # The middle of a range.
    unit: str | None
    size: str | None
    start: int
    end: int
    numbers: tuple[tuple[float, int, int], ...] = ()

    @property
    def is_exact(self) -> bool:
        return self.unit in GRAMS or self.unit in MILLILITRES


@dataclass(frozen=True, slots=True)
class Amount:
    """How much a line asks for. `unit` is None for a count, and `scaled` holds what grows with the servings."""

    value: float
    unit: str | None
    size: str | None
    scaled: tuple[Measure, ...]
    inches: float | None = None  # The width of each, as in "4 (6 inch) tortillas".


def _number(text: str) -> float:
    text = text.lower()
    if text[0] in _CHINESE:
        tens, ten, ones = text.partition("十")
        return _CHINESE.get(tens, 1) * 10 + _CHINESE.get(ones, 0) if ten else _CHINESE[text]
    if text[0].isalpha():
        whole, _, half = text.replace("-", " ").partition(" and ")
        return _WORDS.get(whole, 1) + (0.5 if half else 0)
    if found := re.fullmatch(r"(?:(\d+)\D+)?(\d+) ?[/⁄] ?(\d+)", text):
        return int(found[1] or 0) + int(found[2]) / int(found[3])
    if not text[-1].isdigit():
        return int(re.sub(r"\D", "", text) or 0) + unicodedata.numeric(text[-1])
    return float(text.replace(",", "" if re.fullmatch(r"[1-9]\d*(,\d{3})+", text) else "."))


def _unit(text: str | None) -> str | None:
    if text in ("T", "t"):
        return "tbsp" if text == "T" else "tsp"
    return _UNITS.get(text.lower().replace("-", " ")) if text else None


def measures(text: str) -> list[Measure]:
    """Every number in a text, with its unit if it has one."""
    found = []
    for match in _AMOUNT.finditer(text if text.isascii() else text.translate(_SAME_WIDTH)):
        if match["low"].lower() in ("a", "an", "half") and match.start() > len("juice of ") and not match["unit"]:
            continue
        numbers = tuple((_number(match[end]), *match.span(end)) for end in ("low", "high") if match[end])
        value = sum(number[0] for number in numbers) / len(numbers) * (12 if match["dozen"] else 1)
        size = match["size"] and match["size"].lower()
        found.append(Measure(value, _unit(match["unit"]), size, *match.span(), numbers))
    return found


def parts(line: str, vocabulary: Vocabulary) -> list[str]:
    """A line in pieces where each has its own food and amount: "1 egg plus 2 yolks". Joined, they are the line."""
    pieces = _NEXT_FOOD.split(line)
    is_list = len(pieces) > 1 and all(
        vocabulary.match(piece.partition(",")[0]) and read_amount(piece) for piece in pieces
    )
    return pieces if is_list else [line]


def read_amount(line: str) -> Amount | None:
    """The amount that an ingredient line asks for, or None if it gives none."""
    line = _NO_NUMBER.sub(lambda name: "_" * len(name[0]), line.translate(_SAME_WIDTH))
    found = measures(line)
    bare = _BARE_UNIT.match(line)
    if (
        bare
        and not (found and (found[0].start <= bare.end() or found[0].is_exact))
        and _unit(bare["unit"]) in _IMPLY_ONE
    ):
        return Amount(1, _unit(bare["unit"]), bare["size"], ())
    found = [one for at, one in enumerate(found) if _is_amount(line, one, at)]
    if not found:
        return None
    first, later = found[0], found[1:]
    if first.is_exact:
        return _exact(line, first, later)
    inches = None
    if later and first.unit is None and _TIMES(line[first.end : later[0].start]):
        if later[0].is_exact or (later[0].unit in INCHES and re.search("ginger|galangal|turmeric|kombu", line)):
            return Amount(first.value * later[0].value, later[0].unit, None, (first,))
        inches = later[0].value * INCHES.get(later[0].unit or "", 0) or None
    rest = re.sub(r" ?\([^()]*\)", "", line[first.end :])
    named = None if first.unit else _BARE_UNIT.match(rest) or _LAST_UNIT.match(rest)
    unit = first.unit or (named and _unit(named["unit"]))
    if restated := _restated(line, first, later):
        says_total = "total" in line[first.end :].lower()
        if _EACH(line[first.end :]) or (unit in CONTAINERS and not says_total):
            return Amount(first.value * restated.value, restated.unit, None, (first,))
        return Amount(restated.value, restated.unit, None, (first, restated))
    return Amount(first.value, unit or None, first.size or (named and named["size"]) or None, (first,), inches)


_IMPLY_ONE = {"pinch", "dash", "splash", "handful", "knob", "bunch", "sprig", "slice", *CONTAINERS}


def _is_amount(line: str, measure: Measure, position: int) -> bool:
    """False for a first number that only says how to cut the food: "beef, in 2 cm cubes"."""
    if position or (measure.unit and measure.unit not in INCHES):
        return True
    before = line[: measure.start].strip(" -*•").lower()
    is_last = measure.unit is None and not line[measure.end :].strip(" )")
    return is_last or not before or before.endswith((" of", " from", "about", "approx.", ":", "约"))


def _exact(line: str, first: Measure, later: list[Measure]) -> Amount:
    """A weight or volume, with what is added to it ("1 lb 4 oz") and what says it again ("1 cup (120 g)")."""
    sizes = GRAMS if first.unit in GRAMS else MILLILITRES
    value, scaled = first.value, [first]
    while later and later[0].unit in sizes and _ADDED(line[scaled[-1].end : later[0].start]):
        value += later[0].value * sizes[later[0].unit] / sizes[first.unit or ""]  # type: ignore[index]
        scaled.append(later.pop(0))
    restated = _restated(line, scaled[-1], later)
    if restated is None or _EACH(line[restated.end : restated.end + 6]):
        return Amount(value, first.unit, first.size, tuple(scaled))
    if restated.unit in GRAMS and first.unit not in GRAMS:
        return Amount(restated.value, restated.unit, None, (*scaled, restated))
    return Amount(value, first.unit, first.size, (*scaled, restated))


def _restated(line: str, first: Measure, later: list[Measure]) -> Measure | None:
    """A later weight or volume of the same thing."""
    for one in later:
        between = line[first.end : one.start]
        is_aside = between.endswith(", ") and one.unit in GRAMS and re.match(r"$|,| each| total", line[one.end :])
        if one.is_exact and (is_aside or _RESTATED.search(between)) and not _ANOTHER_FOOD(between.rpartition("(")[2]):
            return one
    return None
