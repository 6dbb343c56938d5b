import shutil
from unittest.mock import Mock

import pytest

from dishlens import DishLensError
from dishlens.cli import main
from dishlens.demo import limits
from dishlens.demo.examples import load_examples


def test_a_folder_gives_its_first_readable_photos_with_their_credits(lens, photo, tmp_path):
    (tmp_path / "00.jpg").write_text("no photo")
    for number in range(1, 20):
        shutil.copy(photo, tmp_path / f"{number:02}.png")
    (tmp_path / "credits.json").write_text('{"02.png": "Zoë, CC0"}', "utf-8-sig")
    examples = load_examples(tmp_path, lens.cookbook)
    assert len(examples) == limits.EXAMPLES
    assert [(one.name, one.credit) for one in examples[:2]] == [("01", ""), ("02", "Zoë, CC0")]


def test_without_a_folder_they_come_from_the_cookbook(page_lens):
    examples = load_examples(None, page_lens.cookbook)
    assert {one.name for one in examples} == {recipe.title for recipe in page_lens.cookbook}
    assert all(one.credit == "Ada" and page_lens(one.photo).recipes for one in examples)


@pytest.mark.parametrize(("credits", "words"), [("{}", "found none"), ("{", "damaged"), ('{"a": 1}', "as in")])
def test_a_folder_that_is_of_no_use_is_explained(lens, tmp_path, credits, words):
    (tmp_path / "credits.json").write_text(credits)
    with pytest.raises(DishLensError, match=words):
        load_examples(tmp_path, lens.cookbook)
    with pytest.raises(DishLensError, match="no folder"):
        load_examples(tmp_path / "missing", lens.cookbook)


def test_open_examples_are_fetched_until_all_are_held(tiny_model, lens, photo, tmp_path, monkeypatch):
    entry = '[[photo]]\nname="{0}"\naddress="{0}"\npage="p"\nauthor="Mai"\nlicence="CC0"\n'
    (listing := tmp_path / "list.toml").write_text(entry.format("pho") + entry.format("dal"))
    online, serve = {}, Mock()
    download = Mock(side_effect=lambda address: online.get(address, b"<html>"))
    monkeypatch.setenv("DISHLENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("dishlens.hub.examples.OPEN_EXAMPLES", listing)
    monkeypatch.setattr("dishlens.cookbook.readers.fetch._download", download)
    monkeypatch.setattr("dishlens.demo.serve", serve)

    def shown(*options):
        assert main(["demo", "--model", str(tiny_model), *options]) == 0
        folder = serve.call_args.kwargs["examples"]
        return folder and [(one.name, one.credit) for one in load_examples(folder, lens.cookbook)]

    assert shown() is None and not download.called
    assert shown("--fetch-examples") is None
    online["pho"] = photo.read_bytes()
    assert shown("--fetch-examples") == [("pho", "Mai, CC0, p")]
    online["dal"] = photo.read_bytes()
    assert len(shown("--fetch-examples")) == 2
    download.reset_mock()
    assert len(shown("--fetch-examples")) == 2 and not download.called
    assert main(["demo", "--fetch-examples", "--examples", str(tmp_path)]) != 0
