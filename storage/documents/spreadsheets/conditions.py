"""Walks a SELECT's expressions, to find each condition and the rows that reach it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from storage.documents.spreadsheets.lineage import Node
from storage.documents.spreadsheets.selects import Select, columns_in, conjuncts, own_nodes

_TESTS = ("COMPARISON", "BETWEEN", "CONJUNCTION")
_TEST_TYPES = ("OPERATOR_NOT", "COMPARE_IN", "COMPARE_NOT_IN")
_TEXT_TESTS = ("~~", "!~~", "~~*", "!~~*", "contains", "starts_with", "ends_with", "regexp_matches")
_FOR_BLANKS = ("OPERATOR_IS_NULL", "OPERATOR_COALESCE", "COMPARE_DISTINCT_FROM", "COMPARE_NOT_DISTINCT_FROM")
_COUNTS = ("count_if", "countif")
_ADDS = ("sum", "count", "avg", *_COUNTS)


class Place(NamedTuple):
    """Where an expression stands."""

    guards: tuple[str, ...] = ()  # hold for the rows that reach it
    matters: tuple[str, ...] = ()  # and for those whose result a blank in this condition changes
    is_tested: bool = False  # it is part of a larger condition, or of WHERE or HAVING
    is_added: bool = False  # it is within a total
    is_band: bool = False  # it is one of several WHENs, before an ELSE that takes the rest


def is_test(node: Node) -> bool:
    return (
        node.get("class") in _TESTS
        or node.get("type") in _TEST_TYPES
        or node.get("function_name") in _TEXT_TESTS
        or node.get("subquery_type") == "ANY"
    )


def is_condition(node: Node, place: Place) -> bool:
    """A window's blank, as in the first row of lag, is no empty cell."""
    if place.is_tested or not is_test(node) or not columns_in(node):
        return False
    return not any(one.get("class") == "WINDOW" for one in own_nodes(node))


def expressions(select: Select) -> Iterator[tuple[Node, Place]]:
    """Every expression but those of FROM and of subqueries."""
    kept = Place(tuple(map(select.text, select.conditions("where_clause"))))
    for clause in ("select_list", "group_expressions", "qualify", "modifiers"):
        yield from _within(select, select.written_out(select.node[clause]), kept)
    yield from _within(select, select.conditions("having"), kept._replace(is_tested=True))
    yield from _within(select, select.conditions("where_clause"), Place(is_tested=True))


def beside_keys(select: Select, join: Node) -> tuple[str, list[Node]]:
    """The pairs of rows that a join's keys match, as a FROM, and what else its ON asks of them."""
    parts = conjuncts(join["condition"])
    links = [one for one in parts if len(columns_in(one)) > 1]
    keys = [one for one in links if one["type"] == "COMPARE_EQUAL"] or links
    rest = [one for one in parts if one not in keys and columns_in(one)]
    if not keys or not rest:
        return "", []
    matched = select.parsed(" AND ".join(f"({select.text(one)})" for one in keys))
    pairs = join | {"join_type": "INNER", "ref_type": "REGULAR", "condition": matched}
    return select.source_text(pairs), rest


def _within(select: Select, tree: Any, place: Place) -> Iterator[tuple[Node, Place]]:
    if isinstance(tree, list):
        for part in tree:
            yield from _within(select, part, place)
    if not isinstance(tree, dict) or "cte_map" in tree:
        return
    yield tree, place
    given = [one["expression"] for one in tree.get("arguments") or ()]
    inner = Place(place.guards, is_added=place.is_added or tree.get("function_name") in _ADDS)
    if tree.get("type") == "CASE_EXPR":
        checks = [(one["when_expr"], one["then_expr"]) for one in tree["case_checks"]]
        yield from _branches(select, checks, tree["else_expr"], inner)
    elif tree.get("function_name") == "if" and len(given) == 3:
        yield from _branches(select, [(given[0], given[1])], given[2], inner)
    elif test := tree.get("filter") or tree.get("filter_expr"):
        values = [one for one in given[:1] if one["class"] != "STAR"]
        matters = tuple(f"({select.text(one)}) IS NOT NULL" for one in values)
        yield from _within(select, test, inner._replace(matters=matters, is_added=True))
        yield from _within(select, given, inner._replace(guards=(*inner.guards, select.text(test))))
    else:
        is_settled = is_test(tree) or tree.get("type") in (*_FOR_BLANKS, "OPERATOR_IS_NOT_NULL")
        is_tested = is_settled or (place.is_tested and "function_name" not in tree)
        yield from _within(select, list(tree.values()), inner._replace(is_tested=is_tested))


def _branches(
    select: Select, checks: list[tuple[Node, Node]], otherwise: Node, place: Place
) -> Iterator[tuple[Node, Place]]:
    is_nothing = select.text(otherwise) in ("NULL", "0")
    # A row that a WHEN for blanks takes is where it was meant to be, even if that WHEN comes later.
    untaken = [
        (when, f"({select.text(when)}) IS NOT TRUE")
        for when, _ in checks
        if any(one.get("type") in _FOR_BLANKS for one in own_nodes(when))
    ]
    for when, then in checks:
        text, matters = select.text(when), [test for other, test in untaken if other is not when]
        if is_nothing and columns_in(then):
            matters.append(f"({select.text(then)}) IS NOT NULL")
        is_band = len(checks) > 1 and not is_nothing
        yield from _within(select, when, place._replace(matters=tuple(matters), is_band=is_band))
        yield from _within(select, then, place._replace(guards=(*place.guards, text)))
        place = place._replace(guards=(*place.guards, f"({text}) IS NOT TRUE"))
    yield from _within(select, otherwise, place)
