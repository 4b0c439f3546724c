"""A leaver keeps nothing, their work moves on, nobody else is silenced, and lost leads are noticed."""

from tests.support.layouts import Practice
from tests.support.records import filled
from tests.support.world import CHECKER, HARBOR, LEAD, OWNER, QUALITY, TECH, in_days


def told(cli, words):
    return [reader for (reader,) in cli.sql("SELECT reader FROM notices WHERE message LIKE ?", f"%{words}%")]


def roles(cli, who):
    return [(row["node"], row["role"]) for row in cli.ok("--as", "owner", "access", who)["grants"]]


def test_offboarding_shows_first_and_ends_what_depended_on_the_leaver(acme):
    acme.ok("--as", "geo-lead", "delegate", "chemist", "geo", "--until", in_days(9))
    acme.ok("--as", "geo-lead", "restrict", "26GT302")
    acme.ok("--as", "owner", "deny", "geo-lead", "26EN201")
    plan = acme("--as", "owner", "offboard", "geo-lead").err
    assert "2 roles" in plan and "chemist as lead on geo" in plan and "--yes" in plan
    assert "leaves restricted 26GT302 with no lead" in plan
    assert roles(acme, "geo-lead") == [("geo", "lead"), ("26GT302", "lead")]
    acme.ok("--as", "owner", "offboard", "geo-lead", "--yes")
    assert (roles(acme, "geo-lead"), roles(acme, "chemist")) == ([], [("env", "member")])
    assert acme.ok("--as", "owner", "access", "geo-lead")["denies"]
    assert told(acme, "channels of 26GT302") == [f"slack:{OWNER}"]
    assert told(acme, "geo Geotechnical has lost its lead") == [f"slack:{QUALITY}"]
    assert "An owner brings them back" in acme.refused(
        "--as", "quality", "grant", "geo-lead", "member", "geo"
    )
    acme.ok("--as", "owner", "grant", "geo-lead", "member", "geo")
    assert acme.ok("can", "geo-lead", "ask", "26GT301")["decision"] == "allow"


def test_the_last_owner_stays_and_break_glass_ends(acme):
    acme.ok("--as", "owner", "break-glass", "viewer", "26GT399", "Away.")
    assert "without an owner" in acme.refused("--as", "owner", "offboard", "owner", "--yes")
    acme.ok("--as", "owner", "grant", "it", "owner", "acme")
    assert len(acme.ok("--as", "it", "offboard", "owner", "--yes")["ended"]) == 2


def test_waiting_work_goes_to_the_next_who_may_decide(acme):
    report = filled(acme, accept="")
    proposal = acme.ok("--as", "tech", "rule", "propose", "26GT301", "Sign it.")["proposal"]
    acme.ok("--as", "chemist", "request", "access", "26GT301")
    handed = acme.ok("--as", "owner", "offboard", "checker", "--yes")["handed_on"]
    assert [(one["id"], one["to"]) for one in handed] == [(report, ["geo-lead"])]
    handed = acme.ok("--as", "owner", "offboard", "geo-lead", "--yes")["handed_on"]
    assert [one["to"] for one in handed] == [["quality"]] * 3
    for one in handed:
        assert (f"slack:{QUALITY}",) in acme.sql("SELECT reader FROM notices WHERE subject = ?", one["id"])
    acme.ok("--as", "owner", "offboard", "chemist", "--yes")
    assert acme.sql("SELECT state FROM petitions") == [("declined",)]
    routine = acme.ok("--as", "tech", "routine", "add", "26GT301", "Sum up.", "--cron", "0 8 * * 1")[
        "routine"
    ]
    left = acme.ok("--as", "owner", "offboard", "tech", "--yes")
    assert (left["own_proposals"], left["routines"]) == ([proposal], [routine])
    assert told(acme, "Take over") == [f"slack:{QUALITY}"]
    assert acme.ok("--as", "quality", "approve", proposal, "--unchecked")["state"] == "approved"


async def test_a_leavers_group_gives_nothing_and_their_channel_is_still_answered(office):
    office.slack.add_group("S0TECHS", {TECH, CHECKER})
    await office.command(OWNER, HARBOR, "grant <!subteam^S0TECHS> member geo")
    card = await office.command(OWNER, HARBOR, f"offboard <@{TECH}>")
    assert "Take them out of it" in card.shown
    assert "is offboarded" in (await office.click(OWNER, card, "Offboard")).shown
    assert "may not ask" in (await office.refused(TECH, HARBOR, "What is the limit?")).shown
    assert roles(office.cli, "tech") == []
    office.claude.script("Still here.")
    assert "Still here." in (await office.ask(CHECKER, HARBOR, "What is the limit?")).shown


async def test_a_deactivated_lead_is_marked_and_the_next_up_hears(office):
    await office.slack.deactivate(LEAD)
    assert "Name a lead" in (await office.card(QUALITY, "has lost its lead")).buttons
    for report in (["grants", "geo"], ["access", "review", "geo"]):
        assert "geo-lead (deactivated)" in office.cli("--as", "quality", *report).out


def test_a_lead_role_that_runs_out_is_told_of_once(acme, clock, upkeep):
    acme.ok("--as", "geo-lead", "grant", "tech", "lead", "26GT301", "--until", in_days(1))
    upkeep()
    assert not told(acme, "lost its lead")
    clock(3)
    upkeep()
    upkeep()
    assert told(acme, "lost its lead") == [f"slack:{LEAD}"]


def test_a_firm_file_that_grants_a_leaver_a_role_says_that_they_left(cli, tmp_path):
    firm = Practice(cli, tmp_path)
    cli.ok("apply", firm.written())
    cli.ok("--as", "olga", "offboard", "max", "--yes")
    id = cli.ok("--as", "olga", "apply", firm.written())["proposal"]
    assert "have been offboarded" in str(cli("--as", "lee", "proposal", id))
