"""No blank cell, order of columns or lost fraction changes a result unnoticed, and no idle doubt is raised."""

import pytest

from storage.documents.spreadsheets import body
from storage.documents.spreadsheets.as_text import described, notes_of
from tests.storage.documents.test_tables import asked, isolated, opened  # noqa: F401
from tree.errors import Refused

DEBTS = """Ref,Due,Amount,Paid,Status
a,2026-03-05,100.50,10,Open
b,2026-11-05,230,,Open
c,,470,20,Disputed
d,2025-03-09,910,45,
e,2026-12-20,55,5,Open
"""
AGED = "when current_date - due <= 30 then 'new' when current_date - due <= 90 then 'late'"
BLANK = "fails for 1 row only because"


@pytest.fixture
def debts(opened):  # noqa: F811
    return opened(DEBTS)


def notes(sheets, sql):
    return notes_of(sheets.query(sql)[0], sheets.sources)


@pytest.mark.parametrize(
    ("sql", "doubt"),
    [
        ("select sum(amount) filter (status <> 'Disputed') from data", BLANK),
        ("select sum(case when status <> 'Disputed' then amount else 0 end) from data", BLANK),
        ("select if(paid < amount, 'owes', 'clear') from data", BLANK),
        ("select count_if(paid < 20) from data", BLANK),
        ("select ref, paid < amount as owes from data", BLANK),
        ("select count(b.ref) from data a left join data b on a.ref = b.ref and b.status <> 'x'", BLANK),
        ("select case when sum(paid) < 9 then 'low' end from data group by ref", "a total is blank"),
        (f"select case {AGED} else 'old' end, sum(amount) from data group by 1", "1 row with no date"),
        (f"select case {AGED} when due is null then 'none' else 'old' end from data", ""),
        ("select sum(amount) from data where current_date - due > 30", "no date"),
        ("select sum(amount) filter (status = 'Open'), sum(paid) filter (paid < 20) from data", ""),
        ("select count_if(paid < amount) from data where ref <> 'b'", ""),
        ("select sum(amount::int) from data", "rounds 1 row"),
        ("select sum(amount)::int, sum(paid::int) from data", ""),
        ("select month(due), sum(amount) from data group by 1", "different years"),
        ("select month(due), sum(amount) from data where due > '2025-04-01' or due is null group by 1", ""),
    ],
)
def test_a_doubt_wherever_it_stands_in_the_query(debts, sql, doubt):
    found = notes(debts, sql)
    assert [doubt in one.text for one in found if one.doubt] == ([True] if doubt else [])
    assert not any("could not be examined" in one.text for one in found)


def test_blanks_are_counted_in_the_description_and_for_the_columns_used(debts):
    assert "Blank cells: 1 in “Due”, 1 in “Paid”, 1 in “Status”." in described(debts.sources[0])
    [note] = notes(debts, "select avg(paid) from data")
    assert note.text.startswith("Blank cells, of 5 rows: 1 in “Paid”. ") and not note.doubt


def test_columns_in_another_order_are_not_stacked_by_place(opened, isolated):  # noqa: F811
    sheets = isolated(("a.csv", b"Who,Net,Tax\nA,10,2\n"), ("b.csv", b"Who,Tax,Net\nB,6,30\n"))
    sql = "with b as (from data2) select sum(net) from (from data union all {} from b)"
    with pytest.raises(Refused, match="UNION ALL BY NAME"):
        sheets.query(sql.format(""))
    assert asked(sheets, sql.format("by name"))[0] == [[40]]


def test_a_doubt_that_the_query_has_dealt_with_is_only_a_note(opened):  # noqa: F811
    sheets = opened('Who,Rent,Fee\nA,24000,1\nB,"30,000",2\nC,11000,£1.5k\nTotal,52000,9\n')
    sql = "select sum(rent) from data where who <> "
    assert not asked(sheets, f"{sql} 'Total'")[2]
    assert "perhaps a total" in asked(sheets, f"{sql} 'A'")[2]
    sql = "select sum(if(\"Fee as written\" = '{}', 1500, fee)) from data"
    assert "counts as empty" not in asked(sheets, sql.format("£1.5k"))[2]
    assert "counts as empty" in asked(sheets, sql.format("£2k"))[2]


def test_a_comma_stays_in_doubt_beside_a_small_number(opened):  # noqa: F811
    sheets = opened('Who,Rent\nA,24000\nB,"30,000"\nC,11000\nD,5\n')
    assert "Could it mean 30.000?" in asked(sheets, "select sum(rent) from data")[2]


def test_few_rows_of_a_single_column_are_examined(opened, monkeypatch):  # noqa: F811
    seen, examine = [], body._Sorter._why_not_data
    monkeypatch.setattr(body._Sorter, "_why_not_data", lambda *given: seen.append(1) or examine(*given))
    rows, _, _ = asked(opened("Amount\n" + "7\n" * 50 + "\nAmount\n" + "7\n" * 50 + "700\n"))
    assert rows == [[101, 1400]] and len(seen) < 5
