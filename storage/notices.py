"""The outbox. A message is stored with the change that causes it, and sent after the commit."""

from typing import NamedTuple

from sqlalchemy import bindparam, case, delete, insert, select, update

from storage.database import Transaction
from storage.ids import new_id
from storage.tables import notices
from tree.times import Instant


class Notice(NamedTuple):
    """To a channel, to one `reader` in it, or, with no channel, to that reader's direct messages.

    With `posted` it replaces that message. A `subject` keeps the row, so that the card can be rewritten.
    """

    id: int
    key: str
    org: str
    subject: str
    channel: str
    thread: str
    reader: str
    message: str
    posted: str
    edition: int
    tries: int
    due: Instant | None
    blob: str = ""  # the hash of a file to attach; `message` is then its name


_DUE = select(notices).where(notices.c.due <= bindparam("now")).order_by(notices.c.due, notices.c.id)


def add(
    tx: Transaction,
    org: str,
    message: str,
    now: Instant,
    *,
    channel: str = "",
    thread: str = "",
    reader: str = "",
    subject: str = "",
    posted: str = "",
    blob: str = "",
) -> None:
    notice = Notice(0, new_id("N"), org, subject, channel, thread, reader, message, posted, 1, 0, now, blob)
    tx.execute(insert(notices), dict(zip(Notice._fields[1:], notice[1:], strict=True)))


def about(tx: Transaction, org: str, subject: str) -> list[Notice]:
    rows = tx.execute(select(notices).where(notices.c.org == org, notices.c.subject == subject))
    return list(map(Notice._make, rows))


def rewrite(tx: Transaction, notice: Notice, message: str, now: Instant) -> None:
    row = update(notices).where(notices.c.id == notice.id)
    tx.execute(row.values(message=message, edition=notices.c.edition + 1, due=now))


def due(tx: Transaction, now: Instant) -> list[Notice]:
    return list(map(Notice._make, tx.execute(_DUE, {"now": now})))


def postpone(tx: Transaction, notice: Notice, until: Instant) -> None:
    tx.execute(update(notices).where(notices.c.id == notice.id).values(tries=notices.c.tries + 1, due=until))


def sent(tx: Transaction, notice: Notice, channel: str, posted: str, now: Instant) -> None:
    """A card that was rewritten while it was on its way is due again."""
    if not notice.subject:
        tx.execute(delete(notices).where(notices.c.id == notice.id))
        return
    current = notices.c.edition == notice.edition
    values = {
        "due": case((current, None), else_=now),
        "message": case((current, ""), else_=notices.c.message),
    }
    row = update(notices).where(notices.c.id == notice.id)
    tx.execute(row.values(channel=channel, posted=posted, tries=0, **values))
