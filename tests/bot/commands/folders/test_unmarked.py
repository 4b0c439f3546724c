"""What may be a restricted project's stays shut where it bears no mark: by its inode, or by its name."""

import io

import pytest

from storage.folders.backends import local
from tests.support.folders import bucket, disk, drive, library, no_machine_credentials, s3_endpoint  # noqa: F401
from tests.support.layouts import OSPREY, PATTERN, Practice

ADA = ("--as", "ada", "read", "ADVISO-J001")


@pytest.fixture
def firm(cli, tmp_path, monkeypatch):
    """Its share is read-only and keeps no birth times. Osprey's job is restricted."""

    def read_only(*_):
        raise PermissionError

    monkeypatch.setattr(local.LocalBackend, "_create", read_only)
    monkeypatch.setattr(local, "birth_time", lambda *_: 0)
    firm = Practice(cli, tmp_path)
    firm.add("../Advisory/Kite", "../Advisory/Kite/Own")
    firm.advisory |= {"storage_root": str(firm.share / "Advisory"), "key_pattern": "{Name}"}
    firm.connected()
    firm.secret = firm.key(OSPREY)
    cli.ok("--as", "lee", "restrict", firm.secret)
    return firm


def test_in_another_lines_job_under_another_name_it_is_shut_until_its_lead_opens_it(firm, cli):
    firm.move(OSPREY, "../Advisory/Kite/Misc")
    assert "shut" in cli.refused(*ADA, "Misc/notes.txt")
    firm.add(OSPREY)  # another folder takes its place
    cli.ok("scan")
    assert "shut" in cli.refused(*ADA, "Misc/notes.txt")
    found = cli.ok("--as", "ada", "search", "ADVISO-J001", "About")["hits"]
    assert {hit["path"] for hit in found} == {"notes.txt", "Own/notes.txt"}
    cli.ok("--as", "ada", "folder", "check", "ADVISO-J001")
    [asked] = cli.ok("--as", "lee", "folder", "list", firm.secret)["shut"]
    cli.ok("--as", "lee", "folder", "open", firm.secret, asked["folder"])
    cli.ok(*ADA, "Misc/notes.txt")


def test_among_another_lines_jobs_it_becomes_no_project(firm, cli):
    firm.move(OSPREY, "../Advisory/Misc")
    firm.add("../Advisory/Tern")
    assert len(cli.ok("scan", "advisory")["created"]) == 1
    assert len(cli.ok("--as", "lee", "folder", "list", firm.secret)["shut"]) == 1


def test_the_same_inode_on_another_disk_shuts_nothing(firm, cli, monkeypatch):
    inode, listed = str((firm.root / OSPREY).stat().st_ino), local._entry

    def on_another_disk(folder, name, status):
        entry = listed(folder, name, status)
        return entry._replace(id=inode) if name == "Own" else entry

    monkeypatch.setattr(local, "_entry", on_another_disk)
    cli.ok(*ADA, "Own/notes.txt")


@pytest.mark.parametrize("kind", ["disk", "bucket", "library", "drive"])
def test_its_folders_name_shuts_on_every_storage_even_what_was_indexed(
    cli, tmp_path, monkeypatch, request, kind
):
    share, firm, host = request.getfixturevalue(kind), Practice(cli, tmp_path), "Vale/2026 Lease"
    named = [
        "2026 Hostile Takeover/w.txt",
        "Old/2026 hostile-takeover notes.txt",
        "Rook - Hostile Takeover.txt",
    ]
    for path in (*named, "2026 Hostile Takeover.pdf", "Takeover code.txt"):
        share.write(f"{host}/{path}", b"A zebra")
    share.add("Rook/2026 Hostile Takeover/a.txt")
    firm.tax |= {"storage_root": share.root, "key_pattern": PATTERN}
    cli.ok("apply", firm.written())
    if kind != "disk":
        is_s3 = kind == "bucket"
        monkeypatch.setattr(
            "sys.stdin", io.StringIO("dummy-key:dummy-secret" if is_s3 else share.fake.secret())
        )
        cli.ok(
            "credential", "set", "tax", "storage", "--url", share.options["endpoint_url" if is_s3 else "url"]
        )
    cli.ok("scan")
    key, keys = firm.key(host), firm.projects()
    cli.ok("index")
    assert len(cli.ok("--as", "max", "search", "tax", "zebra")["hits"]) == 4
    cli.ok("--as", "lee", "restrict", keys["Rook/2026 Hostile Takeover"]["key"])
    for words in (("search", "tax", "zebra"), ("search", key, "zebra"), ("read", key, "--find", "zebra")):
        found = cli.ok("--as", "max", *words)
        assert [hit["path"] for hit in found["hits"]] == ["Takeover code.txt"] and "ostile" not in str(found)
    assert "shut" in cli.refused("--as", "max", "read", key, named[0])
