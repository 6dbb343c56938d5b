"""Finding the recipes whose text passes a test, without running the test on every line of a large cookbook."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..ingredients.words import IRREGULAR
from .book import Cookbook

_SIGNS = {"&": "and", "+": "and", "/": "or"}
_WORDS_A_PATTERN = 600  # Far more outgrow the memory of RE2's fast matcher.
_NOT_PLAIN = r"[^\x00-\x7f]|['`]"
_SILENT = r"['’`\x{ad}\x{300}-\x{344}\x{346}-\x{36f}]"
_FOLDS_TO_OTHER_LETTERS = r"[ß\x{345}]"


def scan(
    book: Cookbook,
    columns: Sequence[str],
    test: Callable[..., bool],
    needed: Iterable[str],
    fragments: Iterable[str] = (),
    *,
    known: np.ndarray | None = None,
    context: Sequence[str] = (),
) -> np.ndarray:
    """A mask of the recipes that are `known`, or have a line in `columns` that passes `test`.

    A line that passes must hold one of the folded words `needed`, or a word with one of the `fragments` in it. Arrow
    sifts the lines by those, far faster than Python can split them. `test` also gets the recipe's `context` fields.
    """
    found = np.zeros(len(book), bool) if known is None else known.copy()
    patterns = _patterns(needed, fragments)
    for first, table in book.parts(*dict.fromkeys([*columns, *context])):
        beside = [table[name].chunk(0) for name in context]
        for column in (table[name].chunk(0) for name in columns):
            is_list = pa.types.is_list(column.type)
            lines = column.flatten() if is_list else column
            owners = np.from_dlpack(pc.list_parent_indices(column)) if is_list else np.arange(len(column))
            rows = first + owners.astype(np.int64)
            lines, rows = _kept(lines, rows, np.flatnonzero(~found[rows]))
            lines, rows = _kept(lines, rows, _holding(lines, patterns, _NOT_PLAIN))
            plain = pc.utf8_normalize(pc.replace_substring(lines, "™", " "), "NFKD")
            plain = pc.replace_substring_regex(plain, _SILENT, "")
            lines, rows = _kept(lines, rows, _holding(plain, patterns, _FOLDS_TO_OTHER_LETTERS))
            for line, row in zip(lines.to_pylist(), rows.tolist(), strict=True):
                if not found[row] and test(line, *(field[row - first].as_py() for field in beside)):
                    found[row] = True
    return found


def _patterns(words: Iterable[str], fragments: Iterable[str]) -> list[str]:
    spellings = _unfolded(words)
    whole = sorted(text for text in spellings if re.fullmatch("[a-z]{1,40}", text))
    others = [re.escape(text[:40]) for text in sorted(spellings.difference(whole) | _unfolded(fragments))]
    groups = (whole[at : at + _WORDS_A_PATTERN] for at in range(0, len(whole), _WORDS_A_PATTERN))
    patterns = [f"(?:^|[^a-z])(?:{'|'.join(group)})e?y?s?(?:[^a-z]|$)" for group in groups]
    if len(whole) + len(others) <= _WORDS_A_PATTERN:
        return ["|".join(patterns + others)]
    return [*patterns, "|".join(others)] if others else patterns


def _unfolded(words: Iterable[str]) -> set[str]:
    """The starts of whatever `ingredients.words` may fold to one of `words`: "berry" to "berri", "leaves" to "leaf"."""
    stems = set(words)
    spellings = {*stems, *(f"{stem[:-1]}y" for stem in stems if stem.endswith("i"))}
    return spellings | {spelling for spelling, stem in (IRREGULAR | _SIGNS).items() if stem in stems}


# Arrow's usual ways to and from NumPy import pandas, which takes longer than the scan of a large cookbook.
def _holding(lines: pa.Array, patterns: list[str], also: str) -> np.ndarray:
    if lines.null_count == len(lines):  # Arrow would compile the patterns all the same, and most columns are empty.
        return np.zeros(0, np.int64)
    each = (*patterns[:-1], f"{patterns[-1]}|{also}")
    matches = (pc.match_substring_regex(lines, pattern, ignore_case=True) for pattern in each)
    return np.from_dlpack(pc.indices_nonzero(reduce(pc.or_, matches)))


def _kept(lines: pa.Array, rows: np.ndarray, places: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    indices = pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places.astype(np.int64))])
    return lines.take(indices), rows[places]
