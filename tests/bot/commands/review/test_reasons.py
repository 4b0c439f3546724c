"""A return's or a recall's reason reaches Claude, and its numbers are tried, however the document is revised."""

import asyncio
import json

import pytest

from bot.commands.deliverables.typed_edits import _stands_in
from tests.fakes.claude import Use
from tests.support.deliverable_firm import FIELDS, cards, deliver
from tests.support.drafts import asked
from tests.support.world import HARBOR, TECH

FILL = ("--as", "tech", "fill", "density-report", "26GT301")
ACCEPT = ("--as", "checker", "accept", "--values", "{licence: PE 1}")
REASON = "Test 5 is 104.7 on the printout, not 114.7."


def rows(density):
    return [FIELDS["tests"][0], FIELDS["tests"][1] | {"dry_density": density}]


@pytest.mark.parametrize("route", ["return", "recall"])
async def test_a_reason_that_started_no_revision_reaches_claude_once_and_stays_in_place(office, route):
    thread, _ = await asked(office, deliver())
    [(id,)] = office.cli.sql("SELECT id FROM deliverables WHERE waiting")
    if route == "return":
        made = await asyncio.to_thread(office.cli.ok, *FILL, "{gauge: NG-3}", "--revises", id)
        await asyncio.to_thread(office.cli.ok, "--as", "checker", "return", made["answer"], REASON)
    else:
        await asyncio.to_thread(office.cli.ok, *ACCEPT, id, "--anyway")
        await asyncio.to_thread(office.cli.ok, "--as", "geo-lead", "rule", "recall", "R-07", "v1", REASON)
    count, sent = 2 if route == "return" else 1, []
    await cards(office, HARBOR, thread, count)
    for more in (1, 2):
        office.claude.script(Use("tasks_deliver", {"fields": FIELDS, "document": "correction"}))
        await office.slack.mention(TECH, HARBOR, "Make those changes", thread)
        card = (await cards(office, HARBOR, thread, count + more))[-1]
        sent.append([one["content"][0]["text"] for one in office.claude.requests[-1]["messages"]])
        assert json.dumps(office.claude.requests[-1]).count(REASON) == 1
        assert "104.7, in “Test 5 is" in card.shown
    assert sent[1][: len(sent[0])] == sent[0]


@pytest.mark.parametrize(("density", "held"), [("114.7", True), ("104.7", False)])
def test_a_revision_by_hand_is_held_if_it_lacks_a_failing_number_of_the_reason(scanned, density, held):
    passing = [FIELDS["tests"][0] | {"dry_density": "114.9"}, FIELDS["tests"][1]]
    first = scanned.ok(*FILL, json.dumps(FIELDS | {"tests": passing}))["answer"]
    scanned.ok("--as", "checker", "return", first, REASON)
    values = {"gauge": "NG-3", "tests": [passing[0], rows(density)[1]]}
    done = scanned(*ACCEPT, scanned.ok(*FILL, json.dumps(values), "--revises", first)["answer"])
    assert ("Not accepted yet" in done.out + done.err) == ("104.7, in" in done.out + done.err) == held
    assert bool(done.status) == held


@pytest.mark.parametrize(("reason", "held"), [(REASON, True), ("The wording was unclear.", False)])
def test_recalled_work_is_held_if_it_lacks_a_failing_number_of_the_reason(scanned, reason, held):
    passing = [FIELDS["tests"][0] | {"dry_density": "114.9"}, FIELDS["tests"][1]]
    id = scanned.ok(*FILL, json.dumps(FIELDS | {"tests": passing}))["answer"]
    scanned.ok(*ACCEPT, id)
    scanned.ok("--as", "geo-lead", "rule", "recall", "R-07", "v1", reason)
    done = scanned(*ACCEPT, id)
    assert bool(done.status) == ("104.7, in" in done.out + done.err) == held


@pytest.mark.parametrize(
    ("typed", "now", "kept"),
    [
        ("Dipped twice.", "Dipped twice. Magnetic gauge.", True),
        ("Dipped twice", "Magnetic gauge. Dipped twice.", True),
        ("Dipped twice.", "Not Dipped twice.", False),
        ("Dry", "Dry at first, then wet", False),
        ("12", "No. 12", False),
    ],
)
def test_a_few_typed_words_are_kept_if_they_stand_as_a_sentence(typed, now, kept):
    assert _stands_in(typed, now) == kept
