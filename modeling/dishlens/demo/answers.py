"""The page's answer to a question. No visitor's choices are kept here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..analysis import Analysis
from ..errors import DishLensError
from ..label_lookup import LabelLookup, similar
from ..lens import DishLens
from ..model.photos import load_photo
from . import histogram, limits
from .cards import card
from .choices import DishSearch
from .editor import Editor
from .examples import Example
from .messages import sentence
from .uploads import Uploads
from .views import render
from .visit import FilterValues, Question, Visit

PREVIEW_SIDE = 720


@dataclass
class Answer:
    visit: Visit
    is_food: bool
    panels: dict[str, str] = field(default_factory=dict)  # HTML, for those that change.
    targets: list[tuple[str, str]] = field(default_factory=list)  # What a map could explain: a name and its target.


class Answers:
    def __init__(self, lens: DishLens, examples: Sequence[Example], uploads: Uploads) -> None:
        self.lens, self.examples, self.uploads = lens, examples, uploads
        self.dishes, self._labels = DishSearch(lens.dish_names()), LabelLookup(lens.spec, lens.cookbook.vocabulary)
        self._seen = lru_cache(limits.REMEMBERED_PHOTOS)(self._look)  # An upload's path holds the hash of its content.

    def __call__(self, question: Question, filters: FilterValues) -> Answer:
        visit = question.visit.model_copy(deep=True)
        seen = self._seen(self.photo_of(visit))
        editor = Editor(self.lens, self._labels, self.dishes, seen, visit)
        for action in question.actions:
            editor.apply(action)
        analysis, problem = self._search(seen, visit, filters)
        answer = Answer(visit, analysis.is_food is not False or visit.assume_food or bool(visit.dish))
        # A chosen dish leaves the others no score, so the candidates are those from before the choice.
        before_choice = visit.options | {"dish": None, "assume_food": True, "top_recipes": 0}
        guess = self.lens.revise(seen, **before_choice) if visit.dish else analysis
        answer.panels["dish"] = render("dish", guess=guess, visit=visit, is_food=answer.is_food)
        answer.panels["marks"] = render("marks", items=seen.items, box=visit.box, can_tap=self.lens.has_regions)
        if question.is_new:
            answer.panels["photo"] = self._preview(visit)
        if any(action.kind == "dish" for action in question.actions):
            answer.panels["found"] = ""
        if answer.is_food:
            bars = histogram.bars(analysis, self.lens.ingredient_scores(seen, **visit.options))
            answer.panels["histogram"] = render("histogram", bars=bars, surprise=histogram.surprise(bars))
            suggestions = {text: similar(text, self.lens.spec.recipe_ingredients) for text in visit.unknown}
            answer.panels["corrections"] = render("corrections", visit=visit, suggestions=suggestions)
            answer.panels["accounts"] = render("accounts", accounts=analysis.filters, problem=problem)
            answer.panels["cards"] = "" if problem else self._cards(analysis, visit)
            answer.targets = _targets(visit, guess, bars)
        if visit.target not in (targets := [target for _, target in answer.targets]):
            visit.target = next(iter(targets), None)
        return answer

    def photo_of(self, visit: Visit) -> Path | bytes:
        example = self._example(visit)
        return example.photo if example else self.uploads.require(visit.photo)

    def _example(self, visit: Visit) -> Example | None:
        return dict(enumerate(self.examples)).get(visit.photo) if isinstance(visit.photo, int) else None

    def _look(self, photo: Path | bytes) -> Analysis:
        return self.lens(photo, top_recipes=0)

    def _search(self, seen: Analysis, visit: Visit, filters: FilterValues) -> tuple[Analysis, str | None]:
        """A faulty filter costs only the recipes. A faulty correction raises again."""
        try:
            return self.lens.revise(seen, **visit.options, **filters.model_dump()), None
        except DishLensError as error:
            return self.lens.revise(seen, **visit.options, top_recipes=0), sentence(error)

    def _preview(self, visit: Visit) -> str:
        """The photo as the model saw it. Browsers cannot show HEIC, and some ignore a WebP's rotation."""
        photo, example = load_photo(self.photo_of(visit), PREVIEW_SIDE // 2), self._example(visit)
        photo.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
        return render("photo", photo=photo, credit=example and example.credit)

    def _cards(self, analysis: Analysis, visit: Visit) -> str:
        cards = [card(self.lens.cookbook, match, visit.servings.get(match.row)) for match in analysis.recipes]
        dish = analysis.off_menu or next(iter(analysis.categories), None)
        return render(
            "cards", cards=cards, analysis=analysis, dish=dish and dish.label, spec=self.lens.spec, visit=visit
        )


def _targets(visit: Visit, guess: Analysis, bars: list[histogram.Bar]) -> list[tuple[str, str]]:
    """The dish of the answer first."""
    dishes = dict.fromkeys(filter(None, [visit.dish, *(one.label for one in guess.categories)]))
    ingredients = [bar.state.label for bar in sorted(bars, key=lambda bar: bar.state.staple)]
    return [
        *((name, f"dish:{name}") for name in dishes),
        *((f"{name} (ingredient)", f"ingredient:{name}") for name in ingredients),
    ]
