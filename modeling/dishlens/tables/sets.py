"""Open a `datasets` data set, on disk or on the Hub."""

from __future__ import annotations

import glob
import hashlib
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dishlens.errors import DishLensError
from dishlens.tables.files import visible_files

if TYPE_CHECKING:
    import datasets

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
    **dict.fromkeys(("evaluation", "eval"), "evaluation"),
}
_SPLIT_SPELLING = re.compile(r"\d*(\D+?)(?:set|data|dataset|split|images|imgs|photos)?\d*")
_SHARD = re.compile(r"[-_.]?\d+(?:-of-\d+(?:-\w+)?)?$")
_HUB_ID = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?::(?P<config>[^@]+))?(?:@(?P<revision>.+))?", re.ASCII)


def split_name(name: str) -> str | None:
    """The split that the whole name means, if any: `Train_Set`, `val2017`, `test images`.

    That is train, validation, test, or evaluation, which people use for either of the last two.
    """
    spelling = _SPLIT_SPELLING.fullmatch(re.sub(r"[-_.\s]", "", name.lower()))
    return _SPLITS.get(spelling[1]) if spelling else None


def splits_of_files(files: Sequence[Path], folder: Path) -> dict[Path, str | None]:
    """The split that each table's name or folder states: `test.csv`, `test-00000-of-00002.parquet`, `test/0.parquet`.

    `food_test.csv` counts only beside a `food_train.csv`, and `test kitchen.csv` never.
    """
    stems = {file: _SHARD.sub("", file.stem) for file in files}
    last_words = {file: split_name(re.split(r"[-_. ]", stem)[-1]) for file, stem in stems.items()}
    paired = "train" in last_words.values()
    splits = {}
    for file, stem in stems.items():
        stated = filter(None, map(split_name, (stem, *file.relative_to(folder).parts[:-1])))
        splits[file] = next(stated, last_words[file] if paired else None)
    return splits


def is_saved_dataset(folder: Path) -> bool:
    """Whether `save_to_disk` wrote this folder."""
    return (folder / "dataset_dict.json").is_file() or all(
        (folder / name).is_file() for name in ("state.json", "dataset_info.json")
    )


def open_dataset(source: str, splits: Collection[str] | None = None) -> datasets.DatasetDict:
    """Open a parquet file or folder, a `save_to_disk` folder, or a Hub id written `owner/name[:config][@revision]`.

    `splits` spares the reading of parquet files that belong to other splits.
    """
    import datasets

    path = Path(source).expanduser()
    if not path.exists():
        return _from_hub(source)
    try:
        if is_saved_dataset(path):
            saved = datasets.load_from_disk(str(path))
            return saved if isinstance(saved, datasets.DatasetDict) else datasets.DatasetDict(train=saved)
        return _from_parquet(path, splits)
    except DishLensError:
        raise
    except (OSError, ValueError, datasets.exceptions.DatasetsError) as error:
        raise DishLensError(f"Cannot read the data set {source}: {_one_line(error)}") from error


def _from_parquet(path: Path, wanted: Collection[str] | None) -> datasets.DatasetDict:
    import datasets
    from pyarrow.dataset import ParquetFragmentScanOptions

    folder, files = (path, visible_files(path)) if path.is_dir() else (path.parent, [path])
    files = [file for file in files if file.suffix.lower() == ".parquet"]
    if not files:
        raise DishLensError(f"{path}: expected parquet files or a folder written by save_to_disk, found neither.")
    groups: dict[str, list[Path]] = {}
    for file, split in splits_of_files(files, folder).items():
        groups.setdefault(split or "train", []).append(file.absolute())
    opened = datasets.DatasetDict()
    for split in dict.fromkeys(_SPLITS.values()):
        if split in groups and (wanted is None or split in wanted):
            # The library's cache looks only at a file's date, which a copy or an unzip can preserve.
            state = [(file, file.stat().st_size, file.stat().st_ctime_ns) for file in groups[split]]
            opened[split] = datasets.Dataset.from_parquet(
                [glob.escape(str(file)) for file in groups[split]],
                split=datasets.NamedSplit(split),
                config_name=hashlib.sha256(ascii(state).encode()).hexdigest()[:16],
                batch_size=64,
                # Buffering ahead would keep each whole file in memory.
                fragment_scan_options=ParquetFragmentScanOptions(pre_buffer=False),
            )
    return opened


def _from_hub(source: str) -> datasets.DatasetDict:
    import datasets

    if not (match := _HUB_ID.fullmatch(source)):
        raise DishLensError(f"{source}: no such file or folder, and not a Hub id (owner/name[:config][@revision]).")
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # Otherwise each load is reported to a counter.
    try:
        return datasets.load_dataset(match["repo"], match["config"], revision=match["revision"])
    except Exception as error:  # The library passes on the errors of its HTTP client, its readers and its own.
        raise DishLensError(
            f"{source}: no such file or folder, and it could not be loaded from the Hub: {_one_line(error)}"
        ) from error


def _one_line(error: BaseException) -> str:
    return " ".join(str(error.__cause__ or error).split())[:300]
