"""Retention and erasure reach every table, keep the log whole, and stop at a legal hold."""

import time
from contextlib import closing

from sqlalchemy import insert

from storage import confirmations
from storage.database import Database
from storage.tables import loops, metadata
from tests.fakes.claude import Use
from tests.records.conftest import FIELDS, answered, filled
from tests.world import CEDAR, CHECKER, HARBOR, LEAD, OWNER

MARKER = "zanzibar"


def holding(cli, marker=MARKER):
    return {
        f"{table.name}.{column.name}"
        for table in metadata.sorted_tables
        for column in table.columns
        if cli.sql(f'SELECT 1 FROM "{table.name}" WHERE instr(CAST("{column.name}" AS TEXT), ?)', marker)
    }


def thread_of(cli, id):
    return cli.sql("SELECT thread FROM requests WHERE id = ?", id)[0][0].rpartition(":")[2]


async def test_erasing_leaves_the_words_in_no_column(office, home, tmp_path):
    cli = office.cli
    (tmp_path / "files" / "26GT301_Harbor Road" / f"{MARKER}.txt").write_text(MARKER)
    first = await answered(office, f"What of {MARKER}?", Use("files_read", {"path": f"{MARKER}.txt"}), MARKER)
    office.claude.script(f"More {MARKER}.")
    cli.ok("--as", "checker", "return", first, f"Say more on {MARKER}")
    await office.settled()
    deliver = Use("tasks_deliver", {"fields": FIELDS | {"remarks": MARKER}})
    await answered(
        office, "A report, please", Use("tasks_start", {"type": "density-report"}), deliver, accept="checker"
    )
    filled(cli, accept="", remarks=MARKER)
    await office.settled()
    with closing(Database(home)) as database, database.transaction() as tx:
        tx.execute(insert(loops).values(id=first, state=MARKER))
        asked = (
            "C-1",
            "acme",
            "26GT301",
            first,
            "1",
            "tech",
            "asker",
            "crm.create",
            MARKER,
            "",
            "",
            time.time() + 99,
        )
        confirmations.add(tx, confirmations.Confirmation(*asked))
    assert holding(cli) >= {
        *(
            "requests.text",
            "answers.text",
            "answers.record",
            "prompts.messages",
            "prompts.results",
            "log.words",
        ),
        *("loops.state", "confirmations.arguments", "deliverables.body", "blobs.data"),
    }
    assert "Only an owner" in cli.refused("--as", "geo-lead", "erase", "26GT301", "--yes")
    offer = await office.command(OWNER, HARBOR, "erase 26GT301")
    assert "would erase 4 requests" in offer.shown and holding(cli)
    assert "Erased 4 requests" in (await office.click(OWNER, offer, "Erase")).shown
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
    monkeypatch.setattr("storage.records.erasing.BATCH", 1)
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
    acme.ok("--as", "quality", "move", "26GT301", "env")
    assert acme.ok("retention", "26GT301")["holds"][0]["reason"] == "Claim 17"
    assert after(40)
    assert "legal hold" in acme.refused("--as", "owner", "erase", "--person", "tech", "--yes")
    assert "Only an owner" in acme.refused("--as", "geo-lead", "hold", "release", "geo", "Settled")
    acme.ok("--as", "auditor", "hold", "release", "geo", "Settled")
    made = acme.sql("SELECT count(*) FROM answers")
    assert not after(1)
    assert acme.sql("SELECT count(*) FROM answers WHERE review = 'accepted'") == made
