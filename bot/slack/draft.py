"""One answer's place in its thread: a stream while there is budget for one, and otherwise a single post.

A long answer's stream gives way to a card that is edited, since a stream holds no button and lasts five minutes.
"""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.chat.platform import ChatError
from bot.chat.ticker import Ticker
from bot.chat.working import Working
from bot.json_object import Json
from bot.markdown import harmless, settled
from bot.messages import Message
from bot.slack import render
from bot.slack.api import Allowance, native
from bot.slack.posting import Posting, label, metadata
from bot.slack.render import Page
from storage import refused_features
from storage.database import Unavailable
from storage.requests import Request
from storage.writer import AsyncDatabase

STREAMS_PER_MINUTE = 18
APPENDS_PER_MINUTE = 90
APPEND_SECONDS = 0.6
EDITS_PER_MINUTE = 40  # of 50, since finished answers and reviews need edits too
EDITS_FOR_NEW_CARDS = 15  # so that an answer gets its Stop before another gets its next words
EDIT_SECONDS = 2.0
STREAMED_SIZE = 8_000  # within the first page, however the whole answer comes to be split
# What Slack says when this app may not stream there at all, whoever asks.
STREAMS_REFUSED = (
    "access_denied",
    "channel_type_not_supported",
    "feature_not_enabled",
    "method_not_supported_for_channel_type",
    "missing_scope",
    "not_allowed",
    "not_allowed_token_type",
    "not_subscribed_to_message_stream_stopped",
    "unknown_method",
)

log = logging.getLogger(__name__)


def streams_in(workspace: str, direct: bool) -> str:
    """Returns the name under which Slack's refusal to stream is stored."""
    return f"streams in {'direct messages' if direct else 'channels'} in {workspace}"


class StreamBudget:
    """Rations a workspace's streams. One starts only if its stop, which carries the answer, is sure to fit."""

    def __init__(self) -> None:
        self.open = 0
        self._starts, self._stops = Allowance(STREAMS_PER_MINUTE), Allowance(STREAMS_PER_MINUTE)
        self.appends, self.edits = Allowance(APPENDS_PER_MINUTE), Allowance(EDITS_PER_MINUTE)

    def take(self) -> bool:
        if self._starts.left <= 0 or self._stops.left <= self.open:
            return False
        self._starts.spend()
        self.open += 1
        return True

    def release(self) -> None:
        self._stops.spend()
        self.open -= 1

    @property
    def pause(self) -> float:
        """Seconds between appends: few while plenty are left, then as many as all open streams need."""
        plentiful = self.appends.left > APPENDS_PER_MINUTE / 2
        return APPEND_SECONDS * (1 if plentiful else 2 * self.open)


class SlackDraft:
    def __init__(
        self,
        posting: Posting,
        db: AsyncDatabase,
        budget: StreamBudget,
        request: Request,
        remember: Callable[[str], Awaitable[object]],
        announce: Callable[[], Awaitable[None]],
    ) -> None:
        self.posting, self.api, self.budget, self.request = posting, posting.api, budget, request
        self.db, self.remember, self.announce = db, remember, announce
        self.working = Working(request.id)
        self.doing = self.working.doing
        self.ts = self.sent = ""
        self.has_task = self.holds_budget = self.unsure = self.is_card = False
        self.posted: dict[int, str] = {}
        self.ticker = Ticker()

    def show(self, pieces: list[str]) -> None:
        self.working.pieces = pieces

    def begin(self, announce: bool) -> None:
        self.ticker.start(lambda: self._show_progress(announce))

    async def finish(self, message: Message, key: str) -> str:
        await self._end()
        request, pages = self.request, render.pages(message)
        if self.ts and await self._close_stream(pages[0], key):
            self.posted[0] = self.ts
        for part, page in enumerate(pages):
            if part not in self.posted:
                self.posted[part] = (
                    await self.posting.post(request.channel, request.thread, page, key, part)
                )["ts"]
        return self.posted[max(self.posted)]

    async def recover(self, keep: str) -> None:
        """Removes what an earlier run left, except the message with the key `keep`.

        A thread's requests run in turn, so a last message of ours with no key is this one's stream.
        """
        request = self.request
        pages = self.posting.replies(request.channel, request.thread)
        try:
            mine = {
                m["ts"]: m
                async for page in pages
                for m in page
                if self.posting.is_mine(m) and not m.get("files")
            }
        except ChatError as error:
            if error.retryable:
                raise
            # The thread cannot be read, so only the message whose id was stored can be found.
            if request.draft and error.code != "thread_not_found":
                await self._remove_stream(request.draft)
            return
        # Of two copies, the one on record comes first, and stays.
        for ts, message in sorted(mine.items(), key=lambda item: item[0] != request.draft):
            key, part = label(message)
            if key and key == keep and part not in self.posted:
                self.posted[part] = ts
            elif key.partition(":")[0] == request.id:
                await self.posting.delete(request.channel, ts)
            elif not key and (
                ts == request.draft or (ts == max(mine, key=float) and not _has_buttons(message))
            ):
                await self._remove_stream(ts)

    async def tidy(self, keep: str, posted: str, late: str) -> None:
        for known in dict.fromkeys((posted, late or posted)):
            self.request, self.posted = self.request._replace(draft=known), {}
            await self.recover(keep)

    async def discard(self) -> None:
        await self._end()
        if self.ts:
            await self._remove_stream(self.ts)
        for ts in set(self.posted.values()) - {self.ts}:
            await self.posting.delete(self.request.channel, ts)

    def close(self) -> None:
        self.ticker.cancel()
        self._release()

    def _release(self) -> None:
        if self.holds_budget:
            self.holds_budget = False
            self.budget.release()

    async def _end(self) -> None:
        await self.ticker.stop()
        if self.unsure and not self.ts:
            self.unsure = False
            await self.recover(keep="")

    async def _show_progress(self, announce: bool) -> None:
        if streams := await self._start():
            await self.remember(self.ts)
        elif announce:
            await self.announce()
        while await self.ticker.tick(max(self.budget.pause, APPEND_SECONDS)):
            if self.working.due and self.budget.edits.left > 0 and (self.ts or not self.unsure):
                await self._keep_card()
                return
            if streams and (more := self._unsent_text()) and self.budget.appends.left > 0:
                streams = await self._append(more)

    async def _keep_card(self) -> None:
        """Shows what Claude is doing, with Stop, until the answer takes the card's place."""
        text, shown = "", None
        while True:
            if render.size(latest := settled(self.working.text[: STREAMED_SIZE + 1])) <= STREAMED_SIZE:
                text = latest
            card = self.working.card(text)
            if card != shown and self.budget.edits.left > (EDITS_FOR_NEW_CARDS if shown else 0):
                try:
                    await self._put_card(render.pages(card)[-1])
                    shown = card
                except ChatError as error:
                    self.unsure = self.unsure or (error.retryable and error.code != "ratelimited")
                    if not error.retryable or (self.unsure and not self.ts):
                        return
            if not await self.ticker.tick(EDIT_SECONDS):
                return

    async def _put_card(self, page: Page) -> None:
        self.budget.edits.spend()
        if self.ts and not self.is_card:
            try:
                await self.api.try_call("chat.stopStream", **self._place())
            except ChatError as error:
                if error.retryable:
                    raise
            self._release()
            self.budget.edits.spend()  # for the answer, as a card that is posted has done above
        self.is_card = True
        content = {"metadata": metadata(f"{self.request.id}:working", 0), **page.payload}
        if self.ts:
            await self.api.try_call("chat.update", **self._place(), **content)
            return
        place = {"channel": native(self.request.channel), "thread_ts": self.request.thread}
        unfurls = {"unfurl_links": False, "unfurl_media": False}
        await self.db.check_guard()
        self.ts = (await self.api.try_call("chat.postMessage", **place, **unfurls, **content))["ts"]
        await self.remember(self.ts)

    async def _start(self) -> bool:
        feature = streams_in(self.request.workspace, self.request.direct)
        with suppress(Unavailable):
            if await self.db.read(lambda tx: refused_features.is_off(tx, feature, time.time())):
                return False
        await self.db.check_guard()
        self.holds_budget = self.budget.take()
        if not self.holds_budget:
            return False
        request, text = self.request, self._unsent_text()
        self.has_task = not text
        try:
            started = await self.api.try_call(
                "chat.startStream",
                channel=native(request.channel),
                thread_ts=request.thread,
                recipient_user_id=native(request.asker),
                recipient_team_id=native(request.workspace),
                chunks=[_text(text) if text else _task("Working on it", "in_progress")],
            )
        except ChatError as error:
            self.unsure = error.retryable and error.code != "ratelimited"  # it may have started all the same
            if error.code in STREAMS_REFUSED:
                log.warning("Slack refuses %s (%s), so answers are posted whole for a day", feature, error)
                with suppress(Unavailable):
                    await self.db.write(lambda tx: refused_features.switch_off(tx, feature, time.time()))
            return False
        self.ts, self.sent = started["ts"], text
        return True

    async def _append(self, more: str) -> bool:
        self.budget.appends.spend()
        try:
            await self.api.try_call("chat.appendStream", **self._place(), chunks=[_text(more)])
        except ChatError as error:
            self.unsure = error.code != "ratelimited"
            return not self.unsure
        self.sent += more
        return True

    def _unsent_text(self) -> str:
        """Returns the text not yet sent. All is made harmless each time, since a mention may come in parts."""
        text = self.working.text
        if len(text) > STREAMED_SIZE:
            return ""
        text = harmless(settled(text))
        fits = text.startswith(self.sent) and render.size(text) <= STREAMED_SIZE
        return text[len(self.sent) :] if fits else ""

    async def _close_stream(self, page: Page, key: str) -> bool:
        """Ends the stream with the answer's first page. False if somebody deleted the message meanwhile."""
        if page.markdown and page.markdown.startswith(self.sent) and not (self.unsure or self.is_card):
            rest = page.markdown[len(self.sent) :]
            # A stream cannot take its task back, so it stays as a heading, which must not claim a success.
            chunks = [_task("Reply", "complete")] if self.has_task else []
            if rest:
                chunks.append(_text(rest))
            ending = {"chunks": chunks, "blocks": page.below, "metadata": metadata(key, 0)}
            try:
                await self.api.call(
                    "chat.stopStream", **self._place(), **{k: v for k, v in ending.items() if v}
                )
            except ChatError as error:
                if error.retryable:
                    raise
            else:
                return True
        if not self.is_card:
            await self.posting.stop(self.request.channel, self.ts)
        try:
            await self.posting.update(self.request.channel, self.ts, page, metadata=metadata(key, 0))
        except ChatError as error:
            if error.code != "message_not_found":
                raise
            return False
        return True

    async def _remove_stream(self, ts: str) -> None:
        await self.posting.stop(self.request.channel, ts)
        await self.posting.delete(self.request.channel, ts)

    def _place(self) -> Json:
        return {"channel": native(self.request.channel), "ts": self.ts}


def _text(text: str) -> Json:
    return {"type": "markdown_text", "text": text}


def _task(title: str, status: str) -> Json:
    return {"type": "task_update", "id": "answer", "title": title, "status": status}


def _has_buttons(message: Json) -> bool:
    return any(block.get("type") == "actions" for block in message.get("blocks") or ())
