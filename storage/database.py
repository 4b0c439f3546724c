"""Opens the database, and hands out transactions that hold the write lock from their first statement."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, Engine, NullPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from storage import migrations
from storage.vault import Vault
from tree.errors import Refused
from tree.org import Org
from tree.service_accounts import Identity

FILE_NAME = "loadpath.db"
LOCK_WAIT_SECONDS = 30
IDLE_SECONDS = 120
KEPT_CONNECTIONS = 5


class Unavailable(Exception):
    """The database could not be read or written. Nothing of the transaction was kept."""


class Disconnected(Unavailable):
    """The connection broke. If that was during the commit, the transaction may have been kept after all."""


class Superseded(Unavailable):
    """Another replica has taken this work over, so this one may write nothing more about it."""


class Transaction:
    """A connection, and the orgs as this transaction knows them. They are remembered only on commit."""

    def __init__(self, connection: Connection, orgs: dict[str, Org], writes: bool, vault: Vault) -> None:
        self.vault = vault
        self.execute = connection.execute
        self.connection = connection
        driver = connection.connection.driver_connection
        self.sqlite = driver if isinstance(driver, sqlite3.Connection) else None
        self.streams: list[CursorResult[Any]] = []  # results that may be left half read
        self.orgs = orgs
        self.writes = writes
        self.afterwards: set[Callable[[Database], None]] = set()  # run once it has committed

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Undoes what is done inside if it raises, and leaves the transaction usable."""
        known = dict(self.orgs)
        try:
            with self.connection.begin_nested():
                try:
                    yield
                except BaseException:
                    self.close_streams()
                    raise
        except BaseException:
            self.orgs = known
            raise

    def close_streams(self) -> None:
        """Left open, a cursor would hold its connection to an old snapshot."""
        while self.streams:
            self.streams.pop().close()


class Database:
    """SQLite in `home` or, with `url`, a PostgreSQL database that several processes may share.

    It is migrated up to `schema`. With an empty one it is left as it is.
    """

    def __init__(self, home: Path, url: str = "", keys: str = "", schema: str = migrations.HEAD) -> None:
        self.home, self.shared = home, bool(url)
        self._orgs: dict[str, Org] = {}
        self._kept: deque[Connection] = deque()
        self.vault = Vault(home, keys, self.shared)
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if url:
            postgres = _postgres()
            self.engine, self._begin = postgres.engine(url, LOCK_WAIT_SECONDS), postgres.begin
            self.name = postgres.name_of(self.engine.url)
        else:
            self.engine = _sqlite(home / FILE_NAME)
            self.name = str(home / FILE_NAME)
        try:
            self._migrate(schema)
        except BaseException:
            self.close()
            raise

    @property
    def path(self) -> Path:
        return self.home / FILE_NAME

    def _migrate(self, schema: str) -> None:
        """Migrates the schema. Of processes that start together, the first to get the lock does it."""
        with self.transaction(writes=False) as tx:
            if migrations.schema_of(tx.connection) >= schema:
                return
        with self.transaction() as tx:
            if (found := migrations.schema_of(tx.connection)) >= schema:
                return
            if found and self._is_served(tx):
                raise Refused(
                    f"An older `loadpath serve` is using {self.name}, and upgrading the database would break it.",
                    "Stop it, run `loadpath backup FILE`, and then try again.",
                )
            migrations.upgrade(tx.connection, schema)

    def _is_served(self, tx: Transaction) -> bool:
        if self.shared:
            from storage.jobs import has_replicas  # it imports this module

            return has_replicas(tx.connection)
        try:
            with self.sole_server():
                return False
        except Refused:
            return True

    @contextmanager
    def transaction(self, writes: bool = True, idle_seconds: int = IDLE_SECONDS) -> Iterator[Transaction]:
        """Opens a transaction.

        PostgreSQL takes the write lock back from a process that says nothing for `idle_seconds`.
        """
        begun = self._on_postgres(writes, idle_seconds) if self.shared else self._on_sqlite(writes)
        try:
            with begun as connection:
                tx = Transaction(connection, dict(self._orgs), writes, self.vault)
                try:
                    yield tx
                finally:
                    tx.close_streams()
        except sqlite3.Error as error:
            raise Unavailable(self._failure(error)) from None
        except DBAPIError as error:
            kind = Disconnected if error.connection_invalidated else Unavailable
            raise kind(self._failure(error.orig)) from None
        self._orgs = tx.orgs
        for finish in tx.afterwards:
            finish(self)

    @contextmanager
    def _on_postgres(self, writes: bool, idle_seconds: int) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql(self._begin(writes, idle_seconds))
            yield connection

    @contextmanager
    def _on_sqlite(self, writes: bool) -> Iterator[Connection]:
        """Uses a kept connection and its driver, since SQLAlchemy's pool costs more than a short transaction.

        SQLAlchemy knows of the transaction only once it has run a statement in it, so both are told of its end.
        """
        try:
            connection = self._kept.pop()
        except IndexError:
            connection = self.engine.connect()
        driver: Any = connection.connection.driver_connection
        try:
            driver.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection
            connection.commit()
            driver.commit()
        except BaseException:
            connection.rollback()
            if not connection.invalidated:  # as by Ctrl-C in a statement, which closes the driver's
                driver.rollback()
            raise
        finally:
            if len(self._kept) < KEPT_CONNECTIONS:
                self._kept.append(connection)
            else:
                connection.close()

    def _failure(self, error: BaseException | None) -> str:
        cause = str(error).partition("\n")[0]  # the lines after it can quote a row
        return f"The database {self.name} failed: {cause.rstrip('.')}."

    def secret_of(self, org: str, identity: Identity) -> str:
        """Opens an account's secret in a transaction of its own, for threads that hold none."""
        with self.transaction(writes=False) as tx:
            return self.vault.open(tx, org, identity)

    @contextmanager
    def sole_server(self) -> Iterator[None]:
        """Holds the lock that allows one server on a SQLite file.

        Two servers on one file would both answer. The system drops this lock when its holder dies.
        """
        if self.shared:
            yield
            return
        with closing(sqlite3.connect((self.home / FILE_NAME).with_suffix(".lock"), timeout=0)) as lock:
            try:
                lock.execute("PRAGMA journal_mode = OFF")  # so that it needs no space on a full disk
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise Refused(
                    f"Another `loadpath serve` is using {self.name}.",
                    "Stop it, or set another LOADPATH_HOME.",
                ) from None
            yield

    def close(self) -> None:
        while self._kept:
            self._kept.pop().close()
        self.engine.dispose()


def _postgres() -> ModuleType:
    if not (find_spec("psycopg") and find_spec("procrastinate")):
        raise Refused(
            "LOADPATH_DATABASE_URL needs the `postgres` extra.",
            'Run `pip install ".[postgres]"` in the clone.',
        )
    from storage import postgres

    return postgres


def _sqlite(path: Path) -> Engine:
    if not path.exists():
        path.touch(mode=0o600)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": LOCK_WAIT_SECONDS, "check_same_thread": False},
        poolclass=NullPool,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _configure)
    return engine


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
