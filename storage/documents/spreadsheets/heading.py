"""Finds the row or rows that name a table's columns, below any title."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from storage.documents.parsers.grid import letters
from storage.documents.parsers.workbook import shown
from storage.documents.spreadsheets.numbers import NO_VALUE, is_currency, is_day, is_value, number_of
from tree.unit_scales import unit_in_heading

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 60
MAX_HEADING_ROWS = 4
MAX_NAME = 120

Row = Sequence[object]


class Heading(NamedTuple):
    rows: list[int]  # none if the table has no heading
    start: int  # the first row after it
    names: list[str]  # by column; empty for one that it does not name
    values: set[int]  # the columns that mostly hold numbers or dates
    units: Sequence[str] = ()  # by column, if they have a row of their own


def filled(row: Row) -> set[int]:
    return {
        at for at, cell in enumerate(row) if cell != "" and not (isinstance(cell, str) and cell.isspace())
    }


def words(row: Row) -> str:
    return " | ".join(shown(row[at]) for at in sorted(filled(row)))


class _Sample:
    """The first rows that hold anything, and what they show of the columns."""

    def __init__(self, rows: Sequence[Row], start: int) -> None:
        self.rows = rows
        found = ((at, some) for at in range(start, len(rows)) if (some := filled(rows[at])))
        self.filled = dict(islice(found, SAMPLE_ROWS))
        self.valued = {
            at: {one for one in some if is_value(rows[at][one])} for at, some in self.filled.items()
        }
        broad = [at for at, some in self.filled.items() if len(some) > 1] or list(self.filled)
        self.used, self.values = set[int](), set[int]()
        for column in set().union(*self.filled.values()):
            holding = [at for at in broad if column in self.filled[at]]
            if 5 * len(holding) >= len(broad):
                self.used.add(column)
            first = next((at for at in holding if column in self.valued[at]), None)
            below = [
                at for at in holding if first is not None and at >= first and not self._is_none(at, column)
            ]
            if below and 2 * sum(column in self.valued[at] for at in below) >= len(below):
                self.values.add(column)

    def _is_none(self, at: int, column: int) -> bool:
        return str(self.rows[at][column]).strip().lower() in NO_VALUE

    def is_broad(self, at: int) -> bool:
        """Whether a row spans the table, as a title or a line such as "Client: Acme" does not."""
        some = self.filled[at]
        labels = [one for one in some if str(self.rows[at][one]).rstrip().endswith(":")]
        if labels and 2 * len(labels) <= len(some) + 1:
            return False
        return len(some) >= min(2, len(self.used)) and 2 * len(some & self.used) >= len(self.used)

    def names_columns(self, at: int) -> bool:
        """Whether a row has only words, or years and dates that head columns of something else."""
        below = [row for row in self.filled if row > at][:20]
        for column in self.valued[at]:
            cell = self.rows[at][column]
            is_like = is_day if is_day(cell) else _is_year
            others = [self.rows[row][column] for row in below if column in self.filled[row]]
            is_among_its_like = 2 * sum(map(is_like, others)) > len(others) and not self._counts_years(at)
            if not is_like(cell) or not others or is_among_its_like:
                return False
        return True

    def _counts_years(self, at: int) -> bool:
        """Whether the first row's numbers are years that follow each other, and the next row's are not."""
        first, second = (
            [self.rows[row][one] for one in sorted(self.valued.get(row, ()))] for row in (at, at + 1)
        )
        return at == min(self.filled) and _are_years_in_turn(first) and not _are_years_in_turn(second)


def _are_years_in_turn(cells: Row) -> bool:
    years = [int(shown(cell)) for cell in cells if _is_year(cell)]
    return len(years) == len(cells) and {b - a for a, b in pairwise(years)} in ({1}, {-1})


def _is_year(cell: object) -> bool:
    number = number_of(cell)
    return number is not None and 1950 <= number <= 2100 and shown(cell).isdigit()


def find_heading(rows: Sequence[Row], start: int) -> Heading | None:
    """The heading of the table that begins at or below `start`. None if there is nothing there."""
    sample = _Sample(rows, start)
    if not sample.filled:
        return None
    broad = [at for at in list(sample.filled)[:MAX_TITLE_ROWS] if sample.is_broad(at)] or [min(sample.filled)]
    main = _main_row(sample, broad)
    if main is None:
        found = _scattered(sample, broad[0])
        return Heading(found, broad[0], _names(sample, found), sample.values)
    found = [main]
    while len(found) < MAX_HEADING_ROWS and _continues(sample, found):
        found.append(found[-1] + 1)
    if len(found) == 2 and _gives_units(sample, main):
        return Heading(found, main + 2, _names(sample, [main]), sample.values, _names(sample, [main + 1]))
    while len(found) < MAX_HEADING_ROWS and _groups(sample, found):
        found.insert(0, found[0] - 1)
    return Heading(found, found[-1] + 1, _names(sample, found), sample.values)


def _scattered(sample: _Sample, data: int) -> list[int]:
    """The rows just above the data, if only together they name most of its columns."""
    found: list[int] = []
    for at in range(data - 1, data - 1 - MAX_HEADING_ROWS, -1):
        if len(sample.filled.get(at, ())) < 2 or not sample.names_columns(at):
            break
        found.insert(0, at)
    named = {column for at in found for column in sample.filled[at]}
    return found if 2 * len(named & sample.used) > len(sample.used) else []


def _main_row(sample: _Sample, broad: list[int]) -> int | None:
    """The widest row of words above the data. Of equals it is the first, so that no data is taken for a title."""
    naming = [at for at in broad if sample.names_columns(at)]
    if not sample.values:
        widest = max(len(sample.filled[at]) for at in broad)
        return next(
            (at for at in naming if 4 * len(sample.filled[at]) >= 3 * widest), next(iter(naming), None)
        )
    data = [at for at in broad if at not in naming]
    # A line such as "Printed, 2027-01-02" is no data if the heading is still to come.
    while data and _is_preamble(sample, data[0], naming):
        del data[0]
    above = [at for at in naming if not data or at < data[0]]
    if above:
        return max(above, key=lambda at: (len(sample.filled[at]), _run_end(sample, at), -at))
    first = broad[0]
    is_mostly_words = 2 * len(sample.valued[first]) < len(sample.values & sample.filled[first])
    return first if is_mostly_words or (sample.values & sample.filled[first]) - sample.valued[first] else None


def _is_preamble(sample: _Sample, at: int, naming: list[int]) -> bool:
    later = next((row for row in naming if row > at), None)
    if later is None or len(sample.filled[at]) > 2:
        return False
    earlier = [row for row in naming if row < at]
    if all(len(sample.filled[later]) > len(sample.filled[row]) for row in (*earlier, at)):
        return True
    return not earlier and later - 1 not in sample.filled and later + 1 in sample.filled


def _run_end(sample: _Sample, at: int) -> int:
    while at + 1 in sample.filled:
        at += 1
    return at


def _is_unclear(sample: _Sample, found: list[int]) -> bool:
    """Whether these rows leave a column with no name, or two with the same."""
    names = _names(sample, found)
    used = [names[column] for column in sample.used]
    return "" in used or len(set(used)) < len(used)


def _continues(sample: _Sample, found: list[int]) -> bool:
    """Whether the next row belongs to the heading, as units or the parts of a group do."""
    at = found[-1] + 1
    if at not in sample.filled or not sample.names_columns(at) or at == max(sample.filled):
        return False
    if _is_section_title(sample, found, at):
        return False
    over_values = [shown(sample.rows[at][column]) for column in sample.filled[at] & sample.values]
    if all(text.lower() in NO_VALUE for text in over_values) or any(text[0] in "<>#" for text in over_values):
        return False
    labels = [
        column
        for column in sample.filled[at] - sample.values
        if sample.rows[at][column] not in (sample.rows[at - 1][column], *NO_VALUE)
    ]
    is_bracketed = all(text[:1] in "([" for text in over_values)
    has_gaps = bool(sample.values - sample.filled[at - 1]) and len(over_values) > 1
    return (
        is_bracketed or has_gaps or (not labels and bool(sample.used - sample.values or len(over_values) > 1))
    )


def _is_section_title(sample: _Sample, found: list[int], at: int) -> bool:
    """Whether a row has only its first cell, in a column that has a name already, and that cell is no unit."""
    first = min(column for row in found for column in sample.filled[row])
    if sample.filled[at] != {first} or sample.rows[at][first] == sample.rows[at - 1][first]:
        return False
    text = shown(sample.rows[at][first]).strip()
    is_bracketed = text[0] in "([" and text[-1] in ")]"
    if not (is_bracketed or is_currency(text) or unit_in_heading(f"({text})")):
        return True
    # HR or USD is a title if it heads rows of data, as others below it do.
    titles = [
        row
        for row, some in sample.filled.items()
        if row >= at and some == {first} and not sample.valued[row] and sample.valued.get(row + 1)
    ]
    return at in titles and len(titles) > 1


def _gives_units(sample: _Sample, main: int) -> bool:
    """Whether the row under a heading that is clear by itself has only short marks, such as kg or (mm)."""
    texts = [shown(sample.rows[main + 1][column]) for column in sample.filled[main + 1]]
    is_named = sample.filled[main + 1] <= sample.filled[main] and not _is_unclear(sample, [main])
    return is_named and all(len(text) <= 6 or text[0] in "([" for text in texts)


def _groups(sample: _Sample, found: list[int]) -> bool:
    """Whether the row above is needed to tell the columns apart."""
    at = found[0] - 1
    if at not in sample.filled or len(sample.filled[at]) < 2 or not _is_unclear(sample, found):
        return False
    return not any(str(sample.rows[at][column]).rstrip().endswith(":") for column in sample.filled[at])


def _names(sample: _Sample, found: list[int]) -> list[str]:
    """Joins the heading's rows. A group's name runs on over the named columns to its right."""
    parts: list[list[str]] = [[] for _ in sample.rows[0]]
    for at in found:
        group = ""
        for column, cell in enumerate(sample.rows[at]):
            own = " ".join(cell.split()) if isinstance(cell, str) else shown(cell)
            if own.endswith(":") and at != found[-1]:  # it names its row, and not this column
                own = ""
            is_named_below = any(column in sample.filled[row] for row in found if row > at)
            group = own or (group if is_named_below else "")
            if group and group not in parts[column]:
                parts[column].append(group)
    return [" ".join(some)[:MAX_NAME] for some in parts]


def name_for(heading: Heading, column: int) -> str:
    return heading.names[column] or f"column_{letters(column)}"
