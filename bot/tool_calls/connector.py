"""Calls a connector's tool with one identity, after making sure that it is still the tool that was trusted."""

from collections.abc import Awaitable, Callable

from bot.commands.accounts.connectors import ToolsListed
from bot.commands.context import Caller
from bot.json_object import Json
from bot.mcp_client import Result
from bot.runtime.runtime import Runtime
from tree.account_lookup import Reachable
from tree.errors import Refused
from tree.org import Org


async def call_connector(
    runtime: Runtime, org: Org, tool: Reachable, arguments: Json, starting: Callable[[], Awaitable[None]]
) -> Result:
    """Makes the call. `starting` is awaited just before it leaves."""
    secret = await runtime.secret(org, tool.identity)
    connection = runtime.connections.of(org.key, tool.connector, tool.identity, secret)
    listed = await connection.tools()
    known = {one.digest for one in (*tool.connector.tools, *tool.connector.offered)}
    if any(one.digest not in known for one in listed):
        await runtime.commands.run(
            ToolsListed(connector=tool.connector.id, tools=listed), Caller.system(org.key)
        )
    if tool.tool.digest not in {one.digest for one in listed}:
        raise Refused(f"{tool.name} has changed or gone since it was trusted.", "An admin can review it.")
    await starting()
    return await connection.call(tool.tool.name, arguments)
