"""Stores incoming requests, and runs them as tasks: in order within a thread, and again after a restart."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from bot import gate
from bot.commands.context import Caller
from bot.commands.filing import Refile
from bot.commands.review_queue import MessageEdited, RulesMoved
from bot.commands.upkeep import Upkeep
from bot.messages import Message
from bot.requests import rosters
from bot.requests.answering import Ask
from bot.requests.chat import ChatError, Chats
from bot.requests.checking import run_check
from bot.requests.courier import MAX_TRIES, Courier, backoff
from bot.requests.desk import Desk
from bot.requests.path import Path
from bot.requests.progress import Progress
from bot.requests.rehearsing import from_a_thread
from bot.requests.scouting import Scouts
from storage import deliverables, notices, orgs, proposals, requests
from storage.database import Transaction, Unavailable
from storage.notices import Notice
from storage.requests import Request
from storage.writer import Writer
from tree.org import Org

# Other processes, such as the command line, leave work in the database too.
POLL_SECONDS = 1.0
ROSTER_RETRY_SECONDS = 60
UPKEEP_SECONDS = 60
DRAIN_SECONDS = 20

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    request: Request
    progress: Progress
    org: Org | None
    resumed: bool


class Dispatcher:
    def __init__(self, writer: Writer, chats: Chats, ask: Ask | None, model: str) -> None:
        self.writer, self.chats, self.ask = writer, chats, ask
        self._wake = asyncio.Event()
        self.desk = Desk(writer, chats, model, self._wake.set)
        self._courier = Courier(writer, chats, self.desk.tasks)
        self.on_change: Callable[[], None] = lambda: None  # an org has a new revision
        self._scouts = Scouts(self.desk)
        self._filing: set[tuple[str, str]] = set()
        self._threads: dict[tuple[str, str], deque[_Job]] = {}
        self._active: set[str] = set()
        self._paths: dict[str, Path] = {}
        self._checking: set[tuple[str, str]] = set()
        self._last_upkeep = -math.inf
        self._revisions: dict[str, int] = {}
        self._asked_rosters: dict[str, float] = {}

    async def start(self) -> None:
        """Queues what the last process left unfinished, ahead of anything new."""
        self.desk.shop.replay = from_a_thread(self.writer, self.ask) if self.ask else None
        await self._collect(resumed=True)
        self._polling = asyncio.create_task(self._poll())

    async def receive(self, request: Request) -> None:
        """Returns once the row is durable, which is when the platform may be acknowledged."""
        if stored := await self.writer.write(lambda tx: _store(tx, request)):
            request, org = stored
            self._queue(request, org, resumed=False)

    async def stop(self) -> None:
        """Whatever does not finish in time is taken up at the next start."""
        self._polling.cancel()
        await self._scouts.stop()
        await self.desk.tasks.drain(DRAIN_SECONDS)
        await self.desk.connections.close()
        self.desk.shop.close()

    async def edited(self, workspace: str, channel: str, message: str, text: str) -> None:
        """`text` is what the message now says, in the form that `receive` would have been given it."""
        edit = MessageEdited(channel=channel, message=message, text=text)
        await self.desk.run(edit, Caller(via="system", workspace=workspace))

    def readers_changed(self, channel: str) -> None:
        for path in self._paths.values():
            if path.request.channel == channel:
                self.desk.tasks.start(path.recheck(readers=True))

    def _queue(self, request: Request, org: Org | None, resumed: bool) -> None:
        if request.id in self._active or not self.chats.serves(request.channel):
            return
        self._active.add(request.id)
        place = request.channel, request.thread
        if place in self._threads:
            org = None  # it will be stale by the time this request's turn comes
        else:
            self._threads[place] = deque()
            self.desk.tasks.start(self._work_through(place))
        self._threads[place].append(
            _Job(request, Progress(self.chats[request.channel], request), org, resumed)
        )

    async def _work_through(self, place: tuple[str, str]) -> None:
        queue = self._threads[place]
        while queue:
            job = queue[0]
            try:
                await self._persist(job)
            finally:
                job.progress.stop()
                self._paths.pop(job.request.id, None)
                self._active.discard(queue.popleft().request.id)
        del self._threads[place]

    async def _persist(self, job: _Job) -> None:
        request, progress, org, resumed = job
        for tries in range(MAX_TRIES):
            try:
                self._paths[request.id] = Path(self.desk, self.ask, request, progress)
                await self._paths[request.id].run(org, resumed)
                return
            except ChatError as error:
                log.warning("Could not deliver %s: %s", request.id, error)
                if not error.passing:
                    break
            except Exception:
                log.exception("Could not finish %s", request.id)
            org, resumed = None, True
            await asyncio.sleep(backoff(tries))
        with suppress(Unavailable):
            await self.writer.write(lambda tx: _give_up(tx, request))

    async def _poll(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._wake.wait()
            self._wake.clear()
            try:
                await self._collect(resumed=False)
            except Exception:
                log.exception("Could not look for work")

    async def _check(self, org: str, id: str) -> None:
        try:
            await run_check(self.writer, self.ask, org, id, self.desk.model)
            self._wake.set()
        finally:
            self._checking.remove((org, id))

    async def _file(self, org: str, id: str) -> None:
        try:
            await self.desk.run(Refile(id=id), Caller(via="system", org=org))
        finally:
            self._filing.remove((org, id))

    async def _collect(self, resumed: bool) -> None:
        unfinished, due, checks, filings, known = await self.writer.write(_waiting_work)
        for request in unfinished:
            self._queue(request, None, resumed)
        self._courier.send(due, self._wake)
        for check in set(checks) - self._checking:
            self._checking.add(check)
            self.desk.tasks.start(self._check(*check))
        for filing in set(filings) - self._filing:
            self._filing.add(filing)
            self.desk.tasks.start(self._file(*filing))
        if upkeep := time.monotonic() >= self._last_upkeep + UPKEEP_SECONDS:
            self._last_upkeep = time.monotonic()
        for org in known:
            if upkeep:
                self.desk.tasks.start(self.desk.run(Upkeep(), Caller(via="system", org=org.key)))
            if self._revisions.get(org.key) != org.revision:
                self._changed(org)
            self._learn_rosters(org)

    def _changed(self, org: Org) -> None:
        self._revisions[org.key] = org.revision
        self.on_change()
        self._scouts.follow(org)
        self.desk.tasks.start(self.desk.run(RulesMoved(), Caller(via="system", org=org.key)))
        for path in (path for path in self._paths.values() if path.request.org == org.key):
            self.desk.tasks.start(path.recheck(org))

    def _learn_rosters(self, org: Org) -> None:
        now = time.monotonic()
        missing = {
            p for p in rosters.crowds(org) if p not in org.rosters and self._asked_rosters.get(p, 0) <= now
        }
        if missing:
            self._asked_rosters |= dict.fromkeys(missing, now + ROSTER_RETRY_SECONDS)
            self.desk.tasks.start(rosters.refresh_all(self.desk, org, missing))


def _store(tx: Transaction, request: Request) -> tuple[Request, Org] | None:
    org = orgs.for_workspace(tx, request.workspace)
    request = request._replace(org=org.key, text=gate.without_secret(request.text))
    return (request, org) if requests.add(tx, request) else None


def _waiting_work(
    tx: Transaction,
) -> tuple[list[Request], list[Notice], list[tuple[str, str]], list[tuple[str, str]], list[Org]]:
    now, known = time.time(), [orgs.load(tx, key) for key in orgs.keys(tx)]
    return (
        requests.unfinished(tx),
        notices.due(tx, now),
        proposals.due_checks(tx, now),
        deliverables.due(tx, now),
        known,
    )


def _give_up(tx: Transaction, request: Request) -> None:
    requests.change(tx, request, state="withheld")
    text = "I could not post in the channel where you asked me. Check that I am still in it, and ask again."
    notices.add(tx, request.org, Message(text=text).stored(), time.time(), reader=request.asker)
