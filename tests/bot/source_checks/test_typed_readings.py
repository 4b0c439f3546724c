"""Values that Claude typed from a query's result cannot lose a failing row unseen."""

from types import SimpleNamespace

import pytest

from bot.source_checks.typed_readings import typed_readings
from storage.documents.spreadsheets import as_text, load
from storage.documents.spreadsheets.runner import Spreadsheets
from storage.query_runs import QueryRun, TableRead
from tests.bot.source_checks.test_queried_rows import RULES, in_this_process  # noqa: F401
from tests.support.specs import spec
from tree.deliverables.evaluation import LEFT_OUT, evaluate

TABLE = spec(
    "fields: [lot, {key: t, columns: [sample, aw]}]\nchecks: [{name: Dry, each: t, test: aw <= 0.65}]"
)
SINGLE = spec("fields: [lot, aw]\nchecks: [{name: Dry, test: aw <= 0.65}]")
TOTAL = spec("fields: [lot, aw]\nchecks: [{name: Dry, test: aw <= 1.5}]")
ROWS = {"t": [{"sample": "S1", "aw": "0.58"}, {"sample": "S2", "aw": "0.61"}]}
SHEET = "Lot,Id,Reading\nB-57,S0,0.99\nB-58,S1,0.58\nB-58,S2,0.61\n"
LOT = " from data where lot = 'B-58'"


def card(task, typed, queries, last_row="B58,S3,0.74", said="Release it"):
    reader = SimpleNamespace(
        digest=lambda *_: "", cached=lambda _, data, kind, *more: load.packed(data, kind)
    )
    sheets, read = (
        Spreadsheets(reader, [("a.csv", (SHEET + last_row).encode())]),
        TableRead("", "a.csv", "", 4, 0),
    )
    results = [(QueryRun("Q", sql, (read,), 0), as_text.rows_text(sheets.query(sql)[0])) for sql in queries]
    found = evaluate(task, {"lot": "B-58", **typed}, RULES)
    assert found.results
    return "\n".join(typed_readings(task, found, RULES, results, lambda _: sheets, [said]))


@pytest.mark.parametrize(
    ("task", "typed", "columns"),
    [
        (TABLE, ROWS, "*"),
        (SINGLE, {"aw": "0.61"}, "max(Reading)"),
        (SINGLE, {"aw": "0.60"}, "avg(reading) mean"),
        (TOTAL, {"aw": "1.19"}, "sum(reading)"),
    ],
)
def test_a_lost_row_that_would_fail_holds_accept(task, typed, columns):
    said = card(task, typed, [f"select {columns}{LOT}"])
    assert f"{LEFT_OUT}0.74, in row 5 of a.csv" in said and said.count(LEFT_OUT) == 1


def test_another_lot_and_a_first_look_at_the_file_hold_nothing():
    said = card(TABLE, ROWS, ["select * from data limit 3", f"select *{LOT}"], "B-59,S3,0.74")
    assert said == "T matches Claude's query on a.csv, which used 2 of the 4 rows."


def test_a_row_that_was_typed_all_the_same_is_not_lost():
    assert LEFT_OUT not in card(
        TABLE, {"t": [*ROWS["t"], {"sample": "S3", "aw": "0.74"}]}, [f"select *{LOT}"]
    )


def test_a_value_that_a_person_gave_is_not_put_down_to_a_query():
    assert not card(SINGLE, {"aw": "0.61"}, ["select * from data limit 3"], said="aw was 0.61")
