"""The one schema, and listed photos as a `datasets.Dataset` in it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import datasets
import pyarrow as pa
from datasets import Features, List, Value

from dishlens.data.listing import Listing, Photo

_DETAILS = Features(
    name=Value("string"),
    source=Value("string"),
    id=Value("string"),
    digest=Value("string"),
    box=List(Value("int64")),
    labels=List(Value("string")),
    boxes=List(List(Value("float64"))),
    category=Value("string"),
    other_names=List(Value("string")),
    ingredients=List(Value("string")),
    ingredient_labels=List(Value("string")),
    title=Value("string"),
    instructions=List(Value("string")),
    url=Value("string"),
    author=Value("string"),
)


def build_split(listings: Sequence[Listing], split: str) -> datasets.Dataset | None:
    """The split's photos, source by source, or None if it has none. No photo's bytes are copied."""
    parts = []
    for listing in listings:
        photos = [photo for photo in listing.photos if photo.split == split]
        for number, store in enumerate(listing.stores):
            for rows in _without_repeats(photos, number):
                # Joining after selecting would rewrite the store, so the unused rows get blank details first.
                parts.append(_with_details(store, [rows.get(row) for row in range(len(store))]).select(list(rows)))
        if files := [photo for photo in photos if photo.path]:
            paths = datasets.Dataset.from_dict({"image": [str(photo.path) for photo in files]})
            parts.append(_with_details(paths.cast_column("image", datasets.Image(decode=False)), files))
    return datasets.concatenate_datasets(parts) if parts else None


def _without_repeats(photos: Sequence[Photo], store: int) -> list[dict[int, Photo]]:
    """A store's photos by row. A row's second crop goes into a second mapping, and so on."""
    layers: dict[int, dict[int, Photo]] = defaultdict(dict)
    seen: Counter[int] = Counter()
    for photo in photos:
        if photo.stored and photo.stored[0] == store:
            row = photo.stored[1]
            layers[seen[row]][row] = photo
            seen[row] += 1
    return list(layers.values())


def _with_details(images: datasets.Dataset, photos: Sequence[Photo | None]) -> datasets.Dataset:
    columns = {field: [getattr(photo, field, None) for photo in photos] for field in _DETAILS}
    details = datasets.Dataset(pa.table(columns, schema=_DETAILS.arrow_schema))
    return datasets.concatenate_datasets([images, details], axis=1)
