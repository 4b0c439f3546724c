"""Work that release 0.1 left: what it judged rightly goes on, and what it judged wrongly is caught."""

import io
from base64 import b64encode
from dataclasses import replace
from datetime import date

import docx
import pytest

from bot.commands.deliverables.accepted_copies import Copy, laid_out_otherwise
from bot.commands.proposals import cards
from bot.commands.records.erase import Erase
from bot.commands.records.retention import SetRetention
from storage.documents.writers.content import DRAFT, Cover
from tests.support.drafts import SIGNED, filled
from tests.support.drafts import firm_file as firm_file
from tests.support.misjudged import misjudged as misjudged
from tests.support.sample_files import pdf
from tests.support.specs import checking, setting
from tests.support.world import CEDAR, LEAD, OWNER, TECH
from tree.deliverables.evaluation import evaluate, questioned
from tree.deliverables.spec import Template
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


def word_file(*lines):
    document, saved = docx.Document(), io.BytesIO()
    for line in lines:
        document.add_paragraph(line)
    document.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("had", "quoted"),
    [
        (["Fat 2", "Screen done", "Verdict FAIL"], "would not say “Screen done”."),
        (["Fat 2", "Fat 2", "Verdict FAIL"], "would not say “Fat 2”."),
        (["Fat 3", "Verdict FAIL"], "would add “Fat 2”. It would not say “Fat 3”."),
        (["Fat 2", "Verdict FAIL"], ""),
    ],
)
def test_an_old_draft_is_compared_with_todays_both_ways(had, quoted):
    template = word_file("Fat {{ a }}", "{% if b %}Screen done{% endif %}", "Verdict {{ verdict }}")
    made = replace(checking("a, b", "a > 3"), docx=Template("c.docx", "", b64encode(template).decode()))
    values = evaluate(made, {"a": "2", "b": "no"}, setting("1"))
    _, warnings = laid_out_otherwise(Copy("docx", word_file(DRAFT, *had)), made, values, Cover())
    assert quoted in warnings[0] if quoted else not warnings


@pytest.mark.parametrize(
    ("command", "text", "label", "done"),
    [
        (Erase, "erase 26GT301", "Erase", "Erased 1 request"),
        (SetRetention, "retention set 26GT301 30", "Set retention", "is now kept"),
    ],
)
async def test_an_old_button_that_said_yes_asks_again(
    left_waiting, office, monkeypatch, command, text, label, done
):
    again = command.again
    with monkeypatch.context() as patch:
        patch.setattr(command, "again", lambda self, label, **_: again(self, label, yes=True))
        old = await office.command(OWNER, CEDAR, text)
    fresh = await office.click(OWNER, old, label)
    assert "would" in fresh.shown and not office.cli.log(command.words)
    assert done in (await office.click(OWNER, fresh, label)).shown


async def test_an_old_approve_button_shows_todays_card_first(office, monkeypatch):
    rule = '"Cell count at most 350." --sets cells.max=300 --keep-both'
    await office.command(TECH, CEDAR, f"rule propose 26GT301 {rule}")
    await office.card(LEAD, "Prose checked")
    with monkeypatch.context() as patch:
        button = cards.Button("Approve", "approve", {"id": "P-1", "edition": 1})
        patch.setattr(cards, "_buttons", lambda *_: (button,))
        old = await office.command(LEAD, CEDAR, "proposal P-1")
    fresh = await office.click(LEAD, old, "Approve")
    assert "The text says 350" in fresh.shown and not office.cli.log("approve")
    await office.slack.click(LEAD, fresh, "Approve")
    await office.card(LEAD, "Approved P-1")


async def test_an_erase_button_says_that_newer_text_remains(left_waiting, office):
    card = await office.command(OWNER, CEDAR, "erase 26GT301")
    stale = card.snapshot()
    filled(office.cli)
    for message, outcome in ((card, "Erased 1 request"), (stale, "Nothing changed")):
        told = (await office.click(OWNER, message, "Erase")).shown
        assert outcome in told and "Newer text was not erased: 1 request" in told
