"""Units and blanks that a person states in words: in a rule's text, a field's label or a value."""

from datetime import date

import pytest

from storage.documents.writers.template_conditions import FILTERS
from tests.support.specs import LIMIT, checking, rule, setting
from tree.deliverables.evaluation import evaluate, questioned
from tree.errors import Refused
from tree.rule_numbers import mismatch

OUTAGE = rule("Outage lasts at most 4 hours.", "4")


def filled(fields, test, values, text="At most 4 hours."):
    spec = checking(fields, test)
    return questioned(spec, evaluate(spec, values, setting("4", text)), date(2027, 1, 2))


@pytest.mark.parametrize("earlier", [OUTAGE, None])
@pytest.mark.parametrize("limit", ["4 hours 30 minutes", "2 hours and 15 minutes", "4 and a half"])
def test_no_part_of_a_compound_quantity_is_offered(limit, earlier):
    found = mismatch(rule(f"Outage lasts at most {limit}.", "4"), earlier)
    assert not found.said and f"says {limit}," in str(found)


@pytest.mark.parametrize(
    ("limit", "value"), [("90 minutes", "90 minutes"), ("4 days", "4 days"), ("5 hours", "5")]
)
def test_a_changed_unit_goes_with_its_number(limit, value):
    found = mismatch(rule(f"Outage lasts at most {limit}.", "4"), OUTAGE)
    assert found.following_text().setting.value == value
    assert found.following_setting().text == OUTAGE.text


def test_a_way_out_that_changes_nothing_is_not_offered():
    assert not mismatch(rule("At most 2 per thousand.", "2"), rule("At most 2%.", "2")).said


@pytest.mark.parametrize(
    ("text", "verdict"), [("N/A", "fail"), ("-", "fail"), ("P-7", "pass"), ("No. 12", "pass")]
)
def test_not_applicable_is_not_given(text, verdict):
    assert filled("{key: a, optional: true}", "given(a)", {"a": text}).verdict == verdict


@pytest.mark.parametrize("text", ["none", "None.", "nil", "no faults", "?"])
def test_a_word_for_nothing_is_asked_about(text):
    found = filled("{key: a, optional: true}", "not given(a)", {"a": text})
    assert not found.verdict and "counts as filled in" in str(found)


@pytest.mark.parametrize(
    ("key", "label", "verdict"),
    [
        ("a", "Out (minutes)", "stopped"),
        ("a_mins", "Out", "stopped"),
        ("days", "Out", "stopped"),
        ("a_h", "Out", "pass"),
    ],
)
def test_a_unit_in_a_label_or_key_must_fit_the_limit(key, label, verdict):
    assert filled(f"{{key: {key}, label: {label}}}", f"{key} <= {LIMIT}", {key: "3"}).verdict == verdict


def test_clock_times_without_a_colon_are_asked_about():
    found = filled("start, end", "end - start <= 60", {"start": "0950", "end": "1020"})
    assert not found.verdict and "clock times" in str(found)


def test_untyped_dates_against_months_name_the_units():
    found = filled("a, b", f"a - b <= {LIMIT}", {"a": "2027-01-02", "b": "2026-12-01"}, "Within 4 months.")
    assert "is in days" in found.stopped[0] and "is in months" in found.stopped[0]


def test_zero_is_false_in_a_template():
    assert [FILTERS["holds"](value) for value in ("0", "0.0", "2")] == [False, False, True]


@pytest.mark.parametrize(("fields", "test"), [("{key: a, type: time}", "given(a)"), ("a", 'a < "10:15"')])
def test_a_clock_time_is_refused_at_definition_with_a_way_out(fields, test):
    with pytest.raises(Refused, match="minutes taken"):
        checking(fields, test)


@pytest.mark.parametrize(
    ("value", "limit"), [("9:30", "10:15"), ("12 pm", "1 pm"), ("9", "10:15"), ("9h30", "600")]
)
def test_a_clock_time_in_a_value_or_a_limit_gives_no_verdict(value, limit):
    found = evaluate(checking("a", f"a < {LIMIT}"), {"a": value}, setting(limit))
    assert found.verdict in ("", "stopped") and "clock time" in str(found) and "in :15" not in str(found)
