"""Closing, archiving, moving, walls, deputies, guests, break-glass and pausing."""

from contextlib import closing

import pytest

from bot import gate
from bot.commands.context import Caller
from bot.commands.nodes.lifecycle import Unarchive
from bot.messages import OPEN_FORM
from tests.fakes.claude import Say
from tests.support.world import AUDITOR, CEDAR, GUEST, HARBOR, IT, LEAD, OWNER, TECH, database_of, in_days
from tree.errors import BadUsage


def can(cli, *question):
    return cli.ok("can", *question)["decision"] == "allow"


def test_a_group_is_closed_and_archived_in_bulk_and_only_an_owner_unarchives(acme):
    acme.ok("--as", "it", "node", "add", "group", "2026", "--under", "geo")
    before = acme.ok("preview", "26GT301")["request"]["system"]
    for key in ("26GT301", "26GT302", "26GT399"):
        acme.ok("--as", "geo-lead", "move", key, "2026")
    assert acme.ok("preview", "26GT301")["request"]["system"] == before
    assert "1 project that you cannot manage" in acme("--as", "geo-lead", "close", "geo/2026").out
    assert not can(acme, "tech", "ask", "26GT301") and can(acme, "checker", "review", "26GT301")
    assert acme.ok("--as", "it", "archive", "2026")["changed"] == ["26GT301", "26GT302"]
    assert can(acme, "tech", "read", "26GT301") and "archived" in acme.refused(
        "--as", "tech", "rule", "retire", "R-40"
    )
    assert "Only an owner" in acme.refused("--as", "quality", "unarchive", "26GT301")
    assert acme.ok("--as", "owner", "unarchive", "2026")["changed"] == ["26GT301", "26GT302"]
    assert can(acme, "checker", "review", "26GT301") and not can(acme, "tech", "ask", "26GT301")


def test_unarchiving_is_checked_against_the_rules_made_meanwhile(acme):
    acme.ok("--as", "geo-lead", "archive", "26GT301")
    acme.land("quality", "owner", "rule", "edit", "R-02", "--enforced")
    assert "R-40 sets language=es, but R-02" in acme.refused("--as", "owner", "unarchive", "26GT301")
    acme.land("owner", "geo-lead", "unarchive", "26GT301", "--retire-conflicts")
    assert "R-40" not in acme.rules("26GT301") and can(acme, "tech", "ask", "26GT301")


def test_an_entry_under_the_old_name_verifies_and_is_found_by_either(acme, monkeypatch):
    assert acme.ok("audit", "search", "--action", "restore")["entries"] == []
    acme.ok("--as", "geo-lead", "archive", "26GT301")
    with monkeypatch.context() as old:
        old.setattr(Unarchive, "words", "restore")
        acme.ok("--as", "owner", "unarchive", "26GT301")
    acme.ok("--as", "geo-lead", "archive", "26GT301")
    acme.ok("--as", "owner", "unarchive", "26GT301")
    acme.ok("audit", "verify")
    for action in ("restore", "unarchive"):
        entries = acme.ok("audit", "search", "--action", action)["entries"]
        assert sorted(entry["action"] for entry in entries) == ["restore", "unarchive"]


def test_a_card_with_the_old_name_says_the_new_one(acme, home):
    with pytest.raises(BadUsage, match="now called `unarchive`"):
        gate.clicked("restore", {"node": "26GT301", "retire_conflicts": True})
    opening = gate.clicked(OPEN_FORM, {"command": "restore", "args": {"node": "26GT301"}})
    with closing(database_of(home)) as database, database.transaction() as tx:
        reply = gate.run(tx, opening, Caller(f"slack:{OWNER}", org="acme"), 0)
    assert "now called `unarchive`" in reply.message.text


async def test_the_old_name_typed_in_chat_runs_nothing_and_offers_the_new_one(office):
    office.cli.ok("--as", "geo-lead", "archive", "26GT302")
    assert "Did you mean unarchive NODE" in (await office.command(OWNER, HARBOR, "restore 26GT302")).shown
    for text in ("restore 26GT302", "restore 26GT302 --except-until 2099-01-01 --reason Resumed"):
        offer = await office.refused(OWNER, HARBOR, text)
        assert "unarchive 26GT302" in offer.shown
    assert not can(office.cli, "geo-lead", "ask", "26GT302")
    assert "Unarchived 26GT302" in (await office.click(OWNER, offer, offer.buttons[0])).shown


def test_a_move_needs_both_parents_no_conflict_the_new_lead_and_consent_to_shed_an_enforced_rule(acme):
    assert "nothing called env" in acme.refused("--as", "geo-lead", "move", "26GT302", "env")
    acme.land(
        "chemist", "env-lead", "rule", "propose", "env", "English.", "--sets", "language=en", "--enforced"
    )
    assert "R-51 (line env) enforces en" in acme.refused("--as", "it", "move", "26GT301", "env")
    id = acme.ok("--as", "it", "move", "26GT302", "env")["proposal"]
    assert acme.ok("--as", "geo-lead", "approve", id, "--unchecked")["state"] == "open"
    acme.ok("--as", "env-lead", "approve", id, "--unchecked")
    assert can(acme, "chemist", "ask", "26GT302") and not can(acme, "tech", "ask", "26GT302")
    id = acme.ok("--as", "it", "move", "26GT302", "geo")["proposal"]
    acme.ok("--as", "geo-lead", "approve", id, "--unchecked")
    assert "R-51" in acme.rules("26GT302")
    acme.ok("--as", "env-lead", "approve", id, "--unchecked")
    assert "R-07" in acme.rules("26GT302")


def test_nobody_gains_rights_by_moving_a_project_to_where_they_hold_more(acme):
    acme.ok("--as", "env-lead", "grant", "it", "viewer", "env")
    assert "proposal" in acme.ok("--as", "it", "move", "26GT302", "env")
    assert not can(acme, "it", "read", "26GT302")


def test_restricting_keeps_its_lead_and_shuts_out_the_rest(acme):
    acme.refused("--as", "it", "restrict", "26GT302")
    acme.ok("--as", "geo-lead", "restrict", "26GT302")
    assert can(acme, "geo-lead", "ask", "26GT302") and not can(acme, "quality", "rules", "26GT302")
    acme.refused("--as", "quality", "unrestrict", "26GT302")
    acme.ok("--as", "geo-lead", "unrestrict", "26GT302")
    assert can(acme, "tech", "ask", "26GT302")


def test_a_deputy_ends_on_the_date_or_with_the_lead_and_passes_on_no_more(acme, clock):
    acme.ok("--as", "geo-lead", "delegate", "tech", "geo", "--until", in_days(5))
    assert can(acme, "tech", "approve", "26GT301")
    assert "own right" in acme.refused("--as", "tech", "delegate", "checker", "geo", "--until", in_days(2))
    assert "ends on" in acme.refused("--as", "tech", "grant", "chemist", "reviewer", "geo")
    clock(6)
    assert not can(acme, "tech", "approve", "26GT301")
    acme.ok("--as", "geo-lead", "delegate", "tech", "geo", "--until", in_days(5))
    acme.ok("--as", "quality", "revoke", "geo-lead", "lead", "geo")
    assert not can(acme, "tech", "approve", "26GT301")


async def test_a_guests_role_ends_by_default(office):
    assert f"until {in_days(90)}" in (await office.command(LEAD, HARBOR, f"grant <@{GUEST}> viewer")).shown


async def test_break_glass_is_announced_expires_and_waits_for_someone_elses_review(office, clock):
    assert "Only an owner" in (await office.command(LEAD, HARBOR, "break-glass auditor geo Curious")).shown
    await office.command(OWNER, HARBOR, "break-glass reviewer 26GT301 Both reviewers are away")
    card = await office.card(AUDITOR, "took the reviewer role for 4 hours. Reason: Both reviewers are away")
    await office.card(LEAD, "Break-glass on 26GT301")
    answer = await office.ask(TECH, HARBOR, "Limit?")
    await office.slack.click(OWNER, answer, "Accept")
    await office.slack.until(lambda: "Accepted by owner (break-glass)" in answer.shown)
    [use] = office.cli.ok("break-glass", "list")["uses"]
    assert "own" in office.cli.refused("--as", "owner", "break-glass", "review", use["id"])
    await office.click(AUDITOR, card, "Mark reviewed")
    assert office.cli.ok("break-glass", "list") == {"uses": []}
    clock(0.2)
    assert not can(office.cli, "owner", "read", "26GT301")


async def test_a_pause_stops_an_answer_that_is_under_way(office, brisk):
    office.claude.script(Say(["Half an ", "answer"], pause_after=0))
    sent = await office.slack.mention(TECH, HARBOR, "Well?")
    await office.slack.until(lambda: any("Half" in m.markdown for m in office.slack.replies(HARBOR, sent.ts)))
    await office.command(IT, HARBOR, "pause geo Wrong limits")
    await office.card(TECH, "geo is paused: Wrong limits")
    assert office.slack.replies(HARBOR, sent.ts) == []
    assert office.cli.sql("SELECT outcome FROM calls") == [("interrupted",)]
    assert "paused" in (await office.refused(TECH, CEDAR, "Limit?")).shown
    await office.command(IT, HARBOR, "resume geo")
    await office.ask(TECH, CEDAR, "Limit?")


async def test_a_pause_with_only_a_reason_offers_the_channels_project(office):
    assert "Pause 26GT301" not in (await office.command(TECH, HARBOR, "pause bad data")).buttons
    offer = await office.command(LEAD, HARBOR, "pause bad data")
    assert offer.buttons == ["Pause 26GT301"] and can(office.cli, "tech", "ask", "26GT301")
    await office.click(LEAD, offer, "Pause 26GT301")
    assert "26GT301 is paused: bad data. Ask a lead" in (await office.refused(TECH, HARBOR, "Limit?")).shown
