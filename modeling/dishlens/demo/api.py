"""The two public endpoints."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import gradio as gr
from pydantic import TypeAdapter

from ..errors import DishLensError
from ..lens import DishLens
from ..options import Options
from . import limits
from .messages import BAD_INPUT, sentence
from .uploads import Uploads

MOST_RECIPES = 100
_OPTIONS = TypeAdapter(Options)


class Api:
    def __init__(self, lens: DishLens, uploads: Uploads) -> None:
        self.lens, self.uploads = lens, uploads

    def analyze(
        self,
        photo: gr.FileData,
        dish: str | None = None,
        present: list[str] | None = None,
        absent: list[str] | None = None,
        box: list[float] | None = None,
        containing: list[str] | None = None,
        without: list[str] | None = None,
        cuisine: str | None = None,
        title: str | None = None,
        max_calories: float | None = None,
        method: str = Options.method,
        assume_food: bool = Options.assume_food,
        full: bool = Options.full,
        top_categories: int = Options.top_categories,
        top_ingredients: int = Options.top_ingredients,
        top_recipes: int = Options.top_recipes,
    ) -> dict[str, Any]:
        """Name the foods in a photo, list the ingredients, and find the best recipes.

        Args:
            photo: An upload, such as handle_file("dinner.jpg"). Addresses are not fetched.
            dish: What the dish is, by any of its names.
            present: Ingredients known to be in the dish.
            absent: Ingredients known not to be.
            box: Answer for this part of the upright photo: x0, y0, x1, y1, from 0 to 1.
            containing: Only recipes with all of these.
            without: Only recipes with none of these.
            cuisine: Only recipes of this cuisine.
            title: Only recipes with these words in the title.
            max_calories: Only recipes with at most this many calories a serving.
            method: The search method.
            assume_food: Answer even if the photo does not look like food.
            full: Add each recipe's ingredients, instructions and nutrition.
            top_categories: How many dishes to list.
            top_ingredients: How many ingredients to list.
            top_recipes: How many recipes to list.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "photo")}
        with _explained():
            path = self._uploaded(photo)
            name = PureWindowsPath(photo["orig_name"] or path.name).name
            return {**self.lens(path, **_checked(given)).to_dict(), "image": name}

    def explain(self, photo: gr.FileData, label: str = "", box: list[float] | None = None) -> gr.FileData:
        """A LIME map of a photo: green regions speak for the label, and red ones against it.

        Args:
            photo: An upload, such as handle_file("dinner.jpg"). Addresses are not fetched.
            label: A dish or an ingredient. Leave it empty for the likeliest dish.
            box: Explain the answer for this part of the upright photo: x0, y0, x1, y1, from 0 to 1.
        """
        with _explained():
            if not isinstance(label, str | None):
                raise DishLensError(f"expected the label to be text, found {type(label).__name__}")
            label = (label or "")[: limits.TEXT_LENGTH]
            why = self.lens.explain(self._uploaded(photo), label, **_checked({"box": box}))
        why.image.save(path := self.uploads.new_map(), compress_level=1)
        return gr.FileData(path=str(path), orig_name="map.png", mime_type="image/png")

    def _uploaded(self, photo: Any) -> Path:
        return self.uploads.require(photo.get("path") if isinstance(photo, dict) else None)


PARAMETER_COUNTS = {call.__name__: len(inspect.signature(call).parameters) - 1 for call in (Api.analyze, Api.explain)}


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    """The options that were set, of the types that `DishLens` takes. Gradio passes on any JSON."""
    given = {name: value for name, value in given.items() if value is not None}
    lists = {name for name in ("present", "absent", "containing", "without") if isinstance(given.get(name), str)}
    options = _OPTIONS.validate_python(given | {name: [given[name]] for name in lists})
    if options.top_recipes > MOST_RECIPES:
        raise DishLensError(f"expected top_recipes to be at most {MOST_RECIPES}, found {options.top_recipes}")
    return {name: getattr(options, name) for name in given}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except BAD_INPUT as error:
        raise gr.Error(sentence(error), print_exception=False) from None
