"""The demo's workspace as the request path sees it."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.chat.platform import TOO_LARGE, Announce, ChatError, Said, Transcript, Uploads
from bot.chat.ticker import Ticker
from bot.chat.working import Working
from bot.demo.directory import DIRECT, DemoDirectory, direct_channel
from bot.demo.firm import WORKSPACE
from bot.demo.message_store import Board, Post
from bot.markdown import settled
from bot.messages import Message
from storage.requests import Attachment, Request
from tree.readers import Envelope
from tree.times import Instant

FRAME_SECONDS = 0.08
CARD_FRAME_SECONDS = 0.5  # a button that is redrawn while it is pressed misses the press
NAME = r"(?<![\w@])@loadpath(?![\w\-]|\.\w)"
_ADDRESS = re.compile(rf"\A{NAME}[\s,:]*|{NAME}\Z", re.I)


def unaddressed(text: str) -> str:
    return _ADDRESS.sub("", text).strip()


def _said(post: Post) -> Said:
    return Said(post.id, post.at, post.speaker, unaddressed(post.message.text), post.files)


class DemoChat:
    def __init__(self, directory: DemoDirectory, board: Board) -> None:
        self.workspace, self.directory, self.board = WORKSPACE, directory, board
        self.audience = directory.audience

    async def transcript(self, channel: str, thread: str) -> Transcript:
        posts = [p for p in self.board.posts(channel) if p.speaker and thread in (p.id, p.thread)]
        return Transcript(list(map(_said, posts)))

    async def recent(self, channel: str, most: int) -> list[Said]:
        posts = [p for p in self.board.posts(channel) if p.speaker]
        replies = Counter(p.thread for p in posts)
        return [_said(p)._replace(replies=replies[p.id]) for p in posts if not p.thread][-most:]

    async def is_deleted(self, request: Request) -> bool:
        return False

    def caveats(self, request: Request) -> list[str]:
        return []

    def draft(
        self, request: Request, remember: Callable[[str], Awaitable[object]], announce: Announce
    ) -> "DemoDraft":
        return DemoDraft(self.board, request)

    async def post(
        self, channel: str, thread: str, message: Message, key: str, since: Instant | None
    ) -> tuple[str, str]:
        if channel not in self.directory.channels and not channel.startswith(DIRECT):
            person = (await self.directory.org()).person(channel)
            if person is None:
                raise ChatError("channel_not_found", retryable=False, gone=True)
            if channel != person.accounts[0]:
                return channel, ""  # a notice goes to each of their accounts, and the page shows the first
            channel = direct_channel(person)
        post = self.board.keyed(channel, key)
        if post is None:
            if channel.startswith(DIRECT):
                self.board.unread[channel.removeprefix(DIRECT)] += 1
            post = self.board.put(Post(channel, thread, message, key=key))
        return channel, post.id

    async def download(self, attachment: Attachment, most: int) -> bytes:
        if len(data := self.board.files[attachment.id]) > most:
            raise ChatError(TOO_LARGE, retryable=False)
        return data

    async def attach(
        self,
        channel: str,
        thread: str,
        name: str,
        data: bytes,
        key: str,
        envelope: Envelope,
        uploads: Uploads | None = None,
    ) -> None:
        post = self.board.find(*await self.post(channel, thread, Message(), key, None))
        if post and not post.files:
            self.board.put(replace(post, files=(self.board.hold(name, data),)))

    async def edit(self, channel: str, posted: str, message: Message) -> None:
        if post := self.board.find(channel, posted):
            self.board.put(replace(post, message=message))

    async def post_private(
        self, channel: str, thread: str, reader: str, message: Message, key: str = ""
    ) -> None:
        handle = (await self.directory.org()).actor(reader).id
        self.board.put(Post(channel, thread, message, reader=handle))

    async def hint(self, request: Request, message: Message) -> None:
        await self.post_private(request.channel, request.thread, request.asker, message)


class DemoDraft:
    def __init__(self, board: Board, request: Request) -> None:
        self.board, self.request = board, request
        self._working = Working(request.id)
        self.doing = self._working.doing
        self._post: Post | None = None
        self._ticker = Ticker()

    def show(self, pieces: list[str]) -> None:
        self._working.pieces = pieces

    def begin(self, announce: bool) -> None:
        self._ticker.start(self._stream)

    async def finish(self, message: Message, key: str) -> str:
        post = self.board.keyed(self.request.channel, key)
        if post is None:
            post = self.board.put(replace(self._place(), message=message, key=key, streaming=False))
            self._post = None
        self.close()
        return post.id

    async def tidy(self, keep: str, posted: str, late: str) -> None:
        await self.recover(keep)

    async def recover(self, keep: str) -> None:
        for post in self.board.posts(self.request.channel):
            if post.request == self.request.id and not (keep and post.key == keep):
                self.board.remove(post)

    async def discard(self) -> None:
        self.close()

    def close(self) -> None:
        self._ticker.cancel()
        if self._post:
            self.board.remove(self._post)
            self._post = None

    def _place(self) -> Post:
        request = self.request
        return self._post or Post(request.channel, request.thread, Message(), request=request.id)

    async def _stream(self) -> None:
        self._show_frame()
        while await self._ticker.tick(CARD_FRAME_SECONDS if self._working.due else FRAME_SECONDS):
            self._show_frame()

    def _show_frame(self) -> None:
        text = settled(self._working.text)
        message = self._working.card(text) if self._working.due else Message(markdown=text)
        if self._post is None or self._post.message != message:
            self._post = self.board.put(replace(self._place(), message=message, streaming=True))
