"""Shares requests and jobs among replicas: each becomes a row in PostgreSQL's queue, which any of them may take."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Protocol, runtime_checkable

from bot.chat.platform import ChatError
from bot.jobs.base import Occasion, PeriodicJob, StoredJob
from bot.jobs.crash_loops import Crashes
from bot.jobs.postgres_worker import SILENT_SECONDS, Handler, QueueWorker
from bot.jobs.request_runner import QueuedRequest, RequestRunner, store
from bot.runtime.progress import Progress
from bot.runtime.runtime import Runtime
from storage import answers, invalidations, jobs, orgs, requests
from storage.database import Transaction
from storage.jobs import Job
from storage.records import erasure_on_disk
from storage.requests import Request
from tree.org import Org

TIDY_WAIT_SECONDS = 0.5


@runtime_checkable
class Remembering(Protocol):
    """A chat platform that keeps what it has looked up."""

    async def outdated(self, subject: str) -> None: ...


class Replica:
    """The `Queue` for PostgreSQL."""

    def __init__(
        self,
        runtime: Runtime,
        runner: RequestRunner,
        crashes: Crashes,
        stored: Sequence[StoredJob],
        periodic: Sequence[PeriodicJob],
    ) -> None:
        self.runtime, self.db, self.chats = runtime, runtime.db, runtime.chats
        self._runner, self._crashes, self._stored = runner, crashes, stored
        self._periodic = {job.name: job for job in periodic}
        handlers: dict[str, Handler] = {"request": self._request, "tidy": self._tidy, "chore": self._chore}
        handlers |= {job.name: partial(self._run_stored, job) for job in stored}
        self._worker = QueueWorker(runtime.db, handlers)
        self._untidy: list[Job] = []
        self._news_seen, self._hearing = 0, asyncio.Lock()
        self._erasure_seen = ""

    async def start(self) -> None:
        await self._worker.start()

    async def stop(self, seconds: float) -> None:
        await self._worker.stop(seconds)
        with suppress(Exception):
            await self.hand_out(resumed=True)

    async def receive(self, request: Request) -> None:
        def work(tx: Transaction) -> None:
            if store(tx, request):
                jobs.defer(tx, _on("request", request, resumed=False))

        await self.db.write(work)

    async def run_periodic(self, job: PeriodicJob, occasion: Occasion, org: str, id: str) -> None:
        """Queues it once for each period. A start always counts: all replicas may have been down."""
        lock = sha256(_joined(job.name, org, id).encode()).hexdigest()
        queued = Job("chore", lock, {"name": job.name, "occasion": occasion, "org": org, "id": id})
        if occasion == "clock":
            await self.db.write(lambda tx: jobs.defer_for_turn(tx, queued, int(time.time() // job.seconds)))
        else:
            await self.db.write(lambda tx: jobs.defer_unless_waiting(tx, queued))

    async def spread(self, subject: str) -> None:
        await self.db.write(lambda tx: invalidations.add(tx, subject, time.time()))

    async def hand_out(self, resumed: bool) -> list[Org]:
        """Gives a job to whatever has none: notices, a Retry, the command line's work, a dead replica's."""
        overdue, untidy = self._worker.overdue(), list(self._untidy)

        def work(tx: Transaction) -> tuple[list[Org], list[tuple[int, str]], str]:
            for job in jobs.take_abandoned(tx, SILENT_SECONDS, overdue):
                again = {"resumed": True} if job.task == "request" else {}
                jobs.defer(tx, job._replace(args=job.args | again), first=True)
            for job in (*self._not_queued(tx), *untidy):
                jobs.defer(tx, job)
            known = [orgs.load(tx, key) for key in orgs.keys(tx)]
            return known, invalidations.after(tx, self._news_seen), erasure_on_disk.last_erasure(tx)

        known, heard, erasure = await self.db.write(work)
        self._worker.forget(overdue)
        del self._untidy[: len(untidy)]
        await self._hear(heard)
        if erasure != self._erasure_seen:
            await asyncio.to_thread(erasure_on_disk.catch_up, self.db.database.home, erasure)
            self._erasure_seen = erasure
        return known

    def _not_queued(self, tx: Transaction) -> Iterator[Job]:
        for request in jobs.jobless_requests(tx):
            if self.chats.serves(request.channel):
                yield _on("request", request, resumed=True)
        locks, now = jobs.locks(tx), time.time()
        for job in self._stored:
            for org, id in job.due(tx, now):
                if (lock := _joined(job.name, org, id)) not in locks:
                    locks.add(lock)
                    yield Job(job.name, lock, {"org": org, "id": id})

    async def _hear(self, heard: list[tuple[int, str]]) -> None:
        """Drops what this replica remembers of the people and channels that another has seen change."""
        async with self._hearing:
            for id, subject in heard:
                if id > self._news_seen and self.chats.serves(subject):
                    if isinstance(chat := self.chats[subject], Remembering):
                        await chat.outdated(subject)
                    self._runner.readers_changed(subject)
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
            await self._runner.run(QueuedRequest(request, progress, None, resumed))
        except BaseException:
            # It lost the job, or the database, perhaps after posting. Only the thread's holder may clear up.
            self._untidy.append(_on("tidy", request, stream=progress.shown))
            self.runtime.wake()
            raise

    async def _tidy(self, id: str, stream: str) -> None:
        """Deletes what a late replica posted. Then it has the answer delivered again, in case that one deleted it.

        It delivers nothing itself. A request has one job at most, and only that one may post.
        """
        request, posted = await self.db.read(lambda tx: _delivery(tx, id))
        if request.state in ("pending", "ready"):
            await asyncio.sleep(TIDY_WAIT_SECONDS)
            await self.db.write(lambda tx: jobs.defer(tx, _on("tidy", request, stream=stream)))
            return
        if not request.thread or request.state == "paused":
            return
        draft = self.runtime.exit.draft(request, _forgotten)
        try:
            await draft.tidy(f"{id}:failure" if request.failure else id, posted, stream)
        except ChatError as error:
            if error.retryable:
                raise
        if posted and request.state == "done":
            await self.db.write(lambda tx: _deliver_again(tx, id))
            self.runtime.wake()

    async def _run_stored(self, job: StoredJob, id: str, org: str = "") -> None:
        await self._hear(await self.db.read(lambda tx: invalidations.after(tx, self._news_seen)))
        await self._crashes.run(job, org, id)

    async def _chore(self, id: str, name: str = "", occasion: Occasion = "start", org: str = "") -> None:
        """Runs a periodic job. One that another release left in the queue is dropped: each start runs them all."""
        if job := self._periodic.get(name):
            await job.run_on(occasion, org, id)


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _on(task: str, request: Request, **args: object) -> Job:
    return Job(task, f"{request.channel} {request.thread or request.id}", {"id": request.id, **args})


def _delivery(tx: Transaction, id: str) -> tuple[Request, str]:
    request = requests.get(tx, id)
    assert request  # rows are never deleted
    answer = answers.get(tx, request.org, id)
    return request, answer.posted if answer else ""


def _deliver_again(tx: Transaction, id: str) -> None:
    request = requests.get(tx, id)
    if request and request.state == "done":
        requests.change(tx, request, state="ready")


async def _forgotten(_: str) -> None:
    pass
