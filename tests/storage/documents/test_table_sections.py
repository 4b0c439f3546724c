"""A section's title directly under the heading is no part of it. A section ends at its subtotal."""

import pytest

from tests.storage.documents.test_tables import asked, isolated, opened  # noqa: F401

WIDE = "2026-01-31,Ace,40\n2026-06-30,Ace,42\nTotal,,82\n\nRepairs\n2026-04-03,Joe,9\n2026-05-03,Joe,7\nTotal,,16\n"
NARROW = WIDE.replace("Ace,", "").replace("Joe,", "").replace(",,", ",")


@pytest.mark.parametrize("title", ["Cleaning - common parts", "Rent", "HR", "(a) Cleaning"])
@pytest.mark.parametrize(
    ("heading", "rows"),
    [
        ("Date,Who,Net", WIDE),
        ("Date,Who,Net\n,,(GBP)", WIDE),
        ("Date,Who,Net", WIDE.replace("-", "")),
        ("Date,Net", NARROW),
        ("Date,Net", NARROW.replace("2026-", "Item ")),
    ],
)
def test_the_first_title_is_a_section(opened, heading, rows, title):  # noqa: F811
    sql = "select _section, sum(Net), count(Date) from data_rows group by 1 order by 2 desc"
    found, notes, _ = asked(opened(f"{heading}\n{title}\n{rows}"), sql)
    assert found == [[title, 82, 2], ["Repairs", 16, 2]] and "no _section" not in notes


@pytest.mark.parametrize("unit", ["m", "(m bgl)", "kPa", "%", "£"])
def test_a_lone_unit_stays_in_the_heading(opened, unit):  # noqa: F811
    found, notes, _ = asked(opened(f"Depth,Soil,Blows\n{unit},,\n1,Clay,4\n2,Sand,9\n"), "from data")
    assert len(found) == 2 and f"“Depth” has “{unit}” under its heading" in notes


def test_rows_with_no_section_are_noted(opened):  # noqa: F811
    sheets = opened(f"Date,Who,Net\n{WIDE}")
    said = "There is no _section (it is NULL) for rows 2, 3"
    assert said in asked(sheets, "select sum(Net) from data_rows where _section = 'Repairs'")[1]
    assert asked(sheets, "select sum(Net) from data")[::2] == ([[98]], "")


SOFT = "Item,Who,Net\nSoft\nClean,a,120\nGuard,b,81\nTotal soft,,201\n\n"
HARD = "Hard\nLifts,c,30\nRoof,d,52\n"
LOOSE = "Cover,e,64\nFee,f,29\n"
BY_SECTION = "select _section, sum(Net) from data_rows group by 1"


@pytest.mark.parametrize(
    ("rest", "sums", "doubt"),
    [
        (f"{HARD}Total hard,,82\n\n{LOOSE}\nTotal,,376", {"Hard": 82, None: 93}, ""),
        (f"{HARD}Subtotal,,82\n{LOOSE}Total,,376", {"Hard": 82, None: 93}, ""),
        (f"{HARD}\n{LOOSE}Total hard,,175", {"Hard": 175}, ""),
        (f"{HARD}Subtotal,,82\n{LOOSE}Total hard,,175", {"Hard": 175}, ""),
        (f"{HARD}Total Fitness,g,7\n{LOOSE}Total hard,,182", {"Hard": 182}, ""),
        (f"{HARD}Total,,283", {"Hard": 82}, ""),
        (
            f"Site\n{HARD}Total hard,,82\n{LOOSE}Total site,,175\nTax,g,5",
            {"Hard": 82, "Site": 93, None: 5},
            "",
        ),
        (f"{HARD}\n{LOOSE}", {"Hard": 82, None: 93}, "end at the blank row 10. It may also hold rows 11, 12"),
        (f"{HARD}Total hard,,90\n{LOOSE}", {"Hard": 82, None: 183}, "its rows (8–9) add up to 82"),
    ],
)
def test_where_a_section_ends(opened, rest, sums, doubt):  # noqa: F811
    found = opened(SOFT + rest).query(BY_SECTION)[0]
    doubts = " ".join(one.text for _, one in found.notes if one.doubt and one.column == "_section")
    assert dict(found.rows) == {"Soft": 201} | sums
    assert doubt in doubts and bool(doubt) == bool(doubts)


def test_only_a_query_that_uses_sections_gets_their_rows(opened):  # noqa: F811
    sheets = opened(f"{SOFT}{HARD}Total hard,,82\n{LOOSE}")
    said = "“Soft” rows 3–4, “Hard” rows 8–9, no section rows 11–12"
    for sql in BY_SECTION, "from data_rows", "select Net from (from data_rows) where _SECTION = 'Hard'":
        assert any(said in one.text and said in one.brief for _, one in sheets.query(sql)[0].notes)
    for sql in "from data", "select Net from data_rows":
        assert said not in asked(sheets, sql)[1]
