"""Things that look alike and are not: milli and mega, a mean and a reading, a guess and what was said."""

import pytest

from bot.source_checks.value_sources import warnings
from tests.support.specs import LIMIT, TODAY, checking, judged, outcome, setting, spec
from tree.deliverables.evaluation import evaluate
from tree.errors import Refused
from tree.rule_dates import stated_starts
from tree.rule_numbers import mismatch
from tree.rules import Rule, Setting

LOADS = "{key: a, unit: kg}, {key: b, unit: t}, {key: c, unit: kg}"


@pytest.mark.parametrize(
    ("unit", "value", "result"),
    [
        *(("MΩ", value, "must be") for value in ("500 mΩ", "4 mOhm", "4 milliohms", "4 kΩ")),
        *(("MΩ", value, "pass") for value in ("2 Mohm", "2 MΩ", "2 megohms")),
        *((unit, f"2 M{unit[1:]}", "must be") for unit in ("mW", "mN", "mV", "mJ/m2", "mPa·s", "mL")),
        ("MPa", "2 mpa", "pass"),
        ("mm", "2 MM", "pass"),
        ("kg", "1 000 kg", "pass"),
        ("kg", "100 200", "write 100200"),
    ],
)
def test_milli_is_not_mega(unit, value, result):
    assert result in outcome(checking(f"{{key: a, unit: {unit}}}", "a >= 1"), a=value)


def test_a_limit_in_milli_is_not_one_in_mega():
    made = checking("{key: a, unit: MΩ}", f"a <= {LIMIT}")
    for rules in (setting("100 mΩ"), setting("100", "At most 100 mΩ.")):
        assert evaluate(made, {"a": "2"}, rules).verdict == "stopped"
    assert Setting("k", "100 mΩ").differs(Setting("k", "100 MΩ"))
    assert not Setting("k", "28 MPa").differs(Setting("k", "28 mpa"))


@pytest.mark.parametrize(
    ("text", "value", "mended"),
    [
        ("At most 100 MΩ.", "100 mΩ", "At most 100 mΩ."),
        ("At least twice the SWL.", "125", "At least 125 % of the SWL."),
        (
            "At most 8 % (the old standard allowed 12 %).",
            "12",
            "At most 12 % (the old standard allowed 12 %).",
        ),
    ],
)
def test_a_wording_that_is_not_its_setting(text, value, mended):
    found = mismatch(Rule("R-1", 1, "acme", text, Setting("k", value)))
    assert found.following_setting().text == mended
    assert mismatch(found.following_text()) is None


def test_wef_gives_a_start():
    assert list(map(str, stated_starts("110% of SWL wef 1st Feb.", TODAY))) == ["2027-02-01"]


@pytest.mark.parametrize(
    ("said", "values", "words"),
    [
        ("cert ran out 2026-09-09", {"cert": "2027-09-09"}, "was given: Cert 2027-09-09"),
        ("cert 3/4/27", {"cert": "2027-04-03"}, 'from "3/4/27"'),
        ("cert 9 Sep", {"cert": "2027-09-09"}, "was given: Cert"),
        *((said, {"cert": "2027-01-01"}, "") for said in ("yesterday", "1 jan", "1-Jan-27", "Jan 1st, 2027")),
        ("a 80, b not measured", {"a": "80", "b": "80"}, "more often"),
        ("a 80, b 80", {"a": "80", "b": "80"}, ""),
    ],
)
def test_what_claude_guessed_is_named(said, values, words):
    fields = "{key: cert, type: date}, {key: a, unit: m}, {key: b, unit: m}, {key: brake, choices: [yes, no]}"
    found = " ".join(warnings(checking(fields, "a > 0").fields, values, [said], set(), TODAY))
    assert words in found and bool(found) == bool(words)


@pytest.mark.parametrize(
    ("value", "limit", "result"),
    [("0.25", "0.25", "pass"), ("0.04", "0.02", "fail"), ("0.14", "0.1", "pass")],
)
def test_a_computed_result_agrees_with_the_verdict(value, limit, result):
    made = spec(f"""
fields:
  - {{key: t, columns: [x, {{key: dev, formula: x * 1, places: 1}},
      {{key: said, formula: '"pass" if dev <= {limit} else "fail"'}},
      {{key: good, formula: 1 if dev <= {limit} else 0, places: 0}}]}}
checks: [{{name: C, each: t, test: said == "pass"}}, {{name: D, each: t, test: good == 1}}]
criteria: [{{text: Within, each: t, test: dev <= {limit}}}]
""")
    found = evaluate(made, {"t": value}, setting("1"))
    row, passed = found.values["t"][0], result == "pass"
    assert (row["said"], row["verdict"], row["good"]) == (result, result, str(int(passed)))
    assert (found.criteria[0][1] == "met") == passed


@pytest.mark.parametrize(
    ("rows", "asked"),
    [
        ("north|80,south|82,Mittelwert|81", [3]),
        ("北|80,南|82,東|84,平均|82", [4]),
        ("north|80,south|82,Grenzwert|85", [3]),
        ("Crate|300,Pump|400,All items|700", [3]),
        ("Yhteensä|70,Crate|30,Pump|40", [1]),
        ("Crate|30,Pump|40,Razem|70,Hook|5,Rope|6,Suma|11", [3, 6]),
        ("north|80,south|83,Summe|163,Mittel|81.5,Höchstwert|83", [3, 4, 5]),
        ("P1|80,P2|83,Höchstwert|83", [3]),
        ("Mittelwert|81,north|80,south|82", [1]),
        ("P1|80,P2|82,P3|81", []),
        ("A|1,B|2,C|3", []),
        ("north|80,south|81,east|83", []),
    ],
)
def test_a_summary_row_is_known_in_any_language(rows, asked):
    made = checking("{key: t, columns: [place, {key: x, unit: dB}]}", "max(t.x) <= 85")
    assert [int(doubt.split()[2]) for doubt in judged(made, t=rows.replace(",", "\n")).doubts] == asked


@pytest.mark.parametrize(
    ("test", "a", "b", "result"),
    [
        ("a == b", "1000", "1000.0", "write them alike"),
        ("a != b", "2.5", "2,5", "write them alike"),
        ("a != b", "2 Jan 2027", "2027-01-02", "write them alike"),
        ("a == b", "1000", "1001", "fail"),
        ("a <= b", "02.02", "15.01", "If they are dates"),
        ("a <= b", "02.02.2027", "15.01.2027", "fail"),
        ("a <= b", "2.5", "15.75", "pass"),
    ],
)
def test_fields_with_no_type_are_not_guessed_at(test, a, b, result):
    assert result in outcome(checking("a, b", test), a=a, b=b)


@pytest.mark.parametrize(
    "formula", ["a / b * 100", "100 * a / b", "a * b", "a / (1.25 * b)", "a ^ 2 / b / b"]
)
def test_two_units_of_one_measure_make_no_product(formula):
    with pytest.raises(Refused, match=r"mixes kg and t"):
        checking(LOADS, f"{formula} > 1")


@pytest.mark.parametrize(
    ("formula", "unit"), [("a / (b * 1000)", "x"), ("a / c * b", "t"), ("a / b", "kg/t")]
)
def test_a_product_that_converts_or_cancels_stands(formula, unit):
    made = checking(f"{LOADS}, {{key: r, unit: {unit}, formula: {formula}, places: 1}}", "r > 0")
    assert outcome(made, a="1000", b="2", c="500") == "pass"
