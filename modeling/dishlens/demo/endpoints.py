"""The Gradio app: two public endpoints, and three events for the page. No visitor's choices are kept here."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import gradio as gr
from PIL import Image
from pydantic import BaseModel, Field, ValidationError, field_validator

from ..analysis import Analysis
from ..errors import DishLensError
from ..lens import DishLens
from ..model.photos import PhotoError, load_photo
from . import limits, views
from .examples import Example
from .uploads import Uploads

PREVIEW_SIDE = 480
ANSWERS = {"concurrency_id": "answers", "concurrency_limit": 3}  # Two decode or search while one has the backbone.
MAPS = {"concurrency_id": "maps", "concurrency_limit": 2}  # A photo's second map is quick, and need not wait.


class Choices(BaseModel, extra="forbid", str_max_length=500):
    """The options of `DishLens` that the page sets."""

    dish: str | None = None
    present: list[str] = Field(default_factory=list)
    absent: list[str] = Field(default_factory=list)
    containing: str = ""
    without: str = ""
    cuisine: str = ""
    title: str = ""
    max_calories: float | str | None = Field(None, union_mode="left_to_right")  # The filter says why text is wrong.
    method: str = "default"
    assume_food: bool = False

    @field_validator("max_calories", mode="before")
    @classmethod
    def _blank_is_none(cls, typed: Any) -> Any:
        return (typed.strip() or None) if isinstance(typed, str) else typed


def _sentence(error: Exception) -> str:
    return str(error)[:1].upper() + str(error)[1:]


@contextmanager
def _explained() -> Iterator[None]:
    """Pass on the errors that are meant for users. Gradio hides the text of any other."""
    try:
        yield
    except PhotoError as error:
        raise gr.Error(f"The photo cannot be read: {error}", print_exception=False) from None
    except DishLensError as error:
        raise gr.Error(_sentence(error), print_exception=False) from None
    except ValidationError as error:
        first = error.errors()[0]
        raise gr.Error(f"{' '.join(map(str, first['loc']))}: {first['msg']}", print_exception=False) from None


class Endpoints:
    def __init__(self, lens: DishLens, examples: Sequence[Example], uploads: Uploads) -> None:
        self.lens, self.examples, self.uploads = lens, examples, uploads
        self._seen = lru_cache(256)(self._look)  # An upload's path holds the hash of its content.

    def analyze(self, photo: gr.FileData) -> dict[str, Any]:
        """Name the dish in a photo, list its ingredients, and find the ten best recipes.

        Args:
            photo: An upload, such as handle_file("dinner.jpg"). Addresses are not fetched.
        """
        with _explained():
            path = self._uploaded(photo)
            name = PureWindowsPath(photo["orig_name"] or path.name).name
            return {**self.lens(path).to_dict(), "image": name}

    def explain(self, photo: gr.FileData, label: str = "") -> gr.FileData:
        """A LIME map of a photo: green regions speak for the label, and red ones against it.

        Args:
            photo: An upload, such as handle_file("dinner.jpg"). Addresses are not fetched.
            label: A dish or an ingredient. Leave it empty for the likeliest dish.
        """
        with _explained():
            why = self.lens.explain(self._uploaded(photo), _label(label))
        why.image.save(path := self.uploads.new_map(), compress_level=1)
        return gr.FileData(path=str(path), orig_name="map.png", mime_type="image/png")

    def page_answer(self, photo: Any, choices: Any, preview: bool) -> dict[str, Any]:
        """`preview` asks for the photo as a JPEG, for a browser that cannot show the file."""
        with _explained():
            source, options = self._chosen(photo), Choices.model_validate(choices).model_dump()
            seen = self._seen(source)
            answer: dict[str, Any] = {"food": seen.is_food is not False or options["assume_food"]}
            try:
                analysis = self.lens.revise(seen, **options)
            except DishLensError as error:  # A faulty filter costs only the recipes. A faulty correction raises again.
                options = {name: options[name] for name in ("dish", "present", "absent", "assume_food")}
                analysis, answer["problem"] = self.lens.revise(seen, **options, top_recipes=0), _sentence(error)
            if preview:
                answer["preview"] = views.data_uri(_small(source))
            return answer | views.results(self.lens, analysis, options) if answer["food"] else answer

    def page_map(self, photo: Any, label: str) -> Iterator[str]:
        """Ever sharper maps."""
        progress = gr.Progress()
        with _explained():
            source, target = self._chosen(photo), _label(label)
            for why in self.lens.explain_steps(source, target, progress=lambda *counts: progress(counts)):
                yield views.data_uri(why.image)

    def page_scale(self, row: Any, servings: Any) -> str:
        with _explained():
            if not isinstance(row, int) or not 0 <= row < len(self.lens.cookbook):
                raise DishLensError("expected the number of one of the cookbook's recipes")
            return views.amounts(self.lens.cookbook[row], servings)

    def _look(self, source: Path | bytes) -> Analysis:
        return self.lens(source, top_recipes=0)

    def _chosen(self, photo: Any) -> Path | bytes:
        """An upload, or an example by its number."""
        if isinstance(photo, int) and 0 <= photo < len(self.examples):
            return self.examples[photo].photo
        return self._uploaded(photo)

    def _uploaded(self, photo: Any) -> Path:
        if isinstance(photo, dict) and (path := self.uploads.find(photo.get("path"))):
            return path
        raise DishLensError(
            f"expected a photo uploaded in the last {limits.KEEP_MINUTES} minutes: upload it again. "
            "Addresses and paths are not read."
        )


def _label(label: Any) -> str | None:
    if label is not None and not isinstance(label, str):
        raise DishLensError(f"expected the label to be text, found {type(label).__name__}")
    return label and label[:200]


def _small(source: Path | bytes) -> Image.Image:
    photo = load_photo(source, PREVIEW_SIDE)
    photo.thumbnail((2 * PREVIEW_SIDE, 2 * PREVIEW_SIDE))
    return photo


def build(lens: DishLens, examples: Sequence[Example], uploads: Uploads) -> gr.Blocks:
    # Gradio otherwise keeps past requests, and tabulates them after each one, for a dashboard that is shut here.
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "1")
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(sys.maxsize))
    endpoints = Endpoints(lens, examples, uploads)
    with gr.Blocks(title="dishlens", analytics_enabled=False, fill_width=True) as blocks:
        gr.api(endpoints.analyze, api_name="analyze", **ANSWERS)
        gr.api(endpoints.explain, api_name="explain", **MAPS)
        events = {
            "answer": gr.api(endpoints.page_answer, api_visibility="private", **ANSWERS)["id"],
            "map": gr.api(endpoints.page_map, api_visibility="private", **MAPS)["id"],
            "scale": gr.api(endpoints.page_scale, api_visibility="private", **ANSWERS)["id"],
        }
        script = "\n".join((views.HERE / name).read_text("utf-8") for name in ("queue.js", "intake.js", "page.js"))
        gr.HTML(views.shell(lens, examples, events), js_on_load=script, apply_default_css=False)
    return blocks.queue(max_size=limits.QUEUE, api_open=False)
