"""One tower of a built-in backbone. The Hub's file holds two, so range requests fetch only the one that is needed."""

import hashlib
import json
import logging
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import DishLensError
from ..storage import beside, locked, staged
from .fetch import WEIGHTS, fetch_pretrained
from .keys import weights_key

log = logging.getLogger(__name__)

VISION, TEXT = "vision_model.", "text_model."
RETRIES = 3  # In a row, with nothing received.


class Pin(NamedTuple):
    """A tower's `weights_key`, and the SHA-256 of the file that holds it alone."""

    key: str
    sha256: str


LARGE, SMALL = "google/siglip2-large-patch16-256", "google/siglip2-base-patch16-224"
# The shipped embeddings hold for exactly these weights.
REVISIONS = {LARGE: "787800c8990e6f058423089178e718139608408c", SMALL: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"}
PINS = {
    (LARGE, VISION): Pin(
        "6b388c300917a1c4e8030d514af37a32", "dc68aa143137dccba16abb8257631b144fa601aca19188b82f85b28af7c73f1d"
    ),
    (LARGE, TEXT): Pin(
        "67672dd39eac2f9c1c97b7aa6171bc33", "9866c8f3e617367789460b9f31fff224ebcc3d5d14a34cf0723a854cc2e6c185"
    ),
    (SMALL, VISION): Pin(
        "d3dd30215858cb2ee27d9ecab6511166", "0bf3eb5532975c393c2da4ee7bc64b9b556e296d96b2c70873a7ff92f34a30e9"
    ),
    (SMALL, TEXT): Pin(
        "8c3a702a2b98a6d9b5783e5af8187b9e", "4dd1049c50c149b03e8836b91f4034686ee2f41f42b778a6fe61ffe77a190136"
    ),
}


class _NoRangesError(Exception):
    """The server, a mirror perhaps, sends whole files only."""


def find_pin(source: str, revision: str | None, prefix: str) -> Pin | None:
    is_pinned = revision == REVISIONS.get(source) and not Path(source).is_dir()
    return PINS.get((source, prefix)) if is_pinned else None


def fetch_tower(source: str, revision: str | None, prefix: str, files: Sequence[str], **hub: Any) -> Path:
    """A folder with `files`, and weights that include the tensors whose names start with `prefix`.

    A network that is not pinned comes whole, since only a whole file has a hash on the Hub.
    """
    fetch_whole = partial(fetch_pretrained, source, (WEIGHTS, *files), revision, **hub)
    if not (pin := find_pin(source, revision, prefix)):
        return fetch_whole()
    from huggingface_hub import constants, try_to_load_from_cache

    # Named by the commit, as the Hub's snapshots are.
    folder = Path(constants.HF_ASSETS_CACHE, "dishlens", source.replace("/", "--"), prefix[:-1], REVISIONS[source])
    if not all((folder / name).exists() for name in (WEIGHTS, *files)):
        if isinstance(try_to_load_from_cache(source, WEIGHTS, revision=revision), str):
            folder = fetch_whole()
        else:
            try:
                _install(source, prefix, pin, files, folder, hub)
            except _NoRangesError:
                log.info("This server does not answer range requests, so both towers are downloaded.")
                folder = fetch_whole()
    if weights_key(folder / WEIGHTS, prefix)[0] != pin.key:
        raise DishLensError(
            f"the weights of {source} are damaged. Delete {(folder / WEIGHTS).resolve()} and run again."
        )
    return folder


def tower_header(header: bytes, prefix: str) -> tuple[bytes, range]:
    """From a safetensors file's JSON header: the start of a file with one tower, and where the rest of that lies."""
    tensors = {name: entry for name, entry in json.loads(header).items() if name.startswith(prefix)}
    offsets = [offset for entry in tensors.values() for offset in entry["data_offsets"]]
    first, last = min(offsets), max(offsets)
    for entry in tensors.values():
        entry["data_offsets"] = [offset - first for offset in entry["data_offsets"]]
    text = json.dumps({"__metadata__": {"format": "pt"}, **tensors}, sort_keys=True).encode()
    text += b" " * (-len(text) % 8)  # Aligns the tensors.
    return len(text).to_bytes(8, "little") + text, range(8 + len(header) + first, 8 + len(header) + last)


def _install(source: str, prefix: str, pin: Pin, files: Sequence[str], folder: Path, hub: dict[str, Any]) -> None:
    from huggingface_hub import hf_hub_url, is_offline_mode

    what = f"the {prefix.partition('_')[0]} tower of {source}"
    if hub.get("local_files_only") or is_offline_mode():
        setting = "local_files_only" if hub.get("local_files_only") else "HF_HUB_OFFLINE"
        raise DishLensError(f"{what} has not been downloaded yet, and {setting} is set. Run once without it.")
    snapshot = fetch_pretrained(source, files, REVISIONS[source], **hub)
    read = partial(_read_range, hf_hub_url(source, WEIGHTS, revision=REVISIONS[source]), hub.get("token"))
    part = beside(folder, "part")
    try:
        with locked(folder):
            if all((folder / name).exists() for name in (WEIGHTS, *files)):  # Another process has fetched it.
                return
            _download(read, prefix, part, what)
            with part.open("rb") as file:
                is_intact = hashlib.file_digest(file, "sha256").hexdigest() == pin.sha256
            if not is_intact:
                part.unlink()
                raise DishLensError(f"{what} arrived damaged (its SHA-256 is wrong), and was discarded. Run again.")
            with staged(folder) as new:
                for name in files:
                    shutil.copyfile(snapshot / name, new / name)
                part.rename(new / WEIGHTS)
    except (DishLensError, _NoRangesError):
        raise
    except Exception as error:  # The disk's errors, and those of the client's HTTP library.
        cause = str(error).strip().partition("\n")[0]
        raise DishLensError(
            f"{what} could not be loaded from the Hub ({cause}). Check the network and the free space in "
            f"{folder.parent}, and run again: the download resumes."
        ) from error


def _download(read: Callable[[range], Iterator[bytes]], prefix: str, part: Path, what: str) -> None:
    """Complete the file `part`, which may hold the start of an earlier download."""
    from huggingface_hub.utils import tqdm

    length = int.from_bytes(b"".join(read(range(8))), "little")
    header, span = tower_header(b"".join(read(range(8, 8 + min(length, 10_000_000)))), prefix)
    if not part.exists() or part.stat().st_size < len(header):
        part.write_bytes(header)
    done = part.stat().st_size - len(header)
    log.info("Downloading %s (%s MB) from the Hugging Face Hub. This happens once.", what, f"{len(span) / 1e6:,.0f}")
    with part.open("ab") as file, tqdm(total=len(span), initial=done, unit="B", unit_scale=True, disable=None) as bar:
        for block in read(span[done:]):
            bar.update(file.write(block))


def _read_range(url: str, token: str | bool | None, span: range) -> Iterator[bytes]:
    """The bytes of `span`, in blocks. A connection that breaks is taken up where it stopped."""
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_stream_backoff

    failures = 0
    while span:
        wanted = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}
        headers, timeout = build_hf_headers(token=token) | wanted, constants.HF_HUB_DOWNLOAD_TIMEOUT
        with http_stream_backoff("GET", url, headers=headers, timeout=timeout) as response:
            hf_raise_for_status(response)
            if response.status_code != 206:
                raise _NoRangesError
            failures, cause = failures + 1, "the file ends early"
            try:
                for block in response.iter_bytes():
                    yield block
                    span, failures = span[len(block) :], 0
            except Exception as error:  # The client's HTTP library differs between its versions.
                cause = str(error)
        if failures > RETRIES:
            raise ConnectionError(cause)
        time.sleep(failures)
