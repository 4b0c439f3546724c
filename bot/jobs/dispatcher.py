"""Stores incoming requests, and runs them as tasks: in order within a thread, and again after a restart."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from bot import command_text
from bot.chat import deletions
from bot.chat.platform import ChatError, Sender
from bot.commands.answers.show import ShowAnswer
from bot.commands.base import Command
from bot.commands.context import Caller
from bot.commands.deliverables.files import Refile
from bot.commands.outbox import retry_all
from bot.commands.review.queue import MessageEdited, RulesMoved
from bot.commands.upkeep import Upkeep
from bot.jobs.crash_loops import Crashes
from bot.jobs.folder_scan import Chore, FolderScanner
from bot.jobs.outbox import OutboxSender, backoff
from bot.jobs.prose_check import run_check
from bot.messages import Message
from bot.requests.pipeline import RequestPipeline
from bot.runtime import rosters
from bot.runtime.progress import Progress
from bot.runtime.runtime import Runtime
from storage import answers, deliverables, orgs, outbox, proposals, requests, stalled_requests
from storage.database import Superseded, Transaction, Unavailable
from storage.outbox import Notice
from storage.requests import Request
from tree.org import Org
from tree.readers import NOTHING

# Other processes, such as the command line, leave work in the database too.
POLL_SECONDS = 1.0
ROSTER_RETRY_SECONDS = 60
UPKEEP_SECONDS = 60
BURST_SIZE, BURST_SECONDS = 20, 0.5
OUTAGE_SECONDS = 2
DRAIN_SECONDS = 20
MAX_TRIES = 40
# A platform that fails this often in a row, over about a minute, is not tried again until the next upkeep.
TRIES_BEFORE_RESTING = 7

log = logging.getLogger(__name__)


class QueuedRequest(NamedTuple):
    request: Request
    progress: Progress
    org: Org | None
    resumed: bool


class Waiting(NamedTuple):
    requests: list[Request]
    notices: list[Notice]
    checks: list[tuple[str, str]]
    filings: list[tuple[str, str]]
    orgs: list[Org]


class Dispatcher:
    """For a process that has the database to itself. `Replica` is for one that shares it."""

    def __init__(self, runtime: Runtime, on_change: Callable[[], None] = lambda: None) -> None:
        self.runtime, self.db, self.chats = runtime, runtime.db, runtime.chats
        self._wake = runtime.work_waiting
        self._outbox_sender = OutboxSender(self.runtime.exit, self.runtime.tasks)
        self.on_change = on_change  # called when an org has a new revision
        self._folder_scanner = FolderScanner(self.runtime, self.once)
        self._crashes = Crashes(self.runtime)
        self._filing: set[tuple[str, str]] = set()
        self._threads: dict[tuple[str, str], deque[QueuedRequest]] = {}
        self._active: set[str] = set()
        self._left_over: set[str] = set()  # requests of a platform that is not connected yet
        self._paths: dict[Progress, RequestPipeline] = {}
        self._checking: set[tuple[str, str]] = set()
        self._last_upkeep = -math.inf
        self._failing = False
        self._arriving = 0
        self._revisions: dict[str, int] = {}
        self._asked_rosters: dict[str, float] = {}

    async def start(self) -> None:
        """Queues what the last process left unfinished, ahead of anything new."""
        await self.db.write(_retry_everything)
        await self._collect(resumed=True)
        self._polling = asyncio.create_task(self._poll())

    async def connected(self, platform: str, chat: Sender) -> None:
        """Queues what has waited for the platform, ahead of anything new from it."""
        self.chats.by_platform[platform] = chat
        self._asked_rosters.clear()
        await self._hand_out(resumed=False)
        self._wake.set()

    async def receive(self, request: Request) -> None:
        """Returns once the row is durable, which is when the platform may be acknowledged."""
        self._arriving += 1
        try:
            stored = await self.db.write(lambda tx: store(tx, request))
        finally:
            self._arriving -= 1
        if stored:
            request, org = stored
            self._queue(request, org, resumed=False)

    async def stop(self) -> None:
        """Whatever does not finish in time is taken up at the next start."""
        self._polling.cancel()
        await self._folder_scanner.stop()
        await self.runtime.close(DRAIN_SECONDS)

    async def edited(self, workspace: str, channel: str, message: str, text: str) -> None:
        """`text` is what the message now says, in the form that `receive` would have been given it."""
        edit = MessageEdited(channel=channel, message=message, text=command_text.without_secret(text))
        await self.runtime.commands.run(edit, Caller(via="system", workspace=workspace))

    async def deleted(self, workspace: str, channel: str, message: str) -> None:
        """Stops the work on a deleted question. The card of an answer that it already has says so."""
        await self.db.write(lambda tx: deletions.note(tx, channel, message))
        for path in self._paths.values():
            if (path.request.channel, path.request.message) == (channel, message):
                path.question_deleted()
        await self.edited(workspace, channel, message, deletions.NOW_READS)

    async def once(self, name: str, seconds: float, chore: Chore) -> None:
        """For a chore that every replica asks for every `seconds`, or with 0 on some event, and one must do."""
        await chore()

    async def spread(self, subject: str) -> None:
        """Tells any other replica that what it remembers of this person or channel is out of date."""

    def readers_changed(self, channel: str) -> None:
        self.runtime.exit.readers_changed(channel)
        for path in self._paths.values():
            if path.request.channel == channel:
                self.runtime.tasks.start(path.recheck(readers=True))

    def _queue(self, request: Request, org: Org | None, resumed: bool) -> None:
        if request.id in self._active:
            return
        if not self.chats.serves(request.channel):
            self._left_over.add(request.id)
            return
        resumed = resumed or request.id in self._left_over
        self._left_over.discard(request.id)
        self._active.add(request.id)
        place = request.channel, request.thread
        if place in self._threads:
            org = None  # it will be stale by the time this request's turn comes
        else:
            self._threads[place] = deque()
            self.runtime.tasks.start(self._work_through(place))
        self._threads[place].append(
            QueuedRequest(request, Progress(self.runtime.exit, request), org, resumed)
        )

    async def _work_through(self, place: tuple[str, str]) -> None:
        queue, deadline = self._threads[place], time.monotonic() + BURST_SECONDS
        while self._arriving > BURST_SIZE and time.monotonic() < deadline:
            await asyncio.sleep(0.02)  # in a burst, acknowledgements come first
        while queue:
            try:
                await self._run(queue[0])
            finally:
                self._active.discard(queue.popleft().request.id)
        del self._threads[place]

    async def _run(self, turn: QueuedRequest) -> None:
        try:
            await self._persist(turn)
        finally:
            turn.progress.stop()
            self._paths.pop(turn.progress, None)

    async def _persist(self, turn: QueuedRequest) -> None:
        request, progress, org, resumed = turn
        tries = 0
        while tries < MAX_TRIES:
            try:
                self._paths[progress] = RequestPipeline(self.runtime, request, progress)
                run = partial(self._paths[progress].run, org, resumed)
                await (self._crashes.resume(request, run) if resumed else run())
                return
            except ChatError as error:
                log.warning("Could not deliver %s: %s", request.id, error)
                if error.gone:
                    break
                if not error.retryable or tries >= TRIES_BEFORE_RESTING:
                    await self.db.write(partial(_set_aside, id=request.id, error=error))
                    self._wake.set()
                    return
                await self._wait_to_retry(request, error, backoff(tries))
                org, resumed, tries = None, True, tries + 1
                continue
            except Superseded:
                raise
            except Unavailable as error:
                log.warning("Could not finish %s: %s", request.id, error)
                org, resumed = None, True
                await asyncio.sleep(OUTAGE_SECONDS)  # no fault of the request's, so it costs no try
                continue
            except Exception:
                log.exception("Could not finish %s", request.id)
            org, resumed = None, True
            await asyncio.sleep(backoff(tries))
            tries += 1
        with suppress(Unavailable):
            await self.db.write(lambda tx: _give_up(tx, request))

    async def _wait_to_retry(self, request: Request, error: ChatError, seconds: float) -> None:
        """Meanwhile `outbox` lists the request, and `outbox retry`, from any process, ends the wait."""
        now = time.time()
        due = now + seconds
        with suppress(Unavailable):
            if request.org:
                await self.db.write(
                    lambda tx: stalled_requests.note_failure(tx, request, error.code, now, due)
                )
            while due - time.time() > POLL_SECONDS:
                await asyncio.sleep(POLL_SECONDS)
                if await self.db.read(lambda tx: stalled_requests.is_hurried(tx, request.id)):
                    return
        await asyncio.sleep(due - time.time())

    async def _poll(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._wake.wait()
            self._wake.clear()
            try:
                await self._collect(resumed=False)
                self._failing = False
            except Unavailable as error:
                if not self._failing:
                    log.warning("Could not look for work: %s", error)
                self._failing = True
            except Exception:
                log.exception("Could not look for work")

    async def _check(self, org: str, id: str) -> None:
        try:
            await self._crashes.check(
                org, id, partial(run_check, self.db, self.runtime.ask, org, id, self.runtime.model)
            )
            self._wake.set()
        finally:
            self._checking.discard((org, id))

    async def _file(self, org: str, id: str) -> None:
        try:
            await self._crashes.file(
                org, id, partial(self.runtime.commands.run, Refile(id=id), Caller(via="system", org=org))
            )
        finally:
            self._filing.discard((org, id))

    async def _hand_out(self, resumed: bool) -> Waiting:
        waiting = await self.db.write(waiting_work)
        for request in waiting.requests:
            self._queue(request, None, resumed)
        self._outbox_sender.send(waiting.notices, self._wake)
        for check in set(waiting.checks) - self._checking:
            self._checking.add(check)
            self.runtime.tasks.start(self._check(*check))
        for filing in set(waiting.filings) - self._filing:
            self._filing.add(filing)
            self.runtime.tasks.start(self._file(*filing))
        return waiting

    async def _collect(self, resumed: bool) -> None:
        waiting = await self._hand_out(resumed)
        if upkeep := time.monotonic() >= self._last_upkeep + UPKEEP_SECONDS:
            self._last_upkeep = time.monotonic()
        for org in waiting.orgs:
            if upkeep:
                self._report(Upkeep(), org, UPKEEP_SECONDS)
                self._report(RulesMoved(), org, UPKEEP_SECONDS)  # a rule may have started or ended
            if self._revisions.get(org.key) != org.revision:
                self._changed(org)
            self._learn_rosters(org)

    def _report(self, command: Command, org: Org, seconds: float) -> None:
        chore = partial(self.runtime.commands.run, command, Caller(via="system", org=org.key))
        self.runtime.tasks.start(self.once(f"{command.words} {org.key}", seconds, chore))

    def _changed(self, org: Org) -> None:
        self._revisions[org.key] = org.revision
        self.on_change()
        self._folder_scanner.follow(org)
        self._report(RulesMoved(), org, 0)
        for path in (path for path in self._paths.values() if path.request.org == org.key):
            self.runtime.tasks.start(path.recheck(org))

    def _learn_rosters(self, org: Org) -> None:
        now = time.monotonic()
        missing = {
            p for p in rosters.groups(org) if p not in org.rosters and self._asked_rosters.get(p, 0) <= now
        }
        if missing:
            self._asked_rosters |= dict.fromkeys(missing, now + ROSTER_RETRY_SECONDS)
            self.runtime.tasks.start(rosters.refresh_all(self.runtime, org, missing))


def store(tx: Transaction, request: Request) -> tuple[Request, Org] | None:
    org = orgs.for_workspace(tx, request.workspace)
    request = request._replace(org=org.key, text=command_text.without_secret(request.text))
    return (request, org) if requests.add(tx, request) else None


def waiting_work(
    tx: Transaction, unfinished: Callable[[Transaction], list[Request]] = requests.unfinished
) -> Waiting:
    now, known = time.time(), [orgs.load(tx, key) for key in orgs.keys(tx)]
    return Waiting(
        unfinished(tx),
        outbox.due(tx, now),
        proposals.due_checks(tx, now),
        deliverables.due(tx, now),
        known,
    )


def _retry_everything(tx: Transaction) -> None:
    """A restart is how a refused token is mended."""
    for org in orgs.keys(tx):
        retry_all(tx, org, time.time())


def _set_aside(tx: Transaction, id: str, error: ChatError) -> None:
    """The upkeep takes the request up again. Its asker is told once, unless nothing can be posted anywhere."""
    request = requests.get(tx, id)
    if request is None or request.state not in ("pending", "ready"):
        return
    if not request.org:
        _give_up(tx, request)
    elif stalled_requests.set_aside(tx, request, error.code, time.time()) and not error.retryable:
        text = (
            f"I could not post in the channel where you asked me ({error}). Check that I am still in it. "
            "Nothing is lost. I keep trying, and will tell you if I have to stop."
        )
        answered = answers.get(tx, request.org, id)
        buttons = (ShowAnswer.button("Show the answer here", id=id),) if answered else ()
        message = Message(text=text, buttons=buttons).stored()
        outbox.add(tx, request.org, message, time.time(), about=NOTHING, reader=request.asker)


def _give_up(tx: Transaction, request: Request) -> None:
    requests.change(tx, request, state="withheld")
    text = "I could not post in the thread where you asked me. It may have been deleted. Ask again."
    outbox.add(tx, request.org, Message(text=text).stored(), time.time(), about=NOTHING, reader=request.asker)
