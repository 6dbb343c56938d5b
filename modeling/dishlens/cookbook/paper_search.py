"""The three search methods of Chen and Ngo, as published."""

from functools import cached_property

import numpy as np
import torch
from torch.nn.functional import normalize

from ..errors import DishLensError
from ..model.answer import Prediction
from ..model.heads import Heads
from ..model.ranker import RecipeTable

QUERY_INGREDIENTS = 10


def top_ingredients(probabilities: torch.Tensor) -> torch.Tensor:
    """The query of equation 7: the ten likeliest ingredients keep their probability, and the others get none."""
    best = probabilities.topk(min(QUERY_INGREDIENTS, probabilities.shape[-1]))
    return torch.zeros_like(probabilities).scatter(-1, best.indices, best.values)


class PaperSearch:
    """Each method gives a score for every recipe, or NaN where it has nothing to go on."""

    def __init__(self, heads: Heads, recipes: RecipeTable, photo_features: torch.Tensor | None) -> None:
        self.heads, self.recipes, self.photo_features = heads, recipes, photo_features

    def ingredients(self, prediction: Prediction) -> np.ndarray:
        """Equation 7: the summed probabilities of those of the ten likeliest ingredients that a recipe lists."""
        if not self.heads.spec.ingredients:
            raise DishLensError("this model does not recognise ingredients, so it cannot search by them")
        return self.recipes.ingredients.sums(top_ingredients(prediction.refined.ingredients))[0].numpy()

    def photo(self, prediction: Prediction) -> np.ndarray:
        """The cosine between the photos, at the last hidden layer of the ingredient branch."""
        if not len(self.recipes.photo_rows):
            raise DishLensError("no recipe in this cookbook has a photo, so it cannot be searched by photo")
        scores = np.full(len(self.recipes), np.nan, np.float32)
        query = normalize(prediction.out.network.ingredient_features[0], dim=0)
        scores[self.recipes.photo_rows.numpy()] = self._photo_layers @ query
        return scores

    def fusion(self, prediction: Prediction) -> np.ndarray:
        """The joint probability of the two min-max scaled scores. A missing photo adds nothing."""
        return 1 - (1 - _min_max(self.ingredients(prediction))) * (1 - _min_max(self.photo(prediction)))

    @cached_property
    def _photo_layers(self) -> torch.Tensor:
        assert self.photo_features is not None
        outputs = (self.heads.run_network(part).network for part in self.photo_features.split(1024))
        return torch.cat([normalize(out.ingredient_features, dim=1) for out in outputs])


def _min_max(scores: np.ndarray) -> np.ndarray:
    low, high = np.nanmin(scores), np.nanmax(scores)
    return np.nan_to_num((scores - low) / max(high - low, 1e-12))
