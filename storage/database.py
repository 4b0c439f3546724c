"""Opens the database, and hands out transactions that hold the write lock from their first statement."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from storage import migrations
from tree.errors import Refused
from tree.org import Org

FILE_NAME = "loadpath.db"
LOCK_WAIT_SECONDS = 30


class Unavailable(Exception):
    """The database could not be read or written. Nothing of the transaction was kept."""


class Transaction:
    """A connection, and the orgs as this transaction knows them. They are remembered only on commit."""

    def __init__(self, connection: Connection, orgs: dict[str, Org], writes: bool) -> None:
        self.execute = connection.execute
        self.connection = connection
        self.orgs = orgs
        self.writes = writes

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Undoes what is done inside if it raises, and leaves the transaction usable."""
        known = dict(self.orgs)
        try:
            with self.connection.begin_nested():
                yield
        except BaseException:
            self.orgs = known
            raise


class Database:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self._orgs: dict[str, Org] = {}
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": LOCK_WAIT_SECONDS},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        with self.transaction(writes=False) as tx:
            current = migrations.is_current(tx.connection)
        if not current:
            with self.transaction() as tx:
                migrations.upgrade(tx.connection)

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[Transaction]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                tx = Transaction(connection, dict(self._orgs), writes)
                yield tx
        except DBAPIError as error:
            raise Unavailable(f"The database {self.path} failed: {error.orig}.") from error
        self._orgs = tx.orgs

    @contextmanager
    def sole_server(self) -> Iterator[None]:
        """Two servers on one file would both answer. The system drops this lock when its holder dies."""
        with closing(sqlite3.connect(self.path.with_suffix(".lock"), timeout=0)) as lock:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise Refused(
                    f"Another `loadpath serve` is using {self.path}.",
                    "Stop it, or set another LOADPATH_HOME.",
                ) from None
            yield

    def close(self) -> None:
        self._engine.dispose()


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
