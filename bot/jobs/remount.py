"""Mounts the lines that opted in again after each change, and hourly, since rules also change by the clock."""

import logging
import time
from collections.abc import Sequence
from functools import partial

from bot.commands.base import Command
from bot.jobs.base import PeriodicJob, Subject, Terminal
from bot.messages import Message, counted
from bot.runtime.runtime import Runtime
from storage import key_values, orgs
from storage.database import Transaction
from storage.folders.for_node import SecretOf, storage_options
from tree.org import Org

log = logging.getLogger(__name__)


class Remount(PeriodicJob):
    """The revision last mounted is stored, so that a change is mounted once, by whichever replica is first."""

    name = "remount"
    seconds = 3_600

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._mounted_here: dict[str, Org] = {}  # saves loading that revision again

    def subjects(self, orgs: Sequence[Org]) -> list[Subject]:
        return [Subject(org.key, state=org.revision) for org in orgs if _opted_in(org)]

    async def run(self, org: str, id: str) -> None:
        await self._mount(None, await self.runtime.db.read(lambda tx: orgs.load(tx, org)))

    async def run_after_change(self, org: str, id: str) -> None:
        before, after = await self.runtime.db.read(partial(self._mounted_and_latest, key=org))
        if before is not after:
            await self._mount(before, after)

    @classmethod
    def at_terminal(cls, terminal: Terminal, command: Command, before: Org, after: Org) -> list[Message]:
        if not _opted_in(after):
            return []
        if left := _remount(before if before.key else None, after, terminal.database.secret_of):
            return [Message(text=f"Mounting again met {counted(left, 'problem')}. `drift` says more.")]
        return []

    def _mounted_and_latest(self, tx: Transaction, key: str) -> tuple[Org | None, Org]:
        latest = orgs.load(tx, key)
        if not (revision := key_values.get(tx, _key(key), time.time())):
            return None, latest
        for known in (latest, self._mounted_here.get(key)):
            if known and known.revision == int(revision):
                return known, latest
        return orgs.load_revision(tx, key, int(revision)), latest

    async def _mount(self, before: Org | None, after: Org) -> None:
        threads = self.runtime.threads
        if left := await threads.run(partial(_remount, before, after, threads.secret_of)):
            log.warning("Mounting %s met %d problems; `drift` lists them", after.key, left)
        await self.runtime.db.write(lambda tx: key_values.put(tx, _key(after.key), str(after.revision)))
        self._mounted_here[after.key] = after


def _opted_in(org: Org) -> bool:
    return any(node.remount for node in org.nodes.at(org.key))


def _remount(before: Org | None, after: Org, secret_of: SecretOf) -> int:
    """Mounts the lines that opted in and that the change touched. Returns how many findings that left."""
    from bot.instruction_files.mount.write import remount  # it is slow to import, and few firms opt in

    options = partial(storage_options, after, secret_of=secret_of)
    return len(remount(before, after, time.time(), options).findings)


def _key(org: str) -> str:
    return f"mounted {org}"
