"""Stamps a DOCX file. It runs in the worker, since the file is a person's own."""

import io
import json
from collections import Counter
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn

from storage.documents.writers.stamp import Edit, Stamp, edits


def stamped(files: bytes, split: int, packed: str, size: int = 0) -> bytes:
    """Stamps the last of three files that are joined in `files`.

    They are the pattern, then from `split` on `size` bytes of an unsigned draft, then the file to stamp. The
    first two may be empty.
    """
    stamp, document = Stamp(*json.loads(packed)), docx.Document(io.BytesIO(files[split + size :]))
    pattern, unsigned = _texts(files[:split]), _texts(files[split : split + size])
    paragraphs = _paragraphs(document)
    found, whole = edits([_text(one) for one in paragraphs], pattern, stamp, unsigned)
    for edit in found:
        _replace(paragraphs[edit.paragraph], edit)
    if not whole:
        document.add_paragraph(stamp.line)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def differences(files: bytes, split: int) -> bytes:
    """As JSON, the paragraphs that the file from `split` on adds to the file before it, and those it drops."""
    old, new = (Counter(filter(str.strip, _texts(data))) for data in (files[:split], files[split:]))
    return json.dumps([list(new - old), list(old - new)]).encode()


def _texts(data: bytes) -> list[str]:
    return [_text(one) for one in _paragraphs(docx.Document(io.BytesIO(data)))] if data else []


def _paragraphs(document: Any) -> list[Any]:
    """The paragraphs of the body, then of the headers, then of the footers."""
    roots = [document.element.body]
    for kind in (RELATIONSHIP_TYPE.HEADER, RELATIONSHIP_TYPE.FOOTER):
        parts = [link.target_part for link in document.part.rels.values() if link.reltype == kind]
        roots += [part.element for part in sorted(parts, key=lambda part: part.partname)]
    return [paragraph for root in roots for paragraph in root.iter(qn("w:p"))]


def _pieces(paragraph: Any) -> list[Any]:
    """A paragraph's text elements, without those of a text box inside it."""
    return [one for one in paragraph.iter(qn("w:t")) if next(one.iterancestors(qn("w:p"))) is paragraph]


def _text(paragraph: Any) -> str:
    return "".join(piece.text or "" for piece in _pieces(paragraph))


def _replace(paragraph: Any, edit: Edit) -> None:
    """Applies an edit. The new text takes the formatting of the run in which the old began."""
    pieces = _pieces(paragraph) or [paragraph.add_r().add_t("")]
    offset, new = 0, edit.text
    for piece in pieces:
        text = piece.text or ""
        start, end, offset = edit.start - offset, edit.end - offset, offset + len(text)
        if end >= 0 and (start < len(text) or piece is pieces[-1]):
            piece.text, new = text[: max(start, 0)] + new + text[end:], ""
            piece.set(qn("xml:space"), "preserve")
