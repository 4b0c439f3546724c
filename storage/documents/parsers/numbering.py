"""Counts clauses and list items as a word processor does, since people ask about "clause 8.1"."""

import re
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from storage.documents.parsers import symbols
from storage.documents.parsers.text_marks import not_read

_ROMAN = dict(m=1000, cm=900, d=500, cd=400, c=100, xc=90, l=50, xl=40, x=10, ix=9, v=5, iv=4, i=1)  # noqa: C408
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_STEP = 140  # twips. A smaller difference of indent is only untidy


class Level(NamedTuple):
    style: str = "decimal"  # by Word's name for it
    pattern: str = ""  # such as "%1.%2", or the bullet
    start: int = 1
    legal: bool = False  # all its numbers are decimal
    restarts_after: int = 9  # how many of the top levels start it again
    font: str = ""
    indent: int = 0  # in twips


class Counters:
    def __init__(self) -> None:
        self._counts: dict[Hashable, dict[int, int]] = {}

    def restart(self, list: Hashable, depth: int, start: int) -> None:
        self._counts.setdefault(list, {})[depth] = start - 1

    def next(self, list: Hashable, levels: Mapping[int, Level], depth: int) -> str:
        """The label of the next item at `depth`, which is from 0. A bullet is indented to show it."""
        if (level := levels.get(depth)) is None:
            return ""
        counts = self._counts.setdefault(list, {})
        counts[depth] = counts.get(depth, level.start - 1) + 1
        for other, about in levels.items():
            if other < depth:
                counts.setdefault(other, about.start)
            elif other > depth and depth < about.restarts_after:
                counts.pop(other, None)
        if level.style == "bullet":
            return "  " * depth + symbols.bullet(level.pattern, level.font) if level.pattern.strip() else ""

        def number(found: re.Match[str]) -> str:
            about = levels.get(at := int(found[1]) - 1, Level())
            decimal = level.legal and about.style != "decimalZero"
            return numeral(counts.get(at, about.start), "decimal" if decimal else about.style)

        return re.sub(r"%(\d)", number, level.pattern).strip()


class Nesting:
    """Nests bullets by their indents, even where they belong to different lists."""

    def __init__(self) -> None:
        self._indents: list[int] = []

    def placed(self, label: str, indent: int) -> str:
        """Indents a bullet for its nesting, unless it is indented already for its level."""
        self._indents = [one for one in self._indents if one <= indent - _STEP] + [indent]
        return label if label.startswith(" ") else "  " * (len(self._indents) - 1) + label

    def end(self) -> None:
        self._indents = []


def numeral(number: int, style: str) -> str:
    if style in ("none", "bullet"):
        return ""
    if style == "decimalZero":
        return f"{number:02}"
    if style.startswith("decimal") or not (0 < number < 4_000 or style == "ordinal"):
        return str(number)
    if style == "ordinal":
        return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
    if style == "cardinalText" and number < len(words := _WORDS.split()):
        return words[number].capitalize()
    if style.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman"):
        text = ""
        for letters, worth in _ROMAN.items():
            text, number = text + letters * (number // worth), number % worth
    else:
        return f"{number}{not_read(f'the numeral style {style}')}"
    return text.upper() if style.startswith("upper") else text
