"""dishlens beside its peers, in one run.

    python benchmarks/speed.py DATA_FOLDER [PART...]

The parts are answer, small_answer, items, large_photo, start, throughput, memory and lime; by default all.
Keep the machine otherwise idle.
"""

import io
import os
import subprocess
import sys
from copy import copy
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import photos, record, seconds

PEERS_ENVIRONMENT = dict(os.environ)  # The peers run with PyTorch's own thread settings, and not ours.

from dishlens import quiet  # noqa: E402

quiet.set_up()

from PIL import Image  # noqa: E402

from dishlens import DishLens  # noqa: E402
from dishlens.runtime.backbone import LARGE, REVISIONS  # noqa: E402

SIGLIP = f"{LARGE!r}, revision={REVISIONS[LARGE]!r}"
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
LimeImageExplainer(random_state=0).explain_instance(pixels.read(sys.argv[1]), classify, top_labels=1, num_samples=40)
print((time.perf_counter() - start) * 1000 / 40)
"""
MEMORY = """
import sys, psutil
from dishlens import DishLens
from dishlens.demo import Page
lens = DishLens.from_pretrained(sys.argv[1])
with Page(lens):
    [lens(photo) for photo in sys.argv[2:]], lens.explain(sys.argv[2], "garlic", samples=8)
    print(psutil.Process().memory_info().rss / 1e6)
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
    return {"ours": seconds(lambda: lens(next(some)), 40), "peer": float(python("-c", VGG))}


def small_answer(lens: DishLens, files: list[Path]) -> dict[str, float]:
    (small := DishLens.from_pretrained("built-in-small"))(files[0])
    return answer(small, files)


def items(lens: DishLens, files: list[Path]) -> dict[str, float]:
    """The whole answer for photos of trays, which have the most items, with and without looking for those."""
    (blind := copy(lens))._reader = None
    times = [[seconds(partial(one, file)) for one in (lens, blind)] for file in files]
    return dict(zip(("ours", "peer"), map(median, zip(*times, strict=True)), strict=True))


def memory(lens: DishLens, files: list[Path]) -> dict[str, float]:
    """Resident megabytes."""
    return {name: float(python("-c", MEMORY, name, *files[:10]).split()[-1]) for name in ("built-in", "built-in-small")}


def large_photo(lens: DishLens, files: list[Path]) -> dict[str, float]:
    large = as_jpeg(files[0].read_bytes(), files[0].parent.parent / "large.jpg", (4032, 3024))
    small = large.with_name("small.jpg")
    Image.open(large).resize((512, 384), Image.Resampling.LANCZOS).save(small, quality=90)
    times = {"ours": seconds(lambda: lens(large), 10), "peer": seconds(lambda: lens(small), 10)}
    return {**times, "megabytes": large.stat().st_size / 1e6}


def start(lens: DishLens, files: list[Path]) -> dict[str, float]:
    ours = seconds(lambda: python("-m", "dishlens", "predict", files[0]), 3)
    return {"ours": ours, "peer": seconds(lambda: python("-c", LOAD), 3)}


def throughput(lens: DishLens, files: list[Path]) -> dict[str, float]:
    """Seconds a photo. Ours is the whole command on 200, with its start; the peer is only its loop, on 24."""
    ours = seconds(lambda: python("-m", "dishlens", "predict", files[0].parent, "--json")) / len(files)
    return {"ours": ours, "peer": float(python("-c", PIPELINE, *files[:24]))}


def lime(lens: DishLens, files: list[Path]) -> dict[str, float]:
    lens.explain(files[0], "garlic", samples=8)
    first, second = cycle(files[1:4]), cycle(files[1:4])
    return {
        "first": seconds(lambda: next(lens.explain_steps(files[4], "pizza")).image),
        "ours": seconds(lambda: lens.explain(next(first), "pizza").image, 3),
        "second": seconds(lambda: lens.explain(next(second), "ingredient:garlic").image, 3),
        "peer": float(python("-c", STOCK_LIME, files[1])),
    }


def main(data: Path, names: list[str]) -> None:
    lens = DishLens.from_pretrained()
    lens.tower.spare_torch_threads()  # As the commands and the page do.
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch) / "photos").mkdir()
        found = photos(data, "epicurious", "test")[:200]
        files = [as_jpeg(file, folder / f"{number:04}.jpg", (512, 384)) for number, file in enumerate(found)]
        trays = [Path(scratch) / f"tray-{number}.jpg" for number in range(30)]
        for file, path in zip(photos(data, "trays", "test")[::6], trays, strict=False):
            as_jpeg(file, path, (512, 384))
        lens(files[0])
        for part in (answer, small_answer, items, large_photo, start, throughput, memory, lime):
            if not names or part.__name__ in names:
                record("speed", part.__name__, part(lens, trays if part is items else files))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
