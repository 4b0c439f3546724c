"""A query that fills a table cannot lose a failing row unseen, and picking a batch or a day holds nothing."""

from types import SimpleNamespace

import pytest

from bot.source_checks.copied_values import copied
from bot.source_checks.queried_rows import queried_rows
from storage.documents import isolation
from storage.documents.spreadsheets import engine, load, provenance
from storage.documents.spreadsheets.runner import Spreadsheets
from storage.query_runs import QueryRun, TableRead
from tree.compiler import compile_rules
from tree.deliverables.evaluation import LEFT_OUT, UNSOURCED, evaluate
from tree.deliverables.spec import Check, Field, Spec
from tree.nodes import Node
from tree.org import Org

ORG = Org("lab").put(Node("lab", "org", "Lab"))
RULES = compile_rules(ORG, ORG.root, 1_800_000_000, None)
COLUMNS = (
    Field("sample", "Sample", "text"),
    Field("n", "Count", "number", unit="cfu/g"),
    Field("salm", "Salm", "text"),
)
FIELDS = (Field("batch", "Batch", "text"), Field("t", "Samples", "table", columns=COLUMNS))
EACH = (Check("Limit", "n <= 100", "t"), Check("Absent", 'salm == "ND"', "t"))
SHEET = "Batch,Day,Sample,Cfu,Salm,Status\nB-7,2027-01-03,S0,900,ND,Fail\n" + "".join(
    f"A-12,2027-01-04,S{at},{at}0,ND,Pass\n" for at in range(1, 9)
)
REGISTER = "Sample,Lot\nS0,B-7\n" + "".join(f"S{at},A-12\n" for at in range(1, 9))
ALL, BATCH = "select sample, cfu n, salm from data", " where batch = 'A-12'"
BAD = "A-12,2027-01-04,S9,4200,ND,Fail"


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    jobs = {"engine:run": engine.run, "provenance:run": provenance.run}
    monkeypatch.setattr(isolation, "call", lambda name, *given: jobs[name.rpartition(".")[2]](*given))


def card(sql, last_row, checks=EACH, heading="Cfu"):
    reader = SimpleNamespace(
        digest=lambda *_: "", cached=lambda _, data, kind, *more: load.packed(data, kind)
    )
    files = [
        ("a.csv", (SHEET.replace("Cfu", heading) + last_row).encode()),
        *[("b.csv", REGISTER.encode())] * ("data2" in sql),
    ]
    sheets, spec = Spreadsheets(reader, files), Spec(FIELDS, checks=checks)
    rows, _ = sheets.query(sql)
    table = [dict(zip(("sample", "n", "salm"), map(str, row), strict=True)) for row in rows.rows]
    found = evaluate(spec, {"batch": "A-12", "t": table}, RULES)
    assert found.verdict == "pass"
    runs = {"t": QueryRun("Q", sql, (TableRead("data", "a.csv", "", 10, 0),), rows.total)}
    lines, unchanged = queried_rows(spec, found, RULES, runs, lambda _: sheets, ["Does it pass?"])
    return "\n".join([*lines, *copied(spec, found, [], {}, (), runs, unchanged)])


@pytest.mark.parametrize(
    ("sql", "last_row", "value"),
    [
        (ALL + BATCH, BAD.replace("A-12", "a12"), "4200"),
        (ALL + BATCH + " and n is not null", BAD.replace("4200", ">15000"), ">15000"),
        (ALL + BATCH + " and status = 'Pass'", BAD, "4200"),
        (f"with a as ({ALL}{BATCH} order by n limit 8) select * from a", BAD, "4200"),
        (ALL + " join data2 using (sample) where lot = 'A-12'", BAD, "4200"),
        (
            f"select batch sample, avg(cfu) n, salm from data {BATCH} group by all",
            BAD.replace("42", "2"),
            "200",
        ),
        (f"select sample, cfu::int n, salm from data {BATCH}", BAD.replace("4200", "100.4"), "100.4"),
        (f"select sample, least(cfu, 99) n, salm from data {BATCH}", BAD, "4200"),
    ],
)
def test_a_lost_row_that_could_fail_holds_accept(sql, last_row, value):
    said = card(sql, last_row)
    assert f"{LEFT_OUT}{value}, in row 11 of a.csv" in said and said.count(LEFT_OUT) == 1


@pytest.mark.parametrize(
    ("sql", "used"),
    [
        (ALL + BATCH + " limit 5", 5),
        ("select distinct sample, cfu n, salm from data where day = '2027-01-04'", 8),
        (ALL + " where day = (select max(day) from data)", 8),
    ],
)
def test_a_batch_or_a_day_is_picked_with_no_hold(sql, used):
    said = card(sql, BAD.replace("A-12,2027-01-04", "A-13,2027-01-02"))
    assert said.startswith("Code filled") and f"It used {used} of the 10 rows." in said
    assert "no source" not in said


def test_a_batch_is_picked_through_a_register():
    assert LEFT_OUT not in card(
        "select d.sample, cfu n, salm from data d join data2 r on d.sample = r.sample and lot = 'A-12'", ""
    )
    assert LEFT_OUT not in card(ALL + " where sample in (select sample from data2 where lot = 'A-12')", "")


def test_a_check_of_the_whole_table_is_tried_too():
    assert "“Top” would fail" in card(ALL + BATCH + " and cfu < 99", BAD, (Check("Top", "max(t.n) <= 100"),))


def test_words_that_the_query_made_up_have_no_source():
    assert "no source: Salm = ND" in card(
        "select sample, cfu n, 'ND' salm from data" + BATCH, BAD.replace("4200,ND", "4,Detected")
    )


def test_a_query_that_cannot_be_traced_holds_accept():
    assert f"{LEFT_OUT}any row of a.csv" in card(f"{ALL} except {ALL} where cfu > 100", BAD)


@pytest.mark.parametrize(("cell", "checks"), [("<10", EACH), ("10 cfu/ml", EACH), ("<10", EACH[1:])])
def test_a_bound_or_a_unit_that_the_query_strips_is_named(cell, checks):
    number = "regexp_extract(coalesce(cfu::text, \"cfu as written\"), '[0-9]+')::int"
    said = card(f"select sample, {number} n, salm from data{BATCH}", BAD.replace("4200", cell), checks)
    assert f'10 from "{cell}"' in said and (f"{UNSOURCED}Count = 10." in said) == (checks == EACH)


@pytest.mark.parametrize(
    ("heading", "factor", "held"),
    [("Cfu (xq)", 1, True), ("Cfu (xq)", 0.3, False), ("Cfu (CFU/g)", 1, False)],
)
def test_a_heading_with_an_unknown_unit_holds_what_is_not_converted(heading, factor, held):
    said = card(f'select sample, "{heading}" * {factor} n, salm from data{BATCH}', "", heading=heading)
    assert (UNSOURCED in said) == held
