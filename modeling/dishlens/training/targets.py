"""A split as the loop and the fitting read it."""

from dataclasses import dataclass

import torch

from ..cookbook.bags import BagBuilder
from ..cookbook.couplings import incidence
from ..cookbook.recipe_table import as_incidence
from ..cookbook.store import recipe_text
from ..data.examples import Examples, dense
from ..dish_names import DishNames
from ..model.heads import Heads
from ..model.losses import UNKNOWN, Targets
from ..model.projection import Bags
from ..model.ranker import RecipeTable
from ..model.spec import HeadSpec
from .names import Encoder


def evenly(count: int, most: int) -> torch.Tensor:
    """The positions of at most `most` of `count` things, evenly spread."""
    return torch.arange(0, count, max(-(-count // most), 1))


def taught_places(spec: HeadSpec, dish: torch.Tensor) -> torch.Tensor:
    """From places among all dishes to places among the taught ones. Any other dish becomes `UNKNOWN`."""
    places = {spec.dish_index[label]: at for at, label in enumerate(spec.taught)}
    return torch.tensor([places.get(one, UNKNOWN) for one in dish.tolist()], dtype=torch.int64, device=dish.device)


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
        dishes, names = DishNames(spec.categories), examples.column("category")
        position = {name: spec.dish_index.get(dishes.find(name) or "", UNKNOWN) for name in set(names) if name}
        dish = [position.get(name, UNKNOWN) for name in names]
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

    def table(self, which: torch.Tensor, heads: Heads | None = None, *, photos: bool = False) -> RecipeTable:
        """Some of `recipes` as the ranker reads them. Without `heads`, only their titles and lists are."""
        at, spec, titles = self.recipes[which], self.spec, self.titles[which].float()
        lists = [self.merged[one] or [] for one in at.tolist()]
        names = DishNames(spec.dishes, spec.other_names) if heads else DishNames(())
        named = (names.find(self.examples.rows[one]["title"] or "") for one in at.tolist())
        projection = heads.ranker.projection if heads else None
        return RecipeTable(
            ingredients=as_incidence(incidence(lists, len(spec.recipe_ingredients))),
            lengths=torch.tensor([float(len(own)) for own in lists]),
            dishes=as_incidence(
                incidence([[spec.dish_index[dish]] if dish else [] for dish in named], len(spec.dishes))
            ),
            titles=titles,
            predicted_photos=projection.predicted_photos(titles, self.bags(which)) if projection else titles[:, :0],
            photo_rows=torch.arange(len(at) if photos else 0),
            photos=torch.nn.functional.normalize(self.features[at if photos else at[:0]].float(), dim=1),
        )
