"""The formatting that changes a text's meaning, and the labels that it gets in every format."""

from contextvars import ContextVar
from functools import cache
from typing import NamedTuple

from storage.documents.parsers import colours

RAISED, LOWERED = 1, -1
SPECK = 2.5  # points: text, a row or a column that is no larger cannot be read
# Italics and bold are decoration, unless the file's own text speaks of them.
MEANT = ContextVar[tuple[str, ...]]("meant", default=())


class Look(NamedTuple):
    """As much of a text's formatting as changes its meaning."""

    font: str = ""  # only a symbol font
    shift: int = 0
    struck: bool = False
    hidden: bool = False
    underlined: bool = False
    boxed: bool = False
    capitals: bool = False
    tiny: bool = False
    colour: str = ""
    highlight: str = ""
    shade: str = ""  # of the run or its paragraph
    behind: str = ""  # the colour of its cell, box or page
    no_link: bool = False  # though it may look like one
    change: str = ""  # a tracked one, as `change` names it
    italic: bool = False  # this and the next only where `is_meant`
    bold: bool = False

    @property
    def deleted(self) -> bool:
        return self.change.startswith("deleted") or ", then deleted" in self.change

    def for_mark(self) -> "Look":
        """Returns the look for a parser's own mark among such text."""
        return Look(struck=self.struck, hidden=self.hidden, change=self.change)

    def over(self, colour: str) -> "Look":
        return self._replace(behind=colour) if colour else self


PLAIN = Look()
Run = tuple[str, Look]


def is_meant(emphasis: str) -> bool:
    return emphasis in MEANT.get()


@cache
def labels(look: Look) -> tuple[str, ...]:
    """The marks that such text gets in every format, innermost first."""
    ground = look.highlight or look.shade or look.behind or colours.WHITE
    unsure = ground == colours.UNKNOWN
    blends = bool(look.colour) and colours.alike(look.colour, colours.WHITE if unsure else ground)
    struck = ("struck out",) if look.struck else ()
    tracked = (look.change,) if look.change else ()
    if look.hidden or look.tiny or (blends and not unsure):
        return (*struck, "hidden", *tracked)
    colour = "white, perhaps hidden" if blends else colours.of_text(look.colour)
    band = colours.of_shading(ground) if ground != look.behind else ""
    link = look.underlined and colour == "blue" and not look.no_link
    found = (
        "italic" if look.italic else "",
        "bold" if look.bold else "",
        "underlined" if look.underlined and not link else "",
        "boxed" if look.boxed else "",
        "" if link else colour,
        "highlighted" if band.endswith("yellow") else band and f"highlighted {band}",
    )
    return (*filter(None, found), *struck, *tracked)
