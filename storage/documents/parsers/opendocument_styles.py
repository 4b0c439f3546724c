"""Looks up OpenDocument's styles: fonts, fills, lengths and the levels of lists."""

import re
from functools import cached_property
from typing import Any

from storage.documents.parsers import colours, indents
from storage.documents.parsers.archive import Element, attribute, below, child, children, tag
from storage.documents.parsers.grid import Paint
from storage.documents.parsers.numbering import Level
from storage.documents.parsers.symbols import symbol_font
from storage.documents.parsers.text_looks import PLAIN, SPECK, Look

_NUMERALS = {
    "1": "decimal",
    "a": "lowerLetter",
    "A": "upperLetter",
    "i": "lowerRoman",
    "I": "upperRoman",
    "1st": "ordinal",
    "": "none",
}
# Two ways to say one thing. A style that uses the first overrides a parent that uses the second.
_OUTDOES = {
    "color": "use-window-font-color",
    "default-outline-level": "list-style-name",
    "font-family": "font-name",
    "text-line-through-type": "text-line-through-style",
    "text-underline-type": "text-underline-style",
}
NO_LIST = "\0"  # a style that names an empty list style switches numbering off
IN_A_SHAPE = PLAIN.over(colours.UNKNOWN)


def length_of(text: str) -> float | None:
    length = re.fullmatch(r"(-?\d*\.?\d+)(pt|px|pc|in|cm|mm)", text)
    return float(length[1]) * indents.POINTS[length[2]] if length else None


class Styles:
    def __init__(self, roots: list[Element]) -> None:
        self.roots = roots
        self.use(*roots)

    def use(self, *roots: Element) -> None:
        """Chooses whose styles apply, since headers and the body use the same names for different ones."""
        groups = (
            group
            for root in roots
            for name in ("styles", "automatic-styles")
            for group in children(root, name)
        )
        self._styles = {
            (
                attribute(one, "family", tag(one)),
                attribute(one, "name") if tag(one) != "outline-style" else "",
            ): one
            for group in groups
            for one in group
        }
        self._settings: dict[tuple[str, str], dict[str, str]] = {}
        self._looks: dict[tuple[str, str, Look], Look] = {}

    def master(self, name: str) -> Element | None:
        masters = children(child(self.roots[0], "master-styles"), "master-page")
        return next((one for one in masters if attribute(one, "name") == name), None)

    def setting(self, family: str, style: str, name: str) -> str:
        """Looks a setting up in the style, then its parents, then its family's nameless defaults."""
        if (key := (family, style)) not in self._settings:
            found, own = self._settings.setdefault(key, {}), self._styles.get(key)
            parts = () if own is None else (*own, own)
            given = {name.rpartition("}")[2]: text for one in parts for name, text in one.items() if text}
            if attribute(own, "list-style-name", "-") == "":
                given["list-style-name"] = NO_LIST
            if style:
                self.setting(family, parent := given.get("parent-style-name", ""), name)
                outdone = {_OUTDOES.get(one) for one in given}
                if (
                    given.get("list-style-name", NO_LIST) != NO_LIST
                ):  # the list's indent overrides the parent's
                    outdone.add("margin-left")
                found |= {
                    one: text for one, text in self._settings[family, parent].items() if one not in outdone
                }
            found |= given
        return self._settings[key].get(name, "")

    def points(self, family: str, style: str, name: str) -> float | None:
        return length_of(self.setting(family, style, name))

    def fill(self, family: str, style: str) -> str:
        solid = self.setting(family, style, "fill") == "solid"
        return colours.read(self.setting(family, style, "fill-color")) if solid else ""

    def paint(self, family: str, style: str) -> Paint:
        lines = (self.setting(family, style, name) for name in ("diagonal-tl-br", "diagonal-bl-tr"))
        shade = colours.read(self.setting(family, style, "background-color"))
        if family == "table-cell" and not shade:  # on a slide, a cell is filled as a shape is
            shade = self.fill(family, style)
        return Paint(shade, sum(line not in ("", "none") for line in lines))

    @cached_property
    def ground(self) -> Look:
        """Returns the base look of the body, which may lie over a drawing or a coloured page."""
        pages = (one for root in self.roots for one in below(root, "page-layout-properties"))
        coloured = any(colours.of_shading(colours.read(attribute(one, "background-color"))) for one in pages)
        under = any(
            self.setting(*key, "run-through") == "background" for key in self._styles if key[0] == "graphic"
        )
        return IN_A_SHAPE if coloured or under else PLAIN

    def look(self, family: str, style: str, start: Look = PLAIN) -> Look:
        if (family, style, start) not in self._looks:
            changes: dict[str, Any] = {}
            if font := self.setting(family, style, "font-name") or self.setting(family, style, "font-family"):
                changes["font"] = symbol_font(self._families.get(font, font))
            if position := self.setting(family, style, "text-position").partition(" ")[0]:
                height = float({"super": "33", "sub": "-33"}.get(position, position.rstrip("%")))
                changes["shift"] = (height >= 15) - (height <= -8)
            for field, line in (("struck", "text-line-through"), ("underlined", "text-underline")):
                drawn = self.setting(family, style, f"{line}-style") or self.setting(
                    family, style, f"{line}-type"
                )
                if drawn:
                    changes[field] = drawn != "none"
            if display := self.setting(family, style, "display"):
                changes["hidden"] = display == "none"
            if shade := self.paint(family, style).shade:
                changes["behind" if family == "table-cell" else "shade"] = shade
            if self.setting(family, style, "use-window-font-color") == "true":
                changes["colour"] = ""
            elif colour := self.setting(family, style, "color"):
                changes["colour"] = colours.read(colour)
            if family == "text" and (border := self.setting(family, style, "border")):
                changes["boxed"] = border != "none"
            if case := self.setting(family, style, "text-transform"):
                changes["capitals"] = case == "uppercase"
            if size := self.points(family, style, "font-size"):
                changes["tiny"] = size <= SPECK
            self._looks[family, style, start] = start._replace(**changes)
        return self._looks[family, style, start]

    @cached_property
    def _families(self) -> dict[str, str]:
        faces = (
            face for root in self.roots for face in children(child(root, "font-face-decls"), "font-face")
        )
        return {attribute(face, "name"): attribute(face, "font-family") for face in faces}

    def levels(self, family: str, style: str) -> dict[int, Level]:
        levels = {}
        for one in self._styles.get((family, style), ()):
            depth = int(attribute(one, "level", "1")) - 1
            if tag(one).endswith(("bullet", "image")):
                font = symbol_font(attribute(child(one, "text-properties"), "font-name"))
                levels[depth] = Level(
                    "bullet", attribute(one, "bullet-char", "•"), font=font, indent=_indent(one)
                )
                continue
            numeral, shown = attribute(one, "num-format"), int(attribute(one, "display-levels", "1"))
            slots = (
                ".".join(f"%{at + 1}" for at in range(max(depth + 1 - shown, 0), depth + 1))
                if numeral
                else ""
            )
            pattern = attribute(one, "num-prefix") + slots + attribute(one, "num-suffix")
            pattern = re.sub(r"(%\d)%", r"\1", attribute(one, "num-list-format")) or pattern
            numeral = "decimalZero" if numeral.startswith("01") else _NUMERALS.get(numeral, numeral)
            levels[depth] = Level(
                numeral, pattern, int(attribute(one, "start-value", "1")), indent=_indent(one)
            )
        return levels


def _indent(level: Element) -> int:
    """Returns where a list level's text starts, in twips. Older files give it as two lengths."""
    settings = child(level, "list-level-properties")
    newer = length_of(attribute(child(settings, "list-level-label-alignment"), "margin-left"))
    older = sum(length_of(attribute(settings, name)) or 0 for name in ("space-before", "min-label-width"))
    return round(20 * (newer or older))
