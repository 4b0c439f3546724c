"""What people typed into a document's form, and the warning of a revision that is made without it."""

import re
from collections import Counter
from itertools import zip_longest
from typing import NamedTuple

from bot.commands.deliverables.file_edits import CHANGES_SHOWN
from bot.messages import listed
from storage import answers, deliverables
from storage.database import Transaction
from storage.deliverables import DROPPED, Deliverable
from tree.deliverables.differences import quoted
from tree.deliverables.spec import Spec
from tree.deliverables.values import Fields

Cell = tuple[str, str]  # the key of a field or column, and its text


class Typed(NamedTuple):
    """One person's edit of the values, as far as it stands in the latest revision."""

    by: str
    added: Counter[Cell]  # each with how often the latest revision has it
    removed: Counter[Cell]  # likewise


def cells_of(values: Fields) -> Counter[Cell]:
    cells: Counter[Cell] = Counter()
    for key, value in values.items():
        for row in value if isinstance(value, list) else [{key: value}]:
            cells.update((name, text) for name, text in row.items() if text)
    return cells


def typed_in(tx: Transaction, latest: Deliverable) -> tuple[Typed, ...]:
    life = [one for one in deliverables.lineage(tx, latest) if one.body.evaluation]
    cells = [cells_of(one.body.evaluation.fields) for one in life if one.body.evaluation]
    found = []
    for one, after, before in zip_longest(life, cells, cells[1:]):
        answer, before, now = answers.get(tx, one.org, one.id), before or Counter(), cells[0]
        if answer and answer.record.by_hand:
            added = Counter({cell: now[cell] for cell in after - before if now[cell]})
            removed = Counter({cell: now[cell] for cell in before - after if now[cell] < before[cell]})
            found.append(Typed(" and ".join(one.body.cover.revisers) or "a person", added, removed))
    return tuple(found)


def _stands_in(text: str, now: str) -> bool:
    """A word or two may be there by chance, so they count only as a sentence of their own."""
    if len(text.split()) >= 4:
        return text in now
    if text == now or not any(map(str.isalpha, text)):
        return text == now
    return bool(re.search(rf"(?:^|[.!?;]\s+|\n){re.escape(text.rstrip('.'))}(?:[.;](?!\S)|\n|$)", now))


def typed_and_dropped(edits: tuple[Typed, ...], spec: Spec, values: Fields, revision: int) -> list[str]:
    """A warning for each edit that `values` undo. Words are kept if they stand inside a longer text."""
    cells, warnings = cells_of(values), []
    labels = {one.key: one.label for top in spec.fields for one in (top, *top.columns)}

    def count(key: str, text: str) -> int:
        return sum(times for (name, now), times in cells.items() if name == key and _stands_in(text, now))

    for edit in edits:
        undone = [("Added", *cell) for cell, times in edit.added.items() if count(*cell) < times]
        undone += [("Removed", *cell) for cell, times in edit.removed.items() if cells[cell] > times]
        quotes = [f"“{how}: {labels.get(key, key)}: {quoted(text)}”" for how, key, text in undone]
        if quotes:
            lines = " ".join(listed(quotes, CHANGES_SHOWN).split())
            warnings.append(
                f"{DROPPED}revision {revision} drops edits typed by {edit.by}. "
                f"Check that each is made again or is not needed: {lines}."
            )
    return warnings
