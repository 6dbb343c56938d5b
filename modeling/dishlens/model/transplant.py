"""Carrying trained heads over to new labels."""

from collections.abc import Mapping, Sequence

import numpy as np

from .heads import Heads

Pairs = tuple[list[int], list[int]]  # Places among the old labels, and the same labels' places among the new.
_FROM_PHOTOS = (
    *("counts", "means", "scatter", "weight", "bias", "taught_scale", "network_weight"),
    *("familiarity_weight", "familiarity_bias", "name_noise_logit"),
)


def _pairs(before: Sequence[str], after: Sequence[str | None]) -> Pairs:
    position = {name: at for at, name in enumerate(before)}
    kept = [at for at, name in enumerate(after) if name in position]
    return [position[str(after[at])] for at in kept], kept


def transplant(old: Heads, new: Heads, known_as: Mapping[str, str], keep_photos: bool) -> None:
    """Copy every tensor. Along an axis of labels, each label takes its own part, and a new label keeps its start.

    Without `keep_photos`, what photos taught about dishes is left behind.
    """
    spec = new.spec
    dishes = _pairs(old.spec.dishes, [known_as.get(label) for label in spec.dishes])
    taught = _pairs(old.spec.taught, [known_as.get(label, label) for label in spec.taught])
    fine = _pairs(old.spec.ingredients, spec.ingredients)
    merged = _pairs(old.spec.recipe_ingredients, spec.recipe_ingredients)
    # The axes of the tensors whose names start so. The first match counts.
    axes: dict[tuple[str, ...], tuple[Pairs, ...]] = {
        ("dishes.scatter", "dishes.origin", "dishes.mean_photo", "dishes.mean_name"): (),
        ("dishes.names", "dishes.commonness", "crf.list_counts", "crf.link_source"): (dishes,),
        ("dishes.",): (taught,),
        ("crf.frequencies",): (dishes, merged),
        ("crf.",): (merged, merged),
        ("network.category_out.",): (taught, fine) if spec.architecture == "a1" else (taught,),
        ("network.ingredient_out.",): (fine, taught) if spec.architecture == "a2" else (fine,),
        ("ingredient_names",): (fine,),
    }
    before = old.state_dict()
    for name, tensor in new.state_dict().items():
        if not keep_photos and name.removeprefix("dishes.") in _FROM_PHOTOS:
            continue
        own = next((axis for prefixes, axis in axes.items() if name.startswith(prefixes)), ())[: tensor.ndim]
        if name not in before or before[name].shape[len(own) :] != tensor.shape[len(own) :] or not tensor.numel():
            continue
        source, target = (np.ix_(*(axis[side] for axis in own)) for side in (0, 1))
        tensor[target] = before[name][source]
