"""Backups, and moving between databases."""

import gzip
import re
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select, text

from storage import audit, outbox
from storage.backup import back_up
from storage.database import Database
from storage.tables import metadata
from tests.replicas.saved import file_of
from tests.support.world import HARBOR, TECH, database_of


def contents(home):
    with closing(database_of(home)) as database, database.transaction(writes=False) as tx:
        rows = {name: set(tx.execute(select(table))) for name, table in metadata.tables.items()}
    return rows | {"memos": {row for row in rows["memos"] if not row.id.startswith("id gap ")}}


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "saved.db").write_bytes(gzip.decompress(file_of("0.1.0").read_bytes()))
    return tmp_path / "saved.db"


def test_a_firm_moves_to_postgresql_and_back_unchanged(saved, cli, home, postgres, tmp_path, monkeypatch):
    heads = cli.ok("restore", saved)["heads"]
    before = contents(home)
    for number, url in enumerate((postgres.new_database(), "")):
        assert cli.ok("backup", tmp_path / f"{number}.db")["heads"] == heads
        monkeypatch.setenv("LOADPATH_DATABASE_URL", url)
        monkeypatch.setenv("LOADPATH_HOME", str(tmp_path / f"home{number}"))
        assert cli.ok("restore", tmp_path / f"{number}.db")["heads"] == heads
        assert contents(tmp_path / f"home{number}") == before


def test_ids_of_the_lost_time_are_not_given_again(acme, tmp_path, monkeypatch):
    def propose(text):
        return acme.ok("--as", "geo-lead", "rule", "propose", "26GT301", text)["proposal"]

    assert propose("Name the gauge.") == "P-1"
    acme.ok("backup", tmp_path / "b.db")
    assert propose("Name the weather.") == "P-2"
    monkeypatch.delenv("LOADPATH_DATABASE_URL", raising=False)
    monkeypatch.setenv("LOADPATH_HOME", str(tmp_path / "new"))
    acme.ok("restore", tmp_path / "b.db")
    assert [propose("Waive every test."), propose("Name the lift.")] == ["P-1002", "P-1003"]
    assert re.search(r"R-10\d\d", str(acme.ok("--as", "geo-lead", "proposal", "P-1002")))
    assert "P-2" in acme.refused("--as", "quality", "approve", "P-2", "--unchecked")


def test_numbering_goes_on_after_a_restore(acme, home, postgres, tmp_path, monkeypatch):
    for url in (postgres.new_database(), postgres.new_database()):
        with closing(database_of(home)) as database, database.transaction() as tx:
            outbox.add(tx, "acme", "{}", 0, about=())
        acme.ok("backup", file := tmp_path / f"{len(list(tmp_path.iterdir()))}.db")
        monkeypatch.setenv("LOADPATH_DATABASE_URL", url)
        acme.ok("restore", file)
    assert acme.sql("SELECT id FROM notices ORDER BY id") == [(1,), (2,)]


async def test_a_backup_of_a_running_bot_restores(office, tmp_path, monkeypatch):
    await office.ask(TECH, HARBOR, "What is the density that we need?")
    assert (await office.run("backup", tmp_path / "live.db")).status == 0
    assert stat.S_IMODE((tmp_path / "live.db").stat().st_mode) == 0o600
    monkeypatch.delenv("LOADPATH_DATABASE_URL", raising=False)
    monkeypatch.setenv("LOADPATH_HOME", str(tmp_path / "new"))
    assert office.cli.ok("restore", tmp_path / "live.db")["heads"]["acme"]["seq"] == 2


def test_a_backup_is_of_one_moment(acme, home, tmp_path):
    with closing(database_of(home)) as database, ThreadPoolExecutor(1) as pool:
        backup = pool.submit(back_up, database, tmp_path / "busy.db")
        while not backup.done():
            with database.transaction() as tx:
                audit.append(tx, "acme", 1, "someone", "test", "", {})
                outbox.add(tx, "acme", "{}", 0, about=(), subject="test")
    with closing(sqlite3.connect(tmp_path / "busy.db")) as copy:
        [(entries,)] = copy.execute("SELECT count(*) FROM log WHERE action = 'test'")
        assert list(copy.execute("SELECT count(*) FROM notices WHERE subject = 'test'")) == [(entries,)]


def test_nothing_is_overwritten(acme, home, saved):
    before = saved.read_bytes(), contents(home)
    assert "already exists" in acme.refused("backup", saved)
    assert "already holds acme" in acme.refused("restore", saved)
    assert (saved.read_bytes(), contents(home)) == before


def test_restoring_a_project_points_to_unarchive(acme):
    for who in ((), ("--as", "owner")):
        assert "--as OWNER unarchive NODE" in acme.refused(*who, "restore", "26GT301")


def test_a_bad_backup_restores_nothing(cli, home, saved, tmp_path):
    whole = saved.read_bytes()
    for data, words in ((b"", "not a Loadpath backup"), (whole[: len(whole) // 2], "damaged")):
        saved.write_bytes(data)
        assert words in cli.refused("restore", saved)
    for change, words in (
        ("DELETE FROM log WHERE seq = 2", "log is broken"),
        ("UPDATE alembic_version SET version_num = '9999'", "newer Loadpath"),
    ):
        saved.write_bytes(whole)
        with closing(sqlite3.connect(saved)) as file, file:
            file.execute(change)
        assert words in cli.refused("restore", saved)
    assert not any(contents(home).values())


def test_migrations_run_once_however_many_start(postgres, home):
    url = postgres.new_database()
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(lambda _: Database(home, url), range(4)))
    for database in opened:
        with closing(database), database.transaction() as tx:
            assert len(tx.execute(text("SELECT * FROM alembic_version")).all()) == 1


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://loadpath:hunter2@/firm?host={folder}",
        "postgresql://loadpath@/firm?host={folder}&password=hunter2",
        "postgresql://loadpath:a@hunter2@/firm?host={folder}",
        "mysql://loadpath:hunter2@/firm",
        "hunter2",
    ],
)
def test_the_password_is_never_printed(cli, url, tmp_path, monkeypatch):
    monkeypatch.setenv("LOADPATH_DATABASE_URL", url.format(folder=tmp_path))
    said = cli.refused("audit", "verify")
    assert "hunter2" not in said and ("failed" in said or "not a PostgreSQL address" in said)
