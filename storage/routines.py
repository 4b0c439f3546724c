"""Routines: what each asks, where it answers, what starts it, and whether it is running."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, text, update

from storage.database import Transaction
from storage.prepared import Prepared
from storage.sql import among
from storage.tables import routine_files, routines
from tree.times import Instant
from tree.triggers import Trigger

# draft: its card has not been confirmed. stopped: its owner may no longer ask there. done: its one time has passed.
State = Literal["draft", "active", "paused", "stopped", "done", "removed"]
REQUEST = "request"  # any other kind is a digest


class Routine(NamedTuple):
    id: str
    org: str
    node: str
    owner: str  # the account that asks
    workspace: str
    kind: str
    text: str
    task: str
    channel: str  # empty for the owner's direct messages
    zone: str
    cron: str
    pattern: str
    once: Instant | None
    per_project: bool
    quiet: bool
    at: Instant
    state: State = "draft"
    why: str = ""  # it is paused or stopped
    paused_by: str = ""
    replaces: str = ""  # of a draft: the routine that it changes, whose `version` it has
    request: str = ""  # of a draft: the one in which Claude wrote it
    due: Instant | None = None
    failures: int = 0  # in a row
    version: int = 1
    on_change: Literal["ask", "always", "ignore"] = "ask"  # whether it runs on a known file that has changed

    @property
    def trigger(self) -> Trigger:
        return Trigger(self.zone, self.cron, self.once, self.pattern)

    @property
    def summarized(self) -> bool:
        """Whether its answers are posted as one summary."""
        return self.per_project and not self.pattern


# Written out, because a partial index is used only when the query repeats its condition to the letter.
BY_CLOCK = text("routines.due IS NOT NULL AND pattern = ''"), routines.c.due <= bindparam("now")
_BY_FILE = text("routines.due IS NOT NULL AND pattern != ''"), routines.c.due <= bindparam("now")
_DUE = select(routines).where(*BY_CLOCK).order_by(routines.c.due).limit(bindparam("most"))
_TO_LOOK = Prepared(
    select(routines.c.org, routines.c.id).where(*_BY_FILE).order_by(routines.c.due).limit(bindparam("most"))
)
_GET = select(routines).where(routines.c.id == bindparam("routine"))
_SET = update(routines).where(routines.c.id == bindparam("routine"))
_LISTED = routines.c.state.not_in(("draft", "removed"))
_STANDING = routines.c.state.in_(("active", "paused"))


def add(tx: Transaction, routine: Routine) -> None:
    tx.execute(insert(routines), routine._asdict())


def get(tx: Transaction, id: str) -> Routine | None:
    row = tx.execute(_GET, {"routine": id}).first()
    return Routine._make(row) if row else None


def change(tx: Transaction, routine: Routine, **values: Any) -> Routine:
    tx.execute(_SET, {"routine": routine.id, **values})
    return routine._replace(**values)


def due(tx: Transaction, now: Instant, most: int) -> list[Routine]:
    return list(map(Routine._make, tx.execute(_DUE, {"now": now, "most": most})))


def due_for_a_look(tx: Transaction, now: Instant, most: int) -> list[tuple[str, str]]:
    """The org and id of the routines whose folders have waited longest."""
    return [(org, id) for org, id in _TO_LOOK.rows(tx, now=now, most=most)]


def owned_by(tx: Transaction, org: str, accounts: set[str]) -> list[Routine]:
    return _listed(tx, org, among(routines.c.owner, accounts))


def at(tx: Transaction, org: str, nodes: set[str], most: int | None = None) -> list[Routine]:
    """The requests at these nodes, stopped ones first and then the newest."""
    return _listed(tx, org, among(routines.c.node, nodes) & (routines.c.kind == REQUEST), most)


def _listed(tx: Transaction, org: str, which: ColumnElement[bool], most: int | None = None) -> list[Routine]:
    query = select(routines).where(routines.c.org == org, _LISTED, which).limit(most)
    order = routines.c.state != "stopped", routines.c.state == "done", routines.c.at.desc(), routines.c.id
    return list(map(Routine._make, tx.execute(query.order_by(*order))))


def nodes_with_any(tx: Transaction, org: str) -> list[str]:
    return list(
        tx.execute(select(routines.c.node).where(routines.c.org == org, _LISTED).distinct()).scalars()
    )


def owners_and_nodes(tx: Transaction, org: str) -> list[tuple[str, str]]:
    """Of the requests that are active or paused."""
    query = select(routines.c.owner, routines.c.node).distinct()
    rows = tx.execute(query.where(routines.c.org == org, _STANDING, routines.c.kind == REQUEST))
    return [(owner, node) for owner, node in rows]


def count(tx: Transaction, org: str) -> int:
    query = select(func.count()).where(routines.c.org == org, _STANDING)
    return tx.execute(query).scalar_one()


def count_watching(tx: Transaction, org: str) -> int:
    query = select(func.count()).where(_BY_FILE[0], routines.c.org == org)
    return tx.execute(query).scalar_one()


def drop_drafts(tx: Transaction, which: ColumnElement[bool]) -> None:
    tx.execute(delete(routines).where(routines.c.state == "draft", which))


def drop_draft(tx: Transaction, id: str) -> None:
    drop_drafts(tx, routines.c.id == id)


def drop_old_drafts(tx: Transaction, before: Instant) -> None:
    drop_drafts(tx, routines.c.at < before)


def with_text(tx: Transaction, org: str) -> list[Routine]:
    """All that an erasure may have to reach, drafts included."""
    query = select(routines).where(routines.c.org == org, routines.c.text != "").order_by(routines.c.id)
    return list(map(Routine._make, tx.execute(query)))


def remove(tx: Transaction, routine: Routine) -> None:
    """Keeps the row without its words. The log has those, for as long as retention and holds say."""
    change(tx, routine, state="removed", due=None, text="", pattern="", why="")
    tx.execute(delete(routine_files).where(routine_files.c.routine == routine.id))


def move_channel(tx: Transaction, old: str, new: str) -> None:
    tx.execute(update(routines).where(routines.c.channel == old).values(channel=new))
