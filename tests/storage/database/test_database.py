"""The schema, the versioned org, the writer and the log."""

import asyncio
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from bot.tools import catalogue
from storage import alerts, audit, blobs, orgs
from storage.firm_file.load import load
from storage.tables import metadata
from storage.writer import AsyncDatabase
from tests.support.world import FIRM, database_of
from tree.compiler import compile_rules
from tree.errors import Refused
from tree.nodes import Node


@pytest.fixture
def database(home):
    with closing(database_of(home)) as database:
        with database.transaction() as tx:
            orgs.save(tx, orgs.create(tx, "acme"), load(FIRM, 0, catalogue.names()).org, 1)
        yield database


def change(database, edit, now=2):
    with database.transaction() as tx:
        before = orgs.load(tx, "acme")
        orgs.save(tx, before, edit(before), now)


def current(database):
    with database.transaction(writes=False) as tx:
        return orgs.load(tx, "acme")


def test_the_migrations_build_the_declared_schema(database):
    with database.transaction() as tx:
        ours = {"include_name": lambda name, *_: not (name or "").startswith("procrastinate_")}
        assert compare_metadata(MigrationContext.configure(tx.connection, opts=ours), metadata) == []


def test_only_its_owner_can_read_the_database(database, home):
    modes = {stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()}
    assert modes == (set() if database.shared else {0o600})


def test_a_commit_waits_for_the_disk(database):
    setting, waiting = ("SHOW synchronous_commit", "on") if database.shared else ("PRAGMA synchronous", 2)
    with database.transaction() as tx:
        assert tx.execute(text(setting)).scalar() == waiting


def test_a_newer_schema_is_refused(database, home):
    with database.transaction() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refused, match="newer Loadpath"):
        database_of(home)


def test_another_process_catches_up_and_the_past_stays_loadable(database, home):
    with closing(database_of(home)) as other:
        first = current(other)
        assert first == load(FIRM, 0, catalogue.names()).org
        change(
            database, lambda org: org.put(replace(org.nodes["geo"], name="Soils")).drop(*org.grants.at("env"))
        )
        change(
            database,
            lambda org: org.put(replace(org.nodes["geo"], name="Rocks"), Node("x", "line", "x", "acme")),
            3,
        )
        assert current(other) == current(database) != first
        with other.transaction(writes=False) as tx:
            assert orgs.load_revision(tx, "acme", orgs.revision_at(tx, "acme", 1.5)) == first
            assert orgs.load_revision(tx, "acme", 2).nodes["geo"].name == "Soils"


def test_one_projects_slice_compiles_like_the_whole_org(database):
    change(database, lambda org: org.put(replace(org.rules["R-40 v1"], version=2, home="26GT302")))
    whole = current(database)
    for key in ("26GT301", "26GT302", "geo"):
        with database.transaction(writes=False) as tx:
            part = orgs.load_around(tx, "acme", key.lower())
        assert compile_rules(part, part.nodes[key], 5) == compile_rules(whole, whole.nodes[key], 5)
        assert "26EN201" not in part.nodes


def test_a_change_that_is_rolled_back_is_not_remembered(database):
    with pytest.raises(ZeroDivisionError), database.transaction() as tx:
        org = orgs.load(tx, "acme")
        orgs.save(tx, org, org.put(Node("ghost", "line", "ghost", "acme")), 2)
        raise ZeroDivisionError
    change(database, lambda org: org.put(Node("real", "line", "real", "acme")))
    assert "ghost" not in current(database).nodes and "real" in current(database).nodes


async def test_one_failing_job_does_not_undo_those_that_shared_its_commit(database):
    def job(number):
        def work(tx):
            audit.append(tx, "acme", number, "someone", "test", "", {})
            return 1 / (number - 5)

        return work

    with closing(AsyncDatabase(database)) as db:
        results = await asyncio.gather(*(db.write(job(n)) for n in range(10)), return_exceptions=True)
        head = await db.read(lambda tx: audit.verify(audit.links(tx, "acme")))
    assert [isinstance(result, ZeroDivisionError) for result in results] == [n == 5 for n in range(10)]
    assert head.seq == 9


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE log SET entry = replace(entry, 'someone', 'nobody') WHERE seq = 2",
        "DELETE FROM log WHERE seq = 2",
        "UPDATE log SET seq = 9 WHERE seq = 2",
    ],
)
def test_tampering_breaks_the_chain(database, tampering):
    with database.transaction() as tx:
        for number in range(4):
            audit.append(tx, "acme", number, "someone", "test", "", {})
        tx.execute(text(tampering))
        with pytest.raises(Refused, match="broken"):
            audit.verify(audit.links(tx, "acme"))


def test_writers_in_several_processes_keep_one_chain(database, home):
    def append(_):
        with closing(database_of(home)) as own:
            for number in range(15):
                with own.transaction() as tx:
                    audit.append(tx, "acme", number, "someone", "test", "", {})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(4)))
    with database.transaction(writes=False) as tx:
        assert audit.verify(audit.links(tx, "acme")).seq == 60


def test_a_reader_sees_one_moment(database):
    with database.transaction(writes=False) as reader:
        before = audit.head(reader, "acme")
        with database.transaction() as tx:
            audit.append(tx, "acme", 1, "someone", "test", "", {})
        assert audit.head(reader, "acme") == before


@pytest.mark.parametrize("words", ["a\0b", "\uffff0", "\uffff\0\uffff", "100% 'é' :x \\ 😀"])
def test_any_text_comes_back_as_it_was_stored_and_only_once(database, words):
    with database.transaction() as tx:
        assert [alerts.begin(tx, "acme", words) for _ in range(2)] == [True, False]
        assert tx.execute(text("SELECT subject FROM alerts")).scalar() == words
        assert blobs.get(tx, "acme", blobs.put(tx, "acme", words.encode())) == words.encode()
