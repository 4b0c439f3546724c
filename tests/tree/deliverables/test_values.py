"""Values at the edges: inexact quotients, blank cells, commas, and numbers that have no source."""

import pytest

from bot.source_checks.value_sources import numbers_in, unsourced
from tests.support.specs import TABLE, rules, spec
from tree.deliverables.evaluation import evaluate
from tree.deliverables.spec import Field
from tree.deliverables.values import take


@pytest.mark.parametrize(
    ("formula", "rounding", "shown"),
    [
        ("a / 3 * 3", "down", "1.0"),
        ("a / 6 * 6", "up", "1.0"),
        ("a / 3 * 0.75", "half-up", "0.3"),
        ("round(a / 3 * 0.75, 1)", "down", "0.3"),
        ("sin(radians(30 * a))", "down", "0.5"),
        ("a - 0.000001", "down", "0.9"),
    ],
)
def test_an_inexact_step_does_not_tip_a_rounding_or_a_check(formula, rounding, shown):
    computed = f"{{key: b, formula: '{formula}', places: 1, rounding: {rounding}}}"
    text = f"fields: [{{key: a, type: number}}, {computed}]\nchecks: [{{name: A, test: a / 3 * 3 >= 1}}]"
    found = evaluate(spec(text), {"a": "1"}, rules())
    assert (found.values["b"], found.verdict) == (shown, "pass")


@pytest.mark.parametrize(
    ("test", "verdict"),
    [("max(rows.x) <= 5", "incomplete"), ("average <= 5", "incomplete"), ("count(rows.x) == 1", "pass")],
)
def test_a_test_that_was_not_made_cannot_pass_with_its_column(test, verdict):
    text = TABLE.partition("checks:")[0] + f"checks: [{{name: All, test: {test}}}]"
    assert evaluate(spec(text), {"rows": "a | 1\nb |"}, rules()).verdict == verdict


@pytest.mark.parametrize(
    ("keys", "typed", "rows"),
    [
        ("a", "112,3\n114,7", [{"a": "112.3"}, {"a": "114.7"}]),
        ("abc", "4, 112,3", None),
        ("abc", "4,112,3", None),
        ("abc", "4, 112, 3", [{"a": "4", "b": "112", "c": "3"}]),
        ("abc", "4,112.3", [{"a": "4", "b": "112.3"}]),
        ("abc", "a,b,c\n4,112,3", [{"a": "4", "b": "112", "c": "3"}]),
    ],
)
def test_a_decimal_comma_never_fills_the_next_column(keys, typed, rows):
    columns = tuple(Field(key, key, "number", optional=True) for key in keys)
    intake = take([Field("t", "Tests", "table", columns=columns)], {"t": typed})
    assert intake.fields["t"] == (rows or typed)
    assert ("could be one number or two" in str(intake.questions)) == (rows is None)


@pytest.mark.parametrize(
    ("source", "sourced", "made_up"),
    [
        ("Maximum 115,8.", "115.8 115.80", "115 1158 8"),
        ("4,210 psi, or 1.114,7 and 1,234.5", "4210 4.21 1114.7 1234.5", "4 210 234.5"),
        ("112.3,114.7 and .5", "112.3 114.7 0.5", "112 3"),
        ("Level -3.2, T-4, from 6-7 ft, 9.1", "-3.2 4 6 7", "3.2 -4 -9.1"),
        ("[Page 1 of 2, sheet Lab]\n12: B12:C13=Pier | D=97.5% [R-30 v1]", "97.5", "1 2 12 13 30"),
    ],
)
def test_a_number_has_a_source_only_as_it_was_written(source, sourced, made_up):
    field = [Field("x", "X", "number")]
    flagged = [n for n in f"{sourced} {made_up}".split() if unsourced(field, {"x": n}, numbers_in([source]))]
    assert flagged == made_up.split()
