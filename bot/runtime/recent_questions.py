"""Counts each person's questions for the limit that holds where nobody has set one. Each process counts alone."""

from storage.budgets import HOUR
from tree.times import Instant


class RecentQuestions:
    def __init__(self) -> None:
        self._asked: dict[tuple[str, str], dict[str, Instant]] = {}

    def of(self, org: str, person: str, now: Instant) -> dict[str, Instant]:
        """When each of the person's requests of the last hour was counted, oldest first. The caller adds to it."""
        asked = self._asked.setdefault((org, person), {})
        while asked and asked[oldest := next(iter(asked))] <= now - HOUR:
            del asked[oldest]
        return asked
