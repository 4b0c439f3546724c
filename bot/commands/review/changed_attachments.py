"""Fetches again the attachments that Claude read and that can change: a file in Teams, a snippet or a canvas."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from bot.commands.context import Context
from bot.commands.slow import Heard, LinkExpired, SlowContext
from bot.messages import listed
from storage import attachment_names, key_values, requests
from storage.answers import Answer
from storage.file_limits import MAX_FILE_BYTES
from storage.requests import Attachment
from tree.errors import Refused
from tree.times import DAY

KEPT_SECONDS = 365 * DAY


class Read(NamedTuple):
    """An attachment as one answer read it."""

    channel: str
    path: str
    file: Attachment
    sha256: str
    memo: str  # the key under which its hash at the last look is kept
    last_seen: str
    earlier: bool = False  # Claude has read the thread since, but not this


class Looked(NamedTuple):
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # said and recorded, but they hold nothing
    seen: tuple[tuple[str, str], ...] = ()  # hashes that are news, by memo

    def remember(self, ctx: Context) -> None:
        """Keeps a change in view for a later press or signer, who may be unable to fetch the file."""
        for memo, now in self.seen:
            key_values.put(ctx.tx, memo, now, ctx.now + KEPT_SECONDS)


def attachments_read(ctx: Context, answer: Answer) -> dict[str, Read]:
    """By id, those that can change."""
    request = requests.get(ctx.tx, answer.id) if answer.record.attached else None
    if not request:
        return {}
    named, found = attachment_names.of(ctx.tx, request.channel, request.thread), {}
    for id, then in answer.record.attached:
        if (one := named.get(id)) and one.sent.file.editable:
            memo = f"attachment {answer.id} {sha256(id.encode()).hexdigest()[:16]}"
            last_seen = key_values.get(ctx.tx, memo, ctx.now) or then
            found[id] = Read(request.channel, one.path, one.sent.file, then, memo, last_seen)
    return found


def look_again(slow_ctx: SlowContext, reads: Iterable[Read], heard: Heard | None) -> Looked:
    """Compares each file with what Claude read. The hash in a warning makes a further change a new one."""
    in_thread = {file.id: file for one in (heard.remarks if heard else ()) for file in one.files}
    warnings, seen, expired, unfetched = [], [], [], []
    for read in reads:
        if read.earlier and heard and heard.whole and read.file.id not in in_thread:
            continue  # it was withdrawn, and the document revised without it
        now = read.last_seen
        try:
            if slow_ctx.has_chat:
                now = sha256(
                    _fetch(slow_ctx, read.channel, in_thread.get(read.file.id, read.file))
                ).hexdigest()
            else:
                unfetched.append(read.path)
        except LinkExpired:
            expired.append(read.path)
        except Refused:
            warnings.append(f"{read.path}, which Claude read, is gone or cannot be read now.")
        if now != read.last_seen:
            seen.append((read.memo, now))
        if now != read.sha256:
            warnings.append(has_changed(read.path, now))
    causes = ("The link has expired", expired), ("The command line cannot fetch attachments", unfetched)
    notes = (
        f"{cause}, so I could not check {listed(paths)} for changes." for cause, paths in causes if paths
    )
    return Looked(tuple(warnings), tuple(notes), tuple(seen))


def has_changed(name: str, now: str) -> str:
    return f"{name} has changed since Claude read it (SHA-256 now {now[:12]}), so compare the values with it again."


def _fetch(slow_ctx: SlowContext, channel: str, file: Attachment) -> bytes:
    try:
        return slow_ctx.download(channel, file, MAX_FILE_BYTES)
    except (
        LinkExpired
    ):  # one that replaced it, even in another conversation of the chat, came with a new link
        latest = slow_ctx.from_database(lambda tx: requests.last_attached(tx, channel, file.id))
        if not latest or latest == file:
            raise
        return slow_ctx.download(channel, latest, MAX_FILE_BYTES)
