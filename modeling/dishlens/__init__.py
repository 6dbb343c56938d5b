"""A photo of a dish in; its name, its ingredients, a LIME map and ten recipes out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DishLensError
from .registration import register_when_ready

if TYPE_CHECKING:
    from .analysis import Analysis
    from .cookbook.indexing import index
    from .explain import Explanation
    from .lens import DishLens
    from .model.auto import DishLensConfig, DishLensForImageClassification, DishLensImageProcessor, DishLensModel
    from .model.photos import PhotoError
    from .training.audit import audit
    from .training.run import train

__version__ = "0.1.0"
__all__ = [
    "Analysis",
    "DishLens",
    "DishLensConfig",
    "DishLensError",
    "DishLensForImageClassification",
    "DishLensImageProcessor",
    "DishLensModel",
    "Explanation",
    "PhotoError",
    "audit",
    "index",
    "train",
]

# These import torch, which takes seconds, so each is loaded when it is first used.
_HOMES = {
    "Analysis": ".analysis",
    "DishLens": ".lens",
    "DishLensConfig": ".model.auto",
    "DishLensForImageClassification": ".model.auto",
    "DishLensImageProcessor": ".model.auto",
    "DishLensModel": ".model.auto",
    "Explanation": ".explain",
    "PhotoError": ".model.photos",
    "audit": ".training.audit",
    "index": ".cookbook.indexing",
    "train": ".training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


register_when_ready()
