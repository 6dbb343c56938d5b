import json
import re
import tomllib

import pytest
from huggingface_hub import SpaceCard
from PIL import ExifTags, Image

import tiny
from dishlens import DishLensError
from dishlens.hub import folders
from dishlens.hub.examples import MAX_EXAMPLES, OPEN_EXAMPLES, own_examples, write_examples
from dishlens.hub.publish import publish
from dishlens.hub.space_settings import demo_arguments

CONFIG = folders.TOP / "space_config"


def pins(path):
    return dict(re.findall(r"^([\w-]+)==([\w.]+)", path.read_text(), re.MULTILINE))


def test_the_card_and_pins_suit_a_space():
    card, space = SpaceCard.load(CONFIG / "README.md").data, pins(CONFIG / "requirements.txt")
    assert re.fullmatch(r"\d+\.\d+\.\d+", card.sdk_version)
    assert (card.sdk, card.sdk_version, card.python_version) == ("gradio", space["gradio"], "3.12")
    assert len(card["short_description"]) <= 60
    tested = pins(folders.TOP / "requirements.txt")
    assert {name for name in space if space[name] != tested[name]} <= {"torch", "torchvision"}


def test_every_open_example_has_its_credit():
    photos = tomllib.loads(OPEN_EXAMPLES.read_text(encoding="utf-8"))["photo"]
    assert len({photo["name"] for photo in photos}) == 8
    assert all(p["author"] and p["page"] and re.match("CC0|CC BY|Public domain", p["licence"]) for p in photos)


def test_the_app_is_told_what_to_serve(tiny_model, examples, tmp_path, monkeypatch):
    dry = tmp_path / "dry"
    publish("a/b", model=tiny_model, cookbook=tiny_model / "cookbook", space="a/c", examples=examples, dry_run=dry)
    local = [f"--model={dry / 'model'}", f"--cookbook={dry / 'cookbook'}", f"--examples={dry / 'space/examples'}"]
    assert demo_arguments(dry / "space") == local
    app = (dry / "space").rename(tmp_path / "app")
    assert demo_arguments(app) == ["--model=a/b", "--cookbook=a/b-cookbook", f"--examples={app / 'examples'}"]
    assert demo_arguments(folders.TOP) == []
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    assert demo_arguments(app)[-1] == "--device=cpu"


def test_examples_lose_their_tags_and_keep_their_credits(examples, tmp_path):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation], tags[ExifTags.IFD.GPSInfo] = 6, {ExifTags.GPS.GPSAreaInformation: "my street"}
    tiny.draw((0, 0, 0), 0, (1600, 800)).save(examples / "tofu.jpg", exif=tags, comment="my street", xmp=b"my street")
    (examples / "credits.json").write_text(json.dumps({"tofu.png": "Mai, CC0"}))
    (examples / "diary.txt").write_text("not a photo")
    out = tmp_path / "out"
    write_examples(own_examples(examples), out)
    assert {file.name for file in out.iterdir()} == {"tofu.jpg", "tofu-2.jpg", "credits.json"}
    assert json.loads((out / "credits.json").read_bytes()) == {"tofu-2.jpg": "Mai, CC0"}
    assert b"my street" not in (out / "tofu.jpg").read_bytes()
    with Image.open(out / "tofu.jpg") as photo:
        assert (photo.size, dict(photo.getexif())) == ((640, 1280), {})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"torn.jpg": "text"}, r"torn\.jpg: not a readable image"),
        ({"credits.json": '{"tofu.png": 1}'}, "map file names to text"),
        ({f"{number}.jpg": "" for number in range(MAX_EXAMPLES)}, "at most"),
    ],
)
def test_bad_examples_are_refused(examples, tmp_path, files, expected):
    for name, text in files.items():
        (examples / name).write_text(text)
    with pytest.raises(DishLensError, match=expected):
        write_examples(own_examples(examples), tmp_path / "out")


def test_open_examples_are_fetched_and_any_that_fail_are_left_out(hub, tiny_model, photo, tmp_path, monkeypatch, said):
    hub.add("open/photos", {"good": photo.read_bytes(), "page": b"<html>"})
    entry = '[[photo]]\nname="{0}"\naddress="{1}/open/photos/resolve/main/{0}"\npage="p"\nauthor="Mai"\nlicence="CC0"\n'
    (tmp_path / "list.toml").write_text("".join(entry.format(name, hub.address) for name in ("gone", "good", "page")))
    monkeypatch.setattr("dishlens.hub.examples.OPEN_EXAMPLES", tmp_path / "list.toml")
    options = {"model": tiny_model, "cookbook": tiny_model / "cookbook", "space": "cook/page"}
    for _ in range(2):  # The second time none can be had, and the Space keeps those that it has.
        publish("cook/menu", **options)
        files = hub.repos["space", "cook/page"].files
        assert {name for name in files if name.startswith("examples/")} == {
            "examples/good.jpg",
            "examples/credits.json",
        }
        hub.broken["open/photos"] = 429
    assert json.loads(files["examples/credits.json"]) == {"good.jpg": "Mai, CC0, p"}
    assert "No photo for 'gone'" in said.text
