"""Finds the source rows behind each row of a query, and the rows that it would give if it dropped none.

The query is rewritten twice. As it stands, each row also lists its sources. Loosened, it has no filter, limit or
grouping, and its joins keep every row. Only a pick stays: a filter that chooses a day, or a batch that is named.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from functools import cache
from typing import Any

import duckdb

from storage.documents.spreadsheets import WITH_PLACES, engine, quoted
from storage.documents.spreadsheets.lineage import Node, nodes_in
from tree.deliverables.verdict_words import is_verdict
from tree.errors import Refused

MAX_ROWS = 20_000
SOURCE = "_source_rows"
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}\b|[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]{2}")
_EQUALS = ("COMPARE_EQUAL", "COMPARE_IN")
_LIKE = ("~~", "~~*", "starts_with", "contains")
_TRIMS = ("least", "greatest", "nullif", "round", "floor", "ceil", "trunc")
_TOTALS = ("sum", "count", "count_star", "count_if")


def run(data: bytes, tables: list[dict[str, Any]], sql: str, checked: list[str], named: str) -> bytes:
    """Runs in the worker. `checked` are the result's columns that checks use, and `named` what people named."""
    with duckdb.connect(config=engine.SETTINGS) as db:
        db.execute("SET enable_external_access = false")
        try:
            tree = engine.parsed(db, sql)
            _name_columns(db, tree)
            origins = {name: _Origin(tree, tables, name) for name in checked}
            feeding = {column for one in origins.values() for column in one.columns}
            feeding |= {column.removesuffix(" as written") for column in feeding}
            both = [_Rewriter(db, tables, feeding, named, loose).sql(tree) for loose in (False, True)]
        except duckdb.Error:
            raise Refused("The query cannot be traced.") from None
    own, given, possible = json.loads(engine.run(data, tables, [sql, *both], MAX_ROWS, []))
    if {repr(row) for row in own[1]} != {repr(row[:-1]) for row in given[1]} or own[3] != given[3]:
        raise Refused("The query cannot be traced.")
    about = {name: [sorted(one.columns), one.is_total, one.is_trimmed] for name, one in origins.items()}
    return json.dumps([about, own[3], given[:3], possible[:3]]).encode()


def _name_columns(db: duckdb.DuckDBPyConnection, tree: Node) -> None:
    """Gives a formula with no alias, such as max(aw), the name that it has in the result."""
    while "select_list" not in tree and tree.get("children"):
        tree = tree["children"][0]
    for one in tree.get("select_list", ()):
        if not one["alias"] and one["class"] != "COLUMN_REF" and not _has_star(one):
            alone = engine.parsed(db, "SELECT 1") | {"select_list": [one]}
            one["alias"] = _sql_of(db, alone).removeprefix("SELECT ")


def _has_star(node: Node) -> bool:
    return any(one.get("class") == "STAR" for one in nodes_in(node))


def _sql_of(db: duckdb.DuckDBPyConnection, tree: Node) -> str:
    whole = json.dumps({"error": False, "statements": [{"node": tree, "named_param_map": []}]})
    return str(db.execute("SELECT json_deserialize_sql(?::JSON)", [whole]).fetchall()[0][0])


def _columns_in(node: Any) -> set[str]:
    return {one["column_names"][-1].lower() for one in nodes_in(node) if one.get("class") == "COLUMN_REF"}


class _Origin:
    """The files' columns from which a column of the result is made, followed by name."""

    def __init__(self, tree: Node, tables: list[dict[str, Any]], name: str) -> None:
        selects = [one for one in nodes_in(tree) if "select_list" in one]
        names, made = {name.lower()}, list[Node]()
        items = [one for select in selects for one in select["select_list"]]
        while more := [one for one in items if one["alias"].lower() in names and one not in made]:
            made += more
            names |= _columns_in(more)
        self.columns = names & {column.lower() for table in tables for column in table["columns"]}
        functions = {one.get("function_name") for one in nodes_in(made)}
        self.is_total = bool(functions.intersection(_TOTALS)) and "/" not in functions
        self.is_trimmed = bool(functions.intersection(_TRIMS)) and functions <= {None, *_TRIMS}


def _plain(text: str) -> str:
    """A name without what a slip of the hand changes: A-012 is a12."""
    return re.sub(r"([a-z])0+", r"\1", re.sub(r"[\W_]", "", text.lower()))


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _conjuncts(node: Node | None) -> Iterator[Node]:
    if node and node["type"] == "CONJUNCTION_AND":
        for child in node["children"]:
            yield from _conjuncts(child)
    elif node:
        yield node


def _become(node: Node, other: Node) -> None:
    node.clear()
    node.update(other)


@cache
def _aggregates() -> set[str]:
    listing = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
    with duckdb.connect(config=engine.SETTINGS) as db:
        return {name for (name,) in db.execute(listing).fetchall()}


class _Rewriter:
    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        tables: list[dict[str, Any]],
        feeding: Collection[str],
        named: str,
        loose: bool,
    ) -> None:
        self.db, self.feeding, self.loose = db, feeding, loose
        self.tables = {name.lower(): (at, one) for at, one in enumerate(tables) for name in one["names"]}
        kinds = [(name.lower(), kind) for one in tables for name, kind in one["columns"].items()]
        self.days = {name for name, kind in kinds if kind.startswith(("DATE", "TIMESTAMP"))}
        words = re.findall(r"[^\W_]+", named)
        self.named = {
            _plain("".join(words[at : at + size])) for at in range(len(words)) for size in range(1, 7)
        }

    def sql(self, tree: Node) -> str:
        self.query(tree := deepcopy(tree), set())
        for node in nodes_in(tree) if self.loose else ():
            if node.get("class") == "CAST":
                node["try_cast"] = True
            elif node.get("function_name") == "strptime":
                node.update(
                    self.expression("try_strptime()") | {key: node[key] for key in ("arguments", "alias")}
                )
        return _sql_of(self.db, tree)

    def expression(self, text: str, **parts: Node) -> Node:
        """Parses SQL in which each of `parts` stands as a column's name."""
        tree: Node = engine.parsed(self.db, f"SELECT {text}")["select_list"][0]
        for node in [one for one in nodes_in(tree) if one.get("column_names", [""])[0] in parts]:
            _become(node, deepcopy(parts[node["column_names"][0]]))
        return tree

    def query(self, node: Node, ctes: set[str]) -> None:
        for entry in node["cte_map"]["map"]:
            self.query(entry["value"]["query_node"], ctes)
            ctes = ctes | {entry["key"].lower()}
        if self.loose:
            node["modifiers"] = []
        if node["type"] == "SELECT_NODE":
            self.select(node, ctes)
        elif node.get("setop_type", "").startswith("UNION"):
            for child in node["children"]:
                self.query(child, ctes)
        else:
            raise Refused("The query cannot be traced.")

    def select(self, node: Node, ctes: set[str]) -> None:
        filters = [*_conjuncts(node["where_clause"]), *_conjuncts(node["having"])]
        aliases = list(self.sources(node["from_table"], ctes, filters))
        for star in node["select_list"]:
            if star["class"] == "STAR" and star["relation_name"].lower() in ("", *aliases) and aliases:
                star["exclude_list"].append(SOURCE)
        source = f"flatten([{', '.join(f'{quoted(one)}.{SOURCE}' for one in aliases)}]::VARCHAR[][])"
        calls = list(self.aggregated(node["select_list"]))
        distinct = [one for one in node["modifiers"] if one.get("distinct_on_targets") == []]
        if self.loose:
            for call in reversed(calls):
                given = [one["expression"] for one in call["arguments"]]
                is_count = call["function_name"].startswith("count") or not given
                alone = (self.expression("1") if is_count else given[0]) | {"alias": call["alias"]}
                _become(call, alone)
            node.update(where_clause=self.picks(filters), having=None, qualify=None, sample=None)
            node.update(group_expressions=[], group_sets=[], aggregate_handling="STANDARD_HANDLING")
        elif calls or node["group_expressions"] or node["aggregate_handling"] != "STANDARD_HANDLING":
            source = f"flatten(list({source}))"
        elif distinct:
            node["modifiers"].remove(distinct[0])
            node["aggregate_handling"], source = "FORCE_AGGREGATES", f"flatten(list({source}))"
        node["select_list"].append(self.expression(f"{source} AS {SOURCE}"))

    def aggregated(self, tree: Any) -> Iterator[Node]:
        """The calls of aggregates, other than those of a subquery."""
        if isinstance(tree, dict) and tree.get("class") == "SUBQUERY":
            return
        if (
            isinstance(tree, dict)
            and tree.get("class") == "FUNCTION"
            and tree["function_name"] in _aggregates()
        ):
            yield tree
        for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
            yield from self.aggregated(part)

    def sources(self, node: Node, ctes: set[str], filters: list[Node], side: str = "_") -> Iterator[str]:
        """Gives each table of a FROM its column of sources, and yields their aliases."""
        if node["type"] == "JOIN":
            only_filters = node["join_type"] in ("SEMI", "ANTI")
            yield from self.sources(node["left"], ctes, filters, f"{side}l")
            if not only_filters:
                yield from self.sources(node["right"], ctes, filters, f"{side}r")
            if self.loose and node["ref_type"] == "REGULAR":
                for one in _conjuncts(node["condition"]) if node["join_type"] == "INNER" else ():
                    if self.is_pick(one):
                        filters.append(deepcopy(one))
                        _become(one, self.expression("true"))
                node["join_type"] = "LEFT" if only_filters else "FULL"
            return
        name = node.get("table_name", "").lower()
        alias = node["alias"].lower() or name or side
        if node["type"] == "SUBQUERY":
            self.query(node["subquery"]["node"], ctes)
        elif name not in ctes:
            own = name if name in self.tables else name.removesuffix(WITH_PLACES)
            if own not in self.tables:
                return
            at, table = self.tables[own]
            wanted = {  # a short text may be the row's unit
                one: f"CASE WHEN length({quoted(one)}) <= 16 THEN {quoted(one)} END"
                for one, kind in table["columns"].items()
                if kind == "VARCHAR"
            } | {
                one: f"{quoted(one)}::VARCHAR"
                for one in table["columns"]
                if one.lower().removesuffix(" as written") in self.feeding
            }
            cells = ", ".join(f"{_literal(one.lower())}, {cell}" for one, cell in wanted.items())
            shown = "*" if own != name else ", ".join(map(quoted, table["columns"]))
            source = f"[json_array({at}, _row, json_object({cells}))::VARCHAR] AS {SOURCE}"
            made = engine.parsed(self.db, f"FROM (SELECT {shown}, {source} FROM {quoted(own + WITH_PLACES)})")
            kept = {key: node[key] for key in ("sample", "column_name_alias")}
            _become(node, made["from_table"] | kept)
        node["alias"] = alias
        if self.loose:
            node["sample"] = None
        yield alias

    def picks(self, filters: Iterable[Node]) -> Node:
        whole = self.expression("true")
        for one in filter(self.is_pick, filters):
            whole = self.expression("a AND b", a=whole, b=self.tolerant(one))
        return whole

    def is_pick(self, test: Node) -> bool:
        """Whether a filter chooses what the document is about. One that goes by a result never does."""
        if test["type"] == "CONJUNCTION_OR":
            return all(self.is_pick(part) for child in test["children"] for part in _conjuncts(child))
        if test.get("subquery_type") == "ANY":  # the samples that a register lists for a batch
            inner = list(_conjuncts(test["subquery"]["node"].get("where_clause")))
            return (
                bool(inner) and all(map(self.is_pick, inner)) and _columns_in(test).isdisjoint(self.feeding)
            )
        columns, values = _columns_in(test), _values_in(test)
        is_equal = test["type"] in _EQUALS or test.get("function_name") in _LIKE
        if not columns or any(self.aggregated(test)):
            return False
        if columns <= self.days or (len(columns) == 1 and any(map(_DAY.match, values))):
            is_open = test["type"].startswith(("COMPARE_LESS", "COMPARE_GREATER"))
            is_closed = is_equal or test["type"] == "COMPARE_BETWEEN"
            return is_closed or (is_open and columns.isdisjoint(self.feeding))
        if not is_equal or len(columns) > 1 or not columns.isdisjoint(self.feeding):
            return False
        if not values:  # the latest batch
            return any(one.get("function_name") == "max" for one in nodes_in(test))
        return all(_plain(one) in self.named and not is_verdict(one) for one in values)

    def tolerant(self, pick: Node) -> Node:
        """The pick, which also takes a row whose batch or day is blank, or is written another way."""
        if pick["type"] == "CONJUNCTION_OR":
            return pick | {"children": [self.tolerant(one) for one in pick["children"]]}
        if pick.get("subquery_type") == "ANY":
            listed, picked = deepcopy(pick), deepcopy(pick)
            listed["subquery"]["node"].update(where_clause=None, modifiers=[])
            inner = picked["subquery"]["node"]
            inner.update(where_clause=self.picks(_conjuncts(inner["where_clause"])), modifiers=[])
            return self.expression("a OR b IS NOT TRUE", a=picked, b=listed)
        values, also = _values_in(pick), "false"
        column = next(one for one in nodes_in(pick) if one.get("class") == "COLUMN_REF")
        if any(map(_DAY.match, values)):
            if column == pick.get("left", pick.get("input")) and re.match("[0-9]{4}-", values[0]):
                also = "try_cast(c AS DATE) IS NULL"
        elif values and not _columns_in(pick) <= self.days:
            bare = r"regexp_replace(lower(c::VARCHAR), '[^\pL\pN]', '', 'g')"
            names = ", ".join(_literal(_plain(one)) for one in values)
            also = rf"typeof(c) = 'VARCHAR' AND regexp_replace({bare}, '([a-z])0+', '\1', 'g') IN ({names})"
        return self.expression(f"coalesce(p, true) OR coalesce({also}, false)", p=pick, c=column)


def _values_in(test: Node) -> list[str]:
    return [str(one["literal"].get("text", "")) for one in nodes_in(test) if one.get("class") == "CONSTANT"]
