"""Calls to Claude that have begun and have not been charged, so that one that a crash cut off is not free."""

from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, update

from storage.database import Transaction
from storage.prepared import Prepared
from storage.tables import open_calls
from storage.upsert import insert_if_new
from tree.times import Instant


class OpenCall(NamedTuple):
    """A call that is under way, with what is needed to charge it. `id` is its payer's, who has one at a time."""

    id: str
    org: str
    node: str
    task: str
    subject: str
    model: str
    input: int
    at: Instant


_REMOVE = Prepared(delete(open_calls).where(open_calls.c.id == bindparam("call")))


def add(tx: Transaction, call: OpenCall) -> bool:
    """Records a call. Returns False if the payer's last call is still open."""
    return insert_if_new(tx, open_calls, call._asdict())


def get(tx: Transaction, id: str) -> OpenCall:
    return OpenCall._make(tx.execute(select(open_calls).where(open_calls.c.id == id)).one())


def renew(tx: Transaction, id: str, now: Instant) -> None:
    tx.execute(update(open_calls).where(open_calls.c.id == id).values(at=now))


def remove(tx: Transaction, id: str) -> None:
    _REMOVE.run(tx, {"call": id})


def begun_before(tx: Transaction, org: str, cutoff: Instant) -> list[OpenCall]:
    query = select(open_calls).where(open_calls.c.org == org, open_calls.c.at < cutoff)
    return list(map(OpenCall._make, tx.execute(query)))
