"""Connectors through the installed program: across restarts, and against a third party's server."""

import asyncio

import pytest

from tests.rigs import available
from tests.rigs.everything import everything
from tests.support.accounts import MAIL, call, crm, firm_file, give, last_turn, results  # noqa: F401  # noqa: F401
from tests.support.world import HARBOR, TECH


async def test_a_pause_survives_a_restart_and_a_killed_call_is_not_repeated(crm, serving):  # noqa: F811
    async with serving() as office:
        office.claude.script(call("send_mail", **MAIL))
        sent = await office.slack.mention(TECH, HARBOR, "Send it")
        card = await office.card(TECH, "wants to use crm.send_mail")
        await office.settled()
    async with serving() as office:
        crm.gate.clear()
        await office.slack.click(TECH, card, "Allow once")
        await office.slack.until(lambda: crm.calls, 20)
    async with serving() as office:
        answer = await office.reply(HARBOR, sent.ts)
        await office.settled()
    assert "Whether crm.send_mail took effect is unknown" in answer.shown and "unknown" in last_turn(office)
    assert len(crm.calls) == 1 and office.slack.replies(HARBOR, sent.ts) == [answer]
    assert len(office.cli.log("sending")) == 1 and office.cli.sql("SELECT * FROM loops") == []


@pytest.mark.skipif(not available(), reason="run tests/rigs/install.sh")
async def test_server_everything_is_listed_asked_about_classed_and_called(acme, serving, tmp_path):
    async with everything(tmp_path) as url:
        acme.ok("connector", "add", "crm", url)
        acme.ok("credential", "set", "26GT301", "crm", "--none")
        listed = await asyncio.to_thread(acme.ok, "connector", "refresh", "crm")
        assert {"echo", "get-sum", "get-env"} <= set(listed["tools"]) and not any(listed["tools"].values())
        acme.land("tech", "geo-lead", "policy", "propose", "geo", "--deny", "crm.get-env")
        for tool in ("get-sum", "get-tiny-image"):
            acme.ok("--as", "quality", "connector", "class", f"crm.{tool}", "read-only", "--internal")
        async with serving() as office:
            script = (
                call("get-sum", a=2, b=3),
                call("get-sum", a="two"),
                call("get-env"),
                call("get-tiny-image"),
            )
            office.claude.script(*script, call("echo", message="Hello"), "Done.")
            sent = await office.slack.mention(TECH, HARBOR, "Try them")
            card = await office.card(TECH, "wants to use crm.echo")
            added, bad, denied, picture = (results(office, index)[0] for index in range(-4, 0))
            assert "is 5" in added and "do not fit" in bad and "denies crm.get-env" in denied
            assert "[image, not shown" in picture
            await office.slack.click(TECH, card, "Allow once")
            assert (await office.reply(HARBOR, sent.ts)).markdown == "Done."
            assert "Echo: Hello" in last_turn(office)
