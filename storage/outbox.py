"""The outbox. A message is stored with the change that causes it, and sent after the commit."""

import json
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, case, delete, insert, select, update

from storage import drawn_projects
from storage.database import Transaction
from storage.ids import new_id
from storage.prepared import Prepared
from storage.requests import BY_ROUTINE, Request
from storage.tables import notices
from tree.readers import About, Envelope, in_thread_about
from tree.times import Instant

WITHHELD = "withheld"


class Notice(NamedTuple):
    """A message to a channel, to one `reader` in it, or, with no channel, to that reader directly.

    With `posted` it replaces that message. A `subject` keeps the row, so that the card can be rewritten.
    For a file, `posted` lists the platform's ids of the uploads that were tried.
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
    blob: str  # the hash of a file to attach; `message` is then its name
    about: str  # its topics as JSON; empty if it was queued before notices had any
    direct: bool  # the channel is the reader's direct messages
    queued: Instant
    problem: str  # why it has not been sent
    request: str  # the one in whose thread it goes

    @property
    def envelope(self) -> Envelope:
        about = tuple((right, key) for right, key in json.loads(self.about)) if self.about else None
        return Envelope(self.org, about, self.channel, self.reader)

    @property
    def is_private(self) -> bool:
        """Whether it is a new message in a channel that only its reader sees."""
        return bool(
            self.channel and self.reader and not (self.direct or self.posted or self.blob or self.subject)
        )


_DUE = select(notices).where(notices.c.due <= bindparam("now")).order_by(notices.c.due, notices.c.id)
_ABOUT = Prepared(
    select(notices).where(notices.c.org == bindparam("org"), notices.c.subject == bindparam("subject"))
)
_DESTINATION = case((notices.c.reader != "", notices.c.reader), else_=notices.c.channel)
_DUE_TO = _DUE.where(bindparam("destination") == _DESTINATION)
_DESTINATIONS_DUE = Prepared(_DUE.with_only_columns(_DESTINATION))


def add(
    tx: Transaction,
    org: str,
    message: str,
    now: Instant,
    *,
    about: About,
    channel: str = "",
    thread: str = "",
    reader: str = "",
    subject: str = "",
    posted: str = "",
    blob: str = "",
    direct: bool = False,
    request: str = "",
) -> None:
    """Queues a message. Its readers are checked against `about` when it is sent."""
    if thread.startswith(BY_ROUTINE):  # there is no such thread, so only a word for one person can go
        if not reader or blob:
            return
        channel, thread, direct = "", "", False
    about = _with_sources(tx, subject, about)
    if posted:  # an earlier edit that is still waiting must not follow this one
        earlier = notices.c.channel == channel, notices.c.posted == posted, notices.c.subject == ""
        tx.execute(delete(notices).where(notices.c.due.is_not(None), *earlier))
    place = {"org": org, "channel": channel, "thread": thread, "reader": reader, "direct": direct}
    content = {
        "message": message,
        "blob": blob,
        "about": _stored(about),
        "subject": subject,
        "request": request,
    }
    course = {"posted": posted, "edition": 1, "tries": 0, "due": now, "queued": now, "problem": ""}
    tx.execute(insert(notices), {"key": new_id("N"), **place, **content, **course})


def add_to_thread(
    tx: Transaction, request: Request, message: str, now: Instant, *, posted: str = "", blob: str = ""
) -> None:
    """Queues a message about a request's node, for all who read its thread."""
    add(
        tx,
        request.org,
        message,
        now,
        about=in_thread_about(request.node, drawn_projects.of(tx, request.id)),
        channel=request.channel,
        thread=request.thread,
        reader=request.asker if request.direct else "",
        direct=request.direct,
        posted=posted,
        blob=blob,
        request=request.id,
    )


def about(tx: Transaction, org: str, subject: str) -> list[Notice]:
    return list(map(Notice._make, _ABOUT.rows(tx, org=org, subject=subject)))


def rewrite(tx: Transaction, notice: Notice, message: str, now: Instant, *, about: About) -> None:
    about = _with_sources(tx, notice.subject, about)
    row = update(notices).where(notices.c.id == notice.id)
    tx.execute(row.values(message=message, about=_stored(about), edition=notices.c.edition + 1, due=now))


def _with_sources(tx: Transaction, subject: str, about: About) -> About:
    """A card whose subject is an answer also speaks of the projects that the answer drew on."""
    return [*about, *(("read", key) for key in drawn_projects.of(tx, subject))] if subject else about


def drop_unposted(tx: Transaction, org: str, subject: str) -> None:
    """Takes back the cards that are out of date before their readers have seen them."""
    waiting = notices.c.posted == "", notices.c.due.is_not(None)
    tx.execute(delete(notices).where(notices.c.org == org, notices.c.subject == subject, *waiting))


def due(tx: Transaction, now: Instant, destination: str | None = None) -> list[Notice]:
    """The notices to send, in order: all of them, or those for one reader or channel."""
    query = _DUE if destination is None else _DUE_TO
    return list(map(Notice._make, tx.execute(query, {"now": now, "destination": destination})))


def destinations_due(tx: Transaction, now: Instant) -> list[str]:
    """Each reader or channel for which a notice is due, the longest waiting first."""
    return list(dict.fromkeys(_DESTINATIONS_DUE.column(tx, now=now)))


def take(tx: Transaction, notice: Notice) -> Notice | None:
    """The notice as it now stands, if it is still to be sent.

    The try is counted before it is made, so that after a crash the next one looks for its message first.
    """
    counted = (
        update(notices).where(*_is(notice), notices.c.due.is_not(None)).values(tries=notices.c.tries + 1)
    )
    row = tx.execute(counted.returning(notices)).first()
    return Notice._make(row)._replace(tries=row.tries - 1) if row else None


def add_upload(tx: Transaction, notice: Notice, id: str) -> None:
    """Keeps the platform's id for a notice's file, before the try that may show it."""
    tx.execute(update(notices).where(*_is(notice)).values(posted=notices.c.posted + f" {id}"))


def postpone(tx: Transaction, notice: Notice, until: Instant, problem: str) -> None:
    tx.execute(update(notices).where(*_is(notice)).values(due=until, problem=problem))


def send_directly(tx: Transaction, notice: Notice) -> None:
    """Readdresses a reply that cannot be shown in its channel to its reader's direct messages."""
    tx.execute(update(notices).where(*_is(notice)).values(channel="", thread="", tries=0))


def failing(tx: Transaction, org: str, tries: int) -> list[Notice]:
    """The notices that are still unsent after at least this many tries."""
    waiting = notices.c.due.is_not(None), notices.c.problem.not_in(("", WITHHELD)), notices.c.tries >= tries
    return list(map(Notice._make, tx.execute(select(notices).where(notices.c.org == org, *waiting))))


def hurry(tx: Transaction, org: str, now: Instant) -> None:
    tx.execute(update(notices).where(notices.c.org == org, notices.c.due > now).values(due=now))


def sent(tx: Transaction, notice: Notice, channel: str, posted: str, now: Instant) -> None:
    _settle(tx, notice, now, channel=channel, posted=posted, tries=0, problem="")


def withhold(tx: Transaction, notice: Notice, now: Instant) -> None:
    """Gives up a notice and drops its text. A card is checked afresh when it is next rewritten."""
    _settle(tx, notice, now, problem=WITHHELD)


def _settle(tx: Transaction, notice: Notice, now: Instant, **outcome: object) -> None:
    """Deletes a finished notice, or keeps a card's row. A card rewritten on its way is due again."""
    if not notice.subject:
        tx.execute(delete(notices).where(*_is(notice)))
        return
    current = notices.c.edition == notice.edition
    values = {
        "due": case((current, None), else_=now),
        "message": case((current, ""), else_=notices.c.message),
    }
    tx.execute(update(notices).where(*_is(notice)).values(**outcome, **values))


def _is(notice: Notice) -> tuple[ColumnElement[bool], ...]:
    """Matches the notice's row by id and key, since SQLite may give a deleted row's id to the next one."""
    return notices.c.id == notice.id, notices.c.key == notice.key


def _stored(about: About) -> str:
    return json.dumps(sorted(set(about)), separators=(",", ":"))
