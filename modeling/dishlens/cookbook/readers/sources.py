"""From what the user names (files, folders, archives, Hub ids) to each format's reader."""

import io
import itertools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from dishlens.cookbook import layout
from dishlens.cookbook.readers.archive import MAX_MEMBER_BYTES, Archive
from dishlens.cookbook.readers.dataset import read_dataset
from dishlens.cookbook.readers.fetch import with_fetched_photos
from dishlens.cookbook.readers.fields import Skipped
from dishlens.cookbook.readers.files import BAD_FILE, Folder, SourceFile, Tree
from dishlens.cookbook.readers.json_file import read_json
from dishlens.cookbook.readers.markdown import read_document
from dishlens.cookbook.readers.omissions import Omissions
from dishlens.cookbook.readers.paprika import read_paprika_file
from dishlens.cookbook.readers.table import check_overrides, has_header, read_table
from dishlens.cookbook.readers.web_page import read_web_page
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError
from dishlens.model.photos import PHOTO_SUFFIXES
from dishlens.tables import TABLE_SUFFIXES, is_saved_dataset, visible_files

log = logging.getLogger(__name__)

Items = Iterator[Recipe | Skipped]
Located = Iterator[tuple[str, Recipe | Skipped]]

_PAGES = (".html", ".htm", ".xhtml")
_JSON = (".json", ".jsonld", ".jsonl", ".ndjson")
_ARCHIVES = (".zip", ".paprikarecipes")
_DOCUMENTS = {
    **dict.fromkeys((".md", ".markdown", ".cook"), read_document),
    ".paprikarecipe": read_paprika_file,
    **dict.fromkeys(_PAGES, read_web_page),
}
_SUFFIXES = frozenset({*_JSON, *_ARCHIVES, *_DOCUMENTS, *TABLE_SUFFIXES})
_ADVICE = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "save the spreadsheet as .xlsx"),
    **dict.fromkeys((".gz", ".tgz", ".tar", ".bz2", ".xz", ".7z", ".rar"), "unpack it first"),
}


def read_recipes(
    sources: Sequence[str], *, columns: Mapping[str, str] | None = None, fetch_photos: bool = False
) -> Items:
    """Stream the recipes of files, folders, ZIP archives and Hub data sets, and a `Skipped` for all that gave none.

    `columns` maps a field to a table's column, as in {"title": "Gericht"}. A missing path raises `DishLensError`
    at once; a source with nothing readable in it raises it when its turn comes. Ids are each source's own, so two
    recipes can share one. Unused columns and lost photos are logged at the end.
    """
    if isinstance(sources, str):
        raise DishLensError(f"expected a list of sources, found one string; pass [{sources!r}]")
    omissions = Omissions()
    opened = [read_source(os.fspath(source), columns or {}, fetch_photos, omissions) for source in sources]

    def items() -> Items:
        yield from (item for _, item in itertools.chain.from_iterable(opened))
        for line in omissions.lines():
            log.warning("%s", line)

    return items()


def read_source(source: str, columns: Mapping[str, str], fetch_photos: bool, omissions: Omissions) -> Located:
    """The same for one source, each item with the path of its file, or with the source where it has no files."""
    check_overrides(columns)
    located = _named(source, _open_source(source, columns, omissions))
    if not fetch_photos:
        return located
    paths, items = itertools.tee(located)
    return zip((path for path, _ in paths), with_fetched_photos(item for _, item in items), strict=True)


def _open_source(source: str, overrides: Mapping[str, str], omissions: Omissions) -> Located:
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on a name like "~$menu.csv")
    if "://" in source:
        raise DishLensError(f"{source}: addresses are not fetched; save the page and give the file")
    if not source or not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
        if source.count("/") != 1 or source.startswith((".", "/", "~")) or path.suffix.lower() in _SUFFIXES:
            raise DishLensError(f"{source}: no such file or folder, and not a Hub data set id (owner/name)")
        return _up_to_a_fault(source, read_dataset(source, overrides, omissions))
    if not path.is_dir():
        return _up_to_a_fault(str(path), _read_file(SourceFile(Folder(path.parent, omissions), path.name), overrides))
    if is_saved_dataset(path):
        return _up_to_a_fault(str(path), read_dataset(str(path), overrides, omissions))
    # An index may lie among its own sources, and is not one of them.
    files = [file for file in visible_files(path) if not (file.name in layout.FILES and layout.is_index(file.parent))]
    return _read_tree(Folder(path, omissions, [file.relative_to(path).as_posix() for file in files]), overrides)


def _named(source: str, items: Located) -> Located:
    try:
        yield from items
    except BAD_FILE as error:
        raise DishLensError(f"{source}: {_cause(error, source)}") from error


def _up_to_a_fault(where: str, items: Items) -> Located:
    """A fault after the first item costs only the rest of the file. One before it is raised."""
    started = False
    try:
        for item in items:
            started = True
            yield where, item
    except BAD_FILE as error:
        if not started:
            raise
        yield where, Skipped(where, f"the rest was not read: {_cause(error, where)}")


def _read_tree(tree: Tree, overrides: Mapping[str, str]) -> Located:
    """Unreadable files are held back until one file proves readable. If none does, the whole tree is unreadable."""
    held: list[Skipped] = []
    readable = False
    for file in _recipe_files(tree):
        try:
            for located in _up_to_a_fault(file.where, _read_file(file, overrides)):
                readable = True
                yield from ((skipped.where, skipped) for skipped in held)
                held.clear()
                yield located
        except BAD_FILE as error:
            held.append(Skipped(file.where, _cause(error, file.where)))
    if not readable:
        telling = sorted(held, key=lambda skipped: Path(skipped.where).suffix.lower() not in _SUFFIXES)
        examples = "".join(f"\n  {skipped.where}: {skipped.reason}" for skipped in telling[:3])
        raise DishLensError(f"found no readable recipe file in it{examples}")
    yield from ((skipped.where, skipped) for skipped in held)


def _recipe_files(tree: Tree) -> Iterator[SourceFile]:
    """All files but photos, and the scripts and frames that a browser saves with a page."""
    files = [SourceFile(tree, name) for name in tree.names()]
    page_parts = {f"{file.name[: -len(file.suffix)]}_files" for file in files if file.suffix in _PAGES}
    for file in files:
        if file.suffix not in PHOTO_SUFFIXES and page_parts.isdisjoint(map(str, PurePosixPath(file.name).parents)):
            yield file


def _read_file(file: SourceFile, overrides: Mapping[str, str]) -> Items:
    if file.suffix in _DOCUMENTS:
        yield from _DOCUMENTS[file.suffix](file)
    elif file.suffix == ".txt" and not has_header(file, overrides):
        yield from read_document(file)
    elif file.suffix in _JSON:
        yield from read_json(file, overrides)
    elif file.suffix in TABLE_SUFFIXES:
        yield from read_table(file, overrides)
    elif file.suffix in _ARCHIVES:
        inner = isinstance(file.tree, Archive)
        with io.BytesIO(file.read(MAX_MEMBER_BYTES)) if inner else file.tree.open(file.name) as stream:
            yield from (item for _, item in _read_tree(Archive(stream, file.where, file.tree), overrides))
    else:
        advice = _ADVICE.get(file.suffix) or f"expected one of {' '.join(sorted(_SUFFIXES))}"
        raise DishLensError(f"not a known recipe format; {advice}")


def _cause(error: BaseException, where: str) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "the file is not UTF-8 text; save it as UTF-8"
    if isinstance(error, RecursionError):
        return "the data is nested too deeply"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read ({error.strerror})"
    if isinstance(error, DishLensError):
        return str(error).removeprefix(f"{where} is ").removeprefix(where).lstrip(":, ")
    return f"the file is damaged, or not what its suffix says ({error})"
