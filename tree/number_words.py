"""Reads numbers that are written in English words."""

import re
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
WORDS = {word: n for n, word in enumerate(_SMALL.split())}
WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}


def _any_of(least: int, most: int) -> str:
    return rf"(?:{'|'.join(word for word, n in WORDS.items() if least <= n <= most)})\b"


_GAP = r"(?:\s{1,3}|[-‐‑]\n?)"
_AND = rf"{_GAP}(?:and{_GAP})?"
_SCALE = rf"(?:{'|'.join(_SCALES)})\b"
_ORDINAL = r"(?:first|second|third|(?:four|fif|six|seven|eigh|nin)th)\b"
_TO_99 = rf"(?>{_any_of(20, 90)}(?!-{_ORDINAL})(?:{_GAP}{_any_of(1, 9)})?|{_any_of(0, 19)})"
# "Two hundred and three hundred" is two numbers, as is "one thousand and two thousand".
_TO_999 = rf"(?>(?:{_TO_99}|a){_GAP}hundred\b(?:{_AND}{_TO_99}(?!{_GAP}hundred))?|{_TO_99})"
_PART = rf"(?:{_GAP}and{_GAP}a{_GAP}half\b|{_GAP}point(?:{_GAP}{_any_of(0, 9)}){{1,6}})"
# One whole number, in lower case.
IN_WORDS = (
    rf"(?:{_TO_999}{_PART}?|(?:half{_GAP})?a(?={_GAP}{_SCALE}))"
    rf"(?:{_GAP}{_SCALE}(?:(?<=illion),?{_GAP}{_TO_999}{_GAP}thousand\b)?"
    rf"(?:(?:{_AND}|, (?=\w+ hundred)){_TO_999}(?!{_GAP}{_SCALE}))?)?"
)


def words_value(written: str) -> Decimal:
    total, group, step = Decimal(0), Decimal(0), Decimal(1)
    for word in re.findall(r"\w+", written.lower()):
        if word in _SCALES:
            total, group, step = total + (group or 1) * _SCALES[word], Decimal(0), Decimal(1)
        elif word == "hundred":
            group = (group or Decimal(1)) * 100
        elif word == "half":
            group += Decimal("0.5")
        elif word == "point":
            step = Decimal("0.1")
        elif word in WORDS:
            group += WORDS[word] * step
            step = step / 10 if step < 1 else step
    return total + group
