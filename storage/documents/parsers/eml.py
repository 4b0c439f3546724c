"""EML: a mail's heading and body as a mail program shows them, and then its attachments."""

import mimetypes
import quopri
import re
from collections.abc import Iterator
from copy import copy
from email import message_from_bytes, policy
from email.message import EmailMessage
from functools import partial
from itertools import chain
from typing import cast

from storage.documents.pages import Document, Page, collect, paginate
from storage.documents.parsers import html, inner_files, kind_of
from storage.documents.parsers.text import decode_with_notes
from tree.errors import Refused

_HEADING = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_ENCODING = "Content-Transfer-Encoding"
_SIGNATURE = re.compile(r"application/(x-)?(pkcs7|pgp)-signature")
_SEALED = re.compile(r"application/(x-)?pkcs7-mime|multipart/encrypted")
_EXTENSIONS = mimetypes.MimeTypes()


def parse(data: bytes) -> Document:
    message = _message(data)
    if _SEALED.fullmatch(message.get_content_type()):
        raise Refused("it is encrypted or sealed.", "Open it in your mail program, and save it as PDF.")
    parts = {str(at): part for at, part in enumerate(_parts(message))}
    bodies = {key: part for key, part in parts.items() if _is_body(part)}
    decoded = [
        (part, *decode_with_notes(_content(part), part.get_content_charset(""))) for part in bodies.values()
    ]
    images = {
        address: key
        for key, part in parts.items()
        for address in (
            f"cid:{part.get('Content-ID', '').strip('<> ')}",
            str(part.get("Content-Location", "cid:")),
        )
        if part.get_content_maintype() == "image"
        and address != "cid:"
        and any(address in one[1] for one in decoded)
    }
    attached = [
        inner_files.Member(key, _name(part), partial(_content, part))
        for key, part in parts.items()
        if key not in bodies and key not in images.values()
    ]
    heading = [f"{name}: {value}" for name in _HEADING for value in message.get_all(name, ())]
    heading += [f"Attached: {one.name}" for one in attached]
    pages: list[Page] = []
    for part, text, _ in decoded or [(message, "", [])]:
        lines = [] if pages else heading
        if part.get_content_subtype() == "html":
            pages += html.pages(text, lines, images)
        else:
            pages += paginate("", [*lines, *filter(str.strip, _unflowed(part, text).splitlines())])
    return collect(
        chain(pages, inner_files.pages(attached)), [note for *_, notes in decoded for note in notes]
    )


def member(data: bytes, key: str) -> tuple[str, bytes]:
    part = list(_parts(_message(data)))[int(key)]
    return "photo" if part.get_content_maintype() == "image" else kind_of(_name(part)), _content(part)


def _message(data: bytes) -> EmailMessage:
    if data.startswith(b"\xff\xfe"):
        data = decode_with_notes(data)[0].encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)


def _parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """Finds a mail's parts, with only the richest version of a body. An invitation is an attachment."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        if not _SIGNATURE.fullmatch(part.get_content_type()):
            yield part
        return
    inner = cast(list[EmailMessage], part.get_payload())
    if part.get_content_subtype() == "alternative":
        versions = [one for one in inner if one.is_multipart() or (_is_body(one) and _content(one).strip())]
        best = sorted(versions, key=lambda one: one.get_content_type() != "text/plain")[-1:]
        inner = [*best, *(one for one in inner if not one.is_multipart() and not _is_body(one))]
    for one in inner:
        yield from _parts(one)


def _is_body(part: EmailMessage) -> bool:
    text = part.get_content_type() in ("text/plain", "text/html")
    return text and not part.is_attachment() and not part.get_filename()


def _content(part: EmailMessage) -> bytes:
    if part.is_multipart():  # a forwarded mail, or a report on a delivery
        return b"".join(
            one.as_bytes(policy=policy.compat32) for one in cast(list[EmailMessage], part.get_payload())
        )
    # Mail servers may pad lines, and the library then misses the encoding's name, and the = that joins two lines.
    encoding, bare = str(part.get(_ENCODING, "")).strip().lower(), copy(part)
    del bare[_ENCODING]
    if encoding not in ("", "quoted-printable"):
        bare[_ENCODING] = encoding
    content = cast(bytes, bare.get_payload(decode=True) or b"")
    if encoding == "quoted-printable":
        return quopri.decodestring(re.sub(rb"=[ \t]+(?=\r?\n|\Z)", b"=", content))
    return content


def _name(part: EmailMessage) -> str:
    name, kind = part.get_filename() or "attachment", part.get_content_type()
    if kind == "message/rfc822":
        return f"{name.removesuffix('.eml')}.eml"
    return name if "." in name else name + (_EXTENSIONS.guess_extension(kind) or "")


def _unflowed(part: EmailMessage, text: str) -> str:
    """Joins the lines of flowed text, where one that ends in a space goes on in the next."""
    if str(part.get_param("format", "")).lower() != "flowed":
        return text
    return re.sub(r" \r?\n(?!>)", "" if str(part.get_param("delsp", "")).lower() == "yes" else " ", text)
