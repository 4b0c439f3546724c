"""The limit on each person's questions where nobody has set one. It is counted in memory, by each process."""

from weakref import WeakKeyDictionary

from storage.budgets import HOUR
from storage.writer import AsyncDatabase
from tree.times import Instant

_ASKED: WeakKeyDictionary[AsyncDatabase, dict[tuple[str, str], dict[str, Instant]]] = WeakKeyDictionary()


def recent(db: AsyncDatabase, org: str, person: str, now: Instant) -> dict[str, Instant]:
    """When each of the person's requests of the last hour was counted, oldest first. The caller adds to it."""
    asked = _ASKED.setdefault(db, {}).setdefault((org, person), {})
    while asked and asked[oldest := next(iter(asked))] <= now - HOUR:
        del asked[oldest]
    return asked
