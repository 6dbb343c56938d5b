"""The image processor that is saved with a checkpoint."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from transformers import BatchFeature
from transformers.image_processing_utils import BaseImageProcessor

from .inputs import is_batch
from .pixels import PixelSpec


class DishLensImageProcessor(BaseImageProcessor):
    """Turns a photo, or several, into `pixel_values`."""

    model_input_names = ["pixel_values"]  # noqa: RUF012
    _auto_class = "AutoImageProcessor"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, **asdict(PixelSpec.from_dict(kwargs))})

    def preprocess(self, images: Any, return_tensors: str | None = "pt", **kwargs: Any) -> BatchFeature:
        spec = PixelSpec.from_dict(vars(self))
        photos = images if is_batch(images) else [images]
        values = spec.normalise(torch.from_numpy(np.stack([spec.read(photo) for photo in photos])))
        return BatchFeature({"pixel_values": values.contiguous()}, tensor_type=return_tensors)
