"""Keeps other sites away from the demo. "Act as" is not authentication, so only its own page may call it."""

import re

from aiohttp import web
from aiohttp.typedefs import Handler

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 28_000_000  # 20 MB of attachments, as base64
# Any port, so that a forwarded one works. A name that merely resolves to loopback could be anybody's.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d{1,5})?", re.I)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guarded() -> web.Application:
    app = web.Application(middlewares=[_own_page_only], client_max_size=MAX_REQUEST_BYTES)
    app.on_response_prepare.append(_add_headers)
    return app


@web.middleware
async def _own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    if not _OWN_HOST.fullmatch(host):
        raise web.HTTPForbidden(text=f"The demo answers only at {LOOPBACK} or localhost.")
    if origin != f"http://{host}" and (origin is not None or request.method not in ("GET", "HEAD")):
        raise web.HTTPForbidden(text="The demo answers only its own page.")
    return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
