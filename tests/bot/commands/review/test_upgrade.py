"""Work that release 0.1 left: what it judged rightly goes on, and what it judged wrongly is caught."""

from datetime import date

import pytest

from tests.support.drafts import SIGNED, filled
from tests.support.drafts import firm_file as firm_file
from tests.support.misjudged import misjudged as misjudged
from tests.support.sample_files import pdf
from tests.support.specs import checking, setting
from tree.deliverables.evaluation import evaluate, questioned
from tree.errors import Refused

GRADE = "{key: c, choices: [Good, Poor, Failed]}"
OR_NOT = """a, {key: f, formula: 'a if a > 1 else "n/a"', places: 1}"""


def test_a_false_pass_is_on_its_card_and_holds_the_acceptance(scanned, misjudged):
    id, accepting = misjudged(), ("--as", "checker", "accept", "--values", SIGNED)
    for command in (("--as", "checker", "waiting"), ("--as", "checker", "answer", id), (*accepting, id)):
        assert "The verdict would now be FAIL" in (shown := scanned(*command)).out + shown.err
    assert shown.status == 1
    scanned.ok(*accepting, id, "--anyway")


@pytest.fixture
def left_waiting(misjudged):
    return misjudged()


async def test_the_bot_stores_that_warning_when_it_starts(left_waiting, office):
    why = ("--as", "checker", "why", left_waiting)
    assert await office.slack.until(lambda: "would now be FAIL" in office.cli(*why).out, 10)


def test_a_submitted_file_that_says_draft_is_not_accepted(scanned, share, monkeypatch):
    (share.harbor / "mine.pdf").write_bytes(pdf("DRAFT - not reviewed"))
    monkeypatch.setattr("bot.commands.deliverables.submit.check_unmarked", lambda *_: None)
    id = scanned.ok("--as", "tech", "submit", filled(scanned), "--path", "mine.pdf")["answer"]
    assert "remove those words" in scanned.refused("--as", "checker", "accept", id, "--anyway")


@pytest.mark.parametrize(
    ("given", "test", "values", "verdict"),
    [
        (GRADE, 'c == "Good" or c == "Excellent"', {"c": "Good"}, "pass"),
        (GRADE, 'c == "Good" or c == "Excellent"', {"c": "Poor"}, "fail"),
        (OR_NOT, "f > 2", {"a": "5"}, "pass"),
        (OR_NOT, "f > 2", {"a": "1"}, "incomplete"),
        ("a, b", "a <= b", {"a": "2026-12-01", "b": "2026-12-29"}, "pass"),
        ("a, b", "a <= b", {"a": "2 Jan 2027", "b": "29 Dec 2026"}, "fail"),
        ("a, b", "b - a <= 27", {"a": "2026-12-01", "b": "2026-12-29"}, "fail"),
        ("a, b", "a <= b", {"a": "5", "b": "2026-12-29"}, ""),
        ("a, b", "a <= b", {"a": "1,012.2026", "b": "20261229"}, "pass"),
        ("a, b", "a <= b and a > 1", {"a": "2026-12-01", "b": "2026-12-29"}, ""),
        (
            "{key: t, columns: [a, b, {key: k, formula: a <= b}]}",
            "count(t) > 0",
            {"t": "2026-12-01 | 2026-12-29"},
            "pass",
        ),
    ],
)
def test_what_was_judged_rightly_still_is(given, test, values, verdict):
    made, rules = checking(given, test), setting("1")
    found = evaluate(made, values, rules)
    assert questioned(made, found, date(2027, 1, 2)).verdict == verdict
    assert evaluate(made, found.fields, rules) == found


@pytest.mark.parametrize("test", ['c != "Bad"', 'c != "Poor" and c != "Fail"', 'c == "Poor" or c == "Godo"'])
def test_a_word_that_may_stand_for_a_choice_is_still_refused(test):
    with pytest.raises(Refused, match="is never"):
        checking(GRADE, test)


def test_ordered_grades_are_told_what_to_do():
    found = evaluate(checking("a, b", "a <= b"), {"a": "B", "b": "C"}, setting("1"))
    assert not found.verdict and "`choices`" in found.faults[-1]


def test_untyped_dates_make_a_document_that_is_revised_and_accepted(scanned):
    made = "{fields: [cast, tested], checks: [{name: Order, test: cast <= tested}]}"
    scanned.land("tech", "geo-lead", "task", "define", "geo", "cube", made)
    filling = ("--as", "tech", "fill", "cube", "26GT301", "--anyway")
    id = scanned.ok(*filling, "{cast: 2026-12-01, tested: 2026-12-29}")["answer"]
    id = scanned.ok(*filling, "{tested: 30 Nov 2026}", "--revises", id)["answer"]
    assert scanned.ok("--as", "checker", "answer", id)["verdict"] == "fail"
    scanned.ok("--as", "checker", "accept", id)
