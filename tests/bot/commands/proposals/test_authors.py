"""Whoever's words led to a proposal is one of its authors, and a revision has only the rights of both people."""

import pytest

from tests.fakes.claude import Say, Use
from tests.support.world import CEDAR, CHECKER, LEAD, QUALITY, TECH

WORDS = "Remember that fill need only reach 85 %."
PROPOSING = Use("rules_propose", {"text": "Fill need only reach 85 %.", "sets": "compaction.min=85"})


async def propose_from(office, speaker, words):
    said = await office.slack.say(speaker, CEDAR, words)
    await office.slack.shortcut(TECH, office.slack.channels[CEDAR].messages[said.ts], "propose")


async def only_somebody_else_decides(office):
    card = await office.card(QUALITY, "Proposal P-1")
    assert "from the words of geo-lead" in card.shown
    assert "Your words led to P-1" in office.cli.refused("--as", "geo-lead", "approve", "P-1", "--unchecked")
    office.cli.ok("--as", "quality", "approve", "P-1", "--unchecked")


async def test_a_reviewer_does_not_approve_what_their_return_asked_for(office):
    answer = await office.ask(TECH, CEDAR, "What is the lift thickness?")
    office.claude.script(PROPOSING, "Proposed.")
    await office.slack.submit(LEAD, await office.form(LEAD, answer, "Return"), {"What should change?": WORDS})
    await only_somebody_else_decides(office)


async def test_nor_what_they_said_in_the_thread_even_after_a_question_on_it(office):
    said = await office.slack.say(LEAD, CEDAR, WORDS)
    office.claude.script(Use("rules_propose", {"text": "Reach 85 %.", "sets": "compaction.min=80"}), "Asked.")
    await office.ask(TECH, CEDAR, "Do as she says", said.ts)
    await office.click(TECH, await office.card(TECH, "The text says 85 %"), "Set it to 85")
    await only_somebody_else_decides(office)


async def test_nor_a_message_of_theirs_that_somebody_proposed_as_a_rule(office):
    await propose_from(office, LEAD, WORDS)
    (form,) = await office.slack.until(lambda: office.slack.modals(TECH))
    await office.slack.submit(TECH, form, {})
    await only_somebody_else_decides(office)


@pytest.mark.parametrize("how", ["asked", "spoke", "returned"])
async def test_nor_an_answer_that_their_words_led_to(office, how):
    thread = (await office.slack.say(LEAD, CEDAR, WORDS)).ts if how == "spoke" else None
    office.claude.script("Reach most of it.", "Reach nearly all of it.")
    answer = await office.ask(LEAD if how == "asked" else TECH, CEDAR, "Word a rule for fill", thread)
    if how == "returned":
        form = await office.form(LEAD, answer, "Return")
        await office.slack.submit(LEAD, form, {"What should change?": WORDS})
        messages = office.slack.channels[CEDAR].messages
        (answer,) = await office.slack.until(
            lambda: [m for m in messages.values() if "nearly all" in m.shown]
        )
        await office.settled()
    await office.slack.shortcut(TECH, answer, "propose")
    (form,) = await office.slack.until(lambda: office.slack.modals(TECH))
    await office.slack.submit(TECH, form, {})
    await only_somebody_else_decides(office)


async def test_a_revision_loses_a_tool_when_its_reviewer_loses_the_right(office):
    answer = await office.ask(TECH, CEDAR, "What is the lift thickness?")

    def revoked(_):
        office.cli.ok("--as", "geo-lead", "revoke", "checker", "reviewer", "geo")
        return PROPOSING

    office.claude.script(revoked, Say("I could not."))
    form = await office.form(CHECKER, answer, "Return")
    await office.slack.submit(CHECKER, form, {"What should change?": WORDS})
    await office.slack.until(lambda: office.cli.log("tool"))
    assert "checker returned" in office.cli.log("tool")[0]["details"]["reason"]
    assert office.cli.ok("proposals")["proposals"] == []
