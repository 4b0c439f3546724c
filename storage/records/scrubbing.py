"""Removes the copies of erased text that lie outside the tables, once the erasure has been committed."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from storage.database import Database
from storage.folders.cache import Cache

WAIT_SECONDS = 2  # for readers of an older snapshot; writers wait meanwhile

log = logging.getLogger(__name__)


def scrub(database: Database) -> None:
    """The cache is by content, and does not know who read what, so all of it goes."""
    Cache(database.home / "cache").clear()
    if not database.shared and not _empty_journal(database.path):
        log.warning("Erased text stays in the write-ahead file until a long read ends and it is reused.")


def _empty_journal(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as connection:
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.Error:
        return False
