"""The colours and lines on a PDF's page of prose, which get the marks that they would in any other document."""

import re
from collections.abc import Iterator
from ctypes import c_double, c_uint
from typing import Any

from pypdfium2 import raw

from storage.documents.parsers import colours
from storage.documents.parsers.pdf_plain_prose import Box, Parts, colour_of
from storage.documents.parsers.text_looks import PLAIN, Look

_LINE = re.compile("[^\r\n\x02\ufffe]+")


def looks(layer: Any, text: str, parts: Parts, links: list[Box]) -> Iterator[tuple[int, Look]]:
    """Returns looks by each character's place. It checks only lines near a colour or a rule."""
    near = [*parts.coloured, *parts.rules]
    for line in _LINE.finditer(text) if near else ():
        _, bottom, _, top = layer.get_charbox(line.start(), loose=True)
        if any(box[1] < top and bottom - (top - bottom) / 2 < box[3] for box in near):
            for at in range(*line.span()):
                if not text[at].isspace():
                    yield at, _look(layer, at, parts.rules, links)


def _look(layer: Any, at: int, rules: list[Box], links: list[Box]) -> Look:
    left, bottom, right, top = layer.get_charbox(at, loose=True)
    middle, size = (left + right) / 2, top - bottom
    red, green, blue, opacity = rgba = [c_uint() for _ in range(4)]
    found = raw.FPDFText_GetFillColor(layer, at, red, green, blue, opacity)
    colour = colour_of(tuple(one.value for one in rgba)) if found else ""
    raw.FPDFText_GetCharOrigin(layer, at, c_double(), baseline := c_double())
    heights = [
        ((one[1] + one[3]) / 2 - baseline.value) / size for one in rules if size and one[0] < middle < one[2]
    ]
    struck = any(0.08 < height < 0.6 for height in heights)
    linked = any(one[0] < middle < one[2] and one[1] < (bottom + top) / 2 < one[3] for one in links)
    if linked and colours.of_text(colour) in ("blue", "teal"):
        return PLAIN._replace(struck=struck)
    underlined = not linked and any(-0.3 < height <= 0.08 for height in heights)
    return Look(struck=struck, underlined=underlined, colour=colour, no_link=True)
