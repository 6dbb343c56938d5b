"""A dishlens model on disk or on the Hub, read without running any of its code."""

from copy import deepcopy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch

from ..errors import DishLensError
from ..model.heads import Heads, build_heads
from ..model.migration import load_format_1, migrate_spec
from ..model.pixels import PixelSpec
from ..model.spec import HeadSpec, check_format
from ..quiet import quiet_transformers
from ..storage import ASSETS
from .backbone import WEIGHTS, Backbone, read_json, read_tensors
from .fetch import MODEL_FILES, fetch
from .text import TextSource

if TYPE_CHECKING:
    from ..model.auto import DishLensConfig, DishLensModel


BUILT_IN_MODELS = ASSETS / "models"
BUILT_IN, BUILT_IN_SMALL = "built-in", "built-in-small"
HEADS_ONLY = "heads.safetensors"
COOKBOOK = "cookbook"
RECORD = "training.json"


@dataclass
class Checkpoint:
    """Heads, and where to find the towers under them. It was read from `folder`, which the user named `source`."""

    heads: Heads
    backbone: Backbone
    text: TextSource | None
    folder: Path | None = None
    source: str | None = None

    @classmethod
    def load(cls, source: str | Path | None = None, **hub: Any) -> Self:
        """A folder, a Hub id, or a built-in model's name. A folder of such a name is ./built-in."""
        source = BUILT_IN if source is None else source
        is_built_in = source in (BUILT_IN, BUILT_IN_SMALL)
        folder = fetch(
            BUILT_IN_MODELS / source if is_built_in else source, (*MODEL_FILES, RECORD, f"{COOKBOOK}/*"), **hub
        )
        if not (folder / "config.json").exists():
            raise DishLensError(
                f"{source} has no config.json: expected a folder written by `dishlens train` or `export`"
            )
        config = read_json(folder / "config.json")
        if config.get("model_type") != "dishlens":
            raise DishLensError(
                f"{source} is a {config.get('model_type')} model, not a dishlens one. "
                f"To build on it: dishlens train DATA --backbone {source} --output DIR"
            )
        try:
            check_format(config.get("format_version"), f"the model {source}")
        except ValueError as error:
            raise DishLensError(str(error)) from None
        name, revision = config.get("base_model"), config.get("base_revision")
        hub.pop("revision", None)  # It is the model's, and not its towers'.
        if (folder / HEADS_ONLY).exists():
            backbone = Backbone.pretrained(config["base_model"], revision, **hub)
            tensors = read_tensors(folder / HEADS_ONLY)
        else:
            pixels = PixelSpec.from_dict(read_json(folder / "preprocessor_config.json"))
            backbone = Backbone(name, revision, folder, "backbone.", config["backbone_settings"], pixels)
            tensors = read_tensors(folder / WEIGHTS, "heads.")
        try:
            if config["format_version"] == 1:
                load_format_1(heads := build_heads(HeadSpec(**migrate_spec(config["heads"]))), tensors)
            else:
                (heads := build_heads(HeadSpec(**config["heads"]))).load_state_dict(tensors)
        except (RuntimeError, TypeError, ValueError, KeyError) as error:
            raise DishLensError(f"the weights in {folder} do not fit its config.json ({error})") from error
        text = TextSource(**config["text_tower"], hub=hub) if config.get("text_tower") else None
        return cls(
            heads.eval().requires_grad_(False), backbone, text, folder, None if source == BUILT_IN else str(source)
        )

    @property
    def spec(self) -> HeadSpec:
        return self.heads.spec

    def config(self) -> "DishLensConfig":
        from ..model.auto import DishLensConfig

        return DishLensConfig(
            backbone_settings=self.backbone.settings,
            heads=asdict(self.spec),
            base_model=self.backbone.name,
            base_revision=self.backbone.revision,
            text_tower=asdict(self.text) if self.text else None,
        )

    def model(self, network: torch.nn.Module | None = None) -> "DishLensModel":
        """The whole `PreTrainedModel`, around the backbone or a tuned `network`, with its own copy of the heads."""
        from ..model.auto import DishLensForImageClassification

        network = self.backbone.module() if network is None else network
        return DishLensForImageClassification(self.config(), network, deepcopy(self.heads).requires_grad_()).eval()

    @quiet_transformers()
    def save(self, folder: Path, network: torch.nn.Module | None = None) -> None:
        """Write a checkpoint that transformers loads on its own."""
        from ..model.auto import DishLensImageProcessor

        self.model(network).save_pretrained(folder)
        DishLensImageProcessor(**asdict(self.backbone.pixels)).save_pretrained(folder)
