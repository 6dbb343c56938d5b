import csv
import io
import json
import shutil
import signal
import subprocess
import sys

import pytest
from PIL import Image

from dishlens.cli import main
from dishlens.cli.csv_output import as_text
from dishlens.storage import cache_folder
from odd_photos import odd_photos, plain_photo


@pytest.fixture
def run(capsys, tiny_model, monkeypatch):
    monkeypatch.setattr("dishlens.quiet.set_up", lambda: None)

    def call(command, *arguments, model=tiny_model):
        status = main([command, *map(str, arguments), "--model", str(model)])
        return status, *capsys.readouterr()

    return call


def imported(run_python, *arguments):
    lines = run_python("-X", "importtime", "-m", "dishlens", *arguments).stderr.splitlines()
    assert all(line.startswith("import time:") for line in lines)  # Nothing else is printed there.
    return {line.split("|")[-1].strip() for line in lines}


@pytest.mark.parametrize("command", [[], ["train"]])
def test_help_does_not_import_torch(run_python, command):
    assert not imported(run_python, *command, "--help") & {"torch", "transformers", "numpy", "gradio"}


def test_json_has_a_line_a_photo_in_order_and_a_bad_file_stops_nothing(run, photo, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "album").mkdir()
    for name in ("b.PNG", "午餐.jpg", "._b.PNG", "notes.txt"):
        shutil.copy(photo, tmp_path / "album" / name)
    status, out, _ = run("predict", photo, tmp_path / "empty.jpg", tmp_path / "album", "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 1 and lines[1] == {"image": str(tmp_path / "empty.jpg"), "error": "the file is empty"}
    assert [line["image"] for line in lines[2:]] == [str(tmp_path / "album" / name) for name in ("b.PNG", "午餐.jpg")]
    assert {line["categories"][0]["label"] for line in lines if "error" not in line} == {"mapo tofu"}


def test_csv_has_a_row_a_photo_and_no_formula(run, lens, photo, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    for name in ("=1+1.png", '午餐, "two".png'):
        shutil.copy(photo, name)
    with caplog.at_level("INFO", "dishlens"):
        status, out, _ = run("predict", "@gone.png", "=1+1.png", '午餐, "two".png', "--csv", "--without", "lime")
    gone, first, second = csv.DictReader(io.StringIO(out.removeprefix("\ufeff")))
    assert status == 1 and out.startswith("\ufeffimage,") and caplog.text.count("'lime'") == 1
    assert (gone["image"], gone["dish"], gone["error"]) == ("'@gone.png", "", "no such file")
    assert (first["image"], second["image"]) == ("'=1+1.png", '午餐, "two".png')
    expected = lens(photo, without="lime")
    assert (first["dish"], first["confident"], first["error"]) == ("mapo tofu", "True", "")
    assert float(first["score"]) == pytest.approx(expected.categories[0].score, abs=1e-3)
    assert first["recipes"].split(" | ") == [one.title for one in expected.recipes]
    assert "tofu" in first["refined"].split(" | ")
    for other in ("--json", "--full"):
        status, out, err = run("predict", photo, "--csv", other)
        assert (status, out) == (1, "") and other in err


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((formula, f"'{formula}") for formula in ("=A1", "+1", "-1+2", "@SUM(A1)", "  =A1", "＝A1")),
        ("\t=A1", "' =A1"),
        ("soup\r\n=A1", "soup  =A1"),
        ("soup;=A1", "soup;'=A1"),
        ("stir-fry; salt + pepper", "stir-fry; salt + pepper"),
    ],
)
def test_text_stays_text_in_a_spreadsheet(text, cell):
    assert as_text(text) == cell


def test_the_readable_form_with_filters(run, photo):
    status, out, err = run("predict", photo, "--without", "tofu", "--with", "rice")
    assert (status, err) == (0, "") and "Dish             mapo tofu" in out and "Staples          salt" in out
    assert "mapo tofu with" not in out and "2. " in out and "3. " not in out


def test_odd_photos_give_their_plain_twins_answer(run, lens, tmp_path):
    pairs = list(odd_photos(plain_photo(), tmp_path).values())
    status, out, _ = run("predict", *(path for path, _ in pairs), "--json", "--assume-food")
    assert status == 0
    for line, (path, twin) in zip(out.splitlines(), pairs, strict=True):
        found, expected = json.loads(line)["categories"][0], lens(twin, assume_food=True).categories[0]
        assert found["label"] == expected.label and found["score"] == pytest.approx(expected.score, abs=0.1), path


def test_explain_writes_a_map_and_never_over_the_photo(run, photo, tmp_path):
    status, out, _ = run("explain", photo, "--target", "tofu", "--output", tmp_path / "maps" / "map.png")
    assert status == 0 and "green speaks for tofu" in out
    assert Image.open(tmp_path / "maps" / "map.png").size == Image.open(photo).size
    assert "would overwrite" in run("explain", photo, "--output", photo)[2]
    assert run("explain", photo, "--samples", "20", "--output", tmp_path / "maps" / "map.png")[0] == 0
    other = shutil.copyfile(photo, tmp_path / "other.png")
    assert "--overwrite" in run("explain", photo, "--output", other)[2]
    assert other.read_bytes() == photo.read_bytes()


def test_explain_draws_the_items_and_predict_takes_a_box(run, lens, photo, tmp_path):
    status, out, _ = run("explain", photo, "--items", "--output", tmp_path / "items.png")
    assert status == 0 and "items.png: 1. mapo tofu" in out
    assert (255, 212, 59) in [colour for _, colour in Image.open(tmp_path / "items.png").getcolors(10**6)]
    assert (
        "cannot use --target" in run("explain", photo, "--items", "--target", "tofu", "--output", tmp_path / "x.png")[2]
    )
    answer = json.loads(run("predict", photo, "--box", "0,0,0.3,1", "--json")[1])
    assert answer == lens(photo, box=(0, 0, 0.3, 1)).to_dict()
    assert "four numbers" in run("predict", photo, "--box", "0,0,1")[2]


def test_train_evaluate_index_and_export(run, menu, photo, tmp_path):
    (tmp_path / "recipes.csv").write_text("Plat;ingredients\nTofu \x1b[31mstew;tofu\n")
    assert "dishlens demo --model" in run("train", menu, "--output", tmp_path / "out", "--epochs", 1)[1]
    assert json.loads(run("evaluate", menu, "--json", model=tmp_path / "out")[1])["category"]["top1"] == 1
    assert run("index", tmp_path / "recipes.csv", "--column", "title=Plat", "--output", tmp_path / "book")[0] == 0
    assert run("export", tmp_path / "copy", model=tmp_path / "out")[0] == 0
    out = run("predict", photo, "--cookbook", tmp_path / "book", model=tmp_path / "copy")[1]
    assert "1. Tofu" in out and "\x1b" not in out


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda folder: shutil.rmtree(folder), "no model at"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json is missing or damaged"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "vit"}'), "--backbone"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "safetensors is missing or damaged"),
        (
            lambda folder: (folder / "config.json").write_text('{"model_type": "dishlens", "format_version": 3}'),
            "format version 3, and this dishlens reads up to version 2. Upgrade",
        ),
    ],
)
def test_a_bad_model_gets_one_line(run, tiny_model, photo, tmp_path, damage, words):
    damage(shutil.copytree(tiny_model, tmp_path / "model"))
    status, out, err = run("predict", photo, model=tmp_path / "model")
    assert (status, out, err.count("\n")) == (1, "", 1) and words in err


NO_CONNECTIONS = """
import sys
attempts = []
sys.addaudithook(lambda event, a: attempts.append(a[1:]) if event in ("socket.connect", "socket.getaddrinfo") else None)
from dishlens.cli import main
from dishlens.runtime import tower
tower.WORTH_CONVERTING = 0
model, menu, photo, out = sys.argv[1:]
for command in (
    ["predict", photo],
    ["explain", photo, "--output", out + "/map.png"],
    ["train", menu, "--output", out + "/trained", "--epochs", "1"],
    ["evaluate", menu],
    ["index", menu + "/labels.csv", "--output", out + "/book"],
    ["export", out + "/copy"],
):
    assert main([*command, "--model", model]) == 0
assert not attempts, attempts
"""


def test_no_command_opens_a_connection(run_python, tiny_model, menu, photo, tmp_path, monkeypatch):
    for name in ("CI", "PYTEST_CURRENT_TEST"):  # Some libraries stay silent only when they see these.
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DISHLENS_CACHE", str(shutil.copytree(cache_folder(), tmp_path / "cache")))
    done = run_python("-c", NO_CONNECTIONS, tiny_model, menu, photo, tmp_path)
    assert (
        "Converting the network" in done.stderr and "Warning" not in done.stderr and "Using PyTorch" not in done.stderr
    )


KILLED_EXPORT = """
import os, signal, sys
from dishlens.hub import export
export.write_card = lambda folder: os.kill(os.getpid(), signal.SIGKILL)
export.export(sys.argv[1], sys.argv[2], overwrite=True)
"""


def test_a_killed_export_leaves_the_old_model_and_the_next_one_works(run, tiny_model, photo, tmp_path):
    old = shutil.copytree(tiny_model, tmp_path / "old")
    before = {path: path.read_bytes() for path in old.rglob("*.*")}
    assert subprocess.run([sys.executable, "-c", KILLED_EXPORT, old, tiny_model]).returncode == -signal.SIGKILL
    assert before == {path: path.read_bytes() for path in old.rglob("*.*")}
    assert run("export", old, "--overwrite")[0] == run("predict", photo, model=old)[0] == 0
    assert list(tmp_path.iterdir()) == [old]
