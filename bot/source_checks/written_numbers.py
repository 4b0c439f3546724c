"""The numbers in a message or a file, each with the unit, the words and the row's label that stand with it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count

from bot.source_checks.inches import with_plain_figures
from bot.source_checks.named_columns import Cell, named_rows, sheet_cells
from bot.source_checks.slots import Slot, label_columns, words_of
from bot.source_checks.value_sources import LESS, bare_figures, bound_after, ways_to_read
from tree.keys import fold
from tree.units import measure_of, units_named

NEW_ROW = ""  # for a label that is shaped like the rows' and is none of them
NEXT_ROWS = 3  # "core 5" is a label if the table goes up to core 2

_FIRST_MARK = 0xF0000  # a label is replaced by a character for private use
_MARK = re.compile("[\U000f0000-\U000fffff]")
_RUN = re.compile(rf"{_MARK.pattern}\)(?:[ ,&/+-]*(?:[^\W\d]{{1,3}} +)?{_MARK.pattern}\))*")
_ID_START = re.compile(r"(?:[A-Za-z]+|\b[A-Z]+-|#)$")
_LIST_MARK = re.compile(r"^1?[0-9][.)] (?=.*[0-9])")
_CLAUSE_END = re.compile(rf";|[.!?] |(?<!{_MARK.pattern}\)), (?![-−<>]?\.?[0-9])|, (?=[^\W\d])")


@dataclass(eq=False, slots=True)
class Written:
    ways: tuple[Decimal, ...]  # 4,210 may be either of two numbers
    unit: str
    beyond: int  # 1 for "over 90" or "90+", -1 for "<77", or else 0
    before: list[str]  # the words since the last number, label or stop
    next_to: str  # the last of them, unless a comma follows it
    after: str  # the word that follows it and its unit
    figure: str
    line: str
    column: str  # its letter in a file's table, or its place under headings that name fields
    under: Slot | None = None  # the numeric field that its column's heading names
    row: Sequence[Cell] = ()  # all its row's cells, under such headings
    text: int = 0
    item: int = 0  # a label or a clause begins a new one
    nth: int = 0  # of its item's numbers
    rows: tuple[str, ...] = ()  # the labels in its item
    last_rows: tuple[str, ...] = ()  # or else the last in its line
    is_alone: bool = False  # in its item
    is_awaited: bool = False  # that label has had no number yet
    place: tuple[object, ...] = ()  # the same for numbers that stand alike in items that are written alike


def lines_in(text: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each line as people see it, with its cells by their letters. A plain line is one cell with no letter."""
    for line in dict.fromkeys(text.split("\n")):
        cells = sheet_cells(line) or [("", re.sub(r"^[0-9]+: ", "", line).strip())]
        yield " | ".join(cell for _, cell in cells), cells


class Labels:
    """Finds C2 as "c2" or "core 2", and C7 as a row that the table lacks."""

    def __init__(self, slots: list[Slot], texts: Sequence[str]) -> None:
        columns = label_columns(slots).values()
        self.columns = list(columns)
        self.names = [NEW_ROW, *dict.fromkeys(cell for slot in columns for cell in slot.cells if cell)]
        self.by_name = {fold(name): at for at, name in enumerate(self.names)}
        ends = [one for name in self.names if (one := re.fullmatch(r"(\D*)([0-9]{1,9})", name))]
        self.by_number = {int(one[2]): self.by_name[fold(one[0])] for one in ends}
        self.last = max((len(self.names), *self.by_number)) + NEXT_ROWS
        readings = {word for slot in slots if slot.field.type == "number" for word in slot.words}
        headings = either({fold(slot.field.label) for slot in columns} - readings)
        letters = [name for name in self.names if len(name) == 1 and name.isalpha()]
        plain = either(name for name in self.names if name[1:] and not name.isdigit())
        ways = [
            rf"(?P<name>{plain})",
            rf"(?:{headings}) #?(?P<number>[0-9]{{1,9}})",
            rf"(?:{either(one[1] for one in ends if one[1])})(?P<other>[0-9]{{1,9}})",
            rf"^(?P<first>{either(name for name in self.names if name.isdigit())})(?=[ ,|\t)]+\S*[0-9])",
        ]
        pattern = rf"(?:{'|'.join(ways)})(?![a-z0-9]|\.[0-9])"
        if letters:  # but the C of "79 C" is a unit, and "A crack" names no row
            touch = any(re.search(rf"\b{letters[0]}[0-9]", text) for text in texts)
            pattern += rf"|(?:{headings}) (?P<named>[a-z])\b|(?<!°)(?P<letter>(?-i:[A-Z]))"
            pattern += rf"(?=[ :=-]{{{0 if touch else 1},3}}[<>]?[0-9])"
            pattern += rf"|(?<![0-9°] )(?<!°)(?P<known>(?-i:{either(set(letters) - {'A', 'I'})}))\b"
        self.pattern = re.compile(rf"(?<![a-z0-9.'’])(?:{pattern})", re.IGNORECASE)

    def marked(self, text: str) -> str:
        return self.pattern.sub(self._mark, _MARK.sub(" ", text))

    def _mark(self, found: re.Match[str]) -> str:
        kind = found.lastgroup or ""
        at = self.by_name.get(fold(found[kind]), 0)
        if kind in ("number", "other"):
            at = self.by_number.get(int(found[kind]), 0) if kind == "number" else 0
            is_apart = not re.search(r"[^\s0-9#][0-9]+$", found[0])
            more = re.match(r"[^\w.]{1,4}[0-9]", found.string[found.end() : found.end() + 5])
            if is_apart and int(found[kind]) > self.last and not more:
                return found[0]
        return f" {chr(_FIRST_MARK + at)})"  # the bracket keeps the dash of A-280 from being a sign

    def within(self, marked: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.names[ord(mark) - _FIRST_MARK] for mark in _MARK.findall(marked)))


def either(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(texts), key=lambda one: (-len(one), one)))) or "(?!)"


def written_in(texts: Sequence[str], slots: list[Slot], labels: Labels) -> Iterator[Written]:
    """In the order of writing. The parts of dates, times and ids are left out."""
    names = {word for slot in slots if slot.field.type == "number" for word in slot.words}
    measures, items = {measure_of(slot.unit) for slot in slots} - {""}, count()
    for at, text in enumerate(texts):
        commas_part = bool(re.search(r"[^\s0-9],[0-9]", labels.marked(text)))  # as in "Shower,57,14"
        named = named_rows(text, slots)
        for line, cells in lines_in(text):
            row = named.get(line, [])
            under = {it.column: it.slot for it in row if it.slot and it.slot.field.type == "number"}
            last: tuple[str, ...] = ()
            is_awaited = False
            for rows, parts in [row_item(row, labels)] if under else _items(cells, labels, commas_part):
                numbers = [one for part in parts for one in _numbers(*part, line, names, measures)]
                if not numbers:
                    last, is_awaited = rows or last, is_awaited or bool(rows)
                    continue
                if len(rows) > 1 and len(numbers) > 1:  # as in "C1 to C3: 4210, 4150, 4400"
                    rows = ()
                item, last = next(items), rows or last
                shape = hash(tuple((one.unit, *(one.before if n else ())) for n, one in enumerate(numbers)))
                for nth, one in enumerate(numbers):
                    one.text, one.item, one.nth, one.rows, one.last_rows = at, item, nth, rows, last
                    one.is_alone = not one.column and len(numbers) == 1
                    one.is_awaited = is_awaited and not nth
                    one.place = (at, one.column) if one.column else (shape, numbers[-1].after, nth)
                    one.under, one.row = under.get(one.column), row
                    yield one
                is_awaited = False


def row_item(row: Sequence[Cell], labels: Labels) -> tuple[tuple[str, ...], list[tuple[str, str]]]:
    """A row under named headings is one item. Its label is in the labels' column, or else in an unnamed one."""
    own = [cell for cell in row if cell.slot in labels.columns]
    if not own and row[0].slot is None and fold(row[0].text) in labels.by_name:
        own = [row[0]]
    parts = [(cell.column, labels.marked(cell.text)) for cell in row if cell not in own]
    if own and (at := labels.by_name.get(fold(own[0].text))):
        return (labels.names[at],), parts
    if own and own[0].text.isdecimal() and len(own[0].text) < 10:
        return (labels.names[labels.by_number.get(int(own[0].text), 0)],), parts
    texts = (cell.text for cell in own or row if own or cell.slot is None)
    return labels.within("".join(map(labels.marked, texts)))[:1], parts


def _items(
    cells: list[tuple[str, str]], labels: Labels, commas_part: bool
) -> Iterator[tuple[tuple[str, ...], list[tuple[str, str]]]]:
    """A line's items, each with its labels. Those come first, unless the clause has them after its numbers."""
    if cells[0][0]:
        marked = [(column, labels.marked(cell)) for column, cell in cells]
        yield labels.within("".join(cell for _, cell in marked))[:1], marked
        return
    text = labels.marked(_LIST_MARK.sub("", cells[0][1]))
    for clause in _CLAUSE_END.split(re.sub(",(?=[-0-9])", " | ", text) if commas_part else text):
        parts, runs = _RUN.split(clause), [labels.within(run) for run in _RUN.findall(clause)]
        follow = any(bare_figures(parts[0])) and not any(bare_figures(parts[-1]))
        for rows, part in zip([*runs, ()] if follow else [(), *runs], parts, strict=True):
            yield rows, [("", f"){part}" if rows and not follow else part)]


def _numbers(column: str, text: str, line: str, names: set[str], measures: set[str]) -> Iterator[Written]:
    end = 0
    for found in bare_figures(with_plain_figures(text)):
        bound, sign, figure, exponent, word = (part.strip() for part in found.groups(""))
        gap, unit = found.string[end : found.start()][-120:], word if _is_unit(word, measures) else ""
        end = max(end, found.end() + (len(found[5]) if unit else 0))
        touching = _ID_START.search(gap[-20:])
        is_id = touching and not (bound or unit or fold(touching[0]) in names) and figure.isdigit()
        ways = [Decimal(f"{'-' if sign else ''}{one}{exponent}") for one in ways_to_read(figure)]
        if is_id or not ways or found[5] in ("st", "nd", "rd", "th"):
            continue
        after = "".join(re.findall(r"^ ?([^\W\d_]+)", fold(found.string[end : end + 30])))
        beyond = _beyond(fold(bound or bound_after(found)))
        is_a_list = "." in figure and len(ways) == figure.count(",") + 1  # 1.5,2.5
        next_to = "".join(words_of(gap.rpartition(",")[2])[-1:])
        for each in zip(ways) if is_a_list else [tuple(ways)]:
            yield Written(each, unit, beyond, words_of(gap), next_to, after, figure, line, column)


def _is_unit(word: str, measures: Collection[str]) -> bool:
    """A unit that is also a word, such as "bar", is one only if some field has its measure."""
    measure = measure_of(word) if word != "a" else ""
    is_plain = re.fullmatch("[B-Zgmh]", word) or (word[1:] and measure == "time")
    return bool(units_named(word) or (measure and (is_plain or measure in measures)))


def _beyond(bound: str) -> int:
    if not bound or re.search("[=≤≥]|^at ", bound):
        return 0
    return -1 if re.search(rf"<|\b(?:{LESS})\b", bound) else 1
