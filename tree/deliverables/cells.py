"""Reads one number, date or yes/no as people write it. What can be read in two ways is asked about."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from decimal import Decimal

from tree.errors import Refused
from tree.keys import fold
from tree.signs import with_plain_signs
from tree.units import measure_of, same_unit

MAX_DIGITS = 20  # on each side of the decimal point
PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})")
NOT_APPLICABLE = ("n/a", "n/a.", "na", "n.a", "n.a.", "not applicable", "-", "--", "–", "—")
YES_NO = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}

_GAP = "'’\u00a0\u2009\u202f"
_QUANTITY = re.compile(
    rf"([+-]?)([$€£]?) ?([+-]?)([.,]?[0-9]+(?:[.,{_GAP}][0-9]+)*\.?)([eE][+-]?[0-9]+)?\s*(.*)", re.DOTALL
)
_PLAIN = str.maketrans("−–－０１２３４５６７８９．", "---0123456789.")
_DECIMAL = re.compile(r"[0-9]*[.,]?[0-9]*")
_GROUPED = re.compile(rf"([1-9][0-9]{{0,2}}([.,{_GAP}])[0-9]{{3}}(?:\2[0-9]{{3}})*)(?:(?!\2)[.,]([0-9]+))?")
_SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?: [0-9]{3}){1,6}(?![0-9])")
_EITHER = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_DECIMAL_COMMA = re.compile(r"[^0-9]{0,2}[0-9.]+,[0-9]{1,2}(?![0-9])")
_POINT_OR_THOUSANDS = re.compile(r"[^0-9]{0,2}[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9.,eE])")

NO_CLOCK = "Checks cannot use a clock time: ask for a number, such as the minutes taken."
_CLOCK_TIME = re.compile(
    r"(?:[01]?[0-9]|2[0-3])[:h][0-5][0-9](?::[0-5][0-9])?|(?:0?[1-9]|1[0-2])(?:[:.][0-5][0-9])? ?[ap]\.?m\.?"
)
_BOUND = re.compile(r"([<≤]|less than|below|under)|[>≥]|more than|greater than|above|over|tntc")
_NON_DETECT = re.compile(r"n\.?d\.?|bdl|bql|not detected|non.?detect(?:ed)?|none detected|absent")

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_MIDNIGHT = re.compile(r"[ t](?:0?0:00(?::00)?z?|12:00(?::00)? am)$")
_ORDINAL = re.compile(r"(?<=[0-9])(?:st|nd|rd|th)\b(?: of\b)?")


class Ambiguous(Refused):
    """Only whoever wrote the value can say what it means."""


def quantity(text: str) -> tuple[Decimal, str] | None:
    """The number that a text starts with, and whatever stands as its unit. None if there is no number."""
    text = with_plain_signs(text.strip().translate(_PLAIN))
    found = _QUANTITY.fullmatch(text)
    if found is None:
        return None
    sign, currency, later_sign, figure, exponent, unit = found.groups("")
    if (sign and later_sign) or (currency and unit):
        return None
    if text.startswith("- "):
        raise Ambiguous(f"is {text[:40]}, which could be -{figure} or {figure}: write which")
    if _EITHER.fullmatch(figure) and not exponent:
        raise Ambiguous(
            f"is {figure}, which could be {figure.replace(',', '')} or {figure.replace(',', '.')}: write which"
        )
    if _DECIMAL.fullmatch(figure):
        digits = figure.replace(",", ".")
    elif grouped := _GROUPED.fullmatch(figure):
        digits = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or ''}"
    else:
        return None
    if len(exponent) > 5 or not PLAIN_NUMBER.fullmatch(plain := f"{Decimal(digits + exponent):f}"):
        raise Refused(f"has over {MAX_DIGITS} digits on one side of the decimal point")
    return Decimal(sign + later_sign + plain), currency or unit


def is_clock_time(text: str) -> bool:
    return bool(_CLOCK_TIME.fullmatch(fold(text)))


def number_in(text: str, unit: str) -> tuple[Decimal, bool]:
    """A number in this unit, and whether the unit was written."""
    if spaced := _SPACED.match(text):
        joined = spaced[0].replace(" ", "")
        if " 0" not in spaced[0]:
            raise Ambiguous(f"is {spaced[0]}, which could be two numbers: if it is one, write {joined}")
        text = joined + text[spaced.end() :]
    found, bound = quantity(text), _BOUND.match(fold(text))
    if (bound and bound[1]) or _NON_DETECT.fullmatch(fold(text)):
        raise Ambiguous(
            f'is "{text[:40]}", and needs a number: give the one that your firm reports for it, '
            "such as the detection limit, and say so in a remark"
        )
    if bound:
        raise Ambiguous(f'is "{text[:40]}", which could be any higher number: give the measured one')
    if is_clock_time(text):
        raise Refused(
            f'must be a plain number{unit and " in "}{unit}, not "{text}". Checks cannot use a clock time, even '
            "written with a point: a lead can have the task type ask for the minutes taken"
        )
    if found and found[1] in ("°", "º", "˚") and measure_of(unit) == "temperature":
        return found[0], False
    if found is None or (found[1] and not (unit and same_unit(found[1], unit))):
        raise Refused(f'must be a plain number{unit and " in "}{unit}, not "{text[:40]}"')
    return found[0], bool(found[1])


def mixed_marks(cells: Collection[str]) -> set[str]:
    """The cells whose point may be for thousands, as in 12.000 beside 112,3."""
    if not any(map(_DECIMAL_COMMA.match, cells)):
        return set()
    return set(filter(_POINT_OR_THOUSANDS.match, cells))


def has_decimal_comma(text: str) -> bool:
    return bool(_DECIMAL_COMMA.match(text))


def dates_in(text: str) -> list[date]:
    """Every day that the text could mean."""
    bare = _ORDINAL.sub("", _MIDNIGHT.sub("", _WEEKDAY.sub("", fold(text))))
    if re.fullmatch(r"[0-9]{8}", bare):
        bare = f"{bare[:4]}-{bare[4:6]}-{bare[6:]}"
    parts = re.split(r"[\s,./-]+", bare.rstrip("."))
    return sorted(_readings(parts)) if len(parts) == 3 else []


def could_be_date(digits: str) -> bool:
    """Whether six or eight digits are a day with its separators left out, in any usual order."""
    if not re.fullmatch(r"[0-9]{6}(?:[0-9]{2})?", digits):
        return False
    year_last = f"{digits[:2]}-{digits[2:4]}-{digits[4:]}"
    days = dates_in(year_last) + dates_in(digits if digits[6:] else f"20{digits}")
    return any(not digits[6:] or 1900 <= day.year < 2100 for day in days)


def date_in(text: str) -> date:
    readings = dates_in(text)
    if not readings:
        raise Refused(f'must be a date such as 2027-03-31, not "{text[:40]}"')
    if any(reading.year < 1000 for reading in readings):
        raise Ambiguous(f"is {text[:40]}, with a short year: give all four digits, as in 2027-03-31")
    if readings[1:]:
        raise Ambiguous(f"is {text[:40]}, which could be {readings[0]} or {readings[1]}: write which")
    return readings[0]


def _readings(parts: list[str]) -> set[date]:
    first, second, third = parts
    orders = [(first, second, third)] if len(first) == 4 and first.isdigit() else []
    orders = orders or [(third, first, second), (third, second, first)]
    found = set()
    for year, month, day in orders:
        named = [
            at for at, name in enumerate(_MONTHS.split(), 1) if len(month) > 2 and name.startswith(month)
        ]
        with suppress(ValueError, OverflowError):
            found.add(date(int(year) or 4, named[0] if named else int(month), int(day)))  # 00 is short too
    return found
