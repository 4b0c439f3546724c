"""Remembers the top of each project's folder for the prompt, so that a slow share never holds up a mention."""

import asyncio
import logging
import time
from dataclasses import dataclass

from bot.runtime.threads import ThreadPool
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org

WAIT_SECONDS = 0.1
FRESH_SECONDS = 60
MAX_NAMES, MAX_NAME_LENGTH = 40, 100
MAX_FOLDERS = 2_000

log = logging.getLogger(__name__)


@dataclass
class _Top:
    revision: int  # of the org, whose restrictions decide what is listed
    names: tuple[str, ...] = ()
    listed: float = -FRESH_SECONDS
    listing: asyncio.Task[None] | None = None


class FolderTops:
    def __init__(self, threads: ThreadPool) -> None:
        self._threads = threads
        self._tops: dict[tuple[str, str], _Top] = {}

    async def of(self, org: Org, node: Node) -> tuple[str, ...]:
        """The names, folders first. If the share is slow they are those of the last listing, or none."""
        top = self._tops.pop((org.key, node.key), None)
        if top is None or top.revision != org.revision:
            top = _Top(org.revision)
        self._tops[org.key, node.key] = top
        if len(self._tops) > MAX_FOLDERS:
            del self._tops[next(iter(self._tops))]
        if time.monotonic() - top.listed >= FRESH_SECONDS and not top.listing:
            top.listing = asyncio.create_task(self._refresh(top, org, node))
            await asyncio.wait([top.listing], timeout=WAIT_SECONDS)
        return top.names

    async def _refresh(self, top: _Top, org: Org, node: Node) -> None:
        try:
            top.names = await self._threads.run(lambda: self._names(org, node))
        except Exception as error:
            top.names = ()  # Claude can list it, and is then told why that fails
            if not isinstance(error, Refused):
                log.warning("Could not list a folder for the prompt: %s", type(error).__name__)
        top.listed, top.listing = time.monotonic(), None

    def _names(self, org: Org, node: Node) -> tuple[str, ...]:
        contents = self._threads.folder(org, node).list()
        names = [
            item.path[:MAX_NAME_LENGTH] + ("/" if item.is_folder else "")
            for item in contents.items[:MAX_NAMES]
        ]
        if contents.total > len(names):
            names.append("(and more)")
        return tuple(names)
