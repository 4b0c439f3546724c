"""The dispatcher of one replica among several: every piece of work is a job that any of them may take."""

import asyncio
import time
from contextlib import suppress
from hashlib import sha256
from typing import Protocol, runtime_checkable

from bot.chat.platform import ChatError
from bot.jobs import dispatcher
from bot.jobs.dispatcher import Dispatcher, QueuedRequest, Waiting, store, waiting_work
from bot.jobs.folder_scan import Chore
from bot.jobs.outbox import destination
from bot.jobs.postgres_worker import SILENT_SECONDS, Handler, QueueWorker
from bot.runtime.progress import Progress
from bot.runtime.runtime import Runtime
from storage import answers, invalidations, jobs, outbox, requests
from storage.database import Transaction
from storage.jobs import Job
from storage.records import erasure_on_disk
from storage.requests import Request

CHORE_WAIT_SECONDS = 10


@runtime_checkable
class Remembering(Protocol):
    """A chat platform that keeps what it has looked up."""

    async def outdated(self, subject: str) -> None: ...


class Replica(Dispatcher):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        handlers: dict[str, Handler] = {
            "request": self._request,
            "tidy": self._tidy,
            "notices": self._notices,
            "check": self._check,
            "file": self._file,
            "chore": self._chore,
        }
        self._working = QueueWorker(runtime.db, handlers)
        self._chores: dict[str, Chore] = {}
        self._untidy: list[Job] = []
        self._news_seen, self._hearing = 0, asyncio.Lock()
        self._erasure_seen = ""

    async def start(self) -> None:
        await super().start()
        await self._working.start()

    async def receive(self, request: Request) -> None:
        def work(tx: Transaction) -> None:
            if store(tx, request):
                jobs.defer(tx, _on("request", request, resumed=False))

        await self.db.write(work)

    async def stop(self) -> None:
        await self._working.stop(dispatcher.DRAIN_SECONDS)
        with suppress(Exception):
            await self._hand_out(resumed=True)
        await super().stop()

    async def once(self, name: str, seconds: float, chore: Chore) -> None:
        id = sha256(name.encode()).hexdigest()
        # The first call always counts: every replica may have been down since the last.
        periodic, self._chores[id] = seconds and id in self._chores, chore
        job = Job("chore", id, {"id": id})
        if periodic:
            await self.db.write(lambda tx: jobs.defer_for_turn(tx, job, int(time.time() // seconds)))
        else:
            await self.db.write(lambda tx: jobs.defer_unless_waiting(tx, job))

    async def spread(self, subject: str) -> None:
        await self.db.write(lambda tx: invalidations.add(tx, subject, time.time()))

    async def _hand_out(self, resumed: bool) -> Waiting:
        """Gives a job to whatever has none: notices, a Retry, the command line's work, a dead replica's."""
        overdue, untidy = self._working.overdue(), list(self._untidy)

        def work(tx: Transaction) -> tuple[Waiting, list[tuple[int, str]], str]:
            for job in jobs.take_abandoned(tx, SILENT_SECONDS, overdue):
                again = {"resumed": True} if job.task == "request" else {}
                jobs.defer(tx, job._replace(args=job.args | again), first=True)
            waiting, live = waiting_work(tx, jobs.jobless_requests), jobs.live(tx)
            for job in self._jobs_for(waiting):
                if (job.task, job.args["id"]) not in live:
                    jobs.defer(tx, job)
            for job in untidy:
                jobs.defer(tx, job)
            return waiting, invalidations.after(tx, self._news_seen), erasure_on_disk.last_erasure(tx)

        waiting, heard, erasure = await self.db.write(work)
        self._working.forget(overdue)
        del self._untidy[: len(untidy)]
        await self._hear(heard)
        if erasure != self._erasure_seen:
            await asyncio.to_thread(erasure_on_disk.catch_up, self.db.database.home, erasure)
            self._erasure_seen = erasure
        return waiting

    def _jobs_for(self, waiting: Waiting) -> list[Job]:
        served = [request for request in waiting.requests if self.chats.serves(request.channel)]
        return [
            *(_on("request", request, resumed=True) for request in served),
            *(Job("notices", f"notices {to}", {"id": to}) for to in set(map(destination, waiting.notices))),
            *(Job("check", f"check {org} {id}", {"org": org, "id": id}) for org, id in waiting.checks),
            *(Job("file", f"file {id}", {"org": org, "id": id}) for org, id in waiting.filings),
        ]

    async def _hear(self, heard: list[tuple[int, str]]) -> None:
        async with self._hearing:
            for id, subject in heard:
                if id > self._news_seen and self.chats.serves(subject):
                    if isinstance(chat := self.chats[subject], Remembering):
                        await chat.outdated(subject)
                    self.readers_changed(subject)
                self._news_seen = max(id, self._news_seen)

    async def _request(self, id: str, resumed: bool) -> None:
        request, heard = await self.db.read(
            lambda tx: (requests.get(tx, id), invalidations.after(tx, self._news_seen))
        )
        await self._hear(heard)
        if not request or request.state not in ("pending", "ready") or not self.chats.serves(request.channel):
            return
        progress = Progress(self.runtime.exit, request)
        try:
            await self._run(QueuedRequest(request, progress, None, resumed))
        except BaseException:
            # It lost the job, or the database, perhaps after posting. Only the thread's holder may clear up.
            self._untidy.append(_on("tidy", request, stream=progress.shown))
            self._wake.set()
            raise

    async def _tidy(self, id: str, stream: str) -> None:
        """Deletes what a late replica posted. Then it delivers again, since that one may have deleted too."""
        await self._request(id, resumed=True)
        request, posted = await self.db.read(lambda tx: _delivery(tx, id))
        if not request.thread or request.state == "paused":
            return
        for known in dict.fromkeys((posted, stream or posted)):
            draft = self.runtime.exit.draft(request._replace(draft=known), _forgotten)
            try:
                await draft.recover(keep=f"{id}:failure" if request.failure else id)
            except ChatError as error:
                if error.retryable:
                    raise
        if posted and request.state == "done":
            await self.db.write(lambda tx: requests.change(tx, request, state="ready"))
            await self._request(id, resumed=True)

    async def _notices(self, id: str) -> None:
        def due(tx: Transaction) -> list[outbox.Notice]:
            return [notice for notice in outbox.due(tx, time.time()) if destination(notice) == id]

        while batch := await self.db.write(due):
            await self._hear(await self.db.read(lambda tx: invalidations.after(tx, self._news_seen)))
            for notice in batch:
                await self._outbox_sender.deliver(notice)

    async def _chore(self, id: str) -> None:
        """A replica that has only just started may take a chore before it has come to know of it."""
        deadline = time.monotonic() + CHORE_WAIT_SECONDS
        while id not in self._chores and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        if chore := self._chores.get(id):
            await chore()


def _on(task: str, request: Request, **args: object) -> Job:
    return Job(task, f"{request.channel} {request.thread or request.id}", {"id": request.id, **args})


def _delivery(tx: Transaction, id: str) -> tuple[Request, str]:
    request = requests.get(tx, id)
    assert request  # rows are never deleted
    answer = answers.get(tx, request.org, id)
    return request, answer.posted if answer else ""


async def _forgotten(_: str) -> None:
    pass
