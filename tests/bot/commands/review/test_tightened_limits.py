"""Once a limit is tightened, what would now fail cannot be accepted unseen."""

import json

from tests.support.deliverable_firm import ASKING, FIELDS, accept, fields, words_in
from tests.support.drafts import SIGNED, asked, filled, handed_in
from tests.support.world import CHECKER

PASSING = fields(dry_density="113.9")  # 98.4 % and 99.1 %


def tighten(cli):
    cli.land("geo-lead", "quality", "rule", "edit", "R-30", "Reach 99 %.", "--sets", "compaction.min=99")


def test_a_row_that_would_now_fail_is_not_deleted_unseen(scanned):
    id = filled(scanned, values=PASSING)
    tighten(scanned)
    for change in ({"tests": FIELDS["tests"][1:]}, {"remarks": "Tidied."}):
        id = filled(scanned, "--revises", id, values=change)
        assert scanned("answer", id).out.count("A failure may have gone") == 1
    held = scanned("--as", "checker", "accept", id, "--values", SIGNED, "--json")
    (warning,) = json.loads(held.out)["warnings"]
    assert held.status == 1 and "revision 1 would be FAIL" in warning and "fail for Test 4" in warning


def test_a_recalled_report_that_is_accepted_anyway_says_so_first(scanned, share):
    id = filled(scanned, values=PASSING)
    scanned.ok("--as", "checker", "accept", id, "--values", SIGNED)
    tighten(scanned)
    scanned.ok("--as", "geo-lead", "rule", "recall", "R-30", "v1", "Too loose")
    scanned.ok("--as", "checker", "accept", id, "--values", SIGNED, "--anyway")
    (copy,) = share.reports.glob("*after_recall.docx")
    first = words_in(copy).partition("Review record: ")[2].splitlines()[0]
    assert first.startswith("Accepted over") and "would now be FAIL" in first and "recalled" in first
    assert words_in(copy).index(first) < words_in(copy).index("PASS")


async def test_a_leftover_number_that_passed_holds_once_the_rules_change(office):
    text = ASKING.replace("112.3", "115.1") + " Or was it 113.9?"
    _, card = await asked(office, handed_in(dry_density="115.1"), text=text)
    assert "none added a failure: 113.9." in card.shown
    await office.settled()
    proposed = await office.run(
        "rule", "edit", "R-30", "Reach 99 %.", "--sets", "compaction.min=99", "--json"
    )
    await office.run("--as", "quality", "approve", json.loads(proposed.out)["proposal"])
    await office.slack.until(lambda: "not affected" in card.shown)
    await office.settled()
    assert "not tried under today's rules" in (await accept(office, CHECKER, card)).shown
