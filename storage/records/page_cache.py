"""A larger page cache for SQLite, for work that looks up very many rows."""

from collections.abc import Iterator
from contextlib import contextmanager

from storage.database import Transaction

CACHE_KILOBYTES = 32_768


@contextmanager
def roomy_cache(tx: Transaction) -> Iterator[None]:
    """Enlarges SQLite's page cache for the block.

    Ids are random, so with SQLite's usual 2 MB each look-up of an answer reads the file again.
    """
    if tx.connection.dialect.name != "sqlite":
        yield
        return
    run = tx.connection.exec_driver_sql
    usual = run("PRAGMA cache_size").scalar_one()
    run(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
    try:
        yield
    finally:
        run(f"PRAGMA cache_size = {usual}")
