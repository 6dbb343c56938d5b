"""A backbone's weights on disk. It becomes a PyTorch module, and transformers is imported, only when that is needed."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import safe_open

from ..errors import DishLensError
from ..model.pixels import PixelSpec
from ..quiet import quiet_transformers
from .fetch import WEIGHTS
from .keys import digest, weights_key
from .probe import probe_images
from .quantization import quantize, usable_calibration
from .text import TextSource
from .tower import Calibrated, Runtime, Tower
from .tower_download import LARGE as LARGE
from .tower_download import REVISIONS, TEXT, VISION, fetch_tower, find_pin
from .tower_download import SMALL as SMALL


def read_json(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DishLensError(f"{path} is missing or damaged ({error})") from error
    if not isinstance(found, dict):
        raise DishLensError(f"{path} is damaged: expected a JSON object")
    return found


@dataclass(frozen=True)
class Backbone:
    """The tensors of `folder`'s weights whose names start with `prefix`. `name` is a Hub id, or a folder's name."""

    name: str | None
    revision: str | None
    folder: Path
    prefix: str
    settings: dict[str, Any]
    pixels: PixelSpec
    hub: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)  # Options for later downloads.
    _towers: dict[Runtime, Tower] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def pretrained(cls, source: str, revision: str | None = None, **hub: Any) -> Self:
        """A published network: a transformers vision model, SigLIP's vision tower, or a timm model."""
        revision = revision or REVISIONS.get(source)
        folder = fetch_tower(source, revision, VISION, ("config.json", "preprocessor_config.json"), **hub)
        is_local = Path(source).expanduser().is_dir()
        name, revision = (folder.resolve().name, None) if is_local else (source, folder.name)
        config = read_json(folder / "config.json")
        if timm := config.get("pretrained_cfg"):
            pixels = PixelSpec(timm["input_size"][-1], image_mean=tuple(timm["mean"]), image_std=tuple(timm["std"]))
            prefix = "features." if config["architecture"].startswith("vgg") else ""
            return cls(
                name, revision, folder, prefix, {"model_type": "timm", "architecture": config["architecture"]}, pixels
            )
        if "vision_config" in config and config["model_type"] != "siglip":
            raise DishLensError(
                f"{source} is a {config['model_type']} model. Expected a fixed-size SigLIP or SigLIP 2, a vision model "
                "such as facebook/dinov2-small, or a timm model such as timm/vgg16.tv_in1k."
            )
        processor = read_json(folder / "preprocessor_config.json")
        size = processor.get("crop_size") or processor.get("size") or 224
        size = size.get("height") or size["shortest_edge"] if isinstance(size, dict) else size
        settings = {k: v for k, v in config.get("vision_config", config).items() if not k.startswith(("_", "auto_map"))}
        prefix = VISION if "vision_config" in config else ""
        pixels = PixelSpec.from_dict({**processor, "image_size": size})
        return cls(name, revision, folder, prefix, settings, pixels, hub)

    @cached_property
    def _identity(self) -> tuple[str, int]:
        return weights_key(self.folder / WEIGHTS, self.prefix)

    @property
    def key(self) -> str:
        """Equal for two backbones that give the same vectors."""
        return digest(self._identity[0], asdict(self.pixels))

    def text_source(self) -> TextSource | None:
        """The text tower published beside this backbone, if there is one."""
        if self.prefix != VISION or self.name is None:
            return None
        pin = find_pin(self.name, self.revision, TEXT)
        key = pin.key if pin else weights_key(self.folder / WEIGHTS, TEXT)[0]
        source = TextSource(self.name, self.revision, key, self.settings.get("hidden_size", 768), self.hub)
        if "/" not in self.name:
            source.remember(self.folder)
        return source

    def tensors(self, prefix: str) -> dict[str, torch.Tensor]:
        return read_tensors(self.folder / WEIGHTS, prefix)

    @quiet_transformers()
    def module(self) -> torch.nn.Module:
        from transformers import AutoConfig, AutoModel

        from ..model.auto import DishLensModel
        from ..model.backbones import TIMM, build_backbone

        if self.prefix == "backbone.":
            network = DishLensModel.from_pretrained(self.folder, dtype=torch.float32).backbone
            for tensor in (*network.parameters(), *network.buffers()):
                tensor.data = tensor.data.clone()  # Unmaps the file, which `train` may replace. Windows would refuse.
            return network
        if self.settings["model_type"] == TIMM:
            network = build_backbone(self.settings)
            tensors = self.tensors(self.prefix)
            network.load_state_dict({name: tensors[name] for name in network.state_dict()})
            return network.eval()
        config = AutoConfig.for_model(**self.settings)
        return AutoModel.from_pretrained(self.folder, config=config, dtype=torch.float32, trust_remote_code=False)

    def tower(self, runtime: Runtime) -> Tower:
        """From byte images to vectors, and patches if it is SigLIP. It is loaded once, however often asked for."""
        if runtime not in self._towers:
            self._towers[runtime] = self._tower(runtime)
        return self._towers[runtime]

    def _tower(self, runtime: Runtime) -> Tower:
        example = probe_images(self.pixels.image_size)
        (key, size), calibrated = self._identity, None
        if ranges := usable_calibration(key):
            calibrated = Calibrated(ranges, lambda: FromPixels(quantize(self.module(), ranges), self.pixels))
        return Tower(self.key, size, lambda: FromPixels(self.module(), self.pixels), example, runtime, calibrated)


class FromPixels(torch.nn.Module):
    """Gives the vectors, and then the patches if the network has any."""

    def __init__(self, network: torch.nn.Module, pixels: PixelSpec) -> None:
        super().__init__()
        self.network, self.pixels = network, pixels

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        from ..model.backbones import embed_with_patches

        return embed_with_patches(self.network, self.pixels.normalise(images))


def read_tensors(path: Path, prefix: str = "") -> dict[str, torch.Tensor]:
    """The tensors whose names start with `prefix`, memory-mapped, and named without it."""
    try:
        with safe_open(path, "pt") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except Exception as error:
        raise DishLensError(f"{path} is missing or damaged ({error})") from error
