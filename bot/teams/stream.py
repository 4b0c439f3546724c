"""A streamed message, which Teams allows in personal chats only, and for two minutes."""

import time
from contextlib import suppress

from microsoft_teams.api.activities.message import MessageActivityInput
from microsoft_teams.api.activities.typing import TypingActivityInput
from microsoft_teams.api.models.channel_data import ChannelData

from bot.chat.platform import ChatError
from bot.teams.posting import Posting, Spot

LIFETIME_SECONDS = 110
MAX_LENGTH = 12_000
WORKING = "Working on it…"


class Stream:
    def __init__(self, posting: Posting, spot: Spot) -> None:
        self.posting, self.spot = posting, spot
        self.id = self.sent = ""
        self._sequence, self._ends = 1, time.monotonic() + LIFETIME_SECONDS

    async def start(self) -> str:
        """Opens the stream and returns its id. It holds no part of the answer yet, since a crash can lose the id."""
        opening = TypingActivityInput(text=WORKING, channel_data=ChannelData(stream_type="informative"))
        self.id = await self.posting.send(self.spot, opening.add_stream_update(1), may_wait=False)
        return self.id

    def takes(self, text: str) -> bool:
        """Whether the stream can still show this text. Each update must begin with the one before."""
        return time.monotonic() < self._ends and text.startswith(self.sent) and len(text) <= MAX_LENGTH

    async def grow(self, text: str) -> None:
        self._sequence += 1
        update = TypingActivityInput(id=self.id, text=text).add_stream_update(self._sequence)
        await self.posting.send(self.spot, update, may_wait=False)
        self.sent = text

    async def end(self) -> None:
        """Turns the stream into an ordinary message, to edit or delete. A card sent now could be split off."""
        final = MessageActivityInput(id=self.id, text=self.sent or WORKING)
        with suppress(ChatError):  # it may have timed out, or the reader stopped it
            await self.posting.send(self.spot, final.add_stream_final())
