"""Posts, replaces and removes the bot's own messages. Each carries a key, by which it can be found again."""

from collections.abc import AsyncIterator

from bot.chat.platform import ChatError
from bot.json_object import Json
from bot.messages import Message
from bot.runtime.exit import check_again
from bot.slack import render
from bot.slack.api import Api, native
from bot.slack.render import Page
from tree.times import Instant

EVENT_TYPE = "loadpath_message"
UNRENDERABLE = ("invalid_blocks", "msg_blocks_too_long", "msg_too_long")
CLOCK_SKEW_SECONDS = 600
PROBE = -1  # in place of a page's number


def metadata(key: str, part: int) -> Json:
    return {"event_type": EVENT_TYPE, "event_payload": {"key": key, "part": part}}


def label(message: Json) -> tuple[str, int]:
    payload = (message.get("metadata") or {}).get("event_payload") or {}
    return payload.get("key", ""), int(payload.get("part", 0))


class Posting:
    def __init__(self, api: Api, identity: Json) -> None:
        self.api, self.identity = api, identity
        self._conversations: dict[str, str] = {}  # the direct one with each person

    def is_mine(self, message: Json) -> bool:
        return bool(
            message.get("user") == self.identity["user_id"]
            or (message.get("bot_id") and message["bot_id"] == self.identity.get("bot_id"))
        )

    def replies(self, channel: str, thread: str) -> AsyncIterator[list[Json]]:
        place = {"channel": native(channel), "ts": thread}
        return self.api.pages(
            "conversations.replies", "messages", **place, limit=1_000, include_all_metadata=True
        )

    async def post(self, channel: str, thread: str, page: Page, key: str, part: int) -> Json:
        args = {
            "channel": native(channel),
            "metadata": metadata(key, part),
            "unfurl_links": False,
            "unfurl_media": False,
        }
        return await self._show("chat.postMessage", page, args | ({"thread_ts": thread} if thread else {}))

    async def post_once(
        self, channel: str, thread: str, pages: list[Page], key: str, since: Instant | None
    ) -> tuple[str, str]:
        """Posts each page once, and returns the conversation and the last `ts`. `since` marks a retry."""
        to, found = native(channel), {}
        conversation = self._conversations.get(to, to)
        if since and conversation.startswith(("U", "W")):
            # Only a post says which conversation is a person's, short of asking for one more scope.
            probe = await self.post(channel, "", render.pages(Message(text="One moment…"))[0], key, PROBE)
            conversation = self._conversations[to] = probe["channel"]
            await self.delete(conversation, probe["ts"])
        if since:
            found = await self._single_out(conversation, thread, key, since)
        for part, page in enumerate(pages):
            if since or part:
                await check_again()  # calls have been made since the last check
            if part in found:
                await self.update(conversation, found[part], page)  # it may have been rewritten since
                continue
            sent = await self.post(channel, thread, page, key, part)
            found[part], conversation = sent["ts"], sent["channel"]
            if conversation != to:
                self._conversations[to] = conversation
        return conversation, found[len(pages) - 1]

    async def _single_out(self, conversation: str, thread: str, key: str, since: Instant) -> dict[int, str]:
        """Deletes all but the newest copy of each page with this key, and returns those that stay."""
        if thread:
            listing = self.replies(conversation, thread)
        else:
            window = {"channel": conversation, "oldest": f"{since - CLOCK_SKEW_SECONDS:.6f}", "limit": 200}
            listing = self.api.pages("conversations.history", "messages", **window, include_all_metadata=True)
        try:
            copies = [m async for page in listing for m in page if self.is_mine(m) and label(m)[0] == key]
        except ChatError as error:
            if error.retryable:
                raise
            return {}  # a message that may be doubled is better than none
        newest: dict[int, str] = {}
        for message in sorted(copies, key=lambda m: float(m["ts"]), reverse=True):
            part = label(message)[1]
            if part == PROBE or newest.setdefault(part, message["ts"]) != message["ts"]:
                await self.delete(conversation, message["ts"])
        return newest

    async def update(self, channel: str, ts: str, page: Page, **extra: Json) -> None:
        await self._show("chat.update", page, {"channel": native(channel), "ts": ts, **extra})

    async def stop(self, channel: str, ts: str) -> None:
        """Ends a message's stream. It is harmless on a message that is not streaming."""
        try:
            await self.api.call("chat.stopStream", channel=native(channel), ts=ts)
        except ChatError as error:
            if error.retryable:
                raise

    async def delete(self, channel: str, ts: str) -> None:
        try:
            await self.api.call("chat.delete", channel=native(channel), ts=ts)
        except ChatError as error:
            if error.code != "message_not_found":
                raise

    async def _show(self, method: str, page: Page, args: Json) -> Json:
        try:
            return await self.api.call(method, **args, **page.payload)
        except ChatError as error:
            # Slack expands Markdown into blocks by rules of its own, and can find the result too much.
            if error.code not in UNRENDERABLE or not page.markdown:
                raise
        await check_again()
        return await self.api.call(method, **args, **render.as_plain(page).payload)
