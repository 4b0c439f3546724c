"""Finds arithmetic or a cast that loses a row's values, since whatever SQL works out from a blank is blank."""

from collections.abc import Iterator, Sequence
from typing import Any

import duckdb

from storage.documents.spreadsheets import Note
from storage.documents.spreadsheets.lineage import Node
from storage.documents.spreadsheets.selects import Select, columns_in, own_nodes

_SIGNS = ("+", "-", "*", "/", "//", "%")
_COALESCE = Note(
    "If a blank means 0, put coalesce(column, 0) in the arithmetic. If not, say what is left out."
)


def _is_arithmetic(node: Node) -> bool:
    return node.get("function_name") in _SIGNS


def _is_attempt(node: Node) -> bool:
    return bool(node.get("try_cast")) or node.get("function_name") == "try_strptime"


def can_go_blank(node: Node) -> bool:
    return _is_arithmetic(node) or _is_attempt(node)


def rows_counted(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _operands(node: Node) -> list[Node]:
    """Those that can be blank. A window's blank, as in the first row of lag, is no empty cell."""
    if _is_arithmetic(node):
        return [one for part in node["arguments"] for one in _operands(part["expression"])]
    if node.get("function_name") == "nullif":
        return _operands(node["arguments"][0]["expression"])
    parts = list(own_nodes(node))
    is_read = columns_in(node) or any(one.get("class") == "SUBQUERY" for one in parts)
    return [node] if is_read and not any(one.get("class") == "WINDOW" for one in parts) else []


class Blanks:
    def __init__(self, select: Select) -> None:
        self.select, self.filters = select, select.conditions("where_clause")

    def in_result(self) -> list[Note]:
        shown = [self.select.node[key] for key in ("select_list", "having", "qualify")]
        return list(self._arithmetic(shown, [], self.filters))

    def in_filter(self, one: Node) -> list[Note]:
        if not any(map(can_go_blank, own_nodes(one))):
            return []
        # Two filters may be blank for the same row, and must not hide it from each other.
        others = [
            self.select.parsed(f"({self.select.text(other)}) IS NOT FALSE")
            if any(map(can_go_blank, own_nodes(other)))
            else other
            for other in self.filters
            if other != one
        ]
        return list(self._arithmetic(one, [f"({self.select.text(one)}) IS NULL"], others))

    def in_condition(self, one: Node, guards: Sequence[str]) -> list[Note]:
        return list(self._arithmetic(one, [f"({guard})" for guard in guards], self.filters))

    def _arithmetic(self, tree: Any, guards: list[str], filters: list[Node]) -> Iterator[Note]:
        """`guards` hold for the rows in which this part of the query is used."""
        if isinstance(tree, list):
            for part in tree:
                yield from self._arithmetic(part, guards, filters)
        if not isinstance(tree, dict) or "cte_map" in tree or not any(map(can_go_blank, own_nodes(tree))):
            return
        kind, parts = tree.get("type"), list(tree.values())
        if kind in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
            return
        if kind == "CASE_EXPR":
            for check in tree["case_checks"]:
                when = self.select.text(check["when_expr"])
                yield from self._arithmetic(check["when_expr"], guards, filters)
                yield from self._arithmetic(check["then_expr"], [*guards, f"({when}) IS TRUE"], filters)
                guards = [*guards, f"({when}) IS NOT TRUE"]
            parts = [tree["else_expr"]]
        elif kind == "OPERATOR_COALESCE":  # a constant in its place still loses the values that the row has
            guards = guards + [
                f"({self.select.text(one)}) IS NULL" for one in tree["children"] if _operands(one)
            ]
        elif tree.get("filter"):
            yield from self._arithmetic(tree["filter"], guards, filters)
            guards, parts = [*guards, f"({self.select.text(tree['filter'])}) IS TRUE"], tree["arguments"]
        elif _is_attempt(tree):
            cell = self.select.text(tree.get("child") or tree["arguments"][0]["expression"])
            lost = f"({self.select.text(tree)}) IS NULL AND regexp_matches(({cell})::VARCHAR, '[0-9]')"
            if count := self._count([], [*guards, lost], filters):
                said = f"cannot read {rows_counted(count)} with digits, and makes them blank"
                yield Note(f"{self.select.shown(tree)} {said}.", doubt=True)
        elif _is_arithmetic(tree):
            parts = _operands(tree)
            blanks = list(dict.fromkeys(f"({self.select.text(one)}) IS NULL" for one in parts))
            if len(blanks) > 1 and (count := self._count(blanks, guards, filters)):
                said = f"is blank in {rows_counted(count)} where only some of its values are blank"
                lost = "A total or a filter on it leaves such rows out."
                yield from (Note(f"{self.select.shown(tree)} {said}. {lost}", doubt=True), _COALESCE)
        yield from self._arithmetic(parts, guards, filters)

    def _count(self, blanks: list[str], guards: list[str], filters: list[Node]) -> int:
        """The rows for which every guard holds and, if there are `blanks`, some of them but not all."""
        kept = [f"({self.select.text(one)})" for one in filters]
        try:
            where = self.select.parsed(" AND ".join([*kept, _test(blanks, guards)]))
            rows = {key: self.select.node[key] for key in ("cte_map", "from_table")}
            return self.select.count(self.select.sql(**rows, where_clause=where))
        except duckdb.BinderException:  # it uses an aggregate or an alias, so the result's rows are counted
            names = {text: f"_test{at}" for at, text in enumerate([*blanks, *guards])}
            added = [self.select.parsed(f"{text} AS {name}") for text, name in names.items()]
            having = self.select.node["having"]
            whole = self.select.node | {
                "select_list": [*self.select.node["select_list"], *added],
                "where_clause": self.select.parsed(" AND ".join(kept)) if kept else None,
                "having": having and self.select.parsed(f"({self.select.text(having)}) IS NOT FALSE"),
                "qualify": None,
                "modifiers": [],
            }
            test = _test([names[one] for one in blanks], [names[one] for one in guards])
            return self.select.count(self.select.sql(**whole), test)


def _test(blanks: list[str], guards: list[str]) -> str:
    mixed = [f"({' OR '.join(blanks)})", f"NOT ({' AND '.join(blanks)})"] if blanks else []
    return " AND ".join([*guards, *mixed])
