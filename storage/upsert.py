"""Inserts a row whose key may be taken. SQLAlchemy has a statement of its own for that in each dialect."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from sqlalchemy import Table
from sqlalchemy.dialects import sqlite

from storage.database import Transaction
from storage.prepared import Prepared


def upsert(tx: Transaction, table: Table, row: Mapping[str, Any]) -> None:
    """Inserts the whole row, or puts it in place of the one with the same primary key."""
    _statement(tx.connection.dialect.name, table, (), replace=True).run(tx, row)


def insert_if_new(tx: Transaction, table: Table, row: Mapping[str, Any], key: tuple[str, ...] = ()) -> bool:
    """Returns False, and changes nothing, if a row has the same `key`: by default the primary key."""
    return bool(_statement(tx.connection.dialect.name, table, key, replace=False).run(tx, row))


@cache
def _statement(dialect: str, table: Table, key: tuple[str, ...], replace: bool) -> Prepared:
    """Builds each statement once, since every mention runs some. Only the dialect in use is loaded."""
    statement: Any
    if dialect == "postgresql":
        from sqlalchemy.dialects import postgresql

        statement = postgresql.insert(table)
    else:
        statement = sqlite.insert(table)
    key = key or tuple(table.primary_key.columns.keys())
    if not replace:
        return Prepared(statement.on_conflict_do_nothing(index_elements=key))
    values = {column.name: column for column in statement.excluded if column.name not in key}
    return Prepared(statement.on_conflict_do_update(index_elements=key, set_=values))
