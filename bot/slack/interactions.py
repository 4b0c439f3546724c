"""Slash commands, buttons and forms. The reply goes to the caller alone."""

import asyncio
import json
import logging
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

import aiohttp
from slack_bolt.async_app import AsyncAck

from bot.commands.context import Caller
from bot.messages import Reply
from bot.requests.chat import ChatError
from bot.requests.desk import Desk
from bot.slack import render
from bot.slack.api import Json
from bot.slack.chat import SlackChat
from bot.slack.text import plain
from storage.ids import new_id

# Slack gives up on an acknowledgement after three seconds. A slower command is answered afterwards.
ACK_SECONDS = 2.2
RESPONSE_URL_USES = 5

log = logging.getLogger(__name__)


class Interactions:
    def __init__(self, chat: SlackChat, desk: Desk, session: aiohttp.ClientSession) -> None:
        self.chat, self.desk, self.session = chat, desk, session
        self._tasks: set[asyncio.Task[Any]] = set()

    async def slash(self, ack: AsyncAck, command: Json) -> None:
        caller = self.caller(command["user_id"], command["channel_id"])
        reply = self.spawn(
            self.desk.answer(caller, plain(command.get("text", ""), self.chat.identity["user_id"]))
        )
        await asyncio.wait([reply], timeout=ACK_SECONDS)
        pages = _pages(reply.result()) if reply.done() and not reply.result().message.form else []
        if len(pages) == 1:
            await ack(response_type="ephemeral", **pages[0].payload)
        else:
            await ack()
            self.spawn(self.respond(reply, caller, command))

    async def click(self, ack: AsyncAck, body: Json) -> None:
        container = body.get("container") or {}
        thread = container.get("thread_ts") or (body.get("message") or {}).get("thread_ts") or ""
        caller = self.caller(body["user"]["id"], container.get("channel_id", ""), thread)
        order = json.loads(body["actions"][0]["value"])
        reply = self.spawn(self.desk.answer(caller, order["command"], order["args"]))
        await asyncio.wait([reply], timeout=ACK_SECONDS)
        await ack()
        self.spawn(self.respond(reply, caller, body))

    async def submit(self, ack: AsyncAck, body: Json) -> None:
        view = body["view"]
        order = json.loads(view["private_metadata"])
        caller = replace(self.caller(body["user"]["id"]), channel=order["channel"], thread=order["thread"])
        filled = {name: _filled(block["value"]) for name, block in view["state"]["values"].items()}
        args = order["args"] | {name: value for name, value in filled.items() if value}
        reply = self.spawn(self.desk.answer(caller, order["command"], args))
        await asyncio.wait([reply], timeout=ACK_SECONDS)
        if reply.done() and filled and (reply.result().refusal or reply.result().message.form):
            # The form stays open, so that nothing which was typed into it is lost.
            await ack(
                response_action="errors",
                errors={view["blocks"][0]["block_id"]: reply.result().message.text[:2_000]},
            )
        else:
            await ack()
            self.spawn(self.respond(reply, caller, {}))

    async def respond(self, pending: asyncio.Task[Reply], caller: Caller, body: Json) -> None:
        reply = await pending
        if (form := reply.message.form) and body.get("trigger_id"):
            view = render.modal(form, {"channel": caller.channel, "thread": caller.thread})
            with suppress(ChatError):
                await self.chat.api.try_call("views.open", trigger_id=body["trigger_id"], view=view)
                return
        try:
            await self.send(reply, caller, body)
        except (ChatError, aiohttp.ClientError, TimeoutError) as error:
            log.warning("Could not reply in the channel (%r), so the reply goes as a direct message", error)
            for message in reply.messages:
                await self.chat.post(caller.who, "", message, new_id("N"))

    async def send(self, reply: Reply, caller: Caller, body: Json) -> None:
        pages = _pages(reply)
        # A response address works where the bot is not a member, and only it can replace a private menu.
        private_card = (body.get("container") or {}).get("is_ephemeral")
        if ("command" in body or private_card) and len(pages) <= RESPONSE_URL_USES:
            for index, page in enumerate(pages):
                replaces = bool(private_card) and not index and not reply.refusal and len(pages) == 1
                payload = page.payload | {"response_type": "ephemeral", "replace_original": replaces}
                payload |= {"thread_ts": caller.thread} if caller.thread and not replaces else {}
                async with self.session.post(
                    body["response_url"], json=payload, allow_redirects=False
                ) as response:
                    response.raise_for_status()
            return
        for message in reply.messages:
            if caller.channel:
                await self.chat.whisper(caller.channel, caller.thread, caller.who, message)
            else:
                await self.chat.post(caller.who, "", message, new_id("N"))

    def caller(self, user: str, channel: str = "", thread: str = "") -> Caller:
        place = f"slack:{channel}" if channel else ""
        return Caller(f"slack:{user}", workspace=self.chat.workspace, channel=place, thread=thread)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _pages(reply: Reply) -> list[render.Page]:
    return [page for message in reply.messages for page in render.pages(message)]


def _filled(element: Json) -> str | bool:
    match element["type"]:
        case "static_select":
            return str((element.get("selected_option") or {}).get("value", ""))
        case "checkboxes":
            return bool(element.get("selected_options"))
        case "users_select" | "conversations_select":
            chosen = element.get("selected_user") or element.get("selected_conversation")
            return f"slack:{chosen}" if chosen else ""
    return element.get("value") or element.get("selected_date") or ""
