"""Finds keys that two tables share but for capitals, spaces or leading zeros. SQL does not match those."""

from collections.abc import Iterator
from typing import NamedTuple

from storage.documents.spreadsheets import Note, quoted
from storage.documents.spreadsheets.account import EXAMPLES, joins_in, shared_columns, tests_absence
from storage.documents.spreadsheets.lineage import Node
from storage.documents.spreadsheets.selects import Select, all_of, columns_in, conjuncts, own_nodes

COMPARING = ("EXCEPT", "INTERSECT")
_EQUAL = ("COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM")
_REMEDY = Note(
    "If they are the same, compare upper(replace(key, ' ', '')) on both sides, with ltrim(…, '0') for zeros."
)


class Side(NamedTuple):
    select: Select
    source: str
    filters: list[Node]

    def has(self, node: Node) -> bool:
        return bool(columns_in(node) and self.select.type_of(self.select.text(node), self.source))

    def rows(self, keys: list[str]) -> str:
        """SQL for the keys of the rows that the filters on this side alone keep."""
        own = (one for one in self.filters if not tests_absence(one) and not any(_subqueries(one)))
        texts = (text for text in map(self.select.text, own) if self.select.is_of_rows(text, self.source))
        return f"{self.select.start} SELECT {', '.join(keys)} FROM {self.source} WHERE {all_of(texts)}"


def looks_up(node: Node) -> bool:
    """Whether it is a subquery that may pick its rows by those of the query around it."""
    return node.get("class") == "SUBQUERY" and bool(node["subquery"]["node"].get("where_clause"))


def notes(select: Select) -> Iterator[Note]:
    if select.node["type"] == "SELECT_NODE":
        compared = [*_joined(select), *_looked_up(select)]
    else:
        first, *others = (_whole(select, one) for one in select.node["children"])
        compared = [(first, other) for other in others]
    for left, right in dict.fromkeys(compared):
        count, pairs = _near(select, left, right)
        if count:
            shown = ", ".join(f"“{one[:40]}” and “{other[:40]}”" for one, other in pairs)
            said = (
                f"{'1 key' if count == 1 else f'{count:,} keys'} did not match only because of capitals, spaces "
                f"or leading zeros ({'such as ' if count > EXAMPLES else ''}{shown})."
            )
            yield from (Note(said, doubt=True), _REMEDY)


def _inner(select: Select, node: Node) -> Select:
    return Select(select.db, node, [*select.ctes, *node["cte_map"]["map"]], [])


def _whole(select: Select, node: Node) -> str:
    inner = _inner(select, node)
    return inner.sql(**inner.node)


def _subqueries(tree: object) -> Iterator[Node]:
    return (one for one in own_nodes(tree) if one.get("class") == "SUBQUERY")


def _equalities(conditions: list[Node]) -> Iterator[tuple[Node, Node]]:
    for one in conditions:
        if one["type"] in _EQUAL:
            yield from ((one["left"], one["right"]), (one["right"], one["left"]))


def _joined(select: Select) -> Iterator[tuple[str, str]]:
    for join in joins_in(select.node["from_table"]):
        parts = [*conjuncts(join["condition"]), *select.conditions("where_clause")]
        left, right = (Side(select, select.source_text(join[side]), parts) for side in ("left", "right"))
        if not select.type_of("1", right.source):  # it is lateral
            continue
        if join["join_type"] in ("SEMI", "ANTI"):
            right = right._replace(filters=conjuncts(join["condition"]))
        keys = [(quoted(name), quoted(name)) for name in shared_columns(select, join)]
        keys += [
            (select.text(a), select.text(b)) for a, b in _equalities(parts) if left.has(a) and right.has(b)
        ]
        if keys:
            yield left.rows([one for one, _ in keys]), right.rows([one for _, one in keys])


def _looked_up(select: Select) -> Iterator[tuple[str, str]]:
    """By IN, EXISTS, or a subquery that gives a value."""
    for one in _subqueries(
        [select.node[key] for key in ("select_list", "where_clause", "having", "qualify")]
    ):
        outer = Side(select, select.source, select.conditions("where_clause"))
        node, sought = one["subquery"]["node"], []
        if one["subquery_type"] == "ANY" and one["comparison_type"] in ("COMPARE_EQUAL", "COMPARE_NOTEQUAL"):
            is_row = one["child"].get("function_name") == "row"
            sought = [part["expression"] for part in one["child"]["arguments"]] if is_row else [one["child"]]
            if not all(map(outer.has, sought)):
                continue
            if select.type_of("1", f"({(listed := _whole(select, node))})"):
                yield outer.rows(list(map(select.text, sought))), listed
                continue
        if node["type"] != "SELECT_NODE":
            continue
        within = _inner(select, node)
        inner = Side(within, within.source, conjuncts(node["where_clause"]))
        keys = [(a, b) for a, b in _equalities(inner.filters) if not inner.has(a)]
        keys += zip(sought, node["select_list"], strict=False)
        if texts := [(select.text(a), select.text(b)) for a, b in keys if outer.has(a) and inner.has(b)]:
            yield outer.rows([a for a, _ in texts]), inner.rows([b for _, b in texts])


def _plain(key: str) -> str:
    """Zeros after a decimal mark count."""
    bare = rf"regexp_replace(lower({key}), '(^|[^0-9.,])0+([0-9])', '\1\2', 'g')"
    return rf"regexp_replace({bare}, '[\s\pZ]', '', 'g')"


def _near(select: Select, left: str, right: str) -> tuple[int, list[list[str]]]:
    """How many pairs of keys nearly match, and the first few. Two that each have their own partner are distinct."""
    types = [[row[1] for row in select.db.execute(f"DESCRIBE {one}").fetchall()] for one in (left, right)]
    # A comparison reads a text beside a number as a number. EXCEPT reads the number as a text.
    as_text = all if select.node["type"] == "SELECT_NODE" else any
    is_text = [as_text(kind == "VARCHAR" for kind in pair) for pair in zip(*types, strict=False)]
    if not any(is_text) or len(types[0]) != len(types[1]):
        return 0, []
    names = [f"_k{at}" for at in range(len(is_text))]
    texts = [name for name, one in zip(names, is_text, strict=True) if one]
    keys = ", ".join(f"{name}::VARCHAR AS {name}" if name in texts else name for name in names)
    both = " UNION ALL ".join(
        f"SELECT {keys}, {at} AS _side FROM ({one}) AS _keys({', '.join(names)})"
        for at, one in enumerate((left, right))
    )
    alike = ", ".join(_plain(f"{name}::VARCHAR") if name in texts else name for name in names)
    [(count, pairs)] = select.db.execute(
        f"SELECT count(*), min([_left, _right], {EXAMPLES}) FROM ("
        "SELECT coalesce(min(_key) FILTER (_last = 0), min(_key) FILTER (_first = 0)) AS _left, "
        "coalesce(min(_key) FILTER (_first = 1), min(_key) FILTER (_last = 1)) AS _right "
        f"FROM (SELECT {', '.join(names)}, concat_ws(', ', {', '.join(texts)}) AS _key, min(_side) AS _first, "
        f"max(_side) AS _last FROM ({both}) GROUP BY {', '.join(names)}) "
        f"GROUP BY {alike} HAVING min(_first) = 0 AND max(_last) = 1 AND bool_or(_first = _last))"
    ).fetchall()
    return count, pairs or []
