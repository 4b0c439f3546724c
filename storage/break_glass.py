"""Each use of break-glass, listed until somebody else has reviewed it."""

from typing import NamedTuple

from sqlalchemy import insert, select, update

from storage.database import Transaction
from storage.tables import break_glass
from tree.times import Instant


class Use(NamedTuple):
    id: str
    org: str
    node: str
    who: str
    at: Instant
    what: str
    reason: str
    reviewer: str = ""


def add(tx: Transaction, use: Use) -> None:
    tx.execute(insert(break_glass), use._asdict())


def unreviewed(tx: Transaction, org: str) -> list[Use]:
    query = select(break_glass).where(break_glass.c.org == org, break_glass.c.reviewer == "")
    return list(map(Use._make, tx.execute(query.order_by(break_glass.c.at))))


def review(tx: Transaction, use: Use, reviewer: str) -> Use:
    tx.execute(update(break_glass).where(break_glass.c.id == use.id).values(reviewer=reviewer))
    return use._replace(reviewer=reviewer)
