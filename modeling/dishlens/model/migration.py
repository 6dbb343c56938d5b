"""Heads that were saved in format 1, as format 2 names and scales them."""

from typing import Any

import torch

from .crf import LinkSource
from .heads import Heads

Tensors = dict[str, torch.Tensor]

_NETWORK_PARTS = ("shared", "category", "ingredient", "category_out", "ingredient_out", "instruction_out")
_RENAMED = {
    **{name: name for name in ("ingredient_names", "scenes", "food_bias", "crf.couplings", "crf.base_rates")},
    "centre": "feature_mean",
    "spread": "feature_std",
    "leniency": "threshold_exponent",
    "usual_photo": "dishes.mean_photo",
    "encoder": "network.autoencoder.encoder",
    "decoder": "network.autoencoder.decoder",
    "crf.strength": "crf.coupling_weight",
    "picturing.basis": "ranker.projection.whitening",
    "picturing.usual_title": "ranker.projection.title_mean",
    "picturing.from_title": "ranker.projection.title_weight",
    "picturing.words": "ranker.projection.words",
    "picturing.rarity": "ranker.projection.idf",
    "picturing.from_words": "ranker.projection.word_weight",
    "picturing.weight": "ranker.projection_weight",
}
_TITLE_WEIGHT, _INGREDIENT_NAME_WEIGHT = 90.0, 0.6  # Format 1 had these in its code.
# Format 1 kept only the direction of a dish's mean photo. These stand in for the rest of its statistics.
_ASSUMED_PHOTOS, _ASSUMED_LENGTH = 10, 0.7
_MEAL_SCENES = [1, 3, 7, 9]  # The places of the descriptions of meals among its scenes.


def migrate_spec(heads: dict[str, Any]) -> dict[str, Any]:
    """Its network has an output for every dish."""
    return {**heads, "taught": heads.get("dishes", [])}


def load_format_1(heads: Heads, saved: Tensors) -> None:
    """Fill newly built `heads`. What format 1 had no number for keeps its default."""
    old = {name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in saved.items()}
    state = type(heads)(heads.spec).state_dict()
    new = {_RENAMED[name]: tensor for name, tensor in old.items() if _RENAMED.get(name) in state}
    new |= {f"network.{name}": tensor for name, tensor in old.items() if name.split(".")[0] in _NETWORK_PARTS}
    ingredient, new["ranker.dish_weight"], new["ranker.photo_weight"], new["ranker.score_midpoint"] = old["fusion"]
    new["ranker.ingredient_weight"] = torch.tensor(_INGREDIENT_NAME_WEIGHT) if heads.spec.text_size else ingredient
    new["ranker.title_weight"] = torch.tensor(_TITLE_WEIGHT)
    # Its calibration followed the blend with the dishes' ingredients. The thresholds now stand where that put them.
    share, extra_share, scale, shift = old["blend"]
    new["threshold"], new["refined_threshold"] = ((old["thresholds"].logit() - shift) / scale).sigmoid()
    if "dishes.names" in old:
        new |= _dishes(heads, old) | _links(heads, old, share, extra_share)
    if heads.spec.food_scenes > max(_MEAL_SCENES):
        food = old["scenes"][: heads.spec.food_scenes]
        new["items.meal_direction"] = food[_MEAL_SCENES].mean(0) - food.mean(0)
    heads.load_state_dict(state | new)


def _dishes(heads: Heads, old: Tensors) -> Tensors:
    has_photos = (old["dishes.group"] > 0) | (not heads.spec.text_size)
    weight = old["dishes.linear"] / old["spread"]
    length = _ASSUMED_LENGTH * old["spread"] * heads.spec.feature_size**0.5
    return {
        "dishes.names": old["dishes.names"] + old["dishes.shift"],
        "dishes.mean_name": old["dishes.names"].mean(0),
        "dishes.counts": _ASSUMED_PHOTOS * has_photos.float(),
        "dishes.means": old["centre"] + length * old["dishes.prototypes"],
        "dishes.weight": weight,
        "dishes.bias": old["dishes.bias"] - weight @ old["centre"],
        "dishes.name_weight": old["dishes.name_weight"],
        "dishes.typical_similarity": old["dishes.radius"],
        "dishes.origin": old["centre"],
        # These three come closest to its answers where some dishes have photos and others only a name.
        "dishes.familiarity_weight": torch.full_like(old["dishes.radius"], 3.0),
        "dishes.familiarity_bias": torch.full_like(old["dishes.radius"], 0.7),
        "dishes.name_noise_logit": torch.tensor(-3.0),
        "dishes.network_weight": torch.tensor(1.0),
    }


def _links(heads: Heads, old: Tensors, share: torch.Tensor, extra_share: torch.Tensor) -> Tensors:
    has_list, is_written = old["dishes.usual"].any(1), old["dishes.unseen_list"] > 0
    is_menu = heads.spec.num_categories < len(heads.spec.dishes)  # Its extra share was for dishes that are certain.
    source = torch.where(is_written, LinkSource.RECIPE, LinkSource.PHOTOS) * has_list
    return {
        "crf.frequencies": heads.merge(old["dishes.usual"]).clamp(min=0),
        "crf.list_counts": has_list * torch.where(is_written, 3.0, _ASSUMED_PHOTOS),
        "crf.link_source": source,
        "crf.recipe_link_logit": (share + extra_share * is_menu / 2).logit(1e-4),
        "crf.photo_link_logit": share.logit(1e-4),
    }
