"""Stamps a DOCX file. It runs in the worker, since the file is a person's own."""

import io
import json
from collections import Counter
from difflib import SequenceMatcher
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn

from storage.documents.writers.content import DRAFT
from storage.documents.writers.stamp import SIGN_OFFS, STATUS_TOKEN, Edit, Stamp, edits
from storage.documents.writers.stamp_signatures import filled_by_signing, unchanged


def stamped(files: bytes, split: int, packed: str, size: int = 0) -> bytes:
    """Stamps the last of three files that are joined in `files`.

    They are the pattern, then from `split` on `size` bytes of an unsigned draft, then the file to stamp. The
    first two may be empty.
    """
    stamp, document = Stamp(*json.loads(packed)), docx.Document(io.BytesIO(files[split + size :]))
    pattern, unsigned = _texts(files[:split]), _texts(files[split : split + size])
    paragraphs = _paragraphs(document)
    marks = [one for one in paragraphs[:1] if _text(one) == DRAFT]
    found, whole = edits([_text(one) for one in paragraphs], pattern, stamp, unsigned)
    for edit in found:
        _replace(paragraphs[edit.paragraph], edit)
    if stamp.signed and STATUS_TOKEN not in "".join(pattern):
        for mark in marks:  # it was put there for the draft, and the template has no such line
            mark.getparent().remove(mark)
    if not whole:
        document.add_paragraph(stamp.line)
    if stamp.head:
        head = document.add_paragraph()
        head.add_run(stamp.head).bold = True
        document.element.body.insert(0, head._element)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def signed(files: bytes, split: int, size: int, names: str) -> bytes:
    """Fills the places for signatures in the last of three files. It is empty unless every signer has one.

    Before it come the draft that it was edited from, and from `split` on that draft with its signatures.
    """
    parts = files[:split], files[split : split + size], files[split + size :]
    draft, full, document = (docx.Document(io.BytesIO(part)) for part in parts)
    before: list[str] = []
    filled: dict[int, str] = {}
    for roots in zip(_roots(draft), _roots(full), strict=True):
        old, new = ([_text(one) for one in root.iter(qn("w:p"))] for root in roots)
        if (found := filled_by_signing(old, new)) is None:
            return b""
        filled |= {len(before) + at: text for at, text in found.items()}
        before += old
    for one in document.element.body.findall(qn("w:p")):
        if _text(one).startswith(SIGN_OFFS):  # it was added when the file was submitted
            one.getparent().remove(one)
    paragraphs = _paragraphs(document)
    places = unchanged(before, [_text(one) for one in paragraphs]) | _in_same_tables(draft, document)
    had, has = ("\n".join(texts[at] for at in filled) for texts in (before, filled))
    if filled.keys() - places.keys() or any(has.count(one) <= had.count(one) for one in json.loads(names)):
        return b""
    for at, text in filled.items():
        for how, start, end, a, b in reversed(SequenceMatcher(None, before[at], text, False).get_opcodes()):
            if how != "equal":
                _replace(paragraphs[places[at]], Edit(at, start, end, text[a:b]))
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def _in_same_tables(draft: Any, document: Any) -> dict[int, int]:
    """Where the paragraphs of each unchanged table stand, whatever was written before or after it."""
    old, new = _tables(draft), _tables(document)
    single = (texts for texts in old if any(texts) and len(old[texts]) == len(new.get(texts, ())) == 1)
    return {a: b for texts in single for a, b in zip(old[texts][0], new[texts][0], strict=True)}


def _tables(document: Any) -> dict[tuple[str, ...], list[list[int]]]:
    """The numbers of each table's paragraphs, by their texts."""
    numbers = {one: at for at, one in enumerate(_paragraphs(document))}
    found: dict[tuple[str, ...], list[list[int]]] = {}
    for table in document.element.body.iter(qn("w:tbl")):
        inside = list(table.iter(qn("w:p")))
        found.setdefault(tuple(map(_text, inside)), []).append([numbers[one] for one in inside])
    return found


def differences(files: bytes, split: int) -> bytes:
    """As JSON, the paragraphs that the file from `split` on adds to the file before it, and those it drops."""
    old, new = (Counter(filter(str.strip, _texts(data))) for data in (files[:split], files[split:]))
    return json.dumps([list(new - old), list(old - new)]).encode()


def _texts(data: bytes) -> list[str]:
    return [_text(one) for one in _paragraphs(docx.Document(io.BytesIO(data)))] if data else []


def _paragraphs(document: Any) -> list[Any]:
    return [paragraph for root in _roots(document) for paragraph in root.iter(qn("w:p"))]


def _roots(document: Any) -> list[Any]:
    """The body, then the headers, then the footers."""
    roots = [document.element.body]
    for kind in (RELATIONSHIP_TYPE.HEADER, RELATIONSHIP_TYPE.FOOTER):
        parts = [link.target_part for link in document.part.rels.values() if link.reltype == kind]
        roots += [part.element for part in sorted(parts, key=lambda part: part.partname)]
    return roots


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
