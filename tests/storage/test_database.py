"""The schema, the versioned org, the writer and the log."""

import asyncio
import stat
from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from storage import audit, orgs
from storage.database import Database
from storage.firm.reading import load
from storage.tables import metadata
from storage.writer import Writer
from tests.world import FIRM
from tree.compiler import compile_rules
from tree.errors import Refused
from tree.nodes import Node


@pytest.fixture
def database(home):
    with closing(Database(home)) as database:
        with database.transaction() as tx:
            orgs.save(tx, orgs.create(tx, "acme"), load(FIRM, 0).org, 1)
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
        assert compare_metadata(MigrationContext.configure(tx.connection), metadata) == []


def test_only_its_owner_can_read_the_database(database, home):
    assert {stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()} == {0o600}


def test_a_newer_schema_is_refused(database, home):
    with database.transaction() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refused, match="newer Loadpath"):
        Database(home)


def test_another_process_catches_up_and_the_past_stays_loadable(database, home):
    with closing(Database(home)) as other:
        first = current(other)
        assert first == load(FIRM, 0).org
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

    with closing(Writer(database)) as writer:
        results = await asyncio.gather(*(writer.write(job(n)) for n in range(10)), return_exceptions=True)
        head = await writer.read(lambda tx: audit.verify(audit.links(tx, "acme")))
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
