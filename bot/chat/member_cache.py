"""Lets those who ask at one moment about the same channel or person share one look-up on the platform."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Generic, TypeVar

T = TypeVar("T")


class Lookups(Generic[T]):
    def __init__(self, look_up: Callable[[str], Coroutine[None, None, T]]) -> None:
        self._look_up = look_up
        self._latest: dict[str, asyncio.Task[T]] = {}

    async def get(self, id: str) -> T:
        """A finished look-up is never used again, and an asker who is cancelled does not stop the others'."""
        lookup = self._latest.get(id)
        if lookup is None or lookup.done():
            lookup = self._latest[id] = asyncio.create_task(self._look_up(id))
        return await asyncio.shield(lookup)

    def forget(self, id: str) -> None:
        """After a change, the next asker must not join a look-up that began before it."""
        self._latest.pop(id, None)

    def forget_all(self) -> None:
        self._latest.clear()
