"""Spreadsheets as SQL tables. `load` and `engine` run in the limited process, and `runner` calls them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

NAMED_ROWS = 8
SECTION_COLUMN = "_section"
WITH_PLACES, LEFT_OUT = "_rows", "_left_out"  # after a table's name


class Note(NamedTuple):
    """What was done to make a table clean, or what is uncertain in it."""

    text: str
    doubt: bool = False  # a result may be wrong, so people are told as well as Claude
    column: str = ""  # it matters only to a query that uses this column
    unless: str = ""  # and not to one that uses this column too
    brief: str = ""  # for the quiet line on the card
    figures: Sequence[
        str
    ] = ()  # it is about rows, and matters only to a count or a query that uses one of these
    rows: Sequence[int] = ()  # by their numbers on the sheet. It is no doubt if a query filters them all out
    cells: Sequence[str] = ()  # that could not be read. It is no doubt if a query names each, as written


class Sums(NamedTuple):
    """The formulas of a row in which one adds up its own column."""

    columns: set[int]  # that are added up
    formulas: set[int]  # the columns with any formula


@dataclass
class Cells:
    """A sheet's values, with "" for an empty cell. Rows and columns count from 0."""

    name: str
    rows: Sequence[list[object]]
    hidden: bool = False
    decimal_mark: str = "."  # the likelier one, where the values do not tell
    typed: bool = True  # numbers come as numbers, so one that is text is worth a note
    marks: dict[int, str] = field(default_factory=dict)  # by row: hidden, or struck out
    hidden_columns: set[int] = field(default_factory=set)
    sums: dict[int, Sums] = field(default_factory=dict)  # by row
    partial_sums: set[tuple[int, int]] = field(default_factory=set)  # the row and column of each SUMIF
    units: dict[int, dict[int, str]] = field(default_factory=dict)  # that formats show, by column and row
    # By column and row, the decimal places shown of each number that holds more.
    places: dict[int, dict[int, int]] = field(default_factory=dict)
    column_notes: dict[int, list[Note]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    columns: list[list[object]] = field(default_factory=list)  # the same values as `rows`


def rows_named(rows: list[int]) -> str:
    """Names rows as the sheet numbers them, such as "rows 4, 9"."""
    first = ", ".join(str(row + 1) for row in rows[:NAMED_ROWS])
    if len(rows) > NAMED_ROWS:
        return f"{len(rows):,} rows ({first}, …)"
    return f"rows {first}" if len(rows) > 1 else f"row {first}"


def quoted(name: str) -> str:
    """Writes a table's or a column's name for SQL."""
    return '"' + name.replace('"', '""') + '"'


def unused(name: str, taken: set[str]) -> str:
    """Takes the name, with a number after it if it is taken already. SQL ignores case."""
    found, number = name, 1
    while found.lower() in taken:
        number += 1
        found = f"{name}_{number}"
    taken.add(found.lower())
    return found
