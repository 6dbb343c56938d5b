"""Imports run one way."""

import ast
import importlib.util
import sys

import pytest

from conftest import ROOT

PACKAGE = ROOT / "modeling" / "dishlens"
LEVELS = {"cli": 3, "__main__": 3, "__init__": 3, "demo": 3, "lens": 2, "training": 2, "hub": 2, "model": 0}
TRAVELS = {"torch", "transformers", "safetensors", "numpy", "PIL", "pillow_heif", "timm"}


def imports(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "part", sorted(path.stem for path in PACKAGE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists())
)
def test_no_part_imports_a_higher_one(part):
    files = (PACKAGE / part).rglob("*.py") if (PACKAGE / part).is_dir() else [PACKAGE / f"{part}.py"]
    used = {name.split(".")[1] for file in files for name in imports(file) if name.startswith("dishlens.")}
    assert [other for other in used if LEVELS.get(other, 1) > LEVELS.get(part, 1)] == []


def test_what_travels_in_a_checkpoint_is_flat_and_needs_little():
    assert not [path for path in (PACKAGE / "model").iterdir() if path.is_dir() and path.name != "__pycache__"]
    for file in (PACKAGE / "model").glob("*.py"):
        outside = {name.split(".")[0] for name in imports(file) if not name.startswith("dishlens.model.")}
        assert outside <= TRAVELS | set(sys.stdlib_module_names), file.name
