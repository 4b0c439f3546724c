"""Query conditions that several modules share."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, bindparam


def among(column: ColumnElement[str], keys: Collection[str]) -> ColumnElement[bool]:
    """`column IN (keys)`, with the keys escaped and written into the statement.

    A large firm has more nodes than a statement may have parameters.
    """
    return column.in_(bindparam(None, list(keys), expanding=True, literal_execute=True))
