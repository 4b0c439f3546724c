"""Sets PostgreSQL up to behave as the rest of storage expects of SQLite: one writer, and any text."""

import re
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from tree.errors import Refused

WRITE_LOCK = int.from_bytes(b"loadpath")
# A host that vanishes sends no goodbye. These make both ends of a connection notice within seconds.
CONNECTION = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
    "application_name": "loadpath",
    "client_encoding": "utf8",
}

# PostgreSQL's text cannot hold NUL. It is escaped, not dropped, since the log has digests of the text.
_ESCAPE = "\uffff"
_ESCAPED = re.compile(f"{_ESCAPE}(.)")


def engine(address: str, lock_wait_seconds: int) -> Engine:
    url = _parsed(address)
    made = create_engine(
        url,
        connect_args={name: value for name, value in CONNECTION.items() if name not in url.query},
        hide_parameters=True,
        pool_pre_ping=True,
        execution_options={"preserve_rowcount": True},
    )

    @event.listens_for(made, "connect")
    def configure(connection: psycopg.Connection[Any], _: Any) -> None:
        connection.rollback()
        connection.autocommit = True  # `begin` opens each transaction
        connection.adapters.register_dumper(str, _TextIn)
        connection.adapters.register_loader("text", _TextOut)
        connection.execute(f"SET lock_timeout = '{lock_wait_seconds}s'".encode())

    return made


def begin(writes: bool, idle_seconds: int) -> str:
    """The SQL that opens a transaction.

    Writers take turns from their first statement, so whatever one reads still holds when it commits.
    """
    if not writes:
        return "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    return (
        "BEGIN ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s'; "
        f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
    )


def name_of(url: URL) -> str:
    """The database's name for messages, without the user and the options, where a password can stand."""
    return f"{url.database or 'PostgreSQL'} at {url.host or url.query.get('host') or 'the local socket'}"


def connection_arguments(made: Engine) -> dict[str, Any]:
    """The engine's connection settings, for the job queue, which has connections of its own."""
    arguments = dict(made.dialect.create_connect_args(made.url)[1])
    arguments.pop("context", None)
    return CONNECTION | arguments


def _parsed(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    # With a bare @ in the password, its tail would be taken for the host, and shown in errors.
    if not url or url.get_backend_name() not in ("postgres", "postgresql") or address.count("@") > 1:
        raise Refused(
            "LOADPATH_DATABASE_URL is not a PostgreSQL address.",
            "Write postgresql://USER:PASSWORD@HOST/NAME, with %40 for an @ in the user or password.",
        )
    return url.set(drivername="postgresql+psycopg")


class _TextIn(Dumper):
    def dump(self, text: str) -> bytes:
        return text.replace(_ESCAPE, _ESCAPE * 2).replace("\0", f"{_ESCAPE}0").encode()


class _TextOut(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return _ESCAPED.sub(lambda m: "\0" if m[1] == "0" else m[1], text) if _ESCAPE in text else text
