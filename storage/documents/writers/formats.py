"""Writes a document's numbers and dates in their formats, with Babel."""

import decimal
import re
from copy import copy
from datetime import date
from decimal import Decimal

from tree.deliverables.formats import DATE_LENGTHS, MONEY, OWN_DATES, Format
from tree.deliverables.spec import Field
from tree.errors import Refused

DEFAULT_LOCALE = "en_US"
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_NUMBER = re.compile(r"(-?[0-9]+(?:\.([0-9]+))?)( .*)?")
_CURRENCY = re.compile(r"[$€£¥₹¤]")
_PRECISION = 60


def check_locale(name: str) -> None:
    from babel import Locale, UnknownLocaleError

    try:
        Locale.parse(name)
    except (UnknownLocaleError, ValueError):
        raise Refused(f"There is no locale {name}.", "Write one like en_GB or de_DE.") from None


def written(one: Field, value: str, how: Format | None, exact: bool) -> str:
    """The value as the document shows it. A number loses no digit, nor does an `exact` date, whatever its format."""
    if how is None:
        return value
    locale = how.locale or DEFAULT_LOCALE
    check_locale(locale)
    if _DAY.fullmatch(value):
        from babel.dates import format_date

        whole = how.pattern in DATE_LENGTHS or {"d", "M", "y"} <= set(re.sub(r"'[^']*'", "", how.pattern))
        pattern = how.pattern if how.pattern and (whole or not exact) else "long"
        return format_date(date.fromisoformat(value), pattern, locale)
    if found := _NUMBER.fullmatch(value):
        as_given = f"0.{'0' * len(found[2])}" if found[2] else "0"
        return _number(one, Decimal(found[1]), how.pattern or as_given, how) + (found[3] or "")
    return value


def own_date(day: str, formats: tuple[Format, ...]) -> str:
    """The day of making or signing a document, written as its other dates are."""
    how = next((one for one in formats if one.name == OWN_DATES), None)
    return written(Field("", "", "date"), day, how, exact=False) if _DAY.fullmatch(day) else day


def _number(one: Field, number: Decimal, text: str, how: Format) -> str:
    from babel import Locale
    from babel.numbers import get_currency_precision, parse_pattern

    locale = Locale.parse(how.locale or DEFAULT_LOCALE)
    pattern = copy(locale.currency_formats["standard"] if text == MONEY else parse_pattern(text))
    if text == MONEY:
        pattern.frac_prec = (get_currency_precision(how.currency),) * 2
    with decimal.localcontext(prec=_PRECISION):
        if pattern.scale and "%" in one.heading:  # the pattern multiplies by 100, but so has the writer
            number = number.scaleb(-2)
        elif pattern.scale and "‰" in one.heading:
            number = number.scaleb(-3)
        shown = number.scaleb(pattern.scale)
        if _places(shown.normalize()) > pattern.frac_prec[1]:
            pattern.frac_prec = (max(_places(shown), 2 if _CURRENCY.search(pattern.pattern) else 0),) * 2
        return str(pattern.apply(number, locale, how.currency or None, currency_digits=False))


def _places(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)
