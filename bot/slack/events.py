"""Slack's events. Each is acknowledged only after its listener returns, so what it stored is durable."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from functools import partial

from bot import command_text
from bot.chat import follow_ups, quote_origins, waiting_questions
from bot.chat.member_cache import shared
from bot.chat.platform import Said
from bot.commands.access.app_connections import end_guest
from bot.commands.access.directory_events import ChannelMoved
from bot.commands.context import Caller
from bot.commands.setup import Invited
from bot.jobs.dispatcher import Dispatcher
from bot.json_object import Json
from bot.runtime import rosters
from bot.slack.chat import SlackChat
from bot.slack.directory import SYSTEM_USERS
from bot.slack.interactions import Interactions
from storage import requests
from storage.database import Transaction
from storage.requests import Request
from tree.errors import Refused
from tree.people import everyone_on

# The subtypes of a message that a person has just written.
_WRITTEN = (None, "file_share", "thread_broadcast", "me_message")
_NAMES_SOMEBODY = re.compile(r"<(?:@|!(?:here|channel|everyone|subteam))")


class Events:
    def __init__(self, chat: SlackChat, dispatcher: Dispatcher, interactions: Interactions) -> None:
        self.chat, self.dispatcher, self.runtime = chat, dispatcher, dispatcher.runtime
        self.interactions = interactions
        self._deciding: dict[str, asyncio.Task[bool]] = {}  # whether each reply is for the bot

    def listeners(self) -> dict[str, Callable[[Json], Awaitable[None]]]:
        return {
            "app_mention": self.message,  # Bolt tries them in this order
            "message": self.message,
            "app_home_opened": self.home_opened,
            "channel_id_changed": self.channel_id_changed,
            "channel_left": self.members_changed,
            "group_left": self.members_changed,
            "member_joined_channel": self.members_changed,
            "member_left_channel": self.members_changed,
            "subteam_members_changed": self.group_changed,
            "subteam_updated": self.group_changed,
            "user_change": self.user_changed,
        }

    def is_ignored(self, event: Json) -> bool:
        """Whether the event alone shows that it needs nothing, as most of a channel's do."""
        if event.get("type") not in ("message", "app_mention"):
            return False
        now = event["message"] if event.get("subtype") == "message_changed" else event
        if now.get("bot_id") or (event.get("previous_message") or {}).get("bot_id"):
            return True
        if not _is_overheard(event) or event.get("subtype") not in _WRITTEN or event.get("edited"):
            return False
        # One that names the bot comes as a mention too. Any other can only be a follow-up, in a thread.
        return self._names_me(event) or not event.get("thread_ts")

    async def message(self, event: Json) -> None:
        if self.is_ignored(event):
            return
        direct = event.get("channel_type") == "im" or event["channel"].startswith("D")
        overheard = _is_overheard(event)
        await self._note_change(event, overheard)
        # In a group DM a mention may come as an ordinary message alone. If it comes both ways, one is stored.
        mentions = event["type"] == "app_mention" or self._names_me(event)
        if event.get("user") in (None, *SYSTEM_USERS) or event.get("subtype") not in _WRITTEN:
            return
        if overheard and mentions:
            return  # it comes as a mention too
        if not (direct or mentions or await self._follows_up(event)):
            return
        said = self._as_just_read(event) or await self.chat.heard(event)
        request = Request.new(
            workspace=self.chat.workspace,
            channel=f"slack:{event['channel']}",
            message=said.id,
            thread=event.get("thread_ts") or said.id,
            direct=direct,
            asker=said.speaker,
            text=said.text,
            at=said.at,
            attachments=said.files,
        )
        await quote_origins.note(self.runtime.db, request, said.origins)
        if direct and not request.in_thread:
            request = await self.runtime.db.read(partial(_placed, request=request))
        await self.dispatcher.receive(request)

    async def _follows_up(self, event: Json) -> bool:
        """Whether it is a reply, meant for nobody else, in a thread where only its writer and the bot have spoken."""
        if not event.get("thread_ts") or _NAMES_SOMEBODY.search(event.get("text") or ""):
            return False
        place = f"slack:{event['channel']}", event["thread_ts"], f"slack:{event['user']}"
        decide = partial(
            follow_ups.is_for_the_bot, self.runtime.db, self.runtime.chats, place, event.get("text") or ""
        )
        # While it waits for a rate limit the event is not acknowledged, so Slack sends it again.
        key = f"{event['channel']} {event['ts']}"
        try:
            return await shared(self._deciding, key, lambda _: decide(event["ts"]))
        finally:
            self._deciding.pop(key, None)

    def _as_just_read(self, event: Json) -> Said | None:
        """The reply as its thread showed it, since it may have been edited during a wait for that."""
        read = self.runtime.chats.just_read.get((f"slack:{event['channel']}", event["ts"]))
        return next((one for one in read.said if one.id == event["ts"]), None) if read else None

    async def _was_asked(self, channel: str, event: Json) -> bool:
        """Whether a changed message was for the bot. Of the channel's other talk, not even an id is kept."""
        now, before = event.get("message") or {}, event.get("previous_message") or {}
        if self._names_me(now) or self._names_me(before):
            return True
        id = event.get("deleted_ts") or now.get("ts") or event["ts"]
        thread = now.get("thread_ts") or before.get("thread_ts") or id
        turns = await self.runtime.db.read(lambda tx: requests.thread(tx, channel, thread))
        return any(turn.request.message == id for turn in turns)

    def _names_me(self, message: Json) -> bool:
        return bool(re.search(rf"<@{self.chat.identity['user_id']}[>|]", message.get("text") or ""))

    async def _note_change(self, event: Json, overheard: bool) -> None:
        """Passes on an edit or a deletion. A deleted message that has replies arrives as an edit to a tombstone."""
        workspace, channel = self.chat.workspace, f"slack:{event['channel']}"
        now = event["message"] if event.get("subtype") == "message_changed" else event
        deleted = now.get("subtype") in ("message_deleted", "tombstone")
        if not (deleted or now is not event or event.get("edited")):
            return
        if overheard and not await self._was_asked(channel, event):
            return
        if deleted:
            await self.dispatcher.deleted(workspace, channel, now.get("deleted_ts") or now["ts"])
        else:
            await self.dispatcher.edited(workspace, channel, now["ts"], self.chat.said(now).text)

    async def home_opened(self, event: Json) -> None:
        if event.get("tab") == "home":
            self.interactions.spawn(self.interactions.show_home(self.interactions.caller(event["user"])))

    async def channel_id_changed(self, event: Json) -> None:
        moved = ChannelMoved(old=f"slack:{event['old_channel_id']}", new=f"slack:{event['new_channel_id']}")
        await self.runtime.commands.run(moved, Caller.system(workspace=self.chat.workspace))

    async def members_changed(self, event: Json) -> None:
        channel = f"slack:{event['channel']}"
        self.chat.directory.forget(channel)
        self.dispatcher.readers_changed(channel)
        await self.dispatcher.spread(channel)
        await rosters.refresh(
            self.runtime, await self.runtime.org_of(self.chat.workspace), f"channel:{channel}"
        )
        if event.get("user") == self.chat.identity["user_id"] and event.get("inviter"):
            self.interactions.unprompted(
                event["inviter"], event["channel"], Invited.button("", channel=channel)
            )

    async def group_changed(self, event: Json) -> None:
        group = event.get("subteam_id") or event["subteam"]["id"]
        await rosters.refresh(
            self.runtime, await self.runtime.org_of(self.chat.workspace), f"group:slack:{group}"
        )

    async def user_changed(self, event: Json) -> None:
        profile, org = self.chat.directory.note(event["user"]), await self.runtime.org_of(self.chat.workspace)
        await self.dispatcher.spread(profile.account)
        await rosters.set_deactivated(self.runtime, org, profile.account, profile.deactivated)
        if profile.outsider:
            await self.runtime.db.write(lambda tx: end_guest(tx, org.key, profile.account, time.time()))
        everyone = org.rosters.get(everyone_on("slack"))
        if everyone and (profile.account in everyone.accounts) == (profile.outsider or profile.bot):
            await rosters.refresh(self.runtime, org, everyone.id)  # they became a guest, or ceased to be one
        if profile.outsider or profile.deactivated:
            joined = {roster.id for roster in org.rosters if profile.account in roster.accounts}
            await rosters.refresh_all(self.runtime, org, joined)
        else:
            promoted = {roster.id for roster in org.rosters if profile.account in roster.outsiders}
            await rosters.refresh_all(self.runtime, org, promoted)


def _is_overheard(event: Json) -> bool:
    return event["type"] == "message" and event.get("channel_type") in ("channel", "group")


def _placed(tx: Transaction, request: Request) -> Request:
    """Moves a reply in a direct message's main box to the thread of the menu it answers. A command stays."""
    placed = waiting_questions.under_its_menu(tx, request, any_reply=True)
    if placed.in_thread and request.words and command_text.might_be_command(request.words):
        caller = Caller(request.asker, workspace=request.workspace, channel=request.channel)
        try:
            command, slip = command_text.mentioned(tx, request.words, caller, request.at)
        except Refused:
            return request
        if command and not slip:
            return request
    return placed
