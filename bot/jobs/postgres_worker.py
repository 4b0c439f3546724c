"""Keeps a Procrastinate worker running, and stops a job from writing once another replica has its work."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import procrastinate
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.worker import Worker
from psycopg import AsyncConnection

from bot.chat.platform import ChatError
from storage import jobs, postgres
from storage.database import Superseded, Transaction, Unavailable
from storage.writer import AsyncDatabase, guard

HEARTBEAT_SECONDS = 1.5
SILENT_SECONDS = 8.0
RESTART_SECONDS = 1.0
JOBS_AT_ONCE = 1_000
MAX_BACKLOG = 16

Handler = Callable[..., Awaitable[None]]

log = logging.getLogger(__name__)


class Fence:
    """Refuses the writes of a job that another replica has taken. Jobs change hands under the write lock."""

    def __init__(self, job: int) -> None:
        self.job, self.finished = job, False

    def __call__(self, tx: Transaction) -> None:
        if not self.finished and not jobs.is_held(tx, self.job):
            raise Superseded(f"Job {self.job} has gone to another replica.")


class _Jobs(JobManager):
    def __init__(self, connector: procrastinate.PsycopgConnector, db: AsyncDatabase) -> None:
        super().__init__(connector)
        self.db = db

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        """Takes a job, unless this replica is behind with its writes: the others then do it sooner."""
        return None if self.db.backlog > MAX_BACKLOG else await super().fetch_job(queues, worker_id)

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        """Marks a job finished, if it is still ours. `QueueWorker.overdue` makes up for an outage."""
        with suppress(procrastinate.exceptions.ConnectorException):
            await super().finish_job(job, status, delete_job)


class QueueWorker:
    def __init__(self, db: AsyncDatabase, handlers: Mapping[str, Handler]) -> None:
        connector = procrastinate.PsycopgConnector(
            kwargs=postgres.connection_arguments(db.database.engine),
            configure=_autocommit,
            min_size=2,
            max_size=4,
            timeout=5,
        )
        self._app = procrastinate.App(connector=connector)
        self._app.job_manager = _Jobs(connector, db)
        self._ended: dict[int, float] = {}
        for name, handler in handlers.items():
            self._app.task(name=name, queue=jobs.QUEUE, pass_context=True)(self._fenced(handler))
        # They report each lost connection with a traceback. `_keep_running` says it in a line.
        for name in ("procrastinate", "psycopg"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    async def start(self) -> None:
        await self._app.open_async()
        self._worker = self._new_worker()
        self._running = asyncio.create_task(self._keep_running())

    async def stop(self, seconds: float) -> None:
        """Takes no more jobs. Those that do not finish in time go to another replica."""
        self._worker.shutdown_graceful_timeout = seconds
        self._running.cancel()
        while not (await asyncio.wait([self._running], timeout=HEARTBEAT_SECONDS))[0]:
            if id := self._worker.worker_id:  # a worker that is stopping sends no heartbeat of its own
                with suppress(procrastinate.exceptions.ConnectorException):
                    await self._app.job_manager.update_heartbeat(id)
        await self._app.close_async()

    def overdue(self) -> list[int]:
        """Ids of jobs that ended here a while ago. One that is still queued could not be marked finished."""
        return [id for id, at in self._ended.items() if at < time.monotonic() - SILENT_SECONDS]

    def forget(self, ids: list[int]) -> None:
        for id in ids:
            self._ended.pop(id, None)

    def _new_worker(self) -> Worker:
        return Worker(
            self._app,
            queues=[jobs.QUEUE],
            concurrency=JOBS_AT_ONCE,
            fetch_job_polling_interval=0.25,  # a thread's next job is not announced when its turn comes
            update_heartbeat_interval=HEARTBEAT_SECONDS,
            shutdown_graceful_timeout=0,
            delete_jobs="successful",
            install_signal_handlers=False,
        )

    async def _keep_running(self) -> None:
        """Starts a new worker whenever one stops, which it does for good when it loses the database."""
        while True:
            with suppress(procrastinate.exceptions.ConnectorException):
                await self._worker.run()  # type: ignore[no-untyped-call]
            if self._running.cancelling():
                return
            log.warning("Lost the job queue, and will connect again")
            await asyncio.sleep(RESTART_SECONDS)
            self._worker = self._new_worker()

    def _fenced(self, handler: Handler) -> Handler:
        async def run(context: procrastinate.JobContext, **args: Any) -> None:
            assert context.job.id
            fence = Fence(context.job.id)
            guard.set(fence)
            try:
                await handler(**args)
            except (Unavailable, ChatError) as error:
                log.warning("Left the job %s: %s", context.job.task_name, error)
                raise
            except Exception:
                log.exception("Could not finish the job %s", context.job.task_name)
                await asyncio.sleep(SILENT_SECONDS)  # it will be run again, and should not be at once
                raise
            finally:
                self._ended[fence.job] = time.monotonic()
            fence.finished = True  # what it started in the background may go on

        return run


async def _autocommit(connection: AsyncConnection[Any]) -> None:
    """Commits each statement, since a replica that froze before a commit would keep its jobs locked."""
    await connection.set_autocommit(True)
