"""Reads a section's Markdown into headings, paragraphs, list items and tables.

People type sections too, so no sign that may carry meaning is taken for markup: "> 95 %", "5*3*2",
"# 4 bars" and a list of tests 4, 7 and 9 all stay as they were typed.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Control characters, which no value holds. Each stands for a sign that is kept from the parser.
_HIDDEN = str.maketrans("\x01\x02\x03\x04\x05\x06", "*#+-_>")
_KEPT_SIGNS = (
    (re.compile(r"\\\*|(?<=[^\W_])\*(?=[^\W_])|(?<=[0-9)])\*(?=[0-9(]|\.[0-9])"), "\x01"),
    (re.compile(r"(?m)^#(?= [0-9]+(?![0-9.)]))"), "\x02"),
    (re.compile(r"(?m)^\+(?= )"), "\x03"),
    (re.compile(r"(?m)^-(?= *$)"), "\x04"),
    (re.compile(r"(?<![\w.:!?])_(?!\w)|(?<=[/\\])_"), "\x05"),
    (re.compile(r">(?!\))"), "\x06"),
)
# Only a sentence begins a quotation. Before a figure or a limit, as in "> LOD" or "> Class 2", the sign is meant.
_MARKED_LINES = re.compile(r"(?m)^\x06.*(?:\n\x06.*)*")
_SENTENCE = re.compile(r"""\x06 [*_"'“‘…. ]*([^\W\d_]+)\b[^\s0-9]* (?![0-9]|[B-HJ-Z][0-9]*\b)\S+ \S+""")
_QUOTE_SIGN = re.compile(r"(?m)^\x06(?! *(?:[=£$€]|-?\.?[0-9]+(?![0-9]*[.)] )))")
_BREAK = re.compile(r"(?i)<br */?>")
_RULES = ("heading", "list", "hr", "newline", "emphasis", "backticks", "link", "fence", "blockquote")
_ESCAPED = re.compile(r"\\(?=[$#])")
_PLAIN = re.compile(r"[^\W\d_][^*_`|\[\n\\<]*")


class Span(NamedTuple):
    text: str  # "\n" is a line break
    bold: bool = False
    italic: bool = False


Spans = tuple[Span, ...]


class Block(NamedTuple):
    kind: Literal["paragraph", "heading", "item", "table", "rule"]
    spans: Spans = ()
    level: int = 0  # of a heading from 1, or the depth in lists and quotations
    number: int | None = None  # of an item in a numbered list
    rows: tuple[tuple[Spans, ...], ...] = ()  # the first holds the headings
    aligned: tuple[str, ...] = ()  # each column's "left", "center", "right" or ""


@cache
def _parser(tables: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero", {"maxNesting": 100}).enable([*_RULES, *(["table"] if tables else [])])
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    return parser


def blocks_of(text: str) -> list[Block]:
    if _PLAIN.fullmatch(text):
        return [Block("paragraph", (Span(text),))]
    source = _ESCAPED.sub("", re.sub(r"(?m)^( *)• ", r"\1- ", text))
    for sign, stand_in in _KEPT_SIGNS:
        source = sign.sub(stand_in, source)
    source = _MARKED_LINES.sub(_quotation, source)
    found = list(_blocks(_parser(True).parse(source)))
    if _lost_words(text, found):  # such as the cells of a row that is longer than its headings
        found = list(_blocks(_parser(False).parse(source)))
    if _lost_words(text, found):
        return [Block("paragraph", (Span(part),)) for part in re.split(r"\n\s*\n", text)]
    return found


def _quotation(lines: re.Match[str]) -> str:
    """Gives the parser back the signs of lines that are a quotation."""
    sentence = _SENTENCE.match(lines[0])
    return _QUOTE_SIGN.sub(">", lines[0]) if sentence and sentence[1].istitle() else lines[0]


def text_of(spans: Spans) -> str:
    return "".join(span.text for span in spans)


def plain(text: str) -> str:
    """The section without its markup, for a place that takes only text."""
    lines = []
    for block in blocks_of(text):
        mark = "" if block.kind != "item" else "• " if block.number is None else f"{block.number}. "
        rows = [" | ".join(map(text_of, row)) for row in block.rows]
        lines += rows or ["  " * max(block.level - 1, 0) + mark + text_of(block.spans)]
    return "\n".join(line.strip(" ") if not line.lstrip().startswith("•") else line for line in lines)


def _lost_words(text: str, blocks: list[Block]) -> bool:
    cells = (cell for block in blocks for row in (*block.rows, (block.spans,)) for cell in row)
    wanted = re.sub(r"(?m)^[ \t]*(?:[0-9]{1,9}[.)] |```.*)", "", _BREAK.sub(" ", text))
    return sum(map(str.isalnum, "".join(map(text_of, cells)))) < sum(map(str.isalnum, wanted))


def _blocks(tokens: list["Token"]) -> Iterator[Block]:
    lists: list[list[int]] = []  # for each open list or quotation, the numbers typed so far
    opened, rows, aligned = Block("paragraph"), list[list[Spans]](), list[str]()
    for token in tokens:
        if opened.kind == "item" and token.type not in ("paragraph_open", "inline"):
            yield opened  # it has no text of its own
            opened = Block("paragraph", level=len(lists))
        if token.type.endswith("list_open"):
            lists.append([])
        elif token.type == "blockquote_open":
            lists.append([])
            opened = Block("paragraph", level=len(lists))
        elif token.type.endswith(("list_close", "blockquote_close")):
            lists.pop()
            opened = Block("paragraph", level=len(lists))
        elif token.type == "list_item_open":
            opened = Block("item", level=len(lists), number=_number(token.info, lists[-1]))
        elif token.type == "heading_open":
            opened = Block("heading", level=len(token.markup))
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "th_open":
            aligned.append(str(token.attrs.get("style", "")).removeprefix("text-align:"))
        elif token.type == "table_close":
            yield Block("table", rows=tuple(map(tuple, rows)), aligned=tuple(aligned))
            rows, aligned = [], []
        elif token.type == "inline" and rows:
            rows[-1].append(tuple(_spans(token)))
        elif token.type == "inline":
            yield opened._replace(spans=tuple(_spans(token)))
            opened = Block("paragraph", level=len(lists))
        elif token.type == "fence":
            yield Block("paragraph", (Span(token.content.rstrip().translate(_HIDDEN)),))
        elif token.type == "hr":
            yield Block("rule")


def _number(typed: str, before: list[int]) -> int | None:
    """An item keeps the number that it was given, except where every item is "1."."""
    if not typed:
        return None
    before.append(int(typed))
    return len(before) if set(before) == {1} else before[-1]


def _spans(inline: "Token") -> Iterator[Span]:
    depth, address, label = {"strong": 0, "em": 0}, "", ""
    for token in inline.children or ():
        text = "\n" if token.type.endswith("break") else token.content
        if token.tag in depth:
            depth[token.tag] += token.nesting
        elif token.type == "link_open":
            address, label = str(token.attrs["href"]), ""
        elif token.type == "link_close" and address != label:
            text = f" ({address})"
        label += text
        text = text.translate(_HIDDEN)
        if token.type == "text":
            text = _BREAK.sub("\n", text)
        if text:
            yield Span(text, bool(depth["strong"]), bool(depth["em"]))
