"""Files that the bot made or was handed, by their hash."""

from collections.abc import Collection
from hashlib import sha256

from sqlalchemy import select

from storage.database import Transaction
from storage.tables import blobs
from storage.upsert import insert_if_new


def put(tx: Transaction, org: str, data: bytes) -> str:
    digest = sha256(data).hexdigest()
    insert_if_new(tx, blobs, {"org": org, "sha256": digest, "data": data})
    return digest


def held(tx: Transaction, org: str, digests: Collection[str]) -> set[str]:
    """Which of these digests are stored."""
    query = select(blobs.c.sha256).where(blobs.c.org == org, blobs.c.sha256.in_(digests))
    return set(tx.execute(query).scalars())


def get(tx: Transaction, org: str, digest: str) -> bytes:
    return bytes(
        tx.execute(select(blobs.c.data).where(blobs.c.org == org, blobs.c.sha256 == digest)).scalar_one()
    )
