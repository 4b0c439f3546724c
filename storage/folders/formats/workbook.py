"""XLSX, XLS and ODS: each sheet's stored values, with their addresses."""

import io
import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from storage.folders.documents import Document, Page, collect, paginate
from storage.folders.formats import number_formats
from storage.folders.formats.archive import open_archive
from storage.folders.formats.grid import letters, row_line, tidy
from storage.folders.formats.number_formats import Formats

Range = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_NO_FORMATS = "Number formats cannot be read in this kind of workbook, so 97% shows as 0.97. Save it as XLSX."
_HIDDEN = re.compile(rb'<(?:row|col) [^>]*hidden="(?:1|true)"')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def parse(data: bytes) -> Document:
    archive = open_archive(data) if data.startswith(b"PK") else None
    names = archive.namelist() if archive else []
    if archive and "content.xml" in names:
        return collect(_pages(data, *_ods_layout(archive)), [])
    if archive and "xl/workbook.xml" in names:
        formats = number_formats.in_xlsx(archive) if "xl/styles.xml" in names else {}
        return collect(_pages(data, None, formats), _notes(archive))
    return collect(_pages(data, None, {}), [_NO_FORMATS])


def _pages(data: bytes, spans: dict[str, list[Range]] | None, formats: dict[str, Formats]) -> Iterator[Page]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=spans is None)
            merges = sheet.merged_cell_ranges if spans is None else spans.get(about.name, [])
            hidden = "" if about.visible == SheetVisibleEnum.Visible else "hidden "
            rows = _rows(sheet, merges, formats.get(about.name, {}))
            yield from paginate(f"{hidden}sheet {about.name[:100]}", rows, headed=True)


def _rows(sheet: CalamineSheet, merges: list[Range], formats: Formats) -> Iterator[str]:
    """A merged cell's value is repeated on each row that it covers, so a row can be read alone."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for at, codes in formats.items():
        for column, code in codes.items():
            if at < len(rows) and column < len(rows[at]) and type(number := rows[at][column]) in (int, float):
                rows[at][column] = number_formats.formatted(number, code)
    covered: dict[int, dict[int, str]] = {}
    values = {}
    for (top, left), (bottom, right) in merges:
        if top < len(rows) and left < len(rows[top]) and (value := _shown(rows[top][left])):
            address = f"{letters(left)}{top + 1}:{letters(right)}{bottom + 1}"
            values[address] = value
            for at in range(top, min(bottom + 1, len(rows))):
                covered.setdefault(at, {})[left] = address
    for at, row in enumerate(rows):
        cells = [_shown(cell) if cell != "" else "" for cell in row]
        if any(cells):
            merged = covered.get(at, {})
            for column, address in merged.items():
                cells[column] = values[address]
            yield unicodedata.normalize("NFC", row_line(at + 1, cells, merged))


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that Excel keeps
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds") if value.time() != time() else value.date().isoformat()
    return str(value)


def _notes(archive: ZipFile) -> list[str]:
    """What calamine leaves out that changes the meaning of a value."""
    names, notes = archive.namelist(), []
    sheets = [archive.read(name) for name in names if name.startswith("xl/worksheets/")]
    if any(map(_has_uncalculated, sheets)):
        notes.append("Some formulas have no saved result and are left out. Open and save the file in Excel.")
    if any(b'hidden="' in sheet and _HIDDEN.search(sheet) for sheet in sheets):
        notes.append("Some rows or columns are hidden in Excel. They are given here like the others.")
    if any(name.startswith(("xl/comments", "xl/media/", "xl/charts/")) for name in names):
        notes.append("The workbook has comments, pictures or charts, which are left out.")
    return notes


def _has_uncalculated(sheet: bytes) -> bool:
    """A formula whose result is empty text is marked as a string."""
    cells = (
        sheet[sheet.rfind(b"<c ", 0, end.start()) : end.start()] for end in _UNCALCULATED.finditer(sheet)
    )
    return any(b't="str"' not in cell for cell in cells)


def _ods_layout(archive: ZipFile) -> tuple[dict[str, list[Range]], dict[str, Formats]]:
    """Each sheet's merged cells and percentages, which calamine does not report."""
    content = archive.read("content.xml")
    spans: dict[str, list[Range]] = {}
    formats: dict[str, Formats] = {}
    wanted = b"-spanned" in content or b'"percentage"' in content
    for table in fromstring(content).iter(f"{_TABLE}table") if wanted else ():
        name = table.get(f"{_TABLE}name", "")
        for cell, rows, columns in _ods_cells(table):
            top, left = rows.start, columns.start
            end = top + _count(cell, "rows-spanned") - 1, left + _count(cell, "columns-spanned") - 1
            if end != (top, left):
                spans.setdefault(name, []).append(((top, left), end))
            for at in rows if cell.get(_VALUE_TYPE) == "percentage" else ():
                codes = formats.setdefault(name, {}).setdefault(at, {})
                codes |= dict.fromkeys(columns, number_formats.PERCENT)
    return spans, formats


def _ods_cells(table: Element) -> Iterator[tuple[Element, range, range]]:
    """With the rows and the columns over which each is repeated."""
    rows = range(0)
    for row in table.iter(f"{_TABLE}table-row"):
        rows, columns = range(rows.stop, rows.stop + _count(row, "rows-repeated")), range(0)
        for cell in row:
            columns = range(columns.stop, columns.stop + _count(cell, "columns-repeated"))
            yield cell, rows, columns


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
