"""Tells the other replicas that a person or a channel changed, since a platform tells only one of them."""

from sqlalchemy import bindparam, delete, insert, select

from storage.database import Transaction
from storage.tables import news
from tree.times import DAY, Instant

# Writers take turns, so numbers are committed in order, and a reader never skips one.
_AFTER = select(news.c.id, news.c.subject).where(news.c.id > bindparam("seen")).order_by(news.c.id)


def add(tx: Transaction, subject: str, now: Instant) -> None:
    tx.execute(delete(news).where(news.c.at < now - DAY))  # no cache lasts as long
    tx.execute(insert(news), {"subject": subject, "at": now})


def after(tx: Transaction, seen: int) -> list[tuple[int, str]]:
    return [(id, subject) for id, subject in tx.execute(_AFTER, {"seen": seen})]
