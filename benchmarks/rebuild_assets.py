"""Rebuild what ships in assets/: the starter cookbook's index, and the built-in model's heads.

    python benchmarks/rebuild_assets.py [DATA_FOLDER]

DATA_FOLDER holds recipes5k, epicurious and chinese20. Without it the trained heads are kept as they are.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors.torch import save_file

from dishlens import quiet, train
from dishlens.cookbook.book import STARTER
from dishlens.cookbook.build import build_index
from dishlens.cookbook.starter import starter_dishes
from dishlens.model.heads import Heads
from dishlens.model.spec import HeadSpec
from dishlens.runtime.backbone import SMALL, Backbone
from dishlens.runtime.checkpoint import BUILT_IN, HEADS_ONLY, RECORD, Checkpoint
from dishlens.runtime.tower import Runtime
from dishlens.storage import staged

SETS = ("recipes5k", "epicurious", "chinese20")
# The starter's other dishes stay among the answers, and a trained dish takes a photo from them only when sure.
SETTINGS = {"backbone": SMALL, "keep_dishes": True, "caution": 2.0}


def rebuild_starter() -> None:
    backbone = Backbone.pretrained(SMALL)
    towers = Checkpoint(Heads(HeadSpec(768)), backbone, backbone.text_source())
    recipes, about = starter_dishes().values(), {"model_written": True}
    print(build_index(recipes, STARTER, towers, Runtime(), overwrite=True, about=about).summary())


def rebuild_heads(data: Path) -> None:
    with TemporaryDirectory() as scratch:
        trained = Path(scratch) / "model"
        record = train([data / name for name in SETS], trained, **SETTINGS)
        tensors = Checkpoint.load(trained).heads.state_dict()
        config = json.loads((trained / "config.json").read_bytes())
    with staged(BUILT_IN) as folder:
        halved = {name: t.half() if t.is_floating_point() and t.ndim > 1 else t for name, t in tensors.items()}
        save_file(halved, folder / HEADS_ONLY)
        kept = ("model_type", "format_version", "base_model", "base_revision", "text_tower", "heads")
        for name, value in (("config.json", {key: config[key] for key in kept}), (RECORD, record)):
            (folder / name).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    quiet.set_up()
    rebuild_starter()
    if len(sys.argv) > 1:
        rebuild_heads(Path(sys.argv[1]))
