"""Vercel's emulate as Slack's Web API, behind a relay that lets the stock Python client reach it."""

import contextlib
import json

import aiohttp
from aiohttp import web
from slack_sdk.web.async_client import AsyncWebClient

from tests.fakes.loopback import HOST, free_port, serve
from tests.fakes.slack.courier import SIGNING_SECRET, signed_headers
from tests.rigs.process import available, running

BOT_TOKEN = "xoxb-rig"
USER_TOKEN = "xoxp-rig"


class Emulate:
    # The first three are built into emulate.
    team = "T000000001"
    user = "U000000001"
    channel = "C000000001"
    bot_user = "U0BOT"

    available = staticmethod(available)

    async def __aenter__(self):
        port = free_port()
        self._upstream = f"http://{HOST}:{port}"
        arguments = ["start", "--service", "slack", "--port", str(port), "--seed", "config.json"]
        arguments += ["--base-url", self._upstream]
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(running("emulate", arguments, port, self._seed()))
            self._http = await stack.enter_async_context(aiohttp.ClientSession())
            relay, url = await serve([web.route("*", "/api/{method}", self._relay)])
            stack.push_async_callback(relay.cleanup)
            self.api_url = f"{url}/api/"
            self.as_bot = AsyncWebClient(BOT_TOKEN, self.api_url, session=self._http)
            self.as_user = AsyncWebClient(USER_TOKEN, self.api_url, session=self._http)
            await self.as_bot.conversations_join(channel=self.channel)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *error):
        await self._stack.aclose()

    def env(self):
        return {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_API_URL": self.api_url,
            "SLACK_SIGNING_SECRET": SIGNING_SECRET,
        }

    async def mention(self, events_url, text, thread=None):
        """Post as the user and deliver the event, which emulate never does; return the message's ts."""
        text = f"<@{self.bot_user}> {text}"
        posted = await self.as_user.chat_postMessage(channel=self.channel, text=text, thread_ts=thread)
        ts = posted["ts"]
        event = posted["message"] | {"type": "app_mention", "channel": self.channel, "team": self.team}
        envelope = {
            "type": "event_callback",
            "team_id": self.team,
            "api_app_id": "A0BOT",
            "event_id": f"Ev{ts}",
        }
        body = json.dumps({**envelope, "event": {**event, "event_ts": ts}})
        headers = {"Content-Type": "application/json", **signed_headers(body)}
        async with self._http.post(events_url, data=body, headers=headers) as response:
            response.raise_for_status()
        return ts

    async def replies(self, ts):
        """The bot's messages in a thread, as dicts."""
        thread = await self.as_user.conversations_replies(
            channel=self.channel, ts=ts, include_all_metadata=True
        )
        return [message for message in thread["messages"] if message.get("user") == self.bot_user]

    async def _relay(self, request):
        # slack-sdk puts many arguments in the query, where emulate does not look.
        raw = await request.read()
        if request.content_type == "application/json" and raw:
            body = {"json": {**request.query, **json.loads(raw)}}
        else:
            body = {"data": {**request.query, **await request.post()}}
        headers = {"Authorization": request.headers.get("Authorization", "")}
        async with self._http.post(self._upstream + request.path, headers=headers, **body) as answer:
            return web.Response(
                body=await answer.read(), status=answer.status, content_type=answer.content_type
            )

    def _seed(self):
        bot = {"app_id": "A0BOT", "bot_id": "B0BOT", "bot_user_id": self.bot_user}
        app = {"name": "Loadpath", "bot_name": "loadpath", "client_id": "1.1", "client_secret": "dummy"}
        tokens = [
            {"token": BOT_TOKEN, "type": "bot", "user_id": self.bot_user, **bot},
            {"token": USER_TOKEN, "type": "user", "user_id": self.user},
        ]
        apps = [{**app, **bot, "redirect_uris": [f"{self._upstream}/unused"]}]
        return {"slack": {"signing_secret": SIGNING_SECRET, "oauth_apps": apps, "tokens": tokens}}
