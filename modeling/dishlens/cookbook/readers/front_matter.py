"""The metadata block at the top of a Markdown or Cooklang file."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

import yaml

from dishlens.cookbook.readers.facts import time_name, times_in
from dishlens.cookbook.readers.fields import labelled
from dishlens.cookbook.readers.headings import read_heading
from dishlens.cookbook.readers.lines import lines_of
from dishlens.cookbook.readers.values import as_items, as_text, first_of, key_words, web_address
from dishlens.errors import DishLensError

_BLOCK = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^\1[ \t]*$", re.DOTALL | re.MULTILINE)
_MAX_ALIASES = 12  # Each can double what the block stands for.
_KEYS = {
    "id": ("id", "slug", "uid"),
    "title": ("title", "name"),
    "other_names": ("aliases", "other_names"),
    "description": ("description", "introduction", "summary"),
    "cuisine": ("cuisine",),
    "servings": ("servings", "serves", "yield", "portions"),
    "author": ("author", "authors", "source.author"),
    "url": ("url", "source.url", "source_url", "link", "source"),
    "nutrition": ("nutrition",),
}
_PHOTOS = ("image", "images", "picture", "pictures", "photo", "cover", "featured_image", "thumbnail", "banner")
# These steer a site generator or a note-taking app, and say nothing about the dish.
_SETTINGS = re.compile(
    r"layout|template|type|draft|publish(?:ed)?|permalink|weight|toc|comments|lang|locale|css ?class(?:es)?"
    r"|date|created|updated|modified|lastmod|id|slug|uid|components"
)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The YAML (between ---) or TOML (between +++) block with lower-case keys, and the text after it."""
    block = _BLOCK.match(text)
    if not block:
        return {}, text
    try:
        data = _load_yaml(block[2]) if block[1] == "---" else tomllib.loads(block[2])
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        cause = " ".join(str(error).split())
        raise DishLensError(f"the front matter is not valid ({cause}); a value with a colon needs quotes") from error
    if data is not None and not isinstance(data, dict):  # Two horizontal rules with text between them.
        return {}, text
    metadata = {key.lower(): value for key, value in (data or {}).items() if value not in ("null", "~")}
    return metadata, text[block.end() :]


def _load_yaml(text: str) -> Any:
    if "*" in text and sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > _MAX_ALIASES:
        raise DishLensError(f"the front matter has over {_MAX_ALIASES} YAML aliases; write their values out")
    # BaseLoader builds only strings, lists and dicts, so the id 007 and the title No stay as written.
    return yaml.load(text, yaml.BaseLoader)


def metadata_fields(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe's fields, from Cooklang's canonical keys and static sites' usual ones. Other keys become notes."""
    rest = {key: value for key, value in metadata.items() if value and key not in _PHOTOS}
    if isinstance(rest.get("source"), dict):
        rest |= {f"source.{key}": value for key, value in rest.pop("source").items()}
    fields: dict[str, Any] = {"times": times_in(rest), "ingredients": [], "instructions": [], "notes": []}
    for field, keys in _KEYS.items():
        fitting = (key for key in keys if key in rest and (field != "url" or web_address(rest[key])))
        if key := next(fitting, None):
            fields[field] = as_items(rest.pop(key)) if field == "other_names" else rest.pop(key)
    for key, value in rest.items():
        section, name = read_heading(key_words(key).removeprefix("recipe").strip())
        if time_name(key) or _SETTINGS.fullmatch(key_words(key)):
            continue
        if section in ("ingredients", "instructions"):
            fields[section] += lines_of(value, name.capitalize())
        else:
            fields["notes"] += lines_of(value) if section == "notes" and not name else labelled({key: value})
    return {key: value for key, value in fields.items() if value}


def with_metadata(fields: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a file's text joined with its metadata's. Where only one can hold, the other becomes a note."""
    joined = {**fields, **given, "times": fields.get("times", {}) | given.get("times", {})}
    for name in ("ingredients", "instructions", "notes"):
        written = lines_of(fields.get(name))
        texts = {line.text for line in written}
        joined[name] = [*(line for line in lines_of(given.get(name)) if line.text not in texts), *written]
    for name in ("title", "description", "servings", "author", "cuisine", "url", "nutrition"):
        if fields.get(name) and name in given and as_text(fields[name]) != as_text(given[name]):
            joined["notes"].append(fields[name] if name == "description" else labelled({name: fields[name]}))
    return joined


def metadata_photos(metadata: Mapping[str, Any]) -> list[object]:
    photos = [photo for key in _PHOTOS for photo in as_items(metadata.get(key))]
    return [first_of(photo, "image", "path", "src", "url") if isinstance(photo, dict) else photo for photo in photos]
