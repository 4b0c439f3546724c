"""Another unit, wherever a source mentions it, holds each value that does not stand with its own."""

from types import SimpleNamespace

import pytest

from bot.source_checks.queried_rows import queried_rows
from bot.source_checks.unit_doubts import UnitDoubts
from bot.source_checks.value_sources import warnings
from storage.documents.parsers import delimited
from storage.documents.spreadsheets import load
from storage.documents.spreadsheets.runner import Spreadsheets
from storage.query_runs import QueryRun, TableRead
from tests.bot.source_checks.test_queried_rows import RULES, in_this_process  # noqa: F401
from tree.deliverables.evaluation import UNSOURCED, evaluate
from tree.deliverables.spec import Check, Field, Spec

COLUMNS = (Field("joint", "Joint", "text"), Field("p", "Pressure", "number", unit="psi"))
SPEC = Spec((Field("t", "Joints", "table", columns=COLUMNS),), checks=(Check("Limit", "p >= 200", "t"),))
FOUND = evaluate(SPEC, {"t": [{"joint": "J1", "p": "210"}, {"joint": "J2", "p": "900"}]}, RULES)
BARE = "Joint,P\nJ1,210\nJ2,900\n"
HEADED = BARE.replace(",P", ",P_psi")


@pytest.mark.parametrize(
    ("said", "sheet", "held"),
    [
        ("see sheet", "Joint,P,Unit\nJ1,210,psi\nJ2,900,kPa\n", ["900"]),
        ("see sheet, pressures are in kPa", BARE, ["210", "900"]),
        ("see sheet, pressures are in kPa", HEADED, ["210", "900"]),
        ("see sheet", "Joint,P,Note\nJ1,210,\nJ2,900,read off the spare kPa gauge\n", ["210", "900"]),
        ("see sheet", f"Log in kPa\n{BARE}", ["210", "900"]),
        ("see sheet, the pump gives 5 bar", HEADED, []),
        ("see sheet, in psig", BARE, []),
    ],
)
def test_copied_or_queried(said, sheet, held):
    [page] = delimited.parse(sheet.encode()).pages
    reader = SimpleNamespace(
        digest=lambda *_: "", cached=lambda _, data, kind, *more: load.packed(data, kind)
    )
    sheets = Spreadsheets(reader, [("a.csv", sheet.encode())])
    sql = f"select joint, {'p_psi' if sheet == HEADED else 'p'} p from data"
    run = QueryRun("Q", sql, (TableRead("data", "a.csv", "", 2, 0),), 2)
    queried = UnitDoubts(SPEC, FOUND, [said], ())
    queried.read_tables([run], lambda _: sheets)
    queried_rows(SPEC, FOUND, RULES, {"t": run}, lambda _: sheets, [said], queried)
    start = f"A source mentions kPa, so this may not be in psi. {UNSOURCED}"
    for units in (UnitDoubts(SPEC, FOUND, [said, page.text], ()), queried):
        assert units.lines([]) == [f"{start}Pressure = {value}." for value in held]


@pytest.mark.parametrize(
    ("written", "right", "wrong"),
    [
        ("1'2\"", "14", "2"),
        ("1' 1.5\"", "13.5", "1.5"),
        ('3/4"', "0.75", "4"),
        ('1-1/2"', "1.5", "1"),
        ("1 1/2 in", "1.5", "2"),
        ('2½"', "2.5", "2"),
        ('11/16"', "0.6875", "1.0625"),
    ],
)
def test_inches_are_one_length(written, right, wrong):
    fields, said = [Field("gap", "Gap", "number", unit="in")], [f"dft 12 mils, gap {written}, dry"]
    assert not list(warnings(fields, {"gap": right}, said, set()))
    assert list(warnings(fields, {"gap": wrong}, said, set()))
