"""What Loadpath adds to a connector call on a warm connection: rights, policy, secret, scrubbing and log."""

import asyncio
import time
from contextlib import closing
from statistics import median

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from bot.chat.platform import Chats
from bot.runtime.runtime import Runtime
from bot.tool_calls.executor import ToolExecutor
from storage import requests
from storage.database import Database
from storage.requests import Request
from storage.tool_journal import Journal
from storage.writer import AsyncDatabase
from tests.benchmarks.processes import loadpath
from tests.benchmarks.results import figure, row
from tests.fakes.connector import FakeConnector
from tests.support.world import FIRM

CALLS, TOKEN = 200, "dummy-token"
TOOLS = {
    "lookup": ("read-only", {"project": "26GT301", "query": "clay"}),
    "send_mail": ("reversible", {"project": "26GT301", "to": "a@example.com", "body": "Hello"}),
}


async def run(lab):
    async with (
        FakeConnector() as crm,
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}) as http,
    ):
        crm.tokens.add(TOKEN)
        home = await asyncio.to_thread(connected, lab.folder(), crm.url)
        with closing(Database(home)) as database:
            runtime = Runtime.build(AsyncDatabase(database), Chats({}), "")
            async with Client(streamable_http_client(crm.url, http_client=http)) as direct:
                rows = [one for tool in TOOLS for one in await added(runtime, direct, tool)]
            await runtime.connections.close()
    return rows


def connected(home, url):
    (home / "firm.yaml").write_text(FIRM.read_text().replace('"web.*", "documents', '"crm.*", "documents'))
    (home / "token").write_text(TOKEN)
    loadpath(home, "apply", "firm.yaml")
    loadpath(home, "connector", "add", "crm", url)
    loadpath(home, "credential", "set", "geo", "crm", "--file", "token", "--pin", "project")
    loadpath(home, "connector", "refresh", "crm")
    for tool, (nature, _) in TOOLS.items():
        loadpath(home, "--as", "quality", "connector", "class", f"crm.{tool}", nature, "--internal")
    return home


async def added(runtime, direct, tool):
    """The two take turns, so that a busy machine slows both alike."""
    nature, arguments = TOOLS[tool]
    request = Request(tool, "acme", "", "", tool, tool, False, "tech", "", "00", time.time(), node="26GT301")
    await runtime.db.write(lambda tx: requests.add(tx, request))
    ours, theirs = [], []
    for _ in range(CALLS):
        executor = ToolExecutor(runtime, request, Journal(), read_channel=None, drawn=None, attachments={})
        _, text = await timed(
            executor.use("connectors_call", {"tool": f"crm.{tool}", "arguments": arguments}), ours
        )
        assert text == (await timed(direct.call_tool(tool, arguments), theirs)).content[0].text
    (wall, cpu), (direct_wall, direct_cpu) = (map(median, zip(*ms, strict=True)) for ms in (ours, theirs))
    note = f"{figure(wall)} against {figure(direct_wall)}"
    return [
        row(f"Added to a direct SDK call, a {nature} tool", wall - direct_wall, "ms", note, under=10),
        row("Of which CPU; the rest waits for the disk and for a core", cpu - direct_cpu, "ms"),
    ]


async def timed(call, samples):
    wall, cpu = time.perf_counter(), time.process_time()
    result = await call
    samples.append(((time.perf_counter() - wall) * 1_000, (time.process_time() - cpu) * 1_000))
    return result
