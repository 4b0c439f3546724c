"""A row that is lost to a blank is counted, and a query that allows for blanks raises nothing."""

import pytest

from tests.storage.documents.test_tables import isolated, opened  # noqa: F401

REPAIRS = b"Who,Net,VAT,Kind\nAce,1000,200,a\nJoe,300,,b\nAce,450,90,\nSue,120,,a\nTom,,,a\n"


@pytest.mark.parametrize(
    ("sql", "doubt"),
    [
        ("select sum(Net+VAT) from data", "“Net + VAT” is blank in 2 rows"),
        ("select coalesce(Net+VAT, 0) from data where Kind = 'a'", "blank in 1 row "),
        ("from data where Net+VAT > 1 and Net+VAT < 9999", "blank in 2 rows"),
        ("select Who, sum(Net)-sum(VAT) x from data group by all having x > 0", "blank in 2 rows"),
        ("with p as (select Net n, n+VAT g from data) select sum(g) from p", "blank in 2 rows"),
        ("from data where Kind <> 'a'", "left out 1 row "),
        ("from data where Kind not in ('a')", "left out 1 row "),
        ("from data where Who not in (select Kind from data)", "left out 5 rows"),
        ("select sum(Net+coalesce(VAT,0)), sum(Net*1.2), sum(Net)+sum(VAT) from data where Net > 0", ""),
        ("select coalesce(Net+VAT, Net), case when VAT is null then Net else Net+VAT end from data", ""),
        ("select sum(Net+VAT) filter (VAT > 0) from data where Kind <> 'a' or Kind is null", ""),
        ("select Net - lag(Net) over () from data where Kind <> ''", ""),
    ],
)
def test_rows_lost_to_blanks_are_counted(opened, isolated, sql, doubt):  # noqa: F811
    notes = isolated(("a.csv", REPAIRS)).query(sql)[0].losses
    assert {doubt in one.text for one in notes if one.doubt} == ({True} if doubt else set())
    assert (
        any("coalesce" in one.text or "NOT EXISTS" in one.text for one in notes) == bool(notes) == bool(doubt)
    )
