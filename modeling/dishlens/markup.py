"""Counts in words, and users' text in Markdown."""

import re
from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def plain_markdown(text: object) -> str:
    """One line that Markdown shows as it is, in a table too."""
    return re.sub(r"([\\`*_\[\]<>|&~#!$@:])", r"\\\1", " ".join(str(text).split()))


def markdown_table(header: Sequence[str], body: Iterable[Sequence[object]]) -> str:
    """The body's cells are shown as they are."""
    lines = [header, ["---"] * len(header), *([plain_markdown(cell) for cell in row] for row in body)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
