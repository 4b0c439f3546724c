"""Sets aside a request, a filing or a prose check that would otherwise kill the process at every start.

A request that is taken up after an interruption leaves a mark while it runs, so only a death leaves it
standing. A death marks the bystanders too. So requests have their last try one at a time, and only the
culprit gets the last mark. A filing or a check is marked from its first try, since it cannot tell which that is.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot import gate
from bot.chat.platform import ChatError
from bot.commands.alerts import admins
from bot.commands.answers.cards import refresh_card, view
from bot.commands.context import Caller
from bot.commands.proposals.prose_checks import CheckRan
from bot.messages import Message
from bot.requests.save import log_request
from bot.runtime.runtime import Runtime
from storage import deliverables, key_values, orgs, outbox, requests
from storage.database import Transaction, Unavailable
from storage.requests import Request
from storage.tool_journal import drop_journal, journal_of
from tree.readers import NOTHING

MAX_MARKS = 3  # the first death leaves none, so that an ordinary request costs no write
DEATHS = MAX_MARKS + 1
_DIED = f"Loadpath stopped {DEATHS} times while working on"

Work = Callable[[], Awaitable[object]]


class Crashes:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.db = runtime, runtime.db
        self._alone = asyncio.Lock()
        self._survived: set[str] = set()  # marks that an outage of the database left standing

    async def resume(self, request: Request, work: Work) -> None:
        if not await self._tried(f"deaths {request.id}", work, MAX_MARKS):
            await self._set_aside(request)

    async def file(self, org: str, id: str, work: Work) -> None:
        key = f"deaths filing {id}"
        if not await self._tried(key, work, DEATHS):
            await self.db.write(lambda tx: _set_filing_aside(tx, key, org, id))
            self.runtime.wake()

    async def check(self, org: str, id: str, work: Work) -> None:
        key = f"deaths check {org} {id}"
        if not await self._tried(key, work, DEATHS):
            await self.db.write(lambda tx: _set_check_aside(tx, key, org, id))

    async def _tried(self, key: str, work: Work, most: int) -> bool:
        """False, with the work not done, if it has `most` marks."""
        afresh = key in self._survived
        marks = await self.db.write(lambda tx: _count(tx, key, afresh, most))
        if marks == most - 1:
            async with self._alone:
                await self.db.write(lambda tx: key_values.put(tx, key, str(most)))
                await self._survive(key, work)
        elif marks < most:
            await self._survive(key, work)
        return marks < most

    async def _survive(self, key: str, work: Work) -> None:
        """A failure or an orderly shutdown is no death."""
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
    """Returns the marks that it had. It adds one, unless that would be the last, which waits for its turn."""
    marks = 0 if afresh else int(key_values.get(tx, key, time.time()) or 0)
    if marks < most - 1:
        key_values.put(tx, key, str(marks + 1))
    return marks


def _set_aside(tx: Transaction, queued: Request) -> Request | None:
    key_values.drop(tx, f"deaths {queued.id}")
    request, now = requests.get(tx, queued.id), time.time()
    if request is None or request.state not in ("pending", "ready"):
        return None
    requests.change(tx, request, state="withheld")
    told = [
        f"{_DIED} your request {request.id}, so I have set it aside. The admins have been told.",
        *journal_of(tx, request.id).effects,
        "Ask again in another way, or for less at once.",
    ]
    drop_journal(tx, request.id)
    outbox.add(
        tx, request.org, Message(text=" ".join(told)).stored(), now, about=NOTHING, reader=request.asker
    )
    if request.org:
        org = log_request(tx, request, "set aside", {"deaths": DEATHS})
        _tell_admins(tx, org.key, f"request {request.id}, from {org.name_of(request.asker)}")
    return request


def _set_filing_aside(tx: Transaction, key: str, org: str, id: str) -> None:
    key_values.drop(tx, key)
    problem = f"{_DIED} this file, so it is no longer tried. `refile {id}` tries again."
    for filing in deliverables.filings_of(tx, id).values():
        if not filing.filed:
            deliverables.change_filing(tx, filing, problem=problem, due=None)
    found = view(tx, org, id)
    refresh_card(tx, orgs.load(tx, org), found.request, found.answer, time.time())
    _tell_admins(tx, org, f"the filing of {id}", f"Then `refile {id}` tries again.")


def _set_check_aside(tx: Transaction, key: str, org: str, id: str) -> None:
    """A check that is no longer due counts as done. So this one stays due, keeps its marks, and fails each time."""
    now = time.time()
    failure = f"{_DIED} this check, so it is set aside. For a new check, propose it or run `lint` again."
    gate.run(tx, CheckRan(id=id, failure=failure), Caller(via="system", org=org), now)
    if key_values.get(tx, key, now) == str(DEATHS):
        key_values.put(tx, key, str(DEATHS + 1))
        _tell_admins(tx, org, f"the prose check {id}")


def _tell_admins(tx: Transaction, org: str, what: str, then: str = "") -> None:
    text = (
        f"{_DIED} {what}, so it has been set aside. "
        f"Look for that id in the server's log, and check its memory limit. {then}"
    )
    ctx = gate.context(tx, Caller(via="system", org=org), time.time())
    ctx.notify(admins(ctx, ctx.org.root), Message(text=text.strip()), about=[("know", org)])


async def _forget(_: str) -> None:
    pass
