"""Runs the background task with which a draft shows an answer's progress."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress


class Ticker:
    def __init__(self) -> None:
        self._stopping = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        """Starts `work`, which loops on `tick`. Does nothing a second time, or after a stop."""
        if self._task is None and not self._stopping.is_set():
            self._task = asyncio.create_task(work())

    async def tick(self, seconds: float) -> bool:
        """Waits that long. Returns False, at once, when the ticker is stopped."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopping.wait()
        return not self._stopping.is_set()

    async def stop(self) -> None:
        """Waits for the work to end, so that no update lands on top of the finished answer."""
        self._stopping.set()
        if self._task:
            await self._task

    def cancel(self) -> None:
        self._stopping.set()
        if self._task:
            self._task.cancel()
