"""Heads for the dishes that a transformers user names in `id2label`. A checkpoint has no text tower to embed them."""

from collections.abc import Mapping
from dataclasses import replace

import torch

from .heads import Heads, NamedHeads, build_heads
from .labels import label_key
from .spec import HeadSpec
from .transplant import transplant


def known_labels(spec: HeadSpec, labels: list[str]) -> dict[str, str]:
    """The model's own dish for each of `labels` that names one."""
    synonyms = {label_key(name): dish for dish, names in spec.other_names.items() for name in names}
    dishes = synonyms | {label_key(dish): dish for dish in spec.dishes}
    found = {label: label if label in spec.dish_index else dishes.get(label_key(label)) for label in labels}
    return {label: dish for label, dish in found.items() if dish is not None}


@torch.no_grad()
def relabel(old: Heads, labels: list[str], known_as: Mapping[str, str]) -> Heads:
    """Heads that choose among `labels` alone, with a trainable output for each. A known dish keeps what it had."""
    was, kept = old.spec, set(known_as.values())
    dropped = [at for at, dish in enumerate(was.dishes) if dish not in kept and was.other_scenes]
    plain_foods = {label: was.single_ingredient.get(dish) for label, dish in known_as.items()}
    spec = replace(
        was,
        dishes=labels,
        num_categories=len(labels),
        taught=labels,
        families={},
        other_names={label: was.other_names[dish] for label, dish in known_as.items() if dish in was.other_names},
        single_ingredient={label: ingredient for label, ingredient in plain_foods.items() if ingredient},
        food_scenes=was.food_scenes + len(dropped),
    )
    new = build_heads(spec).train(old.training)
    if isinstance(old, NamedHeads) and isinstance(new, NamedHeads):
        # The names of the dishes that go still tell food from other things.
        new.scenes[:] = torch.cat([old.dishes.names[dropped], old.scenes])
        if was.dishes:
            new.dishes.names[:] = old.dishes.names.mean(0)
        if was.taught:
            new.dishes.name_weight[:] = old.dishes.name_weight.mean()
    transplant(old, new, known_as, keep_photos=True)
    if isinstance(new, NamedHeads):
        # Only dishes with photos are scored by the network. One photo, of the average food, stands in.
        new.dishes.means[new.dishes.counts == 0] = new.feature_mean
        new.dishes.counts.clamp_(min=1)
        fold_network_weight(new)
        new.dishes.network_weight.fill_(1)  # In Arch-A2 too, whose ingredients change with the dishes in any case.
    return new


@torch.no_grad()
def fold_network_weight(heads: Heads) -> None:
    """Move the weight of the network's dish output into its last layer. At a weight of 0 it could not learn."""
    if not isinstance(heads, NamedHeads) or heads.network.category_out is None or heads.dishes.network_weight == 1:
        return
    if heads.spec.architecture != "a2":  # Its ingredients are computed from that layer's own output.
        for parameter in heads.network.category_out.parameters():
            parameter.mul_(heads.dishes.network_weight)
        heads.dishes.network_weight.fill_(1)


def rename(spec: HeadSpec, labels: list[str]) -> HeadSpec:
    """The same dishes, with `labels` as the names of the categories."""
    if len(labels) != spec.num_categories:
        raise ValueError(
            f"config.id2label has {len(labels)} labels, and the model has {spec.num_categories} outputs. For other "
            "labels, load it with from_pretrained(..., id2label=..., ignore_mismatched_sizes=True)."
        )
    dishes = [*labels, *spec.dishes[len(labels) :]]
    if taken := set(labels) & set(dishes[len(labels) :]):
        raise ValueError(f"cannot rename a label to {min(taken)!r}: the model knows another dish of that name")
    name = dict(zip(spec.dishes, dishes, strict=True))
    return replace(
        spec,
        dishes=dishes,
        taught=[name[dish] for dish in spec.taught],
        families={name[dish]: name.get(family, family) for dish, family in spec.families.items()},
        other_names={name[dish]: names for dish, names in spec.other_names.items()},
        single_ingredient={name[dish]: ingredient for dish, ingredient in spec.single_ingredient.items()},
    )
