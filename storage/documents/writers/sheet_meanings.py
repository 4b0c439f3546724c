"""Refuses a form in which a number's cell, or a formula that reads it, could mean something else than its field."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from storage.documents.writers.sheet_cells import MAIN, Area, Book, Sheet, number_of
from tree.deliverables.percentages import is_percent
from tree.errors import Refused

IN_EXCEL = "In Excel,"  # begins a remedy that only the form's owner can apply
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_CELL = r"\$?[A-Z]{1,3}\$?[0-9]+"
_REFERENCE = re.compile(
    r"(?<![\w.$])(?:('(?:[^']|'')+'|[\w.]+)!)?"
    rf"(?:({_CELL}(?::{_CELL})?|\$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}}|\$?[0-9]+:\$?[0-9]+)|([^\W\d][\w.]*))(?![\w(])"
)
# In these, § stands for the cell.
_AS_FRACTION = re.compile(r"(?<![\w.])1[-+]§|§[-+]1(?![\w.])|\*§|§\*")
_SCALED = re.compile(r"(?<![\w.])(?:100|0\.01)(?![\w.])|%")
_DIVIDED = re.compile(r"§(?:\*[\w$.!]+)*(?:/100|\*0\.01)(?![\w.])|§%")
_BESIDE_ONE = re.compile(r"\(1[-+]§\)|\(§\+1\)")
_BY_A_HUNDRED = re.compile(r"§(?:/100|\*0\.01)(?![\w.])|§%")
_SAYS_PER_CENT = re.compile(r"(?<![0-9])(?<![0-9] )%")  # "VAT at 20%" is an amount
_CURRENCY = re.compile(r"[$€£¥₹]|(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])")
_CODES_OF_SIGNS = {"$": "..D|MXN|BRL|ARS|CLP|COP", "€": "EUR", "£": "..P", "¥": "JPY|CNY", "₹": "INR"}
_SETTLE = (
    f"{IN_EXCEL} format that cell as Percentage if the formulas take ten per cent as 0.1, "
    'or with the custom format 0"%" if they take it as 10. Then give me the form again.'
)


class _Formula(NamedTuple):
    address: str
    text: str
    reads: list[tuple[str, str, Area]]  # the words of each reference, with its sheet's name and its cells


class Meanings:
    def __init__(self, book: Book, name: str) -> None:
        self.book, self.name = book, name

    def check(self, sheet: Sheet, column: str, row: int, field: str, kind: dict[str, Any]) -> None:
        """`field` is a number that has the cell to itself."""
        code, cell = self.book.code(sheet.cells[column, row]), f"{sheet.name}!{column}{row}"
        digits, again = _LITERAL.sub("", code), "Then give me the form again."
        pattern = kind["format"] or kind["own format"]
        in_per_cent = is_percent(pattern) or _SAYS_PER_CENT.search(kind["heading"])
        if re.search(r"[0#?]\.?,+(?![0#?,])", digits):
            raise Refused(
                f"{self.name} shows {cell} in thousands or millions, so it would not show {field} as it is given.",
                f"{IN_EXCEL} take the commas after the digits out of that cell's format. {again}",
            )
        if set(digits.lower()) & set("dy"):
            raise Refused(
                f"{self.name} shows {cell} as a date, but {field} is a number.",
                f"{IN_EXCEL} format that cell as a number. {again}",
            )
        in_per_mille = "‰" in kind["heading"]
        ours = ["%"] if in_per_cent else ["‰"] if in_per_mille else _currencies(f"{kind['unit']} {pattern}")
        theirs = _currencies(re.sub(r"[_*].|\\|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]", r"\1", code))
        if clash := next(((a, b) for a in ours for b in theirs if not _may_be_one(a, b)), None):
            raise Refused(
                f"In {self.name}, {field} is in {clash[0]}, but {cell} shows {clash[1]}.",
                "Correct the field if the form is right. In Excel, correct the cell's format if it is not.",
            )
        for address, formula in self.readers(sheet, column, row) if in_per_cent else ():
            if doubt := _doubt(code, formula, kind["percent"]):
                raise Refused(
                    f"{self.name} has the percentage {field} in {cell}, and {address} reads it. {doubt}",
                    _SETTLE,
                )
        for address, formula in self.readers(sheet, column, row) if in_per_mille else ():
            if _BESIDE_ONE.search(formula) or _BY_A_HUNDRED.search(formula):
                raise Refused(
                    f"{self.name} has {field} in {cell}, which holds ten per mille as 10, "
                    f"but {address} may take it for 0.01 or for ten per cent.",
                    f"{IN_EXCEL} divide that cell by 1000 in the formula. {again}",
                )

    def readers(self, sheet: Sheet, column: str, row: int) -> Iterator[tuple[str, str]]:
        """The address and the text of each formula that reads the cell, with § in the cell's place."""
        at = number_of(column)
        for one in self.formulas:
            if own := {
                words for words, home, area in one.reads if home == sheet.name and area.holds(at, row)
            }:
                named = "|".join(map(re.escape, own))
                yield (
                    one.address,
                    re.sub(rf"(?<![\w.$!])(?:{named})(?![\w(])", "§", one.text).replace(" ", ""),
                )

    @cached_property
    def formulas(self) -> list[_Formula]:
        found, names = [], self.book.names()
        for sheet in self.book.sheets:
            for (column, row), cell in sheet.cells.items():
                if text := re.sub(r'"[^"]*"', '""', cell.findtext(f"{MAIN}f") or ""):
                    copies = Area.of(cell.find(f"{MAIN}f").get("ref", "A1"))
                    reads = list(_references(text, sheet.name, names, copies))
                    found.append(_Formula(f"{sheet.name}!{column}{row}", text, reads))
        return found


def _references(text: str, home: str, names: dict[str, str], copies: Area) -> Iterator[tuple[str, str, Area]]:
    """`copies` are the cells that share the formula. The file holds it once, for the first of them."""
    for found in _REFERENCE.finditer(text):
        sheet, cells, name = found.groups()
        if name:
            named = _references(names.get(name.casefold(), ""), home, {}, Area.of("A1"))
            yield from ((found[0], where, area) for _, where, area in named)
            continue
        area, end = Area.of(cells), cells.rpartition(":")[2]
        right = area.right + (0 if end.startswith("$") else copies.right - copies.left)
        bottom = area.bottom + (0 if re.search(r"\$[0-9]", end) else copies.bottom - copies.top)
        where = sheet.strip("'").replace("''", "'") if sheet else home
        yield found[0], where, area._replace(right=right, bottom=bottom)


def _doubt(code: str, formula: str, is_in_per_cent: bool) -> str:
    """Only the cell's own format says whether ten per cent is 10 or 0.1. A formula can but contradict that."""
    if code in ("General", "@"):
        return (
            "That cell has no number format, so I cannot tell whether it holds ten per cent as 10 or as 0.1."
        )
    if is_percent(code) or not is_in_per_cent:
        twice = "That cell holds ten per cent as 0.1, and yet the formula divides it by 100."
        return twice if _DIVIDED.search(formula) else ""
    if "%" not in code and _AS_FRACTION.search(formula) and not _SCALED.search(formula):
        return "That cell holds ten per cent as 10, but the formula may take it for 0.1."
    return ""


def _currencies(text: str) -> list[str]:
    """Its currency signs and codes."""
    found = _CURRENCY.findall(text)
    if any(map(str.isalpha, found)):
        from babel.numbers import is_currency

        return [one for one in found if not one.isalpha() or is_currency(one)]
    return found


def _may_be_one(one: str, other: str) -> bool:
    sign, code = sorted((one, other), key=len)
    return one == other or bool(sign in _CODES_OF_SIGNS and re.fullmatch(_CODES_OF_SIGNS[sign], code))
