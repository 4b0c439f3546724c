"""A query fills a deliverable's column only in that column's unit."""

import json
import re

import pytest

from bot.tools.query_rows import filled, in_recording, units_line
from storage.documents.parsers.number_formats import unit_and_scale
from storage.documents.spreadsheets import engine, load
from storage.documents.spreadsheets.runner import Table
from storage.documents.spreadsheets.units import column_unit
from tests.fakes.claude import Use
from tests.support.deliverable_firm import cards, deliver
from tests.support.deliverables import firm_file as firm_file
from tests.support.deliverables import office as office
from tests.support.deliverables import scanned as scanned
from tests.support.deliverables import share as share
from tests.support.world import HARBOR, TECH
from tree.deliverables.spec import Field, Spec
from tree.errors import Refused
from tree.unit_scales import FRACTION, slip, unit_in_heading

SHEET = b"Item,Rate,Depth (mm),Loss ($000),Share %,Plain\nA,15%,250,12,15,3\nB,7.5%,300,14,20,4\n"


@pytest.fixture(scope="module")
def tables():
    head, _, rows = load.packed(SHEET, "delimited").partition(b"\n")
    return rows, [
        Table(*json.loads(head)[0])._asdict()
        | {"names": ["data"], "start": 0, "left_out": None, "title": "a.csv", "doubted": []}
    ]


@pytest.mark.parametrize(
    ("sql", "unit", "remedy"),
    [
        ("select rate as x from data", "%", "Multiply the file's values by 100"),
        ("select round(100.0 * avg(d.rate), 1) x from data d join data e using (item)", "%", ""),
        (
            "with t(a) as (select rate from data) select * from (select coalesce(a, 0)::double x from t)",
            "%",
            "100",
        ),
        ("select rate * 100 x from data union all select rate from data", "%", "100"),
        ('select "Share %" / 100 x from data', "%", "unscaled"),
        ('select case when plain > 0 then "Depth (mm)" / 100 end x from data', "m", "Divide .* by 1000"),
        ('select sum("Loss ($000)") x from data', "USD", "Multiply .* by 1000"),
        ('select rate * "Loss ($000)" * 1000 + plain x from data', "USD", ""),
    ],
)
def test_a_unit_is_followed_through_a_query(tables, sql, unit, remedy):
    [[*_, units]] = json.loads(engine.run(*tables, [sql], 10, []))
    spec = Spec(fields=(Field("t", "T", columns=(Field("x", "X", type="number", unit=unit),)),))
    given = spec, {"t": {"query": "Q1"}}, {"query Q1": units_line(units) + '["x"]\n[1]'}
    if remedy:
        with pytest.raises(Refused, match=remedy):
            filled(*given)
    else:
        assert filled(*given) == {"t": [{"x": "1"}]}


def test_which_units_are_known_and_which_differ():
    headings = {
        "load_kg": "kg",
        "Fee EUR k": "EUR k",
        "Time in": "",
        "Plan A": "",
        "Cost (est.)": "",
        "m": "",
    }
    assert {one: unit_in_heading(one) for one in headings} == headings
    assert column_unit({unit_and_scale("0.0%", 1)[0]}, "Rate (%)", "") == FRACTION
    assert not slip(column_unit({unit_and_scale('0"%"', 1)[0]}, "Rate", ""), 1, "%")
    assert column_unit({""}, "Depth", "(mm)") == "mm"
    assert all(
        slip(one, 1, other) for one, other in (("in", "mm"), ("CHF", "USD"), ("£m", "GBP"), ("°F", "°C"))
    )
    fine = ("in", 25.4, "mm"), ("$", 1, "CAD"), ("ppm", 1, "mg/kg"), ("USD", 0.1, "$"), ("kg", 0.001, "t")
    assert not any(slip(*one) for one in fine)


async def test_the_query_is_sent_back_and_the_card_names_its_file(office):
    def query(dry):
        sql = f"select no as test, place as location, {dry} as dry_density from data"
        return Use("files_query", {"paths": ["attached/g.csv"], "sql": sql})

    def hand_in(body):
        return deliver(tests={"query": re.findall(r"query (Q\w{6})", json.dumps(body["messages"]))[-1]})

    start, dry = Use("tasks_start", {"type": "density-report"}), '"Dry (kg/m3)"'
    office.claude.script(query(dry), start, hand_in, query(f"round({dry} / 16.0185, 1)"), hand_in)
    file = office.slack.file("g.csv", b"No,Place,Dry (kg/m3)\n4,13+50,1799\n")
    [card] = await cards(office, HARBOR, (await office.slack.mention(TECH, HARBOR, "Write", files=[file])).ts)
    messages = office.claude.requests[-1]["messages"]
    assert "dry_density is in pcf, but the file has kg/m3" in str(messages)
    [recorded] = in_recording(messages[-1]["content"][0]["content"]).values()
    assert recorded.startswith("Units in the file") and recorded.endswith("112.3]")
    assert "112.3" in card.shown and "from Claude's query on attached/g.csv" in card.shown
    assert "It used 1 of the 1 row." in card.shown and "could fail" not in card.shown
    assert "Claude copied the other values" in card.shown
