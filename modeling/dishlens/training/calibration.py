"""After the loop: the CRF's weights, and the calibration and thresholds that are chosen on validation photos."""

from collections.abc import Sequence

import torch
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

from ..evaluation.metrics import best_threshold, f1
from ..model.heads import Heads, NamedHeads
from .scalars import fit_scalars
from .targets import Split, evenly

ENOUGH, MOST = 20, 2000  # Validation photos with ingredients, for a choice to be made on them.
COUPLING_WEIGHTS = (0.0, 0.01, 0.02, 0.04, 0.06, 0.1, 0.2, 0.4)
THRESHOLD_EXPONENTS = (0.0, 0.05, 0.1, 0.15, 0.2)
MACRO_WEIGHT = 0.25  # Beside micro-F1, so that rare labels have some say in the exponent.
FOOD_ACCEPTED = 0.997


def judged(validation: Split) -> list[int]:
    """The photos by whose ingredients a choice is made. None where there are too few."""
    at = validation.with_ingredients
    return [at[place] for place in evenly(len(at), MOST).tolist()] if len(at) >= ENOUGH else []


def fit_ingredients(heads: Heads, splits: Sequence[Split]) -> None:
    """The histogram's calibration, the CRF's weights, and the thresholds before and after it."""
    if not (parts := [(split.features[at], split.listed(at)) for split in splits if (at := judged(split))]):
        return
    features, truth = (torch.cat(side) for side in zip(*parts, strict=True))
    if isinstance(heads, NamedHeads):
        _calibrate(heads, features, truth)
    dishes, logits = heads.crf_inputs(heads(features))
    crf = heads.crf
    if dishes is not None and crf.link_source.any():
        fit_scalars(
            [crf.recipe_link_logit, crf.photo_link_logit, crf.link_sharpness],
            lambda: _log_loss(crf.through_dish_links(dishes, logits).ingredients, truth),
        )
        crf.link_sharpness.clamp_(0.3, 1)
    linked = crf.through_dish_links(dishes, logits).ingredients

    def refined(weight: float) -> torch.Tensor:
        crf.coupling_weight.fill_(weight)
        return crf.through_couplings(linked)

    after = refined(max(COUPLING_WEIGHTS, key=lambda weight: best_threshold(refined(weight), truth)[1]))
    _choose_thresholds(heads, logits.sigmoid(), after, truth)


def _log_loss(probabilities: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return binary_cross_entropy(probabilities.clamp(1e-5, 1 - 1e-5), truth, reduction="sum")


def _calibrate(heads: NamedHeads, features: torch.Tensor, truth: torch.Tensor) -> None:
    """Platt scaling, where scores are shown. The countless absent labels would decide otherwise."""
    logits = heads.run_network(features).network.ingredient_logits
    assert logits is not None
    merged, scale, bias = heads.merge(logits), heads.ingredient_scale, heads.ingredient_bias
    shown, outcomes = merged[merged > -5], truth[merged > -5]
    fit_scalars(
        [scale, bias], lambda: binary_cross_entropy_with_logits(scale * shown + bias, outcomes, reduction="sum")
    )
    scale.clamp_(min=0.2)


def _choose_thresholds(heads: Heads, before: torch.Tensor, after: torch.Tensor, truth: torch.Tensor) -> None:
    heads.threshold.fill_(1)

    def relative(probabilities: torch.Tensor, exponent: float) -> torch.Tensor:
        heads.threshold_exponent.fill_(exponent)
        return probabilities / heads.label_thresholds()[0]

    def merit(exponent: float) -> float:
        threshold, micro = best_threshold(scores := relative(after, exponent), truth)
        return micro + MACRO_WEIGHT * f1(scores >= threshold, truth)["macro_f1"]

    exponent = max(THRESHOLD_EXPONENTS, key=merit) if isinstance(heads, NamedHeads) else 0.0
    thresholds = [best_threshold(relative(probabilities, exponent), truth)[0] for probabilities in (before, after)]
    heads.threshold.fill_(thresholds[0])
    heads.refined_threshold.fill_(thresholds[1])


def fit_food_bias(heads: NamedHeads, features: torch.Tensor) -> None:
    """Accept nearly all of these photos of food. The bar is only ever lowered, since users' photos vary more."""
    if heads.spec.other_scenes:
        logits = heads(features[evenly(len(features), MOST)]).food_logit
        # A few stray pictures may lower it only a little. A tenth of the photos may lower it as far as they need.
        needed = torch.minimum(logits.quantile(1 - FOOD_ACCEPTED).clamp(min=-2), logits.quantile(0.1) - 2)
        heads.food_bias.sub_(needed.clamp(max=0))
