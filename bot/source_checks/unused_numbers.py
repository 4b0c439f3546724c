"""Tries what people wrote and the document lacks in the task type's own checks, and says what would change."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import groupby, islice, product
from typing import Any

from bot.messages import listed
from bot.source_checks.copied_values import QUOTES_SHOWN, first_named
from bot.source_checks.dropped_rows import worded_columns, words_beside, words_in_cells
from bot.source_checks.flagged_values import Report
from bot.source_checks.leftover_numbers import Accounts, Reading
from bot.source_checks.named_columns import named_rows
from bot.source_checks.reading_sizes import ALIKE, distance
from bot.source_checks.slots import PLAIN_WORDS, Slot, slots_of
from bot.source_checks.value_sources import conversions, dates_written, without_summaries
from bot.source_checks.written_numbers import Labels, Written, either, lines_in, row_item, written_in
from tree.compiler import Compiled
from tree.deliverables.cells import dates_in
from tree.deliverables.evaluation import LEFT_OUT, UNSOURCED, Evaluation, evaluate
from tree.deliverables.spec import MAX_ROWS, Spec
from tree.deliverables.spec_types import typed_for
from tree.deliverables.unused_numbers import MISPLACED, NO_EFFECT, PARTLY_TRIED, REPLACED, lacking_at
from tree.deliverables.values import number_of
from tree.units import usual_spelling

MAX_ROWS_TRIED = 20_000  # summed over all trials
LOOKING = 10  # the rows that a number costs even if it was tried before
EVERY_ROW = 12  # in a longer table, a number with no label is tried in the extreme and the failing rows
ORDERS_TRIED = 27  # ways to put an item's numbers into columns
QUOTE_CHARACTERS = 120
NUMBERS_SHOWN = 8
JUST = Decimal("0.000001")  # >10 fails a limit of 10
NOTHING_USED = "Names a row, and code cannot tell whether Claude acted on it: "

_SPACED = re.compile(r"(?<![\w.,])([1-9][0-9]{0,2})[ \xa0\u2009\u202f]([0-9]{3})(?![.,]?[0-9])")
_FILE_NAME = re.compile(
    r"^\(attached: .*\)$|(?<![\w.-])[\w.-]+\.(?i:csv|xlsx?|pdf|docx?|txt|jpe?g|png)\b", re.MULTILINE
)
_WHOLE_NUMBER = re.compile(r"(?<![^\W_])([^\W\d_]*)(?<![0-9][.,])([0-9]+)(?![.,]?[0-9])")


class _TooMany(Exception):
    pass


class Trials:
    """Evaluates the document with other values, within one budget."""

    def __init__(self, spec: Spec, found: Evaluation, rules: Compiled) -> None:
        self.spec, self.found, self.rules = spec, found, rules
        self.failing = {(one.check, one.row) for one in found.results if one.outcome == "fail"}
        self.cost = 10 + sum(len(value) for value in found.fields.values() if isinstance(value, list))
        self.spent = 0
        self.done: dict[object, tuple[str, str]] = {}

    def rows(self, slot: Slot) -> list[int]:
        if len(slot.cells) <= EVERY_ROW:
            return list(range(len(slot.cells)))
        size = dates_in if slot.field.type == "date" else number_of
        order = sorted((size(cell), at) for at, cell in enumerate(slot.cells) if cell)
        failing = sorted(row - 1 for _, row in self.failing if 0 < row <= len(slot.cells))
        return list(dict.fromkeys([*(at for _, at in order[:1] + order[-1:]), *failing[:1]])) or [0]

    def spend(self, rows: int) -> None:
        self.spent += rows
        if self.spent > MAX_ROWS_TRIED:
            raise _TooMany

    def outcome(self, table: str, row: int | None, cells: Mapping[str, str]) -> tuple[str, str]:
        """The verdict, and what to say if a check newly fails. With no `row`, a copy of the best is added."""
        if (key := (table, row, *cells.items())) in self.done:
            return self.done[key]
        self.spend(self.cost)
        values: dict[str, Any] = dict(self.found.fields)
        known = set(self.failing)
        if table:
            rows = values[table] = list(values[table])
            if row is None:
                row = min(range(len(rows)), key=lambda at: any(at + 1 == number for _, number in known))
                if len(rows) < MAX_ROWS:
                    rows.append(rows[row])
                    known |= {(check, len(rows)) for check, number in known if number == row + 1}
                    row = len(rows) - 1
            rows[row] = rows[row] | dict(cells)
        after = evaluate(self.spec, values if table else values | dict(cells), self.rules)
        new = [
            one.check for one in after.results if one.outcome == "fail" and (one.check, one.row) not in known
        ]
        fails = f"would fail “{new[0]}”, and the verdict would be {after.verdict.upper()}." if new else ""
        return self.done.setdefault(key, (after.verdict, fails))


def unused_numbers(
    spec: Spec,
    found: Evaluation,
    rules: Compiled,
    said: Sequence[str],
    reported: Sequence[Report] = (),
    files: Sequence[str] = (),
) -> list[str]:
    """Lines for the card. Those that begin with one of `HOLDING` hold Accept. It is slow work."""
    if not found.results:
        return []
    slots, trials = list(slots_of(spec, found)), Trials(spec, found, rules)
    tables = [one for one in typed_for(spec, found.fields).spec.fields if one.columns]
    texts = _unconverted([without_summaries(text, tables, found.fields) for text in (*files, *said)], slots)
    texts = _with_thousands_joined(_without_ids_in_file_names(texts, slots), slots)
    labels = Labels(slots, texts)
    accounts = Accounts(spec, found, slots, list(written_in(texts, slots, labels)), len(files))
    left = _unreported(accounts.left, reported, len(files))
    limits = [f"{UNSOURCED}{slot.field.label} = {cell}." for slot, cell in accounts.copied_limits()]
    held: dict[str, str] = {}
    quiet: dict[str, None] = {}
    partly: dict[str, None] = {}
    shown: set[int] = set()
    try:
        for _, numbers in groupby(left, key=lambda one: one.item):
            item = [(one, list(accounts.readings(one))) for one in numbers]
            trials.spend(LOOKING * sum(bool(readings) for _, readings in item))
            lines = (_warning(one, readings, accounts, trials) for one, readings in item)
            warned = dict(filter(None, lines)) or _together(item, trials)
            worded, is_whole = ({}, True) if warned else _with_words(item, slots, labels, trials)
            if warned := warned or worded:
                shown.add(item[0][0].text)
                held |= {key: line for key, line in warned.items() if key not in held}
            else:
                figures = (one.figure for one, readings in item if _is_worth_naming(one, readings))
                (quiet if is_whole else partly).update(dict.fromkeys(figures))
        held |= {} if reported else _rows_of_words(texts, slots, labels, trials)
        held |= _unused_dates([*said, *files], slots, trials, _reported_dates(reported, said))
    except _TooMany:
        return [*limits, *first_named(held), f"{LEFT_OUT}more values than code could try."]
    used = {one.text for uses in accounts.used.values() for one in uses}
    later = range(max(len(files), min(used, default=len(texts)) + 1), len(texts))
    unread = [at for at in later if at not in used | shown and labels.within(labels.marked(texts[at]))]
    quotes = [_quoted(" / ".join(said[at - len(files)].splitlines())) for at in reversed(unread)]
    return [
        *limits,
        *first_named(dict(sorted(held.items(), key=lambda one: not one[1].startswith(LEFT_OUT)))),
        *([f"{NO_EFFECT}{listed(list(quiet), NUMBERS_SHOWN)}."] if quiet else []),
        *([f"{PARTLY_TRIED}{listed(list(partly), NUMBERS_SHOWN)}."] if partly else []),
        *([f"{NOTHING_USED}{listed(quotes, QUOTES_SHOWN)}."] if quotes else []),
    ]


def _unreported(left: list[Written], reported: Sequence[Report], files: int) -> list[Written]:
    """Each value of another report accounts for one number that was written before it."""
    taken = set()
    for report in reported:
        spare = report.values.copy()
        for one in sorted(left, key=lambda one: one.text < files):
            ways = [number for number in one.ways if spare[number] > 0]
            if ways and one.text < files + report.messages:
                spare[ways[0]] -= 1
                taken.add(one)
    return [one for one in left if one not in taken]


def _reported_dates(reported: Sequence[Report], said: Sequence[str]) -> set[Decimal | date]:
    """Those of other reports, unless they were written again since."""
    found: set[Decimal | date] = set()
    for report in reported:
        since = {one.number for text in said[report.messages :] for one in dates_written(text)}
        found |= {one for one in report.values if isinstance(one, date)} - since
    return found


def _is_worth_naming(one: Written, readings: Sequence[Reading]) -> bool:
    """Neither a limit nor a value that somebody quotes is."""
    is_quoted = any(its.is_limit or its.is_repeat for its in readings)
    return bool(readings) and (bool(one.rows) or not is_quoted)


def _warning(
    one: Written, readings: list[Reading], accounts: Accounts, trials: Trials
) -> tuple[str, str] | None:
    """The first that this number earns by itself, with a key that is the same for a repeat."""
    unlikely = None
    for it in readings:
        slot, cells = it.slot, {it.slot.field.key: _value(one, it)}
        where = f"{it.number:f}, in {_quoted(one.line, one.figure)}."
        lead = f"{where} As {slot.field.label}, it"
        for row in it.rows or ([None] if it.is_new_row else [*trials.rows(slot), None]):
            verdict, fails = ("", "") if it.in_other_unit else trials.outcome(slot.table, row, cells)
            changes = verdict != trials.found.verdict and verdict in ("pass", "fail")
            is_replaced = row is not None and not one.beyond and accounts.is_replaced(one, slot, row)
            label = accounts.label(slot, row) if it.rows else ""
            key, place = f"{it.number:f} {label}", f" {lacking_at(label, slot.field.key)}"
            if it.in_other_unit or (it.is_plain and verdict in ("", "stopped")):
                return key, f"{LEFT_OUT}{lead} is in another unit or out of range, so code could not try it."
            if fails and is_replaced and it.rows:
                now = f"The document has {slot.cells[row or 0]}, written later."
                return key, f"{REPLACED}{lead} {fails} {now}"
            if fails and (changes or not it.is_repeat):
                return key, f"{LEFT_OUT}{lead} {fails}{place if label else ''}"
            if is_replaced or it.is_limit or it.is_repeat:
                continue
            if changes:
                return key, f"{LEFT_OUT}{lead} would make the verdict {verdict.upper()}.{place}"
            if label and it.is_plain and not (one.beyond or accounts.has(slot, label, it.number)):
                if not it.is_far:
                    return key, f"{MISPLACED}{where}{place}"
                unlikely = key, f"{MISPLACED}{where}{place}"  # a field of its own size may say more
    return unlikely


def _together(item: Sequence[tuple[Written, list[Reading]]], trials: Trials) -> dict[str, str]:
    """Tries an item's numbers as one row, since a check may compare them with each other."""
    numbers = [(one, its) for one, readings in item if (its := [it for it in readings if it.slot.table])]
    for way in islice(product(*(its for _, its in numbers)), ORDERS_TRIED if numbers[1:] else 0):
        cells = {it.slot.field.key: _value(one, it) for (one, _), it in zip(numbers, way, strict=True)}
        one, first, name = numbers[0][0], way[0], f"{way[0].number:f}"
        is_a_row = len(cells) > 1 and all(it.slot.table == first.slot.table for it in way)
        if is_a_row and (fails := trials.outcome(first.slot.table, next(iter(first.rows), None), cells)[1]):
            return {name: f"{LEFT_OUT}{name}, in {_quoted(one.line, one.figure)}. As a row, that {fails}"}
    return {}


def _with_words(
    item: Sequence[tuple[Written, list[Reading]]], slots: list[Slot], labels: Labels, trials: Trials
) -> tuple[dict[str, str], bool]:
    """Tries an item that is no row of the document with its words too, and says whether it had them all."""
    loose = [(one, it) for one, its in item for it in its[:1] if it.slot.table and not it.rows]
    if not loose:
        return {}, True
    one, first = loose[0]
    table, name = first.slot.table, f"{first.number:f}"
    columns = worded_columns(slots, table)
    words = words_in_cells(one.row, columns) if one.row else words_beside(one, columns, slots, labels)
    numbers = {it.slot.field.key: _value(each, it) for each, it in loose if it.slot.table == table}
    checked = [slot for slot in slots if slot.table == table and slot.is_checked]
    needed = {slot.field.key for slot in (checked if first.is_new_row else columns)}
    rows: Any = trials.found.fields[table]
    is_known = not one.row and any(  # they are the words of the row that was last named
        words.items() <= row.items() and not set(filter(None, one.last_rows)).isdisjoint(row.values())
        for row in rows
    )
    verdict, fails = trials.outcome(table, None, numbers | words) if words and not is_known else ("", "")
    if verdict == "stopped" and one.row:
        fails = "has a value that code could not try."
    if fails:
        return {
            one.line: f"{LEFT_OUT}{name}, in {_quoted(one.line, one.figure)}. As a row, that {fails}"
        }, True
    return {}, needed <= {*numbers, *words} and verdict != "stopped"


def _rows_of_words(texts: list[str], slots: list[Slot], labels: Labels, trials: Trials) -> dict[str, str]:
    """Warnings about rows under named headings that have no reading, and a label that the document lacks."""
    held = {}
    for label in labels.columns:
        columns = worded_columns(slots, label.table)
        for line, row in (one for text in texts if columns for one in named_rows(text, slots).items()):
            readings = (cell.text for cell in row if cell.slot and cell.slot.field.type == "number")
            is_named = any(cell.slot is label and cell.text for cell in row)
            if not is_named or any(row_item(row, labels)[0]) or re.search("[0-9]", "".join(readings)):
                continue
            if (words := words_in_cells(row, columns)) and (
                fails := trials.outcome(label.table, None, words)[1]
            ):
                held[line] = f"{LEFT_OUT}{_quoted(line)}. As a row, that {fails}"
    return held


def _value(one: Written, reading: Reading) -> str:
    number = reading.number + one.beyond * JUST if one.beyond else reading.number
    return f"{number:f} {reading.slot.field.written_in}".strip()


def _unused_dates(
    texts: list[str], slots: list[Slot], trials: Trials, reported: Collection[Decimal | date]
) -> dict[str, str]:
    """Warnings about the written dates that the document lacks. One with no year is near the checked ones."""
    dated = [slot for slot in slots if slot.field.type == "date" and slot.is_checked]
    checked = [day for slot in dated for cell in slot.cells for day in dates_in(cell)]
    has = {one.number for slot in slots if dated for cell in slot.cells for one in dates_written(cell)}
    held: dict[str, str] = {}
    for line in (line for text in texts if dated for line, _ in lines_in(text)):
        seen = sorted(dates_written(line, min(checked, default=None)))
        taken = {one.written for one in seen if one.number in has}  # 3/4/27, whichever way it was read
        for one, slot in product(seen, dated):
            if one.written in taken or one.number in reported or not re.search("[0-9]", one.written):
                continue
            for row in trials.rows(slot):
                if fails := trials.outcome(slot.table, row, {slot.field.key: str(one.number)})[1]:
                    where = f"{one.number}, in {_quoted(line, one.written)}"
                    held.setdefault(str(one.number), f"{LEFT_OUT}{where}. As {slot.field.label}, it {fails}")
    return held


def _unconverted(texts: list[str], slots: Sequence[Slot]) -> list[str]:
    """Takes out what Claude converted rightly."""
    numeric = (slot for slot in slots if slot.field.type == "number")
    held = {(number, usual_spelling(slot.field.unit)) for slot in numeric for number in slot.numbers}
    right = {one.written for text in texts for one in conversions(text) if (one.number, *one.units) in held}
    return [re.sub(rf"(?<![0-9.])(?:{either(right)})", "…", text) for text in texts]


def _without_ids_in_file_names(texts: list[str], slots: Sequence[Slot]) -> list[str]:
    """Takes out the 2 of aw2.csv, and the 59 of "aw 59.csv" if the document is about lot 59. Rows' labels stay."""
    names = {word for slot in slots if slot.field.type == "number" for word in slot.words}
    short = (
        slot.cells[0]
        for slot in slots
        if slot.field.type == "text" and not slot.table and len(slot.cells[0].split()) <= PLAIN_WORDS
    )
    ids = set(re.findall("[0-9]+", " ".join(short)))

    def unless_id(found: re.Match[str]) -> str:
        is_id = found[1].lower() in names if found[1] else found[2] in ids
        return f"{found[1]}…" if is_id else found[0]

    return [_FILE_NAME.sub(lambda name: _WHOLE_NUMBER.sub(unless_id, name[0]), text) for text in texts]


def _with_thousands_joined(texts: list[str], slots: Sequence[Slot]) -> list[str]:
    """Reads 3 950 as one number, if some field's values are like 3950 and none are like 950."""
    columns = [slot.numbers for slot in slots if slot.field.type == "number"]
    spans = [(min(numbers), max(numbers)) for numbers in columns if any(numbers)]

    def fits(figure: str) -> bool:
        return any(distance(Decimal(figure), *span, False) <= ALIKE for span in spans)

    def joined(found: re.Match[str]) -> str:
        is_one = fits(found[1] + found[2]) and (found[2] == "000" or not fits(found[2]))
        return found[1] + found[2] if is_one else found[0]

    return [_SPACED.sub(joined, text) for text in texts]


def _quoted(line: str, figure: str = "") -> str:
    found = re.search(rf"(?<![0-9A-Z.]){re.escape(figure)}(?!\.?[0-9])", line) if figure else None
    at = found.start() if found else max(0, line.find(figure))
    start = max(0, min(at - QUOTE_CHARACTERS // 2, len(line) - QUOTE_CHARACTERS))
    end = start + QUOTE_CHARACTERS
    return f"“{'…' if start else ''}{line[start:end]}{'…' if line[end:] else ''}”"
