"""Tells an Office file that the storage has only stamped or packed anew from one that somebody has edited."""

import io
import re
import zipfile
import zlib

from storage import file_limits

# The library's columns go in these parts as a file is uploaded.
_PROPERTIES = re.compile(
    r"(?i)customXml/.*|docProps/.*|docMetadata/.*|\[trash\]/.*|\[Content_Types\]\.xml|.*/"
)
_TO_PROPERTIES = re.compile(r"(?i)(\.\./|/)?(customXml|docProps|docMetadata)/.*")
_DATES = re.compile(rb"<dcterms:(created|modified)\b[^<>]*>[^<]*</dcterms:\1>")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError)


def without_export_marks(data: bytes) -> bytes:
    """Google's export with its parts in order and no dates, so that an unchanged document keeps its hash.

    Anything but a sound zip within the limits is left as it is, for its reader to judge.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
            if sum(part.file_size for part in package.infolist()) > file_limits.MAX_UNPACKED_BYTES:
                return data
            for name in sorted(package.namelist()):
                part = package.read(name)
                part = _DATES.sub(b"", part) if name == "docProps/core.xml" else part
                copy.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED, compresslevel=1)
    except _DAMAGE:
        return data
    return file.getvalue()


def same_document(stored: bytes, data: bytes) -> bool:
    from lxml.etree import XMLSyntaxError

    try:
        return _parts(stored) == _parts(data)
    except (*_DAMAGE, XMLSyntaxError):
        return False


def _parts(data: bytes) -> list[tuple[str, object]]:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        parts = [part for part in package.infolist() if not _PROPERTIES.fullmatch(part.filename)]
        if not parts or sum(part.file_size for part in parts) > file_limits.MAX_UNPACKED_BYTES:
            raise ValueError("not a document")
        parts.sort(key=lambda part: part.filename)
        return [(part.filename, _content(part.filename, package.read(part))) for part in parts]


def _content(name: str, data: bytes) -> object:
    from lxml import etree

    if not name.endswith(".rels"):
        return data
    links = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
    return sorted(sorted(one.items()) for one in links if not _TO_PROPERTIES.fullmatch(one.get("Target", "")))
