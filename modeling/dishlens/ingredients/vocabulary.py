"""The set of ingredients that dishlens knows, and the questions that can be asked of it."""

import csv
import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from dishlens.errors import DishLensError
from dishlens.ingredients.groups import Group, groups, usually_in
from dishlens.ingredients.ingredient import Ingredient, ingredients_from_rows
from dishlens.ingredients.matcher import Matcher
from dishlens.ingredients.mentions import Mentions, Sources
from dishlens.ingredients.words import Phrase, is_unspaced, phrase

_BUILT_IN = Path(__file__).parent.parent / "assets" / "ingredients.csv"
_TWO_WORDS = re.compile("[a-z]{3,} [a-z]{3,}").fullmatch


class Vocabulary:
    """Ingredients with their aliases and parents. It does not change once made."""

    def __init__(self, ingredients: Iterable[Ingredient]) -> None:
        self._entries: dict[str, Ingredient] = {}
        for ingredient in ingredients:
            if ingredient.name in self._entries:
                raise DishLensError(f"The ingredient {ingredient.name!r} is listed twice. Join its rows into one.")
            self._entries[ingredient.name] = ingredient
        self.names: tuple[str, ...] = tuple(self._entries)
        self._children = _children(self._entries)
        self._families: dict[str, frozenset[str]] = {}

    @staticmethod
    @cache
    def default() -> "Vocabulary":
        """The built-in vocabulary."""
        with _BUILT_IN.open(encoding="utf-8", newline="") as file:
            return Vocabulary(ingredients_from_rows(csv.DictReader(file)))

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> Ingredient:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def match(self, line: str) -> tuple[str, ...]:
        """The names that a recipe line asks for, in order and without repeats."""
        return self._matcher.match(line)

    def match_all(self, lines: Iterable[str]) -> tuple[str, ...]:
        """The names in any of the lines, in order and without repeats."""
        match = self._matcher.match
        return tuple(dict.fromkeys([name for line in lines for name in match(line)]))

    def could_be_new(self, line: str) -> bool:
        """Whether a line may name an ingredient that the vocabulary lacks."""
        return self._matcher.could_be_new(line)

    def merged(self, name: str) -> str:
        """The name that a recipe would use: "egg" for "boiled egg". Any other name comes back as it is."""
        while name in self._entries and self._entries[name].form:
            name = self._entries[name].parents[0]
        return name

    def lookup(self, text: str) -> str | None:
        """The name for a text that is exactly a name or an alias."""
        return self._spellings.get(phrase(text))

    def family(self, name: str) -> frozenset[str]:
        """The name, and everything that is a kind of it or made from it."""
        if name not in self._entries:
            return frozenset([name])
        if name not in self._families:
            found, waiting = {name}, [name]
            while waiting:
                new = set(self._children[waiting.pop()]) - found
                found |= new
                waiting += new
            self._families[name] = frozenset(found)
        return self._families[name]

    def spellings(self, name: str) -> tuple[str, ...]:
        """Every name and alias in the family, the name itself first."""
        family = self.family(name)
        members = (entry for entry in self._entries.values() if entry.name in family)
        return tuple(dict.fromkeys([name, *(text for entry in members for text in (entry.name, *entry.aliases))]))

    def meaning(self, term: str) -> Group | None:
        """The allergen group, diet or ingredient that a term is exactly a name of, in any known language."""
        own = _checked_phrase(term)
        for text in (own, *self._matcher.translator.readings(own)):
            if text in groups():
                return groups()[text]
            if name := self._spellings.get(text):
                return Group(name, (name,), name)
        return None

    def members(self, group: Group) -> dict[str, frozenset[str]]:
        """For each of a group's ingredients, its family less the group's exceptions."""
        if not group.exceptions:
            return {name: self.family(name) for name in group.ingredients}
        return {
            name: frozenset([name]).union(*map(self.family, set(self._children[name]) - set(group.exceptions)))
            for name in group.ingredients
        }

    def mentions(self, term: str, *, usual: bool = True) -> Mentions:
        """A test of whether a line names the term or any of its family, even in a note. The term may be any text.

        With `usual`, what usually holds the thing counts too.
        """
        own, group = _checked_phrase(term), self.meaning(term)
        if group is None:
            return Mentions(self._matcher, literal=own)
        members = self.members(group)
        names: Sources[str] = {}
        likely: Sources[Phrase] = {}
        for source, family in members.items():
            for name in family:
                names.setdefault(name, set()).add(source)
            for text in (text for name in family if usual for text in usually_in().get(name, ())):
                for spelling in self._spellings_of.get(text, [phrase(text)]):
                    likely.setdefault(spelling, set()).add(source)
        certain = {text: names[name] for name in names for text in self._spellings_of.get(name, [phrase(name)])}
        # A loose alias means more than the name it stands for: "oil" is also sesame oil.
        is_loose = self._spellings.get(own) == group.name and own != phrase(group.name) and not is_unspaced(own[0])
        return Mentions(self._matcher, certain, likely, literal=own if is_loose else ())

    def similar(self, term: str) -> list[str]:
        """The known terms that an unknown one holds, or may be a misspelling of."""
        text = term[:100].lower()
        inside = [*self.match(text), *filter(None, map(self.lookup, re.findall(r"\w+", text)))]
        if inside:
            return list(dict.fromkeys(inside))
        known = [*(name for group in groups().values() for name in (group.name, *group.names)), *self.names]
        known += [alias for entry in self._entries.values() for alias in entry.aliases]
        # Two letters swapped ("diary") are the likeliest slip, and one that `difflib` scores low.
        swaps = {text[:at] + text[at : at + 2][::-1] + text[at + 2 :] for at in range(len(text))}
        close = [name for name in known if name in swaps] or difflib.get_close_matches(text, set(known), 3, 0.75)
        return list(dict.fromkeys(close))

    def extended(self, ingredients: Iterable[Ingredient]) -> "Vocabulary":
        """A copy with a user's ingredients. A known name gains aliases and parents, and the user's aliases win."""
        added = list(ingredients)
        by_name = {phrase(name): name for name in self.names}
        for new in added:
            by_name.setdefault(_checked_phrase(new.name), new.name)
        claimed = {phrase(text) for new in added for text in (new.name, *new.aliases)}
        entries = {
            name: replace(entry, aliases=tuple(alias for alias in entry.aliases if phrase(alias) not in claimed))
            for name, entry in self._entries.items()
        }
        for new in added:
            name = by_name[phrase(new.name)]
            # A new name that was an alias ("tamari") stays in that family, so that filters still catch it.
            former = self.lookup(name)
            old = entries.get(name, Ingredient(name))
            parents = [by_name.get(phrase(parent)) or self.lookup(parent) or parent for parent in new.parents]
            if not parents and former and former != name:
                parents = [former]
            ordered = [*parents, *old.parents] if new.form and not old.form else [*old.parents, *parents]
            entries[name] = Ingredient(
                name=name,
                parents=tuple(dict.fromkeys(ordered)),
                form=old.form or new.form,
                staple=old.staple or new.staple,
                aliases=tuple(dict.fromkeys([*old.aliases, *new.aliases])),
                figures=old.figures | new.figures,
            )
        vocabulary = Vocabulary(entries.values())
        _ = vocabulary._spellings  # Report clashing aliases now, not at the first match.
        return vocabulary

    @cached_property
    def _spellings(self) -> dict[Phrase, str]:
        owners: dict[Phrase, str] = {}
        for entry in self._entries.values():
            for text in (entry.name, *entry.aliases):
                owner = owners.setdefault(_checked_phrase(text), entry.name)
                if owner != entry.name:
                    raise DishLensError(
                        f"Expected each spelling to mean one ingredient, but {text!r} stands for both {owner!r} and "
                        f"{entry.name!r}. Remove it from one, or make one the other's parent."
                    )
        # "Pepper" and "peppers" are different things, but "bell pepper" and "bell peppers" are not.
        plurals = {(*spelling[:-1], "peppers"): name for spelling, name in owners.items() if spelling[-1] == "pepper"}
        return self._run_together() | plurals | owners

    def _run_together(self) -> dict[Phrase, str]:
        """Two words as people also type them: "eggwhite", "soysauce"."""
        pairs = ((text, entry.name) for entry in self._entries.values() for text in (entry.name, *entry.aliases))
        return {phrase(text.replace(" ", "")): name for text, name in pairs if _TWO_WORDS(text)}

    @cached_property
    def _spellings_of(self) -> dict[str, list[Phrase]]:
        found: dict[str, list[Phrase]] = {}
        for spelling, name in self._spellings.items():
            found.setdefault(name, []).append(spelling)
        return found

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._spellings, self.family)


def _checked_phrase(text: str) -> Phrase:
    folded = phrase(text)
    if not any(word[0].isalpha() for word in folded):
        raise DishLensError(f"Expected an ingredient's name, found {text!r}, which has no letters.")
    return folded


def _children(entries: dict[str, Ingredient]) -> dict[str, list[str]]:
    """Each name's direct descendants, once the parents are known to exist and to form no circle."""
    children: dict[str, list[str]] = {name: [] for name in entries}
    for entry in entries.values():
        if entry.form and not entry.parents:
            raise DishLensError(f"{entry.name!r} is marked as a form but has no parent. Name what it is a form of.")
        for parent in entry.parents:
            if parent not in entries:
                raise DishLensError(
                    f"The parent {parent!r} of {entry.name!r} is not an ingredient. Correct it, or give it a row."
                )
            children[parent].append(entry.name)
    try:
        TopologicalSorter(children).prepare()
    except CycleError as error:
        raise DishLensError(f"Parents form a circle: {' -> '.join(error.args[1])}. Remove one of them.") from error
    return children
