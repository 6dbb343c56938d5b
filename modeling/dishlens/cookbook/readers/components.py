"""Recipes that are made from other recipes of their source, as a tart is from its base."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import unquote

from dishlens.cookbook.readers.blocks import BY_NAME
from dishlens.cookbook.readers.fields import Skipped, with_components
from dishlens.cookbook.readers.files import BAD_FILE, SourceFile, name_key
from dishlens.cookbook.readers.photos import find_photo
from dishlens.cookbook.readers.values import web_address
from dishlens.cookbook.recipe import Recipe

_SUFFIXES = (".md", ".markdown", ".cook")
MAX_COMPONENTS = 50


@dataclass(frozen=True, slots=True)
class Written:
    """A recipe before its references are followed.

    `images` and `usual_images` are as in `find_photo`. `links` may lead to recipes, and `components` must.
    """

    recipe: Recipe | Skipped
    images: Sequence[object]
    usual_images: Sequence[str]
    links: Sequence[str] = ()
    components: Sequence[str] = ()


Parser = Callable[[SourceFile], list[Written]]


def read_written(file: SourceFile, parse: Parser) -> Iterator[Recipe | Skipped]:
    for written in parse(file):
        recipe = with_components(written.recipe, _components(file, written, parse, {file.name}))
        if isinstance(recipe, Recipe):
            recipe = replace(recipe, **find_photo(file, written.images, written.usual_images))
        yield recipe


def _components(file: SourceFile, written: Written, parse: Parser, seen: set[str]) -> Iterator[Recipe | Skipped]:
    """Those of a recipe and theirs in turn, each once."""
    for reference in (*written.components, *written.links):
        is_needed = reference in written.components
        other = _locate(file, reference) or (_titled(file, reference, parse) if is_needed else None)
        if other and other.name in seen:
            continue
        parts = _parsed(other, parse) if other and len(seen) <= MAX_COMPONENTS else []
        if other and len(parts) == 1:
            seen.add(other.name)
            yield from _components(other, parts[0], parse, seen)
            yield parts[0].recipe
        elif is_needed:
            file.tree.omissions.components.add(f"{file.where} needs {reference!r}")


def _locate(file: SourceFile, reference: str) -> SourceFile | None:
    """The file at that path, or else of that name, in which case and punctuation do not matter."""
    path = unquote(reference.partition("#")[0]).removeprefix(BY_NAME).rstrip("/")
    if not path or web_address(path):
        return None
    stem, suffix = posixpath.splitext(path)
    names = [(stem if suffix.lower() in (*_SUFFIXES, ".html") else path) + ending for ending in _SUFFIXES]
    return next(filter(None, (look(name) for look in (file.beside, file.anywhere) for name in names)), None)


def _titled(file: SourceFile, title: str, parse: Parser) -> SourceFile | None:
    tree = file.tree
    if tree.titles is None:
        others = [SourceFile(tree, name) for name in tree.names() if name.lower().endswith(_SUFFIXES)]
        recipes = ((other.name, one.recipe) for other in others for one in _parsed(other, parse))
        tree.titles = {name_key(recipe.title): name for name, recipe in recipes if isinstance(recipe, Recipe)}
    name = tree.titles.get(name_key(title))
    return SourceFile(tree, name) if name else None


def _parsed(file: SourceFile, parse: Parser) -> list[Written]:
    with suppress(*BAD_FILE):  # It is reported when its own turn comes.
        return parse(file)
    return []
