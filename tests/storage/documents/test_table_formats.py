"""What a sheet shows of its numbers: decimals that it hides, and the signs that a made workbook keeps."""

import io
from zipfile import ZipFile

import pytest

from storage.documents.spreadsheets.as_text import notes_of
from storage.documents.spreadsheets.cells import _places_in, sheets_of
from tests.storage.documents.test_tables import asked, book, isolated, opened  # noqa: F401


def rents(made, sheet):
    pounds, percent = (made.add_format({"num_format": code}) for code in ("£#,##0.00", '0.0"%"'))
    sheet.write_row(0, 0, ["Tenant", "Due", "Paid", "Balance", "Rise", "Plain"])
    rows = [("Bell", 1100, 800), ("Fox", 367.7419, 367.74), ("Cho", 0.1 + 0.2, 0.3), ("Dass", 950, 950)]
    for at, (name, due, paid) in enumerate(rows, 1):
        sheet.write(at, 0, name)
        sheet.write_row(at, 1, [due, paid, due - paid], pounds)
        sheet.write(at, 4, 3.5, percent)
        sheet.write(at, 5, 0.002)


RENTS = book(rents)


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("select count(*) from data where Balance > 0", "2 rows"),
        ("select count(*) filter (Due > Paid) from data", "1 row"),
        ("select tenant from data group by 1 having sum(Balance) <> 0", "2 rows"),
        (
            "with t as (select tenant, sum(Due - Paid) owed from data group by 1) from t where owed > 0",
            "1 row",
        ),
        ("select a.tenant from data a left join data b on a.Due = b.Paid", "1 row"),
        ("select count(*) from data where round(Balance, 2) > 0", ""),
        ("select count(*) from data where Balance > 0 and tenant = 'Bell'", ""),
        ("select count(*) from data where Balance > 100 and Plain > 0", ""),
        ("select tenant from data a where exists (from data b where b.Due > a.Paid + 500)", ""),
    ],
)
def test_decimals_that_are_not_shown_are_a_doubt_where_they_decide(opened, sql, rows):  # noqa: F811
    sheets = opened(RENTS)
    notes = notes_of(sheets.query(sql)[0], sheets.sources)
    doubts = [one.text for one in notes if one.doubt]
    assert [one.startswith("Cells hold more") and one.endswith(f"for {rows}.") for one in doubts] == [
        True
    ] * bool(rows)
    assert any("holds more decimals than the sheet shows (2)" in one.text for one in notes)
    assert not any("could not be examined" in one.text for one in notes)


def test_the_places_of_an_ods_cell_are_read_from_what_it_shows():
    shown = [
        ("0,00 €", 0.002),
        ("1,234", 1234.4),
        ("1,234", 1.2341),
        ("15%", 0.151),
        ("£0", 0.002),
        ("13+50", 7.0),
    ]
    assert [_places_in(*one) for one in shown] == [2, 0, 3, 2, 0, None]


def test_a_made_workbook_keeps_currency_and_percent_signs(opened):  # noqa: F811
    made = opened(RENTS).query("select Paid, Rise from data", "a.xlsx")[1]
    styles = ZipFile(io.BytesIO(made)).read("xl/styles.xml").decode().replace("&quot;", "'")
    assert "'£'#,##0.00" in styles and "0.0'%'" in styles


def test_a_length_of_time_is_written_as_a_sheet_shows_it(opened):  # noqa: F811
    sql = "select interval 26 hours, interval 6 hours - interval 22 hours, interval 3 days"
    assert asked(opened("A,B\n1,2\n"), sql)[0] == [["26:00:00", "-16:00:00", "3 days"]]


def test_a_month_with_no_reading_is_no_section_title(opened):  # noqa: F811
    sheets = opened("Month,Units,Cost\nJan,900,200\nFeb,850,190\nMar,,\nApr,500,120\n")
    assert asked(sheets, "select Month, Units from data")[0][2] == ["Mar", None]


@pytest.mark.parametrize(
    ("code", "values", "places", "units"),
    [
        ("0.00", [1.25, 1.255, 0.1 + 0.2, 1e308, 1.00000000000001, -0.002], {1: 2, 4: 2, 5: 2}, {}),
        ('0.00" kg";0.0" t";"nil"', [1.25, -1.25, 0, 2], {1: 1}, {0: "kg", 1: "t", 2: "nil", 3: "kg"}),
        ('[>5]0.0" m";0.00" cm"', [1.25, 6.25, 2.125], {1: 1, 2: 2}, {0: "cm", 1: "m", 2: "cm"}),
    ],
)
def test_each_number_of_a_column_goes_by_its_own_part_of_the_format(code, values, places, units):
    data = book(lambda made, sheet: sheet.write_column(0, 0, values, made.add_format({"num_format": code})))
    [cells] = sheets_of(data, "workbook")
    assert (cells.places[0], cells.units.get(0, {})) == (places, units)
