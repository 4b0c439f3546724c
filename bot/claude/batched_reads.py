"""Lets a reply's next words gather in the system's buffer, so that they do not each wake the process."""

import asyncio
import socket
import sys
from contextlib import suppress
from typing import Any

import httpx2

WAKING_BYTES = 32_768


async def let_gather(response: httpx2.Response, seconds: float) -> None:
    """Holds back the response's next read for that long.

    Linux does the holding, and ends it early if much has come or the socket closes. Elsewhere this only sleeps.
    """
    if sys.platform == "linux" and (connection := _socket_of(response)):
        _wake_at(connection, WAKING_BYTES)
        asyncio.get_running_loop().call_later(seconds, _wake_at, connection, 1)
    else:
        await asyncio.sleep(seconds)


def _socket_of(response: Any) -> socket.socket | None:
    """None once the whole reply has come. The SDK has no public way there, so a later one may give None too."""
    with suppress(AttributeError):
        transport = response.stream._body._stream._aiohttp_response.connection.transport
        found: socket.socket = transport.get_extra_info("socket")
        return found
    return None


def _wake_at(connection: socket.socket, size: int) -> None:
    with suppress(OSError):  # it has closed
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)
