"""Roboflow's `_classes.csv`: a row for each photo, with a column of 0 and 1 for each class."""

import csv
import posixpath
from pathlib import Path

from dishlens.data.folder import Folder
from dishlens.data.listing import Photo, dish_name
from dishlens.data.text_files import read_lines
from dishlens.errors import DishLensError
from dishlens.tables import column_key, read_rows

CLASS_TABLE = "_classes.csv"
_PHOTO = "filename"
_TICKS = {"1": True, "1.0": True, "1,0": True, "true": True, "0": False, "0.0": False, "0,0": False, "false": False}


def find_class_tables(folder: Folder) -> list[str]:
    return [name for name, file in folder.files.items() if file.name.lower() == CLASS_TABLE]


def read_class_tables(folder: Folder, tables: list[str]) -> None:
    several = []
    for table in tables:
        file = folder.files[table]
        rows = list(read_rows(file, [_PHOTO]))
        spelling = _spellings(file)
        for number, row in enumerate(rows, 1):
            where = f"{table}, row {number}"
            if not (path := row.pop(next((key for key in row if key.replace("_", "") == _PHOTO), ""), None)):
                raise DishLensError(f"{where}: expected a photo in the column '{_PHOTO}', found none.")
            ticked = [key for key, cell in row.items() if _is_ticked(cell, key, where) and key != "unlabeled"]
            dishes = [dish_name(spelling.get(key)) or key for key in ticked]
            photo = Photo(where, folder.place(table)[0] or "train", category=dishes[0] if len(dishes) == 1 else None)
            if (name := folder.add(photo, path, posixpath.dirname(table))) and len(dishes) > 1:
                photo.labels = dishes
                several.append(name)
    folder.listing.note("photos that teach no dish because they have several classes and no boxes", several)
    folder.note_unused("no row names them")


def _is_ticked(cell: str | None, column: str, where: str) -> bool:
    if (ticked := _TICKS.get((cell or "0").lower())) is None:
        raise DishLensError(f"{where}: expected 0 or 1 in the column '{column}', found '{cell}'.")
    return ticked


def _spellings(file: Path) -> dict[str, str]:
    """Each column's name as it is written, which `read_rows` folds."""
    for _, line in read_lines(file):
        for delimiter in ",;\t|":
            names = {
                column_key(name): name for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            }
            if _PHOTO in (key.replace("_", "") for key in names):
                return names
    return {}
