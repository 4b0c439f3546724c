"""Which node each channel was bound to at any time, and so which node its messages belong to."""

from typing import NamedTuple

from sqlalchemy import and_, bindparam, select

from storage import serialization
from storage.database import Transaction
from storage.prepared import Prepared
from storage.tables import revisions, shelves
from tree.nodes import Binding
from tree.times import Instant

_IN_MILLISECONDS = 1e11

_ROWS = shelves["bindings"].c
_ALL = Prepared(
    select(_ROWS.body, revisions.c.at)
    .join_from(
        shelves["bindings"],
        revisions,
        and_(revisions.c.org == _ROWS.org, revisions.c.revision == _ROWS.since),
    )
    .where(_ROWS.org == bindparam("org"))
    .order_by(_ROWS.since)
)
_OF_CHANNEL = Prepared(_ALL.statement.where(_ROWS.id == bindparam("channel")))


class ChannelHomes(NamedTuple):
    """Each channel's homes in order, with when each began."""

    bound: dict[str, list[tuple[Instant, str]]]

    def at(self, channel: str, when: Instant) -> str:
        """The channel's home at that time.

        A home lasts until the next begins, through any time unbound. The first covers all before it too.
        """
        homes = self.bound.get(channel) or [(when, "")]
        return next((home for began, home in reversed(homes) if began <= when), homes[0][1])

    def of_message(self, channel: str, message: str) -> set[str]:
        """The homes that a message may belong to: all of the channel's, unless its id gives its time."""
        try:
            when = float(message)
        except ValueError:
            return {home for _, home in self.bound.get(channel, ())}
        return {self.at(channel, when / 1000 if when > _IN_MILLISECONDS else when)} - {""}


def load(tx: Transaction, org: str, channels: set[str] | None = None) -> ChannelHomes:
    if channels is None:
        rows = _ALL.rows(tx, org=org)
    else:
        rows = [row for channel in channels for row in _OF_CHANNEL.rows(tx, org=org, channel=channel)]
    found: dict[str, list[tuple[Instant, str]]] = {}
    for body, began in rows:
        binding = serialization.adapter(Binding).validate_json(body)
        found.setdefault(binding.id, []).append((began, binding.home))
    return ChannelHomes(found)
