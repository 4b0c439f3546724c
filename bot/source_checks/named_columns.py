"""Finds the rows of tables whose headings name the fields, and gives each cell its field."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.source_checks.slots import PLAIN_WORDS, Slot, words_of
from tree.unit_marks import is_other, unit_over
from tree.units import measure_of

SHEET = "="  # in place of a separator, for cells that come with their letters
# These may stand with a field's name in a heading. Any other word, such as "limit", may make it something else.
PLAIN_ADDITIONS = {
    *("of", "at", "in", "no", "number", "id", "name", "ref", "measured", "actual", "reading", "value"),
    *("result", "time", "resistance", "temp", "temperature"),
}

_LETTERED = re.compile(r"(?:^[0-9]+: | \| )([A-Z]{1,3})(?:[0-9]*:[A-Z]+[0-9]*)?=")
_READING = re.compile(r"[<>≤≥]?\s*[-−+]?[.,]?[0-9]")
_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")


class Cell(NamedTuple):
    column: str
    text: str
    slot: Slot | None  # that its heading names


def sheet_cells(line: str) -> list[tuple[str, str]]:
    """A sheet's cells by their letters, or none if it is a plain line."""
    before, *parts = _LETTERED.split(line)
    return [] if before else list(zip(parts[::2], parts[1::2], strict=True))


def named_rows(text: str, slots: Sequence[Slot]) -> dict[str, list[Cell]]:
    """By the line as people see it, the cells of each row that stands under such headings."""
    found: dict[str, list[Cell]] = {}
    mark, headings = "", dict[str, Slot | None]()
    for raw in text.split("\n"):
        lettered, line = sheet_cells(raw), re.sub(r"^[0-9]+: ", "", raw)
        own = SHEET if lettered else next((one for one in "|\t;," if one in line), " ")
        cells = lettered or _split(line, own)
        is_wordy = not any(_READING.match(cell) for _, cell in cells)
        if is_wordy and (named := _headings(cells, own, slots)):
            mark, headings = own, named
        elif own == mark:
            cells = _split(line, own, len(headings)) if own == " " else cells
            row = [Cell(column, cell, headings.get(column)) for column, cell in cells]
            if is_wordy and _is_another_heading(row):
                mark = mark if own == " " else ""
            elif _fits(row, mark, len(headings)):
                found[" | ".join(cell for _, cell in lettered) or line.strip()] = row
    return found


def _split(line: str, mark: str, width: int = 0) -> list[tuple[str, str]]:
    """By place. Where spaces part the cells, the first takes the words that are over."""
    if mark == " ":
        cells = _BRACKETS.sub(" ", line).rsplit(None, width - 1)
    else:
        cells = line.rstrip().removeprefix("|").removesuffix("|").split(mark)
    return [(str(at), cell.strip(' "*')) for at, cell in enumerate(cells)]


def _headings(cells: list[tuple[str, str]], mark: str, slots: Sequence[Slot]) -> dict[str, Slot | None]:
    """Empty unless they name a field. Commas and spaces part prose too, so there they must name more."""
    named = {column: _slot_named(cell, slots) for column, cell in cells}
    count = sum(slot is not None for slot in named.values())
    needed = {" ": len(cells), ",": 2, ";": 2}.get(mark, 1)
    return named if cells[1:] and count >= needed else {}


def _slot_named(heading: str, slots: Sequence[Slot]) -> Slot | None:
    """The one field that it names, unless it gives another unit: the check of units speaks for those."""
    words, (unit, stands) = set(words_of(_BRACKETS.sub(" ", heading))), unit_over(heading)
    alike = [
        slot
        for slot in slots
        if words & slot.words - PLAIN_ADDITIONS or words == slot.words
        if words <= {*slot.words, *PLAIN_ADDITIONS, *words_of(slot.unit), *words_of(unit)}
        if not (unit and slot.unit and is_other(unit, stands, slot.unit))
    ]
    names = {slot: (set(words_of(slot.field.label)), set(words_of(slot.field.key))) for slot in alike}
    best = [slot for slot in alike if words in names[slot]] or alike
    return best[0] if len(best) == 1 else None


def _numeric(row: Sequence[Cell]) -> list[str]:
    return [cell.text for cell in row if cell.slot and cell.slot.field.type == "number"]


def _is_another_heading(row: Sequence[Cell]) -> bool:
    """Whether differing words stand where readings should, unlike in a row of units or "ND, ND"."""
    texts = _numeric(row)
    are_words = all(re.search(r"[^\W\d]{4}", text) and not measure_of(text) for text in texts)
    is_stated = any(cell.slot and cell.text in (*cell.slot.cells, *cell.slot.field.choices) for cell in row)
    return bool(texts) and are_words and len(set(texts)) == len(texts) and not is_stated


def _fits(row: Sequence[Cell], mark: str, width: int) -> bool:
    """Whether it is a row of the table, and no sentence after it."""
    if mark == SHEET:
        return True
    if mark in "|\t":
        return len(row) == width or (mark == "\t" and len(row) < width)
    texts = _numeric(row)
    if len(row) != width or len(row[0].text.split()) > PLAIN_WORDS:
        return False
    if mark == " ":
        return bool(texts) and all(map(_READING.match, texts))
    return all(_READING.match(text) or not re.search("[0-9]", text) for text in texts)
