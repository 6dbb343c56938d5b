"""Where each block of a written recipe goes. Nothing is dropped: what fits nowhere else is a note.

A known heading says where its blocks go. Under any other, their shape does: a list of things is ingredients, a numbered
list is steps, and prose is notes, or the steps of a recipe that has no others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dishlens.cookbook.readers.blocks import Block
from dishlens.cookbook.readers.facts import facts_in
from dishlens.cookbook.readers.lines import Line, has_amount, nested

_FULL_STOPS = (".", "!", "?", "。", "！", "？")
_SENTENCE_ENDS = (*_FULL_STOPS, ":", "：")
_WRAPPED = range(50, 121)  # Characters. A line this long may have been broken by its editor.
_LONG = 14  # Words. Ingredients have fewer, but for those with an amount.


@dataclass(slots=True)
class _Heading:
    level: int
    section: str | None
    name: str
    is_used: bool = False
    adopts: bool = False  # Nothing stands right under it, so its parts may have headings as high as its own.


@dataclass(slots=True)
class _Placed:
    place: str  # ingredients, instructions, notes, nutrition, description, or, until all is read, prose or remark
    lines: list[str]
    group: str


@dataclass
class Outline:
    """`fields` are arguments of `make_recipe`. `links` are the targets of those among the ingredients."""

    fields: dict[str, Any] = field(default_factory=lambda: {"times": {}})
    links: list[str] = field(default_factory=list)
    is_recipe: bool = False


def read_outline(blocks: Sequence[Block], has_ingredients: bool, has_steps: bool) -> Outline:
    """`blocks` are without the title. The flags say what the front matter has given."""
    return _Reader(blocks, has_ingredients, has_steps).outline


class _Reader:
    def __init__(self, blocks: Sequence[Block], has_ingredients: bool, has_steps: bool) -> None:
        self.outline = Outline()
        self.placed: list[_Placed] = []
        self.trail: list[_Heading] = []  # The headings above this point.
        self.has_steps, self.has_ingredients, self.is_numbered = has_steps, has_ingredients, False
        self.expects_ingredients = has_ingredients or any(block.lists_ingredients for block in blocks)
        self.rules = 0
        is_ruled = False
        for block in blocks:
            if block.level:
                self._enter(block)
            elif block.kind == "rule":
                self.rules += 1
                is_ruled = (self.rules == 2 and self.has_ingredients and not self.expects_ingredients) or is_ruled
                if is_ruled and self.rules == 2:  # RecipeMD's steps follow its second rule.
                    self._leave(0)
                    self.trail.append(_Heading(0, "instructions", ""))
            elif block.kind != "image":
                self._add(block)
        self._leave(0)
        self._finish()
        lines = self.outline.fields["ingredients"]
        amounts = sum(has_amount(line.text) for line in lines)
        self.outline.is_recipe = (
            self.expects_ingredients
            or has_steps
            or any(block.heading.section == "instructions" for block in blocks)
            or amounts >= (1 if is_ruled else max(2, len(lines) / 3))
        )

    def _enter(self, block: Block) -> None:
        section, name = block.heading
        if name and self._take_facts(name):
            name = ""
        last = self.trail[-1] if self.trail else None
        if last and last.section in ("ingredients", "instructions") and not (section or last.is_used or last.name):
            last.adopts = True
        self._leave(block.level, adopted=section is None)
        self.trail.append(_Heading(block.level, None if section == "recipe" else section, name))

    def _leave(self, level: int, adopted: bool = False) -> None:
        while self.trail and self.trail[-1].level >= level and not (adopted and self.trail[-1].adopts):
            section, heading = self._section(), self.trail.pop()
            if heading.name and not heading.is_used:
                self._put("instructions" if section == "instructions" else "notes", [heading.name])

    def _section(self) -> str | None:
        return next((heading.section for heading in reversed(self.trail) if heading.section), None)

    def _put(self, place: str, lines: list[str]) -> None:
        self.placed.append(_Placed(place, lines, nested(*(heading.name for heading in self.trail))))
        for heading in self.trail:
            heading.is_used = True

    def _take_facts(self, line: str) -> bool:
        """Takes a line's times, servings or credit, unless that would overwrite any."""
        facts, fields = facts_in(line), self.outline.fields
        times = facts.pop("times", {})
        if not (facts or times) or facts.keys() & fields.keys() or times.keys() & fields["times"].keys():
            return False
        fields |= facts | {"times": fields["times"] | times}
        return True

    def _add(self, block: Block) -> None:
        section, lines = self._section(), block.lines
        if section not in ("instructions", "nutrition") and block.kind != "numbered":
            # After the ingredients, "Bake 50 min." is a step.
            is_step = section != "notes" and self.has_ingredients
            lines = [line for line in lines if (is_step and line.endswith(".")) or not self._take_facts(line)]
        if not lines:
            return
        place = self._place(block, lines, section)
        if place == "ingredients":
            self.outline.links += block.links
            self.has_ingredients, self.is_numbered = True, block.kind == "numbered"
        elif block.kind == "paragraph" and place != "nutrition":
            lines = _unwrapped(lines)
        self._put(place, lines)

    def _place(self, block: Block, lines: list[str], section: str | None) -> str:
        if section in ("notes", "nutrition"):
            return section
        is_prose, amounts = _is_prose(block.kind, lines), sum(map(has_amount, lines))
        if block.lists_ingredients:
            return "ingredients"
        if section == "instructions":
            is_list = block.kind == "bullets" and amounts == len(lines) and not is_prose
            return "ingredients" if is_list and not any(line.endswith(_SENTENCE_ENDS) for line in lines) else section
        if block.kind == "numbered" and amounts * 2 < len(lines):
            is_first = section == "ingredients" and not self.has_ingredients and not is_prose
            continues = self.is_numbered and not is_prose and self.placed[-1].place == "ingredients"
            return "ingredients" if is_first or continues else "instructions"
        if section == "ingredients":
            if block.kind != "paragraph" or not is_prose:
                return section
            return "prose" if self.has_ingredients else "remark"
        if not is_prose:
            if block.kind == "paragraph":
                follows = bool(self.trail) and not self.trail[-1].is_used and self._last_place() == "ingredients"
                is_listed = follows or (
                    amounts * 2 >= len(lines) and (bool(self.trail) or not self.expects_ingredients)
                )
            else:
                is_listed = bool(amounts) or self.has_ingredients or not self.expects_ingredients
            if is_listed and section is None:
                return "ingredients"
        if self.has_ingredients and section is None:
            return "prose"
        is_introduction = section == "description" or not any(heading.name for heading in self.trail)
        return "description" if is_introduction and block.kind == "paragraph" else "notes"

    def _last_place(self) -> str | None:
        return self.placed[-1].place if self.placed else None

    def _finish(self) -> None:
        has_steps = self.has_steps or any(one.place == "instructions" for one in self.placed)
        last = {one.group: at for at, one in enumerate(self.placed) if one.place == "ingredients"}
        fields = self.outline.fields
        fields |= {place: [] for place in ("ingredients", "instructions", "notes", "nutrition")}
        topic = ""
        for at, one in enumerate(self.placed):
            place, lines = one.place, one.lines
            if place == "prose":
                place = "notes" if has_steps or at < last.get(one.group, 0) else "instructions"
            elif place == "remark":
                place = "notes" if last else "ingredients"
            elif place == "description" and "description" not in fields:
                fields["description"], lines = " ".join(lines), []
            if place in ("ingredients", "instructions"):
                fields[place] += [Line(line, one.group) for line in lines]
            elif place == "nutrition":
                fields[place] += [one.group] * bool(one.group) + lines
            else:
                fields["notes"] += [f"{one.group}:"] * (one.group not in ("", topic)) + lines
                topic = one.group


def _is_prose(kind: str, lines: list[str]) -> bool:
    """Whether most of it is sentences."""
    may_be_wrapped = kind == "paragraph" and len(lines[0]) in _WRAPPED and lines[-1].endswith(_SENTENCE_ENDS)
    texts = _unwrapped(lines) if may_be_wrapped else lines
    ends = _SENTENCE_ENDS if kind == "paragraph" else _FULL_STOPS  # In a list, a colon ends a label.
    sentences = [text for text in texts if text.endswith(ends) or len(text.split()) > _LONG]
    return sum(not has_amount(text) for text in sentences) * 2 > len(texts)


def _unwrapped(lines: list[str]) -> list[str]:
    """With each line that only continues a sentence joined to the one before."""
    joined: list[list[str]] = []
    for line in lines:
        before = joined[-1][-1] if joined else "."
        signs = line[0].islower() + (len(before) in _WRAPPED) + lines[-1].endswith(_SENTENCE_ENDS)
        if not before.endswith(_SENTENCE_ENDS) and signs >= 2:
            joined[-1].append(line)
        else:
            joined.append([line])
    return [" ".join(parts) for parts in joined]
