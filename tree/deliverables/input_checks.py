"""Finds inputs that are readable but probably a slip. A person removes each one, or confirms it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from itertools import combinations, product
from typing import Any

from tree.deliverables.cells import NOT_APPLICABLE, YES_NO, could_be_date, dates_in, quantity
from tree.deliverables.spec import Field
from tree.deliverables.spec_types import Typed
from tree.deliverables.summary_rows import summary_rows
from tree.deliverables.values import Row, number_of
from tree.errors import Refused
from tree.keys import fold
from tree.units import measure_of, same_unit, usual_spelling

FAR_DAYS = 548  # eighteen months

_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_UNIT_IN_NAME = re.compile(r"[(\[](?:in )?([^()\[\]]{2,12})[)\]]")
_LATER_NUMBER = re.compile(r"[\s,;:=][<>+-]?\.?[0-9]")
_OUTCOMES = (("pass", "fail"), ("passed", "failed"), ("yes", "no"))
_FINE = ("ok", "okay", "good", "fine", "pass", "passed", "satisfactory")
_CLOCK = re.compile(r"(?:[01]?[0-9]|2[0-3])\.[0-5][0-9]")
_BARE_CLOCK = re.compile(r"(?:1?[0-9]|2[0-3])[0-5][0-9]")
_TIME_OF_DAY = re.compile(
    r"(?<![a-z])(?:start|begin|began|end|finish|stop|arriv|depart|time_(?:in|out|on|off))"
)
_NOTHING = re.compile(
    r"\W*$|(?:none|nil|null|nothing|no|not|n/a|tb[acd]|unknown|pending)(?![\w-])(?!\.? ?[0-9])"
)
_STILL_TO_COME = re.compile(r"due|expir|deadline|until|target|planned")
_DAY_AND_MONTH = re.compile(
    r"(?:[1-9]|[12][0-9]|3[01])\.(?:0[1-9]|1[0-2])|(?:[1-9]|1[0-2])\.(?:[12][0-9]|3[01])"
)


def doubts(
    fields: Sequence[Field],
    values: Mapping[str, Any],
    today: date,
    limits: Collection[Decimal] = (),
    where: str = "",
) -> Iterator[str]:
    """Yields a sentence for each likely slip.

    Each names its cell and quotes its value, so that confirming one confirms nothing else.
    """
    for one in (one for one in fields if one.supplied and one.key in values):
        value = values[one.key]
        if one.type == "date" and abs(days := (date.fromisoformat(value) - today).days) > FAR_DAYS:
            yield f"{one.label}{where} is {value}, over 18 months {'from now' if days > 0 else 'ago'}."
        if one.type == "number" and value.startswith("-") and not one.min and _is_duration(one):
            yield f"{one.label}{where} is {value}, a time of less than nothing."
        if one.type == "table":
            yield from _rows(one, value, limits)
            yield from _run_together(one, value)
            yield from _units_in_names(one, value)
            for number, row in enumerate(value, 1):
                yield from doubts(one.columns, row, today, where=f" in row {number}")


def _is_duration(one: Field) -> bool:
    return measure_of(one.unit or one.written_in) == measure_of("min")


def misreadings(types: Typed, values: Mapping[str, Any]) -> Iterator[str]:
    """Values that a check may take in another sense than was meant."""
    yield from _written_apart(types, values)
    yield from _not_numbers(types, values)
    yield from _negative_ages(types, values)
    yield from _nothing_given(types, values)
    for top in (one for one in types.spec.fields if one.supplied and one.key in values):
        rows = values[top.key] if top.columns else [values]
        for one in (one for one in top.columns or (top,) if one.supplied):
            cells = {
                f"{one.label} in row {number}" if top.columns else one.label: row[one.key]
                for number, row in enumerate(rows, 1)
                if one.key in row
            }
            if one.type == "number":
                yield from _thousands(one, cells)
            elif one.type == "text":
                name = f"{top.key}.{one.key}" if top.columns else one.key
                words = types.words.get(name, set()) - {""}
                yield from _near_misses(words, cells, dict(types.picks).get(name))


def _not_numbers(types: Typed, values: Mapping[str, Any]) -> Iterator[str]:
    """Doubts about days and clock times in untyped fields, which are ordered and subtracted as numbers."""
    clocks = "If they are clock times, the check would be wrong: tell a lead."
    for like, names, advice in (
        (_like_a_day, types.ordered, "If they are dates, write them as 2027-03-31."),
        (_CLOCK.fullmatch, types.ordered, clocks),
        (_BARE_CLOCK.fullmatch, frozenset(filter(_TIME_OF_DAY.search, types.ordered)), clocks),
    ):
        columns = [_cells(types, values, name) for name in sorted(names)]
        found = [cell for cells in columns if all(like(text) for _, _, text in cells) for cell in cells]
        if found[1:]:
            listed = ", ".join(f"{where} is {text}" for _, where, text in found[:5])
            yield f"{listed}: these are read as numbers. {advice}"


def _nothing_given(types: Typed, values: Mapping[str, Any]) -> Iterator[str]:
    """Doubts about words such as "none" in a field that `given` tests.

    A "none" may be an answer, or a way to leave the field empty. To `given`, only "n/a" is plainly empty.
    """
    for name in sorted(types.asked_for):
        for _, where, text in _cells(types, values, name):
            said = fold(text)
            if _NOTHING.match(said) and said not in (*NOT_APPLICABLE, *types.words.get(name, ())):
                yield f'{where} is "{text[:40]}", which a check counts as filled in. If there is none, leave it empty.'


def _negative_ages(types: Typed, values: Mapping[str, Any]) -> Iterator[str]:
    """Doubts about two dates in the wrong order.

    A calibration dated after its test is never too old, so a slip in the year would pass.
    """
    for later, earlier in sorted(types.ages):
        if not _STILL_TO_COME.search(earlier):
            for where, end, there, start in _side_by_side(types, values, later, earlier):
                if start > end:
                    yield f"{there} is {start}, which is after {where} ({end})."


def _side_by_side(
    types: Typed, values: Mapping[str, Any], one: str, other: str
) -> Iterator[tuple[str, str, str, str]]:
    """What to call each cell and its value, for the cells of two fields that meet in an expression."""
    for (row, where, text), (beside, there, more) in product(
        _cells(types, values, one), _cells(types, values, other)
    ):
        if row == beside or not (row and beside):
            yield where, text, there, more


def _like_a_day(text: str) -> bool:
    return bool(_DAY_AND_MONTH.fullmatch(text)) or could_be_date(text)


def _cells(types: Typed, values: Mapping[str, Any], name: str) -> list[tuple[int, str, str]]:
    """The cells of a field or a `table.column`: each one's row or 0, what to call it, and its value."""
    key, _, column = name.partition(".")
    top = next(one for one in types.spec.fields if one.key == key)
    if not column:
        return [(0, top.label, values[key])] if key in values else []
    label = next(one.label for one in top.columns if one.key == column)
    rows = enumerate(values.get(key, ()), 1)
    return [(at, f"{label} in row {at}", row[column]) for at, row in rows if column in row]


def _written_apart(types: Typed, values: Mapping[str, Any]) -> Iterator[str]:
    """Doubts about compared texts that differ only in spelling.

    1000 and 1000.0 are one load, but 1.1 and 1.10 are two versions. Nothing says which these are.
    """
    for one, other in sorted(types.pairs):
        for where, text, there, more in _side_by_side(types, values, one, other):
            if fold(text) != fold(more) and _senses(text) & _senses(more):
                yield (
                    f'{where} is "{text[:40]}" and {there} is "{more[:40]}", which a check takes for different. '
                    "If they are the same, write them alike."
                )


def _senses(text: str) -> set[object]:
    found: set[object] = set(dates_in(text))
    for spelling in (text, text.replace(",", "."), re.sub(r"[,. ](?=[0-9]{3}\b)", "", text)):
        with suppress(Refused):
            if read := quantity(spelling):
                found |= {(read[0], usual_spelling(read[1]))}
                found |= {(read[0], "")} if measure_of(read[1]) else set()
    return found


def _thousands(one: Field, cells: Mapping[str, str]) -> Iterator[str]:
    """Doubts whether 1.500 is 1500, unless the field's `max` or another decimal in its column settles it."""
    pointed = {where: text.partition(" ")[0] for where, text in cells.items() if "." in text}
    if all(map(_THOUSANDS.fullmatch, pointed.values())):
        either = [
            f"{where} is {text}"
            for where, text in pointed.items()
            if not one.max or Decimal(text) * 1000 <= Decimal(one.max)
        ]
        if either:
            yield f"{', '.join(either[:5])}: the point is read as a decimal point, and not for thousands."


def _near_misses(words: set[str], cells: Mapping[str, str], others: frozenset[str] | None) -> Iterator[str]:
    """Doubts about text that nearly matches a word in a check.

    `result != "fail"` would pass "Failed", and "NG" too. `others` is given if the text picks a limit.
    """
    outcomes = {word for pair in _OUTCOMES if words.intersection(pair) for word in pair}
    for where, text in cells.items():
        said = fold(text)
        if said in words | outcomes or (said in _FINE and words <= {"fail", "failed"}):
            continue
        near = [word for word in sorted(words) if word in said or word.startswith(said)]
        near += get_close_matches(said, words, 1, 0.75)
        if outcomes and (words <= outcomes or said in YES_NO):
            near += sorted(words & outcomes)
        if near:
            yield f'{where} is "{text[:40]}", which a check does not take for "{near[0]}".'
        elif words and others is not None and said not in others:
            known = " or ".join(f'"{word}"' for word in sorted(words))
            yield f'{where} is "{text[:40]}", so the limit for {known} is not applied to it.'


def _rows(table: Field, rows: list[Row], limits: Collection[Decimal]) -> Iterator[str]:
    columns = [column for column in table.columns if column.supplied]
    summaries = summary_rows(columns, rows, limits)
    seen: dict[tuple[object, ...], int] = {}
    for number, row in enumerate(rows, 1):
        shown = " | ".join(row[column.key][:40] for column in columns[:6] if column.key in row)
        cells = tuple(_comparable(column, row.get(column.key, "")) for column in columns)
        first = seen.setdefault(cells, number)
        if first != number and len(columns) > 1:  # in a single column, equal readings are usual
            yield f"{table.label}: row {number} ({shown}) repeats row {first}."
        elif number - 1 in summaries:
            like = "a total or an average of other rows"
            if any(cell in limits for cell in cells):
                like += ", or the limit"
            yield f"{table.label}: row {number} ({shown}) looks like {like}."


def _units_in_names(table: Field, rows: list[Row]) -> Iterator[str]:
    """Doubts about a row whose name gives another unit than its column's, as "B1 (lbf)" does under kN."""
    columns = [column for column in table.columns if column.supplied]
    name = next((column.key for column in columns if column.type == "text"), "")
    units = [(column, column.unit or column.written_in) for column in columns if column.type == "number"]
    for number, row in enumerate(rows, 1):
        for unit in filter(measure_of, _UNIT_IN_NAME.findall(row.get(name, ""))):
            if any(same_unit(unit, own) for _, own in units):
                continue
            for column, own in units:
                if column.key in row and measure_of(own) == measure_of(unit):
                    yield (
                        f'{table.label}: row {number} is named "{row[name][:40]}", but its {column.label} '
                        f"of {row[column.key]} is read in {own}, not {unit}."
                    )


def _run_together(table: Field, rows: list[Row]) -> Iterator[str]:
    """Doubts about a text cell that may hold the next cell's value too.

    A "Bar 500" beside a blank has probably lost its separator. "Tap 2" has not, if "Tap 1" has a reading.
    """
    for text, blank in combinations((column for column in table.columns if column.supplied), 2):
        if text.type not in ("text", "section") or blank.type not in ("number", "date", "choice"):
            continue
        names = {_series(row.get(text.key, "")) for row in rows if blank.key in row}
        for number, row in enumerate(rows, 1):
            cell = row.get(text.key, "")
            ends = tuple(f" {fold(choice)}" for choice in blank.choices)
            holds = fold(cell).endswith(ends) if ends else _LATER_NUMBER.search(cell)
            if holds and blank.key not in row and _series(cell) not in names:
                yield (
                    f'{table.label}: row {number} has no {blank.label}, but its {text.label} is "{cell[:40]}". '
                    "If that holds both, put | between them."
                )


def _series(name: str) -> str:
    return re.sub(r"[0-9]+", "0", fold(name))


def _comparable(column: Field, cell: str) -> object:
    return number_of(cell) if cell and column.type == "number" else fold(cell)
