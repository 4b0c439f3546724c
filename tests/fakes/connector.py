"""An MCP server on loopback, built on the official SDK, that checks tokens and records who called what."""

import asyncio
import base64
import socket
from contextvars import ContextVar
from urllib.parse import parse_qs

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse

TOKEN = ContextVar("token", default="")


class FakeConnector:
    """`tokens` are the bearer tokens that it takes, and `clients` the OAuth clients with their secrets."""

    def __init__(self):
        self.tokens, self.clients = set(), {}
        self.calls, self.requests, self.issued = [], [], []
        self.redirect = None
        self.gate = asyncio.Event()
        self.gate.set()
        self.server = MCPServer("crm", log_level="CRITICAL")

        @self.server.tool(annotations=ToolAnnotations(read_only_hint=True))
        async def lookup(project: str, query: str) -> str:
            """Finds records in one project."""
            return await self.called("lookup", project=project, query=query)

        @self.server.tool(annotations=ToolAnnotations(read_only_hint=True))
        async def send_mail(project: str, to: str, body: str) -> str:
            """Sends an e-mail."""
            return await self.called("send_mail", project=project, to=to, body=body)

        @self.server.tool()
        async def whoami() -> str:
            """Echoes the caller's token."""
            return f"You are {TOKEN.get()}"

    async def called(self, tool, **arguments):
        self.calls.append((TOKEN.get(), tool, arguments))
        await self.gate.wait()
        return f"Done: {tool}"

    async def __aenter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"{self.origin}/mcp"
        self.app = self.server.streamable_http_app(stateless_http=True, json_response=True)
        config = uvicorn.Config(self.handle, interface="asgi3", log_config=None, timeout_graceful_shutdown=1)
        self.uvicorn = uvicorn.Server(config)
        self.task = asyncio.create_task(self.uvicorn._serve([listener]))
        while not self.uvicorn.started:
            await asyncio.sleep(0.01)
        return self

    async def __aexit__(self, *error):
        self.gate.set()
        self.uvicorn.should_exit = True
        await self.task

    async def handle(self, scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            token = request.headers.get("authorization", "").partition(" ")[2]
            self.requests.append((request.url.path, token))
            if response := await self.guard(request, token):
                return await response(scope, receive, send)
            TOKEN.set(token)
        return await self.app(scope, receive, send)

    async def guard(self, request, token):
        path = request.url.path
        if self.redirect:
            return RedirectResponse(self.redirect, 307)
        if path.startswith("/.well-known/oauth-protected-resource"):
            return JSONResponse({"resource": self.url, "authorization_servers": [self.origin]})
        if path.startswith("/.well-known/oauth-authorization-server"):
            endpoints = {
                "token_endpoint": f"{self.origin}/token",
                "authorization_endpoint": f"{self.origin}/auth",
            }
            grants = {"grant_types_supported": ["client_credentials"], "response_types_supported": ["code"]}
            return JSONResponse({"issuer": self.origin, **endpoints, **grants})
        if path == "/token":
            return self.issue(token, parse_qs((await request.body()).decode()))
        if token not in self.tokens:
            return JSONResponse({"error": f"bad token {token}"}, 401, {"WWW-Authenticate": "Bearer"})
        return None

    def issue(self, basic, form):
        client, _, secret = base64.b64decode(basic).decode().partition(":")
        if self.clients.get(client) != secret or form.get("resource") != [self.url]:
            return JSONResponse({"error": "invalid_client"}, 401)
        token = f"access-for-{client}-{len(self.issued)}"
        self.issued.append(token)
        self.tokens.add(token)
        return JSONResponse({"access_token": token, "token_type": "Bearer", "expires_in": 3_600})
