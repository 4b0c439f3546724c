"""The photos of a document: made fit to send, and found again in the draft that holds them."""

import io
import re
import zipfile
from collections.abc import Iterator
from hashlib import sha256

from storage.documents import isolation
from tree.deliverables.spec import Field, Spec
from tree.deliverables.values import Fields
from tree.errors import Refused

MAX_PHOTOS = 24
EXTENSIONS = ("jpg", "jpeg", "png", "gif", "webp", "bmp", "tif", "tiff", "heic", "heif")
Photos = dict[str, bytes]  # JPEGs, by `key_of` their paths
_PART = re.compile(r"word/media/photo-([0-9a-f]+)\.jpg")


def is_photo(name: str) -> bool:
    return name.rpartition(".")[2].lower() in EXTENSIONS


def key_of(path: str) -> str:
    """Names a photo inside a document, without giving a client its path."""
    return sha256(path.encode()).hexdigest()[:16]


def named_photos(spec: Spec, values: Fields) -> Iterator[tuple[Field, str]]:
    """Each photo field or cell that is filled, with its path."""
    for top in spec.fields:
        value = values.get(top.key, "")
        rows = value if isinstance(value, list) else [{top.key: value}]
        for one in (one for one in top.columns or (top,) if one.type == "photo"):
            yield from ((one, row[one.key]) for row in rows if row.get(one.key))


def fit_to_send(name: str, data: bytes) -> bytes:
    """The photo upright and shrunk, as pixels only: no position, camera or comment. It blocks."""
    if not is_photo(name):
        raise Refused(f"{name} is not a photo.", "Give a JPG, PNG or HEIC file.")
    try:
        return isolation.call("storage.documents.parsers.photo:render", data, 0)
    except isolation.Interrupted:
        raise
    except Refused as refusal:
        raise Refused(f"{name} could not be read: {refusal.cause}", refusal.remedy) from None


def photos_in(draft: bytes) -> Photos:
    """The photos in a draft that Loadpath made. It is their only store, so they are erased with it."""
    if not draft.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(draft)) as packed:
        found = filter(None, map(_PART.fullmatch, packed.namelist()))
        return {part[1]: packed.read(part[0]) for part in found}
