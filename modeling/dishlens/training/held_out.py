"""What the dish classifier says of each labelled photo when it has not learned from that photo or its copies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from ..data.examples import Examples
from ..model.heads import NamedHeads
from ..model.losses import UNKNOWN
from ..model.spec import HeadSpec
from ..model.transplant import transplant
from . import discriminant
from .labels import choose_dishes
from .start import Origin, fit_standardisation

FOLDS = 10
# Taken from the log-odds of a dish that is known only by name. Many true photos are far from their dish's others.
NAME_ONLY_MARGIN = 3.0
_CHUNK = 1024


@dataclass
class Opinions:
    """One entry a photo, the splits one after another."""

    rivals: list[str]  # The likeliest dish but the photo's own, if it has a label.
    rival_odds: torch.Tensor  # Its log-odds against the label. NaN where no other photo has that label.
    food_odds: torch.Tensor  # The log-odds that it shows food. Infinite where the model cannot tell.


@torch.no_grad()
def held_out_opinions(
    origin: Origin, splits: Sequence[Examples], features: Sequence[torch.Tensor], copies: Sequence[Sequence[int]]
) -> Opinions:
    """Cross-validate the dishes' statistics. `copies` are groups of positions, each of which stays in one fold.

    What photos taught the starting model about dishes is left out, since they may be these photos.
    """
    heads, labels = _untaught_heads(origin, splits, features[0])
    dish = torch.tensor([labels.get(name, UNKNOWN) for split in splits for name in split.column("category")])
    fold, sizes = _folds(dish.tolist(), copies), [len(split) for split in splits]
    rival = torch.zeros_like(dish)
    rival_odds, food_odds = torch.full(dish.shape, torch.nan), torch.full(dish.shape, torch.inf)
    for number in fold.unique().tolist():
        for statistic in (heads.dishes.counts, heads.dishes.means, heads.dishes.scatter):
            statistic.zero_()
        for own, others in zip(features, dish.masked_fill(fold == number, UNKNOWN).split(sizes), strict=True):
            discriminant.learn(heads, own, others, caution=1.0)
        for own, places in zip(features, torch.arange(len(dish)).split(sizes), strict=True):
            for rows in (fold[places] == number).nonzero()[:, 0].split(_CHUNK):
                out, at = heads(own[rows]), places[rows]
                if out.food_logit is not None:
                    food_odds[at] = out.food_logit
                if out.dish_logits is not None and heads.spec.taught:
                    rival_odds[at], rival[at] = _rivals(heads, out.dish_logits, dish[at])
    names = heads.spec.dishes or [""]
    return Opinions([names[at] for at in rival.tolist()], rival_odds, food_odds)


def _untaught_heads(
    origin: Origin, splits: Sequence[Examples], features: torch.Tensor
) -> tuple[NamedHeads, dict[str, int]]:
    """Heads for the data's dishes, then for the others known, and the place of each of the data's labels."""
    known = origin.known_dishes()
    own, rest, known_as = choose_dishes(splits, known, set(known) - set(origin.foods), keep_spelling=False)
    foods, taught = own + rest, [food.name for food in own]
    scenes, food_scenes = origin.names.of_scenes() if origin.names else (torch.empty(0, 0), 0)
    spec = HeadSpec(
        origin.feature_size,
        dishes=[food.name for food in foods],
        num_categories=len(own),
        taught=taught,
        families={food.name: food.family for food in foods if food.family},
        text_size=scenes.shape[1],
        food_scenes=food_scenes,
        other_scenes=len(scenes) - food_scenes,
        width=1,  # The network's dish output has no weight.
    )
    heads = NamedHeads(spec).eval()
    if isinstance(origin.heads, NamedHeads):
        transplant(origin.heads, heads, known_as, keep_photos=False)
    else:
        fit_standardisation(heads, features)
    heads.dishes.commonness[:] = torch.tensor([food.commonness for food in foods])
    if origin.names:
        heads.scenes[:], heads.dishes.names[:] = scenes, origin.names.of_dishes(foods, known_as)
    return heads, {label: at for at, label in enumerate(taught)}


def _folds(dish: list[int], copies: Sequence[Sequence[int]]) -> torch.Tensor:
    """Each dish's photos are dealt in turn, so with up to `FOLDS` of them a photo is judged by all the others."""
    leader = {at: min(group) for group in copies for at in group}
    fold: list[int] = []
    dealt: Counter[int] = Counter()
    for at, own in enumerate(dish):
        if leader.get(at, at) < at:
            fold.append(fold[leader[at]])
        else:
            fold.append((own + dealt[own]) % FOLDS)  # Dishes of one photo are then left out in different folds.
            dealt[own] += 1
    return torch.tensor(fold)


def _rivals(heads: NamedHeads, logits: torch.Tensor, dish: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The log-odds and the place of each photo's likeliest other dish, from (photos, dishes) log-probabilities."""
    spec, has_photos, label = heads.spec, heads.dishes.has_photos(), dish.clamp(min=0)
    families = [spec.dish_index.get(spec.families.get(name, name), at) for at, name in enumerate(spec.dishes)]
    family = torch.tensor(families)
    # To the food list, a photo labelled "pizza" may well be a margherita. Only the data's own dishes tell kinds apart.
    is_fine = (family == family[label, None]) & (torch.arange(len(family)) >= spec.num_categories)
    is_fine[torch.arange(len(label)), label] = True
    odds, rival = (logits - NAME_ONLY_MARGIN * ~has_photos).masked_fill(is_fine, -torch.inf).max(1)
    odds = odds - logits.masked_fill(~is_fine, -torch.inf).logsumexp(1)
    return odds.masked_fill((dish == UNKNOWN) | ~has_photos[label], torch.nan), rival
