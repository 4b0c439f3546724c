"""Deliverables and confirmations, which reach Teams through no code of their own."""

import pytest

from tests.fakes.claude import Use
from tests.support.deliverable_firm import ASKING, Share, deliver, fields, write_firm
from tests.support.teams_world import teams_firm
from tests.support.world import CHECKER, GEO, HARBOR, LEAD, TECH, in_days


@pytest.fixture
def teams_acme(cli, tmp_path):
    path = write_firm(tmp_path, Share(tmp_path / "share"))
    path.write_text(teams_firm(path))
    cli.ok("apply", path)
    cli.ok("scan")


async def test_a_form_becomes_a_deliverable_in_a_thread_of_its_own(office, teams):
    opener = await office.told(TECH, teams.slash(TECH, HARBOR, "fill density-report"))
    assert "Fill in the form for" in opener.shown and "Column" not in opener.shown
    assert teams.private(TECH) == [opener]
    form = await office.form(TECH, opener, opener.buttons[0])
    typed = [in_days(0), "NG-2", "P-1", "115.8", "4 | 13+50 | 11.23", "None."]
    await teams.submit(TECH, form, zip(form.inputs, typed, strict=True))
    again = teams.modals(TECH)[-1]
    assert "should be at least 60" in again.shown
    await teams.submit(TECH, again, {list(again.inputs)[4]: "4 | 13+50 | 112.3"})
    await teams.until(lambda: any("Send it to me" in message.buttons for message in teams.replies(HARBOR)))
    first, card, *files = teams.replies(HARBOR)
    assert {message.thread for message in (card, *files)} == {first.ts} and "97.0" in card.shown
    await teams.submit(
        CHECKER, await office.form(CHECKER, card, "Return"), {"What should change?": "Retest."}
    )
    await teams.until(lambda: "Returned by checker" in card.shown)


async def test_a_tool_that_needs_a_confirmation_asks_privately(brisk, office, teams):
    office.cli.land("tech", "geo-lead", "policy", "propose", "geo", "--ask", "calculate")
    office.claude.script(Use("calculate", {"expression": "1 + 1"}, wait=0.3), "It is two.")
    sent = await teams.mention(TECH, HARBOR, "What is one and one?")
    [card] = await teams.until(lambda: [m for m in teams.private(TECH) if "Allow once" in m.buttons])
    await office.settled()
    await teams.until(lambda: not teams.replies(HARBOR))
    await teams.click(TECH, card, "Allow once")
    answer = await office.reply(HARBOR, sent.ts)
    assert teams.replies(HARBOR) == [answer] and "It is two." in answer.shown


async def test_a_repeated_row_is_confirmed_in_the_dialog(office, teams):
    opener = await office.told(TECH, teams.slash(TECH, HARBOR, "fill density-report"))
    assert teams.private(TECH) == [opener]
    form = await office.form(TECH, opener, opener.buttons[0])
    typed = [in_days(0), "NG-2", "P-1", "115.8", "4 | 13+50 | 112.3\n" * 2, "None."]
    await teams.submit(TECH, form, zip(form.inputs, typed, strict=True))
    again = teams.modals(TECH)[-1]
    tick = next(iter(again.inputs))
    assert "repeats row 1" in tick
    await teams.submit(TECH, again, {tick: "true"})
    await teams.until(lambda: any("confirmed as right" in card.shown for card in teams.replies(HARBOR)))


async def test_a_form_asked_for_in_a_lines_channel_names_its_project_and_limits(office, teams):
    menu = await office.told(TECH, teams.slash(TECH, GEO, "fill density-report"))
    assert teams.private(TECH) == [menu]
    form = await office.form(TECH, menu, "26GT301 Harbor Road…")
    assert "For 26GT301 Harbor Road" in form.shown and "compaction >= 98 % [R-30]" in form.shown


async def test_each_later_reply_is_put_before_the_reviewer(office, teams):
    office.claude.script(deliver())
    sent = await teams.mention(TECH, HARBOR, ASKING)
    [card] = await teams.until(lambda: [m for m in teams.replies(HARBOR) if "Return" in m.buttons])
    await office.card(CHECKER, "Filed as")
    await office.settled()
    await teams.say(TECH, HARBOR, "Sorry, it was 101.5", sent.ts)
    await teams.say(TECH, HARBOR, "Thanks! 👍", sent.ts)
    held = await office.told(CHECKER, teams.submit(CHECKER, await office.form(CHECKER, card, "Accept")))
    assert "1 later message, from tech" in held.shown and "it was 101.5" in held.shown
    await teams.say(TECH, HARBOR, "Or 99.5", sent.ts)
    assert "Or 99.5" in (await office.click(CHECKER, held, "Accept anyway")).shown


async def test_a_colleagues_reply_outlasts_claudes_revision(office, teams):
    office.claude.script(
        deliver(), Use("tasks_deliver", {"fields": fields(remarks="Good colour."), "document": "correction"})
    )
    sent = await teams.mention(TECH, HARBOR, ASKING)
    await office.card(CHECKER, "Filed as")
    await teams.say(LEAD, HARBOR, "Stop, the gauge was broken", sent.ts)
    await teams.mention(TECH, HARBOR, "Add a remark: good colour", sent.ts)
    [card] = await teams.until(
        lambda: [m for m in teams.replies(HARBOR) if "revision 2" in m.shown and "Return" in m.buttons]
    )
    await office.settled()
    held = await office.told(CHECKER, teams.submit(CHECKER, await office.form(CHECKER, card, "Accept")))
    assert "the gauge was broken" in held.shown
