"""Does a deliverable's arithmetic, verdict and criteria: a pure function of its spec, fields and rules."""

import decimal
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from tree.compiler import Compiled
from tree.errors import Refused
from tree.fields import PLAIN_NUMBER, Fields, Row, take
from tree.formulas import CONSTANTS, Blank, Malformed, Value, rounded, work_out
from tree.keys import fold
from tree.rules import Rule, meaning
from tree.tasks import Check, Criterion, Field, Spec

Outcome = Literal["pass", "fail", "no data", "stopped"]
Verdict = Literal["", "pass", "fail", "incomplete", "stopped"]
Standing = Literal["met", "missed", "reviewer"]


@dataclass(frozen=True, slots=True)
class Result:
    check: str
    row: int  # from 1, or 0 for a check on the whole
    outcome: Outcome
    limits: tuple[str, ...] = ()  # as in `compaction.min=98 [R-30 v1]`


@dataclass(frozen=True, slots=True)
class Evaluation:
    fields: Fields  # as supplied, to evaluate again
    values: Fields  # with what was computed, and the verdict of each row
    verdict: Verdict = ""
    results: tuple[Result, ...] = ()
    criteria: tuple[tuple[str, Standing], ...] = ()
    verified: tuple[str, ...] = ()  # the versions of the rules whose settings a check or criterion used
    faults: tuple[str, ...] = ()  # for the author to put right
    questions: tuple[str, ...] = ()  # about inputs, for the person
    stopped: tuple[str, ...] = ()  # about settings, for a lead

    @property
    def sound(self) -> bool:
        """Whether it makes a valid document, which the report of a failed test is too."""
        return not (self.faults or self.questions or self.stopped)


def evaluate(spec: Spec, fields: Mapping[str, Any], rules: Compiled) -> Evaluation:
    intake = take(spec.fields, fields)
    if intake.questions or any(_unreadable(one, intake.fields) for one in spec.fields):
        faults, questions = tuple(intake.faults), tuple(intake.questions)
        return Evaluation(intake.fields, intake.fields, faults=faults, questions=questions)
    sheet = _Sheet(spec, intake.fields, rules, intake.faults)
    sheet.compute()
    results = [result for check in spec.checks for result in sheet.check(check)]
    verdict = sheet.conclude(results)
    criteria = tuple((criterion.text, sheet.judge(criterion)) for criterion in spec.criteria)
    return Evaluation(
        intake.fields,
        sheet.values,
        "stopped" if sheet.stopped else verdict,
        tuple(results),
        criteria,
        tuple(rule.id for rule in rules.rules if rule in sheet.verified),
        tuple(dict.fromkeys(sheet.faults)),
        stopped=tuple(sheet.stopped),
    )


def _unreadable(one: Field, fields: Mapping[str, Any]) -> bool:
    value = fields.get(one.key, "")
    if isinstance(value, list):
        return any(_unreadable(column, row) for row in value for column in one.columns)
    return bool(value) and one.type == "number" and not PLAIN_NUMBER.fullmatch(value)


class _Stopped(Blank):
    """The expression needs a setting that the rules do not settle."""


@dataclass
class _Use:
    """One expression being worked out, for the whole document or for one row."""

    table: str = ""
    row: Row = field(default_factory=dict)
    rules: set[Rule] = field(default_factory=set)


class _Sheet:
    def __init__(self, spec: Spec, fields: Fields, rules: Compiled, faults: list[str]) -> None:
        self.spec, self.rules, self.faults = spec, rules, list(faults)
        self.values: Fields = {k: v if isinstance(v, str) else list(map(dict, v)) for k, v in fields.items()}
        self.types = {one.key: one.type for one in spec.fields}
        self.types |= {f"{one.key}.{c.key}": c.type for one in spec.fields for c in one.columns}
        self.behind: dict[str, set[Rule]] = {}  # by computed field
        self.halted: set[str] = set()
        self.verified: set[Rule] = set()
        self.stopped: dict[str, None] = {}

    def compute(self) -> None:
        """In the order written. Whatever uses a computed value gets it as rounded, which is as it is shown."""
        for one in self.spec.fields:
            if one.formula:
                self.fill(one, one.key, _Use(), self.values, "")
            for column in (column for column in one.columns if column.formula):
                for number, row in enumerate(self.rows(one.key), 1):
                    self.fill(column, f"{one.key}.{column.key}", _Use(one.key, row), row, f" in row {number}")

    def fill(self, one: Field, name: str, use: _Use, into: dict[str, Any], where: str) -> None:
        try:
            if shown := _shown(one, self.work(one.formula, use)):
                into[one.key] = shown
        except _Stopped:
            self.halted.add(name)
        except Blank:
            pass
        except Refused as refusal:
            self.faults.append(f"{one.label}{where} cannot be worked out. {refusal}")
        self.behind.setdefault(name, set()).update(use.rules)

    def check(self, check: Check) -> Iterator[Result]:
        outcomes = list(self.test(check, check.name))
        for number, outcome, rules in outcomes or [(0, "no data", set())]:
            limits = sorted(f"{rule.setting} [{rule.id}]" for rule in rules)
            yield Result(check.name, number, outcome, tuple(limits))

    def conclude(self, results: list[Result]) -> Verdict:
        for table in {check.each for check in self.spec.checks if check.each}:
            names = {check.name for check in self.spec.checks if check.each == table}
            for number, row in enumerate(self.rows(table), 1):
                row["verdict"] = _verdict([r for r in results if r.row == number and r.check in names])
        self.values["verdict"] = verdict = _verdict(results)
        return verdict

    def judge(self, criterion: Criterion) -> Standing:
        if not criterion.test:
            return "reviewer"
        outcomes = list(self.test(criterion, criterion.text))
        missed = [number for number, outcome, _ in outcomes if outcome in ("fail", "no data")]
        if missed:
            rows = f" (row {', '.join(map(str, missed[:10]))})" if criterion.each else ""
            self.faults.append(f"It misses the criterion: {criterion.text}{rows}")
        return "met" if all(outcome == "pass" for _, outcome, _ in outcomes) else "missed"

    def test(self, one: Check | Criterion, label: str) -> Iterator[tuple[int, Outcome, set[Rule]]]:
        rows: list[tuple[int, Row]] = list(enumerate(self.rows(one.each), 1)) if one.each else [(0, {})]
        for number, row in rows:
            use = _Use(one.each, row)
            try:
                passed = self.work(one.test, use)
                if not isinstance(passed, bool):
                    raise Malformed("It is not a comparison.")
                self.verified |= use.rules
                yield number, "pass" if passed else "fail", use.rules
            except Blank as blank:
                yield number, "stopped" if isinstance(blank, _Stopped) else "no data", set()
            except Refused as refusal:
                self.faults.append(f"{label} cannot be worked out. {refusal}")
                yield number, "no data", set()

    def work(self, expression: str, use: _Use) -> Value:
        try:
            return work_out(
                expression, lambda name: self.value(name, use), lambda key: self.setting(key, use)
            )
        except Malformed:
            for rule in use.rules:
                if rule.setting and isinstance(meaning(rule.setting.value), str):
                    raise self.stop(
                        f"{rule.name} sets {rule.setting}, which is not a plain number."
                    ) from None
            raise

    def value(self, name: str, use: _Use) -> Value:
        in_row = f"{use.table}.{name}" in self.types or (name == "verdict" and name in use.row)
        full = f"{use.table}.{name}" if in_row else name
        if full in self.halted or (name == "verdict" and self.stopped):
            raise _Stopped
        use.rules |= self.behind.get(full, set())
        read = Decimal if self.types.get(full) == "number" else str
        table, _, column = name.partition(".")
        if column:
            return [read(row[column]) if column in row else None for row in self.rows(table)]
        if self.types.get(full) == "table":
            return self.rows(name)
        if text := (use.row if in_row else self.values).get(name):
            return read(str(text))
        if full not in self.types and name in CONSTANTS:
            return CONSTANTS[name]
        raise Blank

    def setting(self, key: str, use: _Use) -> Value:
        key = fold(key)
        overlays = {layer.home.key for layer in self.rules.layers if layer.home.kind == "overlay"}
        for loser, winner, unsettled in self.rules.set_aside:
            keys = {rule.setting.key for rule in (loser, winner) if rule.setting}
            if unsettled and key in keys and overlays & {loser.home, winner.home}:
                raise self.stop(
                    f"{loser.name} and {winner.name} disagree on {key}, since an exception ended."
                )
        setters = {
            rule: rule.setting.value for rule in self.rules.rules if rule.setting and rule.setting.key == key
        }
        if not setters:
            raise self.stop(f"No rule here sets {key}.")
        use.rules |= set(setters)
        return meaning(next(iter(setters.values())))

    def stop(self, why: str) -> _Stopped:
        self.stopped[why] = None
        return _Stopped()

    def rows(self, table: str) -> list[Row]:
        rows = self.values.get(table)
        return rows if isinstance(rows, list) else []


def _shown(one: Field, value: Value) -> str:
    if one.type != "number" and isinstance(value, str | bool):
        return value if isinstance(value, str) else "yes" if value else "no"
    if one.type != "number" or not isinstance(value, Decimal):
        raise Malformed(f"Its result is not of the type {one.type}.")
    rounding = getattr(decimal, f"ROUND_{one.rounding.upper().replace('-', '_')}")
    try:
        number = rounded(value, one.places or 0, rounding)
    except decimal.InvalidOperation:
        raise Refused("It is too large.") from None
    return f"{number or number.copy_abs():f}"  # never -0.0


def _verdict(results: Sequence[Result]) -> Verdict:
    outcomes = {result.outcome for result in results}
    if "stopped" in outcomes:
        return "stopped"
    return (
        "fail" if "fail" in outcomes else "incomplete" if "no data" in outcomes else "pass" if results else ""
    )


def differences(
    fields: Sequence[Field], old: Mapping[str, Any], new: Mapping[str, Any], where: str = ""
) -> list[str]:
    """What changed between two revisions' values."""
    found = []
    for one in (*fields, Field("verdict", "Verdict")):
        before, after = old.get(one.key, ""), new.get(one.key, "")
        if before == after:
            continue
        if one.type == "table":
            for number, pair in enumerate(zip(before, after, strict=False), 1):
                found += differences(one.columns, *pair, where=f" in row {number}")
            found += [f"{one.label}: {len(before)} → {len(after)} rows"] * (len(before) != len(after))
        elif one.type == "section":
            found.append(
                f"{one.label}{where}: {'rewritten' if before and after else 'added' if after else 'removed'}"
            )
        else:
            found.append(f"{one.label}{where}: {before or 'blank'} → {after or 'blank'}")
    return found
