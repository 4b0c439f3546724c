"""Tries in one Teams channel, or one person's chat, each feature that answers rely on."""

import asyncio
import time
from collections.abc import Awaitable

from bot.chat.platform import ChatError
from bot.messages import Message, counted
from bot.programs.doctor.bound_channels import audience_of
from bot.programs.doctor.findings import Finding, NotTried
from bot.programs.doctor.interruption import step
from bot.teams import render
from bot.teams.activity import native
from bot.teams.chat import TeamsChat
from bot.teams.graph import NO_CONSENT, channel_path, is_missing
from bot.teams.posting import Spot
from bot.teams.stream import Stream
from storage.ids import new_id
from tree.errors import Refused

# Graph shows a message a moment after the Connector has taken it.
SETTLE_SECONDS, POLL_SECONDS = 15, 1.0
OPENING = "Loadpath is testing itself here, and will delete this in a minute."
MENTION_IT = "Check the id. With `loadpath serve` running, mention the bot there once, and try again."


class TeamsTrial:
    def __init__(self, chat: TeamsChat, channel: str) -> None:
        self.chat, self.posting, self.channel = chat, chat.posting, channel
        self.spot: Spot
        self.posted: list[tuple[Spot, str]] = []
        self.unanswered = False  # a post got no reply, so it may be there with no known id

    async def run(self, findings: list[Finding]) -> None:
        if (await step(findings, "Teams channel", self._find(), MENTION_IT)).remedy:
            return
        try:
            await step(findings, "Teams card", self._card(), MENTION_IT)
            if self.posted:
                await step(findings, "Teams largest card", self._largest_card())
                await step(findings, "Teams thread", self._read_back())
                await step(findings, "Teams files", self._folder())
                await step(findings, "Teams stream", self._stream(), "The bot edits one message instead.")
        finally:
            await step(findings, "Teams clean-up", self._clean_up(), "Delete the test's messages by hand.")

    async def _find(self) -> str:
        if ":" not in native(self.channel):
            if not self.chat.addresses.places:
                raise Refused("Teams has not called the bot yet, so its address is not known.")
            self.spot = await self.posting.chat_with(self.channel)
            return "A personal chat can be opened."
        audience = await audience_of(self.chat, self.channel)
        self.spot = self.posting.spot(self.channel)
        people, guests = counted(len(audience.members), "reader"), counted(len(audience.outsiders), "guest")
        return (
            f"Its type is {self.spot.place.type or 'unknown'}, with {people} and {guests}. Check that by eye."
        )

    async def _card(self) -> str:
        id = await self._post(render.pages(Message(text=OPENING))[0])
        if self.spot.place.team:
            self.spot = self.spot._replace(thread=id)
            self.posted[0] = self.spot, id
        reply = await self._post(render.working(new_id("T")))
        await self.posting.update(self.spot, reply, render.pages(Message(markdown="**An edited** test."))[0])
        return "A card can be posted, replied to and edited."

    async def _largest_card(self) -> str:
        page = render.pages(Message(text="A test of size. " * render.PAGE_SIZE))[0]
        await self.posting.update(self.spot, self.posted[-1][1], page)
        await self.posting.update(self.spot, self.posted[-1][1], render.pages(Message(text="A test."))[0])
        return "A card as large as an answer's can be shown."

    async def _read_back(self) -> str:
        if not self.spot.place.team:
            raise NotTried("Only a channel's threads are read from Teams.")
        deadline = time.monotonic() + SETTLE_SECONDS
        while True:
            try:
                await self.chat.graph.message(self.spot.place, self.spot.thread, self.posted[-1][1])
                return "Graph shows the thread."
            except ChatError as error:
                if error.code == NO_CONSENT:
                    raise Refused(
                        "Graph does not show it, so Claude sees only a thread's mentions, and no files.",
                        "Have a team's owner add the app again, and consent to ChannelMessage.Read.Group. "
                        "A running `serve` can take five minutes to notice.",
                    ) from None
                if not is_missing(error) or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(POLL_SECONDS)

    async def _folder(self) -> str:
        if not (place := self.spot.place).team:
            raise NotTried("In a personal chat, each transfer needs a click.")
        try:
            folder = await self.chat.graph.get(f"{channel_path(place)}/filesFolder", f"files {place.id}")
        except ChatError as error:
            if error.code != NO_CONSENT:
                raise
            raise NotTried("Without Files.Read.All, files in channels are not read.") from None
        if not (folder.get("webUrl") and folder.get("parentReference", {}).get("driveId")):
            raise Refused("Graph does not say where the channel's files are.")
        return "Graph shows the channel's folder."

    async def _stream(self) -> str:
        if not self.spot.place.direct:
            raise NotTried("Teams streams only in a personal chat. Give --channel your Entra object id.")
        stream = Stream(self.posting, self.spot)
        await self._keep(stream.start())
        try:
            await asyncio.sleep(POLL_SECONDS)  # a stream takes one update a second
            await stream.grow("A streamed test.")
        finally:
            await stream.end()
        await self.posting.update(self.spot, stream.id, render.pages(Message(text="A test."))[0])
        return "A finished stream can be edited into a card."

    async def _clean_up(self) -> str:
        failures = []
        for spot, id in reversed(self.posted):
            try:
                conversations = self.posting.connector.at(spot.place.service).conversations
                await conversations.delete_activity(spot.conversation, id)
            except ChatError as error:
                failures.append(error)
        if failures:
            raise Refused(f"Teams would not delete {counted(len(failures), 'message')} ({failures[0]}).")
        if self.unanswered:
            raise Refused("Teams did not answer a post, so that one may be left.")
        return "Everything that the test posted is deleted."

    async def _post(self, page: render.Page) -> str:
        return await self._keep(self.posting.post(self.spot, page))

    async def _keep(self, posting: Awaitable[str]) -> str:
        try:
            self.posted.append((self.spot, await posting))
        except ChatError as error:
            self.unanswered |= error.retryable
            raise
        return self.posted[-1][1]
