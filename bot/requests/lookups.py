"""Lets those who ask at one moment who can read a channel share one look-up on the platform."""

import asyncio
from collections.abc import Callable, Coroutine

from tree.readers import Audience


class Lookups:
    def __init__(self, look_up: Callable[[str], Coroutine[None, None, Audience]]) -> None:
        self._look_up = look_up
        self._latest: dict[str, asyncio.Task[Audience]] = {}

    async def audience(self, channel: str) -> Audience:
        """A finished look-up is never used again, and an asker who is cancelled does not stop the others'."""
        lookup = self._latest.get(channel)
        if lookup is None or lookup.done():
            lookup = self._latest[channel] = asyncio.create_task(self._look_up(channel))
        return await asyncio.shield(lookup)

    def forget(self, channel: str) -> None:
        """After a change, the next asker must not join a look-up that began before it."""
        self._latest.pop(channel, None)

    def forget_all(self) -> None:
        self._latest.clear()
