"""The photos that a Space's visitors can click."""

import json
import logging
import tomllib
from pathlib import Path

from ..cookbook.readers.fetch import with_fetched_photos
from ..cookbook.recipe import Recipe
from ..errors import DishLensError
from ..model.photos import PHOTO_SUFFIXES, PhotoError, PhotoSource, load_photo
from ..runtime.backbone import read_json
from ..storage import cache_folder, staged
from .package import TOP

log = logging.getLogger(__name__)

CREDITS = "credits.json"
OPEN_EXAMPLES = TOP / "space_config" / "examples.toml"
MAX_EXAMPLES = 12  # As many as the page shows.
LONGEST_SIDE = 1280

Example = tuple[str, PhotoSource, str | None]  # Its name, the photo, and its credit.


def read_credits(folder: Path) -> dict[str, str]:
    credits = read_json(folder / CREDITS) if (folder / CREDITS).exists() else {}
    if not all(isinstance(credit, str) for credit in credits.values()):
        raise DishLensError(f'expected {folder / CREDITS} to map file names to text, as in {{"pho.jpg": "Mai, CC0"}}')
    return credits


def own_examples(folder: Path) -> list[Example]:
    """The photos that lie directly in `folder`, with what its credits.json says of them."""
    if not folder.is_dir():
        raise DishLensError(f"expected --examples to be a folder of photos, found no folder at {folder}")
    files = sorted(f for f in folder.iterdir() if f.suffix.lower() in PHOTO_SUFFIXES and not f.name.startswith("."))
    if len(files) > MAX_EXAMPLES:
        raise DishLensError(f"expected at most {MAX_EXAMPLES} example photos in {folder}, found {len(files):,}")
    credits = read_credits(folder)
    for name in sorted(credits.keys() - {file.name for file in files}):
        log.warning("%s credits %r, and no photo has that name.", CREDITS, name)
    return [(file.stem, file, credits.get(file.name)) for file in files]


def open_examples() -> list[Example]:
    """Download the openly licensed photos. Any that cannot be had is left out, with a warning."""
    photos = _open_photos()
    log.info("Downloading %d openly licensed example photos. --examples DIR uses your own instead.", len(photos))
    wanted = (Recipe(id=one["name"], title=one["name"], ingredients=(), photo_url=one["address"]) for one in photos)
    return [
        (one["name"], got.photo, f"{one['author']}, {one['licence']}, {one['page']}")
        for one, got in zip(photos, with_fetched_photos(wanted), strict=True)
        if isinstance(got, Recipe) and got.photo
    ]


def cached_open_examples() -> Path | None:
    """A folder of the openly licensed photos, or None if none can be had. They are downloaded until it has them all."""
    folder = cache_folder() / "examples" / "open"
    held = len(read_credits(folder))
    if held < len(_open_photos()) and len(fetched := open_examples()) > held:
        with staged(folder.parent) as new:
            write_examples(fetched, new / folder.name)
    if not folder.is_dir():
        log.warning("None of the example photos could be downloaded.")
        return None
    return folder


def _open_photos() -> list[dict[str, str]]:
    return tomllib.loads(OPEN_EXAMPLES.read_text(encoding="utf-8"))["photo"]


def write_examples(examples: list[Example], folder: Path) -> None:
    """Each is encoded anew, so that its location tags and every other note of the camera stay behind."""
    if not examples:
        log.warning("The Space gets no example photos.")
        return
    folder.mkdir()
    credits = {}
    for number, (name, source, credit) in enumerate(examples, 1):
        try:
            photo = load_photo(source, LONGEST_SIDE)
        except PhotoError as error:
            raise DishLensError(f"the example {source if isinstance(source, Path) else name}: {error}") from error
        photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        path = folder / f"{name}.jpg"
        while path.exists():
            path = path.with_stem(f"{path.stem}-{number}")
        photo.save(path, quality=90)
        if credit:
            credits[path.name] = credit
    if credits:
        (folder / CREDITS).write_text(json.dumps(credits, indent=1) + "\n", encoding="utf-8")
