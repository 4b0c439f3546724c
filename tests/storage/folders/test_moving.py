"""A project that moves to another line keeps its folder."""

import pytest

from tests.support import quick_yaml
from tests.support.world import FIRM


@pytest.fixture
def firm_file(tmp_path):
    firm = quick_yaml.load(FIRM.read_text())
    for line in firm["lines"]:
        line |= {"storage_root": line["key"], "key_pattern": "{YY}GT{NNN}_{Name}"}
    for folder in ("geo/26GT302_Cedar", "geo/26GT399_Falcon", "env/26GT500_Other"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "notes.txt").write_text(f"Kept in {folder}")
    (tmp_path / "firm.yaml").write_text(quick_yaml.dump(firm))
    return tmp_path / "firm.yaml"


def notes(cli, who, key="26GT302"):
    return cli.ok("--as", who, "read", key, "notes.txt")["text"]


def changes(cli):
    found = cli.ok("scan")
    return {name: found[name] for name in ("created", "updated", "skipped", "missing") if found[name]}


def test_its_folder_is_read_and_followed_where_it_was_until_it_comes_too(acme, tmp_path):
    acme.ok("scan")
    acme.land("it", "quality", "move", "26GT302", "env")
    assert "Kept in geo/26GT302" in notes(acme, "chemist")
    acme.refused("--as", "tech", "read", "26GT302", "notes.txt")
    assert changes(acme) == {}
    for old, new in (("geo/26GT302_Cedar", "geo/26GT302_New"), ("geo/26GT302_New", "env/26GT302_New")):
        (tmp_path / old).rename(tmp_path / new)
        assert changes(acme)["updated"] == ["26GT302"]
        assert "Kept in geo/26GT302" in notes(acme, "chemist")
        assert changes(acme) == {}


def test_a_restricted_project_keeps_it_there_and_back(acme):
    acme.ok("scan")
    for line in ("env", "geo"):
        acme.land("it", "quality", "move", "26GT399", line)
        assert changes(acme) == {}
        assert "Kept in geo/26GT399" in notes(acme, "insider", "26GT399")


def test_so_does_one_that_the_firm_file_moves(acme, firm_file):
    acme.ok("scan")
    firm = quick_yaml.load(acme.ok("export")["yaml"])
    env, geo = sorted(firm["lines"], key=lambda line: line["key"])
    [cedar] = [project for project in geo["projects"] if project["key"] == "26GT302"]
    geo["projects"].remove(cedar)
    env["projects"].append(cedar)
    firm_file.write_text(quick_yaml.dump(firm))
    acme.ok("--as", "owner", "approve", acme.ok("apply", firm_file)["proposal"], "--unchecked")
    assert "Kept in geo/26GT302" in notes(acme, "chemist")
    assert acme.ok("apply", firm_file)["proposal"] is None
