"""Sets aside a request or a stored job that would otherwise kill the process at every start.

A request that is taken up after an interruption leaves a mark while it runs, so only a death leaves it
standing. A stored job is marked from its first try, since it cannot tell which that is.

A death marks the bystanders too. So the try before the last is made a few at a time. The last is made alone,
and only once the process has stayed up for a while without it, or kills from outside would be blamed on it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from bot import gate
from bot.chat.platform import ChatError
from bot.commands.alerts import admins
from bot.commands.context import Caller
from bot.jobs.base import StoredJob
from bot.messages import Message
from bot.requests.save import log_request
from bot.runtime.runtime import Runtime
from storage import key_values, outbox, requests
from storage.database import Transaction, Unavailable
from storage.requests import Request
from storage.tool_journal import drop_journal, journal_of
from tree.readers import NOTHING

MAX_MARKS = 4  # the first death leaves none, so that an ordinary request costs no write
FEW, CALM_SECONDS = 8, 30
DEATHS = MAX_MARKS + 1
DIED = f"Loadpath stopped {DEATHS} times while working on"

Work = Callable[[], Awaitable[object]]


class Crashes:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.db = runtime, runtime.db
        self._few, self._alone = asyncio.Semaphore(FEW), asyncio.Lock()
        self._survived: set[str] = set()  # marks that an outage of the database left standing

    async def resume(self, request: Request, work: Work) -> None:
        if not await self._tried(f"deaths {request.id}", work, MAX_MARKS):
            await self._set_aside(request)

    async def run(self, job: StoredJob, org: str, id: str) -> None:
        """Runs a stored job, or sets it aside."""
        if not (key := job.deaths_key(org, id)):
            await job.run(org, id)
        elif not await self._tried(key, partial(job.run, org, id), DEATHS):
            await self.db.write(lambda tx: job.set_aside(tx, org, id))
            self.runtime.wake()

    async def _tried(self, key: str, work: Work, most: int) -> bool:
        """Does the work and returns True, unless it has `most` marks."""
        afresh = key in self._survived
        marks = await self.db.write(lambda tx: _count(tx, key, afresh, most))
        if marks >= most:
            return False
        if marks < most - 2:
            await self._survive(key, work)
            return True
        last = marks == most - 1
        if last:
            await asyncio.sleep(CALM_SECONDS)
        async with self._alone if last else self._few:
            await self.db.write(lambda tx: key_values.put(tx, key, str(marks + 1)))
            await self._survive(key, work)
        return True

    async def _survive(self, key: str, work: Work) -> None:
        """Does the work and drops its marks: a failure or an orderly shutdown is no death."""
        try:
            await work()
        finally:
            self._survived.add(key)
            with suppress(Unavailable):
                await self.db.write(lambda tx: key_values.drop(tx, key))
                self._survived.discard(key)

    async def _set_aside(self, request: Request) -> None:
        stored = await self.db.write(lambda tx: _set_aside(tx, request))
        self.runtime.wake()
        if stored and stored.thread:
            with suppress(ChatError):  # half an answer must not stay in the thread
                await self.runtime.exit.draft(stored, _forget).recover(keep=stored.id)


def _count(tx: Transaction, key: str, afresh: bool, most: int) -> int:
    """Returns the marks that it had. It adds one, unless that would be of the last two, which wait for their turn."""
    marks = 0 if afresh else int(key_values.get(tx, key, time.time()) or 0)
    if marks < most - 2:
        key_values.put(tx, key, str(marks + 1))
    return marks


def _set_aside(tx: Transaction, queued: Request) -> Request | None:
    key_values.drop(tx, f"deaths {queued.id}")
    request, now = requests.get(tx, queued.id), time.time()
    if request is None or request.state not in ("pending", "ready"):
        return None
    requests.change(tx, request, state="withheld")
    told = [
        f"{DIED} your request {request.id}, so I have set it aside. The admins have been told.",
        *journal_of(tx, request.id).effects,
        "Ask again in another way, or for less at once.",
    ]
    drop_journal(tx, request.id)
    outbox.add(
        tx, request.org, Message(text=" ".join(told)).stored(), now, about=NOTHING, reader=request.asker
    )
    if request.org:
        org = log_request(tx, request, "set aside", {"deaths": DEATHS})
        tell_admins(tx, org.key, f"request {request.id}, from {org.name_of(request.asker)}")
    return request


def tell_admins(tx: Transaction, org: str, what: str, then: str = "") -> None:
    text = (
        f"{DIED} {what}, so it has been set aside. "
        f"Look for that id in the server's log, and check its memory limit. {then}"
    )
    ctx = gate.context(tx, Caller.system(org), time.time())
    ctx.notify(admins(ctx, ctx.org.root), Message(text=text.strip()), about=[("know", org)])


async def _forget(_: str) -> None:
    pass
