"""The structures of a Word 97-2003 file, as [MS-DOC] defines them: its text, and the properties of each stretch."""

import io
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from olefile import OleFileIO

from storage.documents.parsers.archive import LOCKED
from storage.documents.parsers.numbering import Level
from storage.documents.parsers.symbols import symbol_font
from tree.errors import Refused

Properties = dict[int, bytes]  # each operand, by the code of its "sprm"

STYLE, FONT, TABLE_ROW = 0x4600, 0x4A4F, 0xD608
MERGE_ACROSS, MERGE_DOWN, BY_PLACE = 0x5624, 0xD62B, 0xCA85  # the last is a table style's, for a part of it
_HELD_APART = (0x6646, 0x646B)  # they point to a paragraph's properties in the Data stream
_REPEATED = (MERGE_ACROSS, MERGE_DOWN, BY_PLACE)
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_SHORT_CODES = {
    0x0C: 0x260A,
    0x18: 0x2416,
    0x19: 0x2417,
    0x41: 0x0800,
    0x57: 0x0837,
    0x5C: 0x083C,
    0x68: 0x2A48,
}
# The places of tables in the file's header.
_STYLES, _CHARACTERS, _PARAGRAPHS, _FONTS, _PIECES, _LISTS, _LIST_OVERRIDES = 1, 12, 13, 15, 33, 73, 74
_NUMERALS = {
    **dict(
        enumerate(
            ("decimal", "upperRoman", "lowerRoman", "upperLetter", "lowerLetter", "ordinal", "cardinalText")
        )
    ),
    22: "decimalZero",
    23: "bullet",
    255: "none",
}


def number(data: bytes, at: int = 0, size: int = 2, signed: bool = False) -> int:
    return int.from_bytes(data[at : at + size], "little", signed=signed)


def string(data: bytes, at: int) -> tuple[str, int]:
    """Reads a string that starts with its length, and returns it with where it ends."""
    end = at + 2 + 2 * number(data, at)
    return data[at + 2 : end].decode("utf-16-le", "replace"), end


def positions(table: bytes, size: int) -> tuple[tuple[int, ...], list[bytes]]:
    """Reads a "PLC": n + 1 positions, and then n entries of `size` bytes."""
    if not table:
        return (), []
    count = (len(table) - 4) // (4 + size)
    start = 4 * count + 4
    return struct.unpack_from(f"<{count + 1}I", table), [
        table[start + size * n : start + size * (n + 1)] for n in range(count)
    ]


def each_property(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 2 < len(data):
        code, at = number(data, at), at + 2
        size = _OPERAND_BYTES[code >> 13]
        if code == TABLE_ROW:
            size, at = max(number(data, at) - 1, 0), at + 2
        elif not size:
            size, at = data[at], at + 1
        yield code, data[at : at + size]
        at += size


def properties(data: bytes) -> Properties:
    """Reads properties by code. The last wins, except for those given once per merge or table part."""
    found: Properties = {}
    for code, operand in each_property(data):
        if code == BY_PLACE:
            operand = operand[2:]  # without the part that it is for
        found[code] = found.get(code, b"") + operand if code in _REPEATED else operand
    return found


class DocFile:
    def __init__(self, data: bytes) -> None:
        ole = OleFileIO(io.BytesIO(data))
        self._main = ole.openstream("WordDocument").read()
        if number(self._main, 0x0A) & 0x100:
            raise Refused(*LOCKED)
        if number(self._main, 2) < 0xC0:
            raise Refused("it is from Word 95 or earlier.", "Save it as DOCX or PDF.")
        self._tables = ole.openstream("1Table" if number(self._main, 0x0A) & 0x200 else "0Table").read()
        self.data: bytes = ole.openstream("Data").read() if ole.exists("Data") else b""
        # Of the body, footnotes, headers, nothing, comments, endnotes, text boxes and headers' text boxes.
        self.lengths = struct.unpack_from("<8I", self._main, 0x4C)
        self._characters, self._paragraphs = self._formatting(_CHARACTERS), self._formatting(_PARAGRAPHS)

    def table(self, place: int) -> bytes:
        start, size = struct.unpack_from("<II", self._main, 0x9A + 8 * place)
        return bytes(self._tables[start : start + size])

    def stretches(self, start: int, end: int) -> Iterator[tuple[str, int, Properties, Properties]]:
        """Each text, with where it starts, its own properties and those that a paragraph ending in it has."""
        bounds, pieces, extras = self._pieces
        at = start
        while at < min(end, bounds[-1]):
            index = bisect_right(bounds, at) - 1
            place, change = number(pieces[index], 2, 4), number(pieces[index], 6)
            width = 1 if place & 0x40000000 else 2
            offset = (place & 0x3FFFFFFF) * width // 2 + (at - bounds[index]) * width
            own, own_end = _at(self._characters, offset)
            paragraph, paragraph_end = _at(self._paragraphs, offset)
            count = max(
                1, min(min(end, bounds[index + 1]) - at, (min(own_end, paragraph_end) - offset) // width)
            )
            raw = self._main[offset : offset + count * width]
            if len(raw) < count * width:
                raise ValueError("the text is cut off")
            # A "fast save" leaves later changes on the piece.
            extra = (
                extras[change >> 1]
                if change & 1
                else {_SHORT_CODES.get(change >> 1 & 0x7F, 0): bytes([change >> 8])}
            )
            yield (
                raw.decode("cp1252" if width == 1 else "utf-16-le", "replace"),
                at,
                own | extra,
                paragraph | extra,
            )
            at += count

    @cached_property
    def _pieces(self) -> tuple[tuple[int, ...], list[bytes], list[Properties]]:
        table, extras, at = self.table(_PIECES), [], 0
        while table[at] == 1:
            extras.append(properties(table[at + 3 : (at := at + 3 + number(table, at + 1))]))
        return *positions(table[at + 5 :][: number(table, at + 1, 4)], 8), extras

    def _formatting(self, place: int) -> tuple[list[int], list[Properties]]:
        """Where in the file each stretch ends, and its properties."""
        found: list[tuple[int, bytes]] = []
        for entry in positions(self.table(place), 4)[1]:
            start = (number(entry, 0, 4) & 0x3FFFFF) * 512
            page = self._main[start : start + 512]
            bounds, entries = positions(
                page[: 4 + page[511] * (5 if place == _CHARACTERS else 17)], 1 if place == _CHARACTERS else 13
            )
            for (_, end), one in zip(pairwise(bounds), entries, strict=True):
                at = 2 * one[0]
                if place == _CHARACTERS or not at:
                    found.append((end, page[at + 1 :][: page[at]] if at else b""))
                else:
                    held = (
                        page[at + 1 :][: 2 * page[at] - 1] if page[at] else page[at + 2 :][: 2 * page[at + 1]]
                    )
                    found.append((end, STYLE.to_bytes(2, "little") + held))
        found.sort(key=lambda one: one[0])
        parsed = {held: self._whole(properties(held)) for held in {held for _, held in found}}
        return [end for end, _ in found], [parsed[held] for _, held in found]

    def _whole(self, found: Properties) -> Properties:
        for code in _HELD_APART:
            if code in found:
                at = number(found[code], 0, 4)
                found = found | properties(self.data[at + 2 : at + 2 + number(self.data, at)])
        return found

    @cached_property
    def fonts(self) -> dict[int, str]:
        """Returns the fonts by number, as `symbol_font` names them."""
        table, fonts, at = self.table(_FONTS), dict[int, str](), 4
        while at < len(table):
            entry, at = table[at + 1 : at + 1 + table[at]], at + 1 + table[at]
            fonts[len(fonts)] = symbol_font(entry[39:].decode("utf-16-le", "replace").partition("\0")[0])
        return fonts

    @cached_property
    def _styles(self) -> list[tuple[int, int, Properties]]:
        """Returns each style's built-in number, the style that it is based on, and its properties."""
        table = self.table(_STYLES)
        styles, at = [], 2 + number(table)
        for _ in range(number(table, 2)):
            entry = table[at + 2 : (at := at + 2 + number(table, at))]
            place, found = string(entry, number(table, 4))[1] + 2, dict[int, bytes]()
            # A paragraph's style has its paragraph properties, after its own number, and then its text's.
            # A table's style has the table's before those.
            for skipped in {1: (2, 0), 2: (0,), 3: (0, 2, 0)}.get(number(entry, 2) & 0xF, ()):
                size = number(entry, place)
                found |= properties(entry[place + 2 + skipped : place + 2 + size])
                place += 2 + size + size % 2
            styles.append((number(entry) & 0xFFF, number(entry, 2) >> 4, found))
        return styles

    def style(self, index: int) -> tuple[int, list[Properties]]:
        """Returns a style's built-in number, and its properties after those that it inherits."""
        chain: list[int] = []
        while index < len(self._styles) and index not in chain:
            chain.append(index)
            index = self._styles[index][1]
        return self._styles[chain[0]][0] if chain else 0, [self._styles[one][2] for one in reversed(chain)]

    @cached_property
    def lists(self) -> dict[int, tuple[int, dict[int, Level], dict[int, int]]]:
        """Returns each list's id, levels and restarts, by the number that paragraphs use."""
        table, overrides, defined = self.table(_LISTS), self.table(_LIST_OVERRIDES), {}
        at = number(self._main, 0x9A + 8 * _LISTS, 4) + 2 + 28 * number(table)
        for start in range(2, 2 + 28 * number(table), 28):
            levels = defined[number(table, start, 4)] = dict[int, Level]()
            for depth in range(1 if table[start + 26] & 1 else 9):
                levels[depth], at = self._level(self._tables, at)
        found, count = {}, number(overrides, 0, 4)
        at = 4 + 16 * count
        for index in range(count):
            id, at = number(overrides, 4 + 16 * index, 4), at + 4
            levels, starts = dict(defined.get(id, {})), {}
            for _ in range(overrides[16 + 16 * index]):
                start, flags, at = number(overrides, at, 4), number(overrides, at + 4, 1), at + 8
                if flags & 0x20:
                    levels[flags & 0xF], at = self._level(overrides, at)
                if flags & 0x10:
                    starts[flags & 0xF] = levels[flags & 0xF].start if flags & 0x20 else start
            found[index + 1] = id, levels, starts
        return found

    def _level(self, table: bytes, at: int) -> tuple[Level, int]:
        head = table[at : at + 28].ljust(28, b"\0")
        text_properties = at + 28 + head[25]
        font = properties(table[text_properties : text_properties + head[24]]).get(FONT)
        text, end = string(table, text_properties + head[24])
        pattern = "".join(f"%{ord(one) + 1}" if ord(one) < 9 else one for one in text)
        style, restarts = _NUMERALS.get(head[4], f"number {head[4]}"), head[26] if head[5] & 8 else 9
        symbols = self.fonts.get(number(font), "") if font else ""
        indent = left_indent(properties(table[at + 28 : text_properties]))
        return Level(style, pattern, number(head, 0, 4), bool(head[5] & 4), restarts, symbols, indent), end


def left_indent(paragraph: Properties, default: int = 0) -> int:
    """Returns the left indent in twips, from the newer property or else the older."""
    found = paragraph.get(0x845E) or paragraph.get(0x840F)
    return number(found, signed=True) if found else default


def first_indent(paragraph: Properties) -> int:
    """How much further in the first line starts, in twips."""
    return number(paragraph.get(0x8460) or paragraph.get(0x8411, b""), signed=True)


def _at(formatting: tuple[list[int], list[Properties]], offset: int) -> tuple[Properties, int]:
    ends, found = formatting
    index = bisect_right(ends, offset)
    return (found[index], ends[index]) if index < len(ends) else ({}, 1 << 40)
