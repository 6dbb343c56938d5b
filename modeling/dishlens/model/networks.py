"""The multi-task networks of Chen and Ngo and of the thesis, from a backbone's vector to logits."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import nn

from .buffers import WithBuffers
from .spec import HeadSpec

Offset = torch.Tensor | float


@dataclass
class NetworkOutput:
    """A part that the network lacks is None."""

    ingredient_features: torch.Tensor  # (batch, width): the ingredient branch's last hidden layer.
    dish_logits: torch.Tensor | None = None  # (batch, taught dishes)
    ingredient_logits: torch.Tensor | None = None  # (batch, ingredients)
    latent: torch.Tensor | None = None  # (batch, latent_size): iXML's code.
    instruction_embeds: torch.Tensor | None = None  # (batch, instruction_size)


def _hidden_layers(size: int, widths: list[int], spec: HeadSpec) -> nn.Sequential:
    activation = nn.ReLU if spec.plain else nn.GELU
    shapes = pairwise([size, *widths])
    return nn.Sequential(*(nn.Sequential(nn.Linear(a, b), activation(), nn.Dropout(spec.dropout)) for a, b in shapes))


def zero_init_linear(size: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(size, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class LabelAutoencoder(WithBuffers):
    """iXML's non-negative code for ingredient lists. The network predicts the code, which is decoded into logits."""

    def __init__(self, labels: int, size: int) -> None:
        super().__init__()
        self.save_buffers(encoder=torch.zeros(labels, size), decoder=torch.zeros(size, labels))

    def forward(self, latent: torch.Tensor) -> torch.Tensor:
        return (latent.relu() @ self.decoder).float().logit(1e-4)


class ParallelNetwork(nn.Module):
    """Arch-B, C and D, the single-task networks and the thesis's: each output reads its own branch.

    The offsets are added to the logits, so that the layers learn only what the labels' names do not tell.
    """

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        dishes, ingredients = len(spec.taught), len(spec.ingredients)
        shared, category, ingredient = spec.layers
        trunk = [spec.feature_size, *shared][-1]
        category_width, ingredient_width = [trunk, *category][-1], [trunk, *ingredient][-1]
        self.shared = _hidden_layers(spec.feature_size, shared, spec)
        self.category = _hidden_layers(trunk, category if dishes else [], spec)
        self.ingredient = _hidden_layers(trunk, ingredient if ingredients else [], spec)
        self.category_out, self.ingredient_out = self._outputs(
            category_width, dishes, ingredient_width, ingredients and (spec.latent_size or ingredients), ingredients
        )
        self.instruction_out = nn.Linear(ingredient_width, spec.instruction_size) if spec.instruction_size else None
        self.autoencoder = LabelAutoencoder(ingredients, spec.latent_size) if spec.latent_size else None

    def _outputs(
        self, category_width: int, dishes: int, ingredient_width: int, units: int, ingredients: int
    ) -> tuple[nn.Linear | None, nn.Linear | None]:
        return (
            zero_init_linear(category_width, dishes) if dishes else None,
            zero_init_linear(ingredient_width, units) if units else None,
        )

    def forward(
        self, inputs: torch.Tensor, dish_offset: Offset = 0.0, ingredient_offset: Offset = 0.0
    ) -> NetworkOutput:
        trunk = self.shared(inputs)
        out = NetworkOutput(self.ingredient(trunk))
        self._predict(out, trunk, dish_offset, ingredient_offset)
        if self.instruction_out is not None:
            out.instruction_embeds = self.instruction_out(out.ingredient_features)
        return out

    def _predict(self, out: NetworkOutput, trunk: torch.Tensor, dish_offset: Offset, ingredient_offset: Offset) -> None:
        if self.category_out is not None:
            self._dishes(out, self.category(trunk), dish_offset)
        if self.ingredient_out is not None:
            self._ingredients(out, out.ingredient_features, ingredient_offset)

    def _dishes(self, out: NetworkOutput, hidden: torch.Tensor, offset: Offset) -> torch.Tensor:
        assert self.category_out is not None
        out.dish_logits = logits = self.category_out(hidden).float() + offset
        return logits

    def _ingredients(self, out: NetworkOutput, hidden: torch.Tensor, offset: Offset) -> torch.Tensor:
        assert self.ingredient_out is not None
        units: torch.Tensor = self.ingredient_out(hidden).float()
        if self.autoencoder is not None:
            out.latent = units
        out.ingredient_logits = logits = units + offset if self.autoencoder is None else self.autoencoder(units)
        return logits


class ArchA1(ParallelNetwork):
    """The dish is computed from the ingredients' probabilities."""

    def _outputs(
        self, category_width: int, dishes: int, ingredient_width: int, units: int, ingredients: int
    ) -> tuple[nn.Linear, nn.Linear]:
        return nn.Linear(ingredients, dishes), nn.Linear(ingredient_width, units)

    def _predict(self, out: NetworkOutput, trunk: torch.Tensor, dish_offset: Offset, ingredient_offset: Offset) -> None:
        self._dishes(out, self._ingredients(out, out.ingredient_features, ingredient_offset).sigmoid(), dish_offset)


class ArchA2(ParallelNetwork):
    """The ingredients are computed from the dishes' probabilities."""

    def _outputs(
        self, category_width: int, dishes: int, ingredient_width: int, units: int, ingredients: int
    ) -> tuple[nn.Linear, nn.Linear]:
        return nn.Linear(category_width, dishes), nn.Linear(dishes, units)

    def _predict(self, out: NetworkOutput, trunk: torch.Tensor, dish_offset: Offset, ingredient_offset: Offset) -> None:
        self._ingredients(out, self._dishes(out, self.category(trunk), dish_offset).softmax(1), ingredient_offset)


def build_network(spec: HeadSpec) -> ParallelNetwork:
    return {"a1": ArchA1, "a2": ArchA2}.get(spec.architecture, ParallelNetwork)(spec)
