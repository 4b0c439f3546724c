"""Turns a file into clean, typed tables, in the form that the cache keeps and `engine` queries."""

import gc
import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise, repeat
from statistics import mode
from typing import Any

from storage import file_limits
from storage.documents.parsers.grid import letters
from storage.documents.spreadsheets import (
    NAMED_ROWS,
    Cells,
    Note,
    body,
    closing,
    doubts,
    own_totals,
    rows_named,
    unused,
)
from storage.documents.spreadsheets.body import Body, sort_rows
from storage.documents.spreadsheets.cells import sheets_of
from storage.documents.spreadsheets.columns import Column, Typed
from storage.documents.spreadsheets.engine import OWN_COLUMNS, as_parquet
from storage.documents.spreadsheets.heading import Heading, filled, find_heading, name_for, words
from storage.documents.spreadsheets.labels import twins_in
from storage.documents.spreadsheets.numbers import number_of
from storage.documents.spreadsheets.runner import Table
from storage.documents.spreadsheets.sections import sections_of
from storage.documents.spreadsheets.units import column_unit, format_notes, units_beside, units_listed
from tree.errors import Refused

MAX_TABLES_ON_A_SHEET = 20
EXAMPLES = 3
_NUMBERS = ("DECIMAL", "BIGINT", "DOUBLE")
_DATE_HEADING = re.compile(r"date|datum|fecha", re.IGNORECASE)
_SERIAL_DAY = re.compile(r"[2-6][0-9]{4}(?:\.[0-9]+)?")


def packed(data: bytes, kind: str) -> bytes:
    """A line of JSON that describes the tables, and then the rows of each."""
    gc.disable()  # the worker ends with its job, and millions of cells make each collection slow
    found = [one for sheet in sheets_of(data, kind) for one in _tables(sheet)]
    if not found:
        raise Refused("it holds no table.", "Check that it is the right file.")
    found.sort(key=lambda one: one[0].hidden)
    return b"".join([json.dumps([table for table, _ in found]).encode(), b"\n", *(rows for _, rows in found)])


def _tables(sheet: Cells) -> Iterator[tuple[Table, bytes]]:
    start, count = 0, 0
    while heading := find_heading(sheet.rows, start):
        if (count := count + 1) > MAX_TABLES_ON_A_SHEET:
            raise Refused(f"a sheet has over {MAX_TABLES_ON_A_SHEET} tables.", "Put them under one heading.")
        found = sort_rows(sheet, heading)
        yield _table(sheet, start, heading, found)
        start = found.end


def _table(sheet: Cells, start: int, heading: Heading, found: Body) -> tuple[Table, bytes]:
    keep = [False] * heading.start + [True] * (found.end - heading.start)
    for at in (*found.blank, *found.left_out):
        keep[at] = at in found.beside
    edges = [
        heading.start - 1,
        *sorted(at for at in {*found.blank, *found.left_out} if not keep[at]),
        found.end,
    ]
    runs = [slice(above + 1, below) for above, below in pairwise(edges) if above + 1 < below]
    rows = _within(range(found.end), runs)
    notes = [*sheet.notes, *_heading_notes(sheet, start, heading), *_body_notes(sheet, found, keep)]
    cells = {at: _within(column, runs) for at, column in enumerate(sheet.columns)}
    for at, kept in found.beside.items():
        place = bisect_left(rows, at)
        for column in cells.keys() - kept:
            cells[column][place] = ""
    read = {
        at: Column(some, rows, sheet) for at, some in cells.items() if heading.names[at] or _holds_any(some)
    }
    if len(read) > file_limits.MAX_TABLE_COLUMNS:
        raise Refused(f"a table has over {file_limits.MAX_TABLE_COLUMNS:,} columns.", "Split it up.")
    taken = set(OWN_COLUMNS)
    names = {at: unused(name_for(heading, at), taken) for at in read}
    notes += _doubtful_rows(sheet, found, names)
    typed = _typed(sheet, heading, read, names, rows, notes)
    notes += _mixed_by_row(typed)
    amounts = {
        at: (name, typed[name].values) for at, name in names.items() if typed[name].type.startswith(_NUMBERS)
    }
    notes += own_totals.notes(sheet, found, rows, amounts)
    notes += doubts.pasted_twice(sheet.rows, rows)
    notes += _unnamed_notes(sheet, heading, read, rows)
    sections, on_sections = sections_of(sheet, heading, found, rows)
    notes = [*on_sections, *notes]
    types = {name: one.type for name, one in typed.items()}
    labels = {
        name: twins
        for name, one in typed.items()
        if one.type.startswith("DECIMAL")
        and not one.unit
        and (twins := twins_in(name, one.values)) is not None
    }
    for name, twins in labels.items():
        if twins:
            said = f"“{name}” has both {' and '.join(twins)}, which count as different unless calculated with"
            notes.append(Note(f"{said}.", column=name, brief=said))
    stored = types | dict.fromkeys(labels, "VARCHAR")
    values = [*(one.values for one in typed.values()), _marks(sheet, found, rows), sections]
    parquet = as_parquet([*stored.values(), *OWN_COLUMNS.values()], values, rows)
    units = {name: one.unit for name, one in typed.items() if one.unit}
    above = [at for at in range(start, min(heading.rows, default=heading.start)) if filled(sheet.rows[at])]
    gone = dict.fromkeys(above, "above the heading") | found.left_out
    left_out = [(at + 1, why, _gone(sheet, found, at)) for at, why in gone.items()]
    blanks = {name: count for name in names.values() if (count := typed[name].values.count(""))}
    places = {}
    for at, finer in sorted(sheet.places.items()):
        shown = [finer[row] for row in rows if row in finer]
        if shown and at in names and types[name := names[at]].startswith(_NUMBERS):
            places[name] = mode(shown)
            said = f"“{name}” holds more decimals than the sheet shows ({places[name]}) in {len(shown):,} of its cells."
            notes.append(Note(said, column=name))
    return Table(
        sheet.name,
        sheet.hidden,
        len(rows),
        types,
        notes,
        left_out,
        len(parquet),
        units,
        labels,
        blanks,
        places,
    ), parquet


def _within(every: Sequence[Any], runs: list[slice]) -> list[Any]:
    found: list[Any] = []
    for run in runs:
        found += every[run]
    return found


def _gone(sheet: Cells, found: Body, at: int) -> str:
    """The cells of a row that were left out."""
    kept = found.beside.get(at, ())
    return words([cell for column, cell in enumerate(sheet.rows[at]) if column not in kept])


def _holds_any(cells: list[object]) -> bool:
    return any(cell != "" and not str(cell).isspace() for cell in cells)


def _typed(
    sheet: Cells,
    heading: Heading,
    read: dict[int, Column],
    names: dict[int, str],
    rows: list[int],
    notes: list[Note],
) -> dict[str, Typed]:
    """The columns by name. One whose values lose something is followed by its cells as written."""
    marks = {mark for column in read.values() for mark in column.marks}
    orders = {order for column in read.values() for order in column.orders}
    found, taken = {}, {*OWN_COLUMNS, *map(str.lower, names.values())}
    headed = Counter(name_for(heading, at).lower() for at in read)
    for at, column in read.items():
        name = names[at]
        found[name] = typed = column.typed(marks, orders)
        own = [*sheet.column_notes.get(at, ()), *typed.notes]
        in_cells = {typed.unit}
        if at in sheet.units and typed.type != "VARCHAR":
            units = list(map(sheet.units[at].get, rows, repeat("")))
            beside = units_beside(units, typed.values)
            own += format_notes(beside)
            in_cells = {unit or typed.unit for unit, _ in beside}
            if len(set(compress(units, typed.values))) > 1:
                found[shown := unused(f"{name} unit", taken)] = Typed("VARCHAR", units, [])
                own.append(Note(f"has what each cell's format shows beside it in “{shown}”."))
        if typed.type.startswith(_NUMBERS):
            under = heading.units[at] if heading.units else ""
            found[name] = typed._replace(unit=column_unit(in_cells, name_for(heading, at), under))
        if _DATE_HEADING.search(name) and column.texts and _SERIAL_DAY.fullmatch(column.texts[0]):
            own.append(Note("may be dates as Excel counts them, in days from 1899-12-30."))
        if heading.units and heading.units[at]:
            own.append(Note(f"has “{heading.units[at]}” under its heading."))
        place = at - min(read)
        if place == 0 or typed.type == "VARCHAR":
            own += doubts.same_as_above(column.texts, read.get(at + 1, column).texts, place)
        if name != name_for(heading, at):
            own.append(Note(f"is column {letters(at)}, whose heading is used twice."))
        elif at in sheet.hidden_columns and headed[name.lower()] > 1:
            own.append(Note(f"is the hidden column {letters(at)}. Another has the same heading.", True))
        elif headed[name.lower()] > 1 and typed.type.startswith(_NUMBERS):
            twin = next(
                names[one] for one in read if one > at and name_for(heading, one).lower() == name.lower()
            )
            said = f"is only column {letters(at)}. “{twin}” has the same heading, and is not used."
            is_seen = not any(name_for(heading, one) == name for one in sheet.hidden_columns & read.keys())
            own.append(Note(said, doubt=is_seen, unless=twin))
        if typed.written:
            found[written := unused(f"{name} as written", taken)] = Typed("VARCHAR", typed.written, [])
            own.append(Note(f"has its cells unchanged in “{written}”."))
        notes += [note._replace(text=f"“{name}” {note.text}", column=name) for note in dict.fromkeys(own)]
    return found


def _mixed_by_row(typed: dict[str, Typed]) -> Iterator[Note]:
    """Warns a query that uses amounts without the column that gives each row's currency or unit."""
    amounts = [name for name, one in typed.items() if one.type.startswith(_NUMBERS)]
    yield from doubts.unsigned(typed, amounts)
    for name, one in typed.items():
        is_ours = name.removesuffix(" unit") in amounts
        if one.type == "VARCHAR" and not is_ours and (units := units_listed(name, one.values)):
            said = f"“{name}” differs by row ({', '.join(units[:10])[:100]}), and the query does not tell them apart."
            yield from (Note(said, True, amount, unless=name) for amount in amounts)


def _marks(sheet: Cells, found: Body, rows: list[int]) -> list[str]:
    marks = sheet.marks | {at: f"{sheet.marks.get(at, '')} {closing.MARK}".strip() for at in found.closing}
    return [marks.get(at, "") for at in rows] if marks else [""] * len(rows)


def _examples(sheet: Cells, rows: list[int]) -> str:
    return f"{rows_named(rows)}: " + "; ".join(f"“{words(sheet.rows[at])[:120]}”" for at in rows[:EXAMPLES])


def _brief(rows: list[int], why: str) -> str:
    named = rows_named(rows)
    if 1 < len(rows) <= NAMED_ROWS:
        named = f"{len(rows)} rows ({named.removeprefix('rows ')})"
    return f"{named} left out as {why}" if rows else ""


def _heading_notes(sheet: Cells, start: int, heading: Heading) -> Iterator[Note]:
    if above := [
        at for at in range(start, min(heading.rows, default=heading.start)) if filled(sheet.rows[at])
    ]:
        figures = {
            at: {one for one, cell in enumerate(sheet.rows[at]) if number_of(cell) is not None}
            for at in above
        }
        amounts = [at for at in above if figures[at] & heading.values]
        if titles := [at for at in above if at not in amounts]:
            brief = _brief([at for at in titles if figures[at]], "above the heading")
            yield Note(f"Left out, above the heading, {_examples(sheet, titles)}.", brief=brief)
        if amounts:
            yield Note(
                f"Left out, though they have figures, above the heading, {_examples(sheet, amounts)}.", True
            )
    if not heading.rows:
        yield Note("No row names the columns, so they go by their letters, and the first row is data.", True)
    elif len(heading.rows) > 1:
        yield Note(f"The heading is {rows_named(heading.rows)}.")


def _body_notes(sheet: Cells, found: Body, keep: list[bool]) -> Iterator[Note]:
    for why in dict.fromkeys(found.left_out.values()):
        rows = [at for at, reason in found.left_out.items() if reason == why and at not in found.beside]
        if not rows:
            continue
        # With no totals to bear it out, a section's title may be a row whose other cells are empty.
        is_doubt = why == body.SECTION and body.TOTAL not in found.left_out.values()
        with_digits = [at for at in rows if any(map(str.isdigit, words(sheet.rows[at])))]
        brief = "" if is_doubt or why == body.REPEAT else _brief(with_digits, why)
        yield Note(f"Left out as {why}, {_examples(sheet, rows)}.", is_doubt, brief=brief)
    if rows := list(found.beside):
        cells = "; ".join(f"“{_gone(sheet, found, at)[:120]}”" for at in rows[:EXAMPLES])
        brief = f"a total left out of {rows_named(rows)}, and the cells beside it counted"
        yield Note(f"Left out of {rows_named(rows)}, whose other cells are data: {cells}.", brief=brief)
    for is_kept, done in (True, "Only the total is left out"), (False, "Left out as a total"):
        if rows := [at for at in found.partly_totals if at in found.left_out and keep[at] == is_kept]:
            unsure = "the rest may belong to it" if is_kept else "some figures may be data"
            yield Note(f"{done}, but {unsure}, {_examples(sheet, rows)}.", True)
    if found.groups:
        yield Note("The subtotals' names are in _section, in the table whose name ends in _rows.")
    if found.named_total:
        yield Note(f"Counted as data, since they add nothing up, {_examples(sheet, found.named_total)}.")
    for mark in sorted(set(sheet.marks.values())):
        if rows := sorted(
            at for at, one in sheet.marks.items() if one == mark and at < len(keep) and keep[at]
        ):
            yield Note(f"Counted, though {mark} in the workbook: {rows_named(rows)}.", True)
    if found.end < len(sheet.rows):
        yield Note(f"It ends before row {found.end + 1}, where another table starts.", True)


def _doubtful_rows(sheet: Cells, found: Body, names: dict[int, str]) -> Iterator[Note]:
    yield from closing.notes(sheet, found.closing, {*found.like_totals, *found.no_items}, names)
    for rows, what in (found.like_totals, "a total"), (found.no_items, "no item of the list"):
        if rows:
            figures = [
                name + ending
                for column, name in names.items()
                if any(number_of(sheet.rows[at][column]) is not None for at in rows)
                for ending in ("", " as written")
            ]
            said = f"Counted as data, but perhaps {what}, {_examples(sheet, rows)}."
            yield Note(said, True, figures=figures, rows=[at + 1 for at in rows])


def _unnamed_notes(
    sheet: Cells, heading: Heading, read: dict[int, Column], rows: list[int]
) -> Iterator[Note]:
    """In a CSV, cells beyond the heading are the sign of a comma that split a value."""
    last = max((at for at, name in enumerate(heading.names) if name), default=None)
    if last is not None and not sheet.typed and last + 1 in read:
        wide = [row for row, text in zip(rows, read[last + 1].texts, strict=True) if text]
        yield Note(
            f"There are more cells than the heading has in {rows_named(wide)}, so a comma may have split a value "
            "and shifted the rest. Save the file with semicolons, or as XLSX.",
            doubt=True,
        )
