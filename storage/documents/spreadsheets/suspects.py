"""Picks out, quickly, the few rows of a long table that may be something other than data."""

import re
from collections.abc import Sequence
from typing import Any

from storage.documents.spreadsheets.heading import Heading, Row
from storage.documents.spreadsheets.total_labels import NO_ITEM, STEMS, is_telling

_STEM_LETTERS = set("".join(STEMS))
_BLANK_LINE = re.compile(r"\n[^\S\n]+\n")


def suspects(
    rows: Sequence[Row], columns: Sequence[Sequence[object]], heading: Heading, usual: int
) -> set[int]:
    """The rows that are worth a look: short ones, those after them, and those with a telling word."""
    width = len(rows[0])
    most = width - max(usual, 1)
    found = {at for at, row in enumerate(zip(*columns, strict=True)) if row.count("") > most}
    found |= {at + 1 for at in found}
    named = rows[heading.rows[-1]] if heading.rows else [""] * width
    for column, cells in enumerate(columns):
        texts, lower = _texts_of(cells)
        letters = {letter for letter in _STEM_LETTERS if letter in lower}
        stems = [stem for stem in STEMS if letters.issuperset(stem) and stem in lower]
        holding = _holding(set(texts), stems) if stems else []
        wanted = {text for text in holding if is_telling(text) or NO_ITEM.fullmatch(text.lower())}
        if column == 0 and _BLANK_LINE.search(f"\n{lower}\n"):
            wanted |= {text for text in texts if text.isspace()}
        if usual < 2:  # no row is short, so a title is known only by being words among numbers
            is_figures = column in heading.values
            wanted |= {text for text in texts if text.isspace() or (is_figures and text[:1].isalpha())}
        if named[column] != "" and lower.count(str(named[column]).lower()) > 1:
            wanted.add(str(named[column]))
        if wanted:
            found |= {at for at, cell in enumerate(cells) if cell in wanted}
    return found


def _texts_of(cells: Sequence[Any]) -> tuple[Sequence[str], str]:
    """A column's texts, and all of them as one, in lower case."""
    try:
        return cells, "\n".join(cells).lower()
    except TypeError:  # not all are texts
        texts = [cell for cell in cells if type(cell) is str]
        return texts, "\n".join(texts).lower()


def _holding(texts: set[str], stems: list[str]) -> list[str]:
    search = re.compile("|".join(stems)).search
    return [text for text in texts if search(text.lower())]
