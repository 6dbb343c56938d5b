"""When two spellings are the same label."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=2**15)  # A run asks several times for each of the food list's names.
def label_key(label: str) -> str:
    """The form in which labels are compared: `Pad_Thai`, `pad-thai` and `PAD THAI` have one key.

    Case, character width, spacing and punctuation do not count. Marks and order do, since they tell dishes apart:
    dứa and dừa, パン and バン, A1 and 1A.
    """
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", label).casefold())
    spaced = "".join(" " if unicodedata.category(character).startswith("P") else character for character in folded)
    return " ".join(spaced.split()) or folded.strip()  # a label of punctuation alone keeps it
