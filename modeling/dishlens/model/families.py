"""From the probabilities of foods to the labels that are named, so that kinds do not split their family's vote."""

from typing import NamedTuple

import torch

from .spec import HeadSpec


class Candidate(NamedTuple):
    label: str
    score: float


def candidates(spec: HeadSpec, probabilities: torch.Tensor, count: int, kind_share: float) -> list[Candidate]:
    """The best of (dishes) `probabilities`. A family's score includes its kinds'.

    A kind takes its family's place if it has `kind_share` of the family's score, and still leads the other families.
    """
    parents = spec.voting_families
    families: dict[str, list[Candidate]] = {}
    values, places = probabilities.topk(min(len(probabilities), 8 * count + 64))  # The others have next to nothing.
    for at, score in zip(places.tolist(), values.tolist(), strict=True):
        label = spec.dishes[at]
        families.setdefault(parents.get(label, label), []).append(Candidate(label, score))
    totals = [Candidate(family, min(sum(one.score for one in members), 1.0)) for family, members in families.items()]
    totals.sort(key=lambda one: -one.score)
    found = []
    for total, runner_up in zip(totals, [*(one.score for one in totals[1:]), 0.0], strict=False):
        kinds = [one for one in families[total.label] if one.label != total.label]
        is_sure = bool(kinds) and kinds[0].score >= max(kind_share * total.score, runner_up)
        found += kinds if is_sure else [total, *kinds]
    return sorted(found, key=lambda one: -one.score)[:count]
