"""Runs database work on one thread, off the event loop. Jobs that wait together share one commit."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from storage.database import Database, Disconnected, Transaction

T = TypeVar("T")
MAX_GROUP = 64
MAX_DELAY_SECONDS = 0.05
# How long a frozen replica can keep the others from writing.
IDLE_SECONDS = 6

# Runs ahead of every write of the task that set it, and of that task's children. It raises to forbid the write.
guard: ContextVar[Callable[[Transaction], None] | None] = ContextVar("guard", default=None)


class _Job(NamedTuple):
    work: Callable[[Transaction], Any]
    done: asyncio.Future[Any]
    guard: Callable[[Transaction], None] | None

    def run(self, tx: Transaction) -> Any:
        if self.guard:
            self.guard(tx)
        return self.work(tx)


class AsyncDatabase:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="writer")
        self._waiting: list[_Job] = []
        self._busy = False

    def write(self, work: Callable[[Transaction], T], may_delay: bool = False) -> asyncio.Future[T]:
        """Queues work, and resolves once it is committed. It may run twice, so it must touch only the database.

        Work that nobody is waiting for is `may_delay`: it gives another write a moment to share a commit
        with.
        """
        loop = asyncio.get_running_loop()
        done: asyncio.Future[T] = loop.create_future()
        self._waiting.append(_Job(work, done, guard.get()))
        if may_delay:
            loop.call_later(MAX_DELAY_SECONDS, self._start_if_idle)
        else:
            self._start_if_idle()
        return done

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Runs work on a snapshot in another thread, without waiting for writes."""

        def run() -> T:
            with self.database.transaction(writes=False) as tx:
                return work(tx)

        return await asyncio.to_thread(run)

    async def check_guard(self) -> None:
        """Raises what a write would raise now. For a step that cannot be rolled back, such as a post."""
        if check := guard.get():
            await self.read(check)

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def close(self) -> None:
        self._waiting.clear()
        self._thread.shutdown()

    def _start_if_idle(self) -> None:
        if not self._busy:
            self._start_group()

    def _start_group(self) -> None:
        group, self._waiting = self._waiting[:MAX_GROUP], self._waiting[MAX_GROUP:]
        self._busy = bool(group)
        if group:
            self._thread.submit(self._run, group, asyncio.get_running_loop())

    def _run(self, group: list[_Job], loop: asyncio.AbstractEventLoop) -> None:
        loop.call_soon_threadsafe(self._finish, group, self._commit(group))

    def _commit(self, group: list[_Job]) -> list[Any]:
        try:
            with self.database.transaction(idle_seconds=IDLE_SECONDS) as tx:
                return [job.run(tx) for job in group]
        except Disconnected as error:
            return [error] * len(group)  # it may have been committed, so it must not be run again
        except Exception as error:
            # One job's failure must not be the others', so each gets a transaction of its own.
            return [error] if len(group) == 1 else [self._commit([job])[0] for job in group]

    def _finish(self, group: list[_Job], results: list[Any]) -> None:
        for job, result in zip(group, results, strict=True):
            if job.done.cancelled():
                continue
            if isinstance(result, Exception):
                job.done.set_exception(result)
            else:
                job.done.set_result(result)
        self._start_group()
