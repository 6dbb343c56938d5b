import io

import numpy as np
from PIL import Image

from dishlens.data import load_photos, near_copies
from dishlens.data.copies import fingerprint, group_fingerprints


def picture(seed, size=(400, 300)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)).resize(size)


def saved(seed, size=(400, 300), format="JPEG", **options):
    picture(seed).resize(size).save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def test_resized_and_resaved_copies_stay_on_one_side(tree):
    files = {}
    for n in range(12):
        files[f"soup/{n} original.png"] = saved(n, format="PNG", compress_level=1)
        files[f"soup/{n} small.jpg"] = saved(n, (173, 130), quality=50)
        files[f"rice/{n} large.jpg"] = saved(n, (1001, 751))
    root = tree(files=files)
    for seed in range(3):
        splits = load_photos([str(root)], seed=seed).splits
        train, validation = ({name.split("/")[2].split()[0] for name in rows["name"]} for rows in splits.values())
        assert validation and not train & validation


def test_groups_reach_across_the_given_splits(tree):
    files = {
        "train/soup/a.jpg": saved(0),
        "train/soup/b.jpg": saved(1),
        "train/rice/c.jpg": saved(2),
        "val/soup/d.webp": saved(1, (200, 150), "WEBP"),
        "test/rice/e.jpg": saved(1, quality=30),
    }
    data = load_photos([str(tree(files=files))])
    (group,) = near_copies(data)
    names = [data.splits[split][row]["name"] for split, row in group]
    assert names == ["menu/train/soup/b.jpg", "menu/val/soup/d.webp", "menu/test/rice/e.jpg"]


def test_the_same_plate_with_other_food_is_no_copy():
    plate, other = picture(0), picture(0)
    other.paste(picture(1, (120, 120)), (140, 90))
    assert group_fingerprints([fingerprint(photo) for photo in (plate, other, plate)]) == [[0, 2]]
    assert group_fingerprints([]) == []


def test_a_group_may_outnumber_the_neighbours_that_are_looked_at():
    copies = [fingerprint(picture(0).resize((width, width * 3 // 4))) for width in range(100, 400, 4)]
    assert group_fingerprints(copies) == [list(range(len(copies)))]
