"""Where things lie on a slide. It can be their meaning, as in two columns, on a grid or on a plan."""

from collections.abc import Iterable
from typing import NamedTuple

from storage.documents.parsers import colours, extents, text_marks
from storage.documents.parsers.drawings import SHAPE

TITLE, TEXT, OBJECT, MARGIN = "title", "text", "object", "margin"


class Box(NamedTuple):
    """A rectangle, in shares of the slide's width and height."""

    left: float
    top: float
    width: float
    height: float

    @property
    def is_off_slide(self) -> bool:
        return min(self.left + self.width, self.top + self.height) < 0 or max(self.left, self.top) > 1


class Placed(NamedTuple):
    lines: list[str]
    kind: str
    box: Box | None
    fill: str = ""


def slide_lines(things: Iterable[Placed]) -> list[str]:
    """Writes a slide, title first. If more than one thing is under it, each says where it is."""
    found = sorted((one for one in things if one.lines), key=lambda one: one.kind != TITLE)
    body = [one for one in found if one.kind in (TEXT, OBJECT) and one.lines != [SHAPE]]
    several, lines = len(body) > 1 and any(one.kind == TEXT for one in body), list[str]()
    for one in found:
        if one.lines == [SHAPE]:
            lines += [] if SHAPE in lines else [SHAPE]
        elif one.box and one.box.is_off_slide:
            lines += [text_marks.marked("hidden", line) for line in one.lines]
        else:
            lines += [_label(one), *one.lines] if several and one.kind != TITLE else one.lines
    return lines


def _label(thing: Placed) -> str:
    if thing.kind == MARGIN:
        return "[Footer]"
    parts, box = ["Text box" if thing.kind == TEXT else "Object"], thing.box
    if shade := colours.of_shading(thing.fill):
        parts.append(f"shaded {shade}")
    if box is None:
        parts.append("place not read")
    else:
        parts.append(extents.in_shares(*box))
    return f"[{', '.join(parts)}]"
