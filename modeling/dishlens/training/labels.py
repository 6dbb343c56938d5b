"""Which dishes and ingredients a new model has."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..cookbook.recipe import Recipe
from ..data.examples import Examples
from ..dish_names import DishNames
from ..foods import Food
from ..ingredients import Vocabulary
from ..model.labels import label_key


@dataclass(frozen=True)
class Labels:
    """The first `num_categories` dishes are the model's answers."""

    dishes: list[Food]
    num_categories: int
    known_as: dict[str, str]  # A dish's label in the model that training starts from, or in the food list.
    own: list[str]  # The data's dishes.
    ingredients: list[str]
    merged: dict[str, str]
    staples: list[str]
    recipes: dict[str, list[str]]  # A written recipe's ingredients, by dish.
    own_recipes: set[str]  # The dishes whose recipe is the user's, and not the food list's.


def tie_to_known(labels: Iterable[str], known: Mapping[str, Food], exact_only: set[str]) -> dict[str, str]:
    """The known dish that each label stands for, if any. No two share one, and the same spelling comes first."""
    spelled = {label_key(name): name for name in known}
    twins = {label: spelled[key] for label in labels if (key := label_key(label)) in spelled}
    free = {name: food.other_names for name, food in known.items() if name not in exact_only}
    names, taken = DishNames(free, free), set(twins.values())
    for label in sorted(set(labels) - set(twins)):
        if (twin := names.find(label)) and twin not in taken:
            twins[label] = twin
            taken.add(twin)
    return twins


def choose_dishes(
    splits: Sequence[Examples], known: Mapping[str, Food], exact_only: set[str], keep_spelling: bool
) -> tuple[list[Food], list[Food], dict[str, str]]:
    """The data's dishes, then the other known dishes, and the known label of each."""
    given: dict[str, dict[str, None]] = {}
    for row in (row for split in splits for row in split.rows if row["category"]):
        given.setdefault(row["category"], {}).update(dict.fromkeys(row["other_names"] or ()))
    twins, own, known_as = tie_to_known(list(given), known, exact_only), [], {}
    for label in sorted(given):
        if (twin := twins.get(label)) is None:
            own.append(Food(label, tuple(given[label])[:3], commonness=3))
            continue
        # "Mapo Tofu" joins "mapo tofu" under the spelling that programs already expect.
        name = twin if keep_spelling and label_key(label) == label_key(twin) else label
        others = dict.fromkeys([*known[twin].other_names, twin, *given[label]])
        own.append(replace(known[twin], name=name, other_names=tuple(one for one in others if one != name)))
        known_as[name] = twin
    rest = [food for name, food in known.items() if name not in twins.values()]
    renamed = {twin: name for name, twin in known_as.items()}
    own, rest = ([replace(f, family=renamed.get(f.family or "", f.family)) for f in foods] for foods in (own, rest))
    return own, rest, known_as | {food.name: food.name for food in rest}


def choose_labels(
    splits: Sequence[Examples],
    *,
    known_dishes: Mapping[str, Food],
    kept_dishes: Sequence[str],
    exact_only: set[str],
    known_ingredients: Sequence[str],
    cookbook: Iterable[Recipe],
    plain: bool,
    task: str | None,
) -> Labels:
    """`splits` starts with the training split. `kept_dishes` stay answers. `task` drops the other task's labels."""
    vocabulary, train = Vocabulary.default(), splits[0]
    own, rest, known_as = choose_dishes(splits, known_dishes, exact_only, keep_spelling=bool(kept_dishes))
    if task == "ingredients":
        own, rest = [], []
    kept = set(kept_dishes)
    dishes = own + sorted(rest, key=lambda food: food.name not in kept)
    count = len(own) + sum(food.name in kept for food in rest)

    names = DishNames([food.name for food in dishes], {food.name: food.other_names for food in dishes})
    own_recipes = {label: recipe for recipe in cookbook if (label := names.find(recipe.dish or recipe.title))}
    written = {food.name: food.recipe for food in dishes if food.recipe} | own_recipes
    written = {} if plain or task == "category" else written
    matched = {label: vocabulary.match_all(recipe.ingredients) for label, recipe in written.items()}
    recipes = {label: sorted({*found, *map(vocabulary.merged, found)}) for label, found in matched.items()}

    ingredients = sorted({name for found in train.ingredients for name in found or ()})
    if not any(train.column("ingredient_labels")) or any(
        row["ingredients"] and not row["ingredient_labels"] for row in train.rows
    ):
        unlisted = Counter(name for found in train.unlisted for name in found)
        frequent = sorted(name for name, uses in unlisted.items() if uses >= max(2, len(train) // 1000))
        listed = sorted({name for found in recipes.values() for name in found})
        ingredients = list(dict.fromkeys([*known_ingredients, *ingredients, *frequent, *listed]))
    if task == "category":
        ingredients = []
    merged = {name: parent for name in ingredients if (parent := _recipe_level(name, vocabulary)) != name}
    staples = sorted(
        {n for name in ingredients if (n := merged.get(name, name)) in vocabulary and vocabulary[n].staple}
    )
    own_labels = [food.name for food in own]
    return Labels(dishes, count, known_as, own_labels, ingredients, merged, staples, recipes, set(own_recipes))


def _recipe_level(name: str, vocabulary: Vocabulary) -> str:
    """A recipe's word for a label: "egg" for "boiled egg slices". A label that names several things stays."""
    found = (name,) if name in vocabulary else vocabulary.match(name)
    return vocabulary.merged(found[0]) if len(found) == 1 else name
