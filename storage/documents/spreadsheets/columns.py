"""Gives a column its SQL type and clean values, and says whatever it assumed or could not read."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from storage.documents.parsers.workbook import shown
from storage.documents.spreadsheets import Cells, Note, rows_named, two_ways
from storage.documents.spreadsheets.numbers import NO_VALUE, Amount, Day, amount_in, day_in, is_code, is_value
from storage.documents.spreadsheets.units import SIDES, negative_side, side_note

MAX_PLACES = 18
SAMPLE = 300
MAX_NAMED = 50  # unread cells that a query may name one by one
FAR_SMALLER = 30  # times, than every other number of its column

# Whole columns are matched at once, one cell to a line, since a call for each cell would be most of the work.
_CLEAN_NUMBERS = re.compile(r"(?:(?:-?+(?:0|[1-9][0-9]{0,14}+)(?:\.[0-9]{1,18}+)?+)?+\n)*+")
_GROUPED_NUMBERS = {
    mark: re.compile(
        rf"(?:(?:-?+(?:0|[1-9][0-9]{{0,2}}+(?:(?:[{group}][0-9]{{3}}){{1,4}}+|(?: [0-9]{{3}}){{1,4}}+|[0-9]{{0,12}}+))"
        rf"(?:[{mark}][0-9]{{1,18}}+)?+)?+\n)*+"
    )
    for mark, group in (".,", ",.")
}
_DURATIONS = re.compile(r"(?:(?:-?+[0-9]++(?::[0-9]{2}){1,2}+)?+\n)*+")
_SHORT_LINES = re.compile(r"(?:.{0,18}+\n)*+")
_SURE_POINT = re.compile(r"\.(?![0-9]{3}\n)|(?<![0-9])0\.|[0-9]{4}\.")
_UNTIDY = (" \n", "\n ", "\t", "\r", "\u00a0", "\u200b", "\ufeff")
_EDGES = " \t\r\n\u00a0\u200b\ufeff"
_LIKE_A_CODE = re.compile(r"(?=.*[0-9])\w[\w./-]*")
_CLAUSE = re.compile(r"[0-9]{1,3}(?:(?:\.[0-9]{1,2}){2,}|\.[0-9]{1,2}(?:[a-f]|\([a-z]+\)))")
_MARKS = {".": "point", ",": "comma"}
_DECIMAL_COMMAS = Note("has decimal commas, read as points.")


class Typed(NamedTuple):
    type: str
    values: Sequence[str]  # "" is NULL
    notes: list[Note]  # each follows the column's name
    written: Sequence[str] | None = None  # the cells as they were, if the values lose something
    unit: str = ""  # the one that is written in its cells


class Column:
    """The cells under one heading. `rows` has the place of each on the sheet."""

    def __init__(self, cells: Sequence[Any], rows: Sequence[int], sheet: Cells) -> None:
        self._rows, self._sheet = rows, sheet
        kinds = set(map(type, cells)) if sheet.typed else {str}
        self._stored: set[str] = set()  # the numbers that the workbook holds as numbers
        self.texts: Sequence[str] = cells
        self._only_stored = False
        if kinds <= {float, int, str} and kinds != {str} and (str not in kinds or not _has_text(cells)):
            self.texts, self._only_stored = _digits(cells, has_gaps=str in kinds), True
        elif kinds != {str}:
            keys = list(zip(map(type, cells), cells, strict=True)) if bool in kinds else None  # True == 1
            texts = {key: _text(key[1] if keys else key) for key in set(keys or cells)}
            self.texts = list(map(texts.__getitem__, keys or cells))
            if kinds & {int, float}:
                self._stored = {_text(cell) for cell in set(cells) if type(cell) in (int, float)}
        self.joined = "\n".join(self.texts) + "\n"
        if self.joined[0] == " " or any(sign in self.joined for sign in _UNTIDY):
            self.texts = [text.strip(_EDGES).replace("\u00a0", " ") for text in self.texts]
            self.joined = "\n".join(self.texts) + "\n"

    @cached_property
    def _is_clean(self) -> bool:
        return self.joined.count("\n") == len(self.texts) and bool(_CLEAN_NUMBERS.fullmatch(self.joined))

    @cached_property
    def _sure_mark(self) -> str:
        """The decimal mark, if all cells are like 1.234,50 or all like 1,234.50, and one of them proves it."""
        if self._is_clean or self._only_stored or self._stored or self.joined.count("\n") != len(self.texts):
            return ""
        for mark, numbers in _GROUPED_NUMBERS.items():
            if numbers.fullmatch(self.joined) and re.search(rf"[{mark}](?![0-9]{{3}}\n)", self.joined):
                return mark
        return ""

    @cached_property
    def _all_texts(self) -> set[str]:
        return set(self.texts)

    @cached_property
    def _distinct(self) -> set[str]:
        """The different values, if the column may be one of numbers or dates."""
        sample = self.texts[:: len(self.texts) // SAMPLE + 1]
        filled = [text for text in sample if text and text.lower() not in NO_VALUE]
        if self._is_clean or self._sure_mark or (len(filled) > 20 and not any(map(is_value, filled))):
            return set()
        return {text for text in self._all_texts if text and text.lower() not in NO_VALUE}

    @cached_property
    def _amounts(self) -> dict[str, Amount]:
        if any(map(is_code, self._distinct - self._stored)) and not self._only_stored:
            return {}
        found = {text: amount for text in self._distinct if (amount := amount_in(text))}
        for text in found.keys() if self._only_stored else self._stored & found.keys():
            found[text] = Amount(dict.fromkeys(_MARKS, found[text].by_mark["."]), "")
        return found

    @cached_property
    def _days(self) -> dict[str, Day]:
        return {text: day for text in self._distinct - self._amounts.keys() if (day := day_in(text))}

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that its texts prove."""
        if self._is_clean:
            return {"."} if not self._only_stored and _SURE_POINT.search(self.joined) else set()
        if self._sure_mark:
            return {self._sure_mark}
        if not self._is_most(self._amounts):
            return set()
        return {mark for one in self._amounts.values() if len(one.by_mark) == 1 for mark in one.by_mark}

    @cached_property
    def orders(self) -> set[str]:
        """Which of the day and the month its texts prove to come first."""
        return {order for one in self._days.values() if len(one.by_order) == 1 for order in one.by_order}

    def typed(self, marks: set[str], orders: set[str]) -> Typed:
        """`marks` and `orders` are what the whole table proves, for a column that proves nothing itself."""
        if not self.joined.strip("\n"):
            return Typed("VARCHAR", self.texts, [])
        if self._sure_mark:
            return self._grouped_numbers(self._sure_mark)
        if self._is_clean:
            sure = self._only_stored or self.marks or "." not in self.joined
            if sure or (marks or {self._sheet.decimal_mark}) == {"."}:
                notes = self._as_text_note(not self._only_stored) + self._two_ways(".")
                return _as_numbers(self.texts, self.joined, notes)
            self._is_clean = False
            vars(self).pop("_distinct", None)
            vars(self).pop("_amounts", None)
        if self._is_most(self._amounts) and not self._has_codes() and not self._has_clauses():
            return self._numbers(self.marks or marks)
        if self._is_most(self._days) and not self._has_clauses():
            return self._dates(self.orders or orders)
        notes = self._spellings()
        if _DURATIONS.fullmatch(self.joined):
            notes.append(Note("has times as text, where 8:15 sorts after 26:00. Use epoch(…::INTERVAL)."))
        if code := next((text for text in sorted(self._distinct) if is_code(text)), ""):
            notes.append(Note(f"is text, to keep codes such as {code} whole."))
        if some := next((text for text in sorted(self._amounts) if "." in text or "," in text), ""):
            notes.append(Note(f"is text, though some of its cells are numbers, such as {some}."))
        return Typed("VARCHAR", self.texts, notes)

    def _spellings(self) -> list[Note]:
        """Notes a name that is spelt in two ways, in a column whose values repeat, since SQL tells them apart."""
        sample = self.texts[: 10 * SAMPLE]
        if len(sample) < len(self.texts) and 2 * len(set(sample)) > len(sample):
            return []
        seen: dict[str, str] = {}
        for text in sorted(self._all_texts):
            if (other := seen.setdefault(" ".join(text.casefold().split()).rstrip("."), text)) != text:
                both = f"“{other[:60]}” and “{text[:60]}”"
                return [
                    Note(f"has both {both}, which count as different.", brief=f"{both} are spelt differently")
                ]
        return []

    def _is_most(self, found: Collection[str]) -> bool:
        if not found or len(found) == len(self._distinct):
            return bool(found)
        hits = sum(map(found.__contains__, self.texts))
        return 2 * hits >= sum(map(self._distinct.__contains__, self.texts))

    def _has_codes(self) -> bool:
        """Whether it is whole numbers among such as 1200-A, which are names and not amounts."""
        others = self._distinct - self._amounts.keys()
        return any(map(_LIKE_A_CODE.fullmatch, others)) and all(map(str.isdigit, self._amounts))

    def _has_clauses(self) -> bool:
        """Whether such as 1.2.3 or 1.2a, which is no number and no date, shows that 1.2 and 1.10.12 are labels."""
        odd = self._distinct - self._amounts.keys() - self._days.keys()
        return any(map(_CLAUSE.fullmatch, odd)) and all(
            re.fullmatch(r"[0-9]{1,3}(?:\.(?!00)[0-9]{1,2})*", text) for text in self._distinct - odd
        )

    def _as_text_note(self, has_texts: bool) -> list[Note]:
        return (
            [Note("has numbers stored as text, read as numbers.")] if has_texts and self._sheet.typed else []
        )

    def _two_ways(self, mark: str) -> list[Note]:
        if self._only_stored:
            return []
        lines = "\n".join(sorted(self._all_texts - self._stored)) if self._stored else self.joined
        return two_ways.of_numbers(lines, self._stored, mark, self._sheet.decimal_mark)

    def _grouped_numbers(self, mark: str) -> Typed:
        lines = self.joined.replace(" ", "").replace("." if mark == "," else ",", "").replace(",", ".")
        notes = self._as_text_note(True) + ([_DECIMAL_COMMAS] if mark == "," else []) + self._two_ways(mark)
        return _as_numbers(lines.split("\n")[:-1], lines, notes)

    def _numbers(self, marks: set[str]) -> Typed:
        amounts, notes = (
            self._amounts,
            self._as_text_note(not self._only_stored and bool(self._amounts.keys() - self._stored)),
        )
        either = sorted(text for text, one in amounts.items() if len(set(one.by_mark.values())) > 1)
        units = sorted({one.unit for one in amounts.values()})
        likely = "." if {"$", "£"} & set(units) else self._sheet.decimal_mark
        mark = min(marks) if len(marks) == 1 else likely
        if len(self.marks) > 1:
            notes.append(Note("has both decimal points and decimal commas. Each is read as it stands.", True))
            amounts = {text: one for text, one in amounts.items() if text not in set(either)}
        elif either and len(marks) != 1:
            example = next((text for text in either if "," in text), either[0])
            ways = amounts[example].by_mark
            other = ways["," if mark == "." else "."]
            said = f"has {example}, read as {ways[mark]}. Could it mean {other}?"
            is_settled = mark == "." and ({"$", "£"} & set(units) or _are_thousands(amounts, set(either)))
            notes.append(Note(said, doubt=not is_settled))
        else:
            notes += ([_DECIMAL_COMMAS] if mark == "," and self.marks else []) + self._two_ways(mark)
        plain = {text: one.by_mark.get(mark) or min(one.by_mark.values()) for text, one in amounts.items()}
        sides = {one.side for text, one in amounts.items() if plain[text].strip("-0.")}
        if sides & SIDES:
            negative = negative_side(sides)
            notes.append(side_note(sides, negative))
            for text in (text for text, one in amounts.items() if one.side):
                plain[text] = ("-" if amounts[text].side == negative else "") + plain[text].lstrip("-")
        is_mixed = len(set(units) - {""}) > 1 or ("%" in units and self._has_bare_percents(amounts))
        if is_mixed:
            named = ", ".join(unit or "plain numbers" for unit in units)
            notes.append(Note(f"mixes {named}, which a sum would add together.", doubt=True))
        if units[-1:] not in ([], [""]) and ("%" in units or not is_mixed):
            said = (
                "has percentages, given as fractions: 15% is 0.15." if "%" in units else f"is in {units[-1]}."
            )
            notes.append(Note(said))
        values, lost = self._converted(plain, "a number", notes)
        typed = _as_numbers(values, "\n".join(plain.values()) + "\n", notes)
        written = self.texts if lost or is_mixed or sides & SIDES else None
        return typed._replace(written=written, unit="" if is_mixed else max(units, default=""))

    def _has_bare_percents(self, amounts: Mapping[str, Amount]) -> bool:
        return any(not one.unit and Decimal(min(one.by_mark.values())) for one in amounts.values())

    def _dates(self, orders: set[str]) -> Typed:
        either = sorted(text for text, one in self._days.items() if len(set(one.by_order.values())) > 1)
        notes = []
        if either and len(orders) != 1:
            ways = " or ".join(day[:10] for day in self._days[either[0]].by_order.values())
            said = f"is left as text, since {either[0]} could be {ways}. Is the day or the month first?"
            return Typed("VARCHAR", self.texts, [Note(said, doubt=True)])
        order = min(orders, default="day")
        notes += two_ways.of_dates(self._days)
        if either:
            notes.append(Note(f"has the {order} first, as other dates in the table show."))
        if any(one.short_year for one in self._days.values()):
            notes.append(Note("has two-digit years, read as 1950 to 2049."))
        plain = {
            text: one.by_order.get(order) or min(one.by_order.values()) for text, one in self._days.items()
        }
        values, lost = self._converted(plain, "a date", notes)
        has_times = any(" " in day for day in plain.values())
        if has_times:
            notes.append(Note("has times of day. To compare, join or group whole days, add ::DATE."))
        return Typed("TIMESTAMP" if has_times else "DATE", values, notes, self.texts if lost else None)

    def _converted(self, plain: Mapping[str, str], kind: str, notes: list[Note]) -> tuple[list[str], bool]:
        """The column's values, and whether any cell was lost. Adds notes on the cells that became NULL."""
        unread = self._all_texts - plain.keys() - {""}
        odd = unread & self._distinct
        for some, doubt in ((odd, True), (unread - odd, False)):
            if some:
                rows = [row for row, text in zip(self._rows, self.texts, strict=True) if text in some]
                examples = ", ".join(f"“{text[:60]}”" for text in sorted(some)[:3])
                said = f"is not {kind} in {rows_named(rows)}, and counts as empty there: {examples}."
                notes.append(Note(said, doubt, cells=tuple(sorted(some)) if len(some) <= MAX_NAMED else ()))
        convert: Callable[[str], str] = {**plain, **dict.fromkeys(unread | {""}, "")}.__getitem__
        return list(map(convert, self.texts)), bool(odd)


def _are_thousands(amounts: Mapping[str, Amount], either: set[str]) -> bool:
    """Whether each such as 30,000 would, as 30, be far smaller than all of the column's plain numbers."""
    sizes = (abs(Decimal(min(one.by_mark.values()))) for text, one in amounts.items() if text not in either)
    sure = [size for size in sizes if size]
    if len(sure) < 2 or not all("," in text for text in either):
        return False
    return FAR_SMALLER * max(abs(Decimal(amounts[text].by_mark[","])) for text in either) < min(sure)


def _digits(cells: Sequence[Any], has_gaps: bool) -> list[str]:
    """Numbers with the digits that Excel keeps. Formatting them all at once is quicker."""
    if has_gaps:
        return [cell if cell == "" else f"{cell:.15g}" for cell in cells]
    return ("%.15g\n" * len(cells) % tuple(cells)).splitlines()


def _has_text(cells: Sequence[Any]) -> bool:
    return list(map(type, cells)).count(str) > cells.count("")


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    return str(cell) if isinstance(cell, date) and not isinstance(cell, datetime) else shown(cell)


def _as_numbers(values: Sequence[str], lines: str, notes: list[Note]) -> Typed:
    """Chooses a type that holds every digit of `lines`, which has each value at least once."""
    places = 0
    while places <= MAX_PLACES and re.search(rf"\.[0-9]{{{places + 1}}}", lines):
        places += 1
    is_long = not _SHORT_LINES.fullmatch(lines)
    if is_long:
        largest = max(abs(Decimal(line)) for line in lines.split())
        if largest >= 10**19 or (places > MAX_PLACES and largest < Decimal("0.001")):
            return Typed("DOUBLE", values, [*notes, Note("has numbers too large or small for exact sums.")])
    if places > MAX_PLACES:
        notes = [*notes, Note(f"is rounded to {MAX_PLACES} decimal places.")]
    return Typed(f"DECIMAL(38,{min(places, MAX_PLACES)})" if places or is_long else "BIGINT", values, notes)
