"""Infers each row's `_section`, and says what it inferred, so that people can check it against the sheet."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, groupby, pairwise

from storage.documents.spreadsheets import SECTION_COLUMN, Cells, Note, body, rows_named
from storage.documents.spreadsheets.body import Body
from storage.documents.spreadsheets.heading import Heading, name_for, words
from storage.documents.spreadsheets.numbers import number_of
from storage.documents.spreadsheets.total_labels import is_bare_total, name_in_total

MAX_RANGES, MAX_BRIEF_RANGES, MAX_DOUBTS = 100, 12, 5
OUTER_TITLES = 50  # how many titles back a total may reach
_OF_A_PAGE = re.compile(r"\b(?:(?:carried|brought) forward|page[ -]?total)\b", re.IGNORECASE)


@dataclass
class _Section:
    title: str
    start: int  # its title's row
    end: int  # the first row after it
    total: int | None = None  # the row of its own subtotal


class _Finder:
    def __init__(self, sheet: Cells, heading: Heading, found: Body, rows: list[int]) -> None:
        self.sheet, self.heading, self.found, self.rows = sheet, heading, found, rows
        self.doubts: list[str] = []
        self._running: dict[int, list[Decimal]] = {}

    def sections(self) -> list[_Section]:
        """In the order of their titles, so an outer one comes before those in it."""
        found, left_out = self.found, self.found.left_out
        marks = {at for at, why in left_out.items() if why in (body.SECTION, body.TOTAL)}
        sections: list[_Section] = []
        for at in sorted({*marks, *found.like_totals}):
            if left_out.get(at) == body.SECTION:
                if sections:
                    sections[-1].end = min(sections[-1].end, at)
                sections.append(_Section(words(self.sheet.rows[at]), at, found.end))
            elif sections and not _OF_A_PAGE.search(words(self.sheet.rows[at])):
                self._close(sections[-OUTER_TITLES:], at)
        for one in sections:
            if one.total is None:
                self._end_at_a_gap(one)
            else:
                self._compare(one, one.total)
        return sections

    def _close(self, sections: list[_Section], at: int) -> None:
        """Ends what the total in this row ends. Only one that names a section can take it past an earlier end."""
        last, row = sections[-1], self.sheet.rows[at]
        labels = [cell.strip().lower() for cell in row if isinstance(cell, str) and cell.strip()]
        names = set(map(name_in_total, labels))
        named = next((one for one in sections[::-1] if name_in_total(one.title) in names - {""}), None)
        is_kept = at not in self.found.left_out
        if not named and (at in self.found.beside or (is_kept and not any(map(is_bare_total, labels)))):
            return  # such as a tenant called Total Fitness
        if named and named.total is not None and not self._adds_up(named.start, at):
            named = None
        is_open, stop = last.end > at, at + (at in self.found.beside)
        is_above_its_rows = is_open and named in (None, last) and not self._between(last.start, at)
        if is_above_its_rows and any(self._figures(at).values()):
            last.total = at
            return
        if is_open:
            last.end = stop
        if named:
            named.end, named.total = stop, at
        elif is_open and last.total is None:
            outer = [self.heading.start - 1, *(one.start for one in sections[:-1])]
            if self._adds_up(last.start, at) or not any(self._adds_up(start, at) for start in outer):
                last.total = at

    def _end_at_a_gap(self, one: _Section) -> None:
        """With no subtotal, nothing shows that rows after a blank one belong, unless all are spaced so."""
        rows = self._between(one.start, one.end)
        gaps = [
            after
            for before, after in pairwise(rows)
            if after - 1 in self.found.blank
            and all(self.found.left_out.get(at) != body.REPEAT for at in range(before, after))
        ]
        if gaps and not len(gaps) == len(rows) - 1 > 1:
            self.doubts.append(
                f"“{one.title[:60]}” has no subtotal, so it is taken to end at the blank row {gaps[0]}. "
                f"It may also hold {rows_named(self._between(gaps[0] - 1, one.end))}."
            )
            one.end = gaps[0]

    def _compare(self, one: _Section, at: int) -> None:
        figures, rows = self._figures(at), self._between(one.start, one.end)
        sums = {column: self._sum(column, one.start, one.end) for column in figures}
        wrong = [column for column, own in figures.items() if not _is_close(own, sums[column])]
        formulas = self.sheet.sums.get(at)
        for column in wrong:
            if len(wrong) < len(figures) and not (formulas and column in formulas.columns):
                sizes = [size for row in rows if (size := self._number(row, column)) is not None]
                if not sizes or min(sizes) <= figures[column] <= max(sizes):
                    continue  # a rate, an average or a balance, beside a true sum
            self.doubts.append(
                f"The subtotal of “{one.title[:60]}” in row {at + 1} is {figures[column]:,f} for "
                f"“{name_for(self.heading, column)}”, but its rows ({_span(rows)}) add up to {sums[column]:,f}."
            )
            return

    def _adds_up(self, start: int, at: int) -> bool:
        figures = self._figures(at).items()
        return any(own and _is_close(own, self._sum(column, start, at)) for column, own in figures)

    def _figures(self, at: int) -> dict[int, Decimal]:
        columns = (self.heading.values - {0} or self.heading.values) - self.found.beside.get(at, set())
        return {column: own for column in sorted(columns) if (own := self._number(at, column)) is not None}

    def _number(self, at: int, column: int) -> Decimal | None:
        return number_of(self.sheet.rows[at][column], self.sheet.decimal_mark)

    def _between(self, start: int, end: int) -> list[int]:
        return self.rows[bisect_left(self.rows, start + 1) : bisect_left(self.rows, end)]

    def _sum(self, column: int, start: int, end: int) -> Decimal:
        if column not in self._running:
            beside = self.found.beside
            sizes = (
                (self._number(at, column) or Decimal(0)) if column in beside.get(at, {column}) else Decimal(0)
                for at in self.rows
            )
            self._running[column] = list(accumulate(sizes, initial=Decimal(0)))
        running = self._running[column]
        return running[bisect_left(self.rows, end)] - running[bisect_left(self.rows, start + 1)]


def _is_close(own: Decimal, total: Decimal) -> bool:
    """Whether a figure is this sum, but for rounding."""
    rounding = min(Decimal("0.5").scaleb(int(own.as_tuple().exponent)), abs(own) / 1000)
    return abs(own - total) <= max(rounding, Decimal("0.005"))


def _span(rows: list[int]) -> str:
    return "–".join(dict.fromkeys(str(at + 1) for at in rows[:1] + rows[-1:])) or "none"


def _ranges(rows: list[int], titles: list[str]) -> Note:
    said = []
    for title, pairs in groupby(zip(rows, titles, strict=True), key=lambda pair: pair[1]):
        run = [at for at, _ in pairs]
        name = f"“{title[:60]}”" if title else "no section"
        said.append(f"{name} {'rows' if run[1:] else 'row'} {_span(run)}")

    def first(most: int) -> str:
        return ", ".join(said[:most]) + (f", and {len(said) - most:,} more" if said[most:] else "")

    text, brief = f"_section is inferred: {first(MAX_RANGES)}.", f"sections read as {first(MAX_BRIEF_RANGES)}"
    return Note(text, column=SECTION_COLUMN, brief=brief)


def _notes(rows: list[int], titles: list[str], doubts: list[str]) -> Iterator[Note]:
    if doubts[MAX_DOUBTS:]:
        doubts = [*doubts[:MAX_DOUBTS], f"Other sections in doubt: {len(doubts) - MAX_DOUBTS:,}."]
    yield from (Note(one, True, SECTION_COLUMN) for one in doubts)
    if not any(titles):
        return
    yield _ranges(rows, titles)
    if bare := [at for at, title in zip(rows, titles, strict=True) if not title]:
        yield Note(
            f"There is no _section (it is NULL) for {rows_named(bare)}, though other rows have one. "
            "A filter on _section misses rows with none."
        )


def sections_of(sheet: Cells, heading: Heading, found: Body, rows: list[int]) -> tuple[list[str], list[Note]]:
    """The innermost section of each of these rows, or "", and the notes on them."""
    titles, finder = [""] * len(rows), _Finder(sheet, heading, found, rows)
    if found.groups:
        titles = [found.groups.get(at, "") for at in rows]
    else:
        for one in finder.sections():
            start, end = bisect_left(rows, one.start), bisect_left(rows, one.end)
            titles[start:end] = [one.title] * (end - start)
    return titles, list(_notes(rows, titles, finder.doubts))
