"""Takes requests and news from the front ends, and polls the database for work to hand to a queue."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from bot import command_text
from bot.chat import deletions, follow_ups
from bot.chat.platform import Sender
from bot.commands.answers.stop import Stop
from bot.commands.context import Caller
from bot.commands.outbox import retry_all
from bot.commands.review.queue import MessageEdited
from bot.jobs import kinds
from bot.jobs.base import Occasion, PeriodicJob, StoredJob
from bot.jobs.crash_loops import Crashes
from bot.jobs.request_runner import RequestRunner
from bot.jobs.schedule import Schedule
from bot.jobs.sqlite_queue import LocalQueue
from bot.messages import Message, Reply
from bot.runtime.runtime import Runtime
from storage import orgs
from storage.database import Transaction, Unavailable
from storage.requests import Attachment, Request
from tree.org import Org
from tree.readers import NOTHING

# Other processes, such as the command line, leave work in the database too.
POLL_SECONDS = 1.0
DRAIN_SECONDS = 20

log = logging.getLogger(__name__)


class Queue(Protocol):
    """Where work runs: in this process on SQLite, and on any replica on PostgreSQL."""

    async def start(self) -> None: ...

    async def stop(self, seconds: float) -> None: ...

    async def receive(self, request: Request) -> None:
        """Stores a request, and queues it behind the others of its thread."""

    async def hand_out(self, resumed: bool) -> list[Org]:
        """Queues each unfinished request and each stored job that is due. Returns the orgs as they now are."""

    async def run_periodic(self, job: PeriodicJob, occasion: Occasion, org: str, id: str) -> None:
        """Runs a periodic job, or has one replica run it."""

    async def spread(self, subject: str) -> None: ...


class Dispatcher:
    def __init__(self, runtime: Runtime, on_change: Callable[[], None] = lambda: None) -> None:
        """`on_change` is called when an org has a new revision."""
        self.runtime, self.db, self._on_change = runtime, runtime.db, on_change
        crashes = Crashes(runtime)
        self._runner = RequestRunner(runtime, crashes)
        stored, periodic = kinds.instances(StoredJob, runtime), kinds.instances(PeriodicJob, runtime)
        self._queue: Queue
        if runtime.db.database.shared:
            from bot.jobs.postgres_queue import Replica  # it needs the `postgres` extra

            self._queue = Replica(runtime, self._runner, crashes, stored, periodic)
        else:
            self._queue = LocalQueue(runtime, self._runner, crashes, stored)
        self._schedule = Schedule(periodic, self._queue.run_periodic, runtime.wake)
        self._revisions: dict[str, int] = {}
        self._planned = False

    async def start(self) -> None:
        """Queues what the last process left unfinished, ahead of anything new."""
        await self.db.write(_retry_everything)
        await self._look_for_work(resumed=True)
        self._polling = asyncio.create_task(self._poll())
        await self._queue.start()

    async def stop(self) -> None:
        """Gives running work a while to finish. The rest is taken up by another replica, or at the next start."""
        await self._queue.stop(DRAIN_SECONDS)
        self._polling.cancel()
        await self._schedule.stop()
        await self.runtime.close(DRAIN_SECONDS)

    async def connected(self, platform: str, chat: Sender) -> None:
        """Queues what has waited for the platform, ahead of anything new from it."""
        self.runtime.chats.by_platform[platform] = chat
        self._planned = False
        await self._queue.hand_out(resumed=False)
        self.runtime.wake()

    async def receive(self, request: Request) -> None:
        """Stores and queues a request. It returns once the row is durable, so the platform may be acknowledged.

        A bare thanks is dropped. "Stop" acts at once, since in the queue it would wait for what it is to stop.
        """
        if follow_ups.is_bare_thanks(request) and not await self.db.read(
            lambda tx: follow_ups.answers_a_question(tx, request)
        ):
            return
        stopped = follow_ups.says_stop(request) and await self._stop_for(request)
        if not stopped or follow_ups.asks_more(request):
            await self._queue.receive(request)

    async def _stop_for(self, word: Request) -> bool:
        """Returns whether the word is dealt with."""
        found = await self.db.read(lambda tx: follow_ups.to_stop(tx, word))
        caller = Caller(word.asker, workspace=word.workspace, channel=word.channel, thread=word.thread)
        if not found and await self.db.read(lambda tx: follow_ups.comes_too_late(tx, word)):
            late = Message(text="There is nothing to stop: Claude has already answered.")
            await self.runtime.commands.tell(caller, Reply(late, about=NOTHING))
            return True
        for request in found:
            reply = await self.runtime.commands.run(Stop(id=request.id), caller)
            if request.state == "paused":  # nothing in the thread will show it
                await self.runtime.commands.tell(caller, reply)
        return bool(found)

    async def edited(
        self,
        workspace: str,
        channel: str,
        message: str,
        text: str,
        files: tuple[Attachment, ...] = (),
        whole: bool = False,
    ) -> None:
        """Notes that a message now says `text`, given in the form that `receive` would have had it.

        `whole` says that its subject was seen, and that it has no other `files`.
        """
        text = command_text.without_secret(text)
        edit = MessageEdited(channel=channel, message=message, text=text, files=files, whole=whole)
        await self.runtime.commands.run(edit, Caller.system(workspace=workspace))

    async def deleted(self, workspace: str, channel: str, message: str) -> None:
        """Stops the work on a deleted question. The card of an answer that it already has says so."""
        await self.db.write(lambda tx: deletions.note(tx, channel, message))
        self._runner.question_deleted(channel, message)
        await self.edited(workspace, channel, message, deletions.NOW_READS)

    async def spread(self, subject: str) -> None:
        """Tells any other replica that what it remembers of this person or channel is out of date."""
        await self._queue.spread(subject)

    def readers_changed(self, channel: str) -> None:
        """Has each answer under way in the channel check its readers again."""
        self._runner.readers_changed(channel)

    async def _poll(self) -> None:
        """The one loop of all background work. It turns every second, and at once when it is woken."""
        failing = False
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self.runtime.work_waiting.wait()
            self.runtime.work_waiting.clear()
            try:
                await self._look_for_work(resumed=False)
                failing = False
            except Unavailable as error:
                if not failing:
                    log.warning("Could not look for work: %s", error)
                failing = True
            except Exception:
                log.exception("Could not look for work")

    async def _look_for_work(self, resumed: bool) -> None:
        known = await self._queue.hand_out(resumed)
        for org in known:
            if self._revisions.get(org.key) != org.revision:
                self._revisions[org.key], self._planned = org.revision, False
                self._on_change()
                self._runner.org_changed(org)
        await self._runner.look_for_stops()
        if not self._planned:
            self._planned = True
            self._schedule.plan(known)
        self._schedule.tick()


def _retry_everything(tx: Transaction) -> None:
    """Makes all that could not be delivered due now, since a restart is how a refused token is mended."""
    for org in orgs.keys(tx):
        retry_all(tx, org, time.time())
