"""Mounts the lines that opted in again after each change, and hourly, since rules also change by the clock."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

from bot.instruction_files.mount.write import remount_opted
from bot.runtime.runtime import Runtime
from tree.org import Org

FULL_SECONDS = 3_600

log = logging.getLogger(__name__)


class Remounter:
    """For one org. Changes that come while it is mounting are dealt with together, afterwards."""

    def __init__(self, runtime: Runtime, org: Org) -> None:
        self.runtime, self.latest, self._changed = runtime, org, asyncio.Event()
        self.task = asyncio.create_task(self._keep())

    def follow(self, org: Org) -> None:
        self.latest = org
        self._changed.set()

    async def _keep(self) -> None:
        mounted, next_full = None, 0.0
        while True:
            self._changed.clear()
            if time.monotonic() >= next_full:
                mounted, next_full = None, time.monotonic() + FULL_SECONDS
            org = self.latest
            try:
                if left := await self.runtime.threads.run(partial(remount_opted, mounted, org)):
                    log.warning("Mounting %s met %d problems; `drift` lists them", org.key, left)
                mounted = org
            except Exception:
                log.exception("Could not mount %s", org.key)
            with suppress(TimeoutError):
                async with asyncio.timeout(next_full - time.monotonic()):
                    await self._changed.wait()
