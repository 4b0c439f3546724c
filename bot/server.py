"""Wires the running bot together: the database, Claude, the front ends and the HTTP server."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
from aiohttp import web

from bot.claude.client import Client
from bot.claude.loop import Loop
from bot.prices import priced
from bot.requests.answering import Ask
from bot.requests.chat import Chats
from bot.requests.dispatcher import Dispatcher
from bot.settings import Settings, secret
from bot.slack.api import TIMEOUT_SECONDS
from bot.slack.app import SlackApp, sign_in
from storage.answers import Usage
from storage.database import Database
from storage.writer import Writer
from tree.errors import Refused

log = logging.getLogger(__name__)


async def serve(settings: Settings, database: Database) -> None:
    async with running(settings, database):
        await until_stopped()


@asynccontextmanager
async def running(settings: Settings, database: Database) -> AsyncIterator[str]:
    async with AsyncExitStack() as stack:
        stack.enter_context(database.sole_server())
        writer = Writer(database)
        stack.callback(writer.close)
        session = await stack.enter_async_context(
            aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS), cookie_jar=aiohttp.DummyCookieJar()
            )
        )
        chat = await sign_in(settings, session)
        ask = await stack.enter_async_context(claude(settings))
        dispatcher = Dispatcher(writer, Chats({"slack": chat}), ask, settings.loadpath_model)
        await dispatcher.start()
        stack.push_async_callback(dispatcher.stop)
        slack = SlackApp(settings, chat, dispatcher, session)
        stack.push_async_callback(slack.stop)
        await slack.start()
        app = web.Application()
        app.router.add_get("/healthz", _healthy)
        slack.mount(app)
        address = await stack.enter_async_context(listening(app, settings))
        log.info(
            "Ready at %s, for %s, %s",
            address,
            chat.workspace,
            "in Socket Mode" if slack.socket else "over HTTP",
        )
        yield address


@asynccontextmanager
async def claude(settings: Settings) -> AsyncIterator[Ask]:
    client = Client(secret(settings.anthropic_api_key), settings.anthropic_base_url)
    client.sdk.messages.with_streaming_response  # noqa: B018 - loads now what the first asker would wait for
    priced(Usage(), settings.loadpath_model, time.time())
    try:
        yield lambda body, host: Loop(client, body, host).run()
    finally:
        await client.close()


@asynccontextmanager
async def listening(app: web.Application, settings: Settings) -> AsyncIterator[str]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        host, port = settings.loadpath_host, settings.loadpath_port
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise Refused(
                f"Cannot listen on {host}:{port}: {error.strerror}.", "Set another LOADPATH_PORT."
            ) from None
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def until_stopped() -> None:
    gc.freeze()  # what was loaded at the start lives to the end, and need not be scanned again
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopped.set))
    await stopped.wait()


async def _healthy(_: web.Request) -> web.Response:
    return web.Response(text="ok")
