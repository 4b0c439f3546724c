"""Changes single cells of a firm's workbook. Every other part of the file stays as it is."""

import io
import posixpath
import re
import zipfile
from copy import deepcopy
from decimal import Decimal
from itertools import accumulate
from string import ascii_uppercase
from textwrap import wrap
from typing import Any

from lxml import etree

from storage.documents.parsers.number_formats import BUILT_IN

MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_BOOK = "xl/workbook.xml"
_ADDRESS = re.compile(r"([A-Z]+)([0-9]+)")
_CODES = BUILT_IN | {0: "General", 14: "yyyy-mm-dd", 15: "d-mmm-yy", 22: "m/d/yy h:mm", 49: "@"}
_CODES |= dict.fromkeys((5, 6, 42), "#,##0") | dict.fromkeys((7, 8, 44), "#,##0.00")
_FIRST_OWN_CODE = 164
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")
_BEFORE_MERGES = (
    *("sheetData", "sheetCalcPr", "sheetProtection", "protectedRanges", "scenarios", "autoFilter"),
    *("sortState", "dataConsolidate", "customSheetViews"),
)
LINE_WIDTH = 75  # in characters, as columns are measured: it fits an upright page
COLUMN_WIDTH, ROW_POINTS, TALLEST_ROW = 9, 15, 409


def place_of(address: str) -> tuple[str, int]:
    """The column and row of a cell such as B7."""
    found = _ADDRESS.fullmatch(address)
    assert found
    return found[1], int(found[2])


def order_of(column: str) -> tuple[int, str]:
    return len(column), column


class Sheet:
    def __init__(self, name: str, path: str, root: Any, hidden: bool) -> None:
        self.name, self.path, self.root, self.hidden = name, path, root, hidden
        self.data = root.find(f"{MAIN}sheetData")
        self.rows = {int(row.get("r")): row for row in self.data}
        self.cells = {place_of(cell.get("r")): cell for cell in self.data.iter(f"{MAIN}c")}

    def cell(self, column: str, number: int, like: Any = None) -> Any:
        """The cell there. One that the file does not have yet gets the look of `like`."""
        if (column, number) in self.cells:
            return self.cells[column, number]
        if number not in self.rows:
            self.rows[number] = etree.Element(f"{MAIN}row", r=str(number))
            self.data.insert(sum(other < number for other in self.rows), self.rows[number])
        row, cell = self.rows[number], etree.Element(f"{MAIN}c", r=f"{column}{number}")
        row.attrib.pop("spans", None)
        if like is not None and like.get("s"):
            cell.set("s", like.get("s"))
        row.insert(sum(order_of(place_of(one.get("r"))[0]) < order_of(column) for one in row), cell)
        for size in self.root.findall(f"{MAIN}dimension"):  # it is optional, and no longer true
            self.root.remove(size)
        self.cells[column, number] = cell
        return cell

    def last_row(self) -> int:
        merged = (one.get("ref").rpartition(":")[2] for one in self.root.iter(f"{MAIN}mergeCell"))
        return max((row for _, row in (*self.cells, *map(place_of, merged))), default=0)

    def page_wide(self) -> tuple[str, float]:
        """The last column that fits on the page with those before it, and their width together."""
        widths = dict.fromkeys(ascii_uppercase, float(COLUMN_WIDTH))
        for one in self.root.iter(f"{MAIN}col"):
            width = 0 if one.get("hidden") in ("1", "true") else float(one.get("width", COLUMN_WIDTH))
            widths |= dict.fromkeys(ascii_uppercase[int(one.get("min")) - 1 : int(one.get("max"))], width)
        ends = list(zip(widths, accumulate(widths.values()), strict=True))
        return next((end for end in reversed(ends) if 1 <= end[1] <= LINE_WIDTH), ends[0])

    def merge(self, area: str) -> None:
        if (merges := self.root.find(f"{MAIN}mergeCells")) is None:
            before = [one for one in self.root if etree.QName(one).localname in _BEFORE_MERGES]
            before[-1].addnext(merges := etree.Element(f"{MAIN}mergeCells"))
        etree.SubElement(merges, f"{MAIN}mergeCell", ref=area)
        merges.set("count", str(len(merges)))


class Book:
    def __init__(self, data: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            self.parts = {name: packed.read(name) for name in packed.namelist()}
        self.opened: dict[str, Any] = {}
        links = etree.fromstring(self.parts["xl/_rels/workbook.xml.rels"], _parser())
        paths = {link.get("Id"): posixpath.join("/xl", link.get("Target"))[1:] for link in links}
        kinds = {link.get("Type").rpartition("/")[2]: paths[link.get("Id")] for link in links}
        self.sheets = [
            Sheet(one.get("name"), paths[one.get(_LINK)], root, one.get("state", "visible") != "visible")
            for one in self.part(_BOOK).iter(f"{MAIN}sheet")
            if (root := self.part(paths[one.get(_LINK)])).tag == f"{MAIN}worksheet"
        ]
        self.styles = self.part(kinds["styles"])
        self._strings = list(self.part(kinds["sharedStrings"])) if "sharedStrings" in kinds else []
        self._restyled: dict[tuple[str, str, bool], str] = {}

    def part(self, name: str) -> Any:
        if name not in self.opened:
            self.opened[name] = etree.fromstring(self.parts[name], _parser())
        return self.opened[name]

    def text(self, cell: Any) -> str:
        """What a cell holds: its text, its number, or "=" for any formula."""
        if cell.find(f"{MAIN}f") is not None:
            return "="
        stored = cell.findtext(f"{MAIN}v") or ""
        holder = self._strings[int(stored)] if stored and cell.get("t") == "s" else cell.find(f"{MAIN}is")
        if holder is None:
            return stored
        pieces = (*holder.findall(f"{MAIN}t"), *holder.findall(f"{MAIN}r/{MAIN}t"))
        return "".join(piece.text or "" for piece in pieces)

    def put(self, cell: Any, value: str | Decimal) -> None:
        """Writes a number, or a text that stays text whatever it begins with."""
        del cell[:]
        cell.attrib.pop("t", None)
        if isinstance(value, Decimal):
            etree.SubElement(cell, f"{MAIN}v").text = f"{value:f}"
        elif value:
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, f"{MAIN}is"), f"{MAIN}t")
            text.text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", value)  # or Excel would read an escape
            text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")

    def blank_unused_strings(self) -> None:
        """Empties the texts that the file still stores, though no cell has them any more."""
        cells = (cell for sheet in self.sheets for cell in sheet.cells.values() if cell.get("t") == "s")
        used = {cell.findtext(f"{MAIN}v") for cell in cells}
        for at, string in enumerate(self._strings):
            if str(at) not in used:
                string[:] = [etree.Element(f"{MAIN}t")]

    def code(self, cell: Any) -> str:
        """The cell's number format."""
        id = self.styles.find(f"{MAIN}cellXfs")[int(cell.get("s", 0))].get("numFmtId", "0")
        own = {one.get("numFmtId"): one.get("formatCode") for one in self.styles.iterfind(f"{MAIN}numFmts/*")}
        return str(own.get(id) or _CODES.get(int(id), "General"))

    def restyle(self, cell: Any, code: str = "", wrapped: bool = False) -> None:
        """Gives the cell another number format, or lets its text wrap. The rest of its look stays."""
        key = cell.get("s", "0"), code, wrapped
        if key not in self._restyled:
            looks = self.styles.find(f"{MAIN}cellXfs")
            looks.append(look := deepcopy(looks[int(key[0])]))
            looks.set("count", str(len(looks)))
            if code:
                look.attrib.update({"numFmtId": self._new_code(code), "applyNumberFormat": "1"})
            if wrapped:
                if look.find(f"{MAIN}alignment") is None:
                    look.insert(0, etree.Element(f"{MAIN}alignment"))
                look[0].set("wrapText", "1")
                look.set("applyAlignment", "1")
            self._restyled[key] = str(len(looks) - 1)
        cell.set("s", self._restyled[key])

    def _new_code(self, code: str) -> str:
        if (codes := self.styles.find(f"{MAIN}numFmts")) is None:
            self.styles.insert(0, codes := etree.Element(f"{MAIN}numFmts"))
        id = str(max([_FIRST_OWN_CODE, *(int(one.get("numFmtId")) + 1 for one in codes)]))
        etree.SubElement(codes, f"{MAIN}numFmt", numFmtId=id, formatCode=code)
        codes.set("count", str(len(codes)))
        return id

    @property
    def counts_from_1904(self) -> bool:
        return any(one.get("date1904") in ("1", "true") for one in self.part(_BOOK).iter(f"{MAIN}workbookPr"))

    def ranges(self) -> list[str]:
        """The ranges of its names, print areas, charts and Excel tables, each with its sheet's name."""
        found = [name.text or "" for name in self.part(_BOOK).iter(f"{MAIN}definedName")]
        for name in (name for name in self.parts if re.fullmatch(r"xl/charts/[^/]+\.xml", name)):
            found += [one.text or "" for one in etree.fromstring(self.parts[name], _parser()).iter("{*}f")]
        for sheet in self.sheets:
            folder, file = posixpath.split(sheet.path)
            for table in re.findall(rb"tables/[^\"]+", self.parts.get(f"{folder}/_rels/{file}.rels", b"")):
                area = etree.fromstring(self.parts[f"xl/{table.decode()}"], _parser()).get("ref")
                found.append(f"'{sheet.name}'!{area}")
        return found

    def add_line(self, words: str) -> None:
        """Writes a line under all that the first sheet holds. A long one wraps at the width of a page."""
        sheet = next(one for one in self.sheets if not one.hidden)
        row, (last, width) = sheet.last_row() + 2, sheet.page_wide()
        self.put(cell := sheet.cell("A", row), words)
        if len(words) > width:
            self.restyle(cell, wrapped=True)
            lines = (
                len(wrap(words, max(int(width), COLUMN_WIDTH))) + 1
            )  # a merged cell does not grow by itself
            sheet.rows[row].attrib.update(
                {"ht": str(min(lines * ROW_POINTS, TALLEST_ROW)), "customHeight": "1"}
            )
            if last != "A":
                sheet.merge(f"A{row}:{last}{row}")

    def calculate_on_opening(self) -> None:
        book = self.part(_BOOK)
        if (how := book.find(f"{MAIN}calcPr")) is None:
            before = [one for one in book if etree.QName(one).localname in _BEFORE_CALCULATION]
            before[-1].addnext(how := etree.Element(f"{MAIN}calcPr"))
        how.set("fullCalcOnLoad", "1")

    def saved(self) -> bytes:
        """The same cells give the same bytes."""
        with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
            for name, data in self.parts.items():
                if name in self.opened:
                    data = etree.tostring(self.opened[name], encoding="UTF-8", standalone=True)
                packed.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return file.getvalue()


def _parser() -> Any:
    return etree.XMLParser(resolve_entities=False, remove_comments=True)
