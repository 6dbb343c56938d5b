"""The templates. They escape every value, so users' text stays text."""

import base64
import io
import json
import re
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from ..nutrition import DISCLAIMER
from ..nutrition.scaling import MAX_SERVINGS
from . import limits, recipe_export

HERE = Path(__file__).parent


def render(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values).strip()


def text(name: str, **values: Any) -> str:
    """One of the parts of the page that never change."""
    return str(getattr(_templates.get_template("texts.html").make_module(values), name)()).strip()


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


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _listed(names: list[str]) -> str:
    *first, last = names if len(names) <= 5 else [*names[:4], f"{len(names) - 4} more"]
    return f"{', '.join(first)} and {last}" if first else last


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    counted=_counted,
    data_uri=data_uri,
    link_host=link_host,
    listed=_listed,
    number=lambda value: f"{value:,.1f}".removesuffix(".0"),
    percent="{:.0%}".format,
    yield_of=recipe_export.yield_of,
)
_templates.globals.update(
    action=lambda kind, **fields: json.dumps({"kind": kind, **fields}),  # For a button's data-action. See `Action`.
    limits=limits,
    DISCLAIMER=DISCLAIMER,
    MAX_SERVINGS=MAX_SERVINGS,
    NUTRIENTS=recipe_export.NUTRIENTS,
)
