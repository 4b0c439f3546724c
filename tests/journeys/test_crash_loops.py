"""A request that kills the process is set aside, and the bystanders that died with it are not."""

import asyncio
from functools import partial

from bot.jobs.crash_loops import DEATHS
from tests.fakes.claude import Say
from tests.support.world import CEDAR, HARBOR, IT, TECH, Office


async def test_a_request_that_keeps_killing_the_process_is_set_aside(
    acme, server, serving, workspace, model, cli
):
    """The innocent one is cut off four times beside the other. Two kills before the last tries count for neither."""
    office, asked, held = Office(workspace, model, cli), [], []

    def reply(body):
        asked.append("deadly" if "deadly" in str(body["messages"]) else "innocent")
        if asked[-1] == "innocent" and asked.count("innocent") == DEATHS:
            return Say("Answered.")
        held.append(asked[-1])
        return Say(["Half an ", "answer"], pause_after=0)

    def under_way(calls):
        return len(held) == calls

    model.default = reply
    for calls in (2, 4, 6, 8, 8, 8, 9):
        if calls == 9:
            server.constants = {("bot.jobs.crash_loops", "CALM_SECONDS"): 0}
        async with serving():
            if calls == 2:
                innocent = await workspace.mention(TECH, CEDAR, "An ordinary question about this job")
                deadly = await workspace.mention(TECH, HARBOR, "A deadly question about this other job")
            await workspace.until(partial(under_way, calls), 30)
            await asyncio.sleep(0.1)
            assert under_way(calls)
    async with serving():
        assert "set it aside" in (await office.card(TECH, "stopped 5 times")).shown
        assert "from tech" in (await office.card(IT, "has been set aside")).shown
        assert (await office.reply(CEDAR, innocent.ts)).markdown == "Answered."
        await office.settled()
        await workspace.until(lambda: not workspace.replies(HARBOR, deadly.ts))
    assert asked.count("deadly") == DEATHS and len(cli.log("set aside")) == 1
