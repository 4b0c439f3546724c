"""PPTX: a page for each slide, with its notes and comments."""

from collections.abc import Iterator

from storage.documents.pages import Document, Page, collect
from storage.documents.parsers import slide_places, text_marks
from storage.documents.parsers.archive import (
    Archive,
    Element,
    attribute,
    below,
    child,
    children,
    link_id,
    tag,
)
from storage.documents.parsers.archive import picture as member
from storage.documents.parsers.drawings import Drawings, Palette, colour_of, paragraphs, with_hiding
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.slide_places import Box, Placed

__all__ = ["member", "parse"]

_UNSEEN = ("bg", "extLst", "custDataLst", "spTree")
_KINDS = {"title": slide_places.TITLE} | dict.fromkeys(("dt", "ftr", "sldNum"), slide_places.MARGIN)


def parse(data: bytes) -> Document:
    return collect(_Deck(Archive(data)).pages(), [])


class _Deck:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._main, self._pictures = archive, archive.main(), Pictures()
        self._designs: dict[str, Element] = {}
        lists = [*archive.linked(self._main, "commentAuthors"), *archive.linked(self._main, "authors")]
        self._authors = {one.get("id"): one.get("name", "") for part in lists for one in archive.xml(part)}

    def pages(self) -> Iterator[Page]:
        links = self._archive.links(self._main)
        for number, entry in enumerate(
            children(child(self._archive.xml(self._main), "sldIdLst"), "sldId"), 1
        ):
            part = links[link_id(entry)].part
            slide = self._archive.xml(part)
            hidden = "hidden " if attribute(slide, "show") in ("0", "false") else ""
            palette = self._palette(part, slide)
            lines = [
                *self._shapes(part, slide, palette),
                *self._master_text(part, slide, palette),
                *self._asides(part, palette),
            ]
            yield from self._pictures.pages(f"{hidden}slide {number}", lines or [""])

    def _palette(self, part: str, slide: Element) -> Palette:
        """The master's theme, unless the layout or the slide has its own, under the names that the slide uses."""
        linked = self._archive.linked
        layouts = linked(part, "slideLayout")[:1]
        masters = [master for one in layouts for master in linked(one, "slideMaster")]
        themes = [theme for one in masters for theme in linked(one, "theme")]
        themes += [theme for one in (*layouts, part) for theme in linked(one, "themeOverride")]
        schemes = [scheme for theme in themes for scheme in below(self._design(theme), "clrScheme")]
        found = {tag(one): colour_of(one, {}) for scheme in schemes for one in scheme}
        for design in (slide, *self._layouts(part)):
            for names in (
                *children(child(design, "clrMapOvr"), "overrideClrMapping"),
                *children(design, "clrMap"),
            ):
                return found | {name: found.get(meant, "") for name, meant in names.items()}
        return found

    def _design(self, part: str) -> Element:
        if part not in self._designs:
            self._designs[part] = self._archive.xml(part)
        return self._designs[part]

    def _shapes(self, part: str, slide: Element, palette: Palette) -> Iterator[str]:
        drawings = Drawings(self._archive, part, self._pictures, palette=palette)
        designs, size = self._layouts(part), child(self._design(self._main), "sldSz")
        width, height = (float(attribute(size, name, "0")) for name in ("cx", "cy"))
        unit = Box(0, 0, 1 / width, 1 / height) if width and height else None
        yield from slide_places.slide_lines(
            _placed_shapes(child(slide, "cSld", "spTree"), unit, designs, drawings)
        )
        links = self._archive.links(part)
        for fill in below(child(slide, "cSld", "bg"), "blip"):
            link = links.get(link_id(fill, "embed"))
            yield self._pictures.mark(link.part if link else "", "the background")
        yield from (text_marks.unknown(tag(one)) for one in child(slide, "cSld") if tag(one) not in _UNSEEN)

    def _layouts(self, part: str) -> list[Element]:
        """The slide's layout, and then its master."""
        layouts = self._archive.linked(part, "slideLayout")[:1]
        parts = [
            *layouts,
            *(master for one in layouts for master in self._archive.linked(one, "slideMaster")),
        ]
        return [self._design(one) for one in parts]

    def _master_text(self, part: str, slide: Element, palette: Palette) -> Iterator[str]:
        """Words that the layout or the master puts on the slide, such as "Draft"."""
        shown = slide
        for design in self._layouts(part):
            if attribute(shown, "showMasterSp") in ("0", "false"):
                return
            for shape in below(design, "sp"):
                if _placeholder(shape) is None:
                    lines = paragraphs(child(shape, "txBody"), palette=palette)
                    yield from with_hiding(shape, lines)
            shown = design

    def _asides(self, part: str, palette: Palette) -> Iterator[str]:
        for notes in self._archive.linked(part, "notesSlide"):
            for shape in below(self._archive.xml(notes), "sp"):
                spoken = attribute(_placeholder(shape), "type", "body") == "body"
                if spoken and (lines := paragraphs(child(shape, "txBody"), palette=palette)):
                    yield text_marks.aside("speaker's notes", lines).strip()
        for comments in self._archive.linked(part, "comments"):
            for one in self._archive.xml(comments).iter("{*}cm", "{*}reply"):
                lines = paragraphs(child(one, "txBody")) or [
                    text.text or "" for text in children(one, "text")
                ]
                yield text_marks.comment(self._authors.get(one.get("authorId"), ""), lines).strip()


def _placed_shapes(
    group: Element, unit: Box | None, designs: list[Element], drawings: Drawings
) -> Iterator[Placed]:
    """Yields a group's shapes. `unit` is where the group's own unit square lies on the slide."""
    for shape in group:
        if tag(shape) == "AlternateContent":
            yield from _placed_shapes(next(iter(shape), ()), unit, designs, drawings)
        elif tag(shape) == "grpSp":
            inner = _inner_unit(child(shape, "grpSpPr", "xfrm"), unit)
            for one in _placed_shapes(shape, inner, designs, drawings):
                yield one._replace(lines=with_hiding(shape, one.lines))
        else:
            yield _placed_shape(shape, unit, designs, drawings)


def _placed_shape(shape: Element, unit: Box | None, designs: list[Element], drawings: Drawings) -> Placed:
    """Reads a shape. A placeholder inherits from its layout, and then from the master."""
    lineage = _lineage(shape, designs)
    frames = (one for owner in lineage for one in (child(owner, "spPr", "xfrm"), child(owner, "xfrm")))
    box = _box(next((one for one in frames if child(one, "off") is not None), None), unit)
    if tag(shape) != "sp" or not any((one.text or "").strip() for one in below(shape, "t")):
        return Placed(drawings.lines(shape), slide_places.OBJECT, box)
    role = _role(lineage[-1])
    styles = [child(one, "txBody", "lstStyle") for one in lineage[1:]]
    if _placeholder(shape) is not None:
        name = f"{role}Style" if role in ("title", "body") else "otherStyle"
        styles += [child(master, "txStyles", name) for master in designs[1:]]
    kind = _KINDS.get(role, slide_places.TEXT)
    lines = [
        text_marks.heading(int(kind == slide_places.TITLE), line) for line in drawings.shape(shape, styles)
    ]
    return Placed(lines, kind, box, drawings.fill(lineage))


def _lineage(shape: Element, designs: list[Element]) -> list[Element]:
    """The shape, the layout's placeholder that has its index or else its role, and the master's of that role."""
    lineage = [shape]
    for at, design in enumerate(designs if _placeholder(shape) is not None else ()):
        holders = [one for one in below(design, "sp") if _placeholder(one) is not None]
        index = attribute(_placeholder(shape), "idx", "0")
        by_index = [one for one in holders if not at and attribute(_placeholder(one), "idx", "0") == index]
        lineage += (by_index or [one for one in holders if _role(one) == _role(lineage[-1])])[:1]
    return lineage


def _placeholder(shape: Element) -> Element | None:
    return child(next(iter(shape), None), "nvPr", "ph")


def _role(shape: Element) -> str:
    """Returns a placeholder's role, as a master names it."""
    kind = attribute(_placeholder(shape), "type").replace("ctrTitle", "title")
    return kind if kind in _KINDS else "body"


def _box(frame: Element | None, unit: Box | None, start: str = "off", size: str = "ext") -> Box | None:
    try:
        x, y = (float(attribute(child(frame, start), name)) for name in ("x", "y"))
        width, height = (float(attribute(child(frame, size), name)) for name in ("cx", "cy"))
    except ValueError:
        return None
    if unit is None:
        return None
    return Box(
        unit.left + x * unit.width, unit.top + y * unit.height, width * unit.width, height * unit.height
    )


def _inner_unit(frame: Element | None, unit: Box | None) -> Box | None:
    """Returns a group's unit square on the slide, or None if the group is turned or mirrored."""
    outer, inner = _box(frame, unit), _box(frame, Box(0, 0, 1, 1), "chOff", "chExt")
    turned = any(attribute(frame, name, "0") not in ("0", "false") for name in ("rot", "flipH", "flipV"))
    if turned or outer is None or inner is None or not (inner.width and inner.height):
        return None
    across, down = outer.width / inner.width, outer.height / inner.height
    return Box(outer.left - inner.left * across, outer.top - inner.top * down, across, down)
