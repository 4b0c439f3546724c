"""Converts lengths and writes indents, which may be all that shows what a line belongs under."""

import re
from collections.abc import Iterable, Mapping

TAB = 36  # points: a tab stop, and a level of a list. It is written as two spaces
POINTS = {"pt": 1, "px": 0.75, "pc": 12, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}
_DEEPEST = 40  # spaces


def points(length: str, bare: float = 0) -> float:
    """Converts a length such as 2cm to points, or 0. `bare` is the worth of a number with no unit."""
    found = re.fullmatch(r"(-?\d{0,9}\.?\d{1,20})([a-z]*)", length)
    return float(found[1]) * (POINTS | {"": bare, "em": 12, "rem": 12}).get(found[2], 0) if found else 0


def margin(points: float, typed: str = "") -> str:
    """The spaces that stand for an indent and for the tabs and spaces that start `typed`. Four spaces are a tab."""
    lead = typed[: len(typed) - len(typed.lstrip())].rpartition("\n")[2]
    steps = (max(points, 0) + TAB / 3.5) // (TAB / 2) + len(lead.expandtabs(4)) // 2
    return " " * int(min(steps, _DEEPEST))


def moved_in(lines: list[str], points: float) -> list[str]:
    """Indents each line by a cell's own left margin."""
    return [margin(points) + line for line in lines]


def widths(lines: Iterable[str]) -> list[int]:
    """Counts the spaces before each line that has text."""
    return [len(line) - len(line.lstrip()) for line in lines if line.strip()]


def ranked(sizes: Iterable[int]) -> dict[int, int]:
    """Numbers the different indents from 0, since one that all share is only padding."""
    return {size: rank for rank, size in enumerate(sorted(set(sizes)))}


def labelled(level: int, text: str) -> str:
    return f"[indent {level}] {text}" if level else text


def joined(between: str, lines: Iterable[str], ranks: Mapping[int, int] | None = None) -> str:
    """Joins lines into one, with `[indent 1]` on those that are further in than the others.

    `ranks` is for lines that are compared with more than each other, such as a table's whole column.
    """
    kept = [line for line in lines if line.strip()]
    sizes = widths(kept)
    ranks = ranks or ranked(sizes)
    return between.join(labelled(ranks[size], line.strip()) for size, line in zip(sizes, kept, strict=True))
