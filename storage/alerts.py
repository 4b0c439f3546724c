"""Remembers which problems the admins have been told of, so that they are told of each once."""

from sqlalchemy import delete, select

from storage.database import Transaction
from storage.tables import alerts
from storage.upsert import insert_if_new


def begin(tx: Transaction, org: str, subject: str) -> bool:
    """Records a problem, and returns True if it is new."""
    return insert_if_new(tx, alerts, {"org": org, "subject": subject})


def begun(tx: Transaction, org: str, prefix: str) -> list[str]:
    """The subjects with this prefix that have not ended."""
    found = select(alerts.c.subject).where(
        alerts.c.org == org, alerts.c.subject.startswith(prefix, autoescape=True)
    )
    return list(tx.execute(found.order_by(alerts.c.subject)).scalars())


def end(tx: Transaction, org: str, subject: str) -> bool:
    """Forgets a problem, and returns True if it was recorded."""
    return bool(tx.execute(delete(alerts).where(alerts.c.org == org, alerts.c.subject == subject)).rowcount)
