"""Tables and results in words, for Claude and for `query` alike."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal

from storage import file_limits
from storage.documents.spreadsheets import Note, quoted
from storage.documents.spreadsheets.runner import Cell, Rows, Source

MAX_NOTES = 30
PREVIEW_CHARS = 80
MORE_TABLES = (
    "NAME_rows is a table with more columns: _row (its number on the sheet), _mark (hidden, struck out or closing) and "
    "_section (the section title above it). NAME_left_out lists every row that was left out. "
    "A blank is NULL: it makes a+b NULL, fails every test (<> too) and so falls to ELSE, and avg skips it. "
    "Use coalesce(b, 0) where it means 0."
)
_OF_BLANKS = "A blank fails every test, and sum, avg and count(column) skip it."


def row_line(cells: Sequence[Cell]) -> str:
    """A row as a JSON array, whose decimals have all their digits."""
    return f"[{', '.join(f'{c:f}' if isinstance(c, Decimal) else json.dumps(c, ensure_ascii=False) for c in cells)}]"


def fitting(result: Rows) -> Rows:
    """The result with as many whole rows as fit on a page or two."""
    size = 0
    for count, row in enumerate(result.rows):
        if (size := size + len(row_line(row))) > 2 * file_limits.PAGE_CHARS:
            return result._replace(rows=result.rows[:count])
    return result


def rows_text(result: Rows) -> str:
    return "\n".join([row_line(result.columns), *map(row_line, result.rows)])


def first_rows_text(result: Rows) -> str:
    return "\n".join(row_line([_cut(cell) for cell in row]) for row in result.rows)


def _cut(cell: Cell) -> Cell:
    return f"{cell[:PREVIEW_CHARS]}…" if isinstance(cell, str) and len(cell) > PREVIEW_CHARS else cell


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def described(source: Source, whole: bool = True) -> str:
    """A table's names and size and, if `whole`, its columns and notes."""
    table = source.table
    head = f"Table {' or '.join(map(quoted, source.names))}{', a hidden sheet' if table.hidden else ''}"
    head += f": {_rows(table.rows)}."
    if not whole:
        return head
    blanks = [f"Blank cells: {_listed(table.blanks)}."] if table.blanks else []
    return "\n".join([head, columns_line(source), *blanks, *note_lines(table.notes)])


def _listed(blanks: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} in “{name}”" for name, count in blanks.items())


def _blanks_used(result: Rows) -> Iterator[tuple[Source, Note]]:
    """Whatever a query does with a column, its blanks are told of."""
    for source in result.read:
        every = source.table.blanks
        if used := {one: every[one] for one in every if result.named is None or one.lower() in result.named}:
            yield source, Note(f"Blank cells, of {_rows(source.table.rows)}: {_listed(used)}. {_OF_BLANKS}")


def columns_line(source: Source) -> str:
    return "Columns: " + ", ".join(f"{quoted(name)} {kind}" for name, kind in source.table.columns.items())


def note_lines(notes: Iterable[Note]) -> list[str]:
    """Doubts come first, so that none is lost among many notes."""
    ordered = sorted(notes, key=lambda note: not note.doubt)
    lines = list(dict.fromkeys(f"{'Check' if one.doubt else 'Note'}: {one.text}" for one in ordered))
    more = [f"And {len(lines) - MAX_NOTES:,} more notes. Select fewer columns."] if lines[MAX_NOTES:] else []
    return lines[:MAX_NOTES] + more


def notes_of(result: Rows, sources: Sequence[Source]) -> list[Note]:
    """The notes on what a query used, each naming its table if there could be doubt, and on what it did not."""
    notes = [*result.account, *result.losses]
    for source, note in (*_blanks_used(result), *result.notes):
        place = [source.path.rpartition("/")[2]] if len({one.path for one in result.read}) > 1 else []
        if sum(one.path == source.path for one in sources) > 1:
            place.append(source.names[-1])
        brief = note.brief and ": ".join([*place, note.brief])
        notes.append(note._replace(text=": ".join([*place, note.text]), brief=brief))
    if result.read and (others := [one for one in sources if one not in result.read]):
        named = ", ".join(f"{quoted(one.names[0])} ({_rows(one.table.rows)})" for one in others[:MAX_NOTES])
        notes.append(Note(f"Not used: {named}{', …' if others[MAX_NOTES:] else ''}."))
    return list({note.text: note for note in notes}.values())


def alike_unused(result: Rows, sources: Sequence[Source]) -> list[Source]:
    """The tables that a query did not use, though they have most of the columns of one that it did."""
    used = [set(map(str.lower, one.table.columns)) for one in result.read]
    others = ((one, set(map(str.lower, one.table.columns))) for one in sources if one not in result.read)
    return [
        one for one, own in others if any(2 * len(own & each) > max(len(own), len(each)) for each in used)
    ]


def counts(result: Rows) -> str:
    read = " and ".join(f"{_rows(one.table.rows)} of {one.names[0]}" for one in result.read) or "no table"
    cut = f", of which the first {len(result.rows):,} are shown" if len(result.rows) < result.total else ""
    return f"In: {read}. Out: {_rows(result.total)}{cut}."
