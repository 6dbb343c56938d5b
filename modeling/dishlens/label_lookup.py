"""From the names that a user types to a model's labels."""

import difflib
from collections.abc import Iterable, Sequence
from functools import cached_property

import torch

from .cookbook.filters import terms
from .cookbook.recipe_table import recipe_name
from .dish_names import DishNames
from .errors import DishLensError
from .ingredients import Vocabulary
from .ingredients.words import word_set
from .model.crf import Corrections
from .model.spec import HeadSpec


class LabelLookup:
    def __init__(self, spec: HeadSpec, vocabulary: Vocabulary) -> None:
        self.spec, self.vocabulary = spec, vocabulary

    @cached_property
    def dishes(self) -> DishNames:
        return DishNames(self.spec.categories, self.spec.other_names)

    def dish(self, text: str) -> str:
        if (label := self.dishes.find(text)) is None:
            raise _unknown(text, "dish", self.dishes.names)
        return label

    def ingredient(self, text: str) -> str | None:
        labels = {name.casefold(): name for name in self.spec.ingredient_index}
        spellings = (text.strip().casefold(), self.vocabulary.lookup(text), recipe_name(text, self.vocabulary))
        exact = spellings[: 3 if spellings[1] else 1]
        return next((labels[spelling] for spelling in exact if spelling in labels), None)

    def target(self, label: str) -> tuple[str, str]:
        """The kind and name of a label. "ingredient:bacon" chooses the ingredient where a dish has the same name."""
        kind, _, text = label.partition(":") if label.startswith(("dish:", "ingredient:")) else ("", "", label)
        dish, ingredient = self.dishes.find(text), self.ingredient(text)
        # The plain food "carrot" is a photo of carrots. Whoever asks about carrot means it in the dish too.
        is_prepared = (
            dish is not None and dish not in self.spec.single_ingredient and dish.casefold() == text.casefold()
        )
        if dish and (kind == "dish" or (not kind and (is_prepared or not ingredient))):
            return "dish", dish
        if ingredient and kind != "dish":
            return "ingredient", ingredient
        if text in self.spec.dish_index and kind != "ingredient":  # An item that is not on a fine-tuned model's menu.
            return "dish", text
        raise _unknown(text, "dish or ingredient", [*self.spec.categories, *self.spec.recipe_ingredients])

    def corrections(self, dish: str | None, present: Sequence[str], absent: Sequence[str]) -> Corrections:
        spec, dishes, ingredients = self.spec, None, None
        if dish is not None and dish.strip():
            dishes = torch.tensor(spec.with_kinds(self.dish(dish)))
        found, lacking = ({self._place(name) for name in terms(names)} for names in (present, absent))
        if both := found & lacking:
            raise DishLensError(f"{spec.recipe_ingredients[min(both)]!r} is given as both present and absent")
        if found or lacking:
            ingredients = torch.zeros(len(spec.recipe_ingredients))
            ingredients[list(found)], ingredients[list(lacking)] = 1, -1
        if dishes is None and lacking:
            dishes = self._not_named_after([spec.recipe_ingredients[at] for at in lacking])
        return Corrections(dishes, ingredients)

    def _not_named_after(self, ingredients: list[str]) -> torch.Tensor | None:
        """(dishes): a chicken curry cannot lack chicken. None if that leaves all the categories, or none."""
        lacking = [word_set(name) for name in ingredients]
        possible = torch.tensor(
            [not any(name <= words for name in lacking) for words in self._dish_words], dtype=torch.bool
        )
        return possible if possible[: self.spec.num_categories].any() and not possible.all() else None

    @cached_property
    def _dish_words(self) -> list[frozenset[str]]:
        return list(map(word_set, self.spec.dishes))

    def _place(self, text: str) -> int:
        if (name := self.ingredient(text)) is None:
            raise _unknown(text, "ingredient", self.spec.recipe_ingredients)
        return self.spec.ingredient_index[name]


def similar(text: str, known: Iterable[str]) -> list[str]:
    """The names that a misspelt one may mean, the likeliest first."""
    return difflib.get_close_matches(text[:100].lower(), list(known), 3)


def _unknown(text: str, kind: str, known: Iterable[str]) -> DishLensError:
    close = similar(text, known)
    hint = f" Did you mean {' or '.join(map(repr, dict.fromkeys(close)))}?" if close else ""
    return DishLensError(f"this model knows no {kind} named {text[:100]!r}.{hint}")
