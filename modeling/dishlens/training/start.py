"""The heads that a run starts with: a trained model's, or new ones that know only the labels' names."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import normalize

from ..cookbook.recipe import Recipe
from ..data.examples import Examples
from ..errors import DishLensError
from ..foods import Food, food_list
from ..ingredients import Vocabulary
from ..model.heads import Heads, NamedHeads, build_heads
from ..model.spec import HeadSpec
from ..model.transplant import transplant
from ..runtime.backbone import Backbone
from ..runtime.checkpoint import Checkpoint
from ..runtime.feature_cache import cached_features
from ..runtime.text import TextEncoder, TextSource
from ..runtime.tower import Runtime
from .labels import Labels, choose_labels
from .names import Names
from .settings import Settings
from .targets import Split, evenly

log = logging.getLogger(__name__)

ENOUGH_FOR_A_MEAN_PHOTO = 2000  # Recipes. With fewer, the mean is one cuisine's, and would count against that cuisine.
_SHAPE = ("architecture", "plain", "width", "ingredient_width")


@dataclass
class Origin:
    """What a run builds on. `heads` are trained ones to continue from, if any."""

    backbone: Backbone
    feature_size: int
    text: TextSource | None
    names: Names | None
    heads: Heads | None = None
    foods: Mapping[str, Food] = field(default_factory=food_list)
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
            names = None
            if text and isinstance(base.heads, NamedHeads):
                names = Names.held_by(base.heads, TextEncoder(text, runtime))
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

    def features(self, split: Examples, runtime: Runtime, part: slice = slice(None)) -> torch.Tensor:
        """The frozen backbone's vectors."""
        return split.features(self.backbone.tower(runtime), self.backbone.pixels, self.feature_size, part)

    def blank_photo(self, runtime: Runtime) -> torch.Tensor:
        """The mean direction of a black, a grey and a white picture."""
        side, shades = self.backbone.pixels.image_size, np.array([0, 128, 255], np.uint8)
        pictures, keys = np.tile(shades[:, None, None, None], (side, side, 3)), [f"blank-{one}" for one in shades]
        tower = self.backbone.tower(runtime)
        features = cached_features(tower, keys, lambda at: pictures[at], self.feature_size, "blank pictures")
        return normalize(features.float().mean(0), dim=0)

    def known_dishes(self) -> dict[str, Food]:
        """The starting model's dishes, or else the food list's. None for a model without names."""
        if self.names is None or not isinstance(self.heads, NamedHeads):
            return dict(self.foods) if self.names else {}
        spec, commonness = self.heads.spec, self.heads.dishes.commonness.int().tolist()
        return {
            label: replace(
                self.foods.get(label) or Food(label),
                other_names=tuple(spec.other_names.get(label, self.foods.get(label, Food(label)).other_names)),
                family=spec.families.get(label),
                commonness=common,
                ingredient=spec.single_ingredient.get(label),
            )
            for label, common in zip(spec.dishes, commonness, strict=True)
        }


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

    named, known, keeps = origin.names is not None, origin.known_dishes(), settings.keep_dishes or not has_dishes
    kept = (old.categories if origin.heads else list(known)) if keeps else []
    is_menu = old.num_categories < len(old.dishes)
    labels = choose_labels(
        splits,
        known_dishes=known,
        kept_dishes=kept,
        exact_only={label for label in kept if is_menu or label not in origin.foods},  # A user named these.
        known_ingredients=old.ingredients if origin.heads else Vocabulary.default().names if named else [],
        cookbook=cookbook,
        plain=spec.plain,
        task=task or (None if has_dishes or named else "ingredients"),
    )
    still_taught = set(old.taught if keeps else ())
    taught = [f.name for f in labels.dishes if f.name in labels.own or labels.known_as.get(f.name) in still_taught]
    if not labels.dishes and not labels.ingredients:
        raise DishLensError("this backbone has no text tower, so it needs dishes or ingredients to learn from")
    ingredients = set(labels.ingredients)
    scenes, food_scenes = origin.names.of_scenes() if origin.names else (torch.empty(0, 0), 0)
    spec = replace(
        spec,
        dishes=[food.name for food in labels.dishes],
        num_categories=labels.num_categories,
        taught=taught,
        families={food.name: food.family for food in labels.dishes if food.family},
        other_names={food.name: list(food.other_names) for food in labels.dishes if food.other_names},
        single_ingredient={f.name: f.ingredient for f in labels.dishes if f.ingredient and f.ingredient in ingredients},
        ingredients=labels.ingredients,
        merged=labels.merged,
        staples=labels.staples,
        text_size=scenes.shape[1],
        food_scenes=food_scenes,
        other_scenes=len(scenes) - food_scenes,
    )
    return spec, labels


@torch.no_grad()
def first_heads(origin: Origin, labels: Labels, train: Split, keep_dishes: bool) -> Heads:
    spec, heads = train.spec, build_heads(train.spec)
    if (output := heads.network.ingredient_out) is not None and not spec.latent_size:
        position = {name: at for at, name in enumerate(spec.ingredients)}
        written = [[position[name] for name in names if name in position] for names in labels.recipes.values()]
        lists = [own for own in train.ingredients if own is not None] or [own for own in written if own]
        counts = torch.tensor([at for own in lists for at in own], dtype=torch.int64).bincount(minlength=len(position))
        output.bias[:] = ((counts + 0.5) / (len(lists) + 1)).logit()
    if origin.heads:
        transplant(origin.heads, heads, labels.known_as, keep_photos=keep_dishes or not labels.own)
    elif origin.backbone.prefix == "features.":
        _copy_vgg_dense_layers(heads, origin.backbone)
    if isinstance(heads, NamedHeads):
        _start_from_names(heads, origin, labels, train)
    return heads


def fit_standardisation(heads: NamedHeads, features: torch.Tensor) -> None:
    embeds = heads.standardise(features[evenly(len(features), 5000)])[0]
    heads.feature_mean[:] = embeds.mean(0)
    heads.feature_std.fill_((embeds - heads.feature_mean).std().clamp(min=1e-4))


def _start_from_names(heads: NamedHeads, origin: Origin, labels: Labels, train: Split) -> None:
    if not origin.heads:
        fit_standardisation(heads, train.features)
        if heads.spec.text_size and len(train.recipes) >= ENOUGH_FOR_A_MEAN_PHOTO:
            heads.dishes.mean_photo[:] = heads.feature_mean
        if not train.with_ingredients:  # The network learns nothing of ingredients, so the dish must say.
            heads.crf.recipe_link_logit.copy_(heads.crf.stated_link_logit)
    heads.dishes.commonness[:] = torch.tensor([food.commonness for food in labels.dishes])
    if origin.names:
        heads.scenes[:] = origin.names.of_scenes()[0]
        heads.items.meal_direction[:] = origin.names.of_meals()
        if heads.spec.ingredients:
            heads.ingredient_names[:] = origin.names.of_ingredients(heads.spec.ingredients)
        if labels.dishes:
            heads.dishes.names[:] = origin.names.of_dishes(labels.dishes, labels.known_as)
            heads.dishes.mean_name[:] = heads.dishes.names.mean(0)


def _copy_vgg_dense_layers(heads: Heads, backbone: Backbone) -> None:
    pretrained, network = backbone.tensors("pre_logits."), heads.network
    depth = len(network.shared)
    for stack, first in ((network.shared, 1), (network.category, depth + 1), (network.ingredient, depth + 1)):
        for number, layer in enumerate((m for m in stack.modules() if isinstance(m, nn.Linear)), first):
            if (weight := pretrained[f"fc{number}.weight"].flatten(1)).shape == layer.weight.shape:
                layer.weight[:], layer.bias[:] = weight, pretrained[f"fc{number}.bias"]
