"""Finds a date whose month the cited page contradicts. Its day and year are checked as numbers."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree.rule_dates import MONTH

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = r"(?:[12][0-9]|3[01]|0?[1-9])"
_IN_WORDS = re.compile(
    rf"\b(?:(?P<before>{_DAY})(?:st|nd|rd|th)?(?:\s+day)?(?:\s+of)?[\s-]+|(?P<lead>in|by|of|from|until|since)\s+)?"
    rf"(?P<month>{MONTH})\b(?:(?(before)(?!)|\.?\s+(?P<after>{_DAY})(?:st|nd|rd|th)?\b))?"
    r"(?:[.,]?[\s-]+(?P<year>(?:19|20)[0-9]{2})\b)?",
    re.IGNORECASE,
)
_IN_FIGURES = re.compile(r"\b([0-9]{4}|[0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{1,2})(?![0-9])")


class _Date(NamedTuple):
    """A day or a year that is not given is 0."""

    day: int
    month: int
    year: int

    def differs_at_most_in_month(self, other: "_Date") -> bool:
        return all(not a or not b or a == b for a, b in ((self.day, other.day), (self.year, other.year)))

    def bears_out(self, other: "_Date") -> bool:
        is_as_exact = bool(self.day) or not other.day
        return self.month == other.month and is_as_exact and self.differs_at_most_in_month(other)


def wrong_months(sentence: str, cited: str, page: str, known: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """The sentence's dates that the page has with another month, and whether each looks copied.

    A sentence that has the page's date too is comparing them, or has worked one out from the other.
    """
    own = list(_dates(sentence))
    if not own:
        return
    in_cited, on_page, elsewhere = _all_in(cited), _all_in(page), _all_in("\n".join(known))
    stated = {one for _, readings in own for one in readings}
    for written, readings in own:
        if _has(in_cited, readings):
            continue
        is_exact, is_on_page = any(one.day for one in readings), _has(on_page, readings)
        rivals = {
            other
            for other in (on_page if is_exact and not is_on_page else in_cited)
            if (other.day or not is_exact or other in in_cited)
            and any(other.month != one.month and other.differs_at_most_in_month(one) for one in readings)
        }
        is_compared = any(other.bears_out(one) for other in rivals for one in stated)
        is_found = is_on_page or _has(elsewhere, readings)
        if rivals and not (is_compared and is_found):
            yield written, is_exact and not is_compared and not is_found


def _has(dates: set[_Date], readings: list[_Date]) -> bool:
    return any(date.bears_out(one) for date in dates for one in readings)


def _all_in(text: str) -> set[_Date]:
    return {one for _, readings in _dates(text, bare=True) for one in readings}


def _dates(text: str, bare: bool = False) -> Iterator[tuple[str, list[_Date]]]:
    """Each date as written, with the ways to read it. With `bare`, a month's name alone is one too."""
    for found in _IN_WORDS.finditer(text):
        name, day, year = found["month"], int(found["before"] or found["after"] or 0), int(found["year"] or 0)
        if year or (day and name != "may") or (name[0].isupper() and (bare or found["lead"])):
            written = found[0].removeprefix(found["lead"] or "").strip()
            yield written, [_Date(day, _MONTHS.index(name[:3].casefold()) + 1, year)]
    for found in _IN_FIGURES.finditer(text):
        first, second, third = (int(found[at]) for at in (1, 3, 4))
        if len(found[1]) == 4:
            readings = [_Date(third, second, first)]
        elif len(found[4]) == 4 or (len(found[4]) == 2 and found[2] != "."):  # 4.2.10 is a clause
            year = third if third > 99 else 2000 + third
            readings = [_Date(first, second, year), _Date(second, first, year)]
        else:
            continue
        if readings := [one for one in readings if 1 <= one.month <= 12 and 1 <= one.day <= 31]:
            yield found[0], readings
