"""The third-party stand-ins serve the calls that the bot makes, through the stock SDKs."""

import pytest
from aiohttp import web
from anthropic import AsyncAnthropic
from slack_sdk.signature import SignatureVerifier
from slack_sdk.web.async_client import AsyncWebClient

from tests.fakes.loopback import serve
from tests.rigs import Aimock, Emulate, available

pytestmark = pytest.mark.skipif(not available(), reason="run tests/rigs/install.sh")


async def test_emulate_serves_a_mention_and_its_answer():
    async with Emulate() as rig:
        env, events = rig.env(), []

        async def receive(request):
            assert SignatureVerifier(env["SLACK_SIGNING_SECRET"]).is_valid_request(
                await request.text(), request.headers
            )
            events.append((await request.json())["event"])
            return web.Response()

        runner, url = await serve([web.post("/", receive)])
        ts = await rig.mention(url, "hello")
        await runner.cleanup()
        assert [(event["user"], event["ts"], event["text"]) for event in events] == [
            (rig.user, ts, "<@U0BOT> hello")
        ]

        client = AsyncWebClient(env["SLACK_BOT_TOKEN"], env["SLACK_API_URL"])
        identity = await client.auth_test()
        assert (identity["team_id"], identity["user_id"]) == (rig.team, rig.bot_user)
        assert (await client.conversations_info(channel=rig.channel))["channel"]["is_member"]
        assert {rig.user, rig.bot_user} <= set(
            (await client.conversations_members(channel=rig.channel))["members"]
        )
        assert (await client.users_info(user=rig.user))["user"]["id"] == rig.user

        label = {"type": "plain_text", "text": "Why?"}
        blocks = [
            {"type": "markdown", "text": "**Yes**"},
            {"type": "context", "elements": [label]},
            {"type": "actions", "elements": [{"type": "button", "text": label, "action_id": "why"}]},
        ]
        metadata = {"event_type": "answer", "event_payload": {"request": "1"}}
        posted = await client.chat_postMessage(
            channel=rig.channel, thread_ts=ts, text="Wait", blocks=blocks[:1], metadata=metadata
        )
        await client.chat_update(channel=rig.channel, ts=posted["ts"], text="Yes", blocks=blocks)
        [reply] = await rig.replies(ts)
        assert (reply["text"], reply["blocks"], reply["metadata"]) == ("Yes", blocks, metadata)


async def test_aimock_streams_its_fixture():
    async with Aimock([{"match": {"userMessage": "hello"}, "response": {"content": "Hi there."}}]) as rig:
        env = rig.env()
        request = {
            "model": "claude-sonnet-5-6",
            "max_tokens": 99,
            "messages": [{"role": "user", "content": "hello"}],
        }
        async with (
            AsyncAnthropic(base_url=env["ANTHROPIC_BASE_URL"], api_key=env["ANTHROPIC_API_KEY"]) as client,
            client.messages.stream(**request) as stream,
        ):
            assert await stream.get_final_text() == "Hi there."
