"""Lines that share a place on SharePoint or Google Drive, whose folders people rename, move and duplicate."""

import io

import pytest

from tests.support.folders import drive, library, web_share  # noqa: F401
from tests.support.layouts import PATTERN, TAX, Practice


def give_account(cli, monkeypatch, fake, node, *options):
    monkeypatch.setattr("sys.stdin", io.StringIO(fake.secret()))
    return cli("credential", "set", node, "storage", "--url", fake.url, *options)


@pytest.fixture
def connected(cli, tmp_path, monkeypatch):
    def connected(fake):
        firm = Practice(cli, tmp_path)
        fake.add(f"Jobs/Geo/Tax/Clients/{TAX}/notes.txt")
        firm.tax |= {"storage_root": f"{fake.root('Jobs/Geo')}/Tax/Clients", "key_pattern": PATTERN}
        cli.ok("apply", firm.written())
        cli.ok("folder", "allow", fake.root("Jobs/Geo"))
        give_account(cli, monkeypatch, fake, "wren")
        assert cli.ok("scan")["created"]
        return firm, cli.ok("--as", "ada", "folder", "connect")["folder"]

    return connected


def test_a_renamed_root_stays_its_lines(connected, cli, web_share):  # noqa: F811
    fake = web_share.fake
    firm, place = connected(fake)
    key, ada = firm.key(TAX), ("--as", "ada", "folder", "connect", "advisory")
    fake.move("Jobs/Geo/Tax", "Jobs/Geo/Old")
    fake.add("Jobs/Geo/Tax/Clients/")
    assert "no such folder" in cli.refused(*ada, f"{place}/Old/Clients", "--preview")
    assert "another line" in cli.refused(*ada, f"{place}/Old", "--preview")
    cli.land("lee", "olga", "folder", "connect", "tax", f"{place}/Old/Clients", "--pattern", PATTERN, "--yes")
    assert cli.ok("scan")["created"] == [] and firm.notes(key).endswith("1: x")


def test_a_namesake_on_drive_changes_no_client_and_opens_no_root(connected, cli, drive):  # noqa: F811
    firm, place = connected(drive.fake)
    drive.fake.add("Jobs/Geo/Tax/Clients/Kestrel Brewing/", again=True)
    cli.ok("scan")
    [(folder, project)] = firm.projects().items()
    assert (folder != TAX, project["client"], place) == (True, "Kestrel Brewing", "Google Drive")
    drive.fake.add("Jobs/Geo/Tax/Clients/", again=True)
    [empty] = cli.ok("--as", "ada", "folder", "connect", "advisory", f"{place}/Tax")["folders"]
    assert cli.ok("--as", "ada", "folder", "connect", "advisory", f"{place}/Tax/{empty}")["folders"] == []


def test_a_job_folders_namesake_on_drive_is_passed_over_until_it_is_renamed(connected, cli, drive):  # noqa: F811
    firm, _ = connected(drive.fake)
    key = firm.key(TAX)
    drive.fake.add(f"Jobs/Geo/Tax/Clients/{TAX}/", again=True)
    scan = cli.ok("scan")
    assert scan["created"] == [] and "2 folders have this name" in scan["skipped"][0]["why"]
    assert firm.notes(key).endswith("1: x")


def test_two_folders_of_one_name_on_drive_are_to_be_merged(connected, cli, drive):  # noqa: F811
    firm, _ = connected(drive.fake)
    for _ in range(2):
        drive.fake.add(f"Jobs/Geo/Tax/Clients/{TAX}/Reports/", again=True)
    assert "Merge those folders" in cli.refused("read", firm.key(TAX), "Reports")


def test_a_line_with_no_root_gets_an_account_for_either_kind(cli, tmp_path, monkeypatch, library, drive):  # noqa: F811
    cli.ok("apply", Practice(cli, tmp_path).written())
    for share in library, drive:
        share.add("Free/")
        cli.ok("folder", "allow", share.root)
    for share, line, place in (library, "tax", "Geo"), (drive, "advisory", "Google Drive"):
        give_account(cli, monkeypatch, share.fake, line)
        assert cli.ok("folder", "connect", line, place)["folders"] == ["Free"]
    (key := tmp_path / "key.json").write_text(drive.fake.secret())
    cli.ok("credential", "set", "advisory", "storage", "--url", drive.fake.url, "--file", key)
    assert cli.ok("folder", "connect", "advisory", "Google Drive")["folders"] == ["Free"]
    cli.ok("folder", "allow", "s3://firm/jobs")
    assert "--kind" in give_account(cli, monkeypatch, library.fake, "advisory").err
    give_account(cli, monkeypatch, library.fake, "advisory", "--kind", "sharepoint")
    assert cli.ok("folder", "connect", "advisory", "Geo")["folders"] == ["Free"]


@pytest.mark.parametrize(("kind", "pattern"), [("library", "{Name}"), ("drive", "P{NNN} {Name}")])
def test_a_job_dragged_into_another_line_stays_its_projects(
    cli, tmp_path, monkeypatch, request, kind, pattern
):
    fake, firm = request.getfixturevalue(kind).fake, Practice(cli, tmp_path)
    for job in "Tax/P101 Tern", "Tax/P102 Smith", "Tax/P103 Osprey", "Tax/P104 Rook", "Advisory/Kite":
        fake.add(f"Jobs/{job}/notes.txt")
    firm.tax |= {"storage_root": fake.root("Jobs/Tax"), "key_pattern": pattern}
    firm.advisory |= {"storage_root": fake.root("Jobs/Advisory"), "key_pattern": "{Name}"}
    cli.ok("apply", firm.written())
    give_account(cli, monkeypatch, fake, "wren")
    cli.ok("scan")
    tern, osprey = (firm.key(job) if kind == "library" else job[:4] for job in ("P101 Tern", "P103 Osprey"))
    ada = ("--as", "ada", "read", "ADVISO-J001")
    fake.read_only = True  # so that the restricted folder gets no mark
    cli.ok("--as", "lee", "restrict", osprey)
    fake.move("Jobs/Tax/P101 Tern", "Jobs/Advisory/Kite/Old")
    fake.move("Jobs/Tax/P102 Smith", "Jobs/Advisory/Smith")
    fake.move("Jobs/Tax/P103 Osprey", "Jobs/Advisory/Kite/Misc")
    cli.refused(*ada, "Old/notes.txt")
    assert "shut" in cli.refused(*ada, "Misc/notes.txt")
    for number in range(10):
        fake.add(f"Jobs/Advisory/Kite/{number}/")
    assert cli.ok("scan")["created"] == []
    cli.refused(*ada, "Old/notes.txt")
    cli.ok(*ada, "notes.txt")
    fake.calls.clear()
    cli.ok("scan", "advisory")  # which is searched for the restricted folder, from the feed
    assert len(fake.calls) <= 15  # and not one more for each of its folders
    fake.add("Jobs/Tax/P103 Osprey/")
    cli.ok("scan")
    assert "shut" in cli.refused(*ada, "Misc/notes.txt")
    fake.move("Jobs/Advisory/Kite/Old", "Jobs/Tax/P101 Tern")
    assert firm.notes(tern).endswith("1: x")
    [why] = [one["why"] for one in cli.ok("scan", "advisory")["skipped"] if one["folder"] == "Smith"]
    assert "Move it back" in why
    fake.move("Jobs/Advisory/Smith", "Jobs/Tax/P102 Smith")
    assert "Smith" not in str(cli.ok("scan")["skipped"])
