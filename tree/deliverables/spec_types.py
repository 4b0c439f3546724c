"""Gives every field and setting of a spec its type, inferring those that were left out from their use."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from tree.deliverables.cells import could_be_date, dates_in, quantity
from tree.deliverables.expression_types import NAMED, UNITS_REMEDY, Kind, Origin, Type, Typing, clash
from tree.deliverables.formulas import CONSTANTS, Malformed, by_row_in, terms_in
from tree.deliverables.spec import MAX_ROW_TERMS, MAX_TERMS, Check, Criterion, Field, Spec
from tree.deliverables.values import take
from tree.errors import Refused
from tree.keys import suggest
from tree.units import measure_of, same_unit, units_named

Place = tuple[str | int, ...]
SettingUnits = tuple[tuple[str, str, Origin], ...]  # key, unit, and where the rule gives it

MAX_PASSES = 8
_VERDICT = Type("text", choices=("pass", "fail", "incomplete"))


class Typed(NamedTuple):
    spec: Spec  # with what was inferred written into its fields
    kinds: Mapping[str, Kind]  # by `field`, `table.column` and `use_of` a setting
    settings: frozenset[str]  # the keys that it uses
    faults: tuple[tuple[Place, str], ...]
    words: Mapping[str, set[str]]  # the texts in quotes with which each field is compared
    ordered: frozenset[str] = frozenset()  # numbers only for being ordered or subtracted, so perhaps dates
    pairs: frozenset[tuple[str, str]] = frozenset()  # fields that are compared with each other as text
    # The texts that pick a limit, each with the words that name the limit which holds otherwise.
    picks: tuple[tuple[str, frozenset[str]], ...] = ()
    ages: frozenset[tuple[str, str]] = frozenset()  # the later and the earlier date of each limited age
    asked_for: frozenset[str] = frozenset()  # free texts that `given` tests
    # Each setting's key with the unit of a value that it meets. It is read only where no `units` were given.
    limit_units: frozenset[tuple[str, str]] = frozenset()


def use_of(table: str, expression: str, key: str) -> str:
    """The name of one use of a setting, which may be a number in one expression and text in another."""
    return f"{key}\n{table}\n{expression}"


@lru_cache(maxsize=256)
def typed(
    spec: Spec,
    units: SettingUnits = (),
    declared: frozenset[str] = frozenset(),
    dates: frozenset[str] = frozenset(),
) -> Typed:
    """Infers the spec's types.

    A spec holds `text` for a type that was left out. `declared` names the fields that really said so.
    """
    reading = _Reading(spec, {key: (unit, origin) for key, unit, origin in units}, declared)
    reading.kinds |= dict.fromkeys(dates, "date")
    ordered: set[str] = set()
    if too_long := _too_long(spec):
        return Typed(spec, {}, frozenset(), (((), too_long),), {})
    for _ in range(MAX_PASSES):
        before = len(reading.kinds) + len(reading.units)
        reading.read()
        if before == len(reading.kinds) + len(reading.units):
            if not (likely := reading.likely()):
                break
            reading.kinds |= likely
            ordered |= likely.keys() & reading.ordered & reading.fields.keys()
    reading.settled = True
    reading.read()
    kinds = reading.kinds | {name: one.kind for name, one in reading.known.items()}
    inferred = replace(spec, fields=reading.inferred(spec.fields))
    settings, faults = frozenset(reading.settings), tuple(reading.faults)
    pairs, picks, ages = frozenset(reading.pairs), tuple(reading.picks.items()), frozenset(reading.ages)
    asked_for, limits = frozenset(reading.asked_for), frozenset(reading.limit_units)
    return Typed(
        inferred,
        kinds,
        settings,
        faults,
        reading.words,
        frozenset(ordered),
        pairs,
        picks,
        ages,
        asked_for,
        limits,
    )


def typed_for(spec: Spec, values: Mapping[str, Any], units: SettingUnits = ()) -> Typed:
    """Infers the types with the values' help: `cast <= tested` does not say if those are numbers or dates."""
    types = typed(spec, units)
    dates = frozenset(name for name, cell in cells_of(spec, values, types.ordered) if _is_date(cell))
    if dates and not typed(spec, dates=dates).faults:
        return typed(spec, units, dates=dates)
    return types


def cells_of(spec: Spec, values: Mapping[str, Any], names: frozenset[str]) -> Iterator[tuple[str, str]]:
    """What was given for each of these fields and `table.column`s, as text."""
    given = take(spec.fields, values).fields if names else {}
    for name in sorted(names):
        key, _, column = name.partition(".")
        value = given.get(key, "")
        cells = [row.get(column, "") for row in value] if isinstance(value, list) else [value]
        yield from ((name, cell) for cell in cells if cell)


def _is_date(text: str) -> bool:
    """Whether a cell of an untyped field is a date.

    20270304 and 1,012.2027 are numbers first, but no number is written as 020127.
    """
    if text.startswith("0") and could_be_date(text):
        return True
    with suppress(Refused):
        if (read := quantity(text)) and not read[1]:
            return False
    short_year = re.search(r"\D[0-9]{2}$", text) and not re.fullmatch(r"[0-9., ]+ [0-9]+", text)
    return any(day.year >= 1000 or short_year for day in dates_in(text))


def labelled(one: Field) -> str:
    """The unit in the label or key of a field that declares none, as in "Outage (minutes)" or `depth_m`."""
    if one.unit:
        return ""
    named = units_named(one.label) or units_named(one.key.replace("_", " "))
    if named:
        return "" if named[1:] else named[0]
    last = one.key.rpartition("_")[2]
    return last if len(one.key) > 1 and measure_of(last) else ""


def _too_long(spec: Spec) -> str:
    """Why the expressions are too long, if they are. Each step is bounded, so this bounds the whole work."""
    tests: list[Check | Criterion] = [*spec.checks, *spec.criteria]
    per_row = [column.formula for one in spec.fields for column in one.columns]
    per_row += [one.test for one in tests if one.each]
    once = [*(one.formula for one in spec.fields), *(one.test for one in tests if not one.each)]
    once += [step.when for step in spec.review]
    per_row += [part for expression in once for part in by_row_in(expression)]
    for expressions, most, which in ((per_row, MAX_ROW_TERMS, " for each row"), (once, MAX_TERMS, "")):
        if (terms := sum(map(terms_in, expressions))) > most:
            return f"Its expressions{which} have {terms:,} terms, and the most is {most:,}."
    return ""


@dataclass
class _Reading:
    """Goes through the expressions in the order in which they are worked out, and keeps what each pass learns."""

    spec: Spec
    setting_units: Mapping[str, tuple[str, Origin]]
    declared: frozenset[str]
    settled: bool = False  # what still has no type is text
    kinds: dict[str, Kind] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    worded: dict[str, set[str]] = field(default_factory=dict)  # the units in the texts of each field's limits
    ordered: set[str] = field(default_factory=set)
    words: dict[str, set[str]] = field(default_factory=dict)
    pairs: set[tuple[str, str]] = field(default_factory=set)
    picks: dict[str, frozenset[str]] = field(default_factory=dict)
    ages: set[tuple[str, str]] = field(default_factory=set)
    asked_for: set[str] = field(default_factory=set)
    settings: set[str] = field(default_factory=set)
    limit_units: set[tuple[str, str]] = field(default_factory=set)

    def read(self) -> None:
        self.fields = self.spec.by_name()
        self.known = {name: Type("number", bare=True) for name in CONSTANTS if name not in self.fields}
        self.known |= {name: self.input(name, one) for name, one in self.fields.items() if one.supplied}
        self.faults: list[tuple[Place, str]] = []
        self.formulas(self.spec.fields, ("fields",), "")
        for at, check in enumerate(self.spec.checks):
            self.test(check, ("checks", at))
        self.known["verdict"] = _VERDICT
        for at, criterion in enumerate(self.spec.criteria):
            self.test(criterion, ("criteria", at))
        for at, step in enumerate(self.spec.review):
            if step.when:
                self.expression(step.when, "", "yes/no", ("review", at, "when"))

    def likely(self) -> dict[str, Kind]:
        """Guesses what no use has settled: a number if it is ordered, yes or no if it is compared with those."""
        found: dict[str, Kind] = {
            name: "yes/no"
            for name, words in self.words.items()
            if words <= {"yes", "no"} and not self.known[name].kind
        }
        found |= dict.fromkeys(self.ordered, "number")
        return {name: kind for name, kind in found.items() if name not in self.kinds}

    def input(self, name: str, one: Field) -> Type:
        kinds: dict[str, Kind] = {"number": "number", "date": "date", "table": "table"}
        kind: Kind = "yes/no" if one.is_yes_no else kinds.get(one.type, "text")
        if one.type == "text" and name not in self.declared and not one.unit:
            kind = self.kind_of(name)
        unit = one.unit or self.units.get(name, "")
        return Type(kind, unit=unit, choices=one.choices, name=name, labelled=labelled(one))

    def kind_of(self, name: str) -> Kind:
        return self.kinds.get(name, "text" if self.settled else "")

    def formulas(self, fields: Sequence[Field], place: Place, table: str) -> None:
        for at, one in enumerate(fields):
            if one.formula:
                kind: Kind = "number" if one.type == "number" else "date" if one.type == "date" else ""
                found = self.expression(one.formula, table, kind, (*place, at, "formula"), one.unit)
                self.known[f"{table}.{one.key}" if table else one.key] = self.computed(
                    one, found, (*place, at)
                )
            self.formulas(one.columns, (*place, at, "columns"), one.key)

    def computed(self, one: Field, found: Type, place: Place) -> Type:
        if found.kind == "number" and one.type != "number":
            self.faults.append((place, f"{one.key} is a computed number, so say to how many `places`."))
        if found.kind != "number" or not one.unit:
            name = found.name if not found.kind else ""
            return replace(found, computed=True, name=name, labelled=labelled(one) or found.labelled)
        own = Type("number", unit=one.unit, computed=True, span=found.span)
        self.learn_limits(found.limits, one.unit)
        if clash(own, found):
            text = f"{one.key} is in {one.unit}, but its formula gives {found.unit}. {UNITS_REMEDY}"
            self.faults.append(((*place, "formula"), text))
        return own

    def test(self, one: Check | Criterion, place: Place) -> None:
        tables = [field.key for field in self.spec.fields if field.type == "table"]
        if one.each and one.each not in tables:
            text = f"There is no table {one.each}. {suggest(one.each, tables)}"
            self.faults.append(((*place, "each"), text.strip()))
        elif one.test:
            self.expression(one.test, one.each, "yes/no", (*place, "test"))

    def expression(self, text: str, table: str, kind: Kind, place: Place, unit: str = "") -> Type:
        self.table, self.text = table, text
        try:
            if table and (parts := by_row_in(text)):
                raise Malformed(
                    f"Each row would work out {parts[0]} for all the rows again.",
                    "Put that total in a computed field, or name this row's cells without their table.",
                )
            return Typing(self, unit).of(text, kind)
        except Refused as refusal:
            self.faults.append((place, f'"{text[:80]}": {refusal}'))
            return Type(kind)

    def field(self, name: str) -> Type:
        full = f"{self.table}.{name}" if f"{self.table}.{name}" in self.fields else name
        if full not in self.known:
            usable = [known.removeprefix(f"{self.table}.") for known in self.known if known != full]
            hint = suggest(name, usable, "A formula can use the inputs, and the computed fields above it.")
            raise Malformed(f"There is no field {name} to use here.", hint)
        return replace(self.known[full], column="." in name)

    def setting(self, key: str) -> Type:
        self.settings.add(key)
        kind = self.kind_of(name := use_of(self.table, self.text, key))
        if kind == "number" and key in self.setting_units:
            unit, origin = self.setting_units[key]
            return Type(kind, unit=unit, origin=origin)
        return Type(kind, bare=kind == "number", name=name, limits=frozenset({key}))

    def learn_kind(self, name: str, kind: Kind) -> None:
        if name and kind != "table" and self.kinds.setdefault(name, kind) != kind:
            shown = name.partition("\n")[0]
            raise Malformed(f"{shown} is used both as {NAMED[self.kinds[name]]} and as {NAMED[kind]}.")

    def learn_order(self, name: str) -> None:
        if name:
            self.ordered.add(name)

    def learn_word(self, name: str, word: str) -> None:
        if name in self.fields:
            self.words.setdefault(name, set()).add(word)

    def learn_pair(self, one: str, other: str) -> None:
        if one in self.fields and other in self.fields:
            self.pairs.add((one, other))

    def learn_pick(self, name: str, others: set[str]) -> None:
        self.picks[name] = self.picks.get(name, frozenset()) | others

    def learn_age(self, later: str, earlier: str) -> None:
        if later in self.fields and earlier in self.fields:
            self.ages.add((later, earlier))

    def learn_given(self, name: str) -> None:
        if name in self.fields:
            self.asked_for.add(name)

    def learn_unit(self, name: str, unit: str) -> None:
        self.units.setdefault(name, unit)

    def learn_limits(self, keys: frozenset[str], unit: str) -> None:
        self.limit_units |= {(key, unit) for key in keys}

    def learn_wording(self, name: str, unit: str) -> None:
        self.worded.setdefault(name, set()).add(unit)

    def inferred(self, fields: Sequence[Field], table: str = "") -> tuple[Field, ...]:
        found = []
        for one in fields:
            name = f"{table}.{one.key}" if table else one.key
            kind = self.kinds.get(name)
            if kind == "yes/no":
                one = replace(one, type="choice", choices=("yes", "no"))
            elif kind == "number" or kind == "date":
                one = replace(one, type=kind)
            worded = sorted(self.worded.get(name, ()))
            if worded and name not in self.units and all(same_unit(unit, worded[0]) for unit in worded):
                one = replace(one, unit=one.unit or worded[0])
            columns = self.inferred(one.columns, one.key)
            found.append(replace(one, columns=columns, written_in=self.units.get(name, "")))
        return tuple(found)
