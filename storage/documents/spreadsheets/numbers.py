"""Reads a cell's text as an amount or a date, in each way that it could be meant. Its column then decides."""

import re
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from tree.deliverables.cells import NOT_APPLICABLE, dates_in

NO_VALUE = frozenset((*NOT_APPLICABLE, "null", "nan", "none", "$-", "$ -"))

_MONEY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_AMOUNT = re.compile(
    rf"(?P<before>[(+-]? ?(?P<first>{_MONEY})? ?[(+-]?) ?(?P<figure>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    rf"(?P<power>[eE][+-]?[0-9]{{1,3}})? ?(?P<after>[)-]? ?(?P<last>{_MONEY}|%)? ?[)-]?)"
    r"(?: ?(?P<side>[CcDd][Rr])\.?)?"
)
_PLAIN = str.maketrans("−–－’\u00a0\u2009\u202f０１２３４５６７８９．，％", "---'   0123456789.,%")
_FIGURES = {
    point: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}([{group}' ])(?:(?:[0-9]{{3}}\2)*|(?:[0-9]{{2}}\2)+)[0-9]{{3}})"
        rf"(?:[{point}]([0-9]*))?"
    )
    for point, group in (".,", ",.")
}
_NO_SIGN = re.compile(r"[^()+-]")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}|[0-9]+[eE][0-9]+|\+[0-9 ]{9,}")
_TIME = re.compile(
    r"[ T]([0-9]{1,2}):([0-5][0-9])(:[0-5][0-9](?:\.[0-9]{1,6})?)? ?(?:([ap])m)?$", re.IGNORECASE
)
_DAY = re.compile(
    r"[0-9]{1,4}([./-]) ?[0-9]{1,2}\1 ?[0-9]{2,4}|[0-9]{4}([./-])[0-9]{1,2}\2[0-9]"
    r"|(?:\w{3,9},? )?(?:[0-9]{1,2}\w{0,2}[ ./-]+[a-z]{3,9}|[a-z]{3,9}[ ./-]+[0-9]{1,2}\w{0,2})[ ,./-]+[0-9]{2,4}",
    re.IGNORECASE,
)
_SHORT_YEAR = re.compile(r"^(?![0-9]{4})(.*[ ./-])([0-9]{2})$")
_LAST_SHORT_YEAR = 49


class Amount(NamedTuple):
    by_mark: dict[str, str]  # the plain number, by the decimal mark that gives it
    unit: str  # a currency, or %
    side: str = ""  # Dr, or Cr, which is given as negative


class Day(NamedTuple):
    by_order: dict[str, str]  # the ISO date, by "day" or "month" first
    short_year: bool


def is_code(text: str) -> bool:
    """Whether digits are a name, as with a leading zero, which a number would lose."""
    return bool(_CODE.fullmatch(text))


def is_currency(text: str) -> bool:
    return bool(re.fullmatch(_MONEY, text))


def amount_in(text: str) -> Amount | None:
    found = _AMOUNT.fullmatch((text if text.isascii() else text.translate(_PLAIN)).removeprefix("'"))
    if found is None or (found["first"] and found["last"]):
        return None
    around = found["before"] + found["after"]
    sign = _SIGNS.get(around and _NO_SIGN.sub("", around))
    side = (found["side"] or "").title()
    if sign is None or (sign and side):
        return None
    sign = "-" if side == "Cr" else sign
    unit, by_mark = found["first"] or found["last"] or "", {}
    for mark, pattern in _FIGURES.items():
        if figure := pattern.fullmatch(found["figure"]):
            whole = figure[1].replace(figure[2], "") if figure[2] else figure[1]
            plain = sign + (whole or "0") + (f".{figure[3]}" if figure[3] else "")
            if found["power"] or unit == "%":
                plain = f"{Decimal(plain + (found['power'] or '')).scaleb(-2 if unit == '%' else 0):f}"
            by_mark[mark] = plain
    return Amount(by_mark, unit, side) if by_mark else None


@lru_cache(1_000)  # the first rows are looked at many times
def day_in(text: str) -> Day | None:
    clock = ""
    if time := _TIME.search(text):
        hour = int(time[1])
        if time[4]:
            hour = hour % 12 + (12 if time[4].lower() == "p" else 0)
        if hour > 23:
            return None
        text, clock = text[: time.start()].rstrip(", "), f" {hour:02}:{time[2]}{time[3] or ':00'}"
    if not _DAY.fullmatch(text):
        return None
    if short := _SHORT_YEAR.match(text):
        if re.fullmatch(r"[0-9]\.[0-9]\.", short[1]):  # 1.2.10 is more often a clause or a version
            return None
        text = f"{short[1]}{20 if int(short[2]) <= _LAST_SHORT_YEAR else 19}{short[2]}"
    days = [day for day in dates_in(text) if day.year >= 1000]
    lead = re.match(r"([0-9]{1,2})[./-] ?[0-9]", text)
    by_order = {
        order: f"{day}{clock.removesuffix(' 00:00:00')}"
        for day in days
        for order in ("day", "month")
        if not lead or getattr(day, order) == int(lead[1])
    }
    return Day(by_order, bool(short)) if by_order else None


def number_of(cell: object, mark: str = ".") -> Decimal | None:
    if type(cell) in (int, float):
        return Decimal(f"{cell:.15g}")
    if isinstance(cell, str) and (amount := amount_in(cell.strip())):
        return Decimal(amount.by_mark.get(mark) or next(iter(amount.by_mark.values())))
    return None


def is_day(cell: object) -> bool:
    return isinstance(cell, date) or (isinstance(cell, str) and day_in(cell.strip()) is not None)


def is_value(cell: object) -> bool:
    """Whether a cell holds a number or a date, and not words."""
    return number_of(cell) is not None or is_day(cell)
