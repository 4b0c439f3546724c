"""Connectors through the installed program: across restarts, and against a third party's server."""

from tests.accounts.conftest import MAIL, call, crm, firm_file, give, last_turn  # noqa: F401
from tests.world import HARBOR, TECH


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
    assert "Whether crm.send_mail took effect is unknown" in answer.shown and "unknown" in last_turn(office)
    assert len(crm.calls) == 1 and office.slack.replies(HARBOR, sent.ts) == [answer]
