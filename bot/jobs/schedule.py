"""Decides when each periodic job runs. The dispatcher's poll drives it, so no job has a loop of its own."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bot.chat.platform import ChatError
from bot.jobs.base import Occasion, PeriodicJob, Subject
from bot.runtime.background import BackgroundTasks
from storage.database import Unavailable
from tree.org import Org

RunPeriodic = Callable[[PeriodicJob, Occasion, str, str], Awaitable[None]]

log = logging.getLogger(__name__)


@dataclass
class _Entry:
    job: PeriodicJob
    subject: Subject
    ran: float | None = None  # when its last run by the clock ended
    changed: bool = False
    busy: bool = False
    in_outage: bool = False
    watcher: asyncio.Task[None] | None = None

    def occasion(self, now: float) -> Occasion | None:
        if self.ran is None:
            return "start"
        if now >= self.ran + self.job.seconds:
            return "clock"
        return "change" if self.changed else None

    def stop_watching(self) -> None:
        if self.watcher:
            self.watcher.cancel()


class Schedule:
    """Runs each subject's job one at a time. Changes that come during a run are dealt with together, after it."""

    def __init__(self, jobs: Sequence[PeriodicJob], run: RunPeriodic, wake: Callable[[], None]) -> None:
        self._jobs, self._run_periodic, self._wake = jobs, run, wake
        self._entries: dict[tuple[str, str, str], _Entry] = {}
        self._tasks = BackgroundTasks()

    def plan(self, orgs: Sequence[Org]) -> None:
        """Asks each job for its subjects again, and notes which are new, changed or gone."""
        by_key = {org.key: org for org in orgs}
        wanted = {
            (job.name, subject.org, subject.id): (job, subject)
            for job in self._jobs
            for subject in job.subjects(orgs)
        }
        for key in self._entries.keys() - wanted.keys():
            self._entries.pop(key).stop_watching()
        for key, (job, subject) in wanted.items():
            if key not in self._entries:
                entry = self._entries[key] = _Entry(job, subject)
            elif (entry := self._entries[key]).subject != subject:
                entry.stop_watching()
                entry.subject, entry.changed = subject, True
            else:
                continue
            if org := by_key.get(subject.org):
                entry.watcher = self._tasks.start(job.watch(org, subject.id, partial(self._hurry, entry)))

    def tick(self) -> None:
        """Starts whatever is due."""
        now = time.monotonic()
        for entry in self._entries.values():
            if not entry.busy and (occasion := entry.occasion(now)):
                entry.busy = True
                self._tasks.start(self._run(entry, occasion))

    async def stop(self) -> None:
        """Cancels all runs and watchers. Every job runs again at the next start."""
        await self._tasks.drain(0)

    def _hurry(self, entry: _Entry) -> None:
        entry.changed = True
        self._wake()

    async def _run(self, entry: _Entry, occasion: Occasion) -> None:
        if occasion != "clock":  # another replica may have had this turn, before the change
            entry.changed = False
        try:
            await self._run_periodic(entry.job, occasion, entry.subject.org, entry.subject.id)
        except Unavailable as error:
            if not entry.in_outage:
                log.warning("Could not run the job %s, and will keep trying: %s", entry.job.name, error)
            entry.in_outage = True
            entry.changed |= occasion == "change"
            return
        except ChatError as error:
            log.warning("Could not finish the job %s: %s", entry.job.name, error)
        except Exception:
            log.exception("Could not finish the job %s", entry.job.name)
        finally:
            entry.busy = False
        entry.in_outage = False
        if occasion != "change":
            entry.ran = time.monotonic()
        if entry.changed:
            self._wake()
