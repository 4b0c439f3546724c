"""ZIP: a list of its files, and then each of them."""

import re
from functools import partial
from itertools import chain
from zipfile import ZipFile, ZipInfo

from storage import file_limits
from storage.documents.pages import Document, collect, paginate
from storage.documents.parsers import inner_files, kind_of
from storage.documents.parsers.archive import LOCKED, Archive
from storage.file_paths import MARK, shown
from tree.errors import Refused

_CLUTTER = re.compile(r"__MACOSX/.*|(.*/)?(\.DS_Store|Thumbs\.db|desktop\.ini|~\$.*)|.*/")


def parse(data: bytes) -> Document:
    archive = Archive(data).zip
    if any(MARK in name for name in archive.namelist()):
        raise Refused("it holds a copy of a restricted project's folder.", "Read the files in that project.")
    members = [
        inner_files.Member(str(at), entry.filename, partial(_unpacked, archive, entry))
        for at, entry in enumerate(archive.infolist())
        if not _CLUTTER.fullmatch(entry.filename)
    ]
    listing = paginate("the list of its files", (shown(member.name) for member in members))
    return collect(chain(listing, inner_files.pages(members)), [])


def member(data: bytes, key: str) -> tuple[str, bytes]:
    archive = Archive(data).zip
    entry = archive.infolist()[int(key)]
    return kind_of(entry.filename), _unpacked(archive, entry)


def _unpacked(archive: ZipFile, entry: ZipInfo) -> bytes:
    if entry.flag_bits & 1:
        raise Refused(*LOCKED)
    if entry.file_size > file_limits.MAX_FILE_BYTES:
        raise Refused(f"it is over the limit of {file_limits.MAX_FILE_BYTES // file_limits.MB} MB.")
    try:
        return archive.read(entry)
    except NotImplementedError:
        raise Refused("it is packed by a method that cannot be unpacked here.") from None
