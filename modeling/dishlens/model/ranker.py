"""How well recipes fit a photo: a weighted sum of named features. Search and training both score through this."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch

from .buffers import WithBuffers
from .projection import RecipeToImageProjection
from .spec import HeadSpec

TYPICAL_PHOTOS = 60  # Or a tenth of the photos. With a larger share, recipes without one lose rank.


class Feature(NamedTuple):
    part: str  # What of a recipe the query's vector is multiplied with: a method of `RecipeTable`.
    weight: float  # Before fitting.


FEATURES = {
    "title": Feature("by_title", 40.0),  # The photo's embedding.
    "dish_title": Feature("by_title", 6.0),  # The dishes' names, weighted by their probabilities.
    # The same, weighted by how far training photos, commonness and corrections have moved those from the names' own.
    "dish_change": Feature("by_title", 22.0),
    "known_dish": Feature("by_title", 30.0),  # By how far corrections alone have: they say that the photo misleads.
    "dish": Feature("by_dish", 1.0),  # The dishes' probabilities.
    # The photo's match with the ingredients' names. Without names, their probabilities against their base rates.
    "ingredient": Feature("by_ingredient_share", 0.4),
    "known_ingredient": Feature("by_ingredient", 5.0),  # Corrections, and the probabilities of plain foods.
    "projection": Feature("by_predicted_photo", 10.0),
    "photo": Feature("by_photo", 15.0),
}
RecipeQuery = dict[str, torch.Tensor]  # A (batch, size) vector for each of the features that a model has.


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
    """Recipes as the ranker reads them. Each method takes a (batch, size) query, and gives (batch, recipes)."""

    ingredients: Incidence  # Over the model's recipe-level ingredients.
    lengths: torch.Tensor  # (recipes): how many ingredients each lists, those that the model lacks included.
    dishes: Incidence  # The model's dishes that each recipe is named after.
    titles: torch.Tensor  # (recipes, text_size), which is 0 wide without a text tower.
    predicted_photos: torch.Tensor  # (recipes, size), from the projection.
    photo_rows: torch.Tensor  # (photos): the recipes that have one, in order.
    photos: torch.Tensor  # (photos, feature_size), at unit length.

    def __len__(self) -> int:
        return len(self.lengths)

    def by_title(self, query: torch.Tensor) -> torch.Tensor:
        return _products(query, self.titles)

    def by_dish(self, query: torch.Tensor) -> torch.Tensor:
        return self.dishes.sums(query)

    def by_ingredient(self, query: torch.Tensor) -> torch.Tensor:
        return self.ingredients.sums(query)

    def by_ingredient_share(self, query: torch.Tensor) -> torch.Tensor:
        """A long list gains nothing by its length."""
        return self.ingredients.sums(query) * self.lengths.to(query.device).clamp(min=1).rsqrt()

    def by_predicted_photo(self, query: torch.Tensor) -> torch.Tensor:
        return _products(query, self.predicted_photos)

    def by_photo(self, query: torch.Tensor) -> torch.Tensor:
        """A recipe without a photo counts as a typical one of the most alike, so having one is no advantage."""
        alike = _products(query, self.photos)
        typical = alike.topk(min(TYPICAL_PHOTOS, math.ceil(len(self.photos) / 10))).values.mean(1, keepdim=True)
        return query.new_zeros(len(query), len(self)).index_copy(1, self.photo_rows.to(query.device), alike - typical)


def _products(query: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """`rows` keep their precision, since a large cookbook's would not fit in memory as float32."""
    return (rows.to(query.device) @ query.T.to(rows.dtype)).T.float()


class RecipeRanker(WithBuffers):
    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        sizes = (spec.feature_size, spec.text_size, spec.recipe_words)
        self.projection = RecipeToImageProjection(*sizes) if spec.recipe_words else None
        self.save_buffers(
            **{f"{name}_weight": feature.weight for name, feature in FEATURES.items()},
            # In a large cookbook, titles that half fit every photo, and titles like a better one, are marked down.
            hubness_penalty=0.7,
            mmr_weight=4.0,
            duplicate_overlap=0.7,  # The share of their ingredients from which two recipes of one title are one.
            duplicate_similarity=0.85,  # The cosine from which two titles are one.
            related_similarity=0.3,  # The centred cosine from which a title is related to a dish's name.
            score_midpoint=12.0,  # The score that is shown as one half.
            score_scale=2.0,
        )

    def weight(self, feature: str) -> torch.Tensor:
        return self.get_buffer(f"{feature}_weight")

    def forward(self, query: RecipeQuery, recipes: RecipeTable) -> torch.Tensor:
        """(batch, recipes). The features that read one part of a recipe share a pass over the cookbook."""
        parts: dict[str, torch.Tensor] = {}
        for name, vector in query.items():
            part = FEATURES[name].part
            parts[part] = parts.get(part, 0) + self.weight(name) * vector
        return torch.stack([getattr(recipes, part)(vector) for part, vector in parts.items()]).sum(0)
