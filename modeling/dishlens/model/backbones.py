"""Backbones from transformers and timm, behind one interface: pixels in, one vector a photo out."""

from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, AutoModel

from .regions import has_pooling_head, patch_embeddings

TIMM = "timm"


def build_backbone(settings: dict[str, Any]) -> nn.Module:
    """An untrained network for a checkpoint's `backbone_settings`."""
    if settings["model_type"] != TIMM:
        return AutoModel.from_config(AutoConfig.for_model(**settings), trust_remote_code=False)
    try:
        import timm
    except ImportError as error:
        raise ImportError(f"the backbone {settings['architecture']} needs timm: pip install timm") from error
    if not timm.is_model(settings["architecture"]) or ":" in settings["architecture"]:
        raise ValueError(f"timm has no architecture named {settings['architecture']}")
    network = timm.create_model(settings["architecture"], pretrained=False, num_classes=0)
    # In both papers the dense layers of VGG belong to the heads.
    return network.features if settings["architecture"].startswith("vgg") else network


def embed_with_patches(backbone: Any, pixel_values: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The vectors, and from a SigLIP tower also the patches' embeddings, from which any region can be pooled."""
    if not (hasattr(backbone, "config") and has_pooling_head(backbone.config.to_dict())):
        return (embed(backbone, pixel_values),)
    output = backbone(pixel_values)
    return output.pooler_output, patch_embeddings(backbone.head, output.last_hidden_state)


def embed(backbone: nn.Module, pixel_values: torch.Tensor) -> torch.Tensor:
    output = backbone(pixel_values)
    if isinstance(output, torch.Tensor):
        return output.flatten(1)
    pooled = getattr(output, "pooler_output", None)
    return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)


def last_blocks(backbone: nn.Module, count: int) -> list[nn.Parameter]:
    """The parameters of the last `count` blocks (convolutions, in VGG) and of all that follows them."""
    stacks = [module for module in backbone.modules() if isinstance(module, nn.ModuleList | nn.Sequential)]
    main = max(stacks, key=lambda stack: sum(parameter.numel() for parameter in stack.parameters()))
    blocks = [block for block in main if next(block.parameters(), None) is not None]
    first = next(blocks[-min(count, len(blocks))].parameters())
    parameters = list(backbone.parameters())
    return parameters[next(at for at, parameter in enumerate(parameters) if parameter is first) :]
