"""Colours, as six hex digits or nothing for automatic, and what a person would call them."""

import colorsys
import re
from functools import cache

WHITE, BLACK = "FFFFFF", "000000"
UNKNOWN = "?"  # a background that is not worked out, such as a picture
# Word's sixteen, in the order of their numbers in a DOC.
_WORD = (
    "black 000000 blue 0000FF cyan 00FFFF green 00FF00 magenta FF00FF red FF0000 yellow FFFF00 white FFFFFF "
    "darkBlue 000080 darkCyan 008080 darkGreen 008000 darkMagenta 800080 darkRed 800000 darkYellow 808000 "
    "darkGray 808080 lightGray C0C0C0"
)
OF_WORD = dict(re.findall(r"(\w+) (\w+)", _WORD))
_HUES = {15: "red", 46: "orange", 70: "yellow", 170: "green", 255: "blue", 315: "purple", 345: "pink"}
_ALIKE = 16  # of 255, in every channel


def read(text: str) -> str:
    """Parses a colour from RRGGBB, #RRGGBB or AARRGGBB."""
    return text[-6:].upper() if re.fullmatch(r"(#|\w\w)?[0-9a-fA-F]{6}", text) else ""


def mixed(colour: str, other: str, share: float) -> str:
    """Mixes two colours. `share` is how much of the second there is."""
    pairs = zip(bytes.fromhex(colour), bytes.fromhex(other), strict=True)
    return bytes(round(one + (two - one) * min(share, 1)) for one, two in pairs).hex().upper()


def patterned(back: str, fore: str, share: float) -> str:
    """Returns the colour that a pattern of dots or lines has from a distance."""
    return mixed(back or WHITE, fore or BLACK, share) if share else back


def alike(colour: str, other: str) -> bool:
    pairs = zip(bytes.fromhex(colour), bytes.fromhex(other), strict=True)
    return all(abs(one - two) <= _ALIKE for one, two in pairs)


@cache
def of_shading(colour: str) -> str:
    """Names a background colour, or returns nothing if it is nearly white."""
    if colour in ("", UNKNOWN) or min(channels := bytes.fromhex(colour)) >= 0xF0:
        return ""
    name = _hue(channels) or ("black" if max(channels) < 0x30 else "grey")
    return f"light {name}" if min(channels) >= 0xB0 else name


def of_text(colour: str) -> str:
    """Names a text colour, or returns nothing for the ordinary black, dark grey, navy and white."""
    channels = bytes.fromhex(colour or BLACK)
    if not (name := _hue(channels)) or max(channels) - min(channels) < 0x30:
        return "grey" if 0x99 <= min(channels) < 0xE0 else ""
    if name == "red" and 0x50 <= max(channels) < 0xA8:
        return "dark red"
    if name == "blue" and _degrees(channels) < 190:
        name = "teal"
    return name if max(channels) >= (0xA0 if name == "blue" else 0x50) else ""


def _hue(channels: bytes) -> str:
    if max(channels) - min(channels) < 12:
        return ""
    return next((name for end, name in _HUES.items() if _degrees(channels) < end), "red")


def _degrees(channels: bytes) -> float:
    return colorsys.rgb_to_hsv(*channels)[0] * 360
