"""The numbers with which people corrected a reading in a later message."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from bot.source_checks.value_sources import figures
from bot.source_checks.written_readings import ROW, Written, written_in
from tree.keys import fold

_CORRECTING = re.compile(
    r"\b(?:make (?:that|it)|should(?:['’]ve| have| be| read| say)|meant?|correct(?:ion|ed)"
    r"|typo|misread|instead|rather|change (?:that|it))\b|\bnot [-−]?\.?[0-9]|^\*[^*]*$"
)
_HEDGING = re.compile(r"\b(?:actually|sorry|oops)\b")
_DENIED = re.compile(r"(?:\bnot|\binstead of|\brather than|\(was)(?: [^\W\d_]+)?$")
_CLAUSE = re.compile(r"[,.] |;| and ")
_ONLY_NAMES = re.compile(r"(?:\W|\b(?:both|also|and|oh|sorry|oops|actually|correction)\b)*", re.IGNORECASE)


class Later(NamedTuple):
    """A number in a message that came after the readings."""

    written: Written
    message: int
    rows: tuple[str, ...]  # the names of the rows that it is about
    worded: bool  # the message is worded as a correction
    repeats: bool  # the message gives one of the document's readings
    old: bool  # an earlier message or a file has this number
    denied: bool  # as in "not 25.1"


def later_numbers(
    said: Sequence[str],
    files: Sequence[str],
    readings: Collection[Decimal],
    rows: Mapping[str, re.Pattern[str]],
    measures: Collection[str],
) -> Iterator[Later]:
    """A message is later if a file or an earlier message gave one of the document's `readings`."""
    values = {abs(number) for number in readings}
    earlier = {number for text in files for number in figures(text)}
    for at, text in enumerate(said):
        numbers = set(figures(text))
        if numbers and not values.isdisjoint(earlier):
            worded, repeats = bool(_CORRECTING.search(fold(text))), bool(values & numbers)
            hedged = bool(_HEDGING.search(fold(text)))
            for one, about in _by_row(text, rows, measures):
                denied = bool(_DENIED.search(one.before))
                # "sorry, back in 20 min" corrects nothing
                is_count = one.counts and not about and one.number == one.number.to_integral_value()
                corrects = worded or (hedged and not is_count)
                yield Later(one, at, about, corrects, repeats, abs(one.number) in earlier, denied)
        earlier |= numbers


def _by_row(
    text: str, rows: Mapping[str, re.Pattern[str]], measures: Collection[str]
) -> Iterator[tuple[Written, tuple[str, ...]]]:
    """Each number with the rows that its clause names, or else the last named, or else the message's."""
    about = named = tuple(name for name, pattern in rows.items() if pattern.search(text))
    for line in text.split("\n"):
        listed: tuple[str, ...] = ()  # as A1 is in "A1 and A3 should be 1.8"
        for clause in _CLAUSE.split(line):
            own = tuple(name for name in named if rows[name].search(clause))
            about = listed + own or about
            bare = clause
            for name in about:
                bare = rows[name].sub(" ; ", bare)
            listed = about if own and _ONLY_NAMES.fullmatch(bare) else ()
            for one in written_in(bare, measures):
                if one.lead != f"{ROW}#":
                    yield one._replace(line=line.strip()), about


def row_pattern(name: str, heading: str) -> re.Pattern[str]:
    """Finds C2 as "c2" or "core 2". A row called A is not named by "a crack", nor one called 2 by any 2."""
    article = r"(?! (?!is\b|was\b|should\b)[a-z])" if fold(name) == "a" else ""
    ways = [] if name.isdigit() else [re.escape(name) + article]
    short = re.fullmatch(r"[A-Za-z]*([0-9]+)", name)
    ways.append(rf"(?:{re.escape(heading)}|row) #?{re.escape(short[1] if short else name)}")
    return re.compile(rf"(?<![\w.'’])(?:{'|'.join(ways)})(?!\w|[.,][0-9])", re.IGNORECASE)
