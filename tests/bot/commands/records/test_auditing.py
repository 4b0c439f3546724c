"""What an auditor is shown of the log, and what is counted instead."""

import pytest

from tests.fakes.claude.replies import Use
from tests.support import quick_yaml
from tests.support.records import answered, filled
from tests.support.world import FALCON, INSIDER, OWNER


def found(cli, who, *words):
    return cli.ok("--as", who, "audit", "search", *words)


def outline(entry):
    return entry["actor"], entry["action"], entry["node"], bool(entry["details"].get("refused"))


def test_the_orgs_auditors_see_who_got_into_a_restricted_project_and_none_of_its_text(acme):
    acme.refused("--as", "owner", "break-glass", "viewer", "26GT3999", "Mistyped")
    acme.ok("--as", "owner", "break-glass", "lead", "26GT399", "The lead is away")
    acme.ok("--as", "insider", "grant", "tech", "member", "26GT399")
    acme.ok("--as", "geo-lead", "restrict", "26GT302")
    id = acme.ok("--as", "owner", "rule", "propose", "26GT399", "Hide zanzibar.")["proposal"]
    acme.ok("--as", "insider", "reject", id, "No zanzibar")
    acme.ok("--as", "insider", "pause", "26GT399", "zanzibar")
    uses = found(acme, "auditor", "--action", "break-glass")
    assert [outline(entry) for entry in uses["entries"]] == [
        ("owner", "rule propose", "26GT399", False),
        ("owner", "break-glass", "26GT399", False),
        ("owner", "break-glass", "", True),
    ]
    assert [entry["words"] for entry in uses["entries"][:2]] == [{}, {"reason": "The lead is away"}]
    assert "The lead is away" in acme("--as", "auditor", "break-glass", "list").out
    assert "The lead is away" not in acme("--as", "geo-lead", "audit", "search", "geo").out
    assert uses["hidden"] == 0
    everything = found(acme, "auditor")
    assert [entry["action"] for entry in everything["entries"]][:3] == ["rule propose", "restrict", "grant"]
    [(inside,)] = acme.sql("SELECT count(*) FROM log WHERE node = '26GT399'")
    assert everything["hidden"] == inside - 3 > 0
    assert "zanzibar" not in str(everything)
    shown = acme("--as", "auditor", "audit", "search", "26GT399").out
    assert all(
        part in shown for part in ("tech is member", "(break-glass)", f"Not shown: {inside - 3} entries")
    )
    assert "Falcon" not in shown


def test_other_readers_get_a_count_that_does_not_tell_who_is_inside(acme):
    acme.ok("--as", "insider", "grant", "tech", "member", "26GT399")
    for reader, node in (("geo-lead", "geo"), ("quality", "acme")):
        for person in ("insider", "chemist"):
            seen = found(acme, reader, node, "--person", person)
            assert (seen["entries"], seen["hidden"]) == ([], 1)
        assert "insider" not in str(found(acme, reader, node))
        acme.refused("--as", reader, "audit", "search", "26GT399")


def test_a_grant_that_comes_by_the_firm_file_is_visible_too(acme, firm_file):
    firm = quick_yaml.load(firm_file.read_text())
    firm["lines"][0]["projects"][3]["grants"]["viewer"] = ["chemist"]
    firm_file.write_text(quick_yaml.dump(firm))
    acme.ok("--as", "insider", "approve", acme.ok("apply", firm_file)["proposal"], "--unchecked")
    [newest] = found(acme, "auditor", "--limit", 1)["entries"]
    assert newest["details"]["walls"] == {"26GT399": ["chemist is viewer"]}


def test_break_glass_is_found_whichever_command_used_it(acme):
    acme.ok("--as", "owner", "break-glass", "member", "geo", "Covering")
    id = acme.ok("--as", "owner", "rule", "propose", "geo", "Sign it.")["proposal"]
    acme.ok("--as", "owner", "approve", id, "--unchecked", "--alone", "Nobody is in")
    actions = [entry["action"] for entry in found(acme, "auditor", "--action", "break-glass")["entries"]]
    assert actions == ["approve", "rule propose", "break-glass"]


def test_handing_out_files_is_logged(acme, tmp_path):
    (tmp_path / "files" / "26GT301_Harbor Road" / "fees.txt").write_text("Twelve")
    id = filled(acme)
    read = acme.ok("--as", "tech", "read", "26GT301", "fees.txt")
    acme.refused("--as", "tech", "read", "26GT301", "absent.txt")
    downloaded = acme.ok("--as", "checker", "download", id)
    acme.ok("--as", "auditor", "evidence", id)
    pack, download, reading = found(acme, "auditor", "26GT301", "--limit", 3)["entries"]
    assert outline(pack) == ("auditor", "evidence", "26GT301", False)
    assert outline(download) == ("checker", "download", "26GT301", False)
    assert (download["subject"], download["details"]["sha256"]) == (id, downloaded["sha256"])
    assert outline(reading) == ("tech", "read", "26GT301", False)
    assert (reading["words"], reading["details"]["sha256"]) == ({"path": "fees.txt"}, read["sha256"])
    acme.ok("audit", "verify")


def test_being_asked_to_confirm_is_not_a_refusal(acme):
    filled(acme)
    before = found(acme, "auditor")
    acme.refused("--as", "owner", "erase", "26GT301")
    acme.refused("--as", "owner", "retention", "set", "geo", 30)
    assert found(acme, "auditor") == before


def test_a_refused_grant_on_a_restricted_project_names_nobody(acme):
    acme.refused("--as", "insider", "grant", "sam@zanzibar.example", "viewer", "26GT399")
    shown = acme("--as", "auditor", "audit", "search").out
    assert "grant 26GT399 (refused)" in shown and "zanzibar" not in shown


def test_a_projects_log_shows_its_move_and_its_archiving(acme):
    id = acme.ok("--as", "it", "move", "26GT302", "env")["proposal"]
    acme.ok("--as", "quality", "approve", id)
    acme.ok("--as", "it", "archive", "env")
    actions = [entry["action"] for entry in found(acme, "auditor", "26GT302")["entries"]]
    assert actions == ["archive", "approve", "move"]
    assert (
        "Moved from geo to env." in acme("--as", "auditor", "audit", "search", "env", "--action", "move").out
    )
    acme.ok("audit", "verify")


def test_a_projects_log_shows_an_erasure_that_came_from_above(acme):
    filled(acme)
    acme.ok("--as", "owner", "erase", "--person", "tech", "--yes")
    shown = acme("--as", "auditor", "audit", "search", "26GT301", "--action", "erased").out
    assert "owner: erasing one person's text reached 26GT301" in shown
    assert found(acme, "auditor", "26GT302", "--action", "erased")["entries"] == []
    acme.ok("audit", "verify")


def test_a_refused_erasure_names_the_hold(acme):
    acme.refused("--as", "geo-lead", "pause", "26GT301 or 26GT302")
    acme.ok("--as", "auditor", "hold", "place", "26GT302", "Claim")
    assert "hold on 26GT302" in acme.refused("--as", "owner", "erase", "26GT301", "--yes")


def test_a_lines_log_shows_what_left_it(acme):
    id = acme.ok("--as", "it", "move", "26GT302", "env")["proposal"]
    acme.ok("--as", "quality", "approve", id)
    shown = acme("--as", "auditor", "audit", "search", "geo").out
    assert f"move {id} 26GT302 from geo to env" in shown
    assert f"approve {id} 26GT302" in shown and "Moved from geo to env." in shown


async def test_questions_tools_and_reading_on_a_break_glass_role_are_in_its_trail(office):
    cli = office.cli
    theirs = await answered(office, "The zanzibar price?", "Ten.", user=INSIDER, channel=FALCON)
    cli.ok("--as", "owner", "break-glass", "lead", "26GT399", "Checking")
    office.claude.script(Use("calculate", {"expression": "1+1"}), "Two.")
    await office.ask(OWNER, office.slack.dm(OWNER), "26GT399 what is the zanzibar sum?")
    await office.settled()
    cli.ok("--as", "owner", "answer", theirs)
    cli.ok("--as", "owner", "rules", "26GT301")  # needs no break-glass
    await office.command(OWNER, office.slack.dm(OWNER), "rules 26GT399")
    await office.settled()
    trail = found(cli, "auditor", "--action", "break-glass")["entries"]
    assert [(entry["action"], entry["details"].get("command")) for entry in trail] == [
        ("break-glass use", "rules"),
        ("break-glass use", "answer"),
        ("answer", None),
        ("tool", None),
        ("break-glass", None),
    ]
    assert {entry["node"] for entry in trail} == {"26GT399"} and "zanzibar" not in str(trail)
    assert f"to see 26GT399, during “answer {theirs}”" in cli("audit", "search").out
    cli.ok("audit", "verify")
    cli.ok("--as", "insider", "evidence", theirs)


def test_a_look_by_break_glass_does_not_read_as_a_change(acme):
    acme.ok("--as", "owner", "break-glass", "reviewer", "26GT399", "Looking")
    acme.ok("--as", "owner", "hold", "place", "geo", "Claim", "--yes")
    acme.refused("--as", "owner", "retention", "set", "acme", 2)
    shown = acme("--as", "auditor", "audit", "search").out
    assert "used break-glass to see 26GT399, during “hold place geo”\n" in shown
    assert "during “retention set acme”, which was not carried out" in shown
    assert "place 26GT399" not in shown and "set 26GT399" not in shown


def test_slow_work_on_break_glass_is_logged_once_however_it_ends(acme, tmp_path):
    (tmp_path / "files" / "26GT301_Harbor Road" / "fees.txt").write_text("Twelve")
    acme.ok("--as", "geo-lead", "restrict", "26GT301")
    acme.ok("--as", "owner", "break-glass", "reviewer", "26GT301", "Looking")
    acme.ok("--as", "owner", "read", "26GT301", "fees.txt")
    acme.refused("--as", "owner", "read", "26GT301", "absent.txt")
    trail = found(acme, "auditor", "--action", "break-glass")["entries"]
    steps = [entry["details"].get("command", entry["action"]) for entry in trail]
    assert steps == ["read", "read", "break-glass"]


def test_erasing_a_thread_does_not_read_as_erasing_the_firm(acme):
    id = filled(acme)
    acme.ok("--as", "owner", "erase", "--answer", id, "--yes")
    shown = acme("--as", "auditor", "audit", "search", "--limit", 3).out
    assert "erased one answer's thread" in shown and "reached 26GT301" in shown
    assert "erased acme" not in shown and f"{id} acme" not in shown


@pytest.mark.parametrize("node", ["26GT399", "geo"])
def test_the_log_says_when_a_break_glass_role_ends(acme, node):
    told = acme("--as", "owner", "break-glass", "lead", node, "Looking", "--hours", "2").out
    until = told.partition(" until ")[2].partition(".")[0]
    assert f"The role was taken until {until}." in acme("--as", "auditor", "audit", "search").out


def test_an_erased_entry_says_that_the_reason_for_break_glass_is_kept(acme):
    acme.ok("--as", "owner", "break-glass", "viewer", "26GT399", "The lead is away")
    acme.ok("--as", "owner", "erase", "26GT399", "--yes")
    shown = " ".join(acme("--as", "auditor", "audit", "search", "--action", "break-glass").out.split())
    assert "erased here. The reason for break-glass is kept" in shown
    assert "The lead is away" in acme("--as", "auditor", "break-glass", "list").out
