"""Where dishlens keeps things, and how a folder is written without ever being half there."""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .errors import DishLensError

ASSETS = Path(__file__).parent / "assets"
_STALE = ".stale.json"  # In a finished replacement: the entries of the folder that go without a successor.


def cache_folder() -> Path:
    """Converted backbones and computed features. Everything in it can be made again."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dishlens"
    folder = Path(os.environ.get("DISHLENS_CACHE") or default)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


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
    """Yield an empty folder whose entries replace those of `folder` once the block has succeeded.

    Where `own` names the entries that dishlens writes, whatever else the user put in `folder` stays.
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
            if folder.exists():
                stale = {entry.name for entry in folder.iterdir() if own is None or entry.name in own}
                stale -= {entry.name for entry in new.iterdir()}
                (new / _STALE).write_text(json.dumps(sorted(stale)), encoding="utf-8")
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
        if (new / _STALE).exists():
            stale = json.loads((new / _STALE).read_bytes())
            for entry in [entry for entry in aside.iterdir() if entry.name in stale]:
                _remove(entry)
            for entry in sorted(set(new.iterdir()) - {new / _STALE}):
                _remove(aside / entry.name)
                entry.rename(aside / entry.name)
        with suppress(FileNotFoundError):
            folder.rmdir()
        aside.rename(folder)
        shutil.rmtree(new, ignore_errors=True)


def _flush(folder: Path) -> None:
    for file in filter(Path.is_file, folder.rglob("*")):
        if file.suffix == ".safetensors":  # Its writer ignores the umask, and leaves it to the owner alone.
            file.chmod(folder.stat().st_mode & 0o666)
        with suppress(PermissionError), file.open("rb+") as handle:
            os.fsync(handle.fileno())


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
