"""A section's title directly under the heading is no part of it, and rows with no section are noted."""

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
