"""Sums of spending and reviews. Calls are added up by month as they are charged, so a year is quick to read."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, or_, select, text

from storage.audit import streamed
from storage.database import Transaction
from storage.prepared import Prepared
from storage.sql import among
from storage.tables import answers, calls, deliverables, requests, review_events, spend
from tree.costs import Figures, Period, month_of
from tree.times import Instant

ESTIMATED = "estimated"  # the outcome of a call that a crash cut off
_ENDINGS = ("end_turn", "tool_use", "pause_turn", "stop_sequence", "max_tokens")
_USUAL = ("model_usd", "calls", "input", "cache_read", "cache_write", "output", "thinking")
_UNUSUAL = ("failed_calls", "unpriced_calls", "estimated_calls")
_SUMS = (*_USUAL, *_UNUSUAL)
# As text, because SQLite and PostgreSQL share this syntax and SQLAlchemy has no construct for both.
_ADD = Prepared(
    text(
        f"INSERT INTO spend (org, month, node, task, model, {', '.join(_SUMS)}) "
        f"VALUES (:org, :month, :node, :task, :model, :{', :'.join(_SUMS)}) "
        "ON CONFLICT (org, month, node, task, model) DO UPDATE SET "
        + ", ".join(f"{name} = spend.{name} + excluded.{name}" for name in _SUMS)
    )
)


class Scope(NamedTuple):
    """The nodes in `only`, or with None every node of the org, but for those in `without`."""

    org: str
    period: Period
    only: Collection[str] | None = None
    without: Collection[str] = ()

    def on(self, column: ColumnElement[str]) -> list[ColumnElement[bool]]:
        within = [] if self.only is None else [among(column, self.only)]
        return within + ([~among(column, self.without)] if self.without else [])


def add(tx: Transaction, call: dict[str, Any], task: str) -> None:
    """Adds a row of `calls` to its month's sums."""
    sums = {
        "month": month_of(call["at"]),
        "task": task,
        "model_usd": call["usd"] or 0.0,
        "calls": 1,
        "failed_calls": int(call["outcome"] not in _ENDINGS),
        "unpriced_calls": int(call["usd"] is None),
        "estimated_calls": int(call["outcome"] == ESTIMATED),
        "cache_write": call["cache_write_5m"] + call["cache_write_1h"],
    }
    _ADD.run(tx, call | sums)


def spent(tx: Transaction, scope: Scope, by: str) -> list[tuple[str, str, Figures]]:
    """The spending for each node or task, and model, but for the counts that `unusual_calls` has."""
    rows = streamed(tx, _sums(scope, (by, "model"), _USUAL))
    return [
        (key, model, Figures(float(usd), int(calls), 0, 0, *map(int, tokens)))
        for key, model, usd, calls, *tokens in rows
    ]


def unusual_calls(tx: Transaction, scope: Scope) -> list[tuple[str, str, Figures]]:
    """The counts of failed, unpriced and estimated calls for each node and task.

    Few rows have any, and sorting all rows takes longer with each column.
    """
    query = _sums(scope, ("node", "task"), _UNUSUAL).where(or_(*(spend.c[name] > 0 for name in _UNUSUAL)))
    return [
        (node, task, Figures(**dict(zip(_UNUSUAL, map(int, counts), strict=True))))
        for node, task, *counts in tx.execute(query)
    ]


def by_node(tx: Transaction, scope: Scope) -> dict[str, float]:
    return {row.node: row[1] for row in tx.execute(_sums(scope, ("node",), ("model_usd",)))}


def each_call(tx: Transaction, scope: Scope) -> Iterator[tuple[str, str | None, Instant, float | None]]:
    """The node, asker, time and cost of every call that the sums hold. A check or a rehearsal has no asker."""
    query = select(calls.c.node, requests.c.asker, calls.c.at, calls.c.usd)
    query = query.outerjoin_from(calls, requests, requests.c.id == calls.c.subject)
    period = calls.c.at >= scope.period.starts, calls.c.at < scope.period.ends
    return streamed(tx, query.where(calls.c.org == scope.org, *period, *scope.on(calls.c.node)))


def each_review(tx: Transaction, scope: Scope) -> Iterator[tuple[str, str, Instant, int]]:
    """The node, reviewer, time and minutes of every review of the period's answers."""
    event = review_events.c
    query = select(answers.c.node, event.actor, event.at, event.minutes).join_from(answers, review_events)
    return streamed(tx, query.where(event.minutes > 0, answers.c.minutes > 0, *answers_in(scope)))


def monthly(tx: Transaction, scope: Scope) -> dict[str, float]:
    query = _sums(scope, ("month",), ("model_usd",)).order_by("month")
    return {row.month: row[1] for row in tx.execute(query)}


def answered(tx: Transaction, scope: Scope) -> list[tuple[str, Figures]]:
    """The counts of answers and reviews for each node."""
    query = select(answers.c.node, *_reviews()).where(*answers_in(scope)).group_by(answers.c.node)
    return [(node, _reviewed(*sums)) for node, *sums in tx.execute(query).all()]


def replaced(tx: Transaction, org: str) -> set[str]:
    """The revisions that were signed, and whose place a later signed one has taken."""
    own, later = review_events, review_events.alias()
    after = (
        (later.c.document == own.c.document)
        & (later.c.entry > own.c.entry)
        & (later.c.answer != own.c.answer)
    )
    signed = own.c.org == org, own.c.kind == "signed", later.c.kind == "signed"
    return set(tx.execute(select(own.c.answer).join(later, after).where(*signed)).scalars())


def delivered(tx: Transaction, scope: Scope) -> list[tuple[str, str, str, str, int | None, int]]:
    """The id, node, task type, review, minutes and entered minutes of each revision of a deliverable."""
    review = answers.c.review, answers.c.minutes, answers.c.entered
    # `|| ''` and `+ 0` keep the planner from walking every answer in search of the few deliverables.
    same = answers.c.id == deliverables.c.id.concat("")
    query = select(deliverables.c.id, deliverables.c.node, deliverables.c.task, *review).join_from(
        deliverables, answers, same
    )
    period = (answers.c.at + 0 >= scope.period.starts, answers.c.at + 0 < scope.period.ends)
    # A whole org is read in the order it was written, which is twice as quick as going by the index.
    org = deliverables.c.org.concat("") if scope.only is None else deliverables.c.org
    return list(streamed(tx, query.where(org == scope.org, *scope.on(deliverables.c.node), *period)))


def _sums(scope: Scope, by: Sequence[str], names: Sequence[str]) -> Select[*tuple[Any, ...]]:
    keys, months = [spend.c[name] for name in by], spend.c.month.between(*scope.period[1:])
    query = select(*keys, *(func.sum(spend.c[name]) for name in names)).group_by(*keys)
    return query.where(spend.c.org == scope.org, months, *scope.on(spend.c.node))


def answers_in(scope: Scope) -> list[ColumnElement[bool]]:
    period = answers.c.at >= scope.period.starts, answers.c.at < scope.period.ends
    return [answers.c.org == scope.org, *period, *scope.on(answers.c.node)]


def _reviews() -> list[ColumnElement[Any]]:
    return [
        func.count(),
        func.count().filter(answers.c.review == "accepted"),
        func.count().filter(answers.c.review == "returned"),
        func.coalesce(func.sum(answers.c.minutes), 0),
        func.coalesce(func.sum(answers.c.entered), 0),
    ]


def _reviewed(count: int, accepted: int, returned: int, minutes: int, entered: int) -> Figures:
    return Figures(
        answers=count, accepted=accepted, returned=returned, review_minutes=minutes, entered_minutes=entered
    )
