"""Files that wait for a person to take them, on a platform that lets a bot send none unasked."""

from base64 import b64decode
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import select

from storage import key_values
from storage.database import Transaction
from storage.serialization import adapter, dump
from storage.tables import blobs
from storage.tables import memos as memo_rows
from tree.readers import Envelope
from tree.times import Instant

_OFFER, _ANNOUNCED = "offer ", "offered "


class FileOffer(NamedTuple):
    channel: str  # only a click from here is honoured, which shows that the person can read it
    name: str
    data: str  # in base 64
    envelope: Envelope = Envelope("", None)  # checked again at each click; unknown for an older release's


def put(tx: Transaction, id: str, offer: FileOffer, ends: Instant) -> None:
    key_values.put(tx, _OFFER + id, dump(FileOffer, offer), ends)


def get(tx: Transaction, id: object, now: Instant) -> FileOffer | None:
    stored = key_values.get(tx, f"{_OFFER}{id}", now)
    offer: FileOffer | None = adapter(FileOffer).validate_json(stored) if stored else None
    return offer


def mark_announced(tx: Transaction, id: str, ends: Instant) -> None:
    key_values.put(tx, _ANNOUNCED + id, "yes", ends)


def is_announced(tx: Transaction, id: str, now: Instant) -> bool:
    return bool(key_values.get(tx, _ANNOUNCED + id, now))


def withdraw_unstored(tx: Transaction, org: str) -> None:
    """Drops the org's offers of anything but a stored document. An evidence pack may hold any text."""
    for key in tx.execute(select(memo_rows.c.id).where(memo_rows.c.id.startswith(_OFFER))).scalars().all():
        id = key.removeprefix(_OFFER)
        if (offer := get(tx, id, 0)) and offer.envelope.org in (org, ""):
            stored = select(blobs.c.org).where(blobs.c.sha256 == sha256(b64decode(offer.data)).hexdigest())
            if not tx.execute(stored.where(blobs.c.org == org) if offer.envelope.org else stored).first():
                key_values.drop(tx, key)
                key_values.drop(tx, _ANNOUNCED + id)
