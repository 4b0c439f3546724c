"""XLS. xlrd gives values, formats and comments. What floats over the cells comes from the records of [MS-XLS]."""

import io
import re
import struct
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import xlrd

from storage.documents.parsers import colours, text_looks, text_marks
from storage.documents.parsers.archive import LOCKED
from storage.documents.parsers.grid import Paint
from storage.documents.parsers.number_formats import BUILT_IN
from storage.documents.parsers.sheets import (
    CONDITIONAL,
    FROM_LEFT,
    NARROW,
    Layout,
    Sheet,
    Style,
    in_fonts,
    style_of,
)
from storage.documents.parsers.symbols import symbol_font
from storage.documents.parsers.text_looks import LOWERED, RAISED, SPECK, Look
from storage.documents.parsers.text_marks import not_read, written
from tree.errors import Refused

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
_SHEET, _WORKSHEET, _MODULE = 0x85, 0, 6  # the record that lists a sheet, and two of its kinds
_ELAPSED = re.compile(r"(?i)\[(h+|m+|s+)\]")
_LAST_DAY = 2_957_000  # in the year 9999, where dates end
_GROUP, _TICK_BOX, _OPTION, _COMMENT = 0, 11, 12, 25
_OBJECTS = {
    5: "a chart",
    8: "a picture or an embedded object",
    18: "a list box",
    20: "a drop-down or a filter",
}


def opened(data: bytes) -> Any:
    try:
        return xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Refused(*LOCKED) from None
        raise


def sheets(book: Any) -> Iterator[Sheet]:
    """Yields every sheet. xlrd lists only worksheets, so the others come from the records."""
    keys = {key for key, one in book.format_map.items() if _ELAPSED.search(one.format_str or "")}
    elapsed = {at for at, style in enumerate(book.xf_list) if style.format_key in keys}
    for index in range(book.nsheets):
        sheet = book.sheet_by_index(index)
        rows = [[_value(cell, book.datemode, elapsed) for cell in row] for row in sheet.get_rows()]
        merges = [((top, left), (below - 1, after - 1)) for top, below, left, after in sheet.merged_cells]
        yield Sheet(sheet.name, bool(sheet.visibility), rows, merges)
    for record, body in _records(book.mem, book.base) if book.biff_version >= 50 else ():
        if record == _SHEET and body[5] not in (_WORKSHEET, _MODULE):
            name = _text(body[7:]) if book.biff_version >= 80 else body[7:].decode(book.encoding, "replace")
            yield Sheet(name, bool(body[4]), None)


def _value(cell: Any, epoch: int, elapsed: set[int]) -> Any:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value, "#ERROR")
    if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE) or abs(cell.value) >= _LAST_DAY:
        return cell.value
    if cell.xf_index in elapsed:
        return timedelta(milliseconds=round(cell.value * 86_400_000))
    if cell.ctype == xlrd.XL_CELL_NUMBER or cell.value < 0:
        return cell.value
    moment = xlrd.xldate_as_datetime(cell.value, epoch)
    return moment.time() if cell.value < 1 else moment


def layouts(book: Any) -> dict[str, Layout]:
    fonts = [
        Look(
            symbol_font(font.name),
            {1: RAISED, 2: LOWERED}.get(font.escapement, 0),
            bool(font.struck_out),
            underlined=bool(font.underline_type),
            tiny=0 < font.height <= 20 * SPECK,
            colour=_colour(book, font.colour_index),
            italic=text_looks.is_meant("italic") and bool(font.italic),
            bold=text_looks.is_meant("bold") and font.weight >= 600,
        )
        for font in book.font_list
    ]
    codes = BUILT_IN | {key: one.format_str for key, one in book.format_map.items() if one.format_str}
    styles = [
        style_of(
            codes.get(one.format_key, ""), fonts[one.font_index], _paint(book, one), _indent(one.alignment)
        )
        for one in book.xf_list
    ]
    found = {}
    for index, start in enumerate(book._sh_abs_posn):
        sheet = book.sheet_by_index(index)
        layout = found[sheet.name] = _cells(sheet, fonts, styles)
        _floating(_records(book.mem, start), layout, book.biff_version >= 80)
    return found


def _colour(book: Any, index: int) -> str:
    return bytes(book.colour_map.get(index) or ()).hex().upper()


def _indent(alignment: Any) -> int:
    return int(alignment.indent_level) if alignment.hor_align in FROM_LEFT else 0


def _paint(book: Any, style: Any) -> Paint:
    fill, border = style.background, style.border
    fore, back = _colour(book, fill.pattern_colour_index), _colour(book, fill.background_colour_index)
    shade = {0: "", 1: fore}.get(fill.fill_pattern, colours.patterned(back, fore, 0.25))
    return Paint(shade, border.diag_down + border.diag_up if border.diag_line_style else 0)


def _cells(sheet: Any, fonts: list[Look], styles: list[Style]) -> Layout:
    layout, plain = Layout(), Style()
    for row in range(sheet.nrows):
        for column, value in enumerate(sheet.row_values(row)):
            style = styles[sheet.cell_xf_index(row, column)]
            if style != plain and (value != "" or any(style.paint)):
                layout.styles[row, column] = style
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
                lines[-1] = f"{text_marks.box(ticked)} {text}"
            elif text.strip():
                lines[-1] = text_marks.aside("text box, without its formatting", text.splitlines()).strip()
    layout.lines += [
        line for at, line in enumerate(lines) if "[not read" not in line or line not in lines[:at]
    ]


def _records(data: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """Yields a sheet's own records, without those of the charts inside it."""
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
