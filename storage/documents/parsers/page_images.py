"""Makes what Claude looks at: one photo as a JPEG, and anything else as the pages of a PDF."""

import io
from functools import cache
from typing import Any

import pypdfium2

from storage.documents.parsers import choose_parser, pdf, photo


def render(data: bytes, kind: str, sights: list[tuple[str, list[str], int]]) -> bytes:
    """Renders what Claude is to look at. The copy has no encryption, scripts or attachments."""

    @cache
    def reach(members: tuple[str, ...]) -> tuple[str, bytes]:
        if not members:
            return kind, data
        outer_kind, outer = reach(members[:-1])
        found: tuple[str, bytes] = choose_parser.reader_of(outer, outer_kind).member(outer, members[-1])
        return found

    wanted: list[tuple[tuple[str, ...], list[int]]] = []
    for _, members, number in sights:
        if not wanted or wanted[-1][0] != tuple(members):
            wanted.append((tuple(members), []))
        wanted[-1][1].append(number)
    copy, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
    for way, numbers in wanted:
        inner_kind, inner = reach(way)
        if inner_kind == "pdf" or inner.startswith(b"%PDF"):
            pdf.copy_pages(inner, numbers, copy)
        elif len(sights) == 1:
            return photo.render(inner, numbers[0])
        else:
            for number in numbers:
                _add_photo(copy, photo.render(inner, number))
    copy.save(saved)
    return saved.getvalue()


def _add_photo(copy: Any, jpeg: bytes) -> None:
    image = pypdfium2.PdfImage.new(copy)
    image.load_jpeg(io.BytesIO(jpeg), inline=True)
    width, height = (side / 2 for side in image.get_px_size())
    image.set_matrix(pypdfium2.PdfMatrix().scale(width, height))
    page = copy.new_page(width, height)
    page.insert_obj(image)
    page.gen_content()
