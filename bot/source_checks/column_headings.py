"""Parts a text into its cells, each with the heading that gives its column's unit."""

import re
from collections.abc import Iterator

from tree.unit_marks import looks_like_unit, unit_over
from tree.units import measure_of

HEADING_CHARACTERS = 80
UNIT_CHARACTERS = 16

_LETTERED = re.compile(r"(?:^[0-9]+: | \| )([A-Z]{1,3})(?:[0-9]*:[A-Z]+[0-9]*)?=")
_READING = re.compile(r"\s*[<>≤≥]?\s*[-−+]?[.,]?[0-9]")


def headed_cells(text: str) -> Iterator[tuple[str, tuple[str, ...], str]]:
    """Each heading, with the units that rows give its cells, and those cells, one to a line.

    Whatever is under no unit comes under "".
    """
    headings: dict[str, str] = {}
    below: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for line in text.split("\n"):
        cells = _cells(line)
        if not any(_READING.match(cell) for _, cell in cells):
            headings = _headings(cells, headings) if line.strip() else headings
        elif any(column in headings or is_unit_cell(cell) for column, cell in cells):
            for (column, cell), units in zip(cells, row_units([cell for _, cell in cells]), strict=True):
                key = (headings.get(column, ""), units) if _READING.match(cell) else ("", ())
                below.setdefault(key, []).append(cell)
            continue
        below.setdefault(("", ()), []).append(line)
    return ((*key, "\n".join(cells)) for key, cells in below.items())


def is_unit_cell(cell: str) -> bool:
    """Whether it holds a known unit and no more. A capital alone, such as C, is more often a name."""
    return (
        0 < len(cell) <= UNIT_CHARACTERS
        and not (len(cell) == 1 and cell.isupper())
        and bool(measure_of(cell))
    )


def row_units(cells: list[str]) -> list[tuple[str, ...]]:
    """For each cell, the unit in the next cell or, failing that, those of its whole row."""
    units = tuple(dict.fromkeys(filter(is_unit_cell, cells)))
    return [(after,) if after in units else units for after in [*cells[1:], ""]]


def _cells(line: str) -> list[tuple[str, str]]:
    """By column: its letter in a sheet, or else its place among as many cells."""
    before, *parts = _LETTERED.split(line)
    if parts and not before:
        return list(zip(parts[::2], parts[1::2], strict=True))
    mark = next((mark for mark in "|\t;," if mark in line), "\n")
    cells = re.sub(r"^[0-9]+: ", "", line).split(mark)
    return [(f"{at} of {len(cells)}{mark}", cell.strip()) for at, cell in enumerate(cells) if cells[1:]]


def _headings(cells: list[tuple[str, str]], earlier: dict[str, str]) -> dict[str, str]:
    """A row with no reading that names units replaces the headings. It may be a row of units alone."""
    found, has_units = {}, any(looks_like_unit(cell) for _, cell in cells if " " not in cell)
    for column, cell in (one for one in cells if len(one[1]) <= HEADING_CHARACTERS):
        if unit_over(cell)[0]:
            found[column] = cell
        elif (looks_like_unit(cell) and " " not in cell) or (has_units and is_unit_cell(cell)):
            found[column] = f"({cell})"
    return found or earlier
