"""Questions and confirmations reach both platforms as cards whose buttons work."""

from tests.support.world import CEDAR, OWNER


async def test_a_hold_by_name_is_asked_about_confirmed_and_placed(either):
    which = await either.command(OWNER, CEDAR, "hold place Harbor Road county claim")
    assert which.buttons == ["26GT301 Harbor Road", "26GT302 Cedar Bridge"]
    card = await either.click(OWNER, which, "26GT301 Harbor Road")
    assert "Put 26GT301 Harbor Road on legal hold" in card.shown
    assert either.cli.ok("retention", "acme")["holds"] == []
    assert "is on legal hold" in (await either.click(OWNER, card, "Hold 26GT301")).shown
    [hold] = either.cli.ok("retention", "acme")["holds"]
    assert (hold["node"], hold["reason"]) == ("26GT301", "county claim")
