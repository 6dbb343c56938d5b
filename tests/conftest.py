"""What the tests share. They run on a tiny random backbone, but for those that ask for `real_lens`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tiny

ROOT = Path(__file__).parent.parent
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "modeling"), os.environ.get("PYTHONPATH")]))
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tiny model is too small to share among threads.


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["DISHLENS_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HF_MODULES_CACHE"] = str(tmp_path_factory.mktemp("modules"))


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    return tiny.write_siglip(tmp_path_factory.mktemp("backbones") / "tiny-siglip")


@pytest.fixture(scope="session")
def menu(tmp_path_factory):
    """Three dishes in folders, with recipes and splits in labels.csv."""
    return tiny.write_menu(tmp_path_factory.mktemp("data") / "menu")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, tiny_backbone, menu):
    """A checkpoint trained on `menu`, with its twelve recipes as the cookbook. Do not change it."""
    from dishlens import train

    folder = tmp_path_factory.mktemp("models") / "tiny"
    train(menu, folder, backbone=str(tiny_backbone), width=32, ingredient_width=32, epochs=20, learning_rate=1e-2)
    return folder


@pytest.fixture(scope="session")
def lens(tiny_model):
    from dishlens import DishLens

    return DishLens.from_pretrained(tiny_model)


@pytest.fixture(scope="session")
def photo(tmp_path_factory):
    """A photo of mapo tofu that `tiny_model` has not seen."""
    path = tmp_path_factory.mktemp("photos") / "dinner.png"
    tiny.draw(tiny.MENU["mapo tofu"][0], 999).save(path)
    return path


@pytest.fixture(scope="session")
def real_lens():
    """The built-in model. Its backbone is downloaded once."""
    from dishlens import DishLens

    return DishLens.from_pretrained()


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the benchmark data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def run_python():
    """Run Python in a new process, and fail with its standard error."""

    def run(*arguments, **options):
        done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return done

    return run
