"""Finds where a query takes a date for a whole day. SQL takes it for midnight, and so parts that day's rows."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import duckdb

from storage.documents.spreadsheets import quoted
from storage.documents.spreadsheets.lineage import Node
from tree.errors import Refused

_DAY = re.compile(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}")
# `>=` and `<` cut at a day's start, which is what is meant. These cut within it, with the column on that side.
_EITHER = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL")
_ON_THE_LEFT = (*_EITHER, "COMPARE_LESSTHANOREQUALTO", "COMPARE_GREATERTHAN")
_ON_THE_RIGHT = (*_EITHER, "COMPARE_GREATERTHANOREQUALTO", "COMPARE_LESSTHAN")


def check(db: duckdb.DuckDBPyConnection, nodes: Sequence[Node], tables: Sequence[dict[str, Any]]) -> None:
    """Refuses a comparison with a day on which the column has later times. `nodes` start with the query's own."""
    timed = [(one, name) for one in tables for name, kind in one["columns"].items() if kind == "TIMESTAMP"]
    if not timed:
        return
    made = {
        one["alias"].lower() for node in nodes[1:] for one in node.get("select_list", ()) if _is_made(one)
    }
    for column, bound in (pair for node in nodes for pair in _compared(node)):
        wanted = column["column_names"][-1].lower() if column["class"] == "COLUMN_REF" else None
        for table, name in timed:
            if name.lower() != wanted or wanted in made or not (day := _day(db, bound)):
                continue
            own = quoted(name)
            later = (
                f"FROM {quoted(table['names'][0])} WHERE {own}::DATE = $1::DATE AND {own} > $1::DATE LIMIT 1"
            )
            if db.execute(later, [day]).fetchall():
                raise Refused(
                    f"{own} has times of day, and {day} alone means its midnight, so later rows of that day "
                    "would be counted wrongly.",
                    f"Compare {own}::DATE for whole days, or give a time.",
                )


def _is_made(item: Node) -> bool:
    """Whether a subquery works this column out, so that it is not the table's of that name."""
    return bool(item.get("alias")) and item["class"] != "COLUMN_REF"


def _compared(node: Node) -> Iterator[tuple[Node, Node]]:
    kind = node.get("type")
    if kind == "COMPARE_BETWEEN":
        yield node["input"], node["upper"]
    if kind in ("COMPARE_IN", "COMPARE_NOT_IN"):
        yield from ((node["children"][0], one) for one in node["children"][1:])
    if kind in _ON_THE_LEFT:
        yield node["left"], node["right"]
    if kind in _ON_THE_RIGHT:
        yield node["right"], node["left"]


def _day(db: duckdb.DuckDBPyConnection, expression: Node) -> str:
    """Its value, if that is a date with no time, and the same for every row."""
    tree = json.loads(db.execute("SELECT json_serialize_sql('SELECT 1')").fetchall()[0][0])
    tree["statements"][0]["node"]["select_list"] = [expression]
    try:
        sql = db.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()[0][0]
        [value] = db.execute(sql).fetchone() or [None]
    except duckdb.Error:  # it names a column
        return ""
    return str(value) if isinstance(value, str | date) and _DAY.fullmatch(str(value)) else ""
