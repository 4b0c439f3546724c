"""Serve an aiohttp application on a free loopback port."""

import socket

from aiohttp import web

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 32 * 1024 * 1024


async def serve(routes):
    """Start serving; return the runner, to clean up, and the base URL."""
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes(routes)
    # Tests leave handlers blocked on purpose, so shutdown does not wait for them.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, HOST, 0, backlog=1024).start()
    return runner, f"http://{HOST}:{runner.addresses[0][1]}"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def hang_up(request):
    """Cut the connection. The response returned only satisfies aiohttp and is never sent."""
    if request.transport:
        request.transport.close()
    return web.Response()
