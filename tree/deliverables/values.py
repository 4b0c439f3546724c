"""Reads the values that Claude or a person supplied into their fields' types."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from typing import Any

from tree.deliverables.cells import (
    NOT_APPLICABLE,
    YES_NO,
    Ambiguous,
    date_in,
    has_decimal_comma,
    mixed_marks,
    number_in,
)
from tree.deliverables.pasted_tables import as_text, printable, rows_in
from tree.deliverables.spec import MAX_ROWS, MAX_SECTION, MAX_TEXT, Field
from tree.errors import Refused
from tree.keys import fold

CURRENCY_SIGNS = "$€£"
_THOUSANDS = re.compile(r"[-+$£ ]{0,3}[1-9][0-9]{0,2},[0-9]{3}")
Row = dict[str, str]
Fields = dict[str, str | list[Row]]


@dataclass
class Intake:
    """The values that were read, and what was wrong with them.

    The author can put a fault right. A question is about an input, which only its source can settle.
    """

    fields: Fields = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    whole: bool = True  # every input that was given could be read into a field


def take(fields: Sequence[Field], given: Mapping[str, Any]) -> Intake:
    """Reads the given values into their fields.

    A value that does not fit is kept as it was given, so that taking the result again finds the same.
    """
    intake = Intake()
    intake.fields = _record(intake, fields, given, "")
    return intake


def clean(text: str) -> str:
    return printable(text).strip()


def as_typed(one: Field, value: str | list[Row]) -> str:
    """A value as text, for a form to start with. It is the inverse of `take`."""
    return value if isinstance(value, str) else as_text(one, value)


def number_of(value: str) -> Decimal:
    """The number in a value that was taken, which may end in the unit that was written."""
    return Decimal(value.partition(" ")[0])


def _record(intake: Intake, fields: Sequence[Field], given: Mapping[str, Any], where: str) -> dict[str, Any]:
    known = {one.key for one in fields}
    for before, key in pairwise(["", *given]):
        if key in known:
            continue
        name, last = clean(str(key))[:60], clean(str(given.get(before, "")))[-40:]
        if name[:1].isdigit() and last[-1:].isdigit() and not given[key]:
            intake.faults.append(
                f"A comma ends a value, so {last},{name}{where} was read as two. "
                "Write a number with a decimal point and no comma, or put it in quotes."
            )
        else:
            intake.faults.append(f"There is no field {name}{where}.")
        intake.whole = False
    found: dict[str, Any] = {}
    for one in (one for one in fields if not one.formula and not one.plots):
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
    if not text or (one.optional and one.type in ("number", "date") and fold(text) in NOT_APPLICABLE):
        return ""
    try:
        if isinstance(raw, list | dict):
            raise Refused("must be one value")
        text = _typed(one, text)
        if where and one.type == "text":  # a table is edited with one row to a line
            text = " ".join(text.split())
    except Refused as refusal:
        (intake.questions if isinstance(refusal, Ambiguous) else intake.faults).append(
            f"{one.label}{where} {refusal}."
        )
        intake.whole = False
        return text[: MAX_SECTION + 1]
    if (one.min and number_of(text) < Decimal(one.min)) or (one.max and number_of(text) > Decimal(one.max)):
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
        text = text.replace(",", "") if _is_thousands(one, text) else text
        number, written = number_in(text, one.unit or one.written_in or _currency_of(one))
        return f"{number:f} {one.written_in}" if written and one.written_in else f"{number:f}"
    if one.type == "date":
        return date_in(text).isoformat()
    if one.type == "choice":
        choices, meant = {fold(choice): choice for choice in one.choices}, fold(text)
        if meant not in choices:
            meant = meant.removesuffix(".")
        if meant not in choices and meant in YES_NO and {"yes", "no"} <= choices.keys():
            meant = "yes" if YES_NO[meant] else "no"
        if meant in choices:
            return choices[meant]
        raise Refused(f'must be one of {", ".join(one.choices)}, not "{text[:40]}"')
    if one.type in ("section", "photo"):
        return text
    return "\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip())


def _is_thousands(one: Field, text: str) -> bool:
    """Whether it is as £7,500 is, in a field of pounds or dollars that has no third decimal place."""
    is_money = _currency_of(one) in ("£", "$") or (one.format == "money" and one.unit in ("GBP", "USD"))
    is_finer = re.search(r"\.[0#]{3}", one.format)
    return is_money and not is_finer and bool(_THOUSANDS.fullmatch(text))


def _currency_of(one: Field) -> str:
    """The sign that its format writes, and that a person may therefore type."""
    return next((sign for sign in CURRENCY_SIGNS if sign in one.format), "")


def _table(intake: Intake, one: Field, raw: Any) -> list[Row] | str:
    try:
        rows = rows_in(one, printable(raw)) if isinstance(raw, str) else raw or []
    except Refused as refusal:
        intake.questions.append(str(refusal))
        return printable(raw)[: MAX_ROWS * MAX_TEXT]
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        intake.faults.append(f"{one.label} must be a list of rows, each with a value for every column.")
        intake.whole = False
        return []
    rows = [row for row in rows if any(cell is not None and clean(str(cell)) for cell in row.values())]
    if len(rows) > MAX_ROWS:
        intake.faults.append(f"{one.label} has {len(rows):,} rows, and the most is {MAX_ROWS}.")
        intake.whole = False
    rows = rows[: MAX_ROWS + 1]
    intake.questions += _mixed_marks(one, rows)
    return [_record(intake, one.columns, row, f" in row {number}") for number, row in enumerate(rows, 1)]


def _mixed_marks(table: Field, rows: list[dict[str, Any]]) -> list[str]:
    cells = [
        (f"{column.label} in row {number}", str(row.get(column.key, ""))[:MAX_TEXT].strip(), column)
        for number, row in enumerate(rows, 1)
        for column in table.columns
        if column.type == "number"
    ]
    unclear = mixed_marks({text for _, text, _ in cells})
    if any(has_decimal_comma(text) for _, text, _ in cells):
        unclear |= {text for _, text, column in cells if _is_thousands(column, text)}
    return [
        f"{where} is {text}, but other values have a decimal comma: use one decimal mark, and none for thousands."
        for where, text, _ in cells
        if text in unclear
    ]
