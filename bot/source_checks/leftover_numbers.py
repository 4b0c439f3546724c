"""Accounts for every written number, and says of each that is left over where it could be a reading."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from bot.source_checks.reading_sizes import ALIKE, ANY, CLOSE, FAR, distance, has_arbitrary_zero
from bot.source_checks.slots import PLAIN_WORDS, Slot, label_columns
from bot.source_checks.value_sources import figures
from bot.source_checks.written_numbers import NEW_ROW, Written
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Spec
from tree.unit_marks import is_own
from tree.unit_scales import power_between
from tree.units import measure_of

NEAR_WORDS = 2
LIMIT_NAMES = {"min", "minimum", "max", "maximum", "limit", "required", "allowed"}  # before or after it
LIMIT_LEADS = {"limits", "spec", "need", "needs", "require", "requires", "must"}  # only before it
_LITERAL = re.compile(r"(?<![\w.])-?[0-9]+(?:\.[0-9]+)?")


class Reading(NamedTuple):
    """What a leftover number would be in one field."""

    slot: Slot
    number: Decimal
    rows: tuple[int, ...]  # that its label names. A field outside a table has the one row 0
    is_new_row: bool
    is_limit: bool
    is_repeat: bool  # of a value of the field, and not written as a reading of its own
    is_plain: bool  # it is plainly written for those rows and this field
    in_other_unit: bool  # that code cannot convert
    is_far: bool  # in size


class Accounts:
    def __init__(
        self, spec: Spec, found: Evaluation, slots: list[Slot], written: list[Written], files: int
    ) -> None:
        self.files = files  # the first texts. A message may repeat a file's reading
        self.slots = [slot for slot in slots if slot.field.type == "number"]
        self.labels = {table: slot.cells for table, slot in label_columns(slots).items()}
        names = [name for cells in self.labels.values() for name in cells]
        self.are_coded = bool(names) and all(re.fullmatch(r"[A-Z]|[A-Z]*-?[0-9]+", name) for name in names)
        self.width = max(Counter(slot.table for slot in self.slots if slot.table).values(), default=1)
        self.plurals = {f"{word}s" for slot in label_columns(slots).values() for word in slot.words}
        self.limits = [_limits(spec, found, slot) for slot in self.slots]
        self.spans = [_span([*slot.numbers, *self.limits[at]]) for at, slot in enumerate(self.slots)]
        self.units = [{slot.unit} - {""} for slot in self.slots]
        self.cells: dict[Decimal, list[tuple[int, int]]] = defaultdict(list)  # by value, the slot and row
        for at, slot in enumerate(self.slots):
            rows = (row for row, cell in enumerate(slot.cells) if cell)
            for row, number in zip(rows, slot.numbers, strict=True):
                self.cells[number].append((at, row))
        self.used: dict[tuple[int, int], list[Written]] = defaultdict(list)
        self.places: dict[object, set[int]] = defaultdict(set)
        self.items: dict[tuple[int, int], set[int]] = defaultdict(set)  # the fields that each gave a value
        self.written = written
        self.in_line = Counter((one.text, one.line) for one in written)
        self.first: dict[Decimal, Written] = {}
        for one in reversed(written):
            self.first |= dict.fromkeys(one.ways, one)
        left = [one for one in written if not self._in_its_row(one)]
        spent = {one for one in sorted(left, key=lambda one: bool(one.rows)) if self._in_a_free_cell(one)}
        spare = _other_numbers(spec, found, slots, self.labels)
        self.left = [one for one in left if one not in spent and not self._spends(one, spare)]

    def _rows(self, at: int, names: Sequence[str]) -> tuple[int, ...]:
        labels = self.labels.get(self.slots[at].table, ()) if names else ()
        return tuple(row for row, name in enumerate(labels) if name and name in names)

    def _is_labelled(self, one: Written) -> bool:
        """Whether a label of the document and the number stand together."""
        return any(one.rows) and (one.nth < self.width or bool(one.column))

    def _named(self, one: Written, among: Sequence[int]) -> list[int]:
        words = {*one.before, *(word.removesuffix("s") for word in one.before)}
        scores = {at: len(words & self.slots[at].words) for at in among}
        return [at for at in among if scores[at] == max(scores.values()) > 0]

    def _holders(self, one: Written) -> list[tuple[int, int]]:
        cells = [] if one.beyond else [cell for number in one.ways for cell in self.cells.get(number, ())]
        named = [at for at in range(len(self.slots)) if not self.slots[at].words.isdisjoint(one.before)]
        cells = [cell for cell in cells if one.under is None or self.slots[cell[0]] is one.under]
        return [
            (at, row)
            for at, row in cells
            if not (one.unit and self.slots[at].unit) or self._has_unit(one, at)
            if not named or at in named or (one.unit and not any(self._has_unit(one, it) for it in named))
        ]

    def _has_unit(self, one: Written, at: int) -> bool:
        return bool(one.unit) and any(is_own(one.unit, unit) for unit in self.units[at])

    def _use(self, one: Written, cell: tuple[int, int]) -> None:
        self.used[cell].append(one)
        self.items[one.text, one.item].add(cell[0])
        if self.slots[cell[0]].table:
            self.places[one.place].add(cell[0])
        if one.unit and not self.slots[cell[0]].unit:
            self.units[cell[0]].add(one.unit)

    def _in_its_row(self, one: Written) -> bool:
        names = one.rows or one.last_rows
        holders = self._holders(one) if any(names) else []
        met = set()
        for name in filter(None, names):
            if own := [(at, row) for at, row in holders if self.label(self.slots[at], row) == name]:
                self._use(one, next((cell for cell in own if cell not in self.used), own[0]))
                met.add(name)
        return bool(met) and met >= set(one.rows)

    def label(self, slot: Slot, row: int | None) -> str:
        labels = self.labels.get(slot.table)
        return labels[row] if labels and row is not None else ""

    def _in_a_free_cell(self, one: Written) -> bool:
        """A number that stands with a label cannot account for another row's value."""
        for at, row in self._holders(one):
            is_again = not self.slots[at].table and self._named(one, [at])
            is_anothers = self._is_labelled(one) and self._rows(at, one.rows)
            sides = {use.text < self.files for use in self.used.get((at, row), ())}
            if (is_again or (one.text < self.files) not in sides) and not is_anothers:
                self._use(one, (at, row))
                return True
        return False

    def _spends(self, one: Written, spare: Counter[tuple[str, Decimal]]) -> bool:
        """Whether a short text or a computed value accounts for it."""
        is_free = not (one.rows or one.under or self._named(one, range(len(self.slots))))
        for where in (*one.last_rows, *one.before[-1:], *(["*"] if is_free else [])):
            for key in ((where, abs(number)) for number in one.ways):
                if spare[key] > 0 and spare["*", key[1]] > 0:
                    spare.subtract({key, ("*", key[1])})
                    return True
        return False

    def readings(self, one: Written) -> Iterator[Reading]:
        """What it would be in each checked field that it could be a reading of."""
        for rank, (at, is_sure) in enumerate(self._fields_for(one)):
            slot, (away, number) = self.slots[at], self._distance(one, at)
            rows = self._rows(at, one.rows) if self._is_labelled(one) else ()
            is_plain = not rank and (is_sure or (bool(rows) and away <= CLOSE and not one.column))
            is_new = bool(slot.table and not rows and (NEW_ROW in one.rows or one.column))
            is_talk = one.is_alone and not (rows or is_new or one.beyond or (is_sure and slot.table))
            is_repeat = is_talk and any(at == it for it, _ in self.cells.get(number, ()))
            flags = is_new, number in self.limits[at], is_repeat, is_plain, self._power(one, at) is None
            if slot.is_checked:
                yield Reading(slot, number, rows if slot.table else (0,), *flags, away > FAR)

    def _fields_for(self, one: Written) -> list[tuple[int, bool]]:
        """Those that its unit, name, place and size allow, likeliest first, and whether more than size says so."""
        among = [at for at in range(len(self.slots)) if self._may_measure(one, at)]
        if headed := [at for at in among if self.slots[at] is one.under]:
            return [(headed[0], True)]
        named, placed = self._named(one, among), self._placed(one, among)
        is_count = one.after in self.plurals and not (one.unit or one.rows)  # "3 cores"
        if is_count or (one.text < self.files and not (placed or named or one.rows)):
            return []
        if just_named := [at for at in named if one.next_to in self.slots[at].words]:
            return [(at, True) for at in just_named]
        if placed and not one.is_alone:
            return [(at, True) for at in placed]
        times = {at: self._distance(one, at)[0] for at in among}
        if one.nth and not one.unit and self.first[one.ways[0]].item != one.item:  # as in "80 min, not 70"
            beside = self.items.get((one.text, one.item), ())
            among = [at for at in among if at in beside and times[at] <= CLOSE] or among
        within = [at for at in among if times[at] <= self._reach(one, at, at in named)]
        alike = [at for at in within if times[at] <= ALIKE] or [at for at in within if times[at] <= FAR]
        sure = {
            *placed,
            *(at for at in among if (at in named and at in within) or self._power(one, at) is None),
        }
        likely = sorted({*sure, *(alike or within)}, key=lambda at: (at not in sure, times[at], at))
        return [(at, at in sure) for at in likely]

    def _may_measure(self, one: Written, at: int) -> bool:
        if not one.unit or self._has_unit(one, at):
            return True
        return any(measure_of(one.unit) == measure_of(unit) != "" for unit in self.units[at])

    def _placed(self, one: Written, among: Sequence[int]) -> list[int]:
        """The columns of the used numbers that stand as it does. A number alone must be next to such an item."""
        if one.is_alone and self.are_coded and not one.rows:
            return []
        near = {at for step in (-1, 1) for at in self.items.get((one.text, one.item + step), ())}
        alike = self.places.get(one.place, ())
        return [at for at in among if at in alike and (at in near or not one.is_alone)]

    def _reach(self, one: Written, at: int, is_named: bool) -> Decimal:
        """The more plainly it is given as a reading, the less its size matters."""
        has_unit = self._has_unit(one, at)
        if has_unit and (is_named or not self._is_listed_by_name(one)):
            return ANY
        if is_named or (one.rows and not one.nth and not one.column):
            is_near = len(one.before) <= NEAR_WORDS + is_named
            return ANY if not one.before or (is_near and not one.after) else FAR
        if has_unit:
            is_colder = self._is_arbitrary(at) and max(one.ways) < self.spans[at][0]
            return ALIKE if one.after or is_colder else FAR
        is_bare = not re.search(r"[^\W\d]", one.line[:100])
        return FAR if is_bare or (one.is_awaited and not one.after) else ALIKE

    def _is_listed_by_name(self, one: Written) -> bool:
        """Whether a word beside it names it among a line's numbers, as in "125 mm embedment, 18 mm hole"."""
        has_name = len(one.before) == 1 or (bool(one.after) and not one.before)
        return has_name and not (one.rows or one.is_awaited) and self.in_line[one.text, one.line] > 1

    def _is_arbitrary(self, at: int) -> bool:
        return has_arbitrary_zero(self.units[at], self.slots[at].words)

    def _power(self, one: Written, at: int) -> int | None:
        if not one.unit or self._has_unit(one, at):
            return 0
        return power_between(one.unit, min(self.units[at]))

    def _distance(self, one: Written, at: int) -> tuple[Decimal, Decimal]:
        """How far outside the field's values and limits it lies, and the number in the field's unit."""
        is_arbitrary = self._is_arbitrary(at)
        numbers = (way.scaleb(self._power(one, at) or 0) for way in one.ways)
        return min((distance(number, *self.spans[at], is_arbitrary), number) for number in numbers)

    def copied_limits(self) -> Iterator[tuple[Slot, str]]:
        """The cells that equal their field's limit, where that number was only ever written as a limit."""
        for slot, limits in zip(self.slots, self.limits, strict=True):
            for number, cell in dict(zip(slot.numbers, filter(None, slot.cells), strict=True)).items():
                mentions = [one for one in self.written if number in one.ways] if number in limits else []
                if mentions and all(_is_called_a_limit(one, slot) for one in mentions):
                    yield slot, cell

    def has(self, slot: Slot, label: str, number: Decimal) -> bool:
        cells = self.cells.get(number, ())
        return any(self.slots[at] is slot and self.label(slot, row) == label for at, row in cells)

    def is_replaced(self, one: Written, slot: Slot, row: int) -> bool:
        """Whether the document's value was written after it. In "43.8, not 34.8" the older number is replaced."""
        uses = self.used.get((self.slots.index(slot), row), [])
        first = self.first[one.ways[0]]
        if not uses or (last := max(use.text for use in uses)) < one.text:
            return False
        return last > one.text or min((use.item, use.nth) for use in uses) > (first.item, first.nth)


def _is_called_a_limit(one: Written, slot: Slot) -> bool:
    """The "min" of "0.40 min" says so, unless the field may be a time. A word of the field's name does not."""
    unit = "" if measure_of(slot.unit) == "time" or not slot.unit else one.unit
    before = set(one.before[-NEAR_WORDS - 1 :])
    return bool((before & LIMIT_LEADS | {*before, unit, one.after} & LIMIT_NAMES) - slot.words)


def _span(numbers: Sequence[Decimal]) -> tuple[Decimal, Decimal]:
    """The least and the greatest. With no number to go by, any size is alike."""
    return min(numbers, default=-ANY), max(numbers, default=ANY)


def _limits(spec: Spec, found: Evaluation, slot: Slot) -> set[Decimal]:
    """The numbers that the checks hold this field against."""
    limits: set[Decimal] = set()
    for check in spec.checks:
        given = {limit for one in found.results if one.check == check.name for limit in one.limits}
        for part in re.split(r"\b(?:and|or)\b", check.test):
            if slot.field.key in re.findall(r"\w+", part):
                own = (one for one in given if one.partition("=")[0] in part)
                values = [one.partition("=")[2].rpartition(" [")[0] for one in own]
                limits.update(map(Decimal, _LITERAL.findall(" ".join((part, *values)))))
    return limits


def _other_numbers(
    spec: Spec, found: Evaluation, slots: list[Slot], labels: dict[str, tuple[str, ...]]
) -> Counter[tuple[str, Decimal]]:
    """Those of short texts and computed values: under "*", and under each one's row label and field name."""
    texts = [
        (cell, (*labels.get(slot.table, ())[row : row + 1], *slot.words))
        for slot in slots
        if slot.field.type not in ("number", "section") and slot.cells is not labels.get(slot.table)
        for row, cell in enumerate(slot.cells)
        if len(cell.split()) <= PLAIN_WORDS
    ]
    for top in spec.fields:
        value = found.values.get(top.key, "")
        for row, cells in enumerate(value if isinstance(value, list) else [{top.key: value}]):
            label, columns = labels.get(top.key, ())[row : row + 1], top.columns or (top,)
            texts += [(cells.get(one.key, ""), (*label, one.key)) for one in columns if one.formula]
    return Counter((where, n) for text, names in texts for n in figures(text) for where in {"*", *names})
