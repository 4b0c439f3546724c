"""Removes the copies of erased text that lie outside the tables, once the erasure has been committed."""

import logging
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from storage import key_values, whole_files
from storage.database import Database, Transaction
from storage.documents.cache import Cache
from storage.ids import new_id

WAIT_SECONDS = 2  # for readers of an older snapshot; writers wait meanwhile
LAST_ERASURE = "last-erasure"  # a memo, and the file in each home that says which one it has caught up with

log = logging.getLogger(__name__)


def schedule(tx: Transaction) -> None:
    """Scrubs this machine after the commit, and records the erasure for others that share the database."""
    key_values.put(tx, LAST_ERASURE, new_id("E"))
    tx.afterwards.add(scrub)


def last_erasure(tx: Transaction) -> str:
    return key_values.get(tx, LAST_ERASURE, 0)


def catch_up(home: Path, erasure: str) -> None:
    """Clears this home if it has not since that erasure, however long it was out of use."""
    stamp = home / LAST_ERASURE
    with suppress(OSError):
        if not erasure or stamp.read_bytes() == erasure.encode():
            return
    _clear(home)
    with suppress(OSError):  # it is then cleared again next time
        stamp.write_text(erasure)


def _clear(home: Path) -> None:
    """Empties the file cache and removes abandoned drafts. The cache does not know who read what."""
    Cache(home / "cache").clear()
    whole_files.clear_abandoned(home)


def scrub(database: Database) -> None:
    _clear(database.home)
    if not database.shared and not _empty_journal(database.path):
        log.warning("Erased text stays in the write-ahead file until a long read ends and it is reused.")


def _empty_journal(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as connection:
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.Error:
        return False
