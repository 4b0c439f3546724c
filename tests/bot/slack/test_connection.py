"""The bot gets its socket back, and does without what Slack refuses."""

from functools import partial

import pytest
from slack_bolt.async_app import AsyncApp

from bot.slack.app import SocketHandler
from tests.fakes.claude import Say
from tests.support.world import HARBOR, TECH


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("bot.slack.app.WATCH_SECONDS", 0.05)
    monkeypatch.setattr("bot.slack.app.SocketHandler", partial(SocketHandler, ping_interval=0.4))


async def test_a_handshake_that_fails_at_a_refresh_is_tried_again_at_a_new_address(
    quick_retries, office, caplog
):
    courier = office.slack.courier
    [old], courier.failed_handshakes = courier.sockets, 1
    await courier.ask_to_reconnect()
    await office.slack.until(lambda: courier.sockets and old not in courier.sockets)
    assert "Failed to connect" in caplog.text
    caplog.clear()
    assert "Accept" in (await office.ask(TECH, HARBOR, "Well?")).buttons


@pytest.mark.parametrize(
    ("error", "tries"), [("channel_type_not_supported", [1, 1, 2]), ("user_not_found", [1, 2, 3])]
)
async def test_refused_streams_are_left_alone_for_a_day(brisk, office, clock, error, tries):
    office.slack.fail("chat.startStream", error, times=3)
    made = []
    for days in (0, 0, 1.1):
        clock(days)
        office.claude.script(Say("Slow.", wait=0.3))
        assert (await office.ask(TECH, HARBOR, "Well?")).markdown == "Slow."
        made.append(len(office.calls("chat.startStream")))
    assert made == tries


async def test_a_private_reply_comes_in_plain_text_where_markdown_is_refused(office):
    await office.ask(TECH, HARBOR, "Well?")
    [(id,)] = office.cli.sql("SELECT id FROM answers")
    office.slack.fail(
        "response_url", status=500, times=2, when=lambda b: b["blocks"][0]["type"] == "markdown"
    )

    def answers():
        return [message for message in office.slack.private(TECH) if "short answer" in message.shown]

    for count in (1, 2):
        await office.slack.command(TECH, HARBOR, f"answer {id}")
        await office.slack.until(lambda count=count: len(answers()) == count)
    assert not any(message.markdown for message in answers())
    assert sum(body["blocks"][0]["type"] == "markdown" for body in office.calls("response_url")) == 1


async def test_events_that_need_nothing_are_acknowledged_without_bolt(office, monkeypatch):
    dispatched, delivered = [], []
    dispatch, carry = AsyncApp.async_dispatch, office.slack.courier.carry

    async def noting_dispatch(app, request):
        dispatched.append(request.body["event"]["type"])
        return await dispatch(app, request)

    async def noting_carry(delivery, *more):
        await carry(delivery, *more)
        delivered.append(delivery)

    monkeypatch.setattr(AsyncApp, "async_dispatch", noting_dispatch)
    monkeypatch.setattr(office.slack.courier, "carry", noting_carry)
    await office.ask(TECH, HARBOR, "Does it pass?")
    await office.slack.until(lambda: any(one.payload["event"].get("bot_id") for one in delivered))
    assert dispatched == ["app_mention"]
    assert all(one.acked for one in delivered)
