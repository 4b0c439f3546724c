"""Tells the cells of a total from data that only shares its row, as where tables stand side by side."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from storage.documents.spreadsheets import Sums
from storage.documents.spreadsheets.heading import Heading, Row, filled
from storage.documents.spreadsheets.numbers import is_day, number_of


class Part(NamedTuple):
    """Columns that may be a table of their own."""

    columns: set[int]
    block: int  # it changes at each empty column


def parts_of(heading: Heading, sample: Sequence[Row]) -> list[Part]:
    """Parts the columns at each empty one, where labels follow amounts, and where a heading comes again."""
    used = {at for at, name in enumerate(heading.names) if name}.union(*map(filled, sample))
    amounts = {at for at in heading.values if not any(is_day(row[at]) for row in sample[:20])}
    parts: list[Part] = []
    names: set[str] = set()
    block = 0
    for at in sorted(used):
        name, follows_a_gap = heading.names[at], at - 1 not in used
        block += follows_a_gap
        if follows_a_gap or (at - 1 in amounts and at not in amounts) or (name and name in names):
            parts.append(Part(set(), block))
            names = set()
        parts[-1].columns.add(at)
        names.add(name)
    return parts


def data_beside(
    rows: Sequence[Row],
    at: int,
    parts: Sequence[Part],
    sums: Sums,
    telling: set[int],
    rows_summed: Callable[[int], int],
) -> tuple[set[int], bool]:
    """The columns in which the row of a total holds data, and whether the row is in doubt.

    `telling` has the columns with a label such as Total, and `rows_summed` counts what a column's figure adds up.
    """
    row, some = rows[at], filled(rows[at])
    figures = {column: number for column in some if (number := number_of(row[column])) is not None}
    if len(figures) < 2 and sum(bool(part.columns & some) for part in parts) < 2:
        return set(), False
    summed = {column: rows_summed(column) for column in figures.keys() - sums.columns}
    # A figure that only repeats the one above shows nothing, and is no cause for doubt either.
    shown = sums.columns | {column for column, count in summed.items() if count > 1}
    typed = {column for column in summed.keys() - sums.formulas if figures[column] and not summed[column]}
    above, below = filled(rows[at - 1]), filled(rows[at + 1]) if at + 1 < len(rows) else set()
    blocks = {part.block for part in parts if part.columns & (shown | telling)}
    kept, is_doubt = set[int](), False
    for part in parts:
        own, is_apart = part.columns & some, part.block not in blocks
        is_named = bool(own - figures.keys())
        # Under its own name, a figure of another table may equal a sum by chance.
        if is_named and not own & (sums.columns | telling) and own & shown and (telling or sums.columns):
            if own - figures.keys() == part.columns & above - figures.keys() and not own & sums.formulas:
                is_doubt = True
                kept |= own if own <= below and not (telling | sums.columns) & below else set()
        elif part.columns & (shown | telling):
            if not part.columns & telling:
                is_doubt |= bool(own & typed and part.columns & shown)
            if not shown & below and (longer := own & typed & above & below):  # lists of unequal length
                kept, is_doubt = kept | longer, True
        elif is_named and (own & figures.keys() or (is_apart and own == part.columns & above)):
            kept, is_doubt = kept | own, is_doubt or not is_apart
        elif own & typed & below and not shown & below:
            kept, is_doubt = kept | own, True
        elif is_apart:
            is_doubt |= any(abs(figures[column]) > 1 for column in own & typed)  # and so no ratio
    return kept, is_doubt
