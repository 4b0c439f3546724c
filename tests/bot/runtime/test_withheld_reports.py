"""A report has its number even if its thread may no longer have it."""

from tests.fakes.claude import Use
from tests.support.deliverables import firm_file as firm_file
from tests.support.deliverables import office as office
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.world import HARBOR, TECH


async def test_the_author_of_a_report_that_cannot_be_posted_hears_that_it_is_filed(office):
    fault = office.slack.fail("chat.postMessage", error="invalid_auth", times=10**6)
    office.claude.script(Use("tasks_deliver", {"fields": {"weather": "dry"}, "note": "Noted."}))
    await office.slack.mention(TECH, HARBOR, "A site note for today, please: it was dry.")
    await office.slack.until(lambda: office.cli.sql("SELECT id FROM stalled"))
    office.cli.ok("--as", "geo-lead", "unbind", "--channel", f"slack:{HARBOR}")
    fault.times = 0
    office.cli.ok("outbox", "retry")
    told = await office.card(TECH, "do not ask for it again")
    assert "26GT301" in told.shown and "new thread" not in told.shown
    assert "earlier version" not in told.shown
    await office.slack.click(TECH, told, "Send it to me")
    await office.card(TECH, "it was dry")
