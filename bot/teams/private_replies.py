"""Replies for one reader. They go to the personal chat, unless the operator trusts targeted messages."""

import logging
import time
from dataclasses import replace

from bot.chat.platform import ChatError
from bot.commands.context import Caller
from bot.messages import Message
from bot.teams import render
from bot.teams.posting import Posting, Spot
from storage import key_values
from storage.requests import Request
from tree.times import DAY

ORIGIN_SECONDS = DAY  # as long as a targeted message lasts

log = logging.getLogger(__name__)


class PrivateReplies:
    def __init__(self, posting: Posting, targets: bool) -> None:
        self.posting, self.targets, self.db = posting, targets, posting.addresses.db

    async def post_private(
        self, channel: str, thread: str, reader: str, message: Message, key: str = ""
    ) -> None:
        """Sends a message to one reader. If it cannot, it fails, and never falls back to the channel."""
        spot, origin = self.posting.spot(channel, thread), ""
        if not spot.place.direct:
            if self.targets and await self._targeted(spot, reader, message):
                return
            if spot.place.name:
                message = replace(message, note=f"{message.note}\nFrom #{spot.place.name}".lstrip())
            if message.buttons or message.form:
                origin, ends = f"{channel} {thread}", time.time() + ORIGIN_SECONDS
                await self.db.write(lambda tx: key_values.put(tx, _key(reader, origin), origin, ends))
        chat = await self.posting.chat_with(reader)
        pages = render.pages(message, origin)
        if key:
            await self.posting.post_once(chat, pages, key, retried=True)
        else:
            for page in pages:
                await self.posting.post(chat, page)

    async def hint(self, request: Request, message: Message) -> None:
        spot, page = self.posting.spot(request.channel, request.thread), render.pages(message)[0]
        if request.direct:
            await self.posting.post(spot, page, may_wait=False)
        elif self.targets:
            await self.posting.target(spot, request.asker, page, may_wait=False)

    async def placed(self, caller: Caller, origin: str) -> Caller:
        """Moves a click on a private reply to where that was asked for, if the caller was lately there."""
        if origin and await self.db.read(
            lambda tx: key_values.get(tx, _key(caller.who, origin), time.time())
        ):
            channel, _, thread = origin.partition(" ")
            return replace(caller, channel=channel, thread=thread)
        return caller

    async def _targeted(self, spot: Spot, reader: str, message: Message) -> bool:
        try:
            for page in render.pages(message):
                await self.posting.target(spot, reader, page)
        except ChatError as error:
            if error.retryable:
                raise
            log.warning("Teams refused a targeted message (%s), so it goes to the personal chat", error)
            return False
        return True


def _key(reader: str, origin: str) -> str:
    return f"origin {reader} {origin}"
