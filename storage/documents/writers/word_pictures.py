"""Puts a photo or a chart into a Word document, at a size that fits where its tag stood."""

import io
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml.shape import CT_Inline
from docx.parts.image import ImagePart
from docx.shared import Emu, Inches, Length, Mm
from docx.text.paragraph import Paragraph
from PIL import Image

from storage.documents.writers.chart import chart
from storage.documents.writers.word_parts import Parts
from storage.documents.writers.workbook import Cell

PHOTO_HEIGHT, PHOTO_IN_CELL, CHART_HEIGHT = Inches(3.6), Inches(2.6), Inches(8)
LEAST_DPI = 96


class Picture(NamedTuple):
    name: str  # of its file inside the document
    label: str
    data: bytes
    box: tuple[int, int] | None = None  # the most millimetres of its width and height


class _Day(date):
    """Lies on a chart's axis as a date, and is labelled as the document writes it."""

    label: str

    def __str__(self) -> str:
        return self.label


def drawn(key: str, plot: dict[str, Any]) -> Picture:
    """`plot` has each cell as its value and as it is shown."""
    rows = [
        [_label(plot["by"], *row[0]), *(Decimal(value.split()[0]) if value else None for value, _ in row[1:])]
        for row in plot["rows"]
    ]
    return Picture(
        f"chart-{key}.png", plot["title"], chart(plot["title"], plot["columns"], rows, plot["kind"])
    )


def _label(kind: str, value: str, shown: str) -> Cell:
    if value and kind == "date":
        day = _Day.fromisoformat(value)
        day.label = shown
        return day
    return Decimal(value.split()[0]) if value and kind == "number" else shown or None


def place(parts: Parts, host: Paragraph, run: Any, picture: Picture) -> None:
    story, name = parts.document.part, PackURI(f"/word/media/{picture.name}")
    image = Image.open(io.BytesIO(picture.data))
    held = (link.target_part for link in story.rels.values() if not link.is_external)
    part = next((one for one in held if one.partname == name), None)
    part = part or ImagePart(name, Image.MIME[str(image.format)], picture.data)
    tallest: int = PHOTO_IN_CELL if host._p.xpath("ancestor::w:tc") else PHOTO_HEIGHT
    if image.format == "PNG":  # a chart is as tall as its bars need
        tallest = CHART_HEIGHT
    widest: int = parts.room(host._p)
    if picture.box:
        widest, tallest = min(widest, Mm(picture.box[0])), min(CHART_HEIGHT, Mm(picture.box[1]))
    scale = min(widest / image.width, tallest / image.height, Inches(1) / LEAST_DPI)
    size = (Emu(int(side * scale)) for side in image.size)
    link = story.relate_to(part, RELATIONSHIP_TYPE.IMAGE)
    inline = CT_Inline.new_pic_inline(story.next_id, link, picture.name, *size)
    inline.docPr.set("descr", picture.label)
    run.add_drawing(inline)
    spacing = host.paragraph_format.line_spacing or (host.style and host.style.paragraph_format.line_spacing)
    if isinstance(spacing, Length):  # lines of a fixed height would crop it
        host.paragraph_format.line_spacing = 1.0
