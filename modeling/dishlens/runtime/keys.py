"""Keys that name a network by its weights, whichever file or folder holds them."""

import json
import mmap
import time
from contextlib import suppress
from pathlib import Path

import xxhash

from ..errors import DishLensError
from ..hashing import digest as digest
from ..hashing import file_digest as file_digest
from ..storage import cache_folder

SETTLED_NS = 2_000_000_000  # File times can be this coarse, so a younger file could change and keep them.


def weights_key(path: Path, prefix: str) -> tuple[str, int]:
    """A hash of the tensors in a safetensors file whose names start with `prefix`, and their size in bytes.

    Names are left out, since libraries rename tensors when they save them. As git does, it reads a file again only
    when its size, inode or times have changed.
    """
    try:
        note, status = cache_folder() / "keys" / digest(str(path.resolve()), prefix), path.stat()
    except OSError:
        return _hash_tensors(path, prefix)
    stamp = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
    with suppress(OSError, ValueError, TypeError):
        key, size, check = json.loads(note.read_bytes())
        if check == digest(key, size, stamp):
            return key, size
    is_settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > SETTLED_NS
    key, size = _hash_tensors(path, prefix)
    if is_settled:
        with suppress(OSError):
            note.parent.mkdir(exist_ok=True)
            note.write_text(json.dumps([key, size, digest(key, size, stamp)]), encoding="utf-8")
    return key, size


def _hash_tensors(path: Path, prefix: str) -> tuple[str, int]:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            start = 8 + int.from_bytes(mapped[:8], "little")
            header = json.loads(mapped[8 : min(start, 100_000_000)])
            header.pop("__metadata__", None)
            if start + max(entry["data_offsets"][1] for entry in header.values()) != len(mapped):
                raise ValueError("its length is wrong")
            spans = [entry["data_offsets"] for name, entry in header.items() if name.startswith(prefix)]
            with memoryview(mapped) as view:
                hashes = sorted(xxhash.xxh3_64_hexdigest(view[start + a : start + b]) for a, b in spans)
    except (OSError, ValueError, KeyError) as error:
        raise DishLensError(
            f"{path} is missing or damaged ({error}). Delete {path.resolve()} and get it again."
        ) from error
    return digest(hashes), sum(b - a for a, b in spans)
