"""Statements that run for every mention or every second. On SQLite they go straight to the driver.

There, SQLAlchemy's work around a short statement costs several times what the statement does.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Boolean, CursorResult
from sqlalchemy.dialects import sqlite

from storage.database import Transaction

_DIALECT = sqlite.dialect(paramstyle="named")


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    convert: Callable[[sqlite3.Cursor, Any], tuple[Any, ...]] | None


class Prepared:
    """A statement whose values are all `bindparam`s, constants or columns to set. It can take no list for `IN`."""

    def __init__(self, statement: Any) -> None:
        self.statement = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}  # by the names of the values

    def run(self, tx: Transaction, values: Mapping[str, Any]) -> int:
        """Returns how many rows it changed."""
        return self._execute(tx, values).rowcount

    def rows(self, tx: Transaction, **values: Any) -> Sequence[Any]:
        return self._execute(tx, values).fetchall()

    def column(self, tx: Transaction, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(tx, **values)]

    def first(self, tx: Transaction, **values: Any) -> Any:
        return next(iter(self.rows(tx, **values)), None)

    def _execute(self, tx: Transaction, values: Mapping[str, Any]) -> sqlite3.Cursor | CursorResult[Any]:
        if tx.sqlite is None:
            return tx.execute(self.statement, values)
        names = tuple(values)
        if names not in self._compiled:
            self._compiled[names] = _compile(self.statement, names)
        sql, constants, convert = self._compiled[names]
        cursor = tx.sqlite.cursor()
        cursor.row_factory = convert
        return cursor.execute(sql, {**constants, **values})


def _compile(statement: Any, names: Sequence[str]) -> _Compiled:
    compiled = statement.compile(dialect=_DIALECT, column_keys=list(names))
    constants = {
        name: bind.effective_value for bind, name in compiled.bind_names.items() if not bind.required
    }
    columns = getattr(statement, "exported_columns", ())  # plain text has none
    flags = [at for at, column in enumerate(columns) if isinstance(column.type, Boolean)]

    def convert(_: sqlite3.Cursor, row: Any) -> tuple[Any, ...]:
        """SQLite keeps true and false as numbers. The tables' other types come back as they went in."""
        values = list(row)
        for at in flags:
            values[at] = None if row[at] is None else bool(row[at])
        return tuple(values)

    return _Compiled(compiled.string, constants, convert if flags else None)
