"""MSG, as Outlook saves a mail: read as EML is. [MS-OXMSG] defines it."""

import io
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain

from compressed_rtf import decompress
from olefile import OleFileIO

from storage.documents.pages import Document, Page, collect, paginate
from storage.documents.parsers import html, inner_files, kind_of, rtf
from storage.documents.parsers.text import decode_with_notes
from tree.errors import Refused

# The ids of properties.
_CLASS, _SUBJECT, _BODY, _RTF, _HTML, _CODE_PAGE, _BODY_CODE_PAGE = (
    0x1A,
    0x37,
    0x1000,
    0x1009,
    0x1013,
    0x3FFD,
    0x3FDE,
)
_NAME, _DATA, _SHORT_NAME, _FILE_NAME, _CONTENT_ID = 0x3001, 0x3701, 0x3704, 0x3707, 0x3712
_SENDER = ((0x42, 0xC1A), (0x5D02, 0x5D01, 0x65, 0xC1F))  # the name, and the address
_RECIPIENT, _RECIPIENT_KIND = ((_NAME,), (0x39FE, 0x3003)), 0xC15
_PEOPLE = {"To": 0xE04, "Cc": 0xE03, "Bcc": 0xE02}  # names alone; in the order of the recipients' kinds
_TIMES = {"Date": 0x39, "Starts": 0x60, "Ends": 0x61}
_INNER = "__substg1.0_3701000D"  # an attachment that is itself a mail
_RTF_BODY = "body"
_CHARSETS = {
    65001: "utf-8",
    20127: "us-ascii",
    28591: "iso-8859-1",
    28592: "iso-8859-2",
    28605: "iso-8859-15",
}
_CHARSETS |= {20866: "koi8-r", 50220: "iso-2022-jp", 51932: "euc-jp", 51949: "euc-kr", 54936: "gb18030"}


def parse(data: bytes) -> Document:
    notes: list[str] = []
    return collect(list(_pages(_Item(OleFileIO(io.BytesIO(data)), "", 32, notes))), notes)


def member(data: bytes, key: str) -> tuple[str, bytes]:
    folder, _, last = key.rpartition("/")
    item = _Item(OleFileIO(io.BytesIO(data)), f"{folder}/".lstrip("/") if last == _RTF_BODY else key, 8, [])
    if last == _RTF_BODY:
        return "rtf", decompress(item.binary(_RTF))
    return kind_of(item.file_name()), item.binary(_DATA)


class _Item:
    """A mail or an attachment, whose numbers follow a heading of `skipped` bytes."""

    def __init__(
        self, ole: OleFileIO, folder: str, skipped: int, notes: list[str], code_page: int = 0
    ) -> None:
        self.ole, self.folder, self.notes = ole, folder, notes
        table = ole.openstream(f"{folder}__properties_version1.0").read()[skipped:]
        entries = struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        self.numbers = {id: number if type == 0x40 else number & 0xFFFFFFFF for type, id, number in entries}
        pages = (self.numbers.get(_CODE_PAGE), self.numbers.get(_BODY_CODE_PAGE))
        # Of its narrow strings, which are in a code page of Windows whatever its body is in.
        self.code_page = next((page for page in pages if page and page < 2_000), code_page)

    def binary(self, id: int, type: str = "0102") -> bytes:
        name = f"{self.folder}__substg1.0_{id:04X}{type}"
        return self.ole.openstream(name).read() if self.ole.exists(name) else b""

    def text(self, *ids: int) -> str:
        """Returns the text of the first of these properties that the item has."""
        for id in ids:
            if found := self.binary(id, "001F").decode("utf-16-le", "replace").rstrip("\0"):
                return found
            if narrow := self.binary(id, "001E").rstrip(b"\0"):
                return self.decoded(narrow, self.code_page)
        return ""

    def decoded(self, data: bytes, code_page: int) -> str:
        text, notes = decode_with_notes(data, _CHARSETS.get(code_page, f"cp{code_page}" if code_page else ""))
        self.notes += notes
        return text

    def file_name(self) -> str:
        return self.text(_FILE_NAME, _SHORT_NAME, _NAME) or "attachment"

    def parts(self, kind: str) -> "list[_Item]":
        """Returns the item's attachments, for "attach", or its recipients, for "recip"."""
        paths = ("/".join(path) for path in self.ole.listdir(streams=False, storages=True))
        inside = (
            path
            for path in paths
            if path.startswith(f"{self.folder}__{kind}") and "/" not in path[len(self.folder) :]
        )
        return [_Item(self.ole, f"{path}/", 8, self.notes, self.code_page) for path in inside]


def _pages(mail: _Item) -> Iterator[Page]:
    markup = mail.text(_HTML) or mail.decoded(
        mail.binary(_HTML).rstrip(b"\0"), mail.numbers.get(_BODY_CODE_PAGE, 0)
    )
    if not markup and (packed := mail.binary(_RTF)):
        rich = decompress(packed)
        markup = rtf.wrapped_html(rich)
    else:
        rich = b""
    addresses = {one: f"cid:{one.text(_CONTENT_ID)}" for one in mail.parts("attach")}
    images = {
        address: one.folder for one, address in addresses.items() if address != "cid:" and address in markup
    }
    attached = [one for one in addresses if one.folder not in images.values()]
    heading = [*_heading(mail), *(f"Attached: {one.file_name()}" for one in attached)]
    if markup:
        yield from html.pages(markup, heading, images)
    elif rich:
        for page in rtf.pages(rich, heading):
            sights = (one._replace(members=(mail.folder + _RTF_BODY, *one.members)) for one in page.sights)
            yield page._replace(sights=tuple(sights))
    else:
        yield from paginate("", [*heading, *filter(str.strip, mail.text(_BODY).splitlines())])
    yield from chain.from_iterable(map(_attachment, attached))


def _person(item: _Item, properties: tuple[tuple[int, ...], ...]) -> str:
    name, address = (item.text(*ids) for ids in properties)
    return f"{name} <{address}>" if "@" in address and address not in name else name


def _heading(mail: _Item) -> Iterator[str]:
    facts, recipients = {"From": _person(mail, _SENDER)}, mail.parts("recip")
    for number, (label, id) in enumerate(_PEOPLE.items(), 1):
        people = (one for one in recipients if one.numbers.get(_RECIPIENT_KIND, 0) & 0xF == number)
        facts[label] = "; ".join(_person(one, _RECIPIENT) for one in people) or mail.text(id)
    for label, id in _TIMES.items():
        if 0 < (ticks := mail.numbers.get(id, 0)) < 1 << 61:
            facts[label] = (
                f"{datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10):%Y-%m-%d %H:%M} UTC"
            )
    facts["Subject"] = mail.text(_SUBJECT)
    yield from (f"{label}: {fact}" for label, fact in facts.items() if fact)
    if not (kind := mail.text(_CLASS) or "IPM.Note").lower().startswith("ipm.note"):
        yield f"[not read: the other fields of this Outlook item ({kind}), such as a place or a phone number]"


def _attachment(item: _Item) -> Iterator[Page]:
    if not item.ole.exists(f"{item.folder}{_INNER}/__properties_version1.0"):
        yield from inner_files.pages(
            [inner_files.Member(item.folder, item.file_name(), partial(_content, item))]
        )
        return
    for page in _pages(_Item(item.ole, f"{item.folder}{_INNER}/", 24, item.notes, item.code_page)):
        yield page._replace(
            where=", ".join(filter(None, (f"the attached mail {item.file_name()[:100]}", page.where)))
        )


def _content(item: _Item) -> bytes:
    if not (data := item.binary(_DATA)):
        raise Refused("it is empty, a link, or an embedded object.")
    return data
