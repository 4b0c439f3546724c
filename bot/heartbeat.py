"""A running `serve` notes in the database how it is doing, for `doctor`, which is another process."""

import asyncio
import hashlib
import json
import os
import socket
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import SecretStr

from bot.health import passes
from bot.platforms import Connection
from bot.settings import Settings, secret
from storage import key_values
from storage.database import Database, Transaction, Unavailable
from storage.vault import Unreadable, resolve
from storage.writer import AsyncDatabase
from tree.errors import Refused

BEAT_SECONDS, LASTS_SECONDS = 15, 60
ENCRYPTION_KEY = "the encryption key"
_PREFIX = "serving "
_COMPARED = ("slack_", "teams_", "anthropic_", "loadpath_model", "loadpath_keys")


class Beat(NamedTuple):
    host: str
    settings: dict[str, str]  # their fingerprints
    disconnected: list[str]
    at: float = 0
    pid: int = 0
    pid_space: str = ""
    secrets: dict[str, str] | None = None  # see `secret_marks`

    @property
    def killed(self) -> bool:
        """Known only where its process id means the same as here, so not in another container."""
        if not self.pid_space or self.pid_space != _pid_space():
            return False
        try:
            os.kill(self.pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False


def _pid_space() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text() + os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""


def fingerprints(settings: Settings) -> dict[str, str]:
    """Of what decides whether it can answer. Each is enough to show a change, and too short to give a secret."""
    found = {}
    for name, value in settings:
        if name.startswith(_COMPARED) and name != "slack_config_token":
            text = secret(value) if isinstance(value, SecretStr) else str(value)
            found[name.upper()] = hashlib.sha256(text.encode()).hexdigest()[:6]
    return found


def secret_marks(database: Database) -> dict[str, str]:
    """What this process finds in each variable and file that an account refers to: empty if it cannot read it.

    A variable's mark shows a change, since a process keeps the value that it started with.
    """
    try:
        with database.transaction(writes=False) as tx:
            references = tx.vault.references(tx)
    except (Refused, OSError):
        return {ENCRYPTION_KEY: ""}
    marks = dict.fromkeys(references, "")
    for reference in references:
        with suppress(Unreadable):
            digest = hashlib.sha256(resolve(reference).encode(errors="replace")).hexdigest()
            marks[reference] = digest[:4] if reference.startswith("env:") else "read"
    return marks


def beats(tx: Transaction) -> list[Beat]:
    noted = map(json.loads, key_values.under(tx, _PREFIX))
    recent = (Beat(*beat) for expires, beat in noted if expires > time.time())
    return [beat for beat in recent if not beat.killed]


@asynccontextmanager
async def beating(
    settings: Settings, db: AsyncDatabase, connections: Sequence[Connection], address: str
) -> AsyncIterator[None]:
    """A restart replaces the note of a process that was killed. Otherwise it runs out."""
    host = socket.gethostname()
    id = _PREFIX + (f"{host} {address}" if db.database.shared else "alone")

    async def note() -> None:
        disconnected = [one.name for one in connections if not await passes(one.healthy)]
        expires = time.time() + LASTS_SECONDS
        beat = Beat(host, fingerprints(settings), disconnected, time.time(), os.getpid(), _pid_space())
        with suppress(Unavailable):
            secrets = await asyncio.to_thread(secret_marks, db.database)
            body = json.dumps([expires, beat._replace(secrets=secrets)])
            await db.write(lambda tx: key_values.put(tx, id, body, expires))

    async def repeat() -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            await note()

    await note()
    repeating = asyncio.create_task(repeat())
    try:
        yield
    finally:
        repeating.cancel()
        await asyncio.wait([repeating])
        with suppress(Unavailable):
            await db.write(lambda tx: key_values.drop(tx, id))
