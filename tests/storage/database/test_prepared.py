"""A prepared statement does what SQLAlchemy would have done with it."""

from contextlib import closing

import pytest
from sqlalchemy import bindparam, event, insert, select, text

from storage import orgs, requests, tables
from storage.database import Unavailable
from storage.prepared import Prepared
from storage.requests import Request
from tests.support.world import database_of

ASKED = Request.new(
    workspace="w", channel="c", message="m", thread="t", direct=True, asker="a", text="'; -- :x \0 é", at=1
)


@pytest.fixture
def database(home):
    with closing(database_of(home)) as database:
        yield database


def test_rows_have_the_values_and_types_that_sqlalchemy_gives(database):
    row = tables.requests.c
    query = select(tables.requests).where(row.id == bindparam("id"), row.state == "pending").limit(1)
    with database.transaction() as tx:
        assert requests.add(tx, ASKED) and not requests.add(tx, ASKED)
        ours, theirs = Prepared(query).first(tx, id=ASKED.id), tx.execute(query, {"id": ASKED.id}).one()
    assert tuple(ours) == tuple(theirs) == ASKED
    assert list(map(type, ours)) == list(map(type, theirs))


def test_the_tables_need_no_other_conversion_and_no_default_from_python():
    columns = [column for table in tables.metadata.tables.values() for column in table.columns]
    plain = {"Text", "Integer", "BigInteger", "Double", "LargeBinary", "Boolean"}
    assert {type(column.type).__name__ for column in columns} <= plain
    assert not [column for column in columns if column.default or column.onupdate]


def test_a_failure_undoes_the_transaction_and_quotes_no_value(database):
    add = Prepared(insert(tables.orgs))
    with pytest.raises(Unavailable) as failure, database.transaction() as tx:
        add.run(tx, {"key": "secret", "revision": 0})
        add.run(tx, {"key": "secret", "revision": 0})
    assert "secret" not in str(failure.value)
    with database.transaction() as tx:
        assert orgs.keys(tx) == []


@pytest.mark.sqlite
def test_a_connection_whose_commit_failed_is_fit_for_the_next_transaction(database):
    with pytest.raises(Unavailable, match="FOREIGN KEY"), database.transaction() as tx:
        tx.execute(text("PRAGMA defer_foreign_keys = ON"))
        orgs.claim(tx, "nobody", "slack:T1")
    with database.transaction() as tx:
        assert orgs.of_workspace(tx, "slack:T1") == ""


@pytest.mark.sqlite
@pytest.mark.parametrize("through_sqlalchemy", [False, True])
def test_work_is_kept_or_undone_whole_whichever_way_its_statements_ran(database, through_sqlalchemy):
    def work(tx):
        requests.add(tx, ASKED)
        if through_sqlalchemy:
            orgs.create(tx, "acme")

    with pytest.raises(ZeroDivisionError), database.transaction() as tx:
        work(tx)
        raise ZeroDivisionError
    with database.transaction() as tx:
        assert not requests.get(tx, ASKED.id) and not orgs.keys(tx)
        work(tx)
    with closing(database_of(database.home)) as other, other.transaction() as tx:
        assert requests.get(tx, ASKED.id) == ASKED and bool(orgs.keys(tx)) == through_sqlalchemy


@pytest.mark.sqlite
def test_ctrl_c_in_a_statement_undoes_the_work_and_leaves_the_database_usable(database):
    def interrupt(*_):
        raise KeyboardInterrupt

    event.listen(database.engine, "do_execute", interrupt, once=True)
    with pytest.raises(KeyboardInterrupt), database.transaction() as tx:
        requests.add(tx, ASKED)
        tx.execute(select(tables.orgs).where(tables.orgs.c.key == "acme"))
    with database.transaction() as tx:
        assert requests.get(tx, ASKED.id) is None
