"""Workbooks as offices save them: the true sum, or a doubt for Claude and the card."""

from datetime import date

import pytest

from storage.documents.writers import chart
from tests.storage.documents.test_tables import asked, book, isolated, opened  # noqa: F401


@pytest.fixture
def ask(opened):  # noqa: F811
    def cell(sheet, place, text, dated):
        formula, _, result = text.partition(" is ")
        if result:
            sheet.write_formula(*place, formula, None, float(result))
        elif text.startswith("@"):
            sheet.write_datetime(*place, date.fromisoformat(text[1:]), dated)
        elif text.replace(".", "").isdigit():
            sheet.write_number(*place, float(text))
        elif text:
            sheet.write_string(*place, text.removeprefix("'"))

    def run(text, sql="select sum(amount) from data"):
        """Rows end with ; and cells with |. A date starts with @, and digits that are text with '."""

        def fill(made, sheet):
            dated = made.add_format({"num_format": "dd/mm/yyyy"})
            for at, row in enumerate(text.split(";")):
                for column, one in enumerate(row.split("|")):
                    cell(sheet, (at, column), one, dated)

        rows, _, doubts = asked(opened(book(fill)), sql)
        return rows[0][0], doubts

    return run


SIDES = "Income|Paid||Expense|Amount;Oslo|1000||Fuel|400;Bergen|2000||Tolls|80;{}||Wages|1900;|||Tyres|70"
PIVOT = "Row Labels|Amount;North|35;A|10;B|25;South|16;C|7;D|9"


@pytest.mark.parametrize(
    ("text", "total", "doubt"),
    [
        (SIDES.format("Total income|=SUM(B2:B3) is 3000") + ";|||All|=SUM(E2:E5) is 2450", 2450, ""),
        (SIDES.format("Total income|3000") + ";|||Total|2450", 2450, ""),
        ("In|Paid|Out|Amount;A|10|x|400;B|20|y|80;Total|30|z|1970", 2450, "Only the"),
        ("Lane|Km||Fee|Amount;A|100||x|10;B|230||y|20;C|45||Average|15", 30, ""),
        ("Cash|Amount;10|5;20|7;=SUM(A2:A3) is 30|9;|4", 25, "Only the total"),
        ("Item||Amount||Change;A||110||0.1;B||260||0.3;Total||370||0.23", 370, ""),
        (PIVOT + ";Grand Total|51", 51, ""),
        ("Lane|Amount;A|10;B|25;North|35;C|7;South|7;Total|42", 42, ""),
        ("Lane|Amount;A|10;B|25;A|4;;A|=SUMIF(A2:A4,A6,B2:B4) is 14", 39, ""),
        ("Lane|Amount;A|10;B|21;All|=ROUND(SUM(B2,B3),2) is 31", 31, ""),
    ],
)
def test_only_what_is_shown_to_be_a_total_is_left_out(ask, text, total, doubt):
    found, doubts = ask(text)
    assert found == total and doubt in doubts and bool(doubt) == bool(doubts)


def test_a_pivot_s_groups_are_its_sections(ask):
    text = "Row Labels|Amount;N|40;Oslo|35;A|10;B|25;Bodø|5;A|5;S|16;Rome|16;C|7;D|9;Grand Total|56"
    assert ask(text, "select sum(amount) from data_rows where _section = 'N / Oslo'") == (35, "")


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (PIVOT, "perhaps a total, rows 2, 5"),
        ("Lane|Amount||Lane|Amount;A|1||X|4;B|2||Y|8", "“Amount_2” has the same heading"),
        ("Day|Amount;@2026-01-03|5;13/03/2026|7", "Could 2026-01-03 mean 2026-03-01?"),
        ("Day|Amount;03/14/2026|5;13/03/2026|7", "the month first in 03/14/2026"),
        ("Lane|Amount;A|1500.5;B|1,250;C|12,5", "Could it mean 1250?"),
        ("Lane|Amount;A|12,5;B|1,250", "Could it mean 1250?"),
        ("Lane|Amount;A|1500.5;B|'1.250", "Could it mean 1250?"),
        ("Lane|Rate|Amount;A|12,5|1,251;B|2,5|7", "Could it mean 1251?"),
        ("Memo|Amount;Balance b/f|1000;A|20", "no item of the list, row 2"),
        ("Memo|Amount;Sales|900;of which export|300", "no item of the list, row 3"),
        ("Memo|Amount;A|100;B|250;Total|350;Budget|500;Left|150", "no item of the list, rows 5, 6"),
        ("Ref|Memo|Amount;a|A|100;b|B|250;;|Rate|1.17", "no item of the list, row 5"),
        ("Day|Memo|Amount;@2026-03-20|A|100;@2026-03-20|Week total|110;@2026-03-21|B|5", "a total, row 3"),
        ("Memo|Amount|Type;A|100|Debit;B|40|Credit", "credit or debit"),
        ("Ref|Memo|Amount" + ";a|x|1;b|x|5;c|x|2" * 2, "repeat earlier rows"),
        ("Ref|Memo|Amount;I1|A|100;I2|B|250;I2|B|250;I3|C|31", "repeat earlier rows in every cell: row 4"),
        ('Lane|Amount;A|1;"|2', "the same as above"),
    ],
)
def test_what_may_mislead_is_a_doubt(ask, text, doubt):
    first = text.partition("|")[0]
    assert doubt in ask(text, f'select sum(amount), min("{first}") from data')[1]


@pytest.mark.parametrize(
    ("text", "is_doubt"),
    [
        ("Tenant|Amount;Kiln|1200;Bloom|800;Total Fitness|3500;Nori|900", False),
        ("Tenant|Amount;Sum Dim|700;Kiln|1200;Bloom|810;Total Fitness|400", False),
        ("Ref|Amount;a|100;b|200;c|300;Total|=SUM(B2:B4) is 600", False),
        ("Tenant|Amount;Kiln|1200;Bloom|800;Total North|1900;Nori|900", True),
        ("Tenant|Amount;Kiln|1200;Bloom|800;Total income|3500;Nori|900", True),
        ("Tenant|Amount;Kiln|1200;Bloom|800;Total North|3500", True),
    ],
)
def test_a_name_that_starts_like_a_total_is_no_doubt(ask, text, is_doubt):
    assert ("perhaps a total" in ask(text)[1]) == is_doubt


@pytest.mark.parametrize(
    ("taken", "is_doubt"), [("sum(amount)", False), ("sum(balance)", True), ("count(*)", True)]
)
def test_a_doubtful_row_matters_only_where_its_figures_are_used(ask, taken, is_doubt):
    text = "Memo|Amount|Balance;Balance brought forward||1000;A|20|1020;B|35|1055"
    assert bool(ask(text, f"select {taken} from data")[1]) == is_doubt


def test_percentages_stay_percentages_in_a_workbook_and_a_chart(opened, monkeypatch):  # noqa: F811
    sheets = opened("Who,Rate,Amount\nA,15%,10\nB,2.5%,30\n")
    made = sheets.query("select who, rate, rate * 100 as points, rate * amount as fee from data", "a.xlsx")[1]
    assert opened(made).sources[0].table.units == {"Rate": "fractions"}
    monkeypatch.setattr(chart, "chart", lambda *given: repr(given[1:3]).encode())
    drawn = sheets.query("select who, rate from data", "a.png")[1]
    assert b"Rate (%)" in drawn and b"'15.0'" in drawn
