"""What a reviewer is told of a table that a query filled: how many source rows it used, and which it lost."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from bot.messages import counted, listed
from bot.source_checks.copied_values import first_named
from bot.source_checks.queried_readings import stripped
from bot.source_checks.unit_doubts import UnitDoubts
from storage.file_paths import shown
from storage.query_runs import QueryRun
from tree.compiler import Compiled
from tree.deliverables.cells import NOT_APPLICABLE, PLAIN_NUMBER
from tree.deliverables.evaluation import LEFT_OUT, Evaluation, evaluate
from tree.deliverables.spec import MAX_ROWS, Field, Spec, checked_keys
from tree.deliverables.spec_types import typed_for
from tree.deliverables.values import Row, take
from tree.errors import Refused
from tree.keys import fold

if TYPE_CHECKING:
    from storage.documents.spreadsheets.runner import Spreadsheets, Trace, TracedRow

MAX_TRIED = 5_000  # rows that differ in what is checked
_READING = re.compile(r"[<≤]?\s*[$€£]?([-+]?[0-9][0-9.,]*)\s*(?:[^\W\d]|[%°/ ])*[23]?")


def queried_rows(
    spec: Spec,
    found: Evaluation,
    rules: Compiled,
    runs: Mapping[str, QueryRun],
    sheets_of: Callable[[QueryRun], "Spreadsheets"],
    said: Sequence[str],
    units: UnitDoubts | None = None,
) -> tuple[list[str], set[tuple[str, str, str]]]:
    """Lines for the card, and the words that were copied unchanged. `runs` has each table's query, by its key."""
    unchanged: set[tuple[str, str, str]] = set()
    fields, lines = typed_for(spec, found.fields).spec.fields, []
    keys = checked_keys(spec) if found.results else ()
    named = "\n".join(
        [
            *said,
            *(str(found.fields.get(one.key, "")) for one in fields if one.type not in ("table", "section")),
        ]
    )
    for table in (one for one in fields if one.key in runs):
        run = runs[table.key]
        checked = [one for one in table.columns if one.supplied and one.key in keys]
        files = listed(list(dict.fromkeys(shown(one.path)[:200] for one in run.tables)))
        try:
            trace = sheets_of(run).trace(run.sql, [one.key for one in checked], named)
        except Refused:
            total = sum(one.rows for one in run.tables)
            used = f"It made {counted(run.rows, 'row')} of {total:,}, and code could not trace which."
            lost = [f"{LEFT_OUT}any row of {files} that the query dropped."] if checked else []
        else:
            unchanged |= {(table.key, *one) for one in _unchanged(trace, checked)}
            used = f"It used {' and '.join(counts(trace))}."
            lost = Losses(spec, found, rules, table, checked, trace).warnings() if checked else []
            lost += stripped(trace, checked, are_checked=True)
            if units:
                units.traces[table.key] = trace
            others = [
                one for one in table.columns if one.supplied and one.type == "number" and one not in checked
            ]
            with suppress(Refused):  # no verdict rests on them
                if others:
                    traced = sheets_of(run).trace(run.sql, [one.key for one in others], named)
                    lost += stripped(traced, others, are_checked=False)
        lines += [
            *lost,
            f"Code filled {table.label} from Claude's query on {files}. {used} Why? shows the query.",
        ]
    return lines, unchanged


def _unchanged(trace: "Trace", checked: Sequence[Field]) -> Iterator[tuple[str, str]]:
    """Each column's words that stand in the source of every row that has them."""
    for one in (one for one in checked if one.type in ("text", "choice")):
        copies: dict[str, bool] = {}
        for row in trace.given:
            cells = {
                fold(own.cells.get(name) or "") for own in row.sources for name in trace.origins[one.key]
            }
            text = fold(row.values.get(fold(one.key), ""))
            copies[text] = copies.get(text, True) and cells - {""} == {text}
        yield from ((one.key, text) for text, is_copy in copies.items() if is_copy)


def counts(trace: "Trace") -> Iterator[str]:
    used = {(cells.table, cells.row) for row in trace.given for cells in row.sources}
    giving = {cells.table for row in (*trace.given, *trace.possible) for cells in row.sources}
    for at, one in ((at, trace.read[at]) for at in sorted(giving or trace.read)):
        name = f" of {shown(one.table.sheet or one.path)[:80]}" if len(trace.read) > 1 else ""
        yield f"{sum(table == at for table, _ in used):,} of the {counted(one.table.rows, 'row')}{name}"


class _Suspect(NamedTuple):
    """A source row that the table does not show as it stands."""

    row: "TracedRow"
    values: Row
    how: str


class Losses:
    """Tries the source rows that a query left out of a table."""

    def __init__(
        self,
        spec: Spec,
        found: Evaluation,
        rules: Compiled,
        table: Field,
        checked: list[Field],
        trace: "Trace",
    ) -> None:
        self.spec, self.found, self.rules = spec, found, rules
        self.table, self.checked, self.trace = table, checked, trace
        self.named: dict[str, str] = {}
        rows = found.fields.get(table.key)
        self.filler = rows[0] if isinstance(rows, list) and rows else {}

    def warnings(self) -> list[str]:
        homes = {cells[:2]: row for row in self.trace.given for cells in row.sources}
        suspects: list[_Suspect] = []
        every: list[Row] = []
        for row in self.trace.possible:
            home = homes.get(row.sources[0][:2]) if row.sources else None
            home = home if all(cells[:2] in homes for cells in row.sources) else None
            how = "The query changed or merged it" if home else "The query left it out"
            values = self.values(row, home)
            if unread := self.unread(row, values):
                self.name(row, unread[1], f"{how}, and as {unread[0].label} it cannot be read as a number.")
            elif (intake := take(self.checked, values)).faults or intake.questions:
                if values and row.values.get(fold(self.table.columns[0].key)):
                    self.name(row, next(iter(values.values())), f"{how}, and code cannot check it.")
            else:
                every.append(values)
                if values and not (home and values == self.shown(home)):
                    suspects.append(_Suspect(row, values, how))
        distinct = list({tuple(one.values.items()): one for one in suspects}.values())
        self.try_rows(distinct[:MAX_TRIED])
        if distinct and not self.named:
            self.try_whole(every)
        return self.lines(has_untried=len(distinct) > MAX_TRIED)

    def lines(self, has_untried: bool) -> list[str]:
        if has_untried or not self.trace.is_whole:
            return [*first_named(self.named), f"{LEFT_OUT}more rows than code could try."]
        return first_named(self.named)

    def shown(self, row: "TracedRow") -> Row:
        return {one.key: text for one in self.checked if (text := row.values.get(fold(one.key)))}

    def values(self, row: "TracedRow", home: "TracedRow | None") -> Row:
        """The row's checked values, before any rounding. A total is checked as a total, and not by its parts."""
        values = self.shown(row)
        for one in (one for one in self.checked if one.key in values):
            written = self.written(row, one)
            if home and one.key in self.trace.totals:
                values[one.key] = self.shown(home).get(one.key, "")
            elif len(written) == 1 and one.key in self.trace.trimmed:
                values[one.key] = written[0]
            elif len(written) == 1 and all(map(PLAIN_NUMBER.fullmatch, (written[0], values[one.key]))):
                exact, given = Decimal(written[0]), Decimal(values[one.key])
                if exact != given and abs(exact - given) < Decimal(1).scaleb(int(given.as_tuple().exponent)):
                    values[one.key] = written[0]
        return values

    def written(self, row: "TracedRow", one: Field) -> list[str]:
        """The cells from which the value is made."""
        names = dict.fromkeys(name.removesuffix(" as written") for name in self.trace.origins[one.key])
        texts = (
            source.cells.get(name) or source.cells.get(f"{name} as written") or ""
            for source in row.sources
            for name in names
        )
        return [text.strip() for text in texts if text.strip() and fold(text) not in NOT_APPLICABLE]

    def unread(self, row: "TracedRow", values: Row) -> tuple[Field, str] | None:
        """A cell that stands where a checked number should, and that the query read as none or as another."""
        for one in (one for one in self.checked if one.type == "number"):
            written, value = self.written(row, one), values.get(one.key)
            for text in (text for text in written if not PLAIN_NUMBER.fullmatch(text)):
                if not value or (len(written) == 1 and not _is_read_as(text, value)):
                    return one, text
        return None

    def failures(self, rows: Sequence[Row]) -> list[tuple[str, int]]:
        keys = {one.key for one in self.checked}
        filler = {key: value for key, value in self.filler.items() if key not in keys}
        fields = {**self.found.fields, self.table.key: [filler | row for row in rows]}
        results = evaluate(self.spec, fields, self.rules).results
        if not results:
            self.named["untried"] = f"{LEFT_OUT}rows of the source that code could not try."
        return [(one.check, one.row) for one in results if one.outcome == "fail"]

    def try_rows(self, suspects: Sequence[_Suspect]) -> None:
        own = {one.name for one in self.spec.checks if one.each == self.table.key}
        for start in range(0, len(suspects), MAX_ROWS):
            some = suspects[start : start + MAX_ROWS]
            for check, number in self.failures([one.values for one in some]):
                if check in own and number:
                    row, values, how = some[number - 1]
                    self.name(row, next(iter(values.values())), f"{how}, and it would fail “{check}”.")

    def try_whole(self, rows: Sequence[Row]) -> None:
        """Tries the checks that are not of one row, such as a limit on the highest value."""
        passed = {one.name for one in self.spec.checks if one.each != self.table.key}
        passed -= {one.check for one in self.found.results if one.outcome == "fail"}
        for start in range(0, len(rows) if passed else 0, MAX_ROWS):
            for check in passed.intersection(
                check for check, _ in self.failures(rows[start : start + MAX_ROWS])
            ):
                self.named[check] = (
                    f"{LEFT_OUT}rows that the query left out or merged. With them, “{check}” would fail."
                )

    def name(self, row: "TracedRow", value: str, why: str) -> None:
        where = " and ".join(
            f"row {one.row} of {shown(self.trace.read[one.table].path)[:200]}" for one in row.sources
        )
        quote = ", ".join(filter(None, row.values.values()))[:120]
        self.named.setdefault(where, f"{LEFT_OUT}{value[:40]}, in {where}: “{quote}”. {why}")


def _is_read_as(text: str, value: str) -> bool:
    """Whether the value has the figures of a reading such as `<10` or `1,500 mm`. `>10` has no upper end."""
    reading = _READING.fullmatch(text)
    return bool(reading and re.sub(r"\D", "", reading[1]).strip("0") == re.sub(r"\D", "", value).strip("0"))
