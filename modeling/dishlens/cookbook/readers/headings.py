"""The headings that say what stands under them."""

import re
from functools import lru_cache
from typing import NamedTuple

_NAMES = {
    "ingredients": r"ingr[eé]dient(?:s|es|i|en|ënten)?(?: list)?|(?:what )?you(?:['’]ll| will)? need|zutaten"
    r"|(?:必备|必備|所需|准备|準備|主要)?(?:原料|材料|食材|用料|配料)(?:[和与與及]工具|清单|清單|准备|準備|表)?"
    r"|主料|辅料|輔料|调料|調料|调味料|調味料|재료",
    "instructions": r"(?:cooking )?(?:instructions?|directions?|method)|steps|step \d+|pr[eé]paration|procedure|process"
    r"|how to (?:make|cook)(?: it)?|zubereitung|anleitung|preparaci[oó]n|instrucciones|elaboraci[oó]n|preparazione"
    r"|procedimento|[eé]tapes"
    r"|(?:制作|製作|操作|烹饪|烹飪)?(?:做法|作法|步骤|步驟|方法)|操作|制作|製作|作り方|만드는 법",
    "nutrition": r"nutrition(?:al)?(?: facts| information| info)?|nährwerte|营养(?:成分)?|營養(?:成分)?",
    "description": r"description|introduction|overview|about|summary|简介|簡介|介绍|介紹",
    "notes": r"notes?|notizen|notas|备注|附加内容",
    # Notes that need their heading to be understood.
    "topic": r"tips?|tipps?|equipment|tools|utensils|cookware|variations?|substitut\w+|sources?|credits?|storage|tags"
    r"|serve with|serving suggestions?|see also|related(?: recipes)?|references?|links|contribut\w+|comments"
    r"|(?:table of )?contents|工具|小贴士|计算",
    "recipe": r"(?:the )?recipe|rezept|recette|receta|ricetta",  # Says nothing about what follows.
}
# Emoji or a number may come before the name, and a remark after it: "1. Ingredients (serves 4)".
_HEADINGS = {
    section: re.compile(
        rf"[\W\d]*(?:[一二三四五六]、)?(?:{names})"
        r"(?:\W*|(?:\s*[(（:：]| [-–—] | (?=(?:for|für|pour|para|per|and|&) ))(?P<remark>.*))",
        re.IGNORECASE,
    )
    for section, names in _NAMES.items()
}
_QUALIFIED = re.compile(
    r"\W*(?:\w+ ){1,2}(?:(?P<ingredients>ingredients)|(?P<instructions>directions|instructions|method|steps)"
    r"|(?P<topic>notes|tips))\W*(?:\(.*)?|\W*(?P<how>how to (?:make|cook) .*)",
    re.IGNORECASE,
)
_MAX_LENGTH = 120


class Heading(NamedTuple):
    """`section` is None where the words do not tell. `name` is what it says besides, such as "for the sauce"."""

    section: str | None
    name: str


@lru_cache(maxsize=1024)
def read_heading(text: str, may_be_title: bool = False) -> Heading:
    """A title, such as "Three ingredients", is taken for a section only if it is the section's very name."""
    whole = text.strip(":： ")
    if len(text) > _MAX_LENGTH:
        return Heading(None, whole)
    for section, pattern in _HEADINGS.items():
        if found := pattern.fullmatch(text):
            remark = (found["remark"] or "").strip("()（）:： ")
            if section == "recipe" and remark:
                break
            if section == "topic":
                return Heading("notes", whole)
            return Heading(section, whole if whole.lower().startswith("cooking ") else remark)
    if not may_be_title and (found := _QUALIFIED.fullmatch(text)):
        return Heading({"topic": "notes", "how": "instructions"}.get(found.lastgroup or "", found.lastgroup), whole)
    return Heading(None, whole)
