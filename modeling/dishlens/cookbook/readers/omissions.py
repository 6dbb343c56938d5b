"""What a source offers or refers to, and its recipes do not get."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Omissions:
    columns: dict[str, list[str]] = field(default_factory=dict)  # By table.
    photos: list[str] = field(default_factory=list)
    components: set[str] = field(default_factory=set)
    introductions: set[str] = field(default_factory=set)  # Files of several recipes with text before the first.

    def lines(self) -> list[str]:
        lines = [
            f"Columns not used in {table}: {some(names)}. --column FIELD=NAME reads one, as in notes={names[0]}."
            for table, names in list(self.columns.items())[:10]
        ]
        if len(self.columns) > 10:
            rest = dict.fromkeys(name for names in list(self.columns.values())[10:] for name in names)
            lines.append(f"Columns not used in {len(self.columns) - 10:,} more tables: {some(list(rest))}.")
        lines += listed("Without their photo", self.photos)
        lines += listed("Without a recipe that they are made from", sorted(self.components))
        return lines + listed("Files whose text before the first recipe is not used", sorted(self.introductions))


def listed(what: str, items: Sequence[str]) -> list[str]:
    """One line that counts the items and names the first, or none."""
    return [f"{what}: {len(items):,} ({some(items, 5)})"] if items else []


def some(items: Sequence[str], shown: int = 20) -> str:
    return ", ".join(first(items, shown))


def first(items: Sequence[str], shown: int = 20) -> list[str]:
    return list(items) if len(items) <= shown else [*items[:shown], f"and {len(items) - shown:,} more"]
