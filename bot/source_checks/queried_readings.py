"""Finds the numbers that a query passed on without the bound or the unit that their cells or headings have."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from bot.messages import listed
from bot.source_checks.copied_values import QUOTES_SHOWN
from bot.source_checks.value_sources import Sighting, numbers_in, reworded
from tree.deliverables.cells import PLAIN_NUMBER
from tree.deliverables.evaluation import UNSOURCED
from tree.deliverables.spec import Field
from tree.keys import fold
from tree.unit_marks import is_other, unit_over
from tree.unit_scales import FRACTION, power_between

if TYPE_CHECKING:
    from storage.documents.spreadsheets.runner import Trace, TracedRow


def stripped(trace: "Trace", columns: Sequence[Field], are_checked: bool) -> list[str]:
    """Lines for the card. Those about checked columns hold Accept."""
    found = {
        (one, value): written
        for one in columns
        for row in trace.given
        if one.type == "number" and PLAIN_NUMBER.fullmatch(value := row.values.get(fold(one.key), ""))
        for written in _written_otherwise(trace, row, one, Decimal(value))
    }
    if not found:
        return []
    named = [f'{one.heading} {value} from "{written[:40]}"' for (one, value), written in found.items()]
    held = [f"{UNSOURCED}{one.label} = {value}." for one, value in found if are_checked]
    more = [f"{UNSOURCED}{len(held) - QUOTES_SHOWN:,} more."] if held[QUOTES_SHOWN:] else []
    return [f"Check these, which were written otherwise: {listed(named)}.", *held[:QUOTES_SHOWN], *more]


def _written_otherwise(trace: "Trace", row: "TracedRow", one: Field, value: Decimal) -> Iterator[str]:
    """A cell that the row also prints as it was written, in a text column, has lost nothing."""
    wanted = one.unit or one.written_in
    for name in dict.fromkeys(name.removesuffix(" as written") for name in trace.origins[one.key]):
        plain: dict[int, list[Decimal]] = {}
        for source in row.sources:
            text = (source.cells.get(name) or source.cells.get(f"{name} as written") or "").strip()
            if PLAIN_NUMBER.fullmatch(text):
                plain.setdefault(source.table, []).append(Decimal(text))
            elif reworded([one], {one.key: f"{value:f}"}, _unless_printed(text, row)):
                yield text
        for at, numbers in plain.items():
            unit, stands_as_unit = column_unit(trace, at, name)
            is_unlike = is_other(unit, stands_as_unit, wanted) and power_between(unit, wanted) != 0
            if is_unlike and is_unconverted(value, numbers):
                yield f"{numbers[0].normalize():f} {unit}"


def _unless_printed(text: str, row: "TracedRow") -> list[Sighting]:
    is_printed = text in row.values.values()
    return [one._replace(unclear=one.unclear and not is_printed) for one in numbers_in([text])]


def column_unit(trace: "Trace", at: int, name: str) -> tuple[str, bool]:
    table = trace.read[at].table
    heading = next((one for one in table.columns if one.lower() == name), name)
    unit = table.units.get(heading, "")
    if unit == FRACTION:
        return "", False
    return unit_over(f"({unit})" if unit else heading)


def is_unconverted(value: Decimal, numbers: Sequence[Decimal]) -> bool:
    """Whether it is one of the numbers, lies among them as a mean does, or is their sum."""
    half = Decimal("0.5").scaleb(int(value.as_tuple().exponent))
    return bool(value) and (
        min(numbers) - half <= value <= max(numbers) + half or abs(sum(numbers) - value) <= half
    )
