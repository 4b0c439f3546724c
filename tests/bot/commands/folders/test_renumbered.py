"""A project's folder that takes another's number changes neither, until one who manages both hands it over."""

import shutil

import pytest

from storage.folders.backends.birth_time import birth_time
from tests.support.layouts import Practice


@pytest.fixture
def firm(cli, tmp_path):
    if not birth_time(-100, str(tmp_path)):
        pytest.skip("this file system keeps no birth times")
    firm = Practice(cli, tmp_path)
    firm.add("P101 Dam", "P102 Weir", "../Advice/A201 Quay")
    firm.advisory |= {"storage_root": str(firm.share / "Advice"), "key_pattern": "A{NNN} {Name}"}
    firm.tax["projects"] = [{"key": "P103", "name": "Lock"}]
    firm.connected("P{NNN} {Name}")
    return firm


def cards(cli, who):
    return " ".join(cli("--as", who, "waiting").out.split())


def test_a_swap_changes_nothing_until_each_folder_is_handed_over(firm, cli):
    before = firm.projects()
    firm.move("P101 Dam", "P102 Dam")
    firm.move("P102 Weir", "P101 Weir")
    assert cli.ok("scan")["replaced"] == ["P101", "P102"]
    assert firm.projects() == before
    assert "place of P101 Dam is that of P102 Weir" in cards(cli, "lee")
    for words in (["tax"], ["tax", "--hand-over"], ["P101"]):
        assert "is that of P102 Weir" in cli.refused("--as", "lee", "folder", "confirm", *words)
    cli.ok("--as", "lee", "folder", "confirm", "P101", "--hand-over")
    assert "P102 Weir" in firm.notes("P101")
    cli.refused("read", "P102", "notes.txt")
    assert "is that of P101" in cli.refused("--as", "lee", "folder", "confirm", "P102")
    cli.ok("--as", "lee", "folder", "confirm", "P102", "--hand-over")
    assert "P101 Dam" in firm.notes("P102")
    assert cli.ok("scan")["replaced"] == []


@pytest.mark.parametrize("name", ["P101 Dam", "P101 Quay", "P103 Quay"])
def test_a_lead_cannot_take_another_lines_folder(firm, cli, name):
    key, before = name[:4], firm.projects()
    firm.move("P101 Dam", "../aside")
    firm.move("../Advice/A201 Quay", name)
    assert cli.ok("scan")["replaced"] == [key]
    assert firm.projects() == before
    assert "is that of another project" in cards(cli, "lee") and "Quay" not in cards(cli, "lee")
    assert "you do not manage" in cli.refused("--as", "lee", "folder", "confirm", key, "--hand-over")
    cli.refused("read", key, "notes.txt")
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
    assert "guarded" in cli.refused("--as", "lee", "folder", "confirm", "P101", "--hand-over")


def test_a_claim_cannot_take_another_lines_folder(firm, cli):
    cli.ok("--as", "olga", "grant", "lee", "lead", "P101")
    cli.ok("--as", "lee", "restrict", "P101")
    firm.move("P101 Dam", "../aside")
    firm.move("../Advice/A201 Quay", "P109 Quay")
    cli.ok("scan")
    [shut] = cli.ok("--as", "lee", "folder", "list", "P101")["shut"]
    assert "you do not manage" in cli.refused("--as", "lee", "folder", "claim", "P101", shut["folder"])
