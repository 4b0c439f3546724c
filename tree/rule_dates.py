"""Finds dates in prose, such as the day on which a rule's text says that it starts."""

import re
from contextlib import suppress
from datetime import date, timedelta

from tree.deliverables.cells import dates_in
from tree.errors import Refused

MONTH = (
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d(?!\d)"
DATE = (
    r"(?<![\w.,])(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(?:{_DAY}(?: of)?[ -]{MONTH}|{MONTH}\.? {_DAY}(?![.,]?\d))(?:,?[ -]{_YEAR})?|{MONTH} {_YEAR})"
)
_START = re.compile(
    r"\b(?:from|start(?:s|ing)?|effective|as of|w\.?e\.?f\.?|eff\.?|begin(?:s|ning)?|commencing|after|"
    r"(?:effect|force) on)"
    rf"(?: on| in)?(?: the)?(?: \w{{3,6}}day,?)? ({DATE}|{MONTH}|{_YEAR}(?=[,.] |\.?$)|next (?:week|month|year))"
    r"( (?:to|until|through) \S*(?: \S+)?)?",
    re.IGNORECASE,
)


def stated_starts(text: str, today: date) -> list[date]:
    """The coming days on which a text may say that it starts. "From 1 November to 31 March" is a season."""
    found: set[date] = set()
    for when, until in _START.findall(text):
        if re.search(_YEAR, when) or not re.search(MONTH, until, re.IGNORECASE):
            with suppress(Refused):
                found.update(_days(when.lower(), today))
    return sorted(day for day in found if day > today)


def _days(when: str, today: date) -> list[date]:
    following = {
        "next week": today + timedelta(days=7 - today.weekday()),
        "next month": (today.replace(day=28) + timedelta(days=4)).replace(day=1),
        "next year": date(today.year + 1, 1, 1),
    }
    if when in following:
        return [following[when]]
    if when.isdigit():
        return [date(int(when), 1, 1)]
    if re.fullmatch(rf"{MONTH}(?: {_YEAR})?", when, re.IGNORECASE):
        when = f"1 {when}"
    when = re.sub(r"/(\d\d)$", r"/20\1", when) if not re.search(_YEAR, when) else when
    if re.search(_YEAR, when):
        return dates_in(when)
    days = (day for year in (-1, 0, 1) for day in dates_in(f"{when} {today.year + year}"))
    return [day for day in days if -60 < (day - today).days <= 305]  # one just past has begun
