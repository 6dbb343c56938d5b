"""Data sets from the Hub, parquet files and `save_to_disk` folders. Embedded photos stay in their mapped files."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.compute as pc

from dishlens.data.folder import Folder
from dishlens.data.labels import Columns, labelled_photo, note_columns
from dishlens.data.listing import SPLITS, Listing
from dishlens.data.photo_tables import pick_with_image
from dishlens.data.split_folders import EVALUATION
from dishlens.errors import DishLensError
from dishlens.tables import open_dataset, split_name


def read_dataset(
    source: str, listing: Listing, columns: Columns, splits: Collection[str], folder: Callable[[], Folder] | None
) -> None:
    """`folder` gives the files that relative paths refer to. A Hub data set has none."""
    # A file that states no split counts as train, and its own `split` column may hold the wanted rows.
    parts = open_dataset(source, [*splits, EVALUATION]) or open_dataset(source, ["train"])
    if EVALUATION in map(split_name, parts):  # Its meaning depends on all the others.
        parts, splits = open_dataset(source), (*SPLITS, EVALUATION)
    without_photo: list[str] = []
    for part, dataset in parts.items():
        split = split_name(part) or ("train" if len(parts) == 1 else None)
        if split is None:
            listing.note(f"the split '{part}' ({len(dataset):,} rows) is left out: it is not train, validation or test")
        elif split in splits or "split" in columns.pick(dataset.column_names):
            without_photo += _read_split(dataset, split, listing, columns, folder)
    listing.note("rows left out because they have no photo", without_photo)


def _read_split(
    dataset: datasets.Dataset, split: str, listing: Listing, columns: Columns, folder: Callable[[], Folder] | None
) -> list[str]:
    """List one split's photos, and return the names of the rows that have none."""
    picked = pick_with_image(columns, dataset.column_names, listing.name)
    translations = columns.translations(dataset.column_names, picked)
    note_columns(listing, dataset.column_names, picked, translations)
    if split != "train":
        picked.pop("split", None)
    store = _image_store(dataset, picked["image"], listing.name)
    listing.stores.append(store)
    label_columns = {column for field, column in picked.items() if field != "image"} | set(translations)
    without_photo = []
    for index, (embedded, path, row) in enumerate(_rows(dataset, store, label_columns)):
        photo = labelled_photo(f"{listing.name} {split} row {index + 1}", split, row, picked, translations)
        if photo.id:
            photo.name += f" (id {photo.id})"
        if embedded:
            photo.stored = (len(listing.stores) - 1, index)
            listing.photos.append(photo)
        elif not path:
            without_photo.append(photo.name.removeprefix(f"{listing.name} "))
        elif isinstance(dataset.features[picked["image"]], datasets.Image) and Path(path).is_absolute():
            photo.path = Path(path)  # How `datasets` refers to the files of an image folder.
            listing.photos.append(photo)
        elif folder:
            folder().add(photo, path)
        else:
            listing.unreadable.append((photo, f"the row holds only the name or address '{path}', which is not fetched"))
    return without_photo


def _image_store(dataset: datasets.Dataset, column: str, source: str) -> datasets.Dataset:
    store = dataset.with_format(None).select_columns([column])
    kind = store.data.schema.field(column).type
    plain = kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    if not plain and not (pa.types.is_struct(kind) and {"bytes", "path"} & {field.name for field in kind}):
        raise DishLensError(
            f"{source}: expected one photo a row in the column '{column}', found {kind}. "
            "Choose another with --column image=NAME."
        )
    store = store if column == "image" else store.rename_column(column, "image")
    return store.cast_column("image", datasets.Image(decode=False))


def _rows(
    dataset: datasets.Dataset, store: datasets.Dataset, columns: Collection[str]
) -> Iterator[tuple[bool, str | None, dict[str, Any]]]:
    """For each row: whether it holds a photo's bytes, the photo's path, and its labels with class numbers named."""
    batches = (part.with_format("arrow").iter(1000) for part in (dataset, store))
    for batch, images in zip(*batches, strict=True):
        labels = {column: _named(batch[column].to_pylist(), dataset.features[column]) for column in columns}
        embedded = pc.struct_field(images["image"], "bytes").is_valid().to_pylist()
        for index, path in enumerate(pc.struct_field(images["image"], "path").to_pylist()):
            yield embedded[index], path, {column: cells[index] for column, cells in labels.items()}


def _named(cell: Any, feature: Any) -> Any:
    while isinstance(feature, datasets.List | datasets.LargeList):
        feature = feature.feature
    if not isinstance(feature, datasets.ClassLabel) or cell is None:
        return cell
    if isinstance(cell, list):
        return [_named(item, feature) for item in cell]
    return feature.int2str(cell) if cell >= 0 else None  # -1 marks a withheld label.
