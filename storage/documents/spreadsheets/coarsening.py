"""Finds where a query makes different values the same: a cast that rounds, or a month without its year."""

import re
from collections.abc import Iterator, Sequence

import duckdb

from storage.documents.spreadsheets import Note
from storage.documents.spreadsheets.blanks import rows_counted
from storage.documents.spreadsheets.conditions import Place
from storage.documents.spreadsheets.lineage import Node
from storage.documents.spreadsheets.selects import Select, all_of, columns_in, own_nodes, replaced

_WHOLE = re.compile(r"U?(?:TINY|SMALL|BIG|HUGE)?INT(?:EGER|[0-9]*)|LONG|SHORT|SIGNED", re.IGNORECASE)
_PERIODS = ("month", "monthname", "quarter", "week", "weekofyear")
_ROUND = Note("To keep the fractions, cast to DECIMAL(18,6). If whole numbers are meant, use round or floor.")
_YEAR = Note("To keep the years apart, use date_trunc, or add year().")


def coarsens(node: Node) -> bool:
    return _is_whole(node) or bool(_date_of(node))


def _is_whole(node: Node) -> bool:
    return node.get("class") == "CAST" and bool(_WHOLE.fullmatch(node["type_expr"].get("type_name", "")))


def _date_of(node: Node) -> Node | None:
    """The date of which this takes the month, the quarter or the week alone."""
    name, given = node.get("function_name"), [one["expression"] for one in node.get("arguments") or ()]
    words = "".join(str(one.get("literal", {}).get("text", "")) for one in given)
    is_part = name in ("date_part", "datepart") and words.lower() in _PERIODS
    is_format = name == "strftime" and re.fullmatch(r"%-?[mbB]", words)
    if name in _PERIODS or is_part or is_format:
        return next(filter(columns_in, given), None)
    return None


def notes(select: Select, found: Sequence[tuple[Node, Place]]) -> Iterator[Note]:
    dates: list[Node] = []
    for node, place in found:
        if _is_whole(node) and columns_in(node) and (count := _rounded(select, node, place)):
            said = f"{select.shown(node)} rounds {rows_counted(count)} to a whole number."
            yield from (Note(said, doubt=True), _ROUND)
        elif select.added and (date := _date_of(node)) and select.text(date) not in map(select.text, dates):
            dates.append(date)
            if _mixes_years(select, node, date):
                yield from (Note(f"{select.shown(node)} puts different years together.", doubt=True), _YEAR)


def _rounded(select: Select, cast: Node, place: Place) -> int:
    """Rounding a total is only a way to show it, so only rows count."""
    changed = f"try_cast({select.text(cast['child'])} AS DOUBLE) % 1 <> 0"
    if not select.is_of_rows(changed, select.source):
        return 0
    guards = [one for one in place.guards if select.is_of_rows(one, select.source)]
    return select.count(f"{select.start} SELECT 1 FROM {select.source} WHERE {all_of([*guards, changed])}")


def _mixes_years(select: Select, period: Node, date: Node) -> bool:
    """Whether a row of the result takes the same period of two years, and nothing in it tells them apart."""
    rest = replaced(select.node["select_list"], lambda one: {"class": "PERIOD"} if _date_of(one) else None)
    if columns_in(date) & columns_in(rest) or any("year" in one[-1] for one in columns_in(rest)):
        return False
    day, part = select.text(date), select.text(period)
    # The last days of December can be in the next year's first week.
    year = f"{'isoyear' if 'week' in part.lower() else 'year'}({day})"
    mixed = f"count(DISTINCT {year} || ' ' || {part}) > count(DISTINCT {part})"
    changes: Node = {"having": select.parsed(mixed), "qualify": None, "modifiers": []}
    try:
        return bool(select.count(select.sql(**select.node | changes)))
    except duckdb.BinderException:  # it passes its rows on to be totalled
        if any(one.get("class") == "STAR" for one in own_nodes(rest)):
            return False
        rows = {key: select.node[key] for key in ("cte_map", "from_table")}
        where = select.parsed(all_of(map(select.text, select.conditions("where_clause"))))
        return bool(select.count(select.sql(**rows, **changes, where_clause=where)))
