"""The many forms in which Python programs hold photos, reduced to the three that the loader decodes."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from PIL import Image

_BYTES = (bytes, bytearray, memoryview)
_CHANNELS = (1, 3, 4)


def is_batch(photos: object) -> bool:
    """Whether these are several photos, such as a list, a generator, a table's column or a 4-D array."""
    if hasattr(photos, "ndim") and not isinstance(photos, _BYTES):
        return photos.ndim in (1, 4)
    is_one = isinstance(photos, (str, Mapping, *_BYTES)) or hasattr(photos, "read")
    return isinstance(photos, Iterable) and not is_one


def as_source(photo: Any, max_bytes: int) -> str | os.PathLike[str] | bytes | Image.Image:
    """A path, a file's bytes or a PIL image. Anything else that is no photo raises a `ValueError` with the cause."""
    if isinstance(photo, str | os.PathLike | Image.Image):
        return photo
    if isinstance(photo, _BYTES):
        return bytes(photo)
    if isinstance(photo, Mapping) and photo.keys() == {"bytes", "path"}:  # An image that `datasets` has not decoded.
        return as_source(photo["bytes"] or photo["path"], max_bytes)
    if hasattr(photo, "read"):
        return _read(photo, max_bytes)
    if isinstance(photo, Mapping) or hasattr(photo, "columns"):
        raise ValueError('expected a photo, found a table or its row: pass the column of photos, as in table["image"]')
    if hasattr(photo, "detach"):  # A tensor. NumPy has no bfloat16.
        photo = photo.detach().cpu()
        photo = (photo.float() if photo.is_floating_point() else photo).numpy()
    if isinstance(photo, np.ndarray):
        return _from_array(photo)
    raise ValueError(f"expected a path, bytes, an open file, a PIL image or an array, found {type(photo).__name__}")


def _read(file: Any, max_bytes: int) -> bytes:
    """From the start, as Pillow does, so that a buffer need not be rewound."""
    if getattr(file, "closed", False):
        raise ValueError("the file has been closed")
    if not isinstance(file.read(0), bytes):
        raise ValueError('the file is open as text: open it with "rb"')
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)
    content = bytearray()
    while part := file.read(2**20):
        content += part
        if len(content) > max_bytes:
            raise ValueError(f"the file is over the limit of {max_bytes // 10**6} MB")
    return bytes(content)


def _from_array(array: np.ndarray) -> Image.Image:
    """Grey, RGB or RGBA, with the channels last or first. Floats run from 0 to 1, or to 255 if any reaches 2."""
    if array.ndim == 3 and array.shape[2] not in _CHANNELS and array.shape[0] in _CHANNELS:
        array = array.transpose(1, 2, 0)
    is_shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in _CHANNELS)
    if not is_shaped or not array.size or array.dtype.kind not in "buif":
        raise ValueError(f"expected an array of height x width x 3 numbers, found {array.dtype} of shape {array.shape}")
    if array.dtype != np.uint8:
        low, high = float(array.min()), float(array.max())
        white = 65535 if array.dtype == np.uint16 else 1 if array.dtype.kind in "bf" and high < 2 else 255
        if not 0 <= round(low, 3) <= round(high, 3) <= white:
            raise ValueError(
                f"expected pixels from 0 to 255 or from 0 to 1, found {low:g} to {high:g}: pass the photo as it is, "
                "and not normalised"
            )
        array = (array.astype(np.float32) * (255 / white)).round().astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
