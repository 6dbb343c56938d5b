"""How well recipes fit a photo: a few features with fitted weights. Search and training both score through this."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from .buffers import WithBuffers
from .projection import Bags, RecipeToImageProjection
from .spec import HeadSpec


class Incidence(NamedTuple):
    """Which labels each recipe has, as compressed sparse rows."""

    offsets: torch.Tensor  # (recipes + 1)
    labels: torch.Tensor

    def row(self, recipe: int) -> list[int]:
        start, end = self.offsets.numpy()[recipe : recipe + 2]
        return self.labels.numpy()[start:end].tolist()

    def sums(self, values: torch.Tensor) -> torch.Tensor:
        """From (batch, labels) to (batch, recipes): the sum over each recipe's labels."""
        labels, offsets = self.labels.to(values.device), self.offsets.to(values.device)
        return torch.stack(
            [torch.segment_reduce(row.index_select(0, labels), "sum", offsets=offsets) for row in values]
        )


@dataclass
class RecipeTable:
    """Recipes as the ranker reads them."""

    ingredients: Incidence  # Over the model's recipe-level ingredients.
    lengths: torch.Tensor  # (recipes): how many ingredients each lists, those that the model lacks included.
    dishes: Incidence  # The model's dishes that each recipe is named after.
    titles: torch.Tensor | None  # (recipes, text_size)
    words: Bags
    photo_rows: torch.Tensor  # (photos): the recipes that have one, in order.
    photos: torch.Tensor  # (photos, feature_size), at unit length.

    def __len__(self) -> int:
        return len(self.lengths)


class RecipeQuery(NamedTuple):
    """What a batch of photos asks of a recipe. The first stage's score is linear in each part."""

    title: torch.Tensor | None  # (batch, text_size)
    shares: torch.Tensor | None  # (batch, ingredients): summed over a recipe's list, over the root of its length.
    listed: torch.Tensor | None  # (batch, ingredients): summed over a recipe's list.
    dishes: torch.Tensor | None  # (batch, dishes)
    embeds: torch.Tensor  # (batch, feature_size)
    inputs: torch.Tensor  # (batch, feature_size): the same, standardised.


class RecipeRanker(WithBuffers):
    """A first stage scores every recipe. The best are re-ranked by their photos, real and predicted."""

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        sizes = (spec.feature_size, spec.text_size, spec.recipe_words)
        self.projection = RecipeToImageProjection(*sizes) if spec.recipe_words else None
        self.save_buffers(
            title_weight=40.0,  # The cosine between the photo and the title.
            dish_title_weight=6.0,  # The cosine between the likely dishes' names and the title. More costs recall.
            dish_weight=4.0,  # The probability of the dish that the recipe is named after.
            ingredient_name_weight=0.25,  # The photo's match with the names of the listed ingredients.
            ingredient_weight=0.25,  # The log-ratio of the listed ingredients' probabilities to their base rates.
            single_ingredient_weight=8.0,  # The probability of a plain food that the recipe lists.
            projection_weight=10.0,  # The cosine between the photo and the recipe's predicted photo.
            photo_weight=10.0,  # The cosine between the photo and the recipe's own photo.
            # What a correction changes counts again, since the other features still describe the photo as it looks.
            corrected_dish_weight=15.0,
            corrected_dish_title_weight=30.0,
            corrected_ingredient_weight=2.5,
            corrected_ingredient_title_weight=10.0,
            # In a large cookbook, titles that half fit every photo, and titles like a better one, are marked down.
            hubness_penalty=0.7,
            mmr_weight=2.0,
            duplicate_overlap=0.7,  # The share of their ingredients from which two recipes of one title are one.
            duplicate_similarity=0.85,  # The cosine from which two titles are one.
            related_similarity=0.3,  # The centred cosine from which a title is related to a dish's name.
            score_midpoint=12.0,  # The score that is shown as one half.
            score_scale=2.0,
        )

    def forward(self, query: RecipeQuery, recipes: RecipeTable) -> torch.Tensor:
        """(batch, recipes): the first stage."""
        device = query.embeds.device
        scores = torch.zeros(len(query.embeds), len(recipes), device=device)
        if query.title is not None and recipes.titles is not None:
            scores = scores + (recipes.titles.to(device) @ query.title.T.to(recipes.titles.dtype)).T
        if query.shares is not None:
            scores = scores + recipes.ingredients.sums(query.shares) * recipes.lengths.to(device).clamp(min=1).rsqrt()
        if query.listed is not None:
            scores = scores + recipes.ingredients.sums(query.listed)
        if query.dishes is not None:
            scores = scores + recipes.dishes.sums(query.dishes)
        return scores

    def image_features(self, query: RecipeQuery, recipes: RecipeTable, rows: torch.Tensor) -> torch.Tensor:
        """(2, batch, rows): the cosines to these recipes' predicted photos and to their own. NaN without one."""
        features = torch.full((2, len(query.embeds), len(rows)), torch.nan)
        if self.projection is not None and recipes.titles is not None:
            titles = torch.from_numpy(recipes.titles.numpy()[rows.numpy()]).float()
            features[0] = self.projection.similarity(query.inputs, titles, recipes.words.take(rows.numpy()))
        has_photo = torch.from_numpy(np.isin(rows.numpy(), recipes.photo_rows.numpy()))
        photos = recipes.photos[torch.searchsorted(recipes.photo_rows, rows[has_photo])]
        features[1][:, has_photo] = query.embeds @ photos.float().T
        return features

    def rerank(self, scores: torch.Tensor, image_features: torch.Tensor) -> torch.Tensor:
        """(batch, rows). Each feature is centred, so that having a photo or known words is no advantage in itself."""
        predicted, own = (image_features - image_features.nanmean(2, keepdim=True)).nan_to_num()
        return scores + self.projection_weight * predicted + self.photo_weight * own
