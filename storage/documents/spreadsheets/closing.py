"""Finds a list's closing lines: what stands between a subtotal and the total that it leads to, as VAT does."""

import re
from collections.abc import Iterator

from storage.documents.spreadsheets import NAMED_ROWS, Cells, Note, rows_named
from storage.documents.spreadsheets.heading import Heading, filled, words
from storage.documents.spreadsheets.numbers import number_of

MARK = "closing"
MAX_LINES = 7
MAX_COLUMNS = 6
MAX_BLOCKS = 200
_ADJUSTS = re.compile(
    r"\b(?:vat|gst|hst|tax|mwst|ust|tva|iva|btw|discount|rebate|freight|shipping|carriage|deposit|retention)\b",
    re.IGNORECASE,
)
_CARRIES_ON = re.compile(r"\b(?:forward|[bc]/f(?:wd)?|running|cumulative)\b", re.IGNORECASE)


def closing_lines(
    sheet: Cells, heading: Heading, totals: set[int], ends: set[int], blank: set[int], breaks: set[int]
) -> set[int]:
    """A block runs from one of the `totals` to one of the `ends`, with none of the `breaks`, such as a title."""
    found: set[int] = set()
    columns = sorted(heading.values - {0} or heading.values)[-MAX_COLUMNS:]
    final, last = max(totals), max(ends)
    # In a long table, only the blocks near its end are looked for.
    for start in sorted(totals)[-MAX_BLOCKS:]:
        if _CARRIES_ON.search(words(sheet.rows[start])):
            continue
        between: list[int] = []
        for at in (row for row in range(start + 1, last + 1) if row not in blank):
            if at in breaks or len(between) > MAX_LINES:
                break
            if between and at in ends:
                figures = [_figures(sheet, [start, *between, at], column) for column in columns]
                if any(map(_is_own_sum, figures)):
                    break
                if any(map(_leads_to, figures)):
                    found.update([*between, at])
                    break
                if at == final and (odd := [one for one in between if _stands_out(sheet, heading, one)]):
                    found.update([*odd, at])
            if at in totals:
                break
            between.append(at)
    return found


def _figures(sheet: Cells, rows: list[int], column: int) -> list[float]:
    return [float(number_of(sheet.rows[at][column], sheet.decimal_mark) or 0) for at in rows]


def _is_own_sum(figures: list[float]) -> bool:
    """Whether the rows are just the next section, with a subtotal of its own."""
    _, *between, total = figures
    return bool(total) and abs(sum(between) - total) < 0.005


def _leads_to(figures: list[float]) -> bool:
    """Whether the first figure gives the last, with each one between them added or taken off."""
    subtotal, *between, total = figures
    if not subtotal or not any(between):
        return False
    results = {subtotal}
    for one in between:
        results = {result + sign * one for result in results for sign in (1, -1)}
    return any(abs(result - total) < 0.015 for result in results)


def _stands_out(sheet: Cells, heading: Heading, at: int) -> bool:
    """For a total that is rounded, out of date or of several subtotals: whether a row reads like no item."""
    row = sheet.rows[at]
    is_sparse = 2 * len(filled(row)) <= sum(map(bool, heading.names))
    return is_sparse or bool(_ADJUSTS.search(words(row)))


def notes(sheet: Cells, closing: list[int], doubted: set[int], names: dict[int, str]) -> Iterator[Note]:
    """Names the closing lines that are not `doubted` already, to any query that counts rows or uses their cells."""
    if rows := [at for at in closing if at not in doubted]:
        used = {column for at in rows for column in filled(sheet.rows[at])} & names.keys()
        figures = [names[column] + ending for column in sorted(used) for ending in ("", " as written")]
        lines = "; ".join(f"“{words(sheet.rows[at])[:60]}”" for at in rows[:NAMED_ROWS])
        said = f"Counted, though between a subtotal and its total, {rows_named(rows)}: {lines}."
        yield Note(said, True, figures=figures, rows=[at + 1 for at in rows])
    if closing:
        yield Note(
            f"For the items alone, without {rows_named(closing)}, query the table whose name ends in _rows, "
            f"WHERE coalesce(_mark, '') NOT LIKE '%{MARK}'."
        )
