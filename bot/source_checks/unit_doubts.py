"""If any source mentions another unit of a checked field's measure, its values must stand with their own.

Where the other unit is mentioned does not matter, so no list of places can miss it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from bot.messages import listed
from bot.source_checks.column_headings import is_unit_cell, row_units
from bot.source_checks.copied_values import QUOTES_SHOWN
from bot.source_checks.queried_readings import column_unit, is_unconverted
from bot.source_checks.value_sources import Sighting, numbers_in, supplied_numbers
from storage.query_runs import QueryRun
from tree.deliverables.cells import PLAIN_NUMBER
from tree.deliverables.evaluation import UNSOURCED, Evaluation
from tree.deliverables.spec import Field, Spec, checked_keys
from tree.deliverables.spec_types import typed_for
from tree.deliverables.values import number_of
from tree.errors import Refused
from tree.keys import fold
from tree.unit_marks import is_other, is_own, unit_over
from tree.units import measure_of, units_named

if TYPE_CHECKING:
    from storage.documents.spreadsheets.runner import SourceRow, Spreadsheets, Trace


class UnitDoubts:
    def __init__(self, spec: Spec, found: Evaluation, texts: Iterable[str], read: Iterable[Sighting]) -> None:
        """`texts` are people's messages and the files that were read, and `read` is what tools showed."""
        self.fields, self.values = typed_for(spec, found.fields).spec.fields, found.fields
        every = [one for field in self.fields for one in field.columns or [field] if measure_of(_unit(one))]
        keys = checked_keys(spec) if found.results else ()
        self.checked = [one for one in every if one.supplied and one.type == "number" and one.key in keys]
        self.own_units = {_unit(one) for one in every}
        self.traces: dict[str, Trace] = {}  # by the key of the table that the query filled
        self.mentioned: set[str] = set()
        self.loose: set[str] = set()  # mentioned, and with no number or column of that source
        self.seen = set(read)
        self.unread = False
        for text in texts if self.checked else ():
            self.seen |= self._read(text)

    def _read(self, text: str, placed: Iterable[str] = ()) -> set[Sighting]:
        seen = numbers_in([text])
        beside = {unit for one in seen for unit in (one.after[0], unit_over(one.heading)[0], *one.in_row)}
        beside.update(placed)
        named = set(units_named(text.replace("_", " ")))
        self.mentioned |= named | beside
        self.loose |= {unit for unit in named if not any(unit in one for one in beside)}
        return seen

    def read_tables(self, runs: Iterable[QueryRun], sheets_of: Callable[[QueryRun], "Spreadsheets"]) -> None:
        """Takes in all that the queried files say: names, headings, titles, notes and cells."""
        for run in {run.paths: run for run in runs}.values() if self.checked else ():
            try:
                sheets = sheets_of(run)
                texts = sheets.texts()
            except Refused:
                self.unread = True
                continue
            placed = list(filter(is_unit_cell, texts))
            for path, table in ((one.path, one.table) for one in sheets.sources):
                placed += [*table.units.values(), *(unit_over(name)[0] for name in table.columns)]
                texts += [path, table.sheet, *table.columns, *(note.text for note in table.notes)]
                texts += [cells for *_, cells in table.left_out]
            self._read("\n".join(texts), placed)

    def lines(self, warned: Sequence[str]) -> list[str]:
        """Lines for the card, which hold Accept. A value that `warned` holds already gets none."""
        lines = []
        for one, value in dict.fromkeys(self._unconfirmed()):
            if (held := f"{UNSOURCED}{one.label} = {value}.") not in warned:
                others = listed(_others(self.mentioned, one), 3)
                lines.append(f"A source mentions {others}, so this may not be in {_unit(one)}. {held}")
        if lines[QUOTES_SHOWN:]:
            lines[QUOTES_SHOWN:] = [f"{UNSOURCED}{len(lines) - QUOTES_SHOWN:,} more."]
        return lines + [f"{UNSOURCED}the units of a queried file, which code could not read."] * self.unread

    def _unconfirmed(self) -> Iterator[tuple[Field, str]]:
        doubted = [one for one in self.checked if _others(self.mentioned, one)]
        loose = [unit for unit in self.loose if not any(is_own(unit, own) for own in self.own_units)]
        gainsaid = {one for one in doubted if _others(loose, one)}
        sightings: dict[object, list[Sighting]] = {}
        for sighting in self.seen if doubted else ():
            sightings.setdefault(sighting.number, []).append(sighting)
        for field in self.fields:
            if trace := self.traces.get(field.key):
                for one in (one for one in field.columns if one in doubted):
                    yield from ((one, value) for value in _queried(trace, one, one in gainsaid))
                continue
            for one, value in dict.fromkeys(supplied_numbers([field], self.values)):
                if one in doubted and (ways := sightings.get(number_of(value))):
                    is_mixed = any(_others(it.in_row, one) and not _beside(it, one) for it in ways)
                    if is_mixed or not any(_stands(it, one, one in gainsaid) for it in ways):
                        yield one, value


def _unit(one: Field) -> str:
    return one.unit or one.written_in


def _others(units: Iterable[str], one: Field) -> list[str]:
    return sorted(unit for unit in units if is_other(unit, False, _unit(one)))


def _beside(sighting: Sighting, one: Field) -> bool:
    return bool(sighting.after[0]) and is_own(sighting.after[0], _unit(one))


def _stands(sighting: Sighting, one: Field, is_gainsaid: bool) -> bool:
    """Whether the field's own unit is against the number, in its row, or in a heading that nothing contradicts."""
    if _beside(sighting, one):
        return True
    if _others([sighting.after[0], *sighting.in_row], one):
        return False
    over = "" if is_gainsaid else unit_over(sighting.heading)[0]
    return any(is_own(unit, _unit(one)) for unit in (over, *sighting.in_row) if unit)


def _queried(trace: "Trace", one: Field, is_gainsaid: bool) -> Iterator[str]:
    """The column's values that the query passed on unconverted, from cells that do not stand with its unit."""
    names = dict.fromkeys(name.removesuffix(" as written") for name in trace.origins[one.key])
    for row in trace.given:
        if not PLAIN_NUMBER.fullmatch(value := row.values.get(fold(one.key), "")):
            continue
        for name in names:
            cells = [it for source in row.sources for it in _cell(trace, source, name)]
            numbers = [it.number for it in cells if isinstance(it.number, Decimal)]
            is_copied = numbers and is_unconverted(Decimal(value), numbers)
            if is_copied and not all(_stands(it, one, is_gainsaid) for it in cells):
                yield value


def _cell(trace: "Trace", source: "SourceRow", name: str) -> list[Sighting]:
    columns = [one.lower() for one in trace.read[source.table].table.columns]
    text = (source.cells.get(f"{name} as written") or source.cells.get(name) or "").strip()
    if name not in columns or not re.search("[0-9]", text):
        return []
    in_row = row_units([(source.cells.get(one) or "").strip() for one in columns])[columns.index(name)]
    heading = f"({column_unit(trace, source.table, name)[0]})"
    seen = [Sighting(Decimal(text), text, False, ())] if PLAIN_NUMBER.fullmatch(text) else numbers_in([text])
    return [one._replace(heading=heading, in_row=in_row) for one in seen]
