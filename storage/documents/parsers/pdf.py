"""PDF: the text of each page with its notes and form values, and which pages have to be looked at as well."""

import ctypes
import re
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any

import pypdfium2
from pypdfium2 import raw

from storage import file_limits
from storage.documents.pages import Document, Page, Sight, collect, paginate
from storage.documents.parsers import indents, text_looks, text_marks
from storage.documents.parsers.archive import LOCKED
from storage.documents.parsers.pdf_colours import looks
from storage.documents.parsers.pdf_plain_prose import BULLET, Box, Parts, doubt_of
from tree.errors import Refused

_STAMP_CHARS = 200  # a scanner or a filing system adds about this much text to a scan
_UNSEEN = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_OVER_TEXT = {raw.FPDF_ANNOT_STRIKEOUT: "struck out", raw.FPDF_ANNOT_HIGHLIGHT: "highlighted"}
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_SCRAP = re.compile(r"(?m)^\S{1,3}\r$")  # a line of so few letters may be a piece of another
_LABEL_REACH = 160  # points to either side of a field

_ONE_WORD = b"""%PDF-1.4
1 0 obj <</Pages 2 0 R>> endobj 2 0 obj <</Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Contents 4 0 R>> endobj 4 0 obj <</Length 22>> stream
BT /F 9 Tf (a) Tj ET
endstream endobj trailer <</Root 1 0 R>>"""


def parse(data: bytes) -> Document:
    pdf, notes = _open(data), []
    if names := [pdf.get_attachment(at).get_name() for at in range(pdf.count_attachments())]:
        notes.append(f"Files are attached inside this PDF, and are not read: {', '.join(names)[:500]}.")
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        notes.append("This is a dynamic (XFA) form, whose fields are not read. Print it to a new PDF.")
    return collect(_pages(pdf), notes)


def copy_pages(data: bytes, indexes: list[int], copy: Any) -> None:
    """Copies pages, flattening form values and markups into them so that any viewer shows them."""
    source = _open(data)
    for index in indexes:
        _flattened(source, index).close()
    copy.import_pages(source, indexes)


def _open(data: bytes) -> Any:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Refused(*LOCKED) from None
        raise
    if len(pdf) > file_limits.MAX_PDF_PAGES:
        raise Refused(
            f"it has {len(pdf):,} pages, over the limit of {file_limits.MAX_PDF_PAGES:,}.", "Split it up."
        )
    pdf.init_forms()
    return pdf


def _flattened(pdf: Any, index: int) -> Any:
    page = pdf[index]
    if raw.FPDFPage_GetAnnotCount(page) and raw.FPDFPage_Flatten(page, 0) == raw.FLATTEN_SUCCESS:
        page.close()
        return pdf[index]
    return page


def _pages(pdf: Any) -> Iterator[Page]:
    for index in range(len(pdf)):
        page = pdf[index]
        layer = page.get_textpage()
        text = layer.get_text_range()
        marks = [raw.FPDFPage_GetAnnot(page, at) for at in range(raw.FPDFPage_GetAnnotCount(page))]
        kinds = {raw.FPDFAnnot_GetSubtype(mark) for mark in marks} - set(_UNSEEN)
        added = [line for mark in marks for line in _annotation(pdf, layer, mark)] if kinds else []
        links = [_area(mark) for mark in marks if raw.FPDFAnnot_GetSubtype(mark) == raw.FPDF_ANNOT_LINK]
        if any(map(_is_drawn_link, marks)):
            kinds.add(raw.FPDF_ANNOT_LINK)
        for mark in marks:
            raw.FPDFPage_CloseAnnot(mark)
        picture = _is_picture(page, text.strip())
        parts = Parts(page, layer, text)
        doubt = "" if picture else _doubt(parts, layer, text, kinds)
        margins = {} if doubt or picture else _margins(layer, text)
        text = _written(layer, text, {} if doubt else dict(looks(layer, text, parts, links)), margins)
        page.close()
        if kinds - {raw.FPDF_ANNOT_WIDGET}:  # a stamp's words are only in its drawing
            page = _flattened(pdf, index)
            layer = page.get_textpage()
            text = _written(layer, layer.get_text_range(), {}, {})
            page.close()
        # PDFium marks a hyphen at the end of a line, and joins the lines.
        text = BULLET.sub(r"\1•", text.replace("\ufffe", "-").replace("\x02", "-").rstrip().lstrip("\r\n"))
        lines = unicodedata.normalize("NFC", "\n".join(filter(None, (text, *added)))).splitlines() or [""]
        for part in paginate(f"PDF page {index + 1}", lines):
            yield part._replace(sights=(Sight("", (), index),), picture=picture, doubt=doubt)


def _is_drawn_link(mark: Any) -> bool:
    is_link = raw.FPDFAnnot_GetSubtype(mark) == raw.FPDF_ANNOT_LINK
    return bool(is_link and raw.FPDFAnnot_HasKey(mark, b"AP"))


def _area(mark: Any) -> Box:
    raw.FPDFAnnot_GetRect(mark, area := raw.FS_RECTF())
    return area.left, min(area.bottom, area.top), area.right, max(area.bottom, area.top)


def _margins(layer: Any, text: str) -> dict[int, str]:
    """The indents of the lines that start further in than the page's leftmost, by their first letters' places."""
    starts = (line.start(1) for line in re.finditer(r"(?m)^ *(\S)", text))
    lefts = {at: layer.get_charbox(at, loose=True)[0] for at in starts}
    edge = min(lefts.values(), default=0)
    return {at: spaces for at, left in lefts.items() if (spaces := indents.margin(left - edge))}


def _written(layer: Any, text: str, seen: Mapping[int, text_looks.Look], margins: Mapping[int, str]) -> str:
    """Writes a page's text with marks, each within a line. `seen` has characters' looks by place."""
    joins = list(_false_line_ends(layer, text))
    if not joins and not seen and not margins:
        return text
    letters = list(text)
    for at in margins.keys() - {end for _, end, _ in joins}:
        letters[at] = margins[at] + letters[at]
    for start, end, between in joins:
        letters[start:end] = [between] + [""] * (end - start - 1)
    lines, start = [], 0
    for is_end, group in groupby(letters, lambda letter: letter in ("\r", "\n")):
        line = list(group)
        if not is_end and not seen.keys().isdisjoint(range(start, start + len(line))):
            lines.append(text_marks.written(_runs(line, start, seen)))
        else:
            lines.append("".join(line))
        start += len(line)
    return "".join(lines)


def _runs(line: list[str], start: int, seen: Mapping[int, text_looks.Look]) -> Iterator[text_looks.Run]:
    look = text_looks.PLAIN
    for at, letter in enumerate(line, start):
        if letter not in ("\x02", "\ufffe"):
            look = seen.get(at, text_looks.PLAIN)
        yield BULLET.sub(r"\1•", f"{letter} ")[:-1] if at == start and letter else letter, look


def _false_line_ends(layer: Any, text: str) -> Iterator[tuple[int, int, str]]:
    """Finds the line ends that PDFium adds when it mistakes single letters for vertical writing."""
    if not _SCRAP.search(text) or layer.count_chars() != len(text):
        return
    for found in re.finditer(r"(?<=\S) ?\r\n(?=\S)", text):
        _, bottom, right, top = layer.get_charbox(found.start() - 1, loose=True)
        left, next_bottom, _, _ = layer.get_charbox(found.end(), loose=True)
        gap, height = left - right, top - bottom
        if abs(next_bottom - bottom) <= 0.05 * height and -0.2 * height < gap < height:
            yield found.start(), found.end(), " " if gap > 0.12 * height else ""


def _doubt(parts: Parts, layer: Any, text: str, annotations: set[int]) -> str:
    if annotations:
        return "a form" if raw.FPDF_ANNOT_WIDGET in annotations else "notes or markups"
    if time.process_time() > file_limits.WORKER_SECONDS / 4:
        return "a layout that there was no time to check"
    return doubt_of(parts, layer, text)


def _is_picture(page: Any, text: str) -> bool:
    if len(text) > _STAMP_CHARS:
        return False
    kinds = {part.type for part in page.get_objects()}
    return raw.FPDF_PAGEOBJ_IMAGE in kinds if text else bool(kinds)


def _annotation(pdf: Any, layer: Any, mark: Any) -> Iterator[str]:
    kind, area = raw.FPDFAnnot_GetSubtype(mark), raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(mark, area)
    if kind in _UNSEEN:
        return
    if kind == raw.FPDF_ANNOT_WIDGET:
        lines = [_field(pdf.formenv.raw if pdf.formenv else None, layer, mark, area)]
    else:
        author, said = (_string(raw.FPDFAnnot_GetStringValue, mark, key) for key in (b"T", b"Contents"))
        lines = [text_marks.comment(author, said.splitlines()).strip()]
        if kind in _OVER_TEXT:
            under = layer.get_text_bounded(area.left, area.bottom, area.right, area.top)
            lines.insert(
                0, text_marks.marked(f"{_OVER_TEXT[kind]} in the text above", " ".join(under.split()))
            )
        elif kind == raw.FPDF_ANNOT_FILEATTACHMENT:
            lines.append(text_marks.not_read("an attached file"))
    hidden = raw.FPDFAnnot_GetFlags(mark) & raw.FPDF_ANNOT_FLAG_HIDDEN
    yield from (text_marks.marked("hidden", line) if hidden else line for line in lines if line)


def _field(form: Any, layer: Any, mark: Any, area: Any) -> str:
    """Writes a form's field with the words beside it, since names such as Text1 say nothing."""
    kind = raw.FPDFAnnot_GetFormFieldType(form, mark)
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, mark) or _string(
        raw.FPDFAnnot_GetFormFieldName, form, mark
    )
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, mark)
    if kind < 0:  # it is missing from the form's list of fields
        name, value = (_string(raw.FPDFAnnot_GetStringValue, mark, key) for key in (b"T", b"V"))
    if kind in _TICKED:
        state = _string(raw.FPDFAnnot_GetStringValue, mark, b"AS")
        ticked = state != "Off" if state else bool(raw.FPDFAnnot_IsChecked(form, mark))
        choice = _string(raw.FPDFAnnot_GetFormFieldExportValue, form, mark)
        value = "☒ ticked" if ticked else "☐ not ticked"
        name += f" ({choice})" if kind == raw.FPDF_FORMFIELD_RADIOBUTTON else ""
    elif kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, mark))
        chosen = [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, mark, at)]
        value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, mark, at) for at in chosen) or value
    elif kind == raw.FPDF_FORMFIELD_SIGNATURE:
        value = "signed, which is not verified here" if raw.FPDFAnnot_HasKey(mark, b"V") else "see the page"
    if not value or kind == raw.FPDF_FORMFIELD_PUSHBUTTON:
        return ""
    before = " ".join(
        layer.get_text_bounded(area.left - _LABEL_REACH, area.bottom, area.left, area.top).split()
    )
    beside = f", after “{before}”" if before and kind not in _TICKED else ""
    return f"[Form field {' '.join(name.split())}{beside}: {' '.join(value.split())}]"


def _string(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


parse(_ONE_WORD)  # PDFium lists the machine's fonts on first use: here, and not again in every worker
