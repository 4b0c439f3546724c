"""Who may ask, and in front of whom."""

import time
from contextlib import closing

import pytest

from bot.messages import Message
from storage import outbox
from storage.writer import AsyncDatabase
from tests.fakes.claude import Say
from tests.support import quick_yaml
from tests.support.world import (
    BACKROOM,
    CHEMIST,
    FALCON,
    GUEST,
    HARBOR,
    INSIDER,
    IT,
    LEAD,
    LOBBY,
    MILL,
    STRANGER,
    TECH,
    database_of,
)


@pytest.mark.parametrize(
    ("user", "channel", "words"),
    [
        (TECH, LOBBY, "not bound"),
        (STRANGER, HARBOR, "no role"),
        (CHEMIST, HARBOR, "no role"),
        (IT, HARBOR, "No grant allows ask"),
        (TECH, MILL, "25GT100 is closed"),
    ],
)
async def test_a_refusal_is_short_private_and_costs_nothing(office, user, channel, words):
    told = await office.refused(user, channel, "What is the limit?")
    assert words in told.shown and told.ephemeral and len(told.shown) < 200
    assert len(office.cli.log("refusal")) == 1


async def test_a_guest_stops_answers_until_a_lead_allows_outsiders(office):
    await office.ask(TECH, HARBOR, "Before")
    await office.slack.join(GUEST, HARBOR)
    assert "has guests" in (await office.refused(TECH, HARBOR, "Limit?")).shown
    for user in (TECH, IT):
        assert "may not" in (await office.command(user, HARBOR, "outsiders allow")).shown
    await office.command(LEAD, HARBOR, "outsiders allow")
    await office.ask(TECH, HARBOR, "Limit?")
    assert "R-01" in office.system()
    assert "no role" in (await office.refused(GUEST, HARBOR, "Limit?")).shown


async def test_a_guest_is_noticed_even_if_the_event_never_came(office):
    await office.ask(TECH, HARBOR, "Before")
    office.slack.channels[HARBOR].members.add(GUEST)
    assert "has guests" in (await office.refused(TECH, HARBOR, "Limit?")).shown


@pytest.mark.parametrize("flag", ["is_ext_shared", "is_pending_ext_shared"])
async def test_a_share_with_another_company_stops_answers_at_once(office, flag):
    await office.ask(TECH, HARBOR, "Before")
    setattr(office.slack.channels[HARBOR], flag, True)
    assert "another company" in (await office.refused(TECH, HARBOR, "Limit?")).shown


async def test_unknown_readers_mean_no_answer_until_a_retry(office):
    office.slack.fail("conversations.members", status=500, times=3)
    told = await office.refused(TECH, HARBOR, "Limit?")
    assert "cannot tell who can read" in told.shown
    await office.slack.click(TECH, told, "Retry")
    await office.slack.until(lambda: office.posts(HARBOR))


async def test_a_denied_person_who_can_read_along_stops_answers(office):
    await office.command(LEAD, BACKROOM, "bind 26GT301")
    await office.command(LEAD, HARBOR, f"deny <@{CHEMIST}> --yes")
    assert "denied on 26GT301" in (await office.refused(TECH, HARBOR, "Limit?")).shown
    await office.ask(TECH, BACKROOM, "Limit?")
    await office.slack.join(CHEMIST, BACKROOM)
    assert "denied on 26GT301" in (await office.refused(TECH, BACKROOM, "Limit?")).shown


async def test_a_restricted_project_needs_its_channel_to_stay_private(office):
    await office.ask(INSIDER, FALCON, "Status?")
    office.slack.channels[FALCON].is_private = False
    assert "restricted" in (await office.refused(INSIDER, FALCON, "Status?")).shown
    assert "public" in (await office.command(INSIDER, LOBBY, "bind 26GT399")).shown


async def test_a_binding_follows_a_rename_and_a_new_id(office):
    first = await office.ask(TECH, HARBOR, "The first question")
    await office.settled()
    office.slack.channels[HARBOR].name = "something-else"
    assert (await office.slack.change_channel_id(HARBOR, "C0MOVED")).acked
    assert "26GT301" in (await office.ask(TECH, "C0MOVED", "Still there?", first.thread)).shown
    assert [role for role, _ in office.turns()] == ["user", "assistant", "user"]


async def test_a_deactivated_person_loses_access_under_every_name(office):
    assert (await office.slack.deactivate(LEAD)).acked
    assert office.cli.ok("can", "geo-lead", "rules", "geo") == {
        "decision": "deny",
        "reasons": ["geo-lead is deactivated."],
    }
    office.cli.refused("--as", "geo-lead", "grant", "chemist", "member", "geo")


async def test_a_private_channels_full_members_can_hold_a_role(office):
    await office.command(LEAD, BACKROOM, "bind 26GT302")
    await office.command(LEAD, BACKROOM, f"grant <#{BACKROOM}> member")
    await office.command(LEAD, BACKROOM, "outsiders allow")
    await office.slack.join(GUEST, BACKROOM)
    await office.ask(STRANGER, BACKROOM, "Limit?")
    assert "no role" in (await office.refused(GUEST, BACKROOM, "Limit?")).shown
    await office.slack.leave(STRANGER, BACKROOM)
    assert office.cli.ok("can", f"slack:{STRANGER}", "ask", "26GT302")["decision"] == "deny"


async def test_a_user_group_holds_a_role_and_follows_its_members(office):
    office.slack.add_group("S0FIELD", {STRANGER})
    assert "at most member" in (await office.command(LEAD, HARBOR, "grant <!subteam^S0FIELD> lead")).shown
    await office.command(LEAD, HARBOR, "grant <!subteam^S0FIELD> member")
    await office.ask(STRANGER, HARBOR, "Limit?")
    await office.slack.set_group("S0FIELD", {CHEMIST})
    assert "no role" in (await office.refused(STRANGER, HARBOR, "Limit?")).shown
    await office.ask(CHEMIST, HARBOR, "Limit?")


async def test_a_group_granted_on_the_command_line_is_looked_up(office):
    office.slack.add_group("S0FIELD", {STRANGER})
    office.cli.ok("--as", "geo-lead", "grant", "group:slack:S0FIELD", "member", "geo")
    await office.slack.until(lambda: office.cli.sql("SELECT 1 FROM rosters"))
    await office.ask(STRANGER, HARBOR, "Limit?")


async def test_somebody_whose_role_is_a_groups_is_shown_by_name(office):
    office.slack.add_user("U0SAM", "Sam Field")
    office.slack.add_group("S0FIELD", {STRANGER, "U0SAM"})
    await office.command(LEAD, HARBOR, "grant <!subteam^S0FIELD> member")
    await office.ask(STRANGER, HARBOR, "Limit?")
    await office.command("U0SAM", HARBOR, "rule propose Always name the pier.")
    assert "Sam Field" in (await office.card(LEAD, "Always name the pier.")).shown
    await office.slack.set_group("S0FIELD", set())
    log = (await office.command(LEAD, HARBOR, "audit search 26GT301")).shown
    assert "Sam Stranger: answer" in log and "Sam Field: rule propose" in log


async def test_somebody_whom_a_firm_file_names_by_account_is_shown_by_name(office, tmp_path):
    office.slack.add_user("U0SAM", "Sam Field")
    firm = quick_yaml.load(office.cli("export").out)
    firm["grants"].setdefault("member", []).append("slack:U0SAM")
    (tmp_path / "by-id.yaml").write_text(quick_yaml.dump(firm))
    office.cli.ok("apply", tmp_path / "by-id.yaml")
    office.cli.ok("--as", "quality", "approve", "P-1")
    await office.command("U0SAM", HARBOR, "rule propose Always name the pier.")
    assert "Sam Field" in (await office.card(LEAD, "Always name the pier.")).shown


async def test_an_answer_waits_while_the_bot_is_out_of_a_private_channel(office):
    await office.command(LEAD, BACKROOM, "bind 26GT301")
    office.claude.script(Say(["Paid ", "answer"], wait=0.3))
    sent = await office.slack.mention(TECH, BACKROOM, "What is the limit?")
    await office.slack.until(lambda: office.claude.requests)
    fault = office.slack.fail("conversations.info", error="channel_not_found", times=10**6)
    await office.slack.join(CHEMIST, BACKROOM)  # any news of its members makes the bot look again
    await office.slack.until(lambda: "channel_not_found" in office.cli("--as", "it", "outbox").out)
    fault.times = 0
    office.cli.ok("--as", "it", "outbox", "retry")
    assert "Paid answer" in (await office.reply(BACKROOM, sent.ts)).shown
    assert len(office.claude.requests) == 1


async def test_a_deny_counts_the_channel_of_a_restricted_project(office):
    office.cli.ok("--as", "insider", "grant", "tech", "member", "26GT399")
    assert "1 channel is bound" in (await office.command(INSIDER, FALCON, f"deny <@{TECH}> 26GT399")).shown


def test_the_reason_of_a_rejection_is_kept_from_an_author_who_has_lost_the_project(acme):
    id = acme.ok("--as", "tech", "rule", "propose", "26GT301", "Sign it.")["proposal"]
    acme.ok("--as", "geo-lead", "restrict", "26GT301")
    assert "not given your reason" in acme("--as", "geo-lead", "reject", id, "Initech").out
    seen = acme("--as", "tech", "proposal", id).out
    assert "rejected" in seen and "Initech" not in seen
    acme.ok("--as", "geo-lead", "unrestrict", "26GT301")
    assert "Initech" in acme("--as", "tech", "proposal", id).out


async def test_a_card_is_not_sent_on_a_check_that_a_busy_process_left_lying(office, home, monkeypatch):
    read, stalls = AsyncDatabase.read, []

    async def stall_after_reading(self, work):
        result = await read(self, work)
        if "Exit._org" in getattr(work, "__qualname__", "") and not stalls:
            stalls.append(office.cli.ok("--as", "insider", "revoke", "tech", "lead", "26GT399"))
            time.sleep(0.02)
        return result

    office.cli.ok("--as", "insider", "grant", "tech", "lead", "26GT399")
    await office.delivered("reader = ?", office.account(TECH))
    monkeypatch.setattr(AsyncDatabase, "read", stall_after_reading)
    with closing(database_of(home)) as database, database.transaction() as tx:
        text, about = Message(text="The bid").stored(), [("read", "26GT399")]
        outbox.add(tx, "acme", text, time.time(), about=about, reader=f"slack:{TECH}")
    await office.delivered("message = ?", text)
    assert stalls and office.cli.log("withheld")
    assert not any("The bid" in message.shown for message in office.slack.private(TECH))


async def test_a_groups_members_are_named_at_once_and_its_guest_gets_no_role(office):
    office.slack.add_user("U0SAM", "Sam Field")
    office.slack.add_group("S0FIELD", {GUEST, "U0SAM"})
    office.cli.ok("--as", "geo-lead", "grant", "group:slack:S0FIELD", "member", "geo")
    await office.slack.until(lambda: len(office.cli.sql("SELECT 1 FROM rosters")) > 1)
    assert "Sam Field" in office.cli("access", "review").out
    verdicts = [office.cli.ok("can", f"slack:{who}", "ask", "26GT301") for who in ("U0SAM", GUEST)]
    assert [one["decision"] for one in verdicts] == ["allow", "deny"]
