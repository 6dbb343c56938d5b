"""The heads that a run starts with: a trained model's, or new ones that know only the labels' names."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..cookbook.recipe import Recipe
from ..cookbook.starter import starter_dishes
from ..data.examples import Examples, dense
from ..errors import DishLensError
from ..ingredients import Vocabulary
from ..model.heads import Heads
from ..model.losses import UNKNOWN
from ..model.spec import HeadSpec
from ..runtime.backbone import Backbone
from ..runtime.checkpoint import Checkpoint
from ..runtime.text import TextEncoder, TextSource
from ..runtime.tower import Runtime
from .labels import Labels, choose_labels
from .name_shift import sharpening
from .names import Names
from .settings import Settings
from .targets import Split

log = logging.getLogger(__name__)

_SHAPE = ("architecture", "plain", "width", "ingredient_width")
RECIPE_WEIGHT = 3  # In a dish's usual ingredients, its written recipe counts as this many photos.


@dataclass
class Origin:
    """What a run builds on. `heads` are trained ones to continue from, if any."""

    backbone: Backbone
    feature_size: int
    text: TextSource | None
    names: Names | None
    heads: Heads | None = None
    starter: Mapping[str, Recipe] = field(default_factory=starter_dishes)
    folder: Path | None = None  # Of the model that the user named.

    @classmethod
    def of(cls, settings: Settings, runtime: Runtime) -> "Origin":
        if settings.backbone is None:
            base = Checkpoint.load(settings.model)
            differs = any(getattr(settings, name) not in (None, getattr(base.spec, name)) for name in _SHAPE)
            fresh = differs or settings.task or settings.ixml or base.spec.latent_size
            if fresh and not settings.from_backbone:
                log.info("These heads differ from the starting model's, so only its backbone is kept.")
            text = None if settings.plain else base.text
            names = Names.held_by(base.heads, TextEncoder(text, runtime)) if text else None
            heads = None if fresh or settings.from_backbone else base.heads
            return cls(
                base.backbone,
                base.spec.feature_size,
                text,
                names,
                heads,
                folder=base.folder if settings.model else None,
            )
        return cls.bare(Backbone.pretrained(settings.backbone), runtime, plain=bool(settings.plain))

    @classmethod
    def bare(cls, backbone: Backbone, runtime: Runtime, plain: bool = False) -> "Origin":
        side = backbone.pixels.image_size
        size = backbone.tower(runtime)(np.zeros((1, side, side, 3), np.uint8)).shape[1]
        text = None if plain else backbone.text_source()
        return cls(backbone, size, text, Names(TextEncoder(text, runtime)) if text else None)


def plan(
    origin: Origin, settings: Settings, splits: Sequence[Examples], cookbook: Iterable[Recipe]
) -> tuple[HeadSpec, Labels]:
    """The new model's labels and shape, or an error if the data cannot train that shape."""
    old = origin.heads.spec if origin.heads else HeadSpec(origin.feature_size)
    shape = {name: getattr(settings, name) for name in (*_SHAPE, "dropout") if getattr(settings, name) is not None}
    spec = replace(old, **shape, latent_size=settings.ixml, instruction_size=0)
    has_dishes = len(set(filter(None, splits[0].column("category")))) > (not settings.keep_dishes)
    has_ingredients = any(splits[0].ingredients) or any(splits[0].unlisted)
    task = settings.task or {"thesis": "ingredients", "single": "category" if has_dishes else "ingredients"}.get(
        spec.architecture
    )
    stacked = spec.architecture in ("a1", "a2")
    if (task == "ingredients" or stacked or settings.ixml) and not has_ingredients:
        raise DishLensError(
            "this architecture needs ingredients, and the data has none. See --column ingredients=NAME."
        )
    if (task == "category" or stacked) and not has_dishes:
        raise DishLensError("this architecture needs at least two dishes. See --column category=NAME.")
    if (stacked and task) or (task == "category" and (settings.ixml or settings.instructions)):
        raise DishLensError(f"a model for the task {task} alone cannot have the architecture that was asked for")
    if settings.keep_dishes and origin.names is None:
        raise DishLensError("--keep-dishes needs a model whose labels start from their names, such as the built-in one")

    named = origin.names is not None
    known = old.dishes if origin.heads and named else list(origin.starter) if named else []
    labels = choose_labels(
        splits,
        known_dishes=known,
        known_ingredients=old.ingredients if origin.heads else Vocabulary.default().names if named else [],
        starter=origin.starter,
        cookbook=cookbook,
        keep_dishes=settings.keep_dishes or not has_dishes,
        plain=spec.plain,
        task=task or (None if has_dishes or named else "ingredients"),
    )
    if origin.heads and (settings.keep_dishes or not has_dishes):  # Dishes that the old model hid stay hidden.
        hidden = set(old.dishes[old.num_categories :]) - set(splits[0].column("category"))
        dishes = sorted(labels.dishes, key=lambda dish: dish.label in hidden)
        labels = replace(labels, dishes=dishes, num_categories=sum(dish.label not in hidden for dish in dishes))
    if not labels.dishes and not labels.ingredients:
        raise DishLensError("this backbone has no text tower, so it needs dishes or ingredients to learn from")
    scenes, food = origin.names.of_scenes() if origin.names else (torch.empty(0, 0), 0)
    spec = replace(
        spec,
        dishes=[dish.label for dish in labels.dishes],
        num_categories=labels.num_categories,
        ingredients=labels.ingredients,
        merged=labels.merged,
        staples=labels.staples,
        text_size=scenes.shape[1],
        food_scenes=food,
        other_scenes=len(scenes) - food,
    )
    return spec, labels


@torch.no_grad()
def first_heads(origin: Origin, labels: Labels, train: Split, keep_dishes: bool) -> Heads:
    spec, heads = train.spec, Heads(train.spec)
    position = {name: at for at, name in enumerate(spec.ingredients)}
    written = [[position[n] for n in labels.recipes.get(label, ()) if n in position] for label in spec.dishes]
    if heads.ingredient_out is not None and not spec.latent_size:
        lists = [own for own in train.ingredients if own is not None] or [own for own in written if own]
        counts = torch.tensor([at for own in lists for at in own], dtype=torch.int64).bincount(minlength=len(position))
        heads.ingredient_out.bias[:] = ((counts + 0.5) / (len(lists) + 1)).logit()
    if origin.heads:
        _transplant(origin.heads, heads, labels)
        if labels.own_recipes and not train.with_ingredients:  # The user's recipes say more than the network can.
            heads.blend[:2] = torch.tensor([0.5, 0.4])
    else:
        _begin(heads, origin, train)
    if origin.names:
        heads.scenes[:] = origin.names.of_scenes()[0]
        if spec.ingredients:
            heads.ingredient_names[:] = origin.names.of_ingredients(spec.ingredients)
        if heads.dishes is not None:
            heads.dishes.names[:] = origin.names.of_dishes(labels.dishes)
            new = ~heads.dishes.shift.any(1)
            heads.dishes.shift[new] = sharpening(heads.dishes.names)[new]
    if heads.dishes is not None and heads.category_out is not None:
        trained = train.dish[train.dish != UNKNOWN].bincount(minlength=len(spec.dishes)) > 0
        forgotten = trained if keep_dishes or not trained.any() else torch.ones_like(trained)
        _forget(heads, forgotten)
        heads.dishes.group[trained] = heads.dishes.group.max() + 1
        _usual_ingredients(heads, train, written, labels)
    return heads


def _begin(heads: Heads, origin: Origin, train: Split) -> None:
    if not heads.spec.plain:
        embeds = heads.standardise(train.features[:: len(train) // 5000 + 1])[0]
        heads.centre[:] = embeds.mean(0)
        heads.spread.fill_((embeds - heads.centre).std().clamp(min=1e-4))
        heads.thresholds.fill_(0.35)
        heads.crf.strength.fill_(0.05)
        if not train.with_ingredients:  # The network learns nothing of ingredients, so the dish must say.
            heads.blend[:2] = torch.tensor([0.7, 0.25])
    if origin.backbone.prefix == "features.":
        pretrained = origin.backbone.tensors("pre_logits.")
        for stack, depth in (
            (heads.shared, 0),
            (heads.category, len(heads.shared)),
            (heads.ingredient, len(heads.shared)),
        ):
            for number, layer in enumerate((m for m in stack.modules() if isinstance(m, nn.Linear)), depth + 1):
                if (weight := pretrained[f"fc{number}.weight"].flatten(1)).shape == layer.weight.shape:
                    layer.weight[:], layer.bias[:] = weight, pretrained[f"fc{number}.bias"]


def _transplant(old: Heads, new: Heads, labels: Labels) -> None:
    """Copy every tensor. Along an axis of labels, each label takes its own part, and a new label keeps its start."""

    def pairs(before: Sequence[str], after: Sequence[str | None]) -> tuple[list[int], list[int]]:
        position = {name: at for at, name in enumerate(before)}
        kept = [at for at, name in enumerate(after) if name in position]
        return [position[str(after[at])] for at in kept], kept

    dish = pairs(old.spec.dishes, [dish.known_as for dish in labels.dishes])
    fine = pairs(old.spec.ingredients, new.spec.ingredients)
    merged = pairs(old.spec.recipe_ingredients, new.spec.recipe_ingredients)
    axes = {
        "dishes.usual": (dish, fine),
        "dishes.": (dish,),
        "category_out.": (dish, fine) if new.spec.architecture == "a1" else (dish,),
        "ingredient_out.": (fine, dish) if new.spec.architecture == "a2" else (fine,),
        "ingredient_names": (fine,),
        "crf.": (merged, merged),
    }
    before = old.state_dict()
    for name, tensor in new.state_dict().items():
        own = next((axis for prefix, axis in axes.items() if name.startswith(prefix)), ())[: tensor.ndim]
        if name not in before or before[name].shape[len(own) :] != tensor.shape[len(own) :]:
            continue
        source, target = (np.ix_(*(axis[side] for axis in own)) for side in (0, 1))
        tensor[target] = before[name][source]


def _forget(heads: Heads, rows: torch.Tensor) -> None:
    """Leave these dishes with only their names."""
    assert heads.dishes is not None and heads.category_out is not None
    for tensor in (heads.dishes.group, heads.dishes.linear, heads.dishes.bias, heads.dishes.prototypes):
        tensor[rows] = 0
    heads.dishes.name_weight[rows] = heads.dishes.radius[rows] = 1
    if heads.spec.architecture not in ("a1", "a2"):
        heads.category_out.weight[rows] = heads.category_out.bias[rows] = 0


def _usual_ingredients(heads: Heads, train: Split, written: list[list[int]], labels: Labels) -> None:
    """Average each dish's training lists with what was known: the user's recipe, the old model's row, the starter's."""
    assert heads.dishes is not None
    usual, width = heads.dishes.usual, len(heads.spec.ingredients)
    if not width:
        return
    for at, dish in enumerate(labels.dishes):
        if written[at] and (dish.label in labels.own_recipes or not usual[at].any()):
            usual[at], heads.dishes.unseen_list[at] = dense([written[at]], width)[0], 1
    weight = RECIPE_WEIGHT * usual.any(1).float()
    if any(train.examples.column("ingredient_labels")):  # Recipes use other words than the data's own labels.
        weight[train.dish[train.dish != UNKNOWN]] = 0
        weight[heads.spec.num_categories :] = 0
    totals = usual * weight[:, None]
    for dish_at, own in zip(train.dish.tolist(), train.ingredients, strict=True):
        if dish_at != UNKNOWN and own is not None:
            totals[dish_at, own] += 1
            weight[dish_at] += 1
            heads.dishes.unseen_list[dish_at] = 0
    usual[:] = totals / weight.clamp(min=1)[:, None]
