"""Mounting: what each folder loads, and what is never overwritten, followed or told."""

import json
import re
import shutil
import time
from dataclasses import replace

import pytest

from bot.instruction_files.markdown import imports_in
from bot.instruction_files.mount.claude_settings import translate
from bot.instruction_files.mount.drift import drift
from bot.instruction_files.mount.plan import Job
from bot.instruction_files.mount.write import mount, remount
from bot.tools import catalogue
from storage.firm_file.load import load
from storage.folders.backends.base import Changed
from storage.folders.backends.local import LocalBackend
from tests.support.instruction_folders import cascade, imported, loaded, snapshot, texts
from tests.support.shares import Bucket, s3_server
from tests.support.world import GEO, LEAD, TECH, in_days
from tree.nodes import Node, Policy
from tree.org import Org
from tree.rules import Rule
from tree.service_accounts import Connector, ConnectorTool


def effective(cli, key):
    return sorted(f"{rule['id']} v{rule['version']}" for rule in cli.rules(key).values())


def in_step(cli, at, files):
    return {key: loaded(folder, files) for key, folder in at.items()} == {
        key: effective(cli, key) for key in at
    }


@pytest.fixture
def org(firm_file):
    return load(firm_file, time.time(), catalogue.names()).org


def mounted(org, **options):
    return mount(Job(org, [org.root], time.time()), **options)


def test_each_level_gets_a_file_and_a_set_aside_rule_moves_down(acme, at, files):
    report = acme.ok("mount")
    assert (report["written"], in_step(acme, at, files)) == (13, True)
    assert (loaded(files, files), loaded(files / "Geo", files / "Geo")) == (["R-01 v1"], ["R-07 v1"])
    assert loaded(files / "Env", files / "Env") == ["R-02 v1"]
    assert "English" not in cascade(at["26GT301"], files)
    assert any("density-report" in gap for gap in report["no_equivalent"])
    assert acme.ok("mount")["written"] == 0


def test_switching_to_compiled_and_back_doubles_nothing(acme, at, files):
    acme.ok("mount")
    first = snapshot(files)
    assert acme.ok("mount", "--compiled")["removed"] == 3
    assert all(loaded(folder, folder) == effective(acme, key) for key, folder in at.items())
    assert in_step(acme, at, files) and acme.ok("drift")["findings"] == []
    again = acme.ok("mount")
    assert again["written"] == 0 and "stays compiled" in str(again["notes"])
    acme.ok("mount", "--levels")
    assert snapshot(files) == first


def test_a_layout_that_remount_changes_is_told(org):
    org = org.put(replace(org.nodes["geo"], remount="levels"))
    assert "puts that layout back" in str(mounted(org, mode="compiled").notes)
    assert "from compiled to levels" in str(mounted(org).notes)


@pytest.mark.parametrize("top", ["acme", "env", "26GT302"])
def test_a_project_that_changed_lines_is_kept_up_to_date_where_its_folder_is(org, at, files, top):
    mounted(org, mode="compiled")
    folder, policy = str(at["26GT302"].relative_to(files / "Geo")), Policy(deny=("files.read",))
    org = org.put(
        replace(org.nodes["26GT302"], parent="env", folder=folder, folder_line="geo", policy=policy)
    )
    job = Job(org, [org.nodes[top]], time.time())
    assert [(f.node, f.kind) for f in drift(job).findings] == [("26GT302", "stale")] * 2
    assert not mount(job).findings and not drift(job).findings
    assert loaded(at["26GT302"], files) == ["R-01 v1", "R-02 v1"]
    assert "Read" in json.loads((at["26GT302"] / ".claude/settings.json").read_text())["permissions"]["deny"]


def test_the_old_lines_rules_leave_a_project_that_changed_lines(org, at, files):
    before = org.put(replace(org.nodes["geo"], remount="levels"))
    mounted(before)
    folder = str(at["26GT302"].relative_to(files / "Geo"))
    moved = before.put(replace(org.nodes["26GT302"], parent="env", folder=folder, folder_line="geo"))
    found = mount(Job(moved, [moved.nodes["env"]], time.time())).findings
    assert [(f.node, f.kind) for f in found] == [("geo", "leaking")]
    assert not remount(moved, moved.put(Rule("R-90", 1, "env", "Theirs.")), time.time()).findings
    assert loaded(at["26GT302"], files) == ["R-01 v1", "R-02 v1", "R-90 v1"]
    assert "R-07 v1" in loaded(at["26GT301"], files)


@pytest.mark.parametrize("scanned", [True, False])
def test_a_parked_job_is_kept_up_to_date_or_else_reported(acme, run, at, files, tmp_path, scanned):
    if scanned:
        acme.ok("scan")
    acme.ok("mount")
    (files / "Geo/_Done").mkdir()
    job = at["26GT302"].rename(files / "Geo/_Done" / at["26GT302"].name)
    acme.land("tech", "geo-lead", "rule", "propose", "26GT302", "Wear a vest.")
    assert run("drift").kinds == [("26GT302", "stale")]
    assert run("mount").status == 0 and "Wear a vest." in (job / "CLAUDE.md").read_text()
    if scanned:
        job.rename(tmp_path / "Elsewhere")
        for result in (run("mount"), run("drift")):
            assert (result.status, result.kinds) == (1, [("26GT302", "lost")])


def test_a_lifted_or_pinned_rule_is_not_loaded_from_above(acme, at, files):
    acme.ok("mount")
    until = ("--until", in_days(9))
    acme.land("tech", "quality", "exception", "request", "R-01", "26GT302", "Metric client", *until)
    acme.land("tech", "quality", "rule", "edit", "R-07", "Flag within two points.")
    acme.land("tech", "quality", "exception", "request", "R-07", "26GT301", "Contract", "--keep", "1", *until)
    acme.ok("mount")
    assert in_step(acme, at, files)
    assert "R-01 v1" not in loaded(at["26GT302"], files) and "R-07 v1" in loaded(at["26GT301"], files)


@pytest.mark.parametrize("options", [(), ("--compiled",)])
def test_mount_then_import_gives_the_same_rules_at_the_same_homes(acme, at, files, org, options):
    acme.ok("mount", *options)
    _, draft = imported(acme, files)
    assert {key: texts(draft, key) for key in at} == {key: texts(org, key) for key in at}
    kept = {(r.name, r.home, r.setting, r.enforced) for r in draft.rules}
    assert kept == {(r.name, r.home, r.setting, r.enforced) for r in org.rules if r.name != "R-20"}
    assert draft.nodes["26GT399"].restricted and acme.ok("import", files)["proposal"] is None


def test_the_org_has_no_file_where_its_lines_have_neighbours(acme, at, files):
    acme.ok("mount")
    (files / "Payroll").mkdir()
    acme.ok("mount")
    assert not (files / "CLAUDE.md").exists() and in_step(acme, at, files)


def test_mounting_a_part_writes_nothing_outside_it(acme, run, at, files):
    acme.ok("--as", "geo-lead", "mount", "geo")
    assert all(name.startswith("Geo/") for name in snapshot(files))
    acme.land("tech", "quality", "rule", "propose", "26GT302", "Flag nothing.", "--overrides", "R-07")
    result = run("mount", "26GT302")
    assert (result.status, result.kinds) == (1, [("geo", "leaking")]) and "R-07 v1" in result.found[0][2]
    assert "may not manage" in acme.refused("--as", "tech", "mount", "geo")


def test_a_file_without_the_marker_is_never_overwritten(acme, run, at, files):
    (at["26GT302"] / ".claude").mkdir()
    mine = [files / "Geo/CLAUDE.md", at["26GT302"] / "CLAUDE.md", at["26GT302"] / ".claude/settings.json"]
    for path in mine:
        path.write_text("mine")
    result = run("mount", "--discard-edits")
    assert (result.status, result.kinds) == (1, [("26GT302", "unmarked")] * 2)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert loaded(at["26GT301"], files) == effective(acme, "26GT301")


def test_another_org_s_marker_is_no_licence(org, at):
    mounted(org)
    file = at["26GT302"] / "CLAUDE.md"
    file.write_text(theirs := file.read_text().replace("org=acme", "org=bolt"))
    assert ([f.kind for f in mounted(org).findings], file.read_text()) == (["unmarked"], theirs)


def test_no_link_is_followed(run, at, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (at["26GT301"] / ".claude").symlink_to(outside)
    (at["26GT302"] / "CLAUDE.md").symlink_to(outside / "new.md")
    at["25GT100"].rmdir()
    at["25GT100"].symlink_to(outside)
    result = run("mount")
    assert sorted(result.kinds) == [("26GT301", "unreadable"), ("26GT302", "unreadable")]
    assert (result.data["no_folder"], list(outside.iterdir())) == (["25GT100"], [])


def test_a_file_that_changes_under_a_mount_is_kept(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("newer")
    for old, new in ((b"older", b"ours"), (b"older", None), (None, b"ours")):
        with pytest.raises(Changed):
            LocalBackend(str(tmp_path)).swap((), ("CLAUDE.md",), old, new)
    assert snapshot(tmp_path) == {"CLAUDE.md": b"newer"}


def test_a_dry_run_and_an_offline_share_get_no_files(run, files):
    assert (run("mount", "--dry-run").data["written"], snapshot(files)) == (13, {})
    shutil.rmtree(files / "Env")
    assert run("mount").kinds == [("env", "offline")] and not (files / "Env").exists()


def test_a_restricted_project_shows_only_in_its_own_folder(acme, run, at, files):
    acme.ok("--as", "geo-lead", "mount", "geo")
    told = {name for name, data in snapshot(files).items() if b"Falcon" in data or b"R-50" in data}
    assert told == {"Geo/2026/26GT399_Falcon Takeover/CLAUDE.md"}
    file = at["26GT399"] / "CLAUDE.md"
    file.write_text(edited := file.read_text().replace("Party A", "Party B"))
    for command in (("drift",), ("drift", "--propose"), ("mount", "--discard-edits")):
        argv = ("--as", "geo-lead", command[0], "geo", *command[1:])
        shown = acme(*argv).out + acme(*argv, "--json").out
        assert "1 in projects or lines that you cannot see" in shown
        assert not any(secret in shown for secret in ("Falcon", "Party", "R-50"))
    assert file.read_text() == edited and acme.sql("SELECT * FROM proposals") == []
    assert run("--as", "insider", "drift", "26GT399").kinds == [("26GT399", "edited")]


def test_a_project_inside_another_s_folder_loads_none_of_its_rules(org, at, files):
    (inner := at["26GT399"] / "Phase 2").mkdir()
    folder = str(inner.relative_to(files / "Geo"))
    result = mounted(org.put(Node("inner", "project", "Phase 2", "geo", folder=folder)))
    assert [(f.node, f.kind) for f in result.findings] == [("26GT399", "nested")]
    assert loaded(inner, files) == ["R-01 v1", "R-02 v1", "R-07 v1"]
    assert "Falcon" not in (at["26GT399"] / "CLAUDE.md").read_text()


def test_lines_that_share_a_root_keep_their_rules_apart(org, at, files):
    moved = at["26EN201"].rename(files / "Geo/26EN201")
    mounted(org.put(replace(org.nodes["env"], storage_root=org.nodes["geo"].storage_root)))
    assert loaded(moved, files) == ["R-01 v1", "R-02 v1"]
    assert loaded(at["26GT302"], files) == ["R-01 v1", "R-02 v1", "R-07 v1"]


def test_a_rule_cannot_make_claude_code_import_a_file(org, at, files):
    text = "See @../../26GT399/notes.md and @~/.ssh/id, or mail a@b.com.\n\n```py\n@cache\n```"
    mounted(org.put(Rule("R-90", 1, "26GT302", text)))
    written = (at["26GT302"] / "CLAUDE.md").read_text()
    assert imports_in(text) and not imports_in(written)
    assert " a@b.com" in written and "  @cache" in written


def permissions(*policies):
    above, own = policies
    org = Org("o").put(Node("o", "org", "o", policy=above), project := Node("p", "project", "p", "o", own))
    text, gaps = translate(org, project)
    return json.loads(text)["permissions"], " ".join(gaps)


def test_the_policy_becomes_permissions():
    above = Policy(("files.*", "web.*", "crm.*", "calculate"), deny=("crm.delete_*",), domains=("astm.org",))
    own = Policy(("files.read", "files.write", "web.*", "crm.get_*"), ("files.write",), mode="unattended")
    found, gaps = permissions(above, own)
    assert found == {
        "deny": ["Glob", "Grep", "mcp__crm__delete_*"],
        "ask": ["Edit", "Write", "NotebookEdit", "WebSearch"],
        "allow": [
            "Read(./**)",
            "WebFetch(domain:astm.org)",
            "WebFetch(domain:*.astm.org)",
            "mcp__crm__get_*",
        ],
        "defaultMode": "dontAsk",
        "disableAutoMode": "disable",
    }
    assert "calculate is not a tool" in gaps


def test_an_allowed_edit_is_still_asked_and_auto_mode_is_off():
    found, _ = permissions(Policy(("files.*",)), Policy())
    assert (found["ask"], found["defaultMode"]) == (["Edit", "Write", "NotebookEdit"], "default")


def test_a_connectors_tools_are_spelt_as_its_server_spells_them():
    policy = Policy(("jira.*",), ask=("jira.editjira*",), deny=("jira.deletejiraissue",))
    tools = (ConnectorTool(name, "", "{}") for name in ("getJiraIssue", "editJiraIssue", "deleteJiraIssue"))
    org = Org("o").put(Node("o", "org", "o", policy=policy), project := Node("p", "project", "p", "o"))
    unknown = json.loads(translate(org, project).text)
    assert unknown["permissions"]["allow"] == []
    matcher = unknown["hooks"]["PreToolUse"][0]["matcher"]
    assert re.search(matcher, "mcp__Jira__deleteJiraIssue") and not re.search(matcher, "mcp__jira__getIssue")
    org = org.put(Connector("jira", "https://jira.example", tools=tuple(tools)))
    found = json.loads(translate(org, project).text)["permissions"]
    assert found["allow"] == ["mcp__jira__getJiraIssue"]
    assert "mcp__jira__deleteJiraIssue" in found["deny"] and "mcp__jira__editJiraIssue" in found["ask"]


def test_every_folder_of_a_job_gets_its_settings(run, at, tmp_path, monkeypatch):
    job = at["26GT301"]
    for name in ("Field/Day 1", ".git/refs", "26GT399 copy/Lab"):
        (job / name).mkdir(parents=True)
    (tmp_path / "outside").mkdir()
    (job / "link").symlink_to(tmp_path / "outside")
    assert run("mount", "geo").status == 0
    holders = {str(path.parents[1].relative_to(job)) for path in job.rglob("settings.json")}
    assert holders == {".", "Field", "Field/Day 1"} and not list((tmp_path / "outside").iterdir())
    assert len({path.read_text() for path in job.rglob("settings.json")}) == 1
    (job / "Lab").mkdir()
    assert run("drift", "geo").kinds == [("26GT301", "missing")]
    monkeypatch.setattr("bot.instruction_files.mount.subfolders.MAX_SUBFOLDERS", 2)
    assert run("mount", "geo").found == [
        ("26GT301", "unreadable", "Only the nearest 2 folders in it get settings.")
    ]


def test_a_built_in_tool_is_not_taken_for_a_connector():
    found, gaps = permissions(Policy(("code.execute",)), Policy())
    assert found["allow"] == []
    assert "code.execute is not a tool of Claude Code" in gaps


def test_the_leave_for_apps_is_no_connector_and_its_deny_stops_the_file_tools():
    above = Policy(("files.*", "apps.data"))
    found, gaps = permissions(above, Policy())
    assert found["allow"] == ["Read(./**)", "Glob", "Grep"] and "reads the share without apps.data" in gaps
    found, _ = permissions(above, Policy(deny=("apps.data",)))
    assert found["allow"] == [] and "Read" in found["deny"] and "mcp__" not in str(found)


def test_a_document_is_mounted_until_a_policy_stops_the_leave_by_name(org, at, files):
    org = org.put(
        *(
            Rule(f"D-9{n}", 1, home, "The fee is 40,000.", title="Fees")
            for n, home in enumerate(("geo", "26GT301"))
        )
    )
    for policy, copies in (
        (Policy(), 2),
        (Policy(deny=("apps.data",)), 0),
        (Policy(("files.*",), deny=("*a",)), 2),
        (Policy(ask=("apps.*",)), 0),
    ):
        mounted(org.put(replace(org.nodes["26GT301"], policy=policy)))
        assert [cascade(at[key], files).count("40,000") for key in ("26GT301", "26GT302")] == [copies, 1]


def test_drift_names_a_project_whose_folder_is_gone(acme, at):
    acme.ok("mount")
    shutil.rmtree(at["26GT302"])
    assert acme.ok("drift")["no_folder"] == ["26GT302"]


def test_nothing_is_allowed_past_a_deny_that_cannot_be_said():
    found, gaps = permissions(Policy(("crm.*",), deny=("*.delete",)), Policy())
    assert (found["allow"], found["ask"]) == ([], ["mcp__crm__*"]) and "deny *.delete" in gaps


def test_only_a_line_that_opted_in_and_was_touched_is_remounted(org, at, files):
    now = time.time()
    assert not remount(None, org, now).counts
    before = org.put(replace(org.nodes["geo"], remount="levels"))
    assert remount(None, before, now).counts["written"] == 9
    assert not remount(before, before.put(Rule("R-90", 1, "env", "Theirs.")), now).counts
    after = before.put(Rule("R-90", 1, "county-roads", "New."))
    assert remount(before, after, now).counts["written"] == 1
    assert "R-90 v1" in loaded(at["26GT301"], files) and all(
        name.startswith("Geo/") for name in snapshot(files)
    )


def test_a_bucket_is_mounted_with_the_options_given():
    with s3_server() as endpoint:
        bucket = Bucket(endpoint, "mounted")
        bucket.add("2026/26GT301_Harbor/log.txt", "2026/26GT302_Cedar/log.txt")
        bucket.write("2026/26GT302_Cedar/CLAUDE.md", b"")
        projects = (Node(key, "project", key, "geo") for key in ("26GT301", "26GT302"))
        org = Org("acme").put(
            Node("acme", "org", "Acme"), bucket.line, *projects, Rule("R-01", 1, "acme", "Old.")
        )
        job = Job(org, [org.root], time.time(), lambda _: bucket.options)
        assert [f.kind for f in mount(replace(job, options=lambda _: None)).findings] == ["offline"]
        assert [(f.node, f.kind) for f in mount(job).findings] == [("26GT302", "unmarked")]
        job = replace(job, org=org.put(Rule("R-01", 2, "acme", "New.")))
        assert drift(job).findings[0].details == ("still on R-01 v1, and the tree has v2",)
        assert mount(job, "compiled").counts == {"removed": 1, "written": 1, "unchanged": 2}


def test_paste_prints_the_compiled_text(acme):
    text = acme("rules", "26GT301", "--task", "density-report", "--paste").out
    assert text.startswith("# Organization: Acme Engineering\n[R-01 v1] Give densities in pcf.")
    assert "[R-20 v1]" in text and "English" not in text


async def test_a_lead_mounts_and_checks_from_chat(office, at):
    assert "may not manage" in (await office.command(TECH, GEO, "mount")).shown
    assert "Wrote 9 files" in (await office.command(LEAD, GEO, "mount")).shown
    with (at["26GT302"] / "CLAUDE.md").open("a") as file:
        file.write("- Wear a vest.\n")
    assert "hand-edited" in (await office.command(LEAD, GEO, "drift")).shown
    await office.command(LEAD, GEO, "drift --propose")
    assert "Wear a vest." in office.cli("proposal", "P-1").out


def test_a_connector_that_a_level_does_not_allow_is_denied():
    found, gaps = permissions(Policy(("crm.*", "erp.*"), ("crm.create_*",)), Policy(("erp.get_*",)))
    assert "mcp__crm__*" in found["deny"] and "mcp__erp__*" not in found["deny"]
    assert found["allow"] == ["mcp__erp__get_*"] and "no lead has classed" in gaps


def test_a_file_copied_from_a_restricted_project_is_neither_quoted_nor_proposed(acme, at):
    acme.ok("mount")
    (at["26GT302"] / "CLAUDE.md").write_text((at["26GT399"] / "CLAUDE.md").read_text() + "- Wear a vest.\n")
    shown = acme("--as", "geo-lead", "drift", "geo", "--propose").out
    assert "Add R-51" in shown and "vest" in shown and "Party A" not in shown and "Falcon" not in shown
