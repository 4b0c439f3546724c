"""Gives each file of a thread a path of its own, since phones call every photo image.jpg.

A path is stored when it is given, and never given again in that thread. So it means one file to Claude, the forms
and every revision, whatever is deleted or edited afterwards.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import insert, select, update

from storage import deliverables, requests
from storage.database import Transaction
from storage.documents.writers.pictures import is_photo
from storage.file_paths import shown
from storage.requests import Attachment, Request
from storage.tables import attachment_names
from tree.keys import fold

ATTACHED = "attached/"
NAME_CHARACTERS = 200
_ROWS = attachment_names.c
_NUMBERED = re.compile(r"([1-9][0-9]{0,2})-")


class Sent(NamedTuple):
    file: Attachment
    message: str
    sender: str
    request: str  # the one that reads it, and with which its name is erased


class Named(NamedTuple):
    path: str
    sent: Sent


def sent_with(request: Request) -> list[Sent]:
    return [Sent(file, request.message, request.asker, request.id) for file in request.attachments]


def of(tx: Transaction, channel: str, thread: str) -> dict[str, Named]:
    """By its id, each file that has a path, oldest first."""
    return {one.sent.file.id: one for one in _stored(tx, channel, thread)[0]}


def known(tx: Transaction, channel: str, thread: str, sent: Sequence[Sent]) -> dict[str, Named] | None:
    """The same as `give`, with no write. None if a file has no path yet."""
    named, _, _ = _stored(tx, channel, thread)
    return None if _unnamed(named, sent) else {one.sent.file.id: one for one in named}


def give(tx: Transaction, channel: str, thread: str, sent: Sequence[Sent]) -> dict[str, Named]:
    """Gives a path to each of these files that has none, and returns all the thread's by id.

    The first file of a name keeps it, and later ones get a number before it. After an erasure all get one,
    since a document may still use a name that is no longer known.
    """
    named, number, some_erased = _stored(tx, channel, thread)
    if new := _unnamed(named, sent):
        taken = {fold(path) for path in (*(one.path for one in named), *in_documents(tx, channel, thread))}
        for one in new:
            name, number = shown(one.file.name)[-NAME_CHARACTERS:].replace("/", "-"), number + 1
            path = f"{ATTACHED}{number}-{name}" if some_erased else ATTACHED + name
            while fold(path) in taken:
                path = f"{ATTACHED}{number}-{path.removeprefix(ATTACHED)}"
            if own := _NUMBERED.match(name):  # so that no number makes this name again once it is erased
                number = max(number, int(own[1]))
            row = one._asdict() | {"file": json.dumps(one.file), "path": path, "number": number}
            tx.execute(insert(attachment_names), row | {"channel": channel, "thread": thread})
            taken.add(fold(path))
            named.append(Named(path, one))
    return {one.sent.file.id: one for one in named}


def erase(tx: Transaction, ids: Sequence[str]) -> None:
    """Leaves only the numbers that these requests' files had."""
    blank = {"message": "", "sender": "", "path": "", "file": ""}
    tx.execute(update(attachment_names).where(_ROWS.request.in_(ids)).values(blank))


def _stored(tx: Transaction, channel: str, thread: str) -> tuple[list[Named], int, bool]:
    """The paths in the order given, the last number that was used, and whether any path was erased."""
    query = select(attachment_names).where(_ROWS.channel == channel, _ROWS.thread == thread)
    rows = tx.execute(query.order_by(_ROWS.number)).all()
    named = [
        Named(row.path, Sent(Attachment(*json.loads(row.file)), row.message, row.sender, row.request))
        for row in rows
        if row.path
    ]
    return named, rows[-1].number if rows else 0, len(named) < len(rows)


def _unnamed(named: Iterable[Named], sent: Iterable[Sent]) -> list[Sent]:
    have = {_identity(one.sent) for one in named}
    latest = {one.file.id: one for one in sent}
    return [one for one in latest.values() if _identity(one) not in have]


def _identity(sent: Sent) -> tuple[str, str]:
    """A photo that is attached again counts as another, since Teams' Replace gives a new one the old one's id."""
    return sent.file.id, sent.message if is_photo(sent.file.name) else ""


def in_documents(tx: Transaction, channel: str, thread: str) -> list[str]:
    """The paths of the photos in the thread's documents. A form may have brought them from another thread."""
    asked = (turn.request for turn in requests.thread(tx, channel, thread) if turn.handed_in)
    found = (deliverables.get(tx, one.org, one.id) for one in asked)
    return [path for one in found if one for path, _ in one.body.pictures]
