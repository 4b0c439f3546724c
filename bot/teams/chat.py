"""Teams as the request path sees it."""

import logging
from collections.abc import Awaitable, Callable

from bot.messages import Message
from bot.requests.chat import ChatError
from bot.settings import Settings
from bot.teams import render
from bot.teams.activity import native
from bot.teams.addresses import Addresses
from bot.teams.channels import Channels
from bot.teams.connector import Connector
from bot.teams.draft import TeamsDraft
from bot.teams.files import Files
from bot.teams.graph import Graph
from bot.teams.offers import Offers
from bot.teams.people import People
from bot.teams.posting import Posting, Spot
from bot.teams.threads import Threads
from bot.teams.web import Web
from storage.requests import Request
from storage.writer import Writer

BLIND = "Teams did not let me read this channel, so Claude did not see any file that is attached here."

log = logging.getLogger(__name__)


class TeamsChat:
    def __init__(self, settings: Settings, web: Web, writer: Writer) -> None:
        self.web, self.workspace = web, f"teams:{web.cloud.tenant}"
        # A cloud without targeted messages might ignore the mark, and show the message to everyone.
        usual = "targeted" if settings.teams_cloud == "public" else "chat"
        self.targets = (settings.teams_private_replies or usual) == "targeted"
        self.addresses, self.graph = Addresses(writer, self.workspace, web.cloud.app), Graph(web)
        self.people = People(Connector(web), self.graph, self.addresses, settings.teams_admin_ids)
        self.channels, self.posting = Channels(self.people), Posting(self.people)
        self.threads, files = Threads(self.graph, self.addresses), Files(self.graph, self.addresses)
        self.offers = Offers(self.posting, files)
        self.profile, self.transcript = self.people.profile, self.threads.transcript
        self.roster, self.audience = self.channels.roster, self.channels.audience
        self.download = files.download
        self._growing: set[TeamsDraft] = set()

    async def outdated(self, subject: str) -> None:
        """Another replica has learned something about this channel or person."""
        await self.addresses.load(subject)
        if place := self.addresses.places.get(subject):
            self.channels.forget(place.team)

    def caveats(self, request: Request) -> list[str]:
        return [BLIND] if self.addresses.place(request.channel).blind else []

    def draft(self, request: Request, remember: Callable[[str], Awaitable[object]]) -> TeamsDraft:
        return TeamsDraft(self.posting, self.threads, self._growing, request, remember)

    async def post(self, channel: str, thread: str, message: Message, key: str) -> tuple[str, str]:
        spot = await self._spot(channel, thread)
        ids = [await self.posting.post(spot, page) for page in render.pages(message)]
        return spot.place.id, spot.posted(ids[-1])

    async def edit(self, channel: str, posted: str, message: Message) -> None:
        thread, _, id = posted.rpartition("/")
        await self.posting.update(self.posting.spot(channel, thread or id), id, render.pages(message)[-1])

    async def whisper(self, channel: str, thread: str, reader: str, message: Message) -> None:
        """A targeted message or, failing that, the reader's personal chat. Never the channel."""
        spot, left = self.posting.spot(channel, thread), render.pages(message)
        try:
            while left and self.targets and not spot.place.direct:
                await self.posting.target(spot, reader, left[0])
                del left[0]
        except ChatError as error:
            if error.passing:
                raise
            log.warning("Teams refused a targeted message (%s), so it goes to the personal chat", error)
        for page in left:
            await self.posting.post(await self.posting.chat_with(reader), page)

    async def hint(self, request: Request, message: Message) -> None:
        spot, page = self.posting.spot(request.channel, request.thread), render.pages(message)[0]
        if request.direct:
            await self.posting.post(spot, page, patient=False)
        elif self.targets:
            await self.posting.target(spot, request.asker, page, patient=False)

    async def attach(self, channel: str, thread: str, name: str, data: bytes, key: str) -> None:
        await self.offers.make(await self._spot(channel, thread), name, data, key)

    async def _spot(self, channel: str, thread: str) -> Spot:
        """A conversation's id has a colon in it, and an Entra id has none."""
        if channel in self.addresses.places or ":" in native(channel):
            return self.posting.spot(channel, thread)
        return await self.posting.chat_with(channel)
