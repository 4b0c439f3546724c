"""MCP connections: one for each identity, kept warm, and never shared. A failure costs one call."""

import asyncio
import json
import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from bot.certificates import trusted
from tree.errors import Refused
from tree.service_accounts import Connector, ConnectorTool, Identity

if TYPE_CHECKING:
    import httpx2
    from mcp import Client

CALL_SECONDS = 30
CONNECT_SECONDS = 10
IDLE_SECONDS = 300
LISTING_SECONDS = 10
MAX_TOOLS = 500
MAX_DEFINITION_LENGTH = 30_000
MAX_RESULT_LENGTH = 50_000
TOOL_NAME = re.compile(r"[A-Za-z0-9_.\-]{1,90}")

log = logging.getLogger(__name__)


class Unanswered(Refused):
    """The call was sent and no reply came, so it may or may not have taken effect."""


class Result(NamedTuple):
    text: str
    failed: bool


class Connection:
    """The SDK's client must be entered and left by one task, so each connection has its own."""

    def __init__(self, connector: Connector, secret: str) -> None:
        self.connector, self.secret = connector, secret
        self.secrets = {secret, secret.partition(":")[2] if connector.issuer else ""} - {""}
        self.rejected = False
        self.used = time.monotonic()
        self._listing: tuple[float, tuple[ConnectorTool, ...]] = 0.0, ()
        self._client: asyncio.Future[Client | None] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self.task = asyncio.create_task(self._hold())

    async def tools(self) -> tuple[ConnectorTool, ...]:
        """What the server offers now, or did a few seconds ago."""
        if time.monotonic() >= self._listing[0]:
            async with self._using(CONNECT_SECONDS, Refused) as client:
                self._listing = time.monotonic() + LISTING_SECONDS, await self._list(client)
        return self._listing[1]

    async def call(self, name: str, arguments: dict[str, Any]) -> Result:
        from mcp import MCPError

        async with self._using(CALL_SECONDS, Unanswered) as client:
            try:
                result = await client.call_tool(name, arguments)
            except MCPError as error:
                if error.code not in (-32601, -32602):  # unknown method, invalid parameters: it did not run
                    raise
                return Result(self._scrubbed(error.message), True)
        parts = [_text_of(block) for block in result.content] or [json.dumps(result.structured_content)]
        return Result(self._scrubbed("\n".join(parts)), result.is_error)

    def close(self) -> None:
        self._closing.set()

    @property
    def usable(self) -> bool:
        return not self._closing.is_set() and not self.task.done()

    @asynccontextmanager
    async def _using(self, seconds: float, failure: type[Refused]) -> AsyncIterator["Client"]:
        """The SDK's errors can quote the server, and so a token. None of their text goes any further."""
        name, self.used = self.connector.id, time.monotonic()
        client = await asyncio.shield(self._client)
        try:
            if client is None:
                raise ConnectionError
            async with asyncio.timeout(seconds):
                yield client
        except Exception as error:
            log.warning("The connector %s failed: %s", name, type(error).__name__)
            if not isinstance(error, TimeoutError):  # the other calls on a slow connection may still finish
                self.close()
            if self.rejected and not isinstance(error, TimeoutError):  # a slow call did get through
                raise Refused(
                    f"{name} rejected this project's account.", "A lead can set it again."
                ) from None
            kind = Refused if client is None else failure
            raise kind(
                f"{name} {'took too long' if isinstance(error, TimeoutError) else 'did not answer'}."
            ) from None

    async def _hold(self) -> None:
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as deadline, self._connected() as client:
                deadline.reschedule(None)
                self._client.set_result(client)
                while not self._closing.is_set() and time.monotonic() < self.used + IDLE_SECONDS:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._closing.wait(), IDLE_SECONDS / 4)
                self._closing.set()
        except Exception as error:
            log.warning("The connection to %s ended: %s", self.connector.id, type(error).__name__)
        finally:
            if not self._client.done():
                self._client.set_result(None)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator["Client"]:
        await asyncio.to_thread(__import__, "mcp.client.oauth")  # most of a second, the first time
        import httpx2
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        logging.getLogger("mcp").setLevel(logging.CRITICAL)
        hooks: dict[str, list[Any]] = {"response": [self._observe]}
        timeout = httpx2.Timeout(CALL_SECONDS * 2, connect=CONNECT_SECONDS)
        async with httpx2.AsyncClient(
            auth=self._auth(), event_hooks=hooks, timeout=timeout, verify=trusted()
        ) as http:
            transport = streamable_http_client(
                self.connector.url, http_client=http, keep_open_on_network_error=True
            )
            async with Client(transport, cache=None, validate_tool_results=False) as client:
                yield client

    def _auth(self) -> "httpx2.Auth | None":
        from mcp.client.oauth import BearerAuth, ClientCredentialsAuth

        connector = self.connector
        if not self.secret or not connector.issuer:
            return BearerAuth(self.secret) if self.secret else None
        id, _, secret = self.secret.partition(":")
        return ClientCredentialsAuth(
            connector.url,
            issuer=connector.issuer,
            client_id=id,
            client_secret=secret,
            scopes=connector.scopes,
        )

    async def _observe(self, response: "httpx2.Response") -> None:
        """Learns each access token that is sent, so that it can be kept out of results."""
        if token := response.request.headers.get("authorization", "").partition(" ")[2]:
            self.secrets.add(token)
        if response.request.method == "POST":
            self.rejected = response.status_code in (401, 403)

    async def _list(self, client: "Client") -> tuple[ConnectorTool, ...]:
        tools: dict[str, ConnectorTool] = {}
        cursor = None
        for _ in range(MAX_TOOLS):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                description, schema = tool.description or "", json.dumps(tool.input_schema, sort_keys=True)
                if TOOL_NAME.fullmatch(tool.name) and len(description) + len(schema) <= MAX_DEFINITION_LENGTH:
                    tools[tool.name] = ConnectorTool(
                        tool.name, self._scrubbed(description), self._scrubbed(schema)
                    )
            if not (cursor := page.next_cursor) or len(tools) >= MAX_TOOLS:
                break
        return tuple(tools[name] for name in sorted(tools)[:MAX_TOOLS])

    def _scrubbed(self, text: str) -> str:
        forms = {form for one in self.secrets for form in (one, json.dumps(one)[1:-1], quote(one, safe=""))}
        for secret in sorted(forms, key=len, reverse=True):
            text = text.replace(secret, "[secret]")
        if len(text) <= MAX_RESULT_LENGTH:
            return text
        return (
            f"{text[:MAX_RESULT_LENGTH]}\n[Cut here: the result has {len(text):,} characters. Ask for less.]"
        )


def _text_of(block: Any) -> str:
    text = getattr(block, "text", None) or getattr(getattr(block, "resource", None), "text", None)
    return text if isinstance(text, str) else f"[{block.type}, not shown: {getattr(block, 'uri', '')}]"


class Connections:
    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Connection] = {}

    def of(self, org: str, connector: Connector, identity: Identity, secret: str) -> Connection:
        held = self._open.get((org, identity.id))
        same = held and (held.secret, held.connector.url, held.connector.issuer, held.connector.scopes) == (
            (secret, connector.url, connector.issuer, connector.scopes)
        )
        if held and same and held.usable:
            return held
        if held:
            held.close()
        self._open = {key: connection for key, connection in self._open.items() if not connection.task.done()}
        self._open[org, identity.id] = Connection(connector, secret)
        return self._open[org, identity.id]

    async def close(self) -> None:
        for connection in self._open.values():
            connection.close()
        await asyncio.gather(*(connection.task for connection in self._open.values()))


async def list_once(connector: Connector, secret: str) -> tuple[ConnectorTool, ...]:
    connection = Connection(connector, secret)
    try:
        return await connection.tools()
    finally:
        connection.close()
        await connection.task
