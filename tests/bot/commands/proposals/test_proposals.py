"""Changing rules by proposal, on the command line."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.main import main
from tests.support.world import in_days

SI = ("--sets", "units.density=SI")


def test_a_contradiction_is_refused_when_it_is_written(acme):
    error = acme.refused(
        "--as", "tech", "rule", "propose", "26GT302", "Use SI.", "--sets", " Units.Density = si"
    )
    assert error.startswith(
        "Your rule sets units.density=si, but R-01 (org acme) enforces US. Follow R-01, or ask"
    )
    assert acme.ok("proposals") == {"proposals": []}
    assert acme.log("rule propose")[0]["details"]["refused"]


def test_approval_takes_someone_else_at_or_above_the_home(acme):
    id = acme.ok("--as", "geo-lead", "rule", "propose", "geo", "Name the lift.")["proposal"]
    assert "own proposal" in acme.refused("--as", "geo-lead", "approve", id, "--unchecked")
    assert "own proposal" in acme.refused("--as", "slack:U0GEOLEAD", "approve", id, "--unchecked")
    assert "may not approve" in acme.refused("--as", "checker", "approve", id, "--unchecked")
    assert "no proposal" in acme.refused("--as", "env-lead", "approve", id, "--unchecked")
    assert "--as" in acme.refused("approve", id, "--unchecked")
    assert "not checked" in acme.refused("--as", "owner", "approve", id)
    assert "R-51" not in acme.rules("26GT301")
    acme.ok("--as", "owner", "approve", id, "--unchecked")
    assert (acme.rules("26GT301")["R-51"]["approver"], acme.rules("geo")["R-51"]["checked"]) == (
        "owner",
        "unchecked",
    )
    assert "already approved" in acme.refused("--as", "quality", "reject", id, "No.")


def test_two_valid_proposals_that_contradict_cannot_both_land_however_they_race(acme, capsys):
    ids = [
        acme.ok("--as", "tech", "rule", "propose", "geo", f"Lifts of {n}.", "--sets", f"lift={n}")["proposal"]
        for n in range(6)
    ]
    with ThreadPoolExecutor(12) as pool:
        statuses = list(
            pool.map(lambda id: main(["--as", "geo-lead", "approve", id, "--unchecked"]), ids * 2)
        )
    assert sorted(statuses) == [0] + [1] * 11
    assert sum("lift" in rule["sets"] for rule in acme.rules("geo").values()) == 1
    assert sorted(acme.ok("proposal", id)["state"] for id in ids) == ["approved"] + ["outdated"] * 5


def test_an_enforced_rule_lists_what_is_below_it_and_can_retire_or_excuse_it(acme):
    acme.land("tech", "geo-lead", "rule", "propose", "26GT302", "French.", "--sets", "language=fr")
    enforce = ("--as", "quality", "rule", "edit", "R-02", "--enforced")
    error = acme.refused(*enforce)
    assert "R-40" in error and "R-51" in error and "--retire-conflicts" in error
    excusing = acme.ok(*enforce, "--except-until", in_days(30), "--reason", "Contracts")["proposal"]
    assert "Exception to R-02" in acme("proposal", excusing).out
    acme.land("quality", "owner", *enforce[2:], "--retire-conflicts")
    assert "R-40" not in acme.rules("26GT301") and acme.rules("26GT301")["R-02"]["enforced"]
    assert "R-02 has changed" in acme.refused("--as", "owner", "approve", excusing, "--unchecked")


def test_a_restricted_projects_rules_are_counted_and_its_own_lead_approves_their_end(acme):
    acme.ok("--as", "owner", "grant", "tech", "member", "26GT399")
    acme.land("tech", "insider", "rule", "propose", "26GT399", "Codename Falcon.", "--sets", "naming=falcon")
    enforce = (
        "--as",
        "quality",
        "rule",
        "propose",
        "acme",
        "Real names.",
        "--sets",
        "naming=real",
        "--enforced",
    )
    error = acme.refused(*enforce)
    assert "1 rule that you cannot see" in error and "alcon" not in error and "R-51" not in error
    id = acme.ok(*enforce, "--retire-conflicts")["proposal"]
    assert "alcon" not in acme("--as", "owner", "proposal", id).out
    assert acme.ok("--as", "owner", "approve", id, "--unchecked")["state"] == "open"
    assert acme.ok("--as", "insider", "approve", id, "--unchecked")["state"] == "approved"


def test_edit_move_retire_and_roll_back_keep_a_history(acme):
    acme.land("tech", "geo-lead", "rule", "edit", "r-07", "Flag any result within two points of its limit.")
    id = acme.ok("--as", "tech", "rule", "move", "R-07", "26GT302")["proposal"]
    acme.ok("--as", "geo-lead", "approve", id, "--unchecked")
    assert "R-07" not in acme.rules("26GT301")
    acme.land("tech", "geo-lead", "rule", "retire", "R-07")
    assert "R-07" not in acme.rules("26GT302")
    acme.land("tech", "geo-lead", "rule", "rollback", "R-07", "v1")
    rule = acme.rules("26GT302")["R-07"]
    assert (rule["version"], rule["text"]) == (5, "Flag any result within one point of its limit.")
    assert "within [-one point-] {+two points+} of" in acme("history", "R-07").out
    assert "no rule R-07" in acme.refused("--as", "chemist", "history", "R-07")


def test_a_rule_applies_from_its_date_and_conflicts_are_checked_on_that_date(acme, clock):
    acme.land(
        "tech", "geo-lead", "rule", "propose", "geo", "Thin.", "--sets", "lift=6", "--effective", in_days(10)
    )
    assert "R-51" not in acme.rules("geo")
    assert f"from {in_days(10)}" in acme.refused("rule", "propose", "geo", "Thick.", "--sets", "lift=8")
    clock(10)
    assert "R-51" in acme.rules("geo")


def test_a_nearly_identical_key_is_questioned(acme):
    slip = ("--as", "tech", "rule", "propose", "26GT302", "Use SI.", "--sets", "unit.density=SI")
    assert "Did you mean units.density?" in acme.refused(*slip)
    assert "The new key unit.density is nearly units.density" in acme(*slip, "--new-key").out
    acme.ok("rule", "propose", "26GT301", "At most.", "--sets", "compaction.max=103")


def test_a_prose_rule_overrides_only_a_rule_that_is_not_enforced(acme):
    assert "enforced" in acme.refused("rule", "propose", "26GT302", "Mine.", "--overrides", "R-01")
    acme.land("tech", "geo-lead", "rule", "propose", "26GT302", "Flag nothing.", "--overrides", "r-07")
    assert acme.ok("rules", "26GT302")["set_aside"] == [{"id": "R-07", "by": "R-51"}]


def test_a_layer_over_its_budget_is_refused_until_the_budget_is_raised(acme):
    long = ("rule", "propose", "26GT302", "word " * 2_500)
    assert "over its budget of 4,000" in acme.refused(*long)
    acme.land("tech", "geo-lead", "node", "propose", "26GT302", "--token-budget", "6000")
    acme.land("tech", "geo-lead", *long)


def test_promotion_reaches_siblings_and_retires_identical_copies(acme):
    for project, text in (
        ("26GT301", "Add a sketch."),
        ("26GT302", "Add  a sketch."),
        ("25GT100", "Add no sketch."),
    ):
        acme.land("tech", "geo-lead", "rule", "propose", project, text)
    acme.land("tech", "geo-lead", "promote", "R-51")
    assert [r["home"] for r in acme.rules("26GT302").values() if "sketch" in r["text"]] == ["geo"]
    assert {"R-51", "R-53"} <= acme.rules("25GT100").keys()


def test_an_overlay_is_edited_once_and_may_not_clash_with_a_users_line(acme):
    acme.land("tech", "geo-lead", "overlay", "use", "county-roads", "26GT302")
    acme.land("quality", "owner", "rule", "edit", "R-30", "Reach 99 %.", "--sets", "compaction.min=99")
    assert acme.rules("26GT301")["R-30"]["text"] == acme.rules("26GT302")["R-30"]["text"] == "Reach 99 %."
    assert "R-30 (overlay county-roads)" in acme.refused(
        "rule", "propose", "geo", "95.", "--sets", "compaction.min=95"
    )
    acme.land("chemist", "env-lead", "rule", "propose", "env", "95.", "--sets", "compaction.min=95")
    assert "compaction.min" in acme.refused("--as", "chemist", "overlay", "use", "county-roads", "26EN201")


def test_dropping_an_overlay_with_an_enforced_rule_needs_its_approver_too(acme):
    acme.land("quality", "owner", "rule", "edit", "R-30", "--enforced")
    id = acme.ok("--as", "tech", "overlay", "drop", "county-roads", "26GT301")["proposal"]
    assert acme.ok("--as", "geo-lead", "approve", id)["state"] == "open" and "R-30" in acme.rules("26GT301")
    acme.ok("--as", "quality", "approve", id)
    assert "R-30" not in acme.rules("26GT301")


def test_an_exception_is_approved_at_the_rules_home_and_ends_by_the_clock(acme, clock):
    asked = (
        "--as",
        "tech",
        "exception",
        "request",
        "R-01",
        "26GT302",
        "The client's standard",
        "--until",
        in_days(9),
    )
    id = acme.ok(*asked)["proposal"]
    assert "may not approve changes to acme" in acme.refused("--as", "geo-lead", "approve", id)
    acme.ok("--as", "quality", "approve", id)
    acme.land("tech", "geo-lead", "rule", "propose", "26GT302", "Use SI.", *SI)
    assert "R-01" not in acme.rules("26GT302") and "R-01" in acme.rules("26GT301")
    assert "1 exception, excusing 1 of the 5 projects" in acme("exceptions").out
    clock(10)
    assert "R-01" in acme.rules("26GT302")
    assert acme.ok("rules", "26GT302")["set_aside"] == [{"id": "R-51", "by": "R-01"}]
    acme.land("tech", "geo-lead", "rule", "propose", "26GT302", "Something unrelated.")


def test_an_exception_can_keep_an_old_version(acme):
    acme.land("tech", "geo-lead", "rule", "edit", "R-07", "Flag more.")
    acme.land(
        "tech",
        "geo-lead",
        "exception",
        "request",
        "R-07",
        "26GT302",
        "Why",
        "--until",
        in_days(9),
        "--keep",
        "1",
    )
    assert (acme.rules("26GT302")["R-07"]["version"], acme.rules("26GT301")["R-07"]["version"]) == (1, 2)
    acme.ok("--as", "geo-lead", "exception", "end", "x-01")
    assert acme.rules("26GT302")["R-07"]["version"] == 2


def test_policies_and_task_types_change_by_proposal(acme):
    policy = acme.ok("--as", "tech", "policy", "propose", "26GT301", "--deny", "calculate, files.*")[
        "proposal"
    ]
    acme.ok("--as", "geo-lead", "node", "rename", "26GT301", "Harbour Road")
    acme.ok("--as", "geo-lead", "approve", policy)
    assert acme.ok("can", "tech", "calculate", "26GT301")["decision"] == "deny"
    assert "Harbour" in acme("policy", "26GT301").out
    acme.land("tech", "geo-lead", "task", "propose", "26GT301", "daily", "Weather, then work done.")
    assert "Weather, then" in acme("rules", "26GT302", "--task", "daily").out


def test_when_nobody_can_decide_it_names_the_way_out(acme):
    result = acme("--as", "insider", "rule", "propose", "26GT399", "Shred drafts.")
    assert "Nobody but its author" in result.out and "grant PERSON lead 26GT399" in result.out
    assert "no proposal" in acme.refused("--as", "owner", "approve", "P-1", "--unchecked")
    acme.ok("--as", "owner", "break-glass", "lead", "26GT399", "Nobody else can", "--hours", "1")
    acme.ok("--as", "owner", "approve", "P-1", "--unchecked")
    assert "approved by owner (break-glass)" in acme("history", "R-51").out


def test_proposing_twice_opens_one_and_only_its_author_withdraws_it(acme):
    ids = {acme.ok("--as", "tech", "rule", "propose", "geo", "Once.")["proposal"] for _ in range(2)}
    assert ids == {"P-1"} and "Only its author" in acme.refused("--as", "checker", "withdraw", "P-1")
    assert acme("--as", "geo-lead", "reject", "P-1").status == 2
    assert acme.ok("--as", "tech", "withdraw", "P-1") == {"state": "withdrawn"}


@pytest.fixture
def two_orgs(acme, tmp_path):
    (tmp_path / "other.yaml").write_text(
        "key: bolt\npeople: {boss: slack:U9, chief: slack:U8}\ngrants: {owner: boss, lead: chief}\n"
        "lines: [{key: civil}]"
    )
    acme.ok("apply", tmp_path / "other.yaml")
    return acme


def test_an_overlay_crosses_orgs_only_with_both_owners_version_by_version(two_orgs):
    cli = two_orgs
    assert "Only an owner" in cli.refused("--as", "quality", "overlay", "share", "county-roads", "bolt")
    replies = [
        cli("--as", "owner", "overlay", "share", "county-roads", org).out.replace(org, "")
        for org in ("bolt", "nope")
    ]
    assert replies[0] == replies[1]
    assert "needs an owner" in cli.refused("--as", "chief", "approve", "P-1", "--unchecked")
    cli.ok("--as", "boss", "approve", "P-1", "--unchecked")
    cli.land("chief", "boss", "overlay", "use", "county-roads", "civil")
    assert "changes only there" in cli.refused(
        "--as", "chief", "rule", "edit", "county-roads.R-30", "Mine now: 98 %."
    )
    cli.land("quality", "owner", "rule", "edit", "R-30", "Reach 99 %.", "--use-text")
    assert "98" in cli.rules("civil")["county-roads.R-30"]["text"]
    cli.ok("--as", "owner", "overlay", "share", "county-roads", "bolt")
    cli.ok("--as", "boss", "approve", "P-3", "--unchecked")
    assert cli.rules("civil")["county-roads.R-30"]["text"] == "Reach 99 %."
    assert cli.ok("--org", "bolt", "audit", "verify")["entries"] == 9


@pytest.mark.parametrize("words", [("promote", "R-51"), ("rule", "move", "R-51", "geo")])
def test_a_rule_on_its_way_out_of_a_restricted_project_is_shown_only_to_those_who_decide(acme, words):
    acme.ok("--as", "owner", "grant", "tech", "member", "26GT399")
    acme.land("tech", "insider", "rule", "propose", "26GT399", "Say Merlin.")
    opened = acme.ok("--as", "tech", *words, "--reason", "Merlin again")
    id = opened["proposal"]
    assert "Sent to insider to decide" in opened["text"] and "Once 26GT399 has agreed" in opened["text"]
    assert "Merlin" not in acme("--as", "geo-lead", "waiting").out
    assert acme.sql("SELECT reader FROM notices WHERE subject = ?", id) == [("slack:U0INSIDER",)]
    assert acme.ok("--as", "checker", "proposals") == {"proposals": []}
    acme.ok("--as", "insider", "reject", id, "Merlin stays.")
    for who in ("checker", "it", "geo-lead"):
        assert "no proposal" in acme.refused("--as", who, "proposal", id)
    log = str(acme.ok("--as", "owner", "audit", "search"))
    assert "Merlin stays" in str(acme.ok("audit", "search")) and "Merlin" not in log


@pytest.mark.parametrize("author", ["tech", "insider"])
def test_a_line_sees_a_promotion_once_the_restricted_projects_lead_has_agreed(acme, author):
    acme.ok("--as", "owner", "grant", "tech", "member", "26GT399")
    id = acme.ok("--as", author, "promote", "R-50")["proposal"]
    if author == "tech":
        assert "no proposal" in acme.refused("--as", "geo-lead", "approve", id, "--unchecked")
        acme.ok("--as", "insider", "approve", id, "--unchecked")
    assert "Party A" in acme("--as", "geo-lead", "waiting").out
    assert ("slack:U0GEOLEAD",) in acme.sql("SELECT reader FROM notices WHERE subject = ?", id)


def test_an_exception_that_lapsed_while_it_waited_says_so(acme, clock):
    id = acme.ok("--as", "tech", "exception", "request", "R-07", "26GT302", "Why", "--until", in_days(1))
    assert "Cedar Bridge" in acme("--as", "geo-lead", "proposal", id["proposal"]).out
    clock(3)
    assert "end date passed before it was approved" in acme("proposal", id["proposal"]).out


def test_a_restricted_projects_exception_is_not_shown_to_whoever_moves_the_rule(acme):
    acme.land(
        "tech", "geo-lead", "rule", "propose", "geo", "Name the lift.", "--sets", "lift=x", "--enforced"
    )
    acme.land(
        "insider", "geo-lead", "exception", "request", "R-51", "26GT399", "Merlin", "--until", in_days(9)
    )
    acme.ok("--as", "owner", "grant", "tech", "member", "acme")
    shown = acme("--as", "tech", "rule", "move", "R-51", "acme").out
    (id,) = acme.ok("proposals")["proposals"]
    assert "26GT399" in acme("--as", "geo-lead", "proposal", id).out  # they decide that exception
    assert "1 change that you cannot see" in shown and "Keeps its exception" not in shown
