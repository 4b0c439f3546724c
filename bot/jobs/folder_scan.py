"""Scans each line's job folders when they change, and now and then, since a network share sends no events."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial

from bot.commands.context import Caller
from bot.commands.folders.scan_and_read import Scan
from bot.instruction_files.mount.write import remounts
from bot.jobs.remount import Remounter
from bot.runtime.runtime import Runtime
from storage.folders.backends.shares import is_local
from storage.folders.for_node import scannable
from storage.folders.restricted.marks import mark_restricted
from storage.folders.restricted.paths import reference, walls_of
from storage.folders.watch import keep_marked, watch
from tree.nodes import Node
from tree.org import Org

SCAN_SECONDS = 300

Chore = Callable[[], Awaitable[object]]
Once = Callable[[str, float, Chore], Awaitable[None]]

log = logging.getLogger(__name__)


class FolderScanner:
    def __init__(self, runtime: Runtime, once: Once) -> None:
        self.runtime, self.once = runtime, once
        self._out: dict[tuple[str, ...], asyncio.Task[None]] = {}
        self._remounters: dict[str, Remounter] = {}

    def follow(self, org: Org) -> None:
        """One scout for each line that has folders, replaced when its root or its pattern changes.

        It is also replaced when a project is restricted, its folder moves or a place comes under question,
        so that this is marked and watched.
        """
        walled = walls_of(org).projects.values()
        wanted = {
            (
                org.key,
                line.key,
                line.storage_root,
                line.key_pattern,
                " ".join(sorted(place for node in walled for place in _whereabouts(org, line, node))),
            )
            for line in scannable(org)
        }
        for place in [place for place in self._out if place[0] == org.key and place not in wanted]:
            self._out.pop(place).cancel()
        for new in wanted - self._out.keys():
            self._out[new] = asyncio.create_task(self._scout(org, *new[1:]))
        if org.key in self._remounters:
            self._remounters[org.key].follow(org)
        elif remounts(org):
            self._remounters[org.key] = Remounter(self.runtime, org)

    async def stop(self) -> None:
        tasks = [*self._out.values(), *(remounter.task for remounter in self._remounters.values())]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _scout(self, org: Org, line: str, root: str, pattern: str, walled: str) -> None:
        changed = asyncio.Event()
        scan = partial(self.runtime.commands.run, Scan(node=line), Caller(via="system", org=org.key))
        async with asyncio.TaskGroup() as group:
            group.create_task(_signal(root, pattern, changed))
            if walled and is_local(root):
                group.create_task(_mark_new_folders(org, org.nodes[line]))
            while True:
                seconds = 0 if changed.is_set() else SCAN_SECONDS
                changed.clear()
                try:
                    await self.once(f"scan {org.key} {line} {root} {pattern} {walled}", seconds, scan)
                except Exception:
                    log.exception("Could not scan %s", line)
                with suppress(TimeoutError):
                    async with asyncio.timeout(SCAN_SECONDS):
                        await changed.wait()


def _whereabouts(org: Org, line: Node, project: Node) -> list[str]:
    """Where in this line the project's files may be. A lost folder may be in any line."""
    places = [reference(place) for place in project.watch.asked if place.partition(":")[0] == line.key]
    if project.watch.lost or org.is_stored_in(project, line):
        places.append("" if project.watch.lost else project.folder)
    return [f"{project.key}:{place}" for place in places]


async def _mark_new_folders(org: Org, line: Node) -> None:
    def mark() -> list[str]:
        paths = (path for marked in mark_restricted(org, line).values() for path in marked.paths)
        return sorted(paths, key=lambda path: path.count("/"))

    while True:
        try:
            await keep_marked(line.storage_root, mark)
        except Exception:
            log.exception("Could not watch the restricted folders of %s", line.key)
        await asyncio.sleep(SCAN_SECONDS)  # nothing could be marked: the share is read-only or away


async def _signal(root: str, pattern: str, changed: asyncio.Event) -> None:
    try:
        async with aclosing(watch({root: pattern})) as changes:
            async for _ in changes:
                changed.set()
    except Exception:
        log.exception("The watcher stopped, so new folders are found by the periodic scan alone")
