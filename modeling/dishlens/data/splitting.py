"""Keep training photos apart from the photos that measure the model."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from dishlens.data.copies import group_fingerprints
from dishlens.data.listing import Listing, Photo

VALIDATION_SHARE = 0.15
MAX_VALIDATION = 2000

Stratum = tuple[str, str | None]


def leave_out_leaks(listings: Sequence[Listing]) -> None:
    """Drop each training photo that any source also holds for validation or test."""
    held = {photo.original for listing in listings for photo in listing.photos if photo.split != "train"}
    for listing in listings:
        kept, leaks = [], []
        for photo in listing.photos:
            if photo.split == "train" and photo.original in held:
                leaks.append(photo.name)
            else:
                kept.append(photo)
        listing.photos = kept
        listing.note("photos left out of training because they are identical to a validation or test photo", leaks)


def join_near_copies(photos: Sequence[Photo]) -> None:
    """Give training photos that are near copies one `original`, so that `hold_out` moves them together."""
    files = {photo.original: photo.whole_fingerprint for photo in photos if photo.split == "train"}
    originals = list(files)
    joined: dict[str, str] = {}
    for group in group_fingerprints(list(files.values())):
        members = [originals[position] for position in group]
        joined |= dict.fromkeys(members, min(members))
    for photo in photos:
        photo.original = joined.get(photo.original, photo.original)


def hold_out(photos: Sequence[Photo], sources: Collection[str], seed: int) -> None:
    """Move a stratified share of each named source's training photos to validation.

    Copies and crops of one photo move together, across sources too. The choice rests on the photos' content and the
    seed alone, so renaming or reordering files does not change it.
    """
    copies: dict[str, list[Photo]] = defaultdict(list)
    originals: dict[Stratum, set[str]] = defaultdict(set)
    sizes: Counter[Stratum] = Counter()
    for photo in photos:
        if photo.split == "train":
            copies[photo.original].append(photo)
            originals[photo.source, photo.category].add(photo.original)
            sizes[photo.source, photo.category] += 1

    # Dishes take turns in proportion to their size, so stopping at the cap leaves the split stratified.
    turns = []
    for stratum, members in originals.items():
        if stratum[0] in sources:
            lots = sorted((hashlib.blake2b(f"{seed} {original}".encode()).digest(), original) for original in members)
            turns += [
                (rank / len(lots), lot, str(stratum), original, stratum) for rank, (lot, original) in enumerate(lots)
            ]

    taken: Counter[Stratum] = Counter()
    totals: Counter[str] = Counter()
    for *_, original, stratum in sorted(turns):
        quota = max(round(VALIDATION_SHARE * sizes[stratum]), sizes[stratum] >= 3)
        group = copies[original]
        if taken[stratum] >= quota or group[0].split != "train" or totals[stratum[0]] + len(group) > MAX_VALIDATION:
            continue
        moving = Counter((photo.source, photo.category) for photo in group)
        if all(taken[other] + count < sizes[other] for other, count in moving.items()):
            taken.update(moving)
            for photo in group:
                photo.split = "validation"
                totals[photo.source] += 1
