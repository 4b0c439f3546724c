"""One answer's place in its thread.

Teams cannot be asked whether a post arrived. So no post holds any of an answer: a placeholder is posted, its
id is stored, and the answer is put there by an edit, which is harmless to repeat.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.chat.platform import ChatError
from bot.chat.ticker import Ticker
from bot.chat.working import Working
from bot.markdown import harmless, settled
from bot.messages import Message
from bot.teams import render
from bot.teams.http import RATE_LIMITED
from bot.teams.posting import Posting
from bot.teams.render import Page
from bot.teams.stream import MAX_LENGTH, Stream
from bot.teams.threads import Threads
from storage.requests import Request

UPDATE_SECONDS = 1.5
# A channel takes 1,800 posts and edits an hour. At this rate half an hour's work uses at most 140 of them.
SLOWING, SLOWEST_SECONDS = 1.1, 15
UPDATES_PER_SECOND = 20  # of the 50 calls that an app may make in a tenant


class TeamsDraft:
    def __init__(
        self,
        posting: Posting,
        threads: Threads,
        growing: set["TeamsDraft"],
        request: Request,
        remember: Callable[[str], Awaitable[object]],
    ) -> None:
        self.posting, self.threads, self.growing = posting, threads, growing
        self.request, self.remember = request, remember
        self.spot = posting.spot(request.channel, request.thread)
        # The id of each page's message. After a failure the row holds what `finish` returned.
        self.page_ids = [posted.rpartition("/")[2] for posted in request.draft.split()]
        self.working = Working(request.id)
        self.doing = self.working.doing
        self.stream: Stream | None = None
        self.unsure = False
        self.ticker = Ticker()

    def show(self, pieces: list[str]) -> None:
        self.working.pieces = pieces

    def begin(self, announce: bool) -> None:
        self.ticker.start(self._show_progress)

    async def finish(self, message: Message, key: str) -> str:
        await self._end()
        pages = render.pages(message)
        for index, page in enumerate(pages):
            await self._fill(index, page)
        await self._keep_only(len(pages))
        return self.spot.posted(self.page_ids[-1])

    async def recover(self, keep: str) -> None:
        await self._remove_strays()
        if not keep:
            await self._keep_only(0)

    async def tidy(self, keep: str, posted: str, late: str) -> None:
        for id in set(late.split()) - set(self.page_ids):
            await self.posting.delete(self.spot, id)
        await self._remove_strays()

    async def discard(self) -> None:
        await self._end()
        await self._keep_only(0)

    def close(self) -> None:
        self.ticker.cancel()

    async def _end(self) -> None:
        await self.ticker.stop()
        await self._end_stream()
        if self.unsure:
            self.unsure = False
            await self._remove_strays()

    async def _end_stream(self) -> None:
        if stream := self.stream:
            self.stream = None
            await stream.end()

    async def _fill(self, index: int, page: Page) -> None:
        if index < len(self.page_ids):
            try:
                return await self.posting.update(self.spot, self.page_ids[index], page)
            except ChatError as error:
                if error.retryable:
                    raise
            await self._keep_only(index)  # somebody deleted it, and the pages must stay in order
        await self._add(await self.posting.post(self.spot, render.working(self.request.id)))
        return await self.posting.update(self.spot, self.page_ids[index], page)

    async def _add(self, id: str) -> None:
        self.page_ids.append(id)
        await self.remember(" ".join(self.page_ids))

    async def _keep_only(self, count: int) -> None:
        if self.page_ids[count:]:
            for id in self.page_ids[count:]:
                await self.posting.delete(self.spot, id)
            del self.page_ids[count:]
            await self.remember(" ".join(self.page_ids))

    async def _remove_strays(self) -> None:
        """Deletes placeholders whose ids were never stored. Only Graph can find them."""
        for id in await self.threads.placeholders(self.spot.place, self.spot.thread, self.request.id):
            if id not in self.page_ids:
                await self.posting.delete(self.spot, id)

    async def _show_progress(self) -> None:
        self.growing.add(self)
        try:
            await self._open()
            text, shown, pause = "", Message(), UPDATE_SECONDS
            while await self.ticker.tick(max(pause, len(self.growing) / UPDATES_PER_SECOND)):
                if len(latest := self.working.text) <= MAX_LENGTH:
                    text = settled(latest)
                if self.working.due:
                    message = self.working.card(text)
                else:
                    message = Message(markdown=text, note="Still writing…") if text else shown
                if message != shown:
                    shown = message if await self._update(message) else shown
                    pause = min(pause * SLOWING, SLOWEST_SECONDS)
        except ChatError as error:
            self.unsure = not self.page_ids and error.retryable and error.code != RATE_LIMITED
        finally:
            self.growing.discard(self)

    async def _open(self) -> None:
        if self.page_ids:
            return
        await self.posting.addresses.db.check_guard()
        if self.request.direct:
            with suppress(ChatError):  # an admin can forbid streams, and a chat has one at a time
                stream = Stream(self.posting, self.spot)
                await self._add(await stream.start())
                self.stream = stream
                return
        await self._add(await self.posting.post(self.spot, render.working(self.request.id), may_wait=False))

    async def _update(self, message: Message) -> bool:
        """A stream holds no button, so it ends when Stop is due, which is long before Teams would end it."""
        try:
            if self.stream and not message.buttons and self.stream.takes(safe := harmless(message.markdown)):
                await self.stream.grow(safe)
                return True
            await self._end_stream()
            pages = render.pages(message)
            page = pages[-1] if message.buttons else pages[0]
            await self.posting.update(self.spot, self.page_ids[0], page, may_wait=False)
        except ChatError as error:
            if not error.retryable:
                raise
            return False
        return True
