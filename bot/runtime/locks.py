"""One lock for each key, kept only while somebody holds it or waits for it."""

import asyncio
from weakref import WeakValueDictionary


class KeyedLocks:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[tuple[str, ...], asyncio.Lock] = WeakValueDictionary()

    def of(self, key: tuple[str, ...]) -> asyncio.Lock:
        """Returns the key's lock, for work that would be done again if other work on that key got ahead."""
        return self._locks.setdefault(key, asyncio.Lock())
