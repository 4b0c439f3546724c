"""Converts an accepted Word document or workbook to PDF, where the `pdf` extra is installed."""

import io
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

from storage.documents import isolation
from tree.errors import Refused


@cache
def is_installed() -> bool:
    return find_spec("dxpdf") is not None


def spreadsheet_program() -> str:
    """Empty if LibreOffice, which converts a workbook, is not installed."""
    return shutil.which("soffice") or ""


def converted_workbook(document: bytes) -> bytes:
    """It blocks."""
    with TemporaryDirectory() as folder:
        return _in_worker(
            "storage.documents.writers.sheet_pdf:convert", document, spreadsheet_program(), folder
        )


def converted(document: bytes) -> bytes:
    """It blocks. The converter is loaded in the worker alone, so that a broken one cannot stop the others."""
    return _in_worker(f"{__name__}:_convert", document)


def _in_worker(function: str, file: bytes, *arguments: str) -> bytes:
    try:
        return isolation.call(function, file, *arguments, imports=["docx", "pypdfium2"])
    except Refused as refusal:
        if refusal.cause.startswith("it is "):  # the worker's words for any failure
            raise Refused("the converter failed on it.") from None
        raise


def _convert(document: bytes) -> bytes:
    import dxpdf
    import pypdfium2

    made = bytes(dxpdf.convert(_prepared(document)))
    shown = signs_in("".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(made)))
    if missing := signs_in("".join(_texts(document))) - shown:
        raise Refused(f"it would have left out some of the text, such as “{''.join(missing)[:20]}”.")
    return made


def _prepared(document: bytes) -> bytes:
    """The document as it shows, without what the converter gets wrong: it drops content controls, and miscounts."""
    import docx
    from docx.oxml.ns import qn

    from storage.documents.writers.pdf_lists import settle_numbers

    opened: Any = docx.Document(io.BytesIO(document))
    settle_numbers(opened, document)
    for part in (one for one in opened.part.package.iter_parts() if hasattr(one, "element")):
        for control in list(part.element.iter(qn("w:sdt"))):
            for inner in control.findall(f"{qn('w:sdtContent')}/*"):
                control.addprevious(inner)
            control.getparent().remove(control)
    opened.save(saved := io.BytesIO())
    return saved.getvalue()


def signs_in(text: str) -> Counter[str]:
    """Counts letters, digits and symbols, in a way that capitals, ligatures and line breaks do not change."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return Counter(sign for sign in letters if unicodedata.category(sign)[0] in "LNS")


def _texts(document: bytes) -> Iterator[str]:
    """The body's text, without what is hidden, given twice, or worked out again by a field."""
    import docx

    body: Any = docx.Document(io.BytesIO(document)).element.body
    unseen = "ancestor::w:fldSimple or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback']"
    fields = 0
    for run in body.xpath(f".//w:r[not(w:rPr/w:vanish or {unseen})]"):
        for kind in run.xpath("w:fldChar/@w:fldCharType"):
            fields += {"begin": 1, "end": -1}.get(kind, 0)
        if not fields:
            yield from run.xpath("w:t/text()")
