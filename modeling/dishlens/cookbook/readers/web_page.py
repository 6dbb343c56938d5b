"""Saved web pages: their schema.org data, and what recipe-scrapers finds besides. No connection is opened."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin, urlsplit

from dishlens.cookbook.readers.facts import times_in
from dishlens.cookbook.readers.fields import Skipped, make_recipe
from dishlens.cookbook.readers.files import SourceFile
from dishlens.cookbook.readers.lines import Line, lines_of
from dishlens.cookbook.readers.photos import find_photo
from dishlens.cookbook.readers.schema_org import recipes_in
from dishlens.cookbook.readers.values import as_text, web_address
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError

MAX_PAGE_BYTES = 50_000_000
_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(\S+)")
_NO_SITE = "https://saved.invalid/"
_SYNTAXES = ["json-ld", "microdata"]
_LINE_BREAK = re.compile(r"<br ?/?>|</(?:li|p|div|h\d)>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


def read_web_page(file: SourceFile) -> Iterator[Recipe | Skipped]:
    try:
        import extruct
        from bs4 import BeautifulSoup, SoupStrainer, UnicodeDammit
        from recipe_scrapers import scrape_html
    except ImportError as error:
        raise DishLensError(
            'saved web pages need recipe-scrapers: run `pip install ".[web]"` in the dishlens folder'
        ) from error

    page = UnicodeDammit(file.read(MAX_PAGE_BYTES), user_encodings=["utf-8"], is_html=True).unicode_markup or ""
    head = BeautifulSoup(page, "html.parser", parse_only=SoupStrainer(["link", "meta"]))
    claims = [tag.get("href") for tag in head.select("link[rel~=canonical]")]
    claims += [tag.get("content") for tag in head.select('meta[property="og:url"]')]
    url = next(filter(None, map(web_address, (*claims, *_SAVED_FROM.findall(page)))), None)
    data = _attempt(lambda: extruct.extract(page, syntaxes=_SYNTAXES, errors="ignore", uniform=True)) or {}
    recipes: list[dict[str, Any]] = []
    for syntax in _SYNTAXES:  # A page may give one recipe in both, and may only name the related ones.
        titles = [fields["title"] for fields in recipes]
        found = (_without_tags(fields) for fields in recipes_in(data.get(syntax)))
        recipes += [one for one in found if (one["ingredients"] or one["instructions"]) and one["title"] not in titles]
    if len(recipes) < 2 and (scraper := _attempt(lambda: scrape_html(page, url or _NO_SITE, supported_only=False))):
        recipes = [_completed(recipes[0] if recipes else {}, scraper)]
    if not recipes:
        raise DishLensError("found no recipe in the page: expected schema.org data, or a site recipe-scrapers knows")
    for fields in recipes:
        yield _recipe(fields, file, url, alone=len(recipes) == 1)


def _without_tags(value: Any) -> Any:
    if isinstance(value, str):
        return _TAG.sub("", _LINE_BREAK.sub("\n", value))
    if isinstance(value, dict):
        return {key: _without_tags(inner) for key, inner in value.items()}
    return list(map(_without_tags, value)) if isinstance(value, list) else value


def _completed(fields: dict[str, Any], scraper: Any) -> dict[str, Any]:
    """With what only the page's text has: groups, notes, and any field that its schema.org data lacks."""
    calls = {name: name for name in ("title", "ingredients", "instructions", "description", "cuisine", "author")}
    for field, call in (calls | {"servings": "yields", "nutrition": "nutrients"}).items():
        fields[field] = fields.get(field) or _attempt(getattr(scraper, call))
    minutes = {name: _attempt(getattr(scraper, name)) for name in ("prep_time", "cook_time", "total_time")}
    groups = _attempt(scraper.ingredient_groups) or []
    lines = [Line(text, as_text(group.purpose) or "") for group in groups for text in group.ingredients if text]
    if any(line.group for line in lines) and len(lines) >= len(lines_of(fields["ingredients"])):
        fields["ingredients"] = lines
    return fields | {
        "times": fields.get("times") or times_in(minutes, "min"),
        "notes": [_attempt(lambda: scraper.notes()), fields.get("notes")],
        "images": fields.get("images") or [str(_attempt(scraper.image) or "").removeprefix(_NO_SITE)],
    }


def _recipe(fields: dict[str, Any], file: SourceFile, url: str | None, alone: bool) -> Recipe | Skipped:
    images = [image for image in fields.pop("images") if image and isinstance(image, str)]
    # "Save page, complete" puts the page's images in a folder, but leaves their addresses in its schema.org data.
    saved = [f"{file.stem}_files/{posixpath.basename(urlsplit(image).path)}" for image in images]
    addresses = [urljoin(url, image) for image in images] if url else []
    photo = find_photo(file, [*images, *addresses], [*saved, *[file.stem] * alone])
    fields |= {"id": file.own_name if alone else None, "url": url or fields.get("url")}
    return make_recipe(file.where, **fields, **photo)


def _attempt(call: Any) -> Any:
    try:
        return call()
    except Exception:  # Its hundreds of scrapers raise whatever a missing element leads to.
        return None
