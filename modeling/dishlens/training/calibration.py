"""After the loop: the CRF, and the choices that are made on validation photos."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from ..cookbook import scoring
from ..cookbook.couplings import fit_couplings, incidence
from ..evaluation.metrics import best_threshold, f1
from ..model.heads import Heads
from ..model.losses import UNKNOWN
from .targets import Split

ENOUGH = 20  # Validation photos, for a choice to be made on them.
STRENGTHS = (0.0, 0.01, 0.02, 0.04, 0.06, 0.1, 0.2, 0.4)
LENIENCIES = (0.0, 0.05, 0.1, 0.15, 0.2)
MACRO_WEIGHT = 0.25  # Beside micro-F1, so that rare labels have some say.
SHARES = ((0.0, 0.0), (0.1, 0.25), (0.25, 0.25), (0.5, 0.25))
SHARE_MARGIN = 0.005  # Of micro-F1. The usual shares do best on other cuisines, so they yield only to a clear gain.
EARLIER_RECIPES = 1000  # What a trained model's base rates count for, beside the new recipes.
FOOD_ACCEPTED = 0.997
PICTURING_WEIGHTS = (0.0, 5.0, 10.0, 20.0)  # More suits recipes like the training ones, and harms other cookbooks.


def fit_crf(heads: Heads, lists: list[list[int]], seed: int) -> None:
    """Fit to recipe-level ingredient lists, near the couplings that the heads have."""
    crf = heads.crf
    if not lists or not len(crf.base_rates):
        return
    couplings, rates = fit_couplings(incidence(lists, len(crf.base_rates)), crf.couplings, seed=seed)
    earlier = EARLIER_RECIPES * (crf.base_rates > 0)
    crf.couplings[:], crf.base_rates[:] = couplings, crf.base_rates.lerp(rates, len(lists) / (len(lists) + earlier))


def judged(validation: Split) -> list[int]:
    """The photos by whose ingredients a choice is made: at most 4,000, and none where there are too few."""
    at = validation.with_ingredients
    return at[:: len(at) // 4000 + 1] if len(at) >= ENOUGH else []


def tune_ingredients(heads: Heads, validation: Split) -> None:
    """The dishes' share, the calibration, the thresholds and the CRF's strength."""
    if not (at := judged(validation)):
        return
    features, truth = validation.features[at], validation.listed(at)

    def logits() -> torch.Tensor:
        return heads.merge(heads(features).ingredient_logits)

    if not heads.spec.plain:
        heads.blend[2:] = torch.tensor([1.0, 0.0])
        shares = [tuple(heads.blend[:2].tolist()), *SHARES]
        merits: list[float] = []
        for share in shares:
            heads.blend[:2] = torch.tensor(share)
            merits.append(best_threshold(logits().sigmoid(), truth)[1] + SHARE_MARGIN * (not merits))
        heads.blend[:2] = torch.tensor(shares[int(np.argmax(merits))])
        values, outcomes = logits().flatten(), truth.flatten()
        likely = values > -5  # Calibrate where scores are shown. The countless absent labels would decide otherwise.
        if len(outcomes[likely].unique()) == 2:
            line = LogisticRegression().fit(values[likely, None].numpy(), outcomes[likely].numpy())
            if line.coef_[0, 0] > 0.2:
                heads.blend[2:] = torch.tensor([line.coef_[0, 0], line.intercept_[0]])
    _tune_thresholds(heads, logits(), truth)


def _tune_thresholds(heads: Heads, logits: torch.Tensor, truth: torch.Tensor) -> None:
    def judge(probabilities: torch.Tensor) -> tuple[float, float, float]:
        """The merit, the micro-F1 and the threshold that gives them."""
        heads.thresholds.fill_(1)
        threshold, micro = best_threshold(relative := probabilities / heads.bars()[0], truth)
        return micro + MACRO_WEIGHT * f1(relative >= threshold, truth)["macro_f1"], micro, threshold

    def lenient(leniency: float) -> float:
        heads.leniency.fill_(leniency)
        return judge(logits.sigmoid())[0]

    heads.leniency.fill_(0 if heads.spec.plain else max(LENIENCIES, key=lenient))
    results = []
    for strength in STRENGTHS:
        heads.crf.strength.fill_(strength)
        results.append((*judge(heads.crf(logits)), strength))
    _, _, refined_threshold, strength = max(result for result in results if result[1] >= results[0][1])
    heads.crf.strength.fill_(strength)
    heads.thresholds[:] = torch.tensor([results[0][2], refined_threshold])


def tune_food(heads: Heads, features: torch.Tensor) -> None:
    """Accept nearly all of these photos of food. The bar is only ever lowered, since users' photos vary more."""
    if heads.spec.other_scenes:
        logits = heads(features[:: len(features) // 4000 + 1]).food_logit
        # A few stray pictures may lower it only a little. A tenth of the photos may lower it as far as they need.
        needed = torch.minimum(logits.quantile(1 - FOOD_ACCEPTED).clamp(min=-2), logits.quantile(0.1) - 2)
        heads.food_bias -= needed.clamp(max=0)


def tune_fusion(heads: Heads, train: Split, validation: Split) -> None:
    """The weights under which each photo's own recipe, and then the recipes of its dish, are likeliest."""
    if len(validation.recipes) < ENOUGH:
        return
    which = torch.arange(len(validation.recipes))[:: len(validation.recipes) // 2000 + 1]
    at = validation.recipes[which]
    out = heads(validation.features[at])

    def terms(split: Split, recipes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        text = listed = torch.zeros(len(at), len(recipes))
        if out.title_query is not None:
            titles, weighed = split.recipe_side(recipes)
            text = out.title_query @ titles.T + out.ingredient_query @ weighed.T
        if out.ingredient_logits is not None:
            refined = heads.crf(heads.merge(out.ingredient_logits)) * scoring.staple_weights(heads.spec)
            listed = scoring.top_ingredients(refined) @ split.listed(split.recipes[recipes].tolist()).T
        return text, listed

    def likeliest(base: torch.Tensor, term: torch.Tensor, right: torch.Tensor, weights: tuple[float, ...]) -> float:
        def likelihood(weight: float) -> float:
            scores = base + weight * term
            # Each weight is tried at its best temperature, so that it is judged by the order alone.
            return max(
                float((scores * t).log_softmax(1).masked_fill(~right, -1e4).logsumexp(1)[right.any(1)].mean())
                for t in (0.4, 0.6, 0.8, 1.0)
            )

        return max(weights, key=likelihood)

    text, listed = terms(validation, which)
    own = torch.eye(len(at), dtype=torch.bool)
    heads.fusion[0] = likeliest(text, listed, own, (0.1, 0.2, 0.4, 0.8, 1.5, 3.0))
    both = text + heads.fusion[0] * listed
    heads.fusion[3] = both.diag().median() - 1
    if heads.picturing is not None:
        agreement = heads.picturing.agreement(out.inputs, validation.titles[which], validation.bags(which))
        if (~agreement[0].isnan()).sum() >= ENOUGH:
            agreement = agreement.where(~agreement.isnan(), agreement.nanmean(1, keepdim=True))
            heads.picturing.weight.fill_(likeliest(both, agreement, own, PICTURING_WEIGHTS))
    others = torch.arange(len(train.recipes))[:: len(train.recipes) // 4000 + 1]
    same_dish = (validation.dish[at, None] == train.dish[train.recipes[others]]) & (
        validation.dish[at, None] != UNKNOWN
    )
    if same_dish.any(1).sum() >= ENOUGH:
        text, listed = terms(train, others)
        likeness = out.embeds @ heads.standardise(train.features[train.recipes[others]])[0].T
        heads.fusion[2] = likeliest(text + heads.fusion[0] * listed, likeness, same_dish, (5.0, 10.0, 20.0, 40.0, 80.0))
