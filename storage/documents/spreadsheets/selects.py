"""Takes a parsed query apart into its SELECTs, and turns their parts back into SQL that can be run alone."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import duckdb

from storage.documents.spreadsheets.lineage import Node, nodes_in

# A repeated row changes these, as it does not change min or max.
_ADDING = frozenset(
    (
        "sum",
        "fsum",
        "count",
        "count_star",
        "count_if",
        "countif",
        "avg",
        "mean",
        "median",
        "product",
        "mode",
        "stddev",
    )
) | {"stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop", "quantile_cont", "quantile_disc"}

Column = tuple[str, ...]  # its name, after any table's

# The parser takes these words for columns.
_NOW = {("current_date",), ("current_time",), ("current_timestamp",), ("localtime",), ("localtimestamp",)}


def selects(
    tree: Any, ctes: list[Node], added: list[set[Column]]
) -> Iterator[tuple[Node, list[Node], list[set[Column]]]]:
    """Each SELECT, UNION or the like, with the CTEs that it sees, and the columns of each aggregate of its rows."""
    if isinstance(tree, dict) and "cte_map" in tree:
        is_select = tree["type"] == "SELECT_NODE"
        if is_select:
            added = _aggregates(tree, added)
        passed = [{column[-1:] for column in one} for one in added]
        for entry in tree["cte_map"]["map"]:
            yield from selects(entry, ctes, passed)
            ctes = [*ctes, entry]
        if is_select or "setop_type" in tree:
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
        columns_in(one["arguments"])
        for one in parts
        if one.get("function_name") in _ADDING and not one.get("distinct")
    ]
    is_distinct = any("distinct_on_targets" in one for one in select["modifiers"])
    is_grouped = select["group_expressions"] or select["aggregate_handling"] != "STANDARD_HANDLING"
    if own or is_distinct or is_grouped or select["qualify"]:
        return own
    made: dict[Column, set[Column]] = {
        (one["alias"].lower() or one.get("column_names", [""])[-1].lower(),): columns_in(one)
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


def columns_in(tree: Any) -> set[Column]:
    named = {tuple(map(str.lower, one["column_names"])) for one in own_nodes(tree) if "column_names" in one}
    return named - _NOW


def columns_used(query: Node) -> list[str] | None:
    """The names of the columns that can change the result, or None if any can. "*" stands for counting rows."""
    nodes = list(nodes_in(query))
    steps = {entry["key"].lower() for one in nodes if "cte_map" in one for entry in one["cte_map"]["map"]}
    read = {one["table_name"].lower() for one in nodes_in(query["cte_map"]) if one.get("table_name")}

    def has_star(select: Node) -> bool:
        return any(one.get("class") == "STAR" for one in select.get("select_list", ()))

    def reads_a_file(select: Node) -> bool:
        names = {
            one["table_name"].lower() for one in own_nodes(select["from_table"]) if one.get("table_name")
        }
        return bool(names - (steps - read))

    # A * in a step passes on only the columns that are named later, unless they are then taken by place or all.
    is_passed_on = has_star(query) or any(
        one.get("setop_type")
        or one.get("column_name_alias")
        or one.get("aliases")
        or "distinct_on_targets" in one
        for one in nodes
    )
    is_any_taken = any(
        one.get("class") == "POSITIONAL_REFERENCE"
        or (one.get("class") == "STAR" and (one["columns"] or one["rename_list"]))
        or one.get("ref_type") == "NATURAL"
        or one.get("type") in ("PIVOT", "SHOW_REF")
        for one in nodes
    )
    if is_any_taken or (is_passed_on and any(has_star(one) and reads_a_file(one) for one in nodes)):
        return None
    names = [one["column_names"][-1] for one in nodes if one.get("class") == "COLUMN_REF"]
    names += [name for one in nodes for name in one.get("using_columns", ())]
    names += ["*" for one in nodes if one.get("function_name") in ("count", "count_star")]
    return [name.lower() for name in names]


def conjuncts(condition: Node | None) -> list[Node]:
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [one for child in condition["children"] for one in conjuncts(child)]
    return [condition] if condition else []


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(f"({one})" for one in conditions) or "true"


def replaced(tree: Any, swap: Callable[[Node], Node | None]) -> Any:
    """A copy of an expression, with what `swap` gives in place of a node. Subqueries stay as they are."""
    if isinstance(tree, list):
        return [replaced(part, swap) for part in tree]
    if not isinstance(tree, dict) or "cte_map" in tree:
        return tree
    return swap(tree) or {key: replaced(part, swap) for key, part in tree.items()}


class Select:
    """One SELECT, with the CTEs that it sees, and the columns of each aggregate that takes its rows."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, node: Node, ctes: list[Node], added: list[set[Column]]
    ) -> None:
        self.db, self.ctes, self.added = db, ctes, added
        self.node: Node = node | {"cte_map": {"map": ctes}}
        self._empty = self._tree("SELECT 1")
        self.start = self.sql(cte_map={"map": ctes}).removesuffix("SELECT 1")

    @cached_property
    def source(self) -> str:
        return self.source_text(self.node["from_table"])

    def sql(self, **parts: Any) -> str:
        """`SELECT 1`, with these parts in place of its own."""
        [statement] = self._empty["statements"]
        tree = self._empty | {"statements": [statement | {"node": statement["node"] | parts}]}
        return str(self.db.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()[0][0])

    def text(self, node: Node) -> str:
        return self.sql(select_list=[node | {"alias": ""}]).removeprefix("SELECT ")

    def source_text(self, source: Node) -> str:
        return self.sql(from_table=source).removeprefix("SELECT 1 FROM ")

    def shown(self, node: Node) -> str:
        text = self.text(node).replace('"', "")
        text = text[1:-1] if text.startswith("(") and text.endswith(")") else text
        return f"“{text[:80]}{'…' if text[80:] else ''}”"

    def parsed(self, text: str) -> Node:
        node: Node = self._tree(f"SELECT {text}")["statements"][0]["node"]["select_list"][0]
        return node

    def parsed_source(self, text: str) -> Node:
        node: Node = self._tree(f"FROM {text}")["statements"][0]["node"]["from_table"]
        return node

    def type_of(self, expression: str, source: str) -> str:
        """It is empty if the expression takes a column that the source lacks."""
        try:
            described = self.db.execute(f"DESCRIBE {self.start} SELECT {expression} FROM {source}")
        except duckdb.BinderException:
            return ""
        return str(described.fetchall()[0][1])

    def is_of_rows(self, condition: str, source: str) -> bool:
        """Whether each row of the source can be tested, as it cannot by a total or another table's column."""
        return bool(self.type_of("1", f"{source} WHERE {condition}"))

    def conditions(self, clause: str) -> list[Node]:
        """The parts of WHERE or HAVING that must all hold."""
        return conjuncts(self.written_out(self.node[clause]))

    def written_out(self, tree: Any) -> Any:
        """A copy, with what the result's names for columns stand for in their place."""
        named: dict[Column, Node] = {
            (one["alias"].lower(),): one | {"alias": ""} for one in self.node["select_list"]
        }

        def meaning(node: Node) -> Node | None:
            meant = named.get(tuple(map(str.lower, node.get("column_names", ()))))
            return meant if meant and not self.type_of(self.text(node), self.source) else None

        return replaced(tree, meaning)

    def count(self, rows: str, test: str = "true") -> int:
        return int(self.db.execute(f"SELECT count(*) FROM ({rows}) WHERE {test}").fetchall()[0][0])

    def _tree(self, sql: str) -> Node:
        tree: Node = json.loads(self.db.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
        if tree["error"]:
            raise duckdb.ParserException(tree["error_message"])
        return tree
