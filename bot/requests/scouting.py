"""Scans each line's job folders when they change, and now and then, since a network share sends no events."""

import asyncio
import logging
from contextlib import aclosing

from bot.commands.context import Caller
from bot.commands.folders import Scan
from bot.requests.desk import Desk
from storage.folders.opening import scannable
from storage.folders.watching import watch
from tree.org import Org

SCAN_SECONDS = 300

log = logging.getLogger(__name__)


class Scouts:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self._out: dict[tuple[str, ...], asyncio.Task[None]] = {}

    def follow(self, org: Org) -> None:
        """One scout for each line that has folders, replaced when its root or its pattern changes."""
        wanted = {(org.key, line.key, line.storage_root, line.key_pattern) for line in scannable(org)}
        for place in [place for place in self._out if place[0] == org.key and place not in wanted]:
            self._out.pop(place).cancel()
        for new in wanted - self._out.keys():
            self._out[new] = asyncio.create_task(self._scout(*new))

    async def stop(self) -> None:
        for scout in self._out.values():
            scout.cancel()
        await asyncio.gather(*self._out.values(), return_exceptions=True)

    async def _scout(self, org: str, line: str, root: str, pattern: str) -> None:
        changed = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            group.create_task(_signal(root, pattern, changed))
            while True:
                changed.clear()
                try:
                    await self.desk.run(Scan(node=line), Caller(via="system", org=org))
                except Exception:
                    log.exception("Could not scan %s", line)
                timer = asyncio.get_running_loop().call_later(SCAN_SECONDS, changed.set)
                try:
                    await changed.wait()
                finally:
                    timer.cancel()


async def _signal(root: str, pattern: str, changed: asyncio.Event) -> None:
    try:
        async with aclosing(watch({root: pattern})) as changes:
            async for _ in changes:
                changed.set()
    except Exception:
        log.exception("The watcher stopped, so new folders are found by the periodic scan alone")
