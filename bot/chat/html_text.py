"""Reads the HTML of a Teams message or a Slack canvas into Markdown. An unknown tag is named as unread.

What a tag or a style means is decided as for a file. Only the Markdown is written here. The walk is
separate because a message keeps its code, emphasis and platform tags, which a file's reading drops.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import groupby
from typing import NamedTuple

from bot.chat import markup
from storage.documents.parsers import colours, symbols
from storage.documents.parsers.grid import letters
from storage.documents.parsers.html_styles import BLOCKS, UNSEEN, Styles, css_colour, look_within
from storage.documents.parsers.text_looks import PLAIN, Look
from storage.documents.parsers.text_marks import cased, shifted
from storage.quotes import not_read, unmarked

MAX_DEPTH = 60
MAX_SPAN = 100  # of a merged cell, in rows or columns
MAX_REPEATED = 200_000  # characters that merged cells add to a table

_BREAK = "\0"  # the edge of a block. However many meet, they make one new line
_BREAKS = re.compile(r"(?<![ \t])[ \t]*\0[\s\0]*")
_NO_TAG = re.compile(r"<(?![^<>]*>)")  # the parser takes quadratic time over tags that never end
_FRACTION = re.compile(r"(\d?)\^(\d+)[/⁄]_(\d+)")
_EMPTY = {"br", "hr", "img", "col", "input", "meta", "link", "wbr", "source"}
# The open tags that each of these ends, since HTML lets their end tags be left out.
_ENDS = {"p": {"p"}, "li": {"li"}, "td": {"td", "th"}, "th": {"td", "th"}, "tr": {"td", "th", "tr"}}
_INLINE = {"", "span", "font", "u", "ins", "mark", "small", "big", "abbr", "time", "label", "control", "wbr"}
_INLINE |= {"s", "strike", "del", "sup", "sub", "html", "body", "thead", "tbody", "tfoot", "o:p"}
_MARKS = {"b": "**", "strong": "**", "i": "*", "em": "*", "code": "`"}
_NUMBERED, _CHECKLIST = "6", "7"  # a canvas's kinds of section


@dataclass
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element | str"] = field(default_factory=list)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def below(self) -> list["Element"]:
        return [child for child in self.children if isinstance(child, Element)]

    @property
    def text(self) -> str:
        inner = "".join(child if isinstance(child, str) else child.text for child in self.children)
        return inner + "\n" if self.tag in ("br", "p", "div") else inner


class _Run(NamedTuple):
    text: str
    shift: int = 0
    marks: tuple[str, ...] = ()  # Markdown's, innermost first
    underlined: bool = False


class _Within(NamedTuple):
    """What an element takes from those around it."""

    look: Look = PLAIN
    marks: tuple[str, ...] = ()
    section: str = ""


class HtmlReader:
    """Turns HTML into Markdown. A platform overrides `special` for its own tags."""

    def read(self, html: str) -> str:
        parser = _Parser()
        parser.feed(_NO_TAG.sub("&lt;", html.replace(_BREAK, "").replace("\r\n", "\n")))
        parser.close()
        self._styles = Styles(" ".join(sheet.text for sheet in parser.sheets))
        self._within = _Within()
        self._coloured, self._has_table = False, "<table" in html.lower()
        text = self.block(parser.open[0]) + (not_read("deeply nested formatting") if parser.too_deep else "")
        return markup.lines([text, not_read("colours or highlighting")]) if self._coloured else text

    def block(self, element: Element) -> str:
        return _BREAKS.sub("\n", _written(self._inside(element))).strip()

    def special(self, element: Element) -> str | None:
        return None

    def picture(self, element: Element) -> str:
        alt = element.get("alt")
        return alt if re.fullmatch(r":\S+:", alt) else unmarked(alt) + not_read("a picture")

    @contextmanager
    def _entered(self, element: Element) -> Iterator[Look]:
        around, settings = self._within, self._styles.settings(element.attributes)
        mark = _MARKS.get(element.tag)
        self._coloured = self._coloured or _is_coloured(element, settings, self._has_table)
        self._within = _Within(
            look_within(element.tag, element.attributes, settings, around.look),
            (mark, *around.marks) if mark and mark not in around.marks else around.marks,
            element.get("data-section-style") or around.section,
        )
        yield self._within.look
        self._within = around

    def _inside(self, element: Element) -> list[_Run]:
        runs = []
        for child in element.children:
            if isinstance(child, str):
                runs.append(self._text(child))
            elif child.tag not in UNSEEN:
                with self._entered(child):
                    runs += self._element(child)
        return runs

    def _text(self, text: str) -> _Run:
        look, marks, _ = self._within
        if look.tiny and text.strip():
            return _Run(markup.HIDDEN)
        text = cased(text.replace("\xa0", " "), look)
        if not look.font:
            text = unmarked(text)
        if look.font or not text.isascii():
            text = "".join(_letter(letter, look.font) for letter in text)
        return _Run(text, look.shift, (*marks, "~~") if look.struck else marks, look.underlined)

    def _element(self, element: Element) -> list[_Run]:
        tag = element.tag
        if self._within.look.hidden:
            return [_Run(markup.HIDDEN if element.text.strip() else "")]
        if (text := self.special(element)) is not None:
            return [_Run(text)]
        if (block := self._structure(element)) is not None:
            return [_Run(f"{_BREAK}{block}{_BREAK}")]
        if tag == "img":
            return [_Run(self.picture(element))]
        runs = self._inside(element)
        if BLOCKS.fullmatch(tag):
            return [_Run(_BREAK), *runs, _Run(_BREAK)]
        if tag in ("a", "lnk"):
            marks = self._text("").marks  # these go around the label and its address together
            label = [run._replace(marks=tuple(m for m in run.marks if m not in marks)) for run in runs]
            return [_Run(markup.link(_written(label), element.get("href")), marks=marks)]
        return runs if tag in _INLINE or tag in _MARKS else [*runs, _Run(markup.unknown(tag))]

    def _structure(self, element: Element) -> str | None:
        match element.tag:
            case "table":
                return self._table(element)
            case "ul" | "ol":
                return self._list(element)
            case "pre" | "codeblock":
                return markup.fenced(_written(self._code(element)))
            case "blockquote":
                return markup.block_quote(self.block(element))
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                return f"{'#' * int(element.tag[1])} {self.block(element)}"
        if "embedded-file" in element.get("class"):
            return not_read("a file within a canvas")
        return None

    def _code(self, element: Element) -> list[_Run]:
        """Reads code, keeping its lines. Of the marks it keeps only striking, which changes the meaning."""
        if self._within.look.hidden:
            return self._element(element)
        runs = []
        for child in element.children:
            if isinstance(child, str):
                runs.append(self._text(child)._replace(marks=("~~",) if self._within.look.struck else ()))
            else:
                with self._entered(child):
                    runs += self._code(child)
        return [*runs, _Run("\n")] if element.tag in ("br", "p", "div") else runs

    def _alone(self, child: Element | str) -> str:
        return self.block(Element("", children=[child]))

    def _list(self, element: Element) -> str:
        number, items = _number(element.get("start"), most=10**9), []
        for child in element.children:
            if isinstance(child, str) or child.tag != "li":
                items.append(markup.item("  ", self._alone(child)))
                continue
            number = _number(child.get("value"), most=10**9) if child.get("value") else number
            marker, box = "- ", "[ ] " if self._within.section == _CHECKLIST else ""
            if element.tag == "ol" or self._within.section == _NUMBERED:
                style = self._styles.numbering(child.attributes) or self._styles.numbering(element.attributes)
                marker = markup.ordinal(number, style)
            if "checked" in child.get("class").split():
                box = "[x] "
            items.append(markup.item(marker, box + self._alone(child)))
            number += 1
        return markup.lines(items)

    def _table(self, element: Element) -> str:
        """Reads a table. As in a file, a merged cell is in each place that it covers: `B2:B3=44`."""
        rows: list[list[str]] = []
        around: list[str] = []
        found, repeated = self._rows(element, around), 0
        covered = dict[int, tuple[int, str]]()  # by column, the last row that a cell reaches, and its text
        for at, cells in enumerate(found):
            row = {column: text for column, (last, text) in covered.items() if last >= at}
            left = 0
            for cell, text in cells:
                while left in row:
                    left += 1
                across, down = (
                    _number(cell.get("colspan")),
                    min(_number(cell.get("rowspan")), len(found) - at),
                )
                if text and across * down > 1:
                    text = f"{letters(left)}{at + 1}:{letters(left + across - 1)}{at + down}={text}"
                    repeated += len(text) * (across * down - 1)
                for column in range(left, left + across):
                    row[column], covered[column] = text, (at + down - 1, text)
            rows.append([row.get(column, "") for column in range(max(row, default=-1) + 1)])
            if len(covered) * len(rows) > markup.MAX_CELLS:
                return markup.HUGE_TABLE
        if repeated > MAX_REPEATED:
            return markup.lines([*around, not_read("a table with too much text in merged cells")])
        return markup.lines([*around, markup.table(rows)])

    def _rows(self, parent: Element, around: list[str]) -> list[list[tuple[Element, str]]]:
        """Returns each row's cells with their text. What is in no row is added to `around`."""
        rows = []
        for part in parent.children:
            if isinstance(part, str) or part.tag not in ("tr", "thead", "tbody", "tfoot"):
                around.append(self._alone(part))
                continue
            with self._entered(part) as look:
                if look.hidden:
                    around.append(_written(self._element(part)).strip())
                elif part.tag == "tr":
                    rows.append([(cell, self._alone(cell)) for cell in part.below()])
                else:
                    rows += self._rows(part, around)
        return rows


def _written(runs: list[_Run]) -> str:
    texts = markup.with_signs([(run.text, run.underlined) for run in runs])
    runs = [run._replace(text=text) for run, text in zip(runs, texts, strict=True)]
    parts = []
    for marks, alike in groupby(runs, lambda run: run.marks):
        runs_alike = list(alike)
        text = shifted(((run.text, Look(shift=run.shift)) for run in runs_alike), every_lowered=True)
        if any(run.shift for run in runs_alike):
            text = _FRACTION.sub(lambda found: f"{found[1]} {found[2]}/{found[3]}".lstrip(), text)
        for mark in marks:
            text = markup.styled(text, mark)
        parts.append(text)
    return "".join(parts)


def _is_coloured(element: Element, settings: dict[str, str], with_ink: bool) -> bool:
    """Whether it has a colour that may mean something.

    Black, white and grey come with any pasted text. So may coloured ink, which counts only `with_ink`.
    """
    ink = "" if element.tag == "a" or not with_ink else settings.get("color") or element.get("color")
    ground = settings.get("background-color") or settings.get("background") or element.get("bgcolor")
    shown = {colours.of_text(css_colour(ink)), colours.of_shading(css_colour(ground))}
    return element.tag == "mark" or bool(shown - {"", "black", "grey", "light grey"})


def _letter(letter: str, font: str) -> str:
    shown = symbols.shown(letter, font)
    return shown if len(shown) == 1 else not_read("a symbol")


def _number(text: str, most: int = MAX_SPAN) -> int:
    return min(max(int(text), 1), most) if re.fullmatch(r"\d{1,9}", text) else 1


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("")]
        self.sheets: list[Element] = []
        self.too_deep = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self.open[-1].tag in _ENDS.get(tag, ()):
            self.open.pop()
        if len(self.open) > MAX_DEPTH:
            self.too_deep = True
            self.handle_data(" ")
            return
        element = Element(tag, {name: value or "" for name, value in attrs})
        self.open[-1].children.append(element)
        if tag == "style":
            self.sheets.append(element)
        if tag not in _EMPTY:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag == tag:
                del self.open[depth:]
                return

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)
