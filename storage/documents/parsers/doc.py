"""DOC, from Word 97 to 2003, read as DOCX is."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from storage.documents.pages import Document, collect
from storage.documents.parsers import colours, text_looks, text_marks
from storage.documents.parsers.doc_file import (
    BY_PLACE,
    FONT,
    MERGE_ACROSS,
    MERGE_DOWN,
    STYLE,
    TABLE_ROW,
    DocFile,
    Properties,
    each_property,
    first_indent,
    left_indent,
    number,
    positions,
    string,
)
from storage.documents.parsers.flat_text import Slot, Story
from storage.documents.parsers.grid import Paint
from storage.documents.parsers.numbering import Counters, Nesting
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.text_looks import LOWERED, PLAIN, RAISED, SPECK, Look
from storage.documents.parsers.text_marks import not_read
from storage.documents.parsers.word_styles import shift_of

# The codes of properties.
_DELETED, _INSERTED, _FORM_DATA, _STRUCK, _HIDDEN = 0x0800, 0x0801, 0x0806, 0x0837, 0x083C
_STRUCK_TWICE, _SCRIPT, _HEIGHT, _TEXT_STYLE, _DATA_PLACE, _SYMBOL = (
    0x2A53,
    0x2A48,
    0x4845,
    0x4A30,
    0x6A03,
    0x6A09,
)
_IN_TABLE, _ROW_END, _INNER_CELL_END, _INNER_ROW_END, _TABLE_DEPTH = 0x2416, 0x2417, 0x244B, 0x244C, 0x6649
_HIGHLIGHT, _LIST_DEPTH, _LIST, _TABLE_STYLE = 0x2A0C, 0x260A, 0x460B, 0x563A
_UNDERLINE, _CAPITALS, _SIZE, _COLOUR, _OLD_COLOUR = 0x2A3E, 0x083B, 0x4A43, 0x6870, 0x2A42
_BORDER, _OLD_BORDER, _ROW_HEIGHT = 0xCA72, 0x6865, 0x9407
_TABLE_PLACE = (0x940E, 0x940F)  # across and down, if it floats
_FRAME, _DROPPED_CAPITAL = (0x8418, 0x8419, 0x841A), 0x442C  # a paragraph's place and width
_EMPHASES = {"bold": 0x0835, "italic": 0x0836}
# Each in its newer and its older form.
_TEXT_SHADE, _PARAGRAPH_SHADE = (0xCA71, 0x4866), (0xC64D, 0x442D)
_CELL_SHADES, _OLD_CELL_SHADES = (0xD612, 0xD616, 0xD60C), 0xD609
_PERCENTS = dict(enumerate((0, 100, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90))) | {0xFFFF: 0, 0x3F: 0}
_NUMBERED_COLOURS = dict(enumerate(colours.OF_WORD.values(), 1))

_INSERTER, _DELETER, _REVISERS = (
    0x4804,
    0x4863,
    51,
)  # two codes, and the table of the names that they count in
_SECTIONS, _HEADERS, _AUTHORS, _SHAPES, _HEADERS_SHAPES = 6, 11, 36, 40, 41  # places of tables
# For each kind: its story, the table of its references, the size of an entry there, and the table of its texts.
_NOTES = {"footnote": (1, 2, 2, 3), "comment": (4, 4, 30, 5), "endnote": (5, 46, 2, 47)}
_TEXT_BOXES = {6: 56, 7: 58}  # the table of each story
_CHARACTERS = {"\t": "\t", "\x0b": "\n", "\x0c": "\n", "\x0e": "\n", "\x1e": "-"}
_UNSEEN = "\x02\x03\x04\x05\x1f"  # a note's own number, the lines above notes, and an optional hyphen
_TOKEN = re.compile(r"[\x00-\x1f]|[^\x00-\x1f]+")
_IMAGE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff")
_DRAWING = not_read("a floating picture, shape or text box. The words of text boxes follow at the end")
# LibreOffice can save this in place of a paragraph's end, and the file does not say that it has.
_COLUMN_BREAK = not_read("a column break. If a numbered clause starts here, later numbers are one too low")
_STYLED_TABLE = (
    "A table's style hides, strikes out or raises some of its text, which may not be marked here. "
    "Saving the document as DOCX or PDF settles that."
)


def parse(data: bytes) -> Document:
    reader = _Reader(DocFile(data))
    lines = [*reader.lines(0, reader.file.lengths[0]), *reader.text_boxes(), *reader.margins()]
    notes = [text_marks.TRACKED] if reader.tracked else []
    if any(map(reader.changes_text, reader.table_styles)):
        notes.append(_STYLED_TABLE)
    return collect(reader.pictures.pages("", lines), notes)


def member(data: bytes, key: str) -> tuple[str, bytes]:
    return "photo", DocFile(data).data[int(key) :]


class _Reader:
    def __init__(self, file: DocFile) -> None:
        self.file, self.pictures, self.tracked = file, Pictures(), False
        self._counters, self._counts = Counters(), Counter[str]()
        self._nesting, self.table_styles = Nesting(), set[int]()
        self._section_starts = set(positions(file.table(_SECTIONS), 12)[0])
        self._notes: dict[int, tuple[str, int, int, bytes]] = {}  # by where each is referred to
        for kind, (story, references, size, texts) in _NOTES.items():
            (places, entries), start = positions(file.table(references), size), sum(file.lengths[:story])
            spans = pairwise(positions(file.table(texts), 0)[0])
            for place, entry, (first, last) in zip(places, entries, spans, strict=False):
                self._notes[place] = kind, start + first, start + last, entry

    def lines(self, start: int, end: int) -> list[str]:
        drawn = self.file.table(_SHAPES) or self.file.table(_HEADERS_SHAPES)
        story = Story(colours.UNKNOWN if drawn else "")
        for text, at, own, paragraph in self.file.stretches(start, end):
            styles = self.file.style(number(paragraph.get(STYLE, b"")))[1]
            text_styles = self.file.style(number(own[_TEXT_STYLE]))[1] if _TEXT_STYLE in own else []
            look = self._look([*styles, *text_styles, own])
            deleted = _on(own, _DELETED)
            if deleted or _on(own, _INSERTED):
                inserter = self._reviser(own, _INSERTER) if _on(own, _INSERTED) else None
                deleter = self._reviser(own, _DELETER) if deleted else None
                self.tracked, look = True, look._replace(change=text_marks.change(inserter, deleter))
            for token in _TOKEN.findall(text):
                # One character is both a section's end, which ends a paragraph, and a page break inside one.
                section = token == "\x0c" and at + 1 in self._section_starts
                if token == "\x07" or ((token == "\r" or section) and not deleted):
                    bare = section and not story.has_text
                    self._end(story, token, paragraph, counted=not (deleted or bare), hidden=look.hidden)
                elif token in "\x13\x14\x15":
                    self._field(story, token, look, deleted)
                elif not deleted or token >= " " or token in _CHARACTERS:
                    self._add(story, token, at, own, look)
                elif token == "\r":
                    story.add(" ", look)
                at += len(token.encode("utf-16-le")) // 2
        return story.lines()

    def text_boxes(self) -> Iterator[str]:
        for story, table in _TEXT_BOXES.items():
            start, length = sum(self.file.lengths[:story]), self.file.lengths[story]
            for first, last in pairwise(positions(self.file.table(table), 22)[0] if length else ()):
                if text := text_marks.aside("text box", self.lines(start + first, start + min(last, length))):
                    yield text.strip()

    def margins(self) -> Iterator[str]:
        """Yields headers and footers. After six separators of notes, each section has six in a fixed order."""
        start, length, seen = sum(self.file.lengths[:2]), self.file.lengths[2], []
        spans = list(pairwise(positions(self.file.table(_HEADERS), 0)[0]))
        for index, (first, last) in enumerate(spans[6:]):
            if (lines := self.lines(start + first, start + min(last, length))) and lines not in seen:
                seen.append(lines)
                yield from ("[Header]" if index % 6 in (0, 1, 4) else "[Footer]", *lines)

    def changes_text(self, table_style: int) -> bool:
        """Tells whether a table's style hides, strikes out or raises text in any part of the table."""
        layers = self.file.style(table_style)[1]
        found = [
            *(pair for one in layers for pair in one.items()),
            *(pair for one in layers for pair in each_property(one.get(BY_PLACE, b""))),
        ]
        looks = (self._look([{code: operand}]) for code, operand in found)
        return any(look.struck or look.hidden or look.tiny or look.shift for look in looks)

    def _reviser(self, own: Properties, code: int) -> str:
        names, author, at = self.file.table(_REVISERS), "", 6
        index = number(own.get(code, b""))
        for _ in range(index + 1 if index < number(names, 2) else 0):
            author, at = string(names, at)
        return author

    def _look(self, layers: list[Properties]) -> Look:
        look = PLAIN
        for one in layers:
            if FONT in one:
                look = look._replace(font=self.file.fonts.get(number(one[FONT]), ""))
            if _HEIGHT in one:
                look = look._replace(shift=shift_of(number(one[_HEIGHT], signed=True)))
            if _SCRIPT in one and (number(one[_SCRIPT]) or _HEIGHT not in one):
                look = look._replace(shift={1: RAISED, 2: LOWERED}.get(number(one[_SCRIPT]), 0))
            struck = _on(one, _STRUCK, look.struck) or _on(one, _STRUCK_TWICE)
            look = look._replace(struck=struck, hidden=_on(one, _HIDDEN, look.hidden))
            look = _with_formatting(look, one)
        return look

    def _add(self, story: Story, token: str, at: int, own: Properties, look: Look) -> None:
        if token == "\x0e" and story.has_text and self.file.lists:
            story.add(_COLUMN_BREAK, look.for_mark())
        if at in self._notes:
            story.add(self._note(*self._notes.pop(at)), look.for_mark())
        if _SYMBOL in own and token[0] == "(":
            font = self.file.fonts.get(number(own[_SYMBOL]), "")
            story.add(chr(number(own[_SYMBOL], 2)) * len(token), look._replace(font=font))
        elif token >= " ":
            story.add(token, look)
        elif token == "\x01" and _on(own, _FORM_DATA) and story.fields.open:
            story.fields.open[-1].form_value = _form_value(self._held(own)[0x44:])
        elif token == "\x01" and not story.fields.hiding:
            story.add(self._picture(own), look.for_mark())
        elif token == "\x08":
            story.add(_DRAWING, look.for_mark())
        elif token not in _UNSEEN and token != "\x01":
            story.add(_CHARACTERS.get(token) or not_read(f"the mark {ord(token)}"), look.for_mark())

    def _field(self, story: Story, token: str, look: Look, deleted: bool) -> None:
        if token == "\x13":
            story.fields.begin()
        elif token == "\x14":
            story.fields.separate()
        elif (shown := story.fields.end()) and not deleted:
            story.add(shown, look.for_mark())

    def _end(self, story: Story, token: str, own: Properties, counted: bool, hidden: bool) -> None:
        built_in, styles = self.file.style(number(own.get(STYLE, b"")))
        paragraph = {code: operand for layer in (*styles, own) for code, operand in layer.items()}
        depth = number(paragraph.get(_TABLE_DEPTH, b""), 0, 4) or int(
            token == "\x07" or _on(paragraph, _IN_TABLE)
        )
        if _on(paragraph, _ROW_END) or _on(paragraph, _INNER_ROW_END):
            self.table_styles.add(number(paragraph.get(_TABLE_STYLE, b"\xff\x0f")))
            height = number(paragraph.get(_ROW_HEIGHT, b""), signed=True)
            floats = any(number(paragraph.get(code, b"")) for code in _TABLE_PLACE)
            story.end_row(depth, _slots(paragraph), height, floats)
            return
        label = self._label(paragraph) if counted else ""
        if hidden and not story.shows_text:
            label, built_in = text_marks.hidden_label(label, story.has_text), 0
        placed = any(number(paragraph.get(code, b"")) for code in _FRAME)
        framed = placed and not number(paragraph.get(_DROPPED_CAPITAL, b""))
        indent = left_indent(paragraph, self._list_indent(paragraph)), first_indent(paragraph)
        story.end_paragraph(
            depth,
            label,
            built_in if 1 <= built_in <= 9 else 0,
            _shade(paragraph, _PARAGRAPH_SHADE),
            framed,
            indent,
        )
        if token == "\x07" or _on(paragraph, _INNER_CELL_END):
            self._nesting.end()
            story.end_cell(depth)

    def _list_indent(self, paragraph: Properties) -> int:
        """Returns the indent that the paragraph's list defines for its depth, in twips."""
        found = (
            self.file.lists.get(abs(number(paragraph[_LIST], signed=True))) if _LIST in paragraph else None
        )
        level = found[1].get(number(paragraph.get(_LIST_DEPTH, b""))) if found else None
        return level.indent if level else 0

    def _label(self, paragraph: Properties) -> str:
        index = abs(number(paragraph.get(_LIST, b""), signed=True))
        if index in (0, 0x7FF) or index not in self.file.lists:
            self._nesting.end()
            return not_read("an automatic number") if index == 0x7FF and 0xC63E in paragraph else ""
        (id, levels, starts), depth = self.file.lists[index], number(paragraph.get(_LIST_DEPTH, b""))
        if depth in starts:
            self._counters.restart(id, depth, starts.pop(depth))
        label = self._counters.next(id, levels, depth)
        if label and levels[depth].style == "bullet":
            return self._nesting.placed(label, left_indent(paragraph, levels[depth].indent))
        self._nesting.end()
        return label

    def _note(self, kind: str, start: int, end: int, entry: bytes) -> str:
        if kind == "comment":
            author, at = "", 0
            for _ in range(number(entry, 20) + 1):
                author, at = string(self.file.table(_AUTHORS), at)
            return text_marks.comment(author, self.lines(start, end))
        self._counts[kind] += 1
        return text_marks.aside(f"{kind} {self._counts[kind]}", self.lines(start, end))

    def _held(self, own: Properties) -> bytes:
        at = number(own.get(_DATA_PLACE, b""), 0, 4)
        return self.file.data[at : at + number(self.file.data, at, 4)] if _DATA_PLACE in own else b""

    def _picture(self, own: Properties) -> str:
        image = _IMAGE.search(self._held(own)[:2_000])
        if image is None:
            return self.pictures.mark("")
        return self.pictures.mark(str(number(own[_DATA_PLACE], 0, 4) + image.start()), viewable=True)


def _on(properties: Properties, code: int, inherited: bool = False) -> bool:
    """Reads a switch, where 0x80 means as inherited, and 0x81 the opposite of that."""
    operand = properties.get(code, b"\x80")
    return {b"\x80": inherited, b"\x81": not inherited}.get(operand, operand != b"\0")


def _with_formatting(look: Look, own: Properties) -> Look:
    """Adds to a look the colours, lines, size and capitals that these properties give."""
    changes: dict[str, Any] = {"capitals": _on(own, _CAPITALS, look.capitals)}
    for name in text_looks.MEANT.get():
        changes[name] = _on(own, _EMPHASES[name], getattr(look, name))
    if _HIGHLIGHT in own:
        changes["highlight"] = _NUMBERED_COLOURS.get(number(own[_HIGHLIGHT]), "")
    if _COLOUR in own or _OLD_COLOUR in own:
        changes["colour"] = _colour(own.get(_COLOUR) or own[_OLD_COLOUR])
    if _UNDERLINE in own:
        changes["underlined"] = bool(number(own[_UNDERLINE]))
    if _BORDER in own or _OLD_BORDER in own:
        kind = own[_BORDER][5:6] if _BORDER in own else own[_OLD_BORDER][1:2]
        changes["boxed"] = number(kind) not in (0, 0xFF)
    if _SIZE in own:
        changes["tiny"] = 0 < number(own[_SIZE]) <= 2 * SPECK
    return look._replace(shade=_shade(own, _TEXT_SHADE) or look.shade, **changes)


def _colour(data: bytes) -> str:
    """Red, green, blue and a byte that is set for automatic, or else a colour's number."""
    if len(data) < 4:
        return str(_NUMBERED_COLOURS.get(number(data), ""))
    return "" if data[3] else data[:3].hex().upper()


def _shade(own: Properties, codes: tuple[int, int]) -> str:
    return _shading(own.get(codes[0]) or own.get(codes[1], b""))


def _shading(data: bytes) -> str:
    if len(data) >= 10:
        fore, back, pattern = _colour(data[:4]), _colour(data[4:8]), number(data, 8)
    else:
        fore, back = (_NUMBERED_COLOURS.get(number(data) >> shift & 0x1F, "") for shift in (0, 5))
        pattern = number(data) >> 10
    return colours.patterned(back, fore, _PERCENTS.get(pattern, 15) / 100)


def _slots(own: Properties) -> list[Slot]:
    row, old = own.get(TABLE_ROW, b""), own.get(_OLD_CELL_SHADES, b"")
    new = b"".join(own.get(code, b"") for code in _CELL_SHADES)
    count = number(row, 0, 1)
    edges = [number(row, 1 + 2 * at, signed=True) for at in range(count + 1)]
    flags = [number(row, 3 + 2 * count + 20 * at) for at in range(count)]
    shades = [_shading(new[10 * at :][:10] or old[2 * at :][:2]) for at in range(count)]
    down = {at: flag >> 5 & 3 for at, flag in enumerate(flags)} | dict(_pairs(own.get(MERGE_DOWN, b"")))
    joined = {at for first, end in _pairs(own.get(MERGE_ACROSS, b"")) for at in range(first + 1, end)}
    # Writers differ on which of two bits marks a merge's first cell, so the row's first merge decides.
    starts = next((flag & 3 for flag in flags if flag & 3), 0)
    joined |= {at for at, flag in enumerate(flags) if flag & 3 and flag & 2 != starts & 2}
    return [
        Slot(edges[at], edges[at + 1], down[at] == 1, Paint(shades[at]), at in joined) for at in range(count)
    ]


def _pairs(data: bytes) -> Iterator[tuple[int, int]]:
    return zip(data[::2], data[1::2], strict=False)


def _form_value(form: bytes) -> str | None:
    """Returns the value of a tick box or a drop-down. A text field's value is its result instead."""
    kind, chosen = number(form, 4) & 3, number(form, 4) >> 2 & 0x1F
    if not form.startswith(b"\xff" * 4) or kind not in (1, 2):
        return None
    at = string(form, 10)[1] + 2
    chosen, at = number(form, at) if chosen == 25 else chosen, at + 2
    if kind == 1:
        return text_marks.box(bool(chosen))
    for _ in range(5):  # its format, two help texts and two macros
        at = string(form, at)[1] + 2
    entry, at = "", at + 6
    for _ in range(chosen + 1):
        entry, at = string(form, at)
    return entry
