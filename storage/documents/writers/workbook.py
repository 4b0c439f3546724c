"""Writes rows as an XLSX or a CSV, in which text stays text and never becomes a formula."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from tree.errors import Refused

Cell = str | int | Decimal | float | bool | date | None

MAX_CELL_CHARS = 32_767  # Excel's
EXCEL_DIGITS = 15
_WIDTH_SAMPLE = 500
_MONEY = {"0": "#,##0", "#,##0.0": "#,##0.00", "": "#,##0.00####"}  # in place of a plain number's format
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


class AsWritten(Decimal):
    """A number that is shown with its own decimal places, since 1.1 may be a label that 1.10 is not."""


class Sheet(NamedTuple):
    name: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    percents: Sequence[int] = ()  # the columns whose numbers are fractions, to be shown as 15%
    signs: Mapping[int, str] = {}  # by column: a currency sign, or % for numbers that are no fractions


def as_xlsx(sheets: Sequence[Sheet]) -> bytes:
    """A workbook with a frozen heading and a filter on each sheet. The same rows give the same bytes."""
    import xlsxwriter

    file, names = io.BytesIO(), set[str]()
    with xlsxwriter.Workbook(file, {"in_memory": True, "remove_timezone": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        for number, sheet in enumerate(sheets, 1):
            name = re.sub(r"[\[\]:*?/\\]", " ", sheet.name)[:31].strip(" '")
            name = f"Sheet {number}" if name.lower() in {*names, "", "history"} else name
            names.add(name.lower())
            _write(book, book.add_worksheet(name), sheet)
    return file.getvalue()


def _write(book: Any, page: Any, sheet: Sheet) -> None:
    day = book.add_format({"num_format": "yyyy-mm-dd", "align": "left"})
    moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss", "align": "left"})
    own = [book.add_format({"num_format": f"{0:.{places}f}"}) for places in range(EXCEL_DIGITS)]
    for column, name in enumerate(sheet.columns):
        cells = [row[column] for row in sheet.rows]
        code = _number_format(cells, column in sheet.percents)
        if code is not None and (sign := sheet.signs.get(column)):
            code = f'{code or "General"}"%"' if sign == "%" else f'"{sign}"{_MONEY.get(code, code)}'
        number = book.add_format({"num_format": code or "General"})
        head = {
            "bold": True,
            "bottom": 1,
            "bg_color": "#EEF1F5",
            "align": "left" if code is None else "right",
        }
        page.write_string(0, column, name, book.add_format(head))
        widest = max([len(name), *(len(_text(cell)) for cell in cells[:_WIDTH_SAMPLE])])
        page.set_column(column, column, min(widest + (6 if code else 4), 60))
        for at, cell in enumerate(cells, 1):
            if isinstance(cell, bool):
                page.write_boolean(at, column, cell)
            elif isinstance(cell, date) and cell.year >= 1900:
                page.write_datetime(at, column, cell, moment if isinstance(cell, datetime) else day)
            elif isinstance(cell, AsWritten) and sum(map(str.isdigit, _text(cell))) > EXCEL_DIGITS:
                _write_text(page, at, column, _text(cell))
            elif isinstance(cell, AsWritten):
                page.write_number(at, column, cell, own[len(_text(cell).partition(".")[2])])
            elif isinstance(cell, int | float | Decimal) and _fits(cell):
                page.write_number(at, column, cell, number)
            elif cell is not None:
                _write_text(page, at, column, _text(cell))
    page.freeze_panes(1, 0)
    page.autofilter(0, 0, len(sheet.rows), len(sheet.columns) - 1)
    page.repeat_rows(0)
    page.fit_to_pages(1, 0)


def _write_text(page: Any, at: int, column: int, text: str) -> None:
    if len(text) > MAX_CELL_CHARS:
        raise Refused(f"Row {at} has a text of over {MAX_CELL_CHARS:,} characters.", "Ask for a CSV.")
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        page.write_rich_string(at, column, text[:1], text[1:2], text[2:])
    else:
        page.write_string(at, column, text)


def _fits(number: int | float | Decimal) -> bool:
    """Whether Excel keeps the number. A longer whole one, such as an id, would lose its last digits."""
    return Decimal(number).is_finite() and abs(number) < 10**EXCEL_DIGITS


def _number_format(cells: Sequence[Cell], is_percent: bool) -> str | None:
    """None for a column with no numbers. Whole ones get no thousands marks, since they may be years or codes."""
    numbers = [
        cell for cell in cells if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)
    ]
    if not numbers:
        return None
    places = max(len(_text(number).partition(".")[2]) for number in numbers)
    if is_percent:
        return f"{0:.{min(max(places - 2, 0), 4)}f}%"
    if not places:
        return "0"
    return "#,##0." + "0" * places if places <= 6 else ""


def _text(cell: Cell) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return "" if cell is None else str(cell)


def as_csv(columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> bytes:
    """A CSV that Excel opens as UTF-8. Text that it would run as a formula gets an apostrophe first."""
    file = io.StringIO()
    csv.writer(file).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else _text(cell) for cell in row]
        for row in (columns, *rows)
    )
    return file.getvalue().encode("utf-8-sig", "replace")
