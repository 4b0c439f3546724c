"""Keeps a verdict's colour from saying the opposite: only a pass is green, and a pass is not red."""

import re
from colorsys import rgb_to_hsv
from copy import deepcopy
from typing import Any

from lxml import etree

from storage.documents.writers.sheet_cells import MAIN, Book

# Noncharacters, which mark the runs of a Word document that give a verdict.
PASSED, NOT_PASSED = "\ufdd2", "\ufdd3"
UNMARKED = str.maketrans("", "", PASSED + NOT_PASSED)
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LEAST_SATURATION = 0.05
_HIGHLIGHTS = {"green": "red", "darkGreen": "darkRed"}


def agreeing(colour: str, passed: bool) -> str:
    """Swaps the red and the green of an RRGGBB that says the opposite. It stays about as light, and so legible."""
    if not re.fullmatch(r"[0-9A-Fa-f]{6}", colour):
        return colour
    hue, saturation, _ = rgb_to_hsv(*bytes.fromhex(colour))
    is_opposite = not 15 < hue * 360 < 340 if passed else 70 <= hue * 360 <= 170
    if not is_opposite or saturation < _LEAST_SATURATION:
        return colour
    least, _, most = sorted(bytes.fromhex(colour))
    return bytes((least, most, least) if passed else (most, least, least)).hex().upper()


def recolour_runs(root: Any, styles: Any) -> None:
    """Recolours each marked run of a Word part, with the paragraph and the cell around it, and drops the marks."""
    for one in root.xpath(f"//text()[contains(., '{PASSED}') or contains(., '{NOT_PASSED}')]"):
        holder, side = one.getparent(), "tail" if one.is_tail else "text"
        setattr(holder, side, one.translate(UNMARKED))
        if holder.tag == f"{_W}t" and not one.is_tail and holder.text.strip():
            _recolour(holder.getparent(), styles, NOT_PASSED not in one)


def _recolour(run: Any, styles: Any, passed: bool) -> None:
    colour = _colour_of(run, styles)
    if (new := agreeing(colour, passed)) != colour:
        look = run.get_or_add_rPr()
        look._remove_color()
        look.get_or_add_color().set(f"{_W}val", new)
    swaps = {red: green for green, red in _HIGHLIGHTS.items()} if passed else _HIGHLIGHTS
    for mark in run.xpath("w:rPr/w:highlight"):
        mark.set(f"{_W}val", swaps.get(mark.get(f"{_W}val"), mark.get(f"{_W}val")))
    for shade in run.xpath("w:rPr/w:shd | ancestor::w:p[1]/w:pPr/w:shd | ancestor::w:tc[1]/w:tcPr/w:shd"):
        if (new := agreeing(fill := shade.get(f"{_W}fill", ""), passed)) != fill:
            shade.attrib.clear()  # a theme's colour would win over it
            shade.attrib.update({f"{_W}val": "clear", f"{_W}fill": new})


def _colour_of(run: Any, styles: Any) -> str:
    """Its own, or else that of its style or its paragraph's."""
    found = run.xpath("w:rPr/w:color/@w:val")
    for id in (*run.xpath("w:rPr/w:rStyle/@w:val"), *run.xpath("ancestor::w:p[1]/w:pPr/w:pStyle/@w:val")):
        own = (one for one in styles.iterfind(f"{_W}style") if one.get(f"{_W}styleId") == id)
        found += [colour.get(f"{_W}val") for one in own for colour in one.iterfind(f"{_W}rPr/{_W}color")]
    return str(found[0]) if found else ""


def recolour_cell(book: Book, cell: Any, passed: bool) -> None:
    """Recolours the text and the fill of a form's cell. Other cells that had its look keep it."""
    looks = book.styles.find(f"{MAIN}cellXfs")
    look, is_changed = deepcopy(looks[int(cell.get("s", 0))]), False
    for kind, tag in (("font", "color"), ("fill", "fgColor")):
        known = book.styles.find(f"{MAIN}{kind}s")
        made = deepcopy(known[int(look.get(f"{kind}Id", 0))])
        for colour in made.iter(MAIN + tag):
            if (new := agreeing(old := _rgb(book, colour), passed)) != old:
                tint = {"tint": colour.get("tint")} if colour.get("tint") else {}
                colour.attrib.clear()
                colour.attrib.update({"rgb": f"FF{new}"} | tint)
                look.attrib.update({f"{kind}Id": str(len(known)), f"apply{kind.title()}": "1"})
                known.append(made)
                known.set("count", str(len(known)))
                is_changed = True
    if is_changed:
        cell.set("s", str(len(looks)))
        looks.append(look)
        looks.set("count", str(len(looks)))


def _rgb(book: Book, colour: Any) -> str:
    """A theme's colours from the fifth on are its accents."""
    accent, theme = int(colour.get("theme", 0)) - 3, "xl/theme/theme1.xml"
    if accent < 1 or theme not in book.parts:
        return str(colour.get("rgb", "")[-6:])
    root = etree.fromstring(book.parts[theme], etree.XMLParser(resolve_entities=False))
    return next((one.get("val") for one in root.iterfind(f".//{{*}}accent{accent}/{{*}}srgbClr")), "")
