"""PDF: the text of each page, and pages with none as a smaller PDF for Claude to look at."""

import io
import unicodedata
from collections.abc import Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from storage.folders import limits
from storage.folders.documents import Document, Page, collect, paginate
from tree.errors import Refused

_STAMP_CHARS = 200  # a scanner or a filing system adds about this much text to a scan


def parse(data: bytes) -> Document:
    return collect(_pages(_open(data)), [])


def render(data: bytes, indexes: list[int]) -> bytes:
    """The copy has no encryption, scripts or attachments."""
    source, copy, saved = _open(data), pypdfium2.PdfDocument.new(), io.BytesIO()
    for index in indexes:
        _filled(source, index).close()
    copy.import_pages(source, indexes)
    copy.save(saved)
    return saved.getvalue()


def _open(data: bytes) -> Any:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Refused("it is locked with a password.", "Save a copy without one.") from None
        raise
    if len(pdf) > limits.MAX_PDF_PAGES:
        raise Refused(
            f"it has {len(pdf):,} pages, over the limit of {limits.MAX_PDF_PAGES:,}.", "Split it up."
        )
    pdf.init_forms()
    return pdf


def _filled(pdf: Any, index: int) -> Any:
    """What is typed into a form or a markup is not part of the page's text until it is flattened."""
    page = pdf[index]
    if raw.FPDFPage_GetAnnotCount(page) and raw.FPDFPage_Flatten(page, 0) == raw.FLATTEN_SUCCESS:
        page.close()
        return pdf[index]
    return page


def _pages(pdf: Any) -> Iterator[Page]:
    for index in range(len(pdf)):
        page = _filled(pdf, index)
        # PDFium marks a hyphen at the end of a line, and joins the lines.
        text = page.get_textpage().get_text_range().replace("\ufffe", "-").replace("\x02", "-").strip()
        picture = _is_picture(page, text)
        page.close()
        lines = unicodedata.normalize("NFC", text).splitlines() or [""]
        for part in paginate(f"PDF page {index + 1}", lines):
            yield part._replace(source=index, picture=picture)


def _is_picture(page: Any, text: str) -> bool:
    if len(text) > _STAMP_CHARS:
        return False
    kinds = {part.type for part in page.get_objects()}
    return raw.FPDF_PAGEOBJ_IMAGE in kinds if text else bool(kinds)
