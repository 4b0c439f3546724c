"""Parts a text into its cells, each with the heading that gives its column's unit."""

import re
from collections.abc import Iterator

from tree.unit_marks import looks_like_unit, unit_over

HEADING_CHARACTERS = 80

_LETTERED = re.compile(r"(?:^[0-9]+: | \| )([A-Z]{1,3})(?:[0-9]*:[A-Z]+[0-9]*)?=")
_READING = re.compile(r"\s*[<>≤≥]?\s*[-−+]?[.,]?[0-9]")


def headed_cells(text: str) -> Iterator[tuple[str, str]]:
    """Each heading with the cells below it, one to a line. Whatever is under no unit comes under ""."""
    headings: dict[str, str] = {}
    below: dict[str, list[str]] = {}
    for line in text.split("\n"):
        cells = _cells(line)
        if not any(_READING.match(cell) for _, cell in cells):
            headings = _headings(cells, headings) if line.strip() else headings
        elif any(column in headings for column, _ in cells):
            for column, cell in cells:
                below.setdefault(headings.get(column, "") if _READING.match(cell) else "", []).append(cell)
            continue
        below.setdefault("", []).append(line)
    return ((heading, "\n".join(cells)) for heading, cells in below.items())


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
    found = {}
    for column, cell in (one for one in cells if len(one[1]) <= HEADING_CHARACTERS):
        if unit_over(cell)[0]:
            found[column] = cell
        elif looks_like_unit(cell) and " " not in cell:
            found[column] = f"({cell})"
    return found or earlier
