"""Markdown as a flat run of headings, paragraphs and lists, without its markup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from dishlens.cookbook.readers.facts import facts_in
from dishlens.cookbook.readers.headings import Heading, read_heading
from dishlens.cookbook.readers.lines import is_label
from dishlens.cookbook.readers.values import join_words
from dishlens.tables import as_list

LABEL_LEVEL = 7  # Of "**Ingredients**". A label such as "**Pastry**" is one deeper.
BY_NAME = "wiki:"  # Before a link's target that Obsidian finds anywhere by its name.

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|%%[^%]*%%", re.DOTALL)
_OTHER_IMAGE = re.compile(r"""(?:<img|\{\{[<%] *(?:figure|img))\b[^<>]*?\bsrc=["']([^"'<>]+)["'][^<>]*>(?:}})?""")
_WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]|#\n]*?)(#[^\[\]|\n]*?)?(?:\\?\|([^\[\]\n]*))?]]")
_TEMPLATE_PATH = re.compile(r"""\{\{(?:< *(?:rel)?ref)? *["']([^"'{}\n]+)["'][^{}\n]*}}""")
_TEMPLATE = re.compile(r"\{\{(?:[<%]| *site\.)[^{}\n]*}}|\{%[^{}\n]*%}")
_LINE_BREAK = re.compile(r"<br ?/?>|</(?:li|p|div|tr)>", re.IGNORECASE)
_TAG = re.compile(r"</?(?:[abiup]|em|strong|span|div|su[bp]|small|center|details|summary|[uo]l|li)(?: [^<>]*)?>")
_MARKER = re.compile(r"^\[(?:[ xX]|![\w-]+)][+-]?\s*")  # A check box, or the kind of an Obsidian callout.
_TYPED_ITEM = re.compile(r"(?:(?P<bullet>[-–*+] |[•·▢☐◦▪] ?)|\d{1,2}(?:[.)] |、))\s*(?P<text>\S.*)")
_PROGRAM = re.compile(r"button|dataview\w*|meta-bind.*|query|tasks|base|mermaid|js|javascript|css|python|sh|bash")
_AMOUNT_COLUMN = re.compile(
    r"amount|quantit|qty|measure|weight|menge|cantidad|用量|数量|unit|einheit|单位", re.IGNORECASE
)
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


@dataclass(slots=True)
class Block:
    kind: str  # heading, paragraph, bullets, numbered, table, rule or image
    lines: list[str] = field(default_factory=list)
    level: int = 0
    links: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)

    @property
    def heading(self) -> Heading:
        return read_heading(self.lines[0], self.level == 1) if self.level else Heading(None, "")

    @property
    def lists_ingredients(self) -> bool:
        """Whether it is their heading, or a table with a column of them."""
        return "ingredients" in [self.heading.section, *(read_heading(cell).section for cell in self.header)]


def read_blocks(text: str) -> list[Block]:
    text = _OTHER_IMAGE.sub(r"![](<\1>)", _TEMPLATE_PATH.sub(r"\1", _COMMENT.sub("", text)))
    text = _WIKI_LINK.sub(_as_link, _TEMPLATE.sub("", text))
    blocks: list[Block] = []
    images: list[Block] = []
    for block in _blocks(_PARSER.parse(text)):
        last = blocks[-1] if blocks else Block("rule")
        if block.kind == "image":
            images.append(block)
        elif block.kind == last.kind and block.kind in ("bullets", "numbered"):
            last.lines += block.lines
            last.links += block.links
        else:
            blocks += [*images, block]
            images.clear()
    return blocks + images


def _as_link(found: re.Match[str]) -> str:
    embeds, target, anchor, shown = found.groups("")
    if embeds and re.search(r"\.(?!md$)\w{3,4}$", target):
        return f"![](<{BY_NAME}{target}>)"
    return f"[{shown or target.rpartition('/')[2] or anchor[1:]}](<{BY_NAME}{target}>)"


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    lists: list[str] = []
    cells: list[str] = []
    table = Block("table")
    for before, token in pairwise([Token("start", "", 0), *tokens]):
        if token.type in ("bullet_list_open", "ordered_list_open"):
            lists.append("bullets" if token.type == "bullet_list_open" else "numbered")
        elif token.type in ("bullet_list_close", "ordered_list_close"):
            lists.pop()
        elif token.type == "hr":
            yield Block("rule")
        elif token.type in ("fence", "code_block") and not _PROGRAM.fullmatch(token.info.strip()):
            yield from _paragraph([(line.strip(), False) for line in token.content.splitlines()], [])
        elif token.type == "tr_close":
            if before.type == "th_close":
                table.header = cells
            elif any(cells):
                table.lines.append(_row(table.header, cells))
            cells = []
        elif token.type == "table_close":
            if not table.lists_ingredients and not any(map(_AMOUNT_COLUMN.match, table.header)):
                table.lines[:0] = filter(None, [join_words(*table.header)])  # Markdown makes any first row a header.
            yield table
            table = Block("table")
        elif token.type == "inline":
            children = token.children or []
            yield from (Block("image", [str(child.attrs["src"])]) for child in children if child.type == "image")
            links = [str(child.attrs["href"]) for child in children if child.type == "link_open"]
            lines = _lines(children)
            whole = " ".join(text for text, _ in lines)
            if before.type in ("th_open", "td_open"):
                cells.append(whole)
                table.links += links
            elif whole and before.type == "heading_open":
                # A rule typed straight under some lines makes a heading of them all.
                yield from (
                    _paragraph(lines, links) if len(lines) > 1 else [Block("heading", [whole], int(before.tag[1]))]
                )
            elif whole and lists:
                yield from _item(lists[0], lines, links)
            else:
                yield from _paragraph(lines, links)


def _row(header: list[str], cells: list[str]) -> str:
    """With the amount and its unit first, as a cook writes them."""
    order = sorted(range(len(cells)), key=lambda at: not _AMOUNT_COLUMN.match(header[at]))
    return join_words(*(cells[at] for at in order))


def _lines(children: list[Token]) -> list[tuple[str, bool]]:
    """Each line's text, and whether all of it is bold."""
    lines, depth = [["", ""]], 0
    for child in children:
        depth += child.nesting if child.tag == "strong" else 0
        text = child.content if child.type in ("text", "code_inline") else "\n" * child.type.endswith("break")
        for number, piece in enumerate(_TAG.sub("", _LINE_BREAK.sub("\n", text)).split("\n")):
            lines += [["", ""]] if number else []
            lines[-1][0] += piece
            lines[-1][1] += "" if depth else piece
    texts = [(_MARKER.sub("", whole.strip()), not plain.strip(":： ")) for whole, plain in lines]
    return [(text, bold) for text, bold in texts if text]


def _item(kind: str, lines: list[tuple[str, bool]], links: list[str]) -> Iterator[Block]:
    """A label straight under a list is, to Markdown, part of the last item."""
    following = list(_paragraph(lines[1:], []))
    wrapped = following.pop(0).lines if following and following[0].kind == "paragraph" else []
    yield Block(kind, [" ".join([lines[0][0], *wrapped])], links=links)
    yield from following


def _paragraph(lines: list[tuple[str, bool]], links: list[str]) -> Iterator[Block]:
    """Splits off the lines that serve as headings, and those that were typed with a bullet."""
    blocks: list[Block] = []
    for text, bold in lines:
        if label := _label(text, bold):
            blocks += label
        elif item := _TYPED_ITEM.fullmatch(text):
            blocks.append(Block("bullets" if item["bullet"] else "numbered", [item["text"]]))
        elif text and blocks and blocks[-1].kind == "paragraph":
            blocks[-1].lines.append(text)
        elif text:
            blocks.append(Block("paragraph", [text]))
    if blocks:
        blocks[-1].links = links
    yield from blocks


def _label(text: str, bold: bool) -> list[Block]:
    """A line such as "**Ingredients**", "For the sauce:" or "Method: boil it" as a heading, and what follows that."""
    if not text or facts_in(text):
        return []
    name, rest = [*re.split(r"[:：]+\s*", text, maxsplit=1), ""][:2]
    section, ends_sentence = read_heading(name).section, name.endswith((".", "。", "!"))
    if rest:
        if section not in ("ingredients", "instructions"):
            return []
        listed = as_list(rest) if section == "ingredients" and not rest.startswith("[") else [rest]
        return [Block("heading", [name], LABEL_LEVEL), Block("paragraph", listed)]
    is_marked = (bold or name != text) and is_label(name)
    if ends_sentence or not (is_marked or (read_heading(name, True).section and not _TYPED_ITEM.fullmatch(text))):
        return []
    return [Block("heading", [name], LABEL_LEVEL + (section is None))]
