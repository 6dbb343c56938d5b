"""A CSV, Excel, JSON Lines, JSON or parquet file as a stream of rows."""

import csv
import itertools
import json
import logging
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from dishlens.errors import DishLensError
from dishlens.tables.columns import bare_key, column_key
from dishlens.tables.workbooks import read_sheets

log = logging.getLogger(__name__)

Row = dict[str, Any]

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".ndjson", ".json", ".parquet"})
HEADER_WITHIN_LINES = 50
# "Ingredients (one per line)", but not the language of "Name (zh)".
_REMARK = re.compile(r"\s*(?:[(\[（](?![a-z]{2}(?:[-_]\w+)?[)\]）])|\n| [-–] |:).*", re.DOTALL | re.IGNORECASE)
_SAVE_AS_UTF8 = "Save it as UTF-8 (in Excel: 'CSV UTF-8')."


def read_rows(path: Path, known: Collection[str]) -> Generator[Row, None, None]:
    """Yield each row that is not empty, keyed by `column_key`, with text trimmed and empty cells as None.

    `known` holds column names by which a header is found under title rows, and behind a remark in brackets.
    The cells of a CSV or a workbook are all text. The rows of a JSON file or a workbook may differ in their keys.
    """
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise DishLensError(
            f"{path}: expected a table ({', '.join(sorted(TABLE_SUFFIXES))}). Save a spreadsheet as .xlsx."
        )
    try:
        for row in {".parquet": _parquet_rows, ".xlsx": _workbook_rows}.get(suffix, _text_rows)(path, known):
            row = {key: (cell.strip() or None) if isinstance(cell, str) else cell for key, cell in row.items()}
            if any(cell is not None for cell in row.values()):
                yield row
    except UnicodeDecodeError:
        raise DishLensError(f"{path} is not UTF-8 text. {_SAVE_AS_UTF8}") from None
    except RecursionError:
        raise DishLensError(f"{path}: the JSON is nested too deeply to be a table.") from None
    except OSError as error:
        raise DishLensError(f"Cannot read {path}: {error.strerror or error}.") from error


def _text_rows(path: Path, known: Collection[str]) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig") as file:
        if path.suffix.lower() == ".json":
            yield from _json_rows(path, file.read(), known)
        elif path.suffix.lower() in (".jsonl", ".ndjson"):
            yield from _json_lines(path, file)
        else:
            yield from _csv_rows(path, file, known)


@lru_cache(maxsize=256)
def _keys(names: tuple[str, ...]) -> list[str]:
    return [column_key(name) or f"column_{number}" for number, name in enumerate(names, 1)]


def _distinct_keys(names: Iterable[str], where: str) -> list[str]:
    keys = _keys(tuple(names))
    if len(set(keys)) < len(keys):
        repeated = next(key for key in keys if keys.count(key) > 1)
        raise DishLensError(f"{where}: two columns are named '{repeated}'. Rename or remove one.")
    return keys


def _keyed(record: Any, where: str) -> Row:
    if not isinstance(record, dict):
        raise DishLensError(f"{where}: expected an object with named fields, found {str(record)[:40]!r}.")
    return dict(zip(_distinct_keys(record, where), record.values(), strict=True))


def _csv_rows(path: Path, file: Iterator[str], known: Collection[str]) -> Iterator[Row]:
    head = list(itertools.islice(file, HEADER_WITHIN_LINES))
    if any("\0" in line for line in head):
        raise DishLensError(f"{path} holds NUL bytes, as UTF-16 and binary files do. {_SAVE_AS_UTF8}")
    if not any(line.strip() for line in head):
        return
    line, delimiter = _find_header(head, known)
    skipped = line
    reader = csv.reader(itertools.chain(head[line:], file), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        width = len(header := next(reader))
        header = _without_empty_end(header)
        keys = _header_keys(header, known, f"{path}, line {line + 1}")
        line = skipped + reader.line_num
        for cells in reader:
            filled = _without_empty_end(cells)
            if filled and filled != header:  # Joined files repeat their header.
                if len(filled) > width or len(cells) < len(keys):
                    raise DishLensError(
                        f"{path}, line {line + 1}: expected {len(keys)} cells as in the header, found {len(cells)}. "
                        f"Give every row each column, and put quotes around a cell that contains {delimiter!r}."
                    )
                yield _under(keys, filled)
            line = skipped + reader.line_num
    except csv.Error as error:
        raise DishLensError(f"{path}, line {line + 1}: {error}. Look for a stray or unclosed quote.") from None


def _workbook_rows(path: Path, known: Collection[str]) -> Iterator[Row]:
    """The rows of every sheet that has as many known columns as a table needs; failing that, of the first."""
    sheets = []
    for name, rows in read_sheets(path):
        if merits := [_merit(cells, known)[:2] for cells in rows[:HEADER_WITHIN_LINES]]:
            line = merits.index(max(merits))
            sheets.append((merits[line][0], name, rows[line], rows[line + 1 :]))
    enough = min(2, max((names for names, *_ in sheets), default=0))
    for number, (names, name, header, body) in enumerate(sheets):
        if names < enough or (number and not names):
            log.warning("%s: the sheet %r was not read, since it lacks the usual columns.", path, name)
            continue
        header = _without_empty_end(header)
        keys = _header_keys(header, known, f"{path}, sheet {name}")
        yield from (_under(keys, filled) for filled in map(_without_empty_end, body) if filled != header)


def _header_keys(header: list[str], known: Collection[str], where: str) -> list[str]:
    """A known name loses its remark, unless that tells two columns apart."""
    wanted, bare = _bare_keys(tuple(known)), [bare_key(_REMARK.sub("", name)) for name in header]
    names = [
        _REMARK.sub("", name) if key in wanted and bare.count(key) == 1 and bare_key(name) not in wanted else name
        for name, key in zip(header, bare, strict=True)
    ]
    return _distinct_keys(names, where)


def _under(keys: list[str], cells: list[str]) -> Row:
    """A row by its header. Cells past the last name are in columns without one."""
    unnamed = (f"column_{number + 1}" for number in range(len(keys), len(cells)))
    return dict(itertools.zip_longest([*keys, *unnamed], cells))


def _merit(cells: list[str], known: Collection[str]) -> tuple[int, bool, int]:
    """How much a row looks like a header: its known names, whether it has several cells, and how many."""
    names = [name for name in map(bare_key, cells) if name]
    without_remarks = (bare_key(_REMARK.sub("", cell)) for cell in cells if len(names) > 1)
    return len(_bare_keys(tuple(known)).intersection([*names, *without_remarks])), len(names) > 1, len(names)


@lru_cache(maxsize=8)
def _bare_keys(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(bare_key, names))


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)]


def _find_header(head: list[str], known: Collection[str]) -> tuple[int, str]:
    """The line and delimiter that give the most known names; failing that, the first line with several cells."""
    stated = re.match(r'"?sep=(.)', head[0], re.IGNORECASE)

    def merit(choice: tuple[int, str]) -> tuple[int, bool, int, int]:
        line, delimiter = choice
        cells = next(csv.reader([head[line][:10_000]], delimiter=delimiter, skipinitialspace=True), [])
        names, has_several, count = _merit(cells, known)
        return names, has_several, -line, count

    lines = [line for line in range(bool(stated), len(head)) if head[line].strip()] or [0]
    return max(itertools.product(lines, stated[1] if stated else ",;\t|"), key=merit)


def _json_lines(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
            except ValueError as error:
                cause = getattr(error, "msg", error)
                raise DishLensError(f"{path}, line {number}: expected one JSON object a line ({cause}).") from None
            yield _keyed(record, f"{path}, line {number}")


def _json_rows(path: Path, text: str, known: Collection[str]) -> Iterator[Row]:
    try:
        document = json.loads(text)
    except ValueError as error:
        if getattr(error, "msg", "") != "Extra data":
            raise DishLensError(f"{path} is not valid JSON: {error}.") from None
        yield from _json_lines(path, text.split("\n"))  # `datasets` and pandas write JSON Lines under this suffix.
        return
    if isinstance(document, dict):
        document = _records(path, document, known)
    if not isinstance(document, list):
        raise DishLensError(f"{path}: expected a list of objects, found {str(document)[:40]!r}.")
    for number, record in enumerate(document, 1):
        yield _keyed(record, f"{path}, item {number}")


def _records(path: Path, document: Row, known: Collection[str]) -> list[Any]:
    """The rows in a top-level object: its one list of objects, its values keyed by id, or itself."""
    if all(isinstance(value, dict) for value in document.values()):
        return [row if not row or "id" in _keys(tuple(row)) else {"id": key, **row} for key, row in document.items()]
    wanted = set(map(bare_key, known))
    own_fields = wanted.intersection(map(bare_key, document))
    lists = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict) and bare_key(key) not in own_fields
    ]
    with_fields = [key for key in lists if wanted.intersection(map(bare_key, document[key][0]))]
    has_own_list = any(isinstance(value, list) and bare_key(key) in own_fields for key, value in document.items())
    if has_own_list or (own_fields and not with_fields):
        return [document]
    if len(candidates := with_fields or lists) == 1:
        return document[candidates[0]]
    raise DishLensError(f"{path}: expected one list of objects, found the keys {', '.join(list(document)[:10])}.")


def _parquet_rows(path: Path, known: Collection[str]) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            keys = _distinct_keys(file.schema_arrow.names, str(path))
            for batch in file.iter_batches(batch_size=64):
                yield from batch.rename_columns(keys).to_pylist()
    except pa.ArrowException as error:
        raise DishLensError(f"{path} is not a readable parquet file: {error}") from error
