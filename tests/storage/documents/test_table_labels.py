"""A label that looks like a number stays as written, and an amount still sums."""

import io
from decimal import Decimal as D
from zipfile import ZipFile

import pytest

from bot.commands.answers.queries import query_warnings
from bot.tools.query import QueryTables
from bot.tools.query_rows import filled
from storage.documents.spreadsheets.as_text import rows_text
from tests.storage.documents.test_tables import asked, book, isolated, opened  # noqa: F401
from tree.deliverables.spec import Field, Spec
from tree.errors import Refused

BAYS = "Bay,Who,Owed\n1.1,a,12.5\n1.2,b,12.50\n1.10,c,9.25\n10.1,d,100\n1.1,e,1\n"


@pytest.fixture
def load(opened):  # noqa: F811
    return opened


def test_labels_are_grouped_matched_and_posted_as_written(load):
    sheets = load(BAYS)
    made = sheets.query("select bay, sum(owed) o from data group by 1 order by 1", "a.csv")[1]
    assert made.decode().split()[1:] == ["1.1,13.50", "1.10,9.25", "1.2,12.50", "10.1,100.00"]
    for sql, right in {
        "select sum(owed) from data where bay = '1.1'": D("13.5"),
        "select sum(owed) from data where bay in (select bay from data where who = 'c')": D("9.25"),
        "select count(distinct bay) from data": 4,
        "select count(*) from data a join data b using (bay)": 7,
        "select count(*) from data a join data b on a.bay = b.bay": 7,
        "select sum(x) from (select owed x from data) where x > 10": 125,
        "select owed from data order by owed desc limit 1": 100,
        "select count(*) from data where owed::decimal(18,3) = 12.5": 2,
    }.items():
        assert asked(sheets, sql)[::2] == ([[right]], ""), sql
    with pytest.raises(Refused, match=r"both 1\.1 and 1\.10"):
        sheets.query("select count(*) from data where bay = 1.1")
    assert b'formatCode="0.0"' in ZipFile(io.BytesIO(sheets.query("from data", "a.xlsx")[1])).read(
        "xl/styles.xml"
    )


def test_a_text_field_gets_the_cell_as_written(load):
    spec = Spec((Field("t", "T", "table", columns=(Field("bay", "Bay", "text"), Field("n", "N", "number"))),))
    sheets, sql = load(BAYS), "select bay, owed n from data where owed > 0"
    rows = filled(spec, {"t": {"query": "Q"}}, {"query Q": rows_text(sheets.query(sql)[0])})["t"]
    traced = [row.values for row in sheets.trace(sql, ["n"], "").given]
    assert [row["bay"] for row in rows] == ["1.1", "1.2", "1.10", "10.1", "1.1"] and traced == rows


@pytest.mark.parametrize(
    "cells",
    ["1.1 1.10 1.2", "1.2 1.20 1.2.3", "1.10.12 1.11.13 1.2.3", "007 7 8", "1E5 100000 3", "3-4 3 4"],
)
def test_a_workbook_s_text_labels_never_merge(load, cells):
    def fill(_, sheet):
        sheet.write_column(0, 0, ["Ref", *cells.split()])
        sheet.write_column(0, 1, ["Amount", 11, 25, 47])

    rows = asked(load(book(fill)), "select ref, sum(amount) from data group by all order by 2")[0]
    assert [row[0] for row in rows] == cells.split()


def test_the_weightiest_doubt_comes_first(load):
    tool, start = QueryTables(paths=["a.csv"]), "Account,Memo,Amount\nRent,Jan,10\nFuel,Feb,25\n"
    both = [load(start + end) for end in ("Fuel,Subtotal,99\n", "Tax,Mar,1,50\n")]
    said = query_warnings([tool._record(one, one.query("from data")[0], b"") for one in both])
    assert "shifted the rest" in said[0] and "perhaps a total" in said[-1]


def test_stacked_amounts_keep_their_places(load):
    sheets = load("Who,Net,Fee\na,12.25,7.5\nb,1.01,2.5\n")
    sql = "select sum(x) from (select net x from data union all select fee from data)"
    assert asked(sheets, sql)[0] == [[D("23.26")]]


def test_two_files_that_spell_a_number_differently_are_not_joined_in_silence(load, isolated):  # noqa: F811
    sheets = isolated(
        ("a.csv", b"Depth,Soil\n9.5,clay\n1.2,sand\n"), ("b.csv", b"Depth,Blows\n9.50,7\n1.2,4\n")
    )
    with pytest.raises(Refused, match=r"One table has 9\.50? and another 9\.50?"):
        sheets.query("select count(*) from data a join data2 b using (depth)")
    for kind, matches in (("decimal(18,3)", 2), ("varchar", 1)):
        sql = f"select count(*) from data a join data2 b on a.depth::{kind} = b.depth::{kind}"
        assert asked(sheets, sql)[0] == [[matches]]


def test_codes_of_any_length_stay_as_written(load):
    codes = ["0101.21", "8471.00", "8471.30", "8471.3000", "8471.41", "84713.000015"]
    sheets = load("HS code,Amount\n" + "".join(f"{code},{7 * at + 3}\n" for at, code in enumerate(codes)))
    for sql in ('select "HS code", sum(amount) from data group by 1 order by 1', "from data"):
        made = sheets.query(sql, "a.csv")[1].decode().splitlines()[1:]
        assert [line.split(",")[0] for line in made] == codes
    assert b'"0.000000"' in ZipFile(io.BytesIO(sheets.query("from data", "a.xlsx")[1])).read("xl/styles.xml")
    assert asked(sheets, 'select max("HS code") from data')[0] == [[D("84713.000015")]]
