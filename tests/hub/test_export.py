import json
import shutil

import pytest

import tiny
from conftest import ROOT
from dishlens import DishLens, DishLensError, train
from dishlens.hub.export import export
from dishlens.model.spec import FORMAT_VERSION
from dishlens.ownership import WRITTEN


def test_an_export_answers_the_same_and_replaces_only_when_asked(tiny_model, lens, photo, tmp_path):
    export(tmp_path / "copy", tiny_model)
    (tmp_path / "copy/notes.txt").write_text("mine")
    with pytest.raises(DishLensError, match="--overwrite"):
        export(tmp_path / "copy", tiny_model)
    with pytest.raises(DishLensError, match="not a dishlens checkpoint"):
        export(tmp_path, tiny_model, overwrite=True)
    export(tmp_path / "copy", tiny_model, overwrite=True)
    assert (tmp_path / "copy/notes.txt").read_text() == "mine"
    assert DishLens.from_pretrained(tmp_path / "copy")(photo).to_dict() == lens(photo).to_dict()


def test_a_lens_saves_its_model_and_its_cookbook_in_todays_format(tmp_path):
    old = ROOT / "tests/fixtures/format-1"
    lens = DishLens.from_pretrained(old / "model", old / "index")
    lens.save_pretrained(tmp_path / "copy")
    with pytest.raises(DishLensError, match="already holds a model"):
        lens.save_pretrained(tmp_path / "copy")
    DishLens.from_pretrained(tmp_path / "copy").save_pretrained(str(tmp_path / "copy"), overwrite=True)
    assert DishLens.from_pretrained(tmp_path / "copy")(old / "drawing.png") == lens(old / "drawing.png")
    assert json.loads((tmp_path / "copy/config.json").read_bytes())["format_version"] == FORMAT_VERSION


def test_training_twice_inside_the_data_loses_nothing_and_learns_nothing_from_its_output(
    tiny_model, tmp_path, monkeypatch
):
    tiny.write_folders(tmp_path, 3)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    train(".", "~/out", model=str(tiny_model), epochs=1)
    mine = {"README.md": "My card", "cookbook/soup.md": "My soup"}
    for name, text in mine.items():
        (tmp_path / "out" / name).write_text(text)
    record = train(".", "out", model=str(tiny_model), epochs=1, overwrite=True)
    assert sum(record["photos"].values()) == 9
    assert {name: (tmp_path / "out" / name).read_text() for name in mine} == mine
    assert record["command"] in (tmp_path / "out/README.new.md").read_text()
    assert not (tmp_path / "~").exists() and not (tmp_path / "out/kept-1").exists()


def test_a_model_without_a_record_is_replaced_and_the_users_files_survive(tiny_model, tmp_path):
    old = shutil.copytree(tiny_model, tmp_path / "old", ignore=shutil.ignore_patterns(WRITTEN, "LICENSE"))
    (old / "README.md").write_text("My card")
    (old / "cookbook/soup.md").write_text("My soup")
    export(old, tiny_model, overwrite=True)
    assert [(old / name).read_text() for name in ("kept-1/README.md", "cookbook/soup.md")] == ["My card", "My soup"]
    assert {file.name for file in (old / "kept-1").iterdir()} == {"README.md", "report.md", "curves.png"}
    assert (old / "README.md").read_bytes() == (tiny_model / "README.md").read_bytes()
