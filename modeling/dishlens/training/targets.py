"""A split as the loop and the fitting read it."""

from dataclasses import dataclass

import torch

from ..cookbook.bags import BagBuilder
from ..cookbook.scoring import list_weights
from ..cookbook.store import name_key, recipe_text
from ..data.examples import Examples, dense
from ..model.losses import UNKNOWN, Targets
from ..model.picturing import Bags
from ..model.spec import HeadSpec
from .names import Encoder


@dataclass
class Split:
    """`features` are the frozen backbone's. `recipes` lists the photos that have one, and `titles` embeds those."""

    examples: Examples
    spec: HeadSpec
    features: torch.Tensor
    dish: torch.Tensor
    ingredients: list[list[int] | None]
    merged: list[list[int] | None]
    recipes: torch.Tensor
    titles: torch.Tensor
    instructions: torch.Tensor | None

    @classmethod
    def of(
        cls,
        examples: Examples,
        spec: HeadSpec,
        features: torch.Tensor,
        encode: Encoder | None,
        instructions: torch.Tensor | None,
    ) -> "Split":
        position: dict[str | int, int] = {name_key(label): at for at, label in enumerate(spec.categories)}
        position |= {label: at for at, label in enumerate(spec.categories)}
        names = examples.column("category")
        dish = [position.get(name, position.get(name_key(name), UNKNOWN)) if name else UNKNOWN for name in names]
        recipes = {at: recipe for at in range(len(examples)) if (recipe := examples.recipe(at))}
        titles = torch.empty(len(recipes), 0)
        if encode and spec.text_size:
            titles = encode([recipe_text(recipe) for recipe in recipes.values()], "recipes")
        return cls(
            examples,
            spec,
            features,
            torch.tensor(dish, dtype=torch.int64),
            examples.ingredient_columns(spec.ingredients),
            examples.ingredient_columns(spec.recipe_ingredients, spec.merged),
            torch.tensor(list(recipes), dtype=torch.int64),
            titles,
            instructions,
        )

    def __len__(self) -> int:
        return len(self.dish)

    @property
    def with_ingredients(self) -> list[int]:
        return [at for at, own in enumerate(self.ingredients) if own is not None] if self.spec.ingredients else []

    def targets(self, at: torch.Tensor) -> Targets:
        ingredients = dense([self.ingredients[i] for i in at.tolist()], len(self.spec.ingredients))
        return Targets(self.dish[at], ingredients, None if self.instructions is None else self.instructions[at].float())

    def listed(self, at: list[int]) -> torch.Tensor:
        """Recipe-level ingredients as rows of 0 and 1."""
        return dense([self.merged[i] or [] for i in at], len(self.spec.recipe_ingredients))

    def bags(self, which: torch.Tensor) -> Bags:
        """The words of some of `recipes`."""
        return BagBuilder(filter(None, map(self.examples.recipe, self.recipes[which].tolist()))).bags()

    def recipe_side(self, which: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Some of `recipes` as the search meets them: embedded titles, and ingredients weighed by their number."""
        listed = self.listed(self.recipes[which].tolist())
        return self.titles[which].float(), listed * torch.from_numpy(list_weights(listed.sum(1).numpy()))[:, None]
