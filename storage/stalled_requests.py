"""Requests that a platform will not take just now. Each is set aside, and taken up again at intervals."""

from typing import NamedTuple

from sqlalchemy import delete, insert, select, update

from storage.database import Transaction
from storage.requests import Request
from storage.tables import requests, stalled
from tree.times import Instant

LONGEST_WAIT_SECONDS = 3_600
RETRYING = "retrying"  # in place of the state to go back to, until a request is first set aside


class Stalled(NamedTuple):
    id: str
    channel: str
    problem: str
    since: Instant


def set_aside(tx: Transaction, request: Request, problem: str, now: Instant) -> bool:
    """Stalls a request, for longer the longer it has waited. Returns True the first time."""
    earlier = tx.execute(delete(stalled).where(stalled.c.id == request.id).returning(stalled)).first()
    since = earlier.since if earlier else now
    due = now + min((now - since) / 4, LONGEST_WAIT_SECONDS)
    row = {"id": request.id, "org": request.org, "state": request.state, "problem": problem}
    tx.execute(insert(stalled), row | {"since": since, "due": due})
    tx.execute(update(requests).where(requests.c.id == request.id).values(state="stalled"))
    return earlier is None or earlier.state == RETRYING


def note_failure(tx: Transaction, request: Request, problem: str, now: Instant, due: Instant) -> None:
    """Records a failure that the process will retry at `due`, so that it is listed and can be hurried."""
    latest = {"problem": problem, "due": due}
    row = update(stalled).where(stalled.c.id == request.id).values(latest).returning(stalled.c.id)
    if tx.execute(row).first() is None:
        tx.execute(
            insert(stalled), {"id": request.id, "org": request.org, "state": RETRYING, "since": now, **latest}
        )


def is_hurried(tx: Transaction, id: str) -> bool:
    return tx.execute(select(stalled.c.due).where(stalled.c.id == id)).scalar() == 0


def take_up(tx: Transaction, org: str, due_by: Instant) -> None:
    """Resumes the stalled requests that are due, and forgets those that have ended."""
    rows = select(stalled, requests.c.state.label("now")).join(requests, requests.c.id == stalled.c.id)
    for row in tx.execute(rows.where(stalled.c.org == org)).all():
        if row.now == "stalled" and row.due <= due_by:
            again = {"state": row.state, "starts": requests.c.starts + 1}
            tx.execute(update(requests).where(requests.c.id == row.id).values(again))
        elif row.now not in ("stalled", "pending", "ready"):
            tx.execute(delete(stalled).where(stalled.c.id == row.id))
        elif row.due <= due_by:
            tx.execute(update(stalled).where(stalled.c.id == row.id).values(due=0))


def waiting(tx: Transaction, org: str, retrying_too: bool = False) -> list[Stalled]:
    rows = (
        select(stalled.c.id, requests.c.channel, stalled.c.problem, stalled.c.since)
        .join(requests, requests.c.id == stalled.c.id)
        .where(stalled.c.org == org, requests.c.state.in_(("stalled", "pending", "ready")))
    )
    if not retrying_too:
        rows = rows.where(stalled.c.state != RETRYING)
    return list(map(Stalled._make, tx.execute(rows)))
