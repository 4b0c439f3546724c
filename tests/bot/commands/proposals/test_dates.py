"""When things start and end: whole days in the org's time zone, with no gap, whatever the clock does."""

import json
import re
import time
from datetime import UTC, date, datetime

import pytest

from tests.support.world import FIRM, in_days
from tree.times import DAY, end_of, end_text, start_of, zone_named

LIMIT = ("rule", "propose", "26GT302")


@pytest.fixture
def at(clock):
    """Sets the clock to a time in UTC."""

    def set_to(text):
        clock((datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() - time.time()) / DAY)

    return set_to


def limit(cli, node="26GT302"):
    return [rule["sets"]["lift.max"] for rule in cli.rules(node).values() if "lift.max" in rule["sets"]]


def replans_to_nothing(cli, tmp_path):
    file = tmp_path / "export.yaml"
    file.write_text(cli.ok("export")["yaml"])
    return cli.ok("plan", file)["changes"] == []


def test_a_day_ends_at_the_next_midnight_even_when_the_clocks_change():
    spring, zone = date(2031, 3, 9), "America/Chicago"
    assert end_of(spring, zone) - start_of(spring, zone) == 23 * 3_600
    assert end_text(end_of(spring, zone), zone) == "2031-03-09"
    assert end_text(end_of(spring), zone) == "2031-03-09 19:00 CDT"


def test_a_zone_is_named_in_any_case_and_a_wrong_name_gets_a_hint():
    assert (zone_named(" america/new york"), zone_named("utc")) == ("America/New_York", "UTC")
    for wrong, hint in (
        ("Chicago", "mean America/Chicago"),
        ("EST", "such as"),
        ("../etc/passwd", "such as"),
    ):
        with pytest.raises(ValueError, match=hint):
            zone_named(wrong)


def test_until_includes_its_day_in_the_orgs_zone(acme, at, tmp_path):
    at("2031-06-01T12:00")
    assert "may not manage" in acme.refused("--as", "tech", "timezone", "set", "America/Chicago")
    acme.ok("--as", "it", "timezone", "set", "america/chicago")
    until = ("--until", "2031-06-06")
    assert "until 2031-06-06." in acme("--as", "geo-lead", "grant", "chemist", "viewer", "geo", *until).out
    acme.ok("--as", "geo-lead", "deny", "checker", "26GT302", *until)
    acme.land("tech", "geo-lead", "exception", "request", "R-07", "26GT302", "Trial.", *until)
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", "--sets", "lift.max=6", "--effective", "2031-06-07")
    assert acme.ok("rules", "26GT302")["exceptions"][0]["until"] == "2031-06-06"
    assert replans_to_nothing(acme, tmp_path)

    def state():
        reads = [acme.ok("can", who, "read", "26GT302")["decision"] for who in ("chemist", "checker")]
        return *reads, "R-07" in acme.rules("26GT302"), limit(acme)

    acme.ok("timezone", "set", "Asia/Tokyo")
    assert "until 2031-06-07 14:00 JST" in acme("grants", "geo").out
    assert replans_to_nothing(acme, tmp_path)
    at("2031-06-07T04:59")
    assert state() == ("allow", "deny", False, [])
    at("2031-06-07T05:01")
    assert state() == ("deny", "allow", True, ["6"])


def test_a_firm_file_gives_the_zone_and_its_days_are_read_in_it(cli, tmp_path):
    file = tmp_path / "firm.yaml"
    dated = FIRM.read_text().replace("auditor: [auditor]", "auditor: [{who: auditor, until: 2040-01-31}]")
    file.write_text(f"timezone: Europe/Pariss\n{dated}")
    assert "did you mean Europe/Paris" in cli.refused("apply", file)
    file.write_text(f"timezone: Europe/Paris\n{dated}")
    cli.ok("apply", file)
    (ends,) = (grant["ends"] for grant in cli.ok("grants", "acme")["grants"] if grant["role"] == "auditor")
    assert ends == datetime(2040, 1, 31, 23, tzinfo=UTC).timestamp()
    assert "timezone: Europe/Paris" in cli.ok("export")["yaml"]
    file.write_text(dated)
    assert ["Timezone of acme", "Old: Europe/Paris\nNew: none"] in cli.ok("plan", file)["changes"]
    cli.ok("--as", "owner", "grant", "tech", "viewer", "env", "--until", "9999-12-31")


def test_the_log_and_claude_go_by_the_orgs_day(acme, at):
    at("2031-06-07T03:00")
    acme.ok("timezone", "set", "America/Chicago")
    found = acme("audit", "search", "--since", "2031-06-06", "--until", "2031-06-06").out
    assert "2031-06-06 22:00 CDT" in found and 'at="2031-06-06 22:00 CDT"' in acme("preview", "geo").out


def test_a_rule_holds_until_its_replacement_starts(acme, clock, tmp_path):
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    later = ("--sets", "lift.max=6", "--effective", in_days(30), "--retire-conflicts")
    id = acme.ok("--as", "tech", *LIMIT, "Thin lifts.", *later)["proposal"]
    assert f"Retire R-51 (project 26GT302), after {in_days(29)}" in acme("proposal", id).out
    assert "now 8, 6 from " in acme("--as", "geo-lead", "approve", id, "--unchecked").out
    coming = [(rule["id"], rule["from"], rule["retires"]) for rule in acme.ok("rules", "26GT302")["upcoming"]]
    assert coming == [("R-52", in_days(30), False), ("R-51", in_days(30), True)]
    assert f"Holds until {in_days(29)}" in acme("rules", "26GT302").out
    assert "Thick lifts." in acme.ok("export")["yaml"] and replans_to_nothing(acme, tmp_path)
    clock(29)
    assert limit(acme) == ["8"]
    clock(1)
    assert limit(acme) == ["6"] and acme.ok("rules", "26GT302")["upcoming"] == []


def card(acme, *command):
    return " ".join(acme("proposal", acme.ok("--as", "tech", *command)["proposal"]).out.split())


def test_a_card_names_the_exception_that_a_changed_rule_leaves_behind(acme):
    acme.land("tech", "geo-lead", "rule", "propose", "geo", "Thick.", "--sets", "lift.max=8", "--enforced")
    room = ("--effective", in_days(30), "--except-until", in_days(90), "--reason", "Contract.")
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", "--sets", "lift.max=6", *room)
    for change in (("retire", "R-52"), ("edit", "R-52", "--effective", in_days(60))):
        shown = card(acme, "rule", *change)
        assert "R-51 is still lifted for 26GT302" in shown and "exception end X-01" in shown
    assert "X-01" not in card(acme, "rule", "edit", "R-52", "--sets", "lift.max=5")


def test_a_card_names_the_rule_that_a_relaxed_one_still_replaces(acme, clock):
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", "--sets", "lift.max=6")
    later = ("--sets", "lift.max=8", "--enforced", "--effective", in_days(30), "--retire-conflicts")
    acme.land("tech", "geo-lead", "rule", "propose", "geo", "Thick lifts.", *later)
    assert "still retires" not in card(acme, "rule", "retire", "R-52")
    relax = ("rule", "edit", "R-52", "--enforced=no")
    shown = card(acme, *relax)
    assert "R-51 still retires" in shown and "rule rollback R-51 1" in shown
    acme.land("tech", "geo-lead", *relax)
    acme.land("tech", "geo-lead", "rule", "rollback", "R-51", "1")
    clock(31)
    assert limit(acme) == ["6"]


def test_a_rule_that_is_called_off_is_not_said_to_hold(acme):
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8", "--effective", in_days(60))
    sooner = (*LIMIT, "Thin lifts.", "--sets", "lift.max=6", "--effective", in_days(30), "--retire-conflicts")
    shown = card(acme, *sooner)
    assert f"before it starts on {in_days(60)}" in shown and "called off, as R-52 replaces it" in shown
    acme.land("tech", "geo-lead", *sooner)
    shown = acme("rules", "26GT302").out
    assert f"Called off: it does not start on {in_days(60)}" in shown and "Holds until" not in shown


def test_calling_a_replacement_off_keeps_the_old_rule(acme, clock):
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    later = ("--sets", "lift.max=6", "--effective", in_days(30), "--retire-conflicts")
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", *later)
    acme.land("tech", "geo-lead", "rule", "retire", "R-52")
    clock(31)
    assert limit(acme) == ["8"]


@pytest.mark.parametrize("tightened", ["7", "6"])
def test_calling_a_replacement_off_keeps_what_was_approved_meanwhile(acme, clock, tightened):
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    later = ("--sets", "lift.max=6", "--effective", in_days(30), "--retire-conflicts")
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", *later)
    acme.land("tech", "geo-lead", "rule", "edit", "R-51", "--sets", f"lift.max={tightened}", "--current")
    assert "rule rollback R-51 3" in acme.refused("rule", "edit", "R-51", "Lifts.")
    card = acme("proposal", acme.land("tech", "geo-lead", "rule", "retire", "R-52")).out
    assert f"Thick lifts. (lift.max={tightened})" in card and "lift.max=8" not in card
    assert limit(acme) == [tightened]
    clock(31)
    assert limit(acme) == [tightened]


@pytest.mark.parametrize("elsewhere", ["26GT301", "geo"])
def test_calling_a_change_off_leaves_another_projects_change_of_that_day(acme, elsewhere):
    day = ("--effective", in_days(30))
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", "--sets", "lift.max=6", *day, "--retire-conflicts")
    acme.land("tech", "geo-lead", "rule", "propose", elsewhere, "Deep lifts.", "--sets", "lift.max=12")
    acme.land("tech", "geo-lead", "rule", "edit", "R-53", "--sets", "lift.max=10", *day)
    id = acme.land("tech", "geo-lead", "rule", "rollback", "R-53", "1", "--retire-conflicts")
    assert "R-51" not in acme("proposal", id).out
    assert [rule["id"] for rule in acme.ok("rules", "26GT302")["upcoming"]] == ["R-52", "R-51"]


def test_calling_off_a_lines_enforced_rule_keeps_what_only_it_replaced(acme, clock):
    later = ("--sets", "lift.max=6", "--effective", in_days(30), "--retire-conflicts")
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    acme.land("tech", "geo-lead", "rule", "propose", "26GT301", "Deep lifts.", "--sets", "lift.max=9")
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", *later)
    acme.land("tech", "geo-lead", "rule", "propose", "geo", "Shallow lifts.", "--enforced", *later)
    acme.land("tech", "geo-lead", "rule", "retire", "R-54")
    clock(31)
    assert (limit(acme), limit(acme, "26GT301")) == (["6"], ["9"])


def test_a_later_step_says_that_the_first_still_starts(acme):
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    later = ("--sets", "lift.max=6", "--effective", in_days(30), "--retire-conflicts")
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", *later)
    edit = ("rule", "edit", "R-52", "--sets", "lift.max=5", "--effective")
    told = acme("--as", "tech", *edit, in_days(60))
    assert "It still starts then" in told.out + told.err and "undo" not in told.out + told.err


def test_an_edit_of_todays_version_is_outdated_once_the_next_has_started(acme, clock):
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    acme.land("tech", "geo-lead", "rule", "edit", "R-51", "--sets", "lift.max=6", "--effective", in_days(2))
    id = acme.ok("--as", "tech", "rule", "edit", "R-51", "--sets", "lift.max=7", "--current")["proposal"]
    clock(2)
    told = acme("--as", "geo-lead", "approve", id, "--unchecked")
    assert "R-51 has changed since" in told.out + told.err and limit(acme) == ["6"]


def test_a_file_that_swaps_a_rule_for_a_later_one_leaves_no_gap(acme, clock, tmp_path):
    file = tmp_path / "firm.yaml"
    later = f"id: R-41, text: Write in French., sets: {{language: fr}}, effective: {in_days(9)}"
    file.write_text(
        FIRM.read_text().replace("id: R-40, text: Write in Spanish., sets: {language: es}", later)
    )
    acme.ok("--as", "owner", "approve", acme.ok("apply", file)["proposal"], "--unchecked")
    assert "R-40" in acme.rules("26GT301") and acme.ok("plan", file)["changes"] == []
    clock(9)
    assert acme.rules("26GT301").keys() & {"R-40", "R-41"} == {"R-41"}


def test_an_exception_for_a_later_rule_starts_with_it(acme, clock, tmp_path):
    later = ("--effective", in_days(10), "--reason", "Contract.", "--except-until")
    si = (*LIMIT, "Use SI.", "--sets", "units.density=SI", *later)
    assert "before it is needed" in acme.refused(*si, in_days(9))
    acme.land("tech", "quality", *si, in_days(20))
    assert "R-01" in acme.rules("26GT302") and replans_to_nothing(acme, tmp_path)
    clock(10)
    assert acme.rules("26GT302").keys() & {"R-01", "R-51"} == {"R-51"}


def test_what_was_just_approved_or_ended_stays_so_when_the_clock_goes_back(acme, clock, tmp_path):
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    acme.land("tech", "quality", "rule", "retire", "R-40")
    for rule in ("R-07", "R-02"):
        acme.land("tech", "quality", "exception", "request", rule, "26GT302", "Why.", "--until", in_days(5))
    acme.ok("--as", "geo-lead", "exception", "end", "X-01")
    acme.ok("--as", "geo-lead", "grant", "chemist", "viewer", "geo", "--until", in_days(5))
    acme.ok("--as", "geo-lead", "deny", "checker", "geo")

    def state():
        rules = [acme.ok("rules", node) for node in ("26GT301", "26GT302")]
        return (
            rules,
            acme.ok("exceptions"),
            [acme.ok("can", who, "read", "geo") for who in ("chemist", "checker")],
        )

    before = state()
    clock(-120 / DAY)
    assert state() == before and replans_to_nothing(acme, tmp_path)
    assert acme.ok("rules", "26GT302", "--at", in_days(0))["rules"] == before[0][1]["rules"]
    acme.land("tech", "geo-lead", "rule", "edit", "R-51", "--sets", "lift.max=7")
    assert limit(acme) == ["7"]


@pytest.mark.parametrize(("zone", "ends"), [("", "2099-03-05"), ("timezone: UTC", "2099-03-06")])
def test_a_firm_file_with_no_time_zone_keeps_the_ends_that_it_was_written_with(cli, tmp_path, zone, ends):
    firm = f"key: old\n{zone}\npeople: {{ana: [slack:U0ANA], raj: [slack:U0RAJ]}}\n"
    (tmp_path / "old.yaml").write_text(
        firm + "grants: {owner: [ana], member: [{who: raj, until: 2099-03-05}]}"
    )
    cli.ok("apply", tmp_path / "old.yaml")
    stored = [json.loads(body) for (body,) in cli.sql("SELECT body FROM grants")]
    assert [grant["ends"] for grant in stored if grant["role"] == "member"] == [
        start_of(date.fromisoformat(ends))
    ]


def replaced(acme, *days):
    """R-51 sets 8. R-52 replaces it with 6 on the first day, and R-53 replaces that with 4 on the second."""
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    for text, value, day in zip(("Thin lifts.", "Fine lifts."), (6, 4), days, strict=False):
        later = ("--effective", in_days(day), "--retire-conflicts")
        acme.land("tech", "geo-lead", *LIMIT, text, "--sets", f"lift.max={value}", *later)


def limits_on(acme, *days):
    found = (acme.ok("rules", "26GT302", "--at", in_days(day))["rules"] for day in days)
    return " ".join(
        rule["sets"]["lift.max"] for rules in found for rule in rules if "lift.max" in rule["sets"]
    )


@pytest.mark.parametrize(
    ("change", "limits"),
    [
        (("move", "R-52", "26GT301"), "8 8 8"),
        (("edit", "R-52", "To be agreed.", "--sets", "none"), "8 8 8"),
        (("edit", "R-52", "--sets", "lift.min=6"), "8 8 8"),
        (("move", "R-52", "geo"), "8 6 6"),
        (("edit", "R-52", "--effective", 20), "8 8 6"),
        (("edit", "R-52", "--effective", 5), "6 6 6"),
    ],
)
def test_a_rule_holds_just_until_its_replacement_replaces_it(acme, change, limits):
    replaced(acme, 10)
    acme.land("geo-lead", "quality", "rule", *(in_days(one) if one in (5, 20) else one for one in change))
    assert limits_on(acme, 5, 10, 20) == limits


def test_calling_off_the_middle_of_a_chain_joins_its_ends(acme, tmp_path):
    replaced(acme, 10, 20)
    acme.land("tech", "geo-lead", "rule", "retire", "R-52")
    assert limits_on(acme, 19, 20) == "8 4" and replans_to_nothing(acme, tmp_path)
    file = tmp_path / "export.yaml"
    file.write_text(re.sub(r"effective: \S+", f"effective: {in_days(30)}", file.read_text()))
    acme.ok("--as", "owner", "approve", acme.ok("apply", file)["proposal"], "--unchecked")
    assert limits_on(acme, 29, 30) == "8 4" and acme.ok("plan", file)["changes"] == []


def test_calling_a_replacement_off_keeps_the_old_rules_own_last_day(acme, tmp_path):
    file = tmp_path / "firm.yaml"
    file.write_text(FIRM.read_text().replace("{language: es}", f"{{language: es}}, until: {in_days(20)}"))
    acme.ok("--as", "owner", "approve", acme.ok("apply", file)["proposal"], "--unchecked")
    later = ("--sets", "language=fr", "--effective", in_days(10), "--retire-conflicts")
    acme.land("tech", "geo-lead", "rule", "propose", "26GT301", "Write in French.", *later)
    acme.land("tech", "geo-lead", "rule", "retire", "R-51")
    assert acme.ok("plan", file)["changes"] == []


def test_a_proposal_that_would_strand_a_rule_since_replaced_is_outdated(acme):
    replaced(acme)
    acme.land("tech", "quality", "rule", "propose", "geo", "Thin.", "--sets", "lift.max=6")
    acme.land(
        "tech", "quality", "rule", "edit", "R-52", "Thin lifts.", "--keep-both", "--effective", in_days(5)
    )
    id = acme.ok("--as", "quality", "move", "26GT302", "env", "--reason", "Theirs.")["proposal"]
    acme.land("tech", "quality", "rule", "edit", "R-52", "--enforced", "--retire-conflicts")
    assert "scheduled replacement" in acme.refused("--as", "env-lead", "approve", id, "--unchecked")


def test_rules_are_listed_while_one_is_due_to_move_to_another_project(acme):
    acme.land("tech", "geo-lead", *LIMIT, "Thick lifts.", "--sets", "lift.max=8")
    acme.land("tech", "geo-lead", "rule", "edit", "R-51", "--sets", "lift.max=7", "--effective", in_days(10))
    acme.land("geo-lead", "quality", "rule", "move", "R-51", "26GT301")
    assert limit(acme) == ["8"]
    shown = acme.ok("--as", "geo-lead", "rules", "26GT302")
    assert [rule["home"] for rule in shown["upcoming"]] == ["26GT301"]
    assert "R-51" not in acme.rules("26GT301")


def lifts(value, day=""):
    return "--sets", f"lift.max={value}", *(("--effective", day, "--retire-conflicts") if day else ())


def test_a_rollback_keeps_its_day_and_a_rule_in_force_can_be_put_off(acme, at, tmp_path):
    at("2031-01-04T12:00")
    by = "tech", "geo-lead"
    acme.land(*by, *LIMIT, "Thick lifts.", *lifts(8))
    acme.land(*by, *LIMIT, "Thin lifts.", *lifts(6, "2031-06-01"))
    acme.land(*by, "rule", "edit", "R-52", *lifts(5))
    acme.land(*by, "rule", "rollback", "R-52", "1")
    assert limit(acme) == ["8"]
    acme.land(*by, "rule", "edit", "R-52", "--effective", "today")
    assert limit(acme) == ["6"]
    id = acme.ok("--as", "tech", "rule", "edit", "R-52", "--effective", "2032-06-01")["proposal"]
    line = "now 8, 6 from 1 June 2032 (was: 6 from now on)"
    assert line in acme("proposal", id).out
    assert line in acme("--as", "geo-lead", "approve", id, "--unchecked").out
    assert limit(acme) == ["8"] and replans_to_nothing(acme, tmp_path)


def test_bringing_a_rule_forward_and_putting_it_back_keeps_the_step_between(acme, at):
    at("2031-01-04T12:00")
    by = "tech", "geo-lead"
    acme.land(*by, *LIMIT, "Thick lifts.", *lifts(8))
    acme.land(*by, *LIMIT, "Thin lifts.", *lifts(6, "2031-03-01"))
    by = "quality", "owner"
    acme.land(*by, "rule", "propose", "acme", "Very thin lifts.", "--enforced", *lifts(4, "2031-11-01"))
    acme.land(*by, "rule", "edit", "R-53", "--effective", "2031-02-01")
    card = acme("--as", "quality", "rule", "edit", "R-53", "--effective", "2031-11-01").out
    assert "now 8, 6 from 1 March, 4 from 1 November (was: now 8, 4 from 1 February)" in card


def test_a_timeline_gives_what_an_exception_falls_back_to_and_no_restricted_project(acme, at):
    at("2031-01-04T12:00")
    propose = "rule", "propose"
    acme.land("quality", "owner", *propose, "acme", "Any lifts.", *lifts(12))
    assert "lift.max in" not in acme("--as", "tech", *propose, "geo", "Lifts.", *lifts(9)).out
    acme.land("tech", "geo-lead", *propose, "geo", "Thick lifts.", *lifts(8))
    asked = acme("--as", "tech", "exception", "request", "R-53", "26GT302", "Stock.", "--until", "2031-03-31")
    assert "now 12, 8 from 1 April (was: 8 from now on)" in asked.out
    acme.land(
        "insider", "geo-lead", "exception", "request", "R-53", "26GT399", "Odd.", "--until", "2031-05-09"
    )
    card = acme("--as", "tech", "rule", "edit", "R-53", *lifts(7, "2031-02-01")).out
    assert "now 8, 7 from 1 February" in card and "10 May" not in card and "in 26GT399" not in card


def test_an_export_replans_to_nothing_with_an_exception_to_a_rule_that_is_gone(acme, tmp_path):
    acme.land("tech", "geo-lead", *LIMIT, "Thin lifts.", *lifts(6, in_days(30)))
    acme.land("tech", "geo-lead", "exception", "request", "R-51", "26GT302", "Stock.", "--until", in_days(60))
    acme.land("tech", "geo-lead", "rule", "retire", "R-51")
    assert replans_to_nothing(acme, tmp_path)


def test_an_exception_that_a_longer_one_would_hide_is_refused(acme):
    asking = ("exception", "request", "R-07", "26GT302", "Trial.", "--until")
    acme.land("tech", "geo-lead", *asking, in_days(9))
    assert "exception end X-01" in acme.refused("--as", "tech", *asking, in_days(5), "--keep", "1")
    assert acme.ok("--as", "tech", *asking, in_days(20))["proposal"]


def test_in_a_firm_file_too_the_exception_that_ends_later_holds(cli, tmp_path):
    earlier = [{"text": "Reach 53.", "sets": {"hot.min": 53}}]
    rules = [
        {"id": "R-01", "text": "Reach 51.", "sets": {"hot.min": 51}},
        {"id": "R-02", "text": "Run the tap first.", "earlier": earlier},
    ]
    exceptions = [
        {"id": "X-01", "rule": "R-02", "until": in_days(9), "reason": "Stock."},
        {"id": "X-02", "rule": "R-02", "until": in_days(5), "reason": "Contract.", "keep": 1},
    ]
    project = {"key": "P1", "rules": rules, "exceptions": exceptions}
    firm = {"key": "acme", "lines": [{"key": "water", "projects": [project]}]}
    (tmp_path / "firm.yaml").write_text(json.dumps(firm))
    cli.ok("apply", tmp_path / "firm.yaml")
    assert list(cli.rules("P1")) == ["R-01"]


def test_an_exception_is_found_without_its_leading_zero(acme):
    acme.land("tech", "quality", "exception", "request", "R-07", "26GT302", "Why.", "--until", in_days(5))
    assert "X-01 has ended" in acme("--as", "geo-lead", "exception", "end", "x-1").out
