"""Stamps a DOCX file. It runs in the worker, since the file is a person's own."""

import io
import json
import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import product
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn

from storage.documents.writers.content import DRAFT
from storage.documents.writers.stamp import SIGN_OFFS, STATUS_TOKEN, Edit, Stamp, edits, without_tokens
from storage.documents.writers.stamp_signatures import filled_by_signing, outline, place_of
from storage.documents.writers.word_runs import copied, form_of, insert, like, replace, text_of, units_of

_TRIMMED = " \t"  # LibreOffice drops these from the ends of a cell


def stamped(files: bytes, split: int, packed: str, size: int = 0) -> bytes:
    """Stamps the last of three files that are joined in `files`.

    They are the pattern, then from `split` on `size` bytes of an unsigned draft, then the file to stamp. The
    first two may be empty.
    """
    stamp, document = Stamp(*json.loads(packed)), docx.Document(io.BytesIO(files[split + size :]))
    shapes = _paragraphs(docx.Document(io.BytesIO(files[:split]))) if split else []
    pattern, unsigned = list(map(text_of, shapes)), _texts(files[split : split + size])
    paragraphs = _paragraphs(document)
    marks = [one for one in paragraphs[:1] if text_of(one) == DRAFT and _is_only_text(one)]
    whole = _stamp(paragraphs, shapes, stamp, unsigned)
    _stamp(_unseen(document), shapes, stamp, unsigned)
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


def _stamp(paragraphs: list[Any], shapes: list[Any], stamp: Stamp, unsigned: list[str]) -> bool:
    """Returns whether the paragraphs now say all that the stamp's line would."""
    labels = [without_tokens(text) for text in map(text_of, shapes) if without_tokens(text) != text]
    trimmed = {label.strip(_TRIMMED): label for label in labels if label.strip()}
    for paragraph in paragraphs:
        if (text := text_of(paragraph)) in trimmed and text not in labels:
            _restore_spaces(paragraph, trimmed[text])
    texts = list(map(text_of, paragraphs))
    found, whole = edits(texts, list(map(text_of, shapes)), stamp, unsigned)
    for edit in found:
        if texts[edit.paragraph][edit.start : edit.end] != edit.text:
            for paragraph in _with_twin(paragraphs[edit.paragraph]):
                _apply(paragraph, edit, shapes)
    return whole


def _restore_spaces(paragraph: Any, text: str) -> None:
    """Gives the paragraph the spaces at the ends of `text`, from which it differs in no other way."""
    for one in _with_twin(paragraph):
        if (now := text_of(one)) != text:
            replace(one, len(now.rstrip(_TRIMMED)), len(now), text[len(text.rstrip(_TRIMMED)) :])
            if words := text.lstrip(_TRIMMED):
                replace(one, 0, len(now) - len(now.lstrip(_TRIMMED)), text.removesuffix(words))


def _apply(paragraph: Any, edit: Edit, shapes: list[Any]) -> None:
    if edit.slot and edit.start == edit.end:
        model = units_of(shapes[edit.slot[0]])
        at = [n for n, unit in enumerate(model) if unit.is_text][edit.slot[1]]
        run = like(model.pop(at), edit.text)
        insert(paragraph, edit.start, model, at, [run])
    elif edit.laid_out:  # the words that stay keep their formatting
        old, new = (re.findall(r"\w+|\W", text) for text in (text_of(paragraph), edit.text))
        for how, start, end, a, b in reversed(SequenceMatcher(None, old, new, False).get_opcodes()):
            if how != "equal":
                replace(paragraph, len("".join(old[:start])), len("".join(old[:end])), "".join(new[a:b]))
    else:
        replace(paragraph, edit.start, edit.end, edit.text)


def signed(files: bytes, split: int, size: int, packed: str) -> bytes:
    """Fills the places for signatures in the last of three files. It is empty unless every signer has one.

    Before it come the draft that it was edited from, and from `split` on that draft with its signatures.
    """
    parts = files[:split], files[split : split + size], files[split + size :]
    draft, full, document = (docx.Document(io.BytesIO(part)) for part in parts)
    signers: dict[str, str] = json.loads(packed)  # by step
    models: list[tuple[Any, Any]] = []
    for roots in zip(_roots(draft), _roots(full), strict=True):
        old, new = map(_within, roots)
        if (found := filled_by_signing(list(map(text_of, old)), list(map(text_of, new)))) is None:
            return b""
        models += [(old[at], new[at]) for at in found]
    had, has = ("\n".join(text_of(pair[side]) for pair in models) for side in (0, 1))
    was, now = (outline(_within(one.element.body), list(signers)) for one in (draft, document))
    if was != now or any(has.count(name) <= had.count(name) for name in signers.values()):
        return b""
    for one in document.element.body.findall(qn("w:p")):
        if text_of(one).startswith(SIGN_OFFS) and _is_only_text(one):  # it was added on submitting
            one.getparent().remove(one)
    places = [(name, one) for one in _paragraphs(document) if (name := place_of(one))]
    for unsigned, model in models:
        own, text = [one for name, one in places if name == place_of(unsigned)], text_of(unsigned)
        if {text_of(one).strip(_TRIMMED) for one in own} != {text.strip(_TRIMMED)}:
            return b""
        for place in own:
            _restore_spaces(place, text)
            for paragraph in _with_twin(place):
                _sign(paragraph, unsigned, model, _part_of(full, model), _part_of(document, paragraph))
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def _sign(paragraph: Any, unsigned: Any, model: Any, source: Any, target: Any) -> None:
    """Adds to a paragraph, which has the text of `unsigned`, all that `model` has more."""
    old, new = units_of(unsigned), units_of(model)
    keys = ([(one.character, one.is_text and form_of(one.look)) for one in some] for some in (old, new))
    matcher = SequenceMatcher(None, next(keys), next(keys), False)
    for how, start, end, a, b in reversed(matcher.get_opcodes()):
        if how != "equal":
            first, last = (sum(one.is_text for one in old[:at]) for at in (start, end))
            replace(paragraph, first, last, "")
            insert(paragraph, first, old, start, copied(new[a:b], source, target))


def differences(files: bytes, split: int) -> bytes:
    """As JSON, the paragraphs that the file from `split` on adds to the file before it, and those it drops."""
    old, new = (Counter(filter(str.strip, _texts(data))) for data in (files[:split], files[split:]))
    return json.dumps([list(new - old), list(old - new)]).encode()


def _texts(data: bytes) -> list[str]:
    return [text_of(one) for one in _paragraphs(docx.Document(io.BytesIO(data)))] if data else []


def _paragraphs(document: Any) -> list[Any]:
    """Those that a reader sees, once each. Programs differ in which others they save."""
    return [paragraph for root in _roots(document) for paragraph in _within(root)]


def _unseen(document: Any) -> list[Any]:
    seen = {one for paragraph in _paragraphs(document) for one in _with_twin(paragraph)}
    return [one for part in _parts(document) for one in part.element.iter(qn("w:p")) if one not in seen]


def _within(root: Any) -> list[Any]:
    return [one for one in root.iter(qn("w:p")) if next(one.iterancestors("{*}Fallback"), None) is None]


def _with_twin(paragraph: Any) -> list[Any]:
    """A text box is saved twice, the second time for older programs."""
    for choice in paragraph.iterancestors("{*}Choice"):
        twins = choice.getparent().iterfind(f"{{*}}Fallback//{qn('w:p')}")
        for one, twin in zip(choice.iter(qn("w:p")), twins, strict=False):
            if one is paragraph and text_of(twin) == text_of(paragraph):
                return [paragraph, twin]
    return [paragraph]


def _roots(document: Any) -> list[Any]:
    """The body, then the headers that are in use, then the footers."""
    sections, roots = document.element.body.xpath(".//w:sectPr"), [document.element.body]
    in_use = {
        "default": True,
        "first": any(one.titlePg_val for one in sections),
        "even": document.settings.odd_and_even_pages_header_footer,
    }
    for kind, section, pages in product(("header", "footer"), sections, filter(in_use.get, in_use)):
        for id in section.xpath(f"w:{kind}Reference[@w:type='{pages}']/@r:id"):
            roots.append(document.part.related_parts[id].element)
    return list(dict.fromkeys(roots))


def _parts(document: Any) -> list[Any]:
    kinds = RELATIONSHIP_TYPE.HEADER, RELATIONSHIP_TYPE.FOOTER
    return [document.part, *(one.target_part for one in document.part.rels.values() if one.reltype in kinds)]


def _part_of(document: Any, paragraph: Any) -> Any:
    return next(part for part in _parts(document) if part.element is paragraph.getroottree().getroot())


def _is_only_text(paragraph: Any) -> bool:
    """Whether it is one line, with nothing that would be lost with it, such as a picture or a section's end."""
    units = units_of(paragraph)
    return all(one.is_text and one.character != "\n" for one in units) and not paragraph.xpath(".//w:sectPr")
