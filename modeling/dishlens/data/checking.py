"""Open an example's photo, and check a source's photos once before they are used."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import ceil, floor
from pathlib import Path
from typing import Any

from PIL import Image
from tqdm.auto import tqdm

from dishlens.cores import usable_cores
from dishlens.data.copies import MIN_SIDE, fingerprint
from dishlens.data.listing import Listing, Photo
from dishlens.model.photos import MAX_BYTES, PhotoError, load_photo

_BATCH = 32
_THREADS = 4  # Each may hold a whole decoded photo.
_ASPECT_SLACK = 0.03  # Resizing rounds the sides.

Checked = tuple[Photo, str | None]  # With the reason why it cannot be used.


def open_photo(row: Mapping[str, Any], min_side: int | None = None) -> Image.Image:
    """A row's photo as RGB, cropped to its box. `min_side` is as in `load_photo`, and applies to the crop."""
    image = row["image"]
    return _open(image["path"] if image["bytes"] is None else image["bytes"], row.get("box"), min_side)


def _open(source: Path | str | bytes, box: Sequence[int] | None, min_side: int | None) -> Image.Image:
    if box is None:
        return load_photo(source, min_side)
    return load_photo(_crop(load_photo(source), box), min_side)


def _crop(photo: Image.Image, box: Sequence[int]) -> Image.Image:
    """`box` is in pixels of the whole-sized photo, which `photo` may be a reduction of."""
    width, height = photo.info["whole_size"]
    left, top, right, bottom = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
    if left >= right or top >= bottom:
        raise PhotoError(f"the box {list(box)} holds no part of the {width} x {height} photo")
    across, down = photo.width / width, photo.height / height
    return photo.crop((floor(left * across), floor(top * down), ceil(right * across), ceil(bottom * down)))


def check_photos(listing: Listing, decode: Collection[str], crop: bool) -> None:
    """Hash every photo, and move those that cannot be read to `unreadable`. Only the splits in `decode` are decoded.

    With `crop`, a photo with `boxes` gives way to an example for each.
    """
    stores = [store.with_format("arrow") for store in listing.stores]

    def check(photo: Photo) -> list[Checked]:
        source = stores[photo.stored[0]][photo.stored[1]]["image"][0]["bytes"].as_py() if photo.stored else photo.path
        try:
            return _check(photo, source, photo.split in decode, crop)
        except PhotoError as error:
            return [(photo, str(error))]
        except OSError as error:
            return [(photo, f"cannot read the file ({error.strerror})")]

    photos, listing.photos = listing.photos, []
    keys = iter([photo.original for photo in photos])
    batches = [photos[start : start + _BATCH] for start in range(0, len(photos), _BATCH)]
    first_of_key: dict[str, str] = {}
    title = f"Checking {listing.name}"
    with (
        ThreadPoolExecutor(min(_THREADS, usable_cores())) as pool,
        tqdm(total=len(photos), desc=title, unit="photo", delay=1, disable=None, leave=False) as bar,
    ):
        for batch in pool.map(lambda batch: list(map(check, batch)), batches):
            bar.update(len(batch))
            for examples, key in zip(batch, keys, strict=False):
                for photo, cause in examples:
                    if cause:
                        listing.unreadable.append((photo, cause))
                        continue
                    if key:
                        photo.original = first_of_key.setdefault(key, photo.original)
                    listing.photos.append(photo)


def _check(photo: Photo, source: Any, decode: bool, crop: bool) -> list[Checked]:
    if any("\ud800" <= char <= "\udfff" for char in photo.name):
        photo.name = photo.name.encode(errors="backslashreplace").decode()
        raise PhotoError("the file's name is not UTF-8: rename it")
    if isinstance(source, Path):
        if not source.is_file() or source.stat().st_size > MAX_BYTES:
            load_photo(source)  # It raises the reason.
        source = source.read_bytes()
    digest = hashlib.blake2b(source, digest_size=16)
    photo.original = photo.digest = digest.hexdigest()
    if not decode:
        return [(photo, None)]
    image = load_photo(source, 4 * MIN_SIDE if photo.box or photo.boxes else MIN_SIDE)
    photo.fingerprint = photo.whole_fingerprint = fingerprint(image)
    width, height = image.info["whole_size"]
    if photo.boxes and photo.aspect and abs(photo.aspect * height / width - 1) > _ASPECT_SLACK:
        raise PhotoError(
            f"its boxes were drawn on a picture of another shape than the upright photo's {width} x {height}: "
            "export them again with the photos turned upright"
        )
    if photo.boxes:
        photo.boxes = [[min(max(value, 0.0), 1.0) for value in box] for box in photo.boxes]
    checked: list[Checked] = []
    for example in _crops(photo, width, height) if crop and photo.boxes else [photo]:
        try:
            if example.box:
                example.fingerprint = fingerprint(_crop(image, example.box))
                with_box = digest.copy()
                with_box.update(str(example.box).encode())
                example.digest = with_box.hexdigest()
            checked.append((example, None))
        except PhotoError as error:
            checked.append((example, str(error)))
    return checked


def _crops(photo: Photo, width: int, height: int) -> Iterator[Photo]:
    for number, (dish, corners) in enumerate(zip(photo.labels or (), photo.boxes or (), strict=True), 1):
        box = [round(value * side) for value, side in zip(corners, (width, height, width, height), strict=True)]
        yield replace(photo, name=f"{photo.name}, box {number}", category=dish, box=box)
