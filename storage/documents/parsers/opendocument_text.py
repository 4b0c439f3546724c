"""Writes OpenDocument's paragraphs, lists, tables and frames, for documents, slides and sheets."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from storage.documents.parsers import colours, indents, slide_places, text_marks
from storage.documents.parsers.archive import Archive, Element, attribute, below, child, children, tag
from storage.documents.parsers.drawings import SHAPE
from storage.documents.parsers.grid import Cell, table_lines
from storage.documents.parsers.numbering import Counters
from storage.documents.parsers.opendocument_styles import IN_A_SHAPE, NO_LIST, Styles
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.text_looks import PLAIN, Look, Run
from storage.documents.parsers.text_marks import not_read, written

_WRAPPERS = re.compile(
    r"section|index-body|index-title|table-of-content|(alphabetical|illustration|table|object|user)-index"
    r"|bibliography|region-\w+|numbered-paragraph"
)
_UNSEEN = re.compile(
    r".*-decls|.*-source|.*-mark(-start|-end)?|bookmark(-start|-end)?|tracked-changes|forms"
    r"|soft-page-break|annotation-end|enhanced-geometry|glue-point|contour-\w+|image-map|event-listeners|number|par"
    r"|page-thumbnail|fieldmark-(end|separator)|calculation-settings|animations|script|list-item|drop-down-label"
)
SHAPES = re.compile(
    r"custom-shape|rect|ellipse|circle|line|polyline|(regular-)?polygon|path|connector|caption|measure"
)
ROLES = {"title": slide_places.TITLE} | dict.fromkeys(
    ("footer", "date-time", "page-number"), slide_places.MARGIN
)
_ROWS = ("table-header-rows", "table-rows", "table-row-group")


def rows_of(table: Element) -> Iterator[Element]:
    for one in table:
        if tag(one) == "table-row":
            yield one
        elif tag(one) in _ROWS:
            yield from rows_of(one)


def repeats(element: Element, what: str) -> int:
    return int(attribute(element, f"number-{what}", "1"))


class Text:
    def __init__(self, archive: Archive, pictures: Pictures) -> None:
        self._archive, self.pictures = archive, pictures
        roots = [archive.xml(part) for part in ("styles.xml", "content.xml") if part in archive]
        self.body = child(roots[-1], "body")[-1]
        self._counters = Counters()
        self._counts: dict[str, object] = {}  # what a list is counted under, by its id and by its style
        self._change = ""  # the tracked one that is under way
        self.styles = Styles(roots)

    def margins(self, master: str = "") -> Iterator[str]:
        """The headers and footers of the named kind of page, or of all."""
        self.styles.use(*reversed(self.styles.roots))
        masters = (
            one
            for one in below(self.styles.roots[0], "master-page")
            if master in ("", attribute(one, "name"))
        )
        seen = []
        for margin in (one for page in masters for one in page):
            shown = tag(margin).startswith(("header", "footer")) and attribute(margin, "display") != "false"
            if shown and (lines := self.blocks(margin)) and lines not in seen:
                seen.append(lines)
                yield from (f"[{tag(margin)[:6].capitalize()}]", *lines)
        self.styles.use(*self.styles.roots)

    def of_master(self, paragraphs: Iterable[Element]) -> list[str]:
        if not (filled := [one for one in paragraphs if "".join(one.itertext()).strip()]):
            return []
        self.styles.use(*reversed(self.styles.roots))
        lines = self.blocks(filled, IN_A_SHAPE)
        self.styles.use(*self.styles.roots)
        return lines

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

    def _paragraph(
        self, paragraph: Element, look: Look, label: str | None = None, list_indent: float = 0
    ) -> str:
        style = attribute(paragraph, "style-name")
        look = self.styles.look("paragraph", style, look)
        typed = written(self._runs(paragraph, look))
        text = typed.strip()
        level = int(attribute(paragraph, "outline-level", "1")) if tag(paragraph) == "h" else 0
        unlisted = self.styles.setting("paragraph", style, "list-style-name") == NO_LIST
        if label is None and level and not unlisted and attribute(paragraph, "is-list-header") != "true":
            if attribute(paragraph, "restart-numbering") == "true":
                self._counters.restart("", level - 1, int(attribute(paragraph, "start-value", "1")))
            label = self._counters.next("", self.styles.levels("outline-style", ""), level - 1)
        if look.hidden and (not text or text.startswith("[hidden")):
            return text_marks.item(text_marks.hidden_label(label or "", bool(text)), text)
        left, first = (
            self.styles.points("paragraph", style, name) or 0 for name in ("margin-left", "text-indent")
        )
        return text_marks.paragraph(typed, label or "", level, left or list_indent, first)

    def _list(
        self, element: Element, look: Look, style: str = "", depth: int = 0, key: object = None
    ) -> list[str]:
        first = attribute(next(below(element, "p"), None), "style-name")
        style = attribute(element, "style-name", style) or self.styles.setting(
            "paragraph", first, "list-style-name"
        )
        if not depth:
            continued = style if attribute(element, "continue-numbering") == "true" else None
            key = self._counts.get(attribute(element, "continue-list") or continued or "\0", object())
            self._counts |= {style: key, attribute(element, "id"): key}
        levels, lines = self.styles.levels("list-style", style) or self.styles.levels("outline-style", ""), []
        for item in element:
            if start := attribute(item, "start-value"):
                self._counters.restart(key, depth, int(start))
            numbered = tag(item) == "list-item"
            for block in item:
                if tag(block) == "list":
                    lines += self._list(block, look, style, depth + 1, key)
                    numbered = False
                elif tag(block) in ("p", "h"):
                    label = self._counters.next(key, levels, depth) if numbered else ""
                    indent = levels[depth].indent / 20 if depth in levels else 0
                    lines.append(self._paragraph(block, look, label, indent))
                    numbered = False
                else:
                    lines += self.blocks([block], look)
        return lines

    def _cells(self, row: Element, look: Look) -> Iterator[Cell]:
        style = attribute(row, "style-name")
        behind, height = (
            self.styles.paint("table-row", style).shade,
            self.styles.points("table-row", style, "row-height"),
        )
        at = covered = 0
        for cell in row:
            for _ in range(min(repeats(cell, "columns-repeated"), 1_000)):
                if tag(cell) == "table-cell":
                    covered = at + repeats(cell, "columns-spanned")
                    own = attribute(cell, "style-name") or attribute(row, "default-cell-style-name")
                    paint = self.styles.paint("table-cell", own)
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
        """Handles a tracked change's mark. Deleted text is stored elsewhere; inserted text lies between two."""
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
            yield from self._runs(element, self.styles.look("text", attribute(element, "style-name"), look))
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
            return " " * min(int(indents.points(attribute(element, "c"), 1)) or 1, 80)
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
                one for one in below(element, "text-box") if attribute(one.getparent(), "class") not in ROLES
            )
            return text_marks.aside("speaker's notes", (line for box in boxes for line in self.blocks(box)))
        if name == "frame":
            return self._frame(element)
        if name == "g":
            return " ".join(dict.fromkeys(self.blocks(element)))
        if SHAPES.fullmatch(name):
            return self._text_box(element, self.blocks(element, IN_A_SHAPE)) or SHAPE
        if name in ("control", "fieldmark", "fieldmark-start"):
            return self._control(element)
        shows_text = element.text and name not in ("number", "script") and element.text.strip()
        described = name in ("title", "desc") and "svg" in element.tag
        return "" if described or (_UNSEEN.fullmatch(name) and not shows_text) else None

    def _text_box(self, shape: Element, lines: list[str]) -> str:
        parts = ["text box"]
        if shade := colours.of_shading(self.styles.fill("graphic", attribute(shape, "style-name"))):
            parts.append(f"shaded {shade}")
        x, y, width, height = (attribute(shape, name) for name in ("x", "y", "width", "height"))
        if x and y and width and height:
            parts.append(f"{width} wide and {height} high, {x} across and {y} down from its anchor")
        return text_marks.aside(", ".join(parts), lines)

    def _frame(self, frame: Element) -> str:
        """Writes a frame's first child, since the others are poorer versions of it."""
        first, description = (
            next(iter(frame), frame),
            " ".join(one.text or "" for one in children(frame, "desc")),
        )
        part = attribute(first, "href").removeprefix("./").rstrip("/")
        if tag(first) in ("text-box", "table"):
            lines = self.blocks(first if tag(first) == "text-box" else [first], IN_A_SHAPE)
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
