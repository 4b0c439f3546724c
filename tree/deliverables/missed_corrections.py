"""The place that a warning about a missed correction names, and whether it has been filled since."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

_LACKING = "It reads as a correction, which the document lacks"
_PLACE = re.compile(rf"{_LACKING}(?: in row “(.*?)”)?(?: under “(.*?)”)?\.$")


def lacking_at(row: str, key: str) -> str:
    """The end of the warning. `is_entered` reads the place back from it."""
    place = f" in row “{row}”" if row else ""
    return f"{_LACKING}{place}{f' under “{key}”' if key else ''}."


def is_entered(caveat: str, number: str, values: Mapping[str, Any]) -> bool | None:
    """Whether the values now have the correction in its place. None if the caveat is about no correction."""
    if not (place := _PLACE.search(caveat)):
        return None
    name, key = place.groups("")
    rows = [row for value in values.values() if isinstance(value, list) for row in value]
    if name:
        rows = [row for row in rows if name in row.values()]
    cells = (
        cell.partition(" ")[0]
        for row in (*rows, {} if name else values)
        for column, cell in row.items()
        if isinstance(cell, str) and key in ("", column)
    )
    return any(re.fullmatch(r"-?[0-9]*\.?[0-9]+", one) and Decimal(one) == Decimal(number) for one in cells)
