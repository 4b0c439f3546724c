"""A request's row: stored before the platform is acknowledged, and the only record of its progress."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, func, or_, select, text, update

from storage import audit, key_values
from storage.database import Transaction
from storage.ids import new_id
from storage.prepared import Prepared
from storage.quotes import own_words, subject_of
from storage.tables import answers, attachment_names, deliverables, notices, requests
from storage.tables import memos as memo_rows
from storage.upsert import insert_if_new
from tree.times import DAY, Instant

# pending: to be worked on. waiting: for the asker to choose. ready: has an answer or a failure to deliver.
# paused: a tool call waits for a person. stalled: the platform will not take it yet.
# withheld: its thread is gone, or it was no longer allowed to be delivered.
State = Literal["pending", "waiting", "paused", "ready", "stalled", "done", "withheld"]

EDITED = "edited "  # with a request's id, the key of the memo that holds what its message now says
DELETED = "(deleted)"  # what it says once it is gone
BY_ROUTINE = "routine:"  # how a routine's message begins, and its thread until it has a real one
PAUSE_SECONDS = 2 * 3_600  # after which a chat that has no threads of its own begins a new one


class Attachment(NamedTuple):
    id: str
    name: str
    address: str = ""  # where the platform keeps it, if it said
    kind: str = ""  # set if the platform must turn it into a file first, as with a canvas
    editable: bool = False  # what it holds can change after it is sent


def heading_id(message: str) -> str:
    """The id of a message's `heading` among an answer's sources."""
    return f"{message} subject and files"


def heading(text: str, files: Iterable[Attachment]) -> str:
    """A message's subject and which files it has. In Teams an edit can change these and leave its words alone."""
    return json.dumps([subject_of(text), sorted({file.id for file in files})])


class Request(NamedTuple):
    id: str
    org: str
    workspace: str
    channel: str
    message: str
    thread: str
    direct: bool
    asker: str
    text: str
    salt: str
    at: Instant
    files: str = ""  # the attachments, as JSON
    state: State = "pending"
    literal: bool = False  # a question, even if it reads like a command
    node: str = ""
    task: str = ""
    revises: str = ""  # the answer that a reviewer returned; `text` is then their reason
    starts: int = 0  # how often it was taken up again, after a restart or a Retry
    draft: str = ""  # the message that shows its progress
    failure: str = ""
    edited: bool = False  # its message, or an earlier one in its thread, was edited afterwards

    @classmethod
    def new(
        cls,
        *,
        workspace: str,
        channel: str,
        message: str,
        thread: str,
        direct: bool,
        asker: str,
        text: str,
        at: Instant,
        attachments: Sequence[Attachment] = (),
    ) -> "Request":
        """Makes a request with an id and a salt of its own. With no `message`, it came by form or command."""
        id = new_id("A")
        return cls(
            id=id,
            org="",
            workspace=workspace,
            channel=channel,
            message=message or f"form:{id}",
            thread=thread,
            direct=direct,
            asker=asker,
            text=text,
            salt=audit.new_salt(),
            at=at,
            files=json.dumps(attachments) if attachments else "",
        )

    @property
    def attachments(self) -> list[Attachment]:
        return [Attachment(*file) for file in json.loads(self.files)] if self.files else []

    @property
    def words(self) -> str:
        """What the asker wrote themselves, without what they forwarded or quoted."""
        return own_words(self.text)

    @property
    def spoken(self) -> bool:
        """Whether it is a message that the platform holds, and not a form, a command, a return or a routine."""
        return not self.message.startswith(("form:", "revises:", BY_ROUTINE))

    @property
    def by_routine(self) -> bool:
        return self.message.startswith(BY_ROUTINE)

    @property
    def unposted(self) -> bool:
        """Whether it is a routine's, or revises one, and has no thread on the platform."""
        return self.thread.startswith(BY_ROUTINE)

    @property
    def movable(self) -> bool:
        """Whether its thread is only the bot's own grouping, as in a Teams chat. For an unbound channel."""
        return self.channel.startswith("teams:") and not self.unposted

    @property
    def in_thread(self) -> bool:
        return self.thread != self.message


class Turn(NamedTuple):
    request: Request
    answer: str | None
    reviewer: str
    now_reads: str | None = None  # if its message was edited or deleted
    handed_in: bool = False  # its answer is code's reading of a deliverable's values


_GET = Prepared(select(requests).where(requests.c.id == bindparam("request")))
_SET = Prepared(update(requests).where(requests.c.id == bindparam("request")))
_FINISH = Prepared(_SET.statement.returning(requests.c.edited))
_THREAD = Prepared(
    select(requests, answers.c.text, answers.c.reviewer, memo_rows.c.body, deliverables.c.id)
    .select_from(requests.outerjoin(answers).outerjoin(deliverables))
    .outerjoin(memo_rows, memo_rows.c.id == EDITED + requests.c.id)
    .where(requests.c.channel == bindparam("channel"), requests.c.thread == bindparam("thread"))
    .order_by(requests.c.at)
)
# Written out, because a partial index is used only when the query repeats its condition to the letter.
_UNFINISHED = Prepared(select(requests).where(text("state IN ('pending', 'ready')")).order_by(requests.c.at))

_BY_A_PERSON = ~requests.c.message.startswith(BY_ROUTINE)  # a routine's answer does not move a chat's topic


def add(tx: Transaction, request: Request) -> bool:
    """Stores a request. Returns False if its message is already stored."""
    return insert_if_new(tx, requests, request._asdict(), key=("workspace", "channel", "message"))


def get(tx: Transaction, id: str) -> Request | None:
    row = _GET.first(tx, request=id)
    return Request._make(row) if row else None


def change(tx: Transaction, request: Request, **values: Any) -> Request:
    _SET.run(tx, {"request": request.id, **values})
    return request._replace(**values)


def finish(tx: Transaction, request: Request) -> Request:
    """Marks the request done, and returns it with whether its message was edited meanwhile."""
    (edited,) = _FINISH.column(tx, request=request.id, state="done")
    return request._replace(state="done", edited=edited)


def thread(tx: Transaction, channel: str, thread: str) -> list[Turn]:
    rows = _THREAD.rows(tx, channel=channel, thread=thread)
    return [
        Turn(Request._make(request), answer, reviewer or "", now_reads, bool(deliverable))
        for *request, answer, reviewer, now_reads, deliverable in rows
    ]


def open_thread(tx: Transaction, request: Request, channel: str, thread: str) -> Request:
    """Records the thread that was opened for a request. The routine's answer that it revises moves there too."""
    if request.unposted:
        place = requests.c.channel == request.channel, requests.c.thread == request.thread
        tx.execute(update(requests).where(*place).values(channel=channel, thread=thread))
    return change(tx, request, channel=channel, thread=thread)


def next_instant(tx: Transaction, request: Request, now: Instant) -> Instant:
    """The time for a request that follows all those of its thread, even if the clock has stepped back."""
    if not request.thread:
        return now
    place = requests.c.channel == request.channel, requests.c.thread == request.thread
    last = tx.execute(select(func.max(requests.c.at)).where(*place)).scalar()
    return max(now, last + 0.001) if last else now


def latest(tx: Transaction, channel: str) -> Request | None:
    row = tx.execute(
        select(requests)
        .where(requests.c.channel == channel, _BY_A_PERSON)
        .order_by(requests.c.at.desc())
        .limit(1)
    ).first()
    return Request._make(row) if row else None


def latest_question(tx: Transaction, channel: str) -> Request | None:
    """The channel's latest request that is not a command. Commands keep no salt."""
    found = select(requests).where(requests.c.channel == channel, requests.c.salt != "", _BY_A_PERSON)
    row = tx.execute(found.order_by(requests.c.at.desc()).limit(1)).first()
    return Request._make(row) if row else None


def asked_in_other_threads(tx: Transaction, request: Request, since: Instant) -> list[Instant]:
    """When the channel's other threads got questions, from `since` up to the request, in order."""
    found = select(requests.c.at).where(
        requests.c.channel == request.channel,
        requests.c.thread != request.thread,
        requests.c.salt != "",
        _BY_A_PERSON,
        requests.c.at.between(since, request.at),
    )
    return list(tx.execute(found.order_by(requests.c.at)).scalars())


def behind(tx: Transaction, channel: str, message: str, by_a_bot: bool) -> Request | None:
    """The request that a message asked or answered. A reply in a Teams channel is stored as thread/id.

    Only a long answer's last part is stored. An id is a time, so the others lie between it and the question.
    """
    posted = answers.c.posted
    either = or_(
        requests.c.message == message, posted == message, posted.endswith(f"/{message}", autoescape=True)
    )
    found = select(requests).select_from(requests.outerjoin(answers))
    row = tx.execute(found.where(requests.c.channel == channel, either).limit(1)).first()
    if row is None and by_a_bot:
        last_part = func.replace(posted, requests.c.thread + "/", "")
        around = found.where(requests.c.channel == channel, requests.c.message < message, last_part > message)
        row = tx.execute(around.order_by(last_part).limit(1)).first()
    return Request._make(row) if row else None


def pinned(turns: list[Turn]) -> Request | None:
    """The request that chose the thread's project."""
    return next((turn.request for turn in turns if turn.request.node), None)


def last_attached(tx: Transaction, channel: str, id: str) -> Attachment | None:
    """The file with this id, as the channel's latest question to have it gave it."""
    has_it = requests.c.files.contains(json.dumps(id), autoescape=True)
    query = select(requests.c.files).where(requests.c.channel == channel, has_it)
    files = tx.execute(query.order_by(requests.c.at.desc()).limit(1)).scalar() or "[]"
    return next((Attachment(*file) for file in json.loads(files) if file[0] == id), None)


def mark_edited(
    tx: Transaction,
    workspace: str,
    channel: str,
    message: str,
    now_reads: str,
    files: Sequence[Attachment] = (),
    whole: bool = False,
) -> list[Request]:
    """Records an edit, and returns the requests that read the old words. A link's preview changes none.

    The row keeps the words that were answered, since the log holds their digest. The new ones go beside it.
    `files` are added to its own, unless the message was seen `whole`, with its subject and all its files.
    """
    place = (requests.c.workspace == workspace, requests.c.channel == channel, requests.c.message == message)
    row = tx.execute(select(requests).where(*place)).first()
    if row is None or not row.salt:
        return []
    if now_reads == row.text:
        key_values.drop(tx, EDITED + row.id)
    else:
        key_values.put(tx, EDITED + row.id, now_reads)
    had = [Attachment(*file) for file in json.loads(row.files or "[]")]
    has = list({file.id: file for file in (files if whole else (*had, *files))}.values())
    if has != had:
        _SET.run(tx, {"request": row.id, "files": json.dumps(has) if has else ""})
    same_heading = heading(row.text, had) == heading(now_reads if whole else row.text, has)
    # An edit back to the first words is a change for those that were asked in between.
    if not row.edited and same_heading and own_words(row.text) == own_words(now_reads):
        return []
    later = (turn.request for turn in thread(tx, channel, row.thread) if turn.request.at >= row.at)
    return [change(tx, request, edited=True) for request in later if not request.edited]


def take_edit(tx: Transaction, request: Request) -> Request:
    """Gives a question that Claude has not yet answered the words that its message now has."""
    now_reads = tx.execute(select(memo_rows.c.body).where(memo_rows.c.id == EDITED + request.id)).scalar()
    if now_reads == DELETED:
        return request
    key_values.drop(tx, EDITED + request.id)
    return change(tx, request, text=request.text if now_reads is None else now_reads, edited=False)


def decide(tx: Transaction, request: Request, decision: str, now: Instant) -> None:
    """Records whether the waiting messages before a request are for its project too."""
    key_values.put(tx, f"along {request.id} {request.node}", decision, now + 30 * DAY)


def decision(tx: Transaction, request: Request, now: Instant) -> str:
    return key_values.get(tx, f"along {request.id} {request.node}", now) or ""


def retry(tx: Transaction, request: Request) -> None:
    """Makes the request pending again. `starts` only rises, since it tells old buttons and calls from new."""
    change(tx, request, state="pending", failure="", starts=request.starts + 1)
    key_values.put(tx, f"retried {request.id}", str(request.starts + 1))


def interruptions(tx: Transaction, request: Request, now: Instant) -> int:
    """How often it was taken up again since a person last pressed Retry."""
    return request.starts - int(key_values.get(tx, f"retried {request.id}", now) or 0)


def take_along(tx: Transaction, request: Request, waiting: list[Request]) -> list[Turn]:
    """Makes waiting messages part of the request's project, and returns the thread as it then is."""
    for one in waiting:
        change(tx, one, node=request.node, state="done")
    return thread(tx, request.channel, request.thread)


def unfinished(tx: Transaction) -> list[Request]:
    return list(map(Request._make, _UNFINISHED.rows(tx)))


def move_channel(tx: Transaction, old: str, new: str) -> None:
    for table in (requests, notices, attachment_names):
        tx.execute(update(table).where(table.c.channel == old).values(channel=new))
