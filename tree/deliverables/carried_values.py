"""Carries values from one version of a task type into another. None is relabelled or dropped unasked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

from tree.deliverables.cells import quantity
from tree.deliverables.differences import differences
from tree.deliverables.spec import Field
from tree.deliverables.spec_types import labelled
from tree.errors import Refused
from tree.units import same_unit

CHANGED = "The task type has changed: "
QUOTED_CHARACTERS = 300

Values = Mapping[str, Any]


def shape_of(fields: Sequence[Field]) -> str:
    """A digest of all that gives typed values their meaning, so that a form can tell that it is out of date."""
    shapes = [
        (one.key, one.type, _unit(one), one.choices, shape_of(one.columns)) for one in fields if one.supplied
    ]
    return sha256(repr(shapes).encode()).hexdigest()[:12]


def restated(then: Sequence[Field], now: Sequence[Field], values: Values) -> dict[str, Any]:
    """Writes the old unit after each number whose field has another unit now, so that it is refused.

    A value that fits no new type or choice needs no mark: taking it refuses it as it is.
    """
    found = dict(values)
    for old in (one for one in then if one.key in values):
        new, value = _successor(old, now), values[old.key]
        if new and isinstance(value, list):
            found[old.key] = [restated(old.columns, new.columns, row) for row in value]
        elif new and old.columns and shape_of(old.columns) != shape_of(new.columns):
            # A table that could not be read is still text. Its old headings say what it holds.
            headings = " | ".join(one.heading for one in old.columns if one.supplied)
            found[old.key] = f"{headings}\n{value}"
        elif new and _in_other_unit(old, new) and _is_bare(value):
            found[old.key] = f"{value} {_unit(old) or '(no unit)'}"
    return found


def carried(then: Sequence[Field], now: Sequence[Field], values: Values) -> dict[str, Any]:
    """The values to start from: restated, and without those that have no field now, which `questions` names."""
    found = {}
    stated = restated(then, now, values)
    for old in (one for one in then if one.key in values):
        new, value = _successor(old, now), stated[old.key]
        if new and isinstance(value, list):
            found[old.key] = [carried(old.columns, new.columns, row) for row in values[old.key]]
        elif new:
            found[old.key] = value
    return found


def questions(then: Sequence[Field], now: Sequence[Field], before: Values, after: Values) -> Iterator[str]:
    """Doubts about what `after` leaves out of `before`, and about its numbers that stand under a new unit."""
    for old, new, cells in _changed(then, now, before):
        if new is None:
            yield (
                f'{CHANGED}{old[-1].label} is no longer asked for, so "{_quoted(cells)}" is left out '
                "unless you put it in another field."
            )
            continue
        given = _cells(old, after)
        numbers = set(map(_figure, given))
        same = [cell for cell in cells if _is_bare(cell) and _figure(cell) in numbers]
        if same or len(given) < len(cells):
            yield (
                f"{CHANGED}{new.label} was given as {_quoted(same or cells)} {_in(old[-1])}, "
                f"and is now asked for {_in(new)}. Nothing is converted."
            )


def differences_across(
    then: Sequence[Field], now: Sequence[Field], before: Values, after: Values
) -> list[str]:
    """What changed between two revisions, with each change of unit and each value that lost its field."""
    found = [
        f"{new.label}: was {_in(old[-1])}, now {_in(new)}"
        if new
        else f"{old[-1].label}: removed from the task type (was {_quoted(cells)})"
        for old, new, cells in _changed(then, now, before)
    ]
    return found + differences(now, restated(then, now, before), after)


def _changed(
    then: Sequence[Field], now: Sequence[Field], values: Values, above: tuple[Field, ...] = ()
) -> Iterator[tuple[tuple[Field, ...], Field | None, list[str]]]:
    """Each field or column with values that is gone or has another unit: its path, what it is now, its values."""
    for old in (one for one in then if one.supplied):
        new, path = _successor(old, now), (*above, old)
        if new and old.columns:
            yield from _changed(old.columns, new.columns, values, path)
        elif (new is None or _in_other_unit(old, new)) and (cells := _cells(path, values)):
            yield path, new, cells


def _cells(path: Sequence[Field], values: Values) -> list[str]:
    value = values.get(path[0].key, "")
    if isinstance(value, str):
        return [value] if value and not path[1:] else []
    keys = [one.key for one in path[1:] or path[0].columns if one.supplied]
    return list(filter(None, (" | ".join(row[key] for key in keys if key in row) for row in value)))


def _successor(old: Field, now: Sequence[Field]) -> Field | None:
    alike = (one for one in now if one.key == old.key and bool(one.columns) == bool(old.columns))
    return next((one for one in alike if one.supplied == old.supplied), None)


def _unit(one: Field) -> str:
    return "" if one.columns else one.unit or labelled(one)


def _in(one: Field) -> str:
    return f"in {_unit(one)}" if _unit(one) else "with no unit"


def _in_other_unit(old: Field, new: Field) -> bool:
    was, now = _unit(old), _unit(new)
    return was != now and not (was and now and same_unit(was, now))


def _figure(cell: str) -> object:
    with suppress(Refused):
        if read := quantity(cell):
            return read
    return cell


def _is_bare(cell: str) -> bool:
    read = _figure(cell)
    return isinstance(read, tuple) and not read[1]


def _quoted(cells: Sequence[str]) -> str:
    text = " ".join(", ".join(cells).split())
    return text if len(text) <= QUOTED_CHARACTERS else f"{text[:QUOTED_CHARACTERS]}…"
