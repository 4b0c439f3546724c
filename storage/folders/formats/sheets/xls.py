"""XLS. xlrd gives formats, fonts and comments. What floats over the cells is taken from the records of [MS-XLS]."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import xlrd
from olefile import OleFileIO

from storage.folders.formats import colours, prose
from storage.folders.formats.grid import Paint
from storage.folders.formats.number_formats import BUILT_IN
from storage.folders.formats.prose import LOWERED, RAISED, SPECK, Look, not_read, written
from storage.folders.formats.sheets import CONDITIONAL, NARROW, Layout, Style, in_fonts, style_of
from storage.folders.formats.symbols import symbol_font

_END, _HEADER, _FOOTER, _CONTINUED, _OBJECT, _CONDITION, _TEXT, _START = (
    0x0A,
    0x14,
    0x15,
    0x3C,
    0x5D,
    0x1B0,
    0x1B6,
    0x809,
)
_SECTOR, _NONE, _LAST, _TABLE = 4096, -1, -2, -3  # a size in the container, and marks in its chains
_GROUP, _TICK_BOX, _OPTION, _COMMENT = 0, 11, 12, 25
_OBJECTS = {
    5: "a chart",
    8: "a picture or an embedded object",
    18: "a list box",
    20: "a drop-down or a filter",
}


def layouts(data: bytes) -> dict[str, Layout]:
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
    )
    fonts = [
        Look(
            symbol_font(font.name),
            {1: RAISED, 2: LOWERED}.get(font.escapement, 0),
            bool(font.struck_out),
            underlined=bool(font.underline_type),
            tiny=0 < font.height <= 20 * SPECK,
            colour=_colour(book, font.colour_index),
        )
        for font in book.font_list
    ]
    codes = BUILT_IN | {key: one.format_str for key, one in book.format_map.items() if one.format_str}
    styles = [
        style_of(codes.get(one.format_key, ""), fonts[one.font_index], _paint(book, one))
        for one in book.xf_list
    ]
    found = {}
    for index, start in enumerate(book._sh_abs_posn):
        sheet = book.sheet_by_index(index)
        layout = found[sheet.name] = _cells(sheet, fonts, styles)
        _floating(_records(book.mem, start), layout, book.biff_version >= 80)
        book.unload_sheet(index)
    return found


def _colour(book: Any, index: int) -> str:
    return bytes(book.colour_map.get(index) or ()).hex().upper()


def _paint(book: Any, style: Any) -> Paint:
    fill, border = style.background, style.border
    fore, back = _colour(book, fill.pattern_colour_index), _colour(book, fill.background_colour_index)
    shade = {0: "", 1: fore}.get(fill.fill_pattern, colours.patterned(back, fore, 0.25))
    return Paint(shade, border.diag_down + border.diag_up if border.diag_line_style else 0)


def is_locked(data: bytes) -> bool:
    try:
        xlrd.open_workbook(file_contents=data, on_demand=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        return "encrypted" in str(error)
    return False


def repacked(data: bytes) -> bytes:
    """The workbook alone, in a new [MS-CFB] container, since calamine refuses the untidy ones of some programs."""
    xlrd.open_workbook(file_contents=data, logfile=io.StringIO())  # raises if it is really damaged or cut off
    old = OleFileIO(io.BytesIO(data))
    name = "Workbook" if old.exists("Workbook") else "Book"
    stream = old.openstream(name).read()
    stream += bytes(-len(stream) % _SECTOR)
    # The stream's sectors come first, then the directory's one, then those of the table that chains them.
    count = len(stream) // _SECTOR
    tables = range(count + 1, count + 2 + count // 1_000)
    chains = [*range(1, count), _LAST, _LAST, *[_TABLE] * len(tables)]
    head = struct.pack("<8s16x5H6x", data[:8], 0x3E, 4, 0xFFFE, 12, 6)
    head += _numbers([1, len(tables), count, 0, _SECTOR, _LAST, 0, _LAST, 0, *tables], 512 - len(head))
    directory = _entry("Root Entry", 5, 1, _LAST, 0) + _entry(name, 2, _NONE, 0, len(stream))
    parts = head, stream, directory, _numbers(chains, len(tables) * _SECTOR)
    return b"".join(part.ljust(_SECTOR, b"\0") for part in parts)


def _numbers(numbers: list[int], size: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers).ljust(size, b"\xff")


def _entry(name: str, kind: int, child: int, start: int, size: int) -> bytes:
    wide = f"{name}\0".encode("utf-16-le")
    return struct.pack("<64sHBB3i36xiQ", wide, len(wide), kind, 1, _NONE, _NONE, child, start, size)


def _cells(sheet: Any, fonts: list[Look], styles: list[Style]) -> Layout:
    layout, plain = Layout(), Style()
    for row in range(sheet.nrows):
        for column, value in enumerate(sheet.row_values(row)):
            style = styles[sheet.cell_xf_index(row, column)]
            if style != plain and (value != "" or any(style.paint)):
                layout.styles[row, column] = style
            if sheet.biff_version < 80 and sheet.cell_type(row, column) == xlrd.XL_CELL_NUMBER:
                layout.numbers[row, column] = value
    for place, runs in sheet.rich_text_runlist_map.items():
        changes = [(start, fonts[font]) for start, font in runs if font < len(fonts)]
        layout.texts[place] = written(
            in_fonts(sheet.cell_value(*place), layout.styles.get(place, plain).look, changes)
        )
    for place, note in sheet.cell_note_map.items():
        layout.comment(place, note.author, note.text)
    layout.hidden_rows = {
        at for at, row in sheet.rowinfo_map.items() if row.hidden or 0 < row.height <= 20 * SPECK
    }
    layout.hidden_columns = {
        at for at, column in sheet.colinfo_map.items() if column.hidden or column.width < 256 * NARROW
    }
    return layout


def _floating(records: Iterator[tuple[int, bytes]], layout: Layout, unicode: bool) -> None:
    lines, kind, ticked = list[str](), _GROUP, False
    for record, body in records:
        if record in (_HEADER, _FOOTER) and body:
            layout.margins([_text(body[2:]) if unicode else body[1:].decode("cp1252", "replace")])
        elif record == _CONDITION:
            layout.notes = [CONDITIONAL]
        elif record == _OBJECT:
            kind, ticked = struct.unpack_from("<H", body, 4)[0], b"\x12\x00\x08\x00\x01\x00" in body
            if kind not in (_GROUP, _COMMENT) or not unicode:
                lines.append(not_read(_OBJECTS.get(kind, "a shape or a control")))
        elif record == _TEXT and kind not in (_GROUP, _COMMENT):
            text, length = "", struct.unpack_from("<H", body, 10)[0]
            while len(text) < length and (more := next(records, (0, b"")))[0] == _CONTINUED:
                text += _text(more[1])
            if kind in (_TICK_BOX, _OPTION):
                lines[-1] = f"{prose.box(ticked)} {text}"
            elif text.strip():
                lines[-1] = prose.aside("text box, without its formatting", text.splitlines()).strip()
    layout.lines += [
        line for at, line in enumerate(lines) if "[not read" not in line or line not in lines[:at]
    ]


def _records(data: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """A sheet's own, without those of the charts inside it."""
    depth = 0
    while at + 4 <= len(data):
        record, size = struct.unpack_from("<HH", data, at)
        depth += (record == _START) - (record == _END)
        if not depth:
            return
        if depth == 1:
            yield record, data[at + 4 : at + 4 + size]
        at += 4 + size


def _text(body: bytes) -> str:
    return body[1:].decode("utf-16-le" if body[:1] == b"\x01" else "latin-1", "replace")
