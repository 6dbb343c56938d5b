"""Importing this teaches transformers' Auto classes about dishlens, so that no remote code is needed."""

from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoModelForImageClassification
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration import DishLensConfig
from .modeling import DishLensForImageClassification, DishLensModel
from .pipeline import TASK, DishAnalysisPipeline
from .processing import DishLensImageProcessor

__all__ = ["DishLensConfig", "DishLensForImageClassification", "DishLensImageProcessor", "DishLensModel"]

AutoConfig.register(DishLensConfig.model_type, DishLensConfig, exist_ok=True)
AutoModel.register(DishLensConfig, DishLensModel, exist_ok=True)
AutoModelForImageClassification.register(DishLensConfig, DishLensForImageClassification, exist_ok=True)
AutoImageProcessor.register(
    DishLensConfig, image_processor_classes=dict.fromkeys(("pil", "torchvision"), DishLensImageProcessor), exist_ok=True
)
PIPELINE_REGISTRY.register_pipeline(TASK, DishAnalysisPipeline, pt_model=AutoModel)
