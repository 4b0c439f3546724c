"""Finds the comparisons that are decided by decimals which cells hold and do not show, as 0.002 > 0 is."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from storage.documents.spreadsheets import Note
from storage.documents.spreadsheets.account import Account
from storage.documents.spreadsheets.blanks import rows_counted
from storage.documents.spreadsheets.conditions import expressions, is_condition
from storage.documents.spreadsheets.lineage import Node, nodes_in
from storage.documents.spreadsheets.selects import all_of, columns_in, own_nodes, replaced

Places = Mapping[str, Mapping[str, int]]  # by a table's title and a column in lower case, the decimals shown

_KEEP_PLACES = (None, "+", "-", "sum", "min", "max", "abs")
_ROUND = Note("To go by what the sheet shows, compare round(column, places). Say which you went by.")


def notes(account: Account, places: Places) -> Iterator[Note]:
    """Tries each condition again on the values as they are shown."""
    select = account.select
    if not any(places.values()):
        return
    rounded = partial(_rounded, account, places)
    filters = tuple(map(select.text, account.filters))
    tests = [(account.filters, ()), (select.conditions("having"), filters)]
    tests += [([one], place.guards) for one, place in expressions(select) if is_condition(one, place)]
    for parts, guards in tests:
        changed = [one for one in parts if rounded(one) != one]
        if changed and (count := _otherwise(account, parts, rounded(parts), guards)):
            yield from _said(" and ".join(map(select.shown, changed)), count)
    for join in account.joins:
        if (condition := rounded(join["condition"])) != join["condition"]:
            held, shown = (
                select.count(f"{select.start} SELECT 1 FROM {select.source_text(one)}")
                for one in (
                    join | {"join_type": "INNER"},
                    join | {"join_type": "INNER", "condition": condition},
                )
            )
            if held != shown:
                yield from _said(select.shown(join["condition"]), abs(held - shown))


def _said(condition: str, count: int) -> tuple[Note, Note]:
    said = f"Cells hold more decimals than they show, and that decides {condition} for {rows_counted(count)}."
    return Note(said, doubt=True), _ROUND


def _otherwise(account: Account, parts: list[Node], rounded: list[Node], guards: tuple[str, ...]) -> int:
    """The rows, or else the groups, for which a condition and its rounded form disagree."""
    select = account.select
    held, shown = (all_of(map(select.text, some)) for some in (parts, rounded))
    differs = f"(({held}) IS TRUE) <> (({shown}) IS TRUE)"
    if select.is_of_rows(held, select.source):
        kept = [one for one in guards if select.is_of_rows(one, select.source)]
        return select.count(f"{select.start} SELECT 1 FROM {select.source} WHERE {all_of([differs, *kept])}")
    if not select.type_of(held, f"{select.source} GROUP BY ALL"):  # it takes a column of the query around it
        return 0
    changes: Node = {"having": select.parsed(differs), "qualify": None, "modifiers": []}
    return select.count(select.sql(**select.node | changes))


def _rounded(account: Account, places: Places, tree: Any) -> Any:
    select = account.select

    def swap(node: Node) -> Node | None:
        if "column_names" not in node or not columns_in(node):
            return None
        [column] = columns_in(node)
        names = {column[-1]} | _made_from(column[-1], [select.ctes, select.node["from_table"]])
        found = [(title, own[name]) for title, own in places.items() for name in names & own.keys()]
        if not found or (at := account.owner(column)) is None:
            return None
        table, text = account.tables[at].title, select.text(node)
        read = table.removeprefix("a step on ")
        shown = [count for title, count in found if f" and {title} and " in f" and {read} and "]
        if not shown or not select.type_of(text, select.source).startswith(("DECIMAL", "DOUBLE")):
            return None
        return select.parsed(f"round({text}, {max(shown)})")

    return replaced(tree, swap)


def _made_from(name: str, steps: Any) -> set[str]:
    """The columns that a step renames, adds or subtracts to make this one."""
    names = {name}
    for item in reversed([item for one in nodes_in(steps) for item in one.get("select_list", ())]):
        is_plain = all(one.get("function_name") in _KEEP_PLACES for one in own_nodes(item))
        if is_plain and item["alias"].lower() in names:
            names |= {column[-1] for column in columns_in(item)}
    return names
