"""Tables, folders and data sets as people leave them, for the photo and recipe readers alike."""

from dishlens.tables.cells import as_list, as_literal, as_text
from dishlens.tables.columns import USUAL_COLUMNS, column_key, pick_columns
from dishlens.tables.files import visible_files
from dishlens.tables.rows import HEADER_WITHIN_LINES, TABLE_SUFFIXES, read_rows
from dishlens.tables.sets import is_saved_dataset, open_dataset, split_name, splits_of_files

__all__ = [
    "HEADER_WITHIN_LINES",
    "TABLE_SUFFIXES",
    "USUAL_COLUMNS",
    "as_list",
    "as_literal",
    "as_text",
    "column_key",
    "is_saved_dataset",
    "open_dataset",
    "pick_columns",
    "read_rows",
    "split_name",
    "splits_of_files",
    "visible_files",
]
