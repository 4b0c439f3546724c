"""Columns such as 1.1, 1.2, 1.10, which may be labels or numbers. Only a query's use of them tells which.

They are stored as written. A query that calculates with one gets numbers. Any other gets an ENUM of the
spellings, which keeps 1.1 from 1.10 and still sorts as numbers do.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from storage.documents.spreadsheets import quoted
from storage.documents.spreadsheets.lineage import Node
from storage.documents.writers.workbook import AsWritten
from tree.errors import Refused

_SHAPE = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_MONEY = re.compile(
    r"\b(?:amount|price|cost|total|paid|net|gross|balance|fee|debit|credit)s?\W*$", re.IGNORECASE
)
MAX_SPELLINGS = 50_000  # an ENUM of more would slow every query
_RENAMES = ("column_name_alias", "aliases", "rename_list", "unpivot_names", "columns")
_MATCHES = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN", "COMPARE_NOT_DISTINCT_FROM")
_PASSES = ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "OPERATOR_CAST")
_OF_TEXT = (
    "count",
    "concat",
    "concat_ws",
    "||",
    "~~",
    "~~*",
    "string_agg",
    "starts_with",
    "split_part",
    "trim",
)


def twins_in(heading: str, values: Sequence[str]) -> list[str] | None:
    """Two spellings of one number, or none. It is None if the decimals cannot be labels."""
    if _MONEY.search(heading) or len(set(values[: 2 * MAX_SPELLINGS])) > MAX_SPELLINGS:
        return None
    distinct = set(values) - {""}
    if len(distinct) > MAX_SPELLINGS or not all(map(_SHAPE.fullmatch, distinct)):
        return None
    seen: dict[Decimal, str] = {}
    for text in sorted(distinct):
        if (other := seen.setdefault(Decimal(text), text)) != text:
            return [other, text]
    return []


def as_written(nodes: Sequence[Node], tables: Sequence[dict[str, Any]]) -> tuple[set[str], set[str]]:
    """The columns to give as written, and the names by which the query groups or matches them."""
    twins: dict[str, list[str]] = {}
    for name, pair in (one for table in tables for one in table["labels"].items()):
        twins[name.lower()] = pair or twins.get(name.lower(), [])
    if not twins:
        return set(), set()
    numbers = {
        name.lower()
        for table in tables
        for name, kind in table["columns"].items()
        if kind != "VARCHAR" and name not in table["labels"]
    }
    keys = set().union(*map(_keys, nodes))
    calculated = set().union(*(_calculated(node, numbers) for node in nodes))
    links = [{_name(one), one["alias"].lower()} for one in nodes if _name(one) and one["alias"]]
    links += [set(map(_name, _parts(one))) - {""} for one in nodes if one.get("type") in _MATCHES]
    is_stacked = any(one.get("type") == "SET_OPERATION_NODE" for one in nodes)
    ordered = any(one.get("orders") for one in nodes)  # stacked tables have no common ENUM to sort by
    is_renamed = any(one.get(key) for one in nodes for key in _RENAMES)
    written, keyed = set[str](), set[str]()
    for name, pair in twins.items():
        names = {name}
        while more := set().union(*(link for link in links if link & names)) - names:
            names |= more
        is_key = bool(names & keys)
        if not (
            names & calculated
            or is_renamed
            or (((is_stacked and ordered) or name in numbers) and not (is_key or pair))
        ):
            written |= names
            keyed |= names if is_key else set()
        elif is_key and pair:
            raise Refused(
                f"{quoted(name)} has both {pair[0]} and {pair[1]}, which this query would take for the same.",
                "Compare a label with quoted text. Wherever a number is meant, add ::DECIMAL(18,6).",
            )
    return written, keyed


def check_spelt_alike(tables: Sequence[dict[str, list[str]]], keys: set[str]) -> None:
    """Refuses to match or group by a number that one table spells 9.5, and another only 9.50."""
    seen: dict[Decimal, set[str]] = {}
    for table in tables:
        own: dict[Decimal, set[str]] = {}
        for text in (text for name, texts in table.items() if name.lower() in keys for text in texts):
            own.setdefault(Decimal(text), set()).add(text)
        for number, texts in own.items():
            if texts.isdisjoint(others := seen.setdefault(number, texts)):
                raise Refused(
                    f"One table has {min(others)} and another {min(texts)}, which may be one number or two labels.",
                    "Where you match or group by them, add ::DECIMAL(18,6) for numbers, or ::VARCHAR for labels.",
                )


def shown(cell: object) -> object:
    """A spelling as a number that keeps its places."""
    is_number = isinstance(cell, str) and _SHAPE.fullmatch(cell) and f"{Decimal(cell):f}" == cell
    return AsWritten(str(cell)) if is_number else cell


def in_order(spellings: list[str]) -> str:
    """The SQL type of these spellings, which hold only digits, a point and a sign."""
    ordered = sorted(spellings, key=lambda text: (Decimal(text), text))
    return f"ENUM({', '.join(map(repr, ordered))})"


def _name(node: Node) -> str:
    return str(node["column_names"][-1]).lower() if node.get("class") == "COLUMN_REF" else ""


def _parts(tree: Any) -> Iterator[Node]:
    """The expressions just below this one. For a subquery, they are its result's columns."""
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        if isinstance(part, dict) and part.get("class") == "SUBQUERY":
            yield from part["subquery"]["node"].get("select_list", ())
        elif isinstance(part, dict) and "select_list" in part:
            yield from part["select_list"]
        elif isinstance(part, dict) and "class" in part:
            yield part
        else:
            yield from _parts(part)


def _is_match(node: Node) -> bool:
    return node.get("type") in _MATCHES or node.get("comparison_type") in _MATCHES


def _keys(node: Node) -> set[str]:
    found = [*node.get("group_expressions", ()), *node.get("partitions", ())]
    if _is_match(node) or node.get("distinct") is True:
        found += _parts(node)
    if "select_list" in node:
        places = {one.get("literal", {}).get("text") for one in found}
        is_all = node["aggregate_handling"] != "STANDARD_HANDLING" or any(
            "distinct_on_targets" in one for one in node["modifiers"]
        )
        found += [one for at, one in enumerate(node["select_list"], 1) if is_all or str(at) in places]
    return {*map(_name, found), *map(str.lower, node.get("using_columns", ()))}


def _calculated(node: Node, numbers: set[str]) -> set[str]:
    """The columns that this expression takes as numbers."""
    if "class" not in node or node["type"] in _PASSES or node.get("function_name") in _OF_TEXT:
        return set()
    parts = list(_parts(node.get("arguments", node) if node["class"] in ("WINDOW", "FUNCTION") else node))
    if _is_match(node) and not any(
        _name(one) in numbers or one.get("literal", {}).get("kind") in ("INTEGER", "NUMERIC") or _is_made(one)
        for one in parts
    ):
        return set()
    return set() if node["class"] == "SUBQUERY" and not _is_match(node) else set(map(_name, parts))


def _is_made(node: Node) -> bool:
    return node["class"] not in ("COLUMN_REF", "CONSTANT") and node.get("function_name") not in _OF_TEXT
