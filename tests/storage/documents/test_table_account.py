"""Every row that a query reads is accounted for, and only what would surprise its reader is a doubt."""

import random
import re

import pytest

from storage.documents.spreadsheets.as_text import notes_of
from tests.storage.documents.test_tables import asked, isolated, opened  # noqa: F401

UNITS = "Unit,Rent,Block\nU1,4000,N\nU2,3000,S\nU3,4500,N\n"
RECEIPTS = "Unit,Paid,Month\nU1,2000,Feb\nU1,1900,Mar\nU2,1500,Feb\n"
LEFT = "from data u left join data2 r"
NORI = "1 of 3 rows of a.csv matched nothing (“U3”), so the join left them out"


@pytest.fixture
def said(opened, isolated):  # noqa: F811
    def notes(sql, units=UNITS, receipts=RECEIPTS):
        sheets = isolated(("a.csv", units.encode()), ("b.csv", receipts.encode()))
        rows = sheets.query(sql)[0]
        return rows, [one.text for one in notes_of(rows, sheets.sources) if one.doubt]

    return notes


@pytest.mark.parametrize(
    ("sql", "doubts"),
    [
        (f"select unit, sum(paid) {LEFT} using (unit) where paid > 0 group by 1", [NORI]),
        (f"{LEFT} using (unit) where month = 'Mar'", [NORI, "no match that passes WHERE (“U2”)"]),
        (f"{LEFT} on u.unit = r.unit and month = 'Mar'", []),
        (f"{LEFT} using (unit) where paid is null", []),
        (f"{LEFT} using (unit) where block = 'S' and paid > 0", []),
        ("select sum(paid) from data2 left join data using (unit) where block = 'N'", []),
        (f"select unit {LEFT} using (unit) group by unit, rent having sum(paid) < rent", ["total is blank"]),
        (f"select unit {LEFT} using (unit) group by unit having sum(paid) > 0", []),
        ("select sum(paid) from data2, (select avg(paid) a from data2) where paid > a", []),
        ("select sum(rent) from data join (values ('N')) m(block) using (block)", ["matched nothing (“S”)"]),
        ("select sum(rent) from data anti join data2 using (unit)", []),
        (f"{LEFT} using (unit) where paid is null or paid > 1800", []),
        (f"select unit, count(*) {LEFT} using (unit) group by 1", ["(“U3”), yet count(*) counts them"]),
        (f"select unit, count(paid) {LEFT} using (unit) group by 1", []),
        ("select sum(paid) from data2 where month = 'feb'", ["misjudge 2 rows written with other capitals"]),
        ("select sum(paid) from data2 where lower(month) = 'feb'", []),
        ("select sum(rent) from data, data2", ["more than once"]),
    ],
)
def test_what_is_surprising(said, sql, doubts):
    found = said(sql)[1]
    assert len(found) == len(doubts) and all(one in text for one, text in zip(doubts, found, strict=True))


def test_a_blank_number_that_would_pass_as_0_is_a_doubt(said):
    units = "Unit,Rent,Paid\nU1,40,10\nU2,30,\nU3,45,45\n"
    rows, [doubt] = said("select sum(rent) from data where paid < rent", units)
    assert "“paid < rent” left out 1 row" in doubt
    line = "Of 3 rows of a.csv: 1 used, 1 filtered out, 1 dropped because a filter met a blank."
    assert [one.text for one in rows.account] == [line]
    assert not said("select sum(paid) from data where paid < 20", units)[1]


def test_a_total_for_a_period_names_a_stray_row_with_no_date(said):
    units = "Who,Day,Rent\nA,2026-01-05,10\nB,,20\nC,2026-02-05,35\nD,2026-03-05,47\n"
    sql = "select sum(rent) from data where day >= '2026-01-01' and day < '2027-01-01'"
    assert said(sql, units)[1] == ["A filter on dates left out 1 row with no date."]
    assert not said(sql, units.replace("2026-02-05", ""))[1]


@pytest.mark.parametrize(
    ("sql", "doubt"),
    [
        ("select sum(jan) from data where who = 'Ace Ltd'", "misjudge 1 row "),
        ("select sum(jan) from data where code = 100", "misjudge 1 row "),
        ("select sum(jan) from data where code = '100'", ""),
        ("select sum(try_cast(load as int)) from data", "cannot read 1 row "),
        ("select sum(coalesce(try_cast(load as int), try_cast(rtrim(load, ' kg') as int))) from data", ""),
        ("select sum(distinct jan) from data", "equal amounts once"),
        (
            "with t as (select jan from data union select feb from data) select sum(jan) from t",
            "left out 1 row ",
        ),
        ("select sum(jan) from (select jan from data union all select feb from data)", ""),
        ("select sum(value) from (unpivot data on jan, feb, total)", "stacks “Total”"),
        ("select sum(value) from (unpivot data on jan, feb)", ""),
    ],
)
def test_other_ways_to_lose_or_repeat_a_figure(said, sql, doubt):
    text = "Who,Code,Load,Jan,Feb,Total\nAce Ltd,100,12 kg,10,21,31\nAce Ltd.,0100,7,10,5,15\n"
    text += "Bo,730,light,3,8,11\nCy,910,heavy,4,2,6\n"
    found = said(sql, text)[1]
    assert [doubt in one for one in found] == ([True] if doubt else [])


@pytest.mark.parametrize("join", ["join", "left join", "right join", "full join"])
def test_the_counts_are_those_of_the_query_s_own_rows(said, join):
    pick = random.Random(join).choice
    files = [
        "Id,Code,Size\n" + "".join(f"r{at},{pick('ABCDEFGHIJ')},{pick(['', 1, 5, 9])}\n" for at in range(12))
        for _ in range(2)
    ]
    rows, _ = said(f"select a.id, b.id from data a {join} data2 b using (code) where b.size > 2", *files)
    for side, line in enumerate(rows.account[1:]):
        ids = [row[side] for row in rows.rows if row[side]]
        again = re.search(r"(\d+) of those", line.text)
        assert f": {len(set(ids))} used" in line.text
        assert int(again[1] if again else 0) == sum(ids.count(one) > 1 for one in set(ids))
    assert len(rows.account) == 3


@pytest.mark.parametrize(
    ("sql", "is_warned"),
    [
        ("with t as (from data) select sum(rent) from t", False),
        ("with t as (select who, sum(rent) from data group by 1) from t", False),
        ("select sum(a.rent) from data a join data b using (who)", False),
        ("with t as (from data) from t", True),
        ("with data as (from data) from data", True),
        ("select max(c) from (from data) t(a, b, c)", True),
        ("select max(columns('ee')) from data", True),
    ],
)
def test_a_doubt_about_a_column_needs_the_column_to_be_used(opened, sql, is_warned):  # noqa: F811
    doubts = asked(opened("Who,Rent,Fee\nA,5,1.5\nB,7,<0.5\nC,9,2\n"), sql)[2]
    assert ("“Fee”" in doubts) == is_warned
