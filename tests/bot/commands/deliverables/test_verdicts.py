"""Ways in which a failing result could read as a pass: in a template, in an input, or through Claude."""

import pytest

from bot.slack.interactions import _at_fault
from bot.source_checks.value_sources import warnings
from storage.documents.writers import word
from tests.support.specs import LEAD, TODAY, checking, judged, outcome, template, written
from tree.compiler import Compiled, layer_of
from tree.deliverables.evaluation import evaluate, questioned
from tree.errors import Refused
from tree.nodes import Node
from tree.rule_dates import stated_starts
from tree.rules import Rule, Setting


@pytest.mark.parametrize(
    "test",
    [
        *('verdict == "fail"', 'verdict == "FAIL"', '"fail" in r.verdict', 'verdict|lower != "PASS"'),
        *("r.lead > 10", 'r.lead > "10"', "10 < r.lead < 99", "r.lead == 50", "not ok", "ok == false"),
    ],
)
def test_a_template_chooses_as_a_check_would(test):
    text = f"{{% if {test} %}}Too high{{% else %}}Complies{{% endif %}}"
    assert "Too high" in written(text, 50) and "Complies" in written(text, 9)


def test_text_is_still_ordered_as_text():
    text = '{% if "12+50" > "12+00" and "2027-01-09" > "2027-01-02" and r.tap > "4" %}Later{% endif %}'
    assert "Later" in written(text, 5)


def test_a_no_is_still_shown_where_the_template_asks_for_a_value():
    assert "Fine: no" in written("{% if ok %}Fine: {{ ok }}{% endif %}", 50)


def test_a_verdict_that_never_occurs_is_refused_at_load():
    with pytest.raises(Refused, match='never "failed"'):
        word.try_out(LEAD, template('{% if verdict == "failed" %}No{% endif %}'))


def test_a_document_says_that_it_failed_even_if_its_template_does_not():
    assert "Verdict: FAIL" in written("{{ r.lead }}", 50)
    assert "Verdict" not in written("{{ r.lead }}", 5) + written("{{ verdict }}", 5)
    assert written("Verdict: {{ verdict }}", 50).count("Verdict") == 1


@pytest.mark.parametrize(
    ("title", "result"),
    [
        *(
            (title, "Give the values in ug/L")
            for title in ("All results in mg/L", "Results (ppm)", "mg per dL")
        ),
        *((title, "If it is a row") for title in ("Kitchen 15", "Staff Room: 15", "Results x1000")),
        *((title, "pass") for title in ("Results in µg/L", "Table 2: taps in block C, 30 December 2026")),
    ],
)
def test_a_title_is_dropped_only_if_it_changes_nothing(title, result):
    assert result in outcome(LEAD, samples=f"{title}\nTap\tLead\nA\t0.015\nB\t3")


@pytest.mark.parametrize(
    ("fields", "test", "value", "result"),
    [
        *(("a", 'a != "yes"', value, "fail") for value in ("Y", "true", "Yes.")),
        ("a", 'a != "yes"', "yes - at valve", "must be one of yes, no"),
        ("a", 'a != "yes" or a == "n/a"', "Y", 'does not take for "yes"'),
        *(("a", 'a != "fail"', value, 'does not take for "fail"') for value in ("Failed", "NG")),
        ("a", 'a != "fail"', "Pass", "pass"),
        ("a", 'a != "cracked"', "craked", "does not take"),
        ("a", 'a != "cracked"', "sound", "pass"),
        ("{key: a, choices: [yes, no, n/a]}", 'a == "yes"', "Y", "pass"),
        ("a", "a < 1", "<0.5", "such as the detection limit"),
        ("a", "a < 11", ">10", "any higher number"),
        ("{key: a, optional: true}", "a < 1", "N/A", "incomplete"),
        *(("{key: a, unit: °C}", "a > 50", value, "pass") for value in ("51ºC", "52°")),
        ("a", "a < 1000", "1.500", "not for thousands"),
        ("{key: a, max: 4}", "a < 3", "2.650", "pass"),
        ("{key: a, columns: [x]}", "max(a.x) < 3", "2.650\n0.980", "pass"),
    ],
)
def test_a_value_is_read_as_it_was_meant_or_asked_about(fields, test, value, result):
    assert result in outcome(checking(fields, test), a=value)


def test_a_number_that_yaml_cut_at_its_comma_is_named():
    assert "7,8 was read as two" in outcome(checking("ph", "ph > 7"), **{"ph": "7", "8": ""})


@pytest.mark.parametrize("limit", ["0.5 * free", 'setting("k") * free', "half", "free / 2"])
def test_a_limit_that_is_worked_out_is_judged_before_rounding(limit):
    fields = "free, total, {key: both, formula: total - free, places: 0}"
    made = checking(fields + ", {key: half, formula: free / 2, places: 1}", f"both <= {limit}")
    assert outcome(made, free="0.2", total="0.6") == "fail"
    assert outcome(made, free="1.8", total="2.4") == "pass"


@pytest.mark.parametrize(
    ("said", "handed", "words"),
    [
        ("2026-12-10: A 18.4", "10", "not in the messages"),
        ("A 1,250 ug/L", "1.25", 'from "1,250 ug/L"'),
        ("A 0.015 mg/L", "0.015", 'from "0.015 mg/L"'),
        ("All in mg/L. A 0.015", "0.015", 'from "0.015 mg/L"'),
        ("A >10", "10", 'from ">10"'),
        ("26GT301 on 30 Dec 2026 at 9:50: A 4,2 µg/L, T-7 -> 3", "4.2 3", ""),
    ],
)
def test_what_claude_hands_in_is_compared_with_what_was_written(said, handed, words):
    rows = [{"tap": "A", "lead": lead} for lead in handed.split()]
    found = " ".join(warnings(LEAD.fields, {"samples": rows}, [said], set()))
    assert words in found and bool(found) == bool(words)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        *((f"{start} reach 55.", "2027-02-01") for start in ("From 1 February 2027", "Effective Feb 1st,")),
        *((f"Reach 55 {start}.", "2027-02-01") for start in ("as of 2027-02-01", "from next month")),
        ("Starting in February, reach 55.", "2027-02-01"),
        ("From 3/4/2027 reach 55.", "2027-03-04 2027-04-03"),
        *(
            (text, "")
            for text in ("From 1 March 2020, 55.", "From 1 May to 30 June, 55.", "From 2050 to 2090 kg")
        ),
    ],
)
def test_the_start_that_a_text_gives(text, days):
    assert " ".join(map(str, stated_starts(text, TODAY))) == days


@pytest.mark.parametrize("error", ["Lead in row 2 is missing.", 'Samples has no column "x".'])
def test_slack_pins_a_tables_error_under_the_table(error):
    labels = {"day": "Sampled", "rows": "Samples, one to a line: Tap | Lead (ug/L)"}
    assert _at_fault(error, labels, {"day": "2", "rows": "A | 1\nB |"}) == "rows"


@pytest.mark.parametrize(
    "test",
    [
        't <= (-18 if kind == "freezer" else setting("chiller.max"))',
        't <= -18 if kind == "freezer" else t <= setting("chiller.max")',
        't <= (setting("chiller.max") if kind != "freezer" else setting("freezer.max"))',
    ],
)
@pytest.mark.parametrize(("kind", "verdict"), [("Freezer", "fail"), ("chiller", "pass"), ("FRZ", "")])
def test_a_text_that_picks_a_limit_has_to_name_one(test, kind, verdict):
    made = checking("kind, t", test)
    limits = [
        Rule(f"R-{v}", 1, "acme", "Cold.", Setting(k, v))
        for k, v in (("chiller.max", "5"), ("freezer.max", "-18"))
    ]
    rules = Compiled((layer_of(Node("acme", "org", "Acme"), limits),), (), ())
    found = questioned(made, evaluate(made, {"kind": kind, "t": "-5"}, rules), TODAY)
    assert (found.verdict, bool(found.doubts)) == (verdict, not verdict)


@pytest.mark.parametrize(
    ("fields", "test", "a", "b", "result"),
    [
        ("a, b", 'a != "freezer" or b <= -18', "frozen", "-5", "is not applied"),
        ("a, b", "a - b <= 30", "11.40", "10.50", "clock times"),
        ("a, b", "a - b <= 30", "11:40", "10:50", "clock time"),
        ("a, b", "a - b <= 365", "2027-01-02", "2027-06-01", "which is after"),
        ("a, b", "a - b <= 365", "2027-01-02", "2026-06-01", "pass"),
        ("a, b", "a - b <= 0", "2027-01-02", "2027-06-01", "pass"),
        ("{key: a, unit: dBA}, b", 'a < 40 and b != "fail"', "38 dB(A)", "OK", "pass"),
        ("{key: a, unit: dBA}, b", "a < b", "38 dB(C)", "40", "must be a plain number"),
    ],
)
def test_a_pair_of_values_is_read_as_meant_or_asked_about(fields, test, a, b, result):
    assert result in outcome(checking(fields, test), a=a, b=b)


@pytest.mark.parametrize(
    ("a", "shown", "verdict"), [("0.005", "99.995", "pass"), ("0.0054", "99.990", "fail")]
)
def test_a_number_judged_before_rounding_is_shown_as_judged(a, shown, verdict):
    fields = "a, {key: leak, formula: a * 1, places: 2}, {key: eff, formula: 100 - leak, places: 3}"
    found = judged(checking(fields, "eff >= 99.995"), a=a)
    assert (found.values["eff"], found.verdict) == (shown, verdict)
