"""A join says what it dropped or repeated, and an ordinary look-up raises nothing."""

import pytest

from storage import file_limits
from storage.documents.spreadsheets.as_text import notes_of
from tests.storage.documents.test_tables import isolated, opened  # noqa: F401

LINES = "Code,Amount,Port\nA,110,x\nA,25,x\nB,47,x\nE,5000,y\n"
RATES = "Code,Rate\nA,2\nB,3\nC,9\nD,7\n"
LOST = "1 of 4 rows of a.csv matched nothing (“E”), so the join left them out."
TWICE = "1 of 4 rows of a.csv matched more than once (“B”), so the join counts them more than once."


@pytest.fixture
def said(opened, isolated):  # noqa: F811
    def notes(sql, rates=RATES):
        sheets = isolated(("a.csv", LINES.encode()), ("b.csv", rates.encode()))
        found = notes_of(sheets.query(sql)[0], sheets.sources)
        return found[0].text, [one.text for one in found if one.doubt]

    return notes


@pytest.mark.parametrize(
    ("sql", "doubts"),
    [
        ("select sum(amount) from data join data2 using (code)", [LOST]),
        ("select sum(amount) from data2 b, data a where a.code = b.code", [LOST]),
        ("from data natural join data2", [LOST]),
        ("select sum(amount * rate) from data a join data2 b on a.code = b.code where port = 'x'", []),
        ("select sum(amount) from data2 join data using (code) where port = 'x' and rate = 2", []),
        ("select sum(amount * coalesce(rate, 1)) from data left join data2 using (code)", []),
        ("select code, sum(amount) from data2 left join data using (code) group by 1", [LOST]),
        ("select sum(amount) from data right join data2 using (code)", [LOST]),
        ("select sum(amount) from data2 full join data using (code)", []),
        (
            "with p as (select code, sum(amount) paid from data group by 1) "
            "select rate - coalesce(paid, 0) from data2 left join p using (code)",
            ["1 of 3 rows of a step on a.csv matched nothing (“E”), so the join left them out."],
        ),
    ],
)
def test_only_rows_that_would_have_been_used_are_warned_of(said, sql, doubts):
    counts, found = said(sql)
    assert found == doubts and "of b.csv matched nothing" in counts


@pytest.mark.parametrize(
    ("sql", "doubts"),
    [
        ("select sum(amount * coalesce(rate, 1)) from data left join data2 using (code)", [TWICE]),
        ("with j as (select amount x from data left join data2 using (code)) select sum(x) from j", [TWICE]),
        ("select max(amount) from data left join data2 using (code)", []),
        (
            "with r as (select code, max(rate) m from data2 group by 1) "
            "select sum(amount * coalesce(m, 1)) from data left join r using (code)",
            [],
        ),
    ],
)
def test_a_sum_of_repeated_rows_is_warned_of(said, sql, doubts):
    counts, found = said(sql, RATES + "B,4\n")
    assert found == doubts and counts.startswith("Join: 1 of 4 rows of a.csv matched nothing (“E”)")


def test_a_join_that_cannot_be_examined_says_so(said, monkeypatch):
    first, doubts = said("from data positional join data2")
    assert "could not be examined" in first and doubts == [first]
    monkeypatch.setattr(file_limits, "WORKER_SECONDS", 0)
    endless = "from data join (select code from data2, range(100000000000)) using (code) limit 0"
    first, doubts = said(endless)
    assert "could not be examined" in first and doubts == [first]


DATED = "data a asof {} join data2 b on a.code = b.code and a.amount >= rate"
LATEST = "lateral (from data2 b where b.code = a.code and rate <= a.amount order by rate desc limit 1)"
TWO = "2 of 4 rows of a.csv matched nothing (“25, A”, “5000, E”), so the join left them out"


@pytest.mark.parametrize(
    ("sql", "doubts"),
    [
        (f"select a.code, sum(amount * rate) from {DATED.format('')} group by 1", [f"{TWO}."]),
        (f"select sum(rate) from {DATED.format('')}", [f"{TWO}."]),
        (f"select sum(amount * rate) from {DATED.format('')} where amount in (47, 110)", []),
        (f"select sum(amount * coalesce(rate, 1)) from {DATED.format('left')}", []),
        ("from data asof join data2 on amount >= rate", []),
        (f"select sum(amount * rate) from data a join {LATEST} p on true", [f"{TWO}."]),
        (f"select sum(rate) from data a, {LATEST}", [f"{TWO}."]),
        (f"from data a left join {LATEST} p on true", []),
        (f"from data a left join {LATEST} p on true where rate > 0", [f"{TWO}: WHERE needs a match."]),
    ],
)
def test_the_rows_that_a_dated_look_up_drops_are_counted(said, sql, doubts):
    counts, found = said(sql, RATES.replace("A,2", "A,30\nA,40"))
    assert found == doubts and "rows of a.csv matched nothing" in counts


def test_a_look_ups_own_filter_is_examined(said):
    sql = "select (select max(rate) from data2 b where b.code = a.code and rate < 5) from data a"
    assert "only because a cell" in said(sql, RATES + "E,\n")[1][0]
