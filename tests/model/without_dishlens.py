"""Uses a checkpoint as if only torch, torchvision, transformers and Pillow were installed, and prints what it gave.

python without_dishlens.py use|reload CHECKPOINT SCRATCH PHOTO...
"""

import json
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement


def needed_by(names):
    found, waiting = set(), list(names)
    while waiting:
        distribution = metadata.distribution(waiting.pop())
        if distribution.name not in found:
            found.add(distribution.name)
            needs = map(Requirement, distribution.requires or ())
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found


def hide_other_packages():
    bare = needed_by(["torch", "torchvision", "transformers", "pillow"])
    hidden = [module for module, owners in metadata.packages_distributions().items() if not bare & set(owners)]
    sys.modules.update({module: None for module in ("dishlens", *hidden) if module not in sys.modules})


def main(mode, checkpoint, scratch, *photos):
    import torch
    from PIL import Image
    from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoModelForImageClassification, pipeline

    photos, trust = list(photos), {"trust_remote_code": True}

    def load(folder, **options):
        model = AutoModel.from_pretrained(folder, **trust, **options)
        return model, AutoImageProcessor.from_pretrained(folder, **trust)

    def outputs(model, processor):
        return {name: value.tolist() for name, value in model(**processor(photos)).items()}

    def answers(folder):
        return pipeline("dish-analysis", model=folder, device="cpu", **trust)(photos, batch_size=2, assume_food=True)

    if mode == "reload":
        copies = [str(Path(scratch) / name) for name in ("by-model", "by-pipeline")]
        return [{"outputs": outputs(*load(copy)), "answers": answers(copy)} for copy in copies]

    model, processor = load(checkpoint)
    analyse = pipeline("dish-analysis", model=checkpoint, device="cpu", **trust)
    classify = pipeline("image-classification", model=checkpoint, device="cpu", **trust)
    found = {
        "module": type(model).__module__,
        "labels": list(AutoConfig.from_pretrained(checkpoint, **trust).id2label.values()),
        "outputs": outputs(model, processor),
        "answers": answers(checkpoint),
        "singly": [analyse(one, assume_food=True) for one in (Path(photos[0]).read_bytes(), Image.open(photos[1]))],
        "classified": classify(photos, batch_size=2),
        "features": pipeline("image-feature-extraction", model=checkpoint, device="cpu", **trust)(photos),
        "half": {name: outputs(*load(checkpoint, dtype=name)) for name in ("float16", "bfloat16")},
    }
    for part in (model, processor):
        part.save_pretrained(Path(scratch) / "by-model")
    analyse.save_pretrained(Path(scratch) / "by-pipeline")

    labels = {"id2label": {0: "red", 1: "guacamole"}, "ignore_mismatched_sizes": True}
    relabelled = AutoModelForImageClassification.from_pretrained(checkpoint, **labels, **trust)
    for part in (relabelled, processor):
        part.save_pretrained(Path(scratch) / "relabelled")
    found["relabelled"] = outputs(*load(Path(scratch) / "relabelled"))["logits"]

    pixels, right = processor(photos), torch.tensor(found["outputs"]["logits"]).argmax(-1)
    found["losses"] = [model(**pixels, labels=(right + shift) % 3).loss.item() for shift in (0, 1)]
    ingredients = torch.ones(len(photos), len(model.config.ingredient_labels))
    model.train()(**pixels, labels=right, ingredient_labels=ingredients).loss.backward()
    found["learning"] = sorted({n.split(".")[0] for n, p in model.named_parameters() if p.grad is not None})
    return found


if __name__ == "__main__":
    hide_other_packages()
    print(json.dumps(main(*sys.argv[1:])))
