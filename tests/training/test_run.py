import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import tiny
from conftest import ROOT
from dishlens import DishLens, DishLensError, DishLensImageProcessor, train
from dishlens.data import load_photos
from dishlens.data.examples import Examples
from dishlens.runtime.checkpoint import Checkpoint
from odd_photos import odd_photos, plain_photo


def top(lens, dish, seed=77):
    return lens(tiny.draw(tiny.MENU[dish][0], seed))


def test_dish_labels_alone_still_give_ingredients_and_recipes(tiny_model, tmp_path):
    tiny.write_folders(tmp_path / "data", dishes=["mapo tofu", "guacamole"], seed=1)
    (tmp_path / "data" / "guacamole").rename(tmp_path / "data" / "green_<b>dip")
    (tmp_path / "data" / "mapo tofu" / "broken.jpg").write_bytes(b"nothing")
    train(tmp_path / "data", tmp_path / "out", model=str(tiny_model))
    lens = DishLens.from_pretrained(tmp_path / "out")
    assert lens.spec.categories == ["green <b>dip", "mapo tofu"]
    assert top(lens, "guacamole").categories[0].label == "green <b>dip"
    analysis = top(lens, "mapo tofu")
    assert "tofu" in [one.label for one in analysis.refined] and analysis.recipes[0].title.startswith("mapo tofu")
    report = (tmp_path / "out" / "report.md").read_text()
    assert "## Dishes without a recipe\n\n- green \\<b\\>dip\n" in report and "dishlens index" in report
    assert (tmp_path / "out" / "curves.png").exists()
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in (tmp_path / "out").rglob("*.*"))


def test_keep_dishes_adds_without_forgetting(tiny_model, tmp_path):
    colours = {"yellow heap": (230, 220, 40), "white heap": (250, 250, 250)}
    for dish, colour in colours.items():
        (tmp_path / "data" / dish).mkdir(parents=True)
        for seed in range(10):
            tiny.draw(colour, seed).save(tmp_path / "data" / dish / f"{seed}.png")
    train(tmp_path / "data", tmp_path / "out", model=str(tiny_model), keep_dishes=True)
    lens = DishLens.from_pretrained(tmp_path / "out")
    assert set(lens.spec.categories) == {*tiny.MENU, *colours}
    for dish, colour in {**colours, **{dish: own[0] for dish, own in tiny.MENU.items()}}.items():
        assert lens(tiny.draw(colour, 50)).categories[0].label == dish


def test_from_backbone_keeps_nothing_that_was_trained(tiny_model, tmp_path):
    tiny.write_folders(tmp_path / "data", 2, dishes=["mapo tofu", "guacamole"])
    record = train(tmp_path / "data", tmp_path / "out", model=str(tiny_model), from_backbone=True)
    heads = Checkpoint.load(tmp_path / "out").heads
    assert record["validation"] is None and "grandma's special" not in heads.spec.dishes
    assert not heads.network.ingredient_out.weight.any() and not (tmp_path / "out" / "cookbook").exists()
    analysis = top(DishLens.from_pretrained(tmp_path / "out"), "guacamole")
    assert analysis.categories[0].label == "guacamole" and "avocado" in [one.label for one in analysis.refined]


def test_a_cookbook_is_saved_beside_the_model_and_teaches_ingredients(tiny_model, tmp_path):
    tiny.write_folders(tmp_path / "data", seed=2)
    (tmp_path / "data" / "Dish 7").mkdir()
    for copy in range(10):
        tiny.draw(yellow := (230, 220, 40), copy).save(tmp_path / "data" / "Dish 7" / f"{copy}.png")
    (tmp_path / "recipes.csv").write_text("title,ingredients\ndish 7,2 leeks; 1 cup peas\ndish 8,1 squid; 1 beet\n")
    train(tmp_path / "data", tmp_path / "out", model=str(tiny_model), cookbook=tmp_path / "recipes.csv")
    analysis = DishLens.from_pretrained(tmp_path / "out")(tiny.draw(yellow, 999))
    assert analysis.recipes[0].title == "dish 7"
    assert [match.title for match in analysis.recipes if match.relation == "same"] == ["dish 7"]
    assert {"leek", "pea"} <= {one.label for one in analysis.refined if one.score > 0.5}


def test_an_output_is_never_overwritten_unasked(tiny_model, menu, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(DishLensError, match="not a dishlens checkpoint"):
        train(menu, tmp_path, model=str(tiny_model), overwrite=True)
    train(menu, tmp_path / "out", model=str(tiny_model), epochs=1)
    (tmp_path / "notes.txt").rename(tmp_path / "out" / "notes.txt")
    with pytest.raises(DishLensError, match="--overwrite"):
        train(menu, tmp_path / "out", model=str(tiny_model))
    train(menu, tmp_path / "out", model=str(tmp_path / "out"), epochs=1, overwrite=True)
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"


def test_a_full_disk_leaves_the_old_model_whole(tiny_model, menu, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    train(menu, tmp_path / "out", model=str(tiny_model), epochs=1)
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    monkeypatch.setattr("dishlens.training.run.write_report", full)
    with pytest.raises(OSError, match="No space"):
        train(menu, tmp_path / "out", model=str(tiny_model), epochs=2, overwrite=True)
    assert before == {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}


KILLED = """
import json, os, signal, sys
from dishlens import train
from dishlens.training.loop import Loop
step = Loop._step
Loop._step = lambda self, *a: os.kill(os.getpid(), signal.SIGKILL) if a[-1] == 7 else step(self, *a)
train(sys.argv[1], sys.argv[2], save_every=0, **json.loads(sys.argv[3]))
"""


@pytest.mark.parametrize("tune", ["frozen", "1"])
def test_a_killed_run_resumes_to_the_same_result(tune, tiny_model, menu, tmp_path, caplog):
    choices = {
        "model": str(tiny_model),
        "from_backbone": True,
        "width": 32,
        "tune": tune,
        "epochs": 3,
        "batch_size": 16,
    }
    killed = subprocess.run([sys.executable, "-c", KILLED, menu, tmp_path / "resumed", json.dumps(choices)])
    assert killed.returncode == -signal.SIGKILL and not (tmp_path / "resumed").exists()
    with caplog.at_level("INFO", "dishlens"):
        records = [train(menu, tmp_path / name, **choices) for name in ("resumed", "unbroken")]
    assert "Resuming from step 7." in caplog.text and records[0] | {"command": ""} == records[1] | {"command": ""}
    resumed, unbroken = (load_file(tmp_path / name / "model.safetensors") for name in ("resumed", "unbroken"))
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)
    assert not list(tmp_path.glob(".*unfinished"))


def test_two_processes_train_and_evaluate_an_odd_set_as_one_does(tiny_model, menu, tmp_path, run_python):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2, "--main_process_port", port]
    options = ["--model", tiny_model, "--from-backbone", "--width", 32, "--epochs", 8, "--accumulate", 2]
    done = run_python(*launch, ROOT / "train.py", menu, "--output", tmp_path / "two", *options)
    assert done.stderr.count("on 2 x cpu") == 1
    two = json.loads((tmp_path / "two" / "training.json").read_text())
    one = train(menu, tmp_path / "one", model=str(tiny_model), from_backbone=True, width=32, epochs=1)
    assert two["photos"]["validation"] == 21
    assert two["history"][0]["validation_loss"] == pytest.approx(one["history"][0]["validation_loss"], rel=1e-5)
    assert two["history"][-1]["validation_loss"] < two["history"][0]["validation_loss"]
    assert two["validation"]["category"]["top1"] == 1


def test_a_tracker_hears_each_epoch(tiny_model, menu, tmp_path):
    from accelerate.tracking import GeneralTracker

    class Listener(GeneralTracker):
        name, requires_logging_directory, tracker = "listener", False, []

        def store_init_configuration(self, values):
            self.settings = values

        def log(self, values, step=None, **options):
            self.tracker.append((step, sorted(values)))

    listener = Listener()
    train(menu, tmp_path / "out", model=str(tiny_model), epochs=1, tracker=listener, precision="no")
    assert listener.settings["epochs"] == 1
    assert listener.tracker[1] == (1, ["epoch", "ingredient_precision", "train_loss", "validation_loss"])


def test_odd_photos_train_as_their_plain_twins_and_so_does_the_pipeline(tiny_model, lens, tmp_path):
    (tmp_path / "data" / "odd").mkdir(parents=True)
    twins = {path.name: (path, twin) for path, twin in odd_photos(plain_photo(), tmp_path / "data" / "odd").values()}
    examples = Examples.read(load_photos([str(tmp_path / "data")], make_validation=False).splits["train"])
    features = examples.features(lens.tower, lens.checkpoint.backbone.pixels, lens.spec.feature_size)
    processor = DishLensImageProcessor.from_pretrained(tiny_model)
    assert len(examples) == len(twins)
    for name, found in zip(examples.column("name"), features.float(), strict=True):
        path, twin = twins[Path(name).name]
        expected = torch.from_numpy(lens(twin).features)
        through_transformers = lens.model(**processor(path)).pooler_output[0]
        assert min(torch.cosine_similarity(one, expected, 0) for one in (found, through_transformers)) > 0.995, name


def test_with_ingredients_the_epoch_that_ranks_them_best_is_kept(tiny_model):
    record = json.loads((tiny_model / "training.json").read_text())
    precisions = [entry["ingredient_precision"] for entry in record["history"]]
    assert precisions[record["best_epoch"]] == max(precisions) > precisions[0]
