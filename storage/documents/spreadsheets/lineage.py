"""Follows the units of a file's columns through a SELECT, as DuckDB parsed it, to the columns of its result."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Node = dict[str, Any]
Scaled = frozenset[tuple[str, float]]  # a unit in the file, and what its numbers were multiplied by

UNKNOWN: Scaled = frozenset()
# Their result is in the unit of their first argument, or of all their arguments.
_LIKE_FIRST = frozenset(
    ("sum", "avg", "mean", "min", "max", "median", "mode", "quantile_cont", "quantile_disc", "stddev")
) | {"round", "trunc", "floor", "ceil", "abs", "nullif"}
_LIKE_FIRST |= {"first", "last", "any_value", "arg_min", "arg_max", "min_by", "max_by", "lag", "lead"}
_LIKE_ALL = frozenset(("+", "-", "greatest", "least"))


class Traced(NamedTuple):
    name: str  # in lower case
    units: Scaled
    table: str = ""


Tables = Mapping[str, Sequence[Traced]]


def nodes_in(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes_in(part)


def traced(query: Node, tables: Tables) -> list[Traced]:
    """The columns of a query. One that is made in a way not known here has no units."""
    for entry in query["cte_map"]["map"]:
        made = traced(entry["value"]["query_node"], tables)
        tables = {**tables, entry["key"].lower(): _renamed(made, entry["value"]["aliases"])}
    if query["type"] == "SET_OPERATION_NODE":
        parts = [traced(child, tables) for child in query["children"]]
        if query["setop_type"] == "UNION_BY_NAME":
            return [one for part in parts for one in part]
        return [
            Traced(alike[0].name, UNKNOWN.union(*(one.units for one in alike)))
            for alike in zip(*parts, strict=False)
        ]
    if query["type"] != "SELECT_NODE":
        return []
    given = _source(query["from_table"], tables)
    found: list[Traced] = []
    for node in query["select_list"]:
        if node["class"] == "STAR":
            found += _starred(node, given, tables)
        else:
            name = node.get("alias") or node.get("column_names", [""])[-1]
            found.append(Traced(name.lower(), _units(node, [*given, *found], tables)))
    return found


def _renamed(columns: Sequence[Traced], names: Sequence[str]) -> list[Traced]:
    first = [one._replace(name=name.lower()) for one, name in zip(columns, names, strict=False)]
    return [*first, *columns[len(first) :]]


def _source(node: Node, tables: Tables) -> list[Traced]:
    if node["type"] == "JOIN":
        return _source(node["left"], tables) + _source(node["right"], tables)
    name = node.get("table_name", "").lower()
    columns = traced(node["subquery"]["node"], tables) if node["type"] == "SUBQUERY" else tables.get(name, ())
    table = node.get("alias", "").lower() or name
    return [one._replace(table=table) for one in _renamed(columns, node.get("column_name_alias", ()))]


def _starred(star: Node, given: Sequence[Traced], tables: Tables) -> Iterator[Traced]:
    without = {name.lower() for name in star.get("exclude_list", ())}
    replaced = {one["key"].lower(): one["value"] for one in star.get("replace_list", ())}
    renamed = {one["key"]["column"].lower(): one["value"].lower() for one in star.get("rename_list", ())}
    for one in given:
        if one.name not in without and star.get("relation_name", "").lower() in ("", one.table):
            units = _units(replaced[one.name], given, tables) if one.name in replaced else one.units
            yield Traced(renamed.get(one.name, one.name), units)


def _units(node: Node, given: Sequence[Traced], tables: Tables) -> Scaled:
    kind, function = node["class"], node.get("function_name", "").lower()
    parts = [one["expression"] for one in node.get("arguments", ())]
    if kind == "COLUMN_REF":
        *table, name = map(str.lower, node["column_names"][-2:])
        return next((one.units for one in given if one.name == name and table in ([], [one.table])), UNKNOWN)
    if kind == "SUBQUERY" and node["subquery_type"] == "SCALAR":
        return next((one.units for one in traced(node["subquery"]["node"], tables)), UNKNOWN)
    if function in ("*", "/") and len(parts) == 2:
        scaled, by = parts[::-1] if function == "*" and _constant(parts[0]) else parts
        if not (number := _constant(by)):
            return UNKNOWN
        factor = number if function == "*" else 1 / number
        return frozenset((unit, before * factor) for unit, before in _units(scaled, given, tables))
    if kind == "CAST":
        parts = [node["child"]]
    elif kind == "CASE":
        parts = [*(one["then_expr"] for one in node["case_checks"]), node["else_expr"]]
    elif node["type"] == "OPERATOR_COALESCE":
        parts = node["children"]
    elif function == "if":
        parts = parts[1:]
    elif function not in _LIKE_ALL:
        parts = parts[:1] if function in _LIKE_FIRST else []
    return UNKNOWN.union(*(_units(part, given, tables) for part in parts))


def _constant(node: Node) -> float:
    """The number that is written here, or else 0."""
    if node["class"] == "CAST":
        return _constant(node["child"])
    literal = node.get("literal", {})
    return float(literal["text"]) if literal.get("kind") in ("INTEGER", "NUMERIC") else 0
