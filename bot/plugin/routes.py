"""The two addresses that the plugin's hooks call, with a token of the MCP server's."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from bot.mcp_server.rates import PerMinute
from bot.mcp_server.standing import is_staff
from bot.plugin.answers import Answer, RulesWanted, answer_call, answer_rules
from bot.plugin.decisions import Call
from bot.plugin.share import refusal_of
from bot.runtime.runtime import Runtime
from storage import app_connections, audit, orgs
from storage.app_connections import AppConnection
from storage.database import Transaction
from tree.errors import Refused
from tree.org import Org
from tree.people import Actor
from tree.times import Instant

LOGGED_AS = "plugin call"
MAX_A_MINUTE = 3_000  # to each address, for one connection
Question = TypeVar("Question", bound=BaseModel)


def mount(app: web.Application, runtime: Runtime, resource: str) -> None:
    """`resource` is the MCP server's address, to which tokens are bound."""
    app.router.add_post("/mcp/hooks/tool", _handler(runtime, resource, Call, answer_call))
    app.router.add_post("/mcp/hooks/rules", _handler(runtime, resource, RulesWanted, answer_rules))


def _handler(
    runtime: Runtime,
    resource: str,
    kind: type[Question],
    answer: Callable[[Org, Actor, Question, Instant, str], Answer],
) -> Callable[[web.Request], Awaitable[web.Response]]:
    db, threads, rate = runtime.db, runtime.threads, PerMinute()

    async def handle(request: web.Request) -> web.Response:
        token, body = request.headers.get("Authorization", "").removeprefix("Bearer "), await request.read()

        def decide(tx: Transaction) -> tuple[AppConnection, Org, Callable[[str], Answer], Answer]:
            now = time.time()
            if (connection := app_connections.bearer(tx, token, resource, now)) is None:
                raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
            if rate.over(connection.id, MAX_A_MINUTE):
                raise web.HTTPTooManyRequests
            org = orgs.load(tx, connection.org)
            ask = partial(answer, org, org.actor(connection.account), kind.model_validate_json(body), now)
            return connection, org, ask, ask("")

        try:
            connection, org, ask, found = await db.read(decide)
            if not await is_staff(runtime, connection):
                raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
        except Refused as refusal:
            raise web.HTTPServiceUnavailable(text=str(refusal)) from None
        except ValidationError:
            raise web.HTTPBadRequest(text="That is not a question of this version's plugin.") from None
        if found.looks:
            look = partial(refusal_of, threads, org, org.nodes[found.node], found.looks)
            if on_share := await threads.run(look):
                found = ask(on_share)
        if found.logged:  # before the reply, so that nothing is allowed without a record
            who, logged = org.actor(connection.account).id, {**found.logged, "connection": connection.id}
            await db.write(
                lambda tx: audit.append(tx, org.key, time.time(), who, LOGGED_AS, found.node, logged)
            )
        return web.json_response(found.reply)

    return handle
