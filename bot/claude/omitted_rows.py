"""Finds the rows of a file's table that Claude left out or miscopied. Such a row may be the one that fails."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from bot.claude.provenance import figures, supplied_numbers, without_summaries
from bot.messages import counted, listed
from storage.folders.paths import shown
from tree.fields import number_of
from tree.keys import fold
from tree.tasks import Field

ROWS_SHOWN = 3
ROW_CHARACTERS = 100
COMMON = 50  # a number on more lines than this, such as a reference value, points to none of them

_CELL = re.compile(r"(?:^[0-9]+: | \| )([A-Z]{1,3})(?:[0-9]*:[A-Z]+[0-9]*)?=")
_READING = re.compile(r"(?:\[[a-z ]+: )?[^\w\[]{0,3}[0-9]")
_OURS = re.compile(r"\[Page .*\]|\[The first rows again\]|\[Continued\]|</file>|(?:[0-9]+:)?\s*")


class Line(NamedTuple):
    text: str
    cells: dict[str, str]  # by column letter, if the file has a real table here
    numbers: list[Decimal]


def omitted_rows(
    fields: Sequence[Field], values: dict[str, Any], read: Mapping[str, str], searched: Mapping[str, str]
) -> Iterator[str]:
    """`read` is the text that Claude was given of each file, and `searched` the lines that a search showed."""
    others = set(_numbers([one for one in fields if not one.columns], values))
    for table in (one for one in fields if one.columns and isinstance(values.get(one.key), list)):
        for name, text in read.items():
            lines = _lines(text)
            left = [
                line.text[:ROW_CHARACTERS]
                for line in _left_out(table, values[table.key], lines, others)
                if without_summaries(line.text, [table], values) == line.text
            ]
            if left:
                rows = "; ".join(f'"{text}"' for text in left[:ROWS_SHOWN])
                more = f"; and {len(left) - ROWS_SHOWN:,} more" if left[ROWS_SHOWN:] else ""
                yield (
                    f"Check that no row is missing. {table.label} leaves out all or part of "
                    f"{counted(len(left), 'row')} of {shown(name)[:200]}, which no check has seen: {rows}{more}."
                )
        for name in (name for name in searched if name not in read):
            if set(_numbers([table], values)).intersection(figures(searched[name])):
                yield f"Check that no row is missing. Claude saw only some lines of {shown(name)[:200]}."


def miscopied_rows(fields: Sequence[Field], values: dict[str, Any], texts: Iterable[str]) -> Iterator[str]:
    """Compares each row with its own lines in the files and messages. Another row's number is no source."""
    tables = [one for one in fields if one.columns and isinstance(values.get(one.key), list)]
    lines = [line for text in (texts if tables else ()) for line in _lines(text) if line.numbers]
    found = [
        slip
        for table in tables
        for row, own in _own_lines(table, values[table.key], lines)
        if (slip := _slip(table, row, own))
    ]
    if found:
        yield f"Check that these were copied rightly: {listed(found)}."


def _own_lines(
    table: Field, rows: list[dict[str, str]], lines: list[Line]
) -> Iterator[tuple[dict[str, str], list[Line]]]:
    """The lines that have all of a row's words or, failing that, the one that has most of its numbers."""
    having: dict[str, set[int]] = {}
    for at, line in enumerate(lines):
        for word in _words(line.text):
            having.setdefault(word, set()).add(at)
    sources = _sources(table, rows, lines)
    whole = sum(set(_numbers(table.columns, rows[n])) <= set(lines[at].numbers) for at, n in sources.items())
    # If few rows stand whole on a line, the tests run across the page.
    nearest = {n: {at} for at, n in sources.items()} if whole * 2 >= len(rows) else {}
    for n, row in enumerate(rows):
        name = " ".join(row.get(one.key, "") for one in table.columns if one.type == "text")
        places = sorted((having.get(word, set()) for word in _words(name)), key=len)
        named = set.intersection(*places) if places and len(places[0]) <= COMMON else set()
        yield row, [lines[at] for at in sorted(named or nearest.get(n, set()))]


def _slip(table: Field, row: dict[str, str], own: list[Line]) -> str:
    """The row's numbers that its lines lack, if one of those has another number in their place."""
    given: Counter[Decimal] = Counter()
    for line in own:  # 41,13 may be two cells
        given |= Counter(line.numbers) | Counter(figures(line.text.replace(",", ", ")))
    used, held = Counter(_numbers(table.columns, row)), set(figures(" | ".join(row.values())))
    lacking = [
        f"{one.label} {text}"
        for one, text in supplied_numbers(table.columns, row)
        if one.type == "number" and abs(number_of(text)) in used - given
    ]
    other = next((line for line in own if not held.issuperset(line.numbers)), None)
    return f'{" and ".join(lacking)} from "{other.text[:ROW_CHARACTERS]}"' if lacking and other else ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", fold(text)))


def _lines(text: str) -> list[Line]:
    return [_line(line) for line in dict.fromkeys(text.split("\n")) if not _OURS.fullmatch(line)]


def _numbers(fields: Sequence[Field], values: dict[str, Any]) -> list[Decimal]:
    return [abs(number_of(text)) for one, text in supplied_numbers(fields, values) if one.type == "number"]


def _line(line: str) -> Line:
    before, *parts = _CELL.split(line)
    cells = {} if before else dict(zip(parts[::2], parts[1::2], strict=True))
    text = " | ".join(cells.values()) if cells else re.sub(r"^[0-9]+: ", "", line).strip()
    return Line(text, cells, figures(text))


def _left_out(
    table: Field, rows: list[dict[str, str]], lines: list[Line], others: set[Decimal]
) -> list[Line]:
    """A line above the table that gives only `others`, the numbers in the other fields, is no row."""
    used = _sources(table, rows, lines)
    if len(used) < len(rows):  # the tests may run across the page, with a line for each of our columns
        columns = [[number for row in rows for number in _numbers([one], row)] for one in table.columns]
        columns = [column for column in columns if len(set(column)) > 1]
        across = [(line, column) for line in lines for column in columns if set(column) <= set(line.numbers)]
        if across:
            return [line for line, column in across if len(line.numbers) > len(column)]
    tabled = {at: set(_numbers(table.columns, rows[n])) for at, n in used.items() if lines[at].cells}
    found = _like_in_table(lines, tabled) | _like_in_text(lines, used.keys() - tabled.keys())
    top = min(used, default=0)
    return [
        lines[at] for at in sorted(found - used.keys()) if at > top or not others >= set(lines[at].numbers)
    ]


def _sources(table: Field, rows: list[dict[str, str]], lines: list[Line]) -> dict[int, int]:
    """The line that each row was taken from, with the row's index. A line serves one row only."""
    holding: dict[Decimal, set[int]] = {}
    for at, line in enumerate(lines):
        for number in line.numbers:
            holding.setdefault(number, set()).add(at)
    words = [_words(line.text) for line in lines]
    used: dict[int, int] = {}
    for n, row in enumerate(rows):
        numbers = {number for number in _numbers(table.columns, row) if number in holding}
        own = _words(" ".join(row.values()))
        rarest = sorted((holding[number] for number in numbers), key=len)
        rarest[1:] = [places for places in rarest[1:] if len(places) <= COMMON]
        ranked = [
            (sum(at in holding[number] for number in numbers), len(own & words[at]), -at)
            for at in set().union(*rarest) - used.keys()
        ]
        if ranked and max(ranked)[0] * 2 >= len(numbers):
            used[-max(ranked)[2]] = n
    return used


def _like_in_table(lines: list[Line], used: Mapping[int, set[Decimal]]) -> set[int]:
    """Rows with a number in a column that gave a reading. Straight under such a row, a word such as ND counts."""
    letters = {
        letter
        for at, numbers in used.items()
        for letter, cell in lines[at].cells.items()
        if numbers.intersection(figures(cell))
    }
    fewest = min((len(lines[at].cells) for at in used), default=0)
    found, top = set(used), min(used, default=0)
    for at, line in enumerate(lines):
        readings = [line.cells[letter] for letter in letters & line.cells.keys()]
        follows = at > top and at - 1 in found and line.cells.keys() == lines[at - 1].cells.keys()
        if follows or (len(line.cells) * 2 >= fewest and any(map(_READING.match, readings))):
            found.add(at)
    return found


def _like_in_text(lines: list[Line], used: Collection[int]) -> set[int]:
    """Lines with about as many numbers as those that were used, among them or in a run with them."""
    if not used:
        return set()
    fewest = min(len(lines[at].numbers) for at in used)
    alike = {at for at, line in enumerate(lines) if len(line.numbers) >= max(fewest - 1, min(fewest, 2))}
    first, last = min(used), max(used)
    while first - 1 in alike:
        first -= 1
    while last + 1 in alike:
        last += 1
    return {at for at in alike if first <= at <= last}
