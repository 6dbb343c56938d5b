"""The dish scores: the match with each name, a prior for commonness, and what training photos taught."""

from typing import NamedTuple

import torch
from torch.nn.functional import normalize

from .buffers import WithBuffers, positions
from .spec import HeadSpec

WIDEST_SCATTER = 4096  # VGG's 25,088 features would need a matrix of gigabytes. Only its trace is kept then.


class NameMatch(NamedTuple):
    cosines: torch.Tensor  # (batch, dishes)
    logits: torch.Tensor  # (batch, dishes): scaled, and corrected for hubness.


class DishClassifier(WithBuffers):
    """Among the taught dishes, a linear discriminant joins the names.

    The taught dishes' total probability is what their names give, raised for a photo that is like their training
    photos and lowered for one that is not. So teaching some dishes does not push the others down.
    """

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        self.spec = spec
        self.taught = positions(spec.dish_index[label] for label in spec.taught)  # Their places among all dishes.
        taught, size = len(spec.taught), spec.feature_size
        scatter_size = size if size <= WIDEST_SCATTER else 1
        self.save_buffers(
            names=torch.zeros(len(spec.dishes), spec.text_size),
            commonness=torch.zeros(len(spec.dishes)),
            name_scale=90.0,
            commonness_weight=0.6,
            # A name that half fits every photo is marked down, for as much as being a typical name does not explain.
            mean_photo=torch.zeros(spec.text_size),
            mean_name=torch.zeros(spec.text_size),
            hubness_penalty=0.0,
            mean_name_weight=0.0,
            # Statistics of the photos' unit vectors. They add up, so more photos can join without the earlier ones.
            counts=torch.zeros(taught),
            means=torch.zeros(taught, size),
            scatter=torch.zeros(scatter_size, scatter_size),
            # The discriminant, which is computed from them.
            weight=torch.zeros(taught, size),
            bias=torch.zeros(taught),
            name_weight=torch.ones(taught),
            taught_scale=1.0,
            network_weight=0.0,
            # Whether a photo is one of the taught dishes at all.
            origin=torch.zeros(size),
            typical_similarity=torch.zeros(taught),  # The cosine, about `origin`, of a new photo to its dish's mean.
            familiarity_weight=torch.zeros(taught),
            familiarity_bias=torch.zeros(taught),
            name_noise_logit=-7.0,  # Of the chance that names mislead, which bounds what they can say.
        )

    def match_names(self, embeds: torch.Tensor, rows: torch.Tensor | slice = slice(None)) -> NameMatch:
        offset = self.mean_name_weight * self.mean_name - self.hubness_penalty * self.mean_photo
        products = torch.cat([embeds[:, : len(offset)], offset[None]]) @ self.names[rows].T
        return NameMatch(products[:-1], self.name_scale * (products[:-1] + products[-1]))

    def taught_logits(self, embeds: torch.Tensor, by_name: torch.Tensor, by_network: torch.Tensor) -> torch.Tensor:
        """(batch, taught dishes). They compare only with each other."""
        logits = self.name_weight * by_name + embeds @ self.weight.T + self.bias + self.network_weight * by_network
        return (self.taught_scale * logits).masked_fill(self.counts == 0, -1e4)

    def prior(self, by_name: torch.Tensor) -> torch.Tensor:
        """(batch, dishes): log-probabilities from the names and the commonness alone."""
        return (by_name + self.commonness_weight * self.commonness).log_softmax(1)

    def has_photos(self) -> torch.Tensor:
        """(dishes)"""
        none = torch.zeros_like(self.commonness, dtype=torch.bool)
        return none.index_copy(0, self.taught.to(none.device), self.counts > 0)

    def odds_by_name(self, prior: torch.Tensor) -> torch.Tensor:
        """(batch, 1): the log-odds of the dishes that have photos, against all others."""
        inside = self.has_photos()
        sides = prior.exp() @ torch.stack([inside, ~inside], 1).to(prior.dtype)
        own, others = (sides + self.name_noise_logit.exp()).log().split(1, 1)
        return own - others

    def odds_by_photos(self, embeds: torch.Tensor, among_taught: torch.Tensor) -> torch.Tensor:
        """(batch, 1): what is added to those, for being more like the likely dishes' mean photos than is typical."""
        similarity = normalize(embeds - self.origin, dim=1) @ normalize(self.means - self.origin, dim=1).T
        odds = self.familiarity_weight * (similarity - self.typical_similarity) + self.familiarity_bias
        return (among_taught.exp() * odds).sum(1, keepdim=True)

    def forward(self, embeds: torch.Tensor, by_name: torch.Tensor, by_network: torch.Tensor | None) -> torch.Tensor:
        """(batch, dishes) log-probabilities. `by_network` is what the network's dish output adds to the names."""
        prior = self.prior(by_name)
        if by_network is None:
            return prior
        taught, inside = self.taught.to(embeds.device), self.has_photos()
        among_taught = self.taught_logits(embeds, by_name[:, taught], by_network).log_softmax(1)
        odds = self.odds_by_name(prior) + self.odds_by_photos(embeds, among_taught)
        learned = torch.zeros_like(prior).index_copy(1, taught, among_taught + odds)
        return torch.where(inside, learned, prior.masked_fill(inside, -1e4).log_softmax(1)).log_softmax(1)
