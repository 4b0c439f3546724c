"""Bounds how many questions Claude works on at once. Projects take turns, so one cannot crowd out the rest."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from bot.metrics import QUEUED, WORKING

DEFAULT_PLACES = 500


class FairQueue:
    def __init__(self, places: int = DEFAULT_PLACES) -> None:
        self.places, self._taken = places, 0
        self._lines: dict[tuple[str, str], deque[asyncio.Future[None]]] = {}  # in the order of their turns

    @asynccontextmanager
    async def place(
        self, project: tuple[str, str], on_wait: Callable[[], Awaitable[None]]
    ) -> AsyncIterator[None]:
        if self._taken < self.places:
            self._taken += 1
        else:
            await self._wait(project, on_wait)
        try:
            with WORKING.track_inprogress():
                yield
        finally:
            self._pass_on()

    async def _wait(self, project: tuple[str, str], on_wait: Callable[[], Awaitable[None]]) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._lines.setdefault(project, deque()).append(turn)
        try:
            with QUEUED.track_inprogress():
                await on_wait()
                await turn
        except BaseException:
            if not turn.cancel() and not turn.cancelled():  # its turn had just come
                self._pass_on()
            raise

    def _pass_on(self) -> None:
        while self._lines:
            project = next(iter(self._lines))
            line = self._lines.pop(project)
            turn = line.popleft()
            if line:
                self._lines[project] = line
            if not turn.done():
                turn.set_result(None)
                return
        self._taken -= 1
