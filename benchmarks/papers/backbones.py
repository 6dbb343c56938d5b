"""The two frozen networks that every comparison stands on."""

from functools import cache
from typing import Self

from torch import nn

from dishlens.runtime.backbone import SMALL, Backbone
from dishlens.runtime.keys import digest
from dishlens.training.settings import VGG

VGG16, SIGLIP = NAMES = ("VGG-16", "SigLIP 2")
SIZES = {VGG16: 4096, SIGLIP: 768}


class Fc6(Backbone):
    """VGG up to its first pretrained dense layer. Heads on the 25,088 convolution outputs are too slow for a CPU."""

    @classmethod
    def of(cls, vgg: Backbone) -> Self:
        return cls(vgg.name, vgg.revision, vgg.folder, "", vgg.settings, vgg.pixels)

    @property
    def key(self) -> str:
        return digest(super().key, "fc6")

    def module(self) -> nn.Module:
        convolutions = Backbone(self.name, self.revision, self.folder, "features.", self.settings, self.pixels)
        dense, tensors = nn.Linear(25088, SIZES[VGG16], device="meta"), self.tensors("pre_logits.fc1.")
        dense.load_state_dict({"weight": tensors["weight"].flatten(1), "bias": tensors["bias"]}, assign=True)
        return nn.Sequential(convolutions.module(), nn.Flatten(), dense, nn.ReLU()).eval()


@cache
def backbone(name: str) -> Backbone:
    return Fc6.of(Backbone.pretrained(VGG)) if name == VGG16 else Backbone.pretrained(SMALL)
