"""Turns what someone wrote to the bot into a stored request."""

import asyncio
import time
from contextlib import suppress
from weakref import WeakValueDictionary

from bot.chat import quote_origins
from bot.chat.markup import BOT, Content
from bot.chat.platform import ChatError
from bot.jobs.dispatcher import Dispatcher
from bot.teams import reading
from bot.teams.activity import Activity, Party, is_bot
from bot.teams.chat import TeamsChat
from bot.teams.threads import threaded, without_new
from storage import requests
from storage.requests import Request

# Teams waits about 15 seconds for the response, which comes only once the request is stored.
LOOKUP_SECONDS = 4


class Inbox:
    def __init__(self, chat: TeamsChat, dispatcher: Dispatcher) -> None:
        self.chat, self.dispatcher = chat, dispatcher
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def receive(self, activity: Activity) -> None:
        async with self._turn(activity):
            at = activity.timestamp.timestamp() if activity.timestamp else time.time()
            content = await self._read(activity)
            content = await self._completed(activity, content, at) or content
            request = Request.new(
                workspace=self.chat.workspace,
                channel=activity.channel,
                message=activity.id,
                thread=activity.thread or activity.id,
                direct=activity.direct,
                asker=activity.account,
                text=content.text,
                at=at,
                attachments=content.files,
            )
            await quote_origins.note(self.dispatcher.db, request, content.origins)
            await self.dispatcher.receive(request if activity.team else await self._placed(request, content))

    async def edited(self, activity: Activity) -> None:
        async with self._turn(activity):
            delivered = await self._read(activity)
            whole = await self._completed(activity, delivered, time.time())
            if whole:
                text, files = whole.text, whole.files
            elif activity.team:  # a pasted picture has another id here than in Graph, and would seem new
                text, files = delivered.text, ()
            else:
                text, files = without_new(delivered.text), delivered.files
            await self.dispatcher.edited(
                self.chat.workspace, activity.channel, activity.id, text, files, bool(whole)
            )
        if await self._adds_mention(activity):
            await self.receive(activity)

    async def _adds_mention(self, edit: Activity) -> bool:
        """Whether the edited message mentions the bot in public, and was not yet taken as a question."""
        if not edit.addressed or edit.direct or edit.recipient.is_targeted:
            return False
        return not await self.dispatcher.db.read(lambda tx: requests.behind(tx, edit.channel, edit.id, False))

    async def deleted(self, activity: Activity) -> None:
        async with self._turn(activity):
            await self.dispatcher.deleted(self.chat.workspace, activity.channel, activity.id)

    def _turn(self, activity: Activity) -> asyncio.Lock:
        """Returns the thread's lock, which keeps a quick look-up from overtaking a slow one."""
        return self._turns.setdefault(activity.conversation, asyncio.Lock())

    async def words(self, activity: Activity) -> str:
        """Returns what the sender wrote themselves, without quotes."""
        return (await self._read(activity)).words

    async def _read(self, activity: Activity) -> Content:
        meanings = [(markup, await self._meaning(activity, party)) for markup, party in activity.mentions]
        return reading.from_activity(activity, meanings)

    async def _placed(self, request: Request, content: Content) -> Request:
        return await self.dispatcher.db.read(lambda tx: threaded(tx, request, content.origins))

    async def _meaning(self, activity: Activity, party: Party) -> str:
        """Returns the id that a mention stands for, or nothing for what has only a name, such as a tag."""
        if party.id == activity.recipient.id:
            return BOT
        if party.aad_object_id:
            return f"@teams:{party.aad_object_id}"
        with suppress(ChatError, TimeoutError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                place = await self.chat.channels.described(activity.channel)
                if party.type == "team" and party.id == place.team:
                    return f"@group:teams:{place.group}"
                if party.id.startswith("19:"):
                    return f"@channel:teams:{party.id}"
                if party.type != "tag" and not is_bot(party.id):
                    return f"@{(await self.chat.people.member(place, party.id)).account}"
        return ""

    async def _completed(self, activity: Activity, content: Content, at: float) -> Content | None:
        """Adds a channel message's subject and files, which only Graph shows. None if Graph does not show it."""
        if not activity.team:
            return None
        thread = activity.thread or activity.id
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                place = await self.chat.channels.described(activity.channel)
                message = await self.chat.graph.message(place, thread, activity.id)
        except (ChatError, TimeoutError):
            await self.chat.addresses.amend(activity.channel, blind=True)
            return None
        if self.chat.addresses.place(activity.channel).blind:
            await self.chat.addresses.amend(activity.channel, blind=False, seeing_since=at)
        shown = reading.from_graph(message, self.chat.web.cloud.app, place.id, thread)
        return reading.completed(content, shown)
