import pickle
import random
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dishlens.data import load_photos, open_photo
from dishlens.errors import DishLensError

SHARED = Path(__file__).parents[3] / "shared" / "data"


def labelled(images, labels, **more):
    dataset = datasets.Dataset.from_dict({"Photo": images, "label": labels, **more})
    return dataset.cast_column("Photo", datasets.Image()).cast_column(
        "label", datasets.ClassLabel(names=["mapo_tofu", "rice"])
    )


@pytest.mark.parametrize("writer", ["parquet", "save_to_disk", "hub"])
def test_labels_stay_with_their_photos(tmp_path, tree, png, monkeypatch, writer):
    dataset = labelled(
        [png(0), None, b"text", png(1), png(2)],
        [0, 0, 0, 1, -1],
        name_zh=["麻婆豆腐", None, None, None, None],
        ingredients=[["tofu"], [], [], [], ["egg"]],
        id=[7, 8, 9, 10, 11],
    )
    source = str(tmp_path / "set")
    if writer == "parquet":
        dataset.to_parquet(f"{source}/data/train-00000-of-00001.parquet")
    elif writer == "save_to_disk":
        dataset.save_to_disk(source)
    else:
        source = "cook/set"
        monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: datasets.DatasetDict(all=dataset))
    data = load_photos([source, str(tree("soup/a.jpg"))], make_validation=False)
    train = pickle.loads(pickle.dumps(data.splits["train"]))
    assert [(r["image"]["bytes"], r["id"], r["category"], r["other_names"], r["ingredients"]) for r in train] == [
        (png(0), "7", "mapo tofu", ["麻婆豆腐"], ["tofu"]),
        (png(1), "10", "rice", [], None),
        (png(2), "11", None, [], ["egg"]),
        (None, None, "soup", [], None),
    ]
    assert [open_photo(row, 32).size for row in train] == [(8, 6)] * 4
    assert [name.partition(" ")[2] for name, _ in data.unreadable] == ["train row 3 (id 9)"]
    assert "have no photo (1): train row 2 (id 8)" in data.summary()


def test_plain_parquet_with_bytes_or_paths(tmp_path, tree, png):
    root = tree("pics/a.jpg", "pics/unnamed.jpg")
    pq.write_table(pa.table({"file_name": ["pics\\a.jpg"], "dish": ["soup"], "split": ["test"]}), root / "m.parquet")
    pq.write_table(pa.table({"image": [png(0)], "dish": ["rice"], "split": ["test"]}), tmp_path / "b.parquet")
    data = load_photos([str(root), str(tmp_path / "b.parquet")], splits=["test"])
    assert [(row["category"], open_photo(row).size) for row in data.splits["test"]] == [
        ("soup", (8, 6)),
        ("rice", (8, 6)),
    ]
    assert "pics/unnamed.jpg" in data.summary()


def test_an_unknown_split_is_reported(png, monkeypatch):
    parts = datasets.DatasetDict(
        train=labelled([png(0)], [0]), dev=labelled([png(1)], [0]), extra=labelled([png(2)], [0])
    )
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: parts)
    data = load_photos(["cook/set"])
    assert list(data.splits) == ["train", "validation"]
    assert "'extra' (1 rows) is left out" in data.summary()


def test_an_evaluation_file_is_the_same_split_whichever_is_asked_for(tmp_path, png):
    for name in ("train", "eval", "test"):
        pq.write_table(pa.table({"image": [png(name)], "dish": [name]}), tmp_path / f"{name}.parquet")
    for split, dish in {"validation": "eval", "test": "test"}.items():
        assert list(load_photos([str(tmp_path)], splits=[split]).splits[split]["category"]) == [dish]


def test_a_column_that_holds_no_photos_is_refused(tmp_path):
    pq.write_table(pa.table({"image": [1]}), tmp_path / "a.parquet")
    with pytest.raises(DishLensError, match="found int64"):
        load_photos([str(tmp_path / "a.parquet")])


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary()])
def test_embedded_photos_stay_on_disk(tmp_path, tree, png, kind):
    images = pa.array([png(n) + random.Random(n).randbytes(200_000) for n in range(40)], kind)
    pq.write_table(pa.table({"image": images, "dish": ["a", "b"] * 20}), tmp_path / "a.parquet")
    before = pa.total_allocated_bytes()
    data = load_photos([str(tmp_path / "a.parquet"), str(tree("soup/a.jpg"))])
    assert {split: len(rows) for split, rows in data.splits.items()} == {"train": 35, "validation": 6}
    assert pa.total_allocated_bytes() - before < 500_000
    assert len(pickle.dumps(data.splits["train"])) < 500_000
    assert len(list((tmp_path / ".cache").rglob("*.arrow"))) == 1


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real data sets are not here")
def test_a_real_data_set():
    data = load_photos([str(SHARED / "chinese20")], splits=["validation"])
    (rows,) = data.splits.values()
    assert (len(rows), len(set(rows["category"]))) == (200, 20)
    assert all(rows["other_names"])
