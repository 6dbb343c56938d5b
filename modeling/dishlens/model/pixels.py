"""From a photo to the array that a backbone reads."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from math import ceil, floor
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from .photos import PhotoSource, load_photo
from .regions import Box


@dataclass(frozen=True)
class PixelSpec:
    """A backbone's preprocessing. The whole photo is squeezed into a square, so no part of the plate is cut off."""

    image_size: int = 224
    resample: int = Image.Resampling.BILINEAR.value
    image_mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    image_std: tuple[float, ...] = (0.5, 0.5, 0.5)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        known = {f.name: values[f.name] for f in fields(cls) if f.name in values}
        hashable: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in known.items()}
        return cls(**hashable)

    @property
    def min_side(self) -> int:
        """The size below which a photo is not shrunk while it is decoded."""
        return self.image_size * 3 // 2

    def read(self, source: PhotoSource, box: Box | None = None) -> np.ndarray:
        return self.resize(self.load(source, box))

    def load(self, source: PhotoSource, box: Box | None = None) -> Image.Image:
        """The photo, or a part of it, large enough for the backbone."""
        if box is None:
            return load_photo(source, self.min_side)
        photo = load_photo(source, ceil(self.min_side / min(box[2] - box[0], box[3] - box[1])))
        x0, y0, x1, y1 = (edge * size for edge, size in zip(box, photo.size * 2, strict=True))
        return load_photo(photo.crop((floor(x0), floor(y0), ceil(x1), ceil(y1))))

    def resize(self, photo: Image.Image) -> np.ndarray:
        """An RGB photo as height x width x 3 bytes."""
        return np.array(photo.resize((self.image_size, self.image_size), self.resample))

    def normalise(self, pixels: torch.Tensor) -> torch.Tensor:
        """A batch of byte images as `pixel_values`."""
        mean, std = (torch.tensor(v, device=pixels.device).view(3, 1, 1) for v in (self.image_mean, self.image_std))
        return (pixels.permute(0, 3, 1, 2).float() / 255 - mean) / std
