"""What a person sees on a sheet besides its values. One module for each kind of workbook."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from storage.documents.parsers import colours, text_looks, text_marks
from storage.documents.parsers.grid import Paint, Place
from storage.documents.parsers.number_formats import adds_meaning
from storage.documents.parsers.text_looks import PLAIN, Look, Run

Range = tuple[Place, Place]

UNCALCULATED = "Some formulas have no saved result and are left out. Open and save the file in Excel."
CONDITIONAL = (
    "The sheet has conditional formats, which are not applied: they may colour, strike out or hide cells."
)
FROM_LEFT = (0, 1, 7)  # general, left and distributed, as XLS and XLSB number alignments
NARROW = 0.5  # characters: a column that is narrower shows nothing
_COLOURING = re.compile(r"(?i)\[(?:black|blue|cyan|green|magenta|red|yellow|color ?\d+)\]")
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[^&])')


class Sheet(NamedTuple):
    name: str
    hidden: bool
    rows: list[list[Any]] | None  # none for a chart, a dialog or macros
    merges: Sequence[Range] = ()


class Style(NamedTuple):
    code: str = ""  # a number format that adds meaning
    look: Look = PLAIN
    paint: Paint = Paint()
    indent: int = 0  # from the left, in the format's own unit. One from the right is only padding


StyleChoice = Callable[[Sequence[Style]], set[Style]]  # given all of a workbook's


def is_white(look: Look) -> bool:
    return bool(look.colour) and colours.alike(look.colour, colours.WHITE)


def style_of(code: str, font: Look, paint: Paint, indent: int = 0) -> Style:
    """Builds a style. It equals `Style()` if nothing is worth telling, so most cells can be skipped."""
    look = font.over(paint.shade)._replace(struck=font.struck or paint.diagonals > 1)
    # A format's colour overrides the font's, for some values.
    if is_white(look) and _COLOURING.search(code):
        look = look.over(colours.UNKNOWN)
    if not colours.of_shading(paint.shade):
        paint = paint._replace(shade="")
        if not text_looks.labels(look):
            look = Look(look.font, look.shift)
    return Style(code if adds_meaning(code) else "", look, paint, indent)


@dataclass
class Layout:
    styles: dict[Place, Style] = field(default_factory=dict)  # only those that are not plain
    texts: dict[Place, str] = field(default_factory=dict)  # written out in full, in place of the value
    comments: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    sums: dict[int, set[int]] = field(default_factory=dict)  # by row, the columns that a formula adds up
    formulas: dict[int, set[int]] = field(default_factory=dict)  # in those rows, the columns with any formula
    partial_sums: set[Place] = field(default_factory=set)  # those that pick their rows, as SUMIF does
    hidden_columns: set[int] = field(default_factory=set)
    merges: list[Range] | None = None  # none where they come with the values
    has_tables: bool = False  # their styles, which are not read, may colour cells
    lines: list[str] = field(default_factory=list)  # for what floats over the cells
    notes: list[str] = field(default_factory=list)

    def comment(self, place: Place, author: str, text: str) -> None:
        self.comments[place] = self.comments.get(place, "") + text_marks.comment(author, text.splitlines())

    def margins(self, texts: Iterable[str]) -> None:
        for text in dict.fromkeys(texts):
            words = " ".join(_MARGIN_CODE.sub(" ", text.replace("&&", "\0")).replace("\0", "&").split())
            self.lines += [f"[Printed header or footer: {words}]"] if words else []


def in_fonts(text: str, first: Look, changes: Sequence[tuple[int, Look]]) -> list[Run]:
    """Splits text into runs. `changes` has where each later font starts."""
    starts = [(0, first), *changes, (len(text), PLAIN)]
    return [(text[start:end], look.over(first.behind)) for (start, look), (end, _) in pairwise(starts)]


def place_of(address: str) -> Place:
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]) - 1, column_of(letters)


@cache
def column_of(letters: str) -> int:
    return sum((ord(letter) - 64) * int(26**at) for at, letter in enumerate(reversed(letters))) - 1
