"""The images on which a converted backbone is compared with PyTorch."""

import numpy as np
from PIL import Image


def probe_images(side: int) -> np.ndarray:
    """(2, side, side, 3) bytes. Like photos, they have detail at every scale, and most of it in brightness."""
    random, images = np.random.default_rng(0), np.full((2, side, side, 3), 128.0)
    for image in images:
        for cells in (2, 4, 8, 16, 32, 64):
            noise = 128 + random.normal(0, 24, (cells, cells, 1)) + random.normal(0, 10, (cells, cells, 3))
            layer = Image.fromarray(noise.clip(0, 255).astype(np.uint8)).resize((side, side))
            image += np.asarray(layer) - 128.0
    return images.clip(0, 255).astype(np.uint8)
