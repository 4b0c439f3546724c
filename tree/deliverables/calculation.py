"""Works out a typed spec's formulas and tests, on one document's values and the settings in force."""

import decimal
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from tree.compiler import Compiled
from tree.deliverables.cells import MAX_DIGITS, YES_NO, date_in, is_clock_time, quantity
from tree.deliverables.expression_types import NAMED, Kind, Origin
from tree.deliverables.formulas import (
    CONSTANTS,
    WORKING,
    Blank,
    SettingText,
    Unknown,
    Value,
    compared_in,
    rounded,
    work_out,
)
from tree.deliverables.spec import Check, Criterion, Field
from tree.deliverables.spec_types import SettingUnits, Typed, use_of
from tree.deliverables.values import Fields, Row, number_of
from tree.errors import Refused
from tree.keys import fold
from tree.rules import Rule
from tree.units import unit_in

Outcome = Literal["pass", "fail", "no data", "stopped"]

# Such as psi or kg/m3, and not the rest of "95-98" or "1 in 10".
_UNIT = re.compile(r"(?:[^0-9+*/.,:-][^0-9]*(?:(?<=[a-z^])[23][^0-9]*)*)?")


class Tested(NamedTuple):
    row: int  # from 1, or 0 for a test of the whole
    outcome: Outcome
    rules: frozenset[Rule] = frozenset()
    too_coarse: bool = False  # it used a value that is rounded to fewer places than its limit has


class _Stopped(Unknown):
    """The expression needs a setting that the rules do not settle."""


@dataclass
class _Use:
    """What one expression rests on, directly or through computed fields."""

    rules: set[Rule] = field(default_factory=set)
    rounded_to: float = math.inf  # the fewest places of a computed number
    limit_places: int = 0  # the most places of a limit
    compares: bool = False

    @property
    def too_coarse(self) -> bool:
        return self.limit_places > self.rounded_to

    def include(self, other: "_Use") -> None:
        self.compares |= other.compares
        self.rules |= other.rules
        self.rounded_to = min(self.rounded_to, other.rounded_to)
        self.limit_places = max(self.limit_places, other.limit_places)

    def meets(self, limit: Value) -> None:
        if isinstance(limit, Decimal):
            self.limit_places = max(self.limit_places, -int(limit.normalize().as_tuple().exponent))


def units_of(keys: frozenset[str], rules: Compiled) -> SettingUnits:
    """The unit of each of these settings: written in its value or, failing that, in its rule's text."""
    found: list[tuple[str, str, Origin]] = []
    for rule in rules.rules:
        with suppress(Refused):
            if rule.setting and rule.setting.key in keys and (read := quantity(rule.setting.value)):
                number, unit = read
                if is_clock_time(rule.setting.value):
                    continue
                if unit:
                    found.append((rule.setting.key, unit, "setting"))
                elif unit := unit_in(rule.text, float(number)):
                    found.append((rule.setting.key, unit, "wording"))
    return tuple(found)


class Sheet:
    def __init__(self, types: Typed, fields: Fields, rules: Compiled, rounding: bool = True) -> None:
        """Computes the formulas in the order written. Whatever uses a computed value gets it as it is shown."""
        self.kinds, self.rules, self.rounding = types.kinds, rules, rounding
        self.fields = types.spec.by_name()
        self.values: Fields = {k: v if isinstance(v, str) else list(map(dict, v)) for k, v in fields.items()}
        self.faults: list[str] = []
        self.stopped: dict[str, None] = {}
        self.verified: set[Rule] = set()
        self.blank: dict[str, list[int]] = {}  # by computed field, the rows in which it lacks an input
        self._behind: dict[str, _Use] = {}  # by computed field
        self._halted: set[str] = set()
        self._unknown: set[tuple[str, int]] = set()  # computed texts that lack an input, by row
        self._columns: dict[str, list[Any]] = {}
        self._setters: dict[str, list[Rule]] = {}
        for one in types.spec.fields:
            if one.formula:
                self._compute(one, "", 0, self.values)
            for column in (column for column in one.columns if column.formula):
                for number, row in enumerate(self.rows(one.key), 1):
                    self._compute(column, one.key, number, row)

    def rows(self, table: str) -> list[Row]:
        rows = self.values.get(table)
        return rows if isinstance(rows, list) else []

    def test(self, one: Check | Criterion, label: str) -> list[Tested]:
        numbers = range(1, len(self.rows(one.each)) + 1) if one.each else [0]
        return [self._test(one, label, number) for number in numbers]

    def value_of(self, expression: str) -> Value | None:
        """None where it cannot be worked out."""
        with suppress(Blank, Refused):
            return self._work(expression, "", 0, _Use())
        return None

    def _test(self, one: Check | Criterion, label: str, row: int) -> Tested:
        use = _Use()
        try:
            passed = self._work(one.test, one.each, row, use)
        except Blank as blank:
            return Tested(row, "stopped" if isinstance(blank, _Stopped) else "no data")
        except Refused as refusal:
            self.faults.append(f"{label}{_where(row)} cannot be worked out. {refusal}")
            return Tested(row, "no data")
        self.verified |= use.rules
        return Tested(row, "pass" if passed else "fail", frozenset(use.rules), use.too_coarse)

    def follow(self, exact: "Sheet") -> None:
        """Takes a computed "pass" or "fail" from `exact` wherever a check on it would be judged before rounding."""
        for name in (name for name, use in self._behind.items() if use.compares and use.too_coarse):
            key = name.rpartition(".")[2]
            for row, unrounded in zip(self._holders(name), exact._holders(name), strict=True):
                row.pop(key, None)
                if text := unrounded.get(key):
                    number = self.kinds[name] == "number"
                    row[key] = self._shown(self.fields[name], Decimal(text)) if number else text
        self._columns.clear()

    def show_as_judged(self, exact: "Sheet", check: Check, row: int) -> None:
        """Shows the numbers of a check that was judged before rounding as rounded once, at the end."""
        for word in re.findall(r"[\w.]+", check.test):
            in_row = f"{check.each}.{word}" in self.fields
            name = f"{check.each}.{word}" if in_row else word
            if name in self._behind and self.kinds[name] == "number":
                key = name.rpartition(".")[2]
                pairs = list(zip(self._holders(name), exact._holders(name), strict=True))
                for ours, theirs in pairs[row - 1 : row] if in_row else pairs:
                    if key in ours and key in theirs:
                        ours[key] = self._shown(self.fields[name], Decimal(theirs[key]))

    def unrounded(self, exact: "Sheet") -> Iterator[tuple[str, int, str]]:
        """The name, the row from 0 and the exact value of each computed number that is shown otherwise."""
        for name in (name for name in self._behind if self.kinds[name] == "number"):
            for at, (row, theirs) in enumerate(zip(self._holders(name), exact._holders(name), strict=True)):
                key = name.rpartition(".")[2]
                if key in row and key in theirs and Decimal(row[key]) != Decimal(theirs[key]):
                    yield name, at, f"{rounded(Decimal(theirs[key]), MAX_DIGITS - 2).normalize(WORKING):f}"

    def _holders(self, name: str) -> list[Any]:
        table = name.rpartition(".")[0]
        return self.rows(table) if table else [self.values]

    def _compute(self, one: Field, table: str, row: int, into: dict[str, Any]) -> None:
        name = f"{table}.{one.key}" if table else one.key
        use = self._behind.setdefault(name, _Use())
        use.compares |= (compares := bool(compared_in(one.formula)))
        try:
            if shown := self._shown(one, value := self._work(one.formula, table, row, use)):
                into[one.key] = shown
            if compares and isinstance(value, Decimal) and value == Decimal(shown):
                return  # the 1 of `1 if low else 0` lost nothing by rounding
        except _Stopped:
            self._halted.add(name)
        except Blank:
            self.blank.setdefault(name, []).append(row)
            if self.kinds[name] == "text":  # a flag that could not be worked out is not a flag that is off
                self._unknown.add((name, row))
        except Refused as refusal:
            self.faults.append(f"{one.label}{_where(row)} cannot be worked out. {refusal}")
        if one.places is not None:
            use.rounded_to = min(use.rounded_to, one.places)

    def _shown(self, one: Field, value: Value) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if one.type == "number" and not isinstance(value, Decimal):
            raise Refused(f'For these values its formula gives "{str(value)[:40]}", which is not a number.')
        if not isinstance(value, Decimal):
            return str(value)
        if value and value.adjusted() >= MAX_DIGITS:
            raise Refused(f"It has over {MAX_DIGITS} digits.")
        if self.rounding:
            way = getattr(decimal, f"ROUND_{one.rounding.upper().replace('-', '_')}")
            value = rounded(value, one.places or 0, way)
        return f"{value or value.copy_abs():f}"  # never -0.0

    def _work(self, expression: str, table: str, row: int, use: _Use) -> Value:
        def worked(part: str, use: _Use) -> Value:
            def setting(key: str) -> Value:
                kind = self.kinds.get(use_of(table, expression, fold(key)), "text")
                return self._setting(fold(key), kind, use)

            return work_out(part, lambda name: self._value(name, table, row, use), setting)

        result = worked(expression, use)
        # A side that was never reached stops nothing, so the sides are worked out against a copy.
        stopped, self.stopped = self.stopped, dict(self.stopped)
        for sides in compared_in(expression) if self.rounding and use.rounded_to < math.inf else ():
            found = []
            for side in sides:
                with suppress(Blank, Refused):
                    found.append((worked(side, behind := _Use()), behind.rounded_to))
            for limit, rounded_to in found:
                if rounded_to > min(places for _, places in found):
                    use.meets(limit)
        self.stopped = stopped
        return result

    def _value(self, name: str, table: str, row: int, use: _Use) -> Value:
        cells: Any = self.rows(table)[row - 1] if row else {}
        in_row = f"{table}.{name}" in self.fields or (name == "verdict" and name in cells)
        full = f"{table}.{name}" if in_row else name
        if full in self._halted or (name == "verdict" and self.stopped):
            raise _Stopped
        if full in self._behind:
            use.include(self._behind[full])
        if "." in name:
            return self._column(name)
        if self.kinds.get(full) == "table":
            return self.rows(name)
        if text := (cells if in_row else self.values).get(name):
            return self._read(full, str(text), row if in_row else 0)
        if full not in self.fields and name in CONSTANTS:
            return CONSTANTS[name]
        raise Unknown if (full, row if in_row else 0) in self._unknown else Blank

    def _column(self, name: str) -> list[Any]:
        """A column's values, with None for a blank cell.

        Counting no flags among no rows, or among flags that lack an input, must not pass.
        """
        if name not in self._columns:
            table, _, key = name.partition(".")
            rows = list(enumerate(self.rows(table), 1))
            if (self.fields[name].formula and not rows) or any((name, at) in self._unknown for at, _ in rows):
                raise Unknown
            self._columns[name] = [self._read(name, row[key], at) if key in row else None for at, row in rows]
        return self._columns[name]

    def _read(self, name: str, text: str, row: int) -> Value:
        kind, one = self.kinds.get(name), self.fields.get(name)
        if one and one.written_in and " " not in text:
            raise self._stop(
                f"{one.label}{_where(row)} is {text} with no unit, but its limit is in {one.written_in}. "
                f"Write it with its unit, or have the task type give it `unit: {one.written_in}`."
            )
        if kind == "number":
            return number_of(text)
        if kind == "yes/no":
            return YES_NO[fold(text)]
        return date.fromisoformat(text) if kind == "date" else text

    def _setting(self, key: str, kind: Kind, use: _Use) -> Value:
        if key not in self._setters:
            self._setters[key] = self._rules_setting(key)
        rule = self._setters[key][0]
        assert rule.setting
        try:
            value = _setting_as(kind, rule.setting.value)
        except Refused as refusal:
            remedy = f"Ask a lead to correct it, with `rule edit {rule.name} --sets {key}=VALUE`."
            cause = (
                str(refusal).removesuffix(": write which").removeprefix(f"is {rule.setting.value}, which ")
            )
            raise self._stop(f"{rule.name} sets {rule.setting}, which {cause}. {remedy}") from None
        use.rules.update(self._setters[key])
        use.meets(value)
        return value

    def _rules_setting(self, key: str) -> list[Rule]:
        overlays = {layer.home.key for layer in self.rules.layers if layer.home.kind == "overlay"}
        for loser, winner, unsettled in self.rules.set_aside:
            keys = {rule.setting.key for rule in (loser, winner) if rule.setting}
            if unsettled and key in keys and overlays & {loser.home, winner.home}:
                raise self._stop(
                    f"{loser.name} and {winner.name} disagree on {key}, since an exception ended."
                )
        if setters := [rule for rule in self.rules.rules if rule.setting and rule.setting.key == key]:
            return setters
        raise self._stop(f"No rule here sets {key}. Ask a lead to give one `--sets {key}=VALUE`.")

    def _stop(self, why: str) -> _Stopped:
        self.stopped[why] = None
        return _Stopped()


def _setting_as(kind: Kind, text: str) -> Value:
    if kind == "text":
        return SettingText(text)
    if kind == "date":
        return date_in(text)
    if kind == "yes/no" and fold(text) in YES_NO:
        return YES_NO[fold(text)]
    if is_clock_time(text):
        raise Refused("is a clock time, and a check needs a number, such as the minutes allowed")
    if kind == "number" and (read := quantity(text)) and _UNIT.fullmatch(read[1]):
        return read[0]
    raise Refused("is not a plain number" if kind == "number" else f"is not {NAMED[kind]}")


def _where(row: int) -> str:
    return f" in row {row}" if row else ""
