"""dishlens beside its peers, in one run. It prints the table of docs/results.md.

    python benchmarks/speed.py DATA_FOLDER [PART...]

The parts are answer, large_photo, start, throughput and lime; by default all. Keep the machine otherwise idle.
"""

import io
import os
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from common import photos, record, seconds

PEERS_ENVIRONMENT = dict(os.environ)  # The peers run with PyTorch's own thread settings, and not ours.

from dishlens import quiet  # noqa: E402

quiet.set_up()

from PIL import Image  # noqa: E402

from dishlens import DishLens  # noqa: E402
from dishlens.runtime.backbone import REVISIONS, SMALL  # noqa: E402

SIGLIP = f"{SMALL!r}, revision={REVISIONS[SMALL]!r}, local_files_only=True"
VGG = """
import timm, torch, timeit, statistics
model, x = timm.create_model("vgg16").eval().requires_grad_(False), torch.randn(1, 3, 224, 224)
print(statistics.median(timeit.repeat(lambda: model(x), number=1, repeat=15)))
"""
LOAD = f"from transformers import SiglipVisionModel; SiglipVisionModel.from_pretrained({SIGLIP})"
PIPELINE = f"""
import sys, time
from transformers import AutoImageProcessor, SiglipForImageClassification, pipeline
model = SiglipForImageClassification.from_pretrained({SIGLIP})
classify = pipeline("image-classification", model, image_processor=AutoImageProcessor.from_pretrained({SIGLIP}))
classify(sys.argv[1])
start = time.perf_counter()
classify(sys.argv[1:], batch_size=8)
print((time.perf_counter() - start) / len(sys.argv[1:]))
"""
STOCK_LIME = """
import sys, time, numpy as np, torch
from lime.lime_image import LimeImageExplainer
from dishlens import DishLens
lens = DishLens.from_pretrained(fast=False)
pixels, model = lens.checkpoint.backbone.pixels, lens.model.requires_grad_(False)
def classify(images):
    return model(pixels.normalise(torch.from_numpy(images))).logits.softmax(1).numpy()
start = time.perf_counter()
LimeImageExplainer(random_state=0).explain_instance(pixels.read(sys.argv[1]), classify, top_labels=1, num_samples=1000)
print(time.perf_counter() - start)
"""


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=PEERS_ENVIRONMENT, capture_output=True, text=True, check=True).stdout


def as_jpeg(file: bytes, path: Path, size: tuple[int, int]) -> Path:
    """A photo at that size. Grain makes a large one as heavy as a phone's, about 3 MB at 12 megapixels."""
    photo = Image.open(io.BytesIO(file)).convert("RGB").resize(size, Image.Resampling.BICUBIC)
    Image.blend(photo, Image.effect_noise(size, 60).convert("RGB"), 0.06).save(path, quality=90)
    return path


def answer(lens: DishLens, files: list[Path]) -> dict[str, float]:
    some = cycle(files)
    return {"ours": seconds(lambda: lens(next(some)), 100), "peer": float(python("-c", VGG))}


def large_photo(lens: DishLens, files: list[Path]) -> dict[str, float]:
    large = as_jpeg(files[0].read_bytes(), files[0].parent.parent / "large.jpg", (4032, 3024))
    small = large.with_name("small.jpg")
    Image.open(large).resize((512, 384), Image.Resampling.LANCZOS).save(small, quality=90)
    times = {"ours": seconds(lambda: lens(large), 30), "peer": seconds(lambda: lens(small), 30)}
    return {**times, "megabytes": large.stat().st_size / 1e6}


def start(lens: DishLens, files: list[Path]) -> dict[str, float]:
    ours = seconds(lambda: python("-m", "dishlens", "predict", files[0]), 3)
    return {"ours": ours, "peer": seconds(lambda: python("-c", LOAD), 3)}


def throughput(lens: DishLens, files: list[Path]) -> dict[str, float]:
    """Seconds a photo. Ours is the whole command on 1,000, with its start; the peer is only its loop, on 96."""
    ours = seconds(lambda: python("-m", "dishlens", "predict", files[0].parent, "--json")) / len(files)
    return {"ours": ours, "peer": float(python("-c", PIPELINE, *files[:96]))}


def lime(lens: DishLens, files: list[Path]) -> dict[str, float]:
    lens.explain(files[0])
    first, second = cycle(files[1:6]), cycle(files[1:6])
    return {
        "ours": seconds(lambda: lens.explain(next(first)).image, 5),
        "second": seconds(lambda: lens.explain(next(second), "ingredient:garlic").image, 5),
        "peer": float(python("-c", STOCK_LIME, files[1])),
    }


def main(data: Path, names: list[str]) -> None:
    from report import speed_table

    lens = DishLens.from_pretrained()
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch) / "photos").mkdir()
        found = photos(data, "epicurious", "test")
        files = [as_jpeg(file, folder / f"{number:04}.jpg", (512, 384)) for number, file in enumerate(found)]
        lens(files[0])
        for part in (answer, large_photo, start, throughput, lime):
            if not names or part.__name__ in names:
                record("speed", part.__name__, part(lens, files))
    print(speed_table())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
