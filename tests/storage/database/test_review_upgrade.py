"""Reviews that release 0.1 kept in columns become events, in a database and in a backup.

The sample is a backup that the release made of eight documents, each named in its `remarks` for its story.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import create_engine

from storage import migrations

SAMPLE = Path(__file__).parents[2] / "samples" / "release-0.1.0-reviews.db.gz"
STORIES = {
    "twice": ("accepted", 130, "drafted signed recalled signed"),
    "recalled": ("open", 10, "drafted signed recalled"),
    "returned": ("returned", 5, "drafted returned revised"),
    "revised": ("open", None, "drafted returned revised"),
    "erased": ("erased", None, "drafted erased"),
    "alone": ("accepted", 10, "drafted signed"),
    "forked": ("superseded", None, "drafted revised revised"),
    "overtaken": ("superseded", None, "drafted revised revised"),
    "overtaking": ("open", None, "drafted revised revised"),
    "edited": ("superseded", None, "drafted submitted signed"),
    "submitted": ("accepted", 10, "drafted submitted signed"),
    "warned": ("accepted", 10, "drafted signed"),
}


@pytest.fixture
def backup(tmp_path):
    (tmp_path / "backup.db").write_bytes(gzip.decompress(SAMPLE.read_bytes()))
    return tmp_path / "backup.db"


def named(cli):
    found = {}
    for id, body in cli.sql("SELECT id, body FROM deliverables"):
        body = json.loads(body)
        unvalued = "submitted" if body["previous"] else "erased"
        found[body["evaluation"]["fields"]["remarks"] if body["evaluation"] else unvalued] = id
    return found


def check_stories(cli):
    assert cli.ok("audit", "verify")["entries"] > 25
    whys = {name: cli.ok("why", id) for name, id in named(cli).items()}
    stories = {
        name: (why["review"], why["minutes"], " ".join(event["kind"] for event in why["events"]))
        for name, why in whys.items()
    }
    assert stories == STORIES
    return whys


def test_a_released_backup_keeps_every_review(backup, cli):
    cli.ok("restore", backup)
    whys, ids = check_stories(cli), named(cli)
    assert "The gauge was off" in whys["recalled"]["warnings"][0]
    assert "would now be FAIL" in whys["warned"]["warnings"][0]
    assert whys["alone"]["events"][1]["break_glass"]
    assert len(cli.ok("--as", "cy", "waiting")["waiting"]) == 3
    recalled = cli.ok("--as", "bo", "rule", "recall", "R-01", "v1", "Check again")["recalled"]
    assert set(recalled) == {ids[name] for name in ("twice", "alone", "warned", "submitted")}
    assert "would now be FAIL" in cli("--as", "cy", "accept", ids["submitted"]).out
    cli.ok("--as", "cy", "accept", ids["submitted"], "--anyway")
    cli.ok("audit", "verify")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE answers SET review = 'accepted', reviewer = 'cy' WHERE review = 'returned'",
        "UPDATE answers SET reviewer = 'bo' WHERE review = 'accepted'",
        "UPDATE log SET entry = '{' WHERE action = 'accept'",
    ],
)
def test_the_upgrade_does_not_hide_earlier_tampering(backup, cli, home, monkeypatch, change):
    monkeypatch.delenv("LOADPATH_DATABASE_URL", raising=False)
    with closing(sqlite3.connect(backup)) as database, database:
        database.execute(change)
    home.mkdir()
    backup.rename(home / "loadpath.db")
    assert "The log is broken" in cli.refused("audit", "verify")


def dumped(file):
    with closing(sqlite3.connect(file)) as database:
        return sorted(line for line in database.iterdump() if line.startswith("INSERT"))


def test_an_older_serve_keeps_its_schema_and_so_does_a_backup(backup, cli, home, monkeypatch):
    monkeypatch.delenv("LOADPATH_DATABASE_URL", raising=False)
    released = dumped(backup)
    home.mkdir()
    live = backup.rename(home / "loadpath.db")
    with closing(sqlite3.connect(home / "loadpath.lock")) as serve:
        serve.execute("BEGIN EXCLUSIVE")
        assert "Stop it" in cli.refused("audit", "verify")
        doctor = cli("doctor")
        assert doctor.status == 1 and "Stop it" in doctor.out and "permissions" not in doctor.out
    cli.ok("backup", backup)
    assert dumped(live) == dumped(backup) == released
    check_stories(cli)


def test_a_released_database_on_postgresql_is_upgraded_alike(backup, cli, postgres, monkeypatch):
    """The release's schema is built there, and filled with the sample's rows."""
    from alembic import command
    from alembic.config import Config
    from sqlalchemy import MetaData, insert, select

    from storage.jobs import install_queue

    url = postgres.new_database()
    source, target = (
        create_engine(f"sqlite:///{backup}"),
        create_engine(url.replace("postgresql:", "postgresql+psycopg:")),
    )
    with source.connect() as old, target.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0001")
        (released := MetaData()).reflect(old)
        for table in released.sorted_tables:
            rows = [dict(row) for row in old.execute(select(table)).mappings()]
            if rows and table.name != "alembic_version":
                new.execute(insert(table), rows)
        install_queue(new)
        new.exec_driver_sql("INSERT INTO procrastinate_workers DEFAULT VALUES")
    source.dispose()
    monkeypatch.setenv("LOADPATH_DATABASE_URL", url)
    assert "Stop it" in cli.refused("audit", "verify")
    cli.ok("backup", backup.with_name("again.db"))
    assert dumped(backup.with_name("again.db")) == dumped(backup)
    with target.begin() as new:
        new.exec_driver_sql("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '1 minute'")
    target.dispose()
    check_stories(cli)
