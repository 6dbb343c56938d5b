"""The files of a folder that a person would say are in it."""

import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from dishlens.cookbook import layout
from dishlens.errors import DishLensError
from dishlens.ownership import is_model_or_dry_run

log = logging.getLogger(__name__)

_CLUTTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "icon\r"})


def _say_skipped(output: Path) -> None:
    log.info("%s is left out, since dishlens wrote it. To read it, name it.", output)


def visible_files(folder: str | os.PathLike[str], on_output: Callable[[Path], None] = _say_skipped) -> list[Path]:
    """Every file under a folder, sorted, without hidden files and what macOS, Windows and Office leave behind.

    Linked folders are followed, except back into a folder above them. Models, dry runs and indexes in its
    sub-folders are left out too, and given to `on_output`.
    """
    return list(_walk(Path(folder), frozenset(), on_output))


def _walk(folder: Path, above: frozenset[Path], on_output: Callable[[Path], None]) -> Iterator[Path]:
    if (real := Path(os.path.realpath(folder))) in above:  # Path.resolve raises on a loop of links.
        return
    if above and is_model_or_dry_run(folder):
        on_output(folder)
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise DishLensError(f"Cannot list the folder {folder}: {error.strerror}.") from error
    if above and layout.is_index(folder):
        on_output(folder)
        entries = [entry for entry in entries if entry.name not in layout.FILES]
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name.lower() in _CLUTTER:
            continue
        if _is_folder(entry):
            yield from _walk(folder / entry.name, above | {real}, on_output)
        elif entry.is_symlink() or entry.is_file():  # A broken link is listed, so that its reader reports it.
            yield folder / entry.name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A loop of links, or a link into a folder that may not be read.
        return False
