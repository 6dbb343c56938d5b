"""Recognise what kind of source a path or Hub id is, and list its photos."""

import functools
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from dishlens.data import coco, papers, roboflow, yolo
from dishlens.data.arrow_sets import read_dataset
from dishlens.data.dish_folders import read_dish_folders
from dishlens.data.folder import Folder
from dishlens.data.labels import Columns
from dishlens.data.listing import Listing
from dishlens.data.photo_tables import find_tables, read_tables
from dishlens.data.split_folders import EVALUATION, meaning_of_evaluation, splits_among
from dishlens.errors import DishLensError
from dishlens.tables import TABLE_SUFFIXES, is_saved_dataset


def list_sources(sources: Sequence[str], columns: Columns, splits: Collection[str]) -> list[Listing]:
    """One listing a source, each under a short name of its own. `splits` is a hint: others may be listed too."""
    listings: dict[str, Listing] = {}
    for source in map(os.fspath, sources):
        path = Path(os.path.normpath(Path(source).expanduser().absolute()))
        local = bool(source) and path.exists()
        key, name = (str(path.resolve()), path.name) if local else (source, source)
        if key in listings:
            listings[key].note("given more than once, and read once")
            continue
        if any(listing.name == name for listing in listings.values()):
            name = f"{name} ({len(listings) + 1})"
        listing = listings[key] = Listing(name)
        if local:
            _read_local(path, listing, columns, splits)
        else:
            read_dataset(source, listing, columns, splits, None)
    columns.require_all_found()
    _name_splits(list(listings.values()))
    return list(listings.values())


def _name_splits(listings: Sequence[Listing]) -> None:
    """Settle the splits that only their neighbours can tell: a source's own name, and `evaluation`."""
    named = splits_among(listing.name for listing in listings)
    named = named if "train" in named.values() else {}
    for listing in listings:
        photos = [*listing.photos, *(photo for photo, _ in listing.unreadable)]
        if named.get(listing.name, "train") != "train" and all(photo.split == "train" for photo in photos):
            listing.note(f"read as the {named[listing.name]} split, by its name")
            for photo in photos:
                photo.split = named[listing.name]
        if unsettled := [photo for photo in photos if photo.split == EVALUATION]:
            split = meaning_of_evaluation({*named.values(), *(photo.split for photo in photos)}, listing.name)
            listing.note(f"the evaluation split is read as {split}")
            for photo in unsettled:
                photo.split = split


def _read_local(path: Path, listing: Listing, columns: Columns, splits: Collection[str]) -> None:
    folder = functools.cache(lambda: Folder(path if path.is_dir() else path.parent, listing))
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml") and (label_files := yolo.find_yolo(folder())):
        yolo.read_yolo(folder(), label_files)
        return
    if path.is_file() and path.suffix.lower() not in TABLE_SUFFIXES:
        raise DishLensError(
            f"{path}: expected a folder of photos, a table (CSV, .xlsx, JSON Lines, JSON or parquet) or a Hub id. "
            "Unpack an archive first, and save another spreadsheet as .xlsx."
        )
    if is_saved_dataset(path) or (path.is_file() and path.suffix.lower() == ".parquet"):
        read_dataset(str(path), listing, columns, splits, folder)
    elif path.is_file():
        folder().files.setdefault(path.name, path)  # It may be a hidden file.
        if path.name.lower() == roboflow.CLASS_TABLE:
            roboflow.read_class_tables(folder(), [path.name])
        elif coco.is_coco(path):
            coco.read_coco(folder(), [path.name])
        else:
            read_tables(folder(), [path.name], columns)
    elif labels := papers.find_vireo(folder()):
        papers.read_vireo(folder(), labels)
    elif root := papers.find_uec(folder()):
        papers.read_uec(folder(), root)
    elif "image" in columns.off:
        read_dish_folders(folder())
    elif annotations := [name for name, file in folder().files.items() if coco.is_coco(file)]:
        coco.read_coco(folder(), annotations)
    elif label_files := yolo.find_yolo(folder()):
        yolo.read_yolo(folder(), label_files)
    elif tables := roboflow.find_class_tables(folder()):
        roboflow.read_class_tables(folder(), tables)
    elif not (tables := find_tables(folder(), columns)):
        read_dish_folders(folder())
    elif texts := [table for table in tables if not table.lower().endswith(".parquet")]:
        if len(texts) < len(tables):
            raise DishLensError(
                f"{path}: both parquet files and {texts[0]} list photos. Pass the file or files to read instead."
            )
        read_tables(folder(), texts, columns)
    else:
        read_dataset(str(path), listing, columns, splits, folder)
        folder().note_unused("no row names them")
