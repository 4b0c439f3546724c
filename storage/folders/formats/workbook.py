"""XLSX, XLS and ODS: each sheet's stored values, with their addresses."""

import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from storage.folders.documents import Document, Page, collect, paginate
from storage.folders.formats.archive import open_archive
from storage.folders.formats.grid import letters, row_line, tidy

Range = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PERCENT = re.compile(r"[0#] ?%")  # in quotes, the sign is only a label
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def parse(data: bytes) -> Document:
    archive = open_archive(data) if data.startswith(b"PK") else None
    spans = _ods_merges(archive) if archive and "content.xml" in archive.namelist() else None
    return collect(_pages(data, spans), _notes(archive) if archive else [])


def _pages(data: bytes, spans: dict[str, list[Range]] | None) -> Iterator[Page]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=spans is None)
            merges = sheet.merged_cell_ranges if spans is None else spans.get(about.name, [])
            hidden = "" if about.visible == SheetVisibleEnum.Visible else "hidden "
            yield from paginate(f"{hidden}sheet {about.name[:100]}", _rows(sheet, merges), headed=True)


def _rows(sheet: CalamineSheet, merges: list[Range]) -> Iterator[str]:
    """A merged cell's value is repeated on each row that it covers, so a row can be read alone."""
    rows: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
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
    if any(_has_uncalculated(archive.read(name)) for name in names if name.startswith("xl/worksheets/")):
        notes.append("Some formulas have no saved result and are left out. Open and save the file in Excel.")
    if "xl/styles.xml" in names and _has_percentages(fromstring(archive.read("xl/styles.xml"))):
        notes.append("Cells formatted as percentages are given as stored: 0.97 stands for 97%.")
    if any(name.startswith(("xl/comments", "xl/media/", "xl/charts/")) for name in names):
        notes.append("The workbook has comments, pictures or charts, which are left out.")
    return notes


def _has_percentages(styles: Element) -> bool:
    custom = styles.iterfind("{*}numFmts/*")
    percent = {
        "9",
        "10",
        *(one.get("numFmtId") for one in custom if _PERCENT.search(one.get("formatCode", ""))),
    }
    return any(style.get("numFmtId") in percent for style in styles.iterfind("{*}cellXfs/*"))


def _has_uncalculated(sheet: bytes) -> bool:
    """A formula whose result is empty text is marked as a string."""
    cells = (
        sheet[sheet.rfind(b"<c ", 0, end.start()) : end.start()] for end in _UNCALCULATED.finditer(sheet)
    )
    return any(b't="str"' not in cell for cell in cells)


def _ods_merges(archive: ZipFile) -> dict[str, list[Range]]:
    """Calamine does not report these."""
    content = archive.read("content.xml")
    tables = fromstring(content).iter(f"{_TABLE}table") if b"-spanned" in content else ()
    return {table.get(f"{_TABLE}name", ""): list(_spans(table)) for table in tables}


def _spans(table: Element) -> Iterator[Range]:
    def count(element: Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    top = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            end = top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1
            if end != (top, left):
                yield (top, left), end
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
