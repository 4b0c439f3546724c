"""Connects each chat platform by itself, and keeps trying, so that one that is down stops no other."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol

from aiohttp import web

from bot.chat.platform import Sender, Unreachable
from bot.jobs.directory_sync import attach
from bot.jobs.dispatcher import Dispatcher
from tree.errors import Refused

START_SECONDS = 5
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 1, 60

log = logging.getLogger(__name__)


class FrontEnd(Protocol):
    async def start(self) -> None: ...

    async def stop(self) -> None: ...

    async def healthy(self) -> bool: ...

    async def handle(self, request: web.Request) -> web.Response: ...


class Platform(NamedTuple):
    key: str  # what its ids begin with
    name: str
    path: str  # where it sends events over HTTP, if it does
    sign_in: Callable[[Dispatcher], Awaitable[tuple[Sender, FrontEnd]]]


class Connection:
    """Tries to connect from the moment it is made. `front_end` is set once that has worked."""

    def __init__(self, platform: Platform, dispatcher: Dispatcher) -> None:
        self.platform, self.name, self.dispatcher = platform, platform.name, dispatcher
        self.front_end: FrontEnd | None = None
        self.failure: Refused | None = None
        self.tried = asyncio.Event()
        self._connecting = asyncio.create_task(self._connect())

    def mount(self, app: web.Application) -> None:
        if self.platform.path:
            app.router.add_post(self.platform.path, self._handle)

    async def healthy(self) -> bool:
        return self.front_end is not None and await self.front_end.healthy()

    async def stop(self) -> None:
        self._connecting.cancel()
        await asyncio.wait([self._connecting])
        if self.front_end:
            await self.front_end.stop()

    async def _handle(self, request: web.Request) -> web.Response:
        if self.front_end is None:
            raise web.HTTPServiceUnavailable
        return await self.front_end.handle(request)

    async def _connect(self) -> None:
        seconds = FIRST_WAIT_SECONDS
        while not await self._attempt():
            await asyncio.sleep(seconds)
            seconds = min(2 * seconds, LONGEST_WAIT_SECONDS)
        if self.failure:
            log.info("Connected to %s", self.name)

    async def _attempt(self) -> bool:
        try:
            self.front_end = await self._started()
        except Refused as refusal:
            if str(refusal) != str(self.failure):
                log.warning("Could not connect to %s, and will keep trying. %s", self.name, refusal)
            self.failure = refusal
        except Exception:
            log.exception("Could not connect to %s, and will keep trying", self.name)
            self.failure = Unreachable("Connecting failed.")
        self.tried.set()
        return self.front_end is not None

    async def _started(self) -> FrontEnd:
        chat, front_end = await self.platform.sign_in(self.dispatcher)
        try:
            await attach(self.dispatcher.runtime, chat.workspace)
            await self.dispatcher.connected(self.platform.key, chat)
            await front_end.start()
        except BaseException:
            await front_end.stop()
            raise
        return front_end


async def first_tries(connections: Sequence[Connection]) -> None:
    """Waits a moment for them all. If every platform refuses its credentials, it raises the first refusal."""
    try:
        async with asyncio.timeout(START_SECONDS):
            for connection in connections:
                await connection.tried.wait()
    except TimeoutError:
        return
    refusals = [
        one.failure
        for one in connections
        if one.failure and not one.front_end and not isinstance(one.failure, Unreachable)
    ]
    if refusals and len(refusals) == len(connections):
        raise refusals[0]
