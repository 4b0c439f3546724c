"""ODT and ODP, read as DOCX and PPTX are. The cells of an ODS hold the same kind of text."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from storage.documents.pages import Document, Page, collect
from storage.documents.parsers import colours, slide_places, text_marks
from storage.documents.parsers.archive import Archive, Element, attribute, below, child, children, tag
from storage.documents.parsers.archive import picture as member
from storage.documents.parsers.drawings import SHAPE
from storage.documents.parsers.grid import Cell, Paint, table_lines
from storage.documents.parsers.numbering import Counters, Level
from storage.documents.parsers.symbols import symbol_font
from storage.documents.parsers.text_marks import PLAIN, SPECK, Look, Pictures, Run, not_read, written

__all__ = ["Text", "member", "parse"]

_WRAPPERS = re.compile(
    r"section|index-body|index-title|table-of-content|(alphabetical|illustration|table|object|user)-index"
    r"|bibliography|region-\w+|numbered-paragraph"
)
_UNSEEN = re.compile(
    r".*-decls|.*-source|.*-mark(-start|-end)?|bookmark(-start|-end)?|tracked-changes|forms"
    r"|soft-page-break|annotation-end|enhanced-geometry|glue-point|contour-\w+|image-map|event-listeners|number|par"
    r"|page-thumbnail|fieldmark-(end|separator)|calculation-settings|animations|script|list-item|drop-down-label"
)
_SHAPES = re.compile(
    r"custom-shape|rect|ellipse|circle|line|polyline|(regular-)?polygon|path|connector|caption|measure"
)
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
_NO_LIST = "\0"  # a style that names an empty list style switches numbering off
_IN_A_SHAPE = PLAIN.over(colours.UNKNOWN)
_ROLES = {"title": slide_places.TITLE} | dict.fromkeys(
    ("footer", "date-time", "page-number"), slide_places.MARGIN
)
_ROWS = ("table-header-rows", "table-rows", "table-row-group")


def parse(data: bytes) -> Document:
    text = Text(Archive(data), Pictures())
    tracked = next(below(text.body, "changed-region"), None) is not None
    return collect(_pages(text), [text_marks.TRACKED] if tracked else [])


def _pages(text: "Text") -> Iterator[Page]:
    if tag(text.body) == "text":
        yield from text.pictures.pages("", [*text.blocks(text.body, text.ground), *text.margins()])
    elif tag(text.body) not in ("presentation", "drawing"):
        yield Page("", text_marks.unknown(tag(text.body)))
    for number, slide in enumerate(children(text.body, "page"), 1):
        hidden = text.setting("drawing-page", attribute(slide, "style-name"), "visibility") == "hidden"
        yield from text.pictures.pages(
            f"{'hidden ' if hidden else ''}slide {number}", _Slide(text, slide).lines() or [""]
        )


class _Slide:
    def __init__(self, text: "Text", page: Element) -> None:
        self._text, self._page = text, page
        self._master = text.master(attribute(page, "master-page-name"))
        layout = attribute(self._master, "page-layout-name")
        self._size = [text.points("page-layout", layout, f"page-{side}") for side in ("width", "height")]

    def lines(self) -> list[str]:
        text, notes = self._text, list(children(self._page, "notes"))
        things = self._things(one for one in self._page if one not in notes)
        return [*slide_places.slide_lines(things), *self._standing(), *text.blocks(notes)]

    def _standing(self) -> list[str]:
        """Words that the master puts on the slide, such as "Draft"."""
        style = attribute(self._page, "style-name")
        if (
            self._master is None
            or self._text.setting("drawing-page", style, "background-objects-visible") == "false"
        ):
            return []
        shapes = (one for one in self._master if not attribute(one, "class") and tag(one) != "notes")
        return self._text.of_master(line for one in shapes for line in below(one, "p"))

    def _things(self, shapes: Iterable[Element]) -> Iterator[slide_places.Placed]:
        for shape in shapes:
            if tag(shape) == "g":
                yield from self._things(shape)
                continue
            text, role, style = self._text, attribute(shape, "class"), attribute(shape, "style-name")
            family = "presentation" if role else "graphic"
            # The colour that a whole box is given is the deck's design.
            look = text.look(family, style, _IN_A_SHAPE)._replace(colour="", shade="")
            look = look._replace(hidden=look.hidden or attribute(shape, "display") == "none")
            words = shape if _SHAPES.fullmatch(tag(shape)) else child(shape, "text-box")
            if words is None:
                yield slide_places.Placed(text.blocks([shape], look), slide_places.OBJECT, self._box(shape))
                continue
            kind = _ROLES.get(role, slide_places.TEXT)
            lines = [
                text_marks.heading(int(kind == slide_places.TITLE), line) for line in text.blocks(words, look)
            ]
            if text.setting(family, style, "fill") == "bitmap":
                lines.append(not_read("a picture that fills a shape"))
            fill = text.fill(family, style)
            yield slide_places.Placed(
                lines or ([SHAPE] if words is shape else []), kind, self._box(shape), fill
            )

    def _box(self, shape: Element) -> slide_places.Box | None:
        """Its own, or else that of the master's placeholder of its class."""
        role = attribute(shape, "class")
        for one in (
            shape,
            *(one for one in children(self._master, "frame") if role == attribute(one, "class", "-")),
        ):
            if attribute(one, "transform"):
                return None
            lengths = [_points(attribute(one, name)) for name in ("x", "y", "width", "height")]
            pairs = zip(lengths, self._size * 2, strict=True)
            if len(shares := [part / whole for part, whole in pairs if part is not None and whole]) == 4:
                return slide_places.Box(*shares)
        return None


def rows_of(table: Element) -> Iterator[Element]:
    for one in table:
        if tag(one) == "table-row":
            yield one
        elif tag(one) in _ROWS:
            yield from rows_of(one)


def repeats(element: Element, what: str) -> int:
    return int(attribute(element, f"number-{what}", "1"))


def _points(text: str) -> float | None:
    length = re.fullmatch(r"(-?\d*\.?\d+)(pt|px|pc|in|cm|mm)", text)
    return float(length[1]) * text_marks.POINTS[length[2]] if length else None


class Text:
    def __init__(self, archive: Archive, pictures: Pictures) -> None:
        self._archive, self.pictures = archive, pictures
        self._roots = [archive.xml(part) for part in ("styles.xml", "content.xml") if part in archive]
        self.body = child(self._roots[-1], "body")[-1]
        self._counters = Counters()
        self._counts: dict[str, object] = {}  # what a list is counted under, by its id and by its style
        self._change = ""  # the tracked one that is under way
        self._use(*self._roots)

    def _use(self, *roots: Element) -> None:
        """The headers and the body each have automatic styles, under the same names."""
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

    def margins(self, master: str = "") -> Iterator[str]:
        """The headers and footers of the named kind of page, or of all."""
        self._use(*reversed(self._roots))
        masters = (
            one for one in below(self._roots[0], "master-page") if master in ("", attribute(one, "name"))
        )
        seen = []
        for margin in (one for page in masters for one in page):
            shown = tag(margin).startswith(("header", "footer")) and attribute(margin, "display") != "false"
            if shown and (lines := self.blocks(margin)) and lines not in seen:
                seen.append(lines)
                yield from (f"[{tag(margin)[:6].capitalize()}]", *lines)
        self._use(*self._roots)

    def master(self, name: str) -> Element | None:
        masters = children(child(self._roots[0], "master-styles"), "master-page")
        return next((one for one in masters if attribute(one, "name") == name), None)

    def of_master(self, paragraphs: Iterable[Element]) -> list[str]:
        if not (filled := [one for one in paragraphs if "".join(one.itertext()).strip()]):
            return []
        self._use(*reversed(self._roots))
        lines = self.blocks(filled, _IN_A_SHAPE)
        self._use(*self._roots)
        return lines

    def setting(self, family: str, style: str, name: str) -> str:
        """From the style, one that it is based on, or the defaults of its family, which have no name."""
        if (key := (family, style)) not in self._settings:
            found, own = self._settings.setdefault(key, {}), self._styles.get(key)
            parts = () if own is None else (*own, own)
            given = {name.rpartition("}")[2]: text for one in parts for name, text in one.items() if text}
            if attribute(own, "list-style-name", "-") == "":
                given["list-style-name"] = _NO_LIST
            if style:
                self.setting(family, parent := given.get("parent-style-name", ""), name)
                outdone = {_OUTDOES.get(one) for one in given}
                found |= {
                    one: text for one, text in self._settings[family, parent].items() if one not in outdone
                }
            found |= given
        return self._settings[key].get(name, "")

    def points(self, family: str, style: str, name: str) -> float | None:
        return _points(self.setting(family, style, name))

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
        """Of the body, which may lie over a drawing or a coloured page."""
        pages = (one for root in self._roots for one in below(root, "page-layout-properties"))
        coloured = any(colours.of_shading(colours.read(attribute(one, "background-color"))) for one in pages)
        under = any(
            self.setting(*key, "run-through") == "background" for key in self._styles if key[0] == "graphic"
        )
        return _IN_A_SHAPE if coloured or under else PLAIN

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
            face for root in self._roots for face in children(child(root, "font-face-decls"), "font-face")
        )
        return {attribute(face, "name"): attribute(face, "font-family") for face in faces}

    def blocks(self, parent: Any, look: Look = PLAIN) -> list[str]:
        lines = []
        for block in parent:
            name = tag(block)
            if name in ("p", "h"):
                lines.append(self._paragraph(block, look))
            elif name == "list":
                lines += self._list(block, look)
            elif name == "table":
                lines += table_lines([list(self._cells(row, look)) for row in rows_of(block)])
            elif _WRAPPERS.fullmatch(name):
                hidden = look.hidden or attribute(block, "display") == "none"
                lines += self.blocks(block, look._replace(hidden=hidden))
            else:
                lines.append(written(self._piece(block, look)).strip())
        return list(filter(None, lines))

    def _paragraph(self, paragraph: Element, look: Look, label: str | None = None) -> str:
        style = attribute(paragraph, "style-name")
        look = self.look("paragraph", style, look)
        typed = written(self._runs(paragraph, look))
        text = typed.strip()
        level = int(attribute(paragraph, "outline-level", "1")) if tag(paragraph) == "h" else 0
        unlisted = self.setting("paragraph", style, "list-style-name") == _NO_LIST
        if label is None and level and not unlisted and attribute(paragraph, "is-list-header") != "true":
            if attribute(paragraph, "restart-numbering") == "true":
                self._counters.restart("", level - 1, int(attribute(paragraph, "start-value", "1")))
            label = self._counters.next("", self._levels("outline-style", ""), level - 1)
        if look.hidden and (not text or text.startswith("[hidden")):
            return text_marks.item(text_marks.hidden_label(label or "", bool(text)), text)
        left, first = (self.points("paragraph", style, name) or 0 for name in ("margin-left", "text-indent"))
        return text_marks.paragraph(typed, label or "", level, left, first)

    def _list(
        self, element: Element, look: Look, style: str = "", depth: int = 0, key: object = None
    ) -> list[str]:
        first = attribute(next(below(element, "p"), None), "style-name")
        style = attribute(element, "style-name", style) or self.setting("paragraph", first, "list-style-name")
        if not depth:
            continued = style if attribute(element, "continue-numbering") == "true" else None
            key = self._counts.get(attribute(element, "continue-list") or continued or "\0", object())
            self._counts |= {style: key, attribute(element, "id"): key}
        levels, lines = self._levels("list-style", style) or self._levels("outline-style", ""), []
        for item in element:
            if start := attribute(item, "start-value"):
                self._counters.restart(key, depth, int(start))
            numbered = tag(item) == "list-item"
            for block in item:
                if tag(block) == "list":
                    lines += self._list(block, look, style, depth + 1, key)
                    numbered = False
                elif tag(block) in ("p", "h"):
                    lines.append(
                        self._paragraph(
                            block, look, self._counters.next(key, levels, depth) if numbered else ""
                        )
                    )
                    numbered = False
                else:
                    lines += self.blocks([block], look)
        return lines

    def _levels(self, family: str, style: str) -> dict[int, Level]:
        levels = {}
        for one in self._styles.get((family, style), ()):
            depth = int(attribute(one, "level", "1")) - 1
            if tag(one).endswith(("bullet", "image")):
                font = symbol_font(attribute(child(one, "text-properties"), "font-name"))
                levels[depth] = Level("bullet", attribute(one, "bullet-char", "•"), font=font)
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
            levels[depth] = Level(numeral, pattern, int(attribute(one, "start-value", "1")))
        return levels

    def _cells(self, row: Element, look: Look) -> Iterator[Cell]:
        style = attribute(row, "style-name")
        behind, height = self.paint("table-row", style).shade, self.points("table-row", style, "row-height")
        at = covered = 0
        for cell in row:
            for _ in range(min(repeats(cell, "columns-repeated"), 1_000)):
                if tag(cell) == "table-cell":
                    covered = at + repeats(cell, "columns-spanned")
                    own = attribute(cell, "style-name") or attribute(row, "default-cell-style-name")
                    paint = self.paint("table-cell", own)
                    paint = paint._replace(shade=paint.shade or behind)
                    lines = self.blocks(cell, look.over(paint.shade))
                    yield Cell(lines, at, covered, paint=paint, room=(0, height or 0))
                elif at >= covered:
                    yield Cell([], at, at + 1, continues=True)
                at += 1

    def _runs(self, parent: Element, look: Look) -> Iterator[Run]:
        yield re.sub(r"[ \t\n]+", " ", parent.text or ""), self._tracked(look)
        for one in parent:
            yield from self._piece(one, look)
            yield re.sub(r"[ \t\n]+", " ", one.tail or ""), self._tracked(look)

    def _tracked(self, look: Look) -> Look:
        return look._replace(change=self._change) if self._change else look

    @cached_property
    def _changes(self) -> dict[str, Element]:
        return {attribute(one, "id"): one for one in below(self.body, "changed-region")}

    def _at_change(self, mark: Element, look: Look) -> Iterator[Run]:
        """Deleted text is kept apart from its place. Inserted text lies between two marks."""
        if (found := self._changes.get(attribute(mark, "change-id"))) is None:
            return
        authors = {tag(part): next((one.text or "" for one in below(part, "creator")), "") for part in found}
        label, outer = text_marks.change(authors.get("insertion"), authors.get("deletion")), self._change
        if not label:  # only its formatting was changed
            return
        self._change = "" if tag(mark) == "change-end" else label
        if tag(mark) == "change":
            del self._changes[attribute(mark, "change-id")]
            paragraphs = (one for one in found.iter("{*}p", "{*}h") if tag(one.getparent()) != "change-info")
            for at, paragraph in enumerate(paragraphs):
                yield " " if at else "", self._tracked(look)
                yield from self._runs(paragraph, look)
            self._change = outer

    def _piece(self, element: Element, look: Look) -> Iterator[Run]:
        name = tag(element)
        if name == "span":
            yield from self._runs(element, self.look("text", attribute(element, "style-name"), look))
        elif name in ("change", "change-start", "change-end"):
            yield from self._at_change(element, look)
        elif name == "a" and "xmlns:text:" in element.tag:
            yield from self._runs(element, look)
            words = "".join(element.itertext())
            yield text_marks.address(attribute(element, "href"), words), self._tracked(look).for_mark()
        elif name == "content-control" and attribute(element, "showing-place-holder") == "true":
            yield text_marks.marked("not filled in", written(self._runs(element, look))), PLAIN
        elif (mark := self._mark(element)) is not None:
            yield mark, self._tracked(look).for_mark()
        elif element.text or name in ("a", "meta", "content-control", "ruby", "ruby-base"):
            yield from self._runs(element, look)  # a link or a field, which holds what it shows
        elif len(element) or "xmlns:text:" not in element.tag:
            yield text_marks.unknown(name), look.for_mark()

    def _mark(self, element: Element) -> str | None:
        name = tag(element)
        if name == "s":
            return " " * min(int(text_marks.points(attribute(element, "c"), 1)) or 1, 80)
        if name in ("tab", "line-break"):
            return "\t" if name == "tab" else "\n"
        if name == "note":
            label = (
                f"{attribute(element, 'note-class')} {''.join(child(element, 'note-citation').itertext())}"
            )
            return text_marks.aside(label, self.blocks(child(element, "note-body")))
        if name == "annotation":
            author = "".join(one.text or "" for one in children(element, "creator"))
            return text_marks.comment(author, self.blocks(element.iterchildren("{*}p", "{*}list")))
        if name == "notes":
            boxes = (
                one for one in below(element, "text-box") if attribute(one.getparent(), "class") not in _ROLES
            )
            return text_marks.aside("speaker's notes", (line for box in boxes for line in self.blocks(box)))
        if name == "frame":
            return self._frame(element)
        if name == "g":
            return " ".join(dict.fromkeys(self.blocks(element)))
        if _SHAPES.fullmatch(name):
            return self._text_box(element, self.blocks(element, _IN_A_SHAPE)) or SHAPE
        if name in ("control", "fieldmark", "fieldmark-start"):
            return self._control(element)
        shows_text = element.text and name not in ("number", "script") and element.text.strip()
        described = name in ("title", "desc") and "svg" in element.tag
        return "" if described or (_UNSEEN.fullmatch(name) and not shows_text) else None

    def _text_box(self, shape: Element, lines: list[str]) -> str:
        parts = ["text box"]
        if shade := colours.of_shading(self.fill("graphic", attribute(shape, "style-name"))):
            parts.append(f"shaded {shade}")
        x, y, width, height = (attribute(shape, name) for name in ("x", "y", "width", "height"))
        if x and y and width and height:
            parts.append(f"{width} wide and {height} high, {x} across and {y} down from its anchor")
        return text_marks.aside(", ".join(parts), lines)

    def _frame(self, frame: Element) -> str:
        """Its children are versions of one thing, best first."""
        first, description = (
            next(iter(frame), frame),
            " ".join(one.text or "" for one in children(frame, "desc")),
        )
        part = attribute(first, "href").removeprefix("./").rstrip("/")
        if tag(first) in ("text-box", "table"):
            lines = self.blocks(first if tag(first) == "text-box" else [first], _IN_A_SHAPE)
            on_slide = tag(self.body) in ("presentation", "drawing")
            return "\n".join(lines) if on_slide else self._text_box(frame, lines)
        if tag(first) == "image":
            return self.pictures.mark(part if part in self._archive else "", description)
        if f"{part}/content.xml" in self._archive:
            inner = self._archive.xml(f"{part}/content.xml")
            if tag(inner) == "math" and (source := next(below(inner, "annotation"), None)) is not None:
                return text_marks.aside("equation", [" ".join((source.text or "").split())])
        return not_read(f"a chart, an equation or another embedded object {description}".strip())

    def _control(self, element: Element) -> str:
        """A form's field: one of OpenDocument's own, or one of Word's."""
        settings = {attribute(one, "name"): attribute(one, "value") for one in element}
        if attribute(element, "type").endswith("FORMCHECKBOX"):
            return text_marks.box(settings.get("Checkbox_Checked") == "true")
        if attribute(element, "type").endswith("FORMDROPDOWN"):
            entries = [
                attribute(one, "value") for one in element if attribute(one, "name") == "Dropdown_ListEntry"
            ]
            return "".join(entries[int(settings.get("Dropdown_Selected", "0")) :][:1])
        if tag(element) != "control":
            return ""
        control = self._controls.get(attribute(element, "control"))
        label = attribute(control, "label")
        if control is not None and tag(control) in ("checkbox", "radio"):
            state = attribute(control, "current-state") or attribute(control, "current-selected")
            return f"{text_marks.box(state in ('checked', 'true'))} {label}"
        return attribute(control, "current-value") or not_read(f"a form's field {label}".strip())

    @cached_property
    def _controls(self) -> dict[str, Element]:
        return {attribute(one, "id"): one for form in below(self.body, "form") for one in form}
