"""What a reviewer is told of Claude's copying: what it left out that would fail, and what code cannot compare."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import accumulate, chain, groupby, product
from typing import Any, NamedTuple

from bot.messages import counted, listed
from bot.source_checks.corrections import Later, later_numbers, row_pattern
from bot.source_checks.flagged_values import lacks_source
from bot.source_checks.left_out_rows import left_out_rows, rows_of
from bot.source_checks.stated_choices import (
    about_rows,
    other_choice,
    plainly_in_row,
    plainly_said,
    without_readings,
    words_in,
)
from bot.source_checks.value_sources import (
    conversions,
    dates_written,
    figures,
    numbers_in,
    value_of,
    without_summaries,
)
from bot.source_checks.written_readings import ROW, Written, lines_in, written_in
from storage.file_paths import shown
from tree.compiler import Compiled
from tree.deliverables.cells import dates_in
from tree.deliverables.evaluation import LEFT_OUT, UNSOURCED, Evaluation, evaluate
from tree.deliverables.missed_corrections import lacking_at
from tree.deliverables.spec import Field, Spec, checked_keys
from tree.deliverables.spec_types import typed_for
from tree.deliverables.values import number_of
from tree.keys import fold
from tree.units import measure_of, same_unit, usual_spelling

QUOTES_SHOWN = 3
QUOTE_CHARACTERS = 120
MESSAGE_CHARACTERS = 400
MESSAGES_CHARACTERS = 1_300  # of all quoted messages together
PLAIN_WORDS = 4  # a longer text is prose
MAX_ROWS_TRIED = 20_000  # summed over all trials

JUST = Decimal("0.000001")  # >10 fails a limit of 10
COMPARE = "Claude copied the values. Compare them with "
COMPARE_OTHERS = "Claude copied the other values. Compare them with "
NOT_CHECKED = "Not checked by code, though the verdict rests on them: Claude's entries for "

Reported = Collection[Decimal | date]  # the values of the thread's other reports


class Slot(NamedTuple):
    """A field or a column that Claude fills."""

    field: Field
    table: str
    cells: list[str]  # blank where nothing was given

    @property
    def words(self) -> set[str]:
        name = fold(f"{self.field.label} {self.field.key}")
        return set(re.findall(r"[^\W\d_]+", name)) - {"of", "at", "in"}


class Trial(NamedTuple):
    """A written value that the slot lacks, and that may belong there."""

    slot: Slot
    value: str
    named: str
    quote: str
    unit: str = ""


class Placed(NamedTuple):
    """A later message's number, with the fields that its unit and name allow. The likeliest is first."""

    said: Later
    slots: list[Slot]
    labelled: bool

    @property
    def quoted(self) -> tuple[str, str]:
        trial = _trial(self.slots[0], self.said.written)
        return trial.named, trial.quote


def left_out_numbers(
    spec: Spec,
    found: Evaluation,
    rules: Compiled,
    said: Sequence[str],
    reported: Reported = (),
    files: Sequence[str] = (),
) -> list[str]:
    """A warning for each number or date that is written as a checked value is, is left out, and would fail.

    A correction that the document lacks is warned of whether or not it would fail.
    """
    if not found.results:
        return []
    every = list(_slots(spec, found))
    slots = _checked(spec, every)
    later = _later(spec, found, every, said, files)
    standing = _standing([one for one in later if one.said.worded])
    replaced = {one.quoted for one in later if one.said.worded and not one.said.denied}
    replaced -= {one.quoted for one in standing}
    named = dict(_missed_corrections(found, every, standing, reported))
    missed = {key.partition(" ")[0] for key in named}
    outcomes: dict[tuple[Field, str], str] = {}
    cost = 2 * (10 + max((len(slot.cells) for slot in slots), default=0))
    for slot, value, name, quote, unit in chain(
        _unused_readings(spec, found, every, [*said, *files]),
        _unused_later(later, every, slots),
        _unused_dates([*said, *files], slots, found),
    ):
        if value_of(slot.field, name) in reported or name in missed or (name, quote) in replaced:
            continue
        key, own = (slot.field, value), _unit(slot.field)
        if key not in outcomes:
            if len(outcomes) * cost > MAX_ROWS_TRIED:
                return [*first_named(named), f"{LEFT_OUT}more values than code could try."]
            outcomes[key] = _would_fail(spec, found, rules, slot, value)
        if outcomes[key] or (unit and own and not same_unit(unit, own)):
            why = f"would fail “{outcomes[key]}”" if outcomes[key] else f"is not in {own}"
            named.setdefault(name, f"{LEFT_OUT}{name}, in {quote}. As {slot.field.label}, it {why}.")
    return first_named(named)


def _unused_dates(texts: Sequence[str], slots: Sequence[Slot], found: Evaluation) -> Iterator[Trial]:
    """The written dates that the document lacks. One with no year is near the checked ones."""
    if not (slots := [slot for slot in slots if slot.field.type == "date"]):
        return
    checked = [day for slot in slots for cell in slot.cells for day in dates_in(cell)]
    held = {*checked, *(one.number for text in _texts(found) for one in dates_written(text))}
    for line in (line for text in texts for line, _ in lines_in(text)):
        seen = sorted(dates_written(line, min(checked, default=None)))
        taken = {one.written for one in seen if one.number in held}  # 3/4/27, whichever way it was read
        for one, slot in product(seen, slots):
            if one.written not in taken and re.search("[0-9]", one.written):
                yield Trial(slot, str(one.number), str(one.number), _quoted(line, line.find(one.written)))


def _unused_readings(
    spec: Spec, found: Evaluation, every: Sequence[Slot], texts: Sequence[str]
) -> Iterator[Trial]:
    """The numbers that a checked field lacks. Another field's value accounts for one mention, and no more."""
    slots = [slot for slot in every if slot.field.type == "number"]
    tables = [one for one in typed_for(spec, found.fields).spec.fields if one.columns]
    measures = {measure_of(_unit(slot.field)) for slot in slots} - {""}
    bare = (_unconverted(without_summaries(text, tables, found.fields), slots) for text in texts)
    written = [one for text in bare for one in written_in(text, measures)] if slots else []
    spare = Counter(number for number, *_ in {one[:3] for one in written})
    spare.subtract(number_of(cell) for slot in slots for cell in slot.cells if cell)
    taken = {number for slot in slots for number in _numbers(slot)}
    labels = {word for slot in slots for word in slot.words}
    others = set(_texts(found)) - {cell for slot in slots for cell in slot.cells}
    in_names = {number for text in others if len(text.split()) < 5 for number in figures(text)}
    in_prose = {number for text in others for number in figures(text)}
    rows = {fold(cell) for slot in every if slot.table and slot.field.type == "text" for cell in slot.cells}

    def elsewhere(one: Written) -> bool:
        in_a_field = spare[one.number] < 1 or (one.number not in taken and taken & _either_way(one))
        return bool(in_a_field or one.number in (in_prose if one.counts else in_names))

    for slot in _checked(spec, slots):
        own, words, measure = _numbers(slot), slot.words, measure_of(_unit(slot.field))
        leads = {one.lead for one in written if one.number in own}
        units = {one.unit for one in written if one.number in own}
        names = {lead for lead in leads - labels if lead[1:] and lead.islower()}
        worded = names & rows or len(names) > 1  # its rows have names such as North
        for one in written:
            if measure and measure_of(one.unit) not in ("", measure):
                continue
            if own & _either_way(one):
                # "over 90" and "90 hours" are not 90 min, even if that is written too
                alike = bool(
                    one.beyond or (measure and one.unit and not same_unit(one.unit, _unit(slot.field)))
                )
            elif one.lead in labels:
                alike = one.lead in words
            elif elsewhere(one) or (one.counts and not one.lead):
                alike = False
            else:
                of_a_row = (
                    one.lead == ROW or (one.in_row and one.unit and measure) or (worded and one.unit in units)
                )
                about_it = one.unit and measure and (not one.lead or words.intersection(one.before.split()))
                alike = one.lead in leads or bool(about_it or (slot.table and of_a_row))
            if alike:
                yield _trial(slot, one)


def _later(
    spec: Spec, found: Evaluation, every: Sequence[Slot], said: Sequence[str], files: Sequence[str]
) -> list[Placed]:
    """The numbers of later messages, but for those in a unit that no field could have."""
    slots = [slot for slot in every if slot.field.type == "number"]
    measures = {measure_of(_unit(slot.field)) for slot in slots} - {""}
    readings = {number for slot in _checked(spec, slots) for number in _numbers(slot)}
    rows = {
        cell: row_pattern(cell, slot.field.label)
        for slot in (_row_names(every).values() if said else ())
        for cell in slot.cells
        if cell
    }
    placed = []
    for one in later_numbers([_unconverted(text, slots) for text in said], files, readings, rows, measures):
        number, unit = one.written.number, one.written.unit
        words = {one.written.lead, *one.written.before.split()}
        fitting = [slot for slot in slots if not unit or _measures_alike(unit, _unit(slot.field))]
        most = max((len(words & slot.words) for slot in fitting), default=0)
        distances = [
            (min((abs(number - own) for own in _in_rows(slot, every, one.rows)), default=Decimal("inf")), at)
            for at, slot in enumerate(fitting)
            if len(words & slot.words) == most
        ]
        if distances:
            placed.append(Placed(one, [fitting[at] for _, at in sorted(distances)], most > 0))
    return placed


def _row_names(every: Sequence[Slot]) -> dict[str, Slot]:
    """Each table's first column of text."""
    return {slot.table: slot for slot in reversed(every) if slot.table and slot.field.type == "text"}


def _in_rows(slot: Slot, every: Sequence[Slot], rows: Collection[str]) -> set[Decimal]:
    """The slot's numbers in the named rows, or all of them if none is named."""
    if not rows:
        return _numbers(slot)
    names = _row_names(every).get(slot.table)
    pairs = zip(names.cells, slot.cells, strict=True) if names else ()
    return {number_of(cell) for name, cell in pairs if cell and name in rows}


def _standing(worded: Sequence[Placed]) -> list[Placed]:
    """The corrections that nothing replaced. One that names no row may replace the one just before it."""
    standing: list[Placed] = []
    for _, group in groupby(worded, key=lambda one: one.said.message):
        given = list(group)
        new = [one for one in given if not one.said.denied]
        new = [one for at, one in enumerate(new) if not _is_old_reading(one, new[:at], new[at + 1 :])]
        for one in given:
            same = [old for old in standing if old.said.rows == one.said.rows or not one.said.rows]
            if one in new:
                same = [old for old in (same if one.said.rows else same[-1:]) if old.slots[0] is one.slots[0]]
            else:
                same = [old for old in same if old.said.written.number == one.said.written.number]
            standing = [old for old in standing if old not in same]
        standing += new
    return standing


def _is_old_reading(one: Placed, before: Sequence[Placed], after: Sequence[Placed]) -> bool:
    """As the 48 of "C2 was 48, should be 33" is."""
    return one.said.old and any(
        other.said.rows == one.said.rows and any(slot in one.slots for slot in other.slots)
        for other in (*(other for other in before if not other.said.old), *after)
    )


def _missed_corrections(
    found: Evaluation, every: Sequence[Slot], standing: Sequence[Placed], reported: Reported
) -> Iterator[tuple[str, str]]:
    """A warning for each correction that the document lacks, in the row and the field that it names."""
    short = [text for text in set(_texts(found)) if len(text.split()) <= PLAIN_WORDS] if standing else []
    in_names = {(one.lead, one.number) for text in short for one in written_in(text, ())}
    anywhere = {number for text in short for number in figures(text)}
    places = [(one, row) for one in standing for row in one.said.rows or ("",)]
    for one, row in places:
        written, rows = one.said.written, [row] if row else []
        has = {number for slot in one.slots for number in _in_rows(slot, every, rows)}
        if not (one.labelled or written.unit):
            if written.lead and (written.lead, written.number) in in_names:
                continue
            has |= set() if rows else anywhere
        if has.isdisjoint(_either_way(written)) and written.number not in reported:
            name, quote = one.quoted
            key = one.slots[0].field.key if len(one.slots) == 1 else ""
            yield f"{name} {row} {key}", f"{LEFT_OUT}{name}, in {quote}. {lacking_at(row, key)}"


def _unused_later(later: Sequence[Placed], every: Sequence[Slot], checked: Sequence[Slot]) -> Iterator[Trial]:
    """What other later messages give and the document lacks. Beside a row's name, a bare whole number is talk."""
    taken = {number for slot in every if slot.field.type == "number" for number in _numbers(slot)}
    for said, slots, labelled in later:
        one = said.written
        if said.worded or taken & _either_way(one) or (said.old and said.repeats):
            continue
        if said.rows:
            is_reading = labelled or bool(one.unit) or one.number != one.number.to_integral_value()
        else:
            is_reading = said.repeats or not re.search(r"[^\W\d_]", one.line)
        if is_reading:
            yield from (_trial(slot, one) for slot in slots if slot in checked and any(slot.cells))


def _measures_alike(unit: str, other: str) -> bool:
    return same_unit(unit, other) or measure_of(unit) == measure_of(other) != ""


def _trial(slot: Slot, one: Written) -> Trial:
    number = one.number + one.beyond * JUST if one.beyond else one.number
    value = f"{number:f} {slot.field.written_in}".strip()
    return Trial(slot, value, f"{one.number:f}", _quoted(one.line, one.line.find(str(one.number))), one.unit)


def _unconverted(text: str, slots: Sequence[Slot]) -> str:
    """Takes out what Claude converted rightly."""
    held = {(number, usual_spelling(slot.field.unit)) for slot in slots for number in _numbers(slot)}
    for written in {one.written for one in conversions(text) if (one.number, *one.units) in held}:
        text = re.sub(rf"(?<![0-9.]){re.escape(written)}", ";", text)
    return text


def _unit(field: Field) -> str:
    return field.unit or field.written_in


def first_named(named: Mapping[str, str]) -> list[str]:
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
    keys = checked_keys(spec)
    return [slot for slot in slots if slot.field.key in keys]


def _numbers(slot: Slot) -> set[Decimal]:
    return {number_of(cell) for cell in slot.cells if cell}


def _texts(found: Evaluation) -> Iterator[str]:
    for value in found.values.values():
        yield from [value] if isinstance(value, str) else (cell for row in value for cell in row.values())


def _either_way(one: Written) -> set[Decimal]:
    """The numbers that it may be, as 4,210 may be two. Whichever was taken, the other was not left out."""
    if re.search(r"[0-9],[0-9]{3}", one.line):
        return {one.number, one.number.scaleb(3), one.number.scaleb(-3)}
    return {one.number}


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
    spec: Spec,
    found: Evaluation,
    said: Sequence[str],
    files: Mapping[str, str],
    warned: Sequence[str] = (),
    queried: Collection[str] = (),
    reported: Reported = (),
    from_cells: Collection[tuple[str, str, str]] = (),
) -> list[str]:
    """Names the rows left out and the checked values with no source, and quotes the messages to compare with.

    `queried` has the key of each table that code filled from a query, and `from_cells` the table, column and
    folded text of the words that such a query copied unchanged.
    """
    every = list(_slots(spec, found))
    slots = [slot for slot in _checked(spec, every) if any(slot.cells)]
    if not (found.results and slots):
        return []
    texts = (*files.values(), *said)
    seen = numbers_in(texts) if warned else set()
    lines = [line for text in texts for line, _ in lines_in(text) if line]
    lacking = [
        (slot.field, cell)
        for slot in slots
        for cell in dict.fromkeys(filter(None, slot.cells))
        if (slot.table, slot.field.key, fold(cell)) not in from_cells
        if (
            _gainsaid(slot, cell, every, lines)
            if slot.field.choices or (slot.field.type == "text" and len(cell.split()) <= PLAIN_WORDS)
            else lacks_source(slot.field, cell, warned, seen)
        )
    ]
    unsourced = [f"{UNSOURCED}{one.label} = {cell}." for one, cell in lacking[:QUOTES_SHOWN]]
    if len(lacking) > QUOTES_SHOWN:
        unsourced.append(f"{UNSOURCED}{len(lacking) - QUOTES_SHOWN:,} more.")
    origins = []
    if typed := [slot for slot in slots if slot.table not in queried]:
        sources = [*_own_words(typed, said), *(shown(name)[:200] for name in files)] or ["the thread"]
        origins.append(f"{COMPARE_OTHERS if queried else COMPARE}{listed(sources)}.")
    return [
        *first_named(dict(_unused_items(spec, found, every, said, warned, reported))),
        *unsourced,
        *_not_checked([slot for slot in slots if not _is_from(slot, from_cells)]),
        *origins,
    ]


def _is_from(slot: Slot, from_cells: Collection[tuple[str, str, str]]) -> bool:
    return all((slot.table, slot.field.key, fold(cell)) in from_cells for cell in slot.cells if cell)


def _not_checked(slots: Sequence[Slot]) -> list[str]:
    """Names the checked values that are words. Code can notice some slips in them, but can confirm none."""
    labels = dict.fromkeys(slot.field.label for slot in slots if slot.field.type not in ("number", "date"))
    return [f"{NOT_CHECKED}{listed(list(labels))}."] if labels else []


def _own_words(slots: Sequence[Slot], said: Sequence[str]) -> list[str]:
    """Quotes the last message, and the earlier ones that have a number or name a checked field.

    If there is no room for all, it quotes the first and the latest, and counts the others.
    """
    words = {word for slot in slots for word in slot.words}
    bearing = [text for text in said if re.search(r"\d", text) or words.intersection(fold(text).split())]
    texts = [" / ".join(text.splitlines()) for text in dict.fromkeys((*bearing, *said[-1:])) if text]
    quotes = [f"“{text[:MESSAGE_CHARACTERS]}{'…' if text[MESSAGE_CHARACTERS:] else ''}”" for text in texts]
    sizes = accumulate(len(quote) + 2 for quote in (*quotes[:1], *reversed(quotes[1:])))
    if omitted := sum(size > MESSAGES_CHARACTERS for size in sizes):
        more = f"{counted(omitted, 'more message')} in the thread, left out here for lack of room"
        return [quotes[0], *quotes[1 + omitted :], more]
    return quotes


def _unused_items(
    spec: Spec,
    found: Evaluation,
    every: Sequence[Slot],
    said: Sequence[str],
    warned: Sequence[str],
    reported: Reported,
) -> Iterator[tuple[str, str]]:
    """A warning for each item of a list that became no row of a checked table, unless `warned` names it."""
    checked, held = {slot.table for slot in _checked(spec, every)}, set(_texts(found))
    for table in typed_for(spec, found.fields).spec.fields:
        rows = found.fields.get(table.key)
        if table.key not in checked or not isinstance(rows, list):
            continue
        others = [
            f"{slot.field.label} {' '.join(slot.cells)}"
            for slot in every
            if slot.table != table.key and slot.field.type != "section"
        ]
        for numbers, line, at in left_out_rows(rows_of(table, rows), said, others):
            if all(Decimal(number.replace(",", ".")) in reported for number in numbers):
                continue
            if not any(one.startswith(f"{LEFT_OUT}{number},") for number in numbers for one in warned):
                number, quote = min(numbers, key=lambda one: one in held), _quoted(line, at)
                why = f"It is written like the rows of {table.label}, and became none."
                yield f"{number} {quote}", f"{LEFT_OUT}{number}, in {quote}. {why}"


def _gainsaid(slot: Slot, chosen: str, every: Sequence[Slot], lines: Sequence[str]) -> bool:
    """Whether people's words about the field are anything but plainly this value."""
    rest = [one for one in every if one is not slot and one.field.type != "section"]
    texts = (text for one in rest for text in (*one.words, one.field.unit, *one.cells))
    others = {word for text in texts if len(text.split()) <= PLAIN_WORDS for word in words_in(text)}
    if not slot.table:
        return not plainly_said(chosen, slot.field.choices, slot.words, others, lines)
    stems = [word[:4] for word in slot.words] + [fold(one) for one in (chosen, *slot.field.choices)]
    if not re.search(rf"\b(?:{'|'.join(map(re.escape, stems))})", fold("\n".join(lines))):
        return True
    names = next((one.cells for one in rest if one.table == slot.table and one.field.type == "text"), [])
    about, known = about_rows(names, lines), others | slot.words
    label = slot.words - others
    numeric = {word for one in rest if one.field.type == "number" for word in one.words}
    choices = (chosen, *slot.field.choices)
    about = {name: without_readings(text, label, choices, numeric) for name, text in about.items()}
    return not all(
        plainly_in_row(chosen, slot.field.choices, known, about.get(fold(name), ""))
        and not other_choice(chosen, slot.field.choices, label, about.get(fold(name), ""))
        for name, cell in zip(names, slot.cells, strict=False)
        if name and cell == chosen
    )


def _quoted(line: str, at: int = 0) -> str:
    start = max(0, min(at - QUOTE_CHARACTERS // 3, len(line) - QUOTE_CHARACTERS))
    end = start + QUOTE_CHARACTERS
    return f"“{'…' if start else ''}{line[start:end]}{'…' if line[end:] else ''}”"
