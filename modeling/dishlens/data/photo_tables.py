"""Photos with CSV, Excel, JSON Lines or JSON tables beside them."""

import contextlib
import itertools
import posixpath
from collections.abc import Sequence

from dishlens.data.folder import Folder
from dishlens.data.labels import Columns, labelled_photo, note_columns
from dishlens.data.listing import Photo
from dishlens.errors import DishLensError
from dishlens.tables import TABLE_SUFFIXES, as_text, read_rows, splits_of_files


def find_tables(folder: Folder, columns: Columns) -> list[str]:
    """The folder's tables that have a column of photos."""
    tables: list[str] = []
    others = []
    for name, file in folder.files.items():
        suffix = file.suffix.lower()
        # These two are as often notes, or a camera's side files, as they are tables.
        doubtful = suffix in (".txt", ".json")
        if suffix not in TABLE_SUFFIXES or (doubtful and folder.place(name)[1] and file.stem.lower() != "metadata"):
            continue
        if suffix == ".parquet" and any(table.lower().endswith(suffix) for table in tables):
            continue  # One shard stands for them all.
        found: dict[str, None] = {}
        try:
            with contextlib.closing(read_rows(file, columns.known)) as rows:
                found = dict.fromkeys(key for row in itertools.islice(rows, 100) for key in row)
        except DishLensError as error:
            if not doubtful:
                raise
            folder.listing.note(f"not read as a table: {str(error).removesuffix('.')}")
            continue
        if "image" in columns.pick(found):
            tables.append(name)
        elif not doubtful:
            others.append(f"{name} (columns: {', '.join(found)})")
    folder.listing.note("tables not read because no column names photos; choose one with --column image=NAME", others)
    return tables


def read_tables(folder: Folder, tables: Sequence[str], columns: Columns) -> None:
    listing = folder.listing
    stated_splits = splits_of_files([folder.files[table] for table in tables], folder.root)
    without_photo = []
    without_dish_column: list[tuple[Photo, str | None]] = []
    for table in tables:
        file = folder.files[table]
        rows = list(read_rows(file, columns.known))
        found = dict.fromkeys(key for row in rows for key in row)
        picked = pick_with_image(columns, list(found), table)
        translations = columns.translations(found, picked)
        note_columns(listing, found, picked, translations)
        for number, row in enumerate(rows, 1):
            photo = labelled_photo(f"{table}, row {number}", stated_splits[file] or "", row, picked, translations)
            cell = row.get(picked["image"])
            split = dish = None
            if not (path := as_text(cell.get("path") if isinstance(cell, dict) else cell)):
                without_photo.append(photo.name)
            elif name := folder.add(photo, path, posixpath.dirname(table)):
                split, dish = folder.place(name)
                if "category" not in picked:
                    without_dish_column.append((photo, dish))
            photo.split = photo.split or split or "train"
    # Folders such as "01" or "a" only spread the files out.
    dishes = {dish for _, dish in without_dish_column if dish and not (dish.isascii() and len(dish) < 3)}
    if sum(not dish.isdigit() for dish in dishes) > 1 and "category" not in columns.off:
        listing.note("no column names the dish, so each photo's folder does; --column category= turns this off")
        for photo, dish in without_dish_column:
            photo.category = dish
    listing.note("rows left out because they have no photo", without_photo)
    folder.note_unused("no row names them")


def pick_with_image(columns: Columns, found: Sequence[str], where: str) -> dict[str, str]:
    picked = columns.pick(found)
    if "image" not in picked:
        raise DishLensError(
            f"{where}: expected a column of photos such as 'image' or 'file_name', "
            f"found {', '.join(found) or 'no rows'}. Choose one with --column image=NAME."
        )
    return picked
