"""Analyses as a table for spreadsheets: a row for each photo."""

import codecs
import csv
import io
import logging
import re
from typing import BinaryIO

from ..analysis import Analysis

log = logging.getLogger(__name__)

COLUMNS = (
    *("image", "is_food", "confident", "dish", "score", "family", "off_menu"),
    *("other_dishes", "items", "ingredients", "refined", "recipes", "error"),
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one, even inside quotes.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])')
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class CsvWriter:
    """Writes UTF-8 with a byte order mark, by which Excel knows it. The header comes with the first row."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._started, self._told_filters = file, False, False

    def write(self, path: str, result: Analysis | Exception) -> None:
        if not self._started:
            self._file.write(codecs.BOM_UTF8 + _line(list(COLUMNS)))
            self._started = True
        if isinstance(result, Analysis) and not self._told_filters:  # They are the same for every photo.
            for account in result.filters:
                log.info("%s", _CONTROL.sub(" ", account.message))
            self._told_filters = True
        row = {"image": path, **({"error": str(result)} if isinstance(result, Exception) else _cells(result))}
        self._file.write(_line([as_text(row.get(column)) for column in COLUMNS]))
        self._file.flush()


def as_text(value: object) -> str:
    """One line that no spreadsheet takes for a formula: an apostrophe stands before what would start one."""
    return "" if value is None else _FORMULA.sub(r"\1'", _CONTROL.sub(" ", str(value)))


def _cells(analysis: Analysis) -> dict[str, object]:
    lists = {
        "other_dishes": [one.label for one in analysis.categories[1:]],
        "items": [one.label for one in analysis.items],
        "ingredients": [one.label for one in analysis.ingredients],
        "refined": [one.label for one in analysis.refined if one.change != "removed"],
        "recipes": [one.title for one in analysis.recipes],
    }
    cells: dict[str, object] = {column: " | ".join(names) for column, names in lists.items()}
    for best in analysis.categories[:1]:
        cells |= {"dish": best.label, "score": best.score, "family": best.family}
    off_menu = analysis.off_menu.label if analysis.off_menu else None
    return cells | {"is_food": analysis.is_food, "confident": analysis.confident, "off_menu": off_menu}


def _line(cells: list[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode("utf-8", "backslashreplace")
