"""Counts the rows that a query loses to SQL's rule that whatever is worked out from a blank is blank."""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

from storage.documents.spreadsheets import Note
from storage.documents.spreadsheets.joins import conjuncts, own_nodes, selects, sql_of
from storage.documents.spreadsheets.lineage import Node

_SIGNS = ("+", "-", "*", "/", "//", "%")
_UNEXAMINED = Note("Blanks could not be counted, so arithmetic or a filter may have dropped rows.")
_COALESCE = Note(
    "If a blank means 0, put coalesce(column, 0) in the arithmetic. If not, say what is left out."
)
_KEEP = Note("To keep blanks, use IS DISTINCT FROM, or add OR column IS NULL. For a list, use NOT EXISTS.")


def is_at_risk(node: Node) -> bool:
    return _is_arithmetic(node) or _excludes(node)


def notes(db: duckdb.DuckDBPyConnection, query: Node) -> list[Note]:
    found: list[Note] = []
    for select, ctes, _ in selects(query, [], []):
        try:
            found += _Select(db, select | {"cte_map": {"map": ctes}}).notes()
        except duckdb.InterruptException:
            return [*found, _UNEXAMINED]
        except duckdb.Error:
            found.append(_UNEXAMINED)
    return found


def _is_arithmetic(node: Node) -> bool:
    return node.get("function_name") in _SIGNS


def _excludes(node: Node) -> bool:
    """Whether it is <>, NOT LIKE or NOT IN. Whoever leaves out 0 or '' means to leave out blanks too."""
    if node.get("type") == "COMPARE_NOTEQUAL":
        return node["right"].get("literal", {}).get("text") not in ("", "0")
    return node.get("type") in ("OPERATOR_NOT", "COMPARE_NOT_IN") or node.get("function_name") in (
        "!~~",
        "!~~*",
    )


def _operands(node: Node) -> list[Node]:
    """Those that can be blank. A window's blank, as in the first row of lag, is no empty cell."""
    if _is_arithmetic(node):
        return [one for part in node["arguments"] for one in _operands(part["expression"])]
    if node.get("function_name") == "nullif":
        return _operands(node["arguments"][0]["expression"])
    parts = list(own_nodes(node))
    is_read = any(one.get("class") in ("COLUMN_REF", "SUBQUERY") for one in parts)
    return [node] if is_read and not any(one.get("class") == "WINDOW" for one in parts) else []


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


class _Select:
    def __init__(self, db: duckdb.DuckDBPyConnection, select: Node) -> None:
        self.db, self.select = db, select

    def notes(self) -> Iterator[Note]:
        filters = conjuncts(self.select["where_clause"])
        shown = [self.select[key] for key in ("select_list", "having", "qualify")]
        yield from self._arithmetic(shown, [], filters)
        for one in filters:
            if not any(map(is_at_risk, own_nodes(one))):
                continue
            others = [other for other in filters if other is not one]
            # Two filters may be blank for the same row, and must not hide it from each other.
            others = [
                self._parsed(f"({self._text(other)}) IS NOT FALSE")
                if any(map(is_at_risk, own_nodes(other)))
                else other
                for other in others
            ]
            undecided = [f"({self._text(one)}) IS NULL"]
            if found := list(self._arithmetic(one, undecided, others)):
                yield from found
            elif any(map(_excludes, own_nodes(one))) and (count := self._count([], undecided, others)):
                said = f"left out {_rows(count)} only because a cell, or an entry of its list, is blank"
                yield from (Note(f"The filter {self._shown(one)} {said}.", doubt=True), _KEEP)

    def _arithmetic(self, tree: Any, guards: list[str], filters: list[Node]) -> Iterator[Note]:
        """`guards` hold for the rows in which this part of the query is used."""
        if isinstance(tree, list):
            for part in tree:
                yield from self._arithmetic(part, guards, filters)
        if not isinstance(tree, dict) or "cte_map" in tree or not any(map(_is_arithmetic, own_nodes(tree))):
            return
        kind, parts = tree.get("type"), list(tree.values())
        if kind in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
            return
        if kind == "CASE_EXPR":
            for check in tree["case_checks"]:
                when = self._text(check["when_expr"])
                yield from self._arithmetic(check["when_expr"], guards, filters)
                yield from self._arithmetic(check["then_expr"], [*guards, f"({when}) IS TRUE"], filters)
                guards = [*guards, f"({when}) IS NOT TRUE"]
            parts = [tree["else_expr"]]
        elif kind == "OPERATOR_COALESCE":  # a constant in its place still loses the values that the row has
            guards = guards + [f"({self._text(one)}) IS NULL" for one in tree["children"] if _operands(one)]
        elif tree.get("filter"):
            yield from self._arithmetic(tree["filter"], guards, filters)
            guards, parts = [*guards, f"({self._text(tree['filter'])}) IS TRUE"], tree["arguments"]
        elif _is_arithmetic(tree):
            parts = _operands(tree)
            blanks = list(dict.fromkeys(f"({self._text(one)}) IS NULL" for one in parts))
            if len(blanks) > 1 and (count := self._count(blanks, guards, filters)):
                said = f"is blank in {_rows(count)} where only some of its values are blank"
                lost = "A total or a filter on it leaves such rows out."
                yield from (Note(f"{self._shown(tree)} {said}. {lost}", doubt=True), _COALESCE)
        yield from self._arithmetic(parts, guards, filters)

    def _count(self, blanks: list[str], guards: list[str], filters: list[Node]) -> int:
        """The rows for which every guard holds and, if there are `blanks`, some of them but not all."""
        kept = [f"({self._text(one)})" for one in filters]
        try:
            where = self._parsed(" AND ".join([*kept, _test(blanks, guards)]))
            rows = {key: self.select[key] for key in ("cte_map", "from_table")}
            return self._counted(sql_of(self.db, **rows, where_clause=where), "true")
        except duckdb.BinderException:  # it uses an aggregate or an alias, so the result's rows are counted
            names = {text: f"_test{at}" for at, text in enumerate([*blanks, *guards])}
            added = [self._parsed(f"{text} AS {name}") for text, name in names.items()]
            having = self.select["having"]
            whole = self.select | {
                "select_list": [*self.select["select_list"], *added],
                "where_clause": self._parsed(" AND ".join(kept)) if kept else None,
                "having": having and self._parsed(f"({self._text(having)}) IS NOT FALSE"),
                "qualify": None,
                "modifiers": [],
            }
            test = _test([names[one] for one in blanks], [names[one] for one in guards])
            return self._counted(sql_of(self.db, **whole), test)

    def _counted(self, rows: str, test: str) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM ({rows}) WHERE {test}").fetchall()[0][0])

    def _text(self, node: Node) -> str:
        return sql_of(self.db, select_list=[node | {"alias": ""}]).removeprefix("SELECT ")

    def _shown(self, node: Node) -> str:
        text = self._text(node).replace('"', "")
        text = text[1:-1] if text.startswith("(") and text.endswith(")") else text
        return f"“{text[:80]}{'…' if text[80:] else ''}”"

    def _parsed(self, text: str) -> Node:
        [(tree,)] = self.db.execute("SELECT json_serialize_sql(?)", [f"SELECT {text}"]).fetchall()
        if (found := json.loads(tree))["error"]:
            raise duckdb.ParserException(found["error_message"])
        node: Node = found["statements"][0]["node"]["select_list"][0]
        return node


def _test(blanks: list[str], guards: list[str]) -> str:
    mixed = [f"({' OR '.join(blanks)})", f"NOT ({' AND '.join(blanks)})"] if blanks else []
    return " AND ".join([*guards, *mixed])
