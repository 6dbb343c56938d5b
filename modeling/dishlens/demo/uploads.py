"""The folder in which Gradio keeps uploads, and the API's maps lie."""

import atexit
import contextlib
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Collection
from functools import cache
from pathlib import Path

from ..errors import DishLensError
from . import limits

PHOTO_NAME = "dishlens-photo"  # What the page calls each file that it uploads.


class MissingUploadError(DishLensError):
    """The file has been deleted, or never was an upload."""


class Uploads:
    def __init__(self) -> None:
        folder = os.environ.get("GRADIO_TEMP_DIR") or (Path(tempfile.gettempdir()) / "gradio").resolve()
        self.folder, self.maps = Path(folder), Path(folder, "maps")
        self.stored_bytes = 0

    def find(self, path: object, *, within: Path | None = None) -> Path | None:
        """The file that `path` names, if it is one of ours. No other path reaches the file system."""
        if not isinstance(path, str) or ".." in Path(path).parts:
            return None
        inside = Path(path).is_relative_to(within or self.folder)
        return Path(path) if inside and os.path.isfile(path) else None  # noqa: PTH113 (It never raises.)

    def require(self, path: object) -> Path:
        if (found := self.find(path)) is None:
            raise MissingUploadError(
                f"expected a photo uploaded in the last {limits.KEEP_MINUTES} minutes: upload it again. "
                "Addresses and paths are not read."
            )
        return found

    def new_map(self) -> Path:
        """A path that nobody can guess."""
        self.maps.mkdir(parents=True, exist_ok=True)
        return self.maps / f"{secrets.token_hex(16)}.png"

    def sweep(self, keep: Collection[Path] = ()) -> None:
        """Count the bytes held, and delete what would pass its time before the next sweep.

        Gradio's `delete_cache` comes first. It leaves folders and broken-off uploads behind, and stops for good if a
        file arrives while it runs.
        """
        oldest, stored = time.time() - 60 * limits.KEEP_MINUTES + limits.SWEEP_SECONDS, 0
        for path in set(self.folder.rglob("*")).difference(keep):
            with contextlib.suppress(OSError):  # An upload that was renamed meanwhile, or a folder that is not empty.
                status = path.stat()
                if status.st_mtime > oldest:
                    stored += status.st_size
                elif path.is_dir():
                    path.rmdir()
                else:
                    path.unlink()
        self.stored_bytes = stored


@cache
def private_uploads() -> Uploads:
    """Give Gradio a folder that no other app shares. It is one for the process, since the environment names it."""
    if parent := os.environ.get("GRADIO_TEMP_DIR") or None:
        Path(parent).mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="dishlens-page-", dir=parent)).resolve()
    os.environ["GRADIO_TEMP_DIR"] = str(folder)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Uploads()
