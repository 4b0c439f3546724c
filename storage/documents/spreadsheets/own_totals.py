"""Finds a sheet's own totals that differ from the sum of their rows, as when a SUM misses rows added later."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from itertools import accumulate

from storage.documents.spreadsheets import Cells, Note
from storage.documents.spreadsheets.body import NEAR, SECTION, TOTAL, Body
from storage.documents.spreadsheets.numbers import number_of

MAX_TOTALS = 200  # the last ones of a table
MAX_NAMED = 3  # for each column
_PENNY = Decimal("0.005")


def notes(
    sheet: Cells, found: Body, rows: list[int], columns: Mapping[int, tuple[str, Sequence[str]]]
) -> Iterator[Note]:
    """`columns` has each column of numbers: its name, and its clean values in the `rows` that are counted."""
    totals = sorted(at for at, why in found.left_out.items() if why == TOTAL)
    if not totals or found.groups:  # a pivot table's totals have all been borne out
        return
    doubted = {*found.like_totals, *found.no_items, *found.closing}  # these have warnings of their own
    starts = sorted({-1, *totals, *(at for at, why in found.left_out.items() if why == SECTION)})
    edges = {bisect_left(rows, at) for at in (0, *found.left_out, *found.blank, found.end)}
    for column, (name, values) in columns.items():
        figures = {
            at: own
            for at in totals[-MAX_TOTALS:]
            if column not in found.beside.get(at, ())
            and (at, column) not in sheet.partial_sums
            and (own := number_of(sheet.rows[at][column], sheet.decimal_mark))
        }
        if not figures:
            continue
        try:
            running = list(accumulate((Decimal(one or 0) for one in values), initial=Decimal(0)))
        except InvalidOperation:
            continue
        sums = sorted(running[edge] for edge in edges)
        said = []
        for at, own in figures.items():
            end = bisect_left(rows, at)
            start = bisect_left(rows, starts[bisect_left(starts, at) - 1])
            if start == end and at == totals[-1]:  # a grand total, or one above its rows
                start, end = 0, end or len(rows)
            total = running[end] - running[start]
            formulas = sheet.sums.get(at)
            if formulas and column in formulas.columns:
                slack = _PENNY
            elif end - start > 1 and abs(abs(own) - abs(total)) <= abs(total) * Decimal(NEAR):
                slack = max(_PENNY, Decimal("0.5").scaleb(int(own.as_tuple().exponent)))  # typed, and rounded
            else:
                continue  # it may be a rate, a count or a balance
            ends = (running[bisect_left(rows, at)] + sign * own for sign in (1, -1))
            if start == end or any(_has_near(sums, one, slack) for one in ends):
                continue
            if not any(rows[start] <= one <= max(at, rows[end - 1]) for one in doubted):
                said.append(
                    f"The sheet's total of “{name}” in row {at + 1} is {_shown(own)}, but rows {rows[start] + 1} "
                    f"to {rows[end - 1] + 1} add up to {_shown(total)}. The query goes by the rows."
                )
        yield from (Note(one, True, name) for one in said[-MAX_NAMED:])
        if more := len(said[:-MAX_NAMED]):
            yield Note(f"“{name}” has {more} more such {'total' if more == 1 else 'totals'}.", True, name)


def _has_near(ordered: list[Decimal], figure: Decimal, slack: Decimal) -> bool:
    at = bisect_left(ordered, figure - slack)
    return at < len(ordered) and ordered[at] <= figure + slack


def _shown(figure: Decimal) -> str:
    text = f"{figure:,.6f}".rstrip("0")
    whole, _, places = text.partition(".")
    return f"{whole}.{places:0<2}" if places else whole
