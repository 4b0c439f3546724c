"""A request that kills the process is set aside, and the bystanders that died with it are not."""

import asyncio
from functools import partial

from bot.jobs.crash_loops import MAX_MARKS
from tests.fakes.claude import Say
from tests.support.world import CEDAR, HARBOR, IT, TECH, Office


async def test_a_request_that_keeps_killing_the_process_is_set_aside(acme, serving, workspace, model, cli):
    office, asked = Office(workspace, model, cli), []

    def reply(body):
        asked.append("deadly" if "deadly" in str(body["messages"]) else "innocent")
        held = asked[-1] == "deadly" or asked.count("innocent") < MAX_MARKS + 1
        return Say(["Half an ", "answer"], pause_after=0) if held else Say("Answered.")

    def under_way(death):
        return asked.count("deadly") == death and asked.count("innocent") >= min(death, MAX_MARKS)

    model.default = reply
    for death in range(1, MAX_MARKS + 2):
        async with serving():
            if death == 1:
                innocent = await workspace.mention(TECH, CEDAR, "An ordinary question about this job")
                deadly = await workspace.mention(TECH, HARBOR, "A deadly question about this other job")
            await workspace.until(partial(under_way, death), 30)
            await asyncio.sleep(0.1)
    async with serving():
        assert "set it aside" in (await office.card(TECH, "stopped 4 times")).shown
        assert "from tech" in (await office.card(IT, "has been set aside")).shown
        assert (await office.reply(CEDAR, innocent.ts)).markdown == "Answered."
        await office.settled()
        await workspace.until(lambda: not workspace.replies(HARBOR, deadly.ts))
    assert asked.count("deadly") == MAX_MARKS + 1 and len(cli.log("set aside")) == 1
