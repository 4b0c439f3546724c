"""Posts, replaces and removes the bot's own messages. Each carries a key, by which it can be found again."""

from collections.abc import AsyncIterator

from bot.requests.chat import ChatError
from bot.slack import render
from bot.slack.api import Api, Json, native
from bot.slack.render import Page

EVENT_TYPE = "loadpath_message"
UNRENDERABLE = ("invalid_blocks", "msg_blocks_too_long", "msg_too_long")


def metadata(key: str, part: int) -> Json:
    return {"event_type": EVENT_TYPE, "event_payload": {"key": key, "part": part}}


def label(message: Json) -> tuple[str, int]:
    payload = (message.get("metadata") or {}).get("event_payload") or {}
    return payload.get("key", ""), int(payload.get("part", 0))


class Posting:
    def __init__(self, api: Api, identity: Json) -> None:
        self.api, self.identity = api, identity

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

    async def update(self, channel: str, ts: str, page: Page, **extra: Json) -> None:
        await self._show("chat.update", page, {"channel": native(channel), "ts": ts, **extra})

    async def stop(self, channel: str, ts: str) -> None:
        """Harmless on a message that is not streaming."""
        try:
            await self.api.call("chat.stopStream", channel=native(channel), ts=ts)
        except ChatError as error:
            if error.passing:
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
        return await self.api.call(method, **args, **render.as_plain(page).payload)
