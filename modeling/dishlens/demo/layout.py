"""The page's components. Stock ones take the visitor's input, and HTML ones draw what no stock one can."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from ..lens import DishLens
from . import choices, limits
from .examples import Example
from .uploads import PHOTO_NAME
from .views import HERE, text

STYLES = ("theme", "page", "dish", "histogram", "map", "cards", "print")


class Layout:
    """Made inside a `gr.Blocks`. `panels` holds the HTML components that an answer fills."""

    def __init__(self, lens: DishLens, examples: Sequence[Example]) -> None:
        self.lens, self.panels = lens, dict[str, gr.HTML]()
        styles = "".join((HERE / "styles" / f"{name}.css").read_text("utf-8") for name in STYLES)
        self.root = gr.HTML(
            html_template="@children",
            js_on_load=_script("calls", "intake", "focus", "page"),
            head=f"<style>{styles}</style>",
            apply_default_css=False,
            elem_id="dishlens",
            max_bytes=limits.UPLOAD_MB * 10**6,
            too_large=limits.TOO_LARGE,
            photo_name=PHOTO_NAME,
        )
        with self.root:
            self.reply = gr.JSON(visible=False)  # What the page's script needs to know of an answer.
            self._text("masthead")
            self._intake(examples)
            self._text("status")
            with gr.Column(elem_id="results"):
                with gr.Column(elem_id="side"):
                    self._dish()
                    self._why()
                self._ingredients()
                self._recipes()
            self._text("credits", examples=examples)

    def _intake(self, examples: Sequence[Example]) -> None:
        with gr.Column(elem_id="intake"):
            self._text("pitch")
            with gr.Column(elem_id="dropzone"):
                with gr.Row(elem_id="ways-in"):
                    self.choose = gr.Button("Choose a photo", elem_classes=["pill", "main-action"], min_width=0)
                    self.camera = gr.Button("Use the camera", elem_classes="pill", min_width=0)
                self._text("hint")
            self.examples = gr.Dataset(
                components=[gr.HTML(render=False)],
                samples=[[text("thumbnail", example=example)] for example in examples],
                label="Or try one of these",
                type="index",
                samples_per_page=limits.EXAMPLES,
                visible=bool(examples),
                elem_id="examples",
            )

    def _dish(self) -> None:
        with gr.Column(elem_id="summary", elem_classes="pane"):
            with gr.Column(elem_id="plate", min_width=0):
                self._panel("photo")
                self._panel("marks", "marks")
            with gr.Column(elem_id="verdict", min_width=0):
                self._panel("dish")
                with gr.Column(elem_id="dish-search", visible=bool(self.lens.spec.categories), min_width=0):
                    self.dish = _textbox("Search all names", "Something else? Search all names", show_label=False)
                    self._panel("found")

    def _why(self) -> None:
        with gr.Column(elem_id="why", elem_classes=["pane", "answered"]):
            with gr.Row(elem_classes="heading"):
                _html("<h2>Why?</h2>")
                self.target = gr.Dropdown(label="Explain", filterable=False, interactive=True, elem_id="target")
            with gr.Column(elem_id="map-frame"):
                self.map = _html(elem_id="map", scripts=["map"])
                self._text("map_status")
                self.progress = _html(elem_id="map-progress")
            self._text("map_key")

    def _ingredients(self) -> None:
        is_known = bool(self.lens.spec.ingredients)
        with gr.Column(elem_id="ingredients", elem_classes=["pane", "answered"], visible=is_known):
            self._panel("histogram")
            with gr.Row(elem_id="add"):
                self.addition = _textbox("Add an ingredient", "Add an ingredient", show_label=False)
                self.add = gr.Button("Add", elem_classes="pill", scale=0, min_width=0)
            self._panel("corrections")
            self._text("caution")

    def _recipes(self) -> None:
        with gr.Column(elem_id="recipes", elem_classes="answered"):
            self._text("recipes_heading")
            with gr.Row(elem_id="filters"):
                self.filters = {
                    "containing": _textbox("Containing", "rice, lime"),
                    "without": _textbox("Without", "peanut, pork"),
                    "title": _textbox("Title has", "soup"),
                    "max_calories": _textbox("Max calories", "kcal a serving"),
                    "cuisine": _menu("Cuisine", choices.cuisines(self.lens.cookbook), filterable=True),
                    "method": _menu("Search by", choices.methods(self.lens), filterable=False),
                }
            self._panel("accounts")
            self._panel("cards", "sheet", "cards")

    def _panel(self, name: str, *scripts: str) -> None:
        self.panels[name] = _html(elem_id=name, scripts=scripts)

    def _text(self, name: str, **values: Any) -> None:
        _html(text(name, spec=self.lens.spec, book=self.lens.cookbook, **values), elem_id=name.replace("_", "-"))


def _html(value: str = "", *, elem_id: str | None = None, scripts: Sequence[str] = ()) -> gr.HTML:
    return gr.HTML(value, js_on_load=_script(*scripts), apply_default_css=False, elem_id=elem_id)


def _script(*names: str) -> str:
    return "\n".join((HERE / "scripts" / f"{name}.js").read_text("utf-8") for name in names)


def _textbox(label: str, placeholder: str, **options: Any) -> gr.Textbox:
    return gr.Textbox(
        label=label, placeholder=placeholder, max_lines=1, max_length=limits.TEXT_LENGTH, min_width=140, **options
    )


def _menu(label: str, offered: choices.Choices, *, filterable: bool) -> gr.Dropdown:
    """It is left out where there is nothing to choose."""
    return gr.Dropdown(offered, label=label, filterable=filterable, visible=len(offered) > 1, min_width=140)
