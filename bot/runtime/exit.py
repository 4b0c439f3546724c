"""The one way out to a chat platform. Each message comes with an envelope, and its readers are checked now.

Nothing else may call a platform's `Sender`, and a test fails if anything does.
"""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from functools import partial

from bot.chat.platform import ChatError, Chats, Draft, Uploads
from bot.commands.context import Caller
from bot.messages import Message, Reply
from bot.runtime.card_stamps import stamped
from storage import blobs, orgs, outbox
from storage.ids import new_id
from storage.outbox import Notice
from storage.requests import Request
from storage.writer import AsyncDatabase
from tree.nodes import Node
from tree.org import Org
from tree.readers import (
    Audience,
    Envelope,
    Undecided,
    check_bound,
    check_envelope,
    check_readers,
    check_sources,
    in_thread_about,
)
from tree.times import Instant

WORKING = "Working on it…"
QUEUED = "Many people are asking. Yours is in the queue."
FRESH_SECONDS, MOST_READS = 0.01, 3

_recheck: ContextVar[Callable[[], Awaitable[object]] | None] = ContextVar("recheck", default=None)


async def check_again() -> None:
    """A platform calls this after a rate limit or slow preparations, since the readers may have changed meanwhile."""
    if recheck := _recheck.get():
        with _rechecking(None):
            await recheck()


@contextmanager
def _rechecking(recheck: Callable[[], Awaitable[object]] | None) -> Iterator[None]:
    token = _recheck.set(recheck)
    try:
        yield
    finally:
        _recheck.reset(token)


class Exit:
    """Every method raises `Withheld` if the readers may not have the message, and sends nothing then."""

    def __init__(self, db: AsyncDatabase, chats: Chats) -> None:
        self.db, self.chats = db, chats
        self.changes: Counter[str] = (
            Counter()
        )  # how often each channel's readers were reported to have changed

    def readers_changed(self, channel: str) -> None:
        self.changes[channel] += 1

    async def check(
        self, envelope: Envelope, org: Org | None = None, audience: Audience | None = None
    ) -> Audience | None:
        """Looks up whichever of `org` and `audience` the caller has not just read. Returns the audience."""
        if envelope.about == ():
            return None
        if audience is None and not envelope.reader:
            org, audience = None, await self._audience(envelope)
        try:
            check_envelope(org or await self._org(envelope), envelope, audience, time.time())
        except Undecided as error:
            raise ChatError("the members of a denied group are not known", retryable=True) from error
        return audience

    async def notice(self, notice: Notice) -> tuple[str, str]:
        """Sends a notice from the outbox. Returns the channel and the id of the message, if it has one."""
        to, envelope = notice.channel or notice.reader, notice.envelope
        sender = self.chats.sender(to)
        message = (
            Message() if notice.blob else await stamped(self.db, Message.restored(notice.message), notice.org)
        )
        with await self.cleared(envelope):
            if notice.blob:
                data = await self.db.read(lambda tx: blobs.get(tx, notice.org, notice.blob))
                await check_again()
                uploads = Uploads(
                    notice.posted.split(),
                    lambda id: self.db.write(lambda tx: outbox.add_upload(tx, notice, id)),
                )
                await sender.attach(to, notice.thread, notice.message, data, notice.key, envelope, uploads)
            elif notice.posted:
                await sender.edit(to, notice.posted, message)
            elif notice.is_private:
                await sender.post_private(to, notice.thread, notice.reader, message, notice.key)
            else:
                since = notice.queued if notice.tries else None
                return await sender.post(to, notice.thread, message, notice.key, since)
        return notice.channel, notice.posted

    async def open_thread(
        self, request: Request, message: Message, sources: Iterable[str] = ()
    ) -> tuple[str, str]:
        """Posts the message that a request's answer goes under. Returns the channel and the message's id."""
        since: Instant | None = request.at if request.starts else None
        message = await stamped(self.db, message, request.org)
        with await self.cleared(envelope_of(request, sources)):
            sender = self.chats.sender(request.channel)
            return await sender.post(request.channel, "", message, f"opens-{request.id}", since)

    async def post_private(self, caller: Caller, reply: Reply) -> None:
        """Shows a command's reply to its caller alone, where they ran it."""
        with await self.cleared(await self.envelope_for(caller, reply)):
            for message in reply.messages:
                await self.chats.sender(caller.who).post_private(
                    caller.channel, caller.thread, caller.who, message
                )

    async def hand_over(self, caller: Caller, reply: Reply) -> None:
        """Sends a reply's file to its caller's direct messages."""
        assert reply.file
        envelope = await self.envelope_for(caller, reply)
        with await self.cleared(envelope):
            await self.chats.sender(caller.who).attach(caller.who, "", *reply.file, new_id("N"), envelope)

    async def hint(self, request: Request, queued: bool = False) -> None:
        """Tells the asker to wait, in fixed words that speak of no node. It is dropped on any error."""
        if request.by_routine or request.unposted:
            return
        with suppress(ChatError):
            await self.chats.sender(request.channel).hint(
                request, Message(text=QUEUED if queued else WORKING)
            )

    def draft(self, request: Request, remember: Callable[[str], Awaitable[object]]) -> "CheckedDraft":
        sender = self.chats.sender(request.channel)
        return CheckedDraft(
            self,
            Unshown() if request.unposted else sender.draft(request, remember, self.hint),
            self.changes[request.channel],
            request.asker,
        )

    async def envelope_for(self, caller: Caller, reply: Reply) -> Envelope:
        org = caller.org or await self.db.read(lambda tx: orgs.of_workspace(tx, caller.workspace))
        return Envelope(org, reply.about, reader=caller.who)

    async def cleared(
        self, envelope: Envelope, org: Org | None = None, audience: Audience | None = None
    ) -> AbstractContextManager[None]:
        """Checks the envelope, and gives the context in which `check_again` checks it once more."""
        changes = self.changes[envelope.channel]
        audience = await self.check(envelope, org, audience)
        return _rechecking(partial(self._check_again, envelope, audience, changes))

    async def _check_again(self, envelope: Envelope, audience: Audience | None, changes: int) -> None:
        """The platform is at its limit, so it is asked for the members only if it has reported a change."""
        unchanged = changes == self.changes[envelope.channel]
        await self.check(envelope, audience=audience if unchanged else None)

    async def _audience(self, envelope: Envelope) -> Audience:
        try:
            return await self.chats[envelope.channel].audience(envelope.channel)
        except ChatError as error:
            if not error.retryable:  # an unbound channel may be one that can no longer be looked up
                check_bound(await self._org(envelope), envelope)
            raise

    async def _org(self, envelope: Envelope) -> Org:
        """Read again if a busy process left the result lying, since access may have changed meanwhile."""
        for _ in range(MOST_READS):
            org, read = await self.db.read(lambda tx: (orgs.load(tx, envelope.org), time.monotonic()))
            if time.monotonic() - read < FRESH_SECONDS:
                break
        return org


def envelope_of(request: Request, sources: Iterable[str] = ()) -> Envelope:
    """For a message about a request's node in its thread. `sources` are the other projects that it drew on."""
    reader = request.asker if request.direct else ""
    return Envelope(request.org, in_thread_about(request.node, sources), request.channel, reader)


class Unshown:
    """The draft of a request that has no thread yet. It shows nothing."""

    def show(self, pieces: list[str]) -> None: ...

    def doing(self, what: str) -> None: ...

    def begin(self, announce: bool) -> None: ...

    async def finish(self, message: Message, key: str) -> str:
        raise RuntimeError("A thread must be opened before its answer is posted")

    async def recover(self, keep: str) -> None: ...

    async def tidy(self, keep: str, posted: str, late: str) -> None: ...

    async def discard(self) -> None: ...

    def close(self) -> None: ...


class CheckedDraft:
    """An answer's place in its thread. It shows progress only once its readers have been admitted."""

    def __init__(self, exit: Exit, draft: Draft, changes: int, asker: str) -> None:
        self._exit, self._draft, self._changes, self._admitted = exit, draft, changes, False
        self.recover, self.discard, self.close = draft.recover, draft.discard, draft.close
        self.tidy, self._asker = draft.tidy, asker
        self._place: tuple[Org, Node, Audience] | None = None  # as last admitted
        self.sources: tuple[str, ...] = ()  # the other projects that it draws on

    @property
    def audience(self) -> Audience | None:
        """Who reads it, as far as is known now."""
        return self._place[2] if self._place else None

    def admit(self, org: Org, node: Node, audience: Audience) -> None:
        """The request path calls this again whenever the org or the channel changes."""
        self.suspend()
        check_readers(org, node, audience, time.time())
        if audience.direct:
            audience = audience._replace(members=frozenset([self._asker]))
        check_sources(org, node.key, self.sources, audience, time.time())
        self._admitted, self._place = True, (org, node, audience)

    def draw_on(self, org: Org, projects: Iterable[str]) -> None:
        """From now on its readers must be able to read these projects too. Raises `Withheld` if they cannot."""
        self.sources = tuple(sorted({*self.sources, *projects}))
        if self._place:
            known, node, audience = self._place
            self.admit(max(org, known, key=lambda one: one.revision), node, audience)

    def suspend(self) -> None:
        self._admitted, self._place = False, None

    def show(self, pieces: list[str]) -> None:
        if self._admitted:
            self._draft.show(pieces)

    def doing(self, what: str, file: str = "") -> None:
        """Says what Claude is doing. `file`, one of the project's own, is not named to people outside the firm."""
        if audience := self.audience:
            named = file and not (audience.shared or audience.outsiders)
            self._draft.doing(f"Reading {file}" if named else what)

    def begin(self, announce: bool) -> None:
        if self._admitted:
            self._draft.begin(announce)

    async def finish(
        self,
        request: Request,
        message: Message,
        key: str,
        org: Org | None,
        audience: Audience | None,
        sources: Iterable[str] = (),
    ) -> str:
        """Puts the message in the thread, once for each key, and returns the id of its last part.

        `org` and `audience` spare a quick answer the look-ups, unless its channel has changed meanwhile.
        """
        if audience is None or self._changes != self._exit.changes[request.channel]:
            org, audience = None, None
        message = await stamped(self._exit.db, message, request.org)
        with await self._exit.cleared(envelope_of(request, {*sources, *self.sources}), org, audience):
            await self._exit.db.check_guard()
            return await self._draft.finish(message, key)
