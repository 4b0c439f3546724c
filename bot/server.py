"""Wires the running bot together: the database, Claude, the front ends and the HTTP server."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
from aiohttp import web

from bot.hosting import claude, listening, until_stopped
from bot.requests.chat import Chats
from bot.requests.dispatcher import Dispatcher
from bot.settings import Settings
from bot.slack.api import TIMEOUT_SECONDS
from bot.slack.app import SlackApp, sign_in
from storage.database import Database
from storage.writer import Writer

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


async def _healthy(_: web.Request) -> web.Response:
    return web.Response(text="ok")
