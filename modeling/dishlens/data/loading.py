"""From the user's sources to checked and split photos."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from dishlens.data.checking import check_photos
from dishlens.data.labels import Columns
from dishlens.data.listing import LABEL_FIELDS, SPLITS, Listing, Photo, some
from dishlens.data.photo_data import PhotoData
from dishlens.data.schema import build_split
from dishlens.data.sources import list_sources
from dishlens.data.splitting import hold_out, join_near_copies, leave_out_leaks
from dishlens.errors import DishLensError
from dishlens.model.labels import label_key
from dishlens.tables import split_name


def load_photos(
    sources: Sequence[str],
    *,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    make_validation: bool = True,
    splits: Collection[str] | None = None,
    crop: bool = True,
    keep_leaks: bool = False,
) -> PhotoData:
    """Read folders, tables, parquet files and Hub data sets into one schema; see docs/training-data.md.

    `columns` maps a field to the user's column, or to "" to switch it off. `splits` limits what is checked and
    returned, and never changes which photos a split holds: where training photos are needed, the other splits'
    files are still hashed so that their copies stay out of training. A photo with boxes gives a row for each, or
    without `crop` one row; either way `labels` and `boxes` describe the whole photo. `keep_leaks` keeps the
    training photos that another split has too.
    """
    if isinstance(sources, str) or not sources:
        raise DishLensError(f"Expected a list of folders, tables or Hub ids, found {sources!r}.")
    wanted = _wanted(splits)
    choice = Columns(columns or {})
    may_split = make_validation and wanted != {"test"}
    listings = list_sources(sources, choice, SPLITS if may_split or "train" in wanted else wanted)
    unsplit = [
        listing for listing in listings if may_split and all(photo.split != "validation" for photo in listing.photos)
    ]
    needs_train = "train" in wanted or bool(unsplit)
    for listing in listings:
        if not needs_train:
            listing.photos = [photo for photo in listing.photos if photo.split in wanted]
        checked = wanted | {"train"} if needs_train else wanted
        if crop:
            empty = [photo.name for photo in listing.photos if photo.boxes == [] and photo.split in wanted]
            listing.note("photos left out because they have no box", empty)
            listing.photos = [photo for photo in listing.photos if photo.boxes != []]
        _check(listing, checked, crop, all_listed=needs_train)
        for photo in listing.photos:
            photo.source = listing.name
            for field in choice.off.intersection([*LABEL_FIELDS, "id"]):
                setattr(photo, field, None)

    respelled = _merge_spellings([photo for listing in listings for photo in listing.photos])
    if not keep_leaks:
        leave_out_leaks(listings)
    photos = [photo for listing in listings for photo in listing.photos]
    if unsplit:
        join_near_copies(photos)
    hold_out(photos, {listing.name for listing in unsplit}, seed)
    for listing in listings:
        if listing in unsplit and (count := sum(photo.split == "validation" for photo in listing.photos)):
            listing.note(f"no validation split was given, so {count:,} photos were set aside with seed {seed}")
        _note_doubtful_labels(listing, wanted)
    notes = list(dict.fromkeys(note for listing in listings for note in listing.notes))
    if respelled:
        notes.append(f"Spellings read as one dish ({len(respelled):,}): {some(respelled)}.")
    if "train" in wanted:
        trained = {photo.category for photo in photos if photo.split == "train"}
        if unseen := sorted({p.category for p in photos if p.category and p.split in wanted} - trained):
            notes.append(f"Dishes without a training photo ({len(unseen):,}): {some(unseen)}.")
    return PhotoData(
        splits={split: built for split in SPLITS if split in wanted and (built := build_split(listings, split))},
        unreadable=[(photo.name, cause) for listing in listings for photo, cause in listing.unreadable],
        notes=[note.encode(errors="backslashreplace").decode() for note in notes],
        sources=[listing.name for listing in listings],
        own_validation=len(unsplit) < len(listings),
        fingerprints={photo.digest: photo.fingerprint for photo in photos if photo.split in wanted},
    )


def _wanted(splits: Collection[str] | None) -> set[str]:
    if unknown := [split for split in splits or () if split_name(split) not in SPLITS]:
        raise DishLensError(f"Expected the split to be train, validation or test, found '{unknown[0]}'.")
    return set(filter(None, map(split_name, splits or SPLITS)))


def _check(listing: Listing, splits: Collection[str], crop: bool, all_listed: bool) -> None:
    """Check a source's photos, and refuse a source that turns out to have none."""
    check_photos(listing, splits, crop)
    listing.unreadable = [(photo, cause) for photo, cause in listing.unreadable if photo.split in splits]
    if listing.photos:
        return
    if all_listed or listing.unreadable:
        causes = [f"{photo.name}: {cause}" for photo, cause in listing.unreadable[:10]]
        raise DishLensError(
            "\n  ".join([f"{listing.name}: expected photos, found none that can be read.", *causes, *listing.notes])
        )
    listing.note(f"no photos in the {' or '.join(sorted(splits))} split")


def _merge_spellings(photos: Sequence[Photo]) -> list[str]:
    """Give names with the same `label_key` their most common spelling, and say which were changed."""
    counts = Counter(name for photo in photos for name in photo.labels or [photo.category or ""] if name)
    commonest: dict[str, str] = {}
    ranked = sorted(counts, key=lambda name: (-counts[name], name))
    spelling = {name: commonest.setdefault(label_key(name), name) for name in ranked}
    for photo in photos:
        photo.category = photo.category and spelling[photo.category]
        photo.labels = photo.labels and [spelling[name] for name in photo.labels]
    return [f"'{name}' as '{chosen}'" for name, chosen in spelling.items() if name != chosen]


def _note_doubtful_labels(listing: Listing, splits: Collection[str]) -> None:
    photos = [photo for photo in listing.photos if photo.split in splits]
    dishes = defaultdict(set)
    for photo in photos:
        if photo.category:
            dishes[photo.digest].add(photo.category)
    listing.note(
        "identical photos filed under different dishes",
        [photo.name for photo in photos if len(dishes.get(photo.digest, ())) > 1],
    )
    listing.note(
        "photos without any label",
        [p.name for p in photos if not any(getattr(p, f) for f in (*LABEL_FIELDS, "labels"))],
    )
    if dishes and all(name.isdigit() for names in dishes.values() for name in names):
        listing.note("the dishes are numbers; names work better, since each label starts from its name")
