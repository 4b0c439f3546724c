"""Inputs as people type and paste them: each gives the clean result, or a question that names the cell."""

import asyncio
import json
import time
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands.parser import parse, tokenize
from bot.commands.review.decide import Accept
from storage.documents.writers import markdown
from storage.documents.writers.content import Cover, content
from tests.fakes.claude import Use
from tests.support.deliverable_firm import cards, fields
from tests.support.specs import rules, spec
from tests.support.world import HARBOR, TECH, in_days
from tree.deliverables.carried_values import carried, questions
from tree.deliverables.evaluation import evaluate, questioned
from tree.deliverables.spec import Field
from tree.deliverables.summary_rows import summary_rows
from tree.deliverables.values import as_typed, take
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
    assert f"On {day} (" in shown and "it was compaction.min=98 % [R-30 v1]" in shown
    id, shown = card(day, "--revises", id)
    assert shown.count("Judged by today's limit") == 1
    assert "Judged by today's limit" not in card(str(date_of(time.time())), "--revises", id)[1]


WATER = "{fields: [%s], checks: [{name: Low, test: '%s'}]}"
IN_MG = WATER % ("{key: lead, unit: mg/L}, {key: notes, optional: true}", "lead <= 0.01")
IN_UG = WATER % ("{key: lead, unit: µg/L}, {key: notes, optional: true}", "lead <= 10")


def define(firm, text):
    firm.land("tech", "geo-lead", "task", "define", "geo", "water", text)


def fill(firm, *more):
    return firm("--as", "tech", "fill", "water", "26GT301", *more)


def filled(firm, *more):
    return firm.ok("--as", "tech", "fill", "water", "26GT301", *more)


def said(ran):
    return " ".join((ran.out + ran.err).split())


def test_a_number_is_not_carried_into_another_unit(scanned):
    define(scanned, IN_MG)
    id = filled(scanned, "{lead: 0.05}")["answer"]
    define(scanned, IN_UG)
    assert "would now be PASS" not in said(scanned("answer", id))
    assert 'in µg/L, not "0.05 mg/L"' in said(fill(scanned, "{notes: hi}", "--revises", id, "--anyway"))
    assert "was given as 0.05 in mg/L" in said(fill(scanned, "{lead: 0.050}", "--revises", id))
    made = filled(scanned, "{lead: 50}", "--revises", id)
    assert made["verdict"] == "fail"
    assert "Lead: was in mg/L, now in µg/L" in said(scanned("answer", made["answer"]))


def test_a_value_that_lost_its_field_is_asked_about_and_listed(scanned):
    define(scanned, IN_MG)
    id = filled(scanned, "{lead: 0.05, notes: Do not drink}")["answer"]
    define(scanned, IN_MG.replace("notes", "remarks"))
    assert '"Do not drink" is left out' in said(fill(scanned, "{lead: 0.06}", "--revises", id))
    made = filled(scanned, "{lead: 0.06}", "--revises", id, "--anyway")
    assert "Notes: removed from the task type (was Do not drink)" in said(scanned("answer", made["answer"]))


def test_pasted_words_that_are_left_out_are_asked_about(scanned):
    table = "{key: taps, columns: [place, {key: cfu, type: number}]}"
    define(scanned, "{fields: [" + table + "], checks: [{name: Low, each: taps, test: cfu <= 100}]}")
    for typed, words in (
        ("Gym tap dead, FAILED\nPlace | Cfu\nBar | 5", '"Gym tap dead, FAILED" above its headings'),
        ("Place | Cfu | Verdict\nBar | 5 | FAIL", 'row 1 was pasted with the verdict "FAIL"'),
        ("Taps\nPlace | Cfu | Verdict\nBar | 500 | FAIL", "waiting for review"),
    ):
        assert words in said(fill(scanned, json.dumps({"taps": typed})))


@pytest.mark.parametrize(
    ("typed", "asked"),
    [("Kitchen | 5\nBar 500", True), ("Tap 1 | 5\nTap 2 500", True), ("Tap 1 | 5\nTap 2\nT-4", False)],
)
def test_a_reading_that_ran_into_its_place_is_asked_about(typed, asked):
    taps = spec("""
fields: [{key: taps, columns: [place, {key: cfu, type: number, optional: true}]}]
checks: [{name: Low, each: taps, test: not given(cfu) or cfu <= 100}]
""")
    found = questioned(taps, evaluate(taps, {"taps": typed}, rules()), TODAY)
    assert (found.verdict, "has no Cfu" in str(found.doubts)) == (("", True) if asked else ("pass", False))


def test_several_numbers_are_not_taken_for_a_date():
    one = spec("{fields: [a, b], checks: [{name: Low, test: a <= b}]}")
    assert 'must be a plain number, not "10 20 30"' in str(
        evaluate(one, {"a": "10 20 30", "b": 5}, rules()).faults
    )


def test_braces_after_an_option_need_no_quotes():
    typed = 'accept A-12345678 --values {cert: "R 1", by: {a: b}} --minutes 5'
    command = parse(tokenize(typed), {"accept": Accept}, lambda _: False)
    assert (command.values, command.minutes) == ('{cert: "R 1", by: {a: b}}', 5)


async def test_a_form_that_was_opened_under_another_unit_files_nothing(office):
    await asyncio.to_thread(define, office.cli, IN_MG)
    office.claude.script(
        Use("tasks_start", {"type": "water"}), Use("tasks_deliver", {"fields": {"lead": "0.05"}})
    )
    thread = (await office.slack.mention(TECH, HARBOR, "Lead was 0.05.")).ts
    [card] = await cards(office, HARBOR, thread)
    form = await office.form(TECH, card, "Edit values…")
    await asyncio.to_thread(define, office.cli, IN_UG)
    await office.slack.submit(TECH, form, {"Lead (mg/L)": "0.06"})
    assert "have changed since you began" in str(form.errors)
    form = await office.form(TECH, card, "Edit values…")
    await office.slack.submit(TECH, form, {})
    assert "0.05 mg/L" in str(form.errors)

    again = {"fields": {"lead": "0.05", "notes": "Kitchen"}, "document": "correction"}
    office.claude.script(Use("tasks_deliver", again))
    await office.slack.mention(TECH, HARBOR, "Note that it was the kitchen.", thread)
    second = (await cards(office, HARBOR, thread, 2))[1]
    assert "was given as 0.05 in mg/L" in second.markdown and "Accept" not in second.buttons


def test_a_column_is_carried_like_a_field():
    then, now = (
        spec("{fields: [{key: t, columns: [place, " + columns + "]}]}").fields
        for columns in ("{key: n, unit: cfu/L}, by", "{key: n, unit: cfu/mL}")
    )
    before = {"t": [{"place": "Bar", "n": "50", "by": "Tim"}]}
    start = carried(then, now, before)
    assert start == {"t": [{"place": "Bar", "n": "50 cfu/L"}]} and not take(now, start).whole
    assert '"Tim" is left out' in str(list(questions(then, now, before, start)))
    assert carried(then, then, before) == before and not list(questions(then, then, before, {}))


@pytest.mark.parametrize(("velocity", "expected"), [("0.44", set()), ("0.50", {2}), ("0.99", {2})])
def test_one_column_that_is_a_mean_by_chance_makes_no_summary_row(velocity, expected):
    columns = [Field("hood", "Hood", "text"), Field("v", "V", "number"), Field("n", "N", "number")]
    rows = [("H1", "0.52", "58"), ("H2", "0.47", "61"), ("last hood", velocity, "60")]
    assert (
        summary_rows(columns, [dict(zip(("hood", "v", "n"), row, strict=True)) for row in rows], ())
        == expected
    )
