"""A group DM in Slack, and a group chat in Teams: answered when everybody in it may read the answer."""

import pytest

from tests.fakes.claude import Say
from tests.fakes.teams import FakeTeams
from tests.support.conversations import group
from tests.support.world import CHECKER, GUEST, INSIDER, LEAD, STRANGER, TECH

QUESTION = "Does 26GT301 pass at this lift?"


async def test_a_mention_is_answered_and_can_be_accepted(either):
    room = group(either, "G0TRIO", TECH, LEAD, CHECKER)
    await either.chat.say(LEAD, room, "Lunch at 26GT301?")
    answer = await either.ask(TECH, room, QUESTION)
    assert "26GT301" in answer.shown and len(either.claude.requests) == 1
    assert ("only the messages that mention me" in answer.shown) == isinstance(either.chat, FakeTeams)
    await either.chat.click(CHECKER, answer, "Accept")
    await either.chat.until(lambda: "Accepted by" in answer.shown)


async def test_it_is_refused_unless_everybody_may_read_or_a_lead_has_bound_it(either):
    for key, asker, other, question, why in [
        ("G0ONE", TECH, GUEST, QUESTION, "outside the firm"),
        ("G0TWO", INSIDER, INSIDER, "Does 26GT399 pass at this lift?", "restricted"),
        ("G0THREE", LEAD, STRANGER, QUESTION, "Not everyone in this group"),
    ]:
        assert why in (await either.refused(asker, group(either, key, asker, other), question)).shown
    assert "now bound" in (await either.command(LEAD, "G0THREE", "bind 26GT301")).shown
    assert "Accept" in (await either.ask(LEAD, "G0THREE", QUESTION)).buttons


@pytest.mark.usefixtures("brisk")
async def test_somebody_who_joins_meanwhile_stops_the_answer(either):
    room = group(either, "G0PAIR", TECH, LEAD)
    either.claude.script(Say("The confidential answer.", wait=0.4))
    sent = await either.chat.mention(TECH, room, QUESTION)
    await either.chat.until(lambda: either.claude.requests)
    either.chat.channels[room].members.add(STRANGER)
    await either.card(TECH, "Not everyone in this group")
    assert either.chat.replies(room, sent.ts) == []
