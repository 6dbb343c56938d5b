"""The regions of a photo, and which of them each LIME sample shows."""

import numpy as np
from scipy.linalg import hadamard
from skimage.segmentation import slic

MIN_REGIONS, MAX_REGIONS = 25, 31


def segment(image: np.ndarray) -> np.ndarray:
    """Superpixels numbered from 0. A rounder shape is asked for until there are enough of them."""
    for compactness in (15, 30, 100, 10_000):
        regions = slic(image, n_segments=36, compactness=compactness, sigma=1, start_label=0, max_num_iter=6)
        if regions.max() + 1 >= MIN_REGIONS:
            break
    while regions.max() + 1 > MAX_REGIONS:
        regions = _absorb_smallest(image, regions)
    return regions


def _absorb_smallest(image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    smallest = np.bincount(regions.ravel()).argmin()
    inside = regions == smallest
    border = np.zeros_like(inside)
    border[1:] |= inside[:-1]
    border[:-1] |= inside[1:]
    border[:, 1:] |= inside[:, :-1]
    border[:, :-1] |= inside[:, 1:]
    colours = _mean_colours(image, regions)
    neighbours = np.unique(regions[border & ~inside])
    regions = np.where(inside, neighbours[np.abs(colours[neighbours] - colours[smallest]).sum(1).argmin()], regions)
    return regions - (regions > smallest)


def _mean_colours(image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    sums = [np.bincount(regions.ravel(), image[..., channel].ravel()) for channel in range(3)]
    return np.stack(sums, 1) / np.bincount(regions.ravel())[:, None]


def blank_out(image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The photo with every region hidden as lime hides it, in its own mean colour."""
    return _mean_colours(image, regions).astype(np.uint8)[regions]


def design(samples: int, regions: int, stock: bool, seed: int) -> np.ndarray:
    """Samples by regions, 1 where a region is shown. The first sample shows all.

    lime tosses a coin for each. Ours takes the rows of a Hadamard matrix, which alone give an early map, and then
    their complements: any two regions are then seen in every combination equally often, and the joint effects of
    pairs cancel from the weights. Further samples come in complementary pairs.
    """
    if stock:
        shown = np.random.RandomState(seed).randint(0, 2, (samples, regions))
        shown[0] = 1
        return shown
    generator, matrix = np.random.default_rng(seed), hadamard(MAX_REGIONS + 1)[:, 1:] > 0
    blocks = []
    for block in range(-(-samples // (2 * len(matrix)))):
        rows = matrix[:, generator.permutation(MAX_REGIONS)[:regions]]
        rows = rows ^ (generator.random(regions) < 0.5) if block else rows
        blocks.append(np.stack([rows, ~rows], 1 if block else 0).reshape(-1, regions))
    return np.concatenate(blocks)[:samples].astype(np.int64)
