"""Scans each line's job folders when they change, and now and then, since a network share sends no events."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing

from bot.commands.base import Command
from bot.commands.context import Caller
from bot.commands.folders.restricted import gaps_in, mark_now
from bot.commands.folders.scan_and_read import Scan
from bot.commands.nodes.restricting import Restrict
from bot.jobs.base import PeriodicJob, Subject, Terminal
from bot.messages import Message
from storage.folders.backends.kinds import is_local
from storage.folders.for_node import SecretOf, scannable
from storage.folders.restricted.marks import mark_restricted
from storage.folders.restricted.paths import reference, walls_of
from storage.folders.watch import keep_marked, watch
from tree.nodes import Node
from tree.org import Org

MARK_AGAIN_SECONDS = 300

log = logging.getLogger(__name__)


class ScanFolders(PeriodicJob):
    """Its id is the key of a line that has folders."""

    name = "scan"
    seconds = 300

    def subjects(self, orgs: Sequence[Org]) -> list[Subject]:
        """The lines. Each is scanned and watched anew when its root, pattern or restricted places change."""
        return [
            Subject(org.key, line.key, (line.storage_root, line.key_pattern, _restricted_places(org, line)))
            for org in orgs
            for line in scannable(org)
        ]

    async def run(self, org: str, id: str) -> None:
        await self.runtime.commands.run(Scan(node=id), Caller.system(org))

    async def watch(self, org: Org, id: str, changed: Callable[[], None]) -> None:
        line = org.nodes[id]
        async with asyncio.TaskGroup() as group:
            group.create_task(_report_changes(line, changed))
            if _restricted_places(org, line) and is_local(line.storage_root):
                group.create_task(_mark_new_folders(org, line, self.runtime.threads.secret_of))

    @classmethod
    def at_terminal(cls, terminal: Terminal, command: Command, before: Org, after: Org) -> list[Message]:
        """Marks the folders of newly guarded projects, and says what could not be marked."""
        if command.words == Restrict.words:
            return []  # it marks them itself
        gaps = []
        for node in after.nodes.since(before.nodes)[0]:
            was = before.nodes.get(node.key)
            if node.is_guarded and node.folder and not (was and was.is_guarded):
                gaps += gaps_in(mark_now(after, node.key, terminal.database.secret_of))
        return [Message(text=gap) for gap in gaps]


def _restricted_places(org: Org, line: Node) -> set[str]:
    return {place for node in walls_of(org).projects.values() for place in _whereabouts(org, line, node)}


def _whereabouts(org: Org, line: Node, project: Node) -> list[str]:
    """Where in this line the project's files may be. A lost folder may be in any line."""
    places = [reference(place) for place in project.watch.asked if place.partition(":")[0] == line.key]
    if project.watch.lost or org.is_stored_in(project, line):
        places.append("" if project.watch.lost else project.folder)
    if line.key in project.watch.astray:
        places.append("")
    return [f"{project.key}:{place}" for place in places]


async def _mark_new_folders(org: Org, line: Node, secret_of: SecretOf) -> None:
    def mark() -> list[str]:
        paths = (
            path
            for marked in mark_restricted(org, line, secret_of=secret_of).values()
            for path in marked.paths
        )
        return sorted(paths, key=lambda path: path.count("/"))

    while True:
        try:
            await keep_marked(line.storage_root, mark)
        except Exception:
            log.exception("Could not watch the restricted folders of %s", line.key)
        await asyncio.sleep(MARK_AGAIN_SECONDS)  # nothing could be marked: the share is read-only or away


async def _report_changes(line: Node, changed: Callable[[], None]) -> None:
    try:
        async with aclosing(watch({line.storage_root: line.key_pattern})) as changes:
            async for _ in changes:
                changed()
    except Exception:
        log.exception("The watcher stopped, so new folders are found by the periodic scan alone")
