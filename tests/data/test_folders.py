import hashlib
import unicodedata

import openpyxl
import pytest

from dishlens.data import load_photos, open_photo, require_labels
from dishlens.errors import DishLensError
from dishlens.storage import staged_file
from odd_photos import bad_photos, odd_photos, plain_photo


def load(*sources, **options):
    return load_photos(list(map(str, sources)), make_validation=False, **options)


def dishes(data):
    return {
        row["name"].partition("/")[2]: (split, row["category"]) for split, rows in data.splits.items() for row in rows
    }


def test_a_folder_per_dish(tree):
    creme = unicodedata.normalize("NFD", "Crème_brûlée")
    expected = {
        "Pad_Thai/test kitchen.JPG": "Pad Thai",
        "Pad_Thai/monday/train.png": "Pad Thai",
        "pad thai/saved": "Pad Thai",
        f"{creme}/a.jpg": "Crème brûlée",
        "麻婆豆腐/a.jpg": "麻婆豆腐",
        "loose.jpg": None,
    }
    root = tree(*expected, files={".DS_Store": "", "Pad_Thai/._a.jpg": "", "Pad_Thai/a.cr2": "raw"})
    data = load(root)
    assert dishes(data) == {name: ("train", dish) for name, dish in expected.items()}
    assert not data.unreadable
    assert "Pad_Thai/a.cr2" in data.summary()
    assert "without any label (1): menu/loose.jpg" in data.summary()
    require_labels(data)


def test_a_row_points_at_its_file_and_masks_what_is_missing(tree):
    file = tree("soup/a.jpg") / "soup/a.jpg"
    (row,) = load(file.parent.parent).splits["train"]
    assert row == {
        "image": {"bytes": None, "path": str(file)},
        "name": "menu/soup/a.jpg",
        "source": "menu",
        "digest": hashlib.blake2b(file.read_bytes(), digest_size=16).hexdigest(),
        "category": "soup",
        "other_names": [],
        **dict.fromkeys(["id", "box", "ingredients", "ingredient_labels", "title", "instructions", "url", "author"]),
        **dict.fromkeys(["labels", "boxes"]),
    }
    assert open_photo(row, 224).size == (8, 6)


@pytest.mark.parametrize(
    "layout", ["{}/soup/a.jpg", "soup/{}/a.jpg", "export/{}/soup/a.jpg", "images/{}/soup/a.jpg", "{}/images/soup/a.jpg"]
)
def test_split_folders(tree, layout):
    splits = {"Train": "train", "val": "validation", "test": "test"}
    data = load(tree(*map(layout.format, splits)))
    assert dishes(data) == {layout.format(name): (split, "soup") for name, split in splits.items()}


@pytest.mark.parametrize(
    "splits",
    [
        {"Train_Set": "train", "Test_Set": "test"},
        {"training": "train", "validation": "validation", "evaluation": "test"},
        {"1 - Training images": "train", "eval": "validation", "TestData": "test"},
        {"train2017": "train", "val2017": "validation", "held-out": "test"},
        {"seg_train/seg_train": "train", "seg_test/seg_test": "test"},
    ],
)
def test_splits_in_their_usual_spellings(tree, splits):
    expected = {f"{name}/{dish}/a.jpg": (split, dish) for name, split in splits.items() for dish in ("pho", "a test")}
    assert dishes(load(tree(*expected))) == expected


def test_splits_given_as_sources_of_their_own(tree):
    train, test = (tree("soup/a.jpg", name=name) for name in ("Train_Set", "Test_Set"))
    assert [rows["source"][0] for rows in load(train, test).splits.values()] == ["Train_Set", "Test_Set"]


@pytest.mark.parametrize(
    ("tops", "words"),
    [
        (["train", "extra"], "dishes or splits: extra"),
        (["apprentissage", "essai"], "dishes or splits: apprentissage, essai"),
        (["val", "test", "evaluation"], "evaluation could be either"),
    ],
)
def test_a_layout_with_two_readings_is_refused(tree, tops, words):
    with pytest.raises(DishLensError, match=words):
        load(tree(*(f"{top}/{dish}/a.jpg" for top in tops for dish in ("soup", "rice"))))


def test_dishes_that_differ_by_marks_or_order_stay_apart(tree):
    names = ["sinh tố dứa", "sinh tố dừa", "ข้าว", "ขาว", "パン", "バン", "A1", "1A"]
    table = "image,label\n" + "".join(f"{name.upper()}.JPG,{name}\n" for name in names)
    for root in (
        tree(*(f"{name}/a.jpg" for name in names)),
        tree(*(f"{name}.jpg" for name in names), files={"t.csv": table}, name="table"),
    ):
        assert sorted(load(root).splits["train"]["category"]) == sorted(names)


def test_outputs_in_the_folder_are_not_data(tree, png):
    outputs = ["out/config.json", "out/heads.py", "book/index.json", "book/vectors.safetensors", "dry/.dry-run.json"]
    files = dict.fromkeys([*outputs, "book/recipes.parquet"], "{}")
    root = tree("soup/a.jpg", "out/curves.png", "dry/space/examples/a.jpg", files=files)
    with staged_file(root / "maps/map.png") as new:
        new.write_bytes(png("map"))
    data = load(root)
    assert list(dishes(data)) == ["soup/a.jpg"]
    assert "unless you name them (4): book, dry, out, maps/map.png" in data.summary()
    assert list(dishes(load(root / "out"))) == ["curves.png"]


def test_odd_photos_are_read_and_each_bad_one_is_named(tree):
    root = tree("odd/a.jpg", "bad/a.jpg")
    odd, bad = odd_photos(plain_photo(), root / "odd"), bad_photos(root / "bad")
    (root / "bad/link.jpg").symlink_to(root / "gone.jpg")
    data = load(root)
    assert len(data.splits["train"]) == len(odd) + 2
    causes = dict(data.unreadable)
    assert causes.pop("menu/bad/link.jpg") == "no such file"
    assert len(causes) == len(bad)
    for name, (_, words) in bad.items():
        assert words in causes[f"menu/bad/{name}"]
        assert name in data.summary()


def test_a_changed_folder_is_seen(tree, png):
    before = load(tree("soup/a.jpg")).splits["train"]
    after = load(tree("rice/b.jpg", files={"soup/a.jpg": png("new")})).splits["train"]
    assert len(after) == 2
    assert before[0]["digest"] not in list(after["digest"])


@pytest.mark.parametrize(("photos", "words"), [(["a.jpg"], "no labels"), (["soup/a.jpg"], "only one dish, 'soup'")])
def test_nothing_to_learn(tree, photos, words):
    with pytest.raises(DishLensError, match=words):
        require_labels(load(tree(*photos)))


def test_a_source_without_photos_is_refused(tree):
    with pytest.raises(DishLensError, match=r"a\.jpg: the file is empty"):
        load(tree("soup/a.jpg"), tree(files={"rice/a.jpg": ""}, name="other"))


EXCEL = (
    "\ufeffMy dishes;;;;\r\nFile Name;Dish;Ingredients;Steps;Split\r\n"
    "pics\\a.jpg;soup;leek, potato;Boil, blend; \r\n;;;;\r\nB.JPG;rice;;;Valid\r\nc;;egg;;test\r\n"
    "gone.jpg;rice;;;\r\n;rice;;;\r\n"
)


@pytest.mark.parametrize("given", [".", "labels.csv"])
def test_a_table_as_excel_leaves_it(tree, given):
    root = tree("pics/a.jpg", "pics/b.jpg", "pics/c.png", "pics/unnamed.jpg", files={"labels.csv": EXCEL})
    data = load(root / given)
    rows = {
        split: [(r["category"], r["ingredients"], r["instructions"]) for r in d] for split, d in data.splits.items()
    }
    assert rows == {
        "train": [("soup", ["leek", "potato"], ["Boil, blend"])],
        "validation": [("rice", None, None)],
        "test": [(None, ["egg"], None)],
    }
    assert data.unreadable == [("gone.jpg (labels.csv, row 4)", "no such file")]
    assert "no row names them (1): pics/unnamed.jpg" in data.summary()
    assert "have no photo (1): labels.csv, row 5" in data.summary()
    require_labels(data)


@pytest.mark.parametrize("given", [".", "labels.xlsx"])
def test_a_workbook_labels_photos(tree, given):
    root, workbook = tree("a.jpg", "b.jpg"), openpyxl.Workbook()
    for row in (["Photo", "Dish", "Ingredients (one a line)"], ["a.jpg", "soup", "leek\nsalt"], ["b.jpg", "rice"]):
        workbook.active.append(row)
    workbook.save(root / "labels.xlsx")
    rows = load(root / given).splits["train"]
    assert [(row["category"], row["ingredients"]) for row in rows] == [("soup", ["leek", "salt"]), ("rice", None)]


def test_a_path_names_one_file_inside_the_folder(tree):
    outside = tree("x.jpg", name="other") / "x.jpg"
    cells = ["../other/x.jpg", "..\\other\\x.jpg", outside, "C:\\x.jpg", "https://photos.invalid/x.jpg", "a.jpg"]
    inside = outside.parent.parent / "menu/one/a.jpg"
    table = "image,label\n" + "".join(f"{cell},soup\n" for cell in [*cells, inside])
    data = load(tree("one/a.jpg", "two/a.jpg", files={"t.csv": table}))
    assert list(dishes(data)) == ["one/a.jpg"]
    words = ["leads out"] * 4 + ["not fetched", "could be one/a.jpg or two/a.jpg"]
    assert all(word in cause for word, (_, cause) in zip(words, data.unreadable, strict=True))


def test_a_table_per_split(tree):
    files = {
        "train/metadata.jsonl": '{"file_name": "a.jpg"}\n{"file_name": "b.jpg", "label": "soup"}',
        "labels/test.csv": "image,name\n../all/a.jpg,rice",
    }
    data = load(tree("train/a.jpg", "train/b.jpg", "all/a.jpg", files=files))
    assert dishes(data) == {
        "train/a.jpg": ("train", None),
        "train/b.jpg": ("train", "soup"),
        "all/a.jpg": ("test", "rice"),
    }


def test_folders_name_the_dish_where_the_table_does_not(tree):
    root = tree("soup/a.jpg", "rice/b.jpg", files={"t.csv": "image,ingredients\na.jpg,leek\nb.jpg,egg"})
    assert list(load(root).splits["train"]["category"]) == ["soup", "rice"]
    assert list(load(root, columns={"category": ""}).splits["train"]["category"]) == [None, None]


def test_a_table_without_photos_is_noted_and_the_folders_are_used(tree):
    data = load(tree("soup/a.jpg", files={"recipes.csv": "title,ingredients\nSoup,leek"}))
    assert dishes(data) == {"soup/a.jpg": ("train", "soup")}
    assert "recipes.csv (columns: title, ingredients)" in data.summary()


def test_chosen_columns_apply_to_the_sources_that_have_them(tree):
    french = tree("a.jpg", files={"t.csv": "Cliché,Plat,title\na.jpg,soupe,Ma soupe"}, name="fr/menu")
    english = tree("a.jpg", files={"t.csv": "image,label\na.jpg,soup"})
    data = load(french, english, english, columns={"image": "cliché", "category": "Plat", "title": ""})
    rows = [(row["source"], row["category"], row["title"]) for row in data.splits["train"]]
    assert rows == [("menu", "soupe", None), ("menu (2)", "soup", None)]
    with pytest.raises(DishLensError, match="no column 'Plat'"):
        load(english, columns={"category": "Plat"})


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("image,split\na.jpg,later", "row 1: expected the split"),
        ("image,label\na.jpg,crème".encode("cp1252"), "UTF-8"),
        ("cliché,label\na.jpg,soup", "--column image=NAME"),
    ],
)
def test_a_bad_table_is_refused(tree, table, words):
    with pytest.raises(DishLensError, match=words):
        load(tree("a.jpg", files={"t.csv": table}) / "t.csv")
