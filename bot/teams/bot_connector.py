"""The SDK's client for the Bot Connector, carried by the process's one HTTP session."""

import re
import warnings
from functools import cache
from urllib.parse import urlencode

import httpx
from microsoft_teams.api import ApiClient
from microsoft_teams.common.experimental import ExperimentalWarning
from microsoft_teams.common.http.client import Client, MiddlewareContext, MiddlewareNext

from bot.chat.platform import ChatError
from bot.teams.http import Web

_CONVERSATION = re.compile(r"/v3/(?:conversations|teams)/([^/]+)")

# The SDK warns of its own previews on import, and of targeted messages, a channel's only private reply.
warnings.filterwarnings("ignore", category=ExperimentalWarning)


class _Carrier:
    """Takes the place of the SDK's transport, which knows no rate limits and costs more CPU."""

    def __init__(self, web: Web, may_wait: bool) -> None:
        self.web, self.may_wait = web, may_wait

    async def send(self, context: MiddlewareContext, next: MiddlewareNext) -> httpx.Response:
        query = f"?{urlencode(context.params)}" if isinstance(context.params, dict) and context.params else ""
        about = _CONVERSATION.search(context.url)
        lane = f"{context.method == 'GET'} {about[1] if about else ''}"
        scope = self.web.cloud.sdk.bot_scope
        content = await self.web.call(
            scope, context.method, context.url + query, context.json, lane, self.may_wait
        )
        if context.method == "PUT":
            content = b'{"id":""}'  # the SDK insists on an id, which an edit's reply may lack
        if content and not content.lstrip().startswith((b"{", b"[")):
            raise ChatError("an unreadable reply", retryable=True)
        return httpx.Response(200, content=content or b"{}")


@cache
def _unused_transport() -> Client:
    """Makes the transport that the SDK insists on, once, since that loads every trusted certificate."""
    return Client()


class BotConnector:
    def __init__(self, web: Web) -> None:
        self.web = web
        self._clients: dict[tuple[str, bool], ApiClient] = {}

    def at(self, service: str, may_wait: bool = True) -> ApiClient:
        """Returns the client for a service that a validated token named. `may_wait` is for rate limits."""
        if (service, may_wait) not in self._clients:
            http = _unused_transport().clone(share_http=True)
            http.use(_Carrier(self.web, may_wait))
            self._clients[service, may_wait] = ApiClient(service, http, cloud=self.web.cloud.sdk)
        return self._clients[service, may_wait]
