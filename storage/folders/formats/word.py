"""DOCX: paragraphs and tables in order, as they read with tracked changes accepted."""

import io
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.parser import parse_xml

from storage.folders.documents import Document, collect, paginate
from storage.folders.formats.archive import open_archive
from storage.folders.formats.grid import letters, row_line, tidy

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n", "footnoteReference": "[note]"}
_UNSEEN = ("Fallback", "del", "moveFrom", "pPr", "rPr")  # a Fallback repeats its text box
_ASIDES = ("header", "footer", "footnotes", "endnotes", "comments")


def parse(data: bytes) -> Document:
    archive = open_archive(data)
    body = docx.Document(io.BytesIO(data)).element.body
    lines = list(_blocks(body))
    for name in sorted(archive.namelist()):
        aside = re.fullmatch(rf"word/({'|'.join(_ASIDES)})\d*\.xml", name)
        if aside and (found := list(_blocks(parse_xml(archive.read(name))))):
            lines += [f"[{aside[1].capitalize()}]", *found]
    notes = {
        "ins del": "The document has tracked changes, which are read as accepted.",
        "drawing pict object": "The document has pictures or drawings, which are left out.",
        "numPr": "Automatic numbers of lists and headings are left out.",
    }
    present = {_tag(element) for element in body.iter()}
    pages = paginate("", (unicodedata.normalize("NFC", line) for line in lines))
    return collect(pages, [note for tags, note in notes.items() if present & set(tags.split())])


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _inside(parent: Any, *tags: str) -> Iterator[Any]:
    """Looks through content controls and other wrappers, which python-docx skips with all that they hold."""
    for child in parent:
        if _tag(child) in tags:
            yield child
        elif _tag(child) not in _UNSEEN:
            yield from _inside(child, *tags)


def _value(element: Any, path: str, default: str = "") -> str:
    found = element.find("/".join(_W + step for step in path.split("/")))
    return default if found is None else str(found.get(f"{_W}val", "continue"))


def _blocks(parent: Any) -> Iterator[str]:
    for block in _inside(parent, "p", "tbl"):
        if _tag(block) == "tbl":
            yield from ("[Table]", *filter(None, _rows(block)), "[End of table]")
        elif text := _text(block).strip():
            heading = re.fullmatch(r"Heading(\d)", _value(block, "pPr/pStyle"))
            yield f"{'#' * int(heading[1])} {text}" if heading else text


def _text(element: Any) -> str:
    return "".join(map(_piece, _inside(element, "t", "r", *_MARKS)))


def _piece(element: Any) -> str:
    if _tag(element) == "t":
        return str(element.text or "")
    text = _MARKS.get(_tag(element), "") + _text(element)
    # Flattened, 10 to the power of -7 would read as 10-7.
    return f"^{text}" if text.strip() and _value(element, "rPr/vertAlign") == "superscript" else text


def _rows(table: Any) -> Iterator[str]:
    above: dict[int, str] = {}
    for number, row in enumerate(_inside(table, "tr"), 1):
        cells, merged = [""] * int(_value(row, "trPr/gridBefore", "0")), {}
        for cell in _inside(row, "tc"):
            at, span = len(cells), int(_value(cell, "tcPr/gridSpan", "1"))
            if _value(cell, "tcPr/vMerge") != "continue":
                above[at] = tidy(" ".join(_blocks(cell)))
            if span > 1:
                merged[at] = f"{letters(at)}:{letters(at + span - 1)}"
            cells += [above.get(at, ""), *[""] * (span - 1)]
        yield row_line(number, cells, merged)
