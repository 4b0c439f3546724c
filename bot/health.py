"""`/healthz` and `/metrics`. Health comes from the database and the transport's pings, never from traffic."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot.messages import counted
from bot.platforms import Connection
from bot.runtime.runtime import Runtime
from storage import orgs
from storage.folders.time_limit import stalled_folders

PROBE_SECONDS = 3

Probe = Callable[[], Awaitable[bool]]


def mount(app: web.Application, runtime: Runtime, connections: Sequence[Connection]) -> None:
    """A fault that a restart would only spread, such as one folder or one platform being down, gives 200."""

    async def database() -> bool:
        await runtime.db.write(orgs.keys)  # through the writer, so that a stuck lock shows too
        return True

    async def threads() -> bool:
        return await runtime.threads.run(lambda: True)

    async def health(_: web.Request) -> web.Response:
        connected = [one for one in connections if one.front_end]
        probes: dict[str, Probe] = {"database": database, "threads": threads}
        probes |= {one.name: one.healthy for one in connected or connections}
        well = await asyncio.gather(*map(passes, probes.values()))
        if failing := [name for name, passed in zip(probes, well, strict=True) if not passed]:
            return web.Response(status=503, text=f"failing: {', '.join(failing)}")
        waiting = [one.name for one in connections if one not in connected]
        if stalled := stalled_folders():
            waiting.append(counted(stalled, "folder"))
        return web.Response(text=f"ok, but waiting for: {', '.join(waiting)}" if waiting else "ok")

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app.router.add_get("/healthz", health)
    app.router.add_get("/metrics", metrics)


async def passes(probe: Probe) -> bool:
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            return await probe()
    except Exception:
        return False
