"""The fields and columns that Claude filled, each with its cells."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Field, Spec, checked_keys
from tree.deliverables.spec_types import typed_for
from tree.deliverables.values import number_of
from tree.keys import fold

PLAIN_WORDS = 4  # a longer text is prose


class Slot(NamedTuple):
    field: Field
    table: str
    cells: tuple[str, ...]  # blank where nothing was given
    words: frozenset[str]  # of its name
    is_checked: bool

    @property
    def unit(self) -> str:
        return self.field.unit or self.field.written_in

    @property
    def numbers(self) -> list[Decimal]:
        return [number_of(cell) for cell in self.cells if cell]


def slots_of(spec: Spec, found: Evaluation) -> Iterator[Slot]:
    keys = checked_keys(spec)

    def slot(one: Field, table: str, cells: Iterable[str]) -> Slot:
        words = frozenset(words_of(f"{one.label} {one.key}")) - {"of", "at", "in"}
        return Slot(one, table, tuple(cells), words, one.key in keys)

    for one in (one for one in typed_for(spec, found.fields).spec.fields if one.supplied):
        value = found.fields.get(one.key, "")
        if isinstance(value, list):
            for column in (column for column in one.columns if column.supplied and value):
                yield slot(column, one.key, (row.get(column.key, "") for row in value))
        elif not one.columns:
            yield slot(one, "", [value])


def label_columns(slots: list[Slot]) -> dict[str, Slot]:
    """Each table's first column of text."""
    return {slot.table: slot for slot in reversed(slots) if slot.table and slot.field.type == "text"}


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", fold(text))
