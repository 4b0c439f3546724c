"""Sorts the rows under a heading into data and what is not: totals, section titles, notes, another table.

A row of figures is left out only for a SUM formula, or a label that its arithmetic bears out.
On one sign, it stays and is asked about. Data that shares a row with a total stays too.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate
from math import isfinite
from statistics import fmean, median, median_high
from typing import Any

from storage.documents.parsers.workbook import shown
from storage.documents.spreadsheets import Cells, Sums, closing, hidden_sums, pivots
from storage.documents.spreadsheets.beside import Part, data_beside, parts_of
from storage.documents.spreadsheets.heading import Heading, Row, filled
from storage.documents.spreadsheets.numbers import NO_VALUE, is_day, is_value, number_of
from storage.documents.spreadsheets.suspects import suspects
from storage.documents.spreadsheets.total_labels import (
    BARE_SUMMARY,
    BARE_TOTAL,
    ENDS_IN_TOTAL,
    NAMED_TOTAL,
    NO_ITEM,
    is_telling,
    may_be_a_name,
)
from tree.rule_dates import MONTH

TOTAL, SUMMARY = "totals", "averages or the like"
SECTION, NOTE, REPEAT = "section titles", "notes", "the heading again"
MAX_STARTS = 6
NEAR = 0.25  # how far from its sum a total that was typed long ago may be
MAX_PIVOT_COLUMNS = 6
LAST_ROWS = 10  # where averages are looked for
LONG_TABLE_ROWS, LONG_TABLE_COLUMNS = 20_000, 3  # past so many rows, only so many columns are added up

_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}(?:\.[0-9]+)?")
_A_MONTH = re.compile(rf"{MONTH}\.?(?:[ -][0-9]{{2,4}})?", re.IGNORECASE)
_PROSE = re.compile(
    r"[*†#(]|(?:notes?|source|prepared|printed|generated|page|end of)\b|\S+(?: \S+){4}", re.IGNORECASE
)


@dataclass
class Body:
    end: int  # where another table starts, or the sheet ends
    blank: set[int] = field(default_factory=set)
    left_out: dict[int, str] = field(default_factory=dict)  # why, by row
    like_totals: list[int] = field(default_factory=list)  # kept, though they may be totals
    named_total: list[int] = field(default_factory=list)  # kept, such as Total Energies
    beside: dict[int, set[int]] = field(default_factory=dict)  # by row left out, the columns that are kept
    no_items: list[int] = field(default_factory=list)  # kept, such as a balance, or a budget below the total
    closing: list[int] = field(default_factory=list)  # kept, such as VAT between a subtotal and its total
    partly_totals: list[int] = field(default_factory=list)  # with figures that may be totals or data
    groups: dict[int, str] = field(default_factory=dict)  # by row, the names of the subtotals that it is in


class _Sorter:
    def __init__(self, sheet: Cells, heading: Heading) -> None:
        rows, self.sums = sheet.rows, sheet.sums
        self.rows, self.columns, self.heading, self.mark = rows, sheet.columns, heading, sheet.decimal_mark
        self.sheet, self.body, self.starts = sheet, Body(len(rows)), [heading.start]
        sample = [row for row in rows[heading.start :: len(rows) // 300 + 1] if filled(row)] or [rows[-1]]
        self.usual = median_high(len(filled(row)) for row in sample)
        self.usual_labels = median_high(len(self._labels(row)) for row in sample)
        self.parts = parts_of(heading, sample)
        self._amounts = heading.values - {0} or heading.values  # numbers in the first column are often codes
        self._running: dict[int, list[float]] = {}
        self._gone: list[int] = []
        self._maybe_starts: list[int] = []  # after kept rows that may be titles or totals

    def sort(self) -> Body:
        rows, body = self.rows, self.body
        last = next((at for at in range(len(rows) - 1, -1, -1) if self._has_figures(rows[at])), len(rows))
        for at in sorted(suspects(rows, self.columns, self.heading, self.usual) | self.sums.keys() | {last}):
            if not self.heading.start <= at < len(rows):
                continue
            if not filled(rows[at]):
                body.blank.add(at)
            elif self._starts_a_table(at, last):
                body.end = at
                break
            elif why := self._why_not_data(at, last):
                body.left_out[at] = why
                if why in (TOTAL, SUMMARY):
                    self._keep_data_beside(at)
                self._gone.append(at)
            else:
                if body.like_totals[-1:] == [at] or not self._has_figures(rows[at]):
                    self._maybe_starts.append(at + 1)
                continue
            self.starts.append(at + 1)
        self._find_first_title(last)
        self._keep_a_lone_name(last)
        if body.end - self.heading.start <= LONG_TABLE_ROWS:
            self._find_groups()
            hidden = () if body.groups else self._hidden_totals()
            body.like_totals = sorted({*body.like_totals, *hidden} - body.left_out.keys())
        found = {*body.no_items, *self._loose_end(last)}
        body.no_items = sorted(found - body.left_out.keys() - set(body.like_totals))
        body.closing = self._closing_lines()
        return body

    def _closing_lines(self) -> list[int]:
        body = self.body
        totals = {at for at, why in body.left_out.items() if why == TOTAL and at not in body.beside}
        totals.update(body.like_totals)
        if not totals:
            return []
        ends = {*totals, *body.no_items}
        breaks = body.left_out.keys() - totals
        found = closing.closing_lines(self.sheet, self.heading, totals, ends, body.blank, breaks)
        return sorted(found - body.left_out.keys())

    def _find_first_title(self, last: int) -> None:
        """In two columns a title must stand apart. The first cannot, so later ones or its column bear it out."""
        body, at = self.body, self.heading.start
        if not self.heading.rows or at >= last or at in body.left_out or self.usual < 2:
            return
        some = filled(self.rows[at])
        if len(some) != 1 or any(self.heading.names[: min(some)]) or is_value(self.rows[at][min(some)]):
            return
        is_misplaced = some <= self.heading.values
        if self._labels(self.rows[at]) and (is_misplaced or SECTION in body.left_out.values()):
            body.left_out = {at: SECTION} | body.left_out

    def _loose_end(self, last: int) -> list[int]:
        """The few rows after the last total, or after a gap if they lack a cell that the rows above all have."""
        body, first = self.body, self.heading.start
        last = min(last, body.end - 1)
        tail: list[int] = []
        for at in range(last, max(first, last - 2 * LAST_ROWS), -1):
            if body.left_out.get(at) == TOTAL:
                if at not in body.beside and tail:
                    return tail
                if not tail and at == last:
                    return []
            elif at in body.blank and tail and body.left_out.get(at - 1) != TOTAL:
                above = [row for row in range(max(first, at - 50), at) if row not in body.left_out]
                cells = [some for row in above if (some := filled(self.rows[row]))]
                always = set.intersection(*cells) if len(cells) > 1 else set()
                if all(
                    always & part.columns - filled(self.rows[row])
                    for row in tail
                    for part in self._parts_in(row)
                ):
                    return tail
            elif at not in body.left_out and self._has_figures(self.rows[at]):
                tail.append(at)
        return []

    def _parts_in(self, at: int) -> list[Part]:
        some = filled(self.rows[at])
        return [part for part in self.parts if part.columns & some]

    def _keep_data_beside(self, at: int) -> None:
        row = self.rows[at]
        if len(self.rows) > LONG_TABLE_ROWS and not self._may_have_data_beside(at):
            return
        telling = {column for column, cell in enumerate(row) if isinstance(cell, str) and is_telling(cell)}
        kept, is_doubt = data_beside(
            self.rows,
            at,
            self.parts,
            self.sums.get(at, Sums(set(), set())),
            telling,
            lambda column: self._rows_summed(at, {column}),
        )
        if kept:
            self.body.beside[at] = kept
        if is_doubt:
            self.body.partly_totals.append(at)

    def _may_have_data_beside(self, at: int) -> bool:
        """A quick look, for a long table: whether a label follows a figure, or the row has two blocks."""
        row, parts = self.rows[at], self._parts_in(at)
        named = [part for part in parts if self._labels([row[column] for column in part.columns])]
        return len(named) > 1 or len({part.block for part in parts}) > 1

    def _is_gone(self, row: int, column: int) -> bool:
        return row in self.body.left_out and column not in self.body.beside.get(row, ())

    def _find_groups(self) -> None:
        """Leaves out a pivot table's subtotals if its grand total bears them out. With none, asks about them."""
        body = self.body
        rows = range(self.heading.start, body.end)
        lines = [at for at in rows if at not in body.blank and body.left_out.get(at, TOTAL) == TOTAL]
        ends = (at for at in lines[-1:] + lines[:1] if at in body.left_out or at in body.like_totals)
        named = (at for at in ends if any(map(NAMED_TOTAL.fullmatch, self._labels(self.rows[at]))))
        total = next(named, None)
        if total is None and len(lines) > hidden_sums.MAX_ROWS:
            return
        groups: pivots.Groups = {}
        for column in sorted(self._amounts)[::-1][:MAX_PIVOT_COLUMNS]:
            sizes = ((at, self._size(self.rows[at][column])) for at in lines if at not in body.left_out)
            figures = [(at, size) for at, size in sizes if size and at != total]
            if total is None:
                body.like_totals += pivots.with_no_total(figures) if len(figures) == len(lines) else ()
            elif own := self._size(self.rows[total][column]):
                for head, parts in pivots.under_a_total(figures, own).items():
                    groups[head] = [*groups.get(head, ()), *parts]
        if total is None or not groups:
            return
        body.left_out = dict(sorted((body.left_out | dict.fromkeys([*groups, total], TOTAL)).items()))
        for head, parts in sorted(groups.items(), key=lambda group: -len(group[1])):
            name = shown(self.rows[head][min(filled(self.rows[head]))])
            for at in set(parts):
                body.groups[at] = f"{body.groups[at]} / {name}" if at in body.groups else name

    def _keep_a_lone_name(self, last: int) -> None:
        """The only "total" of a list, if it is a full row in the middle, may be a name such as Total Energies.

        So may one that the list's closing total counts.
        """
        totals = [at for at, why in self.body.left_out.items() if why == TOTAL]
        if self.body.beside and self.parts[0].block != self.parts[-1].block:
            return
        if len(totals) == 2 and self._counts_as_data(totals[1], totals[0]):
            totals.pop()
        if len(totals) == 1 and (at := totals[0]) < min(last, self.body.end - 1):
            row = self.rows[at]
            is_full = len(filled(row)) >= self.usual and self._has_figures(self.rows[at + 1])
            if is_full and at not in self.sums and not any(map(BARE_TOTAL.fullmatch, self._labels(row))):
                del self.body.left_out[at]
                self.body.beside.pop(at, None)
                self.body.like_totals.append(at)

    def _counts_as_data(self, total: int, at: int) -> bool:
        """Whether a figure of the row `total` is the sum of all rows above it, with one of row `at` among them."""
        for column in self._amounts:
            running = self._running_sum(column)
            above, own = running[total] - running[self.heading.start], running[total + 1] - running[total]
            if running[at + 1] != running[at] and abs(above - own) < 0.005:
                return True
        return False

    def _hidden_totals(self) -> set[int]:
        """Rows that add up their neighbours, and lone ones after a total, as a result such as a profit is."""
        body, rows = self.body, range(self.heading.start, self.body.end)
        lines = [at for at in rows if at not in body.blank]
        totals = {at for at, why in body.left_out.items() if why == TOTAL}
        figures = [at for at in lines if at in totals or at not in body.left_out]
        is_report = len(rows) <= hidden_sums.MAX_ROWS and self.usual_labels <= 2
        columns = self._amounts if is_report else sorted(self._amounts)[-2:]
        found = hidden_sums.sums_of_neighbours(self.rows, figures, totals, columns, self.mark, is_report)
        kinds = [body.left_out.get(at, "") for at in lines]
        for at, before, own, after in zip(lines, [NOTE, *kinds], kinds, [*kinds[1:], NOTE], strict=False):
            if is_report and before == TOTAL and not own and after in (SECTION, NOTE):
                found.add(at)
        if len(found) == len(totals) == 1 and max(totals) == max(found) + 1:  # chance, if the total counts it
            is_full = len(filled(self.rows[max(found)])) >= self.usual
            if is_full and self._counts_as_data(max(totals), max(found)):
                return set()
        return found

    def _labels(self, row: Row) -> list[str]:
        """A row's words and dates."""
        cells = (row[at] for at in sorted(filled(row)))
        texts = (shown(cell).lower() for cell in cells if number_of(cell) is None)
        return [text for text in texts if text not in NO_VALUE]

    def _has_figures(self, row: Row) -> bool:
        some = filled(row)
        if not self.heading.values:
            return len(some) > 1
        return any(is_value(row[column]) for column in some & self.heading.values)

    def _starts_a_table(self, at: int, last: int) -> bool:
        row, some = self.rows[at], filled(self.rows[at])
        follows_a_gap = at - 1 in self.body.blank or self.body.left_out.get(at - 1) == SECTION
        if not follows_a_gap or at >= last or len(some) < 2 or self._is_heading(row):
            return False
        over_values = [shown(row[column]).lower() for column in some & self.heading.values]
        has_data_above = at - self.heading.start > len(self.body.blank) + len(self.body.left_out)
        is_words = len(self._labels(row)) == len(some) and not any(is_day(row[column]) for column in some)
        return has_data_above and is_words and bool(set(over_values) - NO_VALUE) and self._has_next(at)

    def _has_next(self, at: int) -> bool:
        return any(map(is_value, self.rows[at + 1]))

    def _is_heading(self, row: Row) -> bool:
        return any(list(row) == list(self.rows[at]) for at in self.heading.rows)

    def _why_not_data(self, at: int, last: int) -> str:
        row = self.rows[at]
        if self._is_heading(row):
            return REPEAT
        if at in self.sums:
            return TOTAL
        labels, some = self._labels(row), filled(row)
        if len(labels) < len(some) and any(number_of(row[column]) is not None for column in some):
            return self._kind_of_total(at, labels, last)
        if any(is_day(row[column]) for column in some) or not labels or self.usual < 2:
            return ""
        stands_apart = self.starts[-1] == at != self.heading.start
        if at > last and len(some) < max(self.usual, 3):
            is_misplaced = len(some) == 1 and some <= self.heading.values
            return (
                NOTE
                if stands_apart or is_misplaced or _PROSE.match(labels[0]) or is_telling(labels[0])
                else ""
            )
        is_wide = sum(map(bool, self.heading.names)) > 2
        is_first_cell = len(some) == 1 and not any(self.heading.names[: min(some)])
        if is_first_cell and (is_wide or stands_apart) and at < last and self.heading.values:
            return "" if self._is_one_of_the_months(at, min(some)) else SECTION
        return ""

    def _is_one_of_the_months(self, at: int, column: int) -> bool:
        """Whether the next row names another month in the same column, so that this one just has no figures."""
        own, following = (shown(row[column]).strip() for row in (self.rows[at], self.rows[at + 1]))
        return own != following and all(map(_A_MONTH.fullmatch, (own, following)))

    def _kind_of_total(self, at: int, labels: list[str], last: int) -> str:
        has_gaps = len(filled(self.rows[at])) < self.usual
        is_short = has_gaps or len(labels) < self.usual_labels
        is_bare = any(map(BARE_TOTAL.fullmatch, labels))
        if any(map(NO_ITEM.fullmatch, labels)):
            self.body.no_items.append(at)
        summaries = [label for label in labels if len(label) > 3 and BARE_SUMMARY.fullmatch(label)]
        if summaries and self._is_one_of_two(at):
            labels = summaries[:1]
        if len(labels) == 1 and BARE_SUMMARY.fullmatch(labels[0]):
            stands_apart = self.starts[-1] == at != self.heading.start
            is_no_name = is_short or stands_apart or len(labels[0]) > 5  # as Max is
            if is_no_name and at > last - LAST_ROWS and self._is_summary(at):
                return SUMMARY
            self.body.like_totals.append(at)
        elif is_bare or any(map(NAMED_TOTAL.fullmatch, labels)):
            summed = self._rows_summed(at, self.heading.values)
            if summed > 1 or (summed and (is_short or len(labels) == 1)):
                return TOTAL
            is_ordinary = len(labels) > 1 and not (is_short or is_bare or self._is_one_of_two(at))
            names = [label for label in labels if not is_day(label)]
            if len(names) == 1 and ENDS_IN_TOTAL.fullmatch(names[0]):  # a date beside it is no sign of data
                is_ordinary = False
            elif not (is_ordinary or is_short or is_bare) and self._is_a_name(at, labels, last):
                is_ordinary = True
            (self.body.named_total if is_ordinary else self.body.like_totals).append(at)
        elif len(labels) <= 1 and (at == last or has_gaps):
            has_no_label = has_gaps and not labels and self.usual_labels > 0
            if (at == last and has_no_label) or self._rows_summed(at, self._amounts) > 1:
                self.body.like_totals.append(at)
        return ""

    def _is_a_name(self, at: int, labels: list[str], last: int) -> bool:
        """Whether a full row is one of its list, and nowhere near a sum, as a total that is out of date would be."""
        if not all(map(may_be_a_name, filter(is_telling, labels))) or self._is_one_of_two(at):
            return False
        if self._rows_summed(at, self._amounts, NEAR) > 1:
            return False
        if at < last and self._has_figures(self.rows[at + 1]):
            return True
        sizes = (
            (self._size(self.rows[at - 1][one]), self._size(self.rows[at][one])) for one in self._amounts
        )
        return all(0 < own < above for above, own in sizes if own)

    def _is_one_of_two(self, at: int) -> bool:
        """Whether the label of a total is the only one in its part of the row, and another part has figures."""
        parts = [[self.rows[at][column] for column in sorted(part.columns)] for part in self.parts]
        labels = [self._labels(cells) for cells in parts if any(number_of(cell) for cell in cells)]
        return len(labels) > 1 and any(len(some) == 1 and is_telling(some[0]) for some in labels)

    def _is_summary(self, at: int) -> bool:
        """Whether a figure in the row is the mean, the median, an extreme or the count of those above it."""
        for column in sorted(self._amounts)[-LONG_TABLE_COLUMNS:]:
            cells = self.columns[column]
            above = (cells[row] for row in range(self.heading.start, at) if not self._is_gone(row, column))
            sizes = [self._size(cell) for cell in above if cell != ""]
            if sizes and (own := number_of(cells[at], self.mark)):
                results = fmean(sizes), median(sizes), min(sizes), max(sizes), len(sizes)
                if any(abs(one - float(own)) <= abs(float(own)) / 200 for one in results):
                    return True
        return False

    def _rows_summed(self, at: int, columns: set[int], within: float = 0) -> int:
        """How many of the rows above a figure in this row is the sum of, `within` a share of it. 0 if none is."""
        most = 0
        starts = {
            self.starts[0],
            *self.starts[-MAX_STARTS:],
            *self._maybe_starts[-2:],
            *self._section_starts(),
        }
        figures = ((column, number_of(self.rows[at][column], self.mark)) for column in sorted(columns)[::-1])
        tried = len(columns) if len(self.rows) < LONG_TABLE_ROWS else LONG_TABLE_COLUMNS
        for column, own in [(column, own) for column, own in figures if own][:tried]:
            running = self._running_sum(column)
            slack = min(float(Decimal("0.5").scaleb(int(own.as_tuple().exponent))), abs(float(own)) / 1000)
            for start in starts:
                gone = self._gone[bisect_left(self._gone, start) :]
                if self.body.beside:
                    gone = [row for row in gone if self._is_gone(row, column)]
                total = running[at] - running[start] - sum(running[row + 1] - running[row] for row in gone)
                if abs(total - float(own)) <= max(slack, within * abs(total)):
                    most = max(most, self._count(column, start, at))
            if most > 2:
                break
        return most

    def _section_starts(self) -> list[int]:
        """Where the outer groups may start: after a total that follows a total."""
        recent = self._gone[-500:]
        return [at + 1 for at in recent if at - 1 in self.body.left_out or at - 1 in self.body.blank][
            -MAX_STARTS:
        ]

    def _count(self, column: int, start: int, at: int) -> int:
        """Counts a column's figures in these rows, as far as three."""
        count = 0
        for row in range(start, at):
            count += not self._is_gone(row, column) and self.rows[row][column] != ""
            if count == 3:
                break
        return count

    def _running_sum(self, column: int) -> list[float]:
        if column not in self._running:
            self._running[column] = list(accumulate(map(self._size, self.columns[column]), initial=0.0))
        return self._running[column]

    def _size(self, cell: Any) -> float:
        """A cell's number, closely enough to recognise a sum. `float` is much quicker, where it can tell."""
        if cell == "":
            return 0.0
        if self.mark == "." and type(cell) is str and "," in cell and _THOUSANDS.fullmatch(cell):
            cell = cell.replace(",", "")
        try:
            size = float(
                cell.replace(".", "").replace(",", ".") if self.mark == "," and "," in cell else cell
            )
        except (TypeError, ValueError):
            return float(number_of(cell, self.mark) or 0)
        if self.mark == "," and "," not in cell and "." in cell:
            return float(number_of(cell, self.mark) or 0)
        return size if isfinite(size) else 0.0


def sort_rows(sheet: Cells, heading: Heading) -> Body:
    return _Sorter(sheet, heading).sort()
