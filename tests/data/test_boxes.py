import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from dishlens.data import load_photos, near_copies, open_photo
from dishlens.errors import DishLensError

# Every layout below describes these photos of 8 x 6 pixels: `a` for training, and `b` for validation.
A_LABELS, A_BOXES = ["Phở", "no"], [[0, 0, 0.5, 1], [0.5, 0.5, 1, 1]]
A_LINES, B_LINES = "0 0.25 0.5 0.5 1\r\n1 .5 .5 1 .5 1 1 .75 1\r\n", "1 0.5 0.5 1.1 1\n"
NAMES = "names: {0: Phở, 1: no}\n"


def coco(name, boxes, **image):
    return json.dumps(
        {
            "categories": [{"id": 0, "name": "food"}, {"id": 1, "name": "Phở"}, {"id": 2, "name": "no"}],
            "images": [{"id": 7, "file_name": name, "width": 16, "height": 12, **image}],
            "annotations": [{"image_id": 7, "category_id": kind, "bbox": box} for kind, box in boxes],
        }
    )


A_COCO, B_COCO = coco("1.png", [(1, [0, 0, 8, 12]), (2, [8, 6, 8, 6])]), coco("1.png", [(2, [0, 0, 16, 12])])
LAYOUTS = {
    "roboflow yolo": (
        ["train/images/a.png", "valid/images/b.png"],
        {
            "train/labels/a.txt": A_LINES,
            "valid/labels/b.txt": B_LINES,
            "data.yaml": "train: ../train/images\nval: ../valid/images\nnames: ['Phở', 'no']",
        },
    ),
    "ultralytics lists": (
        ["set/images/a.png", "set/images/b.png"],
        {
            "set/labels/a.txt": A_LINES,
            "set/labels/b.txt": B_LINES,
            "set/second.txt": "C:\\work\\images\\b.png",
            "set/food.yaml": f"train: images\nval: second.txt\ntest:\n{NAMES}",
        },
    ),
    "labelimg": (
        ["train/a.png", "val/b.png"],
        {"train/a.txt": A_LINES, "val/b.txt": B_LINES, "train/classes.txt": "Phở\nno\n"},
    ),
    "roboflow coco": (
        ["train/1.png", "valid/1.png"],
        {"train/_annotations.coco.json": A_COCO, "valid/_annotations.coco.json": B_COCO},
    ),
    "coco": (
        ["train2017/1.png", "val2017/1.png"],
        {"annotations/instances_train2017.json": A_COCO, "annotations/instances_val2017.json": B_COCO},
    ),
}


def check(source):
    data = load_photos([str(source)])
    assert {split: [(row["category"], row["box"]) for row in rows] for split, rows in data.splits.items()} == {
        "train": [("Phở", [0, 0, 4, 6]), ("no", [4, 3, 8, 6])],
        "validation": [("no", [0, 0, 8, 6])],
    }
    assert not data.unreadable and not near_copies(data)
    (whole,) = load_photos([str(source)], crop=False).splits["train"]
    crop = data.splits["train"][1]
    assert (whole["labels"], whole["boxes"]) == (crop["labels"], crop["boxes"]) == (A_LABELS, A_BOXES)
    assert np.array_equal(open_photo(crop), np.asarray(open_photo(whole))[3:, 4:])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_box_is_an_example_and_the_photo_keeps_them_all(tree, layout):
    photos, files = LAYOUTS[layout]
    check(tree(*photos, files=files))


def test_a_table_with_labels_and_boxes(tmp_path, png):
    columns = {"labels": [A_LABELS, ["no"]], "boxes": [A_BOXES, [[0, 0, 1, 1]]], "split": ["train", "val"]}
    pq.write_table(pa.table({"image": [png(0), png(1)], **columns}), tmp_path / "trays.parquet")
    check(tmp_path / "trays.parquet")


def test_a_photos_boxes_stay_on_one_side_and_what_is_left_out_is_said(tree):
    files = {f"labels/{n}.txt": A_LINES for n in range(12)} | {"labels/0.txt": "", "labels/1.txt": "0 .5 .5 0 0"}
    root = tree(*(f"images/{n}.png" for n in range(11)), "images/bare.png", files={**files, "data.yaml": NAMES})
    data = load_photos([str(root / "data.yaml")])
    train, validation = ({row["image"]["path"] for row in rows} for rows in data.splits.values())
    assert len(train | validation) == len(train) + len(validation) == 9
    for words in ("no box (1)", "no label file (1)", "no photo (1): labels/11.txt", "1.png, box 1"):
        assert words in data.summary()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"labels/a.txt": A_LINES}, "nothing names their classes"),
        ({"labels/a.txt": "2 .5 .5 1 1", "data.yaml": NAMES}, "a.txt, line 1: class 2 is none of the 2"),
        ({"labels/a.txt": "0 40 30 8 6", "data.yaml": NAMES}, "from 0 to 1"),
        ({"labels/a.txt": "0 0,5 0,5 1 1", "data.yaml": NAMES}, "line 1: expected"),
        ({"labels/a.txt": A_LINES, "data.yaml": NAMES, "old.yaml": "names: [no, Phở]"}, "different classes"),
        ({"a.json": coco("a.png", [(9, [0, 0, 1, 1])])}, "no category has the id 9"),
        ({"a.json": coco("a.png", [(1, [0, 0, 1, 1])])[:-9]}, "not valid COCO JSON"),
        ({"a.json": coco("a.png", [(1, [0, float("nan"), 1, 1])])}, "not valid COCO JSON"),
        ({"a.json": coco("a.png", [(1, [0, 0, 1, 1])], width=6, height=8)}, "turned upright"),
        ({"_classes.csv": "filename,soup\na.png,2"}, "row 1: expected 0 or 1 in the column 'soup'"),
        ({"t.csv": 'image,label,boxes\na.png,soup,"[[0, 0, 80, 60]]"'}, "--column boxes="),
    ],
)
def test_annotations_that_cannot_be_trusted_are_refused(tree, files, words):
    with pytest.raises(DishLensError, match=words):
        load_photos([str(tree("images/a.png", files=files))])


def test_a_large_photo_is_cropped_at_its_whole_size(tree):
    root = tree(files={"a.txt": "0 0.75 0.5 0.5 1", "classes.txt": "soup"})
    Image.new("RGB", (2400, 1200)).save(root / "a.jpg")
    (row,) = load_photos([str(root)]).splits["train"]
    assert (row["box"], open_photo(row).size) == ([1200, 0, 2400, 1200], (1200, 1200))


def test_captions_beside_photos_are_not_boxes(tree):
    root = tree("soup/a.jpg", files={"soup/a.txt": "A bowl of soup"})
    assert list(load_photos([str(root)]).splits["train"]["category"]) == ["soup"]


def test_roboflows_table_of_classes(tree):
    header = "filename, Shepherd's Pie, Unlabeled, dừa\n"
    files = {
        "train/_classes.csv": f"{header}a.jpg, 1, 0, 0\nb.jpg, 0, 1, 0\nc.jpg, 1, 0, 1\n",
        "valid/_classes.csv": f"{header}a.jpg, 0, 0, 1\n",
    }
    data = load_photos([str(tree("train/a.jpg", "train/b.jpg", "train/c.jpg", "valid/a.jpg", files=files))])
    assert {split: [(row["category"], row["labels"]) for row in rows] for split, rows in data.splits.items()} == {
        "train": [("Shepherd's Pie", None), (None, None), (None, ["Shepherd's Pie", "dừa"])],
        "validation": [("dừa", None)],
    }
    assert "several classes and no boxes (1): train/c.jpg" in data.summary()
