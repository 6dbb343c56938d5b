"""Table 4's baselines, which answer with a retrieved recipe's ingredients. `recipes` holds rows of 0 and 1."""

import torch

from dishlens.cookbook.paper_search import top_ingredients


def by_dish(predicted: torch.Tensor, recipes: torch.Tensor, dishes: torch.Tensor) -> torch.Tensor:
    """The predicted dish's most typical recipe: the one that agrees best with the dish's others."""
    typical = (_f1(recipes, recipes) * (dishes[:, None] == dishes)).sum(1)
    return recipes[torch.where(predicted[:, None] == dishes, typical, -1).argmax(1)]


def by_dish_with_hindsight(
    predicted: torch.Tensor, recipes: torch.Tensor, dishes: torch.Tensor, truth: torch.Tensor
) -> torch.Tensor:
    """The paper's rule: of the predicted dish's recipes, the one that turns out to be nearest the truth."""
    return recipes[torch.where(predicted[:, None] == dishes, _f1(truth, recipes), -1).argmax(1)]


def by_ingredients(probabilities: torch.Tensor, recipes: torch.Tensor) -> torch.Tensor:
    """The best recipe by equation 7, and the shortest among equals."""
    return recipes[(top_ingredients(probabilities) @ recipes.T - 1e-5 * recipes.sum(1)).argmax(1)]


def _f1(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    return 2 * first @ second.T / (first.sum(1, keepdim=True) + second.sum(1)).clamp(min=1)
