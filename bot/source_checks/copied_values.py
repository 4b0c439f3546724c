"""What a reviewer is told of Claude's copying: what it left out that would fail, and what code cannot compare."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from bot.messages import listed
from bot.source_checks.flagged_values import lacks_source
from bot.source_checks.value_sources import (
    dates_written,
    figures,
    numbers_in,
    readings_in,
    supplied_numbers,
    without_summaries,
)
from storage.file_paths import shown
from tree.compiler import Compiled
from tree.deliverables.cells import dates_in
from tree.deliverables.evaluation import LEFT_OUT, UNSOURCED, Evaluation, evaluate
from tree.deliverables.spec import Field, Spec
from tree.deliverables.spec_types import typed_for
from tree.deliverables.values import number_of
from tree.keys import fold
from tree.units import measure_of, same_unit, usual_spelling

QUOTES_SHOWN = 3
QUOTE_CHARACTERS = 120
NEAR = 5  # a number this many times a field's values, or this fraction of them, is still of their size
MAX_ROWS_TRIED = 20_000  # summed over all trials

_BEYOND = {">": Decimal("0.000001"), "<": Decimal("-0.000001")}  # >10 fails a limit of 10
_CELL = re.compile(r"(?:^[0-9]+: | \| )([A-Z]{1,3})(?:[0-9]*:[A-Z]+[0-9]*)?=")


class Slot(NamedTuple):
    """A field or a column that Claude fills."""

    field: Field
    table: str
    cells: list[str]  # blank where nothing was given

    @property
    def words(self) -> set[str]:
        name = fold(f"{self.field.label} {self.field.key}")
        return set(re.findall(r"[^\W\d_]+", name)) - {"of", "at", "in"}


class Written(NamedTuple):
    """A number in a message or a file."""

    number: Decimal
    line: str
    label: str  # the word before it, if that is in the name of a number field
    unit: str
    column: str  # its letter, in a file's table
    bound: str  # < or >, if it has one
    touched: bool  # by a word, as in B-210 or J2


def left_out_numbers(spec: Spec, found: Evaluation, rules: Compiled, texts: Sequence[str]) -> list[str]:
    """Tries each number or date that the document lacks in each checked field of its kind. A warning for each."""
    return [*_left_out_readings(spec, found, rules, texts), *_left_out_dates(spec, found, rules, texts)]


def _left_out_dates(spec: Spec, found: Evaluation, rules: Compiled, texts: Sequence[str]) -> list[str]:
    slots = [one for one in _checked(spec, _slots(spec, found)) if one.field.type == "date"]
    if not (found.results and slots):
        return []
    named: dict[Decimal | date, str] = {}
    cost = 2 * len(slots) * (10 + max(len(slot.cells) for slot in slots))
    for tried, (day, quote) in enumerate(_unused_dates(texts, slots, found).items()):
        if tried * cost > MAX_ROWS_TRIED:
            return [*_first(named), f"{LEFT_OUT}more dates than code could try."]
        failing = (
            f"As {slot.field.label}, it would fail “{check}”."
            for slot in slots
            if (check := _would_fail(spec, found, rules, slot, str(day)))
        )
        if why := " ".join(failing):
            named[day] = f"{LEFT_OUT}{day}, in {quote}. {why}"
    return _first(named)


def _unused_dates(
    texts: Sequence[str], slots: Sequence[Slot], found: Evaluation
) -> dict[Decimal | date, str]:
    """The written dates that the document lacks, each with a quote. One with no year is near the checked ones."""
    held = {one.number for text in _short_texts(found) for one in dates_written(text)}
    checked = [day for slot in slots for cell in slot.cells for day in dates_in(cell)]
    held.update(checked)
    unused: dict[Decimal | date, str] = {}
    for line in (line for text in texts for line, _ in _lines(text)):
        seen = sorted(dates_written(line, min(checked, default=None)))
        taken = {
            one.written for one in seen if one.number in held
        }  # 3/4/27 is used, whichever way it was read
        for one in seen:
            if one.written not in taken and re.search("[0-9]", one.written):
                unused.setdefault(one.number, _quoted(line, line.find(one.written)))
    return unused


def _left_out_readings(spec: Spec, found: Evaluation, rules: Compiled, texts: Sequence[str]) -> list[str]:
    slots = [one for one in _slots(spec, found) if one.field.type == "number"]
    if not (found.results and slots):
        return []
    fields = typed_for(spec, found.fields).spec.fields
    tables = [one for one in fields if one.columns]
    measures = {measure_of(_unit(slot.field)) for slot in slots} - {""}
    labels = {word for slot in slots for word in slot.words}
    written = [
        one
        for text in texts
        for one in _written(without_summaries(text, tables, found.fields), labels, measures)
    ]
    left = {*_unused(written, slots, found), *_in_no_field_of_its_unit(written, fields, found, measures)}
    unused = [one for one in written if one in left]
    trials = [(one, slot) for slot in _checked(spec, slots) for one in _of_its_kind(slot, unused, written)]
    named: dict[Decimal | date, str] = {}
    outcomes: dict[tuple[str, str, Decimal], str] = {}
    cost = 2 * (10 + max(len(slot.cells) for slot in slots))
    for one, slot in trials:
        number = one.number + _BEYOND.get(one.bound, 0)
        key, unit = (slot.table, slot.field.key, number), _unit(slot.field)
        if key not in outcomes:
            if len(outcomes) * cost > MAX_ROWS_TRIED:
                return [*_first(named), f"{LEFT_OUT}more numbers than code could try."]
            outcomes[key] = _would_fail(
                spec, found, rules, slot, f"{number:f} {slot.field.written_in}".strip()
            )
        if outcomes[key] or (one.unit and unit and not same_unit(one.unit, unit)):
            quote = _quoted(one.line, one.line.find(str(one.number)))
            why = f"would fail “{outcomes[key]}”" if outcomes[key] else f"is not in {unit}"
            named.setdefault(
                one.number, f"{LEFT_OUT}{one.number:f}, in {quote}. As {slot.field.label}, it {why}."
            )
    return _first(named)


def _unit(field: Field) -> str:
    return field.unit or field.written_in


def _first(named: Mapping[Decimal | date, str]) -> list[str]:
    more = [f"{LEFT_OUT}{len(named) - QUOTES_SHOWN:,} more."] if len(named) > QUOTES_SHOWN else []
    return [*list(named.values())[:QUOTES_SHOWN], *more]


def _slots(spec: Spec, found: Evaluation) -> Iterator[Slot]:
    for one in (one for one in typed_for(spec, found.fields).spec.fields if one.supplied):
        value = found.fields.get(one.key, "")
        if isinstance(value, list):
            for column in (column for column in one.columns if column.supplied and value):
                yield Slot(column, one.key, [row.get(column.key, "") for row in value])
        elif not one.columns:
            yield Slot(one, "", [value])


def _checked(spec: Spec, slots: Iterable[Slot]) -> list[Slot]:
    """The slots that a check uses, directly or through formulas."""
    names = {name for check in spec.checks for name in re.findall(r"\w+", check.test)}
    for one in reversed([one for top in spec.fields for one in (top, *top.columns)]):
        if one.key in names:
            names.update(re.findall(r"\w+", one.formula))
    return [slot for slot in slots if slot.field.key in names]


def _lines(text: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each line as people see it, with its cells by their letters. A plain line is one cell with no letter."""
    for line in dict.fromkeys(text.split("\n")):
        before, *parts = _CELL.split(line)
        cells = [] if before else list(zip(parts[::2], parts[1::2], strict=True))
        cells = cells or [("", re.sub(r"^[0-9]+: ", "", line).strip())]
        yield " | ".join(cell for _, cell in cells), cells


def _written(text: str, labels: set[str], measures: set[str]) -> Iterator[Written]:
    for line, cells in _lines(text):
        for column, cell in cells:
            for number, label, unit, bound, touched in readings_in(cell, labels, measures):
                yield Written(number, line, label, unit, column, bound, touched)


def _numbers(slot: Slot) -> set[Decimal]:
    return {number_of(cell) for cell in slot.cells if cell}


def _short_texts(found: Evaluation) -> list[str]:
    """The document's values, apart from prose."""
    return [
        text
        for value in found.values.values()
        for text in ([value] if isinstance(value, str) else (cell for row in value for cell in row.values()))
        if len(text.split()) < 5
    ]


def _unused(written: Sequence[Written], slots: Sequence[Slot], found: Evaluation) -> list[Written]:
    """The written numbers that the document lacks.

    A number written after a field's name has to be in that field. Prose holds no number: nothing checks it.
    """
    held = {"": {number for text in _short_texts(found) for number in figures(text)}}
    for slot in slots:
        for word in ("", *slot.words):
            held.setdefault(word, set()).update(_numbers(slot))
    return [one for one in written if held[one.label].isdisjoint(_either_way(one))]


def _in_no_field_of_its_unit(
    written: Sequence[Written], fields: Sequence[Field], found: Evaluation, measures: set[str]
) -> list[Written]:
    """The numbers of a field's measure that no field has in their unit: 76 min does not use up 76 °C."""
    held = {
        (number_of(value), usual_spelling(_unit(one)))
        for values in (found.fields, found.values)
        for one, value in supplied_numbers(fields, values)
        if one.type == "number"
    }
    return [
        one
        for one in written
        if measure_of(one.unit) in measures
        and held.isdisjoint((number, usual_spelling(one.unit)) for number in _either_way(one))
    ]


def _either_way(one: Written) -> tuple[Decimal, ...]:
    """The numbers that it may be, as 4,210 may be two. Whichever was taken, the other was not left out."""
    if re.search(r"[0-9],[0-9]{3}", one.line):
        return one.number, one.number.scaleb(3), one.number.scaleb(-3)
    return (one.number,)


def _of_its_kind(slot: Slot, unused: Sequence[Written], written: Sequence[Written]) -> Iterator[Written]:
    """The unused numbers that could belong in the slot: by label, unit or column, or else by size."""
    own, unit, words = _numbers(slot), _unit(slot.field), slot.words
    copied = [one for one in written if one.number in own]
    measures = {measure_of(one) for one in (unit, *(one.unit for one in copied)) if measure_of(one)}
    columns = {one.column for one in copied} - {""}
    bare = any(not (one.label or one.column) for one in copied)
    lines, touched = {one.line for one in copied}, any(one.touched for one in copied)
    least, most = min(map(abs, own), default=0), max(map(abs, own), default=0)
    for one in unused:
        if measure_of(unit) and measure_of(one.unit) not in ("", measure_of(unit)):
            alike = False
        elif one.label:
            alike = one.label in words
        elif measure_of(one.unit):
            alike = measure_of(one.unit) in measures
        elif one.column in columns:
            alike = True
        elif one.touched and not touched and re.fullmatch("[1-9]", str(one.number)):
            alike = False  # a name such as J2, where no reading is written so
        elif not one.column and (bare or one.line in lines):
            alike = True  # a bad reading can be of any size
        else:
            alike = bool(own) and least <= abs(one.number) * NEAR and abs(one.number) <= most * NEAR
        if alike:
            yield one


def _would_fail(spec: Spec, found: Evaluation, rules: Compiled, slot: Slot, text: str) -> str:
    """The check, if any, that newly fails with the text in place of the lowest or the highest value."""
    failing = {(one.check, one.row) for one in found.results if one.outcome == "fail"}
    size = dates_in if slot.field.type == "date" else number_of
    order = sorted((size(cell), at) for at, cell in enumerate(slot.cells) if cell)
    for at in {order[0][1], order[-1][1]} if order else {0}:
        values: dict[str, Any] = dict(found.fields)
        if slot.table:
            rows = values[slot.table] = list(values[slot.table])
            rows[at] = rows[at] | {slot.field.key: text}
        else:
            values[slot.field.key] = text
        for one in evaluate(spec, values, rules).results:
            if one.outcome == "fail" and (one.check, one.row) not in failing:
                return one.check
    return ""


def copied(
    spec: Spec, found: Evaluation, said: Sequence[str], files: Mapping[str, str], warned: Sequence[str] = ()
) -> list[str]:
    """Says which checked values Claude copied and which have no source, going by `warned`.

    It also sets people's words beside each checked choice.
    """
    slots = [slot for slot in _checked(spec, _slots(spec, found)) if any(slot.cells)]
    if not (found.results and slots):
        return []
    texts = (*files.values(), *said)
    seen = numbers_in(texts) if warned else set()
    given = dict.fromkeys((slot.field, cell) for slot in slots for cell in slot.cells if cell)
    lines = [line for text in texts for line, _ in _lines(text) if line]
    quotes = {slot.field: _words_about(slot, lines) for slot in slots if slot.field.choices}
    lacking = [
        (one, cell)
        for one, cell in given
        if (not quotes[one] if one.choices else lacks_source(one, cell, warned, seen))
    ]
    doubted = {one for one, _ in lacking}
    labels = listed(list(dict.fromkeys(slot.field.label for slot in slots if slot.field not in doubted)))
    unsourced = [f"{UNSOURCED}{one.label} = {cell}." for one, cell in lacking[:QUOTES_SHOWN]]
    if len(lacking) > QUOTES_SHOWN:
        unsourced.append(f"{UNSOURCED}{len(lacking) - QUOTES_SHOWN:,} more.")
    sources = listed(["the thread", *(shown(name)[:200] for name in files)])
    compare = (
        f"Claude copied {labels} from {sources}. Compare them: code cannot tell that each is in its place."
    )
    return [
        *unsourced,
        *([compare] if labels else []),
        *(_beside(slot, quotes[slot.field], said) for slot in slots if slot.field.choices),
    ]


def _words_about(slot: Slot, lines: Sequence[str]) -> list[str]:
    """Quotes of the lines that name the field or one of its choices, the latest first."""
    names = [word[:4] for word in slot.words if len(word) > 2] or sorted(slot.words)
    either = [*map(re.escape, names), *(rf"{re.escape(fold(one))}\b" for one in slot.field.choices)]
    pattern = re.compile(rf"\b(?:{'|'.join(either)})", re.IGNORECASE)
    quotes = [_quoted(line, match.start()) for line in lines if (match := pattern.search(line))]
    return list(dict.fromkeys(reversed(quotes)))


def _beside(slot: Slot, quotes: list[str], said: Sequence[str]) -> str:
    """Sets people's words about it beside Claude's choice or, failing those, the last message."""
    chosen = f"{slot.field.label}: Claude put {listed(list(dict.fromkeys(filter(None, slot.cells))))}."
    if quotes:
        return f"{chosen} People wrote: {listed(quotes, QUOTES_SHOWN)}."
    last = f" The last message reads {_quoted(' / '.join(said[-1].splitlines()))}." if said else ""
    return f"{chosen} Nobody used that word.{last}"


def _quoted(line: str, at: int = 0) -> str:
    start = max(0, min(at - QUOTE_CHARACTERS // 3, len(line) - QUOTE_CHARACTERS))
    end = start + QUOTE_CHARACTERS
    return f"“{'…' if start else ''}{line[start:end]}{'…' if line[end:] else ''}”"
