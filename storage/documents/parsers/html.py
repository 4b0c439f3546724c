"""HTML, as a browser shows it: a saved page, a mail's body, or a report that is named .xls."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lxml import etree

from storage.documents.pages import Document, Page, collect
from storage.documents.parsers import colours, indents, text_marks
from storage.documents.parsers.archive import Element
from storage.documents.parsers.grid import Cell, Paint, table_lines
from storage.documents.parsers.html_styles import BLOCKS, UNSEEN, Styles, css_colour, look_within
from storage.documents.parsers.numbering import numeral
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.text import decode_with_notes
from storage.documents.parsers.text_looks import PLAIN, Look, Run
from storage.documents.parsers.text_marks import written

_NOT_TEXT = ("svg", "canvas", "iframe", "frame", "object", "embed", "video", "audio", "math")
_INDENT = "\0"  # stands in until spaces have been collapsed. The parser lets none through
_NUMERALS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


def parse(data: bytes) -> Document:
    text, notes = decoded(data)
    return collect(pages(text, [], {}), notes)


def decoded(data: bytes) -> tuple[str, list[str]]:
    declared = re.search(rb"(?i)<meta[^>]*charset=[\"']?([\w-]+)", data[:4_000])
    return decode_with_notes(data, declared[1].decode() if declared else "")


def pages(text: str, before: list[str], images: Mapping[str, str]) -> list[Page]:
    """Reads HTML into pages. `images` has the keys of the pictures that came with it, by address."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser would drop what follows the end, and mail often has its attachments' names or a footer there.
    root = etree.fromstring(
        re.sub(r"(?i)</(html|body)\s*>", "", text).encode(errors="replace") or b" ", parser
    )
    reader = _Reader(root, images)
    return list(
        reader.pictures.pages("", [*before, *([] if root is None else reader.lines(root, reader.ground))])
    )


def _line(text: str) -> str:
    """Collapses a line's ordinary spaces, and keeps leading tabs and fixed spaces as an indent."""
    text, depth = text.replace(_INDENT, ""), text.count(_INDENT)
    words = re.sub(" +", " ", text.strip())
    return words and " " * depth + indents.margin(0, text.replace(" ", "")) + words


class _Reader:
    def __init__(self, root: Element | None, images: Mapping[str, str]) -> None:
        self.pictures, self._images = Pictures(), images
        sheets = "" if root is None else " ".join(one.text or "" for one in root.iter("style"))
        self.ground = PLAIN.over(colours.UNKNOWN if "background" in sheets else "")
        self._styles = Styles(sheets)

    def lines(self, parent: Element, look: Look) -> list[str]:
        """Writes an element line by line, so that a mark never runs over a page's end."""
        lines, runs = [], list[Run]()
        for text, seen in (*self._inside(parent, look), ("\n", PLAIN)):
            first, *others = text.split("\n")
            runs.append((first, seen))
            for other in others:
                lines.append(_line(written(runs)))
                runs = [(other, seen)]
        return list(filter(None, lines))

    def _inside(self, parent: Element, look: Look, exact: bool = False) -> Iterator[Run]:
        def spaced(text: str | None) -> str:
            return (text or "").replace("  ", "\u00a0\u00a0") if exact else re.sub(r"\s+", " ", text or "")

        count = _whole(parent.get("start"), 1) - 1
        yield spaced(parent.text), look
        for one in parent:
            if one.tag == "li":
                count = _whole(one.get("value"), count + 1)
                style = self._styles.numbering(one.attrib) or self._styles.numbering(parent.attrib)
                label = numeral(count, _NUMERALS.get(style, "decimal"))
                indent = 2 * _INDENT * max(len(list(one.iterancestors("ul", "ol"))) - 1, 0)
                yield f"\n{indent}{label}. " if parent.tag == "ol" else f"\n{indent}• ", look.for_mark()
            yield from self._element(one, self._look(one, look), exact or one.tag == "pre")
            yield spaced(one.tail), look

    def _element(self, element: Element, look: Look, exact: bool) -> Iterator[Run]:
        name = str(element.tag)
        if name == "table":
            rows = (one.lstrip(" ").rjust(len(one), _INDENT) for one in self._table(element, look))
            yield "\n".join(["", *rows, ""]), PLAIN
        elif (mark := self._mark(element)) is not None:
            yield mark, look.for_mark()
        elif name not in UNSEEN:
            edge = "\n" if BLOCKS.fullmatch(name) else ""
            first_in_item = name == "li" or (
                element.getprevious() is None and _bare_item(element.getparent())
            )
            yield "" if first_in_item and name != "br" else edge, PLAIN
            indent = _INDENT * len(indents.margin(self._indent(element))) if edge else ""
            if indent and not first_in_item:
                yield indent, PLAIN
            for text, seen in self._inside(element, look, exact):
                yield text.replace("\n", f"\n{indent}"), seen
            if name == "a":
                words = "".join(map(str, element.itertext()))
                yield text_marks.address(element.get("href", ""), words), look.for_mark()
            yield edge, PLAIN

    def _indent(self, block: Element) -> float:
        """Returns a block's indent in points. A list's items are indented by their depth instead."""
        if block.tag in ("ul", "ol", "li"):
            return 0
        settings, total = self._styles.settings(block.attrib), 0.0
        for name, usual in (("margin", "30pt" if block.tag in ("blockquote", "dd") else ""), ("padding", "")):
            sides = settings.get(name, usual).split()
            left = sides[{1: 0, 4: 3}.get(len(sides), 1)] if sides else ""
            total += indents.points(settings.get(f"{name}-left", left))
        return total + indents.points(settings.get("text-indent", ""))

    def _mark(self, element: Element) -> str | None:
        name = element.tag
        if name == "img":
            key = self._images.get(element.get("src", ""), "")
            return self.pictures.mark(key, element.get("alt", ""), viewable=bool(key))
        if name == "input":
            kind = element.get("type", "").lower()
            if kind in ("checkbox", "radio"):
                return text_marks.box("checked" in element.attrib)
            return "" if kind in ("hidden", "password") else f" {element.get('value', '')} "
        if name == "select":
            options = sorted(element.iter("option"), key=lambda one: "selected" not in one.attrib)
            return f" {options[0].text or ''} " if options else ""
        return text_marks.unknown(name) if name in _NOT_TEXT else None

    def _look(self, element: Element, look: Look) -> Look:
        settings = self._styles.settings(element.attrib)
        return _with_formatting(
            look_within(str(element.tag), element.attrib, settings, look), element, settings
        )

    def _table(self, table: Element, look: Look) -> list[str]:
        """Writes a table. One with a single column or inner tables is layout, and is read as paragraphs."""
        rows: list[list[Cell]] = []
        spans: dict[
            int, tuple[int, int]
        ] = {}  # by left edge: the right edge, and the row that it ends before
        found = table.xpath("tr|thead/tr|tbody/tr|tfoot/tr")
        strays = table.xpath(
            "(.|thead|tbody|tfoot|tr|*/tr)/*[not(self::tr|self::td|self::th|self::thead|self::tbody|self::tfoot)]"
        )
        if table.find(".//table") is not None or all(len(row) < 2 for row in found):
            return self.lines(table, look)
        for number, row in enumerate(found):
            cells, at = (
                [Cell([], left, right, True) for left, (right, end) in spans.items() if end > number],
                0,
            )
            group = row.getparent()
            row_look = self._look(row, look if group is table else self._look(group, look))
            for cell in row.iterchildren("td", "th"):
                while at in spans and spans[at][1] > number:
                    at = spans[at][0]
                spans[at] = (
                    at + max(_whole(cell.get("colspan"), 1), 1),
                    number + _whole(cell.get("rowspan"), 1),
                )
                seen = self._look(cell, row_look)
                paint = Paint(seen.behind if seen.behind != look.behind else "")
                lines = indents.moved_in(self.lines(cell, seen), self._indent(cell))
                cells.append(Cell(lines, at, spans[at][0], paint=paint))
                at = spans[at][0]
            rows.append(sorted(cells, key=lambda cell: cell.left))
        return [*(line for one in strays for line in self.lines(one, look)), *table_lines(rows)]


def _with_formatting(look: Look, element: Element, settings: Mapping[str, str]) -> Look:
    """Adds the element's colours and boxes to a look. A link's are only decoration."""
    name, changes = str(element.tag), dict[str, Any]()
    inline = not BLOCKS.fullmatch(name) and name not in ("body", "table", "thead", "tbody", "tfoot", "a")
    if colour := settings.get("color") or element.get("color"):
        changes["colour"] = css_colour(colour)
    ground = settings.get("background-color") or settings.get("background") or element.get("bgcolor", "")
    if "url(" in ground or "background-image" in settings or element.get("background"):
        changes |= {"behind": colours.UNKNOWN, "shade": ""}
    elif shade := css_colour(ground or ("yellow" if name == "mark" else "")):
        changes |= {"shade": shade} if inline else {"behind": shade, "shade": ""}
    if name == "a":
        colour = changes.get("colour", "")
        changes["colour"] = "" if colours.of_text(colour) else colour
    if inline and re.search(r"solid|double|dotted|dashed", settings.get("border", "")):
        changes["boxed"] = True
    return look._replace(**changes)


def _bare_item(parent: Element | None) -> bool:
    return parent is not None and parent.tag == "li" and not (parent.text or "").strip()


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"[0-9]{1,4}", text) else default
