"""What indexing has to tell."""

from collections import Counter
from dataclasses import dataclass, field, replace

from ..markup import counted
from .editions import Comparison
from .readers import Skipped
from .readers.omissions import Omissions, first, listed, some
from .recipe import Recipe


@dataclass
class IndexReport:
    """The lists hold titles. `replaced` counts the recipes that the index had already, changed or not."""

    read: int = 0
    total: int = 0
    photos: int = 0
    lines: int = 0
    refitted_crf: bool = False
    was_added_to: bool = False
    replaced: int = 0
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    pruned: bool = False
    without_ingredients: list[str] = field(default_factory=list)
    without_steps: list[str] = field(default_factory=list)
    bad_photos: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    omissions: Omissions = field(default_factory=Omissions)
    unmatched: Counter[str] = field(default_factory=Counter)

    def count(self, recipe: Recipe) -> None:
        self.read += 1
        self.without_ingredients += [] if recipe.ingredients else [recipe.title]
        self.without_steps += [] if recipe.instructions else [recipe.title]

    def count_changes(self, comparison: Comparison, pruned: bool) -> None:
        old, new = comparison.old, comparison.new
        earlier = {now: old[before] for before, now in comparison.successors.items()}
        self.was_added_to, self.pruned, self.replaced = True, pruned, len(earlier)
        self.added = [one.title for at, one in enumerate(new) if at not in earlier]
        self.changed = [one.title for at, one in enumerate(new) if at in earlier and earlier[at].whole != one.whole]
        self.gone = [old[at].title for at in sorted(comparison.gone)]

    def summary(self) -> str:
        out = [f"Read {counted(self.read, 'recipe')}. The cookbook holds {self.total:,}, {self.photos:,} with a photo."]
        if self.was_added_to:
            out += [*listed("Added", self.added), *listed("Changed", self.changed)]
            out += [f"Unchanged: {same:,}"] if (same := self.replaced - len(self.changed)) else []
            fate = "and removed" if self.pruned else "but kept (--prune removes them)"
            out += listed(f"Gone from their source, {fate}", self.gone)
        if self.skipped:
            out.append(f"Skipped {len(self.skipped):,}:")
            places: dict[str, list[str]] = {}
            for skip in self.skipped:
                places.setdefault(skip.reason, []).append(skip.where)
            commonest = sorted(places, key=lambda reason: -len(places[reason]))
            out += [f"  {line}" for line in first([f"{why}: {some(places[why])}" for why in commonest])]
        out += listed("Without ingredients, so never shown as free of anything", self.without_ingredients)
        out += listed("Without steps", self.without_steps)
        out += replace(self.omissions, photos=[*self.omissions.photos, *self.bad_photos]).lines()
        if self.lines:
            out.append(f"Matched {1 - self.unmatched.total() / self.lines:.1%} of {self.lines:,} ingredient lines.")
        if self.unmatched:
            out.append("The commonest unmatched lines (--ingredients FILE adds your own names):")
            out += [f"  {count:>5} x {line[:80]}" for line, count in self.unmatched.most_common(10)]
        if self.refitted_crf:
            out.append("The CRF was fitted to this cookbook.")
        return "\n".join(out)
