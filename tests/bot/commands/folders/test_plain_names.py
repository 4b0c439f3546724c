"""A restricted job is known by its plain name, without its client and year, unless that is a common one."""

import time
from contextlib import closing

import pytest

from storage import orgs
from tests.support.layouts import Practice
from tests.support.world import database_of
from tree.nodes import Node
from tree.plain_names import plain_names
from tree.project_mentions import By, projects_in

ARSON, TWIN, HOST = (
    "Albion Mutual/2026 Dunmore Arson",
    "Zenith/2025 Dunmore Arson",
    "Vale/2027 Self Assessment",
)
COMMON = "Rook/2026 Self Assessment"


def test_a_plain_name_is_guarded_in_files_and_in_text(cli, tmp_path):
    firm = Practice(cli, tmp_path)
    firm.add(ARSON, TWIN, HOST, COMMON)
    firm.connected()
    keys = {folder: one["key"] for folder, one in firm.projects().items()}
    for folder in (ARSON, TWIN, COMMON):
        cli.ok("--as", "lee", "restrict", keys[folder])
    firm.add(f"{HOST}/Dunmore Arson")
    loose = ["Dunmore Arson informant.txt", "Dunmore Arson 2026 d.txt", "Albion - dunmore-arson.txt"]
    for path in (*(f"{HOST}/{name}" for name in (*loose, "Self Assessment.txt")), f"{ARSON}/{loose[0]}"):
        (firm.root / path).write_text("Loose")
    for path in (*loose, "Dunmore Arson/notes.txt"):
        assert "shut" in cli.refused("--as", "max", "read", keys[HOST], path)
    cli.ok("--as", "max", "read", keys[HOST], "Self Assessment.txt")
    cli.ok("--as", "lee", "read", keys[ARSON], loose[0])

    propose, text = ("--as", "lee", "rule", "propose"), "On Dunmore Arson never mention the informant."
    assert "--outside" in cli.refused(*propose, "tax", text)
    assert "restricted" in cli.refused(*propose, keys[HOST], text)
    cli.ok(*propose, keys[ARSON], text)
    cli.ok(*propose, "tax", "Date every Self Assessment.")
    cli.ok("--as", "max", "rule", "propose", "tax", text)  # who cannot know of it learns nothing


def test_a_plain_name_stops_a_question_and_never_chooses_its_project(cli, home, tmp_path):
    firm = Practice(cli, tmp_path)
    firm.add(ARSON)
    firm.connected()
    cli.ok("--as", "lee", "restrict", key := firm.key(ARSON))
    with closing(database_of(home)) as database, database.transaction(writes=False) as tx:
        org = orgs.load(tx, "wren")
    for who, expected in (("slack:U0LEE", [(key, By.LOOSE)]), ("slack:U0MAX", [])):
        found = projects_in(org, org.actor(who), "who lit dunmore arson?", time.time())
        assert [(one.node.key, one.by) for one in found] == expected


def test_only_its_lead_opens_next_years_folder_and_nothing_else_ends_the_guard(cli, tmp_path):
    firm, sequel, loose = Practice(cli, tmp_path), ARSON.replace("2026", "2027"), "DunmoreArson.txt"
    recurring = ["Rook/2026 Tax Return", "Rook/2026 Covenant Waiver"]
    firm.add(ARSON, HOST, *recurring, "Vale/2025 Covenant Waiver")
    firm.connected()
    keys = {folder: one["key"] for folder, one in firm.projects().items()}
    for folder in (ARSON, *recurring):
        cli.ok("--as", "lee", "restrict", keys[folder])
    (firm.root / HOST / loose).write_text("Loose")
    others = [TWIN, *(folder.replace("2026", "2027") for folder in recurring)]
    firm.add(sequel, *others)
    cli.ok("scan")
    projects = firm.projects()
    assert projects.keys() - keys.keys() == set(others)
    (firm.root / TWIN / loose).write_text("Its own")
    cli.ok("--as", "max", "read", projects[TWIN]["key"], loose)
    [asked] = cli.ok("--as", "lee", "folder", "list", keys[ARSON])["shut"]
    cli.ok("--as", "lee", "folder", "open", keys[ARSON], asked["folder"])
    assert len(cli.ok("scan")["created"]) == 1
    read = ("--as", "max", "read", keys[HOST], loose)
    assert "shut" in cli.refused(*read)
    cli.ok("--as", "lee", "archive", keys[ARSON], "--yes")
    assert "shut" in cli.refused(*read)


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("Rook 2026-27 Dunmore Arson", ["dunmore arson"]),
        ("Rook Dunmore Arson 2026", ["dunmore arson"]),
        ("2026 Dunmore Arson", ["dunmore arson"]),
        ("Rook 2026 Dunmore", []),
        ("Rook 2026 Site Survey", []),
        ("Rook 2026", []),
    ],
)
def test_what_is_left_of_a_composed_name(name, plain):
    assert list(plain_names([Node("J1", "project", name, restricted=True, client="Rook")])) == plain
