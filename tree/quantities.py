"""Reads the numbers in a rule's text or setting, with their units and where they stand."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from tree.number_words import WORDS, words_value
from tree.rule_dates import MONTH
from tree.rules import Setting
from tree.signs import DASHES, sign_of
from tree.units import measure_of, prefixed, units_named, usual_spelling

# For each kind of quantity, its units, each with its spellings.
_UNITS = {
    "share": ("%|percent|per cent|pct|points|point",),
    "length": (
        *('inches|inch|in.|in|"|”', "feet|foot|ft", "yards|yard|yd", "miles|mile", "km", "µm|microns"),
        *("mm|millimetres|millimeters", "cm|centimetres|centimeters", "m|metres|meters|metre|meter"),
    ),
    "pressure": ("psi", "ksi", "psf", "ksf", "tsf", "kpa", "mpa"),
    "density": ("pcf", "kg/m3|kg/m³", "kn/m3|kn/m³"),
    "load": ("lb|lbs|pounds", "kg", "kips|kip", "kn", "tons|ton"),
    "concentration": ("mg/l", "µg/l|ug/l", "mg/kg", "ppm", "ppb"),
    "degrees": ("°f|° f", "°c|° c", "°|degrees"),
    "time": (
        *("seconds|second", "minutes|minute", "hours|hour|hr|h"),
        *("days|day", "weeks|week", "months|month", "years|year"),
    ),
}
_SPELLINGS = {
    spelling: (kind, unit) for kind, units in _UNITS.items() for unit in units for spelling in unit.split("|")
}
_BY_USUAL_SPELLING = {usual_spelling(spelling): found for spelling, found in _SPELLINGS.items()}
_UNIT = re.compile(
    rf"[ \u00a0\u202f-]?({'|'.join(map(re.escape, sorted(_SPELLINGS, key=len, reverse=True)))})(?!\w)",
    re.IGNORECASE,
)
_WORD = "|".join(WORDS)
_DIGITS = (
    r"(?:\d{1,3}[ -])?\d{1,2}/[1-9]\d?(?!\d)|(?:\d{1,3} ?)?[¼½¾⅛⅜⅝⅞]"
    r"|\d{1,3}(?:[, \u00a0\u202f]\d{3}(?!\d)){1,9}(?:\.\d{1,15})?|\d{1,30}(?:[.,]\d{1,15})?|\.\d{1,15}"
)
# Looking ahead for a first character spares trying every form of a number at every letter of a text.
_MAY_START = rf"(?=[\d.¼½¾⅛⅜⅝⅞]|\b[{''.join(sorted({word[0] for word in WORDS}))}])"
_NUMBER = re.compile(
    rf"(?<![\w.]){_MAY_START}(?:({_DIGITS})|((?:{_WORD})(?:[ -](?:{_WORD}))?)\b)", re.IGNORECASE
)
# What has digits and measures nothing.
_NO_QUANTITY = re.compile(
    r"(?<![\w.])(?:"
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}"  # 2027-03-31, 3/31/27, 4.2.1
    rf"|\d{{1,2}} {MONTH}|{MONTH}\.? \d{{1,2}}(?!\d)"
    r"|\d{1,4}[:+]\d{2,4}"  # 14:30, station 13+50, 9001:2015
    r"|\d{1,4}(?:st|nd|rd|th)\b"
    r"|(?:[A-Z]{1,12}-?|(?!m[23]\b)[a-z])\d[\w/-]{0,40}(?:\.\d{1,9}){0,4}"  # D1557, R-07
    r"|\d{1,9}[A-Z]{1,9}\d\w{0,40}"  # 26GT301
    r"|[#§] ?\d[\d.]{0,20}"
    r")|^[ \t]{0,8}\d{1,3}[.)] ",  # an item of a list
    re.MULTILINE,
)
_DIGIT = re.compile(r"\d")
_LABEL = re.compile(
    r"(?:section|sec|clause|chapter|article|paragraph|part|table|figure|fig|appendix|annex|page|item|step|form"
    r"|sheet|rule|revision|rev|version|edition|type|class|grade|level|phase|zone|method|no|number|title|spec)s?",
    re.IGNORECASE,
)
_BEFORE = re.compile(r"([.!?:\n] *|^ *)?\b([^\W\d_]+)\.? $")
_JOINED = re.compile(r"[-–/]| ?(?:,|and|or|to|&) ")
_SYMBOL = re.compile(r"[ \u00a0\u202f-]?([^\W\d]+)(?![\w/])")
_FIGURE = re.compile(rf"{_MAY_START}(?:({_DIGITS})|\b({_WORD})\b)", re.IGNORECASE)
_WRITTEN_UNIT = re.compile(r"[ \u00a0\u202f-]?((?:[^\W\d]|[%‰°])[\w/^]{0,20})")
_PLUS = re.compile(r",? ?(?:and |plus )?")
_AND_A_PART = re.compile(r" and (?:an?|one|three)[ -](?:half|third|quarters?)\b", re.IGNORECASE)
SETTING_VALUE = re.compile(rf"([<>≤≥=±$€£ ]*)([+{DASHES}]?)({_DIGITS})(\D*(?:(?:m|in|ft|yd)\^?[23]\D*)?)")


class Quantity(NamedTuple):
    value: Decimal
    start: int  # of the number in the text, without its unit
    end: int
    spelt: str  # with its unit, as the text has it
    kind: str = ""
    unit: str = ""
    below: str = ""  # such as "below zero", after its unit
    sign_in_doubt: bool = False


def compounds(text: str) -> Iterator[tuple[str, tuple[Quantity, ...]]]:
    """Each quantity that is written in parts, as "5 ft 6 in" and "4 and a half" are, and those parts."""
    figures = figures_in(text)
    for one, other in pairwise(figures):
        joined = _PLUS.fullmatch(text, one.start + len(one.spelt), other.start)
        if (
            joined
            and one.kind in ("time", "length", "load")
            and one.kind == other.kind
            and one.unit != other.unit
        ):
            yield text[one.start : other.start] + other.spelt, (one, other)
    for one in figures:
        if part := _AND_A_PART.match(text, one.start + len(one.spelt)):
            yield one.spelt + part[0], (one,)


def spelt_unit(quantity: Quantity) -> str:
    """The unit as the text spells it, or its usual spelling if it is implied, as for the 5 of "5 to 35 °F"."""
    return quantity.spelt[quantity.end - quantity.start :] or f" {quantity.unit.partition('|')[0]}"


def unit_of(spelt: str) -> str:
    return figures_in(f"1{spelt}")[0].unit


def figures_in(text: str) -> list[Quantity]:
    """Every number, whatever it is for, with any unit. In "50 to 85 µm" both have that unit."""
    found: list[Quantity] = []
    for match in reversed(list(_FIGURE.finditer(text))):
        kind, unit, end = _unit_at(text, match.end())
        if not unit and found and _JOINED.fullmatch(text, match.end(), found[-1].start):
            kind, unit = found[-1].kind, found[-1].unit
        found.append(_quantity(text, match, kind, unit, end))
    return found[::-1]


def quantities(text: str, key: str = "") -> Iterator[Quantity]:
    """The numbers that measure something: not dates, ids, or the names of standards and their clauses."""
    masked = _NO_QUANTITY.sub(lambda match: "\0" * len(match[0]), text) if _DIGIT.search(text) else text
    key_words = set(re.split(r"[._\-]", key))
    name_ends = -1
    for match in _NUMBER.finditer(masked):
        kind, unit, end = _unit_at(masked, match.end())
        joined = name_ends >= 0 and _JOINED.fullmatch(masked, name_ends, match.start())
        signed = not joined and sign_of(text, *match.span()).negative
        if not (unit or signed) and (joined or _names_something(masked, match, key_words)):
            name_ends = match.end()
        elif match[1] or unit or words_value(match[2]) > 2:  # "one" and "two" are mostly just words
            yield _quantity(text, match, kind, unit, end)


def _quantity(text: str, number: re.Match[str], kind: str, unit: str, end: int) -> Quantity:
    value = _value(number[1]) if number[1] else words_value(number[2])
    negative, start, below, in_doubt = sign_of(text, *number.span())
    in_doubt = in_doubt and kind in ("", "degrees", "temperature")  # "Compaction - 98 %" is plain
    value = -value if negative else value
    return Quantity(value, start, number.end(), text[start:end], kind, unit, below, in_doubt)


def _names_something(text: str, number: re.Match[str], key_words: set[str]) -> bool:
    """Whether the number is part of a name, as in ISO 9001. After a word of the key, as in CBR 10, it is not."""
    before = _BEFORE.search(text[max(number.start() - 40, 0) : number.start()])
    word = before[2] if before else ""
    after = re.match(r" (\w+)", text[number.end() : number.end() + 40])
    if word.lower() in key_words or (after and after[1].lower() in key_words):
        return False
    proper = word.isupper() or (word.istitle() and before is not None and before[1] is None)
    return bool(_LABEL.fullmatch(word)) or proper


def _unit_at(text: str, position: int) -> tuple[str, str, int]:
    """The kind of quantity, the unit and where it ends. It knows the units that checks know."""
    kind, unit, end = _simple_unit_at(text, position)
    written = _WRITTEN_UNIT.match(text, position)
    if written and ("/" in written[1] or (not unit and len(written[1]) > 1 and units_named(written[1]))):
        usual = usual_spelling(written[1])
        kind, unit = _BY_USUAL_SPELLING.get(usual, (measure_of(written[1]), usual))
        end = written.end()
    return kind, unit, end


def _simple_unit_at(text: str, position: int) -> tuple[str, str, int]:
    """The same for the commonest units, which may be words too: "98 in the top lift" has none."""
    match, symbol = _UNIT.match(text, position), _SYMBOL.match(text, position)
    if symbol and symbol[1] != "a" and prefixed(symbol[1]) and (match is None or symbol[1] == "mPa"):
        return measure_of(symbol[1]), usual_spelling(symbol[1]), symbol.end()
    if match is None or (
        match[1] == "in" and re.match(r" (?:the|an?|all|any|each|every)\b", text[match.end() :])
    ):
        return "", "", position
    kind, unit = _SPELLINGS.get(match[1].lower(), ("", ""))
    return kind, unit, match.end()


def _value(digits: str) -> Decimal:
    if not digits[-1].isdecimal():
        return Decimal(digits[:-1].strip() or 0) + Decimal(str(unicodedata.numeric(digits[-1])))
    if "/" in digits:
        *whole, over, under = re.split(r"[ /-]", digits)
        return sum(map(Decimal, whole), Decimal(over) / Decimal(under))
    return Decimal(re.sub(r"(?<!^0)[, \u00a0\u202f](?=\d{3}(?!\d))|\s", "", digits).replace(",", "."))


def setting_quantity(setting: Setting) -> Quantity | None:
    parts = SETTING_VALUE.fullmatch(setting.value)
    if parts is None or re.match(r"0\d", parts[3]):  # 0301 is a job number
        return None
    value = _value(parts[3])
    return Quantity(value if parts[2] in ("", "+") else -value, 0, 0, "", *_unit_at(parts[4], 0)[:2])
