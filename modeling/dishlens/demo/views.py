"""Results as HTML. The templates escape every value, so users' text stays text."""

import base64
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from PIL import Image

from ..analysis import Analysis
from ..cookbook.recipe import Recipe
from ..lens import DishLens
from ..nutrition import DISCLAIMER, nutrition_of, scale
from ..nutrition.scaling import MAX_SERVINGS
from . import limits

if TYPE_CHECKING:
    from .examples import Example

HERE = Path(__file__).parent
BARS = 12  # The likeliest ingredients shown, besides any that the CRF or the visitor put in or took out.


@dataclass(frozen=True)
class Bar:
    """One ingredient. `change` is None where it is under the threshold both times. `evidence` is 1, -1 or 0."""

    label: str
    before: float
    after: float
    change: str | None
    staple: bool
    evidence: int


def data_uri(photo: Image.Image | bytes) -> str:
    """A picture, or a JPEG's bytes, inside the answer itself. It then has no address for others to open."""
    if isinstance(photo, Image.Image):
        photo.save(file := io.BytesIO(), "JPEG", quality=85)
        photo = file.getvalue()
    return f"data:image/jpeg;base64,{base64.b64encode(photo).decode()}"


def link_host(address: str | None) -> str | None:
    """The site's name, for an http(s) address only."""
    found = re.match(r"https?://(?:[^/\\?#]*@)?(?:www\.)?([^\s/\\?#@]+)", address or "", re.IGNORECASE)
    return found[1] if found else None


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(HERE), autoescape=True, undefined=jinja2.StrictUndefined, auto_reload=False
)
_templates.filters.update(data_uri=data_uri, link_host=link_host, percent="{:.0%}".format)
_templates.filters["number"] = lambda value: f"{value:,.1f}".removesuffix(".0")
_templates.tests["number_or_range"] = re.compile(r"[\d.]+(?: ?(?:[-–—~]|to|or) ?[\d.]+)?").fullmatch
_templates.globals.update(DISCLAIMER=DISCLAIMER, MAX_SERVINGS=MAX_SERVINGS)


def shell(lens: DishLens, examples: Sequence["Example"], events: dict[str, int]) -> str:
    """The page before any photo."""
    html = _templates.get_template("page.html").render(
        spec=lens.spec, book=lens.cookbook, methods=_methods(lens), examples=examples, events=events, limits=limits
    )
    return html.replace("{", "&#123;")  # gr.HTML reads braces as a template.


def results(lens: DishLens, analysis: Analysis, options: dict[str, Any]) -> dict[str, Any]:
    """The panels' HTML, the corrections under the model's own names, and what a map could explain."""
    parts, book, dish = _parts(), lens.cookbook, options.get("dish")
    bars = _bars(lens, analysis, options)
    cards = [(match, recipe := book[match.row], nutrition_of(recipe, book.vocabulary)) for match in analysis.recipes]
    # A chosen dish leaves the others no score, so the candidates are those from before the choice.
    candidates = (
        lens.revise(analysis, **options | {"dish": None, "assume_food": True}, top_recipes=0) if dish else analysis
    )
    return {
        "panels": {
            "dish": str(parts.dish(candidates, dish)),
            "ingredients": str(parts.ingredients(bars)),
            "recipes": str(parts.above_recipes(analysis) + parts.recipes(cards, lens.spec.staples, bool(bars))),
        },
        "dish": dish,
        "present": [bar.label for bar in bars if bar.evidence > 0],
        "absent": [bar.label for bar in bars if bar.evidence < 0],
        "targets": {
            "dish": [one.label for one in candidates.categories],
            "ingredient": [bar.label for bar in sorted(bars, key=lambda bar: bar.staple)],
        },
    }


def amounts(recipe: Recipe, servings: float) -> str:
    """A card's ingredient lines for that many servings."""
    scaled = scale(recipe, servings)
    return str(_parts().amounts(scaled, scaled != recipe))


def _parts() -> Any:
    return _templates.get_template("results.html").module


def _bars(lens: DishLens, analysis: Analysis, options: dict[str, Any]) -> list[Bar]:
    """In the order of the photo's own scores, so that ticking one does not shuffle the rest."""
    changes, bars, room = {one.label: one.change for one in analysis.refined}, [], BARS
    for one in lens.ingredient_scores(analysis, **options):
        if room > 0 or one.label in changes or one.correction:
            bars.append(Bar(one.label, one.before, one.after, changes.get(one.label), one.staple, one.correction))
            room -= not one.staple
    return bars


def _methods(lens: DishLens) -> dict[str, str]:
    """The search methods that this model and cookbook allow."""
    ingredients, photos = bool(lens.spec.ingredients), len(lens.cookbook.photo_rows) > 0
    methods = (
        ("default", "Best match", True),
        ("text", "Recipe text", lens.checkpoint.text is not None),
        ("ingredients", "Ingredients", ingredients),
        ("photo", "Recipe photo", photos),
        ("fusion", "Ingredients and photo", ingredients and photos),
    )
    return {method: name for method, name, possible in methods if possible}
