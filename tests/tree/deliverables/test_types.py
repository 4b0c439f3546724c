"""Typed expressions: what is inferred, what is refused, and units, rounding and blanks at the limit."""

import pytest

from bot.tools.calculate import calculate
from storage.documents.writers.content import summary
from tests.support.specs import LIMIT, checking, setting, spec
from tree.deliverables.evaluation import evaluate
from tree.deliverables.spec import Check, Field, Spec
from tree.errors import Refused

PSI = "{key: a, unit: psi}"
ITEMS = (
    "{key: t, optional: true, columns: [q, {key: r, optional: true}]}, {key: u, optional: true, columns: [x]}"
)
FLAGS = """{key: t, optional: true, columns: [id, {key: x, unit: m, optional: true},
    {key: flag, formula: '"low" if x < 1 else ""'}]}"""


@pytest.mark.parametrize(
    ("fields", "test", "values", "verdict"),
    [
        ("a, b, {key: ok, formula: abs(a - b) <= 2}", "ok and a > 0", {"a": "19", "b": "11"}, "fail"),
        ("a, {key: ok, formula: a <= 2}", 'ok == "no"', {"a": "19"}, "pass"),
        ("a, b", "a >= b", {"a": "950", "b": "4000"}, "fail"),
        ("a, b", "a >= b", {"a": "silt", "b": "clay"}, ""),
        ("a, b, c", "a == b and b == c and c > 1", {"a": "5.0", "b": "5", "c": "5"}, "pass"),
        ("sealed", "sealed", {"sealed": "No"}, "fail"),
        ("sealed", "sealed", {"sealed": "perhaps"}, ""),
        ("{key: a, choices: [Yes, No]}", "not a", {"a": "n"}, "pass"),
        ("a, {key: b, type: date}", "a - b <= 28", {"a": "2 Apr 2027", "b": "2027-03-04"}, "fail"),
        ("a", 'a >= "2027-03-04"', {"a": "15 Dec 2026"}, "fail"),
        ("a", 'a != "2×4"', {"a": "2×4"}, "fail"),
        ("a", f"a != {LIMIT}", {"a": "95.0"}, "fail"),
        ("a", "a / 3 * 3 - 1 < 0", {"a": "1"}, "fail"),
        ("a", "ln(a) < 5", {"a": "0"}, "incomplete"),
        ("a, {key: b, formula: 1 / a, places: 1}", "not given(b)", {"a": "0"}, "incomplete"),
        (FLAGS, "count(t.flag) == 0", {"t": "p | 2"}, "pass"),
        (FLAGS, "count(t.flag) == 0", {"t": "p | 2\nq |"}, "incomplete"),
        (FLAGS, "count(t.flag) == 0", {}, "incomplete"),
        (FLAGS, "max(t.x, 0) < 5", {}, "incomplete"),
        (ITEMS, "sum(t.q * t.r) == 6000.5", {"t": "30 | 200\n1 | 0.5"}, "pass"),
        (ITEMS, "sum(t.q * t.r) * 0.9 <= 1000", {"t": "30 | 200"}, "fail"),
        (ITEMS, "max(round(t.q / t.r, 1)) == 0.7 and sum(t.q) == 3", {"t": "1 | 3\n2 | 3"}, "pass"),
        (ITEMS, "sum(t.q if t.r > 2 else 0) == 5", {"t": "5 | 3\n7 | 1"}, "pass"),
        (ITEMS, "sum(t.q * t.r) <= 1000", {"t": "1 | 2\n30 |"}, "incomplete"),
        (ITEMS, "sum(t.q * t.r) <= 1000", {}, "incomplete"),
        (FLAGS, "count(t) == 0", {"t": [{}]}, "pass"),
    ],
)
def test_verdicts(fields, test, values, verdict):
    assert evaluate(checking(fields, test), values, setting("95")).verdict == verdict


@pytest.mark.parametrize(
    ("fields", "test", "words"),
    [
        ("{key: a, type: text}, b", "a >= b", "has no order"),
        ("{key: a, choices: [A, B]}", 'a < "B"', "has no order"),
        ("a", 'a > "4000"', "has no order"),
        ("{key: a, type: section}", "a and True", "is text, not yes or no"),
        ("""a, {key: b, formula: '"yes" if a > 1 else "no"'}""", "b", "is text, not yes or no"),
        ("a", "a > 1 and words(a) > 1", "is a number, not text"),
        ("{key: a, choices: [good, bad]}", 'a != "bda"', 'is never "bda"'),
        (f"{PSI}, {{key: b, unit: MPa}}", "a >= 0.85 * b", "is in psi, but"),
        (f"{PSI}, {{key: b, unit: MPa, formula: a, places: 0}}", "b > 1", "its formula gives psi"),
        ("{key: t, columns: [x]}", "t.x > 1", "whole column"),
        ("{key: t, columns: [x, {key: ok, formula: x > 1}]}", "count(t.ok) > 2", 'each "no" too'),
        (ITEMS, "t.q * t.r > 1", "whole column"),
        (ITEMS, "sum(t.q * u.x) > 1", "two tables"),
        (ITEMS, "sum(t.q * max(t.r, 1)) > 1", "both one row and a whole column"),
        (ITEMS, "sum(max(t.q * t.r, 50)) > 1", "already one number"),
        ("{key: t, columns: [q, {key: s, formula: sum(t.q * 2), places: 0}]}", "True", "all the rows again"),
        ("{key: t, columns: [{key: a, unit: m}, {key: b, unit: mm}]}", "sum(t.a + t.b) > 1", "is in m"),
        ("a", "a > floor(1e99999999)", "out of range"),
        (
            "{key: t, columns: ["
            + ", ".join(f"{{key: c{n}, formula: {'1+' * 99}1, places: 0}}" for n in range(11))
            + "]}",
            "True",
            "the most is 1,000",
        ),
    ],
)
def test_what_cannot_be_typed_is_refused(fields, test, words):
    with pytest.raises(Refused, match=words):
        checking(fields, test)


@pytest.mark.parametrize(
    ("given", "formula", "unit"),
    [
        ("miles", "a * 0.67", "$"),
        ("°C", "a * 1.8 + 32", "°F"),
        ("ft", "a * 0.3048", "m"),
        ("%", "a - 2", "points"),
    ],
)
def test_a_computed_field_can_convert(given, formula, unit):
    made = checking(
        f"{{key: a, unit: '{given}'}}, {{key: b, unit: '{unit}', formula: {formula}, places: 1}}", "b > 0"
    )
    assert evaluate(made, {"a": "10"}, setting("1")).verdict == "pass"


def test_a_stored_task_type_that_cannot_be_typed_gives_no_verdict():
    stored = Spec((Field("a", "A", "section"), Field("b", "B")), (Check("C", "a >= b"),))
    found = evaluate(stored, {"a": "950", "b": "4000"}, setting("1"))
    assert (found.verdict, found.sound, found.results) == ("stopped", False, ())
    assert "has no order" in found.stopped[0] and "task define" in found.stopped[1]
    assert found.fields == {"a": "950", "b": "4000"}


@pytest.mark.parametrize(
    ("field", "test", "value", "limit", "text", "verdict"),
    [
        (PSI, f"a >= {LIMIT}", "950", "4000 PSI", "", "fail"),
        (PSI, f"a >= {LIMIT}", "4100 lb/in²", "4e3 psi", "", "pass"),
        (PSI, f"a >= {LIMIT}", "950", "28 MPa", "", "stopped"),
        (PSI, f"a >= 0.85 * {LIMIT}", "950", "28 MPa", "", "stopped"),
        (PSI, f"a / {LIMIT} * 100 >= 85", "950", "28 MPa", "", "stopped"),
        (PSI, f"a / {LIMIT} * 100 >= 85", "3500", "4000 psi", "", "pass"),
        (PSI, f"a >= {LIMIT}", "950", "4,000", "", "stopped"),
        (PSI, f"a >= {LIMIT}", "950", "300-4000", "", "stopped"),
        (PSI, f"a >= {LIMIT}", "950", "9" * 21, "", "stopped"),
        (PSI, f"a >= {LIMIT}", "950", "28", "Reach 28 MPa.", "stopped"),
        (PSI, f"a >= 0.85 * {LIMIT}", "950", "28", "Reach 28 MPa.", "stopped"),
        (PSI, f"a >= 145.04 * {LIMIT}", "950", "28", "Reach 28 MPa.", "fail"),
        (PSI, f"a >= {LIMIT}", "950", "28", "Reach it by 28 days.", "pass"),
        (PSI, f"a >= {LIMIT}", "27000 kPa", "4000", "", ""),
        ("a", f"a >= {LIMIT}", "950 psi", "4000 psi", "", "fail"),
        ("a", f"a >= {LIMIT}", "27000", "4000 psi", "", "stopped"),
        ("a", f"a >= {LIMIT}", "27000 kPa", "4000 psi", "", ""),
    ],
)
def test_a_limit_in_another_unit_gives_no_verdict(field, test, value, limit, text, verdict):
    made, rules = checking(field, test), setting(limit, text)
    found = evaluate(made, {"a": value}, rules)
    assert found.verdict == verdict
    assert evaluate(made, found.fields, rules) == found


@pytest.mark.parametrize("test", ["b <= {}", "ok"])
@pytest.mark.parametrize(
    ("value", "limit", "result"),
    [
        ("0.04", "0.02", "fail; judged before rounding, since the limit has more decimals"),
        ("0.14", "0.1", "pass; met only after rounding"),
        ("0.06", "0.10", "pass"),
    ],
)
def test_rounding_at_the_limit(test, value, limit, result):
    for written in (limit, LIMIT):
        fields = f"a, {{key: b, formula: a * 1, places: 1}}, {{key: ok, formula: 'b <= {written}'}}"
        found = evaluate(checking(fields, test.format(written)), {"a": value}, setting(limit))
        assert (summary("C", found)["result"], found.verdict) == (result, result[:4])


def test_a_criterion_on_no_rows_is_not_checked_by_code():
    made = spec(f"fields: [{FLAGS}]\ncriteria: [{{text: Deep, each: t, test: x > 1}}]")
    assert evaluate(made, {}, setting("1")).criteria == (("Deep", "reviewer"),)


@pytest.mark.parametrize(
    "expression",
    [
        "floor(1e99999999)",
        "1e-99999999",
        "round(1, 1e900)",
        "ceil(1e900)",
        "0 ^ -1 > 1",
        "degrees(1e900) > 1",
    ],
)
def test_every_number_is_bounded(expression):
    with pytest.raises(Refused, match="out of range"):
        calculate(expression)
