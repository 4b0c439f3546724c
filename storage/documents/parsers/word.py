"""DOCX: paragraphs and tables in order, with tracked changes marked."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial

from storage.documents.pages import Document, collect
from storage.documents.parsers import colours, indents, symbols, text_marks
from storage.documents.parsers.archive import (
    Archive,
    Element,
    Link,
    attribute,
    child,
    children,
    is_on,
    link_id,
    tag,
    value,
)
from storage.documents.parsers.archive import picture as member
from storage.documents.parsers.drawings import Drawings
from storage.documents.parsers.equations import equation
from storage.documents.parsers.grid import Cell, Paint, table_lines
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.table_styles import TableStyle
from storage.documents.parsers.text_looks import PLAIN, Look, Run
from storage.documents.parsers.text_marks import not_read, written
from storage.documents.parsers.word_fields import Fields
from storage.documents.parsers.word_styles import InTable, Styles, is_drawn, shaded, shading

__all__ = ["member", "parse"]

# Every element is in one of these, or has a branch below, or is reported as not read.
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "pgNum": "#"}
_CHANGES = {"del": True, "moveFrom": True, "ins": False, "moveTo": False}  # whether each takes text away
_WRAPPERS = {"sdtContent", "customXml", "smartTag", "dir", "bdo", "rubyBase", *_CHANGES}
_UNSEEN = re.compile(
    r".*Pr|tblPrEx|tblGrid|delInstrText|.*Range(Start|End)|(bookmark|perm)(Start|End)|proofErr"
    r"|lastRenderedPageBreak|softHyphen|(foot|end)noteRef|annotationRef|separator|continuationSeparator|fldData"
)
_BACKDROP = re.compile(rb'behindDoc="(?:1|true)"|z-index:-|<w:background (?!w:color="FFFFFF"/)')
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}


def parse(data: bytes) -> Document:
    file = _File(Archive(data))
    body = child(file.archive.xml(file.main), "body")
    part = _Part(file, file.main)
    lines = filter(None, [*part.blocks(body), part.fields.unended(), *file.margins(body)])
    return collect(file.pictures.pages("", lines), [text_marks.TRACKED] if file.tracked else [])


class _File:
    def __init__(self, archive: Archive) -> None:
        self.archive, self.main = archive, archive.main()
        self.styles, self.pictures, self.tracked = Styles(archive, self.main), Pictures(), False
        self._notes: dict[str, dict[str, tuple[_Part, Element]]] = {}
        self._counts: Counter[str] = Counter()

    @cached_property
    def backdrop(self) -> str:
        parts = (self.main, *self.archive.linked(self.main, "header"))
        return colours.UNKNOWN if any(_BACKDROP.search(self.archive.read(one)) for one in parts) else ""

    def note(self, kind: str, id: str) -> str:
        """A footnote, an endnote or a comment, to stand where it is referred to."""
        if kind not in self._notes:
            parts = [_Part(self, name) for name in self.archive.linked(self.main, f"{kind}s")]
            self._notes[kind] = {
                attribute(one, "id"): (part, one) for part in parts for one in self.archive.xml(part.name)
            }
        if id not in self._notes[kind]:
            return not_read(f"a {kind}")
        part, element = self._notes[kind].pop(id)
        if kind == "comment":
            return text_marks.comment(attribute(element, "author"), part.blocks(element))
        self._counts[kind] += 1
        return text_marks.aside(f"{kind} {self._counts[kind]}", part.blocks(element))

    def margins(self, body: Element) -> Iterator[str]:
        """The headers and footers that are in use, each once."""
        links, seen = self.archive.links(self.main), []
        settings = map(self.archive.xml, self.archive.linked(self.main, "settings"))
        sections = list(body.iter("{*}sectPr"))
        used = {
            "first": any(is_on(child(section, "titlePg")) for section in sections),
            "even": any(is_on(child(one, "evenAndOddHeaders")) for one in settings),
        }
        for kind in ("header", "footer"):
            for reference in (one for section in sections for one in children(section, f"{kind}Reference")):
                link = links.get(link_id(reference))
                if link and link.part and used.get(attribute(reference, "type"), True):
                    lines = _Part(self, link.part).blocks(self.archive.xml(link.part))
                    if lines and lines not in seen:
                        seen.append(lines)
                        yield from (f"[{kind.capitalize()}]", *lines)


class _Part:
    def __init__(self, file: _File, name: str) -> None:
        self.name, self._file, self._styles, self.fields = name, file, file.styles, Fields()
        self._ground, self._in_table = PLAIN.over(file.backdrop), InTable()

    def blocks(self, parent: Element) -> list[str]:
        lines = []
        for block in self._unwrapped(parent):
            if tag(block) == "p":
                text = self._paragraph(block)
                lines.append(text_marks.framed(text) if self._styles.is_framed(child(block, "pPr")) else text)
            elif tag(block) == "tbl":
                lines += self._table(block)
            elif tag(block) == "altChunk":
                lines.append(
                    not_read("another file that is pasted in here. Saving the document in Word merges it")
                )
            else:
                lines.append(written(self._piece(block, PLAIN)).strip())
        return list(filter(None, lines))

    def _blocks_over(self, colour: str, parent: Element, table: InTable | None = None) -> list[str]:
        outer = self._ground, self._in_table
        self._ground, self._in_table = self._ground.over(colour), table or InTable()
        lines = self.blocks(parent)
        self._ground, self._in_table = outer
        return lines

    def _unwrapped(self, parent: Element) -> Iterator[Element]:
        """Yields the children that can show something, from inside content controls and wrappers too."""
        for one in parent:
            name = tag(one)
            if name in _CHANGES:
                self._file.tracked = True
            if name in _WRAPPERS or (name == "sdt" and child(one, "sdtContent", "r") is None):
                yield from self._unwrapped(one)
            elif name == "AlternateContent":
                yield from self._unwrapped(_branch(one))
            elif name in ("r", "t", "p") or not _UNSEEN.fullmatch(name):
                yield one

    def _paragraph(self, paragraph: Element) -> str:
        settings = child(paragraph, "pPr")
        style, mark = self._styles.of_paragraph(settings), child(settings, "rPr")
        look = shaded(self._styles.paragraph_look(style, self._ground, self._in_table), settings)
        typed = written(self._runs(paragraph, look))
        text = typed.strip()
        # A paragraph whose mark is deleted joins the next, and is not counted.
        if child(mark, "del") is not None or child(mark, "moveFrom") is not None:
            return text_marks.paragraph(typed, "", 0, *self._styles.indent(settings))
        if not text and child(settings, "sectPr") is not None:  # Word gives a bare section break no number
            return ""
        label = self._styles.number(settings)
        if self._styles.run_look(mark, look).hidden and (not text or text.startswith("[hidden")):
            return text_marks.item(text_marks.hidden_label(label, bool(text)), text)
        return text_marks.paragraph(typed, label, self._styles.heading(style), *self._styles.indent(settings))

    def _runs(self, parent: Element, look: Look) -> Iterator[Run]:
        for one in self._unwrapped(parent):
            yield from self._piece(one, look)

    def _piece(self, element: Element, look: Look) -> Iterator[Run]:
        name, fields = tag(element), self.fields
        if self._file.tracked and (change := _change(element)):
            look = look._replace(change=change)
            if look.deleted and name in ("fldChar", "instrText", "footnoteReference", "endnoteReference"):
                return
        if name == "r":
            yield from self._runs(element, self._styles.run_look(child(element, "rPr"), look))
        elif name == "fldChar":
            yield self._field(element), look.for_mark()
        elif name == "hyperlink":
            runs, link = list(self._runs(element, look)), self._links.get(link_id(element))
            yield from runs
            if link and runs:
                words = "".join(text for text, seen in runs if not seen.deleted)
                yield text_marks.address(link.target, words), runs[-1][1].for_mark()
        elif name == "instrText" or (fields.open and fields.hiding):
            fields.instruct(element.text or "")
        elif name in ("t", "delText"):
            fields.show(element.text or "")
            yield element.text or "", look
        elif name == "sym":
            font = attribute(element, "font")
            code = int(attribute(element, "char", "20"), 16)
            yield (
                chr(code),
                look._replace(font=symbols.symbol_font(font) or (font if code >> 8 == 0xF0 else "")),
            )
        elif name == "fldSimple":
            fields.begin()
            fields.instruct(attribute(element, "instr"))
            if len(element):
                fields.separate()
            yield from self._runs(element, look)
            yield fields.end(), look.for_mark()
        elif name == "sdt":
            yield from self._control(element, look)
        elif name == "ruby":
            yield from self._runs(child(element, "rubyBase"), look)
            yield f"({written(self._runs(child(element, 'rt'), PLAIN))})", look
        else:
            yield self._mark(element), look.for_mark()

    def _mark(self, element: Element) -> str:
        name = tag(element)
        if name in _CHARACTERS:
            return _CHARACTERS[name]
        if name in _NOTES:
            return self._file.note(_NOTES[name], attribute(element, "id"))
        if name in ("oMath", "oMathPara"):
            return text if (text := equation(element)).strip() else ""
        if name in ("drawing", "pict", "object"):
            outer, self.fields = self.fields, Fields()
            lines = [line for one in element for line in self._drawings.lines(one)]
            self.fields = outer
            return f" {' '.join(lines)} "
        if name == "p":
            return f"{self._paragraph(element)}\n"
        return text_marks.unknown(name)

    @cached_property
    def _links(self) -> dict[str, Link]:
        return self._file.archive.links(self.name)

    @cached_property
    def _drawings(self) -> Drawings:
        blocks = partial(self._blocks_over, colours.UNKNOWN)
        return Drawings(self._file.archive, self.name, self._file.pictures, blocks)

    def _control(self, control: Element, look: Look) -> Iterator[Run]:
        settings, runs = child(control, "sdtPr"), self._runs(control, look)
        if (tick := child(settings, "checkbox")) is not None:
            yield text_marks.box(is_on(child(tick, "checked"))), look.for_mark()
        elif is_on(child(settings, "showingPlcHdr")):
            # Templates keep fixed labels, such as "Total", in controls with no frame and no prompt's style.
            styles = (attribute(one, "val") for one in control.iter("{*}rStyle"))
            plain = value(settings, "appearance") == "hidden" and "PlaceholderText" not in styles
            yield text_marks.marked("template text" if plain else "not filled in", written(runs)), PLAIN
        else:
            yield from runs

    def _field(self, mark: Element) -> str:
        kind = attribute(mark, "fldCharType")
        if kind == "begin":
            self.fields.begin(_form_value(child(mark, "ffData")))
        elif kind == "separate":
            self.fields.separate()
        return self.fields.end() if kind == "end" else ""

    def _table(self, table: Element) -> list[str]:
        settings, rows, found = child(table, "tblPr"), list[list[Cell]](), list(self._unwrapped(table))
        style = TableStyle(settings, self._styles.of_table(value(settings, "tblStyle")))
        for row in found:
            if child(row, "trPr", "del") is not None:
                self._file.tracked = True
            if tag(row) == "tr":
                rows.append(self._cells(row, settings, partial(style.parts, len(rows), len(found))))
            else:
                rows.append([Cell(self.blocks([row]), 0, 1)])
        return table_lines(rows, floats=child(settings, "tblpPr") is not None)

    def _cells(
        self, row: Element, table: Element | None, parts: Callable[[int, int], tuple[Element, ...]]
    ) -> list[Cell]:
        """Reads a row's cells. A styled table's background is unknown, as most styles shade some cells."""
        styled = value(table, "tblStyle") not in ("", "TableGrid", "TableNormal")
        behind = shading(child(table, "shd")) or (colours.UNKNOWN if styled else "")
        height = child(row, "trPr", "trHeight")
        fixed = _points(attribute(height, "val")) if attribute(height, "hRule") == "exact" else 0
        cells, left = [], int(value(row, "trPr", "gridBefore", default="0"))
        found = list(self._unwrapped(row))
        for at, cell in enumerate(found):
            settings = child(cell, "tcPr")
            right, merge = left + int(value(settings, "gridSpan", default="1")), child(settings, "vMerge")
            continues, joins = _continues(merge), _continues(child(settings, "hMerge"))
            borders, width = child(settings, "tcBorders"), child(settings, "tcW")
            diagonals = sum(is_drawn(child(borders, name)) for name in ("tl2br", "tr2bl"))
            paint = Paint(shading(child(settings, "shd")), diagonals)
            given = InTable(parts(at, len(found)), paint.shade or shading(child(table, "shd")))
            lines = self._blocks_over(paint.shade or behind, cell if tag(cell) == "tc" else [cell], given)
            across = _points(attribute(width, "w")) if attribute(width, "type") == "dxa" else 0
            room = across, fixed if merge is None else 0
            inset = child(settings, "tcMar", "left")
            if inset is not None:  # counted from the table's margin, which the other cells have
                usual = attribute(child(table, "tblCellMar", "left"), "w", "108")
                lines = indents.moved_in(lines, _points(attribute(inset, "w")) - _points(usual))
            cells.append(Cell(lines, left, right, continues, paint, room, joins))
            left = right
        return cells


def _continues(merge: Element | None) -> bool:
    return merge is not None and attribute(merge, "val") != "restart"


def _change(element: Element) -> str:
    """Names the tracked change that an element is in. Text can be inserted and then deleted."""
    around = [child(one, "trPr", "del") if tag(one) == "tr" else one for one in element.iterancestors()]
    found = [one for one in around if one is not None and tag(one) in _CHANGES]
    authors = {_CHANGES[tag(one)]: attribute(one, "author") for one in reversed(found)}
    return text_marks.change(authors.get(False), authors.get(True))


def _points(twips: str) -> float:
    return int(twips) / 20 if twips.isdecimal() else 0


def _branch(alternatives: Element) -> Element:
    """Picks the choice for a drawing, and otherwise the fallback, whose older terms are known here."""
    fallback = child(alternatives, "Fallback")
    drawn = child(alternatives, "Choice", "drawing") is not None
    return next(iter(alternatives), ()) if drawn or fallback is None else fallback


def _form_value(form: Element | None) -> str | None:
    if (tick := child(form, "checkBox")) is not None:
        chosen = child(tick, "checked")
        return text_marks.box(is_on(child(tick, "default") if chosen is None else chosen))
    if (menu := child(form, "ddList")) is not None:
        entries = [attribute(entry, "val") for entry in children(menu, "listEntry")]
        at = int(value(menu, "result") or value(menu, "default") or 0)
        return entries[at] if 0 <= at < len(entries) else ""
    return None
