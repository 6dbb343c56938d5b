"""All that stands on the backbone's vector. It needs only torch, so that answering never imports transformers."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import normalize

from .crf import IngredientCRF
from .dishes import NAME_SCALE, Dishes
from .picturing import Picturing
from .spec import HeadSpec

LIST_TRUST = 0.6  # What the ingredients' names count for in a recipe's match, beside their part in the logits.
COMMON = 0.1  # The share of recipes from which an ingredient needs the whole threshold.


@dataclass
class HeadOutput:
    """`dish_logits` covers every known dish and `logits` the categories. `raw_*` are what training supervises.

    A recipe's text match is `title_query` times its embedded title, plus `ingredient_query` over its ingredients.
    """

    embeds: torch.Tensor
    inputs: torch.Tensor
    private: torch.Tensor
    logits: torch.Tensor | None = None
    dish_logits: torch.Tensor | None = None
    raw_dish_logits: torch.Tensor | None = None
    ingredient_logits: torch.Tensor | None = None
    raw_ingredient_logits: torch.Tensor | None = None
    latent: torch.Tensor | None = None
    instruction_embeds: torch.Tensor | None = None
    food_logit: torch.Tensor | None = None
    title_query: torch.Tensor | None = None
    ingredient_query: torch.Tensor | None = None


def _stack(size: int, widths: list[int], spec: HeadSpec) -> nn.Sequential:
    activation = nn.ReLU if spec.plain else nn.GELU
    shapes = pairwise([size, *widths])
    return nn.Sequential(*(nn.Sequential(nn.Linear(a, b), activation(), nn.Dropout(spec.dropout)) for a, b in shapes))


def _silent(size: int, outputs: int) -> nn.Linear:
    """A correction that starts at nothing."""
    layer = nn.Linear(size, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Heads(nn.Module):
    """The topologies of both papers, and the parts that let labels start from their names."""

    centre: torch.Tensor
    spread: torch.Tensor
    ingredient_names: torch.Tensor
    scenes: torch.Tensor
    usual_photo: torch.Tensor
    food_bias: torch.Tensor
    blend: torch.Tensor
    thresholds: torch.Tensor
    leniency: torch.Tensor
    fusion: torch.Tensor
    encoder: torch.Tensor
    decoder: torch.Tensor

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        self.spec = spec
        dishes, ingredients = len(spec.dishes), len(spec.ingredients)
        shared, category, ingredient = spec.layers
        trunk = [spec.feature_size, *shared][-1]
        private = [trunk, *ingredient][-1]
        self.noise = nn.Dropout(0 if spec.plain else spec.dropout)
        self.shared = _stack(spec.feature_size, shared, spec)
        self.category = _stack(trunk, category if dishes else [], spec)
        self.ingredient = _stack(trunk, ingredient if ingredients else [], spec)
        # In Arch-A one output is computed from the other's scores, and so cannot start at nothing.
        output = nn.Linear if spec.architecture in ("a1", "a2") else _silent
        category_input = ingredients if spec.architecture == "a1" else [trunk, *category][-1]
        ingredient_input = dishes if spec.architecture == "a2" else private
        self.category_out = output(category_input, dishes) if dishes else None
        self.ingredient_out = output(ingredient_input, spec.latent_size or ingredients) if ingredients else None
        self.instruction_out = nn.Linear(private, spec.instruction_size) if spec.instruction_size else None
        self.dishes = Dishes(spec) if dishes and not spec.plain else None
        sizes = (spec.feature_size, spec.text_size, spec.recipe_words)
        self.picturing = Picturing(*sizes) if spec.recipe_words else None
        self.crf = IngredientCRF(len(spec.recipe_ingredients))
        self.register_buffer("centre", torch.zeros(spec.feature_size))
        self.register_buffer("spread", torch.tensor(1.0 if spec.plain else spec.feature_size**-0.5))
        self.register_buffer("ingredient_names", torch.zeros(ingredients, spec.text_size))
        self.register_buffer("scenes", torch.zeros(spec.food_scenes + spec.other_scenes, spec.text_size))
        self.register_buffer("usual_photo", torch.zeros(spec.text_size))  # The mean over many recipes' photos, or 0.
        self.register_buffer("food_bias", torch.zeros(()))
        # The share given to the dish's usual ingredients (fixed, and more when sure of a dish that the network never
        # saw with its ingredients), then a scale and a shift that calibrate the result.
        self.register_buffer("blend", torch.tensor([0.25, 0.25, 1.0, 0.0]))
        self.register_buffer("thresholds", torch.tensor([0.5, 0.5]))  # Before the CRF, and after it.
        self.register_buffer("leniency", torch.zeros(()))  # See `bars`.
        # The search's weights for equation 7, the dish's name and the photos, then the score that shows as one half.
        self.register_buffer("fusion", torch.tensor([0.2, 3.0, 10.0, 10.0]))
        self.register_buffer("encoder", torch.zeros(ingredients, spec.latent_size))  # iXML's label autoencoder.
        self.register_buffer("decoder", torch.zeros(spec.latent_size, ingredients))

    def standardise(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The backbone's vector at unit length, and what the layers read."""
        features = features.to(self.centre.dtype)
        embeds = normalize(features, dim=1)
        return embeds, ((features if self.spec.plain else embeds) - self.centre) / self.spread

    def forward(self, features: torch.Tensor, *, raw: bool = False) -> HeadOutput:
        """With `raw`, stop at what training needs."""
        embeds, inputs = self.standardise(features)
        trunk = self.shared(self.noise(inputs))
        out = HeadOutput(embeds, inputs, private=self.ingredient(trunk))
        with torch.autocast(embeds.device.type, enabled=False):  # Half precision is too coarse for scaled cosines.
            named = None if self.dishes is None else self.dishes.named(embeds)
        by_name = 0.4 * (inputs @ self.ingredient_names.T).float() if self.spec.text_size else None
        if self.spec.architecture == "a1":
            scores = self._ingredients(out, out.private, by_name)
            self._category(out, scores.sigmoid(), named)
        else:
            if self.category_out is not None:
                scores = self._category(out, self.category(trunk), named)
            if self.ingredient_out is not None:
                self._ingredients(out, scores.softmax(1) if self.spec.architecture == "a2" else out.private, by_name)
        if self.instruction_out is not None:
            out.instruction_embeds = self.instruction_out(out.private)
        if by_name is not None:
            out.title_query, out.ingredient_query = NAME_SCALE * embeds, embeds[:, :0]
            if self.spec.ingredients:
                out.ingredient_query = LIST_TRUST * self.merge(by_name)
        if not raw:
            self._finish(out, named)
        return out

    def _category(self, out: HeadOutput, hidden: torch.Tensor, named: torch.Tensor | None) -> torch.Tensor:
        assert self.category_out is not None
        logits: torch.Tensor = self.category_out(hidden).float()
        if self.dishes is not None and named is not None:
            logits = self.dishes.learned(named, out.inputs, logits)
        out.raw_dish_logits = logits
        return logits

    def _ingredients(self, out: HeadOutput, hidden: torch.Tensor, by_name: torch.Tensor | None) -> torch.Tensor:
        assert self.ingredient_out is not None
        logits: torch.Tensor = self.ingredient_out(hidden).float()
        if self.spec.latent_size:
            out.latent = logits
            logits = (logits.relu() @ self.decoder).float().logit(1e-4)
        elif by_name is not None:
            logits = logits + by_name
        out.raw_ingredient_logits = logits
        return logits

    def _finish(self, out: HeadOutput, named: torch.Tensor | None) -> None:
        out.dish_logits = out.raw_dish_logits
        if self.dishes is not None and named is not None and out.raw_dish_logits is not None:
            out.dish_logits = self.dishes.combine(named, out.raw_dish_logits, out.inputs)
        if out.dish_logits is not None and self.spec.num_categories:
            out.logits = out.dish_logits[:, : self.spec.num_categories]
        if (logits := out.raw_ingredient_logits) is not None:
            if self.dishes is not None and out.dish_logits is not None:
                usual, covered, sure = self.dishes.usual_ingredients(out.dish_logits)
                share = (self.blend[0] + self.blend[1] * sure**4) * covered
                logits = logits.sigmoid().lerp(usual, share).logit(1e-6)
            out.ingredient_logits = self.blend[2] * logits + self.blend[3]
        if self.spec.other_scenes:
            scenes = NAME_SCALE * out.embeds @ self.scenes.T
            food, other = scenes.split([self.spec.food_scenes, self.spec.other_scenes], dim=1)
            if self.dishes is not None:
                food = torch.cat([food, NAME_SCALE * out.embeds @ self.dishes.names.T], 1)
            out.food_logit = food.logsumexp(1) - other.logsumexp(1) + self.food_bias

    def bars(self, fine: bool = False) -> torch.Tensor:
        """The probability that each recipe-level or `fine` label needs, before the CRF and after it.

        A rare ingredient says more about a dish than salt does, and so is named on less evidence.
        """
        bars = self.thresholds[:, None] * (self.crf.base_rates / COMMON).clamp(0.01, 1) ** self.leniency
        return bars[:, self._merged_at.to(bars.device)] if fine else bars

    def merge(self, values: torch.Tensor) -> torch.Tensor:
        """Fine labels into recipe-level ones, by maximum."""
        target = self._merged_at.to(values.device).expand_as(values)
        merged = values.new_zeros(len(values), len(self.spec.recipe_ingredients))
        return merged.scatter_reduce(1, target, values, "amax", include_self=False)

    @cached_property
    def _merged_at(self) -> torch.Tensor:
        position = {name: at for at, name in enumerate(self.spec.recipe_ingredients)}
        with torch.inference_mode(False):
            return torch.tensor([position[self.spec.merged.get(name, name)] for name in self.spec.ingredients])
