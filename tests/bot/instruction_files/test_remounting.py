"""A line that opted in is mounted again after each change, from the command line and in the server."""

import shutil

import pytest

from tests.support.instruction_folders import cascade, snapshot
from tests.support.world import GEO, LEAD, TECH


@pytest.fixture
def firm_file(firm_file):
    text = firm_file.read_text().replace("  - key: geo\n", "  - key: geo\n    remount: levels\n")
    firm_file.write_text(text)
    return firm_file


def test_the_first_apply_and_each_approval_mount_the_line(acme, at, files):
    assert "R-07 v1" in cascade(at["26GT302"], files)
    id = acme.ok("--as", "tech", "rule", "propose", "26GT302", "Wear a vest.")["proposal"]
    assert "vest" not in cascade(at["26GT302"], files)
    acme.ok("--as", "geo-lead", "approve", id, "--unchecked")
    assert "vest" in cascade(at["26GT302"], files) and "vest" not in cascade(at["26GT301"], files)
    assert acme.ok("drift", "geo")["findings"] == []
    assert all(name.startswith("Geo/") for name in snapshot(files))


def test_a_hand_edit_is_kept_and_the_approver_is_told(acme, at):
    (file := at["26GT302"] / "CLAUDE.md").write_text(edited := file.read_text() + "- Mine.\n")
    id = acme.ok("--as", "tech", "rule", "propose", "26GT302", "Wear a vest.")["proposal"]
    result = acme("--as", "geo-lead", "approve", id, "--unchecked")
    assert (result.status, file.read_text()) == (0, edited) and "met 1 problem" in result.out


def test_a_file_left_on_a_bare_mount_point_is_no_share(acme, run, files):
    for year in ("2025", "2026"):
        shutil.rmtree(files / "Geo" / year)
    before, nodes = snapshot(files), acme.sql("SELECT count(*) FROM nodes")
    acme.land("tech", "quality", "rule", "edit", "R-07", "Flag within two points.")
    assert run("mount", "geo").kinds == run("drift", "geo").kinds == [("geo", "offline")]
    assert "holds no folders" in "".join(vars(acme("scan", "geo"))[name] for name in ("out", "err"))
    assert (snapshot(files), acme.sql("SELECT count(*) FROM nodes")) == (before, nodes)


async def test_the_server_mounts_after_an_approval_in_chat(office, at, files):
    await office.command(TECH, GEO, 'rule propose "Wear a vest."')
    await office.slack.click(LEAD, await office.card(LEAD, "Prose checked by Claude"), "Approve")
    await office.slack.until(lambda: "vest" in cascade(at["26GT302"], files))
    assert "vest" in (files / "Geo/CLAUDE.md").read_text()
