"""Spreadsheets as tables: the clean result or a note, and no row dropped or counted twice in silence."""

import io
import json
import random
from datetime import date
from decimal import Decimal as D
from importlib import import_module
from zipfile import ZipFile

import pytest
import xlsxwriter
from PIL import Image
from python_calamine import CalamineWorkbook

from bot.commands.answers.queries import left_out_line
from bot.commands.deliverables.fill import inherited
from bot.tools.query import QueryTables
from storage import file_limits
from storage.answers import Record
from storage.documents import isolation
from storage.documents.reader import Reader
from storage.documents.spreadsheets import Cells, columns, load
from storage.documents.spreadsheets.runner import Spreadsheets
from storage.documents.writers import chart, workbook
from tree.errors import Refused

SUM = "select count(*), sum(amount) from data"
LEDGER = "Account,Memo,Amount\nRent,Jan,10.10\nRent,Feb,20.20\nFuel,Jan,5.05\nFuel,Feb,1.15\n"


@pytest.fixture
def isolated(tmp_path):
    return lambda *files: Spreadsheets(Reader(tmp_path), files)


@pytest.fixture
def opened(isolated, monkeypatch):
    """Works in this process, which is quicker."""

    def call(function, data, *arguments, imports=()):
        module, name = function.split(":")
        return getattr(import_module(module), name)(data, *json.loads(json.dumps(arguments)))

    monkeypatch.setattr(isolation, "call", call)
    monkeypatch.setattr(load.gc, "disable", lambda: None)
    return lambda data: isolated(("a.csv", data.encode()) if isinstance(data, str) else ("a.xlsx", data))


def asked(sheets, sql=SUM):
    """The rows, the notes, and the doubts among them."""
    found = sheets.query(sql)[0]
    notes = [note for _, note in found.notes]
    return found.rows, " ".join(one.text for one in notes), " ".join(one.text for one in notes if one.doubt)


def book(fill):
    with xlsxwriter.Workbook(file := io.BytesIO()) as made:
        fill(made, made.add_worksheet("Ledger"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Acme Ltd\nClient:,Acme\nPrinted,2027-01-02\n\n" + LEDGER, "above the heading, rows 1, 2, 3"),
        (LEDGER + "Total,,36.50\n", "totals, row 6"),
        (LEDGER + "Sum,,36.50\nAverage,,9.125\n", "averages or the like, row 7"),
        (
            LEDGER.replace("Fuel,Jan", "Rent Total,,30.30\n\nFuel,Jan")
            + "Total for Fuel,,6.20\nGrand total,,36.50\n",
            "totals, rows 4, 8, 9",
        ),
        (LEDGER + "\nSource: the bank\n* unaudited\n", "notes, rows 7, 8"),
        (LEDGER.replace("Fuel,Jan", "Account,Memo,Amount\nFuel,Jan"), "the heading again, row 4"),
        (LEDGER.replace("Fuel,Jan", ",,\n  \nVehicles\nFuel,Jan") + "Total,,6.20", "section titles, row 6"),
        (LEDGER.replace("Fuel,Feb", "Total Energies,Feb"), "Counted as data"),
        (LEDGER.replace("Rent,Jan", ",-,$\nRent,Jan"), "“$” under its heading"),
        (LEDGER.replace(",", ";").replace(".", ",") + "Summe;;36,50", "totals, row 6"),
        (LEDGER.replace(",", ";").replace(".", ","), "decimal commas"),
    ],
)
def test_what_is_not_data_is_left_out_and_named(opened, text, note):
    rows, notes, doubts = asked(opened(text))
    assert (rows, doubts) == ([[4, D("36.50")]], "") and note in notes


@pytest.mark.parametrize(
    ("cells", "total", "doubt"),
    [
        ("0.1|0.2", "0.3", ""),
        ("$1,234.50|($34.50)|-$100|$ -", "1100.00", ""),
        ("1.234,50 €|34,50-|1 000,00|2.000", "4200.00", ""),
        ("1'000.25|−0.25|1,00,000.00", "101000.00", ""),
        ("15%|2.5 %|n/a", "0.175", ""),
        ("12345678901234567.89|0.01", "12345678901234567.90", ""),
        ("1.5E-3|2", "2.0015", ""),
        ("10 DR|4.50 Cr.|1dr", "6.50", ""),
        ("10|4 CR", "6", "marked Cr"),
        ("1,234|5", "1239", "Could it mean 1.234?"),
        ("1.5|2,5|1,234", "4.0", "both decimal points and decimal commas"),
        ("$5|€6", "11", "mixes $, €"),
        ("5%|6", "6.05", "mixes plain numbers, %"),
        ("1.5|<0.5|2", "3.5", "not a number in row 3"),
    ],
)
def test_amounts_as_people_write_them(opened, cells, total, doubt):
    text = "Name,Memo,Amount\n" + "".join(f'a,b,"{cell}"\n' for cell in cells.split("|"))
    rows, _, doubts = asked(opened(text), "select sum(amount) from data")
    assert rows == [[D(total)]] and doubt in doubts and bool(doubt) == bool(doubts)


@pytest.mark.parametrize(
    ("cells", "values", "doubt"),
    [
        ("01/02/2026|13/02/2026", ["2026-02-01", "2026-02-13"], ""),
        ("01/02/2026|2/13/26", ["2026-01-02", "2026-02-13"], ""),
        ("3 Mar 2026|2026-03-04 1:30 PM", ["2026-03-03 00:00:00", "2026-03-04 13:30:00"], ""),
        ("01/02/2026|03/04/2026", ["01/02/2026", "03/04/2026"], "Is the day or the month first?"),
        ("0100|2000", ["0100", "2000"], ""),
        ("1000|1200-A|1300", ["1000", "1200-A", "1300"], ""),
    ],
)
def test_dates_and_codes(opened, cells, values, doubt):
    text = "Cell,Memo,Amount\n" + "".join(f"{cell},b,1.5\n" for cell in cells.split("|"))
    sheets = opened(text)
    rows, _, doubts = asked(sheets, "select cell from data")
    assert [row[0] for row in rows] == values and doubt in doubts and bool(doubt) == bool(doubts)
    assert not asked(sheets)[2]  # a doubt about a column that is not used is not raised


@pytest.mark.parametrize(
    ("text", "count", "doubt"),
    [
        (LEDGER + "Total,,99\n", 5, "perhaps a total, row 6"),
        (LEDGER + "Average,,99\n", 5, "perhaps a total, row 6"),
        (LEDGER + "\n,,36.50\n", 5, "perhaps a total, row 7"),
        (LEDGER + "Samtals,,36.50\n", 5, "perhaps a total, row 6"),
        (
            "Account,Doc,Amount\n40,1,100\n40,2,250\n* 40,,350\n41,3,70\n* 41,,70\n**,,420\n",
            6,
            "rows 4, 6, 7:",
        ),
        ("Who,Amount\nShell,40\nBP,60\nTotal Energies,100\nEsso,35\n", 4, "perhaps a total, row 4:"),
        ("Who,Due,Paid\nA,4,2\nB,6,1\nTotal Gym,10,0\nC,3,0\nTotal,23,3\n", 4, "perhaps a total, row 4:"),
        ("Al,500\nBo,600\nTenant,Rent,Note\nCy,700,x\nDi,810,y\n", 2, "above the heading, rows 1, 2"),
        (LEDGER + "Total due,,99\n", 5, "perhaps a total, row 6"),
        ("Who,Amount\nNorth,350\nAna,100\nBo,250\nSouth,7\nCy,7\n", 5, "perhaps a total, row 2"),
        ("Item,Amount\nA,5\nB,4\nTotal in,9\nC,1\nD,2\nTotal out,3\nProfit,6\n", 5, "a total, row 8"),
        ("Name,Team,Hours\nAna,X,1\nBo,X,1\nCy,X,1\nDi,,3\n", 4, "perhaps a total, row 5"),
        ("Team,Name,Hours\nX,Ana,1\n,Bo,5\nY,Cy,1\n", 3, "the same as above"),
        (LEDGER + "Fuel,Subtotal,99\n", 5, "perhaps a total"),
        (LEDGER.replace("Fuel,Jan", "Tax,,\nFuel,Jan"), 4, "section titles, row 4"),
        (LEDGER + "Tax,Mar,1,50\n", 5, "more cells than the heading has in row 6"),
        (LEDGER.replace("Fuel,Jan", 'Fuel,"Jan'), 3, "may be unclosed"),
        (LEDGER + "\nName,Role,Rate\nAna,Lead,90\n", 4, "another table starts"),
        (LEDGER.partition("\n")[2], 4, "No row names the columns"),
    ],
)
def test_what_is_uncertain_is_a_doubt(opened, text, count, doubt):
    rows, _, doubts = asked(opened(text), "from data")
    assert len(rows) == count and doubt in doubts


@pytest.mark.parametrize(
    ("text", "columns", "count"),
    [
        (
            ",Q1,,Q2,\nSite,Plan,Done,Plan,Done\nA,1,2,3,4\nB,5,6,7,9\n",
            "Site|Q1 Plan|Q1 Done|Q2 Plan|Q2 Done",
            2,
        ),
        ("Site,Depth,Load\n,(m),(kN)\nA,1,2\nB,5,6\n", "Site|Depth|Load", 2),
        ("Block,2024,2025\nQuay,1900,2100\nDock,1800,2000\n", "Block|2024|2025", 2),
        ("Name,Amount\nAna,\nBo,5\nMax,7\n", "Name|Amount", 3),
        ("Account,2025,2026\nRent,10,20\nFuel,5,6\n", "Account|2025|2026", 2),
        ("Name,Amount\nAna,pending\nBo,5\nCy,6\nDi,\n", "Name|Amount|Amount as written", 4),
        ("Staff list\nName,Role\nAna,Lead\nBo,\n", "Name|Role", 2),
        ("Test,Part,mg\nLead,Total,5\nLead,Dissolved,5\nZinc,Total,7\n", "Test|Part|mg", 3),
        ("a,A,_row\n1,2,3\n", "a|A_2|_row_2", 1),
        ("Name,Amount\n", "Name|Amount", 0),
    ],
)
def test_headings(opened, text, columns, count):
    [source] = opened(text).sources
    assert ("|".join(source.table.columns), source.table.rows) == (columns, count)


def test_a_full_row_with_no_label_is_never_a_total(opened):
    text = "Account,Line,Amount\n40,1,12.5\n40,2,25\n40 Total,,37.5\n41,3,7\n41 Total,,7\nGrand Total,,44.5\n"
    rows, _, doubts = asked(opened(text))
    assert (rows, doubts) == ([[3, D("44.5")]], "")


@pytest.mark.parametrize(
    ("cells", "total", "note", "is_doubt"),
    [
        ([(50, '""0.00" Dr"'), (12, '""0.00" Cr"')], 38, "Cr, which count as negative", False),
        ([(50, '0" Dr";0" Cr"'), (-12, '0" Dr";0" Cr"')], 38, "Cr, which count as negative", False),
        ([(50, '0" Cr";0" Dr"'), (-12, '0" Cr";0" Dr"')], 38, "Dr, which count as negative", False),
        ([(50, '0" kg"'), (12, '0" t"')], 62, "mixes kg, t", True),
        ([(50, '0" kg"'), (12, '0" kg"')], 62, "shown with “kg”", False),
        ([(5000, '0,"k"'), (12, "0.00E+00")], 5012, "full numbers", False),
    ],
)
def test_what_a_format_adds_reaches_the_table_or_a_note(opened, cells, total, note, is_doubt):
    def fill(made, sheet):
        sheet.write_column(0, 0, ["Name", "Ana", "Bo"])
        sheet.write(0, 1, "Amount")
        for at, (value, code) in enumerate(cells, 1):
            sheet.write(at, 1, value, made.add_format({"num_format": code}))

    rows, notes, doubts = asked(opened(book(fill)))
    assert rows == [[2, total]] and note in notes and bool(doubts) == is_doubt


def test_a_sum_of_its_own_column_is_a_total_and_a_running_sum_is_not(opened):
    def fill(made, sheet):
        sheet.write_column(0, 0, ["Name", "Ana", "Bo", "North"])
        sheet.write_column(0, 1, ["Amount", 5, 6])
        sheet.write_column(0, 2, ["So far", 5])
        sheet.write_formula("C3", "=SUM(B2:B3)", value=11)
        sheet.write_formula("B4", "=SUM(B2:B3)", value=11)

    assert asked(opened(book(fill)))[::2] == ([[2, 11]], "")


def test_the_rows_just_above_added_with_plus_are_a_total_and_other_rows_are_not(opened):
    def fill(made, sheet):
        sheet.write_column(0, 0, ["Name", "Ana", "Bo", "North", "Cy", "Di", "South", "Firm", "Ed"])
        sheet.write_column(0, 1, ["Amount", 5, 6, None, 7, 9])
        formulas = {"B4": ("=B2+B3", 11), "B7": ("=B5+B6", 16), "B8": ("=B4+B7", 27), "B9": ("=B2+B5", 12)}
        for cell, (formula, value) in formulas.items():
            sheet.write_formula(cell, formula, value=value)

    assert asked(opened(book(fill)))[0] == [[5, 39]]


def test_a_column_of_currencies_must_be_used_with_its_amounts(opened):
    sheets = opened("Who,Paid in,Amount\nAna,GBP,5\nBo,EUR,7\n")
    assert "(EUR, GBP)" in asked(sheets)[2]
    assert not asked(sheets, 'select "Paid in", sum(amount) from data group by 1')[2]


def test_the_card_says_which_rows_and_sheets_were_not_counted(opened):
    def fill(made, sheet):
        for one in (sheet, made.add_worksheet("Feb")):
            one.write_column(0, 0, ["Name", "Ana", "Bo", "Total"])
            one.write_column(0, 1, ["Amount", 5, 6, 11])
        made.add_worksheet("Rates").write_column(0, 0, ["Rate", 2])

    sheets, tool = opened(book(fill)), QueryTables(paths=["a.xlsx"])
    runs = [tool._record(sheets, sheets.query(sql)[0], b"") for sql in (SUM, "from feb")]
    said = "In a.xlsx: Ledger: row 4 left out as totals · Not queried, with like columns: Feb"
    assert left_out_line(runs[:1]) == said and "Not queried" not in left_out_line(runs)
    [kept] = inherited(Record("", 1, "", queries=tuple(runs[:1])))
    assert kept.endswith(said)


def test_serial_dates_and_two_spellings_are_noted(opened):
    notes = asked(opened("Date,Item\n46027,Fuel\n46030,fuel\n"), "from data")[1]
    assert "as Excel counts them" in notes and "both “Fuel” and “fuel”" in notes


def test_a_workbook_s_looks_are_told(opened):
    def fill(made, sheet):
        sheet.write_row(0, 0, ["Code", "Site", "Day", "Amount"])
        for at, amount in enumerate([0.1, 0.2, "1,000.50", 4], 1):
            sheet.write(at, 0, at, made.add_format({"num_format": "0000"}))
            sheet.write_datetime(at, 2, date(2026, 1, at), made.add_format({"num_format": "dd/mm/yy"}))
            sheet.write(at, 3, amount, made.add_format({"font_strikeout": at == 4}))
        sheet.merge_range(1, 1, 5, 1, "North")
        sheet.set_row(2, options={"hidden": True})
        sheet.write_row(5, 2, ["2026-01-09", "=D2*2"])
        made.add_worksheet("Rates").write_column(0, 0, ["Rate", 2])

    sheets = opened(book(fill))
    rows, notes, doubts = asked(
        sheets, "select min(code), site, max(day), sum(amount) from ledger group by 2"
    )
    assert rows == [["0001", "North", "2026-01-09", D("1004.80")]] and "stored as text" in notes
    assert all(one in doubts for one in ("hidden in the workbook: row 3", "struck out", "no saved result"))
    assert asked(sheets, "select _row from data_rows where _mark is null")[0] == [[2], [4], [6]]
    assert asked(sheets, "from rates")[0] == [[2]]


def test_an_ods_gives_its_values_and_not_what_they_are_shown_as(opened):
    def cell(shown, value=None):
        kind = f'"float" office:value="{value}"' if value else '"string"'
        return f"<table:table-cell office:value-type={kind}><text:p>{shown}</text:p></table:table-cell>"

    rows = [
        cell("Code") + cell("Amount"),
        cell("007", 7) + cell("$1.26", 1.255),
        cell("a [b]") + cell("€2", 2),
    ]
    spaces = " ".join(
        f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"'
        for one in ("office", "table", "text")
    )
    with ZipFile(file := io.BytesIO(), "w") as ods:
        ods.writestr("META-INF/manifest.xml", "<manifest/>")
        ods.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="A">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    found, _, doubts = asked(opened(file.getvalue()), "from data")
    assert found == [["007", D("1.255"), "$"], ["a [b]", 2, "€"]] and "mixes $, €" in doubts


def test_files_are_joined_and_what_was_left_out_can_be_listed(isolated):
    sheets = isolated(("a.csv", f"{LEDGER}Total,,36.50".encode()), ("b.csv", b"Account,Rate\nRent,2\n"))
    found = sheets.query("select sum(amount * rate) from data join data2 using (account)")[0]
    assert found.rows == [[D("60.60")]] and [one.path for one in found.read] == ["a.csv", "b.csv"]
    assert sheets.query("from data_left_out")[0].rows == [[6, "totals", "Total | 36.50"]]


def test_a_query_reaches_nothing_but_its_tables(isolated, tmp_path):
    (other := tmp_path / "other.csv").write_text("word\nmarker\n")
    sheets = isolated(("a.csv", LEDGER.encode()))
    for sql, why in [
        (f"from read_csv('{other}')", "only the tables"),
        (f"from glob('{tmp_path}/*'), data", "only the tables"),
        (f"copy data to '{tmp_path}/out.csv'", "Only one SELECT"),
        ("set enable_external_access = true", "Only one SELECT"),
        ("load json", "Only one SELECT"),
        ("select 1; select 2", "Only one SELECT"),
        ("select amont from data", "Amount"),
    ]:
        with pytest.raises(Refused, match=why):
            sheets.query(sql)
    assert not (tmp_path / "out.csv").exists()


def test_too_many_cells_are_refused_before_they_are_loaded(monkeypatch):
    monkeypatch.setattr(file_limits, "MAX_TABLE_CELLS", 20)
    sheets = [workbook.Sheet(name, ["A", "B"], [[1, 2]] * 4) for name in "XYZ"]
    assert len(list(load.sheets_of(workbook.as_xlsx(sheets[:2]), "workbook"))) == 2
    monkeypatch.setattr("storage.documents.parsers.workbook.opened", lambda *_: pytest.fail("It was loaded"))
    for data, kind in (workbook.as_xlsx(sheets), "workbook"), (b"a,b\n" * 11, "delimited"):
        with pytest.raises(Refused, match="over 20 cells"):
            next(load.sheets_of(data, kind))


def test_limits_on_rows_and_time(isolated, monkeypatch):
    sheets = isolated(("a.csv", LEDGER.encode()))
    found = sheets.query("from data, range(100)")[0]
    assert (len(found.rows), found.total) == (file_limits.SHOWN_ROWS, 400)
    monkeypatch.setattr(file_limits, "WORKER_SECONDS", 0.2)
    with pytest.raises(Refused, match="did not end within"):
        sheets.query("select sum(hash(range)) from range(100000000000)")


def test_text_stays_text_in_a_workbook_and_a_csv():
    texts = ["=1+1", "0012", "http://example.com", "<r>a&b</r>", "-5"]
    row = [*texts, D("-5.10"), date(2026, 1, 2), 10**17 + 1, None]
    columns = [f"=c{at}" for at in range(len(row))]
    data = workbook.as_xlsx([workbook.Sheet("a/b", columns, [row])])
    read = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_name("a b", load_merged_cells=False)
    assert read.to_python() == [columns, [*texts, -5.1, date(2026, 1, 2), "100000000000000001", ""]]
    assert b"<f>" not in ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert workbook.as_csv(["@a", "b"], [["=1+1", D("-5.10")]]) == "\ufeff'@a,b\r\n'=1+1,-5.10\r\n".encode()


def test_bars_are_to_scale_and_none_is_left_out():
    image = Image.open(io.BytesIO(chart.chart("T", ["a", "b"], [["x", D(40)], ["y", D(-10)], ["z", None]])))
    blue = bytes.fromhex(chart.COLOURS[0][1:])
    lines = (image.crop((0, y, image.width, y + 1)).tobytes() for y in range(image.height))
    short, long = sorted({line.count(blue) for line in lines if line.count(blue) > 50})
    assert long / short == pytest.approx(4, abs=0.05)
    for rows, why in [([["x", 1]] * 61, "60 bars"), ([["x", "1"]], "not all numbers"), ([], "no numbers")]:
        with pytest.raises(Refused, match=why):
            chart.chart("T", ["a", "b"], rows)


def test_a_column_of_amounts_read_at_once_is_as_if_each_were_read_by_itself(monkeypatch):
    pick = random.Random(1)
    commas = ["", "0", "-0,00", "7", "0,125", "1.234", "1,234", "-1.234,50", "12 345 678,9", "1234567,123"]
    odd = [
        "1.5",
        "01,50",
        "1.23,4",
        "1.234 567,8",
        "1234.567",
        "1" * 16,
        "n/a",
        "5,00 €",
        "1,5\n2,5",
        1.234,
        "-",
    ]
    samples = [pick.choices(commas, k=3) + pick.choices(odd, k=pick.randrange(2)) for _ in range(300)]
    samples += [[str(cell).translate(str.maketrans(",.", ".,")) for cell in cells] for cells in samples]

    def read(cells):
        column = columns.Column(cells, range(len(cells)), Cells("", []))
        return column.marks, column.typed(column.marks, set())

    at_once = list(map(read, samples))
    assert read(["-1.234,50", "", "1.234"])[1][:2] == ("DECIMAL(38,2)", ["-1234.50", "", "1234"])
    monkeypatch.setattr(columns, "_GROUPED_NUMBERS", {})
    assert at_once == list(map(read, samples))


def test_a_date_is_not_taken_for_a_whole_day_that_has_later_times(opened):
    sheets = opened("Day,Amount\n2026-12-01 09:00,100\n2026-12-31 15:00,250\n2027-01-02,7\n")
    total = "select sum(amount) from data where "
    for wrong in (
        "day between '2026-12-01' and '2026-12-31'",
        "last_day(date '2026-12-01') >= data.day",
        "day in ('2026-12-31')",
    ):
        with pytest.raises(Refused, match="2026-12-31 alone means its midnight"):
            sheets.query(total + wrong)
    for right in (
        total + "day::date between '2026-12-01' and '2026-12-31'",
        total + "day between '2026-12-01' and '2027-01-01' and day <= '2026-12-31 23:59' and day = day",
        "select sum(amount) from (select day::date as day, amount from data) where day <= '2026-12-31'",
    ):
        rows, notes, doubts = asked(sheets, right)
        assert rows == [[350]] and "has times of day" in notes and not doubts


def test_durations_and_a_hidden_column_with_a_namesake_are_noted(opened):
    def fill(made, sheet):
        for at, row in enumerate([("Price", "Price", "Hours"), (1, 10, "8:15"), (10, 100, "26:00")]):
            sheet.write_row(at, 0, row)
        sheet.set_column(0, 0, options={"hidden": True})

    sheets = opened(book(fill))
    assert "hidden column A" in asked(sheets, "select sum(price) from data")[2]
    rows, notes, doubts = asked(sheets, "select max(epoch(hours::interval)) / 3600, sum(price_2) from data")
    assert rows == [[26, 110]] and "has times as text" in notes and not doubts
