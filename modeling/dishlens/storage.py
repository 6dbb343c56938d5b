"""Where dishlens keeps things, and how a folder is written without ever being half there."""

import json
import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

from filelock import FileLock

from .errors import DishLensError
from .hashing import digest, file_digest
from .ownership import KEPT, Plan, files_in, plan_replacement

log = logging.getLogger(__name__)

ASSETS = Path(__file__).parent / "assets"
_PLAN = ".plan.json"  # In a finished replacement, until room has been made for it.
_RECEIPTS = "written"


def cache_folder() -> Path:
    """Converted backbones and computed features. Everything in it can be made again."""
    folder = _cache_path()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _cache_path() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dishlens"
    return Path(os.environ.get("DISHLENS_CACHE") or default).expanduser()


def beside(folder: Path, purpose: str) -> Path:
    """A hidden path next to `folder`, and so on the same file system."""
    folder = folder.resolve()
    return folder.parent / f".{folder.name}.{purpose}"


def is_occupied(path: Path) -> bool:
    """Hidden entries, such as `.git` and `.DS_Store`, do not count."""
    return path.is_file() or (path.is_dir() and any(not entry.name.startswith(".") for entry in path.iterdir()))


class _TidyLock(FileLock):
    """Takes its file away while it still holds it. filelock makes a waiter that had opened that file start again."""

    def release(self, force: bool = False) -> None:
        if self.is_locked and (force or self.lock_counter == 1):
            with suppress(OSError):  # Windows refuses, and there filelock removes the file itself.
                Path(self.lock_file).unlink()
        super().release(force)


def locked(folder: Path) -> FileLock:
    """The lock that writers of `folder` take. One thread may take it more than once."""
    if os.path.ismount(folder.resolve()):
        raise DishLensError(f"{folder} is a mount point, which cannot be replaced safely. Choose a folder inside it.")
    path = beside(folder, "lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    return _TidyLock(path, is_singleton=True)


@contextmanager
def staged(folder: Path, own: Collection[str] | None = None) -> Iterator[Path]:
    """Yield an empty folder whose files replace those of `folder` once the block has succeeded.

    With `own` it is one of the user's output folders, where nothing of theirs is lost (see `plan_replacement`).
    Without, it is dishlens's alone, as in the cache, and all that it held goes.
    The folder is out of sight while its entries change, and comes back as itself: a shell may be standing in it.
    """
    folder = folder.resolve()
    new, aside = beside(folder, "new"), beside(folder, "old")
    with locked(folder):
        recover(folder)
        if aside.exists():
            raise DishLensError(
                f"an interrupted run left the earlier {folder} in {aside}. Move one of the two away, and run again."
            )
        shutil.rmtree(new, ignore_errors=True)
        new.mkdir()
        try:
            yield new
            plan = Plan(remove=list(files_in(folder))) if own is None else plan_replacement(folder, new, own)
            if folder.exists():
                (new / _PLAN).write_text(json.dumps(asdict(plan)), encoding="utf-8")
                _flush(new)
                folder.rename(aside)
            else:
                _flush(new)
                new.rename(folder)
        finally:
            recover(folder)
            shutil.rmtree(new, ignore_errors=True)


def recover(folder: Path) -> None:
    """Finish a replacement that has put `folder` aside, also one that was killed. Every step can be repeated."""
    folder = folder.resolve()
    new, aside = beside(folder, "new"), beside(folder, "old")
    if not os.path.isdir(aside):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
        return
    with locked(folder):
        if not aside.is_dir() or (folder.exists() and any(folder.iterdir())):
            return
        if (new / _PLAN).exists():
            _make_room(aside, Plan(**json.loads((new / _PLAN).read_bytes())))
            (new / _PLAN).unlink()
        for name, file in files_in(new).items():
            _move(file, aside / name)
        with suppress(FileNotFoundError):
            folder.rmdir()
        aside.rename(folder)
        shutil.rmtree(new, ignore_errors=True)


def _make_room(folder: Path, plan: Plan) -> None:
    for name in plan.remove:
        (folder / name).unlink(missing_ok=True)
    for name, target in plan.move.items():
        if os.path.lexists(folder / name):
            _move(folder / name, folder / target)
    for parent in sorted({parent for name in (*plan.remove, *plan.move) for parent in Path(name).parents[:-1]})[::-1]:
        with suppress(OSError):  # Only an empty one goes.
            (folder / parent).rmdir()
    for note in plan.notes:
        log.warning("%s", note)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


@contextmanager
def staged_file(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write, which becomes `path` once the block has succeeded.

    Only a file that dishlens wrote there, and that is unchanged, is replaced. With `overwrite` another is renamed.
    """
    path = path.parent.resolve() / path.name
    if path.is_dir():
        raise DishLensError(f"{path} is a folder. Choose another name.")
    if os.path.lexists(path) and not overwrite and not was_written(path):
        raise DishLensError(
            f"{path} exists, and is not a file that dishlens wrote, or has been changed since. Choose another name, "
            "or add --overwrite, which keeps that file under a new one."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".new-{os.getpid()}{path.suffix}")
    try:
        yield new
        if os.path.lexists(path) and not was_written(path):
            names = (path.with_stem(f"{path.stem}.{KEPT}-{number}") for number in count(1))
            kept = path.rename(next(name for name in names if not os.path.lexists(name)))
            log.warning("The earlier %s is now %s.", path, kept.name)
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)
    _receipt(path).parent.mkdir(parents=True, exist_ok=True)
    _receipt(path).write_bytes(file_digest(path).encode())


def was_written(path: Path) -> bool:
    """Whether `staged_file` wrote this file, as it is now. `path` is absolute, and its folder resolved."""
    return _receipt(path).is_file() and path.is_file() and _receipt(path).read_bytes() == file_digest(path).encode()


def written_among(paths: Iterable[Path]) -> set[Path]:
    """The same for many files, at the cost of one listing."""
    names = {folder.name for folder in (_cache_path() / _RECEIPTS).glob("*")}
    return {path for path in paths if path.name in names and was_written(path.parent.resolve() / path.name)}


def _receipt(path: Path) -> Path:
    """A lone file's hash lies in the cache, so that the user's folder gains nothing else."""
    return _cache_path() / _RECEIPTS / path.name / digest(str(path))


def _flush(folder: Path) -> None:
    for file in filter(Path.is_file, folder.rglob("*")):
        if file.suffix == ".safetensors":  # Its writer ignores the umask, and leaves it to the owner alone.
            file.chmod(folder.stat().st_mode & 0o666)
        with suppress(PermissionError), file.open("rb+") as handle:
            os.fsync(handle.fileno())
