"""Accounts for every row of each table that a SELECT reads: it was used, or it fell out for one reason.

The tables' rows are numbered, and FROM is run again with and without WHERE. `surprises` judges the counts.
"""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

from storage.documents.spreadsheets import WITH_PLACES, quoted
from storage.documents.spreadsheets.lineage import Node, nodes_in
from storage.documents.spreadsheets.selects import (
    Column,
    Select,
    all_of,
    columns_in,
    conjuncts,
    own_nodes,
    replaced,
)

EXAMPLES = 3
MOST_UNDATED = 0.25  # of the rows. More than that is a date that is often left empty, such as "Paid on"
_OPTIONAL = {"LEFT": ["right"], "RIGHT": ["left"], "FULL": ["left", "right"]}
_ONLY_FILTER = ("SEMI", "ANTI")
_FOR_ABSENCE = ("OPERATOR_IS_NULL", "OPERATOR_COALESCE")
_MATCHES = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN")
_NUMBERS = ("DECIMAL", "DOUBLE", "FLOAT", "BIGINT", "INTEGER", "HUGEINT")


class Some(NamedTuple):
    rows: int
    keys: list[str]  # of the first few


@dataclass
class Table:
    """A table in FROM, or a step: a subquery or a CTE."""

    node: Node
    text: str
    title: str
    is_optional: bool  # an outer join goes on without it
    is_summed: bool  # a step that has totalled its rows already
    is_dated_list: bool  # an ASOF join picks from it, so most of its rows are meant to go unused


class Fates(NamedTuple):
    """What became of a table's rows. Each is used, lost or blank, or else a filter was false for it."""

    table: Table
    rows: int
    wanted: int  # by the filters on this table alone
    is_keyed: bool  # no two wanted rows are joined by the same values
    used: Some
    repeated: Some  # used more than once
    unmatched: Some  # wanted, and with no partner. An outer join may still use them
    lost: Some  # for want of a partner
    undone: Some  # the lost ones that an outer join kept, and WHERE then dropped
    blank: Some  # a filter was NULL
    emptied: Some  # wanted, but WHERE dropped each of their partners
    several: Some  # with more than one partner, before WHERE


def joins_in(source: Node) -> list[Node]:
    return [one for one in own_nodes(source) if one.get("type") == "JOIN"]


def shared_columns(select: Select, join: Node) -> list[str]:
    if join["ref_type"] != "NATURAL":
        return list(join["using_columns"])
    sides = (select.source_text(join[side]) for side in ("left", "right"))
    left, right = (select.db.sql(f"{select.start} SELECT * FROM {one}").columns for one in sides)
    return [name for name in left if name.lower() in map(str.lower, right)]


def tests_absence(condition: Node) -> bool:
    return any(node.get("type") in _FOR_ABSENCE for node in own_nodes(condition))


def _named(column: Column) -> str:
    return ".".join(map(quoted, column))


def _leaves(source: Node, is_optional: bool = False) -> Iterator[tuple[Node, bool]]:
    if source["type"] != "JOIN":
        yield source, is_optional
        return
    for side in ("left",) if source["join_type"] in _ONLY_FILTER else ("left", "right"):
        yield from _leaves(source[side], is_optional or side in _OPTIONAL.get(source["join_type"], ()))


def _without_filters(source: Node) -> Node:
    if source["type"] != "JOIN":
        return source
    if source["join_type"] in _ONLY_FILTER:
        return _without_filters(source["left"])
    return source | {side: _without_filters(source[side]) for side in ("left", "right")}


class Account:
    """`titles` has what people call each loaded table, by its name in SQL."""

    def __init__(self, select: Select, titles: Mapping[str, str]) -> None:
        self.select, self.filters = select, select.conditions("where_clause")
        source, ctes = select.node["from_table"], select.ctes
        self.joins = joins_in(_without_filters(source))
        dated = [join["right"] for join in self.joins if join["ref_type"] == "ASOF"]
        every = [
            Table(
                node,
                select.source_text(node),
                title,
                optional,
                _is_summed(node, ctes),
                any(node is one for one in dated),
            )
            for node, optional in _leaves(source)
            if (title := _title(node, ctes, titles))
        ]
        # A lateral step has no rows of its own to number: it is run again for each row before it.
        self.laterals = [
            one for one in every[1:] if one.node["type"] == "SUBQUERY" and not select.type_of("1", one.text)
        ]
        self.tables = [
            one for one in every if one not in self.laterals and not self._is_one_figure(one, titles)
        ]
        self.on = [one for join in self.joins for one in conjuncts(join["condition"])]
        has_comma = any(join["ref_type"] == "CROSS" for join in self.joins)
        self.links = [one for one in self.filters if has_comma and self._is_link(one)]
        self.start, self.whole, self.loose = select.start, select.source, select.source
        if joins_in(source) and self.tables:
            self._number(source)
        self.loose += f" WHERE {all_of(map(select.text, self.links))}"
        self.matched = all_of(f"_n{at} IS NOT NULL" for at in range(len(self.tables) + len(self.laterals)))

    def within(self, parts: list[Node], source: str, guards: Iterable[str]) -> "Account":
        """The account of any other condition, as if its parts were the WHERE of the rows that reach it."""
        other, select = copy(self), self.select
        kept = all_of(one for one in guards if select.is_of_rows(one, source))
        other.filters, other.start, other.loose = parts, select.start, f"{source} WHERE {kept}"
        return other

    def met_blanks(self) -> int:
        """The rows for which the filters are neither true nor false."""
        whole = all_of(map(self.select.text, self.filters))
        return self.select.count(f"{self.start} SELECT 1 FROM {self.loose} AND ({whole}) IS NULL")

    def _is_one_figure(self, table: Table, titles: Mapping[str, str]) -> bool:
        """Whether it is a step of one row, such as a total, that is put beside every other row."""
        is_beside = any(
            join["ref_type"] == "CROSS" and any(table.node is join[side] for side in ("left", "right"))
            for join in self.joins
        )
        if not is_beside or table.title in titles.values():
            return False
        return self.select.count(f"{self.select.start} SELECT 1 FROM {table.text} LIMIT 2") == 1

    def _is_link(self, condition: Node) -> bool:
        owners = {self.owner(column) for column in columns_in(condition)}
        return len(owners - {None}) > 1

    def owner(self, column: Column) -> int | None:
        """The one table that has this column."""
        found = [at for at, one in enumerate(self.tables) if self.select.type_of(_named(column), one.text)]
        return found[0] if len(found) == 1 else None

    def _number(self, source: Node) -> None:
        sides = [*self.tables, *self.laterals]

        def numbered(node: Node) -> Node | None:
            at = next((at for at, one in enumerate(sides) if one.node is node), None)
            return None if at is None else self.select.parsed_source(self._numbered(at))

        steps = ", ".join(
            f"_table{at} AS MATERIALIZED (SELECT *, row_number() OVER () AS _n{at} FROM {one.text})"
            for at, one in enumerate(self.tables)
        )
        self.start = f"{self.start}, {steps}" if self.start else f"WITH {steps}"
        self.whole = self.select.source_text(replaced(source, numbered))
        self.loose = self.select.source_text(replaced(_without_filters(source), numbered))

    def _numbered(self, at: int) -> str:
        table = [*self.tables, *self.laterals][at]
        rows = f"_table{at}" if at < len(self.tables) else f"(SELECT *, 1 AS _n{at} FROM {table.text})"
        return f"{rows} AS {quoted(table.node['alias'] or table.node.get('table_name') or f'_step{at}')}"

    def is_correlated(self) -> bool:
        """Whether it is a subquery that only picks a table's rows by the row of the query around it."""
        select = self.select
        if self.joins or any(map(_excludes, own_nodes(self.filters))):
            return False
        return not select.type_of(all_of(map(select.text, self.filters)), select.source)

    def fates(self) -> list[Fates]:
        return [self._fates(at, one) for at, one in enumerate(self.tables)]

    def _fates(self, at: int, table: Table) -> Fates:
        select, where = self.select, all_of(map(self.select.text, self.filters))
        if self.whole == select.source:
            rows = (
                f"SELECT NULL::TEXT AS _key, true AS _wanted, (({where}) IS TRUE)::INT AS _times, 1 AS _tried, "
                f"1 AS _partners, ({where}) IS NULL AS _blank FROM {self.whole}"
            )
        else:
            # After an outer join, IS NULL asks for the other table's rows with no match. It picks none of these.
            picks = (
                one for one in self.filters if not (table.is_optional and one["type"] == "OPERATOR_IS_NULL")
            )
            texts = map(select.text, [*self.on, *picks])
            own = all_of(text for text in texts if select.type_of(text, table.text))
            rows = (
                f"SELECT _key, _wanted, coalesce(_t, 0) AS _times, coalesce(_r, 0) AS _tried, "
                "coalesce(_p, 0) AS _partners, coalesce(_b, false) AS _blank "
                f"FROM (SELECT _n{at}, {self._key(table)} AS _key, ({own}) IS TRUE AS _wanted "
                f"FROM {self._numbered(at)}) "
                f"LEFT JOIN (SELECT _n{at}, count(*) AS _t FROM {self.whole} WHERE {where} GROUP BY 1) USING (_n{at}) "
                f"LEFT JOIN (SELECT _n{at}, count(*) AS _r, count(*) FILTER ({self.matched}) AS _p, "
                f"bool_or(({where}) IS NULL) AS _b FROM {self.loose} GROUP BY 1) USING (_n{at})"
            )
        lost = "_times = 0 AND _wanted AND _partners = 0 AND (_tried = 0 OR _blank)"
        tests = [
            "_times > 0",
            "_times > 1",
            "_wanted AND _partners = 0",
            lost,
            f"{lost} AND _blank",
            f"_times = 0 AND _blank AND NOT ({lost})",
            "_times = 0 AND _wanted AND _partners > 0",
            "_partners > 1",
        ]
        counts = ", ".join(f"count(*) FILTER ({test})" for test in tests)
        keys = ", ".join(f"min(DISTINCT _key, {EXAMPLES}) FILTER ({test})" for test in tests[1:-1])
        [(total, wanted, different, some, named)] = select.db.execute(
            f"{self.start} SELECT count(*), count(*) FILTER (_wanted), count(DISTINCT _key) FILTER (_wanted), "
            f"[{counts}], [NULL, {keys}, NULL] FROM ({rows})"
        ).fetchall()
        found = (Some(count, first or []) for count, first in zip(some, named, strict=True))
        return Fates(table, total, wanted, different == wanted, *found)

    def _key(self, table: Table) -> str:
        """The values by which a row is joined, as one text."""
        select = self.select
        links = [one for one in [*self.on, *self.links] if not select.type_of(select.text(one), table.text)]
        columns = columns_in(links) | {
            (name.lower(),) for join in self.joins for name in shared_columns(select, join)
        }
        for step in self.laterals:
            columns |= columns_in([one.get("where_clause") for one in nodes_in(step.node)])
        own = {one[-1]: _named(one) for one in sorted(columns) if select.type_of(_named(one), table.text)}
        keys = own.values()
        return " || ', ' || ".join(f"coalesce({one}::VARCHAR, '(empty)')" for one in keys) or "NULL::TEXT"

    def needs_a_match(self) -> bool:
        """Whether WHERE tests a table that an outer join could do without, other than for its absence."""
        optional = {at for at, one in enumerate(self.tables) if one.is_optional}
        return any(
            optional.intersection(map(self.owner, columns_in(one)))
            for one in self.filters
            if len(columns_in(one)) > 1 or not tests_absence(one)
        )

    def dropped_for_blanks(self, one: Node, only_matched: bool) -> int:
        """The rows that this filter drops, and that a spreadsheet would keep."""
        tests = [f"({self.select.text(one)}) IS NULL", *map(self._as_in_a_sheet, self.filters)]
        tests += [self.matched] if only_matched else []
        return self.select.count(f"{self.start} SELECT 1 FROM {self.loose} AND {all_of(tests)}")

    def undated(self, one: Node, most: float = MOST_UNDATED) -> int:
        """The rows that a filter on one date drops since they have none, if few enough to be oversights."""
        if not self._type_tested(one).startswith(("DATE", "TIMESTAMP")):
            return 0
        column = _named(*columns_in(one))
        others = (other for other in self.filters if columns_in(other) != columns_in(one))
        tests = [f"({self.select.text(one)}) IS NULL", *map(self.select.text, others)]
        [(blank, rows, dropped)] = self.select.db.execute(
            f"{self.start} SELECT count(*) FILTER ({column} IS NULL), count(*), "
            f"count(*) FILTER ({all_of(tests)}) FROM {self.loose}"
        ).fetchall()
        return int(dropped) if blank <= rows * most else 0

    def misspelt(self, one: Node) -> int:
        """The rows that a filter on one text would judge otherwise if it went by letters and digits as people do."""
        is_like = one.get("function_name") in ("~~", "!~~")
        if not (is_like or one["type"] in _MATCHES) or self._type_tested(one) != "VARCHAR":
            return 0
        if any(node.get("class") in ("FUNCTION", "CAST") and node is not one for node in own_nodes(one)):
            return 0

        def plain(node: Node) -> Node | None:
            if node.get("class") not in ("COLUMN_REF", "CONSTANT"):
                return None
            text = f"lower({self.select.text(node)}::VARCHAR)"
            return self.select.parsed(text if is_like else f"rtrim(replace({text}, ' ', ''), '.')")

        differs = f"({self.select.text(one)}) <> ({self.select.text(replaced(one, plain))})"
        others = (self.select.text(other) for other in self.filters if other is not one)
        return self.select.count(f"{self.start} SELECT 1 FROM {self.loose} AND {all_of([differs, *others])}")

    def _type_tested(self, condition: Node) -> str:
        """That of the one column that a filter tests, if it tests no other."""
        columns = columns_in(condition)
        if len(columns) != 1 or any("subquery" in one for one in own_nodes(condition)):
            return ""
        return self.select.type_of(_named(*columns), self.select.source)

    def groups_dropped_for_blanks(self, parts: list[Node], guards: Iterable[str] = ()) -> int:
        """The same, for the groups that fail a condition on their totals."""
        select = self.select
        tests = [f"({all_of(map(select.text, parts))}) IS NULL", *map(self._as_in_a_sheet, parts), *guards]
        changes: Node = {"having": select.parsed(all_of(tests)), "qualify": None, "modifiers": []}
        return select.count(select.sql(**select.node | changes))

    def _as_in_a_sheet(self, condition: Node) -> str:
        """The condition where a blank number is 0, and any other blank differs from everything."""
        select = self.select

        def or_zero(node: Node) -> Node | None:
            is_value = "column_names" in node or node.get("function_name") == "sum"
            if is_value and select.type_of(text := select.text(node), select.source).startswith(_NUMBERS):
                return select.parsed(f"coalesce({text}, 0)")
            return None

        as_zero, differs = replaced(condition, or_zero), any(map(_excludes, own_nodes(condition)))
        return f"coalesce(({select.text(condition)})::BOOLEAN, ({select.text(as_zero)})::BOOLEAN, {differs})"


def rows_never_read(select: Select, rows: list[int]) -> list[int]:
    """Which of these rows of its one table, by their numbers on the sheet, a SELECT's WHERE leaves out."""
    table = select.node["from_table"]
    name = table["table_name"].lower().removesuffix(WITH_PLACES) + WITH_PLACES
    where = all_of(map(select.text, select.conditions("where_clause")))
    alias = quoted(table["alias"] or table["table_name"])
    if table["column_name_alias"] or not select.is_of_rows(where, f"{quoted(name)} AS {alias}"):
        return []
    found = select.db.execute(
        f"{select.start} SELECT _row FROM {quoted(name)} AS {alias} "
        f"WHERE _row IN ({', '.join(map(str, rows))}) AND ({where}) IS NOT TRUE"
    )
    return [row for (row,) in found.fetchall()]


def _excludes(node: Node) -> bool:
    """Whether it is <>, NOT LIKE or NOT IN. Whoever leaves out 0 or '' means to leave out blanks too."""
    if node.get("type") == "COMPARE_NOTEQUAL":
        return node["right"].get("literal", {}).get("text") not in ("", "0")
    return node.get("type") in ("OPERATOR_NOT", "COMPARE_NOT_IN") or node.get("function_name") in (
        "!~~",
        "!~~*",
    )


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
