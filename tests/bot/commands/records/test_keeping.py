"""Retention and erasure reach every table, keep the log whole, and stop at a legal hold."""

from tests.fakes.claude import Fail, Use
from tests.support.records import FIELDS, answered, filled, moved
from tests.support.stored_bytes import columns
from tests.support.world import CEDAR, CHECKER, HARBOR, LEAD, OWNER

MARKER = "zanzibar"


def holding(cli, marker=MARKER):
    """The columns that hold it."""
    return {place for place, data in columns(cli.home) if marker.encode() in data}


def thread_of(cli, id):
    return cli.sql("SELECT thread FROM requests WHERE id = ?", id)[0][0].rpartition(":")[2]


async def test_erasing_keeps_the_record_of_each_answer(office):
    cli = office.cli
    await answered(office, f"What of {MARKER}?", MARKER)
    filled(cli, remarks=MARKER)
    filled(cli, accept="", remarks=MARKER)
    await office.settled()
    assert "Only an owner" in cli.refused("--as", "geo-lead", "erase", "26GT301", "--yes")
    offer = await office.command(OWNER, HARBOR, "erase 26GT301")
    assert "would erase 3 requests" in offer.shown and holding(cli)
    assert "Erased 3 requests" in (await office.click(OWNER, offer, "Erase")).shown
    assert holding(cli) == set()
    cli.ok("audit", "verify")
    for (id,) in cli.sql("SELECT id FROM answers"):
        assert cli.ok("why", id)["supplied"] and cli.ok("answer", id)["text"] == ""
        cli.refused("--as", "checker", "accept", id)
    assert cli.ok("evidence", "26GT301")["mismatches"] == 0
    cli.sql("UPDATE answers SET text = 'It passed.'")
    assert "differs" in cli.refused("audit", "verify")


async def test_erasing_a_person_or_an_answer_reaches_the_prompts_that_repeat_them(office):
    cli = office.cli
    first = await answered(office, "First question", "First answer.")
    await office.slack.say(CHECKER, HARBOR, f"An aside on {MARKER}", thread_of(cli, first))
    await answered(office, "Second question", "Second answer.", thread=thread_of(cli, first))
    await answered(office, "Elsewhere", "Untouched.", user=LEAD, channel=CEDAR)
    assert holding(cli) == {"prompts.messages"}
    assert cli.ok("--as", "owner", "erase", "--person", "checker", "--yes")["requests"] == 1
    assert not holding(cli) and holding(cli, "First answer")
    cli.ok("--as", "owner", "erase", "--answer", first, "--yes")
    assert not holding(cli, "First") and holding(cli, "Untouched")
    cli.ok("audit", "verify")


def test_retention_erases_what_is_due_unless_a_hold_stops_it(acme, clock, upkeep, monkeypatch):
    monkeypatch.setattr("storage.records.erasure.BATCH", 1)
    for _ in range(2):
        filled(acme, remarks=MARKER)
    assert "--yes" in acme.refused("--as", "owner", "retention", "set", "acme", 30)
    acme.refused("--as", "quality", "retention", "set", "acme", 30, "--yes")
    acme.ok("--as", "owner", "retention", "set", "acme", 30, "--yes")
    acme.ok("--as", "owner", "retention", "set", "geo", 60, "--yes")

    def after(days):
        clock(days)
        for _ in range(6):
            upkeep()
        acme.ok("audit", "verify")
        return holding(acme)

    assert after(40)
    acme.ok("--as", "auditor", "hold", "place", "geo", "Claim 17")
    moved(acme, "env")
    assert acme.ok("retention", "26GT301")["holds"][0]["reason"] == "Claim 17"
    assert after(40)
    assert "legal hold" in acme.refused("--as", "owner", "erase", "--person", "tech", "--yes")
    assert "Only an owner" in acme.refused("--as", "geo-lead", "hold", "release", "geo", "Settled")
    acme.ok("--as", "auditor", "hold", "release", "geo", "Settled")
    made = acme.sql("SELECT count(*) FROM answers")
    assert not after(1)
    assert acme.sql("SELECT count(*) FROM answers WHERE review = 'accepted'") == made


def test_erasing_work_from_the_command_line_takes_its_revisions_and_nothing_else(acme):
    first, other = filled(acme, accept="", remarks=MARKER), filled(acme, accept="", remarks="Untouched")
    acme.ok("--as", "tech", "fill", "density-report", "26GT301", "{remarks: Later}", "--revises", first)
    acme.ok("--as", "auditor", "hold", "place", "env", "Claim 17")
    acme.ok("--as", "owner", "hold", "release", "env", "Tell the auditor")
    assert "takes 1 deliverable out of" in acme.refused("--as", "owner", "erase", "--answer", first)
    assert acme.ok("--as", "owner", "erase", "--answer", first, "--yes")["requests"] == 2
    assert not holding(acme) and "notices.message" in holding(acme, "Tell the auditor")
    acme.ok("--as", "checker", "accept", other)
    acme.ok("audit", "verify")


async def test_a_reviewers_reason_goes_even_if_no_revision_came_of_it(office):
    id = await answered(office, "Does it pass?", "Yes.")
    office.claude.script(Fail(401, "authentication_error"))
    office.cli.ok("--as", "checker", "return", id, f"Say more on {MARKER}")
    await office.settled()
    assert "requests.text" in holding(office.cli)
    office.cli.ok("--as", "owner", "erase", "--person", "checker", "--yes")
    assert not holding(office.cli)


async def test_a_thread_goes_on_after_its_waiting_deliverable_is_erased(office):
    cli, start = office.cli, Use("tasks_start", {"type": "density-report"})
    secret, plain = (Use("tasks_deliver", {"fields": FIELDS | more}) for more in ({"remarks": MARKER}, {}))
    first = await answered(office, "A report, please", start, secret)
    cli.ok("--as", "owner", "erase", "--answer", first, "--yes")
    second = await answered(office, "98.4 and 99.6", plain, thread=thread_of(cli, first), accept="checker")
    assert second != first and not holding(cli)
    assert cli.ok("evidence", second)["mismatches"] == 0
    cli.ok("audit", "verify")
    cli.sql("UPDATE answers SET record = replace(record, 'R-07 v1', 'R-07 v2') WHERE id = ?", first)
    assert "differs" in cli.refused("audit", "verify")


def test_a_hold_keeps_a_project_that_only_passed_through_and_needs_a_node_with_text(acme):
    filled(acme, remarks=MARKER)
    for node in ("county-roads", "geo/density-report"):
        assert "No text is kept" in acme.refused("--as", "auditor", "hold", "place", node, "Claim 17")
    acme.ok("--as", "auditor", "hold", "place", "env", "Claim 17")
    for line in ("env", "geo"):
        moved(acme, line)
    assert "legal hold" in acme.refused("--as", "owner", "erase", "26GT301", "--yes")
