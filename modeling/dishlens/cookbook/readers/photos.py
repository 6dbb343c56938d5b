"""A recipe's photo, from data inside its file or from a file beside it."""

import base64
import posixpath
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from dishlens.cookbook.readers.blocks import BY_NAME
from dishlens.cookbook.readers.files import SourceFile
from dishlens.cookbook.readers.values import web_address
from dishlens.model.photos import MAX_BYTES, PHOTO_SUFFIXES

# Where Hugo, Jekyll and their like keep pictures, below the site's root.
_SITE_FOLDERS = ("", "static", "public", "assets", "images", "img", "assets/images", "assets/img", "static/images")
_SUFFIXES = sorted(PHOTO_SUFFIXES)


def find_photo(file: SourceFile | None, references: Iterable[object], usual: Iterable[str] = ()) -> dict[str, Any]:
    """The `photo` and `photo_url` fields. The first that gives a photo wins, and no address is fetched.

    `references` are what the recipe says: bytes, `data:` addresses, web addresses or paths. `usual` are the
    paths where its format keeps photos. A path may lack its suffix.
    """
    given = [reference for reference in references if reference and isinstance(reference, str | bytes)]
    address = next(filter(None, map(web_address, given)), None)
    local = [reference for reference in given if not web_address(reference)]
    tries = chain(
        (_load(file, reference) for reference in (*local, *usual)),
        (
            _load(file, path)
            for reference in local
            if file and isinstance(reference, str)
            for path in _elsewhere(file, reference)
        ),
    )
    photo = next(filter(None, tries), None)
    if file and local and not photo and not address:
        name = unquote(str(local[0])).removeprefix(BY_NAME)
        file.tree.omissions.photos.append(f"{file.where}: no readable photo {name!r:.80} within the source")
    return {"photo": photo, "photo_url": address}


def _elsewhere(file: SourceFile, reference: str) -> Iterator[str]:
    """The paths from the source's top that a reference may mean on a static site or in Obsidian."""
    path = unquote(reference)
    if path.startswith((BY_NAME, "[[", "![[")):
        if found := file.anywhere(path.removeprefix(BY_NAME).strip("![]").partition("|")[0]):
            yield f"/{found.name}"
    elif file.suffix in (".md", ".markdown") and not path.startswith("data:"):
        for root in PurePosixPath(file.name).parents:
            yield from (f"/{root / folder / path.lstrip('/')}" for folder in _SITE_FOLDERS)


def _load(file: SourceFile | None, reference: str | bytes) -> bytes | None:
    if isinstance(reference, bytes):
        return reference
    try:
        if reference.startswith("data:"):
            return base64.b64decode(unquote(reference.partition(";base64,")[2]))
        found = _locate(file, reference.strip()) if file else None
        return found.read(MAX_BYTES) if found else None
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        return None  # A recipe is worth having without its photo.


def _locate(file: SourceFile, reference: str) -> SourceFile | None:
    for path in dict.fromkeys((reference, unquote(reference))):
        has_suffix = posixpath.splitext(path)[1].lower() in PHOTO_SUFFIXES
        for name in [path] if has_suffix else [path + suffix for suffix in _SUFFIXES]:
            if found := file.beside(name):
                return found
    return None
