"""What the page's menus offer, each as the text shown and its value."""

from collections.abc import Mapping

from ..cookbook.book import Cookbook
from ..dish_names import unaccented
from ..ingredients.words import phrase
from ..lens import DishLens

Choices = list[tuple[str, str]]
MOST_DISHES = 8


class DishSearch:
    """Among all the names of the dishes. A stock dropdown of them would triple the page's size."""

    def __init__(self, names: Mapping[str, str]) -> None:
        in_order = sorted(names.items(), key=lambda pair: (pair[0] != pair[1], len(pair[0])))
        self._names = [(unaccented(name.casefold()), name, label) for name, label in in_order]

    def __call__(self, typed: str) -> Choices:
        """Each dish once, under a name that holds the text. Names that start with it come first, then labels."""
        text = unaccented(typed.strip().casefold())
        found = [entry for entry in self._names if text and text in entry[0]]
        best: dict[str, str] = {}
        for _, name, label in sorted(found, key=lambda entry: (entry[0] != text, not entry[0].startswith(text))):
            best.setdefault(label, name)
        return [(name if name == label else f"{name} ({label})", label) for label, name in best.items()][:MOST_DISHES]


def cuisines(book: Cookbook) -> Choices:
    """One spelling of each that the filter tells apart, with a capital where some recipe has one."""
    spellings = {part.strip() for cuisine in book.cuisines for part in cuisine.split(",")}
    best_last = sorted(spellings, key=lambda name: (name.istitle(), name))
    names = sorted({phrase(name): name for name in best_last if name}.values(), key=str.casefold)
    return [("Any", ""), *((name, name) for name in names)]


def methods(lens: DishLens) -> Choices:
    """The search methods that this model and cookbook allow."""
    ingredients, photos = bool(lens.spec.ingredients), len(lens.cookbook.photo_rows) > 0
    offered = (
        ("Best match", "default", True),
        ("Recipe text", "text", lens.checkpoint.text is not None),
        ("Ingredients", "ingredients", ingredients),
        ("Recipe photo", "photo", photos),
        ("Ingredients and photo", "fusion", ingredients and photos),
    )
    return [(name, method) for name, method, is_possible in offered if is_possible]
