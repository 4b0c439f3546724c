"""A table as text, one row to a line: typed into a form, or pasted from a sheet or from Markdown."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tree.deliverables.cells import PLAIN_NUMBER
from tree.deliverables.spec import Field
from tree.errors import Refused
from tree.keys import fold
from tree.rule_dates import DATE
from tree.unit_marks import unit_over
from tree.units import measure_of, same_unit, units_named

MAX_CHARACTERS = 500_000
MAX_TITLE_LINES = 5

_END = "\x00"  # no cleaned text holds it
_LINE_END = re.compile(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_NOT_TEXT = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_SPLIT_NUMBER = re.compile(r"(?:^|[ ,])([+-]?[0-9]+,[0-9]+) *(?:,|$)")
_RULE = re.compile(r" *\|? *:?-{2,}:? *(?:\| *:?-{2,}:? *)*\|? *| *\|(?: *:?-+:? *\|)+ *")
_MARKDOWN_CELL = re.compile(r"((?:\\.|[^\\|]|\\$)*)\|")
_WITH_UNIT = re.compile(r"(.*?\S)(?: ?[(\[]([^()\[\]]*)[)\]]|,? (\S+))")
_NO_READING = re.compile(rf"{DATE}|\b(?:table|sheet|page|job|no\.?) ?[0-9.]+", re.IGNORECASE)
_READING = re.compile(r"(?<![\w.-])[x×-]?[0-9]|\b(?:thousands|millions)\b", re.IGNORECASE)
_VERDICT = Field("verdict", "Verdict", formula="verdict")

Cells = list[str]


def rows_in(table: Field, text: str) -> list[dict[str, str]]:
    """Reads the rows, with or without headings. Computed columns are left out, to be worked out again."""
    _, under, rows = _read(table, text)
    return [_row(table, under, row, number) for number, row in enumerate(rows, 1)]


def left_out(fields: Sequence[Field], given: Mapping[str, Any], judged: Mapping[str, Any]) -> Iterator[str]:
    """Doubts about pasted words that reach no document: titles, and verdicts that the checks do not give."""
    for table in (one for one in fields if one.columns and isinstance(given.get(one.key), str)):
        try:
            titles, under, rows = _read(table, printable(given[table.key]))
        except Refused:
            continue  # taking the table has asked about it
        for title in (one for one in titles if _plain(one) not in (_plain(table.label), "sep=")):
            yield f'{table.label} has "{title[:100]}" above its headings, which is left out as a title.'
        if _VERDICT not in under:
            continue
        kept = [
            row
            for row in rows
            if any(cell and one and one.supplied for one, cell in zip(under, row, strict=False))
        ]
        for number, (cells, row) in enumerate(zip(kept, judged.get(table.key, ()), strict=False), 1):
            pasted, verdict = dict(zip(under, cells, strict=False)).get(_VERDICT, ""), row.get("verdict", "")
            if _plain(pasted) not in ("", "pass", verdict):
                yield (
                    f'{table.label}: row {number} was pasted with the verdict "{pasted[:40]}", which is left out. '
                    f"Its values give {verdict.upper() or 'none'}."
                )


def printable(text: str) -> str:
    return _NOT_TEXT.sub("", _LINE_END.sub("\n", text))


def _read(table: Field, text: str) -> tuple[list[str], list[Field | None], list[Cells]]:
    """The lines above the headings, the column of each cell, and the rows."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"{table.label} is over {MAX_CHARACTERS:,} characters.")
    columns = [column for column in table.columns if column.supplied]
    text = _FENCE.sub("", text)
    lines = [line for line in text.split("\n") if line.strip()]
    mark = _separator(lines, several=len(columns) > 1)
    if _is_markdown(lines, len(columns)):
        mark, rows = "|", [_markdown_cells(line) for line in lines if not _RULE.fullmatch(line)]
    else:
        rows = _split(table, text, mark)
    rows = [row for row in rows if any(row)]
    top = _heading_row(table, rows)
    titles = [" ".join(filter(None, title)) for title in rows[: top or 0]]
    if top is not None:
        for title in titles:
            _check_title(table, title)
        under = _columns_under(table, rows[top])
        again = rows[top] if any(column.type == "number" for column in columns) else None
        rows = [row for row in rows[top + 1 :] if row != again]
    else:
        under = [*columns]
        if mark == ",":
            _check_commas(table, lines)
    return titles, under, rows


def as_text(table: Field, rows: list[dict[str, str]]) -> str:
    """Writes rows as text that `rows_in` reads back as the same rows."""
    columns = [column for column in table.columns if column.supplied]
    cells = [[row.get(column.key, "") for column in columns] for row in rows]
    if _heading_row(table, cells) is not None:
        cells.insert(0, [column.key for column in columns])
    return "\n".join(" | ".join(_quoted(cell, not at) for at, cell in enumerate(row)) for row in cells)


def _quoted(cell: str, first: bool) -> str:
    if re.search(r'[|;\t\n"]|^:?--', cell) or (first and not cell):
        return '"' + cell.replace('"', '""') + '"'
    return cell


def _separator(lines: list[str], several: bool) -> str:
    """The mark between cells. The first line decides, unless it is a title with no separator in it."""
    bare = _QUOTED.sub("", "\n".join(lines[:50])).split("\n")
    for mark in "\t|;":
        having = sum(mark in line for line in bare)
        if mark in bare[0] or having > len(bare) / 2:
            return mark
    return "," if several else "|"


def _is_markdown(lines: list[str], columns: int) -> bool:
    """Whether the lines are a Markdown table.

    `| a | b |` could also be a row whose first and last cells are blank.
    """
    if any("|" in line and _RULE.fullmatch(line) for line in lines[: MAX_TITLE_LINES + 2]):
        return True
    edged = all(line.lstrip().startswith("|") and line.rstrip().endswith("|") for line in lines)
    return bool(lines) and edged and lines[0].count("|") + 1 != columns


def _markdown_cells(line: str) -> Cells:
    cells = _MARKDOWN_CELL.findall(line.strip().removeprefix("|") + " |")
    return [re.sub(r"\\([^\w\s]|_)", r"\1", re.sub(r"^\*\*(.+)\*\*$", r"\1", cell.strip())) for cell in cells]


def _split(table: Field, text: str, mark: str) -> list[Cells]:
    """Splits text into cells. Refuses an open quote, which would hide the rows after it from the checks."""
    unclosed = Refused(f'{table.label} has a " that is not closed on its line.', "Close it, or remove it.")
    try:
        *rows, last = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=mark, skipinitialspace=True)
    except csv.Error:
        raise Refused(f"{table.label} has a value that is far too long.", 'Look for a stray ".') from None
    prose = any(column.type == "section" for column in table.columns)
    if last != [_END] or (not prose and any("\n" in cell and mark in cell for row in rows for cell in row)):
        raise unclosed
    return [[cell.strip() for cell in row] for row in rows]


def _heading_row(table: Field, rows: list[Cells]) -> int | None:
    """The index of the headings: a row with no number, at least half of whose cells name a column."""
    several = sum(column.supplied for column in table.columns) > 1
    for at, row in enumerate(rows[: MAX_TITLE_LINES + 1]):
        filled = [cell for cell in row if cell]
        named = sum(_column_named(table, cell) is not None for cell in filled)
        if named and named * 2 >= len(filled) and not any(map(PLAIN_NUMBER.fullmatch, filled)):
            return at if len(filled) > 1 or not at else None
        if len(filled) > 1 or not several:
            break
    return None


def _check_title(table: Field, title: str) -> None:
    """Refuses a title that holds a reading, or a unit other than the columns', since titles are left out."""
    if _plain(title) == _plain(table.label):
        return
    cause = f'{table.label} has "{title[:60]}" above its headings.'
    units = [column.unit or column.written_in for column in table.columns if column.type == "number"]
    last, is_unit = unit_over(title)
    for named in units_named(title) or ([last] if is_unit and any(units) else []):
        rivals = [unit for unit in units if measure_of(unit) == measure_of(named)] or units
        if other := [unit for unit in rivals if not same_unit(unit, named)]:
            wanted = f"Give the values in {other[0]}" if other[0] else "Check the values' unit"
            raise Refused(cause, f"{wanted}, and remove that line: nothing is converted from {named}.")
    if _READING.search(_NO_READING.sub("", title)):
        raise Refused(cause, "If it is a row, put it below them. If it is a title, remove it.")


def _column_named(table: Field, heading: str) -> tuple[Field, str] | None:
    """The column, and the unit that its heading gives."""
    names = {
        _plain(name): column
        for column in (_VERDICT, *table.columns)
        for name in (column.heading, column.label, column.key)
    }
    if column := names.get(_plain(heading)):
        return column, ""
    parts = _WITH_UNIT.fullmatch(heading[:200])
    if parts and (column := names.get(_plain(parts[1]))) and column.type == "number":
        unit = parts[2] or parts[3] or ""
        return (column, unit) if parts[2] or measure_of(unit) or same_unit(unit, column.unit) else None
    return None


def _plain(heading: str) -> str:
    return " ".join(fold(heading).replace("_", " ").strip(":*").split())


def _columns_under(table: Field, headings: Cells) -> list[Field | None]:
    found: list[Field | None] = []
    for heading in headings:
        column, unit = _column_named(table, heading) or (None, "")
        if heading and column is None:
            wanted = ", ".join(one.label for one in table.columns if one.supplied)
            raise Refused(
                f'{table.label} has no column "{heading[:40]}".', f"Remove it, or use one of: {wanted}."
            )
        if column and column in found:
            raise Refused(f"{table.label} has two columns headed {column.label}.", "Keep one.")
        if column and column.supplied and unit and not same_unit(unit, column.unit):
            wanted = f"Give it in {column.unit}." if column.unit else "That column has no unit."
            raise Refused(f'{table.label} has the heading "{heading[:60]}".', wanted)
        found.append(column)
    return found


def _row(table: Field, under: list[Field | None], cells: Cells, number: int) -> dict[str, str]:
    found = {}
    for at, cell in enumerate(cells):
        column = under[at] if at < len(under) else None
        if cell and column is None:
            wanted = " | ".join(one.label for one in under if one)
            raise Refused(
                f'{table.label}: "{cell[:40]}" in row {number} is under no column.', f"A row is {wanted}."
            )
        if cell and column and column.supplied:
            found[column.key] = cell
    return found


def _check_commas(table: Field, lines: list[str]) -> None:
    """Refuses a comma that may be a decimal mark: split there, 112,3 would fill the next column with 3."""
    for number, line in enumerate(lines, 1):
        if split := _SPLIT_NUMBER.search(_QUOTED.sub('""', line)):
            raise Refused(
                f"{table.label}: {split[1][:40]} in row {number} could be one number or two.",
                "Put | between the values.",
            )
