"""Staff whose only role is a group's have no handle, and are named on documents all the same."""

import pytest

from tests.support.deliverable_firm import ASKING, accept, cards, deliver, words_in
from tests.support.world import CHECKER, HARBOR, LEAD, in_days


@pytest.mark.parametrize("way", ["mention", "form"])
async def test_the_filed_copies_name_their_author(office, share, way):
    slack = office.slack
    slack.add_user("U0SAM", "Sam Field")
    slack.add_group("S0FIELD", {"U0SAM"})
    await slack.join("U0SAM", HARBOR)
    await office.command(LEAD, HARBOR, "grant <!subteam^S0FIELD> member")
    if way == "mention":
        office.claude.script(deliver())
        [card] = await cards(office, HARBOR, (await slack.mention("U0SAM", HARBOR, ASKING)).ts)
    else:
        await slack.command("U0SAM", HARBOR, "fill density-report")
        [form] = await slack.until(lambda: slack.modals("U0SAM"))
        typed = [in_days(0), "NG-2", "P-1", "115.8", "4 | 13+50 | 112.3", "None."]
        await slack.submit("U0SAM", form, dict(zip(form.inputs, typed, strict=True)))
        posted = slack.channels[HARBOR].messages
        [card] = await slack.until(lambda: [m for m in posted.values() if "Accept" in m.buttons])
    await accept(office, CHECKER, card, {"Reviewer's licence": "PE 1234"})
    await slack.until(lambda: len(share.filed()) == 2)
    accepted, draft = (words_in((share.reports / name).read_bytes()) for name in share.filed())
    assert "Sam Field" in draft and "Sam Field" in accepted
    assert "slack:" not in draft + accepted + card.shown
