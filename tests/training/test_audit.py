"""`dishlens audit`, and what `train` shows of it."""

import json
import shutil

import pytest
import torch
from PIL import Image

import tiny
from dishlens import audit, train
from dishlens.cli import main
from dishlens.hub.export import export
from dishlens.hub.publish import publish
from dishlens.model.heads import NamedHeads
from dishlens.ownership import files_in
from dishlens.training.audit import NOT_FOOD, OTHER_DISH, OTHER_LABEL, OTHER_SPLIT
from dishlens.training.held_out import FOLDS, _folds

RED, GREEN, BLUE = tiny.MENU


def write(folder, dish, name, looks=None, seed=None):
    """A photo filed under `dish`. A black bar, placed by the seed, keeps it from being a near copy of another."""
    seed = name if seed is None else seed
    photo = tiny.draw(tiny.MENU[looks or dish][0], seed)
    photo.paste((0, 0, 0), (left := 8 * (seed % 11), top := 20 * (seed // 11 % 3) + 6, left + 16, top + 18))
    (folder / dish).mkdir(parents=True, exist_ok=True)
    photo.save(path := folder / dish / f"{name}.png")
    return path


def write_clean(folder, count=12):
    for dish in tiny.MENU:
        for number in range(count):
            write(folder, dish, number)
    return folder


def resave(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    with Image.open(source) as photo:
        photo.resize((192, 144)).save(target, quality=90)


def test_clean_photos_give_no_line(tiny_model, tmp_path):
    assert audit(write_clean(tmp_path), tiny_model) == []


def test_each_kind_is_listed_worst_first_and_nothing_moves(tiny_model, tmp_path, monkeypatch, capsys):
    data = write_clean(tmp_path / "data" / "train").parent
    write(data / "train", RED, 20, looks=BLUE)
    resave(data / "train" / GREEN / "1.png", data / "train" / BLUE / "again.jpg")
    resave(data / "train" / RED / "2.png", data / "test" / RED / "resized.jpg")
    shutil.copy(data / "train" / RED / "3.png", data / "test" / RED / "same.png")
    before = {name: file.read_bytes() for name, file in files_in(tmp_path).items()}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dishlens.quiet.set_up", lambda: None)
    assert main(["audit", "data", "--model", str(tiny_model), "--json"]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(one["image"], one["label"], one["suggested"], one["reason"], one["copy_of"]) for one in lines] == [
        (f"data/train/{BLUE}/again.jpg", BLUE, GREEN, OTHER_LABEL, f"data/train/{GREEN}/1.png"),
        (f"data/train/{RED}/20.png", RED, BLUE, OTHER_DISH, None),
        (f"data/train/{GREEN}/1.png", GREEN, None, OTHER_LABEL, f"data/train/{BLUE}/again.jpg"),
        (f"data/train/{RED}/2.png", RED, None, OTHER_SPLIT, f"data/test/{RED}/resized.jpg"),
        (f"data/train/{RED}/3.png", RED, None, OTHER_SPLIT, f"data/test/{RED}/same.png"),
    ]
    assert main(["audit", "data", "--model", str(tiny_model)]) == 0
    assert capsys.readouterr().out.splitlines()[1] == f"data/train/{RED}/20.png  {RED} -> {BLUE}  ({OTHER_DISH})"
    assert before == {name: file.read_bytes() for name, file in files_in(tmp_path).items()}


def test_neither_a_photo_nor_its_copies_vote_for_its_label(tiny_model, tmp_path):
    write_clean(tmp_path, 3)
    copies = {str(write(tmp_path, RED, name, looks=BLUE, seed=20)) for name in range(100, 109)}
    assert copies <= {one.image for one in audit(tmp_path, tiny_model) if one.suggested == BLUE}


def test_a_dishs_only_photo_is_not_doubted_and_that_is_said(tiny_model, tmp_path, caplog):
    for dish, count in ((RED, 6), (GREEN, 6), (BLUE, 1)):
        for number in range(count):
            write(tmp_path, dish, number)
    with caplog.at_level("INFO", "dishlens"):
        assert audit(tmp_path, tiny_model) == []
    assert f"only photo (1): {BLUE}." in caplog.text


def test_what_is_not_food_is_listed_also_without_dishes(tiny_model, lens, tmp_path, monkeypatch):
    for name, colour in (("cat", (250, 250, 250)), ("stew", tiny.MENU[RED][0])):
        tiny.draw(colour, 0).save(tmp_path / f"{name}.png")
    (tmp_path / "labels.csv").write_text("image,ingredients\ncat.png,tofu\nstew.png,tofu\n")
    cat = torch.nn.functional.normalize(torch.from_numpy(lens(tmp_path / "cat.png").features), dim=0)
    monkeypatch.setattr(
        NamedHeads, "_food_logit", lambda _, embeds, __: 0.999 - embeds @ cat
    )  # The tiny model is random.
    assert [(one.image, one.label, one.reason) for one in audit(tmp_path, tiny_model)] == [
        (str(tmp_path / "cat.png"), None, NOT_FOOD)
    ]


def test_a_small_dishs_photos_are_left_out_one_at_a_time():
    dish = [0] * FOLDS + [1] * 25
    fold = _folds(dish, [[30, 12, 17]])
    assert len(set(fold[:FOLDS].tolist())) == FOLDS and fold[12] == fold[17] == fold[30]


@pytest.fixture(scope="module")
def trained(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    write(write_clean(folder / "data"), RED, 20, looks=BLUE).rename(folder / "data" / RED / "<b>odd.png")
    return folder, train(folder / "data", folder / "out", model=str(tiny_model), epochs=1)


def test_the_report_shows_the_worst_as_pictures(trained):
    folder, record = trained
    report = (folder / "out" / "report.md").read_text()
    assert record["suspect_photos"] == 1 and "](suspects/1.jpg)" in report and str(folder) not in report
    assert f"\\<b\\>odd.png, labelled {RED}\\: {OTHER_DISH}. Suggested\\: {BLUE}." in report
    with Image.open(folder / "out" / "suspects" / "1.jpg") as picture:
        red, _, blue = picture.getpixel((60, 50))
    assert blue > 150 > red


def test_a_model_that_learned_the_wrong_label_does_not_vouch_for_it(trained):
    folder, _ = trained
    assert [one.suggested for one in audit(folder / "data", folder / "out")] == [BLUE]


def test_the_photos_and_their_names_are_neither_exported_nor_published(trained, tmp_path):
    export(tmp_path / "exported", trained[0] / "out")
    publish("cook/menu", model=trained[0] / "out", dry_run=tmp_path / "published")
    files = files_in(tmp_path)
    assert "published/model/training.json" in files
    assert not [name for name, file in files.items() if name.endswith(".jpg") or b"odd.png" in file.read_bytes()]
