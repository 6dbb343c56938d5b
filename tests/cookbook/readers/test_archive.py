import zipfile

import pytest

from dishlens.cookbook.readers import archive
from dishlens.errors import DishLensError

EGG = "# Egg\n## Ingredients\n- egg\n"


def test_odd_names_are_read_and_nothing_is_written(tmp_path, write, read, zipped, photo):
    members = {"../up.md": EGG, "dir\\win.md": EGG, "dir\\win.jpg": photo, "__MACOSX/a.md": "", "dir/._win.md": ""}
    path = write("a.zip", zipped({**members, "XXX.md": EGG}).replace(b"XXX.md", "蛋.md".encode()))
    assert [(recipe.id, recipe.photo) for recipe in read(path)] == [("up", None), ("win", photo), ("蛋", None)]
    assert set(tmp_path.rglob("*")) == {path, path.parent}


def test_a_member_cannot_use_a_photo_outside_its_archive(write, read, zipped, photo):
    outside = write("x.jpg", photo)
    members = {"a.md": f"{EGG}\n![](x.jpg) ![](../x.jpg) ![]({outside})"}
    assert read(write("a.zip", zipped(members)))[0].photo is None


def test_nesting_is_limited(write, read, zipped):
    data = zipped({"egg.md": EGG})
    for _ in range(archive.MAX_DEPTH):
        data = zipped({"egg.md": EGG, "inner.zip": data})
    *recipes, skipped = read(write("a.zip", data))
    assert len(recipes) == archive.MAX_DEPTH
    assert "nested over 3 deep" in skipped.reason


@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 3), ("MAX_UNPACKED_BYTES", 15_000)])
def test_inner_archives_share_the_limits(limit, value, monkeypatch, write, read, zipped):
    monkeypatch.setattr(archive, limit, value)
    inner = zipped({"egg.md": EGG + "\n" * 10_000})
    recipe, skipped = read(write("a.zip", zipped({"1.zip": inner, "2.zip": inner})))
    assert recipe.title == "Egg"
    assert "unpack it and give the folder" in skipped.reason


def test_unreadable_archives(write, read, zipped):
    with pytest.raises(DishLensError, match="damaged"):
        read(write("cut.zip", zipped({"egg.md": EGG})[:50]))
    with pytest.raises(DishLensError, match="usual compression"):
        read(write("bz.zip", zipped({"egg.md": EGG}, zipfile.ZIP_BZIP2)))


def test_entries_of_one_name_are_all_read(write, read, zipped):
    data = zipped({"egg.md": EGG, "ham.md": EGG.replace("- egg", "- ham")}).replace(b"ham.md", b"egg.md")
    assert [recipe.ingredients for recipe in read(write("a.zip", data))] == [("egg",), ("ham",)]
