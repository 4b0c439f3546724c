"""Chooses a file's reader. Among Office's formats its content decides, since people save one under another's name."""

import codecs
import io
import re
from importlib import import_module
from typing import Any

from olefile import OleFileIO

from storage.documents.pages import Document
from storage.documents.parsers import text_looks
from storage.documents.parsers.archive import LOCKED, Archive
from tree.errors import Refused

_OFFICE = ("workbook", "word", "doc", "rtf", "opendocument", "slides")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_BY_STREAM = {"worddocument": "doc", "workbook": "workbook", "book": "workbook"}
_BY_FOLDER = {"word": "word", "xl": "workbook", "ppt": "slides"}
_BY_SIGNATURE = {
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|(?s:RIFF....WEBP|....ftyphei[cx]|BM....\0{4})": "photo",
    rb"%PDF-": "pdf",
}
_BY_START = {
    rb"\s*\{\\rtf": "rtf",
    rb"%PDF-": "pdf",
    rb"(?i)(MIME-Version|Message-ID|Date):": "eml",  # Word's "single file web page"
    rb"(?is).*<(html|table)\b": "html",
    rb"\s*<\?xml": "text",
    rb"[^\0\n]*\t[^\0]*\n": "delimited",
}
_MENTIONS = {"italic": re.compile(r"\bitalic(s|i[sz]ed)?\b"), "bold": re.compile(r"\bbold(ed|face)?\b")}
_UNMARKED = (
    "The text mentions {} type, which is not marked in this reading. Do not guess which words have it."
)

for _encoding in ("cp437", "cp1252", "utf-16", "utf-16-le", "ascii", "latin-1"):
    codecs.lookup(_encoding)  # here, and not again in every worker


def packed(data: bytes, kind: str) -> bytes:
    return parse(data, kind).pack()


def parse(data: bytes, kind: str) -> Document:
    """Parses a file. One that mentions italics or bold is parsed again, with them marked."""
    reader = reader_of(data, kind)
    document: Document = reader.parse(data)
    if kind in ("text", "delimited", "zipped"):
        return document
    own = document.pages[:1] if kind in ("eml", "msg") else document.pages
    text = "\n".join(page.text for page in own).lower()
    meant = tuple(name for name, mention in _MENTIONS.items() if name in text and mention.search(text))
    if meant and kind in _OFFICE:
        before = text_looks.MEANT.set(meant)
        try:
            document = reader.parse(data)
        finally:
            text_looks.MEANT.reset(before)
    unmarked = [name for name in meant if not any(f"[{name}: " in page.text for page in document.pages)]
    return document._replace(notes=[*document.notes, *map(_UNMARKED.format, unmarked)])


def reader_of(data: bytes, kind: str) -> Any:
    if kind == "text":  # any name that is not known, such as a mail's picture with no extension
        kind = next((found for start, found in _BY_SIGNATURE.items() if re.match(start, data)), kind)
    return import_module(f"{__package__}.{_by_content(data, kind) if kind in _OFFICE else kind}")


def _by_content(data: bytes, named: str) -> str:
    if data.startswith(b"PK"):
        archive = Archive(data)
        if "content.xml" not in archive:
            return _BY_FOLDER.get(archive.main().partition("/")[0], named)
        if b"encryption-data" in archive.get("META-INF/manifest.xml"):
            raise Refused(*LOCKED)
        sheets = b"spreadsheet" in archive.get("mimetype") or (
            "mimetype" not in archive and re.search(rb"<(\w+:)?spreadsheet\b", archive.read("content.xml"))
        )
        return "workbook" if sheets else "opendocument"
    if data.startswith(_COMPOUND_FILE):
        streams = {path[0].lower() for path in OleFileIO(io.BytesIO(data)).listdir()}
        if "encryptedpackage" in streams:
            raise Refused(*LOCKED)
        if "powerpoint document" in streams:
            raise Refused("it is a presentation in the old PPT format.", "Save it as PPTX or PDF.")
        return next((kind for stream, kind in _BY_STREAM.items() if stream in streams), named)
    start = data[:4_000]
    if start.startswith(b"\xff\xfe"):
        start = start[2::2]
    start = start.removeprefix(b"\xef\xbb\xbf")
    return next((kind for pattern, kind in _BY_START.items() if re.match(pattern, start)), named)
