"""A LIME map, and its picture."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from PIL import Image

from ..model.photos import PhotoSource, load_photo

PICTURE_SIDE = 1024
FOR, AGAINST = (20, 200, 90), (235, 45, 45)
FAINT = 0.15  # A region with less than this share of the largest weight is left uncoloured.


def load_picture(source: PhotoSource) -> Image.Image:
    """The upright photo, at the size that is drawn on."""
    photo = load_photo(source, PICTURE_SIDE * 2 // 3).copy()
    photo.thumbnail((PICTURE_SIDE, PICTURE_SIDE), Image.Resampling.BILINEAR)
    return photo


@dataclass(frozen=True, eq=False)
class Explanation:
    """`segments` gives each pixel of `photo` a region, numbered from 0. `weights[region]` is what the region adds
    to the square root of the label's probability. `kind` is "dish" or "ingredient".

    `inferred` is true for an ingredient that is seen nowhere. The map then shows what suggests it, such as the dish.
    It is None for a dish, and for a model that sees photos only whole.
    """

    label: str
    kind: str
    weights: np.ndarray = field(repr=False)
    photo: Image.Image = field(repr=False)
    regions: np.ndarray = field(repr=False)  # The segments at the size that the model sees.
    size: tuple[int, int] = field(repr=False)  # The whole photo's, of which `photo` may be a smaller copy.
    inferred: bool | None = None

    @cached_property
    def segments(self) -> np.ndarray:
        return self._enlarged(self.size)

    @cached_property
    def image(self) -> Image.Image:
        """The photo with the regions that speak for the label in green, and those against it in red."""
        share = self.weights / max(np.abs(self.weights).max(), 1e-30)
        strong = np.abs(share) >= FAINT
        palette = np.zeros((len(share), 4), np.uint8)
        palette[:, :3] = np.where(strong[:, None], np.where(share[:, None] > 0, FOR, AGAINST), 0)
        palette[:, 3] = np.where(strong, 45 + 105 * np.abs(share), 90)
        segments = self._enlarged(self.photo.size)
        overlay = palette[segments]
        edges = np.zeros(segments.shape, bool)
        edges[1:] = segments[1:] != segments[:-1]
        edges[:, 1:] |= segments[:, 1:] != segments[:, :-1]
        overlay[edges] = (255, 255, 255, 110)
        colours = Image.fromarray(overlay)
        return Image.composite(colours.convert("RGB"), self.photo, colours.getchannel("A"))

    def _enlarged(self, size: tuple[int, int]) -> np.ndarray:
        return np.array(Image.fromarray(self.regions.astype(np.uint8)).resize(size, Image.Resampling.NEAREST))
