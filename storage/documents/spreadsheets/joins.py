"""Counts the rows that each join of a query matched with nothing, or more than once, and says where that matters.

Each side of a join is queried again by itself. DuckDB tells which side a column or a condition belongs to.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import duckdb

from storage.documents.spreadsheets import Note, quoted
from storage.documents.spreadsheets.lineage import Node, nodes_in

EXAMPLES = 3
# A repeated row changes these, as it does not change min or max.
_ADDING = frozenset(
    ("sum", "fsum", "count", "count_if", "countif", "avg", "mean", "median", "product", "mode", "stddev")
) | {"stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop", "quantile_cont", "quantile_disc"}
_UNEXAMINED = Note("A join could not be examined, so it may have dropped or repeated rows.")

Column = tuple[str, ...]  # its name, after any table's


class Side(NamedTuple):
    name: str
    rows: int  # that pass the query's filters on this side
    keys: int  # different ones
    unmatched: int
    unmatched_keys: list[str] | None
    repeated: int
    repeated_keys: list[str] | None


def notes(db: duckdb.DuckDBPyConnection, query: Node, titles: Mapping[str, str]) -> list[Note]:
    """`titles` has what people call each loaded table, by its name in SQL."""
    found: list[Note] = []
    for select, ctes, added in selects(query, [], []):
        for join in _joins(select["from_table"]):
            try:
                found += _Join(db, select, ctes, join, titles).notes(added)
            except duckdb.InterruptException:
                return [*found, _UNEXAMINED]
            except duckdb.Error:
                found.append(_UNEXAMINED)
    return found


def selects(
    tree: Any, ctes: list[Node], added: list[set[Column]]
) -> Iterator[tuple[Node, list[Node], list[set[Column]]]]:
    """Each SELECT, with the CTEs that it sees, and the columns of each aggregate that takes its rows."""
    if isinstance(tree, dict) and "cte_map" in tree:
        is_select = tree["type"] == "SELECT_NODE"
        if is_select:
            added = _aggregates(tree, added)
        passed = [{column[-1:] for column in one} for one in added]
        for entry in tree["cte_map"]["map"]:
            yield from selects(entry, ctes, passed)
            ctes = [*ctes, entry]
        if is_select:
            yield tree, ctes, added
        for key, part in tree.items():
            if key != "cte_map":
                yield from selects(part, ctes, passed if key in ("from_table", "children") else [])
    else:
        for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
            yield from selects(part, ctes, added)


def _aggregates(select: Node, outer: list[set[Column]]) -> list[set[Column]]:
    """Its own or, if it passes its rows on unmerged, those of the query around it."""
    parts = own_nodes([select[key] for key in ("select_list", "having", "qualify", "modifiers")])
    own = [
        _columns(one["arguments"])
        for one in parts
        if one.get("function_name") in _ADDING and not one.get("distinct")
    ]
    is_distinct = any("distinct_on_targets" in one for one in select["modifiers"])
    is_grouped = select["group_expressions"] or select["aggregate_handling"] != "STANDARD_HANDLING"
    if own or is_distinct or is_grouped or select["qualify"]:
        return own
    made: dict[Column, set[Column]] = {
        (one["alias"].lower() or one.get("column_names", [""])[-1].lower(),): _columns(one)
        for one in select["select_list"]
    }
    return [{source for column in one for source in made.get(column, [column])} for one in outer]


def own_nodes(tree: Any) -> Iterator[Node]:
    """The nodes of an expression, but not those of its subqueries."""
    if isinstance(tree, dict) and "cte_map" not in tree:
        yield tree
        yield from own_nodes(list(tree.values()))
    elif isinstance(tree, list):
        for part in tree:
            yield from own_nodes(part)


def _columns(tree: Any) -> set[Column]:
    return {tuple(map(str.lower, one["column_names"])) for one in own_nodes(tree) if "column_names" in one}


def _joins(source: Node) -> Iterator[Node]:
    return (one for one in own_nodes(source) if one.get("type") == "JOIN")


def conjuncts(condition: Node | None) -> list[Node]:
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [one for child in condition["children"] for one in conjuncts(child)]
    return [condition] if condition else []


def sql_of(db: duckdb.DuckDBPyConnection, **parts: Any) -> str:
    """`SELECT 1`, with these parts in place of its own."""
    tree = json.loads(db.execute("SELECT json_serialize_sql('SELECT 1')").fetchall()[0][0])
    tree["statements"][0]["node"] |= parts
    return str(db.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()[0][0])


def _named(column: Column) -> str:
    return ".".join(map(quoted, column))


def _all(conditions: Sequence[str]) -> str:
    return " AND ".join(f"({one})" for one in conditions) or "true"


class _Join:
    """One join. Its sides are 0, the left, and 1."""

    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        select: Node,
        ctes: list[Node],
        join: Node,
        titles: Mapping[str, str],
    ) -> None:
        self.db, self.select, self.join = db, select, join
        self.start = sql_of(self.db, cte_map={"map": ctes}).removesuffix("SELECT 1")
        sides = join["left"], join["right"]
        self.sources = [sql_of(self.db, from_table=one).removeprefix("SELECT 1 FROM ") for one in sides]
        self.names = [_title(one, ctes, titles) for one in sides]
        self.is_summed = [_is_summed(one, ctes) for one in sides]

    def notes(self, added: list[set[Column]]) -> list[Note]:
        if not all(self.names):
            return []
        if self.join["ref_type"] not in ("REGULAR", "NATURAL", "CROSS"):
            return [_UNEXAMINED]
        sides = self._counted()
        if not sides:
            return []
        said = [Note(f"Join: {_counts(sides[0])}; {_counts(sides[1])}.")]
        if self.join["join_type"] in ("SEMI", "ANTI"):
            return said
        # By aggregate, the side of each column. One of both sides, or of neither, has none.
        taken = [{self._side_of(_named(column)) for column in one} for one in added]
        alone = [at for at in (0, 1) if {at} in taken]
        main = _main(*sides)
        kind = self.join["join_type"]
        for at, side in enumerate(sides):
            is_list = side.repeated and side.keys == side.rows and at != main
            is_used = (at in alone and not is_list) or (at == main and (at in alone or not alone))
            if kind != "INNER":
                is_totalled = (at in alone or self.is_summed[at]) and not is_list
                is_used = is_totalled and kind == ("RIGHT", "LEFT")[at]
            if side.unmatched and is_used and self.names[0] != self.names[1]:
                lost = _some(side, side.unmatched, "matched nothing", side.unmatched_keys)
                said.append(Note(f"{lost}, so the join left them out.", doubt=True))
            if side.repeated and (at in alone or (at == main and any(at in one for one in taken))):
                twice = _some(side, side.repeated, "matched more than once", side.repeated_keys)
                said.append(Note(f"{twice}, so the join counts them more than once.", doubt=True))
        return said

    def _counted(self) -> list[Side]:
        """Both sides, or none if the join only puts one row, such as a total, beside every other."""
        on, where = conjuncts(self.join["condition"]), conjuncts(self.select["where_clause"])
        whole = sql_of(self.db, from_table=self.join).removeprefix("SELECT 1 FROM ")
        optional = {"LEFT": [1], "RIGHT": [0], "FULL": [0, 1]}.get(self.join["join_type"], [])
        filters: list[list[str]] = [[], []]
        links, narrowing, linked = [], [], set[Column]()
        for number, node in enumerate([*on, *where]):
            is_on, text = number < len(on), sql_of(self.db, select_list=[node]).removeprefix("SELECT ")
            own = [at for at in (0, 1) if self._binds(text, self.sources[at])]
            for at in own:
                filters[at] += [text] if is_on or at not in optional else []
            if not own and (is_on or self._binds(text, whole)):
                if is_on or self.join["ref_type"] == "CROSS":
                    links.append(text)
                    linked |= _columns(node)
                else:
                    narrowing.append(text)
        shared = list(map(quoted, self._shared()))
        sides = []
        for at, source in enumerate(self.sources):
            keys = shared or [one for one in map(_named, sorted(linked)) if self._binds(one, source)]
            other, kept = self.sources[1 - at], _all([*filters[1 - at], *narrowing])
            same = links
            if shared:  # the other side's columns would hide this side's of the same name
                renamed = ", ".join(f"{name} AS _key{n}" for n, name in enumerate(shared))
                other = f"(SELECT {renamed}, {_all(filters[1 - at])} AS _kept FROM {other})"
                same, kept = [f"_key{n} = {name}" for n, name in enumerate(shared)], "_kept"
            key = " || ', ' || ".join(f"coalesce({one}::VARCHAR, '(empty)')" for one in keys) or "NULL::TEXT"
            matches = f"SELECT count(*) FROM {other} WHERE {_all(same)}"
            [counts] = self.db.execute(
                f"{self.start} SELECT count(*), count(DISTINCT _key), "
                f"count(*) FILTER (_matches = 0), min(DISTINCT _key, {EXAMPLES}) FILTER (_matches = 0), "
                f"count(*) FILTER (_again > 1), min(DISTINCT _key, {EXAMPLES}) FILTER (_again > 1) "
                f"FROM (SELECT {key} AS _key, ({matches}) AS _matches, ({matches} AND {kept}) AS _again "
                f"FROM {source} WHERE {_all(filters[at])})"
            ).fetchall()
            sides.append(Side(self.names[at], *counts))
        return sides if links or shared or all(one.rows != 1 for one in sides) else []

    def _shared(self) -> list[str]:
        if self.join["ref_type"] != "NATURAL":
            return list(self.join["using_columns"])
        left, right = (self.db.sql(f"{self.start} SELECT * FROM {one}").columns for one in self.sources)
        return [name for name in left if name.lower() in map(str.lower, right)]

    def _binds(self, expression: str, source: str) -> bool:
        try:
            self.db.execute(f"DESCRIBE {self.start} SELECT {expression} FROM {source}")
        except duckdb.BinderException:
            return False
        return True

    def _side_of(self, column: str) -> int | None:
        found = [at for at, source in enumerate(self.sources) if self._binds(column, source)]
        return found[0] if len(found) == 1 else None


def _title(source: Node, ctes: list[Node], titles: Mapping[str, str]) -> str:
    """What to call a side. It is empty if the side reads no loaded table."""
    names = [one["table_name"].lower() for one in nodes_in(source) if one.get("table_name")]
    is_plain = source["type"] == "BASE_TABLE"
    for entry in reversed(ctes):
        if (key := entry["key"].lower()) in names:
            names = [name for name in names if name != key]
            names += [one["table_name"].lower() for one in nodes_in(entry) if one.get("table_name")]
            is_plain = False
    read = " and ".join(dict.fromkeys(titles[name] for name in names if name in titles))
    return read if is_plain or not read else f"a step on {read}"


def _is_summed(source: Node, ctes: list[Node]) -> bool:
    """Whether a side is a step that has totalled its rows already."""
    steps = [source]
    for entry in reversed(ctes):
        if any(one.get("table_name", "").lower() == entry["key"].lower() for one in nodes_in(steps)):
            steps.append(entry)
    return any(one.get("function_name") in ("sum", "fsum") for one in nodes_in(steps))


def _main(left: Side, right: Side) -> int:
    """The side whose rows the query is about. It is the first, unless that is plainly a list to look up in."""
    is_often_used = 2 * left.repeated > left.rows - left.unmatched
    is_mostly_unused = left.repeated and 2 * left.unmatched > left.rows and not right.unmatched
    return 1 if left.keys == left.rows and (is_often_used or is_mostly_unused) else 0


def _examples(count: int, keys: list[str] | None) -> str:
    some = ", ".join(f"“{key[:40]}”" for key in keys or ())
    return some and f" ({'such as ' if count > EXAMPLES else ''}{some})"


def _some(side: Side, count: int, did: str, keys: list[str] | None) -> str:
    rows = "row" if side.rows == 1 else "rows"
    return f"{count:,} of {side.rows:,} {rows} of {side.name} {did}{_examples(count, keys)}"


def _counts(side: Side) -> str:
    unmatched = _some(side, side.unmatched, "matched nothing", side.unmatched_keys)
    return f"{unmatched} and {side.repeated:,} more than once{_examples(side.repeated, side.repeated_keys)}"
