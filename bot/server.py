"""Wires the running bot together: the database, Claude, the front ends and the HTTP server."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Protocol

import aiohttp
from aiohttp import web

from bot import health
from bot.hosting import claude, listening, until_stopped
from bot.requests.chat import Chat, Chats
from bot.requests.dispatcher import Dispatcher
from bot.settings import Settings, require_teams_sdk
from bot.slack.api import TIMEOUT_SECONDS
from bot.slack.app import SlackApp, sign_in
from storage.database import Database
from storage.writer import Writer

log = logging.getLogger(__name__)


class FrontEnd(Protocol):
    def mount(self, app: web.Application) -> None: ...

    async def start(self) -> None: ...

    async def stop(self) -> None: ...

    async def healthy(self) -> bool: ...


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
        chats, makers = await _front_ends(settings, session, writer)
        ask = await stack.enter_async_context(claude(settings))
        dispatcher = _dispatcher_for(database)(writer, Chats(chats), ask, settings.loadpath_model)
        dispatcher.desk.turnstile.places = settings.loadpath_concurrency
        await dispatcher.start()
        stack.push_async_callback(dispatcher.stop)
        app = web.Application()
        probes = {}
        for name, make in makers.items():
            front_end = make(dispatcher)
            stack.push_async_callback(front_end.stop)
            await front_end.start()
            front_end.mount(app)
            probes[name] = front_end.healthy
        health.mount(app, writer, probes)
        address = await stack.enter_async_context(listening(app, settings))
        log.info("Ready at %s, for %s", address, " and ".join(makers))
        yield address


def _dispatcher_for(database: Database) -> type[Dispatcher]:
    if not database.shared:
        return Dispatcher
    from bot.requests.replicas import Replica  # it needs the `postgres` extra

    return Replica


async def _front_ends(
    settings: Settings, session: aiohttp.ClientSession, writer: Writer
) -> tuple[dict[str, Chat], dict[str, Callable[[Dispatcher], FrontEnd]]]:
    """Signs in to each platform that is set up. Its app is made later, since that needs the dispatcher."""
    chats: dict[str, Chat] = {}
    makers: dict[str, Callable[[Dispatcher], FrontEnd]] = {}
    if settings.uses_slack:
        slack = chats["slack"] = await sign_in(settings, session)
        how = "in Socket Mode" if settings.slack_app_token else "over HTTP"
        makers[f"{slack.workspace}, {how}"] = lambda dispatcher: SlackApp(
            settings, slack, dispatcher, session
        )
    if settings.uses_teams:
        require_teams_sdk()
        from bot.teams.app import TeamsApp, connect

        teams = chats["teams"] = await connect(settings, session, writer)
        makers[teams.workspace] = lambda dispatcher: TeamsApp(teams, dispatcher)
    return chats, makers
