"""The labels and sizes of a model's heads."""

from dataclasses import dataclass, field
from functools import cached_property

FORMAT_VERSION = 2
ARCHITECTURES = ("single", "a1", "a2", "b", "c", "d", "thesis")


def check_format(version: object, what: str, newest: int = FORMAT_VERSION) -> None:
    if not isinstance(version, int) or version > newest:
        raise ValueError(
            f"{what} has format version {version}, and this dishlens reads up to version {newest}. Upgrade dishlens."
        )


@dataclass(frozen=True)
class HeadSpec:
    """Everything that is needed to build the heads, before their weights are loaded.

    - `dishes`: the model answers with the first `num_categories`. The rest only inform its ingredients and recipes.
    - `taught`: the dishes that the network has an output for, and whose photos' statistics are kept.
    - `families`, `other_names`: a dish's parent and its synonyms, where it has any.
    - `single_ingredient`: what each plain food is, such as "apple" for "granny smith apple".
    - `merged`: the recipe-level name of each fine ingredient label, such as "egg" for "boiled egg".
    - `text_size`: the width of the embedded names, or 0 where labels do not start from their names.
    - `plain`: the papers' networks as published, without names, photo statistics or the CRF's dish node.
    - `instruction_size` and `latent_size`: the widths of the thesis's instruction output and of iXML's code, or 0.
    - `recipe_words`: the size of the recipe-to-image projection's vocabulary, or 0 where it saw too few recipes.
    """

    feature_size: int
    architecture: str = "d"
    dishes: list[str] = field(default_factory=list)
    num_categories: int = 0
    taught: list[str] = field(default_factory=list)
    families: dict[str, str] = field(default_factory=dict)
    other_names: dict[str, list[str]] = field(default_factory=dict)
    single_ingredient: dict[str, str] = field(default_factory=dict)
    ingredients: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)
    staples: list[str] = field(default_factory=list)
    text_size: int = 0
    food_scenes: int = 0
    other_scenes: int = 0
    plain: bool = False
    width: int = 512
    ingredient_width: int = 512
    dropout: float = 0.3
    instruction_size: int = 0
    latent_size: int = 0
    recipe_words: int = 0

    def __post_init__(self) -> None:
        if self.architecture not in ARCHITECTURES:
            raise ValueError(f"unknown architecture {self.architecture!r}: expected one of {', '.join(ARCHITECTURES)}")

    @property
    def categories(self) -> list[str]:
        return self.dishes[: self.num_categories]

    @cached_property
    def recipe_ingredients(self) -> list[str]:
        """The labels that are left once fine ones are merged. The CRF and the search work on these."""
        return list(dict.fromkeys(self.merged.get(name, name) for name in self.ingredients))

    @cached_property
    def dish_index(self) -> dict[str, int]:
        return {label: at for at, label in enumerate(self.dishes)}

    @cached_property
    def ingredient_index(self) -> dict[str, int]:
        """The place in `recipe_ingredients` of each label, fine or not."""
        index = {label: at for at, label in enumerate(self.recipe_ingredients)}
        return {name: index[self.merged.get(name, name)] for name in self.ingredients} | index

    @cached_property
    def voting_families(self) -> dict[str, str]:
        """The kinds whose probability counts for their family. A menu's dishes are all rivals."""
        return self.families if self.num_categories == len(self.dishes) else {}

    def with_kinds(self, label: str) -> list[bool]:
        """For each dish, whether it is this one or counts for it."""
        return [label in (name, self.voting_families.get(name)) for name in self.dishes]

    @property
    def layers(self) -> tuple[list[int], list[int], list[int]]:
        """The widths of the shared layers, the category's own, and the ingredients' own."""
        wide = self.width
        shapes: dict[str, tuple[list[int], list[int], list[int]]] = {
            "c": ([], [wide, wide], [wide, wide]),
            "d": ([wide], [wide], [self.ingredient_width]),
            "thesis": ([wide], [], []),
        }
        return shapes.get(self.architecture, ([wide, wide], [], []))
