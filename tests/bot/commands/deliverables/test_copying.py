"""A number that Claude left out is judged by the verdict, and its copying is never passed off as verified."""

import asyncio
from datetime import date

import pytest

from bot.commands.deliverables.fill import _put_in, _taken_out
from bot.source_checks.copied_values import NOT_CHECKED, copied
from bot.source_checks.unused_numbers import unused_numbers
from bot.source_checks.value_sources import warnings
from tests.fakes.claude import Use
from tests.support.deliverable_firm import ASKING, accept, cards, deliver
from tests.support.specs import setting, spec
from tests.support.world import CHECKER, HARBOR, TECH, in_days
from tree.deliverables.differences import differences
from tree.deliverables.evaluation import LEFT_OUT, UNSOURCED, evaluate, questioned
from tree.deliverables.spec import Field
from tree.deliverables.unused_numbers import HOLDING, REPLACED

RELEASE = spec("""
fields:
  - {key: seals, choices: [yes, no]}
  - {key: jars, columns: [jar, {key: ph, label: pH}, {key: core, unit: °C}]}
  - {key: remarks, optional: true}
checks:
  - {name: Acid, each: jars, test: ph <= 4.6}
  - {name: Heat, each: jars, test: core >= 85}
  - {name: Seals, test: seals}
""")
JARS = [{"jar": "J1", "ph": "4.1", "core": "88"}, {"jar": "J3", "ph": "4.2", "core": "89"}]
SAID = "J1 pH 4.1 core 88\nJ3 pH 4.2 core 89"
SHEET = "1: A=Jar | B=pH | C=Core | D=Lot\n2: A=J1 | B=4.1 | C=88 | D=7001\n3: A=J3 | B=4.2 | C=89 | D=7002"
RULES = setting("1")


def left_out_numbers(*given, **more):
    return [one for one in unused_numbers(*given, **more) if one.startswith(HOLDING)]


def release(**more):
    return evaluate(RELEASE, {"seals": "yes", "jars": JARS, **more}, RULES)


@pytest.mark.parametrize(
    ("texts", "named"),
    [
        ([SAID, "J2 pH 4.9 core 87"], "4.9"),
        ([SAID, "J2 pH4.9 core 8"], "4.9 8"),
        ([SAID, "J1 was 4,9 on the calibrated meter"], "4.9"),
        ([SAID, "J2 pH >4.6"], "4.6"),
        ([SAID, "J2 only reached 12 °C"], "12"),
        ([SAID, "J2 pH 88 core 4.1"], "88 4.1"),
        ([SAID, "J2 pH 4.4 core 87"], ""),
        ([SAID, "480 jars on line 3, retort 2, at 9:50 on 2027-01-02, 12 kg"], ""),
        ([SAID, "Total 8.3"], ""),
        (["J1 4.1 88\nJ3 4.2 89\nJ2 49 90"], "49"),
        ([SHEET], ""),
        ([f"{SHEET}\n4: A=J2 | B=4.3 | C=0 | D=7003"], "0"),
    ],
)
def test_only_a_left_out_number_that_would_fail_is_named(texts, named):
    found = left_out_numbers(RELEASE, release(), RULES, texts)
    assert sorted(one.removeprefix(LEFT_OUT).partition(",")[0] for one in found) == sorted(named.split())


PULL = spec("""
fields: [{key: tests, columns: [anchor, {key: load, unit: kN}, {key: slip, unit: mm}]}]
checks: [{name: Load, each: tests, test: load >= 20}, {name: Slip, each: tests, test: slip <= 2}]
""")
PULLS = "A1: 24.5 kN, 0.8 mm\nA2: 25.1 kN, 1.1 mm"


def pulled(load="25.1"):
    rows = [{"anchor": "A1", "load": "24.5", "slip": "0.8"}, {"anchor": "A2", "load": load, "slip": "1.1"}]
    return evaluate(PULL, {"tests": rows}, RULES)


@pytest.mark.parametrize(
    "later",
    [
        "A2 should be 19.1, misread the gauge",
        "A2: 19.1 not 25.1",
        "a2 came out at 19.1 on the second look",
        "19.1 not 25.1",
        "make that 19.1",
        "make that 19.1 kN",
        "*19.1",
    ],
)
def test_a_missed_correction_is_tried_and_quoted(later):
    for said, files in (([PULLS, later, "report please"], []), ([later], [PULLS])):
        (warning,) = left_out_numbers(PULL, pulled(), RULES, said, files=files)
        assert warning.startswith(f"{LEFT_OUT}19.1,")
        assert f"“{later}”" in copied(PULL, pulled(), said, {})[-1]


@pytest.mark.parametrize(
    ("later", "load"),
    [
        ("A2: 23.1 not 25.1", "23.1"),
        ("A2 should be 23.1", "23.1"),
        ("A2 was 25.1, should be 23.1", "23.1"),
        ("anchor 2 should be 23.1 (was 25.1)", "23.1"),
        ("A1 to A2 were 28 days old", "25.1"),
        ("sorry, back on site in 20 min", "25.1"),
        ("A2 was pulled at 9:50 on 2027-01-02, at 12 °C", "25.1"),
        ("we are in room 112", "25.1"),
        ("125 mm embedment, 18 mm hole, 3 anchors, all need 20 kN", "25.1"),
    ],
)
def test_a_correction_that_was_taken_and_other_talk_hold_nothing(later, load):
    assert not left_out_numbers(PULL, pulled(load), RULES, [PULLS, later])


@pytest.mark.parametrize("later", ["A2 was taken from level 3", "3 photos to follow", "we are in room 12"])
def test_talk_that_only_its_wording_tells_from_a_failing_reading_holds(later):
    (warning,) = left_out_numbers(PULL, pulled(), RULES, [PULLS, later])
    assert f"“{later}”" in warning


@pytest.mark.parametrize("number", ["23.1", "24.5"])
def test_a_passing_correction_holds_until_its_row_has_it(number):
    (warning,) = left_out_numbers(PULL, pulled(), RULES, [PULLS, f"A2 should be {number}"])
    assert not _put_in(warning, pulled()) and _put_in(warning, pulled(number))


@pytest.mark.parametrize("rows", ["A1 and A2", "A2 and A1", "both A1, A2", "A1 & A2", "A1/A2"])
def test_a_correction_of_two_rows_holds_until_both_have_it(rows):
    (warning,) = left_out_numbers(PULL, pulled("23.1"), RULES, [PULLS, f"{rows} should be 23.1 kN"])
    assert "row “A1”" in warning and "row “A2”" not in warning
    assert not left_out_numbers(PULL, pulled("23.1"), RULES, [PULLS, "A1 is fine and A2 should be 23.1 kN"])


def test_a_correction_in_another_field_than_it_names_holds():
    _, warning = left_out_numbers(PULL, pulled("1.5"), RULES, [PULLS, "A2 slip should be 1.5"])
    assert "row “A2” under “slip”" in warning and not _put_in(warning, pulled("1.5"))


@pytest.mark.parametrize("last", ["make that 23.1", "A2 should be 23.1"])
def test_a_failing_reading_that_a_later_one_replaced_is_called_that(last):
    (warning,) = left_out_numbers(PULL, pulled("23.1"), RULES, [PULLS, "A2 should be 19.1 kN", last])
    assert warning.startswith(f"{REPLACED}19.1") and "has 23.1, written later" in warning
    assert not left_out_numbers(PULL, pulled("23.1"), RULES, [PULLS, "A2 should be 22.1 kN", last])


def test_a_correction_of_another_field_replaces_nothing():
    said = [PULLS, "A2 should be 19.1 kN", "A2 slip should be 1.1"]
    assert left_out_numbers(PULL, pulled("23.1"), RULES, said)[0].startswith(f"{LEFT_OUT}19.1")


def test_messages_that_there_is_no_room_to_quote_are_counted():
    line = copied(PULL, pulled(), [PULLS, *(f"note {at} {'x' * 300}" for at in range(9))], {})[-1]
    assert "A1: 24.5" in line and line.count("“note") == 4 and "note 8" in line and "5 more messages" in line


def test_a_reading_that_only_the_remarks_give_is_left_out():
    assert left_out_numbers(RELEASE, release(remarks="J2 pH 4.9"), RULES, [SAID, "J2 pH 4.9"])


def test_numbers_that_were_not_tried_are_not_taken_to_pass(monkeypatch):
    monkeypatch.setattr("bot.source_checks.unused_numbers.MAX_ROWS_TRIED", 1)
    assert "could try" in left_out_numbers(RELEASE, release(), RULES, [SAID, "pH 4.3, pH 4.4"])[-1]


@pytest.mark.parametrize(
    ("words", "holds"),
    [
        ("Seals: NO", True),
        ("all lids tight", True),
        ("seals no, sorry, seals yes", False),
        ("seals fine", True),
    ],
)
def test_peoples_words_stand_beside_the_values_and_a_contrary_choice_holds(words, holds):
    *held, _, line = copied(RELEASE, release(), [f"{words}\n{SAID}"], {"log.csv": SHEET})
    assert held == ([f"{UNSOURCED}Seals = yes."] if holds else [])
    assert f"“{words} / J1 pH 4.1 core 88 / J3" in line and "log.csv" in line


async def test_a_failing_row_that_is_left_out_holds_accept(office):
    office.claude.script(deliver())
    sent = await office.slack.mention(TECH, HARBOR, f"density-report: {ASKING}\nAlso T6 at 101.5 pcf")
    card = (await cards(office, HARBOR, sent.ts))[0]
    assert "Claude copied" in card.shown and "101.5, in “Also T6" in card.shown
    assert "it would fail “" in card.shown
    await office.settled()  # or the reviewer's own card may be taken for the reply
    held = (await accept(office, CHECKER, card)).shown
    assert "Not accepted yet" in held and "T6 at 101.5 pcf" in held


async def test_a_yes_or_no_from_claude_is_called_unchecked_and_holds_nothing(office):
    cure = "{fields: [cured, wet, {key: hours, type: number}], checks: [{name: Cure, test: cured and hours > 2}]}"
    await asyncio.to_thread(office.cli.land, "tech", "geo-lead", "task", "define", "geo", "cure", cure)
    office.claude.script(Use("tasks_deliver", {"fields": {"cured": "yes", "wet": "no", "hours": "3"}}))
    sent = await office.slack.mention(TECH, HARBOR, "cure: cured yes, wet no, hours 3")
    card, line = (await cards(office, HARBOR, sent.ts))[0], f"{NOT_CHECKED}Cured."
    assert line in card.shown
    await office.settled()
    assert "Accepted." in (await accept(office, CHECKER, card)).shown
    ((id,),) = office.cli.sql("select id from answers")
    assert line in " ".join(office.cli("why", id).out.split())


def test_the_warning_goes_once_the_number_is_entered_and_fails():
    (warning,) = left_out_numbers(RELEASE, release(), RULES, [SAID, "J2 pH 4.9"])
    assert _put_in(warning, release(jars=[*JARS, {"jar": "J2", "ph": "4.9", "core": "87"}]))
    assert not _put_in(warning, release(remarks="4.9"))


FILM = spec("""
fields: [{key: spots, columns: [spot, {key: dft, unit: um}]}]
checks: [{name: Film, each: spots, test: dft >= 250}]
""")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("A-280, B-210, C-290", "210"),
        ("North-280um South-210um East-290um", "210"),
        ("A280 B5 C290", "5"),
        ("A 280 B 210 C 290", "210"),
        ("A 280, B-40, C 290", "40"),
        ("in um:\nA 280\nB 50\nC 290", "50"),
        ("A 280 um\nB 0\nC 290 um", "0"),
        ("dft 280, B 4, dft 290", "4"),
        ("26GT301 DR-004, gauge NG-2, grid 60, A 280 C 290", ""),
        ("batch 204, A 280 C 290", "204"),
    ],
)
def test_a_reading_counts_whatever_touches_it_and_however_low(text, named):
    film = evaluate(FILM, {"spots": [{"spot": "A", "dft": "280"}, {"spot": "C", "dft": "290"}]}, RULES)
    found = left_out_numbers(FILM, film, RULES, [text])
    assert [one.removeprefix(LEFT_OUT).partition(",")[0] for one in found] == named.split()


async def test_a_checked_value_with_no_source_holds_accept(office):
    office.claude.script(deliver(dry_density="113.9"))
    sent = await office.slack.mention(TECH, HARBOR, f"density-report: {ASKING.replace('112.3 and ', '')}")
    card = (await cards(office, HARBOR, sent.ts))[0]
    await office.settled()
    held = (await accept(office, CHECKER, card)).shown
    assert "Not accepted yet" in held and "no source: Dry density = 113.9" in held


def test_the_hold_for_a_value_with_no_source_goes_once_a_person_replaces_it():
    flagged = ["Check these, which are not in the messages or files that Claude was given: Core 88."]
    warning = copied(RELEASE, release(), [SAID, "Seals: yes"], {}, flagged)[0]
    assert not _taken_out(warning, release(remarks="Edited"))
    assert _taken_out(warning, release(jars=JARS[1:]))


COOK = spec("""
fields:
  - {key: trays, columns: [tray, {key: core, unit: °C, type: number}, {key: chill, unit: min, type: number}]}
checks:
  - {name: Heat, each: trays, test: core >= 82}
  - {name: Chill, each: trays, test: chill <= 90}
""")


def cooked(core, chill):
    return evaluate(COOK, {"trays": [{"tray": "A", "core": core, "chill": chill}]}, RULES)


@pytest.mark.parametrize(
    ("text", "core", "chill", "held"),
    [
        ("A 88C 3 hours", "88", "3", ["Chill = 3."]),
        ("A 88C 2h", "88", "2", ["Chill = 2."]),
        ("A 150F 80min", "150", "80", ["Core = 150."]),
        ("A 88C 80min", "88", "80", []),
        ("A 176F 1h 20 min", "80", "80", []),
        ("A 170F over 1h 20 min", "77", "80", ["Core = 77.", "Chill = 80."]),
        ("A 88C 1,250 min", "88", "1250", ["Chill = 1250."]),
        ("A 88C chill over 90 min", "88", "90", ["Chill = 90."]),
        ("A <82 chill >90 min", "82", "90", ["Core = 82.", "Chill = 90."]),
        ("A below 82, 80min", "82", "80", ["Core = 82."]),
        *(
            (f"A 88C chill {bound}", "88", "90", ["Chill = 90."])
            for bound in ("90+", "90+ min", "90min+", "90 plus", "90 min or more (timer)", "90 or less min")
        ),
        *(
            (f"A 88C chill {bound}", "88", "90", ["Chill = 90."])
            for bound in ("90 min and up.", "Over 90", "at least 90", "longer than 90", "1h 30 min or more")
        ),
        *(
            (f"A 88C chill {plain}", "88", "90", [])
            for plain in ("90 +/- 2", "90+/-2", "90 min + 5 rest", "90 plus a rest", "90 min and under cover")
        ),
    ],
)
def test_a_checked_value_written_otherwise_has_no_source(text, core, chill, held):
    found = cooked(core, chill)
    lines = copied(COOK, found, [text], {}, list(warnings(COOK.fields, found.fields, [text], set())))
    assert [one.removeprefix(UNSOURCED) for one in lines if UNSOURCED in one] == held


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("A 88C 76min, C 76C 88min", "76"),
        ("A 88 °C 76 min\nC 76 °C 85 min", "76"),
        ("A 88C 76min, chiller 3C, and B 76 hours", "76"),
        ("A 88C 76min, oven 200C, rested 35min", ""),
        ("A 88C 76min, chill room 200C", ""),
    ],
)
def test_a_number_with_a_unit_is_used_and_tried_only_in_fields_of_its_own(text, named):
    found = left_out_numbers(COOK, cooked("88", "76"), RULES, [text])
    assert [one.removeprefix(LEFT_OUT).partition(",")[0] for one in found] == named.split()


SHELF = spec("""
fields: [{key: made, type: date}, {key: use_by, type: date}, {key: shipped, type: date, optional: true}]
checks: [{name: Shelf life, test: use_by - made <= 7}]
""")


@pytest.mark.parametrize(
    ("text", "more", "named"),
    [
        ("use by 12 Jan 2027 (delivery 8 Jan 2027)", {}, "2027-01-12"),
        ("use by 12 Jan, delivery 8 Jan", {}, "2027-01-12"),
        ("use by 8 Jan 2027, delivery 5 Jan 2027", {}, ""),
        ("use by 8/1/27, says today's label", {}, ""),
        ("use by 8 Jan 2027, shipped 12 Jan 2027", {"shipped": "2027-01-12"}, ""),
    ],
)
def test_a_left_out_date_that_would_fail_is_named(text, more, named):
    note = evaluate(SHELF, {"made": "2027-01-02", "use_by": "2027-01-08", **more}, RULES)
    found = left_out_numbers(SHELF, note, RULES, [f"made 2 Jan 2027, {text}"])
    assert [one.removeprefix(LEFT_OUT).partition(",")[0] for one in found] == named.split()


LOG = spec("""
fields:
  - batch
  - {key: chill, unit: min}
  - {key: trays, columns: [tray, {key: core, unit: °C}]}
  - {key: remarks, optional: true}
checks: [{name: Heat, each: trays, test: core >= 77}, {name: Chill, test: chill <= 90}]
""")


def logged(chill="70", remarks=""):
    trays = [{"tray": "A", "core": "78"}, {"tray": "B", "core": "79"}]
    return evaluate(LOG, {"batch": "K11", "chill": chill, "trays": trays, "remarks": remarks}, RULES)


@pytest.mark.parametrize(
    ("said", "more", "named"),
    [
        ("chill 70 min, tray C 70", {}, "70"),
        ("chill 70 min, tray c 60", {}, "60"),
        ("chill 70 min, tray C only reached 60C", {}, "60"),
        ("chill over 90 min, the limit is 90", {"chill": "90"}, "90"),
        ("chill 90+ min, the limit is 90", {"chill": "90"}, "90"),
        ("chill 90 min, the limit is 90 min or less", {"chill": "90"}, ""),
        ("chill 90 min, the limit is at most 90 min", {"chill": "90"}, ""),
        ("chill 70 min, no, the chill time came to 95 min", {}, "95"),
        ("chill 70 min. Sorry, 95 min", {}, "95"),
        ("chill 70 min, baked 95 min", {}, "95"),
        ("chill 1h 10 min", {}, ""),
        ("chill 70 min. Oven 3 at 180 C, recipe v12, after K10", {}, ""),
        ("chill 70 min. 60 pies, room 12 C", {}, "60 12"),
        ("chill 70 min. Seal on tray B torn, 12 pies binned", {}, "12"),
        ("chill 70 min. On tray B 12 pies were binned", {"remarks": "On tray B 12 pies were binned"}, "12"),
    ],
)
def test_only_what_could_be_a_failing_reading_holds(said, more, named):
    found = left_out_numbers(LOG, logged(**more), RULES, [f"batch K11, tray A 78 tray B 79, {said}"])
    assert [one.removeprefix(LEFT_OUT).partition(",")[0] for one in found] == named.split()


@pytest.mark.parametrize(
    ("name", "asked"), [("B1 (lbf)", True), ("B1 (kN)", False), ("B1 (top)", False), ("B1 (1/2 in)", False)]
)
def test_another_unit_in_a_rows_name_is_questioned(name, asked):
    found = evaluate(PULL, {"tests": [{"anchor": name, "load": "3900", "slip": "0.8"}]}, RULES)
    doubts = questioned(PULL, found, date(2027, 1, 2)).doubts
    assert ["3900 is read in kN, not lbf" in one for one in doubts] == [True] * asked


def test_a_negative_duration_is_questioned():
    assert "is -95" in questioned(LOG, logged("-95"), date(2027, 1, 2)).doubts[0]


def test_a_rewritten_section_says_what_it_lost():
    old, new = {"r": "Seal torn, 12 pies binned"}, {"r": "Seal torn,"}
    assert "“12 pies binned” → nothing" in differences([Field("r", "R", "section")], old, new)[0]


@pytest.mark.parametrize("text", ["1.2 x 10^3", "1.2×10³", "1.2k"])
def test_a_power_of_ten_is_part_of_its_number(text):
    flagged = [bool(list(warnings(LOG.fields, {"chill": one}, [text], set()))) for one in ("1.2", "1200")]
    assert flagged == [True, False]


@pytest.mark.parametrize(("again", "held"), [("", False), (" Test 6 was 101.5 pcf.", True)])
async def test_a_threads_first_report_is_not_left_out_of_its_second(office, again, held):
    office.claude.script(deliver(dry_density="101.5"))
    first = await office.ask(TECH, HARBOR, ASKING.replace("112.3", "101.5"))
    await cards(office, HARBOR, first.thread)
    office.claude.script(deliver(dry_density="114.1", tested=in_days(0)))
    await office.ask(TECH, HARBOR, f"Today: 114.1 and 114.7 pcf, on {in_days(0)}.{again}", first.thread)
    second = (await cards(office, HARBOR, first.thread, 2))[-1]
    assert (f"{LEFT_OUT}101.5" in second.shown) == held
