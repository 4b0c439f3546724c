"""Doubts about a table whose cells were all read, but whose plain sum or filter may mislead."""

import re
from collections.abc import Iterator, Mapping, Sequence

from storage.documents.spreadsheets import Note, rows_named
from storage.documents.spreadsheets.columns import Typed
from storage.documents.spreadsheets.heading import Row

MAX_ROWS = 20_000
PASTED_ROWS = 3
_REFERENCE = re.compile(r"[A-Z]{1,6}[-/]?[0-9][\w/-]*")
_DITTO = {'"', "''", "〃", "”", "ditto", "Ditto", "do.", '-"-'}
_DIRECTIONS = [
    {"debit", "credit"},
    {"dr", "cr"},
    {"d", "c"},
    {"in", "out"},
    {"income", "expense"},
    {"deposit", "withdrawal"},
    {"invoice", "credit note"},
    {"sale", "refund"},
    {"soll", "haben"},
]


def unsigned(typed: Mapping[str, Typed], amounts: Sequence[str]) -> Iterator[Note]:
    """Warns a query that uses amounts with no sign, and not the column that says which way each goes."""
    for name, one in typed.items():
        first = {text.lower() for text in one.values[:50]} - {""}
        for pair in _DIRECTIONS:
            if first and first <= pair and {text.lower() for text in set(one.values)} - {""} == pair:
                said = (
                    f"“{name}” is {' or '.join(sorted(pair))} by row, and the query does not tell them apart."
                )
                positive = (amount for amount in amounts if "-" not in "".join(typed[amount].values))
                yield from (Note(said, True, amount, unless=name) for amount in positive)


def same_as_above(texts: Sequence[str], following: Sequence[str], place: int) -> Iterator[Note]:
    """Finds ditto marks and, in the first two columns, gaps in rows that go on in the `following` column."""
    if not texts or not texts[0]:
        return
    if marks := _DITTO.intersection(texts[:MAX_ROWS]):
        yield Note(f"has {min(marks)}, which may mean the same as above. It is not filled in.", True)
    if place > 1 or "" not in texts:
        return
    if gaps := sum(bool(other) for text, other in zip(texts, following, strict=True) if not text):
        is_once_each = place == 0 or len(set(texts)) - 1 == len(texts) - texts.count("")
        said = f"is empty in {gaps:,} of its rows, which may mean the same as above. They are not filled in."
        if is_once_each:
            yield Note(said, doubt=3 * gaps >= len(texts))


def pasted_twice(sheet_rows: Sequence[Row], rows: Sequence[int]) -> Iterator[Note]:
    """Finds a run of rows that repeats an earlier run. A lone repeat is ordinary, unless rows have references."""
    if len(rows) > MAX_ROWS or len(sheet_rows[0]) < 3:
        return
    firsts: dict[tuple[object, ...], int] = {}
    seen = [firsts.setdefault(tuple(sheet_rows[at]), place) for place, at in enumerate(rows)]
    again: set[int] = set()
    for place, first in enumerate(seen):
        if first < place and seen[place : place + PASTED_ROWS] == list(range(first, first + PASTED_ROWS)):
            again.update(rows[place : place + PASTED_ROWS])
    repeats = [place for place, first in enumerate(seen) if first < place]
    if repeats and len(firsts) > 2 * len(repeats) and any(map(_is_references, zip(*firsts, strict=True))):
        again.update(rows[place] for place in repeats)
    if again:
        yield Note(
            f"Counted, though they repeat earlier rows in every cell: {rows_named(sorted(again))}.", True
        )


def _is_references(cells: Sequence[object]) -> bool:
    """Whether each row has its own, such as INV-104."""
    return all(_REFERENCE.fullmatch(str(cell)) for cell in cells) and len(set(cells)) == len(cells)
