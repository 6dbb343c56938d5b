"""The foods of a meal: windows of the photo are named, and neighbours that agree are merged."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import torch
from torch.nn.functional import max_pool2d, normalize

from .answer import Part, Place, describe_dishes
from .buffers import positions
from .heads import HeadOutput, Heads, NamedHeads
from .item_scorer import ITEM_FEATURES
from .regions import (
    WHOLE_PHOTO,
    Box,
    box_mask,
    coarsened,
    fit_windows,
    has_pooling_head,
    mask_box,
    patch_similarity,
    pool,
)

MOST_ITEMS = 8


@dataclass(frozen=True)
class Meal:
    """The parts of a photo. A model that sees photos only whole finds one item, which fills the photo."""

    patches: torch.Tensor | None = None  # (side, side, feature_size), coarsened.
    items: list[Place] = field(default_factory=lambda: [Place(WHOLE_PHOTO)])


class Windows(NamedTuple):
    masks: torch.Tensor  # (windows, side, side)
    similarity: torch.Tensor  # (patches, patches)
    embeds: torch.Tensor  # (windows + 1, feature_size): the last row is the whole photo's.
    dishes: torch.Tensor  # (windows + 1, dishes) log-probabilities.
    ingredients: torch.Tensor  # (windows + 1, ingredients) logits.
    features: torch.Tensor  # (windows, FOREGROUND_FEATURES)


class Groups(NamedTuple):
    """Neighbouring windows of food that agree on its name, the largest first."""

    masks: torch.Tensor  # (groups, side, side): lower where a window may be the plate.
    embeds: torch.Tensor  # (groups, feature_size)
    dishes: torch.Tensor  # (groups, dishes): the mean of its windows' log-probabilities.
    ingredients: torch.Tensor  # (groups, ingredients): that of their logits.
    families: list[int]  # The likeliest of each, as a place among the dishes.
    scores: torch.Tensor  # (groups): its probability.
    features: torch.Tensor  # (groups, ITEM_FEATURES)


@dataclass(frozen=True)
class MealReader:
    """Finds the foods in a photo, and embeds any region of it as if that were a photo of its own."""

    heads: NamedHeads

    @classmethod
    def of(cls, heads: Heads, backbone_settings: Mapping[str, Any]) -> Self | None:
        """None for a model that can only see a photo whole."""
        if isinstance(heads, NamedHeads) and heads.spec.other_scenes and has_pooling_head(backbone_settings):
            return cls(heads)
        return None

    def embed(self, features: torch.Tensor, patches: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        """(..., masks, feature_size). The larger a region is, the more it takes from the whole photo's `features`."""
        scorer, mean = self.heads.items, self.heads.feature_mean
        pooled = pool(patches, torch.cat([masks, torch.ones_like(masks[:1])])) - mean
        whole = normalize(features.float(), dim=-1).unsqueeze(-2) - mean
        own = scorer.region_weight * pooled[..., :-1, :] + scorer.context_weight * pooled[..., -1:, :]
        return normalize(mean + (own + scorer.photo_weight * whole).lerp(whole, masks.mean((1, 2))[:, None]), dim=-1)

    def score(self, embeds: torch.Tensor, regions: slice = slice(None)) -> HeadOutput:
        """The heads' output, of which the rows `regions` are for parts of a photo."""
        out, spec = self.heads(embeds), self.heads.spec
        if spec.num_categories < len(spec.dishes):
            out.dish_logits[regions, : spec.num_categories] += self.heads.items.menu_bias
        return out

    @torch.no_grad()
    def score_box(self, features: torch.Tensor, meal: Meal, box: Box) -> HeadOutput:
        """An item's own box gives that item, without what else lies in its corners."""
        assert meal.patches is not None
        place = next((place for place in (*meal.items, Place(WHOLE_PHOTO)) if place.box == box), None)
        if place is None:
            return self.score(self.embed(features, meal.patches, box_mask(box, len(meal.patches))[None]))
        if place.part is None:
            return self.heads(features[None])
        dishes = place.part.dishes[None]
        out = self.heads(place.part.embeds[None])
        return replace(out, dish_logits=dishes, logits=dishes[:, : self.heads.spec.num_categories])

    @torch.no_grad()
    def read(self, features: torch.Tensor, patches: torch.Tensor, windows: Windows | None = None) -> Meal:
        if not self.heads.spec.num_categories:
            return Meal(coarsened(patches))
        windows = windows or self.windows(features, patches)
        return Meal(coarsened(patches), self.items(windows, self.groups(windows)))

    @torch.no_grad()
    def windows(self, features: torch.Tensor, patches: torch.Tensor) -> Windows:
        similarity = patch_similarity(patches)
        masks = fit_windows(similarity, float(self.heads.items.compactness))
        out = self.score(torch.cat([self.embed(features, patches, masks), features[None].float()]), slice(-1))
        border = torch.ones_like(masks[:1])
        border[:, 1:-1, 1:-1] = 0
        to_border, (dishes, ingredients) = (
            _shares(masks) @ (similarity @ _shares(border)[0]),
            self.heads.crf_inputs(out),
        )
        dishes = out.embeds[:, :0] if dishes is None else dishes.log_softmax(1)
        assert out.food_logit is not None
        return Windows(
            masks, similarity, out.embeds, dishes, ingredients, torch.stack([out.food_logit[:-1], to_border], 1)
        )

    def groups(self, windows: Windows) -> Groups:
        scorer, foreground = self.heads.items, self.heads.items.foreground_logits(windows.features)
        food = (foreground >= scorer.foreground_threshold.minimum(foreground.max())).nonzero()[:, 0]
        masks, weights = windows.masks[food].flatten(1), foreground[food].sigmoid().clamp(min=1e-4)
        roots = self._by_family(windows.dishes[food]).sqrt()
        touching = _widened(windows.masks[food]).flatten(1) @ masks.T > 0
        members = _connected(touching & (roots @ roots.T >= scorer.agreement))
        members = members[(members @ (weights * masks.sum(1))).argsort(descending=True, stable=True)]

        means = normalize(members * weights * masks.sum(1), p=1)
        dishes, ingredients = (means @ windows.dishes[food]).log_softmax(1), means @ windows.ingredients[food]
        scores, families = self._by_family(dishes).max(1)
        solid, weighted = ((one @ masks).view(-1, *windows.masks.shape[1:]) for one in (members, members * weights))
        embeds, whole, mean = normalize(means @ windows.embeds[food]), windows.embeds[-1], self.heads.feature_mean
        features = {
            "meal": whole @ scorer.meal_direction,
            "certainty": self._by_family(windows.dishes[-1:]).max().logit(1e-3),
            "score": scores.log(),
            "area": solid.mean((1, 2)).log(),
            "foreground": weighted.sum((1, 2)) / solid.sum((1, 2)),
            "likeness": torch.cosine_similarity(embeds - mean, whole - mean),
            "contrast": ((_shares(weighted) @ windows.similarity) * _shares(weighted)).sum(1).clamp(min=0).sqrt(),
            "contact": _shares(_widened(solid) - solid) @ weighted.sum(0).flatten(),
        }
        table = torch.stack([features[name].expand(len(scores)) for name in ITEM_FEATURES], 1)
        return Groups(weighted, embeds, dishes, ingredients, families.tolist(), scores, table)

    def items(self, windows: Windows, groups: Groups) -> list[Place]:
        """The whole photo's dish leads, unless it is only a guess at a plate of several other foods."""
        scorer, whole = self.heads.items, windows.dishes[-1:]
        presence = (scorer.item_logits(groups.features).sigmoid() * (groups.scores >= scorer.lowest_score)).tolist()
        # Each family's largest group. The very largest is some food in any case.
        distinct = {groups.families[at]: at for at in reversed(range(len(presence))) if presence[at] > 0.5 or at == 0}
        if len(distinct) < 2:
            return [Place(mask_box(groups.masks.sum(0)))]
        own = distinct.pop(int(self._by_family(whole).argmax()), None)
        others = sorted(at for at in distinct.values() if presence[at] > 0.5)[: MOST_ITEMS - 1]
        parts = self._parts(groups, others, presence)
        places = [Place(mask_box(groups.masks[at]), part) for at, part in zip(others, parts, strict=True)]
        if own is None and len(others) > 1 and not describe_dishes(self.heads, whole, 1)["confident"]:
            return places
        rest = groups.masks[[at for at in range(len(presence)) if at not in others]].sum(0)
        if own is not None and groups.masks[own].sum() > rest.sum() / 2:
            rest = groups.masks[own]
        return [Place(mask_box(rest if rest.sum() > 1 else groups.masks.sum(0))), *places]

    def _parts(self, groups: Groups, rows: list[int], presence: list[float]) -> Iterator[Part]:
        """Only the CRF's dish links are used. Its couplings would cost more time than they add."""
        linked = self.heads.crf.through_dish_links(groups.dishes[rows], groups.ingredients[rows]).ingredients
        for at, refined in zip(rows, linked, strict=True):
            named = describe_dishes(self.heads, groups.dishes[at, None], 1)
            dish = named["off_menu"] or named["categories"][0]
            ingredients = presence[at] * torch.stack([groups.ingredients[at].sigmoid(), refined])
            yield Part(dish["label"], dish["score"], groups.embeds[at].clone(), groups.dishes[at].clone(), ingredients)

    def _by_family(self, logits: torch.Tensor) -> torch.Tensor:
        """(batch, dishes) probabilities, with each kind's moved to its family."""
        return torch.zeros_like(logits).index_add(1, self._family_at.to(logits.device), logits.softmax(1))

    @cached_property
    def _family_at(self) -> torch.Tensor:
        spec = self.heads.spec
        return positions(
            spec.dish_index.get(spec.voting_families.get(dish, dish), at) for at, dish in enumerate(spec.dishes)
        )


def _shares(masks: torch.Tensor) -> torch.Tensor:
    """(masks, patches), each row adding up to 1."""
    return normalize(masks.flatten(1), p=1)


def _widened(masks: torch.Tensor) -> torch.Tensor:
    return max_pool2d(masks, 3, 1, 1)


def _connected(linked: torch.Tensor) -> torch.Tensor:
    """From a symmetric (nodes, nodes) matrix to (components, nodes), which is 1 for a member."""
    reach = (linked | torch.eye(len(linked), dtype=torch.bool, device=linked.device)).float()
    for _ in range(len(linked).bit_length()):
        reach = (reach @ reach).clamp(max=1)
    return reach[reach.argmax(1).unique()]
