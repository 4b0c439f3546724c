"""Fills the firm's XLSX form. A cell holds a tag, and a table's rows go down the form's own empty rows.

No row is ever inserted, so every formula, chart and print area still means what it did.
"""

import json
import re
from base64 import b64decode
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import count
from typing import Any, NamedTuple

from storage.documents.writers.content import DAYS, DRAFT, HEADINGS, KINDS, SHOWN
from storage.documents.writers.prose import plain
from storage.documents.writers.sheet_cells import MAIN, Book, Sheet, order_of
from storage.documents.writers.sheet_fit import fit
from storage.documents.writers.sheet_meanings import Meanings
from storage.documents.writers.sheet_print import add_line, keep_columns_together, mark_pages
from storage.documents.writers.sheet_results import work_out
from storage.documents.writers.stamp import Stamp, edits
from storage.documents.writers.verdict_colours import recolour_cell
from storage.documents.writers.workbook import EXCEL_DIGITS, MAX_CELL_CHARS
from tree.deliverables.cells import PLAIN_NUMBER
from tree.deliverables.percentages import cell_sign, is_percent, share_sign
from tree.deliverables.spec import Template
from tree.errors import Refused

GENERAL_DIGITS = 11  # with no format, Excel writes a longer number as 1.23E+11
_TAG = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_BY_VERDICT = re.compile(
    r'\{% if verdict == "(pass|fail)" %\}(.*?)\{% elif verdict == "(pass|fail)" %\}(.*?)\{% endif %\}',
    re.DOTALL,
)
_RANGE = re.compile(r"(?:('(?:[^']|'')+'|[\w.]+)!)?\$?([A-Z]{1,3})\$?([0-9]+):\$?([A-Z]{1,3})\$?([0-9]+)")
_LITERAL = re.compile(r'("[^"]*"|\[[^\]]*\]|[\\_*].)')
_DIGITS = re.compile(r"([#,]*0)(?:\.([0#]*))?(?![0#,])")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Tagged(NamedTuple):
    sheet: Sheet
    column: str
    row: int
    text: str


def fill_job(job: bytes) -> bytes:
    template, values, needed = json.loads(job)
    return fill(Template(*template), values, needed)


def fill(template: Template, values: dict[str, Any], needed: list[str]) -> bytes:
    """Returns the filled workbook. A tag must use each of the `needed` fields and `table.column`s."""
    try:
        book = Book(b64decode(template.base64))
    except (KeyError, TypeError, ValueError, SyntaxError):
        raise Refused(f"{template.name} is not an XLSX file.", "Save it from Excel as a workbook.") from None
    form = _Form(book, values, template.name)
    used = form.fill()
    if unused := [name for name in needed if name not in used and not isinstance(values.get(name), list)]:
        if place := form.unprinted.get(unused[0]):
            raise Refused(
                f"{template.name} has {unused[0]} in {place}, which is hidden or outside the print area.",
                "A signer sees every value, so the paper must show it too. Move it, or change the print area.",
            )
        raise Refused(
            f"{template.name} has no tag for {', '.join(unused[:10])}, which would be missing from the document.",
            f"Type {{{{ {unused[0]} }}}} in its cell, or remove the field.",
        )
    work_out(book)
    for sheet in {sheet for sheet, _ in form.written}:
        keep_columns_together(book, sheet)
    for sheet in book.sheets:
        worked = (row for (_, row), cell in sheet.cells.items() if book.text(cell) == "=")
        fit(book, sheet, [*worked, *(row for home, row in form.written if home is sheet)])
    if values["verdict"] not in ("", "PASS"):
        mark_pages(book, verdict := f"Verdict: {values['verdict']}")
        if "verdict" not in used:
            add_line(book, verdict)
    about = values["doc"]
    mark_pages(book, DRAFT, about["status"] == DRAFT)
    if "doc.status" not in used and about["status"] == DRAFT:
        add_line(book, DRAFT)
    elif about.get("sign_off") and not {"doc.status", "doc.reviewer"} <= used:
        add_line(book, about["sign_off"])
    return book.saved()


class _Form:
    def __init__(self, book: Book, values: dict[str, Any], name: str) -> None:
        self.book, self.values, self.name = book, values, name
        self.shown = {(name, at): text for name, at, text in values[SHOWN]}
        self.meanings = Meanings(book, name)
        self.written: set[tuple[Sheet, int]] = set()  # the rows
        self.unprinted: dict[str, str] = {}  # by name, a cell that has its tag

    def fill(self) -> set[str]:
        """Returns the names that the printed form shows."""
        texts = (
            Tagged(sheet, *place, self.book.text(cell))
            for sheet in self.book.sheets
            for place, cell in sheet.cells.items()
        )
        tagged = [one for one in texts if _TAG.search(one.text) or _BY_VERDICT.search(one.text)]
        lists = {one: self.list_in(one) for one in tagged}
        for one in (one for one in tagged if lists[one]):
            beside = [other for other in tagged if other.sheet is one.sheet and lists[other] == lists[one]]
            self.check_room(one, [other.column for other in beside if other.row == one.row], lists[one])
        for one in tagged:
            first = one.sheet.cells[one.column, one.row]
            rows = range(len(self.values[lists[one]])) if lists[one] else [0]
            cells = [one.sheet.cell(one.column, one.row + at, first) for at in rows]
            self.book.put(first, "")
            for at, cell in enumerate(cells):
                self.check_number(one._replace(row=one.row + at), cell)
                self.write(cell, _BY_VERDICT.sub(self.chosen, one.text), at)
                if verdict := self.verdict_in(one.text, at):
                    recolour_cell(self.book, cell, verdict == "PASS")
                self.written.add((one.sheet, one.row + at))
        printed = [one for one in tagged if self.book.prints(one.sheet, one.column, one.row)]
        for one in (one for one in tagged if one not in printed):
            self.unprinted |= dict.fromkeys(_TAG.findall(one.text), f"{one.sheet.name}!{one.column}{one.row}")
        return {name for one in printed for name in _TAG.findall(one.text)}

    def chosen(self, choice: re.Match[str]) -> str:
        """The words for the document's verdict. An incomplete one has none."""
        return {choice[1]: choice[2], choice[3]: choice[4]}.get(self.values["verdict"].lower(), "")

    def verdict_in(self, text: str, at: int) -> str:
        """The verdict that a cell gives, if any."""
        names = [name for name in _TAG.findall(text) if name.rpartition(".")[2] == "verdict"]
        names += ["verdict"] if _BY_VERDICT.search(text) else []
        return self.value(names[0], at)[0] if names else ""

    def list_in(self, one: Tagged) -> str:
        """The table that a cell's tags are of, if any. Refuses a tag that names nothing."""
        found = ""
        for name in _TAG.findall(one.text):
            key, _, part = name.partition(".")
            value = self.values.get(key) if " " not in key else None
            if isinstance(value, list) and (name in self.values[HEADINGS] or part == "verdict") and part:
                found = key
            elif not (part in value if isinstance(value, dict) else isinstance(value, str) and not part):
                raise Refused(
                    f"{self.name} cannot be filled: {one.column}{one.row} names {name[:40]}, which is no field.",
                    "A tag is {{ field }}, or {{ table.column }} in the first row of a table.",
                )
        return found

    def check_number(self, one: Tagged, cell: Any) -> None:
        """Refuses a number that its cell would show, or a formula would read, as another than was meant."""
        alone = _TAG.fullmatch(one.text.strip())
        if not alone or (kind := self.values[KINDS].get(alone[1], {})).get("type") != "number":
            return
        if is_percent(self.book.code(cell)) and not (kind["percent"] or kind["computed"]):
            raise Refused(
                f"{self.name} shows {one.column}{one.row} as a percentage, but {alone[1]} is not in %.",
                'Give it `unit: "%"`, so that 10 is ten per cent, and divide it by 100 for the fraction.',
            )
        sign, is_per_mille = cell_sign(self.book.code(cell)), "‰" in kind["heading"]
        if sign and (sign == "‰") != is_per_mille:
            raise Refused(
                f"{self.name} shows {one.column}{one.row} in {sign}, but {alone[1]} is not in {sign}.",
                f'Give it `unit: "{sign}"`, or correct the cell\'s format.',
            )
        self.meanings.check(one.sheet, one.column, one.row, alone[1], kind)

    def check_room(self, one: Tagged, columns: list[str], table: str) -> None:
        """Refuses rows that would overwrite something, lack the first row's formulas, or miss a total."""
        sheet, wanted = one.sheet, len(self.values[table])

        def text(column: str, row: int) -> str:
            return self.book.text(sheet.cells[column, row]) if (column, row) in sheet.cells else ""

        worked = [column for column, row in sheet.cells if row == one.row and text(column, row) == "="]
        worked = [column for column in worked if text(column, one.row + 1) == "="]
        ends = list(self.range_ends(one, [*columns, *worked]))
        for at in count(1):
            if at >= wanted:
                return
            row = one.row + at
            taken = text(one.column, row) or any(text(column, row) != "=" for column in worked)
            hidden = sheet.shows(one.column, one.row) and not sheet.shows(one.column, row)
            unruled = (one.column, one.row + 1) in sheet.cells and (one.column, row) not in sheet.cells
            if taken or hidden or unruled or any(row > end for end in ends):
                raise Refused(
                    f"{self.name} has room for {at} of the {wanted} rows of {self.values[HEADINGS][table]}.",
                    "Make two documents, or have a lead load a form with more rows.",
                )

    def range_ends(self, one: Tagged, columns: list[str]) -> Iterator[int]:
        """The last row of each range that a formula outside it, a chart or the print area takes from the table."""
        found: list[tuple[Sheet | None, int, str]] = [(None, 0, area) for area in self.book.ranges()]
        for sheet in self.book.sheets:
            found += [(sheet, row, cell.findtext(f"{MAIN}f") or "") for (_, row), cell in sheet.cells.items()]
        for home, row, formula in found:
            for name, left, top, right, bottom in _RANGE.findall(formula):
                here = name.strip("'").replace("''", "'") == one.sheet.name if name else home is one.sheet
                crosses = any(order_of(left) <= order_of(at) <= order_of(right) for at in columns)
                within = home is one.sheet and int(top) <= row <= int(bottom)
                if here and crosses and not within and int(top) <= one.row <= int(bottom):
                    yield int(bottom)

    def value(self, name: str, at: int) -> tuple[str, str]:
        """As it is, and as a document writes it."""
        key, _, part = name.partition(".")
        found = self.values[key]
        in_table = isinstance(found, list)
        value = str((found[at] if in_table else found)[part] if part else found)
        if self.values[KINDS].get(name, {}).get("type") == "section":
            return value, plain(value) if value else ""
        return value, self.shown.get((name, at if in_table else 0), value)

    def write(self, cell: Any, text: str, at: int) -> None:
        if (alone := _TAG.fullmatch(text.strip())) and "}}" not in alone[1] and self.book.code(cell) != "@":
            kind, (value, shown) = self.values[KINDS].get(alone[1], {}), self.value(alone[1], at)
            figure, day = value.partition(" ")[0], self.values.get(DAYS, {}).get(alone[1], "")
            if _DAY.fullmatch(day) and set(_LITERAL.sub("", self.book.code(cell)).lower()) & set("dy"):
                return self.write_date(cell, date.fromisoformat(day), {"format": "", "exact": True}, shown)
            if kind.get("type") == "date" and _DAY.fullmatch(value) and value > "1904":
                return self.write_date(cell, date.fromisoformat(value), kind, shown)
            fits = len(figure.replace(".", "").strip("-0")) <= EXCEL_DIGITS
            if kind.get("type") == "number" and PLAIN_NUMBER.fullmatch(figure) and fits:
                return self.write_number(cell, Decimal(figure), kind)
            figure = value.removesuffix("%").strip()
            if (
                kind.get("type") == "text"
                and is_percent(self.book.code(cell))
                and PLAIN_NUMBER.fullmatch(figure)
            ):
                return self.write_number(cell, Decimal(figure), kind | {"percent": True})
        filled = _TAG.sub(lambda tag: self.value(tag[1], at)[1], text)
        if len(filled) > MAX_CELL_CHARS:
            raise Refused(f"{self.name} cannot be filled: a cell holds {MAX_CELL_CHARS:,} characters.")
        self.book.put(cell, filled)
        return None

    def write_date(self, cell: Any, day: date, kind: dict[str, Any], shown: str) -> None:
        pattern, parts = kind["format"], set(_LITERAL.sub("", self.book.code(cell)).lower()) & set("dy")
        if not parts:
            if pattern and "y" not in pattern:  # a length, such as "long", which Excel has no code for
                return self.book.put(cell, shown)
            code = _as_excel(pattern or "yyyy-MM-dd", dates=True)
            self.book.restyle(cell, code)
        if kind["exact"] and not set("dmy") <= set(_LITERAL.sub("", self.book.code(cell)).lower()):
            self.book.restyle(cell, "d mmm yyyy")
        first = date(1904, 1, 1) if self.book.counts_from_1904 else date(1899, 12, 30)
        return self.book.put(cell, Decimal((day - first).days))

    def write_number(self, cell: Any, number: Decimal, kind: dict[str, Any]) -> None:
        code = own = self.book.code(cell)
        # Excel has no format that multiplies by 1000, or by 100 what is in ‰.
        has_code = "¤" not in kind["format"] and (
            not (sign := share_sign(kind["format"])) or (sign == "‰") == ("‰" in kind["heading"])
        )
        if code == "General" and "0" in kind["format"] and has_code:
            code = _as_excel(kind["format"], dates=False)
        elif code == "General" and (places := -int(number.as_tuple().exponent)) > 0:
            code = f"0.{'0' * places}"
        elif code == "General" and number.adjusted() >= GENERAL_DIGITS:
            code = "0"
        scaled = is_percent(code)
        if scaled and kind["percent"]:  # as Excel takes 97 when it is typed into such a cell
            number = number.scaleb(-2)
        if code != "General":
            code = _with_places(code, -int(number.scaleb(2 if scaled else 0).normalize().as_tuple().exponent))
        if code != own:
            self.book.restyle(cell, code)
        self.book.put(cell, number)


def _with_places(code: str, places: int) -> str:
    """The number format, widened to show that many decimals."""

    def widened(digits: re.Match[str]) -> str:
        return digits[0] if len(digits[2] or "") >= places else f"{digits[1]}.{'0' * places}"

    parts = _LITERAL.split(code)
    parts[::2] = [_DIGITS.sub(widened, part) for part in parts[::2]]
    return "".join(parts)


def _as_excel(pattern: str, dates: bool) -> str:
    """A CLDR pattern as Excel's number format."""

    def piece(found: re.Match[str]) -> str:
        text = found[0]
        if dates and text[0] in "dMLyE":
            short = {"E": "dddd" if len(text) == 4 else "ddd", "y": "yy" if len(text) == 2 else "yyyy"}
            return short.get(text[0], text.lower().replace("l", "m"))
        if not dates and text[0] in "0#,.;%":
            return text
        return '"' + text.strip("'").replace('"', "") + '"'

    return re.sub(r"'[^']*'|(.)\1*", piece, pattern)


def stamped(files: bytes, split: int, packed: str, size: int = 0) -> bytes:
    """Stamps a workbook that a person has edited, as `stamp_word` does a document. Each cell is a paragraph."""
    stamp, book = Stamp(*json.loads(packed)), Book(files[split + size :])
    pattern, unsigned = _texts(files[:split]), _texts(files[split : split + size])
    cells = [cell for sheet in book.sheets for cell in sheet.cells.values()]
    texts = list(map(book.text, cells))
    found, whole = edits(texts, pattern, stamp, unsigned)
    for edit in found:
        text = texts[edit.paragraph]
        if text == "=":
            whole = False
        elif (new := text[: edit.start] + edit.text + text[edit.end :]) != text:
            book.put(cells[edit.paragraph], new)
            texts[edit.paragraph] = new
    changed = {cells[edit.paragraph] for edit in found}
    for sheet in book.sheets:
        fit(book, sheet, [row for (_, row), cell in sheet.cells.items() if cell in changed])
    mark_pages(book, DRAFT, stamp.values[0] == DRAFT)
    places = ((sheet, place, cell) for sheet in book.sheets for place, cell in sheet.cells.items())
    if not whole or not all(book.prints(sheet, *place) for sheet, place, cell in places if cell in changed):
        add_line(book, stamp.line)
    return book.saved()


def _texts(data: bytes) -> list[str]:
    if not data:
        return []
    book = Book(data)
    return [book.text(cell) for sheet in book.sheets for cell in sheet.cells.values()]
