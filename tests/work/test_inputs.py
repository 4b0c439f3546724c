"""Inputs as people type and paste them: each gives the clean result, or a question that names the cell."""

import json
import time
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.layouts import markdown
from storage.layouts.content import Cover, content
from tests.work.firm import fields
from tests.work.test_specs import rules, spec
from tests.world import in_days
from tree.deliverables import evaluate, questioned
from tree.fields import as_typed, take
from tree.tasks import Field
from tree.times import DAY, date_of

REPORT = spec("""
fields:
  - {key: tested, type: date, optional: true}
  - key: tests
    columns: [location, {key: dry_density, unit: pcf}, {key: share, formula: dry_density / 2, places: 1}]
checks: [{name: Dense, each: tests, test: share > 50}]
""")
ROWS = [{"location": "North", "dry_density": "112.3"}, {"location": "South", "dry_density": "108.5"}]
TODAY = date(2027, 3, 10)


def judged(tests=ROWS, confirmed=(), **more):
    return questioned(REPORT, evaluate(REPORT, {"tests": tests, **more}, rules()), TODAY, confirmed)


@pytest.mark.parametrize(
    "typed",
    [
        "North,112.3 PCF\rSouth,1.085E+02",
        "\ufeffLocation\tDry density\t\r\nNorth\t112.3\t\r\nSouth\t108.5\t\r\n\t\t",
        "North,112.3\n,\nSouth,108.5,\n,",
        'sep=;\nDRY_DENSITY [lb/ft³];Location\n112,3;"North"\n108,5;South',
        "Field tests\n\nLocation | Dry density, pcf\nNorth | 112.3\nLocation | Dry density, pcf\nSouth | 108.5",
        "```csv\nNorth,１１２．３\nSouth,108.5\n```",
        "| North | 112.3 |\n| South | 108.5 |",
        "Location | Dry density (pcf) | Share\n--- | --: | --:\n**North** | 112.3 | 9\nSouth | 108.5 | 9",
    ],
)
def test_an_ordinary_table_gives_the_clean_result(typed):
    assert judged(typed) == judged() and judged().verdict == "pass"


def test_a_point_among_decimal_commas_may_be_for_thousands():
    assert "Dry density in row 2 is 1.085, but other" in judged("North | 112,3\nSouth | 1.085").questions[0]
    assert judged("North | 112.3\nSouth | 1.085").verdict == "fail"


def test_the_table_that_a_card_shows_can_be_pasted_back():
    found = judged([{"location": "13+50 | *N* _a_ [1]", "dry_density": "99"}, *ROWS])
    shown = "\n\n".join(markdown.body(REPORT.fields, content(REPORT, found, Cover(), {})))
    assert judged(shown[shown.index("**Tests**") :]) == found


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Location | Density\nNorth | 112.3", 'no column "Density"'),
        ("Location | Dry density (kg/m3)\nNorth | 112.3", "Give it in pcf"),
        ("North | 112.3 | 7", '"7" in row 1 is under no column'),
        ('North | 112.3\n" | 90\n" | 108.5', "not closed"),
        ('"North | 112.3', "not closed"),
        ("North | 112.3\nSouth | 1,085", "Dry density in row 2 is 1,085, which could be 1085 or 1.085"),
        ("North | 112.3 kPa", 'Dry density in row 1 must be a plain number in pcf, not "112.3 kPa"'),
        ("North | 1e99999999", "Dry density in row 1 has over 20 digits"),
    ],
)
def test_what_cannot_be_read_is_named_and_kept(typed, words):
    found = judged(typed)
    assert words in " ".join((*found.questions, *found.faults)) and not found.verdict
    assert as_typed(REPORT.fields[1], found.fields["tests"]) == typed


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        *((text, "2027-03-04") for text in ("4 Mar 2027", "Thursday, March 4th, 2027", "04-MAR-2027")),
        *((text, "2027-03-04") for text in ("2027/3/4", "20270304", "2027-03-04 00:00:00")),
        *((text, "2026-09-15") for text in ("9/15/2026", "15.09.2026", "15 Sept. 2026")),
        *((text, "short year") for text in ("9/15/26", "0026-09-15", "15-Sep-26")),
        ("3/4/2027", "could be 2027-03-04 or 2027-04-03"),
        *((text, "must be a date") for text in ("31 Feb 2027", "46450", "yesterday")),
    ],
)
def test_dates(typed, read):
    found = judged(tested=typed)
    assert found.fields["tested"] == read if found.sound else read in str(found.questions + found.faults)
    assert found.sound == read[0].isdigit()


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("1,234.5", "1234.5"),
        ("1.234,5", "1234.5"),
        ("1,234,567", "1234567"),
        ("−$5", "-5"),
        ("0,125", "0.125"),
    ],
)
def test_numbers(typed, read):
    assert take([Field("a", "A", "number", "$")], {"a": typed}).fields == {"a": read}


@pytest.mark.parametrize(
    ("row", "tested", "doubt"),
    [
        ("Total | 220.8", "", "row 3 (Total | 220.8) looks like a total"),
        ("AVG. of 2 tests: | 110", "", "looks like a total or an average"),
        ("Mean density | 110.4", "", "looks like a total or an average"),
        ("Razem | 220.8", "", "looks like a total"),
        ("north | 112.30", "", "row 3 (north | 112.30) repeats row 1"),
        ("", "2072-03-04", "Tested is 2072-03-04, over 18 months from now"),
        ("", "2025-03-04", "over 18 months ago"),
        ("Total station 4 | 111", "2026-03-04", ""),
        ("North | 114", "", ""),
    ],
)
def test_a_likely_slip_has_no_verdict_until_it_is_confirmed(row, tested, doubt):
    typed = f"North | 112.3\nSouth | 108.5\n{row}"
    asked = judged(typed, tested=tested, confirmed=["Something else."])
    assert (asked.sound, asked.verdict) == ((False, "") if doubt else (True, "pass"))
    assert doubt in " ".join(asked.doubts)
    kept = judged(typed, asked.doubts, tested=tested)
    assert (kept.verdict, kept.confirmed) == ("pass", asked.doubts)


CELLS = st.one_of(st.text('a1 ,;|"-\\*:', max_size=5), st.sampled_from(["a", "B", "c"]))


@given(st.integers(1, 3), st.lists(st.fixed_dictionaries(dict.fromkeys("abc", CELLS)), max_size=4))
def test_any_table_comes_back_from_a_form_the_same(width, rows):
    keys = "abc"[:width]
    table = Field("t", "T", "table", columns=tuple(Field(key, key, optional=True) for key in keys))
    taken = take([table], {"t": [{key: row[key] for key in keys} for row in rows]}).fields
    assert take([table], {"t": as_typed(table, taken.get("t", []))}).fields == taken


def test_a_test_dated_before_a_change_of_its_limit_says_what_the_limit_was(scanned, monkeypatch):
    now, day = time.time(), in_days(5)
    monkeypatch.setattr(time, "time", lambda: now + 10 * DAY)
    id = scanned.ok("rule", "edit", "R-30", "Reach 99 %.", "--use-text")["proposal"]
    scanned.ok("--as", "owner", "approve", id, "--unchecked")

    def card(tested, *more):
        id = scanned.ok(
            "--as", "tech", "fill", "density-report", "26GT301", *more, json.dumps(fields(tested=tested))
        )
        return id["answer"], scanned("why", id["answer"]).out

    id, shown = card(day)
    assert f"On {day} (" in shown and "it was compaction.min=98 [R-30 v1]" in shown
    id, shown = card(day, "--revises", id)
    assert shown.count("Judged by today's limit") == 1
    assert "Judged by today's limit" not in card(str(date_of(time.time())), "--revises", id)[1]
