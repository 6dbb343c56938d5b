"""The Gradio app: the components of `Layout`, joined by events.

Stock controls tell the page's script (scripts/page.js) what the visitor did. The script triggers `ask` with the visit
and those actions, and then `draw` if the answer needs another map. It has at most one of each under way.
"""

import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from ..lens import DishLens
from . import limits
from .answers import Answers
from .api import Api
from .choices import DishSearch
from .examples import load_examples
from .layout import Layout
from .maps import Maps
from .messages import BAD_INPUT, sentence
from .uploads import MissingUploadError, Uploads
from .views import render
from .visit import FilterValues, Question, Visit

ANSWERS = {"concurrency_id": "answers", "concurrency_limit": 3}  # Two decode or search while one has the backbone.
MAPS = {"concurrency_id": "maps", "concurrency_limit": 2}  # A photo's second map is quick, and need not wait.
PRIVATE = {"api_visibility": "private"}


def build(lens: DishLens, *, examples: str | Path | None = None, closing: threading.Event | None = None) -> gr.Blocks:
    """The page with `/analyze` and `/explain`, to launch or mount. Called inside a `gr.Blocks`, it joins that one.

    `examples` is a folder of photos for visitors to click. Without it, they come from the cookbook. Set `closing`
    to stop the maps that are being drawn, since a process that ends during one may abort.
    """
    uploads, photos = Uploads(), load_examples(examples, lens.cookbook)
    deletion = (limits.SWEEP_SECONDS, 60 * limits.KEEP_MINUTES - 2 * limits.SWEEP_SECONDS)
    with gr.Blocks(title="dishlens", analytics_enabled=False, fill_width=True, delete_cache=deletion) as blocks:
        api, page = Api(lens, uploads), Layout(lens, photos)
        gr.api(api.analyze, api_name="analyze", **ANSWERS)
        gr.api(api.explain, api_name="explain", **MAPS)
        answers = Answers(lens, photos, uploads)
        _answer_questions(page, answers, Maps(lens, closing or threading.Event()))
        _search_names(page, answers.dishes)
        _report_actions(page)
        _tell([blocks.load], "start", outputs=list(page.filters.values()))
    return blocks.queue(max_size=limits.QUEUE, api_open=False)


def _answer_questions(page: Layout, answers: Answers, maps: Maps) -> None:
    filters = page.filters

    def ask(event: gr.EventData, request: gr.Request, *values: Any) -> dict[Any, Any]:
        reply = {"turn": getattr(event, "turn", None), "filters": list(values)}
        try:
            chosen = FilterValues.model_validate(dict(zip(filters, values, strict=True)))
            question = Question.model_validate(getattr(event, "question", None))
            answer = answers(question, chosen)
        except BAD_INPUT as error:
            return {page.reply: reply | {"problem": sentence(error), "is_missing": type(error) is MissingUploadError}}
        visit, done = answer.visit, {action.kind for action in question.actions}
        maps.want(request.session_hash, visit)
        reply |= {"visit": visit.model_dump(mode="json"), "map": visit.map_key if answer.is_food else None}
        return {
            page.reply: reply,
            page.target: gr.update(choices=answer.targets, value=visit.target),
            page.addition: ", ".join(visit.unknown) if "add" in done else gr.skip(),
            page.dish: "" if "dish" in done else gr.skip(),
            **{page.panels[name]: html for name, html in answer.panels.items()},
        }

    def draw(event: gr.EventData, request: gr.Request) -> Iterator[str]:
        progress = gr.Progress()

        def report(done: int, total: int) -> None:
            progress(done / total, "Sharpening")

        try:
            visit = Visit.model_validate(getattr(event, "visit", None))
            yield from maps.draw(request.session_hash, visit, answers.photo_of(visit), report)
        except BAD_INPUT as error:
            raise gr.Error(sentence(error), print_exception=False) from None

    outputs = [page.reply, page.target, page.addition, page.dish, *page.panels.values()]
    settings = {"trigger_mode": "always_last", **PRIVATE}
    asked = page.root.ask(ask, list(filters.values()), outputs, show_progress="hidden", **ANSWERS, **settings)
    drawn = page.root.draw(draw, None, page.map, show_progress_on=page.progress, **MAPS, **settings)
    page.root.nudge(lambda: None, show_progress="hidden", trigger_mode="multiple", **PRIVATE)  # See scripts/calls.js.
    _tell([asked.success, asked.failure], "answered", [page.reply, *filters.values()])
    _tell([drawn.success, drawn.failure], "drawn")


def _search_names(page: Layout, dishes: DishSearch) -> None:
    def search(typed: str | None) -> str:
        return render("found", found=dishes(typed or ""), typed=typed and typed.strip())

    settings = {"show_progress": "hidden", "trigger_mode": "always_last", **PRIVATE}
    page.dish.change(search, page.dish, page.panels["found"], queue=False, **settings)


def _report_actions(page: Layout) -> None:
    _tell([page.choose.click], "choosePhoto")
    _tell([page.camera.click], "openCamera")
    _tell([page.examples.click], "takeExample", page.examples)
    _tell([page.dish.submit], "chooseDish", page.dish)
    _tell([page.target.input], "chooseTarget", page.target)
    _tell([page.addition.submit, page.add.click], "add", page.addition)
    _tell([control.change for control in page.filters.values()], "changeFilter")


def _tell(listeners: list[Callable[..., Any]], method: str, inputs: Any = None, outputs: Any = None) -> None:
    """Call a method of the page's script with the values of `inputs`. This asks nothing of the server."""
    script = f"(...values) => document.querySelector('#dishlens').script.{method}(...values)"
    for listen in listeners:
        listen(None, inputs, outputs, js=script, **PRIVATE)
