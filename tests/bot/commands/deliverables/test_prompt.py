"""What Claude is told about the day, the asker, the place and its folder, and what stays out of a document."""

import re
import threading
from datetime import UTC, datetime

import pytest

from bot.prompt.builder import PREAMBLE
from bot.runtime.folder_tops import FolderTops
from bot.tools.catalogue import TOOLS
from tests.support.deliverable_firm import attached, deliver, words_in
from tests.support.drafts import asked
from tests.support.world import CEDAR, CHEMIST, HARBOR, TECH, WELLS
from tree.citations import ids_in, uncited
from tree.rules import Rule

pytestmark = pytest.mark.usefixtures("patient")
RULES = [Rule("R-30", 1, "geo", "Text."), Rule("R-07", 2, "geo", "Text.")]


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr("bot.runtime.folder_tops.WAIT_SECONDS", 5)


async def test_claude_is_told_the_day_the_folder_and_the_task_types_and_the_prefix_stays_shared(office):
    first = await office.ask(TECH, HARBOR, "Where do I start?")
    opening = office.turns()[0][1]
    assert f"Today is {datetime.now(UTC):%A %Y-%m-%d} (UTC)." in opening and "\nLab/\n" in opening
    assert re.search(r'<message from="Tomás Tech" at="[^"]+" role="member">', opening)
    assert re.search("Here you cannot: .*use the web", opening) and "read files" not in opening
    assert "- density-report: Density report. Makes a document." in office.system()
    await office.ask(TECH, HARBOR, "And then?", first.thread)
    assert office.turns()[0][1] == opening
    await office.ask(TECH, CEDAR, "And here?")
    assert "secret.txt" in office.turns()[0][1] and "Lab/" not in office.turns()[0][1]
    harbor, cedar = ([block["text"] for block in office.claude.requests[at]["system"]] for at in (0, -1))
    assert any("Task types" in text for text in cedar if text in harbor)
    await office.ask(CHEMIST, WELLS, "And here?")
    assert "Here you cannot: read files" in office.turns()[0][1] and "density-report" not in office.system()


@pytest.mark.parametrize("change", ["add deny files.list", "add ask files.list", "remove deny web.*"])
async def test_the_folder_is_left_out_unless_it_may_be_listed_and_cannot_leave_unasked(office, change):
    await office.ask(TECH, HARBOR, "Before")
    office.cli.land("geo-lead", "quality", "policy", *change.split(), "geo")
    await office.ask(TECH, HARBOR, "After")
    assert "Lab/" in office.turns(0)[0][1] and "Lab/" not in office.turns()[0][1]


async def test_a_slow_folder_holds_up_no_mention(office, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr("bot.runtime.folder_tops.WAIT_SECONDS", 0.01)
    monkeypatch.setattr(FolderTops, "_names", lambda *_: freed.wait(20) and ("Late/",))
    try:
        await office.ask(TECH, HARBOR, "Well?")
    finally:
        freed.set()
    assert "Late/" not in office.turns()[0][1]


async def test_no_rule_id_reaches_the_document_but_the_card_still_cites_it(office):
    worded, cited = deliver(remarks="R-30 v1 asks for more."), deliver(remarks="Roll it again [R-30 v1].")
    thread, card = await asked(office, worded, cited)
    assert "A rule's id stays out" in str(office.claude.requests[-1]["messages"][-1])
    words = words_in((await attached(office, HARBOR, thread))[0].data)
    assert "Roll it again." in words and "R-30" not in words and "R-30" in card.markdown


async def test_a_revision_sees_the_fields_as_they_were_handed_in(office):
    remarks = "1. Roll <5 m [north] & *check* it"
    thread, _ = await asked(office, deliver(remarks=remarks))
    await office.ask(TECH, HARBOR, "Why did it fail?", thread)
    seen = office.turns()[1][1]
    assert f'"remarks": "{remarks}"' in seen and "\\" not in seen
    assert all(part in seen for part in ("97.0", "Verdict: FAIL", "fail for Test 4", "Note: Taken with NG-2"))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Roll it [R-30 v1].", "Roll it."),
        ("Roll it [R-30, r-07 v2] again (see R-30 v1 and R-99 v3).", "Roll it again."),
        ("Batts (R-30) [sic] in [room R-30] [R-31] (v1)", "Batts (R-30) [sic] in [room R-30] [R-31] (v1)"),
    ],
)
def test_only_brackets_that_hold_nothing_but_rule_ids_are_taken_out(text, kept):
    assert uncited(text, RULES) == kept


def test_a_name_with_no_version_may_be_something_else():
    assert ids_in("R-30 batts, as R-07 v2 says, on drawing A-1 v3", RULES) == ["R-07 v2"]
    assert ids_in("R-30 batts and R-19 batts", RULES, bare=True) == ["R-30"]


def test_the_fixed_wording_belongs_to_no_trade():
    fixed = PREAMBLE + str([tool.offer().definition for tool in TOOLS])
    assert not re.search(r"(?i)\b(lab|retest|failed test|measurement|density|compaction|boring)\b", fixed)
