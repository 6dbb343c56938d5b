"""Stand-ins for real photos, which the project cannot hold."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import safe_open

from dishlens import Analysis


def mean_photos(name):
    """For many dishes, an analysis that holds the mean vector of its validation photos, and the right labels."""
    blank = Analysis(None, None, False, None, [], [], [], [], [], np.zeros(0))
    with safe_open(Path(__file__).parent / "fixtures" / "mean-photos.safetensors", "np") as file:
        vectors, right = file.get_tensor(name).astype(np.float32), json.loads(file.metadata()["right"])
    return {label: (replace(blank, features=row), right[label]) for label, row in zip(right, vectors, strict=True)}
