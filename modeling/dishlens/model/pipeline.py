"""`pipeline("dish-analysis")`: the dish and its ingredients, before and after the CRF."""

from typing import Any

import torch
from transformers import Pipeline

from .answer import Prediction, describe

_OPTIONS = ("top_categories", "top_ingredients", "assume_food")


class DishAnalysisPipeline(Pipeline):
    """Takes paths, bytes or PIL images. Its options are `top_categories`, `top_ingredients` and `assume_food`."""

    _load_processor = False
    _load_image_processor = True
    _load_video_processor = False
    _load_feature_extractor = False
    _load_tokenizer = False

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, {}, {name: kwargs[name] for name in _OPTIONS if name in kwargs}

    def preprocess(self, photo: Any, **kwargs: Any) -> Any:
        return self.image_processor(photo, return_tensors="pt")

    def _forward(self, inputs: Any, **kwargs: Any) -> dict[str, torch.Tensor]:
        return {"features": self.model.embed(**inputs)}

    def postprocess(self, outputs: dict[str, torch.Tensor], **options: Any) -> dict[str, Any]:
        heads = self.model.heads
        return describe(heads, Prediction.of(heads, outputs["features"][0].to(heads.feature_mean.device)), **options)
