"""Works out a filled form's formulas, for the previews and protected views that do not calculate."""

import logging
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ironcalc
from lxml import etree

from storage.documents.writers.sheet_cells import MAIN, Book

# A form that calls any other function is left to Excel: an IFERROR would hide that it was not understood.
_EVERYDAY = re.compile(
    r"SUM(IFS?|PRODUCT)?|AVERAGE(IFS?)?|COUNT(A|BLANK|IFS?)?|MIN|MAX|MEDIAN|PRODUCT|ROUND(UP|DOWN)?|INT|MOD"
    r"|ABS|SQRT|POWER|PI|LN|LOG10|EXP|IF|IFERROR|AND|OR|NOT|IS(BLANK|NUMBER|TEXT|ERROR)|[VH]LOOKUP|INDEX|MATCH"
    r"|DATE|YEAR|MONTH|DAY|EDATE|EOMONTH|CONCATENATE|LEFT|RIGHT|LEN|UPPER|LOWER|TRIM|ROW"
)


def is_everyday(formulas: str) -> bool:
    """`formulas` are without their quoted texts."""
    return all(map(_EVERYDAY.fullmatch, re.findall(r"([\w.]+)\s*\(", formulas))) and "[" not in formulas


def work_out(book: Book) -> None:
    """Leaves no result from the empty form. Excel calculates again when it opens the file."""
    cells = [
        (sheet, cell) for sheet in book.sheets for cell in sheet.cells.values() if book.text(cell) == "="
    ]
    formulas = " ".join(re.sub(r'"[^"]*"', "", cell.findtext(f"{MAIN}f")) for _, cell in cells)
    book.forget_results()
    if cells and is_everyday(formulas) and (model := _calculated(book.saved())):
        names = [one["name"] for one in model.get_worksheets_properties()]
        for sheet, cell in cells:
            column, row = re.findall(r"[A-Z]+|[0-9]+", cell.get("r"))
            place = names.index(sheet.name), int(row), ironcalc.column_number_from_name(column)
            _store(cell, model.get_cell_value(*place))


def _calculated(data: bytes) -> Any:
    with TemporaryDirectory() as folder:  # it loads only from a path
        (path := Path(folder, "form.xlsx")).write_bytes(data)
        try:
            model = ironcalc.load_from_xlsx(str(path), "en", "UTC", "en")
        except ironcalc.WorkbookError:
            logging.getLogger(__name__).info("A form's formulas were left to Excel")
            return None
    model.evaluate()
    return model


def _store(cell: Any, value: object) -> None:
    if value is None or (isinstance(value, str) and value.startswith("#")):
        return
    if isinstance(value, bool | str):
        cell.set("t", "b" if isinstance(value, bool) else "str")
    etree.SubElement(cell, f"{MAIN}v").text = value if isinstance(value, str) else f"{value:.15g}"
