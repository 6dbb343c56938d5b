"""All that stands on the backbone's vector. It needs only torch, so that answering never imports transformers."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import nn
from torch.nn.functional import normalize

from .buffers import WithBuffers, positions
from .crf import UNCORRECTED, Corrections, DishIngredientCRF, Marginals
from .dishes import DishClassifier
from .item_scorer import ItemScorer
from .networks import NetworkOutput, build_network
from .ranker import RecipeQuery, RecipeRanker
from .spec import HeadSpec


@dataclass
class HeadOutput:
    """The scores before the CRF. A part that the model lacks is None."""

    embeds: torch.Tensor  # (batch, feature_size): the backbone's vector at unit length.
    inputs: torch.Tensor  # (batch, feature_size): the same, standardised.
    network: NetworkOutput  # What training supervises.
    name_logits: torch.Tensor | None = None  # (batch, dishes): from the match with their names alone.
    dish_logits: torch.Tensor | None = None  # (batch, dishes)
    logits: torch.Tensor | None = None  # (batch, categories): the first of those.
    ingredient_logits: torch.Tensor | None = None  # (batch, ingredients), calibrated.
    food_logit: torch.Tensor | None = None  # (batch)


class PaperHeads(WithBuffers):
    """A network of the papers as published, the CRF between its ingredients, and the ranker."""

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        self.spec = spec
        self._merged_at = positions(spec.ingredient_index[name] for name in spec.ingredients)
        self.network = build_network(spec)
        self.crf = DishIngredientCRF(0 if spec.plain else len(spec.dishes), len(spec.recipe_ingredients))
        self.ranker = RecipeRanker(spec)
        self.save_buffers(
            feature_mean=torch.zeros(spec.feature_size),
            feature_std=1.0,
            ingredient_scale=1.0,
            ingredient_bias=0.0,
            threshold=0.5,
            refined_threshold=0.5,
            threshold_exponent=0.0,
            common_rate=0.1,
            confidence_threshold=0.5,  # The probability from which a dish is named with confidence.
            kind_share=0.5,  # The share of its family's probability from which a kind is named in the family's place.
        )

    def standardise(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The backbone's vector at unit length, and what the network reads."""
        features = features.to(self.feature_mean.dtype)
        return normalize(features, dim=1), (features - self.feature_mean) / self.feature_std

    def run_network(self, features: torch.Tensor) -> HeadOutput:
        """As far as training needs."""
        embeds, inputs = self.standardise(features)
        return HeadOutput(embeds, inputs, self.network(inputs))

    def forward(self, features: torch.Tensor) -> HeadOutput:
        out = self.run_network(features)
        with torch.autocast(out.embeds.device.type, enabled=False):
            self._score_dishes(out)
        if out.dish_logits is not None and self.spec.num_categories:
            out.logits = out.dish_logits[:, : self.spec.num_categories]
        if out.network.ingredient_logits is not None:
            out.ingredient_logits = self.ingredient_scale * out.network.ingredient_logits + self.ingredient_bias
        return out

    def _score_dishes(self, out: HeadOutput) -> None:
        out.dish_logits = out.network.dish_logits

    def crf_inputs(self, out: HeadOutput) -> tuple[torch.Tensor | None, torch.Tensor]:
        """The unary terms. A photo that is probably one of the categories is taken to be one."""
        dishes, ingredients = out.dish_logits, out.ingredient_logits
        if dishes is not None and 0 < self.spec.num_categories < dishes.shape[1]:
            is_hidden = torch.arange(dishes.shape[1], device=dishes.device) >= self.spec.num_categories
            dishes = dishes.masked_fill(self.on_menu(dishes)[:, None] & is_hidden, -1e4)
        return dishes, out.embeds[:, :0] if ingredients is None else self.merge(ingredients)

    def on_menu(self, dish_logits: torch.Tensor) -> torch.Tensor:
        """(batch): whether the categories together are likelier than the dishes that the model only knows of."""
        return dish_logits.softmax(1)[:, : self.spec.num_categories].sum(1) >= 0.5

    def refine(self, out: HeadOutput, corrections: Corrections = UNCORRECTED) -> Marginals:
        dishes, ingredients = self.crf_inputs(out)
        return self.crf(dishes, ingredients, corrections)

    def recipe_query(self, out: HeadOutput, refined: Marginals, corrections: Corrections = UNCORRECTED) -> RecipeQuery:
        query = {"photo": out.embeds}
        if self.spec.ingredients:
            query["ingredient"] = (refined.ingredients / self.crf.base_rates.clamp(min=1e-3)).log1p()
        if corrections.ingredients is not None:
            query["known_ingredient"] = corrections.ingredients.expand_as(refined.ingredients)
        if refined.dishes is not None:
            query["dish"] = refined.dishes.exp()
        return query

    def label_thresholds(self, fine: bool = False) -> torch.Tensor:
        """(2, labels): the probability that each recipe-level or `fine` label needs, before the CRF and after it.

        A rare ingredient says more about a dish than salt does, and so is named on less evidence.
        """
        relative = (self.crf.base_rates / self.common_rate).clamp(0.01, 1) ** self.threshold_exponent
        thresholds = torch.stack([self.threshold, self.refined_threshold])[:, None] * relative
        return thresholds[:, self._merged_at.to(thresholds.device)] if fine else thresholds

    def merge(self, values: torch.Tensor) -> torch.Tensor:
        """Fine labels into recipe-level ones, by maximum."""
        target = self._merged_at.to(values.device).expand_as(values)
        merged = values.new_full((values.shape[0], len(self.spec.recipe_ingredients)), -torch.inf)
        return merged.scatter_reduce(1, target, values, "amax")


class NamedHeads(PaperHeads):
    """dishlens's own heads. Every label starts from its embedded name, and the network learns what that leaves out."""

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__(spec)
        self.input_dropout = nn.Dropout(spec.dropout)
        self.dishes = DishClassifier(spec)
        self.items = ItemScorer(spec.text_size)
        self.save_buffers(
            feature_std=spec.feature_size**-0.5,
            ingredient_names=torch.zeros(len(spec.ingredients), spec.text_size),
            ingredient_name_scale=0.4,
            scenes=torch.zeros(spec.food_scenes + spec.other_scenes, spec.text_size),
            scene_scale=90.0,
            blank_photo=torch.zeros(spec.text_size),  # The embedding of a picture of nothing.
            blank_similarity=0.9,  # The cosine to it from which a photo is blank. Photos of food stay under 0.8.
            food_bias=0.0,
            threshold=0.35,
            refined_threshold=0.35,
        )

    def standardise(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        embeds = normalize(features.to(self.feature_mean.dtype), dim=1)
        return embeds, (embeds - self.feature_mean) / self.feature_std

    def run_network(self, features: torch.Tensor) -> HeadOutput:
        embeds, inputs = self.standardise(features)
        with torch.autocast(embeds.device.type, enabled=False):  # Half precision is too coarse for scaled cosines.
            by_name = self.dishes.match_names(embeds, self.dishes.taught.to(embeds.device)).logits
            offsets = by_name, self.ingredients_by_name(inputs)
        return HeadOutput(embeds, inputs, self.network(self.input_dropout(inputs), *offsets))

    def ingredients_by_name(self, inputs: torch.Tensor) -> torch.Tensor:
        """(batch, fine ingredients): the match with each name."""
        return self.ingredient_name_scale * inputs[:, : self.spec.text_size] @ self.ingredient_names.T

    def _score_dishes(self, out: HeadOutput) -> None:
        cosines, out.name_logits = self.dishes.match_names(out.embeds)
        out.food_logit = self._food_logit(out.embeds, cosines)
        if self.spec.dishes:
            out.dish_logits = self.dishes(out.embeds, out.name_logits, self.network_residual(out))

    def network_residual(self, out: HeadOutput) -> torch.Tensor | None:
        """(batch, taught dishes): what the network's dish output adds to the names' logits."""
        if out.network.dish_logits is None or out.name_logits is None:
            return None
        return out.network.dish_logits - out.name_logits[:, self.dishes.taught.to(out.embeds.device)]

    def _food_logit(self, embeds: torch.Tensor, to_names: torch.Tensor) -> torch.Tensor | None:
        """Whether descriptions of food and the dishes' names fit the photo better than descriptions of other things.

        A blank picture fits every text about equally, so that the many names would outvote the rest.
        """
        if not self.spec.other_scenes:
            return None
        food, other = (self.scene_scale * embeds @ self.scenes.T).split(
            [self.spec.food_scenes, self.spec.other_scenes], 1
        )
        food = torch.cat([food, self.scene_scale * to_names], 1)
        not_blank = self.scene_scale * (self.blank_similarity - embeds @ self.blank_photo)
        return torch.minimum(food.logsumexp(1) - other.logsumexp(1), not_blank) + self.food_bias

    def recipe_query(self, out: HeadOutput, refined: Marginals, corrections: Corrections = UNCORRECTED) -> RecipeQuery:
        query = super().recipe_query(out, refined, corrections)
        if not self.spec.text_size:
            return query
        query["title"] = out.embeds
        if self.ranker.projection is not None:
            query["projection"] = self.ranker.projection.image(out.inputs)
        if self.spec.ingredients:
            query["ingredient"] = self.merge(self.ingredients_by_name(out.inputs))
        if "dish" in query and out.name_logits is not None:
            after, before = torch.stack([query["dish"], out.name_logits.softmax(1)]) @ self.dishes.names
            query |= {"dish_title": after - self.dishes.mean_name, "dish_change": after - before}
            if any(part is not None for part in corrections) and (uncorrected := self.crf_inputs(out)[0]) is not None:
                query["known_dish"] = after - uncorrected.softmax(1) @ self.dishes.names
        if "dish" in query and self.spec.single_ingredient:
            plain, ingredient = self._single_ingredients.to(out.embeds.device)
            known = query.get("known_ingredient", torch.zeros_like(refined.ingredients))
            query["known_ingredient"] = known.index_add(1, ingredient, query["dish"][:, plain])
        return query

    @cached_property
    def _single_ingredients(self) -> torch.Tensor:
        """(2, plain foods): the place of each among the dishes, and of what it is among the ingredients."""
        spec = self.spec
        pairs = [(spec.dish_index[food], spec.ingredient_index[name]) for food, name in spec.single_ingredient.items()]
        return positions(at for side in zip(*pairs, strict=True) for at in side).view(2, -1)


Heads = PaperHeads | NamedHeads


def build_heads(spec: HeadSpec) -> Heads:
    return PaperHeads(spec) if spec.plain else NamedHeads(spec)
