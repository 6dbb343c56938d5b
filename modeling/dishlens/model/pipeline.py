"""`pipeline("dish-analysis")`: the dish, the foods on the plate, and the ingredients before and after the CRF."""

from types import GeneratorType
from typing import Any

import torch
from transformers import Pipeline

from .answer import Prediction, describe
from .backbones import embed_with_patches
from .inputs import is_batch
from .meal import Meal, MealReader

TASK = "dish-analysis"
WORTH_BFLOAT16 = 10_000_000  # Parameters.
_OPTIONS = ("top_categories", "top_ingredients", "assume_food")


class DishAnalysisPipeline(Pipeline):
    """Takes a photo or several. Its options are `top_categories`, `top_ingredients` and `assume_food`."""

    _load_processor = False
    _load_image_processor = True
    _load_video_processor = False
    _load_feature_extractor = False
    _load_tokenizer = False

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Several photos give a list. As in transformers, a generator or a PyTorch data set gives an iterator."""
        is_lazy = isinstance(inputs, GeneratorType | torch.utils.data.Dataset)
        if is_batch(inputs) and not is_lazy and not (isinstance(inputs, list) and inputs):
            return list(super().__call__((photo for photo in inputs), *args, **kwargs))  # Decoded one by one.
        return super().__call__(inputs, *args, **kwargs)

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        kwargs.pop("local_files_only", None)  # `pipeline` uses it, and passes it on all the same.
        if unknown := [name for name in kwargs if name not in _OPTIONS]:
            raise ValueError(
                f"dish-analysis has no option {', '.join(unknown)}: expected {', '.join(_OPTIONS)}. Recipes, filters "
                "and corrections need the dishlens package: DishLens.from_pretrained(model)(photo, top_recipes=3)"
            )
        return {}, {}, kwargs

    def preprocess(self, photo: Any, **kwargs: Any) -> Any:
        return self.image_processor(photo, return_tensors="pt")

    def _forward(self, inputs: Any, **kwargs: Any) -> dict[str, torch.Tensor]:
        backbone = self.model.backbone
        with torch.autocast("cpu", torch.bfloat16, enabled=self._gains_from_bfloat16):
            outputs = embed_with_patches(backbone, inputs["pixel_values"].to(next(backbone.parameters()).dtype))
        return {name: output.float() for name, output in zip(("features", "patches"), outputs, strict=False)}

    @property
    def _gains_from_bfloat16(self) -> bool:
        """A CPU that has instructions for it runs a real backbone faster in it, at a cosine of 0.9999."""
        cpu: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # Older versions cannot tell.
        weights = list(self.model.backbone.parameters())
        is_plain = self.device.type == "cpu" and weights[0].dtype == torch.float32
        return is_plain and bool(cpu.get("avx512_bf16")) and sum(map(torch.numel, weights)) >= WORTH_BFLOAT16

    def postprocess(self, outputs: dict[str, torch.Tensor], **options: Any) -> dict[str, Any]:
        heads = self.model.heads
        features, *patches = (output[0].to(heads.feature_mean.device) for output in outputs.values())
        reader = MealReader.of(heads, self.model.config.backbone_settings)
        meal = reader.read(features, patches[0]) if reader else Meal()
        return describe(heads, Prediction.of(heads, features), meal.items, **options)
