"""What HTML's tags and styles do to the meaning of its text. Files, mail and chat messages all go by this."""

import re
from collections.abc import Mapping
from typing import Any

from storage.documents.parsers import colours
from storage.documents.parsers.symbols import symbol_font
from storage.documents.parsers.text_looks import LOWERED, RAISED, SPECK, Look

BLOCKS = re.compile(
    r"p|div|h[1-6r]|li|[ou]l|d[ldt]|pre|blockquote|section|article|header|footer|address|center|form|fieldset|t[rdh]"
    r"|fig\w+|caption|main|nav|aside|details|summary|br|legend"
)
UNSEEN = ("head", "title", "script", "style", "template", "xml", "meta", "link", "colgroup", "col")

_SHIFTS = {"sup": RAISED, "super": RAISED, "sub": LOWERED}
_SETTING = re.compile(r"(?<![\w-])([\w-]+)\s*:\s*+([^;!]*[^;!\s])")
_LIST_STYLE = re.compile(r"(lower|upper)-(alpha|latin|roman)")


class Styles:
    """A page's style rules. `sheets` is the text of its style elements."""

    def __init__(self, sheets: str = "") -> None:
        rules = (
            rule.rpartition("{")
            for rule in re.sub(r"@media[^{@]*\{(?:[^{}]*\{[^{}]*\})*", "", sheets).split("}")
        )
        self._classes = {
            name: style
            for names, _, style in rules
            for name in re.findall(r"(?:^|,)\s*\w*\.([\w-]+)\s*(?=,|$)", names)
        }

    def settings(self, attributes: Mapping[str, str]) -> dict[str, str]:
        classes = (self._classes.get(name, "") for name in attributes.get("class", "").split())
        return dict(_SETTING.findall(";".join([*classes, attributes.get("style", "")]).lower()))

    def numbering(self, attributes: Mapping[str, str]) -> str:
        """How a list or its item counts: 1, a, A, i or I, or nothing if it does not say."""
        settings = self.settings(attributes)
        if not (
            match := _LIST_STYLE.search(settings.get("list-style-type") or settings.get("list-style", ""))
        ):
            return attributes.get("type", "")
        letter = "i" if match[2] == "roman" else "a"
        return letter.upper() if match[1] == "upper" else letter


def css_colour(text: str) -> str:
    if (colour := colours.read(text)) or not text:
        return colour
    from PIL import ImageColor  # most messages have no colour

    try:
        return bytes(ImageColor.getrgb(text)[:3]).hex().upper()
    except ValueError:  # such as "inherit"
        return ""


def look_within(tag: str, attributes: Mapping[str, str], settings: Mapping[str, str], around: Look) -> Look:
    """The look of an element's text. Whatever the element does not change, it takes from `around`."""
    changes: dict[str, Any] = {}
    if (font := settings.get("font-family") or attributes.get("face")) and font != "inherit":
        changes["font"] = symbol_font(font.partition(",")[0])
    if shift := _SHIFTS.get(tag) or _SHIFTS.get(settings.get("vertical-align", "")):
        changes["shift"] = shift
    if tag in ("s", "strike", "del") or any("line-through" in value for value in settings.values()):
        changes["struck"] = True
    line = settings.get("text-decoration") or settings.get("text-decoration-line", "")
    if tag in ("a", "u") or "underline" in line:
        changes["underlined"] = tag != "a"  # a link's is only decoration
    if case := settings.get("text-transform"):
        changes["capitals"] = case == "uppercase"
    if (
        "hidden" in attributes
        or settings.get("display") == "none"
        or settings.get("visibility") == "hidden"
        or settings.get("opacity") == "0"
        or settings.get("color") == "transparent"
    ):
        changes["hidden"] = True
    if "font" in settings or "size" in attributes:
        changes["tiny"] = False
    if size := settings.get("font-size"):
        length = re.fullmatch(r"(\d*\.\d+|\d+)(p[tx])?", size)
        changes["tiny"] = length is not None and float(length[1]) <= SPECK
    return around._replace(**changes) if changes else around
