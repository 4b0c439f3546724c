"""The other projects that each request has drawn on. Whoever sees any of its work must be able to read them.

A row is written before Claude is given anything of that project, so a request that fails or waits has it too.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import bindparam, select

from storage.database import Transaction
from storage.prepared import Prepared
from storage.sql import among
from storage.tables import answers, deliverables, drawn_projects, requests
from storage.upsert import insert_if_new

_ROWS = drawn_projects.c
_OF = Prepared(select(_ROWS.project).where(_ROWS.request == bindparam("request")).order_by(_ROWS.project))
_IN_THREAD = Prepared(
    select(_ROWS.project)
    .select_from(requests.join(answers).join(drawn_projects, _ROWS.request == requests.c.id))
    .where(requests.c.channel == bindparam("channel"), requests.c.thread == bindparam("thread"))
    .where(requests.c.salt != "")
)


def add(tx: Transaction, request: str, projects: Iterable[str]) -> None:
    for key in projects:
        insert_if_new(tx, drawn_projects, {"request": request, "project": key})


def of(tx: Transaction, request: str) -> tuple[str, ...]:
    return tuple(_OF.column(tx, request=request))


def in_thread(tx: Transaction, channel: str, thread: str) -> set[str]:
    """Those behind a thread's answers, which each later prompt repeats until they are erased."""
    return set(_IN_THREAD.column(tx, channel=channel, thread=thread))


def drawing_on(tx: Transaction, org: str, projects: Collection[str]) -> dict[str, bool]:
    """The ids of the unerased requests that drew on any of these, each with whether it is a deliverable."""
    joined = drawn_projects.join(requests).outerjoin(deliverables, deliverables.c.id == _ROWS.request)
    query = select(_ROWS.request, deliverables.c.id).select_from(joined).order_by(_ROWS.request)
    query = query.where(requests.c.org == org, requests.c.salt != "", among(_ROWS.project, projects))
    return {id: bool(made) for id, made in tx.execute(query)}
