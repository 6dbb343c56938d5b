"""The multi-task loss: equations 1 to 3 of Chen and Ngo, and the thesis's squared errors."""

from typing import NamedTuple

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from .heads import HeadOutput, Heads

UNKNOWN = -100
INGREDIENT_WEIGHT = 0.2  # The paper's lambda.


class Targets(NamedTuple):
    """An unknown dish is `UNKNOWN`, and an unknown ingredient or instruction value is NaN. Neither adds to the loss."""

    dish: torch.Tensor | None = None
    ingredients: torch.Tensor | None = None
    instructions: torch.Tensor | None = None


def example_losses(
    heads: Heads,
    out: HeadOutput,
    dish_logits: torch.Tensor | None,
    targets: Targets,
    ingredient_weight: float = INGREDIENT_WEIGHT,
    instruction_weight: float = 1.0,
) -> torch.Tensor:
    """(batch): a loss for each photo. `targets.dish` numbers the columns of `dish_logits`."""
    loss, network, autoencoder = out.embeds.new_zeros(len(out.embeds)), out.network, heads.network.autoencoder
    if targets.dish is not None and dish_logits is not None:
        loss = loss + cross_entropy(dish_logits, targets.dish, ignore_index=UNKNOWN, reduction="none")
    if targets.ingredients is not None and network.ingredient_logits is not None:
        known, truth = ~targets.ingredients.isnan(), targets.ingredients.float().nan_to_num()
        if autoencoder is not None and network.latent is not None:
            errors = (network.latent - truth @ autoencoder.encoder).square().sum(1) * known.any(1)
        else:
            errors = binary_cross_entropy_with_logits(network.ingredient_logits, truth, known.float(), reduction="none")
            errors = errors.sum(1)
        loss = loss + ingredient_weight * errors
    if targets.instructions is not None and network.instruction_embeds is not None:
        errors = (network.instruction_embeds - targets.instructions.nan_to_num()).square()
        loss = loss + instruction_weight * (errors * ~targets.instructions.isnan()).mean(1)
    return loss
