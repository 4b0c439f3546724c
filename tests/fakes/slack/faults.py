"""Failures and delays that a test arranges for calls yet to come."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes.loopback import hang_up


def rate_limited(seconds):
    body = {"ok": False, "error": "ratelimited"}
    return web.json_response(body, status=429, headers={"Retry-After": str(seconds)})


@dataclass
class Fault:
    method: str
    when: Callable | None
    times: float
    error: str | None
    status: int | None
    after_effect: bool
    retry_after: int

    def response(self, request):
        if self.status == 429 or self.error == "ratelimited":
            return rate_limited(self.retry_after)
        if self.error:
            return web.json_response({"ok": False, "error": self.error}, status=self.status or 200)
        if self.status:
            return web.Response(status=self.status, text="Something went wrong")
        return hang_up(request)


@dataclass
class Hold:
    method: str
    when: Callable | None
    until: Callable
    times: int = 1
    call: tuple | None = None
    released: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def reached(self):
        """Await this for the call, once it has taken effect."""
        return self.until(lambda: self.call, timeout=30)

    def release(self):
        self.released.set()


def take(arranged, call):
    """Use up one turn of the first fault or hold that applies to a call."""
    for each in arranged:
        if each.times > 0 and each.method == call.method and (not each.when or each.when(call.args)):
            each.times -= 1
            return each
    return None
