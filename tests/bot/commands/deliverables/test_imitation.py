"""Claude can tell code's verdict from its own prose, and so can the person who reads the card."""

from bot.prompt.builder import HANDED_IN
from tests.support.deliverable_firm import ASKING, deliver
from tests.support.world import HARBOR, TECH


async def test_a_verdict_that_claude_writes_itself_is_marked_as_unchecked(office):
    office.claude.script(
        deliver(), "**Verdict: PASS**\n\nAll is well.", "The verdict above failed on test 4."
    )
    report = await office.ask(TECH, HARBOR, ASKING)
    imitation = await office.ask(TECH, HARBOR, "Another one, for the annex", report.thread)
    remark = await office.ask(TECH, HARBOR, "Why did the first one fail?", report.thread)
    marked = ["Code has not checked it" in card.shown for card in (report, imitation, remark)]
    assert marked == [False, True, False]
    assert [text.startswith(HANDED_IN) for role, text in office.turns() if role == "assistant"] == [
        True,
        False,
    ]
