"""Connects to Slack, in Socket Mode or over signed HTTP, and routes what it sends."""

import asyncio
import logging
import re
from typing import Any

import aiohttp
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from bot.chat.platform import ChatError, Unreachable
from bot.jobs.dispatcher import Dispatcher
from bot.json_object import Json
from bot.settings import Settings, secret
from bot.slack import render, self_test
from bot.slack.api import TOKEN_REFUSED, Api
from bot.slack.chat import SlackChat
from bot.slack.events import Events
from bot.slack.interactions import Interactions
from storage.writer import AsyncDatabase
from tree.errors import Refused

WATCH_SECONDS = 5


async def sign_in(settings: Settings, session: aiohttp.ClientSession, db: AsyncDatabase) -> SlackChat:
    return SlackChat(*await authenticate(settings, session), db)


async def authenticate(settings: Settings, session: aiohttp.ClientSession) -> tuple[Api, Json]:
    """Returns the client, and who Slack says that the token is."""
    api = Api(secret(settings.slack_bot_token), settings.slack_api_url, session)
    try:
        identity = await api.read("auth.test")
    except ChatError as error:
        if error.retryable and error.code not in TOKEN_REFUSED:
            raise Unreachable(
                f"Slack does not answer at {settings.slack_api_url} ({error}).", "Check the network."
            ) from None
        raise Refused(
            f"Slack refused SLACK_BOT_TOKEN ({error}).", "Copy the Bot User OAuth Token again."
        ) from None
    # Such a token lists no people or groups unless it names a workspace, so nobody would be seen to leave.
    if identity.get("is_enterprise_install"):
        raise Refused(
            "SLACK_BOT_TOKEN is for a whole Enterprise Grid organization.",
            "Create the app from the manifest, install it in one workspace, and use that token.",
        )
    return api, identity


async def socket_url(api: Api, settings: Settings) -> str:
    try:
        opened = await api.client.apps_connections_open(app_token=secret(settings.slack_app_token))
    except SlackApiError as error:
        if getattr(error.response, "status_code", 502) != 200:
            raise Unreachable("Slack has no socket to give just now.", "Try again.") from None
        raise Refused(
            f"Slack refused SLACK_APP_TOKEN ({error.response.get('error')}).",
            "It needs an app-level token with the scope connections:write.",
        ) from None
    except (aiohttp.ClientError, TimeoutError):
        raise Unreachable("Slack did not answer the request for a socket.", "Check the network.") from None
    return str(opened["url"])


class SocketHandler(AsyncSocketModeHandler):
    """Acknowledges the events that need nothing, such as those of the bot's own posts, without Bolt's work."""

    def __init__(self, app: AsyncApp, token: str, events: Events, **options: Any) -> None:
        super().__init__(app, token, **options)
        self._events = events

    async def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        if req.type == "events_api" and self._events.is_ignored(req.payload.get("event") or {}):
            await client.send_socket_mode_response({"envelope_id": req.envelope_id})
        else:
            await super().handle(client, req)


class SlackApp:
    def __init__(
        self, settings: Settings, chat: SlackChat, dispatcher: Dispatcher, session: aiohttp.ClientSession
    ) -> None:
        self.settings, self.chat, self.runtime = settings, chat, dispatcher.runtime
        interactions = Interactions(chat, dispatcher.runtime, session)
        self.events = Events(chat, dispatcher, interactions)
        self.responder = interactions.responder
        self.socket: AsyncSocketModeHandler | None = None
        self._chores: list[asyncio.Task[None]] = []
        identity = AuthorizeResult(
            enterprise_id=chat.identity.get("enterprise_id"),
            team_id=chat.identity["team_id"],
            bot_id=chat.identity.get("bot_id"),
            bot_user_id=chat.identity["user_id"],
            bot_token=chat.api.client.token,
        )

        async def authorize(team_id: str | None, enterprise_id: str | None) -> AuthorizeResult | None:
            ours = team_id == identity.team_id or (enterprise_id and enterprise_id == identity.enterprise_id)
            return identity if ours else None

        # Bolt warns that it ignores the token in the environment, which is the one that its client has.
        quiet = logging.getLogger("slack_bolt")
        quiet.setLevel(logging.ERROR)
        # By default Bolt acknowledges an event before its listener runs, and a crash then loses it.
        self.bolt = AsyncApp(
            name="loadpath",
            logger=quiet,
            client=chat.api.client,
            authorize=authorize,  # type: ignore[arg-type]  # None is how Bolt is told to refuse
            signing_secret=secret(settings.slack_signing_secret),
            request_verification_enabled=not settings.slack_app_token,
            process_before_response=True,
        )
        for name, listener in self.events.listeners().items():
            self.bolt.event(name)(listener)
        self.bolt.shortcut("propose")(interactions.shortcut)
        self.bolt.command(re.compile(r"/.*"))(interactions.slash)
        self.bolt.action(re.compile(r"run:\d+"))(interactions.click)
        self.bolt.action(self_test.ACTION)(self._test_click)
        self.bolt.options(re.compile(rf"{render.PICK}\w+"))(interactions.suggest)
        self.bolt.view("form")(interactions.submit)

    async def start(self) -> None:
        self._chores.append(asyncio.create_task(self.chat.directory.keep_warm()))
        if token := secret(self.settings.slack_app_token):
            self.socket = SocketHandler(self.bolt, token, self.events)
            self.socket.client.wss_uri = await socket_url(self.chat.api, self.settings)
            self._chores.append(asyncio.create_task(_drop_used_addresses(self.socket)))
            await self.socket.connect_async()  # type: ignore[no-untyped-call]

    async def healthy(self) -> bool:
        """Whether the socket is connected. The client pings Slack, so a quiet workspace counts as healthy."""
        return self.socket is None or await self.socket.client.is_connected()

    async def stop(self) -> None:
        for chore in self._chores:
            chore.cancel()
        if self.socket:
            await self.socket.close_async()  # type: ignore[no-untyped-call]

    async def _test_click(self, ack: AsyncAck, body: Json) -> None:
        await ack()
        self.runtime.tasks.start(self_test.answer_click(self.responder, body))

    async def handle(self, request: web.Request) -> web.Response:
        try:
            incoming = await to_bolt_request(request)
        except (ValueError, AttributeError, TypeError):
            raise web.HTTPBadRequest from None
        return await to_aiohttp_response(await self.bolt.async_dispatch(incoming))


async def _drop_used_addresses(socket: AsyncSocketModeHandler) -> None:
    """Makes a disconnected socket ask Slack for a new address.

    After a failed handshake the SDK retries one address for ever, though its ticket soon expires.
    """
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        if not await socket.client.is_connected():
            socket.client.wss_uri = None
