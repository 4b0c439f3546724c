"""Finds what is wrong with a deliverable's spec, before anything is made by it."""

import keyword
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from tree.errors import Refused
from tree.fields import PLAIN_NUMBER
from tree.formulas import CONSTANTS, Malformed, Value, names_in, work_out
from tree.keys import suggest
from tree.numbering import BUILT_IN, check_pattern
from tree.tasks import Check, Criterion, Field, Spec

Place = tuple[str | int, ...]
Samples = dict[str, Value]

# A template has these names already.
RESERVED = (
    "doc",
    "project",
    "task",
    "verdict",
    "checks",
    "criteria",
    "changes",
    "loop",
    "self",
    "true",
    "false",
    "none",
)
_KEY = re.compile(r"[a-z][a-z0-9_]{0,39}")


def faults(spec: Spec) -> Iterator[tuple[Place, str]]:
    known: Samples = dict(CONSTANTS) | {one.key: _sample(one) for one in spec.fields if one.supplied}
    known |= {f"{one.key}.{c.key}": [_sample(c)] for one in spec.fields for c in one.columns if c.supplied}
    yield from _fields(spec.fields, ("fields",), known)
    for index, check in enumerate(spec.checks):
        if any(check.name == other.name for other in spec.checks[:index]):
            yield ("checks", index), f"Two checks are called {check.name}."
        yield from _test(spec, check, ("checks", index), known)
    for index, criterion in enumerate(spec.criteria):
        yield from _test(spec, criterion, ("criteria", index), known | {"verdict": "pass"})
    short = [one.key for one in spec.fields if one.type not in ("table", "section") and not one.reviewer]
    try:
        check_pattern(spec.naming, [key for key in short if key not in BUILT_IN])
    except Refused as refusal:
        yield ("naming",), str(refusal)


def _fields(
    fields: Sequence[Field], place: Place, known: Samples, table: str = ""
) -> Iterator[tuple[Place, str]]:
    """Adds each computed field to `known` as it goes, so that a formula can use only those above it."""
    for index, one in enumerate(fields):
        here = (*place, index)
        if any(one.key == other.key for other in fields[:index]):
            yield here, f"Two fields have the key {one.key}."
        yield from ((here, text) for wrong, text in _shape(one, bool(table)) if wrong)
        if one.formula:
            wanted = (Decimal,) if one.type == "number" else (str, bool)
            if fault := _expression(one.formula, _in_row(known, table), wanted, f"the type {one.type}"):
                yield (*here, "formula"), fault
            known[f"{table}.{one.key}" if table else one.key] = [_sample(one)] if table else _sample(one)
        yield from _fields(one.columns, (*here, "columns"), known, one.key)


def _shape(one: Field, in_table: bool) -> Iterator[tuple[bool, str]]:
    key, number, bounds = one.key, one.type == "number", [bound for bound in (one.min, one.max) if bound]
    yield not _KEY.fullmatch(key), f"{key} is not a field's key: use small letters, digits and underscores."
    yield key in RESERVED or keyword.iskeyword(key), f"The key {key} is reserved. Choose another."
    yield (
        (one.type == "table") != bool(one.columns),
        f"{key}: a table needs columns, and nothing else has any.",
    )
    yield (
        (one.type == "choice") != bool(one.choices),
        f"{key}: a choice needs choices, and nothing else has any.",
    )
    yield (
        in_table and (one.type == "table" or one.reviewer),
        f"{key}: a column is neither a table nor the reviewer's.",
    )
    yield one.reviewer and bool(one.formula or one.columns), f"{key}: a reviewer's field is one typed value."
    yield (
        bool(one.formula) and one.type not in ("number", "text"),
        f"{key}: a formula gives a number or a text.",
    )
    yield (
        bool(one.formula) and number and one.places is None,
        f"{key} is computed, so say to how many `places`.",
    )
    yield (
        one.places is not None and not (one.formula and number),
        f"{key}: only a computed number is rounded.",
    )
    yield (
        bool(bounds) and not (number and not one.formula),
        f"{key}: only a supplied number has a min or max.",
    )
    yield not all(map(PLAIN_NUMBER.fullmatch, bounds)), f"{key}: min and max are plain numbers."


def _test(spec: Spec, one: Check | Criterion, place: Place, known: Samples) -> Iterator[tuple[Place, str]]:
    tables = [field.key for field in spec.fields if field.type == "table"]
    if one.each and one.each not in tables:
        yield (*place, "each"), f"There is no table {one.each}. {suggest(one.each, tables)}".strip()
    elif one.test and (fault := _expression(one.test, _in_row(known, one.each), (bool,), "true or false")):
        yield (*place, "test"), fault


def _in_row(known: Samples, table: str) -> Samples:
    columns = {name: value for name, value in known.items() if table and name.startswith(f"{table}.")}
    return known | {
        name.partition(".")[2]: value[0] for name, value in columns.items() if isinstance(value, list)
    }


def _expression(text: str, known: Samples, wanted: tuple[type, ...], described: str) -> str:
    """Tries it on samples, with its settings as numbers and then as text, since either may be meant."""
    try:
        names = names_in(text)
    except Refused as refusal:
        return f'"{text[:80]}": {refusal}'
    if unknown := next((name for name in names if name not in known), None):
        hint = suggest(unknown, known, "A formula can use the inputs, and the computed fields above it.")
        return f"There is no field {unknown} to use here. {hint}"
    outcomes = [_tried(text, known, setting, wanted, described) for setting in (Decimal(3), "text")]
    return outcomes[0] if all(outcomes) else ""


def _tried(text: str, known: Samples, setting: Value, wanted: tuple[type, ...], described: str) -> str:
    try:
        result = work_out(text, known.__getitem__, lambda _: setting)
    except Malformed as refusal:
        return f'"{text[:80]}": {refusal}'
    except Refused:
        return ""  # the samples' fault, such as a division by zero
    return "" if isinstance(result, wanted) else f'"{text[:80]}" does not give {described}.'


def _sample(one: Field) -> Value:
    return Decimal(2) if one.type == "number" else [{}] if one.type == "table" else "text"
