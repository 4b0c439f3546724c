"""The numbers in a message or a file, each with what stands around it."""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple

from bot.source_checks.value_sources import LESS, bare_figures, bound_after, ways_to_read
from tree.keys import fold
from tree.units import measure_of, units_named

ROW = "¤"  # stands for a row's short name, such as B or J2

_CELL = re.compile(r"(?:^[0-9]+: | \| )([A-Z]{1,3})(?:[0-9]*:[A-Z]+[0-9]*)?=")
_LAST_WORD = re.compile(r"([^\W\d_]+)(?: is| was| of| at)?[ :=−–-]*$")
_SHORT_NAME = re.compile(r"(?<![0-9°] )(?<!°)\b[A-Z][0-9]{0,3}\b(?:[^,;.0-9]*)$")


class Written(NamedTuple):
    number: Decimal
    lead: str  # the word before it or before its list, ROW, or its column's letter in a file's table
    unit: str
    beyond: int  # 1 for "over 90" or "90+", -1 for "<77", or else 0
    in_row: bool  # a row's short name comes earlier in its clause
    before: str  # the words since the last number or stop
    counts: bool  # a word follows it, as in "12 pies"
    line: str


def lines_in(text: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each line as people see it, with its cells by their letters. A plain line is one cell with no letter."""
    for line in dict.fromkeys(text.split("\n")):
        before, *parts = _CELL.split(line)
        cells = [] if before else list(zip(parts[::2], parts[1::2], strict=True))
        cells = cells or [("", re.sub(r"^[0-9]+: ", "", line).strip())]
        yield " | ".join(cell for _, cell in cells), cells


def written_in(text: str, measures: Collection[str]) -> Iterator[Written]:
    """A word that need not be a unit, such as C or min, is one if it is of one of the fields' `measures`."""
    for line, cells in lines_in(text):
        for column, cell in cells:
            lead, end = "", 0
            for found in bare_figures(cell):
                bound, sign, figure, exponent, after = found.groups("")
                unit = _unit_after(found, measures)
                counts = not unit and len(after.strip()) > 1 and after.strip() != "and"
                gap = found.string[end : found.start()][-60:]
                if (
                    not end
                    or gap.strip(" ,/|") not in ("", "and", "was", "is", "at")
                    or (counts and "," in gap)
                ):
                    lead = _lead(gap)
                else:
                    lead = lead.replace("#", "")
                end = found.end() + (len(after) if unit else 0)
                before = fold(re.split("[,;.]", gap)[-1])
                in_row = bool(_SHORT_NAME.search(found.string[max(0, found.start() - 60) : found.start()]))
                beyond = _beyond(fold(bound or bound_after(found)))
                for number in ways_to_read(figure):
                    value = Decimal(f"{'-' if sign else ''}{number}{exponent}")
                    yield Written(value, column or lead, unit, beyond, in_row, before, counts, line)


def _unit_after(found: re.Match[str], measures: Collection[str]) -> str:
    word = (found[5] or "").strip()
    if re.match(r" [A-Za-z][ :=−–-]*[0-9]", found.string[found.end() : found.end() + 8]):
        return ""  # the C of "B 210 C 290" names the next reading
    expected = word != "a" and measure_of(word) in measures
    return word if expected or units_named(word) or word in ("g", "m") else ""


def _lead(gap: str) -> str:
    """A letter that touches its number gets a #, since J2 is a name unless readings are written so."""
    if not (before := _LAST_WORD.search(gap)):
        return ""
    if len(before[1]) > 1:
        return fold(before[1])
    return ROW + ("#" if gap[-1].isalpha() else "")


def _beyond(bound: str) -> int:
    if not bound or re.search("[=≤≥]|^at ", bound):
        return 0
    return -1 if re.search(rf"<|\b(?:{LESS})\b", bound) else 1
