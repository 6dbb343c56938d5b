"""A `datasets` data set, from the Hub or from `save_to_disk`: every split of it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dishlens.cookbook.readers.fields import Skipped
from dishlens.cookbook.readers.files import Folder, SourceFile
from dishlens.cookbook.readers.omissions import Omissions
from dishlens.cookbook.readers.photos import find_photo
from dishlens.cookbook.readers.table import Row, recipes_in_rows
from dishlens.cookbook.recipe import Recipe
from dishlens.tables import column_key, open_dataset


def read_dataset(source: str, overrides: Mapping[str, str], omissions: Omissions) -> Iterator[Recipe | Skipped]:
    for name, split in open_dataset(source).items():
        if len(split):
            yield from recipes_in_rows(_rows(split), f"{source}, split {name}", None, overrides, omissions)


def _rows(split: Any) -> Iterator[Row]:
    import datasets
    from huggingface_hub.constants import HF_HUB_CACHE

    features = {column_key(name): feature for name, feature in split.features.items()}
    labels = {key: feature.names for key, feature in features.items() if isinstance(feature, datasets.ClassLabel)}
    images = [key for key, feature in features.items() if isinstance(feature, datasets.Image)]
    # A data set of loose photo files has their paths, which lead into one of these and may lead nowhere else.
    caches = [Folder(Path(cache), Omissions()) for cache in (HF_HUB_CACHE, datasets.config.HF_DATASETS_CACHE)]
    for batch in split.with_format("arrow").iter(batch_size=256):
        for row in batch.rename_columns(list(map(column_key, batch.column_names))).to_pylist():
            for key, names in labels.items():
                row[key] = None if row[key] is None or row[key] < 0 else names[row[key]]
            for key in images:
                if row[key] and not row[key]["bytes"] and (path := row[key]["path"]):
                    found = (find_photo(SourceFile(cache, ""), [], [path])["photo"] for cache in caches)
                    row[key]["bytes"] = next(filter(None, found), None)
            yield row
