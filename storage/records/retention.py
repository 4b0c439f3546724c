"""How an org keeps its records: retention periods, legal holds, and where the log's head is published."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import bindparam, delete, insert, select

from storage.database import Transaction
from storage.prepared import Prepared
from storage.serialization import adapter, dump
from storage.tables import safeguards
from tree.nodes import Node
from tree.org import Org
from tree.times import Instant

_OF_KIND = Prepared(
    select(safeguards.c.node, safeguards.c.body)
    .where(safeguards.c.org == bindparam("org"), safeguards.c.kind == bindparam("kind"))
    .order_by(safeguards.c.node)
)


@dataclass(frozen=True, slots=True)
class Retention:
    node: str
    days: int | None  # none keeps text for ever, whatever is set above
    swept: str = ""  # the day on which nothing more was due


@dataclass(frozen=True, slots=True)
class Hold:
    node: str
    who: str
    at: Instant
    reason: str
    number: int = 1  # among its node's


@dataclass(frozen=True, slots=True)
class HeadChannel:
    node: str
    channel: str
    published: str = ""  # the day


S = TypeVar("S", Retention, Hold, HeadChannel)


def of_kind(tx: Transaction, org: str, kind: type[S]) -> dict[str, S]:
    """The org's settings of one kind, by row key. That is the node's key, except for a node's later holds."""
    rows = _OF_KIND.rows(tx, org=org, kind=kind.__name__)
    shape: Any = kind
    return {node: adapter(shape).validate_json(body) for node, body in rows}


def _key(one: S) -> str:
    """The row's key. A node has one row of each kind, so its later holds get keys that no node can have."""
    return f"{one.node} {one.number}" if isinstance(one, Hold) and one.number > 1 else one.node


def put(tx: Transaction, org: str, one: S) -> None:
    drop(tx, org, one)
    row = {"org": org, "kind": type(one).__name__, "node": _key(one), "body": dump(type(one), one)}
    tx.execute(insert(safeguards), row)


def drop(tx: Transaction, org: str, one: S) -> None:
    place = (safeguards.c.org == org, safeguards.c.kind == type(one).__name__, safeguards.c.node == _key(one))
    tx.execute(delete(safeguards).where(*place))


Periods = Mapping[str, Retention]


def period_of(org: Org, periods: Periods, node: Node) -> Retention | None:
    return next((periods[above.key] for above in org.path(node)[::-1] if above.key in periods), None)


def days_of(org: Org, periods: Periods, node: Node) -> int | None:
    period = period_of(org, periods, node)
    return period.days if period else None


def left_behind(tx: Transaction, before: Org, after: Org, moved: Iterable[Node]) -> dict[str, int | None]:
    """The old period in days of each moved project whose new place has another."""
    periods = of_kind(tx, after.key, Retention)
    old = {project.key: days_of(before, periods, before.nodes[project.key]) for project in moved}
    return {key: days for key, days in old.items() if days != days_of(after, periods, after.nodes[key])}
