"""Runs requests and jobs as tasks of this process, which has the database to itself."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

from bot.jobs.base import Occasion, PeriodicJob, StoredJob
from bot.jobs.crash_loops import Crashes
from bot.jobs.request_runner import QueuedRequest, RequestRunner, store
from bot.runtime.progress import Progress
from bot.runtime.runtime import Runtime
from storage import orgs, requests
from storage.database import Transaction
from storage.requests import Request
from tree.org import Org

BURST_SIZE, BURST_SECONDS = 20, 0.5

Piece = tuple[StoredJob, str, str]  # a job, and the org and id of its work


class LocalQueue:
    """The `Queue` for SQLite. It needs no storage of its own, since the rows say what is left to do."""

    def __init__(
        self, runtime: Runtime, runner: RequestRunner, crashes: Crashes, stored: Sequence[StoredJob]
    ) -> None:
        self.runtime, self.db, self.chats = runtime, runtime.db, runtime.chats
        self._runner, self._crashes, self._stored = runner, crashes, stored
        self._threads: dict[tuple[str, str], deque[QueuedRequest]] = {}
        self._active: set[str] = set()
        self._left_over: set[str] = set()  # requests of a platform that is not connected yet
        self._running: set[Piece] = set()
        self._arriving = 0

    async def start(self) -> None:
        """Has nothing to start: work runs as it is handed out."""

    async def stop(self, seconds: float) -> None:
        """Has nothing to stop: the runtime drains its tasks."""

    async def spread(self, subject: str) -> None:
        """Has nobody to tell."""

    async def receive(self, request: Request) -> None:
        self._arriving += 1
        try:
            stored = await self.db.write(lambda tx: store(tx, request))
        finally:
            self._arriving -= 1
        if stored:
            request, org = stored
            self._queue(request, org, resumed=False)

    async def hand_out(self, resumed: bool) -> list[Org]:
        def look(tx: Transaction) -> tuple[list[Request], list[Piece], list[Org]]:
            now = time.time()
            due = [(job, org, id) for job in self._stored for org, id in job.due(tx, now)]
            return requests.unfinished(tx), due, [orgs.load(tx, key) for key in orgs.keys(tx)]

        unfinished, due, known = await self.db.write(look)
        for request in unfinished:
            self._queue(request, None, resumed)
        for piece in due:
            if piece not in self._running:
                self._running.add(piece)
                self.runtime.tasks.start(self._run_stored(piece))
        return known

    async def run_periodic(self, job: PeriodicJob, occasion: Occasion, org: str, id: str) -> None:
        await job.run_on(occasion, org, id)

    async def _run_stored(self, piece: Piece) -> None:
        try:
            await self._crashes.run(*piece)
        finally:
            self._running.discard(piece)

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
                await self._runner.run(queue[0])
            finally:
                self._active.discard(queue.popleft().request.id)
        del self._threads[place]
