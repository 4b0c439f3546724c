"""Finds whether a submitted file still shows the values that its verdict was worked out from."""

import re
from collections import Counter
from collections.abc import Mapping

from bot.messages import listed
from tree.deliverables.differences import quoted
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Spec, checked_keys
from tree.keys import fold

LINES_SHOWN = 3
REMARK_WORDS = 3  # a remark may mention a value, and is free to reword
_WORD = re.compile(r"[-−<>≤≥]?\w+(?:[-.,]\w+)*")
_MARKUP = re.compile(r"[\\*`]|^(?:#+|[-•]) |\brevision [0-9]+")


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _MARKUP.sub("", fold(line)).strip("| ").split("|")]


def changed_checked_values(spec: Spec, values: Evaluation, old: list[str], new: list[str]) -> tuple[str, ...]:
    """The warning, if a checked value's cell, line or column heading has changed, or the verdict, or the rows."""
    if not values.results:
        return ()
    keys = {"verdict", *checked_keys(spec)}
    rows: list[Mapping[str, object]] = [
        values.values,
        *(row for one in values.values.values() if isinstance(one, list) for row in one),
    ]
    cells = (cell for row in rows for key, cell in row.items() if key in keys and isinstance(cell, str))
    checked = {word for cell in cells for word in _WORD.findall(fold(cell))[:1]}

    remarks = [
        fold(text)
        for key, text in values.values.items()
        if key not in keys and isinstance(text, str) and len(text.split()) >= REMARK_WORDS
    ]

    def holds_one(cell: str) -> bool:
        for text in (line for remark in remarks for line in remark.splitlines()):
            cell = cell.replace(text, "")
        return not checked.isdisjoint(_WORD.findall(cell))

    def shown_in(line: str) -> tuple[str, ...]:
        """Its row's name and the whole of each cell that holds a checked value. A plain line is one cell."""
        return tuple(cell if at == 0 or holds_one(cell) else "" for at, cell in enumerate(_cells(line)))

    labels = {fold(column.label) for one in spec.fields for column in one.columns if column.key in keys}

    def headings_in(line: str) -> set[tuple[int, str]]:
        """Each checked column's place and heading, with its unit."""
        cells = enumerate(_cells(line) if "|" in line else ())
        return {(at, cell) for at, cell in cells if labels & {cell, cell.rpartition(" (")[0]}}

    removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    before, after = set(map(shown_in, removed)), set(map(shown_in, added))
    lost = [line for line in removed if shown_in(line) not in after and any(map(holds_one, shown_in(line)))]
    headed = [set(), *filter(None, map(headings_in, added))]
    lost += [line for line in removed if line not in lost and headings_in(line) not in headed]
    more = [
        line for line in added if "|" in line and shown_in(line) not in before and re.search("[0-9]", line)
    ]
    if not (lost or (more and len(rows) > 1)):
        return ()
    quotes = listed([f"“{quoted(line)}”" for line in lost or more], LINES_SHOWN)
    how = f"no longer has {quotes}" if lost else f"adds {quotes}"
    verdict = values.verdict.upper()
    return (
        f"This file {how}. Code worked out {verdict} from the draft's values, so check the verdict yourself.",
    )
