"""Writes a row of cells as one line that keeps each cell's address: `8: A=Site B | E=0.17`."""

from collections.abc import Iterable, Mapping
from functools import cache


@cache
def letters(column: int) -> str:
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def tidy(cell: str) -> str:
    return " ".join(cell.split()).replace("|", r"\|")


def row_line(number: int, cells: Iterable[str], merged: Mapping[int, str]) -> str:
    """Empty if the row is. `merged` gives the address, such as A1:C1, to use for a column's cell."""
    shown = [f"{merged.get(at) or letters(at)}={cell}" for at, cell in enumerate(cells) if cell]
    return f"{number}: {' | '.join(shown)}" if shown else ""
