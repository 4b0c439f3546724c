"""How the lines about a number that the document lacks begin, and whether it has been entered since."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from tree.deliverables.evaluation import LEFT_OUT

REPLACED = "A reading that would fail was replaced: "
MISPLACED = "Written for a row that has another value: "
HOLDING = (LEFT_OUT, REPLACED, MISPLACED)
NO_EFFECT = "Written and not used. Tried one at a time, none added a failure: "
PARTLY_TRIED = "Written and not used. Tried without the rest of their row, so check that no row is missing: "

_LACKING = "The document lacks it"
_PLACE = re.compile(rf"{_LACKING}(?: in row “(.*?)”)?(?: under “(.*?)”)?\.$")


def lacking_at(row: str, key: str) -> str:
    """The end of the warning. `is_entered` reads the place back from it."""
    place = f" in row “{row}”" if row else ""
    return f"{_LACKING}{place}{f' under “{key}”' if key else ''}."


def is_entered(caveat: str, number: str, values: Mapping[str, Any]) -> bool | None:
    """Whether the values now have the number in its place. None if the caveat names no place."""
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
