"""The log: one hash chain for each org, extended in the transaction of the change that it records.

An entry holds salted digests of what people and the model wrote, never the words. Erasing the words and
their salt leaves the chain whole, and leaves nothing to test a guess against.
"""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import bindparam, insert, select

from storage.database import Transaction
from storage.tables import log
from tree.errors import Refused
from tree.times import Instant

GENESIS = "0" * 64

_HEAD = select(log.c.seq, log.c.hash).where(log.c.org == bindparam("org")).order_by(log.c.seq.desc()).limit(1)
_INSERT = insert(log)
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Head(NamedTuple):
    seq: int
    hash: str


class Link(NamedTuple):
    seq: int
    entry: str
    hash: str


def new_salt() -> str:
    return secrets.token_hex(16)


def digest(salt: str, text: str) -> str:
    return sha256((salt + text).encode()).hexdigest()


def head(tx: Transaction, org: str) -> Head:
    row = tx.execute(_HEAD, {"org": org}).first()
    return Head(*row) if row else Head(0, GENESIS)


def append(
    tx: Transaction,
    org: str,
    at: Instant,
    actor: str,
    action: str,
    node: str,
    details: Mapping[str, Any],
    words: Mapping[str, str] | None = None,
) -> None:
    last = head(tx, org)
    row: dict[str, Any] = {
        "seq": last.seq + 1,
        "org": org,
        "at": at,
        "actor": actor,
        "action": action,
        "node": node,
    }
    kept = _encode({"salt": new_salt(), "words": words}) if words else None
    entry = _encode(row | {"details": details} | ({"words": digest("", kept)} if kept else {}))
    tx.execute(_INSERT, row | {"entry": entry, "hash": digest(last.hash, entry), "words": kept})


def links(tx: Transaction, org: str) -> Iterator[Link]:
    query = select(log.c.seq, log.c.entry, log.c.hash).where(log.c.org == org).order_by(log.c.seq)
    for rows in tx.execute(query.execution_options(yield_per=5_000)).partitions():
        yield from map(Link._make, rows)


def verify(chain: Iterable[Link]) -> Head:
    last, expected = GENESIS, 1
    for seq, entry, stored in chain:
        if seq != expected:
            raise Refused(f"The log is broken: entry {seq} stands where entry {expected} should.")
        last = digest(last, entry)
        if last != stored:
            raise Refused(f"The log is broken: entry {seq} does not match its hash.")
        expected += 1
    return Head(expected - 1, last)
