"""Keeps the search index in step with the folders, the accepted answers and erasures."""

import logging
import math
import threading
import time
from collections.abc import Sequence

from bot.commands.slow import SlowContext
from bot.jobs.base import Occasion, PeriodicJob, Subject
from bot.runtime.runtime import Runtime
from storage import orgs
from storage.search import erasure
from storage.search.store import index_of
from tree.org import Org
from tree.times import DAY

REPORT_SECONDS = 60

log = logging.getLogger(__name__)


class FollowFolders(PeriodicJob):
    """Indexes the projects that are due, one file at a time, so that a parser is always free for answers."""

    name = "index"
    seconds = 60

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._tidied = self._reported = -math.inf

    async def run_on(self, occasion: Occasion, org: str, id: str) -> None:
        if occasion != "start":  # the requests that waited for the bot come first
            await self.run(org, id)

    async def run(self, org: str, id: str) -> None:
        threads, stopping = self.runtime.threads, threading.Event()
        loaded = await self.runtime.db.read(lambda tx: orgs.load(tx, org))
        try:
            await threads.run(lambda: self._follow(threads, loaded, stopping))
        finally:
            stopping.set()

    def _follow(self, slow_ctx: SlowContext, org: Org, stopping: threading.Event) -> None:
        from storage.search import schedule
        from storage.search.indexer import Indexer

        sources, self._reported = slow_ctx.sources(org), time.monotonic()
        keys = [node.key for node in org.nodes if node.kind == "project"]
        with index_of(sources.database) as index:
            with index.transaction() as tables:
                due = schedule.due(org, keys, tables.projects(org.key, keys), time.time())
            # All the text comes first, since OCR takes a hundred times as long.
            Indexer(index, sources, stopping.is_set, tables=True, progress=self._report).follow(due)
            with index.transaction() as tables:
                scanned = tables.awaiting_ocr(org.key)
            until = time.monotonic() + schedule.OPEN_SECONDS  # then new files get their turn again
            for key in scanned:
                if time.monotonic() < until:
                    Indexer(index, sources, stopping.is_set, ocr=True).follow([key])
            if time.monotonic() > self._tidied + DAY and not stopping.is_set():
                index.tidy(changed=False)
                self._tidied = time.monotonic()

    def _report(self, done: int, total: int) -> None:
        if time.monotonic() > self._reported + REPORT_SECONDS:
            self._reported = time.monotonic()
            log.info("The search index has got through %d of %d projects", done, total)


class UnindexErased(PeriodicJob):
    """Finishes what an erasure could not, because the bot stopped or the index was busy."""

    name = "unindex"
    seconds = 300

    def subjects(self, orgs: Sequence[Org]) -> list[Subject]:
        return [Subject()]

    async def run(self, org: str, id: str) -> None:
        await self.runtime.threads.run(lambda: erasure.catch_up(self.runtime.db.database))
