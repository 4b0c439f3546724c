"""Reads and tags a firm's blank XLSX form. It runs in the worker, since the file is a person's own."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from itertools import islice, product
from string import ascii_uppercase
from typing import NamedTuple

from storage.documents.examples.claims import around, read_out, span_of
from storage.documents.examples.plan import (
    BUILT_IN,
    FIXED,
    NAMED,
    PLACEHOLDER,
    SIGNATURE,
    VERDICT,
    Claim,
    Line,
    Place,
    Plan,
    Tagged,
)
from storage.documents.writers.sheet_cells import MAIN, Book, Sheet, place_of
from tree.deliverables.verdict_words import is_verdict
from tree.errors import Refused

MAX_CELLS = 3_000
MAX_CHARACTERS = 150_000
REACH = 4  # how many columns to the right of its label a formatted empty cell may stand
_COLUMNS = ["".join(name) for size in (1, 2, 3) for name in product(ascii_uppercase, repeat=size)]
_COLUMN_NUMBERS = {name: number for number, name in enumerate(_COLUMNS)}
_UNSEEN_DATA = {
    "xl/pivotCache/": "a pivot table",
    "xl/externalLinks/": "a link to another workbook",
    "xl/embeddings/": "an embedded file",
    "xl/connections.xml": "a data connection",
    "xl/revisions/": "tracked changes",
    "xl/vbaProject": "macros",
}
_LEFT_BLANK = re.compile(r"[\W_]*")  # such as a dotted line
_TAG = re.compile(r"\{\{ (.*?) \}\}")


class Cell(NamedTuple):
    sheet: Sheet
    column: str
    row: int
    text: str

    @property
    def address(self) -> str:
        return f"{self.sheet.name}!{self.column}{self.row}"

    @property
    def formula(self) -> str | None:
        held = self.sheet.cells.get((self.column, self.row))
        return None if held is None else held.findtext(f"{MAIN}f")


def cleaned(data: bytes) -> bytes:
    """Takes out what the form remembers of its authors and of earlier use. Also says what else it keeps."""
    try:
        book = Book(data)
    except (KeyError, TypeError, ValueError, SyntaxError):
        raise Refused("it is not an XLSX file.", "Save it from Excel as a workbook.") from None
    for start, what in _UNSEEN_DATA.items():
        if any(name.startswith(start) for name in book.parts):
            raise Refused(f"it has {what}, which would go to every client.", "Save a copy without that.")
    _cells(book)  # refuses one that is too large
    for name in ("docProps/core.xml", "docProps/app.xml", "docProps/custom.xml"):
        if name in book.parts:
            del book.part(name)[:]
    for link in list(links := book.part("_rels/.rels")):
        if link.get("Type").endswith("/thumbnail"):
            links.remove(link)
            book.parts.pop(link.get("Target").lstrip("/"), None)
    for path in list(book.part("xl/workbook.xml").iter("{*}absPath")):
        path.getparent().remove(path)
    book.blank_unused_strings()
    kept = [f"the hidden sheet {sheet.name}" for sheet in book.sheets if sheet.hidden]
    kept += ["its notes and comments"] if any("omments" in name for name in book.parts) else []
    kept += ["its pictures"] if any(name.startswith("xl/media/") for name in book.parts) else []
    return json.dumps([b64encode(book.saved()).decode(), kept]).encode()


def lines(data: bytes) -> bytes:
    book, found = Book(data), list[Line]()
    for number, one in enumerate(_cells(book), 1):
        held = one.sheet.cells.get((one.column, one.row))
        code = "General" if held is None else book.code(held)
        about = [one.address, "hidden" if one.sheet.hidden else "", "" if code == "General" else code]
        text = one.text if one.formula is None else f"={one.formula}"
        found.append(Line(number, " ".join(filter(None, about)), text))
    return json.dumps(found).encode()


def results(data: bytes) -> bytes:
    """The address and the number of each formula that was worked out in a filled form, in reading order."""
    found = []
    for sheet in (sheet for sheet in Book(data).sheets if not sheet.hidden):
        for column, row in sorted(sheet.cells, key=_spot):
            cell = sheet.cells[column, row]
            if cell.find(f"{MAIN}f") is not None and cell.get("t", "n") == "n" and cell.findtext(f"{MAIN}v"):
                found.append((f"{sheet.name}!{column}{row}", cell.findtext(f"{MAIN}v")))
    return json.dumps(found).encode()


def tagged(job: bytes) -> bytes:
    base64, given = json.loads(job)
    book, plan = Book(b64decode(base64)), Plan.model_validate(given)
    cells = _cells(book)
    texts, fixed = [one.text for one in cells], [one.text for one in cells]
    for claim in plan.claims:
        if not 0 < claim.first <= len(cells) or cells[claim.first - 1].formula is not None:
            raise Refused(f"The form has no words of its own in cell number {claim.first}.")
        texts[claim.first - 1] = _claimed(cells[claim.first - 1], texts[claim.first - 1], claim, plan)
        fixed[claim.first - 1] += f"\n{claim.otherwise}"
    for place in plan.places:
        if not 0 < place.first <= len(cells):
            raise Refused(f"The form has no cell number {place.first}.")
        at = place.first - 1
        _check_place(cells[at], place, texts[at])
        new = place.instead if place.field == FIXED else f"{{{{ {_tag_for(plan, place.field)} }}}}"
        texts[at] = _placed(texts[at], place, new)
        fixed[at] = _placed(fixed[at], place, place.instead)
    for cell, text in zip(cells, texts, strict=True):
        if text != cell.text:
            book.put(cell.sheet.cell(cell.column, cell.row), text)
    book.blank_unused_strings()
    labels = {name: one.label for name, one in plan.by_name().items()}
    for step in plan.review:
        labels[f"doc.signer.{step.name}"] = f"{step.name}'s name"
        labels[f"doc.signed.{step.name}"] = f"Day of {step.name}'s signing"
    read = [read_out(one) for one in texts if one.strip("= ")]
    words, always = (
        [_TAG.sub(lambda tag: f"[{labels.get(tag[1], tag[1])}]", one[at]) for one in read] for at in (0, 1)
    )
    return json.dumps(Tagged(b64encode(book.saved()).decode(), [], {}, fixed, words, always)).encode()


def _claimed(cell: Cell, text: str, claim: Claim, plan: Plan) -> str:
    def worded(words: str) -> str:
        return NAMED.sub(lambda key: f"{{{{ {key[1]} }}}}" if key[1] in plan.by_name() else key[0], words)

    try:
        start, end = span_of(claim, text)
        if "{" in claim.otherwise + claim.text or text[:start].count("{% if") > text[:start].count(
            "{% endif"
        ):
            raise Refused("it has a brace, or overlaps another claim.")
    except Refused as refusal:
        raise Refused(f"The claim in {cell.address}: {refusal}") from None
    before, after = around(claim, VERDICT, worded)
    return text[:start] + before + text[start:end] + after + text[end:]


def _placed(text: str, place: Place, new: str) -> str:
    if not place.text:
        return new
    # A cell may have two like blanks, each for its own field. A placeholder means one field throughout.
    return text.replace(place.text, new, -1 if PLACEHOLDER.fullmatch(place.text) else 1)


def _check_place(cell: Cell, place: Place, now: str) -> None:
    """A field goes only where the form is blank, so that none of its own words or formulas is lost."""
    if cell.formula is not None:
        raise Refused(
            f"{cell.address} has a formula, which stays. It takes no field.",
            "A check or a review step can repeat its arithmetic, as in sum(items.qty * items.rate).",
        )
    if place.text not in cell.text:
        raise Refused(f'{cell.address} does not say "{place.text[:80]}".')
    old = place.text or now
    if place.field.rpartition(".")[2] == VERDICT and all(map(is_verdict, old.split("/"))):
        return
    if place.field != FIXED and not (PLACEHOLDER.fullmatch(old) or _LEFT_BLANK.fullmatch(old)):
        raise Refused(
            f'{cell.address} is not blank: it says "{old[:80]}".',
            "A field needs an empty cell, a blank line or a [placeholder]. Attach a form with nothing filled in.",
        )
    if not place.text and place.field != FIXED and now != cell.text:
        raise Refused(f"{cell.address} is given to two fields.")


def _tag_for(plan: Plan, field: str) -> str:
    if signature := SIGNATURE.fullmatch(field):
        step, part = int(signature[1]), signature[2]
        if part in ("name", "date") and step <= len(plan.review):
            return f"doc.{'signer' if part == 'name' else 'signed'}.{plan.review[step - 1].name}"
        if part in ("name", "date") and step == 1:
            return "doc.reviewer" if part == "name" else "doc.accepted"
    elif (
        field in BUILT_IN
        or plan.is_verdict(field)
        or (field in plan.by_name() and not any(one.key == field and one.columns for one in plan.fields))
    ):
        return field
    raise Refused(
        f"{field[:60]} cannot go in a cell.", "Give a field, a table.column, or a signer's name or date."
    )


def _cells(book: Book) -> list[Cell]:
    """The cells that hold something, and the empty ones next to them, in reading order."""
    found = list(islice((one for sheet in book.sheets for one in _in_sheet(book, sheet)), MAX_CELLS + 1))
    if len(found) > MAX_CELLS or sum(len(one.text) for one in found) > MAX_CHARACTERS:
        raise Refused(
            f"it has over {MAX_CELLS:,} cells in use or {MAX_CHARACTERS:,} characters.",
            "Delete the sheets that are not part of the form.",
        )
    return found


def _in_sheet(book: Book, sheet: Sheet) -> Iterator[Cell]:
    texts = {_spot(place): text for place, cell in sheet.cells.items() if (text := book.text(cell))}
    areas = (one.get("ref").split(":") for one in sheet.root.iter(f"{MAIN}mergeCell"))
    merged = {_spot(place_of(area[0])): _spot(place_of(area[-1])) for area in areas}
    spots = set(texts)
    for row, column in () if sheet.hidden or len(texts) > MAX_CELLS else texts:
        bottom, right = merged.get((row, column), (row, column))
        near = [(row, right + 1), (bottom + 1, column), (max(row - 1, 1), column)]
        near += [
            (row, at) for at in range(right + 2, right + 1 + REACH) if (_COLUMNS[at], row) in sheet.cells
        ]
        spots.update(_corner(one, merged) for one in near)
    yield from (
        Cell(sheet, _COLUMNS[column], row, texts.get((row, column), "")) for row, column in sorted(spots)
    )


def _spot(place: tuple[str, int]) -> tuple[int, int]:
    return place[1], _COLUMN_NUMBERS[place[0]]


def _corner(spot: tuple[int, int], merged: dict[tuple[int, int], tuple[int, int]]) -> tuple[int, int]:
    """The cell that holds what is shown at this row and column: of a merged area, its first."""
    row, column = spot
    around = (a for a, b in merged.items() if a[0] <= row <= b[0] and a[1] <= column <= b[1])
    return next(around, spot)
