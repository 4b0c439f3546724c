"""Remembers what was erased, since the chat platform still has it and it must not be read back in."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from storage import key_values
from storage.database import Transaction
from storage.records import retention
from storage.records.retention import Retention
from storage.requests import Request, Turn
from tree.org import Org
from tree.times import DAY, Instant

EVERYONE = "*"


class Erased(NamedTuple):
    """What may no longer be read of one thread."""

    stored: dict[str, bool]  # for each mention, whether its text is kept. A command's is the log's alone.
    until: Instant
    speakers: dict[str, Instant]

    def covers(self, message: str, at: Instant, speaker: str) -> bool:
        if message in self.stored:
            return not self.stored[message]
        return at <= max(self.until, self.speakers.get(speaker, 0))


def note(tx: Transaction, org: str, places: Iterable[str], who: Collection[str], until: Instant) -> None:
    """Records that all that `who`, or everyone, has said so far in these nodes or threads is erased."""
    for id in (_key(org, place, one) for place in places for one in who or [EVERYONE]):
        key_values.put(tx, id, str(max(until, float(key_values.get(tx, id, until) or 0))))


def thread_of(channel: str, thread: str) -> str:
    return f"{channel}/{thread}"


def load(
    tx: Transaction, org: Org, request: Request, turns: Sequence[Turn], speakers: set[str], now: Instant
) -> Erased:
    """What may no longer be read of the request's thread.

    An erased question's prompt held the talk before it, so that talk went with it.
    """
    above = [node.key for node in org.path(org.nodes.get(request.node) or org.root)]
    places = (*above, thread_of(request.channel, request.thread))
    whose = {_key(org.key, place, who): who for place in places for who in (EVERYONE, *speakers)}
    ends: dict[str, Instant] = {}
    for id, noted in key_values.get_many(tx, list(whose), now).items():
        ends[whose[id]] = max(float(noted), ends.get(whose[id], 0))
    periods = retention.of_kind(tx, org.key, Retention)
    days = next((periods[key].days for key in reversed(above) if key in periods), None)
    asked = [turn.request for turn in turns]
    gone = (one.at for one in asked if one.node and not one.salt)
    until = max(ends.pop(EVERYONE, 0), now - days * DAY if days else 0, *gone)
    return Erased({one.message: bool(one.salt) for one in asked}, until, ends)


def _key(org: str, place: str, who: str) -> str:
    return f"erased {org} {place} {who}"
