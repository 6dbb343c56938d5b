"""One CRF over the dish and its ingredients: Chen and Ngo's pairwise model, with a node for the dish."""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch.nn.functional import softplus

from .buffers import WithBuffers

ACTIVE_LABELS = 48  # The likeliest ingredients exchange messages. The others are almost surely absent, and only listen.
ROUNDS = 12


class LinkSource(IntEnum):
    """Where a dish's ingredients are known from. Each source has a weight of its own."""

    NONE = 0
    RECIPE = 1  # The food list's recipe, which is one way of many to make the dish.
    PHOTOS = 2  # The lists of training photos, from which the network has learned too.
    STATED = 3  # A plain food's ingredient, or the user's own recipe or name for a dish.


class Corrections(NamedTuple):
    """Nodes that are clamped, for every photo of a batch."""

    dish: torch.Tensor | None = None  # (dishes): false for those that are ruled out.
    ingredients: torch.Tensor | None = None  # (ingredients): 1 if present, -1 if absent, 0 if unknown.


class Marginals(NamedTuple):
    dishes: torch.Tensor | None  # (batch, dishes), as log-probabilities.
    ingredients: torch.Tensor  # (batch, ingredients)


UNCORRECTED = Corrections()


def propagate(field: torch.Tensor, couplings: torch.Tensor, rounds: int = ROUNDS) -> torch.Tensor:
    """Log-odds of each label under p(y) ~ exp(sum_i field_i y_i + sum_{i<j} couplings_ij y_i y_j), y in {0, 1}.

    `field` is batch x labels. `couplings` is symmetric with a zero diagonal, with or without the batch.
    """
    messages = field.new_zeros(*field.shape, field.shape[-1])  # [b, i, j] goes from i to j.
    for done in range(rounds):
        cavity = (field + messages.sum(1)).unsqueeze(2) - messages.transpose(1, 2)
        messages = messages.lerp(softplus(cavity + couplings) - softplus(cavity), 0.7 if done else 1.0)
    return field + messages.sum(1)


class DishIngredientCRF(WithBuffers):
    """The network gives the unary terms, and recipes give the links.

    Given the dish, an ingredient's probability is a mixture of the network's and of its frequency in that dish's
    recipes. That star is summed exactly. Loopy belief propagation then adds the couplings between ingredients.
    """

    def __init__(self, dishes: int, ingredients: int) -> None:
        super().__init__()
        self.save_buffers(
            frequencies=torch.zeros(dishes, ingredients),  # The share of each dish's lists that have the ingredient.
            list_counts=torch.zeros(dishes),
            link_source=torch.zeros(dishes, dtype=torch.int64),
            couplings=torch.zeros(ingredients, ingredients),
            base_rates=torch.zeros(ingredients),
            # The logit of the frequencies' share in the mixture, by `LinkSource`.
            recipe_link_logit=-0.6,
            photo_link_logit=-1.0,
            stated_link_logit=2.5,
            link_sharpness=1.0,  # Under 1, the runners-up lend more of their ingredients than their probability.
            coupling_weight=0.0,
            clamped_coupling_weight=0.4,  # The network has seen what its own guesses imply, but not what a user says.
            clamped_link_weight=0.5,
            clamped_link_noise=0.1,
            recipe_agreement=0.5,  # The chance that a cook uses an ingredient that the food list's one recipe has.
            moved_dish_weight=1.0,
        )

    def forward(
        self,
        dish_logits: torch.Tensor | None,
        ingredient_logits: torch.Tensor,
        corrections: Corrections = UNCORRECTED,
        active_labels: int = ACTIVE_LABELS,
    ) -> Marginals:
        dishes, linked = self.through_dish_links(dish_logits, ingredient_logits, corrections)
        return Marginals(dishes, self.through_couplings(linked, corrections.ingredients, active_labels))

    def link_logits(self) -> torch.Tensor:
        """(dishes): how far each dish's frequencies replace the network's probabilities."""
        by_source = [self.recipe_link_logit, self.photo_link_logit, self.stated_link_logit]
        logits = torch.stack([torch.full_like(by_source[0], -30.0), *by_source])
        return logits[self.link_source.long()]  # transformers may have loaded it as floats.

    def through_dish_links(
        self, dish_logits: torch.Tensor | None, ingredient_logits: torch.Tensor, corrections: Corrections = UNCORRECTED
    ) -> Marginals:
        """The marginals without the couplings. A clamped ingredient keeps what the rest would give it."""
        unary = ingredient_logits.float().sigmoid()
        if dish_logits is None:
            return Marginals(None, unary)
        dishes = before = dish_logits.log_softmax(1)
        if corrections.dish is not None:
            dishes = dishes.masked_fill(~corrections.dish, -torch.inf).log_softmax(1)
        if not len(self.frequencies):
            return Marginals(dishes, unary)
        if corrections.ingredients is not None:
            dishes = (dishes + self.clamped_link_weight * self.log_likelihood(corrections.ingredients)).log_softmax(1)
        # As far as corrections move the dish, the network has misread the photo, and recipes count for more.
        moved = (dishes.exp() - before.exp()).clamp(min=0).sum(1, keepdim=True)
        shares = (self.link_logits() + self.moved_dish_weight * moved).sigmoid()
        linked = (self.link_sharpness * dishes.clamp(min=-1e4)).softmax(1) * shares
        return Marginals(dishes, (1 - linked.sum(1, keepdim=True)) * unary + linked @ self.frequencies)

    def log_likelihood(self, clamped: torch.Tensor) -> torch.Tensor:
        """(dishes): that of the clamped ingredients under each dish, whose cooks may always depart from its recipes."""
        at = clamped.nonzero()[:, 0]
        trust = (1 - self.clamped_link_noise) * (self.link_source != LinkSource.NONE)[:, None]
        agreement = torch.where(self.link_source == LinkSource.RECIPE, self.recipe_agreement, 1)[:, None]
        present = torch.lerp(self.base_rates[at].clamp(1e-4, 0.9), agreement * self.frequencies[:, at], trust)
        return torch.where(clamped[at] > 0, present, 1 - present).log().sum(1)

    def through_couplings(
        self, probabilities: torch.Tensor, clamped: torch.Tensor | None = None, active_labels: int = ACTIVE_LABELS
    ) -> torch.Tensor:
        logits = probabilities.logit(1e-6)
        if clamped is not None:
            known, present = clamped != 0, (clamped > 0).float()
            surprise = known * (present - probabilities)
            logits = torch.where(
                known, clamped * 30.0, logits + self.clamped_coupling_weight * surprise @ self.couplings
            )
        active = logits.topk(min(active_labels, logits.shape[1])).indices
        among_active = self.coupling_weight * self.couplings[active.unsqueeze(2), active.unsqueeze(1)]
        # The unary terms already hold the base rates, so only a departure from them may move a neighbour.
        departure = logits.sigmoid().scatter(1, active, 0) - self.base_rates
        field = logits + self.coupling_weight * departure @ self.couplings
        beliefs = propagate(field.gather(1, active), among_active).sigmoid()
        from_active = self.coupling_weight * torch.zeros_like(logits).scatter(1, active, beliefs) @ self.couplings
        refined = (field + from_active).sigmoid().scatter(1, active, beliefs)
        return refined if clamped is None else torch.where(known, present, refined)
