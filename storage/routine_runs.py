"""A routine's runs: one row for each due time or file, and for each project."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, exists, func, literal, select, text, update

from storage.database import Transaction
from storage.ids import new_id
from storage.prepared import Prepared
from storage.routines import BY_CLOCK, Routine
from storage.tables import requests, routines
from storage.tables import routine_runs as runs
from storage.upsert import insert_if_new
from tree.times import Instant

# held: one of many files, for the owner to decide. paused: a file that waits until its routine resumes.
# changed: a known file that was edited or replaced, also for the owner to decide.
# unready: its turn came while its file was being written or out of reach, so the next look queues it again.
# running: one with a file has no request until the file has been found. Until then it is said to be starting.
State = Literal[
    "held", "changed", "paused", "unready", "queued", "running", "answered", "silent", "failed", "skipped"
]
WAITING: tuple[State, ...] = ("held", "changed", "paused", "unready", "queued")
BY_HAND = "by hand "  # how the occasion of Run now begins
CHANGED = "changed "  # and that of a changed file


class Run(NamedTuple):
    id: str
    routine: str
    occasion: str
    node: str
    file: str
    state: State
    problem: str
    due: Instant
    missed: int = 0  # the earlier due times that it stands for
    usd: float | None = 0.0
    identity: str = ""  # of its file, as in `Seen`. `file` is only the name that it last had

    @classmethod
    def new(cls, routine: Routine, occasion: str, node: str, due: Instant, **more: Any) -> "Run":
        return cls(new_id("A"), routine.id, occasion, node, "", "queued", "", due)._replace(**more)


# Written out, because a partial index is used only when the query repeats its condition to the letter.
_QUEUED, _RUNNING = text("routine_runs.state = 'queued'"), text("routine_runs.state = 'running'")
_ITS_REQUEST = select(requests.c.state).where(requests.c.id == runs.c.id).scalar_subquery()
_ENDED = select(runs).where(_RUNNING, _ITS_REQUEST.not_in([literal("pending"), literal("ready")]))
_NO_REQUEST = ~exists().where(requests.c.id == runs.c.id)
_TO_FIND = Prepared(
    select(routines.c.org, routines.c.id).join_from(runs, routines).where(_RUNNING, _NO_REQUEST)
)
_WORK = Prepared(
    select(
        exists(select(routines.c.id).where(*BY_CLOCK)) | exists(_ENDED),
        exists(select(runs.c.id).where(_QUEUED)),
        select(func.count()).select_from(runs).where(_RUNNING).scalar_subquery(),
    )
)
_SET = update(runs).where(runs.c.id == bindparam("run"))


def add(tx: Transaction, run: Run) -> bool:
    """Returns False if that due time or file has had its run."""
    return insert_if_new(tx, runs, run._asdict(), key=("routine", "occasion", "node"))


def get(tx: Transaction, id: str) -> Run | None:
    row = tx.execute(select(runs).where(runs.c.id == id)).first()
    return Run._make(row) if row else None


def change(tx: Transaction, run: Run, **values: Any) -> Run:
    tx.execute(_SET, {"run": run.id, **values})
    return run._replace(**values)


def has_work(tx: Transaction, now: Instant, places: int) -> bool:
    """Whether a time has come, a run has ended, or one can start. It reads only indexes of what is open."""
    urgent, queued, running = _WORK.rows(tx, now=now)[0]
    return bool(urgent or (queued and running < places))


def ended(tx: Transaction) -> list[Run]:
    """The runs whose requests are no longer being worked on."""
    return list(map(Run._make, tx.execute(_ENDED.order_by(runs.c.due))))


def running(tx: Transaction) -> list[Run]:
    return list(map(Run._make, tx.execute(select(runs).where(_RUNNING))))


def starting(tx: Transaction, routine: str) -> list[Run]:
    """The runs that have their turn, and wait for their files to be found."""
    query = select(runs).where(_RUNNING, _NO_REQUEST, runs.c.routine == routine)
    return list(map(Run._make, tx.execute(query.order_by(runs.c.due, runs.c.id))))


def with_files_to_find(tx: Transaction) -> list[tuple[str, str]]:
    """The org and id of the routine of each run that is starting."""
    return [(org, id) for org, id in _TO_FIND.rows(tx)]


def next_queued(tx: Transaction, without: Collection[str]) -> Run | None:
    """The run that has waited longest, of any routine but these."""
    query = select(runs).where(_QUEUED, runs.c.routine.not_in(without))
    row = tx.execute(query.order_by(runs.c.due).limit(1)).first()
    return Run._make(row) if row else None


def of_occasion(tx: Transaction, run: Run) -> list[Run]:
    query = select(runs).where(runs.c.routine == run.routine, runs.c.occasion == run.occasion)
    return list(map(Run._make, tx.execute(query.order_by(runs.c.node))))


def latest(tx: Transaction, routine: str, most: int) -> list[Run]:
    query = select(runs).where(runs.c.routine == routine, runs.c.state.not_in(("held", "changed", "paused")))
    return list(map(Run._make, tx.execute(query.order_by(runs.c.due.desc(), runs.c.id).limit(most))))


def in_state(tx: Transaction, routine: str, *states: State) -> list[Run]:
    query = select(runs).where(runs.c.routine == routine, runs.c.state.in_(states))
    return list(map(Run._make, tx.execute(query.order_by(runs.c.due, runs.c.id))))


def since(tx: Transaction, routine: str, start: Instant) -> list[Run]:
    return list(
        map(Run._make, tx.execute(select(runs).where(runs.c.routine == routine, runs.c.due >= start)))
    )


def spent(tx: Transaction, routine: str, start: Instant) -> float | None:
    """None if a run since then had no price."""
    query = select(func.sum(runs.c.usd), func.count() - func.count(runs.c.usd))
    usd, unpriced = tx.execute(query.where(runs.c.routine == routine, runs.c.due >= start)).one()
    return None if unpriced else usd or 0.0


def move(tx: Transaction, routine: str, old: Collection[State], new: State) -> None:
    """A run that is skipped forgets its file's name, since no erasure of a request would reach it.

    One that is starting counts as queued.
    """
    meant = runs.c.state.in_(old) | (runs.c.state == "running") & _NO_REQUEST & ("queued" in old)
    which = update(runs).where(runs.c.routine == routine, meant)
    tx.execute(which.values(state=new, file="") if new == "skipped" else which.values(state=new))


def erase_unasked(tx: Transaction, routine: str) -> None:
    """For the runs that failed before they had a request, through which an erasure would reach them."""
    tx.execute(update(runs).where(runs.c.routine == routine, _NO_REQUEST).values(file="", problem=""))


def charge(tx: Transaction, id: str, usd: float | None) -> None:
    tx.execute(update(runs).where(runs.c.id == id).values(usd=None if usd is None else runs.c.usd + usd))


def note_problem(tx: Transaction, id: str, problem: str) -> None:
    tx.execute(_SET, {"run": id, "problem": problem})


def erase(tx: Transaction, ids: Collection[str]) -> None:
    tx.execute(update(runs).where(runs.c.id.in_(ids)).values(file="", problem=""))
