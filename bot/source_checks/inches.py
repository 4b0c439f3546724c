"""Reads feet with inches, and fractions of an inch, as the one length that they are."""

import re
import unicodedata
from decimal import Decimal

_LENGTH = re.compile(
    r"(?<![\w./])(?=[0-9¼½¾⅛⅜⅝⅞])"
    r"(?:(?P<feet>[0-9]{1,4})(?:['’′]| ?(?:ft|feet|foot)\.?)(?: - |[ -])?)?"
    r"(?P<whole>[0-9]{1,4}(?:\.[0-9]{1,4})?)??"
    r"(?:(?(whole)[ -])(?P<top>[0-9]{1,2})[/⁄](?P<bottom>2|4|8|16|32|64)|(?(whole)[ -]?)(?P<sign>[¼½¾⅛⅜⅝⅞]))?"
    r"(?P<unit>[\"”″]|''| ?in(?:ch(?:es)?)?\b)"
)
_MIXED = re.compile(
    r"(?<![\w./])(?P<whole>[0-9]{1,4})"
    r"(?:[ -](?P<top>[0-9]{1,2})/(?P<bottom>2|4|8|16)(?![0-9/])| ?(?P<sign>[¼½¾⅛⅜⅝⅞]))(?P<feet>)(?P<unit>)"
)


def with_plain_inches(text: str) -> str:
    """With 1'2" written as 14", and 1-1/2" as 1.5"."""
    return _LENGTH.sub(_in_inches, text)


def with_plain_figures(text: str) -> str:
    """With the digits of any script as 0 to 9, and 5 1/2 as 5.5 even with no unit."""
    return _MIXED.sub(_in_inches, re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text))


def _in_inches(found: re.Match[str]) -> str:
    if found["top"] and int(found["top"]) < int(found["bottom"]):
        part = Decimal(found["top"]) / Decimal(found["bottom"])
    elif found["sign"]:
        part = Decimal(unicodedata.numeric(found["sign"]))
    elif found["feet"] and found["whole"] and not found["top"]:
        part = Decimal(0)
    else:
        return found[0]
    return f"{int(found['feet'] or 0) * 12 + Decimal(found['whole'] or 0) + part}{found['unit']}"
