"""Reads and writes Procrastinate's tables in our own transactions, so that a row and its job commit together."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, inspect, select, text

from storage.database import Transaction
from storage.requests import Request
from storage.tables import requests

QUEUE = "loadpath"

_DEFER = text(
    "SELECT procrastinate_defer_jobs_v1(ARRAY["
    "ROW(:queue, :task, :priority, :lock, NULL, CAST(:args AS jsonb), NULL)"
    "]::procrastinate_job_to_defer_v1[])"
)
_DEFER_PERIODIC = text(
    "SELECT procrastinate_defer_periodic_job_v2("
    ":queue, :lock, NULL, :task, 0, :lock, CAST(:turn AS bigint), CAST(:args AS jsonb))"
)
_LOCKS = text("SELECT lock FROM procrastinate_jobs WHERE task_name <> 'request'")
_JOBLESS = (
    select(requests)
    .order_by(requests.c.at)
    .where(
        text(
            "state IN ('pending', 'ready') "
            "AND id NOT IN (SELECT args ->> 'id' FROM procrastinate_jobs WHERE task_name = 'request')"
        )
    )
)
_WAITING = text(
    "SELECT 1 FROM procrastinate_jobs WHERE lock = :lock AND args = CAST(:args AS jsonb) AND status = 'todo'"
)
_HELD = text("SELECT 1 FROM procrastinate_jobs WHERE id = :id AND status = 'doing'")
_ABANDONED = text(
    "DELETE FROM procrastinate_jobs AS job WHERE status <> 'todo' AND ("
    " status <> 'doing' OR id = ANY(CAST(:ended AS bigint[])) OR NOT EXISTS ("
    "  SELECT FROM procrastinate_workers AS worker"
    "  WHERE worker.id = job.worker_id AND last_heartbeat > now() - make_interval(secs => :seconds))"
    ") RETURNING id, task_name, lock, args"
)


class Job(NamedTuple):
    """A queued job.

    Jobs with one `lock` run one at a time, in order. `args` holds ids, never anyone's words.
    """

    task: str
    lock: str
    args: dict[str, Any]


def install_queue(connection: Connection) -> None:
    """Creates Procrastinate's tables, unless they are there."""
    if not inspect(connection).has_table("procrastinate_jobs"):
        from procrastinate.schema import SchemaManager

        connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))


def has_replicas(connection: Connection) -> bool:
    """Whether a `serve` is running. Its worker's row goes when it stops, and falls silent if it is killed."""
    beating = "SELECT 1 FROM procrastinate_workers WHERE last_heartbeat > now() - interval '15 seconds'"
    installed = inspect(connection).has_table("procrastinate_workers")
    return installed and connection.exec_driver_sql(beating).first() is not None


def defer(tx: Transaction, job: Job, first: bool = False) -> None:
    tx.execute(_DEFER, _values(job) | {"priority": int(first)})


def defer_for_turn(tx: Transaction, job: Job, turn: int) -> None:
    """Queues a job once for each turn, however many replicas ask."""
    tx.execute(_DEFER_PERIODIC, _values(job) | {"turn": turn})


def defer_unless_waiting(tx: Transaction, job: Job) -> None:
    if not tx.execute(_WAITING, _values(job)).first():
        defer(tx, job)


def locks(tx: Transaction) -> set[str]:
    """The lock of each job in the queue but the requests', which can be many."""
    return set(tx.execute(_LOCKS).scalars())


def jobless_requests(tx: Transaction) -> list[Request]:
    return list(map(Request._make, tx.execute(_JOBLESS)))


def is_held(tx: Transaction, id: int) -> bool:
    return tx.execute(_HELD, {"id": id}).first() is not None


def take_abandoned(tx: Transaction, silent_seconds: float, ended: Collection[int]) -> list[Job]:
    """Removes and returns the jobs that a worker gave up or fell silent on, and those in `ended`.

    Procrastinate's own retry keeps a job's id, so a worker that woke could finish its successor's job.
    """
    rows = tx.execute(_ABANDONED, {"seconds": silent_seconds, "ended": list(ended)}).all()
    return [Job(*row[1:]) for row in sorted(rows, key=lambda row: row.id)]


def _values(job: Job) -> dict[str, Any]:
    return {"queue": QUEUE, "task": job.task, "lock": job.lock, "args": json.dumps(job.args)}
