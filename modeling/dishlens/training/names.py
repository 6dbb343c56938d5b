"""Labels start from their names: the prompts, and their embeddings."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import torch
from torch.nn.functional import normalize

from ..foods import Food
from ..model.heads import NamedHeads
from ..storage import ASSETS

Encoder = Callable[[Sequence[str], str], torch.Tensor]


def dish_prompts(food: Food) -> list[str]:
    """Texts whose embeddings are averaged. The plain name and the list of all names count twice."""
    plain, every_name = f"this is a photo of {food.name}.", ", ".join([food.name, *food.other_names])
    looks = f"{food.name}: {food.looks}" if food.looks else plain
    return [plain, plain, looks, (*food.other_names, food.name)[0], every_name, every_name]


def scene_prompts(kind: str) -> list[str]:
    """Descriptions of "food", "meals", "things" or "pictures"."""
    scenes = tomllib.loads((ASSETS / "scenes.toml").read_text(encoding="utf-8"))[kind]
    return [f"this is {scene}." if kind == "pictures" else f"this is a photo of {scene}." for scene in scenes]


@dataclass
class Names:
    """Embeds names, but for those that a model already holds, so that most runs never load the text tower."""

    encode: Encoder
    dishes: Mapping[str, torch.Tensor] = field(default_factory=dict)
    ingredients: Mapping[str, torch.Tensor] = field(default_factory=dict)
    scenes: tuple[torch.Tensor, int] | None = None
    meal_direction: torch.Tensor | None = None

    @classmethod
    def held_by(cls, heads: NamedHeads, encode: Encoder) -> Self:
        dishes = dict(zip(heads.spec.dishes, heads.dishes.names, strict=True))
        ingredients = dict(zip(heads.spec.ingredients, heads.ingredient_names, strict=True))
        return cls(encode, dishes, ingredients, (heads.scenes, heads.spec.food_scenes), heads.items.meal_direction)

    def of_dishes(self, dishes: Sequence[Food], known_as: Mapping[str, str]) -> torch.Tensor:
        made = {food.name: self.dishes[twin] for food in dishes if (twin := known_as.get(food.name, "")) in self.dishes}
        if new := [food for food in dishes if food.name not in made]:
            vectors = self.encode([prompt for food in new for prompt in dish_prompts(food)], "dish names").float()
            averaged = normalize(vectors.unflatten(0, (len(new), -1)).sum(1), dim=1)
            made |= zip((food.name for food in new), averaged, strict=True)
        return torch.stack([made[food.name] for food in dishes])

    def of_ingredients(self, names: Sequence[str]) -> torch.Tensor:
        """What each name adds to the bare prompt."""
        made = dict(self.ingredients)
        if new := [name for name in names if name not in made]:
            vectors = self.encode([f"a dish with {name}" for name in [*_TYPICAL, *new]], "ingredient names").float()
            made |= zip(new, normalize(vectors[len(_TYPICAL) :] - vectors[: len(_TYPICAL)].mean(0), dim=1), strict=True)
        return torch.stack([made[name] for name in names])

    def of_scenes(self) -> tuple[torch.Tensor, int]:
        """The scenes' embeddings, and how many of them, from the first, are food."""
        if self.scenes is None:
            food, other = scene_prompts("food"), scene_prompts("things") + scene_prompts("pictures")
            self.scenes = self.encode(food + other, "scenes").float(), len(food)
        return self.scenes

    def of_meals(self) -> torch.Tensor:
        """What the descriptions of meals add to those of any food."""
        if self.meal_direction is None:
            meals, food = (self.encode(scene_prompts(kind), "scenes").float().mean(0) for kind in ("meals", "food"))
            self.meal_direction = meals - food
        return self.meal_direction


_TYPICAL = (
    *("salt", "sugar", "flour", "butter", "egg", "milk", "onion", "garlic", "tomato", "chicken", "beef", "fish"),
    *("rice", "cheese", "lemon", "basil", "cumin", "vinegar", "apple", "almond", "chocolate", "wine", "beans"),
    "ginger",
)
