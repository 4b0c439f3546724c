"""Runs one SELECT in DuckDB, which by then can reach nothing but the rows that it was handed."""

import json
import os
import re
import tempfile
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import IO, Any

import duckdb

from storage import file_limits
from storage.documents.spreadsheets import (
    LEFT_OUT,
    WITH_PLACES,
    labels,
    quoted,
    stacking,
    surprises,
    whole_days,
)
from storage.documents.spreadsheets.lineage import UNKNOWN, Node, Traced, nodes_in, traced
from storage.documents.spreadsheets.selects import columns_used
from tree.errors import Refused
from tree.unit_scales import FRACTION

OWN_COLUMNS = {"_row": "BIGINT", "_mark": "VARCHAR", "_section": "VARCHAR"}
MOST_PERCENT = 10  # as a fraction

# Each thread takes address space, which is what the worker's memory limit counts.
SETTINGS: dict[str, Any] = {
    "threads": 1,
    "async_threads": 0,
    "memory_limit": f"{file_limits.QUERY_BYTES}B",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
}
_ONLY_SELECT = (
    "Only one SELECT can be run.",
    "Nothing can be changed. A PIVOT must list its values, with IN (…).",
)
_SIGNS = {"percent": "%"} | {sign: sign for sign in "£$€¥₹"}  # by the units that a made workbook shows
_NEEDS_QUOTES = ('"', "\x1f", "\n", "\r")
_ROWS_AT_ONCE = 500  # few enough for their cells to stay in the processor's cache


def _nameless_file() -> IO[bytes]:
    """A file that no other process can find, and that goes with this one. It is in memory where that can be."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("rows"), "w+b")
    return tempfile.TemporaryFile()


def _holding(data: bytes | memoryview) -> IO[bytes]:
    file = _nameless_file()
    file.write(data)
    file.seek(0)
    return file


def _path(file: IO[bytes]) -> str:
    return f"/dev/fd/{file.fileno()}"


def as_parquet(types: Sequence[str], columns: Sequence[Sequence[str]], rows: Sequence[int]) -> bytes:
    """Packs columns of clean values. They are named by place, so no heading is ever part of this SQL.

    The last are the `OWN_COLUMNS`, but for `_row`, which is made of the places in `rows`.
    """
    numbered = len(types) - len(OWN_COLUMNS)
    places = (at for at in range(len(types)) if at != numbered)
    given = {at: some for at, some in zip(places, columns, strict=True) if any(some)}  # the rest are all NULL
    longest = {at: max(map(len, some)) for at, some in given.items() if types[at].startswith("DECIMAL")}
    kinds = {at: _narrow(types[at], longest.get(at, 0)) for at in (*given, numbered)}
    read = ", ".join(f"c{at}: '{kind}'" for at, kind in kinds.items())
    every = ", ".join(f"c{at}" if at in kinds else f"NULL::{kind} AS c{at}" for at, kind in enumerate(types))
    with duckdb.connect(config=SETTINGS) as db, _nameless_file() as source, _nameless_file() as packed:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            fields = [*(_escaped(one[some]) for one in given.values()), [f"{at + 1}" for at in rows[some]]]
            lines = "\n".join(map("\x1f".join, zip(*fields, strict=True))) + "\n"
            source.write(lines.encode(errors="replace"))
        source.seek(0)
        line = 4 * file_limits.MB
        db.execute(
            f"COPY (SELECT {every} FROM read_csv('{_path(source)}', columns={{{read}}}, auto_detect=false, "
            "header=false, parallel=false, "
            f"delim='\x1f', quote='\"', escape='\"', new_line='\\n', max_line_size={line})) "
            f"TO '{_path(packed)}' (FORMAT parquet, USE_TMP_FILE false)"
        )
        packed.seek(0)
        return packed.read()


def _narrow(kind: str, longest: int) -> str:
    """A decimal of 18 digits is read and stored many times faster than one of 38."""
    wide = re.fullmatch(r"DECIMAL\(38,(\d+)\)", kind)
    return f"DECIMAL(18,{wide[1]})" if wide and longest + int(wide[1]) <= 18 else kind


def _with_room(kind: str) -> str:
    """DuckDB rounds to the fewer places when it stacks decimals of 38 digits. No value has over 19 whole ones."""
    wide = re.fullmatch(r"DECIMAL\(38,(\d+)\)", kind)
    return f"DECIMAL({20 + int(wide[1])},{wide[1]})" if wide else kind


def _escaped(values: Sequence[str]) -> Sequence[str]:
    joined = "".join(values)
    if not any(sign in joined for sign in _NEEDS_QUOTES):
        return values
    return ['"' + value.replace('"', '""') + '"' if value else "" for value in values]


def run(
    data: bytes, tables: list[dict[str, Any]], statements: list[str], most: int, make: list[str]
) -> bytes:
    """Runs each statement. Returns a line of JSON with the results, and then the file to `make` of the last.

    A table's rows lie in `data`. `most` is how many rows of a result to return.
    """
    results, made = [], b""
    deadline = time.monotonic() + file_limits.WORKER_SECONDS / 2
    titles = {name: one["title"] for one in tables for name in _views(one)}
    doubted: dict[str, list[int]] = {
        name: [] if name.endswith(LEFT_OUT) else one["doubted"] for one in tables for name in _views(one)
    }
    places = {one["title"]: {name.lower(): count for name, count in one["places"].items()} for one in tables}
    with duckdb.connect(config=SETTINGS) as db:
        try:
            trees = [parsed(db, sql) for sql in statements]
            named = [_names_in(tree) for tree in trees]
            used = [{at for at, one in enumerate(tables) if _views(one) & names} for names, _ in named]
            written, keys = labels.as_written(
                list(nodes_in(trees[0])), [tables[at] for at in set().union(*used)]
            )
            added = [_add(db, memoryview(data), tables[at], written) for at in set().union(*used)]
            held = [file for file, _ in added]
            labels.check_spelt_alike([spellings for _, spellings in added], keys)
            db.execute("SET allowed_paths = ?", [[_path(file) for file in held]])
            db.execute(
                "SET enable_external_access = false; SET TimeZone = 'UTC'; SET lock_configuration = true"
            )
            stacking.check(db, trees[0])
            for sql, tree, some, (_, columns) in zip(statements, trees, used, named, strict=True):
                whole_days.check(db, list(nodes_in(tree)), [tables[at] for at in some])
                heads, rows, count = _result(
                    db, sql, file_limits.MAX_MADE_ROWS if make else most, written, keys
                )
                units = _units(tree, tables, heads)
                if make:
                    made = _made(heads, rows, count, units, *make)
                shown = [[_plain(cell) for cell in row] for row in rows[:most]]
                said = (
                    surprises.examined(db, tree, titles, doubted, places, deadline)
                    if len(statements) == 1
                    else ([], [], {})
                )
                results.append([heads, shown, count, sorted(some), columns, *said, units])
        except duckdb.OutOfMemoryException:
            raise Refused("The query needs too much memory.", "Filter or group before you join.") from None
        except duckdb.PermissionException:
            raise Refused("A query can read only the tables of its files.") from None
        except duckdb.Error as error:
            raise Refused(str(error).partition("\n\nLINE")[0][:600]) from None
    return b"%b\n%b" % (json.dumps(results).encode(), made)


def _views(table: dict[str, Any]) -> set[str]:
    return {f"{name}{ending}".lower() for name in table["names"] for ending in ("", WITH_PLACES, LEFT_OUT)}


def _units(query: Node, tables: list[dict[str, Any]], heads: list[str]) -> dict[str, list[tuple[str, float]]]:
    """By column of the result, the units that its numbers have in the files, and what they were multiplied by."""
    if not any(table["units"] for table in tables):
        return {}
    views: dict[str, list[Traced]] = {}
    for table in tables:
        own = {name: frozenset([(unit, 1.0)]) for name, unit in table["units"].items()}
        columns = [Traced(name.lower(), own.get(name, UNKNOWN)) for name in table["columns"]]
        views |= {
            f"{name}{ending}".lower(): columns for name in table["names"] for ending in ("", WITH_PLACES)
        }
    found: dict[str, set[tuple[str, float]]] = {}
    for one in traced(query, views):
        found.setdefault(one.name, set()).update(one.units)
    return {head: sorted(units) for head in heads if (units := found.get(head.lower()))}


def parsed(db: duckdb.DuckDBPyConnection, sql: str) -> Node:
    found = db.extract_statements(sql)
    if len(found) != 1 or found[0].type != duckdb.StatementType.SELECT:
        raise Refused(*_ONLY_SELECT)
    tree = json.loads(db.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
    if tree["error"]:
        raise Refused(*_ONLY_SELECT)
    query: Node = tree["statements"][0]["node"]
    return query


def _names_in(tree: Node) -> tuple[set[str], list[str] | None]:
    """The tables that a SELECT names, and its columns, or None if it takes them all.

    Only those tables are made, so the record of what a query read cannot miss one.
    """
    tables = {node["table_name"].lower() for node in nodes_in(tree) if node.get("table_name")}
    return tables, columns_used(tree)


def _add(
    db: duckdb.DuckDBPyConnection, data: memoryview, table: dict[str, Any], written: set[str]
) -> tuple[IO[bytes], dict[str, list[str]]]:
    """Makes a table's views. Returns the file that they read, which must stay open, and its labels by column."""
    spellings = {}
    file = _holding(data[table["start"] : table["start"] + table["size"]])
    types = {name: _with_room(kind) for name, kind in table["columns"].items()} | OWN_COLUMNS
    for at, name in enumerate(types):
        if name in table["labels"] and name.lower() in written:
            spelt = db.execute(
                f"SELECT DISTINCT c{at} FROM read_parquet('{_path(file)}') WHERE c{at} NOT NULL"
            )
            spellings[name] = [text for (text,) in spelt.fetchall()]
            types[name] = labels.in_order(spellings[name])
        elif name in table["labels"]:
            longest = db.execute(f"SELECT max(strlen(c{at})) FROM read_parquet('{_path(file)}')").fetchall()
            types[name] = f"{_narrow(table['columns'][name], longest[0][0])}::{types[name]}"
    columns = [f"c{at}::{kind} AS {quoted(name)}" for at, (name, kind) in enumerate(types.items())]
    for name in table["names"]:
        for ending, some in (("", columns[: -len(OWN_COLUMNS)]), (WITH_PLACES, columns)):
            db.execute(
                f"CREATE VIEW {quoted(name + ending)} AS SELECT {', '.join(some)} FROM read_parquet('{_path(file)}')"
            )
        if table["left_out"] is not None:
            db.execute(f"CREATE TABLE {quoted(name + LEFT_OUT)} (_row BIGINT, why VARCHAR, cells VARCHAR)")
            db.execute(
                f"INSERT INTO {quoted(name + LEFT_OUT)} SELECT (r->>0)::BIGINT, r->>1, r->>2 "
                "FROM (SELECT unnest(?::JSON::JSON[]) AS r)",
                [json.dumps(table["left_out"])],
            )
    return file, spellings


def _result(
    db: duckdb.DuckDBPyConnection, sql: str, most: int, written: set[str], keys: set[str]
) -> tuple[list[str], list[list[Any]], int]:
    """The columns, the first rows, and the count of all."""
    found = db.execute(sql)
    heads = [column[0] for column in found.description]
    rows = [[_value(cell) for cell in row] for row in found.fetchmany(most)]
    for at, (head, kind, *_) in enumerate(found.description):
        if (kind.id == "enum" or head.lower() in written) and head.lower() not in keys:
            for row in rows:
                row[at] = labels.shown(row[at])
    count = len(rows)
    while more := found.fetchmany(20_000):
        if (count := count + len(more)) > file_limits.MAX_RESULT_ROWS:
            raise Refused(
                f"The result has over {file_limits.MAX_RESULT_ROWS:,} rows.", "Check its joins, or group."
            )
    return heads, rows, count


def _value(cell: Any) -> Any:
    """A cell as text, a number, a date or yes/no. A quotient has the 15 digits that a spreadsheet keeps."""
    if isinstance(cell, float):
        number = Decimal(f"{cell:.15g}")
        return number if number.is_finite() else f"{cell} (not a number: divided by zero?)"
    if isinstance(cell, timedelta):
        return _duration(cell)
    if isinstance(cell, list):
        return ", ".join(str(_value(one)) for one in cell)
    return cell if cell is None or isinstance(cell, str | int | Decimal | date) else str(cell)


def _duration(length: timedelta) -> str:
    """As a sheet shows it, such as 26:00:00 or -16:00:00, unless it is whole days."""
    if length and not length % timedelta(days=1):
        return f"{length.days} {'day' if abs(length.days) == 1 else 'days'}"
    hours, rest = divmod(abs(length), timedelta(hours=1))
    return f"{'-' if length < timedelta() else ''}{hours}{str(rest).removeprefix('0')}"


def _plain(cell: Any) -> Any:
    """A cell for JSON. A decimal travels in a list, so that it is told from text and loses no digit."""
    if isinstance(cell, Decimal):
        return [f"{cell:f}"]
    if isinstance(cell, date):
        return cell.isoformat(" ") if isinstance(cell, datetime) else cell.isoformat()
    return cell


def _percents(
    heads: list[str], rows: list[list[Any]], units: dict[str, list[tuple[str, float]]]
) -> list[int]:
    """The columns that are still a file's percentages. A larger number shows that amounts are mixed in."""
    return [
        at
        for at, head in enumerate(heads)
        if units.get(head) == [(FRACTION, 1.0)]
        and all(
            row[at] is None or (isinstance(row[at], int | Decimal) and abs(row[at]) < MOST_PERCENT)
            for row in rows
        )
    ]


def _made(
    heads: list[str],
    rows: list[list[Any]],
    count: int,
    units: dict[str, list[tuple[str, float]]],
    name: str,
    style: str,
) -> bytes:
    from storage.documents.writers import chart, workbook

    if count > len(rows):
        raise Refused(
            f"The result has {count:,} rows, and a file takes {len(rows):,}.", "Filter or group them."
        )
    title, _, ending = name.rpartition(".")
    percents = _percents(heads, rows, units)
    signs = {
        at: sign
        for at, head in enumerate(heads)
        for unit, sign in _SIGNS.items()
        if units.get(head) == [(unit, 1.0)]
    }
    if ending == "png":
        heads = [f"{head} (%)" if at in percents else head for at, head in enumerate(heads)]
        rows = [
            [Decimal(cell).scaleb(2) if at in percents and cell else cell for at, cell in enumerate(row)]
            for row in rows
        ]
        return chart.chart(title.replace("_", " "), heads, rows, "line" if style == "line" else "bar")
    return (
        workbook.as_csv(heads, rows)
        if ending == "csv"
        else workbook.as_xlsx([workbook.Sheet(title, heads, rows, percents, signs)])
    )
