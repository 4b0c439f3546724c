"""A report is numbered from its project's folder as that is when Claude has finished."""

from tests.fakes.claude import Use
from tests.support.deliverable_firm import ASKING, fields
from tests.support.world import HARBOR, TECH


async def test_a_folder_that_is_renamed_while_claude_works_still_gives_the_next_number(office, share):
    share.reports.mkdir()
    (share.reports / "26GT301-DR-040_r1_accepted.docx").touch()
    slow = Use("tasks_deliver", {"fields": fields()}, text="One moment.", pause_after=0)
    office.claude.script(slow)
    sent = await office.slack.mention(TECH, HARBOR, ASKING)
    await slow.paused.wait()
    share.harbor.rename(share.harbor.with_name("26GT301_Harbour Road"))
    assert (await office.run("scan")).status == 0
    slow.resume()
    assert "DR-041" in (await office.reply(HARBOR, sent.ts, timeout=20)).shown
