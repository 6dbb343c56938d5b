"""A folder on disk for a local path or a Hub id."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import DishLensError
from ..storage import recover

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
MODEL_FILES = ("config.json", "preprocessor_config.json", WEIGHTS)


class _Silent(tqdm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "disable": True})


def fetch(source: str | Path, files: Sequence[str], *, kind: str = "model", **hub: Any) -> Path:
    """`source` itself if it is a folder, else the Hub repository's `files` (patterns), downloaded if need be.

    `hub` holds `revision`, `token`, `local_files_only` and `repo_type`. No code is ever downloaded.
    """
    path = Path(source).expanduser()
    recover(path)
    if path.is_dir():
        return path
    if path.exists() or isinstance(source, Path) or source.count("/") != 1 or source.startswith((".", "/", "~")):
        raise DishLensError(f"no {kind} at {source}: expected a folder, or a Hub id such as owner/name")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(source, allow_patterns=list(files), ignore_patterns=["*.py"], **hub))
    except Exception as error:  # A download that breaks off raises the errors of the client's HTTP library.
        cause = str(error).strip().partition("\n")[0]
        raise DishLensError(
            f"the {kind} {source} is not a folder here and could not be loaded from the Hub ({cause}). "
            "Check the name and the network; a private repository needs `hf auth login`, or HF_TOKEN in a Space."
        ) from error


def fetch_pretrained(source: str, files: Sequence[str], revision: str | None = None, **hub: Any) -> Path:
    """The same for someone else's network, which is used from the cache without asking the Hub for news.

    The first of `files` is the one that must exist.
    """
    if Path(source).expanduser().is_dir():
        return Path(source).expanduser()
    from huggingface_hub import try_to_load_from_cache

    if source.count("/") == 1 and not source.startswith((".", "/", "~")):
        found = [try_to_load_from_cache(source, name, revision=revision) for name in files]
        if isinstance(found[0], str):
            folder = Path(found[0]).parent
            if all(found):
                return folder
            # The rest are absent from the repository, or their download was interrupted. For a given commit the
            # client knows which from its cache, and connects only for what is missing.
            revision, hub["tqdm_class"] = folder.name, _Silent
        elif files[0] == WEIGHTS and not hub.get("local_files_only"):
            _announce(source, files, revision, hub.get("token"))
    return fetch(source, files, kind="pretrained network", revision=revision, **hub)


def _announce(source: str, files: Sequence[str], revision: str | None, token: str | None) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        size = get_hf_file_metadata(hf_hub_url(source, files[0], revision=revision), token=token).size or 0
    except Exception:  # The download that follows reports the cause.
        return
    log.info("Downloading %s (%s MB) from the Hugging Face Hub. This happens once.", source, f"{size / 1e6:,.0f}")
