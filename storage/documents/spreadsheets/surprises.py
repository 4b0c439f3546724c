"""Puts a query's account of its rows into words, and makes a doubt of whatever its reader would not expect."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence

import duckdb

from storage.documents.spreadsheets import Note, as_shown, coarsening, near_keys
from storage.documents.spreadsheets.account import (
    EXAMPLES,
    MOST_UNDATED,
    Account,
    Fates,
    Some,
    joins_in,
    rows_never_read,
)
from storage.documents.spreadsheets.blanks import Blanks, can_go_blank, rows_counted
from storage.documents.spreadsheets.conditions import Place, beside_keys, expressions, is_condition, is_test
from storage.documents.spreadsheets.lineage import Node, nodes_in
from storage.documents.spreadsheets.selects import Column, Select, columns_in, conjuncts, own_nodes, selects
from storage.documents.spreadsheets.total_labels import NAMED_TOTAL

_UNEXAMINED = Note(
    "A join, a filter or arithmetic could not be examined, so it may have dropped or repeated rows.",
    doubt=True,
)
_COUNT = Note("To see that no row is lost, use a LEFT JOIN or simpler steps, and compare the counts of rows.")
_KEEP = Note(
    "To keep blanks, use coalesce or IS DISTINCT FROM, or add OR column IS NULL. For a list, use NOT EXISTS."
)
_NAME_BLANKS = Note("To give blanks a place of their own, start a CASE with WHEN column IS NULL.")
_MOVE = Note("To keep every row of an outer join, move the other table's filter from WHERE to ON.")
_FOR_BLANKS = "only because a cell, or an entry of its list, is blank"


def examined(
    db: duckdb.DuckDBPyConnection,
    query: Node,
    titles: Mapping[str, str],
    doubted: Mapping[str, list[int]],
    places: as_shown.Places,
    deadline: float,
) -> tuple[list[Note], list[Note], dict[str, list[int]]]:
    """The account, the doubts with their remedies, and the `doubted` rows that the query never reads, by table.

    It stops at the deadline, so that it costs no result.
    """
    unread: dict[str, list[int]] = {}
    account: list[Note] = []
    losses: list[Note] = []
    risky = [one for one in selects(query, [], []) if _can_lose_rows(one[0], one[2])]
    if not risky:
        return account, losses, unread
    done = threading.Event()

    def stop() -> None:
        while not done.wait(max(deadline - time.monotonic(), 0.01)):
            db.interrupt()

    watch = threading.Thread(target=stop)
    watch.start()
    try:
        for parts in risky:
            try:
                select = Select(db, *parts)
                _examine(select, titles, places, account, losses)
                if (name := _only_reading(select, query, titles)) and doubted[name]:
                    unread[name] = rows_never_read(select, doubted[name])
            except duckdb.Error as error:
                losses[:0] = _UNEXAMINED, _COUNT  # first, since only so many doubts are kept
                if isinstance(error, duckdb.InterruptException):
                    break
    finally:
        done.set()
        watch.join()
    return account, losses, unread


def _only_reading(select: Select, query: Node, titles: Mapping[str, str]) -> str:
    """The name of the one table that a SELECT filters, if the query reads it nowhere else."""
    name = select.node.get("from_table", {}).get("table_name", "").lower()
    if name not in titles or not select.node["where_clause"]:
        return ""
    read = [titles.get(one["table_name"].lower()) for one in nodes_in(query) if one.get("table_name")]
    is_step = any(one["key"].lower() == name for one in select.ctes)
    return name if read.count(titles[name]) == 1 and not is_step else ""


def _can_lose_rows(select: Node, added: list[set[Column]]) -> bool:
    if select["type"] != "SELECT_NODE":
        is_merged = select["setop_type"].startswith("UNION") and not select["setop_all"]
        return (bool(added) and is_merged) or select["setop_type"] in near_keys.COMPARING
    if not any(one.get("table_name") for one in nodes_in(select)):
        return False
    is_narrowed = select["where_clause"] or select["having"] or joins_in(select["from_table"])
    nodes = own_nodes(list(select.values()))
    risks = can_go_blank, _merges, _stacks, is_test, coarsening.coarsens, near_keys.looks_up
    return bool(is_narrowed) or any(is_risky(one) for one in nodes for is_risky in risks)


def _merges(node: Node) -> bool:
    return node.get("function_name") == "sum" and bool(node.get("distinct"))


def _stacks(node: Node) -> bool:
    return node.get("type") == "PIVOT" and bool(node["unpivot_names"])


def _examine(
    select: Select, titles: Mapping[str, str], places: as_shown.Places, lines: list[Note], losses: list[Note]
) -> None:
    if select.node.get("setop_type") in near_keys.COMPARING:
        losses += near_keys.notes(select)
        return
    if select.node["type"] != "SELECT_NODE":
        kept, every = (
            select.count(select.sql(**select.node | {"setop_all": one, "modifiers": []}))
            for one in (False, True)
        )
        if kept < every:
            merged = f"UNION left out {rows_counted(every - kept)} only because another has the same values."
            losses += [Note(merged, doubt=True), Note("To keep them, use UNION ALL.")]
        return
    losses += _of_values(select)
    blanks = Blanks(select)
    losses += (in_result := blanks.in_result())
    in_filters = [blanks.in_filter(one) for one in blanks.filters]
    losses += [note for some in in_filters for note in some]
    joins = joins_in(select.node["from_table"])
    if any(join["ref_type"] not in ("REGULAR", "NATURAL", "CROSS", "ASOF") for join in joins):
        losses[:0] = _UNEXAMINED, _COUNT
        return
    account = Account(select, titles)
    fates = account.fates() if joins or (account.filters and not account.is_correlated()) else []
    if len(fates) > 1 or account.laterals:
        lines.append(
            Note(f"Join: {'; '.join(_some(one, one.unmatched, 'matched nothing') for one in fates)}.")
        )
    lines += map(_line, fates)
    if account.joins and fates:
        losses += _of_joins(account, fates)
    if fates:
        for one, said in zip(account.filters, in_filters, strict=True):
            losses += () if said else _of_filter(account, fates, one)
    having, parts = select.node["having"], select.conditions("having")
    if having and not in_result and (count := account.groups_dropped_for_blanks(parts)):
        text = (
            f"The filter {select.shown(having)} left out {rows_counted(count)} only because a total is blank."
        )
        losses += [Note(text, doubt=True), _KEEP]
    _examine_conditions(account, blanks, lines, losses)
    losses += as_shown.notes(account, places)
    losses += near_keys.notes(select)


def _examine_conditions(account: Account, blanks: Blanks, lines: list[Note], losses: list[Note]) -> None:
    """Those outside WHERE and HAVING. The same blanks often fail several, and are told of once."""
    select = account.select
    found = list(expressions(select))
    asked = [(conjuncts(one), select.source, place) for one, place in found if is_condition(one, place)]
    for join in account.joins:
        source, rest = beside_keys(select, join)
        asked += [(rest, source, Place(tuple(map(select.text, account.filters))))] if rest else []
    if account.filters and account.is_correlated():
        own = [one for one in account.filters if select.is_of_rows(select.text(one), select.source)]
        asked += [(own, select.source, Place(()))] if own else []
    told: set[tuple[frozenset[Column], int, bool]] = set()
    for parts, source, place in asked:
        for count, said in _of_condition(account, blanks, parts, source, place):
            if (key := (frozenset(columns_in(parts)), count, said[0].doubt)) not in told:
                told.add(key)
                (losses if said[0].doubt else lines).extend(said)
    losses += coarsening.notes(select, found)


def _of_condition(
    whole: Account, blanks: Blanks, parts: list[Node], source: str, place: Place
) -> Iterator[tuple[int, list[Note]]]:
    """What to say of a condition, each time with the count of rows that it is about."""
    select = whole.select
    test = select.parsed(" AND ".join(f"({select.text(one)})" for one in parts))
    named = f"The condition {select.shown(test)}"
    if not select.is_of_rows(select.text(test), source):
        guards = [*place.guards[len(whole.filters) :], *place.matters]
        guards += map(select.text, select.conditions("having"))
        if not blanks.in_condition(test, place.guards) and (
            count := whole.groups_dropped_for_blanks(parts, guards)
        ):
            said = f"{named} fails for {rows_counted(count)} only because a total is blank."
            yield count, [Note(said, doubt=True), _KEEP]
        return
    account = whole.within(parts, source, [*place.guards, *place.matters])
    for one in parts if place.is_added else ():
        if count := account.misspelt(one):
            yield count, _misjudged(f"The condition {select.shown(one)}", count)
    if not (count := account.met_blanks()):
        return
    yield count, [Note(f"{named} met a blank in {rows_counted(count)}, and is not true there.")]
    if source == select.source and blanks.in_condition(test, place.guards):
        return
    for one in parts:
        if count := account.dropped_for_blanks(one, only_matched=False):
            said = f"The condition {select.shown(one)} fails for {rows_counted(count)} {_FOR_BLANKS}."
            yield count, [Note(said, doubt=True), _KEEP]
        elif count := account.undated(one, 1 if place.is_band else MOST_UNDATED):
            said = f"A condition on dates leaves out {rows_counted(count)} with no date, or puts them under ELSE."
            yield count, [Note(said, doubt=True), _NAME_BLANKS]


def _misjudged(named: str, count: int) -> list[Note]:
    said = f"{named} may misjudge {rows_counted(count)} written with other capitals, spaces or zeros."
    return [Note(said, doubt=True), Note("See the spellings with GROUP BY. Put a code in quotes.")]


def _of_values(select: Select) -> Iterator[Note]:
    for one in own_nodes([select.node["select_list"], select.node["from_table"]]):
        if _merges(one):
            yield Note(f"{select.shown(one)} counts equal amounts once, even in different rows.", doubt=True)
        elif _stacks(one):
            sources = map(select.source_text, (one["source"], one))
            before, after = (select.db.sql(f"{select.start} FROM {text}").columns for text in sources)
            stacked = [name for name in before if name not in after]
            totals = [name for name in stacked if NAMED_TOTAL.fullmatch(name.lower())]
            if 0 < len(totals) < len(stacked):
                yield Note(
                    f"UNPIVOT stacks “{totals[0]}” with its parts, so a sum counts them twice.", doubt=True
                )


def _of_filter(account: Account, fates: Sequence[Fates], one: Node) -> Iterator[Note]:
    named = f"The filter {account.select.shown(one)}"
    if count := account.misspelt(one):
        yield from _misjudged(named, count)
    if not any(each.blank.rows or each.several.rows for each in fates) or _adds_only_itself(
        account.select, one
    ):
        return
    is_undone = any(each.undone.rows for each in fates)
    if count := account.dropped_for_blanks(one, is_undone):
        yield from (Note(f"{named} left out {rows_counted(count)} {_FOR_BLANKS}.", doubt=True), _KEEP)
    elif account.select.added and not is_undone and (count := account.undated(one)):
        yield Note(f"A filter on dates left out {rows_counted(count)} with no date.", doubt=True)


def _adds_only_itself(select: Select, condition: Node) -> bool:
    """Whether the query only totals the one column that the filter tests, to which a blank adds nothing."""
    tested = columns_in(condition)
    is_plain = len(tested) == 1 and not any("subquery" in one for one in own_nodes(condition))
    return is_plain and bool(select.added) and all(one == tested for one in select.added)


def _of_joins(account: Account, fates: Sequence[Fates]) -> Iterator[Note]:
    # By aggregate, the table of each column. One that several tables have, or none, has no table.
    taken = [set(map(account.owner, one)) for one in account.select.added]
    alone = [at for at in range(len(fates)) if {at} in taken]
    main = next((at for at, one in enumerate(fates) if not _is_list(one, fates)), 0)
    has_optional = any(one.is_optional for one in (*account.tables, *account.laterals))
    # Such a join looks something up for each row of its first table, whichever columns are totalled.
    looks_up = bool(account.laterals) or any(one.is_dated_list for one in account.tables)
    is_to_itself = len(fates) > 1 and len({one.table.title for one in fates}) == 1
    for at, one in enumerate(fates):
        is_looked_up = one.repeated.rows and one.is_keyed and at != main
        is_totalled = (at in alone or (one.table.is_optional and one.table.is_summed)) and not is_looked_up
        is_subject = at == main and not alone and not one.table.is_optional
        is_needed = (is_totalled or is_subject) and not is_to_itself and not one.table.is_dated_list
        is_meant_whole = has_optional and not one.table.is_optional
        if one.undone.rows and (is_meant_whole or is_totalled or not alone):
            lost = _some(one, one.lost, "matched nothing")
            yield from (Note(f"{lost}, so the join left them out: WHERE needs a match.", doubt=True), _MOVE)
        elif one.lost.rows and (is_needed or (looks_up and at == 0 and not one.table.is_optional)):
            yield Note(f"{_some(one, one.lost, 'matched nothing')}, so the join left them out.", doubt=True)
        if (
            one.emptied.rows
            and one.is_keyed
            and one.several.rows
            and is_meant_whole
            and account.needs_a_match()
        ):
            emptied = _some(one, one.emptied, "had no match that passes WHERE")
            yield from (Note(f"{emptied}, so the join left them out.", doubt=True), _MOVE)
        is_padded = is_meant_whole and one.unmatched.rows > one.lost.rows and not account.filters
        if is_padded and one.is_keyed and one.several.rows and set() in account.select.added:
            yield Note(
                f"{_some(one, one.unmatched, 'matched nothing')}, yet count(*) counts them.", doubt=True
            )
        is_added = at in alone or (at == main and any(at in some for some in taken))
        if one.repeated.rows and is_added and (len(fates) > 1 or account.on or one.repeated.keys):
            twice = _some(one, one.repeated, "matched more than once")
            yield Note(f"{twice}, so the join counts them more than once.", doubt=True)


def _is_list(one: Fates, fates: Sequence[Fates]) -> bool:
    """Whether a table is plainly one to look up in, and not the one whose rows the query is about."""
    is_often_used = 2 * one.repeated.rows > one.wanted - one.unmatched.rows
    others_match = not any(other.unmatched.rows for other in fates if other is not one)
    is_mostly_unused = one.repeated.rows > 0 and 2 * one.unmatched.rows > one.wanted and others_match
    return one.is_keyed and (is_often_used or is_mostly_unused)


def _examples(some: Some) -> str:
    keys = ", ".join(f"“{key[:40]}”" for key in some.keys)
    return keys and f" ({'such as ' if some.rows > EXAMPLES else ''}{keys})"


def _some(fates: Fates, some: Some, did: str) -> str:
    return f"{some.rows:,} of {rows_counted(fates.wanted)} of {fates.table.title} {did}{_examples(some)}"


def _line(fates: Fates) -> Note:
    filtered = fates.rows - fates.used.rows - fates.lost.rows - fates.blank.rows
    parts = [
        (fates.repeated.rows, f"of those more than once{_examples(fates.repeated)}"),
        (filtered, "filtered out"),
        (fates.lost.rows, "dropped with no match"),
        (fates.blank.rows, "dropped because a filter met a blank"),
    ]
    rest = "".join(f", {count:,} {what}" for count, what in parts if count)
    return Note(f"Of {rows_counted(fates.rows)} of {fates.table.title}: {fates.used.rows:,} used{rest}.")
