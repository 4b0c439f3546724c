"""ODT and ODP, read as DOCX and PPTX are."""

from collections.abc import Iterable, Iterator

from storage.documents.pages import Document, Page, collect
from storage.documents.parsers import slide_places, text_marks
from storage.documents.parsers.archive import Archive, Element, attribute, below, child, children, tag
from storage.documents.parsers.archive import picture as member
from storage.documents.parsers.drawings import SHAPE
from storage.documents.parsers.opendocument_styles import IN_A_SHAPE, length_of
from storage.documents.parsers.opendocument_text import ROLES, SHAPES, Text
from storage.documents.parsers.picture_pages import Pictures
from storage.documents.parsers.text_marks import not_read

__all__ = ["member", "parse"]


def parse(data: bytes) -> Document:
    text = Text(Archive(data), Pictures())
    tracked = next(below(text.body, "changed-region"), None) is not None
    return collect(_pages(text), [text_marks.TRACKED] if tracked else [])


def _pages(text: Text) -> Iterator[Page]:
    if tag(text.body) == "text":
        yield from text.pictures.pages("", [*text.blocks(text.body, text.styles.ground), *text.margins()])
    elif tag(text.body) not in ("presentation", "drawing"):
        yield Page("", text_marks.unknown(tag(text.body)))
    for number, slide in enumerate(children(text.body, "page"), 1):
        hidden = text.styles.setting("drawing-page", attribute(slide, "style-name"), "visibility") == "hidden"
        yield from text.pictures.pages(
            f"{'hidden ' if hidden else ''}slide {number}", _Slide(text, slide).lines() or [""]
        )


class _Slide:
    def __init__(self, text: Text, page: Element) -> None:
        self._text, self._page = text, page
        self._master = text.styles.master(attribute(page, "master-page-name"))
        layout = attribute(self._master, "page-layout-name")
        self._size = [
            text.styles.points("page-layout", layout, f"page-{side}") for side in ("width", "height")
        ]

    def lines(self) -> list[str]:
        text, notes = self._text, list(children(self._page, "notes"))
        things = self._placed_shapes(one for one in self._page if one not in notes)
        return [*slide_places.slide_lines(things), *self._master_text(), *text.blocks(notes)]

    def _master_text(self) -> list[str]:
        """Words that the master puts on the slide, such as "Draft"."""
        style = attribute(self._page, "style-name")
        if (
            self._master is None
            or self._text.styles.setting("drawing-page", style, "background-objects-visible") == "false"
        ):
            return []
        shapes = (one for one in self._master if not attribute(one, "class") and tag(one) != "notes")
        return self._text.of_master(line for one in shapes for line in below(one, "p"))

    def _placed_shapes(self, shapes: Iterable[Element]) -> Iterator[slide_places.Placed]:
        for shape in shapes:
            if tag(shape) == "g":
                yield from self._placed_shapes(shape)
                continue
            text, role, style = self._text, attribute(shape, "class"), attribute(shape, "style-name")
            family = "presentation" if role else "graphic"
            # The colour that a whole box is given is the deck's design.
            look = text.styles.look(family, style, IN_A_SHAPE)._replace(colour="", shade="")
            look = look._replace(hidden=look.hidden or attribute(shape, "display") == "none")
            words = shape if SHAPES.fullmatch(tag(shape)) else child(shape, "text-box")
            if words is None:
                yield slide_places.Placed(text.blocks([shape], look), slide_places.OBJECT, self._box(shape))
                continue
            kind = ROLES.get(role, slide_places.TEXT)
            lines = [
                text_marks.heading(int(kind == slide_places.TITLE), line) for line in text.blocks(words, look)
            ]
            if text.styles.setting(family, style, "fill") == "bitmap":
                lines.append(not_read("a picture that fills a shape"))
            fill = text.styles.fill(family, style)
            yield slide_places.Placed(
                lines or ([SHAPE] if words is shape else []), kind, self._box(shape), fill
            )

    def _box(self, shape: Element) -> slide_places.Box | None:
        """Returns the shape's box, or else that of the master's placeholder of its class."""
        role = attribute(shape, "class")
        for one in (
            shape,
            *(one for one in children(self._master, "frame") if role == attribute(one, "class", "-")),
        ):
            if attribute(one, "transform"):
                return None
            lengths = [length_of(attribute(one, name)) for name in ("x", "y", "width", "height")]
            pairs = zip(lengths, self._size * 2, strict=True)
            if len(shares := [part / whole for part, whole in pairs if part is not None and whole]) == 4:
                return slide_places.Box(*shares)
        return None
