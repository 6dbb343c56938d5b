import io
import random

import datasets
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / ".cache")
    monkeypatch.setenv("DISHLENS_CACHE", str(tmp_path / ".cache"))


@pytest.fixture
def png():
    """A small photo's bytes, the same for the same key."""

    def make(key):
        content = io.BytesIO()
        Image.frombytes("RGB", (8, 6), random.Random(key).randbytes(144)).save(content, "PNG")
        return content.getvalue()

    return make


@pytest.fixture
def tree(tmp_path, png):
    """Write a folder: a different photo for each name, then `files` (name -> text or bytes)."""

    def write(*photos, files=(), name="menu"):
        for path, content in {**{photo: png(f"{name}/{photo}") for photo in photos}, **dict(files)}.items():
            file = tmp_path / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
