"""The running bot's threads for slow work, and their way back to the chat platforms."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from bot.chat.platform import EXPIRED, TOO_LARGE, ChatError, Chats
from bot.command_text import without_secret
from bot.commands.replay import AskEach, Replay
from bot.commands.slow import Heard, LinkExpired, Remark, SlowContext
from storage.database import Database
from storage.requests import Attachment
from tree.errors import Refused
from tree.keys import ACCOUNT

T = TypeVar("T")
THREADS = 64  # several times as many as one folder that hangs can hold
CHAT_SECONDS = 150
TRANSCRIPT_SECONDS = 15  # a command does not hold a thread of the pool while a rate limit lasts
NAME_SECONDS = 2
NOT_PERMITTED = ("no access", "no consent", "missing_scope")  # how the codes of such failures begin


class ThreadPool(SlowContext):
    """Its threads are its own, so that a share that hangs cannot hold up reads of the database."""

    has_chat = True

    def __init__(
        self, database: Database, chats: Chats, replay: Replay | None, ask_each: AskEach | None = None
    ) -> None:
        super().__init__(database, replay, ask_each)
        self.chats = chats
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="slow")

    async def run(self, work: Callable[[], T]) -> T:
        self._loop = asyncio.get_running_loop()
        return await self._loop.run_in_executor(self._threads, work)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def download(self, channel: str, attachment: Attachment, most: int) -> bytes:
        try:
            return self._wait(self.chats[channel].download(attachment, most))
        except ChatError as error:
            if error.code == TOO_LARGE:
                raise Refused(
                    f"{attachment.name} is over the limit of {most / 1e6:g} MB.", "Split it up."
                ) from None
            cause = f"{attachment.name} could not be fetched ({error})"
            if error.code.startswith(NOT_PERMITTED):
                raise Refused(
                    f"{cause}: ask an admin to check my permission to read files, with `loadpath doctor`.",
                    "Until then, paste its text.",
                ) from None
            refusal = LinkExpired if error.code == EXPIRED else Refused
            raise refusal(f"{cause}.", "Attach it again.") from None

    def said(self, channel: str, thread: str) -> Heard | None:
        try:
            transcript = self._wait(self.chats[channel].transcript(channel, thread), TRANSCRIPT_SECONDS)
        except ChatError:
            return Heard((), whole=False)
        remarks = (
            Remark.of(one.id, one.at, one.speaker, without_secret(one.text), one.files)
            for one in transcript.said
        )
        names: dict[str, str] = {}
        with suppress(ChatError):  # an account's id will do
            for who in filter(ACCOUNT.fullmatch, dict.fromkeys(one.speaker for one in transcript.said)):
                names[who] = self._wait(self.chats.directory(who).profile(who), NAME_SECONDS).name
        return Heard(
            tuple(one._replace(name=names.get(one.speaker, "")) for one in remarks), transcript.whole
        )

    def _wait(self, call: Coroutine[Any, Any, T], seconds: float = CHAT_SECONDS) -> T:
        pending = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return pending.result(seconds)
        except TimeoutError:
            pending.cancel()
            raise ChatError("it took too long", retryable=True) from None
