"""Recipes in rows: CSV, Excel, parquet, JSON and data sets, under the usual column names."""

import ast
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from dishlens.cookbook.readers.archive import MAX_MEMBER_BYTES
from dishlens.cookbook.readers.facts import times_in
from dishlens.cookbook.readers.fields import Skipped, labelled, make_recipe
from dishlens.cookbook.readers.files import Folder, SourceFile, name_key
from dishlens.cookbook.readers.lines import Line, lines_of
from dishlens.cookbook.readers.omissions import Omissions
from dishlens.cookbook.readers.photos import find_photo
from dishlens.cookbook.readers.table_layouts import COLUMNS, KNOWN, Layout, find_layout
from dishlens.cookbook.readers.values import as_text, join_words
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError
from dishlens.tables import HEADER_WITHIN_LINES, as_list, as_literal, column_key, pick_columns, read_rows

Row = dict[str, Any]

_SAMPLE_ROWS = 100
_R_MISSING = re.compile(r"(?<=[(,\s])NA(?=\s*[,)])")
_NO_AMOUNT = "?"


@dataclass(frozen=True, slots=True)
class _Row:
    number: int
    values: Row  # By column.
    cells: Row  # By field.
    layout: Layout


def read_table(file: SourceFile, overrides: Mapping[str, str]) -> Iterator[Recipe | Skipped]:
    path = file.tree.root / file.name if isinstance(file.tree, Folder) else cast(Path, _MemberPath(file))
    rows = read_rows(path, [*KNOWN, *overrides.values()])
    return recipes_in_rows(rows, file.where, file, overrides, file.tree.omissions)


def has_header(file: SourceFile, overrides: Mapping[str, str]) -> bool:
    """Whether a text file is a table: one of its first lines names two fields' columns."""
    with file.tree.open(file.name) as stream:
        head = stream.read(20_000).decode("utf-8-sig", "replace").splitlines()[:HEADER_WITHIN_LINES]
    names = {field: (*usual, overrides.get(field) or usual[0]) for field, usual in COLUMNS.items()}
    return any(len(pick_columns(map(column_key, re.split(r"[,;\t|(]", line)), names, {})) > 1 for line in head)


def check_overrides(overrides: Mapping[str, str]) -> None:
    pick_columns(overrides.values(), COLUMNS, overrides)


def recipes_in_rows(
    rows: Iterator[Row], where: str, file: SourceFile | None, overrides: Mapping[str, str], omissions: Omissions
) -> Iterator[Recipe | Skipped]:
    """`file` is what the photos' paths are relative to."""
    sample, rest = _sample(rows)
    found = list(dict.fromkeys(key for row in sample for key in row))
    (whole := find_layout(found, overrides)).check(found)
    named = [whole.fields[field] for field in overrides if field in whole.fields]
    layouts: dict[tuple[str, ...], Layout] = {}

    def laid_out(number: int, values: Row) -> _Row:
        if (keys := tuple(values)) not in layouts:  # JSON rows may differ in their keys.
            layouts[keys] = find_layout([*keys, *named], overrides)
        layout = layouts[keys]
        for column in layout.unused:
            if values[column] is not None and column not in (unused := omissions.columns.setdefault(where, [])):
                unused.append(column)
        cells = {field: values.get(column) for field, column in layout.fields.items()}
        if "quantities" in cells:
            cells = {field: _without_r_marks(cell) for field, cell in cells.items()}
        return _Row(number, values, cells, layout)

    first = list(itertools.starmap(laid_out, enumerate(sample, 1)))
    every = itertools.chain(first, itertools.starmap(laid_out, enumerate(rest, len(first) + 1)))
    has_row_per_line = all(map(_holds_one_line, first)) and len(_by_recipe(first)) < len(first)
    for group in _by_recipe(every) if has_row_per_line else ([row] for row in every):
        place = f"{where}, row {group[0].number}"
        try:
            yield _recipe(group, place, file)
        except DishLensError as error:
            yield Skipped(place, str(error))


def _sample(rows: Iterator[Row]) -> tuple[list[Row], Iterator[Row]]:
    """The first rows, and the rest. A fault among the first waits for its turn."""
    sample: list[Row] = []
    fault = None
    try:
        for row in itertools.islice(rows, _SAMPLE_ROWS):
            sample.append(row)
    except DishLensError as error:
        fault = error
    if not sample:
        raise fault or DishLensError("expected a row for each recipe, found none")

    def rest() -> Iterator[Row]:
        if fault:
            raise fault
        yield from rows

    return sample, rest()


def _holds_one_line(row: _Row) -> bool:
    cell, amount = row.cells.get("ingredients"), row.cells.get("quantities")
    if not isinstance(cell, str | None) or row.layout.numbered or row.layout.parts:
        return False
    with suppress(DishLensError):
        return len(_amounts(amount)) <= 1 and len(as_list(cell, prose="quantities" in row.cells)) <= 1
    return False


def _by_recipe(rows: Iterable[_Row]) -> list[list[_Row]]:
    """A table with a row for each ingredient or step repeats the recipe's title, or gives it once."""
    recipes: list[list[_Row]] = []
    titled: dict[str, list[_Row]] = {}
    current: list[_Row] | None = None
    for row in rows:
        if title := name_key(as_text(row.cells.get("title")) or ""):
            current = titled.get(title)
        if current is None or (title and _is_another(row, current[0])):
            current = titled[title] = []
            recipes.append(current)
        current.append(row)
    return recipes


def _is_another(row: _Row, first: _Row) -> bool:
    """Whether two rows of one title are two recipes. Where the columns are plainly one line's, each may have an id."""
    columns = row.layout.fields
    is_line = "quantities" in columns or not {"ingredient", "step", "instruction"}.isdisjoint(columns.values())
    telling = ("url", "image", "photo_url", "author", *(() if is_line else ("id", "instructions")))
    return any((one := row.cells.get(f)) and (other := first.cells.get(f)) and one != other for f in telling)


def _recipe(rows: Sequence[_Row], where: str, file: SourceFile | None) -> Recipe | Skipped:
    get, values, layout = rows[0].cells.get, rows[0].values, rows[0].layout
    if len(rows) > 1:  # The first value in each column holds for the recipe.
        get = {field: cell for row in rows[::-1] for field, cell in row.cells.items() if cell is not None}.get
        values = {column: cell for row in rows[::-1] for column, cell in row.values.items() if cell is not None}
    listed = [_ingredients(row, whole=len(rows) > 1) for row in rows]
    images = [*_images(get("image")), *_images(get("photo_url"))]
    return make_recipe(
        where,
        id=get("id"),
        title=get("title"),
        ingredients=[lines for lines, _ in listed],
        instructions=_distinct([_steps(row) for row in rows]),
        other_names=as_list(get("other_names")),
        description=get("description"),
        # A number here is a class index, whose names the rows do not carry.
        cuisine=None if isinstance(get("cuisine"), int) else as_list(get("cuisine"), prose=True),
        servings=get("servings"),
        author=get("author"),
        url=get("url"),
        nutrition=_nutrition(get("nutrition"))
        or {name: _without_r_marks(values.get(column)) for name, column in layout.nutrients.items()},
        times=times_in({column: _without_r_marks(values.get(column)) for column in layout.times}),
        notes=[_distinct([_lines(row.cells.get("notes"), prose=True) for row in rows]), [notes for _, notes in listed]],
        **(find_photo(file, images) if images else {}),
    )


def _distinct(lists: list[list[Line]]) -> list[list[Line]]:
    """A table with a row for each ingredient may repeat the recipe's steps in every one."""
    return lists if len(lists) == 1 else list(map(list, dict.fromkeys(map(tuple, lists))))


def _ingredients(row: _Row, whole: bool) -> tuple[list[Line], list[str]]:
    """A row's lines, and as notes the amounts that fit none. With `whole`, a cell is not split at its commas."""
    lines = _lines(row.cells.get("ingredients"), whole, as_text(row.cells.get("group")) or "")
    spare = {}
    for field in ("units", "quantities"):
        amounts = _amounts(row.cells.get(field))
        if len(amounts) == len(lines):
            lines = [
                Line(join_words(amount, text), group) for amount, (text, group) in zip(amounts, lines, strict=True)
            ]
        elif amounts:  # Food.com's two columns often differ in length, and then nothing says which amount is whose.
            spare[field] = amounts
    columns = [row.layout.numbered.get(field, {}) for field in ("quantities", "units", "ingredients")]
    for number in sorted(set().union(*columns)):
        lines += lines_of(join_words(*(row.values[named[number]] for named in columns if number in named)))
    for group, column in row.layout.parts.get("ingredients", {}).items():
        lines += _lines(row.values[column], group=group)
    return lines, labelled(spare)


def _steps(row: _Row) -> list[Line]:
    cells = [("", row.cells.get("instructions"))]
    cells += [("", row.values[column]) for _, column in sorted(row.layout.numbered.get("instructions", {}).items())]
    cells += [(group, row.values[column]) for group, column in row.layout.parts.get("instructions", {}).items()]
    return [line for group, cell in cells for line in _lines(cell, True, group)]


def _lines(cell: Any, prose: bool = False, group: str = "") -> list[Line]:
    if cell is None:
        return []
    value = as_literal(cell) if isinstance(cell, str) else cell
    return lines_of(value if isinstance(value, list | tuple | dict) else as_list(cell, prose=prose), group)


def _without_r_marks(cell: Any) -> Any:
    """R writes a missing value as NA, and a vector of one item as that item in quotes."""
    if not isinstance(cell, str):
        return cell
    return None if cell == "NA" else cell[1:-1] if re.fullmatch(r'"[^"]*"', cell) else cell


def _amounts(cell: Any) -> list[str | None]:
    """Unlike other lists, this one keeps its gaps, so that it lines up with the ingredients."""
    if cell is None or isinstance(cell, list):
        return list(map(as_text, cell or ()))
    amounts = as_list(_R_MISSING.sub(f'"{_NO_AMOUNT}"', as_text(cell) or ""))
    return [None if amount == _NO_AMOUNT else amount for amount in amounts]


def _images(cell: Any) -> Iterable[object]:
    if isinstance(cell, dict):
        return [cell.get("bytes") or cell.get("path") or cell.get("url")]
    if isinstance(cell, list):
        return [image for item in cell for image in _images(item)]
    if isinstance(cell, str) and not cell.startswith("data:"):
        return as_list(cell, prose=True)
    return [cell] if cell else []


def _nutrition(cell: Any) -> object:
    """A mapping or text. A bare list of numbers does not say what they measure."""
    if not isinstance(cell, str) or not cell.startswith(("{", "[")):
        return None if isinstance(cell, list) and not all(isinstance(item, str) for item in cell) else cell
    try:
        parsed = ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return _nutrition(parsed)


class _MemberPath(io.BytesIO):
    """An archive's member in memory, with as much of `Path` as `read_rows` uses. pyarrow reads it as a stream."""

    def __init__(self, file: SourceFile) -> None:
        super().__init__(file.read(MAX_MEMBER_BYTES))
        self.suffix = file.suffix
        self._where = file.where

    def open(self, **options: Any) -> io.TextIOWrapper:
        return io.TextIOWrapper(self, **options)

    def __str__(self) -> str:
        return self._where
