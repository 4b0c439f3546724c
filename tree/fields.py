"""Reads the values that Claude or a person supplied into their fields' types."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from tree.errors import Refused
from tree.keys import fold
from tree.tasks import MAX_ROWS, MAX_SECTION, MAX_TEXT, Field

Row = dict[str, str]
Fields = dict[str, str | list[Row]]

PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})")
# 4,210 may be either thousands or decimals, so only one or two digits may follow a decimal comma.
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]{1,2}")
_SPLIT_NUMBER = re.compile(r"(?:^|[ ,])([+-]?[0-9]+,[0-9]+) *(?:,|$)")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass
class Intake:
    """The author can put a fault right. A question is about an input, which only its source can settle."""

    fields: Fields = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


def take(fields: Sequence[Field], given: Mapping[str, Any]) -> Intake:
    """A value that does not fit is kept as it was given, so that taking the result again finds the same."""
    intake = Intake()
    intake.fields = _record(intake, fields, given, "")
    return intake


def clean(text: str) -> str:
    return _NOT_TEXT.sub("", text).strip()


def _record(intake: Intake, fields: Sequence[Field], given: Mapping[str, Any], where: str) -> dict[str, Any]:
    known = {one.key for one in fields}
    intake.faults += [
        f"There is no field {clean(str(key))[:60]}{where}." for key in given if key not in known
    ]
    found: dict[str, Any] = {}
    for one in (one for one in fields if not one.formula):
        raw = given.get(one.key)
        value = _table(intake, one, raw) if one.type == "table" else _cell(intake, one, raw, where)
        if value:
            found[one.key] = value
        if value and one.reviewer:
            intake.faults.append(f"{one.label} is for the reviewer, and must be left empty.")
        elif not value and not one.optional and not one.reviewer:
            (intake.faults if one.type == "section" else intake.questions).append(
                f"{one.heading}{where} is missing."
            )
    return found


def _cell(intake: Intake, one: Field, raw: Any, where: str) -> str:
    text = "" if raw is None else clean(f"{Decimal(repr(raw)):f}" if isinstance(raw, float) else str(raw))
    if not text:
        return ""
    try:
        if isinstance(raw, list | dict):
            raise Refused("must be one value")
        text = _typed(one, text)
    except Refused as refusal:
        intake.faults.append(f"{one.label}{where} {refusal}.")
        return text[: MAX_SECTION + 1]
    if (one.min and Decimal(text) < Decimal(one.min)) or (one.max and Decimal(text) > Decimal(one.max)):
        bounds = " and ".join(
            filter(None, (one.min and f"at least {one.min}", one.max and f"at most {one.max}"))
        )
        intake.questions.append(f"{one.heading}{where} is {text}, but should be {bounds}.")
    return text


def _typed(one: Field, text: str) -> str:
    most = MAX_SECTION if one.type == "section" else MAX_TEXT
    if len(text) > most:
        raise Refused(f"is over {most:,} characters")
    if one.type == "number":
        number = text.removesuffix(one.unit).strip().replace("−", "-")
        number = number.replace(",", ".") if _DECIMAL_COMMA.fullmatch(number) else number
        if not PLAIN_NUMBER.fullmatch(number):
            raise Refused(f'must be a plain number{one.unit and " in "}{one.unit}, not "{text[:40]}"')
        return f"{Decimal(number):f}"
    if one.type == "date":
        try:
            return date.fromisoformat(text).isoformat()
        except ValueError:
            raise Refused(f'must be a date such as 2027-03-31, not "{text[:40]}"') from None
    if one.type == "choice":
        if chosen := next((choice for choice in one.choices if fold(choice) == fold(text)), None):
            return chosen
        raise Refused(f"must be one of {', '.join(one.choices)}")
    return text if one.type == "section" else " ".join(text.split())


def _table(intake: Intake, one: Field, raw: Any) -> list[Row]:
    try:
        rows = _typed_rows(one, raw) if isinstance(raw, str) else raw or []
    except Refused as refusal:
        intake.questions.append(str(refusal))
        return []
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        intake.faults.append(f"{one.label} must be a list of rows, each with a value for every column.")
        return []
    if len(rows) > MAX_ROWS:
        intake.faults.append(f"{one.label} has over {MAX_ROWS} rows.")
    numbered = enumerate(rows[: MAX_ROWS + 1], 1)
    return [_record(intake, one.columns, row, f" in row {number}") for number, row in numbered]


def _typed_rows(table: Field, text: str) -> list[Row]:
    """One row to a line, as typed into a form or pasted from a sheet, with or without its headings."""
    columns = [column for column in table.columns if column.supplied]
    lines = [line for line in _NOT_TEXT.sub("", text).splitlines() if line.strip()]
    mark = next((mark for mark in "\t|;" if lines and mark in lines[0]), "," if columns[1:] else "|")
    rows = [next(csv.reader([line[:MAX_SECTION]], delimiter=mark, skipinitialspace=True)) for line in lines]
    headings = {fold(name) for column in columns for name in (column.key, column.label, column.heading)}
    if rows and all(fold(cell) in headings for cell in rows[0]):
        by_name = {fold(name): c.key for c in columns for name in (c.key, c.label, c.heading)}
        keys = [by_name[fold(cell)] for cell in rows.pop(0)]
    else:
        keys = [column.key for column in columns]
        if mark == ",":
            _check_commas(table, lines)
    return [
        {
            keys[at] if at < len(keys) else f"for value {at + 1}": cell
            for at, cell in enumerate(row)
            if cell.strip()
        }
        for row in rows
    ]


def _check_commas(table: Field, lines: list[str]) -> None:
    """Split at its comma, 112,3 would fill the next column with 3."""
    for number, line in enumerate(lines, 1):
        if split := _SPLIT_NUMBER.search(re.sub(r'"[^"]*"', '""', line[:MAX_SECTION])):
            raise Refused(
                f"{table.label}: {split[1][:40]} in row {number} could be one number or two.",
                "Put | between the values.",
            )


def as_typed(one: Field, value: str | list[Row]) -> str:
    """The inverse of taking it, for a form to start with."""
    if isinstance(value, str):
        return value
    keys = [column.key for column in one.columns if column.supplied]
    return "\n".join(" | ".join(_quoted(row.get(key, "")) for key in keys) for row in value)


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if "|" in cell or cell.startswith('"') else cell
