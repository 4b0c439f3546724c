"""A project keeps its own folder whatever number that is given, and nothing is written in another's."""

import asyncio
import io
import json
import shutil

import pytest
import yaml

from bot.instruction_files.mount import write
from bot.programs.doctor import storage_live
from storage.folders.backends.birth_time import birth_time
from tests.support.deliverable_firm import ASKING, FIELDS, accept, deliver, write_firm
from tests.support.deliverable_firm import cards as cards_in
from tests.support.folders import library  # noqa: F401
from tests.support.layouts import Practice
from tests.support.world import CHECKER, HARBOR, LEAD, TECH
from tree.nodes import Node
from tree.org import Org


@pytest.fixture(autouse=True)
def birth_times(tmp_path):
    if not birth_time(-100, str(tmp_path)):
        pytest.skip("this file system keeps no birth times")


@pytest.fixture
def firm(cli, tmp_path):
    firm = Practice(cli, tmp_path)
    firm.add("P101 Dam", "P102 Weir", "../Advice/A201 Quay")
    firm.advisory |= {"storage_root": str(firm.share / "Advice"), "key_pattern": "A{NNN} {Name}"}
    firm.tax["projects"] = [{"key": "P103", "name": "Lock"}]
    firm.connected("P{NNN} {Name}")
    return firm


def cards(cli, who):
    return " ".join(cli("--as", who, "waiting").out.split())


def test_after_a_swap_each_keeps_its_own_folder_and_can_be_renamed_back(firm, cli):
    before = firm.projects()
    firm.move("P101 Dam", "P102 Dam")
    firm.move("P102 Weir", "P101 Weir")
    assert cli.ok("scan")["renumbered"] == ["P101", "P102"]
    assert "P101 Dam is now in “P102 Dam”" in cards(cli, "lee")
    assert "no project has" in cli.refused("--as", "lee", "folder", "confirm", "P101", "--new")
    cli.refused("read", "P101", "notes.txt")
    cli.ok("--as", "lee", "folder", "confirm", "tax")
    assert "Dam" in firm.notes("P101") and "Weir" in firm.notes("P102")
    assert firm.projects() == before
    firm.move("P102 Dam", "P101 Dam")
    firm.move("P101 Weir", "P102 Weir")
    assert cli.ok("scan")["renumbered"] == []
    assert "Dam" in firm.notes("P101") and "Weir" in firm.notes("P102")


def test_a_folder_with_an_unused_number_is_a_new_job_only_if_a_lead_says_so(firm, cli):
    firm.move("P101 Dam", "P109 Dam")
    assert cli.ok("scan")["created"] == []
    cli.ok("--as", "lee", "folder", "confirm", "P101", "--new")
    assert "Dam" in firm.notes("P109")
    cli.refused("read", "P101", "notes.txt")


@pytest.mark.parametrize("name", ["P101 Dam", "P103 Quay", "P109 Quay"])
def test_nobody_can_give_a_project_another_lines_folder(firm, cli, name):
    key, before = name[:4], firm.projects()
    firm.move("P101 Dam", "../aside")
    firm.move("../Advice/A201 Quay", name)
    assert cli.ok("scan")["created"] == []
    assert firm.projects() == before and "Quay" not in cards(cli, "lee")
    cli.refused("folder", "confirm", key)
    cli.refused("read", key, "notes.txt")
    cli("mount", "tax")
    assert not (firm.root / name / "CLAUDE.md").exists()
    firm.move(name, "../Advice/A201 Quay")
    firm.move("../aside", "P101 Dam")
    assert cli.ok("scan")["replaced"] == []
    assert "Quay" in firm.notes("A201")


def test_a_marked_copy_at_a_projects_path_waits_for_its_own_lead(firm, cli):
    cli.ok("--as", "olga", "grant", "ada", "lead", "A201")
    cli.ok("--as", "ada", "restrict", "A201")
    firm.move("P101 Dam", "../aside")
    shutil.copytree(firm.share / "Advice/A201 Quay", firm.root / "P101 Dam")
    cli.ok("scan")
    assert "may be that of another project" in cards(cli, "lee")
    assert "guarded" in cli.refused("--as", "lee", "folder", "confirm", "P101")


def test_a_wrong_claim_is_undone_as_the_card_and_the_refusal_say(firm, cli):
    def shut():
        cli.ok("scan")
        return {one["name"]: one["folder"] for one in cli.ok("folder", "list", "P101")["shut"]}

    cli.ok("--as", "olga", "grant", "lee", "lead", "P101")
    cli.ok("--as", "lee", "restrict", "P101")
    firm.move("P101 Dam", "../aside")
    firm.add("P108 Keep")
    cli.ok("--as", "lee", "folder", "claim", "P101", shut()["P108 Keep"])
    firm.move("../aside", "P109 Dam")
    claim = ("--as", "lee", "folder", "claim", "P101", shut()["P109 Dam"])
    way_out = "instead of “P108 Keep”, move that one out of the job folders of tax"
    assert way_out in cards(cli, "lee") and way_out in " ".join(cli.refused(*claim).split())
    firm.move("P108 Keep", "../aside")
    assert list(shut()) == ["P109 Dam"] and "instead of" not in cards(cli, "lee")
    cli.ok(*claim)
    assert "Dam" in firm.notes("P101")
    firm.move("../aside", "P108 Keep")
    cli.ok("--as", "lee", "folder", "open", "P101", shut()["P108 Keep"])
    assert cli.ok("scan")["created"] == ["P108"]


def test_a_project_whose_number_is_on_anothers_folder_is_told_to_get_its_own(acme, share):
    acme.ok("scan")
    share.harbor.rename(share.harbor.with_name("26GT310_Harbor Road"))
    share.cedar.rename(share.cedar.with_name("26GT301_Cedar Bridge"))
    acme.ok("scan")
    acme.ok("folder", "confirm", "26GT301", "--new")
    acme.ok("folder", "confirm", "26GT302")
    kept = acme("--as", "tech", "fill", "density-report", "26GT301", json.dumps(FIELDS), "--json")
    finish = ("--as", "tech", "finish", json.loads(kept.out)["answer"])
    assert "make a new job folder with the number 26GT301" in " ".join(acme.refused(*finish).split())
    share.harbor.mkdir()
    acme.ok("scan")
    acme.ok(*finish)
    assert share.filed() == ["26GT301-DR-001_r1_draft.docx"]


def test_no_mark_goes_into_another_projects_folder(firm, cli):
    cli.ok("--as", "olga", "grant", "lee", "lead", "P101")
    cli.ok("--as", "lee", "restrict", "P101")
    firm.move("P101 Dam", "../aside")
    firm.move("../Advice/A201 Quay", "P101 Dam")
    cli.ok("scan")
    assert [path.name for path in (firm.root / "P101 Dam").iterdir()] == ["notes.txt"]


def test_mount_checks_each_folder_as_it_writes(firm, cli, monkeypatch):
    planned = write._to_write

    def swapped_meanwhile(*args):
        files = list(planned(*args))
        firm.move("P101 Dam", "../aside")
        firm.move("P102 Weir", "P101 Dam")
        return iter(files)

    monkeypatch.setattr(write, "_to_write", swapped_meanwhile)
    cli("mount", "tax")
    assert [path.name for path in (firm.root / "P101 Dam").iterdir()] == ["notes.txt"]


def test_the_live_test_writes_nothing_in_a_folder_that_is_not_the_projects(firm, monkeypatch):
    line = Node("tax", "line", "Tax", "wren", storage_root=str(firm.root))
    project = Node("P101", "project", "Dam", "tax", folder="P102 Weir", folder_id="another")
    org = Org("wren").put(Node("wren", "org", "Wren"), line, project)
    monkeypatch.setattr(storage_live, "places", lambda _: [project])
    [finding] = storage_live.try_storage(org, None)
    assert "another is in its place" in finding.found


NAMES = {"26GT301": "Harbor Road", "26GT302": "Cedar Bridge", "26GT399": "Falcon Takeover"}


class Jobs:
    """The sample firm's job folders, on disk or on SharePoint. Falcon Takeover is restricted."""

    def __init__(self, share, fake):
        self.root, self.fake = share.root / "2026", fake

    def move(self, old, new):
        if self.fake:
            self.fake.move(f"Geo/2026/{old}", f"Geo/2026/{new}")
        else:
            (self.root / old).rename(self.root / new)

    def names(self, path):
        return (
            self.fake.ls(f"Geo/2026/{path}") if self.fake else [p.name for p in (self.root / path).iterdir()]
        )

    def text(self, path):
        return (
            self.fake.find(f"Geo/2026/{path}").data.decode() if self.fake else (self.root / path).read_text()
        )


@pytest.fixture
def jobs(request, share):
    return Jobs(share, request.getfixturevalue("library").fake if request.param == "sharepoint" else None)


@pytest.fixture
def scanned(cli, tmp_path, share, jobs, monkeypatch):
    firm = yaml.safe_load((path := write_firm(tmp_path, share)).read_text())
    if fake := jobs.fake:
        for key, name in NAMES.items():
            fake.add(f"Geo/2026/{key}_{name}/a.txt", name)
        firm["lines"][0]["storage_root"] = fake.root("Geo")
    path.write_text(yaml.safe_dump(firm))
    cli.ok("apply", path)
    if fake:
        monkeypatch.setattr("sys.stdin", io.StringIO(fake.secret()))
        cli.ok("credential", "set", "geo", "storage", "--url", fake.url)
    cli.ok("scan")
    return cli


CHAIN, SWAP = ("26GT302", "26GT399", "26GT400"), ("26GT399", "26GT301", "26GT302")


@pytest.mark.parametrize("jobs", ["disk", "sharepoint"], indirect=True)
@pytest.mark.parametrize("numbers", [CHAIN, SWAP], ids=["chain", "swap"])
async def test_rules_marks_and_waiting_work_stay_with_their_job(office, jobs, numbers):
    cli, now = office.cli, {key: f"{new}_{NAMES[key]}" for key, new in zip(NAMES, numbers, strict=True)}
    office.claude.script(deliver())
    sent = await office.slack.mention(TECH, HARBOR, ASKING)
    [card] = await cards_in(office, HARBOR, sent.ts)
    await office.slack.until(lambda: "Filed as" in card.shown, 20)

    def mounted_rightly():
        cli("mount", "geo")
        for key, folder in now.items():
            assert [one for one in NAMES if one in jobs.text(f"{folder}/CLAUDE.md")] == [key]
            assert any(name.startswith(".loadpath-restricted") for name in jobs.names(folder)) == (
                key == "26GT399"
            )

    def renumber():
        cli("mount", "geo")
        for key, folder in now.items():
            jobs.move(f"{key}_{NAMES[key]}", folder)
        found = cli.ok("scan")
        assert (found["created"], sorted(found["renumbered"])) == ([], list(NAMES))

    def claim():
        mounted_rightly()
        [shut] = cli.ok("folder", "list", "26GT399")["shut"]
        cli.ok("--as", "insider", "folder", "claim", "26GT399", shut["folder"])
        found = cli.ok("scan")
        assert not any(found[kind] for kind in ("created", "renumbered", "replaced", "missing", "shut"))
        mounted_rightly()

    await asyncio.to_thread(renumber)
    asked = await office.card(LEAD, "Job folders have new numbers")
    assert "Falcon" not in asked.shown
    await office.click(LEAD, asked, "Each keeps its own folder")
    await asyncio.to_thread(claim)
    await accept(office, CHECKER, card)
    await office.slack.until(
        lambda: any("accepted" in name for name in jobs.names(f"{now['26GT301']}/Reports")), 20
    )
    assert "Reports" not in jobs.names(now["26GT302"]) + jobs.names(now["26GT399"])
