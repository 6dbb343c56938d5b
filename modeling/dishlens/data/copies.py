"""Near copies: photos that show the same picture after resizing or saving again."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image

from dishlens.data.photo_data import PhotoData

MIN_SIDE = 128  # A photo decoded smaller than this is no longer aligned with its copies.
# Both in levels of 255: above what resizing and JPEG change, and below two shots of one plate.
MAX_COLOUR_DIFFERENCE = 7  # In any value of the 4 x 4 colour thumbnail.
MAX_GREY_DIFFERENCE = 4  # The root mean square over the 16 x 16 grey one.
_COLOUR_VALUES = 4 * 4 * 3
_NEIGHBOURS = 16  # Bounds the work where thousands of photos are alike. A larger group joins up through its members.
_CHUNK = 2048


def fingerprint(photo: Image.Image) -> bytes:
    """A 4 x 4 colour thumbnail, which finds candidates, and a 16 x 16 grey one, which confirms them."""
    small = photo.resize((16, 16), Image.Resampling.BILINEAR)
    return small.reduce(4).tobytes() + small.convert("L").tobytes()


def group_fingerprints(fingerprints: Sequence[bytes]) -> list[list[int]]:
    """The positions in each group of two or more near copies. Their order does not affect who is in a group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    if not (distinct := sorted(set(fingerprints))):
        return []
    values = np.frombuffer(b"".join(distinct), np.uint8).reshape(len(distinct), -1)
    colour, grey = values[:, :_COLOUR_VALUES], values[:, _COLOUR_VALUES:]
    tree, pairs = KDTree(colour), []
    for start in range(0, len(distinct), _CHUNK):
        _, found = tree.query(
            colour[start : start + _CHUNK], _NEIGHBOURS, p=np.inf, distance_upper_bound=MAX_COLOUR_DIFFERENCE + 0.5
        )
        rows, ranks = np.nonzero(found < len(distinct))
        candidates = np.stack([rows + start, found[rows, ranks]])
        squares = np.square(grey[candidates[0]].astype(np.float32) - grey[candidates[1]])
        pairs.append(candidates[:, squares.mean(axis=1) <= MAX_GREY_DIFFERENCE**2])
    one, other = np.concatenate(pairs, axis=1)
    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(len(distinct), len(distinct)))
    group_of = dict(zip(distinct, connected_components(links, directed=False)[1].tolist(), strict=True))
    groups = defaultdict(list)
    for position, own in enumerate(fingerprints):
        groups[group_of[own]].append(position)
    return [group for group in groups.values() if len(group) > 1]


def near_copies(data: PhotoData) -> list[list[tuple[str, int]]]:
    """Each group of identical, resized or re-saved photos, across all splits, as (split, row).

    A row with a box is judged by its crop, so two dishes of one photo are not copies.
    """
    digests = {split: rows.select_columns(["digest"])[:]["digest"] for split, rows in data.splits.items()}
    places = [(split, row) for split, own in digests.items() for row in range(len(own))]
    groups = group_fingerprints([data.fingerprints[digests[split][row]] for split, row in places])
    return [[places[position] for position in group] for group in groups]
