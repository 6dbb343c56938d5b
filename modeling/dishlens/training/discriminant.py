"""What photos teach about dishes: statistics that add up, and the discriminant that follows from them.

The constants were chosen on few-shot episodes drawn from validation photos.
"""

import math

import torch
from torch.nn.functional import cross_entropy, normalize

from ..model.dishes import DishClassifier
from ..model.heads import NamedHeads
from ..model.losses import UNKNOWN
from .scalars import fit_scalars
from .targets import evenly, taught_places

NAME_WEIGHT, DISCRIMINANT_WEIGHT = 0.56, 28.0
ISOTROPIC_PHOTOS = 1000  # The covariance is shrunk as if that many more photos had varied alike in all directions.
VARIANCE_PRIOR_PHOTOS = 10  # And the variance within a dish, towards half of that over all photos.
FAMILIARITY_WEIGHT, FAMILIARITY_BIAS = 14.0, 4.3
# The log-odds that a typical photo of a dish is on the menu, at least, however little the dish's name says.
LEAST_TYPICAL_ODDS = 2.5
MENU_BIAS = 1.5  # Added where the model answers only with a menu, since most photos that it gets are then of that.
ENOUGH_FOR_NETWORK = 200  # Validation photos, for the network's own dish output to be given a weight.
MOST_FOR_CALIBRATION = 10_000  # It bounds the memory.


def learn(heads: NamedHeads, features: torch.Tensor, dish: torch.Tensor, caution: float) -> None:
    """Add photos, each of the dish `dish` or of none. The result is the same however they are divided among calls."""
    place, known = taught_places(heads.spec, dish), dish != UNKNOWN
    if not known.any():
        return
    for part in known.nonzero()[:, 0].split(4096):
        _add(heads.dishes, heads.standardise(features[part])[0], place[part])
    _solve(heads.dishes, float(heads.feature_std**2) * heads.spec.feature_size / 2, heads.feature_mean)
    rows = place[known].unique()
    typical = heads.dishes.match_names(normalize(heads.dishes.means[rows], dim=1)).logits
    by_name = heads.dishes.odds_by_name(heads.dishes.prior(typical))[:, 0]
    heads.dishes.familiarity_weight[rows] = FAMILIARITY_WEIGHT
    is_menu = heads.spec.num_categories < len(heads.spec.dishes)
    heads.dishes.familiarity_bias[rows] = (LEAST_TYPICAL_ODDS - by_name).clamp(min=FAMILIARITY_BIAS)
    heads.dishes.familiarity_bias[rows] += MENU_BIAS * is_menu - 2 * math.log(caution)


def calibrate(heads: NamedHeads, features: torch.Tensor, dish: torch.Tensor, with_network: bool) -> None:
    """Fit the scale of the taught dishes' logits, and the weight of the network's dish output."""
    dishes, place = heads.dishes, taught_places(heads.spec, dish)
    usable = ((dish != UNKNOWN) & torch.isin(place, dishes.counts.nonzero())).nonzero()[:, 0]
    if not len(usable):
        return
    usable = usable[evenly(len(usable), MOST_FOR_CALIBRATION)]
    out, truth = heads(features[usable]), place[usable]
    by_name, by_network = out.name_logits[:, dishes.taught], heads.network_residual(out)
    assert by_network is not None
    fit_scalars(
        [dishes.taught_scale, dishes.network_weight][: 1 + (with_network and len(truth) >= ENOUGH_FOR_NETWORK)],
        lambda: cross_entropy(dishes.taught_logits(out.embeds, by_name, by_network), truth, reduction="sum"),
    )
    dishes.taught_scale.clamp_(min=0.05)


def _add(dishes: DishClassifier, embeds: torch.Tensor, place: torch.Tensor) -> None:
    """Chan's update of the counts, the means and the scatter around them."""
    counts = place.bincount(minlength=len(dishes.counts)).float()
    means = torch.zeros_like(dishes.means).index_add(0, place, embeds) / counts.clamp(min=1)[:, None]
    share = counts / (counts + dishes.counts).clamp(min=1)
    between = (means - dishes.means) * (share * dishes.counts).sqrt()[:, None]
    residuals = torch.cat([embeds - means[place], between])
    dishes.scatter.add_(residuals.T @ residuals if len(dishes.scatter) > 1 else residuals.square().sum())
    dishes.means.lerp_(means, share[:, None])
    dishes.counts.add_(counts)


def _solve(dishes: DishClassifier, expected_variance: float, feature_mean: torch.Tensor) -> None:
    """Gaussians with one covariance. A mean of n photos is shrunk by n / (n + 1), so few compete fairly with many."""
    has_photos, counts, size = dishes.counts > 0, dishes.counts, dishes.means.shape[1]
    freedom = float((counts[has_photos] - 1).sum())
    if not dishes.scatter.any():  # As for a migrated model, whose photos' spread was not kept.
        freedom = 0
    spread = float(dishes.scatter.trace()) + VARIANCE_PRIOR_PHOTOS * expected_variance
    variance = spread / (freedom + VARIANCE_PRIOR_PHOTOS)
    centre, reliability = dishes.means[has_photos].mean(0), counts / (counts + 1)
    offsets = directions = (dishes.means - centre) * reliability[:, None]
    if len(dishes.scatter) > 1:
        relative = (dishes.scatter * size / variance + ISOTROPIC_PHOTOS * torch.eye(size)) / (
            freedom + ISOTROPIC_PHOTOS
        )
        directions = torch.linalg.solve(relative, offsets.T).T
    dishes.weight[:] = directions * DISCRIMINANT_WEIGHT * reliability[has_photos].mean() / variance
    dishes.bias[:] = -(dishes.weight * (centre + offsets / 2)).sum(1)
    dishes.name_weight.fill_(NAME_WEIGHT)

    dishes.origin[:] = centre if has_photos.sum() > 1 else feature_mean
    noise = variance / counts.clamp(min=1)
    signal = ((dishes.means - dishes.origin).square().sum(1) - noise).clamp(min=0.3 * variance)
    dishes.typical_similarity[:] = signal / ((signal + variance) * (signal + noise)).sqrt()
