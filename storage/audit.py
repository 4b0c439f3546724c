"""The log: one hash chain for each org, extended in the transaction of the change that it records.

An entry holds salted digests of what people and the model wrote, never the words. Erasing the words and
their salt leaves the chain whole, and leaves nothing to test a guess against.
"""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Executable, bindparam, insert, select

from storage.database import Transaction
from storage.prepared import Prepared
from storage.tables import log
from tree.errors import Refused
from tree.times import Instant

GENESIS = "0" * 64
BATCH, REMOTE_BATCH = 200, 1_000
# The actions that store an answer, and vouch for it.
ANSWERING = ("answer", "fill", "submit", "finish", "make document")

_HEAD = Prepared(
    select(log.c.seq, log.c.hash).where(log.c.org == bindparam("org")).order_by(log.c.seq.desc()).limit(1)
)
_INSERT = Prepared(insert(log))
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Head(NamedTuple):
    seq: int
    hash: str

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash}"


class Broken(Refused):
    def __init__(self, what: str) -> None:
        super().__init__(f"The log is broken: {what}.")


class Link(NamedTuple):
    seq: int
    entry: str
    hash: str


def new_salt() -> str:
    return secrets.token_hex(16)


def digest(salt: str, text: str) -> str:
    return sha256((salt + text).encode()).hexdigest()


def head(tx: Transaction, org: str) -> Head:
    row = _HEAD.first(tx, org=org)
    return Head(*row) if row else Head(0, GENESIS)


def hash_at(tx: Transaction, org: str, seq: int) -> str:
    """Empty if the log has no such entry."""
    return tx.execute(select(log.c.hash).where(log.c.org == org, log.c.seq == seq)).scalar() or ""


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
    row |= {"subject": subject_of(details), "entry": entry, "hash": digest(last.hash, entry), "words": kept}
    _INSERT.run(tx, row)


def subject_of(details: Mapping[str, Any]) -> str:
    """The id of the request, answer or proposal that an entry is about."""
    named = details.get("request") or details.get("deliverable") or details.get("proposal")
    return str(named or details.get("args", {}).get("id", ""))


def links(tx: Transaction, org: str) -> Iterator[Link]:
    query = select(log.c.seq, log.c.entry, log.c.hash).where(log.c.org == org).order_by(log.c.seq)
    return map(Link._make, streamed(tx, query))


def streamed(tx: Transaction, query: Executable) -> Iterator[Any]:
    """Yields a query's rows, fetched in batches so that memory stays constant. A reader may stop early."""
    remote = tx.connection.dialect.name != "sqlite"
    result = tx.execute(query, execution_options={"stream_results": remote})
    tx.streams.append(result)
    if remote:
        return chain.from_iterable(result.partitions(REMOTE_BATCH))
    return chain.from_iterable(iter(lambda: result.cursor.fetchmany(BATCH), []))  # the driver's own tuples


def verify(entries: Iterable[tuple[int, str, str]], known: Head | None = None) -> Head:
    """Checks the hash chain, and returns its head.

    A chain whose end was cut off, or that was rewritten whole, is caught only by a `known` head.
    """
    last, expected = GENESIS, 1
    wanted = known.hash if known else ""
    for seq, entry, stored in entries:
        if seq != expected:
            raise Broken(f"entry {seq} stands where entry {expected} should")
        last = sha256((last + entry).encode()).hexdigest()
        if last != stored:
            raise Broken(f"entry {seq} does not match its hash")
        if last == wanted and known and known.seq in (0, seq):
            wanted = ""
        expected += 1
    if known and wanted and known.seq >= expected:
        raise Broken(f"it ends at entry {expected - 1}, and the head that you gave is entry {known.seq}")
    if wanted:
        raise Broken("it does not pass through the head that you gave")
    return Head(expected - 1, last)
