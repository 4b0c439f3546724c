"""Which format each number and date of a document is written in: the field's own, or one that the rules set."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from tree.deliverables.percentages import share_sign
from tree.deliverables.spec import Field, Spec
from tree.errors import Refused
from tree.keys import fold
from tree.rules import Rule

MONEY = "money"
OWN_DATES = "doc.date"  # the day on which a document is made, or signed
DATE_LENGTHS = ("short", "medium", "long", "full")
SETTING = re.compile(r"""setting\(\s*["']([^"']+)["']\s*\)""")

_QUOTED = re.compile(r"('[^']*')")
_DATE_WORD = re.compile(r"d{1,2}|M{1,4}|L{1,4}|y{1,4}|E{1,4}")
_AFFIX = r"(?:[^0-9#@.,;'*]|'[^']*')*"
_DIGITS = r"[#,]*[0,]*[0#](?:\.(?=[0#])0*#*)?"
_NUMBER = re.compile(rf"{_AFFIX}{_DIGITS}{_AFFIX}(?:;{_AFFIX}{_DIGITS}{_AFFIX})?")
_LOCALE = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,4}){0,2}")
_CURRENCY = re.compile(r"[A-Z]{3}")


@dataclass(frozen=True, slots=True)
class Format:
    name: str  # a field's key, `table.column` or OWN_DATES
    pattern: str = ""  # CLDR's. With none, only the locale's way of writing applies
    locale: str = ""
    currency: str = ""


def pattern_for(kind: str, text: str) -> str:
    """The CLDR pattern that was meant, for a `number` or a `date`."""
    if kind == "date":
        return _date_pattern(text)
    if fold(text) == MONEY:
        return MONEY
    if not _NUMBER.fullmatch(text):
        raise Refused(f'"{text}" is not a format for a number.', 'Write one like "$#,##0.00" or "0.0".')
    return text


def _date_pattern(text: str) -> str:
    """People write DD/MM/YYYY. To CLDR, D is the day of the year, m a minute, and Y wrong around New Year."""
    if fold(text) in (*DATE_LENGTHS, "iso"):
        return "yyyy-MM-dd" if fold(text) == "iso" else fold(text)
    parts = _QUOTED.split(text)
    parts[::2] = [part.translate(str.maketrans("DmY", "dMy")).replace("dddd", "EEEE") for part in parts[::2]]
    words = [run[0] for run in re.finditer(r"([A-Za-z'])\1*", " ".join(parts[::2]))]
    if not words or not all(map(_DATE_WORD.fullmatch, words)):
        raise Refused(
            f'"{text}" is not a format for a date.', 'Write one like "MMMM d, yyyy" or "dd/MM/yyyy".'
        )
    return "".join(parts)


def locale_for(text: str) -> str:
    if not _LOCALE.fullmatch(text):
        raise Refused(f'"{text}" is not a locale.', "Write one like en_GB or de_DE.")
    return text.replace("-", "_")


def formats_of(spec: Spec, rules: Sequence[Rule]) -> tuple[Format, ...]:
    """The format of each value that has one. Refuses a setting that a field names and that is of no use."""
    settings = {rule.setting.key: rule.setting.value for rule in rules if rule.setting}
    found = [
        _format(name, one, spec, settings)
        for name, one in spec.by_name().items()
        if one.type in ("number", "date")
    ]
    own = _format(OWN_DATES, Field("", "The date", "date"), spec, settings)
    if not own.pattern and spec.date_format:
        own = Format(OWN_DATES, pattern_for("date", spec.date_format), own.locale)
    if not own.pattern:  # a letter writes all its dates alike
        dates = (one for one in found if spec.by_name()[one.name].type == "date")
        if whole := next((one for one in dates if {"d", "y"} <= set(one.pattern)), None):
            own = Format(OWN_DATES, whole.pattern, whole.locale)
    return tuple(one for one in (*found, own) if one.pattern or one.locale)


def unused_settings(rules: Sequence[Rule]) -> list[str]:
    """A warning for each default format that cannot be read. It stops no document, since no field names it."""
    found = []
    for rule in rules:
        if rule.setting:
            try:
                _read_default(rule.setting.key, rule.setting.value)
            except Refused as refusal:
                found.append(f"{rule.name} sets {rule.setting.key}, but it was not applied. {refusal}")
    return found


def _read_default(key: str, value: str) -> str:
    if key == "format.locale":
        return locale_for(value)
    if key in ("format.date", "format.number", "format.money"):
        return pattern_for(key.removeprefix("format."), value)
    return value


def _default(key: str, settings: dict[str, str]) -> str:
    with suppress(Refused):
        return _read_default(key, settings[key]) if key in settings else ""
    return ""


def _given(text: str, settings: dict[str, str]) -> str:
    if not (named := SETTING.fullmatch(text)):
        return text
    if fold(named[1]) not in settings:
        raise Refused(f"No rule here sets {named[1]}.")
    return settings[fold(named[1])]


def _format(name: str, one: Field, spec: Spec, settings: dict[str, str]) -> Format:
    written = _given(one.locale or spec.locale, settings)
    locale = locale_for(written) if written else _default("format.locale", settings)
    written = _given(one.format, settings)
    pattern = pattern_for(one.type, written) if written else _default(f"format.{one.type}", settings)
    if one.format and (sign := share_sign(pattern)) and not (one.formula or sign in one.heading):
        shown = "a percentage" if sign == "%" else "per mille"
        raise Refused(
            f"{one.label} is written as {shown}, but is not in {sign}.", f'Give it `unit: "{sign}"`.'
        )
    if pattern == MONEY:
        pattern = _default("format.money", settings) or MONEY
    if pattern != MONEY and "¤" not in pattern:
        return Format(name, pattern, locale)
    currency = one.unit or settings.get("format.currency", "").upper()
    if not _CURRENCY.fullmatch(currency):
        raise Refused(
            f"{one.label} is money, but nothing says in which currency.",
            "Give it a `unit` such as EUR, or have a rule set format.currency.",
        )
    return Format(name, pattern, locale, currency)
