"""`kill -9` at the worst moments, then a restart, leaves exactly one whole answer."""

from tests.fakes.claude import Say
from tests.support.world import CEDAR, GEO, HARBOR, TECH

LONG = "\n".join(f"Line {number} of a long answer." for number in range(900))


async def test_kills_at_every_stage_of_delivery(acme, serving):
    def holding(method, channel, **more):
        return office.slack.hold(method, when=lambda args: args["channel"] == channel)

    async with serving() as office:
        slack, sent = office.slack, {}

        async def ask(name, channel, reply):
            before = len(office.claude.requests)
            office.claude.script(reply)
            sent[name] = channel, await slack.mention(TECH, channel, f"26GT301 {name}")
            await slack.until(lambda: len(office.claude.requests) > before)

        await ask("in mid-stream", HARBOR, Say(["Half an ", "answer"], pause_after=0))
        await slack.until(
            lambda: any("Half" in m.markdown for m in slack.replies(HARBOR, sent["in mid-stream"][1].ts))
        )
        queued = await slack.mention(TECH, HARBOR, "Queued behind it", sent["in mid-stream"][1].ts)

        held = holding("chat.stopStream", GEO)
        await ask("after the stream was closed", GEO, Say("Streamed whole.", wait=1.2))
        await held.reached

        held = holding("chat.startStream", CEDAR)
        await ask("before the stream's id was stored", CEDAR, Say(["Never ", "sent"], pause_after=0))
        await held.reached

        held = holding("chat.postMessage", HARBOR)
        await ask("after Slack took the post", HARBOR, "Posted whole.")
        await held.reached

        held = holding("chat.postMessage", CEDAR)
        await ask("between two parts", CEDAR, LONG)
        await held.reached
        calls = len(office.claude.requests)

    office.claude.default = Say("Asked again.")
    async with serving() as office:
        for _, delivery in sent.values():
            assert (await slack.redeliver(delivery)).acked
        assert queued.acked
        await office.settled()

    threads = {name: slack.replies(channel, delivery.ts) for name, (channel, delivery) in sent.items()}
    assert not any(message.streaming for messages in threads.values() for message in messages)
    parts = threads.pop("between two parts")
    assert "\n".join(part.markdown for part in parts) == LONG and parts[-1].buttons[0] == "Accept"
    assert {name: [(m.markdown, m.buttons[0]) for m in messages] for name, messages in threads.items()} == {
        "in mid-stream": [("Asked again.", "Accept")] * 2,
        "after the stream was closed": [("Streamed whole.", "Accept")],
        "before the stream's id was stored": [("Asked again.", "Accept")],
        "after Slack took the post": [("Posted whole.", "Accept")],
    }
    assert len(office.claude.requests) == calls + 3
    assert acme.ok("costs", "acme")["estimated_calls"] == 2
    assert "an estimate for 2 calls that a crash cut off" in acme("costs", "acme").out
    assert acme.sql("SELECT * FROM open_calls") == []
    assert acme.ok("audit", "verify")["entries"] == 7
