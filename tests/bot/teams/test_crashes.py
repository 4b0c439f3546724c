"""`kill -9` at each step of delivery, then a restart and redelivery, leaves exactly one answer."""

from bot.runtime.exit import WORKING
from tests.fakes.claude import Say
from tests.support.world import CEDAR, CHECKER, GEO, HARBOR, TECH


async def test_kills_at_every_stage_of_delivery(teams_acme, server, teams, model, idle):
    sent = {}

    async def start():
        await server.start(teams.env() | model.env())
        teams.events_url = f"{server.url}/api/messages"

    async def ask(name, user, channel, reply, held=None):
        room = teams.channels[channel].id
        hold = held and teams.hold(held, lambda c: c.path["conversation"].startswith(room) and not c.query)
        model.script(reply)
        sent[name] = channel, await teams.mention(user, channel, f"26GT30{1 + (channel == CEDAR)} {name}")
        await (
            hold.reached
            if hold
            else teams.until(lambda: any("Half" in m.shown for m in teams.replies(channel)))
        )

    await start()
    await ask("in mid-edit", TECH, HARBOR, Say(["Half an ", "answer"], pause_after=0))
    await ask("in mid-stream", CHECKER, teams.dm(CHECKER), Say(["Half an ", "answer"], pause_after=0))
    await ask("before the placeholder's id was stored", TECH, CEDAR, "Saved.", "send")
    await ask("after Teams took the answer", TECH, GEO, "Saved.", "update")
    await server.kill()

    model.default, teams.stream_seconds = Say("Asked again."), 0
    await start()
    for _, delivery in sent.values():
        assert (await teams.redeliver(delivery)).acked
    await idle.settled()

    shown = {n: [m.shown.split("\n")[0] for m in teams.replies(c, d.ts)] for n, (c, d) in sent.items()}
    # A personal chat also gets a word to wait, if the checks are slow. The stream that was cut off had text.
    shown["in mid-stream"] = [line for line in shown["in mid-stream"] if line != WORKING]
    assert shown == {
        "in mid-edit": ["Asked again."],
        "in mid-stream": ["Asked again."],
        "before the placeholder's id was stored": ["Saved."],
        "after Teams took the answer": ["Saved."],
    }
    assert len(model.requests) == 6
