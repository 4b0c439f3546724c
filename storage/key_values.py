"""A key-value store for small things that must outlast a restart, such as Teams' addresses."""

from collections.abc import Collection

from sqlalchemy import bindparam, delete, or_, select

from storage.database import Transaction
from storage.prepared import Prepared
from storage.tables import memos
from storage.upsert import upsert
from tree.times import Instant

TYPED = "accept "  # what a reviewer typed, while it waits for a button: then the org, the answer, the person, a digest

_LIVE = select(memos.c.id, memos.c.body).where(
    or_(memos.c.expires.is_(None), memos.c.expires > bindparam("now"))
)
_ONE = Prepared(_LIVE.where(memos.c.id == bindparam("id")))
_MANY = _LIVE.where(memos.c.id.in_(bindparam("ids", expanding=True)))


def put(tx: Transaction, id: str, body: str, expires: Instant | None = None) -> None:
    upsert(tx, memos, {"id": id, "body": body, "expires": expires})


def get(tx: Transaction, id: str, now: Instant) -> str:
    row = _ONE.first(tx, id=id, now=now)
    return str(row[1]) if row else ""


def get_many(tx: Transaction, ids: list[str], now: Instant) -> dict[str, str]:
    return {row.id: row.body for row in tx.execute(_MANY, {"ids": ids, "now": now})}


def under(tx: Transaction, prefix: str) -> list[str]:
    return list(
        tx.execute(select(memos.c.body).where(memos.c.id.startswith(prefix, autoescape=True))).scalars()
    )


def drop(tx: Transaction, id: str) -> None:
    tx.execute(delete(memos).where(memos.c.id == id))


def drop_expired(tx: Transaction, now: Instant) -> None:
    tx.execute(delete(memos).where(memos.c.expires <= now))


def drop_typed(tx: Transaction, org: str, names: Collection[str]) -> None:
    """Drops what was typed for these answers, or by these people."""
    waiting = select(memos.c.id).where(memos.c.id.startswith(f"{TYPED}{org} ", autoescape=True))
    for id in tx.execute(waiting).scalars().all():
        _, _, answer, person, _ = id.split()
        if answer in names or person in names:
            drop(tx, id)
