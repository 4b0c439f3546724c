"""What a DOCX's styles and lists give a paragraph or a run that does not say so itself."""

import re
from collections.abc import Callable
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

from storage.documents.parsers import colours
from storage.documents.parsers.archive import (
    Archive,
    Element,
    attribute,
    child,
    children,
    is_on,
    parse_xml,
    tag,
    value,
)
from storage.documents.parsers.indents import points
from storage.documents.parsers.numbering import Counters, Level
from storage.documents.parsers.symbols import symbol_font
from storage.documents.parsers.text_looks import LOWERED, PLAIN, RAISED, SPECK, Look, is_meant

_SHIFTS = {"superscript": RAISED, "subscript": LOWERED}
_HEADING = re.compile(r"(?i)heading ?(\d)")
_DEEPER = re.compile(r"(?i)list (?:bullet|number) ([2-5])")
_TOGGLES = ("struck", "hidden", "capitals", "italic", "bold")
EMPHASES = {"i": "italic", "b": "bold"}  # as DOCX and RTF name them
_LEAST_SHIFT = 2  # in half points: less only evens out a line


class InTable(NamedTuple):
    """What a table's style gives a cell."""

    parts: tuple[Element, ...] = ()
    shade: str = ""  # the cell's or the table's own, which goes over the style's


class Styles:
    def __init__(self, archive: Archive, main: str) -> None:
        self._archive, self._main = archive, main
        self._looks: dict[tuple[str, Look, InTable], Look] = {}
        self._run_looks: dict[tuple[str, Look], Look] = {}
        self._table_styles: dict[str, Element | None] = {}
        self._counters = Counters()
        self._levels: dict[str, tuple[str, dict[int, Level], dict[str, int]]] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._list_levels: dict[tuple[str, int], Element] = {}  # by list and depth

    @cached_property
    def _roots(self) -> list[Element]:
        """Parses the styles, without those of tables, which can be most of a small file."""
        return [parse_xml(_without_table_styles(part)) for part in self._parts]

    @cached_property
    def _parts(self) -> list[bytes]:
        return [self._archive.read(part) for part in self._archive.linked(self._main, "styles")]

    def of_table(self, style: str) -> list[Element]:
        """Returns a table's style, and those that it is based on."""
        return self._chain(style, self._table_style)

    def _table_style(self, name: str) -> Element | None:
        if name not in self._styles and name not in self._table_styles:
            roots = (parse_xml(_without_table_styles(part, but=name)) for part in self._parts)
            styles = (one for root in roots for one in children(root, "style"))
            self._table_styles[name] = next(
                (one for one in styles if attribute(one, "styleId") == name), None
            )
        return self._styles.get(name, self._table_styles.get(name))

    @cached_property
    def _styles(self) -> dict[str, Element]:
        return {attribute(one, "styleId"): one for root in self._roots for one in children(root, "style")}

    @cached_property
    def _default(self) -> str:
        for name, one in self._styles.items():
            if attribute(one, "type") == "paragraph" and attribute(one, "default") in ("1", "true", "on"):
                return name
        return ""

    def of_paragraph(self, settings: Element | None) -> str:
        return value(settings, "pStyle") or self._default

    def paragraph_look(self, style: str, ground: Look, table: InTable) -> Look:
        """Applies the document's defaults, then the table's style, then the paragraph's."""
        if (style, ground, table) not in self._looks:
            look = ground
            for root in self._roots:
                look = changed(look, child(root, "docDefaults", "rPrDefault", "rPr"))
            tabled = _in_table(look, table)
            own = self._styled(style, PLAIN)
            both = [
                name
                for name in _TOGGLES
                if getattr(own, name) and getattr(tabled, name) > getattr(look, name)
            ]
            off: dict[str, Any] = dict.fromkeys(both, False)
            self._looks[style, ground, table] = self._styled(style, tabled)._replace(**off)
        return self._looks[style, ground, table]

    def run_look(self, settings: Element | None, paragraph: Look) -> Look:
        """Returns a run's look. What both the paragraph's style and the run's style switch on is off."""
        if not (style := value(settings, "rStyle")):
            return changed(paragraph, settings)
        if (style, paragraph) not in self._run_looks:
            own = self._styled(style, PLAIN)
            toggled = {name: getattr(own, name) != getattr(paragraph, name) for name in _TOGGLES}
            self._run_looks[style, paragraph] = self._styled(style, paragraph)._replace(**toggled)
        return changed(self._run_looks[style, paragraph], settings)

    def _styled(self, style: str, look: Look) -> Look:
        for one in reversed(self._chain(style)):
            look = changed(shaded(look, child(one, "pPr")), child(one, "rPr"))
        return look

    def heading(self, style: str) -> int:
        named = style and _HEADING.fullmatch(value(self._styles.get(style), "name", default=style))
        return int(named[1]) if named else 0

    def indent(self, settings: Element | None) -> tuple[float, float]:
        """Returns the left indent, and the first line's from there, in points.

        Each is from the nearest that sets it. A list's definition comes just after whatever names the list.
        """
        givers = [settings, *(child(one, "pPr") for one in self._chain(self.of_paragraph(settings)))]
        number, depth = self._place_in_list(settings)
        if number != "0":
            listing = next(at for at, one in enumerate(givers) if value(one, "numPr", "numId"))
            givers.insert(listing + 1, child(self._list_levels.get((number, depth)), "pPr"))
        left = first = 0.0
        for one in reversed([child(giver, "ind") for giver in givers]):
            if length := attribute(one, "left") or attribute(one, "start"):
                left = points(length, 1 / 20)
            if length := attribute(one, "hanging"):
                first = -points(length, 1 / 20)
            elif length := attribute(one, "firstLine"):
                first = points(length, 1 / 20)
        return left, first

    def is_framed(self, settings: Element | None) -> bool:
        """Tells whether a paragraph floats in a frame. A dropped capital's frame does not count."""
        givers = [settings, *(child(one, "pPr") for one in self._chain(self.of_paragraph(settings)))]
        frame = next((found for one in givers if (found := child(one, "framePr")) is not None), None)
        return frame is not None and attribute(frame, "dropCap", "none") == "none"

    def _place_in_list(self, settings: Element | None) -> tuple[str, int]:
        """Returns the number of the paragraph's list, which is "0" for none, and its depth there."""
        chain = self._chain(self.of_paragraph(settings))
        givers = [child(settings, "numPr"), *(child(one, "pPr", "numPr") for one in chain)]
        number = next(filter(None, (value(one, "numId") for one in givers)), "0")
        if number == "0":
            return number, 0
        if number not in self._levels:
            self._levels[number] = self._list(number)
        by_style = self._levels[number][2]
        depths = [value(givers[0], "ilvl")]
        for one, giver in zip(chain, givers[1:], strict=True):
            depths += [str(by_style.get(attribute(one, "styleId"), "")), value(giver, "ilvl")]
        return number, int(next(filter(None, depths), 0))

    def level(self, settings: Element | None) -> Element | None:
        """Returns the definition of the list's level that the paragraph is at."""
        return self._list_levels.get(self._place_in_list(settings))

    def counted_in(self, settings: Element | None) -> tuple[str, int, int] | None:
        """Returns the count that a list's item moves, its depth, and how many top levels start it again."""
        number, depth = self._place_in_list(settings)
        if number == "0":
            return None
        list, levels, _ = self._levels[number]
        if depth not in levels or levels[depth].style == "bullet":
            return None
        return list, depth, levels[depth].restarts_after

    def number(self, settings: Element | None) -> str:
        """Counts the paragraph that has these properties, and gives its label."""
        number, depth = self._place_in_list(settings)
        if number == "0":
            return ""
        style, (list, levels, _) = self.of_paragraph(settings), self._levels[number]
        if (start := self._restarts.pop((number, depth), None)) is not None:
            self._counters.restart(list, depth, start)
        label = self._counters.next(list, levels, depth)
        # Word's own styles for deeper bullets are each a list of one level.
        named = not depth and _DEEPER.fullmatch(value(self._styles.get(style), "name"))
        return "  " * (int(named[1]) - 1) + label if named else label

    def _chain(self, style: str, find: Callable[[str], Element | None] | None = None) -> list[Element]:
        """The style, and those that it is based on."""
        chain: list[Element] = []
        while style and (found := (find or self._styles.get)(style)) is not None and found not in chain:
            chain.append(found)
            style = value(found, "basedOn")
        return chain

    @cached_property
    def _definitions(self) -> dict[tuple[str, str], Element]:
        parts = map(self._archive.xml, self._archive.linked(self._main, "numbering"))
        return {(tag(one), attribute(one, f"{tag(one)}Id")): one for part in parts for one in part}

    def _abstract(self, number: str) -> Element | None:
        id = value(self._definitions.get(("num", number)), "abstractNumId")
        return self._definitions.get(("abstractNum", id))

    def _list(self, number: str) -> tuple[str, dict[int, Level], dict[str, int]]:
        """Reads a list. Those that share a definition share their count, unless one overrides its start."""
        abstract = self._abstract(number)
        if linked := value(abstract, "numStyleLink"):
            abstract = self._abstract(value(self._styles.get(linked), "pPr", "numPr", "numId"))
        elements = {int(attribute(one, "ilvl", "0")): one for one in children(abstract, "lvl")}
        starts = {}
        for override in children(self._definitions.get(("num", number)), "lvlOverride"):
            depth = int(attribute(override, "ilvl", "0"))
            if (own := child(override, "lvl")) is not None:
                elements[depth] = own
            if start := value(override, "startOverride"):
                self._restarts[number, depth] = starts[depth] = int(start)
        levels = {depth: _level(one, starts.get(depth)) for depth, one in elements.items()}
        self._list_levels |= {(number, depth): one for depth, one in elements.items()}
        by_style = {value(one, "pStyle"): depth for depth, one in elements.items()}
        return attribute(abstract, "abstractNumId"), levels, by_style


def changed(look: Look, settings: Element | None) -> Look:
    """Applies a run's properties to a look."""
    if settings is None:
        return look
    changes: dict[str, Any] = {}
    for one in settings:
        name = tag(one)
        if name == "rFonts" and (font := attribute(one, "ascii") or attribute(one, "asciiTheme")):
            changes["font"] = symbol_font(font)
        elif name in ("strike", "dstrike"):
            changes["struck"] = is_on(one) or changes.get("struck", False)
        elif name == "vanish":
            changes["hidden"] = is_on(one)
        elif name == "highlight":
            changes["highlight"] = colours.OF_WORD.get(attribute(one, "val"), "")
        elif name == "shd" and (shade := shading(one)):
            changes["shade"] = shade
        elif name == "color":
            changes["colour"] = colours.read(attribute(one, "val"))
        elif name in ("u", "bdr"):
            changes["underlined" if name == "u" else "boxed"] = is_drawn(one)
        elif name in EMPHASES and is_meant(EMPHASES[name]):
            changes[EMPHASES[name]] = is_on(one)
        elif name == "caps":
            changes["capitals"] = is_on(one)
        elif name == "sz" and (size := attribute(one, "val")).isdecimal():
            changes["tiny"] = 0 < int(size) <= 2 * SPECK
        elif name == "vertAlign":
            changes["shift"] = _SHIFTS.get(attribute(one, "val"), changes.get("shift", 0))
        elif name == "position" and (height := re.match(r"-?\d+", attribute(one, "val"))):
            changes["shift"] = shift_of(int(height[0]))
    return look._replace(**changes) if changes else look


def _in_table(look: Look, table: InTable) -> Look:
    """Applies a table's style to a look. Its text colour counts only where it hides the text."""
    styled, shade = look, ""
    for part in table.parts:
        styled = changed(styled, child(part, "rPr"))
        for fill in (child(part, "tblPr", "shd"), child(part, "tcPr", "shd")):
            shade = shade if fill is None else shading(fill)
    behind = table.shade or shade or colours.WHITE
    if styled.colour != look.colour and styled.colour and colours.alike(styled.colour, behind):
        return styled.over(behind)
    return styled._replace(colour=look.colour)


def is_drawn(line: Element | None) -> bool:
    return attribute(line, "val", "none") not in ("none", "nil")


def shading(element: Element | None) -> str:
    if element is None:
        return ""
    pattern = attribute(element, "val", "clear")
    percent = (
        int(pattern[3:])
        if pattern.startswith("pct")
        else {"clear": 0, "nil": 0, "solid": 100}.get(pattern, 25)
    )
    back, fore = (colours.read(attribute(element, name)) for name in ("fill", "color"))
    return colours.patterned(back, fore, percent / 100)


def shaded(look: Look, settings: Element | None) -> Look:
    """Applies a paragraph's shading to a look."""
    own = child(settings, "shd")
    return look if own is None else look._replace(shade=shading(own))


def _without_table_styles(styles: bytes, but: str = "") -> bytes:
    start, kept = b'<w:style w:type="table"', f'styleId="{escape(but)}"'.encode()
    first, *others = styles.split(start)
    if not all(b"</w:style>" in one for one in others):
        return styles
    rests = (start + one if kept in one else one.partition(b"</w:style>")[2] for one in others)
    return b"".join([first, *rests])


def shift_of(half_points: int) -> int:
    return RAISED if half_points >= _LEAST_SHIFT else LOWERED if half_points <= -_LEAST_SHIFT else 0


def _level(element: Element, start: int | None) -> Level:
    style = next((attribute(one, "val") for one in element.iter("{*}numFmt")), "decimal")
    return Level(
        style,
        value(element, "lvlText"),
        int(value(element, "start", default="0")) if start is None else start,
        is_on(child(element, "isLgl")),
        int(value(element, "lvlRestart", default="9")),
        changed(PLAIN, child(element, "rPr")).font,
    )
