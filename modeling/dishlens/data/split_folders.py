"""Which folders are splits, and which layouts could be read in two ways."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from dishlens.data.listing import some
from dishlens.errors import DishLensError
from dishlens.model.labels import label_key
from dishlens.tables import split_name

EVALUATION = "evaluation"  # Either held-out split, until the source's other splits tell which.


def splits_among(names: Iterable[str]) -> dict[str, str]:
    """The names that mean a split. `food_test` does so only beside `food_train`, and `test kitchen` not at all."""
    splits = {}
    families: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        if split := split_name(name):
            splits[name] = split
            continue
        words = re.split(r"[-_. ]+", name.lower())
        for at, word in enumerate(words):
            if split := split_name(word):
                families[*words[:at], *words[at + 1 :]][name] = split
    for family in families.values():
        if "train" in family.values() and len(set(family.values())) > 1:
            splits |= family
    return splits


def meaning_of_evaluation(splits: Collection[str], source: str) -> str:
    """The split that one named `evaluation` is: test, unless the source has that already."""
    if "test" in splits and "validation" in splits:
        raise DishLensError(
            f"{source} has validation, test and evaluation splits, so evaluation could be either of the others. "
            "Rename it to the one it belongs to, or move it out."
        )
    return "validation" if "test" in splits else "test"


def refuse_ambiguous(source: str, paths: Iterable[Sequence[str]], splits: Collection[str]) -> None:
    """Refuse a top folder that would be a dish, but is laid out as a split. `paths` hold each photo's folders."""
    inside: dict[str, set[str | None]] = defaultdict(set)
    for path in paths:
        if path:
            inside[path[0]].add(label_key(path[1]) if len(path) > 1 and path[1] not in splits else None)
    dishes = {dish for top in inside if top in splits for dish in inside[top] if dish}
    doubtful = [top for top in inside if top not in splits and inside[top] & dishes]
    if not dishes and 2 <= len(inside) <= 3 and not any(None in held for held in inside.values()):
        dishes = set(filter(None, set.intersection(*inside.values())))
        doubtful = list(inside) if len(dishes) >= len(inside) else []
    if doubtful:
        shared = sorted(dish for dish in dishes if any(dish in inside[top] for top in doubtful))
        raise DishLensError(
            f"{source}: cannot tell whether these folders are dishes or splits: {some(doubtful)}. They hold the same "
            f"folders as others beside them ({some(shared, 3)}). Name a split train, validation or test, or pass "
            "each as a source of its own. For a dish, move its photos up out of those folders."
        )
