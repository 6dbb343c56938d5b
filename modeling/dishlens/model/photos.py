"""The one photo loader: any common file becomes an upright, opaque, 8-bit sRGB image."""

import contextlib
import io
import os
import struct
import threading
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageCms, ImageOps, JpegImagePlugin, UnidentifiedImageError

from .inputs import as_source

try:
    import pillow_heif
except ImportError:
    pass
else:
    pillow_heif.register_heif_opener()

MAX_BYTES = 100_000_000
MAX_PIXELS = 120_000_000
# A baseline JPEG can be decoded at a fraction of its size. A progressive one is held whole meanwhile.
MAX_JPEG_PIXELS = 260_000_000
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".gif", ".bmp"}
)
# Pillow also opens formats that run other programs (EPS) or that no camera writes.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")
# `catch_warnings` in two threads at once can leave every warning switched off for good.
_OPENING = threading.Lock()
_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | BinaryIO


class PhotoError(ValueError):
    """A photo cannot be read. The message is the cause, without the file's name."""


def load_photo(source: PhotoSource, min_side: int | None = None) -> Image.Image:
    """Read a path, a file's bytes, an open file, a PIL image or an array as RGB. Addresses are never fetched.

    With `min_side`, a large photo is shrunk by a whole factor, keeping both sides at least that long.
    A JPEG is then decoded at the smaller size, which is several times faster. `info["whole_size"]` is the
    upright photo's size before that. A JPEG of over `MAX_PIXELS` is always shrunk, at least by half.
    """
    try:
        source = as_source(source, MAX_BYTES)
    except (OSError, ValueError) as error:
        raise PhotoError(str(error)) from error
    try:
        if isinstance(source, Image.Image):
            return _normalise(source, min_side, source.size)
        try:
            return _decode(source, min_side)
        except OSError as error:
            if "truncated" in str(error) and (photo := _decode_unended(source, min_side)):
                return photo
            raise
    except PhotoError:
        raise
    except FileNotFoundError:
        raise PhotoError("no such file") from None
    except PermissionError:
        raise PhotoError("no permission to read the file") from None
    except MemoryError:
        raise PhotoError("not enough memory to read the photo: make it smaller") from None
    except Image.DecompressionBombError:
        limits = f"{MAX_PIXELS // 10**6} megapixels ({MAX_JPEG_PIXELS // 10**6} for a baseline JPEG)"
        raise PhotoError(f"the photo is over the limit of {limits}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error) as error:
        raise PhotoError(f"the image is damaged or cut short ({str(error).strip()})") from error


def _decode(source: str | os.PathLike[str] | bytes, min_side: int | None) -> Image.Image:
    with _open(source) as image:
        whole_size = image.size
        side = min_side
        if image.width * image.height > MAX_PIXELS:
            side = min(min(image.size) // 2, min_side or MAX_PIXELS)
        if side:
            image.draft(None, (side, side))
        return _normalise(image, min_side, whole_size)


def _decode_unended(source: str | os.PathLike[str] | bytes, min_side: int | None) -> Image.Image | None:
    """A JPEG that lacks only its end marker. One that lacks more is told by filler, which then changes its pixels."""
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not data.startswith(_JPEG_START):
        return None
    data = data.removesuffix(_JPEG_END[:1])
    plain, filled = (_decode(data + filler + _JPEG_END, min_side) for filler in (b"", b"\xa5\x3c" * 512))
    return plain if plain.tobytes() == filled.tobytes() else None


def _open(source: str | os.PathLike[str] | bytes) -> Image.Image:
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        raise PhotoError("addresses are not fetched: download the photo and pass the file")
    if not isinstance(source, bytes) and Path(source).is_dir():
        raise PhotoError("this is a folder, not a photo")
    size = len(source) if isinstance(source, bytes) else Path(source).stat().st_size
    if size == 0:
        raise PhotoError("the file is empty")
    if size > MAX_BYTES:
        raise PhotoError(f"the file has {size / 1e6:.0f} MB, over the limit of {MAX_BYTES // 10**6} MB")
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        start = file.read(16)
    readable = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        with _OPENING, warnings.catch_warnings(action="ignore"):  # Pillow warns from 89 megapixels; MAX_PIXELS decides.
            is_jpeg = start.startswith(_JPEG_START)  # `Image.open` refuses anything from 179 megapixels.
            image = JpegImagePlugin.JpegImageFile(readable) if is_jpeg else Image.open(readable, formats=formats)
    except UnidentifiedImageError:
        if any(accepts(start) is True for name in formats if (accepts := Image.OPEN[name][1])):
            raise PhotoError("the image is damaged or cut short") from None
        raise PhotoError("not a readable image (expected JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP)") from None
    if image.width * image.height > (MAX_JPEG_PIXELS if is_jpeg and "progressive" not in image.info else MAX_PIXELS):
        image.close()
        raise Image.DecompressionBombError
    return image


def _normalise(image: Image.Image, min_side: int | None, whole_size: tuple[int, int]) -> Image.Image:
    if not image.width or not image.height:
        raise PhotoError("the image has no pixels")
    image.load()
    profile = image.info.get("icc_profile")
    orientation = image.getexif().get(0x0112, 1)
    image = _eight_bit(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if min_side and (factor := min(image.size) // min_side) > 1:
        image = image.reduce(factor)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError):  # Viewers ignore a broken profile too.
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), _SRGB, outputMode="RGB") or image
    image = image.convert("RGB")
    image.getexif()[0x0112] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    image.info.clear()  # Location tags must not follow the photo into maps and cookbooks.
    image.getexif().clear()
    image.info["whole_size"] = whole_size[::-1] if orientation in (5, 6, 7, 8) else whole_size
    return image


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep greys, which Pillow's own conversion would clip to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.array(image, dtype=np.float32)
    peak = values.max()
    white = 65535 if image.mode.startswith("I;16") or peak > 255 else 255 if peak > 1 else 1
    values *= 255 / white
    return Image.fromarray(values.round(out=values).clip(0, 255, out=values).astype(np.uint8))


_SRGB = ImageCms.createProfile("sRGB")
