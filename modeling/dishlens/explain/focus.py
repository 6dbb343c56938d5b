"""The score that a map explains: a label's, in the part of the photo where it is found."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch

from ..errors import DishLensError
from ..model.families import candidates
from ..model.heads import HeadOutput, Heads
from ..model.meal import Meal, MealReader
from ..model.regions import WHOLE_PHOTO, Box, box_mask

NEARLY_AS_GOOD = 1.0  # Windows within this many logits of the best are explained with it.


class Target(NamedTuple):
    kind: str  # "dish" or "ingredient".
    label: str


class Scene(NamedTuple):
    """The photo with nothing hidden."""

    features: torch.Tensor  # (feature_size)
    meal: Meal
    windows: torch.Tensor | None = None  # (windows, side, side)

    @classmethod
    def of(cls, reader: MealReader | None, features: torch.Tensor, patches: torch.Tensor | None = None) -> Self:
        if reader is None or patches is None:
            return cls(features, Meal())
        windows = reader.windows(features, patches)
        return cls(features, reader.read(features, patches, windows), windows.masks)


@dataclass(frozen=True)
class Focus:
    """`mask` is None for the whole photo. `inferred` is None unless an ingredient was looked for in the windows."""

    heads: Heads
    reader: MealReader | None
    target: Target
    mask: torch.Tensor | None = None
    inferred: bool | None = None

    @classmethod
    @torch.no_grad()
    def of(cls, heads: Heads, reader: MealReader | None, scene: Scene, target: Target | None, box: Box | None) -> Self:
        out = reader.score_box(scene.features, scene.meal, box) if reader and box else heads(scene.features[None])
        main = target or likeliest(heads, out, box)
        if reader is None or scene.windows is None or scene.meal.patches is None:
            return cls(heads, None, main)
        asked = box_mask(box or WHOLE_PHOTO, scene.windows.shape[1])
        inside = (scene.windows * asked).sum((1, 2)) >= scene.windows.sum((1, 2)) / 2
        masks = torch.cat([scene.windows[inside], asked[None]])
        embeds, everything = reader.embed(scene.features, scene.meal.patches, masks), asked if box else None
        if main.kind == "ingredient":
            logits, inferred = visibility(reader, embeds, main.label), False
            if logits.max() <= 0:
                return cls(heads, reader, main, everything, inferred=True)
        else:
            logits, inferred = dish_log_odds(heads, embeds, main.label), None
            is_the_only_dish = len(scene.meal.items) == 1 and (logits[-1] > 0 or main.label == _dish(heads, out))
            if box or is_the_only_dish or logits[-1] >= logits.max():
                return cls(heads, reader, main, everything)
        best = logits[:-1] >= logits.max() - NEARLY_AS_GOOD
        return cls(heads, reader, main, masks[:-1][best].sum(0) if best.any() else asked, inferred)

    @torch.no_grad()
    def log_odds(self, features: torch.Tensor, patches: torch.Tensor | None = None) -> torch.Tensor:
        """(samples)"""
        if self.reader and patches is not None and self.mask is not None:
            features = self.reader.embed(features, patches, self.mask[None])[:, 0]
            if self.inferred is False:
                return visibility(self.reader, features, self.target.label)
        if self.target.kind == "dish":
            return dish_log_odds(self.heads, features, self.target.label)
        return _column(self.heads, self.heads(features).ingredient_logits, self.target.label)


def dish_log_odds(heads: Heads, features: torch.Tensor, label: str) -> torch.Tensor:
    """Those of the dish and its kinds: among the categories if it is one, and else among all dishes."""
    out, spec = heads(features), heads.spec
    logits = out.logits if spec.dish_index[label] < spec.num_categories else out.dish_logits
    own = torch.tensor(spec.with_kinds(label)[: logits.shape[1]])
    return logits[:, own].logsumexp(1) - logits.masked_fill(own, -1e4).logsumexp(1)


def visibility(reader: MealReader, embeds: torch.Tensor, label: str) -> torch.Tensor:
    """Above 0 where a region looks like the ingredient itself. The network's score is about the dish as well."""
    heads = reader.heads
    return _column(heads, heads.ingredients_by_name(heads.standardise(embeds)[1]), label) - heads.items.visible_match


def _column(heads: Heads, values: torch.Tensor, label: str) -> torch.Tensor:
    if label in heads.spec.recipe_ingredients:
        return heads.merge(values)[:, heads.spec.ingredient_index[label]]
    return values[:, heads.spec.ingredients.index(label)]


def _dish(heads: Heads, out: HeadOutput) -> str:
    assert out.logits is not None
    return candidates(heads.spec, out.logits[0].softmax(0), 1, float(heads.kind_share))[0].label


def likeliest(heads: Heads, out: HeadOutput, box: Box | None) -> Target:
    spec = heads.spec
    if out.food_logit is not None and out.food_logit <= 0:
        what = "that part of the photo" if box else "this"
        raise DishLensError(f"{what} does not look like food. Name a dish or an ingredient to explain it anyway.")
    if out.logits is not None:
        return Target("dish", _dish(heads, out))
    assert out.ingredient_logits is not None
    staples = torch.tensor([name in spec.staples for name in spec.recipe_ingredients])
    best = int((heads.merge(out.ingredient_logits) - 1e4 * staples).argmax())
    return Target("ingredient", spec.recipe_ingredients[best])
