"""What a call of `DishLens` may ask for."""

from collections.abc import Sequence
from dataclasses import dataclass

from .cookbook.filters import Filters
from .errors import DishLensError
from .model.regions import Box, as_box

GivenBox = str | Sequence[float] | None


@dataclass(frozen=True, kw_only=True)
class Options(Filters):
    """The keyword arguments of a call: the fields of `Filters`, and these.

    `dish`, `present` and `absent` are corrections: what the dish is, and ingredients known to be in it or not.
    `box` asks about a part of the photo. `method` chooses the search. `full` adds the recipes themselves.
    """

    dish: str | None = None
    present: Sequence[str] = ()
    absent: Sequence[str] = ()
    box: GivenBox = None
    method: str = "default"
    assume_food: bool = False
    full: bool = False
    top_categories: int = 5
    top_ingredients: int = 15
    top_recipes: int = 10

    @property
    def names_dish(self) -> bool:
        return bool(self.dish and self.dish.strip())

    def __post_init__(self) -> None:
        for name in ("top_categories", "top_ingredients", "top_recipes"):
            if getattr(self, name) < 0:
                raise DishLensError(f"expected {name} to be 0 or more, found {getattr(self, name)}")


def checked_box(given: GivenBox) -> Box | None:
    try:
        return None if given is None or (isinstance(given, str) and not given.strip()) else as_box(given)
    except ValueError as error:
        raise DishLensError(str(error)) from None
