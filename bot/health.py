"""`/healthz` and `/metrics`. Health comes from the database and the transport's pings, never from traffic."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from storage import orgs
from storage.writer import Writer

PROBE_SECONDS = 3

Probe = Callable[[], Awaitable[bool]]


def mount(app: web.Application, writer: Writer, transports: Mapping[str, Probe]) -> None:
    async def database() -> bool:
        await writer.write(orgs.keys)  # through the writer, so that a stuck lock shows too
        return True

    async def health(_: web.Request) -> web.Response:
        probes = {"database": database, **transports}
        well = await asyncio.gather(*map(_passes, probes.values()))
        failing = [name for name, passed in zip(probes, well, strict=True) if not passed]
        return (
            web.Response(status=503, text=f"failing: {', '.join(failing)}")
            if failing
            else web.Response(text="ok")
        )

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app.router.add_get("/healthz", health)
    app.router.add_get("/metrics", metrics)


async def _passes(probe: Probe) -> bool:
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            return await probe()
    except Exception:
        return False
