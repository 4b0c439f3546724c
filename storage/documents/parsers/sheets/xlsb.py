"""XLSB, whose parts are those of an XLSX written as the records of [MS-XLSB]."""

import struct
from collections.abc import Iterable, Iterator

from storage.documents.parsers.archive import Archive
from storage.documents.parsers.grid import Paint
from storage.documents.parsers.number_formats import BUILT_IN
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.sheets import CONDITIONAL, FROM_LEFT, NARROW, Layout, Style, in_fonts, style_of
from storage.documents.parsers.sheets.floating import floating
from storage.documents.parsers.symbols import symbol_font
from storage.documents.parsers.text_looks import LOWERED, PLAIN, RAISED, SPECK, Look
from storage.documents.parsers.text_marks import written

_ROW, _SHARED_CELL, _STRING, _FONT, _FORMAT, _STYLE, _COLUMNS, _SHEET, _MERGE = (
    0,
    7,
    19,
    43,
    44,
    47,
    60,
    156,
    176,
)
_CONDITION, _MARGINS, _CELL_STYLES, _AUTHOR, _COMMENT, _COMMENT_TEXT = 461, 479, 617, 632, 635, 637
_FILL, _BORDER, _CELLS = 45, 46, range(1, 12)


def layouts(archive: Archive, pictures: Pictures) -> dict[str, Layout]:
    main = archive.main()
    links, found = archive.links(main), {}
    fonts, styles = _styles(_linked(archive, main, "styles"))
    strings = [body for kind, body in _linked(archive, main, "sharedStrings") if kind == _STRING]
    for kind, body in _records(archive.read(main)):
        if kind == _SHEET:
            id, end = _string(body, 8)
            if (link := links.get(id)) and link.part:
                layout = found[_string(body, end)[0]] = _sheet(
                    archive.read(link.part), fonts, styles, strings
                )
                _comments(_linked(archive, link.part, "comments"), layout)
                layout.has_tables = bool(archive.linked(link.part, "table"))
                layout.lines += floating(archive, link.part, pictures)
    return found


def _sheet(data: bytes, fonts: list[Look], styles: dict[int, Style], strings: list[bytes]) -> Layout:
    layout, row = Layout(), 0
    layout.merges = []
    for kind, body in _records(data):
        if kind == _ROW:
            row = struct.unpack_from("<I", body)[0]
            layout.hidden_rows.update(
                [row] if body[11] & 0x10 or 0 < struct.unpack_from("<H", body, 8)[0] <= 20 * SPECK else []
            )
        elif kind in _CELLS:
            column, index = struct.unpack_from("<II", body)
            if style := styles.get(index & 0xFFFFFF):
                layout.styles[row, column] = style
            if kind == _SHARED_CELL and (item := strings[struct.unpack_from("<I", body, 8)[0]])[0] & 1:
                text, end = _string(item, 1)
                runs = struct.iter_unpack(
                    "<HH", item[end + 4 :][: 4 * struct.unpack_from("<I", item, end)[0]]
                )
                changes = [(start, fonts[font]) for start, font in runs]
                layout.texts[row, column] = written(in_fonts(text, style.look if style else PLAIN, changes))
        elif kind == _COLUMNS and (body[16] & 1 or struct.unpack_from("<I", body, 8)[0] < 256 * NARROW):
            first, last = struct.unpack_from("<II", body)
            layout.hidden_columns.update(range(first, min(last, 16_383) + 1))
        elif kind == _MERGE:
            top, bottom, left, right = struct.unpack_from("<4I", body)
            layout.merges.append(((top, left), (bottom, right)))
        elif kind == _CONDITION:
            layout.notes = [CONDITIONAL]
        elif kind == _MARGINS:
            end = 2
            for _ in range(6):
                text, end = _string(body, end)
                layout.margins([text])
    return layout


def _styles(records: Iterable[tuple[int, bytes]]) -> tuple[list[Look], dict[int, Style]]:
    codes, fonts, styles = dict(BUILT_IN), [], list[Style]()
    fills, diagonals = dict[int, str](), dict[int, int]()
    for kind, body in records:
        if kind == _FORMAT:
            codes[struct.unpack_from("<H", body)[0]] = _string(body, 2)[0]
        elif kind == _FONT:
            shift = {1: RAISED, 2: LOWERED}.get(body[6], 0)
            look = Look(symbol_font(_string(body, 21)[0]), shift, bool(body[2] & 8), underlined=bool(body[8]))
            tiny = 0 < struct.unpack_from("<H", body)[0] <= 20 * SPECK
            fonts.append(look._replace(tiny=tiny, colour=_colour(body[12:20])))
        elif kind == _FILL:
            fills[len(fills)] = _colour(body[4:12]) if body[0] else ""
        elif kind == _BORDER:
            diagonals[len(diagonals)] = (body[0] & 3).bit_count()
        elif kind == _CELL_STYLES:
            styles.clear()  # those before were of named styles
        elif kind == _STYLE:
            number, font, fill, border = struct.unpack_from("<4H", body, 2)
            paint = Paint(fills.get(fill, ""), diagonals.get(border, 0))
            indent = body[11] if body[12] & 7 in FROM_LEFT else 0
            styles.append(style_of(codes.get(number, ""), fonts[font], paint, indent))
    return fonts, {at: style for at, style in enumerate(styles) if style != Style()}


def _colour(body: bytes) -> str:
    """Reads a colour. The first bit says that its red, green and blue are given."""
    return body[4:7].hex().upper() if body[0] & 1 and body[0] >> 1 else ""


def _comments(records: Iterable[tuple[int, bytes]], layout: Layout) -> None:
    authors: list[str] = []
    author = row = column = 0
    for kind, body in records:
        if kind == _AUTHOR:
            authors.append(_string(body, 0)[0])
        elif kind == _COMMENT:
            author, row, _, column = struct.unpack_from("<4I", body)
        elif kind == _COMMENT_TEXT:
            layout.comment((row, column), authors[author], _string(body, 1)[0])


def _linked(archive: Archive, part: str, type: str) -> Iterator[tuple[int, bytes]]:
    for linked in archive.linked(part, type):
        yield from _records(archive.read(linked))


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _number(data, at)
        size, at = _number(data, at)
        yield kind, data[at : at + size]
        at += size


def _number(data: bytes, at: int) -> tuple[int, int]:
    """Reads a number of seven bits to a byte, where the eighth says that another follows."""
    found = shift = 0
    while data[at] & 0x80:
        found, shift, at = found | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return found | data[at] << shift, at + 1


def _string(body: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + 2 * max(struct.unpack_from("<i", body, at)[0], 0)
    return body[at + 4 : end].decode("utf-16-le", "replace"), end
