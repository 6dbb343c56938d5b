"""What every format shares: loose values become a `Recipe`, or the reason why they do not."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from dishlens.cookbook.readers.lines import Line, grouped, lines_of, nested
from dishlens.cookbook.readers.values import as_items, as_text, as_texts, key_words, web_address
from dishlens.cookbook.recipe import Recipe

_BARE_ADDRESS = re.compile(r"www\.\S+|[\w-]+(\.[\w-]+)*\.[a-z]{2,}/\S*")


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file or row that gave no recipe."""

    where: str
    reason: str


def make_recipe(
    where: str,
    *,
    id: object,
    title: object,
    ingredients: object,
    instructions: object,
    other_names: Iterable[object] = (),
    description: object = None,
    cuisine: object = None,
    servings: object = None,
    author: object = None,
    url: object = None,
    nutrition: object = None,
    times: dict[str, str] | None = None,
    notes: object = None,
    photo: bytes | None = None,
    photo_url: object = None,
) -> Recipe | Skipped:
    """`ingredients`, `instructions` and `notes` are anything that `lines_of` reads.

    Without an id, the recipe gets a short hash of its title and its ingredients (or, lacking those, its steps).
    """
    name = as_text(title)
    lines, spare = grouped(ingredients, colon_ends_heading=True)
    steps, spare_steps = grouped(instructions, colon_ends_heading=False)
    if not name:
        return Skipped(where, "no title")
    if not lines and not steps:
        return Skipped(where, f"{name!r} has neither ingredients nor instructions")
    remarks = [f"{group}: {text}" if group else text for text, group in lines_of(notes)]
    return Recipe(
        id=as_text(id) or hashlib.sha256("\n".join((name, *_texts(lines or steps))).encode()).hexdigest()[:16],
        title=name,
        ingredients=_texts(lines),
        ingredient_groups=_groups(lines),
        instructions=_texts(steps),
        instruction_groups=_groups(steps),
        other_names=as_texts(other_names),
        description=as_text(description),
        cuisine=as_text(cuisine),
        servings=as_text(servings),
        author=as_text(author),
        url=_link(as_text(url)),
        nutrition=_nutrition(nutrition) if nutrition else {},
        times=times or {},
        notes=(*remarks, *spare, *spare_steps),
        photo=photo,
        photo_url=web_address(photo_url),
    )


def labelled(values: Mapping[str, object]) -> list[str]:
    """Notes such as "Tags: quick, soup", for values that have no field of their own."""
    texts = {key: ", ".join(nested(group, text) for text, group in lines_of(value)) for key, value in values.items()}
    return [f"{key_words(key).capitalize()}: {text}" for key, text in texts.items() if text]


def with_components(recipe: Recipe | Skipped, components: Iterable[Recipe | Skipped]) -> Recipe | Skipped:
    """The recipe with those that it is made from, each as a group. Their steps come first."""
    parts = [part for part in components if isinstance(part, Recipe)]
    if isinstance(recipe, Skipped) or not parts:
        return recipe

    def under(name: str, groups: list[tuple[str, list[str]]]) -> list[Line]:
        return [Line(text, nested(name, group)) for group, texts in groups for text in texts]

    lines = under("", recipe.grouped_ingredients())
    lines += [line for part in parts for line in under(part.title, part.grouped_ingredients())]
    steps = [step for part in parts for step in under(part.title, part.grouped_instructions())]
    steps += under(recipe.title if steps else "", recipe.grouped_instructions())
    return replace(
        recipe,
        ingredients=_texts(lines),
        ingredient_groups=_groups(lines),
        instructions=_texts(steps),
        instruction_groups=_groups(steps),
        notes=(*recipe.notes, *(f"{part.title}: {note}" for part in parts for note in part.notes)),
    )


def _texts(lines: Sequence[Line]) -> tuple[str, ...]:
    return tuple(line.text for line in lines)


def _groups(lines: Sequence[Line]) -> tuple[str, ...]:
    groups = tuple(line.group for line in lines)
    return groups if any(groups) else ()


def _link(text: str | None) -> str | None:
    if text is None or web_address(text):
        return text
    return f"https://{text}" if _BARE_ADDRESS.fullmatch(text) else None


def _nutrition(value: object) -> dict[str, str]:
    """From a mapping ("saturatedFatContent" becomes "saturated fat") or from lines such as "Fat: 3 g"."""
    if isinstance(value, Mapping):
        pairs = [(str(key), as_text(amount)) for key, amount in value.items()]
    else:
        parts = [line.replace("：", ":").partition(":") for line in as_texts(as_items(value))]
        pairs = [(key, as_text(amount)) for key, colon, amount in parts if colon]
        pairs.append(("notes", as_text([key for key, colon, _ in parts if not colon])))
    facts: dict[str, str] = {}
    for key, amount in pairs:
        if amount and (name := as_text(key)) and not name.startswith("@"):
            name = key_words(name).removesuffix(" content")
            facts[f"{name} ({len(facts) + 1})" if name in facts else name] = amount  # Per serving, then per 100 g.
    return facts
