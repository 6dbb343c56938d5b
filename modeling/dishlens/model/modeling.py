"""The model: a backbone, heads in one of the papers' topologies, and the CRF."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import safe_open
from torch import nn
from transformers import PreTrainedModel
from transformers.dynamic_module_utils import get_relative_import_files
from transformers.utils import ModelOutput, cached_file, logging

from .backbones import build_backbone, embed
from .configuration import DishLensConfig
from .heads import Heads, build_heads
from .losses import Targets, example_losses
from .migration import load_format_1

# transformers copies only the files that a remote module imports, and a saved copy needs all of them.
from .pipeline import TASK, DishAnalysisPipeline
from .processing import DishLensImageProcessor  # noqa: F401
from .relabel import fold_network_weight, known_labels, relabel, rename
from .spec import FORMAT_VERSION

logger = logging.get_logger("transformers.dishlens")

CODE_FILES = sorted({Path(file).stem for file in (__file__, *get_relative_import_files(__file__))})
AUTO_MAP = {
    "AutoConfig": "configuration.DishLensConfig",
    "AutoModel": "modeling.DishLensModel",
    "AutoModelForImageClassification": "modeling.DishLensForImageClassification",
}
_HUB_OPTIONS = ("cache_dir", "local_files_only", "revision", "subfolder", "token")
PIPELINES = {TASK: {"impl": f"pipeline.{DishAnalysisPipeline.__name__}", "pt": ["AutoModel"]}}


@dataclass
class DishLensOutput(ModelOutput):
    """A part that the model lacks is `None`.

    - `pooler_output`: the backbone's vector. It is first, since `image-feature-extraction` takes the first output.
    - `logits`: one for each dish of `config.id2label`.
    - `ingredient_logits`: one for each of `config.ingredient_labels`, before the CRF.
    - `refined_probabilities`: one for each of `config.refined_labels`, after it. Not computed while training.
    - `food_logit`: above 0 for a photo of food.
    - `instruction_embeds`: the thesis's estimate of the embedded cooking instructions.
    """

    loss: torch.Tensor | None = None
    pooler_output: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    ingredient_logits: torch.Tensor | None = None
    refined_probabilities: torch.Tensor | None = None
    food_logit: torch.Tensor | None = None
    instruction_embeds: torch.Tensor | None = None


@dataclass
class DishLensClassifierOutput(ModelOutput):
    """The parts of `DishLensOutput`, with the logits first, as in every classifier's output."""

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    ingredient_logits: torch.Tensor | None = None
    refined_probabilities: torch.Tensor | None = None
    food_logit: torch.Tensor | None = None
    instruction_embeds: torch.Tensor | None = None
    pooler_output: torch.Tensor | None = None


class DishLensModel(PreTrainedModel):
    """Recognises the dish and its ingredients in a photo."""

    config_class = DishLensConfig
    base_model_prefix = "dishlens"
    main_input_name = "pixel_values"
    accepts_loss_kwargs = False  # The loss is a mean, which Trainer must divide when it accumulates gradients.
    _supports_sdpa = True

    def __init__(self, config: DishLensConfig, backbone: nn.Module | None = None, heads: Heads | None = None) -> None:
        """`backbone` and `heads`, where given, are used as they are."""
        super().__init__(config)
        self.backbone = build_backbone(config.backbone_settings) if backbone is None else backbone
        self.heads = build_heads(config.spec) if heads is None else heads
        # Named one by one, since transformers would turn the integers of a whole module into floats too.
        floats = [name for name, tensor in self.heads.state_dict().items() if tensor.is_floating_point()]
        self._keep_in_fp32_modules_strict = [f"heads.{name}" for name in floats]
        for module in backbone.modules() if backbone is not None else ():
            module._is_hf_initialized = True  # type: ignore[assignment]
        if config.format_version == 1:  # `from_pretrained` reads those heads itself.
            self._keys_to_ignore_on_load_missing = self._keys_to_ignore_on_load_unexpected = [r"^heads\."]
        self.post_init()

    @classmethod
    def from_pretrained(cls, source: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        """As in transformers. The heads of an earlier format are migrated, and `id2label` chooses other dishes."""
        loaded = super().from_pretrained(source, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if model.config.format_version == 1:
            hub = {name: kwargs[name] for name in _HUB_OPTIONS if name in kwargs}
            with safe_open(cached_file(source, "model.safetensors", **hub), "pt") as file:
                names = [name for name in file.keys() if name.startswith("heads.")]  # noqa: SIM118
                saved = {name.removeprefix("heads."): file.get_tensor(name) for name in names}
            load_format_1(model.heads.float(), saved)
            model.config.format_version = FORMAT_VERSION
        if labels := model.config.requested_labels():
            model._relabel(labels, allow_new=kwargs.get("ignore_mismatched_sizes", False))
        return loaded

    def _relabel(self, labels: list[str], allow_new: bool) -> None:
        known_as = known_labels(self.heads.spec, labels)
        if new := [label for label in labels if label not in known_as]:
            shown = ", ".join(map(repr, new[:5])) + (f" and {len(new) - 5:,} more" if len(new) > 5 else "")
            if not allow_new:
                raise ValueError(f"the model does not know {shown}. To train new labels: ignore_mismatched_sizes=True")
            logger.warning("The outputs for %s are new. Train the model before you use it.", shown)
        device = self.heads.feature_mean.device
        self.heads = relabel(self.heads.cpu(), labels, known_as).to(device)
        self.config.set_spec(self.heads.spec)

    def train(self, mode: bool = True) -> Self:
        if mode:
            fold_network_weight(self.heads)
        return super().train(mode)

    def embed(self, pixel_values: torch.Tensor) -> torch.Tensor:
        """(batch, feature_size): the backbone's vector."""
        return embed(self.backbone, pixel_values.to(next(self.backbone.parameters()).dtype))

    def _init_weights(self, module: nn.Module) -> None:
        """Every part initialises itself when it is built."""

    def forward(
        self,
        pixel_values: torch.Tensor,
        labels: torch.Tensor | None = None,
        ingredient_labels: torch.Tensor | None = None,
        instruction_embeds: torch.Tensor | None = None,
        **kwargs: Any,
    ) -> DishLensOutput:
        """A loss is given only with targets. An unknown dish is -100, and an unknown row of the others is NaN."""
        features = self.embed(pixel_values)
        out = self.heads(features)
        targets = Targets(labels, ingredient_labels, instruction_embeds)
        has_targets = any(target is not None for target in targets)
        refined = None
        if out.ingredient_logits is not None and not self.training:
            refined = self.heads.refine(out).ingredients
        return DishLensOutput(
            loss=example_losses(self.heads, out, out.logits, targets).mean() if has_targets else None,
            logits=out.logits,
            ingredient_logits=out.ingredient_logits,
            refined_probabilities=refined,
            food_logit=out.food_logit,
            instruction_embeds=out.network.instruction_embeds,
            pooler_output=features,
        )

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Save the weights together with the code, so that the folder loads where dishlens is not installed."""
        if labels := self.config.requested_labels():  # Setting `config.id2label` on a loaded model renames its outputs.
            self.heads.spec = rename(self.heads.spec, labels)
            self.config.set_spec(self.heads.spec)
        folder, here = Path(save_directory), Path(__file__).parent
        folder.mkdir(parents=True, exist_ok=True)
        self.config.auto_map, self.config.custom_pipelines = dict(AUTO_MAP), dict(PIPELINES)
        for name in CODE_FILES if folder.resolve() != here.resolve() else ():
            shutil.copyfile(here / f"{name}.py", folder / f"{name}.py")
        super().save_pretrained(save_directory, *args, **kwargs)


class DishLensForImageClassification(DishLensModel):
    """The same weights, with the interface that Trainer and the image-classification tools expect."""

    def forward(  # type: ignore[override]
        self, pixel_values: torch.Tensor, labels: torch.Tensor | None = None, **kwargs: Any
    ) -> DishLensClassifierOutput:
        """The other targets are keywords: Trainer evaluates a loss only if it has every label that is named here."""
        return DishLensClassifierOutput(**super().forward(pixel_values, labels, **kwargs))
