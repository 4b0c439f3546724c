"""A card names a person or a channel, and does not show its id."""

from tests.support.deliverable_firm import ASKING, accept, cards, deliver
from tests.support.deliverables import firm_file as firm_file
from tests.support.deliverables import office as office
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.world import CHECKER, ENV_LEAD, GUEST, HARBOR, LEAD, TECH, in_days


async def test_a_guest_and_a_channel_are_named(office):
    office.claude.script(deliver())
    sent = await office.slack.mention(TECH, HARBOR, ASKING)
    [card] = await cards(office, HARBOR, sent.ts)
    await office.settled()
    await office.slack.say(GUEST, HARBOR, "It was 101.5", sent.ts)
    held = (await accept(office, CHECKER, card)).shown
    assert "(by their own profile): “It was 101.5”" in held and GUEST not in held

    await office.command(LEAD, HARBOR, f"delegate env-lead geo --until {in_days(2)}")
    await office.command(ENV_LEAD, HARBOR, "outsiders allow")
    assert "other companies in #" in (await office.card(LEAD, "asks to let guests")).shown
