"""Changes single cells of a firm's workbook. Every other part of the file stays as it is."""

import io
import posixpath
import re
import zipfile
from copy import deepcopy
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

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
_SHEET_ORDER = (
    *("sheetPr", "dimension", "sheetViews", "sheetFormatPr", "cols", "sheetData", "sheetCalcPr"),
    *("sheetProtection", "protectedRanges", "scenarios", "autoFilter", "sortState", "dataConsolidate"),
    *("customSheetViews", "mergeCells", "phoneticPr", "conditionalFormatting", "dataValidations"),
    *("hyperlinks", "printOptions", "pageMargins", "pageSetup", "headerFooter"),
)
_AREA = re.compile(r"\$?([A-Z]*)\$?([0-9]*)(?::\$?([A-Z]*)\$?([0-9]*))?")
_YES = ("1", "true")
LINE_WIDTH = 75  # in characters, as columns are measured: it fits an upright page
COLUMN_WIDTH, ROW_POINTS, FONT_POINTS = 9, 15, 11
LAST_COLUMN, LAST_ROW = 16_384, 1_048_576


def place_of(address: str) -> tuple[str, int]:
    """The column and row of a cell such as B7."""
    found = _ADDRESS.fullmatch(address)
    assert found
    return found[1], int(found[2])


def order_of(column: str) -> tuple[int, str]:
    return len(column), column


def number_of(column: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(column)))


def column_at(number: int) -> str:
    return column_at((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


class Area(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, text: str) -> "Area":
        """From B7, $A$1:$D$9, A:D or 1:9."""
        found = _AREA.fullmatch(text)
        assert found
        left, top, right, bottom = found.groups() if ":" in text else found.groups()[:2] * 2
        return cls(
            number_of(left) or 1, int(top or 1), number_of(right) or LAST_COLUMN, int(bottom or LAST_ROW)
        )

    @property
    def corner(self) -> tuple[str, int]:
        return column_at(self.left), self.top

    def holds(self, column: int, row: int) -> bool:
        return self.left <= column <= self.right and self.top <= row <= self.bottom

    def written(self, fixed: str = "") -> str:
        ends = (self.left, self.top), (self.right, self.bottom)
        return ":".join(f"{fixed}{column_at(column)}{fixed}{row}" for column, row in ends)


class Look(NamedTuple):
    size: float  # of its font, in points
    scale: float  # how much wider its letters are than those by which columns are measured
    indent: int
    wrapped: bool
    from_left: bool
    turned: bool
    ruled: bool  # on its right


class Sheet:
    def __init__(self, name: str, path: str, root: Any, hidden: bool) -> None:
        self.name, self.path, self.root, self.hidden = name, path, root, hidden
        self.data = root.find(f"{MAIN}sheetData")
        self.rows = {int(row.get("r")): row for row in self.data}
        self.cells = {place_of(cell.get("r")): cell for cell in self.data.iter(f"{MAIN}c")}
        self.merged = {Area.of(one.get("ref")) for one in root.iter(f"{MAIN}mergeCell")}

    def row(self, number: int) -> Any:
        if number not in self.rows:
            self.rows[number] = etree.Element(f"{MAIN}row", r=str(number))
            self.data.insert(sum(other < number for other in self.rows), self.rows[number])
        return self.rows[number]

    def setting(self, name: str) -> Any:
        """That child of the sheet. A new one goes where Excel requires it."""
        if (found := self.root.find(MAIN + name)) is None:
            earlier = _SHEET_ORDER[: _SHEET_ORDER.index(name)]
            before = [at for at, one in enumerate(self.root, 1) if etree.QName(one).localname in earlier]
            self.root.insert(max(before, default=0), found := etree.Element(MAIN + name))
        return found

    def cell(self, column: str, number: int, like: Any = None) -> Any:
        """The cell there. One that the file does not have yet gets the look of `like`."""
        if (column, number) in self.cells:
            return self.cells[column, number]
        row, cell = self.row(number), etree.Element(f"{MAIN}c", r=f"{column}{number}")
        row.attrib.pop("spans", None)
        if like is not None and like.get("s"):
            cell.set("s", like.get("s"))
        row.insert(sum(order_of(place_of(one.get("r"))[0]) < order_of(column) for one in row), cell)
        for size in self.root.findall(f"{MAIN}dimension"):  # it is optional, and no longer true
            self.root.remove(size)
        self.cells[column, number] = cell
        return cell

    def box(self, column: str, row: int) -> Area:
        """The merged area that the cell is in, or else the cell alone."""
        at = number_of(column)
        return next((area for area in self.merged if area.holds(at, row)), Area(at, row, at, row))

    def shows(self, column: str, row: int) -> bool:
        """False for a cell that is hidden, or covered by a merged one."""
        box = self.box(column, row)
        return box.corner == (column, row) and not self.hidden and self.width(box) * self.height(box) > 0

    def shown_rows(self, area: Area) -> list[int]:
        return [row for row in range(area.top, area.bottom + 1) if self._height(row)]

    def height(self, area: Area) -> float:
        return sum(map(self._height, range(area.top, area.bottom + 1)))

    def width(self, area: Area) -> float:
        return sum(map(self._width, range(area.left, area.right + 1)))

    @cached_property
    def _usual(self) -> dict[str, str]:
        return {key: value for one in self.root.findall(f"{MAIN}sheetFormatPr") for key, value in one.items()}

    def _height(self, number: int) -> float:
        row = self.rows.get(number, {})
        usual = self._usual.get("defaultRowHeight", ROW_POINTS)
        return 0 if row.get("hidden") in _YES else float(row.get("ht", usual))

    def _column(self, number: int) -> Any:
        columns = self.root.iterfind(f"{MAIN}cols/*")
        return next((one for one in columns if int(one.get("min")) <= number <= int(one.get("max"))), {})

    def _width(self, number: int) -> float:
        column, usual = self._column(number), self._usual.get("defaultColWidth", COLUMN_WIDTH)
        return 0 if column.get("hidden") in _YES else float(column.get("width", usual))

    def widen(self, area: Area, width: float) -> None:
        """Makes the area that wide. The sheet is printed smaller by as much, so no column leaves its page."""
        if (more := width - self.width(area)) <= 0:
            return
        at, columns = max(range(area.left, area.right + 1), key=self._width), self.setting("cols")
        own = dict(old.attrib) if (old := self._column(at)) != {} else {}
        pieces = [(at, at, own | {"width": f"{self._width(at) + more:.2f}", "customWidth": "1"})]
        if own:
            columns.remove(old)
            pieces += [(int(own["min"]), at - 1, own), (at + 1, int(own["max"]), own)]
        for first, last, settings in (piece for piece in pieces if piece[0] <= piece[1]):
            etree.SubElement(columns, f"{MAIN}col", settings | {"min": str(first), "max": str(last)})
        columns[:] = sorted(columns, key=lambda one: int(one.get("min")))
        now = self.width(Area(1, 1, max(area.right, *(number_of(column) for column, _ in self.cells)), 1))
        page = self.setting("pageSetup")
        if now > LINE_WIDTH or int(page.get("scale", 100)) > 100:
            page.set("scale", str(max(int(int(page.get("scale", 100)) * (now - more) / now), 10)))

    def page_wide(self, left: int, row: int) -> Area:
        """The cells of a row that fit on a page, from the first that is not hidden."""
        left = next((at for at in range(left, LAST_COLUMN) if self._width(at)), left)
        area = Area(left, row, left, row)
        while (
            area.right < left + 60 and self.width(wider := area._replace(right=area.right + 1)) <= LINE_WIDTH
        ):
            area = wider
        return area

    def merge(self, area: Area) -> None:
        merges = self.setting("mergeCells")
        etree.SubElement(merges, f"{MAIN}mergeCell", ref=area.written())
        merges.set("count", str(len(merges)))
        self.merged.add(area)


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
        self._restyled: dict[tuple[str, str, bool, bool], str] = {}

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

    def look(self, cell: Any) -> Look:
        style, fonts = (
            self.styles.find(f"{MAIN}cellXfs")[int(cell.get("s", 0))],
            self.styles.find(f"{MAIN}fonts"),
        )
        font, usual = (
            {etree.QName(one).localname: one.get("val", "1") for one in fonts[at]}
            for at in (int(style.get("fontId", 0)), 0)
        )
        size = float(font.get("sz", FONT_POINTS))
        scale = size / float(usual.get("sz", FONT_POINTS)) * (1.08 if font.get("b") in _YES else 1)
        aligned = next(style.iter(f"{MAIN}alignment"), dict[str, str]())
        border = f"{MAIN}borders/{MAIN}border[{int(style.get('borderId', 0)) + 1}]/{MAIN}right[@style]"
        return Look(
            size,
            scale * (1 if font.get("name") == usual.get("name") else 1.25),
            int(aligned.get("indent", 0)),
            aligned.get("wrapText") in _YES,
            aligned.get("horizontal", "left") in ("left", "general"),
            aligned.get("textRotation", "0") != "0",
            self.styles.find(border) is not None,
        )

    def restyle(self, cell: Any, code: str = "", wrapped: bool = False, shrunk: bool = False) -> None:
        """Gives the cell another number format, or lets it wrap or shrink to fit. The rest of its look stays."""
        key = cell.get("s", "0"), code, wrapped, shrunk
        if key not in self._restyled:
            looks = self.styles.find(f"{MAIN}cellXfs")
            looks.append(look := deepcopy(looks[int(key[0])]))
            looks.set("count", str(len(looks)))
            if code:
                look.attrib.update({"numFmtId": self._new_code(code), "applyNumberFormat": "1"})
            if wrapped or shrunk:
                if look.find(f"{MAIN}alignment") is None:
                    look.insert(0, etree.Element(f"{MAIN}alignment"))
                look[0].attrib.update({"wrapText": str(int(wrapped)), "shrinkToFit": str(int(shrunk))})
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
            found += [f"{_quoted(sheet)}!{table.get('ref')}" for table in self._linked(sheet, "tables")]
        return found

    def names(self) -> dict[str, str]:
        """What each name that a formula can use stands for, a table's too. The keys are in lower case."""
        found: dict[str, str] = {}
        for one in self.part(_BOOK).iter(f"{MAIN}definedName"):  # each sheet may have its own of one name
            key = one.get("name").casefold()
            found[key] = f"{found.get(key, '')},{one.text or ''}"
        for sheet in self.sheets:
            for table in self._linked(sheet, "tables"):
                found[table.get("displayName", "").casefold()] = f"{_quoted(sheet)}!{table.get('ref')}"
        return found

    def _linked(self, sheet: Sheet, kind: str) -> list[Any]:
        folder, file = posixpath.split(sheet.path)
        links = self.parts.get(f"{folder}/_rels/{file}.rels", b"").decode()
        names = (f"xl/{name}" for name in re.findall(rf'{kind}/[^"]+\.xml', links))
        return [etree.fromstring(self.parts[name], _parser()) for name in names if name in self.parts]

    def last_row(self, sheet: Sheet) -> int:
        """The last that has a cell, or that a picture or a chart covers."""
        drawn = [int(row.text) + 1 for one in self._linked(sheet, "drawings") for row in one.iter("{*}row")]
        return max([0, *drawn, *(row for _, row in sheet.cells), *(area.bottom for area in sheet.merged)])

    def _print_name(self, sheet: Sheet) -> Any:
        book = self.part(_BOOK)
        at = [one.get("name") for one in book.iter(f"{MAIN}sheet")].index(sheet.name)
        return book.find(f"{MAIN}definedNames/*[@name='_xlnm.Print_Area'][@localSheetId='{at}']")

    def print_areas(self, sheet: Sheet) -> list[Area]:
        """None where the whole sheet is printed, or where a formula says how much."""
        name = self._print_name(sheet)
        parts = re.sub(r"(?:'(?:[^']|'')*'|[^,!']+)!", "", "" if name is None else name.text or "").split(",")
        is_plain = all(part and _AREA.fullmatch(part) for part in parts)
        return list(map(Area.of, parts)) if is_plain else []

    def set_print_areas(self, sheet: Sheet, areas: list[Area]) -> None:
        self._print_name(sheet).text = ",".join(f"{_quoted(sheet)}!{area.written('$')}" for area in areas)

    def printed_around(self, sheet: Sheet, column: str, row: int) -> Area | None:
        return next((area for area in self.print_areas(sheet) if area.holds(number_of(column), row)), None)

    def prints(self, sheet: Sheet, column: str, row: int) -> bool:
        inside = self.printed_around(sheet, column, row) or not self.print_areas(sheet)
        return bool(inside) and sheet.shows(column, row)

    def forget_results(self) -> None:
        """Leaves each formula to be calculated when the file is opened."""
        for cell in (cell for sheet in self.sheets for cell in sheet.cells.values()):
            if formula := cell.findall(f"{MAIN}f"):
                cell[:] = formula
                cell.attrib.pop("t", None)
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


def _quoted(sheet: Sheet) -> str:
    return "'" + sheet.name.replace("'", "''") + "'"


def _parser() -> Any:
    return etree.XMLParser(resolve_entities=False, remove_comments=True)
