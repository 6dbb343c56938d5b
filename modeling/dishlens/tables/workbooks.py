"""The sheets of an Excel workbook, as rows of text."""

import datetime
import logging
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from dishlens.errors import DishLensError
from dishlens.tables.cells import as_text

log = logging.getLogger(__name__)

MAX_UNPACKED_BYTES = 500_000_000


def read_sheets(path: Path) -> list[tuple[str, list[list[str]]]]:
    """Each visible sheet's name and rows. A formula gives the value that the spreadsheet last showed."""
    import openpyxl

    with _reading(path), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise DishLensError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV UTF-8.")
    sheets = []
    with _reading(path), closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        for sheet in workbook.worksheets:
            if sheet.sheet_state != "visible":
                log.warning("%s: the sheet %r was not read, since it is hidden.", path, sheet.title)
                continue
            sheet.reset_dimensions()  # Some programs state too few rows.
            rows = ([_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True))
            sheets.append((sheet.title, [row for row in rows if any(row)]))
    return sheets


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of each feature that it would not save.
            yield
    except OSError:
        raise
    except Exception as error:  # It passes on the errors of zipfile, of its XML parser and of its own checks.
        raise DishLensError(
            f"{path} is not a readable Excel workbook ({error}). Save it again as .xlsx, without a password."
        ) from error


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    return unescape(as_text(cell) or "")
