"""Finds the queries from whose results Claude typed checked values, and tries the rows that those left out."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from bot.messages import listed
from bot.source_checks.queried_rows import Losses, counts
from bot.source_checks.slots import Slot, slots_of, words_of
from bot.source_checks.value_sources import numbers_in
from storage.file_paths import shown
from storage.query_runs import QueryRun
from tree.compiler import Compiled
from tree.deliverables.cells import PLAIN_NUMBER
from tree.deliverables.evaluation import LEFT_OUT, Evaluation, evaluate
from tree.deliverables.spec import MAX_ROWS, Field, Spec
from tree.deliverables.spec_types import typed_for
from tree.deliverables.values import Row, number_of, take
from tree.errors import Refused
from tree.keys import fold

if TYPE_CHECKING:
    from storage.documents.spreadsheets.runner import Spreadsheets, Trace, TracedRow

Value = Decimal | str


def typed_readings(
    spec: Spec,
    found: Evaluation,
    rules: Compiled,
    results: Sequence[tuple[QueryRun, str]],
    sheets_of: Callable[[QueryRun], "Spreadsheets"],
    said: Sequence[str],
    filled: Collection[str] = (),
) -> list[str]:
    """Lines for the card. `results` has each query with the rows that Claude saw, earliest first.

    `filled` has the keys of the tables that were given by a query's id.
    """
    if not (results and found.results):
        return []
    slots = [one for one in slots_of(spec, found) if any(one.cells) and one.table not in filled]
    named = "\n".join([*said, *(one.cells[0] for one in slots if not one.table)])
    told: set[Value] = {one.number for one in numbers_in(said) if isinstance(one.number, Decimal)}
    told.update(words_of("\n".join(said)))
    seen = [(run, _columns(text)) for run, text in reversed(results)]
    lines = []
    for field in typed_for(spec, found.fields).spec.fields:
        own = [one for one in slots if (one.table or one.field.key) == field.key]
        for run, names in _origins(own, seen, told):
            checked = [one.field for one in own if one.is_checked and one.field.key in names]
            files = listed(list(dict.fromkeys(shown(one.path)[:200] for one in run.tables)))
            try:
                trace = sheets_of(run).trace(run.sql, [names[one.key] for one in checked], named)
            except Refused:
                lines.append(f"{LEFT_OUT}any row of {files} that the query dropped.")
                continue
            trace = _by_key(trace, names)
            if field.columns:
                lines += Losses(spec, found, rules, field, checked, _with_typed(trace, own)).warnings()
            else:
                lines += _FieldLosses(spec, found, rules, field, checked, trace).warnings()
            used = " and ".join(counts(trace))
            lines.append(f"{field.label} matches Claude's query on {files}, which used {used}.")
    return list(dict.fromkeys(lines))


def _columns(text: str) -> dict[str, set[str]]:
    """The cells of a result, by column."""
    names, *rows = (json.loads(line, parse_float=str, parse_int=str) for line in text.split("\n"))
    words = {True: "yes", False: "no", None: ""}
    return {
        name: {fold(str(words.get(row[at], row[at]))) for row in rows} - {""} for at, name in enumerate(names)
    }


def _values(slot: Slot) -> set[Value]:
    if slot.field.type == "number":
        return set(slot.numbers)
    return {fold(cell) for cell in slot.cells if cell}


def _among(slot: Slot, cells: Collection[str]) -> set[Value]:
    """The slot's values that are among the cells, as they stand or rounded."""
    if slot.field.type != "number":
        return _values(slot).intersection(cells)
    numbers = [Decimal(cell) for cell in cells if PLAIN_NUMBER.fullmatch(cell)]
    return {
        one
        for one in set(slot.numbers)
        for half in [Decimal("0.5").scaleb(min(0, int(one.as_tuple().exponent)))]
        if any(abs(one - other) <= half for other in numbers)
    }


def _column_of(slot: Slot, columns: dict[str, set[str]], told: set[Value]) -> tuple[str, set[Value]] | None:
    """The column that gave the slot's values, and those values.

    Unless it is named like the slot, a few values in common, or those that people gave, are taken for chance.
    """
    candidates = []
    for name, cells in columns.items():
        shared, is_alike = _among(slot, cells), not slot.words.isdisjoint(words_of(name))
        is_most = 2 * len(shared) >= min(len(cells), len(_values(slot)))
        if shared and (is_alike or (is_most and shared - told)):
            candidates.append(((len(shared), is_alike), name, shared))
    return max(candidates, key=lambda one: one[0])[1:] if candidates else None


def _origins(
    slots: Sequence[Slot], seen: Iterable[tuple[QueryRun, dict[str, set[str]]]], told: set[Value]
) -> Iterator[tuple[QueryRun, dict[str, str]]]:
    """The queries that gave the checked values, each with its columns' names by key.

    The one that gave most comes first, and of equals the latest. One that adds nothing was only a look at the file.
    """
    checked = {one.field.key for one in slots if one.is_checked}
    matches = []
    for run, columns in seen if checked else ():
        found = {one.field.key: match for one in slots if (match := _column_of(one, columns, told))}
        gave = {(key, value) for key in checked & found.keys() for value in found[key][1]}
        matches.append((run, {key: name for key, (name, _) in found.items()}, gave))
    known: set[tuple[str, Value]] = set()
    for run, names, gave in sorted(matches, key=lambda one: -len(one[2])):
        if gave - known:
            known |= gave
            yield run, names


def _by_key(trace: "Trace", names: dict[str, str]) -> "Trace":
    """The trace as it would be had the query named its columns by the fields' keys."""

    def renamed(row: "TracedRow") -> "TracedRow":
        return row._replace(
            values={fold(key): row.values.get(name.lower(), "") for key, name in names.items()}
        )

    return trace._replace(
        given=list(map(renamed, trace.given)),
        possible=list(map(renamed, trace.possible)),
        origins={key: trace.origins[name] for key, name in names.items() if name in trace.origins},
        totals={key for key, name in names.items() if name in trace.totals},
        trimmed={key for key, name in names.items() if name in trace.trimmed},
    )


def _with_typed(trace: "Trace", slots: Sequence[Slot]) -> "Trace":
    """Counts a row as given if the table has it all the same, as from a second query."""
    slots = [one for one in slots if any(fold(one.field.key) in row.values for row in trace.given[:1])]
    typed = set(zip(*(map(_alike, one.cells) for one in slots), strict=True))
    used = {cells[:2] for row in trace.given for cells in row.sources}
    also = [
        row
        for row in trace.possible
        if used.isdisjoint(cells[:2] for cells in row.sources)
        if tuple(_alike(row.values[fold(one.field.key)]) for one in slots) in typed
    ]
    return trace._replace(given=[*trace.given, *also])


def _alike(cell: str) -> Value:
    return Decimal(cell) if PLAIN_NUMBER.fullmatch(cell) else fold(cell)


class _FieldLosses(Losses):
    """For a single field. Each row that was left out is tried in its place, or all are added to a total."""

    def warnings(self) -> list[str]:
        field, used = self.table, {cells[:2] for row in self.trace.given for cells in row.sources}
        is_total = field.key in self.trace.totals
        if is_total and not self.trace.origins[field.key]:  # a count of rows, whose filter is its meaning
            return []
        lost: list[tuple[TracedRow, Row]] = []
        for row in self.trace.possible:
            values = self.shown(row)
            intake = take(self.checked, values)
            if unread := self.unread(row, values):
                self.name(
                    row,
                    unread[1],
                    f"The query left it out, and as {field.label} it cannot be read as a number.",
                )
            elif values and not used.issuperset(cells[:2] for cells in row.sources):
                if intake.faults or intake.questions:
                    self.name(row, values[field.key], "The query left it out, and code cannot check it.")
                else:
                    lost.append((row, values))
        if is_total and lost and field.type == "number":
            parts = [str(self.found.fields[field.key]), *(values[field.key] for _, values in lost)]
            tries = {f"{sum(map(number_of, parts)):f}": lost[0]}
        else:
            tries = {values[field.key]: (row, values) for row, values in reversed(lost)}
        for value, (row, values) in list(tries.items())[:MAX_ROWS]:
            for check in self.newly_failed(field, value):
                self.name(row, values[field.key], f"The query left it out, and with it “{check}” would fail.")
        return self.lines(has_untried=len(tries) > MAX_ROWS)

    def newly_failed(self, field: Field, value: str) -> list[str]:
        results = evaluate(self.spec, {**self.found.fields, field.key: value}, self.rules).results
        if not results:
            self.named["untried"] = f"{LEFT_OUT}rows of the source that code could not try."
        before = {one.check for one in self.found.results if one.outcome == "fail"}
        return [one.check for one in results if one.outcome == "fail" and one.check not in before]
